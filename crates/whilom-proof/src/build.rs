//! Makes the parts of the search's own rules.

use whilom_core::{Comparison, Name, Place};
use whilom_lang::checked::{Atom, Expr, Formula, Literal, Var};

pub(crate) fn variables(vars: impl IntoIterator<Item = Var>) -> Vec<Expr> {
    vars.into_iter().map(Expr::Var).collect()
}

/// A small whole number as a constant.
pub(crate) fn number(number: usize) -> Expr {
    Expr::Const((number as u32).into())
}

/// The variables that have values once a body has run, in order.
pub(crate) fn shared_by(body: &[Literal]) -> Vec<Var> {
    sorted(body.iter().flat_map(|literal| &literal.shares).copied().collect())
}

pub(crate) fn sorted(mut vars: Vec<Var>) -> Vec<Var> {
    vars.sort_unstable();
    vars.dedup();
    vars
}

/// An atom of `arity` columns that starts with `arguments`, and has `_` in the rest.
pub(crate) fn atom(relation: &Name, arguments: Vec<Expr>, arity: usize) -> Atom {
    let mut arguments: Vec<_> = arguments.into_iter().map(Some).collect();
    arguments.resize(arity, None);
    Atom::new(relation.clone(), arguments)
}

pub(crate) fn join(atom: Atom, place: &Place) -> Literal {
    Literal::new(Formula::Atom(atom), place)
}

pub(crate) fn compare(left: Expr, how: Comparison, right: Expr, place: &Place) -> Literal {
    Literal::new(Formula::Compare(how, left, right), place)
}
