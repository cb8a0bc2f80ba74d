//! Writes that are built from values, with no text to parse.

use whilom_core::{Name, Time, Type, Value};

/// One argument of a [`Fact`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A value.
    Value(Value),
    /// Any value, as `_` is in a retraction.
    Any,
    /// The id of a statement that the same transaction asserts, as [`Transaction::assert`] returns it.
    Asserted(usize),
}

impl<T: Into<Value>> From<T> for Term {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

/// A fact to assert or a pattern to retract, and the time that the write names.
#[derive(Clone, Debug)]
pub struct Fact {
    pub(crate) relation: Name,
    pub(crate) terms: Vec<Term>,
    pub(crate) from: Option<Time>,
    pub(crate) to: Option<Time>,
}

impl Fact {
    /// `relation(terms…)`, naming no time.
    pub fn new(relation: &str, terms: impl IntoIterator<Item: Into<Term>>) -> Self {
        Self { relation: relation.into(), terms: terms.into_iter().map(Into::into).collect(), from: None, to: None }
    }

    /// With one more argument, which may be of another Rust type than the others.
    #[must_use]
    pub fn and(mut self, term: impl Into<Term>) -> Self {
        self.terms.push(term.into());
        self
    }

    /// `from time`.
    #[must_use]
    pub fn from(self, time: Time) -> Self {
        Self { from: Some(time), ..self }
    }

    /// `to time`.
    #[must_use]
    pub fn to(self, time: Time) -> Self {
        Self { to: Some(time), ..self }
    }

    /// `at time`: one millisecond.
    #[must_use]
    pub fn at(self, time: Time) -> Self {
        self.from(time).to(whilom_core::Interval::instant(time).to)
    }
}

/// One write of a [`Transaction`].
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Assert(Fact),
    Retract(Fact),
    RetractStatement { id: u64, from: Option<Time>, to: Option<Time> },
    Declare { relation: Name, columns: Vec<(Name, Option<Type>)>, key: Option<Vec<Name>>, nullable: Vec<Name> },
    Define { name: Name, text: String },
    DropProgram(Name),
}

/// Writes that [`Database::commit`](crate::Database::commit) applies in order, all or none.
///
/// ```
/// use whilom::{Database, Fact, Term, Time, Transaction};
///
/// let hired = Time::parse("2020-01-01").unwrap();
/// let mut writes = Transaction::new();
/// let job = writes.assert(Fact::new("job", ["alice", "acme"]).from(hired));
/// writes.assert(Fact::new("source", [job]).and("HR export"));
///
/// let db = Database::memory();
/// assert_eq!(db.commit(&writes)?.asserted, 2);
///
/// let mut writes = Transaction::new();
/// writes.retract(Fact::new("job", ["alice"]).and(Term::Any).from(Time::parse("2022-06-01").unwrap()));
/// assert_eq!(db.commit(&writes)?.retracted, 1);
/// # Ok::<(), whilom::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Transaction {
    pub(crate) steps: Vec<Step>,
}

impl Transaction {
    /// No writes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asserts a fact, and returns a term that stands for its statement in later facts.
    pub fn assert(&mut self, fact: Fact) -> Term {
        self.steps.push(Step::Assert(fact));
        Term::Asserted(self.steps.len() - 1)
    }

    /// Takes the pattern's interval from every statement that matches it.
    pub fn retract(&mut self, pattern: Fact) {
        self.steps.push(Step::Retract(pattern));
    }

    /// Takes `[from, to)`, open where an end is left out, from one statement.
    pub fn retract_statement(&mut self, id: u64, from: Option<Time>, to: Option<Time>) {
        self.steps.push(Step::RetractStatement { id, from, to });
    }

    /// Declares a relation's columns, each with a type or `None` for any, and the columns of its key.
    pub fn declare(&mut self, relation: &str, columns: &[(&str, Option<Type>)], key: Option<&[&str]>) {
        self.declare_nullable(relation, columns, key, &[]);
    }

    /// The same, where the columns named in `nullable` also take `null`, as `number?` does.
    pub fn declare_nullable(
        &mut self,
        relation: &str,
        columns: &[(&str, Option<Type>)],
        key: Option<&[&str]>,
        nullable: &[&str],
    ) {
        let nullable = nullable.iter().map(|&name| name.into()).collect();
        let columns = columns.iter().map(|&(name, kind)| (name.into(), kind)).collect();
        let key = key.map(|key| key.iter().map(|&name| name.into()).collect());
        self.steps.push(Step::Declare { relation: relation.into(), columns, key, nullable });
    }

    /// Stores `text` as `program name { … }`.
    pub fn define(&mut self, name: &str, text: &str) {
        self.steps.push(Step::Define { name: name.into(), text: text.into() });
    }

    /// Drops a stored program.
    pub fn drop_program(&mut self, name: &str) {
        self.steps.push(Step::DropProgram(name.into()));
    }
}
