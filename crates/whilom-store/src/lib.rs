//! Whilom's statements over two clocks, in redb, SQLite or memory.
#![allow(unused_variables, dead_code)]

mod types;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub use types::*;
use whilom_core::{Dictionary, Guard, Name, Result, Rows, Time, Value};

/// One store. Clones share it, and so may threads and other processes.
#[derive(Clone)]
pub struct Store;

impl Store {
    /// Makes a new store that only its owner can read. Fails as `input` if something is at `path`.
    pub fn create(path: &Path, backend: Backend) -> Result<Self> {
        todo!()
    }
    /// Opens a store of either backend. Never creates or changes a file that is not a store.
    pub fn open(path: &Path) -> Result<Self> {
        todo!()
    }
    /// Opens the store at `path`, or makes one with `backend`. Processes that race all get the same store.
    pub fn open_or_create(path: &Path, backend: Backend) -> Result<Self> {
        todo!()
    }
    /// An empty store in memory.
    pub fn memory() -> Self {
        todo!()
    }
    /// What keeps its bytes.
    pub fn backend(&self) -> Backend {
        todo!()
    }
    /// A view of the latest transaction, which later commits do not change. Hold it for one call, not for ever.
    pub fn snapshot(&self) -> Result<View> {
        todo!()
    }
    /// Opens the next transaction, waiting up to `wait` for another writer (then `busy`). `clock` is read once the
    /// turn has come.
    pub fn writer<'g>(&self, clock: &dyn Fn() -> Time, wait: Duration, guard: &'g Guard) -> Result<Writer<'g>> {
        todo!()
    }
}

/// The store as of one transaction. Cheap to clone; `Send` and `Sync`.
#[derive(Clone)]
pub struct View;

impl View {
    /// The transaction that it sees.
    pub fn tx(&self) -> Tx {
        todo!()
    }
    /// That transaction's instant; `-inf` for transaction 0.
    pub fn time(&self) -> Result<Time> {
        todo!()
    }
    /// The latest transaction of its snapshot.
    pub fn latest(&self) -> Tx {
        todo!()
    }
    /// The same snapshot as of any transaction up to the latest.
    pub fn as_of(&self, tx: Tx) -> Result<Self> {
        todo!()
    }
    /// The last transaction at or before `time`. A time before transaction 1 is an error that names `--at`.
    pub fn tx_at(&self, time: Time) -> Result<Tx> {
        todo!()
    }
    /// The entries of the log with these numbers, up to this view's.
    pub fn log(&self, range: RangeInclusive<Tx>, guard: &Guard) -> Result<Vec<Transaction>> {
        todo!()
    }
    /// The transaction that committed with this request id.
    pub fn request(&self, request_id: &str) -> Result<Option<Transaction>> {
        todo!()
    }
    /// The last transaction that changed a relation's shape or a program, so a key for cached plans.
    /// `None` while an open writer has such a change.
    pub fn shape_version(&self) -> Result<Option<Tx>> {
        todo!()
    }
    /// What the catalog says of one relation. It knows the four `sys_` relations too.
    pub fn relation(&self, name: &str) -> Result<Option<Arc<Relation>>> {
        todo!()
    }
    /// Every relation but the `sys_` ones, in order of name.
    pub fn relations(&self) -> Result<Vec<Arc<Relation>>> {
        todo!()
    }
    /// Every stored program, in order of name.
    pub fn programs(&self) -> Result<Vec<Program>> {
        todo!()
    }
    /// The beliefs kept for one relation. A view of an earlier transaction than the latest has none.
    pub fn beliefs(&self, name: &str) -> Result<Option<Beliefs>> {
        todo!()
    }
    /// Every relation with beliefs, in order of name.
    pub fn all_beliefs(&self) -> Result<Vec<Beliefs>> {
        todo!()
    }
    /// Every row.
    pub fn scan(&self, read: Read, dictionary: &mut Dictionary, guard: &Guard) -> Result<Rows> {
        todo!()
    }
    /// Exactly the rows whose `columns` (ascending) equal one of `keys`, with all their columns.
    pub fn probe(
        &self,
        read: Read,
        columns: &[usize],
        keys: &Rows,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        todo!()
    }
    /// A statement, if it is live.
    pub fn statement(&self, id: u64) -> Result<Option<Statement>> {
        todo!()
    }
    /// The live statements that match a pattern, in order of id.
    pub fn statements(&self, relation: &str, pattern: &[Term], guard: &Guard) -> Result<Vec<Statement>> {
        todo!()
    }
    /// The relations whose statements were written after `since`, in order of name. Of the `sys_` relations only
    /// `sys_program` is listed: the others may change with every transaction.
    pub fn changed_relations(&self, since: Tx, guard: &Guard) -> Result<Vec<Name>> {
        todo!()
    }
    /// The transactions after `since` that wrote statements of a relation, ascending.
    pub fn changing_transactions(&self, relation: &str, since: Tx, guard: &Guard) -> Result<Vec<Tx>> {
        todo!()
    }
    /// How a relation's statements differ from those as of `since`, in order of id.
    pub fn changes(&self, relation: &str, since: Tx, guard: &Guard) -> Result<Vec<Change>> {
        todo!()
    }
    /// The same as rows, for the `sys_` relations too.
    pub fn changed_rows(
        &self,
        read: Read,
        since: Tx,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<ChangedRows> {
        todo!()
    }
}

impl Relation {
    /// How many columns it has.
    pub fn arity(&self) -> usize {
        self.columns.len()
    }
    /// Fails as `type`, showing the declaration to make, if `value` cannot stand in a column.
    pub fn check(&self, column: usize, value: &Value) -> Result<()> {
        todo!()
    }
}

/// The open transaction. Dropping it keeps nothing.
pub struct Writer<'g>(&'g Guard);

impl Writer<'_> {
    /// The number that it will have.
    pub fn tx(&self) -> Tx {
        todo!()
    }
    /// Its instant.
    pub fn time(&self) -> Time {
        todo!()
    }
    /// The store before it.
    pub fn before(&self) -> &View {
        todo!()
    }
    /// The store with the writes so far. Later writes do not change the view.
    pub fn view(&mut self) -> Result<View> {
        todo!()
    }
    /// Sets its metadata and its request id, which the caller has looked for with [`View::request`].
    pub fn describe(&mut self, meta: Vec<(Name, Value)>, request_id: Option<String>) {
        todo!()
    }
    /// Whether undeclared relations keep the types of their first statement. They do unless this turns it off.
    pub fn infer_types(&mut self, infer: bool) {
        todo!()
    }
    /// What the catalog says of one relation, with the writes so far.
    pub fn relation(&mut self, name: &str) -> Result<Option<Relation>> {
        todo!()
    }
    /// Declares a relation, unless live statements contradict that. Returns whether anything changed.
    pub fn declare(&mut self, name: &str, columns: &[Column], key: Option<&[usize]>) -> Result<bool> {
        todo!()
    }
    /// Makes a relation known, and names its columns if they have no names, as a file's header does.
    pub fn name_columns(&mut self, name: &str, columns: &[Name]) -> Result<()> {
        todo!()
    }
    /// Asserts a fact.
    pub fn assert(&mut self, relation: &str, values: &[Value], when: When) -> Result<Asserted> {
        todo!()
    }
    /// Subtracts an interval from the statements that match a pattern, and returns how many lost validity.
    pub fn retract(&mut self, relation: &str, pattern: &[Term], when: When) -> Result<usize> {
        todo!()
    }
    /// Subtracts an interval from one statement, and returns whether it lost validity.
    pub fn retract_id(&mut self, id: u64, when: When) -> Result<bool> {
        todo!()
    }
    /// Asserts many rows, whose order does not matter.
    pub fn assert_rows(
        &mut self,
        relation: &str,
        rows: &Rows,
        dictionary: &Dictionary,
        load: Load,
    ) -> Result<Loaded, LoadError> {
        todo!()
    }
    /// Subtracts each row's interval from the statements of its tuple, and returns how many lost validity.
    pub fn retract_rows(&mut self, relation: &str, rows: &Rows, dictionary: &Dictionary) -> Result<usize> {
        todo!()
    }
    /// Stores a program or a new version of it. Returns whether anything changed.
    pub fn put_program(&mut self, name: &str, text: &str) -> Result<bool> {
        todo!()
    }
    /// Drops a program. Returns whether there was one.
    pub fn drop_program(&mut self, name: &str) -> Result<bool> {
        todo!()
    }
    /// Makes `rows` all of a relation's beliefs.
    pub fn replace_beliefs(&mut self, name: &str, rows: &Rows, dictionary: &Dictionary) -> Result<Revised> {
        todo!()
    }
    /// Takes the instants of `lost` from a relation's beliefs, then adds those of `gained`.
    pub fn revise_beliefs(
        &mut self,
        name: &str,
        gained: &Rows,
        lost: &Rows,
        dictionary: &Dictionary,
    ) -> Result<Revised> {
        todo!()
    }
    /// Stops keeping a relation's beliefs.
    pub fn drop_beliefs(&mut self, name: &str) -> Result<Revised> {
        todo!()
    }
    /// Makes the transaction durable, with `report` in its entry of the log.
    pub fn commit(self, report: &[u8]) -> Result<Tx> {
        todo!()
    }
}
