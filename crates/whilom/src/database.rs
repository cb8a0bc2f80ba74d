//! The handle on a store, and its verbs.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use whilom_core::{Name, Result, Time};
use whilom_import::DataFile;
use whilom_lang::{parse_definition_within, parse_script_within};
use whilom_store::Store;

use crate::cache::Cache;
use crate::retry::fingerprint::{self, Contents};
use crate::snapshot::Reading;
use crate::write::Writing;
use crate::{Answer, AsOf, ImportOptions, Options, Outcome, Prepared, Report, Snapshot, Transaction};

/// What messages call a script that has no other name.
pub(crate) const SCRIPT: &str = "script";

/// The kind of file that holds a store. Both give the same answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// One redb file.
    #[default]
    Redb,
    /// One SQLite file.
    Sqlite,
}

impl From<Backend> for whilom_store::Backend {
    fn from(backend: Backend) -> Self {
        match backend {
            Backend::Redb => Self::Redb,
            Backend::Sqlite => Self::Sqlite,
        }
    }
}

/// A store. Clones share it, any thread may use one, and other processes may open the same file.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    store: Store,
    cache: Arc<Cache>,
    clock: Box<dyn Fn() -> Time + Send + Sync>,
}

impl Database {
    /// Creates a store, and fails if the file exists.
    #[cfg(not(target_family = "wasm"))]
    pub fn create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        Store::create(path.as_ref(), backend.into()).map(Self::new)
    }

    /// Opens a store of either backend, and never creates one.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Store::open(path.as_ref()).map(Self::new)
    }

    /// Opens a store of either backend, or creates one of `backend` where there is none.
    #[cfg(not(target_family = "wasm"))]
    pub fn open_or_create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        Store::open_or_create(path.as_ref(), backend.into()).map(Self::new)
    }

    /// Gives the store at `path` to `write`. Where there is none, one of `backend` appears only if `write` succeeds.
    ///
    /// `write` must keep no handle on the store. If another process creates one meanwhile, it is called again on that.
    #[cfg(not(target_family = "wasm"))]
    pub fn write_or_create<T>(
        path: impl AsRef<Path>,
        backend: Backend,
        mut write: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let (path, mut has_failed) = (path.as_ref(), false);
        let is_taken = || path.symlink_metadata().is_ok();
        if !is_taken() {
            let fill = |store: &Store| write(&Self::new(store.clone())).inspect_err(|_| has_failed = true);
            let built = Store::build(path, backend.into(), false, fill);
            // Any other failure may have come after the write appeared, and must not repeat it.
            let is_lost_race = !has_failed && built.as_ref().is_err_and(|error| error.code == crate::ErrorCode::Input);
            if !is_lost_race || !is_taken() {
                return built;
            }
        }
        write(&Self::open(path)?)
    }

    /// An empty store that lasts as long as its handles.
    pub fn memory() -> Self {
        Self::new(Store::memory())
    }

    fn new(store: Store) -> Self {
        Self(Arc::new(Shared { store, cache: Arc::default(), clock: Box::new(crate::host::now) }))
    }

    /// A handle on the same store that takes the time from `clock`.
    ///
    /// ```
    /// let noon = whilom::Time::parse("2024-03-01T12:00").unwrap();
    /// let db = whilom::Database::memory().with_clock(move || noon);
    /// assert_eq!(db.execute("open(door) from now.")?.report.unwrap().time, noon);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        let clock = Box::new(move || clock().clamp(Time::FIRST, Time::LAST));
        Self(Arc::new(Shared { store: self.0.store.clone(), cache: self.0.cache.clone(), clock }))
    }

    /// The kind of its file; `None` in memory.
    pub fn backend(&self) -> Option<Backend> {
        [Backend::Redb, Backend::Sqlite].into_iter().find(|&backend| self.0.store.backend() == backend.into())
    }

    /// Runs a script as one transaction, then answers its goals. After any error the store is as it was.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// let outcome = db.execute("likes(alice, tea). ?- likes(Who, tea).")?;
    /// assert_eq!((outcome.tx(), outcome.answers[0].len()), (Some(1), 1));
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn execute(&self, script: &str) -> Result<Outcome> {
        self.execute_with(script, &Options::new())
    }

    /// [`Database::execute`], with options.
    pub fn execute_with(&self, script: &str, options: &Options) -> Result<Outcome> {
        let guard = options.guard()?;
        let parsed = parse_script_within(options.source(script, SCRIPT), &guard)?;
        if parsed.has_writes() {
            self.write_script(parsed, fingerprint::of_script(script, options), options, &guard).map(Outcome::from)
        } else {
            self.read_script(parsed, options, &guard)
        }
    }

    /// Stores `text` as `program name { … }`.
    pub fn define(&self, name: &str, text: &str) -> Result<Report> {
        self.define_with(name, text, &Options::new())
    }

    /// [`Database::define`], with options.
    pub fn define_with(&self, name: &str, text: &str, options: &Options) -> Result<Report> {
        let guard = options.guard()?;
        let parsed = parse_definition_within(name, options.source(text, &format!("program {name}")), &guard)?;
        let fingerprint = fingerprint::of("define", options, |hasher| _ = hasher.text(name).text(text));
        Ok(self.write_script(parsed, fingerprint, options, &guard)?.report)
    }

    /// Applies typed writes as one transaction.
    pub fn commit(&self, writes: &Transaction) -> Result<Report> {
        self.commit_with(writes, &Options::new())
    }

    /// [`Database::commit`], with options.
    pub fn commit_with(&self, writes: &Transaction, options: &Options) -> Result<Report> {
        let fingerprint = fingerprint::of("commit", options, |hasher| hasher.transaction(writes));
        self.write(fingerprint, options, &options.guard()?, |writing| writing.apply_steps(writes))
    }

    /// Imports data files as one transaction, each into the relation named by its stem.
    pub fn import(&self, files: &[impl AsRef<Path>]) -> Result<Report> {
        self.import_with(files, None, &ImportOptions::default(), &Options::new())
    }

    /// [`Database::import`], into `relation` if one is given, and with options.
    pub fn import_with(
        &self,
        files: &[impl AsRef<Path>],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        self.import_files(files.iter().map(DataFile::at), relation, import, options)
    }

    /// [`Database::import_with`], of files in memory: the name and the bytes of each.
    ///
    /// ```
    /// let (db, job) = (whilom::Database::memory(), ("job.csv", &b"person,company\nalice,acme\n"[..]));
    /// assert_eq!(db.import_bytes(&[job], None, &Default::default(), &Default::default())?.asserted, 1);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn import_bytes(
        &self,
        files: &[(&str, &[u8])],
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        self.import_files(files.iter().map(DataFile::holding), relation, import, options)
    }

    fn import_files<'a>(
        &self,
        files: impl Iterator<Item = DataFile<'a>>,
        relation: Option<&str>,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        let (guard, files) = (options.guard()?, whilom_import::files::by_relation(files, relation)?);
        let apply = |writing: &mut Writing, files: &BTreeMap<Name, Vec<DataFile>>| {
            files.iter().try_for_each(|(name, files)| writing.import(name, files, import))
        };
        if options.request_id.is_none() {
            return self.write(None, options, &guard, |writing| apply(writing, &files));
        }
        let each = files.iter().flat_map(|(name, files)| files.iter().map(move |file| (name, *file)));
        let contents: Vec<_> =
            each.map(|(name, file)| Ok((name, Contents::read(file, &guard)?))).collect::<Result<_>>()?;
        let fingerprint = fingerprint::of("import", options, |hasher| {
            hasher.import_options(import);
            contents.iter().for_each(|(name, file)| hasher.file(name, file, import));
        });
        let mut files = BTreeMap::<_, Vec<_>>::new();
        contents.iter().for_each(|(name, file)| files.entry(Name::clone(name)).or_default().push(file.file()));
        self.write(fingerprint, options, &guard, |writing| apply(writing, &files))
    }

    /// Asserts rows from memory as one transaction, as [`Database::import`] does a file's.
    pub fn load(&self, relation: &str, records: crate::Records) -> Result<Report> {
        self.load_with(relation, records, &ImportOptions::default(), &Options::new())
    }

    /// [`Database::load`], with options. Of `import`, it reads `valid_from`, `valid_to` and `skip_incomplete`.
    pub fn load_with(
        &self,
        relation: &str,
        records: crate::Records,
        import: &ImportOptions,
        options: &Options,
    ) -> Result<Report> {
        whilom_import::files::check_name(relation)?;
        let fingerprint =
            fingerprint::of("load", options, |hasher| hasher.text(relation).import_options(import).records(&records));
        self.write(fingerprint, options, &options.guard()?, |writing| {
            writing.load_records(&relation.into(), records, import)
        })
    }

    /// Answers one goal, with any local rules before it, about now. Never writes.
    pub fn query(&self, text: &str) -> Result<Answer> {
        self.query_with(text, &Options::new())
    }

    /// [`Database::query`], with options.
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        self.find_query(&reading, text, options)?.answer(&reading, options, &guard)
    }

    /// Answers a query with its counts and its [`Explanation`](crate::Explanation), in place of its rows.
    pub fn explain(&self, text: &str, options: &Options) -> Result<Answer> {
        self.query_with(text, &options.clone().explain().count())
    }

    /// Checks and plans a query, to be answered many times.
    pub fn prepare(&self, text: &str) -> Result<Prepared> {
        Prepared::new(self, text)
    }

    /// Holds one state of the store, so that several reads agree.
    pub fn snapshot(&self, as_of: impl Into<AsOf>) -> Result<Snapshot> {
        Ok(Snapshot { database: self.clone(), reading: self.reading(&Options::new().as_of(as_of))? })
    }

    /// The states that the options ask to read.
    pub(crate) fn reading(&self, options: &Options) -> Result<Reading> {
        Reading::new(self.0.store.snapshot()?, options.as_of, &self.0.clock)?.under(options)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn clock(&self) -> &dyn Fn() -> Time {
        &self.0.clock
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("backend", &self.0.store.backend()).finish_non_exhaustive()
    }
}
