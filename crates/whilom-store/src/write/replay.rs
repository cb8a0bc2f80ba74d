//! Building a store from the records of a history, each of which is checked against those before it.

use std::sync::Arc;
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result, Time, Type, Validity, Value};
use whilom_tree::Tree;
use whilom_tree::kv::{Batch, Kv, Memory};

use super::Writer;
use crate::layout::{Head, Kind, cell};
use crate::relation::PROGRAMS;
use crate::view::Latest;
use crate::{Record, Relation, Transaction, View};

/// Past this many bytes, changes are flushed into the tree, and go to the new store if there is one.
const HELD_BYTES: usize = if cfg!(test) { 1 << 10 } else { 64 << 20 };

/// After a transaction with this many versions they are flushed, which costs less than sorting them for each read.
const MANY_VERSIONS: usize = 1 << 16;

/// No history has given this many ids, and counting on from here cannot overflow.
const MOST_STATEMENTS: u64 = 1 << 62;

/// Builds a new tree from a history, one [`Record`] at a time. Restoring a dump and erasing both use it.
pub struct Replay<'g> {
    /// Has the last transaction open.
    writer: Writer<'g>,
    report: Vec<u8>,
    /// The last id in that transaction, and how many came before it.
    last_id: u64,
    versions: usize,
    /// The greatest id that the history ever gave.
    last_statement: u64,
    /// The empty store that takes the blocks as they are made. Without one they stay in memory.
    target: Option<Arc<dyn Kv>>,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Input, message)
}

impl<'g> Replay<'g> {
    pub(crate) fn new(target: Option<Arc<dyn Kv>>, last_statement: u64, guard: &'g Guard) -> Result<Self> {
        if last_statement > MOST_STATEMENTS {
            return Err(invalid(format!("no store has had {last_statement} statements")));
        }
        let empty: &dyn Kv = &Memory::new(Vec::new());
        let before = View::new(
            Tree::new(empty.read()?, Arc::default(), Head::EMPTY.root),
            Latest::new(Head::EMPTY, false).into(),
        );
        let mut writer = Writer::new(empty.lock_for_writing(Duration::ZERO, guard)?, before, Time::NEG_INF, guard);
        writer.head.tx = 0;
        Ok(Self { writer, report: Vec::new(), last_id: 0, versions: 0, last_statement, target })
    }

    /// The last transaction, which is still open, unless there has been none.
    pub fn writer(&mut self) -> Option<&mut Writer<'g>> {
        (self.writer.tx() > 0).then_some(&mut self.writer)
    }

    /// Fails as `conflict` if the live statements break a key, which no single record shows.
    pub fn check_keys(&mut self) -> Result<()> {
        let guard = self.writer.guard;
        self.writer().map_or(Ok(()), |writer| crate::keys::check_keys(&writer.view()?, guard))
    }

    /// Adds the next record. After an error the replay is of no use.
    pub fn apply(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Transaction(transaction) => self.begin(transaction),
            _ if self.writer.tx() == 0 => Err(invalid("a transaction must come first")),
            Record::Relation(relation) => self.define(&relation),
            Record::Version { id, relation, values, valid, copy } => {
                self.add_version(id, &relation, &values, valid, copy)
            }
            Record::End(id) => self.revise(id, None, Validity::default(), 0),
        }?;
        let pending = &self.writer.pending;
        if pending.footprint() > HELD_BYTES || (self.target.is_some() && pending.flushed_bytes > HELD_BYTES / 2) {
            self.spill()?;
        }
        Ok(())
    }

    fn begin(&mut self, next: Transaction) -> Result<()> {
        self.write_last_entries()?;
        let Head { tx, time, .. } = self.writer.head;
        if next.tx != tx + 1 {
            return Err(invalid(format!("transaction {} stands where transaction {} should", next.tx, tx + 1)));
        }
        if next.time < time || Time::from_millis(next.time.0).is_none() {
            return Err(invalid(format!("transaction {} must have a finite instant, not before {time}", next.tx)));
        }
        if next.clock.is_some_and(|clock| clock == next.time || Time::from_millis(clock.0).is_none()) {
            return Err(invalid(format!(
                "the clock of transaction {} must be finite, and other than its instant",
                next.tx
            )));
        }
        if next.fingerprint.is_some() && next.request_id.is_none() {
            return Err(invalid(format!("transaction {} has a fingerprint and no request id: remove both", next.tx)));
        }
        if let Some(id) = &next.request_id
            && self.writer.has_request(id)?
        {
            return Err(invalid("an earlier transaction has the same request id"));
        }
        if std::mem::take(&mut self.versions) >= MANY_VERSIONS {
            self.writer.flush()?;
        }
        let writer = &mut self.writer;
        (writer.head.tx, writer.head.time, self.report, self.last_id) = (next.tx, next.time, next.report, 0);
        if next.is_erasure {
            // Plans that read beliefs are made anew, as an erasure may have dropped some.
            (writer.head.erasure_tx, writer.head.schema_tx) = (next.tx, next.tx);
        }
        writer.written_tables.clear();
        (writer.clock, writer.fingerprint) = (next.clock.unwrap_or(next.time), next.fingerprint);
        writer.describe(next.meta, next.request_id);
        writer.step()
    }

    fn write_last_entries(&mut self) -> Result<()> {
        if self.writer.tx() == 0 { Ok(()) } else { self.writer.write_last_entries(&self.report) }
    }

    fn define(&mut self, relation: &Relation) -> Result<()> {
        let Relation { name, columns, declared, key, .. } = relation;
        if key.is_some() && !declared {
            return Err(invalid(format!("{name} has a key, and so must be declared")));
        }
        self.writer.declare(name, columns, key.as_deref())?;
        let place = self.writer.place_to_assert(name, columns.len())?;
        self.writer.alter(place).declared = *declared;
        self.writer.relations[place].schema.has_stored |=
            !declared && columns.iter().any(|column| column.kind.is_some());
        Ok(())
    }

    fn count(&mut self, id: u64) -> Result<()> {
        if id <= self.last_id || id > self.last_statement {
            let (after, last) = (self.last_id, self.last_statement);
            return Err(invalid(format!(
                "statement #{id} is out of order: the next id is above {after}, up to {last}"
            )));
        }
        (self.last_id, self.versions) = (id, self.versions + 1);
        Ok(())
    }

    fn add_version(&mut self, id: u64, relation: &str, values: &[Value], valid: Validity, copy: u32) -> Result<()> {
        let is_program = relation == PROGRAMS;
        if valid.is_empty() || (is_program && (!valid.is_always() || copy > 0)) {
            return Err(invalid(format!("statement #{id} cannot have this validity")));
        }
        let writer = &mut self.writer;
        let place = match writer.place(relation)? {
            None if is_program => writer.new_program_table()?,
            place => place.ok_or_else(|| invalid(format!("nothing has described the relation {relation} yet")))?,
        };
        let known = &writer.relations[place].schema.relation;
        known.check_arity(values.len())?;
        values.iter().enumerate().try_for_each(|(column, value)| known.check_stored(column, value))?;
        writer.note_types(place, values.iter().map(Value::kind).enumerate().filter(|(_, kind)| *kind == Type::Null));
        if id <= writer.head.last_statement {
            return self.revise(id, Some((place, values)), valid, copy);
        }
        if is_program && writer.program(values[0].as_str().unwrap_or_default())?.is_some() {
            return Err(invalid(format!("another statement holds the program {}", values[0])));
        }
        self.count(id)?;
        let writer = &mut self.writer;
        if is_program {
            writer.head.schema_tx = writer.head.tx;
        }
        let tuple = writer.keep(values)?;
        writer.head.last_statement = id - 1;
        writer.add_copy(place, tuple, valid, copy).map(drop)
    }

    /// Replaces a live statement's version, which may have any values and validity. A program keeps its name.
    fn revise(&mut self, id: u64, fact: Option<(usize, &[Value])>, valid: Validity, copy: u32) -> Result<()> {
        self.count(id)?;
        let writer = &mut self.writer;
        let old = writer.lookup().versions(0).get(id, writer.head.tx)?;
        let old = old.ok_or_else(|| invalid(format!("statement #{id} is not live here")))?;
        let name = writer.lookup().table_name(old.table)?;
        let place = writer.place(&name)?.ok_or_else(|| invalid("a statement has no relation"))?;
        let is_program = *name == *PROGRAMS;
        let tuple = fact.map_or_else(|| Ok(old.tuple.clone()), |(_, values)| writer.keep(values))?;
        let is_renamed = is_program && cell::each(&tuple).next() != cell::each(&old.tuple).next();
        if is_renamed || fact.is_some_and(|(own, _)| own != place) {
            return Err(invalid(format!("statement #{id} is of another relation or program than before")));
        }
        if is_program {
            writer.head.schema_tx = writer.head.tx;
        }
        writer.supersede_as(place, old, tuple, valid, copy)
    }

    /// Flushes the changes, and hands their blocks to the new store, whose head says nothing of them yet.
    fn spill(&mut self) -> Result<()> {
        let writer = &mut self.writer;
        writer.write_records()?;
        writer.flush()?;
        let Some(store) = &self.target else { return Ok(()) };
        let mut batch: Batch = writer.pending.freed.drain(..).map(|id| (id, None)).collect();
        let root = std::mem::replace(&mut writer.tree, writer.before.tree.clone()).save(&mut batch);
        store.commit(batch, writer.guard)?;
        writer.tree = Tree::new(store.read()?, Default::default(), root);
        writer.pending.flushed_bytes = 0;
        Ok(())
    }

    /// The head, and the blocks that the new store does not have yet.
    pub(crate) fn into_blocks(mut self) -> Result<(Head, Batch)> {
        self.write_last_entries()?;
        self.writer.flush()?;
        self.writer.head.last_statement = self.last_statement;
        let (head, batch, _) = self.writer.save();
        Ok((head, batch))
    }

    /// Makes the history the new store's.
    pub fn finish(self) -> Result<()> {
        let (target, guard) = (self.target.clone(), self.writer.guard);
        let (head, batch) = self.into_blocks()?;
        target.map_or(Ok(()), |store| store.commit(head.with_blocks(batch), guard))
    }
}

impl Writer<'_> {
    fn has_request(&self, id: &str) -> Result<bool> {
        Ok(self.lookup().first(Kind::Request.space(), &cell::of_text(id), 0, |_, _| Ok(()))?.is_some())
    }
}
