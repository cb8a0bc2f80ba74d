//! Literals that list candidate values for the variables of a literal that cannot run yet.
//!
//! In `past (p(X), X < Y), past (q(Y), X < Y)` each side waits for the other. The first implies `past p(X)`, so
//! adding that changes no answer, and gives the body an order.

use whilom_core::Function;

use super::body::{atom_variables, comparison_variables, shared_by};
use super::order::{has_order, open_ways};
use super::variables::{grow, has, minus, set};
use crate::checked::{Atom, AtomTime, Body, Expr, Formula, Literal, Var};
use crate::limits;

/// A literal that `literal` implies, and that needs no variable beyond the set `bound`.
pub(super) fn implied_by(literal: &Literal, bound: &[Var]) -> Option<Literal> {
    let made =
        |formula, needs, shares| Literal { formula, needs, shares, place: literal.place.clone(), is_implied: true };
    let around = |body: Body, operator: &dyn Fn(Body) -> Formula| {
        let shares = shared_by(&body);
        made(operator(body), Vec::new(), shares)
    };
    let implied = match &literal.formula {
        // A search lists nothing without its query.
        Formula::Atom(atom) if !crate::is_search(&atom.relation) => {
            let loose = loosened(atom);
            let shares = atom_variables(&loose).1;
            let loose = made(Formula::Atom(loose), Vec::new(), shares);
            if matches!(atom.time, AtomTime::At(_)) { around(vec![loose], &Formula::Ever) } else { loose }
        }
        Formula::Ever(body) => around(implied_by_body(body, bound), &Formula::Ever),
        Formula::Sometime(direction, window, body)
        | Formula::Throughout(direction, window, body)
        | Formula::Bridge { direction, window, trigger: body, .. } => {
            around(implied_by_body(body, bound), &|body| Formula::Sometime(*direction, *window, body))
        }
        Formula::Any(sides) => {
            let sides = Vec::from_iter(sides.iter().map(|side| implied_by_body(side, bound)));
            let each = Vec::from_iter(sides.iter().map(|side| shared_by(side)));
            let (common, others): (Vec<_>, Vec<_>) =
                set(each.concat()).into_iter().partition(|var| each.iter().all(|side| has(side, *var)));
            common.first()?;
            // Any other variable that is not bound yet is its side's own here.
            let needs = Vec::from_iter(others.into_iter().filter(|var| has(bound, *var)));
            made(Formula::Any(sides), needs.clone(), set([common, needs].concat()))
        }
        _ => return None,
    };
    Some(implied).filter(|implied| !implied.shares.is_empty())
}

/// What its reads imply, with each of its other literals that can run on what those bind.
fn implied_by_body(body: &[Literal], outside: &[Var]) -> Body {
    let (mut reads, others): (Vec<_>, Vec<_>) =
        body.iter().filter(|literal| !literal.is_implied).partition(|literal| {
            use Formula::*;
            matches!(literal.formula, Atom(_) | Any(_) | Ever(_) | Sometime(..) | Throughout(..) | Bridge { .. })
        });
    // Atoms come first, since they need nothing.
    reads.sort_by_key(|literal| !matches!(literal.formula, Formula::Atom(_)));
    let (mut implied, mut bound) = (Vec::new(), outside.to_vec());
    let (mut reads, mut waiting) = (reads.into_iter(), Vec::from_iter(others.into_iter().filter_map(copied)));
    loop {
        let next = match waiting.iter().position(|literal| can_run(literal, &bound)) {
            Some(ready) => Some(waiting.remove(ready)),
            None => reads.find_map(|read| implied_by(read, &bound)),
        };
        let Some(literal) = next else { return implied };
        grow(&mut bound, literal.shares.iter().copied());
        implied.push(literal);
    }
}

/// A literal as it was before it had a place in an order. One whose body needs candidates of its own, or has had many,
/// is left out, or nesting could double a rule's size at each level.
fn copied(literal: &Literal) -> Option<Literal> {
    fn size(literal: &Literal) -> usize {
        1 + literal.formula.bodies().flatten().map(size).sum::<usize>()
    }
    let mut copy = (size(literal) <= limits::LITERALS).then(|| literal.clone())?;
    if let Formula::Compare(comparison, left, right) = &copy.formula {
        copy.needs = comparison_variables(*comparison, left, right).0;
    }
    let can_be_ordered = copy.formula.bodies_mut().all(|body| has_order(body, &literal.needs));
    can_be_ordered.then_some(copy)
}

fn can_run(literal: &Literal, bound: &[Var]) -> bool {
    let are_bound = |needs: &Vec<Var>| minus(needs, bound).next().is_none();
    open_ways(literal).map_or_else(|| are_bound(&literal.needs), |ways| ways.iter().any(are_bound))
}

/// The atom with `_` for each computed argument, and with no `at`.
fn loosened(atom: &Atom) -> Atom {
    let argument = |argument: &Option<Expr>| Some(loose(argument.as_ref()?)).filter(|own| *own != Expr::Any);
    let time = if matches!(atom.time, AtomTime::At(_)) { AtomTime::Same } else { atom.time.clone() };
    let (arguments, statement) = (atom.arguments.iter().map(argument).collect(), atom.statement.as_ref().map(argument));
    Atom { arguments, statement, time, joined: Vec::new(), ..atom.clone() }
}

fn loose(expr: &Expr) -> Expr {
    match expr {
        Expr::Apply(Function::List, items) => Expr::Apply(Function::List, items.iter().map(loose).collect()),
        Expr::Apply(..) => Expr::Any,
        plain => plain.clone(),
    }
}
