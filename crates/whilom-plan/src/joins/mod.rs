//! Rewrites that bring a comparison next to the atoms that it connects, so that the engine can search for its matches.
//!
//! The engine searches one atom at a time, by comparisons that stand in the same rule. These rewrites give other rules
//! that form. They come last, and change the tuples of no relation. Each literal keeps its site, so errors are still
//! judged on the rules as written.

mod apart;
mod distribute;
mod nearest;
mod project;
mod push;

use whilom_core::Comparison;

use crate::plan::Plan;
use crate::relation::{Definition, Relation, add, recursive_input};
use crate::rule::{Atom, Condition, RelationId, Rule, Var};

/// A longer rule is left as it is, since finding its parts takes the cube of its length.
const MOST_LITERALS: usize = 32;

impl Plan {
    /// Applies [`nearest`] and [`project`]. A change or a trace would know nothing of the relations that they add, so
    /// only the plan of a goal gets them.
    pub(crate) fn with_pairs_avoided(self) -> Self {
        let mut rewrite = Rewrite { plan: self, has_changed: false };
        for id in 0..rewrite.plan.relations.len() {
            rewrite.add_nearest(id);
        }
        rewrite.push_projections();
        rewrite.finish()
    }

    pub(crate) fn with_joins_rewritten(self) -> Self {
        let mut rewrite = Rewrite { plan: self, has_changed: false };
        rewrite.push_comparisons();
        for id in 0..rewrite.plan.relations.len() {
            rewrite.distribute(id);
        }
        for id in 0..rewrite.plan.relations.len() {
            rewrite.set_apart(id);
        }
        rewrite.finish()
    }
}

struct Rewrite {
    plan: Plan,
    has_changed: bool,
}

impl Rewrite {
    fn finish(mut self) -> Plan {
        if self.has_changed {
            self.plan.stratify_again();
        }
        self.plan
    }

    /// The relations, to change. The plan first keeps a copy of them as written.
    fn edit(&mut self) -> &mut Vec<Relation> {
        self.has_changed = true;
        self.plan.plain.get_or_insert_with(|| self.plan.relations.clone());
        &mut self.plan.relations
    }

    fn add(&mut self, relation: Relation) -> RelationId {
        add(self.edit(), relation)
    }

    /// Adds a relation that shares its stratum with no other.
    fn add_alone(&mut self, relation: Relation) -> RelationId {
        self.add(Relation { stratum: usize::MAX - self.plan.relations.len(), ..relation })
    }

    /// Replaces each rule of a relation with those that `change` gives for it, if it gives any. Returns all the rules,
    /// unless none has changed. Only a rule that `is_wanted` is copied to be looked at.
    fn map_rules(
        &mut self,
        id: RelationId,
        is_wanted: impl Fn(&Rule) -> bool,
        mut change: impl FnMut(&mut Self, &Rule) -> Option<Vec<Rule>>,
    ) -> Option<Vec<Rule>> {
        let is_wanted = |rule: &Rule| rule.body.len() <= MOST_LITERALS && is_wanted(rule);
        let rules = Some(self.plan.relations[id].rules()).filter(|rules| rules.iter().any(is_wanted))?.to_vec();
        let changed = Vec::from_iter(rules.iter().map(|rule| is_wanted(rule).then(|| change(self, rule)).flatten()));
        let has_changed = changed.iter().any(Option::is_some);
        has_changed.then(|| changed.into_iter().zip(rules).flat_map(|(new, old)| new.unwrap_or(vec![old])).collect())
    }

    fn define(&mut self, id: RelationId, rules: Option<Vec<Rule>>) {
        if let Some(rules) = rules {
            self.edit()[id].definition = Definition::Rules(rules);
        }
    }

    fn is_recursive(&self, id: RelationId) -> bool {
        let relations = &self.plan.relations;
        relations[id].rules().iter().flat_map(Rule::atoms).any(|atom| recursive_input(relations, id, atom).is_some())
    }
}

/// The atom of a join that can run first.
fn free_join(condition: &Condition) -> Option<&Atom> {
    condition.plain_join().filter(|atom| atom.needs.is_empty())
}

fn has_variable(atom: &Atom, var: Var) -> bool {
    atom.terms.iter().any(|term| term.var() == Some(var))
}

fn variables(condition: &Condition) -> Vec<Var> {
    let mut vars = Vec::new();
    condition.each_var(|var| vars.push(var));
    vars
}

/// Whether it has two different variables.
fn connects(condition: &Condition) -> bool {
    let (mut first, mut has_other) = (None, false);
    condition.each_var(|var| has_other |= *first.get_or_insert(var) != var);
    has_other
}

/// Whether it compares one variable with another.
fn is_link(condition: &Condition) -> bool {
    condition.is_searchable() && connects(condition)
}

fn is_comparison(condition: &Condition, wanted: Comparison) -> bool {
    matches!(condition, Condition::Compare(how, ..) if *how == wanted)
}

/// Whether it only gives a term another name.
fn is_alias(condition: &Condition) -> bool {
    is_comparison(condition, Comparison::Equal) && !condition.can_fail()
}

fn conditions(rule: &Rule) -> impl Iterator<Item = &Condition> + Clone {
    rule.body.iter().map(|literal| &literal.condition)
}
