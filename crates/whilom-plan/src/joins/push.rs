//! Pushes the comparisons among an atom's own columns into a copy of the rules that it reads.
//!
//! Under `pair(X, Y) :- a(X), b(Y)`, the atom `pair(X, X)` would derive every pair and keep the few that match. Its
//! copy of `pair` has `X = Y` in the rule, and so is a join. The comparisons stay where they were, too.

use whilom_core::Comparison;

use super::{Rewrite, apart, conditions, has_variable, is_comparison, is_link, variables};
use crate::relation::{Definition, Relation, Trace};
use crate::rule::{Atom, Condition, Expr, Literal, RelationId, RelationRef, Rule};

/// The most copies in one plan.
const MOST_COPIES: usize = 64;

/// Through how many layers of rules to look for a join.
const MOST_LAYERS: usize = 4;

impl Rewrite {
    pub(super) fn push_comparisons(&mut self) {
        let (most, mut id) = (self.plan.relations.len() + MOST_COPIES, 0);
        let written = self.plan.relations.len();
        let has_tests = |rule: &Rule| rule.atoms().any(|atom| own_comparisons(rule, atom).next().is_some());
        // The copies are visited too, so that a comparison passes down through several layers.
        while id < self.plan.relations.len() {
            let rules = self.map_rules(
                id,
                |rule| conditions(rule).any(is_link) && has_tests(rule),
                |rewrite, original| {
                    let (mut rule, before) = (original.clone(), rewrite.plan.relations.len());
                    for literal in &mut rule.body {
                        if let Condition::Join(atom, _) = &mut literal.condition
                            && rewrite.plan.relations.len() < most
                            && let Some(copy) = rewrite.restricted(original, atom, written)
                        {
                            atom.relation = RelationRef::Plan(rewrite.add(copy));
                        }
                    }
                    (rewrite.plan.relations.len() > before).then(|| vec![rule])
                },
            );
            self.define(id, rules);
            id += 1;
        }
    }

    /// A copy of what `atom` reads, with its comparisons in each rule, if that may save a join much of its work.
    /// The first `written` relations are no copies.
    fn restricted(&self, rule: &Rule, atom: &Atom, written: usize) -> Option<Relation> {
        let (relations, id) = (&self.plan.relations, atom.relation.id()?);
        let tests = Vec::from_iter(own_comparisons(rule, atom));
        let is_selective = tests.len() > 1 || is_comparison(&tests.first()?.condition, Comparison::Equal);
        let whole = &relations[id];
        let can_copy =
            whole.needs.is_empty() && whole.trace == Trace::Off && !whole.is_change && !whole.is_in_selection();
        if !is_selective || !can_copy || self.is_recursive(id) || !self.has_join(id, MOST_LAYERS) {
            return None;
        }
        // Another reader may derive all of it anyway. A copy is then more work, unless that is a cross product.
        let is_shared = relations[..written].iter().flat_map(Relation::inputs).filter(|&input| input == id).count() > 1;
        if is_shared && whole.rules().iter().all(apart::is_connected) {
            return None;
        }
        let restrict = |own: &Rule| {
            let (mut own, mut names) = (own.clone(), vec![0; rule.variables]);
            for (column, var) in atom.terms.iter().enumerate().filter_map(|(at, term)| Some((at, term.var()?))) {
                let term = own.head[column];
                names[var] = term.var().unwrap_or_else(|| own.alias(Expr::Term(term), &tests[0].place));
            }
            let mut pushed = Rule { body: tests.iter().copied().cloned().collect(), ..Rule::empty(0, &rule.place) };
            pushed.rename(&|var| names[var]);
            own.body.append(&mut pushed.body);
            own
        };
        Some(Relation { definition: Definition::Rules(whole.rules().iter().map(restrict).collect()), ..whole.clone() })
    }

    fn has_join(&self, id: RelationId, layers: usize) -> bool {
        let multiplies = |condition: &&Condition| matches!(condition, Condition::Join(..) | Condition::Between(..));
        let below = |atom: &Atom| atom.relation.id().is_some_and(|input| self.has_join(input, layers - 1));
        let joins = |rule: &Rule| conditions(rule).filter(multiplies).count() > 1 || rule.atoms().take(1).any(below);
        layers > 0 && self.plan.relations[id].rules().iter().take(MOST_COPIES / MOST_LAYERS).any(joins)
    }
}

/// The comparisons of one of the atom's variables with another, but for `!=`, which leaves nearly all rows.
fn own_comparisons<'r>(rule: &'r Rule, atom: &'r Atom) -> impl Iterator<Item = &'r Literal> {
    rule.body.iter().filter(|Literal { condition, .. }| {
        is_link(condition)
            && !is_comparison(condition, Comparison::NotEqual)
            && variables(condition).into_iter().all(|var| has_variable(atom, var))
    })
}
