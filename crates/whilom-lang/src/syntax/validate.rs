//! Holds a built tree to what the grammar and the limits ensure of a parsed one. Later stages rely on that.

use std::mem::discriminant;

use whilom_core::{Error, ErrorCode, Result, Value, checked_value};

use super::{FormulaKind, Node, Operator, Span, Statement, Suffix, TermKind, Verb};
use crate::checked::Aggregation;
use crate::{Alteration, limits, names};

impl Statement<'_> {
    /// `text` is what its spans point into.
    pub(crate) fn validate(&self, text: &str, span: Span) -> Result<()> {
        let (mut outcome, mut literals) = (Ok(()), 0);
        let is_in_text = |span: &Span| text.get(span.range()).is_some();
        Node::Statement(self).visit(0, |node, depth| {
            let has_place = match node {
                Node::Statement(Statement::Materialize(names) | Statement::Searchable(names)) => {
                    is_in_text(&span) && names.iter().all(|it| is_in_text(&it.1))
                }
                Node::Statement(_) => is_in_text(&span),
                Node::Head(head) => is_in_text(&head.span),
                Node::Formula(formula) => is_in_text(&formula.span),
                Node::Term(term) => is_in_text(&term.span),
            };
            literals += usize::from(is_literal(node));
            if outcome.is_ok() {
                outcome = require(has_place, "a span lies outside the text")
                    .and(within(depth, limits::NESTING, "levels of nesting"))
                    .and(within(literals, limits::LITERALS, "literals"))
                    .and_then(|()| check(node));
            }
            depth + 1
        });
        outcome
    }
}

fn is_literal(node: Node<'_>) -> bool {
    use FormulaKind::{All, Any, Bridge, Prefix};
    matches!(node, Node::Formula(formula) if !matches!(*formula.kind, All(_) | Any(_) | Prefix(..) | Bridge { .. }))
}

fn check(node: Node<'_>) -> Result<()> {
    match node {
        Node::Statement(Statement::Declaration(relation)) => {
            within(relation.columns.len(), limits::ARITY, "columns")?;
            require(relation.key.iter().all(|at| *at < relation.columns.len()), "a key names no column")?;
            names::check_relation_name(&relation.name)
        }
        Node::Statement(Statement::Clause(verb, heads, body)) => {
            require(!heads.is_empty(), "a clause has no head")?;
            within(heads.len(), limits::LITERALS, "heads")?;
            let may_write = matches!(verb, Verb::Assert | Verb::Retract) || (*verb == Verb::None && body.is_none());
            heads.iter().filter(|_| may_write).try_for_each(|head| names::check_relation_name(&head.atom.relation))
        }
        Node::Statement(Statement::Alter(_, Alteration::Rename(name))) => names::check_relation_name(name),
        Node::Statement(Statement::Alter(_, Alteration::AddColumn(column, _))) => {
            names::check_identifier(column.name.as_deref().unwrap_or_default(), "a column")
        }
        Node::Statement(Statement::Replace(_, fact)) => {
            let is_plain = fact.statement.is_none() && fact.suffix.is_absent() && fact.as_of.is_none();
            require(is_plain, "a replacement has a suffix")?;
            within(fact.arguments.len(), limits::ARITY, "arguments")
        }
        Node::Statement(Statement::OpenProgram(_)) => require(false, "a program can be made only from text"),
        Node::Statement(Statement::Goal(_, order)) => within(order.keys.len(), limits::ARITY, "keys to order by"),
        Node::Statement(_) => Ok(()),
        Node::Head(head) => {
            let fits = head.throughout.is_none_or(|(_, window)| window.is_valid() && head.atom.suffix.is_absent());
            require(fits, "a head has two times, or a window out of order")?;
            require(head.atom.as_of.is_none(), "a head has `as of`")?;
            within(head.atom.arguments.len(), limits::ARITY, "arguments")
        }
        Node::Formula(formula) => match &*formula.kind {
            FormulaKind::Atom(atom) => {
                let binds_ends = atom.suffix.terms().all(|end| end.is_variable_or_anonymous());
                require(binds_ends || matches!(atom.suffix, Suffix::At(_)), "`from` or `to` in a body is no variable")?;
                within(atom.arguments.len(), limits::ARITY, "arguments")
            }
            FormulaKind::Test(predicate, terms) => require(terms.len() == predicate.arity(), WRONG_COUNT),
            FormulaKind::Member(terms) => require((2..=3).contains(&terms.len()), WRONG_COUNT),
            FormulaKind::Every(terms) => require((4..=5).contains(&terms.len()), WRONG_COUNT),
            FormulaKind::All(parts) | FormulaKind::Any(parts) => require(!parts.is_empty(), "a group is empty"),
            FormulaKind::Prefix(Operator::Sometime(_, window) | Operator::Throughout(_, window), _)
            | FormulaKind::Bridge { window, .. } => require(window.is_valid(), "a window is out of order"),
            FormulaKind::Aggregate { function, result, value, .. } => {
                require(matches!(result.kind, TermKind::Variable(_)), "an aggregate's result is no variable")?;
                require(function.most_items() != Some(0), "`top` or `bottom` keeps nothing")?;
                require(value.is_none() == (*function == Aggregation::Count), WRONG_COUNT)
            }
            FormulaKind::Compare(..) | FormulaKind::Between(_) | FormulaKind::Prefix(..) => Ok(()),
        },
        Node::Term(term) => match &term.kind {
            TermKind::Apply(function, terms) => {
                require(!function.is_internal(), "a function is not one of the language's")?;
                require(function.arity().contains(&terms.len()), WRONG_COUNT).and(within(
                    terms.len(),
                    limits::ARITY,
                    "arguments",
                ))
            }
            TermKind::Aggregate(function, value) => {
                require(value.is_some() || *function == Aggregation::Count, WRONG_COUNT)
            }
            TermKind::Parameter(name) => names::check_identifier(name, "a parameter"),
            TermKind::Const(number @ (Value::Float(_) | Value::Decimal(_))) => {
                let is_usual = checked_value(number).is_ok_and(|usual| discriminant(&usual) == discriminant(number));
                require(is_usual, "a number is not finite, or not in the first variant that holds it")
            }
            _ => Ok(()),
        },
    }
}

const WRONG_COUNT: &str = "a built-in has the wrong number of arguments";

fn require(holds: bool, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::new(ErrorCode::Syntax, format!("this syntax tree is malformed: {problem}"))) }
}

fn within(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Limit, format!("this has more than {limit} {what}, the limit: split it")))
}
