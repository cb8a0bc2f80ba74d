//! Makes a transitive rule linear, so that it can be partitioned, and a bound goal costs no more than its answer.

use std::sync::Arc;

use whilom_core::Comparison;
use whilom_lang::checked;

use crate::lower::{Rulebook, lower};
use crate::relation::{Definition, Relation};
use crate::rule::{Condition, Expr, Literal, RelationId, RelationRef, Rule, Term};

/// Where `p(X, Z) :- p(X, Y), p(Y, Z)` is a rule, `p` is the closure of the union `base` of its other rules:
/// `p(X, Y) :- base(X, Y)` and `p(X, Z) :- p(X, Y), base(Y, Z)`.
pub(crate) fn make_linear(relations: &mut Vec<Relation>) {
    for id in 0..relations.len() {
        let (base, arity) = (relations.len(), relations[id].arity);
        let Definition::Rules(rules) = &mut relations[id].definition else { continue };
        let found = rules.iter().enumerate().find_map(|(at, rule)| Some((at, second_link(rule, id)?)));
        let Some((at, second)) = found else { continue };
        let mut step = rules.remove(at);
        if let Some(atom) = step.body[second].condition.atom_mut() {
            atom.relation = RelationRef::Plan(base);
        }
        let others = std::mem::replace(rules, vec![Rule::copy(base, arity, &step.place), step]);
        relations.push(Relation::of_rules(arity, others));
    }
}

/// If a rule with one head is `p(X, Z) :- p(X, Y), p(Y, Z)`, the position of `p(Y, Z)` in its body.
pub fn transitive_link(rule: &checked::Rule) -> Option<usize> {
    struct NoRules;
    impl Rulebook for NoRules {
        fn rules(&self, _: &str) -> Vec<Arc<checked::Rule>> {
            Vec::new()
        }

        fn is_stored(&self, _: &str) -> bool {
            true
        }

        fn has_copies(&self, _: &str) -> bool {
            false
        }

        fn null_columns(&self, _: &str) -> Vec<usize> {
            Vec::new()
        }
    }
    let (relations, ..) = lower(rule, &NoRules);
    let own = relations.iter().position(|relation| relation.name.as_ref() == Some(&rule.heads[0].relation))?;
    second_link(&relations.last()?.rules()[0], own).filter(|_| rule.body.len() == 2)
}

/// The position of `p(Y, Z)` in a transitive rule. Further columns must be the same variable throughout.
fn second_link(rule: &Rule, id: RelationId) -> Option<usize> {
    let link = |at: usize| rule.body[at].condition.plain_join().filter(|atom| atom.relation.id() == Some(id));
    if rule.body.len() < 2 || rule.shift.is_some() {
        return None;
    }
    let (links, head) = ([&link(0)?.terms, &link(1)?.terms], &rule.head);
    let moving: Vec<usize> = (0..head.len()).filter(|&c| links.iter().any(|link| link[c] != head[c])).collect();
    let &[from, to] = &moving[..] else { return None };
    let is_var = |term: &Term| term.var().is_some();
    // A test that a link's middle or a further column is not some constant, such as `null`, holds of every step alike.
    let tests_middle = |literal: &Literal| match &literal.condition {
        Condition::Compare(Comparison::NotEqual, Expr::Term(tested), Expr::Term(Term::Constant(_))) => {
            ![head[from], head[to]].contains(tested)
        }
        _ => false,
    };
    (0..2).filter(|_| rule.body[2..].iter().all(tests_middle)).find(|&second| {
        let (first, second) = (links[1 - second], links[second]);
        first.iter().chain(second).all(is_var)
            && (first[from], first[to], second[to]) == (head[from], second[from], head[to])
            && head[from] != head[to]
    })
}
