//! Where each rule fails to conclude a fact: its literals are joined one by one until no binding is left.

use whilom_core::{Interval, Result, Value};
use whilom_lang::checked::{Expr, Formula, Literal, Var};

use super::ask::{Asker, Batch};
use super::clause::{Clause, Component};
use super::draft::Draft;
use super::instants::Offsets;
use super::{Fact, Failure, Obstacle};

pub(super) fn failures(asker: &mut Asker, draft: &mut Draft, fact: &Fact, asked: Interval) -> Result<Vec<Failure>> {
    let mut failures = Vec::new();
    let strata = asker.layers.state.rules.strata();
    let Some(relations) = strata.into_iter().find(|stratum| stratum.contains(&fact.relation)) else {
        return Ok(failures);
    };
    let component = Component::split(asker, relations).swap_remove(0);
    for clause in component.clauses.iter().filter(|clause| !clause.is_stated && clause.head().relation == fact.relation)
    {
        // A program's other facts are no attempt at this one.
        let is_other_fact = clause.rule.body.is_empty()
            && asker.values(&clause.head().arguments, Batch::default().row(0)).as_ref() != Some(&fact.values);
        if !is_other_fact {
            let rule = draft.cite(&clause.rule.place);
            failures.push(failure(asker, clause, rule, fact, Offsets::of_head(&clause.head().time).read_by(asked))?);
            asker.release();
        }
    }
    Ok(failures)
}

fn failure(asker: &mut Asker, clause: &Clause, rule: usize, fact: &Fact, window: Interval) -> Result<Failure> {
    let (obstacle, satisfied) = (Obstacle::HeadValues, Vec::new());
    let mut failure = Failure { rule, obstacle, satisfied, bindings: Vec::new(), during: window, candidates: 0 };
    let Some((vars, values)) = unify(asker, &clause.head().arguments, &fact.values) else { return Ok(failure) };
    let keys = asker.table(vars.len(), std::iter::once((values, window)));
    let mut batch = asker.extend((&vars, keys), Vec::new(), (vars.clone(), Vec::new()), window)?;
    let mut left: Vec<_> = clause.rule.body.iter().collect();
    while !left.is_empty() {
        let literal = left.remove(next(&left, &batch.vars));
        let joined = join(asker, &batch, literal, window)?;
        if joined.table.is_empty() {
            failure.obstacle = Obstacle::Literal(literal.place.clone());
            break;
        }
        failure.satisfied.push(literal.place.clone());
        batch = joined;
    }
    let mut rows = 0..batch.table.len();
    failure.candidates = rows.len();
    let mut shown = rows.clone().next();
    if matches!(failure.obstacle, Obstacle::HeadValues) {
        let fits = |&row: &usize| asker.values(&clause.head().arguments, batch.row(row)).as_ref() == Some(&fact.values);
        if let Some(row) = rows.find(fits) {
            (failure.obstacle, shown) = (Obstacle::HeadTime, Some(row));
        }
    }
    if let Some(row) = shown {
        failure.bindings = batch.row(row).named(&clause.rule, &batch.vars);
        failure.during = batch.table.intervals(row)[0];
    }
    Ok(failure)
}

/// The variables that a fact gives a head, with their values, unless the two cannot agree.
fn unify(asker: &Asker, arguments: &[Expr], values: &[Value]) -> Option<(Vec<Var>, Vec<Value>)> {
    let mut bound = std::collections::BTreeMap::new();
    for (argument, value) in arguments.iter().zip(values) {
        let own = match argument {
            Expr::Var(var) => bound.entry(*var).or_insert_with(|| value.clone()).clone(),
            // An expression over variables waits for the body.
            _ => asker.call.value(argument).unwrap_or_else(|_| value.clone()),
        };
        (own == *value).then_some(())?;
    }
    Some(bound.into_iter().unzip())
}

/// The first literal that can run and is tied to the bindings so far, so that no cross product comes before its time.
/// Failing that the very first, which the order of a body lets run.
fn next(left: &[&Literal], bound: &[Var]) -> usize {
    let is_bound = |var: &Var| bound.contains(var);
    let is_tied = |literal: &Literal| literal.shares.is_empty() || literal.shares.iter().any(is_bound);
    let is_comparison = |literal: &Literal| matches!(literal.formula, Formula::Compare(..));
    left.iter()
        .position(|literal| literal.needs.iter().all(is_bound) && (is_tied(literal) || is_comparison(literal)))
        .unwrap_or(0)
}

fn join(asker: &mut Asker, batch: &Batch, literal: &Literal, window: Interval) -> Result<Batch> {
    let rows = (0..batch.table.len()).flat_map(|row| batch.table.intervals(row).iter().map(move |&span| (row, span)));
    let keys = asker.table(batch.vars.len(), rows.map(|(row, span)| (batch.row(row).values(&batch.vars), span)));
    let mut vars = batch.vars.clone();
    vars.extend(literal.shares.iter().filter(|var| !batch.vars.contains(var)));
    vars.sort_unstable();
    asker.extend((&batch.vars, keys), vec![literal.clone()], (vars, Vec::new()), window)
}
