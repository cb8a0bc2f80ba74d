//! Distributes a rule over a disjunction that connects its atoms.
//!
//! `p(X) :- a(X), c(A, B), (X = A ; X = B)` would pair every `a` with every `c`. As one rule for each branch, it is two
//! joins by key.

use whilom_core::Shift;

use super::{Rewrite, conditions, connects, free_join, has_variable};
use crate::rule::{Atom, RelationId, Rule, Var};

/// The most rules that one becomes. Each repeats its other joins.
const MOST_RULES: usize = 8;

impl Rewrite {
    pub(super) fn distribute(&mut self, id: RelationId) {
        let has_formula =
            |rule: &Rule| conditions(rule).any(|own| own.plain_join().is_some() && free_join(own).is_none());
        let rules = self.map_rules(id, has_formula, |rewrite, rule| {
            let (mut rules, mut at) = (vec![rule.clone()], 0);
            while let Some(rule) = rules.get(at) {
                match rewrite.distributed(rule, MOST_RULES + 1 - rules.len()) {
                    Some(branches) => drop(rules.splice(at..=at, branches)),
                    None => at += 1,
                }
            }
            (rules.len() > 1).then_some(rules)
        });
        self.define(id, rules);
    }

    /// The rule once for each branch of its first such disjunction that has at most `most` of them.
    fn distributed(&self, rule: &Rule, most: usize) -> Option<Vec<Rule>> {
        // `always` holds across branches that take turns.
        if matches!(rule.shift, Some(Shift::Within(..))) {
            return None;
        }
        conditions(rule).enumerate().find_map(|(at, condition)| {
            let atom = condition.plain_join()?;
            let union = &self.plan.relations[atom.relation.id()?];
            let branches =
                Some(union.rules()).filter(|all| !union.needs.is_empty() && (2..=most).contains(&all.len()))?;
            let has_all =
                |other: &Atom| atom.terms.iter().filter_map(|term| term.var()).all(|var| has_variable(other, var));
            let is_filter = conditions(rule).filter_map(free_join).any(has_all);
            if is_filter || !branches.iter().flat_map(conditions).any(connects) {
                return None;
            }
            branches.iter().map(|branch| inlined(rule, at, atom, branch)).collect()
        })
    }
}

/// The rule with the body of `branch` in place of its literal `at`, whose atom is `atom`.
fn inlined(rule: &Rule, at: usize, atom: &Atom, branch: &Rule) -> Option<Rule> {
    let mut names: Vec<Var> = (rule.variables..rule.variables + branch.variables).collect();
    for (own, term) in branch.head.iter().zip(&atom.terms) {
        names[own.var()?] = term.var()?;
    }
    let mut branch = branch.shift.is_none().then(|| branch.clone())?;
    branch.rename(&|var| names[var]);
    let mut rule = Rule { variables: rule.variables + branch.variables, ..rule.clone() };
    rule.body.splice(at..=at, branch.body);
    Some(rule)
}
