//! Demand within one stratum: magic sets.
//!
//! Demand passes between strata as the engine runs, one finished request at a time, so it cannot break
//! stratification.

use crate::rule::pick;
use crate::{
    Atom, Condition, Literal, Member, Plan, RelationId, Role, Rule, Target, Task, Term, Timing, Trace, factor,
};

/// Past this many patterns of bound columns for each relation of a stratum, the rewrite costs more than it saves.
const MOST_PATTERNS: usize = 8;
/// Each recursive atom gets a rule that repeats those before it, so the work grows as the cube of their number.
const MOST_RECURSIVE_ATOMS: usize = 16;

/// The ways to derive `relation` for keys in `columns`.
pub(crate) fn tasks(plan: &Plan, relation: RelationId, columns: &[usize]) -> Vec<Task> {
    let magic = Magic::rewrite(plan, relation, columns, false);
    if plan.relations[relation].trace != Trace::Off {
        // Factoring skips tuples that a trace must have. Joining first walks the same way, and derives them all.
        let walk = (plan.strata[plan.relations[relation].stratum].len() > 1)
            .then(|| Magic::rewrite(plan, relation, columns, true))
            .flatten();
        let arities = |task: &Task| Vec::from_iter(task.members.iter().map(|member| member.arity));
        let walk = walk.filter(|walk| magic.as_ref().is_none_or(|magic| arities(magic) != arities(walk)));
        return magic.into_iter().chain(walk).collect();
    }
    // Keys that the recursion only passes through are already its cheapest start.
    let asks_for_more = |task: &Task| {
        task.members.len() > 2 || task.groups.iter().any(|group| group.recursive && group.members.contains(&Task::SEED))
    };
    let factored = magic.as_ref().is_none_or(asks_for_more).then(|| factor::rewrite(plan, relation, columns));
    let mut tasks = Vec::from_iter(factored.flatten());
    tasks.extend(magic);
    tasks
}

/// Members come in pairs: the keys asked of a pattern, then the tuples that have them.
struct Magic<'a> {
    plan: &'a Plan,
    patterns: Vec<(RelationId, Vec<usize>)>,
    members: Vec<Member>,
    /// Whether a rule joins its other atoms before a recursive one that has some keys already, to give it more.
    joins_first: bool,
}

impl<'a> Magic<'a> {
    fn rewrite(plan: &'a Plan, relation: RelationId, columns: &[usize], joins_first: bool) -> Option<Task> {
        let mut magic = Self { plan, patterns: Vec::new(), members: Vec::new(), joins_first };
        magic.pattern(relation, columns.to_vec());
        let most = MOST_PATTERNS * plan.strata[plan.relations[relation].stratum].len();
        let mut next = 0;
        while let Some((id, bound)) = magic.patterns.get(next).cloned() {
            if next >= most || (id == relation && bound.is_empty() && next > 0) {
                return None;
            }
            for rule in plan.relations[id].rules() {
                if rule.atoms().filter(|atom| plan.recursive_input(id, atom.target).is_some()).count()
                    > MOST_RECURSIVE_ATOMS
                {
                    return None;
                }
                let rule = magic.restricted(id, rule, next, &bound);
                magic.members[2 * next + 1].rules.push(rule);
            }
            next += 1;
        }
        Some(Task::new(magic.members, columns.to_vec()))
    }

    /// A pattern that binds `columns` or, if there is one already, only some of them.
    fn pattern(&mut self, relation: RelationId, columns: Vec<usize>) -> usize {
        let serves =
            |(id, known): &(RelationId, Vec<usize>)| *id == relation && known.iter().all(|c| columns.contains(c));
        self.patterns.iter().position(serves).unwrap_or_else(|| {
            let tuples = Member::new(self.plan.relations[relation].arity, Vec::new());
            self.members
                .extend([Member::new(columns.len(), Vec::new()), Member { relation: Some(relation), ..tuples }]);
            self.patterns.push((relation, columns));
            self.patterns.len() - 1
        })
    }

    /// The rule restricted to the keys asked of it. Adds the rules that pass those keys on to its recursive atoms.
    fn restricted(&mut self, head: RelationId, original: &Rule, pattern: usize, columns: &[usize]) -> Rule {
        let mut rule = original.clone();
        rule.join_hidden(Target::Member(2 * pattern), pick(&original.head, columns));
        let mut prefix = rule.body[original.body.len()..].to_vec();
        let mut bound = vec![false; rule.variables];
        prefix.iter().for_each(|literal| literal.condition.each_var(|var| bound[var] = true));
        let mut pending: Vec<usize> = (0..original.body.len()).collect();
        let plan = self.plan;
        let input_of = |at: usize| plan.recursive_input(head, original.body[at].condition.atom()?.target);
        while let Some(recursive) = pending.iter().position(|&at| input_of(at).is_some()) {
            let passes_keys = |&at: &usize| input_of(at).is_some() && has_bound_variable(&original.body[at], &bound);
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
            literal.condition.each_var(|var| bound[var] = true);
            prefix.push(literal);
        }
        // An atom of the rule's own pattern holds only for keys that were asked, so with the head's it says the same.
        let has_same_keys = |literal: &Literal| match &literal.condition {
            Condition::Join(atom, Timing::Same) if atom.target == Target::Member(2 * pattern + 1) => {
                columns.iter().all(|&column| atom.terms[column] == original.head[column])
            }
            _ => false,
        };
        if rule.body.iter().any(has_same_keys) {
            rule.body.truncate(original.body.len());
        }
        rule
    }

    /// Points the recursive atom at `at` to the pattern of its bound columns, and derives that pattern's keys.
    fn ask(&mut self, input: RelationId, rule: &mut Rule, at: usize, prefix: &[Literal], bound: &[bool]) {
        let Some(atom) = rule.body[at].condition.atom_mut() else { return };
        let pattern = self.pattern(input, (0..atom.terms.len()).filter(|&c| atom.terms[c].is_bound(bound)).collect());
        atom.target = Target::Member(2 * pattern + 1);
        let keys = Atom::new(Target::Member(2 * pattern), pick(&atom.terms, &self.patterns[pattern].1));
        if !prefix.iter().any(|literal| literal.condition.atom() == Some(&keys)) {
            let asked =
                Rule { head: keys.terms, body: prefix.to_vec(), shift: None, role: Role::Demand, ..rule.clone() };
            self.members[2 * pattern].rules.push(asked);
        }
    }
}

fn has_bound_variable(literal: &Literal, bound: &[bool]) -> bool {
    let terms = literal.condition.atom().map_or(&[][..], |atom| &atom.terms);
    terms.iter().any(|&term| matches!(term, Term::Var(var) if bound[var]))
}

/// Whether a literal binds more variables from the bound ones. Arithmetic is left out: keys that it invents
/// might never end where the rules themselves do.
fn can_bind(literal: &Literal, bound: &[bool]) -> bool {
    match &literal.condition {
        Condition::Join(Atom { needs, .. }, Timing::Same | Timing::Episode { .. }) => {
            needs.is_empty() && has_bound_variable(literal, bound)
        }
        condition => !condition.can_fail() && condition.assignment(bound).is_some(),
    }
}
