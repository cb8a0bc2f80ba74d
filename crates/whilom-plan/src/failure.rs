//! Decides which failed computations are errors.
//!
//! In `q(Y) :- p(X), X != 0, Y = 1 / X`, the engine may divide before it compares. So it only notes a binding on which
//! a literal fails, and leaves it out. The failure is an error if the binding satisfies all the other literals that can
//! run without the result, in its own rule and in each formula around it. This file plans that question.

use std::collections::BTreeMap;

use whilom_core::{Duration, Interval, Place, Shift, Value};

use crate::plan::Plan;
use crate::reach::Reach;
use crate::relation::{Definition, Relation, Version, add, mark_sites};
use crate::rule::{
    Atom, Condition, RelationId, RelationRef, Role, Rule, Site, Term, Timing, bound_columns, first_vars, pick,
};

impl Plan {
    /// The text of the rule in which a literal was written. A rewrite may have moved the literal to another.
    pub fn rule_of(&self, site: Site) -> Option<&Place> {
        let original = self.plain.as_deref().unwrap_or(self.as_written());
        original[site.relation].rules().get(site.rule).map(|rule| &rule.place)
    }

    /// Plans which `failures` at `site` are errors, and says around which instants to ask.
    ///
    /// `known` says which variables of the literal had values, in the order of [`Condition::each_var`]; an aggregate's
    /// variables are its keys. Each failure is a row of those values and then a number, with the instants at which it
    /// occurred. The plan's answer has one column: the numbers of the failures that are errors.
    pub fn for_failures(&self, site: Site, known: &[bool], failures: Vec<(Vec<Value>, Interval)>) -> (Self, Reach) {
        let original = self.plain.as_deref().unwrap_or(self.as_written());
        let mut rewrite = Rewrite {
            original,
            relations: original.to_vec(),
            errors: Vec::new(),
            reach: Reach::NONE,
            pending: BTreeMap::new(),
            copies: BTreeMap::new(),
        };
        for relation in &mut rewrite.relations {
            relation.reach = Reach::NONE;
            if let (Definition::Stored(stored), true) = (&mut relation.definition, site.before) {
                stored.version = Version::Before;
            }
        }
        let width = known.iter().filter(|&&is_known| is_known).count();
        let facts = add(&mut rewrite.relations, Relation::new(width + 1, Definition::Facts(failures)));
        match original[site.relation].rules().get(site.rule) {
            None => rewrite.ascend(site.relation, facts, &Vec::from_iter(0..width)),
            Some(rule) => {
                let mut vars = Vec::new();
                rule.body[site.literal].condition.each_var(|var| vars.push(var));
                let terms = vars.into_iter().zip(known).filter(|(_, known)| **known).map(|(var, _)| Term::Var(var));
                rewrite.replace(
                    site.relation,
                    rule,
                    site.literal,
                    Atom::new(RelationRef::Plan(facts), terms.collect()),
                );
            }
        }
        while let Some(((auxiliary, known), rules)) = rewrite.pending.pop_first() {
            let told = rewrite.needs_of(auxiliary);
            let needs = (0..known.len()).filter(|&column| told.contains(&known[column])).collect();
            let failures = Relation::of_rules(known.len() + 1, rules).auxiliary(needs);
            let failures = add(&mut rewrite.relations, failures);
            rewrite.ascend(auxiliary, failures, &known);
        }
        let goal = Relation::of_rules(1, std::mem::take(&mut rewrite.errors));
        let goal = add(&mut rewrite.relations, goal);
        mark_sites(&mut rewrite.relations, original.len());
        let plan = Self::assemble(rewrite.relations, goal, self.constants.clone(), self.parameters.clone());
        (plan.with_joins_rewritten(), rewrite.reach)
    }
}

struct Rewrite<'p> {
    original: &'p [Relation],
    relations: Vec<Relation>,
    /// The rules that yield the numbers of errors.
    errors: Vec<Rule>,
    reach: Reach,
    /// For an auxiliary relation and those of its columns that are known, the rules that yield its failures. Readers
    /// have higher ids than what they read, so taking the first each time visits each relation once.
    pending: BTreeMap<(RelationId, Vec<usize>), Vec<Rule>>,
    /// The copy of each auxiliary relation that [`Rewrite::detach`] has met.
    copies: BTreeMap<RelationId, RelationId>,
}

impl Rewrite<'_> {
    /// Copies one of `owner`'s rules with the atom `failed`, and the failure's number, in place of literal `at`. The
    /// copy keeps only the literals that can still run.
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
            rule.body.push_mut(pending.remove(next)).condition.bind(&mut bound);
        }
        self.detach(&mut rule);
        if !self.original[owner].is_auxiliary {
            self.reach = original.reach;
            return self.errors.push(Rule { head: vec![number], shift: None, ..rule });
        }
        let known = bound_columns(&rule.head, &bound);
        rule.head = [pick(&rule.head, &known), vec![number]].concat();
        rule.shift = instants_that_read(original, at);
        self.pending.entry((owner, known)).or_default().push(rule);
    }

    /// Goes on with whatever reads `auxiliary`. `failures` has its `known` columns, then the number.
    fn ascend(&mut self, auxiliary: RelationId, failures: RelationId, known: &[usize]) {
        let original = self.original;
        for (owner, rule, at, atom) in readers(original, auxiliary) {
            let terms = pick(&atom.terms, known);
            let needs = pick(&terms, &self.relations[failures].needs).into_iter().filter_map(Term::var).collect();
            self.replace(owner, rule, at, Atom { relation: RelationRef::Plan(failures), terms, needs });
        }
        for (id, aggregate) in original.iter().enumerate() {
            let Definition::Aggregate { input, rule, .. } = &aggregate.definition else { continue };
            if *input == auxiliary {
                let keys = known.partition_point(|&column| column < aggregate.arity - 1);
                let columns = first_vars(known.len() + 1);
                let head = [&columns[..keys], &columns[known.len()..]].concat();
                let mut by_key = Rule { head, ..Rule::empty(columns.len(), rule) };
                let (relation, needs) = (RelationRef::Plan(failures), self.relations[failures].needs.clone());
                by_key.join(Atom { relation, terms: columns, needs: needs.clone() }, Timing::Same, rule);
                let by_key = add(&mut self.relations, Relation::of_rules(keys + 1, vec![by_key]).auxiliary(needs));
                self.ascend(id, by_key, &known[..keys]);
            }
        }
    }

    /// The columns whose values a relation takes from outside, whether by a request or from a demand rule.
    fn needs_of(&self, id: RelationId) -> Vec<usize> {
        let told = |(.., atom): (_, _, _, &Atom)| {
            Vec::from_iter(
                (0..atom.terms.len()).filter(|&c| atom.terms[c].var().is_some_and(|var| atom.needs.contains(&var))),
            )
        };
        match self.original[id].needs.clone() {
            needs if needs.is_empty() && self.original[id].is_auxiliary => {
                readers(self.original, id).next().map_or(needs, told)
            }
            needs => needs,
        }
    }

    /// Gives a rule its own copies of the auxiliary relations that it reads, so that a second failure in one of them is
    /// judged in this rule. The copies are derived on request, since demand rules leave out the bindings that failed.
    fn detach(&mut self, rule: &mut Rule) {
        let original = self.original;
        let relation = |atom: &Atom| atom.relation.id().and_then(|id| Some((id, original.get(id)?)));
        let is_list = |atom: &Atom| {
            relation(atom).is_some_and(|(_, own)| own.rules().iter().any(|rule| rule.role == Role::Demand))
        };
        rule.body.retain(|literal| !literal.condition.atom().is_some_and(is_list));
        for atom in rule.atoms_mut() {
            if let Some((id, _)) = relation(atom).filter(|(_, own)| own.is_auxiliary) {
                atom.relation = RelationRef::Plan(self.copy_auxiliary(id));
            }
        }
    }

    fn copy_auxiliary(&mut self, id: RelationId) -> RelationId {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let mut copy = Relation { needs: self.needs_of(id), ..self.relations[id].clone() };
        match &mut copy.definition {
            Definition::Rules(rules) => rules.iter_mut().for_each(|rule| self.detach(rule)),
            Definition::Aggregate { input, .. } => *input = self.copy_auxiliary(*input),
            Definition::Stored(_) | Definition::Facts(_) | Definition::Reduction(..) => {}
        }
        let copy = add(&mut self.relations, copy);
        self.copies.insert(id, copy);
        copy
    }
}

/// Each literal that reads `auxiliary`, with its rule and that rule's relation. Demand rules, being copies, are
/// skipped.
fn readers(relations: &[Relation], auxiliary: RelationId) -> impl Iterator<Item = (RelationId, &Rule, usize, &Atom)> {
    let rules =
        relations.iter().enumerate().flat_map(|(id, relation)| relation.rules().iter().map(move |rule| (id, rule)));
    rules.filter(|(_, rule)| rule.role == Role::Conclude).flat_map(move |(id, rule)| {
        let atoms = rule
            .body
            .iter()
            .enumerate()
            .filter_map(move |(at, literal)| Some((id, rule, at, literal.condition.atom()?)));
        atoms.filter(move |(.., atom)| atom.relation == RelationRef::Plan(auxiliary))
    })
}

/// The shift from the instant at which literal `at` fails to the instants of the head that depend on it.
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
