//! Literals that list candidate values for the variables of a literal that cannot run yet.
//!
//! In `past (p(X), X < Y), past (q(Y), X < Y)` each side waits for the other. The first implies `ever p(X)`, so
//! adding that changes no answer, and gives the body an order.

use whilom_core::Function;

use super::body::{atom_variables, shared_by};
use super::order::open_ways;
use super::variables::{grow, has, minus, set};
use crate::checked::{Atom, AtomTime, Body, Expr, Formula, Literal, Var};

/// A literal that `literal` implies, that needs nothing, and that mentions no variable of the set `hidden`.
pub(super) fn implied_by(literal: &Literal, hidden: &[Var]) -> Option<Literal> {
    let made = |formula, shares| Literal { formula, needs: Vec::new(), shares, place: literal.place.clone() };
    let ever = |body: Body| {
        let shares = shared_by(&body);
        made(Formula::Ever(body), shares)
    };
    let implied = match &literal.formula {
        Formula::Atom(atom) => {
            let loose = loosened(atom, hidden);
            let shares = atom_variables(&loose).1;
            let loose = made(Formula::Atom(loose), shares);
            if matches!(atom.time, AtomTime::At(_)) { ever(vec![loose]) } else { loose }
        }
        Formula::Ever(body)
        | Formula::Sometime(_, _, body)
        | Formula::Throughout(_, _, body)
        | Formula::Bridge { trigger: body, .. } => ever(implied_by_body(body, hidden)),
        Formula::Any(branches) => {
            let hidden = set(hidden.iter().chain(&literal.needs).copied());
            let branches: Vec<_> = branches.iter().map(|branch| implied_by_body(branch, &hidden)).collect();
            let shares = shared_by(branches.first()?);
            branches.iter().all(|branch| shared_by(branch) == shares).then(|| made(Formula::Any(branches), shares))?
        }
        _ => return None,
    };
    Some(implied).filter(|implied| !implied.shares.is_empty())
}

/// What its reads imply, then each comparison and built-in that can run on what those bind.
fn implied_by_body(body: &[Literal], hidden: &[Var]) -> Body {
    let mut implied: Body = body.iter().filter_map(|literal| implied_by(literal, hidden)).collect();
    let mut bound = shared_by(&implied);
    let computes = |literal: &&Literal| {
        matches!(
            literal.formula,
            Formula::Compare(..)
                | Formula::Test(..)
                | Formula::Between(..)
                | Formula::Member { .. }
                | Formula::Every { .. }
        ) && !literal.shares.iter().any(|var| has(hidden, *var))
    };
    let mut waiting: Vec<_> = body.iter().filter(computes).collect();
    while let Some(ready) = waiting.iter().position(|literal| can_run(literal, &bound)) {
        let literal = waiting.remove(ready);
        grow(&mut bound, literal.shares.iter().copied());
        implied.push(literal.clone());
    }
    implied
}

fn can_run(literal: &Literal, bound: &[Var]) -> bool {
    let are_bound = |needs: &Vec<Var>| minus(needs, bound).next().is_none();
    open_ways(literal).map_or_else(|| are_bound(&literal.needs), |ways| ways.iter().any(are_bound))
}

/// The atom with `_` for each computed argument and hidden variable, and with no `at`.
fn loosened(atom: &Atom, hidden: &[Var]) -> Atom {
    let shown = |var: &Var| !has(hidden, *var);
    let argument = |argument: &Option<Expr>| Some(loose(argument.as_ref()?, hidden)).filter(|own| *own != Expr::Any);
    let time = match atom.time {
        AtomTime::Episode(from, to) => AtomTime::Episode(from.filter(shown), to.filter(shown)),
        AtomTime::Same | AtomTime::At(_) | AtomTime::Within(_) => AtomTime::Same,
    };
    let (arguments, statement) = (atom.arguments.iter().map(argument).collect(), atom.statement.as_ref().map(argument));
    Atom { relation: atom.relation.clone(), arguments, statement, time, joined: Vec::new(), copy: None }
}

fn loose(expr: &Expr, hidden: &[Var]) -> Expr {
    match expr {
        Expr::Apply(Function::List, items) => {
            Expr::Apply(Function::List, items.iter().map(|item| loose(item, hidden)).collect())
        }
        Expr::Var(var) if has(hidden, *var) => Expr::Any,
        Expr::Apply(..) => Expr::Any,
        plain => plain.clone(),
    }
}
