//! The plain data that goes into a store and comes out of it.

use whilom_core::{ColumnUse, Error, Interval, Name, Rows, Time, Type, Validity, Value};

/// A transaction's number. They run 1, 2, 3… with no gaps, and 0 is the empty store.
pub type Tx = u64;

/// A digest of what a request asked for, which tells a retry from another request with the same id.
pub type Fingerprint = u128;

/// The most columns in a relation.
pub const MAX_ARITY: usize = 255;

/// An entry of the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// Its number.
    pub tx: Tx,
    /// Its instant, which is never before that of an earlier transaction.
    pub time: Time,
    /// What the clock read, if not its instant: later if it was backdated, and earlier if the clock was behind the log.
    pub clock: Option<Time>,
    /// Whether it took statements from all of history.
    pub is_erasure: bool,
    /// Its metadata, such as author and reason.
    pub meta: Vec<(Name, Value)>,
    /// The caller's name for the request that made it.
    pub request_id: Option<String>,
    /// That request's fingerprint. Format 1 kept none, and an erasure removes them.
    pub fingerprint: Option<Fingerprint>,
    /// The bytes given to [`Writer::commit`](crate::Writer::commit).
    pub report: Vec<u8>,
    /// The relations whose statements it wrote, in order of name.
    pub relations: Vec<Name>,
}

/// A column of a relation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    /// Its name, if a declaration or a file's header gave one.
    pub name: Option<Name>,
    /// The type of its values; `None` takes any.
    pub kind: Option<Type>,
    /// Whether a declaration gave its type a `?`, so that it takes `null` too.
    pub nullable: bool,
}

/// What the catalog says of a relation as of one transaction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// Its name.
    pub name: Name,
    /// As many as its arity.
    pub columns: Vec<Column>,
    /// Whether a declaration gave its types. If not, they are those of its first statement.
    pub declared: bool,
    /// The columns of its key, ascending, if it has one.
    pub key: Option<Vec<usize>>,
    /// The transaction that first declared it or stored a statement of it.
    pub first_tx: Tx,
    /// The columns, ascending, in which a statement of its table has had `null`, up to this transaction.
    pub null_columns: Vec<usize>,
    /// Whether one of its statements has had a copy number other than 0, up to this transaction.
    pub has_copies: bool,
    /// How many of its statements are live.
    pub statements: u64,
    /// How many of those do not hold always.
    pub timed: u64,
}

/// What the store holds of a materialized relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Beliefs {
    /// The relation.
    pub name: Name,
    /// How many columns it has.
    pub arity: usize,
    /// How many rows it has, one for each maximal interval of each tuple.
    pub rows: u64,
    /// How many of those do not hold always.
    pub timed: u64,
}

/// One version of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The id, which all its versions share.
    pub id: u64,
    /// The fact's relation.
    pub relation: Name,
    /// The fact's values.
    pub values: Vec<Value>,
    /// When it holds; never empty.
    pub valid: Validity,
    /// 0, unless a file repeated its row: then it tells the equal statements apart. At each instant, a count takes a
    /// tuple once for each number under which it holds.
    pub copy: u32,
    /// The transaction that made the statement.
    pub added: Tx,
    /// The transaction that made this version.
    pub since: Tx,
}

/// A stored program: a statement of `sys_program`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// The statement's id.
    pub id: u64,
    /// Its name.
    pub name: Name,
    /// Its text.
    pub text: std::sync::Arc<str>,
    /// The transaction that stored this version.
    pub since: Tx,
}

/// Which rows of a relation a read is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// The tuples of its statements.
    Tuples,
    /// The same, with each statement's id as one more column at the end.
    WithIds,
    /// The same, with its copy number there instead.
    WithCopies,
    /// Its beliefs.
    Beliefs,
}

/// What to read. An unknown relation, or one with another arity, is empty.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// The relation, which may be one of the `sys_` relations.
    pub relation: &'a str,
    /// How many columns the rows have, counting the id or the copy number.
    pub arity: usize,
    /// Which rows.
    pub part: Part,
    /// Intervals that miss this are left out. The others come whole.
    pub window: Interval,
    /// What is needed of each column, so that the rest need not be read. If it is empty, every value is.
    pub uses: &'a [ColumnUse],
}

/// How one statement differs between two transactions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The version that went, unless the statement is new.
    pub before: Option<Statement>,
    /// The version that came, unless the statement is no longer live.
    pub after: Option<Statement>,
}

/// The statement versions that came and went between two transactions, each with all of its intervals.
///
/// A tuple that went may still hold through another statement.
#[derive(Clone, Debug, Default)]
pub struct ChangedRows {
    /// The versions that the later transaction has and the earlier lacks.
    pub came: Rows,
    /// The versions that the earlier transaction has and the later lacks.
    pub went: Rows,
}

/// The time that a write names. With both ends given it is exact: never `ambiguous`, and never shortened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct When {
    /// `from T`.
    pub from: Option<Time>,
    /// `to T`.
    pub to: Option<Time>,
}

impl When {
    /// No time at all.
    pub const UNNAMED: Self = Self { from: None, to: None };

    /// The interval, open where an end is left out.
    pub fn interval(self) -> Interval {
        Interval::new(self.from.unwrap_or(Time::NEG_INF), self.to.unwrap_or(Time::INF))
    }
}

impl From<Interval> for When {
    fn from(span: Interval) -> Self {
        Self { from: Some(span.from), to: Some(span.to) }
    }
}

/// One argument of a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// Matches this value.
    Value(Value),
    /// Matches anything.
    Any,
    /// Matches anything, but the same wherever this number stands.
    Variable(usize),
}

/// What an assert did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asserted {
    /// The statement.
    pub id: u64,
    /// False if a live statement said it already, or was closed or extended to say it.
    pub is_new: bool,
    /// Where it ended, if a later start of its key ended it.
    pub ended: Option<Time>,
    /// The statements with the same key and other values that it took validity from.
    pub replaced: Vec<Replaced>,
    /// The statements with the same values that it closed or extended.
    pub amended: Vec<Amended>,
}

/// A statement whose validity changed through later news of the same fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amended {
    /// The statement.
    pub id: u64,
    /// When it holds now.
    pub valid: Validity,
    /// Whether it was given an end.
    pub is_closed: bool,
    /// Whether it gained instants.
    pub is_extended: bool,
}

/// A statement that lost validity to another with the same key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replaced {
    /// The statement.
    pub id: u64,
    /// Its values.
    pub values: Vec<Value>,
    /// The instants that it lost.
    pub lost: Validity,
}

/// How a bulk assert reads its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load<'a> {
    /// Each row is a statement. In a keyed relation a row with no end stops at its key's next start, among the rows
    /// and the live statements. Rows with no column of intervals name no time, so they can be `ambiguous`.
    Import {
        /// The positions, ascending, of the rows whose end was written as `inf`, and which therefore do not stop.
        endless: &'a [usize],
        /// The positions, ascending, at which another file starts. A row repeats only those of its own file.
        files: &'a [usize],
        /// Whether a repeated row makes no further statement, as is always so in a keyed relation.
        distinct: bool,
    },
    /// The rows of one tuple make one statement, which is never `ambiguous` or shortened.
    Exact,
}

impl Load<'_> {
    /// The rows of one file, none of which has `inf` written as its end.
    pub const FILE: Self = Self::Import { endless: &[], files: &[], distinct: false };
}

/// What the rows of a reload stand in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reload {
    /// The relation from this instant on, which is not `inf`. The rows have no intervals of their own.
    Snapshot(Time),
    /// Its whole timeline.
    Replace,
    /// The whole timeline of the keys that they have.
    Merge,
}

/// What a bulk assert did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loaded {
    /// How many statements are new.
    pub asserted: usize,
    /// How many rows a later start of their key ended.
    pub ended: usize,
    /// How many statements lost validity, to a row with the same key or to one that closed them.
    pub replaced: usize,
    /// How many statements a row gave an end.
    pub closed: usize,
    /// How many statements gained validity.
    pub extended: usize,
    /// How many rows repeat an earlier one of their file.
    pub repeats: usize,
}

/// Why a bulk assert failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError {
    /// The cause and the fix.
    pub error: Error,
    /// The positions of the rows at fault, ascending: two that conflict on a key, one bad row, or none.
    pub rows: Vec<usize>,
}

impl From<Error> for LoadError {
    fn from(error: Error) -> Self {
        Self { error, rows: Vec::new() }
    }
}

impl From<LoadError> for Error {
    fn from(failure: LoadError) -> Self {
        failure.error
    }
}

/// What a write did to a relation's beliefs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revised {
    /// How many tuples gained instants.
    pub gained: usize,
    /// How many tuples lost instants.
    pub lost: usize,
}

/// What a check of a whole store found in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    /// How many blocks it has.
    pub blocks: u64,
    /// How many statements are live, programs among them.
    pub statements: u64,
    /// How many versions of statements there have been.
    pub versions: u64,
    /// How many rows of beliefs it has.
    pub beliefs: u64,
    /// How many embeddings it has, of any model.
    pub embeddings: u64,
}
