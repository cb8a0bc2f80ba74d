//! The open transaction.

mod alter;
mod beliefs;
mod bulk;
mod declare;
mod hot;
mod keyed;
mod merge;
mod reload;
mod replay;
mod search;
mod statements;
mod summaries;
mod survey;
mod thinning;
mod unkeyed;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Charge, Error, ErrorCode, Guard, Name, Result, Time, Value};
use whilom_tree::bytes::{Bytes, Put};
use whilom_tree::kv::{Batch, KvWrite};
use whilom_tree::{NodeSizes, Op, Pending, Tree};

pub use self::merge::Rewritten;
pub use self::reload::TableHistory;
pub use self::replay::Replay;
use self::thinning::Thinned;
use crate::codes::ROWS_PER_CHECK;
use crate::layout::{Head, Kind, LogRecord, Lookup, TableSchema, cell, newest_first, number_field};
use crate::meaning::Meaning;
use crate::view::Latest;
use crate::{Fingerprint, Relation, Tx, View};

/// Past this many bytes, or a quarter of the memory budget, pending changes are flushed into the tree.
const MAX_PENDING_BYTES: usize = 256 << 20;

/// An index whose changes come in order is flushed at this many bytes of them, which are enough to pack in parallel.
const ORDERED_BYTES: usize = 16 << 20;

/// Searches pass the pending deletes one by one. Once they have passed this many, the changes are flushed, as the tree
/// keeps only so many deletes above its leaves.
const MAX_DELETES_PASSED: usize = if cfg!(test) { 8 } else { 4096 };

/// How many steps pass between two looks at that number.
const STEPS_PER_LOOK: usize = 32;

/// The open transaction. Dropping it keeps nothing.
///
/// Its writes stay in memory until [`Writer::commit`], which hands the backend one batch of blocks. [`Writer::view`]
/// reads them before that: a caller asserts `job(alice, acme)`, checks its constraints on the view, and then commits.
///
/// A write that is refused changes nothing. One that is stopped part way, by a limit, a cancellation or a bad file,
/// makes every later call fail in the same way. So does a refused [`Writer::merge`] or [`Writer::replace`].
pub struct Writer<'g> {
    before: View,
    /// The model of the handle that it came from.
    pub(crate) meaning: Option<Arc<Meaning>>,
    /// The head as it will be, but for its root.
    head: Head,
    tree: Tree,
    pending: Pending,
    thinned: Thinned,
    /// The relations that it has looked at, and their places in `relations`.
    places: HashMap<Name, usize>,
    relations: Vec<OpenRelation>,
    /// The names that it has taken from their relations, and that may have others in `places` by now.
    vacated: HashSet<Name>,
    /// For each statement that it made, those of earlier transactions that have become one with that.
    bequests: HashMap<u64, Vec<u64>>,
    written_tables: BTreeSet<u64>,
    meta: Vec<(Name, Value)>,
    request_id: Option<String>,
    fingerprint: Option<Fingerprint>,
    /// What the clock read, which the log keeps if that is not the instant.
    clock: Time,
    infers_types: bool,
    steps: usize,
    stopped: Option<Error>,
    pub(crate) guard: &'g Guard,
    charge: Charge<'g>,
    write_lock: Box<dyn KvWrite>,
}

/// A relation that the open transaction has used, with its changes so far.
struct OpenRelation {
    schema: TableSchema,
    /// Whether the tree has an older schema than this.
    is_changed: bool,
    /// The ids written since the tree last had them.
    written: Vec<u64>,
}

impl OpenRelation {
    fn relation_mut(&mut self) -> &mut Relation {
        self.is_changed = true;
        Arc::make_mut(&mut self.schema.relation)
    }
}

impl<'g> Writer<'g> {
    pub(crate) fn new(write_lock: Box<dyn KvWrite>, before: View, clock: Time, guard: &'g Guard) -> Self {
        let last = before.latest.head;
        Self {
            clock: clock.max(last.time),
            fingerprint: None,
            head: Head { tx: last.tx + 1, time: clock.max(last.time), ..last },
            tree: before.tree.clone(),
            meaning: before.meaning.clone(),
            before,
            pending: Pending::default(),
            thinned: Thinned::default(),
            places: HashMap::default(),
            relations: Vec::new(),
            vacated: HashSet::default(),
            bequests: HashMap::default(),
            written_tables: BTreeSet::new(),
            meta: Vec::new(),
            request_id: None,
            infers_types: true,
            steps: 0,
            stopped: None,
            guard,
            charge: guard.no_charge(),
            write_lock,
        }
    }

    /// The number that it will have.
    pub fn tx(&self) -> Tx {
        self.head.tx
    }

    /// Its instant.
    pub fn time(&self) -> Time {
        self.head.time
    }

    /// What it takes for `now`: its instant, unless the clock is behind that.
    pub fn now(&self) -> Time {
        self.clock.min(self.head.time)
    }

    /// Records what the clock read.
    pub fn set_clock(&mut self, clock: Time) {
        self.clock = clock;
    }

    /// Fails unless it could be given this instant.
    pub fn check_backdate(&self, time: Time) -> Result<()> {
        self.before.check_tx_time(time, self.clock)
    }

    /// Gives it an earlier instant than the clock's, unless [`View::check_tx_time`] refuses that.
    pub fn backdate(&mut self, time: Time) -> Result<()> {
        self.check_backdate(time)?;
        self.head.time = time;
        Ok(())
    }

    /// Records the fingerprint of its request.
    pub fn set_fingerprint(&mut self, fingerprint: Option<Fingerprint>) {
        self.fingerprint = fingerprint;
    }

    /// The store before it.
    pub fn before(&self) -> &View {
        &self.before
    }

    /// Sets its metadata and its request id, which the caller has looked for with [`View::request`].
    pub fn describe(&mut self, meta: Vec<(Name, Value)>, request_id: Option<String>) {
        (self.meta, self.request_id) = (meta, request_id);
    }

    /// Whether undeclared relations keep the types of their first statement. They do unless this turns it off.
    pub fn infer_types(&mut self, infer: bool) {
        self.infers_types = infer;
    }

    /// The store with the writes so far. Later writes do not change the view.
    pub fn view(&mut self) -> Result<View> {
        self.attempt(|writer| {
            writer.write_records()?;
            writer.flush().map(|()| writer.flushed_view())
        })
    }

    fn flushed_view(&self) -> View {
        View::new(self.tree.clone(), Arc::new(Latest::new(self.head, true))).with_meaning(&self.meaning)
    }

    /// Makes the transaction durable, with `report` in its entry of the log.
    pub fn commit(mut self, report: &[u8]) -> Result<Tx> {
        self.add_embeddings()?;
        self.attempt(|writer| writer.write_last_entries(report))?;
        self.commit_entries()
    }

    /// Makes durable what it has written, as no transaction. That must be no part of the history.
    pub(crate) fn commit_outside_history(mut self) -> Result<()> {
        self.head = self.before.latest.head;
        self.commit_entries().map(drop)
    }

    fn commit_entries(mut self) -> Result<Tx> {
        self.attempt(|writer| {
            writer.flush()?;
            writer.update_index()?;
            writer.guard.check(0)
        })?;
        let (head, batch, write_lock) = self.save();
        write_lock.commit(head.with_blocks(batch)).map(|()| head.tx)
    }

    /// Ends the transaction, with `report` in its entry of the log, and opens the next with the same instant and
    /// metadata. Nothing is durable until [`Writer::commit`], and the request id goes to the last of them.
    pub fn begin_next(&mut self, report: &[u8]) -> Result<()> {
        self.add_embeddings()?;
        self.attempt(|writer| {
            let request = (writer.request_id.take(), writer.fingerprint.take());
            writer.write_last_entries(report)?;
            writer.flush()?;
            (writer.request_id, writer.fingerprint) = request;
            writer.before = View::new(writer.tree.clone(), Arc::new(Latest::new(writer.head, false)));
            writer.head.tx += 1;
            writer.written_tables.clear();
            writer.guard.check(1)
        })
    }

    /// Writes the last of the transaction's entries.
    fn write_last_entries(&mut self, report: &[u8]) -> Result<()> {
        self.write_records()?;
        if let Some(id) = self.request_id.as_deref().map(cell::of_text) {
            Kind::Request.space().write(&mut self.pending, Op::Insert, |out| out.bytes(&id), self.head.tx, |_| {});
        }
        Kind::Report.space().write_chunks(&mut self.pending, &number_field(self.head.tx), report);
        Ok(())
    }

    /// The head of the tree as it was last flushed, the blocks that changed, and the write lock under which to commit them.
    fn save(self) -> (Head, Batch, Box<dyn KvWrite>) {
        let Self { before, head, tree, pending, write_lock, .. } = self;
        // A snapshot that is open during the commit keeps the backend from using its space again.
        drop(before);
        let mut batch: Vec<_> = pending.freed.into_iter().map(|id| (id, None)).collect();
        (Head { root: tree.save(&mut batch), ..head }, batch, write_lock)
    }

    /// Runs one write, and remembers if it stopped part way.
    fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.settle();
        self.attempt_while_thinning(write)
    }

    /// The same for a write that itself settles the statements that are being thinned, if it must.
    fn attempt_while_thinning<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        use ErrorCode::{Cancelled, Corrupt, Io, Limit};
        self.stopped.clone().map_or(Ok(()), Err)?;
        write(self).inspect_err(|error| {
            self.stopped = matches!(error.code, Limit | Cancelled | Corrupt | Io).then(|| error.clone());
        })
    }

    /// Runs a write that can be refused when it is half done, after which nothing more can be written.
    fn attempt_or_stop<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.attempt(write).inspect_err(|error| self.stopped = Some(error.clone()))
    }

    /// Makes one step's changes to entries that are no part of the history.
    pub(crate) fn write_entries(&mut self, write: impl FnOnce(&mut Pending)) -> Result<()> {
        write(&mut self.pending);
        self.step()
    }

    pub(crate) fn lookup(&self) -> Lookup<'_> {
        Lookup { tree: &self.tree, pending: Some(&self.pending) }
    }

    fn flush(&mut self) -> Result<()> {
        let sizes = if cfg!(test) { NodeSizes::TINY } else { NodeSizes::DEFAULT };
        self.pending.flush(&mut self.tree, sizes, self.guard)?;
        self.charge.set(self.pending.flushed_bytes)
    }

    /// Counts one step of a write, and keeps the writer within its limits.
    #[inline]
    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_PER_LOOK) { self.look_at_pending() } else { Ok(()) }
    }

    fn look_at_pending(&mut self) -> Result<()> {
        let passed = self.pending.deletes_passed();
        if passed > MAX_DELETES_PASSED {
            self.guard.check(passed)?;
            self.flush()?;
        }
        if self.steps.is_multiple_of(ROWS_PER_CHECK) { self.keep_within_limits(ROWS_PER_CHECK) } else { Ok(()) }
    }

    fn keep_within_limits(&mut self, rows: usize) -> Result<()> {
        self.guard.check(rows)?;
        self.pending.flush_ordered(ORDERED_BYTES, &mut self.tree, NodeSizes::DEFAULT, self.guard)?;
        if self.pending.footprint() > MAX_PENDING_BYTES || !self.guard.memory.has_room_for(4 * self.pending.footprint())
        {
            self.flush()?;
        }
        self.charge.set(self.pending.footprint() + self.pending.flushed_bytes + self.thinned.bytes)
    }

    /// Writes the catalog, the ids that changed and the entry of the log, as they stand.
    fn write_records(&mut self) -> Result<()> {
        (0..self.relations.len()).for_each(|place| self.write_relation(place));
        let meta: Vec<_> =
            self.meta.iter().flat_map(|(key, value)| [Value::String(key.clone()), value.clone()]).collect();
        let request_id = self.request_id.as_deref().map(Value::from);
        let record = LogRecord {
            is_erasure: self.head.erasure_tx == self.head.tx,
            time: self.head.time,
            clock: (self.clock != self.head.time).then_some(self.clock),
            fingerprint: self.fingerprint,
            schema_tx: self.head.schema_tx,
            request_id: self.keep(request_id.as_slice())?,
            meta: self.keep(&meta)?,
            tables: self.written_tables.iter().copied().collect(),
        };
        Kind::Log.space().write(&mut self.pending, Op::Put, |_| {}, self.head.tx, |out| record.put(out));
        Ok(())
    }

    fn write_relation(&mut self, place: usize) {
        let (OpenRelation { schema, is_changed, written }, tx) = (&mut self.relations[place], self.head.tx);
        // A table that was given up has no entry in this transaction.
        if std::mem::take(is_changed) && self.places.get(&schema.relation.name) == Some(&place) {
            let name = |out: &mut Vec<u8>| out.bytes(&cell::of_text(&schema.relation.name));
            Kind::Catalog.space().write(&mut self.pending, Op::Put, name, newest_first(tx), |out| schema.put(out));
        }
        let mut ids = std::mem::take(written);
        ids.sort_unstable();
        ids.dedup();
        for run in ids.chunk_by(|a, b| a + 1 == *b) {
            let fields =
                |out: &mut Vec<u8>| [tx, run.len() as u64].into_iter().for_each(|number| out.counted(0, number));
            Kind::Changed.of(schema.table, 0).write(&mut self.pending, Op::Put, fields, run[0], |_| {});
            self.written_tables.insert(schema.table);
        }
    }

    /// The cells of some values, whose spilled bytes are now in the store.
    fn keep(&mut self, values: &[Value]) -> Result<Bytes> {
        let cells = cell::of_values(values);
        self.keep_texts(values, &cells).map(|()| cells)
    }

    fn keep_texts(&mut self, values: &[Value], cells: &[u8]) -> Result<()> {
        values.iter().zip(cell::each(cells)).try_for_each(|(value, cell)| self.keep_text(cell, value))
    }

    /// Stores what a value's cell has no room for, if anything.
    #[inline]
    fn keep_text(&mut self, cell: &[u8], value: &Value) -> Result<()> {
        let Some(digest) = cell::digest_in(cell) else { return Ok(()) };
        if value.heap_bytes() > Value::MAX_BYTES {
            let message = format!("a value of {} bytes is past the limit of 16 MiB; split it up", value.heap_bytes());
            return Err(Error::new(ErrorCode::Limit, message));
        }
        if self.lookup().first(Kind::Text.space(), digest, 0, |_, _| Ok(()))?.is_none() {
            Kind::Text.space().write_chunks(&mut self.pending, digest, &cell::spilled(value));
        }
        self.keep_within_limits(0)
    }
}
