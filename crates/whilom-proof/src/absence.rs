//! Where each rule fails to conclude a fact: its literals are joined one by one until no binding is left.

use std::collections::BTreeMap;

use whilom_core::{Comparison, Name, Result, Value};
use whilom_lang::checked::{Expr, Formula, Head, HeadTime, Literal, Rule, Var};
use whilom_lang::mark_joins;

use crate::binding::Binding;
use crate::build::{self, variables};
use crate::component::Component;
use crate::draft::Draft;
use crate::evaluator::Evaluator;
use crate::instants::Offsets;
use crate::proof::{Bindings, Failure, Obstacle};
use crate::question::Question;

/// A failure for each head that might have concluded the question's fact.
pub(crate) fn failures(evaluator: &mut Evaluator, draft: &mut Draft) -> Result<Vec<Failure>> {
    let (question, mut failures) = (evaluator.question, Vec::new());
    let mut strata = question.rules.strata();
    strata.retain(|stratum| stratum.contains(&question.fact.relation));
    let component = Component::split(evaluator, &strata).swap_remove(0);
    let own = component.relations.iter().filter(|relation| relation.name == question.fact.relation);
    for clause in own.flat_map(|relation| &relation.clauses).filter(|clause| !clause.is_stated) {
        // A program's other facts are no attempt at this one.
        let (unbound, head) = (Binding::new(&clause.rule, question.environment), clause.head());
        let says = |column: usize| unbound.value(&head.arguments[column]).as_ref() == question.fact.values.get(column);
        if !clause.rule.body.is_empty() || head.keys().into_iter().all(says) {
            failures.push(failure(evaluator, &clause.rule, draft.cite(&clause.rule.place))?);
        }
    }
    Ok(failures)
}

fn failure(evaluator: &mut Evaluator, rule: &Rule, citation: usize) -> Result<Failure> {
    let (question, head) = (evaluator.question, &rule.heads[0]);
    let (unbound, window) =
        (Binding::new(rule, question.environment), Offsets::of_head(&head.time).read_by(question.asked));
    let (obstacle, satisfied, bindings) = (Obstacle::HeadValues, Vec::new(), Vec::new());
    let mut failure = Failure { rule: citation, obstacle, satisfied, bindings, during: window, candidates: 0 };
    let Some(given) = unify(&unbound, &question.fact.values) else { return Ok(failure) };

    let mut vars: Vec<_> = given.keys().copied().collect();
    let equal = |(var, value)| build::compare(Expr::Var(var), Comparison::Equal, Expr::Const(value), &rule.place);
    let mut reached = evaluator.query(variables(vars.clone()), given.into_iter().map(equal).collect(), window)?;
    let (name, mut untried) = (Name::from("#reached"), Vec::from_iter(&rule.body));
    let mut tried = Vec::new();
    while !untried.is_empty() {
        let literal = untried.remove(next(&untried, &vars));
        evaluator.set_rows(&name, reached.rows())?;
        let before = build::join(build::atom(&name, variables(vars.clone()), vars.len()), &rule.place);
        let wider = build::sorted([&vars[..], &literal.shares].concat());
        // A `null` should fail at the second atom of a join, so only the joins so far count. One may change an earlier literal.
        let earlier = tried.clone();
        tried.push(literal.clone());
        mark_joins(&mut tried);
        let changed =
            tried.iter().enumerate().filter(|&(at, own)| earlier.get(at) != Some(own)).map(|(_, own)| own.clone());
        let joined =
            evaluator.query(variables(wider.clone()), [before].into_iter().chain(changed).collect(), window)?;
        if joined.count().0 == 0 {
            failure.obstacle = Obstacle::Literal(literal.place.clone());
            break;
        }
        failure.satisfied.extend((!literal.is_implied).then(|| literal.place.clone()));
        (vars, reached) = (wider, joined);
    }

    let table = evaluator.sort(&reached)?;
    let binding = |row| unbound.clone().with(&vars, &table, row, 0);
    let mut shown = (0..table.len()).next();
    let fits = |&row: &usize| binding(row).values(&head.arguments).as_ref() == Some(&question.fact.values);
    if matches!(failure.obstacle, Obstacle::HeadValues)
        && let Some(row) = (0..table.len()).find(fits)
    {
        (failure.obstacle, shown) = (Obstacle::HeadTime, Some(row));
    }
    if let Some(row) = shown {
        (failure.bindings, failure.during) = (binding(row).named(&vars), table.intervals(row)[0]);
    }
    if matches!(failure.obstacle, Obstacle::HeadValues) && shown.is_some() && rule.aggregating_head().is_some() {
        let results = results(evaluator, head)?;
        if results.is_empty() && head.time != HeadTime::Same {
            failure.obstacle = Obstacle::HeadTime;
        }
        failure.bindings.extend(results);
    }
    evaluator.clear_tables();
    Ok(Failure { candidates: table.len(), ..failure })
}

/// What the aggregates of a head first come to for the group of the question's fact, each under its text.
fn results(evaluator: &mut Evaluator, head: &Head) -> Result<Bindings> {
    let (Question { fact, asked, place, .. }, keys) = (evaluator.question, head.keys());
    let given = |(column, value): (usize, &Value)| {
        if keys.contains(&column) { Expr::Const(value.clone()) } else { Expr::Var(column) }
    };
    let tuple = Vec::from_iter(fact.values.iter().enumerate().map(given));
    let group = build::join(build::atom(&fact.relation, tuple.clone(), tuple.len()), place);
    let found = evaluator.query(tuple, vec![group], *asked)?;
    let table = evaluator.sort(&found)?;
    let Some(row) = (0..table.len()).min_by_key(|&row| table.intervals(row)[0].from) else { return Ok(Vec::new()) };
    let result = |(column, argument): (usize, &Expr)| {
        Some((argument.aggregates().first()?.argument.text().into(), table.value(row, column).into_owned()))
    };
    Ok(head.arguments.iter().enumerate().filter_map(result).collect())
}

/// The values that a fact gives the variables of a rule's head, unless the two cannot agree.
fn unify(unbound: &Binding, values: &[Value]) -> Option<BTreeMap<Var, Value>> {
    let mut bound = BTreeMap::new();
    for (argument, value) in unbound.rule.heads[0].arguments.iter().zip(values) {
        let own = match argument {
            Expr::Var(var) => bound.entry(*var).or_insert_with(|| value.clone()).clone(),
            // An expression over variables waits for the body.
            _ => unbound.value(argument).unwrap_or_else(|| value.clone()),
        };
        (own == *value).then_some(())?;
    }
    Some(bound)
}

/// The first literal that can run and is tied to the bindings so far, so that no cross product comes before its time.
/// Failing that any that can run, and only then the very first, which lists candidates for the others.
fn next(untried: &[&Literal], bound: &[Var]) -> usize {
    let is_bound = |var: &Var| bound.contains(var);
    let is_tied = |literal: &Literal| literal.shares.is_empty() || literal.shares.iter().any(is_bound);
    let is_comparison = |literal: &Literal| matches!(literal.formula, Formula::Compare(..));
    let can_run = |literal: &&Literal| !literal.is_implied && literal.needs.iter().all(is_bound);
    let is_due = |literal: &&Literal| can_run(literal) && (is_tied(literal) || is_comparison(literal));
    untried.iter().position(is_due).or_else(|| untried.iter().position(can_run)).unwrap_or(0)
}
