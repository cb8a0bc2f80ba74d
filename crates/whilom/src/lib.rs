//! A bitemporal Datalog engine in one redb or SQLite file.
//!
//! Every fact holds on a set of instants, rules derive what holds when, and every past state of the store can be read.
//!
//! ```
//! use whilom::{Database, Options, Time};
//!
//! let db = Database::memory();
//! db.execute(
//!     "job(alice, acme) from 2020-01-01.
//!      job(bob, acme) from 2021-03-01.
//!      program org { colleague(A, B) :- job(A, C), job(B, C), A != B. }",
//! )?;
//! db.execute("retract job(alice, acme) from 2022-06-01.")?;
//!
//! // A goal is about now, unless it is asked otherwise.
//! assert!(db.query("colleague(alice, Who)")?.is_empty());
//!
//! let answer = db.query_with("colleague($p, Who)", &Options::new().param("p", "alice").ever())?;
//! let row = answer.row(0).unwrap();
//! assert_eq!(row.get("Who"), Some("bob".into()));
//! assert_eq!(row.intervals()[0].to, Time::parse("2022-06-01").unwrap());
//!
//! // Before the retraction, the store believed that they still were colleagues.
//! assert_eq!(db.query_with("colleague(alice, Who)", &Options::new().as_of(1))?.len(), 1);
//! # Ok::<(), whilom::Error>(())
//! ```
//!
//! Each verb has a short form, and one ending in `_with` that takes [`Options`].

mod call;
mod change;
mod follow;
pub mod front_end;
#[cfg_attr(not(target_family = "wasm"), path = "host/native.rs")]
#[cfg_attr(target_family = "wasm", path = "host/wasm.rs")]
mod host;
mod keep;
mod meaning;
mod options;
pub mod output;
mod read;
pub mod why;
mod write;

use std::fmt;
use std::sync::Arc;

use whilom_core::wording;
pub use whilom_core::{
    Cancel, Decimal, Duration, Error, ErrorCode, ErrorDetails, Interval, List, Name, ParseDecimalError, Place, Result,
    Severity, SourceText, Time, Type, Validity, Value, Violation, Warning,
};
pub use whilom_engine::{RuleProfile, StepProfile};
/// ```
/// use whilom::{Database, Records, Time};
///
/// let mut jobs = Records::named(["person", "company", "valid_from"]);
/// jobs.push_str(0, "alice")?;
/// jobs.push_str(1, "acme")?;
/// jobs.push(2, &Time::parse("2020-01-01").unwrap().into())?;
/// assert_eq!(Database::memory().load("job", jobs)?.asserted, 1);
/// # Ok::<(), whilom::Error>(())
/// ```
#[cfg(feature = "arrow")]
pub use whilom_import::ArrowReader;
pub use whilom_import::Records;
pub use whilom_import::{FileFormat, ImportOptions, SnapshotAt};
use whilom_lang::RuleSet;
pub use whilom_lang::{render_error, render_warning};
#[cfg(not(target_family = "wasm"))]
pub use whilom_store::is_catching_panics;
use whilom_store::{Store, Tx, View};

pub use self::call::answer::{Answer, Row, RowIter};
use self::call::cache::{Cache, Version};
pub use self::call::explanation::Explanation;
use self::call::reading::Reading;
pub use self::call::schema::{Column, ConstraintSchema, LogEntry, ProgramSchema, RelationSchema, Schema, Status};
pub use self::follow::{Diff, History, Run, Watch};
#[cfg(target_family = "wasm")]
pub use self::host::{Clocks, set_clocks};
#[cfg(not(target_family = "wasm"))]
pub use self::keep::shell_history_path;
pub use self::keep::{Backend, Carried, Erase, Erased, Erasure, Occurrence, Site, Verified};
pub use self::meaning::{Indexed, Model};
pub use self::options::{AsOf, Options, When};
pub use self::read::{
    About, Changes, Graph, Hit, Known, Lint, Prepared, Recall, SampleRow, Scratchpad, Snapshot, UnstoredRule, format,
    graph, run, run_on, run_with,
};
pub use self::write::report::{
    Amended, BeliefChange, Check, Ended, NewRelation, Outcome, ProgramChange, Replaced, Report, Rewrite, United,
};
pub use self::write::seeding::{Seed, Seeding};
pub use self::write::transaction::{Fact, Term, Transaction};

/// A store. Clones share it, any thread may use one, and other processes may open the same file.
#[derive(Clone)]
pub struct Database(Arc<Shared>);

struct Shared {
    store: Store,
    caches: Arc<Caches>,
    clock: Arc<dyn Fn() -> Time + Send + Sync>,
}

/// What the handles on one store work out only once. Only committed states are ever given to it.
#[derive(Default)]
struct Caches {
    rules: Cache<Tx, RuleSet>,
    plans: Cache<Version, Arc<read::Plans>>,
    duties: Cache<Tx, Arc<write::Duties>>,
    offers: call::offers::Ration,
}

impl Database {
    /// An empty store that lasts as long as its handles.
    pub fn memory() -> Self {
        Self::new(Store::memory())
    }

    fn new(store: Store) -> Self {
        Self(Arc::new(Shared { store, caches: Arc::default(), clock: Arc::new(host::now) }))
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
        let clock = Arc::new(move || clock().clamp(Time::FIRST, Time::LAST));
        Self(Arc::new(Shared { store: self.0.store.clone(), caches: self.0.caches.clone(), clock }))
    }

    /// The states that the options ask to read.
    fn reading(&self, options: &Options) -> Result<Reading> {
        Reading::new(self.0.store.snapshot()?, options.as_of, &*self.0.clock)?.under(options)
    }

    /// The same for a call that may take long, or whose caller decides how long.
    fn lasting_reading(&self, options: &Options) -> Result<Reading> {
        Reading::new(self.0.store.lasting_snapshot()?, options.as_of, &*self.0.clock)?.under(options)
    }

    fn store(&self) -> &Store {
        &self.0.store
    }

    /// The stored programs of a state.
    fn rules(&self, view: &View) -> Result<RuleSet> {
        self.0.caches.rules.get_or_make(Version::of(view)?, || call::catalog::load_rules(view))
    }

    fn clock(&self) -> &dyn Fn() -> Time {
        &*self.0.clock
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("backend", &self.0.store.backend()).finish_non_exhaustive()
    }
}
