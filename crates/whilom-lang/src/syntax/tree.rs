//! One statement as it was written.

use whilom_core::{Comparison, Function, Predicate, Result, Severity, Value};

use crate::Relation;
use crate::checked::{Aggregation, Direction, Window};
use crate::span::Span;

pub(crate) enum Statement<'a> {
    Declaration(Relation),
    /// A fact or a rule.
    Clause(Verb, Vec<Head<'a>>, Option<Formula<'a>>),
    RetractId(Term<'a>, Suffix<'a>),
    Constraint(Constraint<'a>),
    Materialize(Vec<(&'a str, Span)>),
    Goal(Formula<'a>),
    /// `program NAME {`.
    OpenProgram(&'a str),
    /// Its `}`.
    CloseProgram,
    DropProgram(&'a str),
}

/// The word before a clause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    None,
    Assert,
    Retract,
    Extend,
}

pub(crate) struct Constraint<'a> {
    pub name: &'a str,
    pub severity: Severity,
    pub body: Option<Formula<'a>>,
    pub consequent: Option<Formula<'a>>,
    /// The same for any layout and any spelling of the symbols.
    pub text: String,
}

pub(crate) struct Head<'a> {
    pub atom: Atom<'a>,
    pub throughout: Option<(Direction, Window)>,
    pub span: Span,
}

pub(crate) struct Atom<'a> {
    pub relation: &'a str,
    pub arguments: Vec<Term<'a>>,
    /// `as S`.
    pub statement: Option<Term<'a>>,
    pub suffix: Suffix<'a>,
}

pub(crate) enum Suffix<'a> {
    At(Term<'a>),
    /// `[from A] [to B]`; with neither, there is no suffix.
    Between(Option<Term<'a>>, Option<Term<'a>>),
}

impl Suffix<'_> {
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Between(None, None))
    }
}

pub(crate) struct Formula<'a> {
    pub kind: Box<FormulaKind<'a>>,
    pub span: Span,
}

pub(crate) enum FormulaKind<'a> {
    Atom(Atom<'a>),
    Compare(Comparison, Term<'a>, Term<'a>),
    Test(Predicate, Vec<Term<'a>>),
    Between([Term<'a>; 3]),
    /// A conjunction, or one formula in parentheses.
    All(Vec<Formula<'a>>),
    Any(Vec<Formula<'a>>),
    Prefix(Operator, Formula<'a>),
    Bridge {
        direction: Direction,
        window: Window,
        held: Formula<'a>,
        trigger: Formula<'a>,
    },
    Aggregate {
        function: Aggregation,
        result: Term<'a>,
        value: Option<Term<'a>>,
        body: Formula<'a>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Not,
    Ever,
    Sometime(Direction, Window),
    Throughout(Direction, Window),
}

pub(crate) struct Term<'a> {
    pub kind: TermKind<'a>,
    pub span: Span,
    /// The levels of operators and calls in it.
    pub height: u32,
}

pub(crate) enum TermKind<'a> {
    /// A position in [`Mentions::all`].
    Variable(usize),
    Anonymous,
    /// A string without quotes.
    Word(&'a str),
    Const(Value),
    Parameter(&'a str),
    Now,
    Apply(Function, Vec<Term<'a>>),
}

/// Where a statement's named variables stand.
#[derive(Default)]
pub(crate) struct Mentions<'a> {
    /// In the text's order.
    pub all: Vec<Mention<'a>>,
    /// For each aggregate, the one directly around it.
    pub aggregates: Vec<Option<usize>>,
}

pub(crate) struct Mention<'a> {
    pub name: &'a str,
    pub span: Span,
    /// The innermost aggregate around it.
    pub aggregate: Option<usize>,
}

impl Term<'_> {
    /// Its value, unless it depends on a variable, a parameter or `now`.
    pub fn constant(&self) -> Option<Result<Value>> {
        match &self.kind {
            TermKind::Const(value) => Some(Ok(value.clone())),
            TermKind::Word(word) => Some(Ok(Value::from(*word))),
            TermKind::Apply(function, arguments) => {
                let mut values = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    match argument.constant()? {
                        Ok(value) => values.push(value),
                        Err(error) => return Some(Err(error)),
                    }
                }
                Some(function.apply(&values))
            }
            TermKind::Variable(_) | TermKind::Anonymous | TermKind::Parameter(_) | TermKind::Now => None,
        }
    }

    pub fn is_variable_or_anonymous(&self) -> bool {
        matches!(self.kind, TermKind::Variable(_) | TermKind::Anonymous)
    }
}
