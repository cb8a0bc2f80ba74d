//! Finds the variables that join atoms, since those never take `null`.

use whilom_core::Function;

use super::variables::{grow, has, set};
use crate::checked::{AtomTime, Body, Expr, Formula, Literal, Var};

/// Gives each atom its `joined` variables: those that another atom has too, whenever both hold.
///
/// A `not` starts afresh. In `emp(E, M), (boss(M) ; M = null)`, `M` is joined in `boss(M)` alone, so the other side
/// may still hold.
pub fn mark_joins(body: &mut Body) {
    mark(body, &[]);
}

/// `outside` has the variables of the atoms around `body`.
fn mark(body: &mut Body, outside: &[Var]) {
    let each = Vec::from_iter(body.iter().map(read_by));
    for (at, literal) in body.iter_mut().enumerate().filter(|(_, literal)| !literal.is_implied) {
        let is_elsewhere = |var: &Var| {
            has(outside, *var) || each.iter().enumerate().any(|(other, vars)| other != at && has(vars, *var))
        };
        let shared: Vec<_> = literal.shares.iter().copied().filter(is_elsewhere).collect();
        match &mut literal.formula {
            Formula::Atom(atom) => atom.joined = shared.into_iter().filter(|var| has(&each[at], *var)).collect(),
            Formula::Not(inner) => mark_joins(inner),
            Formula::Bridge { held, trigger, .. } => {
                let beside = |other: &Body| set(other.iter().flat_map(read_by).chain(shared.iter().copied()));
                mark(held, &beside(trigger));
                mark(trigger, &beside(held));
            }
            formula => formula.bodies_mut().for_each(|inner| mark(inner, &shared)),
        }
    }
}

/// The variables that some atom has, however the literal holds.
fn read_by(literal: &Literal) -> Vec<Var> {
    let of_body = |body: &Body| set(body.iter().flat_map(read_by));
    match &literal.formula {
        _ if literal.is_implied => Vec::new(),
        Formula::Atom(atom) => {
            let ends = if let AtomTime::Episode(from, to) = atom.time { [from, to] } else { [None; 2] };
            let mut vars = Vec::from_iter(ends.into_iter().flatten());
            literal.formula.expressions().for_each(|argument| outside_coalesce(argument, &mut vars));
            set(vars)
        }
        Formula::Not(_) => Vec::new(),
        Formula::Any(branches) => {
            let common = |mut all: Vec<Var>, own: Vec<Var>| {
                all.retain(|var| has(&own, *var));
                all
            };
            branches.iter().map(of_body).reduce(common).unwrap_or_default()
        }
        formula => formula.bodies().fold(Vec::new(), |mut all, body| {
            grow(&mut all, of_body(body));
            all
        }),
    }
}

/// `q(coalesce(X, 0))` is written for the very rows in which `X` is `null`, so there `X` joins nothing itself.
fn outside_coalesce(expr: &Expr, vars: &mut Vec<Var>) {
    match expr {
        Expr::Apply(Function::Coalesce, _) => {}
        Expr::Apply(_, arguments) => arguments.iter().for_each(|argument| outside_coalesce(argument, vars)),
        leaf => vars.extend(leaf.as_var()),
    }
}
