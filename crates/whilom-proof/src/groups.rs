//! Aggregates in heads, as rules whose instances can be listed like any others.
//!
//! The results are evaluated first. A rule then concludes a result from each binding that belongs to its group, or for
//! `min` and `max` from each that has its value:
//!
//! ```text
//! staff(C, N) :- job(P, C), staff#result(C, N).
//! dist(Y, D + Km) :- dist(X, D), leg(X, Y, Km), dist#result(Y, D + Km).
//! ```

use foldhash::HashMap;
use whilom_core::{Interval, Name, Result, Rows, Value};
use whilom_engine::Outcome;
use whilom_lang::checked::{Expr, Head, Literal, Rule};
use whilom_plan::{Trace, offers_of};

use crate::build::{self, variables};
use crate::component::{Clause, Component};
use crate::evaluator::Evaluator;
use crate::instances::{trace_claims, unproved};

fn results_of(relation: &str) -> Name {
    format!("{relation}#result").into()
}

/// The tuple that a clause concludes and, if its head aggregates, the literal that makes that a result.
pub(crate) fn conclusion(clause: &Clause) -> (Vec<Expr>, Option<Literal>) {
    let (head, rule) = (clause.head(), &clause.rule);
    let argument = |(column, argument): (usize, &Expr)| match head.extreme() {
        _ if argument.aggregates().is_empty() => argument.clone(),
        Some((_, aggregate)) if let Some(value) = &aggregate.value => value.clone(),
        _ => Expr::Var(rule.variables.len() + column),
    };
    let tuple = Vec::from_iter(head.arguments.iter().enumerate().map(argument));
    let result = || build::join(build::atom(&results_of(&head.relation), tuple.clone(), tuple.len()), &rule.place);
    let result = rule.aggregating_head().map(|_| result());
    (tuple, result)
}

/// Evaluates the results that the `claims` on a component may rest on. Returns whether it has a recursive `min` or `max`.
///
/// A best value may be reachable only through a worse one of the same group, as where the cheapest way into a town
/// starts from that town. So those may be asked for too, `with_worse`.
pub(crate) fn find_results(
    evaluator: &mut Evaluator,
    component: &Component,
    claims: &[Vec<&[Value]>],
    window: Interval,
    with_worse: bool,
) -> Result<bool> {
    let heads = Vec::from_iter(component.relations.iter().filter_map(|relation| relation.aggregating_head()));
    if heads.is_empty() {
        return Ok(false);
    }
    let has_offers = component.is_recursive() && heads.iter().all(|head| head.extreme().is_some());
    let traced = |head: &Head| if has_offers { offers_of(&head.relation) } else { head.relation.clone() };
    let mut goals = Vec::new();
    for (relation, claims) in component.relations.iter().zip(claims) {
        goals.extend(unproved(evaluator, relation, claims, (&relation.name, relation.arity))?);
    }
    let reports = HashMap::from_iter(heads.iter().map(|head| (traced(head), Trace::Report)));
    let found = trace_claims(evaluator, goals, window, &reports)?;
    for head in heads {
        let (name, arity, place) = (results_of(&head.relation), head.arguments.len(), evaluator.question.place);
        let mut rows = found.get(&traced(head)).map_or_else(|| Rows::new(arity + 1, false), Outcome::rows);
        if let Some((column, aggregate)) = head.extreme().filter(|_| has_offers) {
            rows.columns.swap(arity - 1, arity);
            rows.columns[column..arity].rotate_right(1);
            rows.columns.truncate(arity);
            if !with_worse {
                let (mut best, mut arguments) = (aggregate.clone(), variables(0..arity));
                best.value = Some(Expr::Var(column));
                arguments[column] = Expr::Aggregate(best.into());
                let all = Name::from(format!("{name} all"));
                let body = vec![build::join(build::atom(&all, variables(0..arity), arity), place)];
                evaluator.set_rows(&all, rows)?;
                evaluator.define(&name, [Rule::new(&name, arguments, body, place)]);
                continue;
            }
        }
        rows.columns.truncate(arity);
        evaluator.set_rows(&name, rows)?;
    }
    Ok(has_offers)
}
