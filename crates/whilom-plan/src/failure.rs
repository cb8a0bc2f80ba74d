//! Decides which failed computations are errors.
//!
//! Evaluation leaves out a binding on which a literal fails, and notes it. That is an error only if the binding
//! satisfies everything else that can be evaluated without the result, up through each formula around the literal.
//! That question is itself a plan.

use std::collections::BTreeMap;

use whilom_core::{Duration, Interval, Shift, Value};

use crate::rule::{pick, terms_of};
use crate::{
    Atom, Condition, Definition, Plan, Reach, Relation, RelationId, Role, Rule, Target, Term, Timing, Version,
};

/// A literal or an aggregate that can fail, as its position before any rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    relation: RelationId,
    rule: usize,
    literal: usize,
    /// Whether it failed in the state before a change.
    before: bool,
}

impl Site {
    pub(crate) fn before_change(self) -> Self {
        Self { before: true, ..self }
    }
}

/// Gives a site to all that can fail in the relations from `first` on, and takes them from the others.
pub(crate) fn mark_sites(relations: &mut [Relation], first: RelationId) {
    for (id, relation) in relations.iter_mut().enumerate() {
        let site = |rule, literal| (id >= first).then_some(Site { relation: id, rule, literal, before: false });
        match &mut relation.definition {
            Definition::Aggregate { site: own, .. } => *own = site(0, 0),
            // The literals of a rule that lists values are copies, and fail again where they come from.
            Definition::Rules(rules) => {
                for (at, rule) in rules.iter_mut().enumerate().filter(|(_, rule)| rule.role == Role::Conclude) {
                    for (position, literal) in rule.body.iter_mut().enumerate() {
                        literal.site = site(at, position).filter(|_| literal.condition.can_fail());
                    }
                }
            }
            Definition::Stored(_) | Definition::Facts(_) => {}
        }
    }
}

impl Plan {
    /// Plans which `failures` at `site` are errors, and says around which instants to ask.
    ///
    /// Each failure has the values of the `known` variables, then a number of the caller's, and holds when it
    /// occurred. Variables count as [`Condition::each_var`] visits them; an aggregate's are its keys. The plan's one
    /// column has the numbers of the errors.
    pub fn for_failures(&self, site: Site, known: &[bool], failures: Vec<(Vec<Value>, Interval)>) -> (Self, Reach) {
        let original = self.plain.as_ref().unwrap_or(&self.relations);
        let mut inquiry = Inquiry {
            original,
            relations: original.clone(),
            errors: Vec::new(),
            reach: Reach::NONE,
            pending: BTreeMap::new(),
            copies: BTreeMap::new(),
        };
        for relation in &mut inquiry.relations {
            relation.reach = Reach::NONE;
            if let (Definition::Stored(stored), true) = (&mut relation.definition, site.before) {
                stored.version = Version::Before;
            }
        }
        let width = known.iter().filter(|&&is_known| is_known).count();
        let facts = inquiry.add(Relation::new(width + 1, Definition::Facts(failures)));
        match original[site.relation].rules().get(site.rule) {
            None => inquiry.ascend(site.relation, facts, &Vec::from_iter(0..width)),
            Some(rule) => {
                let mut vars = Vec::new();
                rule.body[site.literal].condition.each_var(|var| vars.push(var));
                let terms = vars.into_iter().zip(known).filter(|(_, known)| **known).map(|(var, _)| Term::Var(var));
                inquiry.replace(site.relation, rule, site.literal, Atom::new(Target::Relation(facts), terms.collect()));
            }
        }
        while let Some(((part, known), rules)) = inquiry.pending.pop_first() {
            let told = inquiry.needs_of(part);
            let needs = (0..known.len()).filter(|&column| told.contains(&known[column])).collect();
            let failures =
                Relation { needs, is_part: true, ..Relation::new(known.len() + 1, Definition::Rules(rules)) };
            let failures = inquiry.add(failures);
            inquiry.ascend(part, failures, &known);
        }
        let goal = Relation::new(1, Definition::Rules(std::mem::take(&mut inquiry.errors)));
        let goal = inquiry.add(goal);
        mark_sites(&mut inquiry.relations, original.len());
        (Self::assemble(inquiry.relations, goal, self.constants.clone(), self.parameters.clone()), inquiry.reach)
    }
}

struct Inquiry<'p> {
    original: &'p [Relation],
    relations: Vec<Relation>,
    /// The rules that yield the numbers of errors.
    errors: Vec<Rule>,
    reach: Reach,
    /// For a part and those of its columns that are known, the rules that yield its failures. A part is made before
    /// any that reads it, so taking the first each time visits each once, however many ways lead to it.
    pending: BTreeMap<(RelationId, Vec<usize>), Vec<Rule>>,
    copies: BTreeMap<RelationId, RelationId>,
}

impl Inquiry<'_> {
    fn add(&mut self, relation: Relation) -> RelationId {
        self.relations.push(relation);
        self.relations.len() - 1
    }

    /// Puts the failures in place of a literal of one of `owner`'s rules. They have one more column than `failed`.
    fn replace(&mut self, owner: RelationId, original: &Rule, at: usize, mut failed: Atom) {
        let mut rule = Rule { body: Vec::new(), ..original.clone() };
        let number = Term::Var(rule.fresh());
        failed.terms.push(number);
        rule.join(failed, Timing::Same, &original.body[at].place);
        let mut pending = std::mem::take(&mut rule.body);
        pending.extend(
            original.body.iter().enumerate().filter(|&(other, _)| other != at).map(|(_, literal)| literal.clone()),
        );
        let needs = self.needs_of(owner);
        let mut bound = vec![false; rule.variables];
        needs.iter().filter_map(|&column| rule.head[column].var()).for_each(|var| bound[var] = true);
        while let Some(next) = pending.iter().position(|literal| literal.condition.is_ready(&bound)) {
            rule.body.push_mut(pending.remove(next)).condition.each_var(|var| bound[var] = true);
        }
        self.detach(&mut rule);
        if !self.original[owner].is_part {
            self.reach = original.reach;
            return self.errors.push(Rule { head: vec![number], shift: None, ..rule });
        }
        let known = Vec::from_iter((0..rule.head.len()).filter(|&column| rule.head[column].is_bound(&bound)));
        rule.head = [pick(&rule.head, &known), vec![number]].concat();
        rule.shift = instants_that_read(original, at);
        self.pending.entry((owner, known)).or_default().push(rule);
    }

    /// Goes on with whatever reads `part`. `failures` has the part's `known` columns, then the number.
    fn ascend(&mut self, part: RelationId, failures: RelationId, known: &[usize]) {
        let original = self.original;
        for (owner, rule, at, atom) in readers(original, part) {
            let terms = pick(&atom.terms, known);
            let needs = pick(&terms, &self.relations[failures].needs).into_iter().filter_map(Term::var).collect();
            self.replace(owner, rule, at, Atom { target: Target::Relation(failures), terms, needs });
        }
        for (id, aggregate) in original.iter().enumerate() {
            let Definition::Aggregate { input, rule, .. } = &aggregate.definition else { continue };
            if *input == part {
                let keys = known.partition_point(|&column| column < aggregate.arity - 1);
                let columns = terms_of(&Vec::from_iter(0..=known.len()));
                let mut by_key = Rule {
                    head: [&columns[..keys], &columns[known.len()..]].concat(),
                    ..Rule::empty(columns.len(), rule)
                };
                let needs = self.relations[failures].needs.clone();
                by_key.join(
                    Atom { target: Target::Relation(failures), terms: columns, needs: needs.clone() },
                    Timing::Same,
                    rule,
                );
                let by_key = self.add(Relation {
                    needs,
                    is_part: true,
                    ..Relation::new(keys + 1, Definition::Rules(vec![by_key]))
                });
                self.ascend(id, by_key, &known[..keys]);
            }
        }
    }

    /// The columns that a part is told, whether by a request or by a rule that lists them.
    fn needs_of(&self, id: RelationId) -> Vec<usize> {
        let told = |(.., atom): (_, _, _, &Atom)| {
            Vec::from_iter(
                (0..atom.terms.len()).filter(|&c| atom.terms[c].var().is_some_and(|var| atom.needs.contains(&var))),
            )
        };
        match self.original[id].needs.clone() {
            needs if needs.is_empty() && self.original[id].is_part => {
                readers(self.original, id).next().map_or(needs, told)
            }
            needs => needs,
        }
    }

    /// Gives a rule parts of its own, so that a second failure in one of them is asked about in this rule.
    /// They are told their values by request, since the lists of those leave out the bindings that failed.
    fn detach(&mut self, rule: &mut Rule) {
        let original = self.original;
        let relation =
            |atom: &Atom| if let Target::Relation(id) = atom.target { Some(id).zip(original.get(id)) } else { None };
        let is_list = |atom: &Atom| {
            relation(atom).is_some_and(|(_, own)| own.rules().iter().any(|rule| rule.role == Role::Demand))
        };
        rule.body.retain(|literal| !literal.condition.atom().is_some_and(is_list));
        for atom in rule.body.iter_mut().filter_map(|literal| literal.condition.atom_mut()) {
            if let Some((id, _)) = relation(atom).filter(|(_, own)| own.is_part) {
                atom.target = Target::Relation(self.copy_part(id));
            }
        }
    }

    fn copy_part(&mut self, id: RelationId) -> RelationId {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let mut copy = Relation { needs: self.needs_of(id), ..self.relations[id].clone() };
        match &mut copy.definition {
            Definition::Rules(rules) => rules.iter_mut().for_each(|rule| self.detach(rule)),
            Definition::Aggregate { input, .. } => *input = self.copy_part(*input),
            Definition::Stored(_) | Definition::Facts(_) => {}
        }
        let copy = self.add(copy);
        self.copies.insert(id, copy);
        copy
    }
}

/// Each literal that reads `part`, with its rule and that rule's relation. Lists only repeat what their rules read.
fn readers(relations: &[Relation], part: RelationId) -> impl Iterator<Item = (RelationId, &Rule, usize, &Atom)> {
    let rules =
        relations.iter().enumerate().flat_map(|(id, relation)| relation.rules().iter().map(move |rule| (id, rule)));
    rules.filter(|(_, rule)| rule.role == Role::Conclude).flat_map(move |(id, rule)| {
        let atoms = rule
            .body
            .iter()
            .enumerate()
            .filter_map(move |(at, literal)| Some((id, rule, at, literal.condition.atom()?)));
        atoms.filter(move |(.., atom)| atom.target == Target::Relation(part))
    })
}

/// From the instant of a failure in literal `at` to the instants of the rule's head that it bears on.
fn instants_that_read(rule: &Rule, at: usize) -> Option<Shift> {
    match (&rule.body[at].condition, rule.shift) {
        (&Condition::Join(_, Timing::Episode { bridge: Some(far), from: None, .. }), _) => {
            Some(Shift::Spread(-far, Duration(-1)))
        }
        (&Condition::Join(_, Timing::Episode { bridge: Some(far), .. }), _) => Some(Shift::Spread(Duration(1), far)),
        (_, Some(Shift::Within(low, high))) => Some(Shift::Spread(-high, -low)),
        (_, shift) => shift,
    }
}
