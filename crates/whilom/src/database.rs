//! The handle on a store, and its verbs.
#![allow(unused_variables)]

use std::path::Path;

use crate::*;

/// The kind of file that holds a store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// One redb file.
    #[default]
    Redb,
    /// One SQLite file.
    Sqlite,
}

/// A store. Clones share it, and any thread may use one.
#[derive(Clone)]
pub struct Database;

impl Database {
    /// Creates a store, and fails if the file exists.
    pub fn create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        todo!()
    }
    /// Opens a store of either backend, and never creates one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        todo!()
    }
    /// Opens a store, or creates one of `backend` where there is none.
    pub fn open_or_create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        todo!()
    }
    /// An empty store that lasts as long as its handles.
    pub fn memory() -> Self {
        todo!()
    }
    /// The same store, read and written by another clock than the system's.
    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        todo!()
    }

    /// Runs a script as one transaction, then answers its goals.
    pub fn execute(&self, script: &str) -> Result<Outcome> {
        todo!()
    }
    /// [`Database::execute`], with options.
    pub fn execute_with(&self, script: &str, options: &Options) -> Result<Outcome> {
        todo!()
    }
    /// Stores `text` as `program name { … }`.
    pub fn define(&self, name: &str, text: &str) -> Result<Report> {
        todo!()
    }
    /// [`Database::define`], with options.
    pub fn define_with(&self, name: &str, text: &str, options: &Options) -> Result<Report> {
        todo!()
    }
    /// Applies typed writes as one transaction.
    pub fn commit(&self, writes: &Transaction) -> Result<Report> {
        todo!()
    }
    /// [`Database::commit`], with options.
    pub fn commit_with(&self, writes: &Transaction, options: &Options) -> Result<Report> {
        todo!()
    }
    /// Imports data files as one transaction, each into the relation named by its stem.
    pub fn import(&self, files: &[impl AsRef<Path>]) -> Result<Report> {
        todo!()
    }
    /// [`Database::import`], into `relation` if one is given, and with options.
    pub fn import_with(
        &self,
        files: &[impl AsRef<Path>],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        todo!()
    }

    /// Answers one goal, with any local rules before it.
    pub fn query(&self, text: &str) -> Result<Answer> {
        todo!()
    }
    /// [`Database::query`], with options.
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        todo!()
    }
    /// Answers every goal of a text that may hold several, from one state.
    pub fn query_all(&self, text: &str, options: &Options) -> Result<Outcome> {
        todo!()
    }
    /// Checks and plans a goal, to be answered many times.
    pub fn prepare(&self, text: &str) -> Result<Prepared> {
        todo!()
    }
    /// Holds one state of the store, so that several reads agree.
    pub fn snapshot(&self, as_of: impl Into<AsOf>) -> Result<Snapshot> {
        todo!()
    }
    /// Answers each goal with its counts and its [`Explanation`].
    pub fn explain(&self, text: &str, options: &Options) -> Result<Outcome> {
        todo!()
    }
    /// Every violation of the stored constraints.
    pub fn check(&self, options: &Options) -> Result<Check> {
        todo!()
    }
    /// The transactions up to `as_of`, oldest first; with `limit`, the newest ones.
    pub fn log(&self, options: &Options) -> Result<Vec<LogEntry>> {
        todo!()
    }
    /// The relations, programs and constraints.
    pub fn schema(&self, options: &Options) -> Result<Schema> {
        todo!()
    }
    /// The dependency graph, as DOT, of the stored rules and those of `text`, which may be empty.
    pub fn graph(&self, text: &str, options: &Options) -> Result<String> {
        todo!()
    }
}

/// One state of a store, which later commits do not change.
pub struct Snapshot;

impl Snapshot {
    /// The transaction that it reads.
    pub fn tx(&self) -> u64 {
        todo!()
    }
    /// As [`Database::query`].
    pub fn query(&self, text: &str) -> Result<Answer> {
        todo!()
    }
    /// As [`Database::query_with`].
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        todo!()
    }
}

/// A goal that is ready to be answered from the store's state at each call.
pub struct Prepared;

impl Prepared {
    /// Answers the goal with these values for its parameters.
    pub fn query(&self, params: &[(&str, Value)]) -> Result<Answer> {
        todo!()
    }
    /// Answers the goal, with options.
    pub fn query_with(&self, options: &Options) -> Result<Answer> {
        todo!()
    }
}

/// Runs a script in memory, and answers its goals over the whole timeline.
pub fn run(script: &str) -> Result<Outcome> {
    todo!()
}
/// [`run`], after loading each data file in the folder `facts` as the relation named by its stem.
pub fn run_with(script: &str, facts: Option<&Path>, import: &ImportOptions, options: &Options) -> Result<Outcome> {
    todo!()
}
/// The dependency graph of a script, as DOT.
pub fn graph(script: &str, options: &Options) -> Result<String> {
    todo!()
}
/// A script in the standard layout, with its comments. Of the options, only `script_name` is read.
pub fn format(script: &str, options: &Options) -> Result<String> {
    todo!()
}
