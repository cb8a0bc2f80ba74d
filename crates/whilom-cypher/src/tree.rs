//! Short ways to build whilom's syntax tree.

use whilom_core::{Comparison, Function, Value};
use whilom_lang::checked::Aggregation;
use whilom_lang::syntax::{self, Atom, FormulaKind, Operator, TermKind};

use crate::operators::{CASE, IS_NULL};

pub type Term = syntax::Term<'static>;
pub type Formula = syntax::Formula<'static>;

pub fn constant(value: impl Into<Value>) -> Term {
    Term::constant(value)
}

pub fn null() -> Term {
    constant(Value::Null)
}

pub fn blank() -> Term {
    TermKind::Anonymous.into()
}

pub fn value_of(term: &Term) -> Option<&Value> {
    if let TermKind::Const(value) = &term.kind { Some(value) } else { None }
}

pub fn variable_name(term: &Term) -> Option<&str> {
    if let TermKind::Variable(name) = &term.kind { Some(name) } else { None }
}

/// Whether both are one variable, or one constant.
pub fn is_same(a: &Term, b: &Term) -> bool {
    match (&a.kind, &b.kind) {
        (TermKind::Variable(a), TermKind::Variable(b)) => a == b,
        (TermKind::Const(a), TermKind::Const(b)) => a == b,
        _ => false,
    }
}

pub fn contains(terms: &[Term], term: &Term) -> bool {
    terms.iter().any(|own| is_same(own, term))
}

/// The variables in some terms, each once.
pub fn variables<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Vec<Term> {
    fn gather(term: &Term, found: &mut Vec<Term>) {
        match &term.kind {
            TermKind::Variable(_) if !contains(found, term) => found.push(term.clone()),
            TermKind::Apply(_, arguments) => arguments.iter().for_each(|argument| gather(argument, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    terms.into_iter().for_each(|term| gather(term, &mut found));
    found
}

/// A call, or its result if that is a constant. One that fails stays a call, since no row may reach it.
pub fn apply<'t>(function: Function, arguments: impl IntoIterator<Item = &'t Term>) -> Term {
    let arguments = Vec::from_iter(arguments.into_iter().cloned());
    let values = Option::<Vec<_>>::from_iter(arguments.iter().map(|argument| value_of(argument).cloned()));
    match values.map(|values| function.apply(&values)) {
        Some(Ok(value)) => constant(value),
        _ => TermKind::Apply(function, arguments).into(),
    }
}

pub fn list<'t>(items: impl IntoIterator<Item = &'t Term>) -> Term {
    apply(Function::List, items)
}

/// `value`, unless one of `terms` is `null`.
pub fn unless_null<'t>(terms: impl IntoIterator<Item = &'t Term>, value: Term) -> Term {
    terms.into_iter().fold(value, |value, term| apply(CASE, [&apply(IS_NULL, [term]), &null(), &value]))
}

/// An aggregate of a head.
pub fn aggregate(function: Aggregation, value: Option<&Term>) -> Term {
    TermKind::Aggregate(function, value.cloned().map(Box::new)).into()
}

/// `result = function value : { body }`.
pub fn braces(result: &Term, function: Aggregation, value: Option<Term>, body: Vec<Formula>) -> Formula {
    FormulaKind::Aggregate { function, result: result.clone(), value, body: all(body) }.into()
}

pub fn bare_atom<'t>(relation: &str, arguments: impl IntoIterator<Item = &'t Term>) -> Atom<'static> {
    Atom::new(relation.to_owned(), arguments.into_iter().cloned().collect())
}

pub fn atom<'t>(relation: &str, arguments: impl IntoIterator<Item = &'t Term>) -> Formula {
    bare_atom(relation, arguments).into()
}

pub fn compare(left: &Term, comparison: Comparison, right: &Term) -> Formula {
    FormulaKind::Compare(comparison, left.clone(), right.clone()).into()
}

pub fn equal(left: &Term, right: &Term) -> Formula {
    compare(left, Comparison::Equal, right)
}

pub fn differs(left: &Term, right: &Term) -> Formula {
    compare(left, Comparison::NotEqual, right)
}

pub fn is_true(term: &Term) -> Formula {
    equal(term, &constant(true))
}

pub fn never() -> Formula {
    is_true(&constant(false))
}

/// The conjunction, which holds if it is empty.
pub fn all(parts: Vec<Formula>) -> Formula {
    FormulaKind::All(if parts.is_empty() { vec![is_true(&constant(true))] } else { parts }).into()
}

/// The disjunction, which fails if it is empty.
pub fn any(mut sides: Vec<Formula>) -> Formula {
    if sides.len() > 1 { FormulaKind::Any(sides).into() } else { sides.pop().unwrap_or_else(never) }
}

pub fn not(parts: Vec<Formula>) -> Formula {
    FormulaKind::Prefix(Operator::Not, all(parts)).into()
}

/// Holds once if `parts` hold at all. Variables that only one side of a disjunction has stay inside it.
pub fn exists(parts: Vec<Formula>) -> Formula {
    any(vec![all(parts), never()])
}
