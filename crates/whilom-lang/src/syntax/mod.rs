//! The syntax tree of one statement. The parser makes it from text, and another front end may build it directly.
//!
//! A built tree meets the same checks as a text. This one is `?- edge(1, To).`:
//!
//! ```
//! use whilom_lang::syntax::{Atom, Span, Statement, Term};
//! use whilom_lang::{Context, Relation, RuleSet, build_query};
//!
//! let edge = Atom::new("edge", vec![Term::constant(1), Term::variable("To")]);
//! let parsed = build_query(Default::default(), [(Statement::Goal(edge.into(), Default::default()), Span::default())]);
//! let schema = vec![Relation::undeclared("edge".into(), [None, None])];
//! let script = parsed.check(Context { schema: &schema, rules: &RuleSet::default(), against_store: true })?;
//! assert_eq!(&*script.goals[0].columns[0], "To");
//! # Ok::<(), whilom_core::Error>(())
//! ```
//!
//! A [`Span`] only tells a message where to point in the front end's own text, and changes no meaning. A goal's
//! columns are its variables in order of first appearance, less those that start with `_`. Variables and the
//! relations of local rules may have any name, so a front end can choose ones that no user can spell.

mod declaration;
mod validate;

use std::borrow::Cow;

use whilom_core::{Comparison, Function, Interval, Predicate, Result, Severity, Value};

pub(crate) use self::declaration::{add_to_key, check_column_names};
use crate::Alteration;
use crate::checked::{Aggregation, Direction, Expr, Window};
use crate::schema::Relation;
pub use crate::span::Span;

/// One statement of a script or a query.
#[derive(Clone, Debug)]
pub enum Statement<'a> {
    /// `relation …`, as [`Relation::declared`] makes it.
    Declaration(Relation),
    /// A fact or, with a body, a rule. It has at least one head.
    Clause(Verb, Vec<Head<'a>>, Option<Formula<'a>>),
    /// `retract #42`.
    RetractId(Term<'a>, Suffix<'a>),
    /// `alter relation NAME …` or `drop relation NAME`.
    Alter(&'a str, Alteration<Term<'a>>),
    /// `replace #42 with fact`. The fact has no `as` and no time.
    Replace(Term<'a>, Atom<'a>),
    /// `merge A into B`.
    Merge(Term<'a>, Term<'a>),
    /// `constraint …`.
    Constraint(Constraint<'a>),
    /// `materialize a, b`.
    Materialize(Vec<(&'a str, Span)>),
    /// `searchable a, b`, where `_` is every relation.
    Searchable(Vec<(&'a str, Span)>),
    /// `language french`.
    Language(whilom_text::Language),
    /// `?- Body`, and what follows the body.
    Goal(Formula<'a>, Order<'a>),
    /// `program NAME {`. A program is stored as its text, so a built tree cannot have one.
    OpenProgram(&'a str),
    /// Its `}`.
    CloseProgram,
    /// `drop program NAME`.
    DropProgram(&'a str),
}

/// The word before a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Verb {
    None,
    Assert,
    Retract,
    Extend,
}

/// `constraint NAME :- Body`, or with a consequent `constraint NAME: Body => Consequent`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Constraint<'a> {
    pub name: &'a str,
    pub severity: Severity,
    pub body: Option<Formula<'a>>,
    pub consequent: Option<Formula<'a>>,
    /// How a schema shows it.
    pub text: String,
}

/// `order by E desc, … limit N`. The default has neither part.
#[derive(Clone, Debug, Default)]
pub struct Order<'a> {
    /// Each with whether it is `desc`.
    pub keys: Vec<(Term<'a>, bool)>,
    /// A constant or a parameter.
    pub limit: Option<Term<'a>>,
    /// Its first word.
    pub span: Span,
}

impl Order<'_> {
    pub(crate) fn is_absent(&self) -> bool {
        self.keys.is_empty() && self.limit.is_none()
    }
}

/// One conclusion of a clause.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Head<'a> {
    pub atom: Atom<'a>,
    /// `always_past[a, b]` or `always_future[a, b]`, in which case the atom has no suffix.
    pub throughout: Option<(Direction, Window)>,
    pub span: Span,
}

impl Head<'_> {
    pub(crate) fn aggregates(&self) -> bool {
        self.atom.arguments.iter().any(|term| term.has_aggregate(|_, _| true))
    }
}

/// `relation(arguments) as statement suffix`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Atom<'a> {
    pub relation: Cow<'a, str>,
    pub arguments: Vec<Term<'a>>,
    pub statement: Option<Term<'a>>,
    pub suffix: Suffix<'a>,
    /// `as of T`, which only an atom of a body may have.
    pub as_of: Option<Term<'a>>,
    /// If it names a column, one for each argument that was written. A built tree has none.
    pub labels: Vec<Label<'a>>,
}

/// How an argument was written, in an atom that names a column.
#[derive(Clone, Debug)]
pub struct Label<'a> {
    /// `None` for one of the first arguments that go by position.
    pub(crate) name: Option<Cow<'a, str>>,
    pub(crate) span: Span,
    /// Where the argument stands among the atom's.
    pub(crate) position: usize,
}

/// The time after an atom.
#[derive(Clone, Debug)]
pub enum Suffix<'a> {
    /// `at T`.
    At(Term<'a>),
    /// `[from A] [to B]`; with neither, there is no suffix. In a body, each end is a variable or `_`.
    Between(Option<Term<'a>>, Option<Term<'a>>),
    /// `during 2023-05`: all of these instants in a head or a write, and any one of them in a body.
    During(Interval),
}

/// A body, or a part of one.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Formula<'a> {
    pub kind: Box<FormulaKind<'a>>,
    pub span: Span,
}

/// What a formula says.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum FormulaKind<'a> {
    Atom(Atom<'a>),
    Compare(Comparison, Term<'a>, Term<'a>),
    Test(Predicate, Vec<Term<'a>>),
    /// `between(Lo, Hi, X)`.
    Between([Term<'a>; 3]),
    /// `member(X, List)` or `member(X, List, Index)`.
    Member(Vec<Term<'a>>),
    /// `every(Unit, From, To, T)` or `every(Unit, From, To, T, Zone)`.
    Every(Vec<Term<'a>>),
    /// A conjunction, or one formula in parentheses. Only such a group under `not` has named variables of its own.
    All(Vec<Formula<'a>>),
    /// A disjunction.
    Any(Vec<Formula<'a>>),
    Prefix(Operator, Formula<'a>),
    /// `held since trigger`, or towards the future `held until trigger`.
    Bridge {
        direction: Direction,
        window: Window,
        held: Formula<'a>,
        trigger: Formula<'a>,
    },
    /// `result = function value : { body }`, where `result` is a variable, and only `count` has no value.
    Aggregate {
        function: Aggregation,
        result: Term<'a>,
        value: Option<Term<'a>>,
        body: Formula<'a>,
    },
}

/// An operator before a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `not`.
    Not,
    /// `ever`.
    Ever,
    /// `past` or `future`.
    Sometime(Direction, Window),
    /// `always_past` or `always_future`.
    Throughout(Direction, Window),
}

/// An expression.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Term<'a> {
    pub kind: TermKind<'a>,
    pub span: Span,
}

/// What a term is.
#[derive(Clone, Debug)]
pub enum TermKind<'a> {
    /// A named variable.
    Variable(Cow<'a, str>),
    /// `_`.
    Anonymous,
    /// A string without quotes, which may be a slip for a variable.
    Word(&'a str),
    /// Any other constant.
    Const(Value),
    /// `$name`, without the `$`.
    Parameter(Cow<'a, str>),
    /// `now`.
    Now,
    /// An operator or a function.
    Apply(Function, Vec<Term<'a>>),
    /// `count()`, `sum(E)` or one of their kin, which only a head may have. Only `count` may lack a value.
    Aggregate(Aggregation, Option<Box<Term<'a>>>),
}

impl<'a> Atom<'a> {
    /// One with no `as` and no time.
    pub fn new(relation: impl Into<Cow<'a, str>>, arguments: Vec<Term<'a>>) -> Self {
        let (relation, suffix) = (relation.into(), Suffix::Between(None, None));
        Self { relation, arguments, statement: None, suffix, as_of: None, labels: Vec::new() }
    }

    /// Its terms in the order in which they were written.
    fn terms(&self) -> impl Iterator<Item = &Term<'a>> {
        let labelled = self.labels.iter().filter_map(|label| self.arguments.get(label.position));
        let arguments = labelled.chain(if self.labels.is_empty() { &self.arguments[..] } else { &[] });
        arguments.chain(&self.statement).chain(self.suffix.terms()).chain(&self.as_of)
    }
}

impl<'a> Suffix<'a> {
    pub(crate) fn is_absent(&self) -> bool {
        matches!(self, Self::Between(None, None))
    }

    fn terms(&self) -> impl Iterator<Item = &Term<'a>> {
        let ends = match self {
            Self::At(instant) => [Some(instant), None],
            Self::Between(from, to) => [from.as_ref(), to.as_ref()],
            Self::During(_) => [None, None],
        };
        ends.into_iter().flatten()
    }
}

impl<'a> Term<'a> {
    /// A named variable.
    pub fn variable(name: impl Into<Cow<'a, str>>) -> Self {
        TermKind::Variable(name.into()).into()
    }

    /// A constant.
    pub fn constant(value: impl Into<Value>) -> Self {
        TermKind::Const(value.into()).into()
    }

    /// Its value, unless it depends on a variable, a parameter or `now`.
    pub(crate) fn value(&self) -> Option<Result<Value>> {
        match &self.kind {
            TermKind::Const(value) => Some(Ok(value.clone())),
            TermKind::Word(word) => Some(Ok(Value::from(*word))),
            TermKind::Apply(function, arguments) => {
                let mut values = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    match argument.value()? {
                        Ok(value) => values.push(value),
                        Err(error) => return Some(Err(error)),
                    }
                }
                Some(function.apply(&values))
            }
            TermKind::Variable(_) | TermKind::Anonymous | TermKind::Parameter(_) | TermKind::Now => None,
            TermKind::Aggregate(..) => None,
        }
    }

    /// Whether it has an aggregate that passes a test, which is told its function and whether it has a value.
    pub(crate) fn has_aggregate(&self, test: fn(Aggregation, bool) -> bool) -> bool {
        match &self.kind {
            TermKind::Aggregate(function, value) => test(*function, value.is_some()),
            TermKind::Apply(_, arguments) => arguments.iter().any(|argument| argument.has_aggregate(test)),
            _ => false,
        }
    }

    /// It as an expression, unless it has a variable.
    pub(crate) fn ground(&self) -> Option<Expr> {
        Some(match &self.kind {
            TermKind::Parameter(name) => Expr::Param((**name).into()),
            TermKind::Now => Expr::Now,
            TermKind::Apply(function, terms) => {
                Expr::Apply(*function, terms.iter().map(Self::ground).collect::<Option<_>>()?)
            }
            _ => Expr::Const(self.value()?.ok()?),
        })
    }

    pub(crate) fn is_variable_or_anonymous(&self) -> bool {
        matches!(self.kind, TermKind::Variable(_) | TermKind::Anonymous)
    }
}

impl<'a> From<TermKind<'a>> for Term<'a> {
    fn from(kind: TermKind<'a>) -> Self {
        Self { kind, span: Span::default() }
    }
}

impl<'a> From<FormulaKind<'a>> for Formula<'a> {
    fn from(kind: FormulaKind<'a>) -> Self {
        Self { kind: Box::new(kind), span: Span::default() }
    }
}

impl<'a> From<Atom<'a>> for Formula<'a> {
    fn from(atom: Atom<'a>) -> Self {
        FormulaKind::Atom(atom).into()
    }
}

impl<'a> From<Atom<'a>> for Head<'a> {
    fn from(atom: Atom<'a>) -> Self {
        Self { atom, throughout: None, span: Span::default() }
    }
}

/// Any part of a statement, for the passes that look at all of them.
#[derive(Clone, Copy)]
pub(crate) enum Node<'t> {
    Statement(&'t Statement<'t>),
    Head(&'t Head<'t>),
    Formula(&'t Formula<'t>),
    Term(&'t Term<'t>),
}

impl<'t> Node<'t> {
    /// Adds the parts directly inside it, in the order in which a text has them.
    fn push_children(self, out: &mut Vec<Self>) {
        let of_atom = |atom: &'t Atom<'t>| atom.terms();
        match self {
            Self::Statement(Statement::Clause(_, heads, body)) => {
                out.extend(heads.iter().map(Self::Head).chain(body.iter().map(Self::Formula)));
            }
            Self::Statement(Statement::RetractId(id, suffix)) => {
                out.extend([id].into_iter().chain(suffix.terms()).map(Self::Term));
            }
            Self::Statement(Statement::Alter(_, Alteration::AddColumn(_, value))) => {
                out.extend(value.iter().map(Self::Term))
            }
            Self::Statement(Statement::Replace(id, fact)) => {
                out.extend([id].into_iter().chain(of_atom(fact)).map(Self::Term))
            }
            Self::Statement(Statement::Merge(from, into)) => out.extend([from, into].map(Self::Term)),
            Self::Statement(Statement::Constraint(Constraint { body, consequent, .. })) => {
                out.extend(body.iter().chain(consequent).map(Self::Formula));
            }
            Self::Statement(Statement::Goal(body, Order { keys, limit, .. })) => {
                out.push(Self::Formula(body));
                out.extend(keys.iter().map(|(key, _)| key).chain(limit).map(Self::Term));
            }
            Self::Head(head) => out.extend(of_atom(&head.atom).map(Self::Term)),
            Self::Term(Term { kind: TermKind::Apply(_, terms), .. }) => out.extend(terms.iter().map(Self::Term)),
            Self::Term(Term { kind: TermKind::Aggregate(_, Some(value)), .. }) => out.push(Self::Term(value)),
            Self::Statement(_) | Self::Term(_) => {}
            Self::Formula(formula) => match &*formula.kind {
                FormulaKind::Atom(atom) => out.extend(of_atom(atom).map(Self::Term)),
                FormulaKind::Compare(_, left, right) => out.extend([left, right].map(Self::Term)),
                FormulaKind::Test(_, terms) | FormulaKind::Member(terms) | FormulaKind::Every(terms) => {
                    out.extend(terms.iter().map(Self::Term))
                }
                FormulaKind::Between(terms) => out.extend(terms.iter().map(Self::Term)),
                FormulaKind::All(parts) | FormulaKind::Any(parts) => out.extend(parts.iter().map(Self::Formula)),
                FormulaKind::Prefix(_, operand) => out.push(Self::Formula(operand)),
                FormulaKind::Bridge { held, trigger, .. } => out.extend([held, trigger].map(Self::Formula)),
                FormulaKind::Aggregate { result, value, body, .. } => {
                    out.extend([result].into_iter().chain(value).map(Self::Term).chain([Self::Formula(body)]));
                }
            },
        }
    }

    /// Visits it and all its parts in a text's order, with no recursion. `visit` gets each with the context that it
    /// returned for the part around it.
    pub fn visit<C: Copy>(self, context: C, mut visit: impl FnMut(Self, C) -> C) {
        let (mut pending, mut children) = (Vec::with_capacity(16), Vec::with_capacity(8));
        pending.push((self, context));
        while let Some((node, outer)) = pending.pop() {
            let inner = visit(node, outer);
            node.push_children(&mut children);
            pending.extend(children.drain(..).rev().map(|child| (child, inner)));
        }
    }
}
