//! Magic sets: each rule is restricted to the keys asked of it, and new rules pass keys on to its recursive atoms.

use whilom_core::Place;

use crate::relation::{Relation, Trace, recursive_input};
use crate::rule::{
    Atom, Condition, Literal, RelationId, RelationRef, Role, Rule, Timing, bound_columns, first_vars, pick,
};
use crate::task::{Member, Task, TaskKind};

/// Past this many adornments for each relation of a stratum, the rewrite costs more than it saves.
const MOST_ADORNMENTS: usize = 8;
/// Each recursive atom gets a rule that repeats those before it, so the work grows as the cube of their number.
const MOST_RECURSIVE_ATOMS: usize = 16;

/// Rewrites a relation as these `rules` define it. `None` if the rewrite would be too large, or would ask for the
/// whole relation anyway.
pub(super) fn rewrite(
    relations: &[Relation],
    (relation, rules): (RelationId, &[Rule]),
    columns: &[usize],
    stratum_size: usize,
    joins_first: bool,
) -> Option<Task> {
    let mut magic = Magic { relations, adornments: Vec::new(), members: Vec::new(), joins_first, asks_for_more: false };
    magic.adornment(relation, columns.to_vec());
    let used = magic.adornments[0].1.len();
    if used == 0 && !columns.is_empty() {
        return None;
    }
    let mut next = 0;
    while let Some((id, bound)) = magic.adornments.get(next).cloned() {
        if next >= MOST_ADORNMENTS * stratum_size || (id == relation && bound.is_empty() && next > 0) {
            return None;
        }
        for rule in if id == relation { rules } else { relations[id].rules() } {
            if rule.atoms().filter_map(|atom| recursive_input(relations, id, atom)).count() > MOST_RECURSIVE_ATOMS {
                return None;
            }
            let rule = magic.restricted(id, rule, next, &bound);
            magic.members[2 * next + 1].rules.push(rule);
        }
        next += 1;
    }
    if used < columns.len() {
        magic.take_first_columns(used, columns.len(), &rules.first()?.place);
    }
    let kind = match (magic.asks_for_more, relations[relation].trace) {
        (false, Trace::Off) => TaskKind::Direct,
        // A shared run tells of each tuple as it comes, which a selection may yet replace.
        (true, Trace::Off) if magic.members.iter().all(|member| member.selection.is_none()) => TaskKind::SharedMagic,
        // A trace ranks tuples by their rounds, which a shared run would mix with those of the keys.
        _ => TaskKind::Magic,
    };
    Some(Task::new(magic.members, columns.to_vec(), kind))
}

struct Magic<'a> {
    relations: &'a [Relation],
    /// Each is a relation, and the columns that are bound when it is asked.
    adornments: Vec<(RelationId, Vec<usize>)>,
    /// Adornment `n` has two members: `2n` holds the keys asked of it, and `2n + 1` the tuples with those keys.
    members: Vec<Member>,
    /// Whether a rule joins its other atoms before a recursive one that has some keys already, to give it more.
    joins_first: bool,
    /// Whether a rule passes on other keys than those that it was given.
    asks_for_more: bool,
}

impl Magic<'_> {
    /// An adornment that binds `columns`. One that exists already is used again, even if it binds only some of them.
    fn adornment(&mut self, relation: RelationId, mut columns: Vec<usize>) -> usize {
        // A group's best value depends on all that is offered to it, so only keys can be asked for.
        columns.retain(|&column| self.relations[relation].selection.as_ref().is_none_or(|own| column < own.keys));
        let serves =
            |(id, known): &(RelationId, Vec<usize>)| *id == relation && known.iter().all(|c| columns.contains(c));
        self.adornments.iter().position(serves).unwrap_or_else(|| {
            let tuples = Member::of(relation, &self.relations[relation], Vec::new());
            let keys = Member { keys_of: Some((relation, columns.clone())), ..Member::new(columns.len(), Vec::new()) };
            self.members.extend([keys, tuples]);
            self.adornments.push((relation, columns));
            self.adornments.len() - 1
        })
    }

    /// Has the task take keys of `width` columns, of which the first adornment binds only the first `used`.
    fn take_first_columns(&mut self, used: usize, width: usize, place: &Place) {
        let (given, moved) = (RelationRef::Member(Task::KEYS), self.members.len());
        self.members.push(Member::new(width, Vec::new()));
        self.members.swap(Task::KEYS, moved);
        let atoms = self.members.iter_mut().flat_map(|member| &mut member.rules).flat_map(Rule::atoms_mut);
        atoms.filter(|atom| atom.relation == given).for_each(|atom| atom.relation = RelationRef::Member(moved));
        let mut rule = Rule { head: first_vars(used), role: Role::Demand, ..Rule::empty(width, place) };
        rule.join_hidden(given, first_vars(width));
        self.members[moved].rules.push(rule);
    }

    /// The rule restricted to the keys asked of it. Adds the rules that pass those keys on to its recursive atoms.
    fn restricted(&mut self, head: RelationId, original: &Rule, adornment: usize, columns: &[usize]) -> Rule {
        let mut rule = original.clone();
        rule.join_hidden(RelationRef::Member(2 * adornment), pick(&original.head, columns));
        let mut prefix = rule.body[original.body.len()..].to_vec();
        let mut bound = vec![false; rule.variables];
        prefix.iter().for_each(|literal| literal.condition.bind(&mut bound));
        let mut pending: Vec<usize> = (0..original.body.len()).collect();
        let relations = self.relations;
        let input_of = |at: usize| recursive_input(relations, head, original.body[at].condition.atom()?);
        while let Some(recursive) = pending.iter().position(|&at| input_of(at).is_some()) {
            let passes_keys = |&at: &usize| {
                input_of(at).and(original.body[at].condition.atom()).is_some_and(|atom| atom.has_bound_variable(&bound))
            };
            let binds_keys = |&at: &usize| input_of(at).is_none() && can_bind(&original.body[at], &bound);
            let is_equality = |at: &usize| original.body[*at].condition.atom().is_none() && binds_keys(at);
            let goes_first = |at: &usize| if self.joins_first { binds_keys(at) } else { is_equality(at) };
            let next = pending.iter().position(goes_first).or_else(|| pending.iter().position(passes_keys));
            let at = pending.remove(next.or_else(|| pending.iter().position(binds_keys)).unwrap_or(recursive));
            if let Some(input) = input_of(at) {
                self.ask(input, &mut rule, at, &prefix, &bound);
            }
            let mut literal = rule.body[at].clone();
            match &mut literal.condition {
                Condition::Join(_, Timing::At(_)) => continue,
                Condition::Join(atom, timing) => (*timing, atom.needs) = (Timing::Same, Vec::new()),
                _ => {}
            }
            literal.condition.bind(&mut bound);
            prefix.push(literal);
        }
        // If the body reads its own adornment with the head's keys, those were asked for, so the join is needless.
        let has_same_keys = |atom: &Atom| {
            atom.relation == RelationRef::Member(2 * adornment + 1)
                && columns.iter().all(|&column| atom.terms[column] == original.head[column])
        };
        if rule.body.iter().filter_map(|literal| literal.condition.plain_join()).any(has_same_keys) {
            rule.body.truncate(original.body.len());
        }
        rule
    }

    /// Points the recursive atom at `at` to the adornment of its bound columns, and derives that adornment's keys.
    fn ask(&mut self, input: RelationId, rule: &mut Rule, at: usize, prefix: &[Literal], bound: &[bool]) {
        let Some(atom) = rule.body[at].condition.atom_mut() else { return };
        let adornment = self.adornment(input, bound_columns(&atom.terms, bound));
        atom.relation = RelationRef::Member(2 * adornment + 1);
        let keys = Atom::new(RelationRef::Member(2 * adornment), pick(&atom.terms, &self.adornments[adornment].1));
        let given = prefix.iter().find_map(|literal| literal.condition.atom()).map_or(&[][..], |atom| &atom.terms);
        self.asks_for_more |= keys.terms != given;
        if !prefix.iter().any(|literal| literal.condition.atom() == Some(&keys)) {
            let asked =
                Rule { head: keys.terms, body: prefix.to_vec(), shift: None, role: Role::Demand, ..rule.clone() };
            self.members[2 * adornment].rules.push(asked);
        }
    }
}

/// Whether a literal binds more variables from the bound ones. Arithmetic does not count: it could invent
/// keys without end, though the rules themselves end.
fn can_bind(literal: &Literal, bound: &[bool]) -> bool {
    match &literal.condition {
        Condition::Join(atom, Timing::Same | Timing::Episode { .. }) => {
            atom.needs.is_empty() && atom.has_bound_variable(bound)
        }
        condition => !condition.can_fail() && condition.assignment(bound).is_some(),
    }
}
