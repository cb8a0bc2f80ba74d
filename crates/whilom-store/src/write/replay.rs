//! Building a store from the records of a history, each of which is checked against those before it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Name, Result, Time, Type, Validity, Value};
use whilom_tree::Tree;
use whilom_tree::kv::{Batch, Kv, Memory};

use super::Writer;
use super::declare::{check_writable, may_contradict, sorted_key};
use crate::layout::{Head, Kind, TableSchema, Version, cell};
use crate::relation::PROGRAMS;
use crate::view::Latest;
use crate::{Origin, Record, Relation, Transaction, View};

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
    /// The places of the tables that the transaction gives up, by their numbers.
    given_up: BTreeMap<u64, usize>,
    /// The places of the relations that it declares more strictly, each with whether its key is new.
    redeclared: Vec<(usize, bool)>,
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
        Ok(Self {
            writer,
            report: Vec::new(),
            last_id: 0,
            versions: 0,
            last_statement,
            given_up: BTreeMap::new(),
            redeclared: Vec::new(),
            target,
        })
    }

    /// The last transaction, which is still open, unless there has been none.
    pub fn writer(&mut self) -> Option<&mut Writer<'g>> {
        (self.writer.tx() > 0).then_some(&mut self.writer)
    }

    /// See [`Writer::index_everything`].
    pub fn index_everything(&mut self) -> Result<()> {
        self.writer.index_everything()
    }

    /// Fails as `conflict` if the live statements break a key, which no single record shows.
    pub fn check_keys(&mut self) -> Result<()> {
        self.check_catalog()?;
        let guard = self.writer.guard;
        self.writer().map_or(Ok(()), |writer| crate::keys::check_keys(&writer.view()?, guard))
    }

    /// Adds the next record. After an error the replay is of no use.
    pub fn apply(&mut self, record: Record) -> Result<()> {
        match record {
            Record::Transaction(transaction) => self.begin(transaction),
            _ if self.writer.tx() == 0 => Err(invalid("a transaction must come first")),
            Record::Relation(relation, origin) => self.define(relation, origin),
            Record::Dropped(name) => self.vacate(&name),
            Record::Version { id, relation, values, valid, copy } => {
                self.add_version(id, &relation, &values, valid, copy)
            }
            Record::End(id, heir) => self.end(id, heir),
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
        self.check_catalog()?;
        if self.writer.tx() == 0 { Ok(()) } else { self.writer.write_last_entries(&self.report) }
    }

    /// Sets a relation's columns and key. Its statements may have yet to follow, so they are checked later.
    fn define(&mut self, relation: Relation, origin: Option<Origin>) -> Result<()> {
        let Relation { name, columns, declared, key, .. } = relation;
        if key.is_some() && !declared {
            return Err(invalid(format!("{name} has a key, and so must be declared")));
        }
        if origin.as_ref().is_some_and(|origin| origin.columns.len() != columns.len()) {
            return Err(invalid(format!("{name} must say for each of its columns where it was")));
        }
        check_writable(&name)?;
        let (writer, key) = (&mut self.writer, key.map(|key| sorted_key(&name, &key, columns.len())).transpose()?);
        let place = match writer.place(&name)? {
            Some(place) if origin.is_none() && writer.relations[place].schema.relation.arity() == columns.len() => {
                place
            }
            old => {
                self.given_up.extend(old.map(|place| (writer.relations[place].schema.table, place)));
                writer.new_table_from(&name, columns.len(), origin.as_ref())?
            }
        };
        let has_stored = origin.is_none() && !declared && columns.iter().any(|column| column.kind.is_some());
        let old = writer.relations[place].schema.clone();
        let new = Relation { columns, declared, key, ..Relation::clone(&old.relation) };
        if may_contradict(&old.relation, &new) {
            self.redeclared.push((place, old.relation.key != new.key));
        }
        if old.relation.statements > 0 && old.relation.key != new.key {
            let live = writer.all_live(&old)?;
            writer.rekey(&old, &TableSchema { relation: Arc::new(new.clone()), ..old.clone() }, &live)?;
        }
        *writer.alter(place) = new;
        writer.relations[place].schema.has_stored |= has_stored;
        Ok(())
    }

    fn vacate(&mut self, name: &Name) -> Result<()> {
        check_writable(name)?;
        let place = self.writer.place(name)?.ok_or_else(|| invalid(format!("there is no relation {name} to drop")))?;
        self.given_up.insert(self.writer.relations[place].schema.table, place);
        self.writer.vacate(name);
        Ok(())
    }

    /// Holds the statements, as the open transaction leaves them, against what it did to the catalog.
    fn check_catalog(&mut self) -> Result<()> {
        let (writer, tx) = (&self.writer, self.writer.tx());
        for (place, is_rekeyed) in self.redeclared.drain(..) {
            let schema = &writer.relations[place].schema;
            writer.check_live(&schema.relation, &writer.all_live(schema)?, is_rekeyed)?;
        }
        let given_up = std::mem::take(&mut self.given_up).into_values();
        match given_up.map(|place| &writer.relations[place].schema.relation).find(|old| old.statements > 0) {
            Some(old) => {
                Err(invalid(format!("transaction {tx} alters or drops {}, and leaves a statement as it was", old.name)))
            }
            None => Ok(()),
        }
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
            return self.revise(id, place, values, valid, copy);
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

    /// The version that a record replaces, its place, and whether it is a program's.
    fn replaced(&mut self, id: u64) -> Result<(Version, usize, bool)> {
        self.count(id)?;
        let writer = &mut self.writer;
        let old = writer.lookup().versions(0).get(id, writer.head.tx)?;
        let old = old.ok_or_else(|| invalid(format!("statement #{id} is not live here")))?;
        let name = writer.lookup().table_name(old.table)?;
        let place = self.given_up.get(&old.table).copied().or(writer.place(&name)?);
        if *name == *PROGRAMS {
            writer.head.schema_tx = writer.head.tx;
        }
        Ok((old, place.ok_or_else(|| invalid("a statement has no relation"))?, *name == *PROGRAMS))
    }

    /// Gives a live statement any values and validity. It changes its table only if that is given up, and a program
    /// keeps its name.
    fn revise(&mut self, id: u64, place: usize, values: &[Value], valid: Validity, copy: u32) -> Result<()> {
        let (old, from, is_program) = self.replaced(id)?;
        let tuple = self.writer.keep(values)?;
        let is_renamed = is_program && cell::each(&tuple).next() != cell::each(&old.tuple).next();
        let may_move = self.given_up.contains_key(&old.table) && self.writer.place(PROGRAMS)? != Some(place);
        if is_renamed || (from != place && !may_move) {
            return Err(invalid(format!("statement #{id} is of another relation or program than before")));
        }
        self.writer.supersede_across([from, place], old, tuple, valid, copy)
    }

    fn end(&mut self, id: u64, heir: Option<u64>) -> Result<()> {
        let (old, place, is_program) = self.replaced(id)?;
        match heir {
            None => self.writer.subtract(place, old, &Validity::always()),
            Some(heir) if !is_program && heir != id && (1..=self.last_statement).contains(&heir) => {
                self.writer.bequeath(place, old, heir).map(drop)
            }
            Some(heir) => Err(invalid(format!("statement #{id} cannot become one with #{heir}"))),
        }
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
        self.writer.update_index()?;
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
