//! `null` joins nothing: a variable that two positive atoms share never takes it.

use super::syntax::{Atom, Expr, Formula, Var, Vars};
use super::value::Value;

/// The body with `X != null` beside each atom that shares `X` with another, whichever sides of the `;`s hold with it.
pub fn with_filters(body: &Formula) -> Formula {
    filtered(body, &[&(body.visible(), ways(body))])
}

/// The variables of a rule, of an aggregate's braces or of a side of `;`, and the ways in which its atoms hold together.
type Scope<'a> = (Vars, Vec<Vec<&'a Atom>>);

/// For each choice of one side of every `;`, the atoms that then hold. Those under a `not` are a scope of their own.
fn ways(formula: &Formula) -> Vec<Vec<&Atom>> {
    match formula {
        Formula::Atom(atom) => vec![vec![atom]],
        Formula::Not(_) => vec![Vec::new()],
        Formula::Or(sides) => sides.iter().flat_map(ways).collect(),
        _ => formula.children().iter().map(ways).fold(vec![Vec::new()], |so_far, more| {
            so_far.iter().flat_map(|first| more.iter().map(move |second| [&first[..], second].concat())).collect()
        }),
    }
}

/// An atom's variables, less those that only a `coalesce` has.
fn read(atom: &Atom) -> Vec<Var> {
    fn of(expr: &Expr) -> Vec<Var> {
        match expr {
            Expr::Apply(name, _) if name == "coalesce" => Vec::new(),
            Expr::Apply(_, arguments) => arguments.iter().flat_map(of).collect(),
            other => other.vars(),
        }
    }
    atom.expressions().flat_map(of).collect()
}

fn filtered(formula: &Formula, scopes: &[&Scope]) -> Formula {
    match formula {
        Formula::Atom(atom) => {
            let is_own = |other: &&Atom| std::ptr::eq(*other, atom);
            let is_shared = |var: &Var| {
                let (_, all) =
                    scopes.iter().find(|(own, _)| own.contains(var)).expect("an atom's variable has a scope");
                let mut with_it = all.iter().filter(|way| way.iter().any(is_own));
                with_it.all(|way| way.iter().any(|other| !is_own(other) && read(other).contains(var)))
            };
            let filter = |var| Formula::Test("!=".into(), vec![Expr::Var(var), Expr::Const(Value::Null)]);
            let filters = Vec::from_iter(read(atom).into_iter().filter(is_shared).map(filter));
            if filters.is_empty() { formula.clone() } else { Formula::And([vec![formula.clone()], filters].concat()) }
        }
        Formula::Not(inner) => {
            let known = scopes.iter().fold(inner.visible(), |known, (own, _)| &known | own);
            Formula::Not(filtered(inner, &[&(known, ways(inner))]).into())
        }
        Formula::Aggregate { body, .. } => {
            formula.with_children(vec![filtered(body, &[scopes, &[&(body.visible(), ways(body))]].concat())])
        }
        Formula::Or(sides) => {
            let side = |side| filtered(side, &[scopes, &[&(side.visible(), ways(side))]].concat());
            Formula::Or(sides.iter().map(side).collect())
        }
        Formula::And(parts) => {
            let flat = |part| match (part, filtered(part, scopes)) {
                (&Formula::Atom(_), Formula::And(with_filters)) => with_filters,
                (_, other) => vec![other],
            };
            Formula::And(parts.iter().flat_map(flat).collect())
        }
        _ => formula.with_children(formula.children().iter().map(|child| filtered(child, scopes)).collect()),
    }
}
