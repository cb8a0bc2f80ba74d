//! The store as of one transaction: its catalog and its statements.

mod changes;
mod log;
mod ranges;
mod rows;
mod shapes;
mod strings;
mod system;
mod values;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use foldhash::HashMap;
use whilom_core::{Error, ErrorCode, Guard, Interval, Name, Result, Time};
use whilom_tree::Tree;
use whilom_tree::bytes::Put;
use whilom_tree::kv::lock;

pub use self::shapes::{Origin, Shape};
pub(crate) use self::system::System;
use crate::layout::{BeliefSchema, Head, Kind, Lookup, TableSchema, Version, cell};
use crate::meaning::Meaning;
use crate::relation::PROGRAMS;
use crate::search::index::Setup;
use crate::{Beliefs, Program, Relation, Statement, Term, Tx, pattern};

/// The head of a snapshot, and a cache of the catalog entries that were read from that snapshot.
pub(crate) struct Latest {
    pub head: Head,
    /// Whether it is an open writer's.
    is_open: bool,
    schemas: Mutex<HashMap<Name, TableSchema>>,
    beliefs: Mutex<HashMap<Name, BeliefSchema>>,
    earlier: Mutex<Earlier>,
    /// Every name that the catalog has had.
    names: OnceLock<Vec<Name>>,
    is_timeless: OnceLock<bool>,
    search: OnceLock<Setup>,
}

/// The part of a transaction's log record that every read of it needs.
#[derive(Clone, Copy)]
struct Dates {
    time: Time,
    /// What it took for `now`.
    clock: Time,
    /// The last change of schema up to it.
    schema_tx: Tx,
}

/// What has been read of the earlier transaction that was last asked about.
#[derive(Default)]
struct Earlier {
    tx: Tx,
    dates: Option<Dates>,
    schemas: HashMap<Name, TableSchema>,
}

impl Latest {
    pub fn new(head: Head, is_open: bool) -> Self {
        let (schemas, beliefs, earlier, names, is_timeless, search) = Default::default();
        Self { head, is_open, schemas, beliefs, earlier, names, is_timeless, search }
    }

    fn earlier(&self, tx: Tx) -> MutexGuard<'_, Earlier> {
        let mut earlier = lock(&self.earlier);
        if std::mem::replace(&mut earlier.tx, tx) != tx {
            earlier.dates = None;
            earlier.schemas.clear();
        }
        earlier
    }
}

/// The store as of one transaction. It is cheap to clone, and threads may share it.
///
/// A view holds one snapshot of the backend, so later commits do not change it. The snapshot has all earlier history
/// too: `store.snapshot()?.as_of(3)?.relation("job")` says what `job` was after transaction 3.
#[derive(Clone)]
pub struct View {
    pub(crate) tree: Tree,
    pub(crate) latest: Arc<Latest>,
    tx: Tx,
    /// The transaction whose relations may take a built-in's name, beside those of `tx`.
    names_tx: Tx,
    /// The model of the handle that it came from.
    pub(crate) meaning: Option<Arc<Meaning>>,
}

impl View {
    pub(crate) fn new(tree: Tree, latest: Arc<Latest>) -> Self {
        Self { tree, tx: latest.head.tx, names_tx: latest.head.tx, latest, meaning: None }
    }

    pub(crate) fn with_meaning(mut self, meaning: &Option<Arc<Meaning>>) -> Self {
        self.meaning.clone_from(meaning);
        self
    }

    /// The last transaction of its snapshot that has committed.
    pub(crate) fn last_committed(&self) -> Tx {
        self.latest() - Tx::from(self.latest.is_open)
    }

    pub(crate) fn lookup(&self) -> Lookup<'_> {
        Lookup { tree: &self.tree, pending: None }
    }

    /// The transaction that it sees.
    pub fn tx(&self) -> Tx {
        self.tx
    }

    /// The latest transaction of its snapshot.
    pub fn latest(&self) -> Tx {
        self.latest.head.tx
    }

    /// The same snapshot as of any transaction up to the latest.
    pub fn as_of(&self, tx: Tx) -> Result<Self> {
        let latest = self.latest();
        if tx > latest {
            let message = format!("there is no transaction {tx} yet; the latest is {latest}");
            return Err(Error::new(ErrorCode::Input, message));
        }
        Ok(Self { tx, ..self.clone() })
    }

    /// The same state, where no relation that came after the transaction `tx` takes the name of a built-in one.
    /// Otherwise a name means the same in every state of a snapshot, so that they can be compared.
    #[must_use]
    pub fn with_names_of(self, tx: Tx) -> Self {
        Self { names_tx: tx.min(self.latest()), ..self }
    }

    /// The last transaction that changed a relation's schema or a program, so a key for cached plans.
    /// `None` while an open writer has such a change.
    pub fn schema_version(&self) -> Result<Option<Tx>> {
        let head = &self.latest.head;
        Ok(match self.tx {
            tx if tx >= head.schema_tx => Some(head.schema_tx).filter(|tx| !self.latest.is_open || *tx < head.tx),
            0 => Some(0),
            tx => Some(self.dates(tx)?.schema_tx),
        })
    }

    fn dates(&self, tx: Tx) -> Result<Dates> {
        if let Some(known) = self.latest.earlier(tx).dates {
            return Ok(known);
        }
        let record = self.lookup().log_record(tx)?;
        let (time, schema_tx) = (record.time, record.schema_tx);
        let clock = record.clock.map_or(time, |clock| clock.min(time));
        Ok(*self.latest.earlier(tx).dates.insert(Dates { time, clock, schema_tx }))
    }

    fn schema(&self, name: &str) -> Result<Option<TableSchema>> {
        if self.tx == self.latest() {
            return self.latest_schema(name);
        } else if let Some(schema) = self.latest.earlier(self.tx).schemas.get(name) {
            return Ok(Some(schema.clone()));
        }
        let schema = self.lookup().schema(name, self.tx)?;
        self.latest
            .earlier(self.tx)
            .schemas
            .extend(schema.clone().map(|schema| (schema.relation.name.clone(), schema)));
        Ok(schema)
    }

    pub(crate) fn latest_schema(&self, name: &str) -> Result<Option<TableSchema>> {
        if let Some(schema) = lock(&self.latest.schemas).get(name) {
            return Ok(Some(schema.clone()));
        }
        let schema = self.lookup().schema(name, self.latest())?;
        Ok(schema
            .inspect(|schema| drop(lock(&self.latest.schemas).insert(schema.relation.name.clone(), schema.clone()))))
    }

    /// The schema to read this view's rows by. It is the latest, unless the relation has had a new table since, or
    /// has been dropped.
    fn layout(&self, name: &str) -> Result<Option<TableSchema>> {
        let latest = self.latest_schema(name)?.filter(|latest| self.tx >= latest.table_tx);
        if latest.is_some() || self.tx == self.latest() {
            return Ok(latest);
        }
        // A table is given up only when it has no live statement, so all its rows are in its past.
        Ok(self.schema(name)?.map(|schema| TableSchema { replaced_tx: Tx::MAX, ..schema }))
    }

    /// What the catalog says of one relation. It knows the `sys_` relations too; of those but `sys_program`, the
    /// number of statements is an upper bound or a guess.
    pub fn relation(&self, name: &str) -> Result<Option<Arc<Relation>>> {
        match self.schema(name)? {
            Some(schema) => Ok(Some(schema.relation)),
            None => Ok(self.system(name)?.map(|system| Arc::new(system.relation(&self.latest.head)))),
        }
    }

    /// Every relation but the `sys_` ones, in order of name.
    pub fn relations(&self) -> Result<Vec<Arc<Relation>>> {
        self.relation_names()?.filter_map(|name| self.relation(name).transpose()).collect()
    }

    /// The names that relations have had in any transaction of its snapshot, in order.
    fn relation_names(&self) -> Result<impl Iterator<Item = &Name>> {
        let names = read_once(&self.latest.names, || self.names(Kind::Catalog))?;
        Ok(names.iter().filter(|name| ***name != *PROGRAMS))
    }

    /// Whether every statement is known to hold always.
    pub(crate) fn is_timeless(&self) -> Result<bool> {
        let read = || Ok(self.relations()?.iter().all(|relation| relation.timed == 0));
        Ok(self.tx == self.latest() && *read_once(&self.latest.is_timeless, read)?)
    }

    pub(crate) fn search_setup(&self) -> Result<&Setup> {
        read_once(&self.latest.search, || Setup::read(self.lookup(), self.latest()))
    }

    /// The names that have entries of some kind, in order.
    fn names(&self, kind: Kind) -> Result<Vec<Name>> {
        let (prefix, mut cursor, mut names) = (kind.space().key(&[]), self.lookup().cursor(kind.space()), Vec::new());
        cursor.seek(&prefix)?;
        while let Some((key, _)) = cursor.next(&prefix)? {
            let (name, _) = cell::split(&key[prefix.len()..], 1)?;
            names.push(self.lookup().text(name)?);
            let mut past_name = kind.space().key(name);
            past_name.bytes(&[0xFF; 9]);
            cursor.seek(&past_name)?;
        }
        names.sort();
        Ok(names)
    }

    /// Every stored program, in order of name.
    pub fn programs(&self) -> Result<Vec<Program>> {
        let program = |version: Version| {
            let (name, text) = cell::split(&version.tuple, 1)?;
            let (name, text) = (self.lookup().text(name)?, self.lookup().text(text)?);
            Ok(Program { id: version.id, name, text, since: version.since })
        };
        let versions = self.matching(PROGRAMS, &[Term::Any, Term::Any], &Guard::default())?;
        let mut programs = versions.into_iter().map(program).collect::<Result<Vec<_>>>()?;
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(programs)
    }

    fn belief_schema(&self, name: &str) -> Result<Option<BeliefSchema>> {
        if self.tx != self.latest() {
            return Ok(None);
        } else if let Some(schema) = lock(&self.latest.beliefs).get(name) {
            return Ok(Some(schema.clone()));
        }
        let schema = self.lookup().belief_schema(name)?;
        Ok(schema
            .inspect(|schema| drop(lock(&self.latest.beliefs).insert(schema.beliefs.name.clone(), schema.clone()))))
    }

    /// The beliefs kept for one relation. A view of an earlier transaction than the latest has none.
    pub fn beliefs(&self, name: &str) -> Result<Option<Beliefs>> {
        Ok(self.belief_schema(name)?.map(|schema| schema.beliefs))
    }

    /// Every relation with beliefs, in order of name.
    pub fn all_beliefs(&self) -> Result<Vec<Beliefs>> {
        self.names(Kind::BeliefCatalog)?.iter().filter_map(|name| self.beliefs(name).transpose()).collect()
    }

    /// A statement, if it is live.
    pub fn statement(&self, id: u64) -> Result<Option<Statement>> {
        let version = self.lookup().versions(0).get(id, self.tx)?;
        version.map(|version| self.decode(&self.lookup().table_name(version.table)?, version)).transpose()
    }

    /// The live statements that match a pattern, in order of id.
    pub fn statements(&self, relation: &str, pattern: &[Term], guard: &Guard) -> Result<Vec<Statement>> {
        let name = relation.into();
        self.matching(relation, pattern, guard)?.into_iter().map(|version| self.decode(&name, version)).collect()
    }

    /// Up to `most` live statements of a relation, found without reading the others.
    pub fn some_statements(&self, relation: &str, most: usize, guard: &Guard) -> Result<Vec<Statement>> {
        let Some(schema) = self.layout(relation)? else { return Ok(Vec::new()) };
        let (name, ids) = (relation.into(), pattern::first_ids(self.lookup(), &schema, most, self.tx)?);
        let versions = pattern::versions(self.lookup(), &ids, self.tx, guard)?;
        versions.into_iter().map(|version| self.decode(&name, version)).collect()
    }

    fn matching(&self, relation: &str, pattern: &[Term], guard: &Guard) -> Result<Vec<Version>> {
        let matching = |schema| pattern::matching(self.lookup(), &schema, pattern, Interval::ALWAYS, self.tx, guard);
        self.layout(relation)?.map_or(Ok(Vec::new()), matching)
    }

    fn decode(&self, relation: &Name, version: Version) -> Result<Statement> {
        let Version { id, tuple, valid, copy, added, since, .. } = version;
        Ok(Statement {
            id,
            relation: relation.clone(),
            values: self.lookup().values(&tuple)?,
            valid,
            copy,
            added,
            since,
        })
    }
}

fn read_once<T>(cell: &OnceLock<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| read().map(|value| cell.get_or_init(|| value)), Ok)
}

impl std::fmt::Debug for View {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("View").field("tx", &self.tx).field("latest", &self.latest()).finish()
    }
}
