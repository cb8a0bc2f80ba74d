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

mod answer;
mod beliefs;
mod cache;
mod call;
mod catalog;
mod change;
mod clock;
mod constraints;
mod database;
mod dump;
mod erase;
mod execute;
mod explanation;
mod follow;
#[cfg_attr(target_family = "wasm", path = "host_wasm.rs")]
mod host;
mod inspect;
mod limits;
mod options;
pub mod output;
mod query;
mod report;
mod retry;
mod run;
mod scratchpad;
mod seeding;
mod shape;
mod snapshot;
mod state;
mod transaction;
mod verify;
pub mod why;
mod write;

use whilom_core::wording;

pub use answer::{Answer, Row, RowIter};
pub use database::{Backend, Database};
pub use dump::Carried;
#[cfg(not(target_family = "wasm"))]
pub use erase::shell_history_path;
pub use erase::{Erase, Erased, Erasure, Occurrence, Site};
pub use explanation::Explanation;
pub use follow::{Diff, History, Run, Watch};
#[cfg(target_family = "wasm")]
pub use host::{Clocks, set_clocks};
pub use inspect::{
    Changes, Column, ConstraintSchema, Graph, Lint, LogEntry, ProgramSchema, RelationSchema, Schema, Status,
};
pub use options::{AsOf, Options, When};
pub use query::Prepared;
pub use report::{BeliefChange, Check, Ended, NewRelation, Outcome, ProgramChange, Replaced, Report};
pub use run::{format, graph, run, run_on, run_with};
pub use scratchpad::{Scratchpad, UnstoredRule};
pub use seeding::{Seed, Seeding};
pub use snapshot::Snapshot;
pub use transaction::{Fact, Term, Transaction};
pub use verify::Verified;
pub use whilom_core::{
    Cancel, Duration, Error, ErrorCode, ErrorDetails, Interval, Name, Place, Result, Severity, SourceText, Time, Type,
    Validity, Value, Violation, Warning, with_heartbeat,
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
pub use whilom_import::Records;
#[doc(hidden)]
pub use whilom_import::files::holds_facts;
pub use whilom_import::{FileFormat, ImportOptions, read_text};
pub use whilom_lang::{TokenClass, awaited, render_error, render_warning, tokens};
#[cfg(not(target_family = "wasm"))]
pub use whilom_store::is_catching_panics;
