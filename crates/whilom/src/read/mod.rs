//! Asking: goals, proofs, and what a store says of itself. Nothing here commits.

mod about;
mod inspect;
pub(crate) mod query;
mod recall;
mod run;
mod scratchpad;
mod shape;
mod snapshot;

pub use self::about::{About, Known};
pub use self::inspect::{Changes, Graph, Lint, SampleRow};
pub(crate) use self::query::Plans;
pub use self::query::Prepared;
pub use self::recall::{Hit, Recall};
pub use self::run::{format, graph, run, run_on, run_with};
pub use self::scratchpad::{Scratchpad, UnstoredRule};
pub use self::snapshot::Snapshot;
use crate::{Answer, AsOf, Database, Options, Result};

impl Database {
    /// Answers one goal, with any local rules before it, about now. Never writes.
    pub fn query(&self, text: &str) -> Result<Answer> {
        self.query_with(text, &Options::new())
    }

    /// [`Database::query`], with options.
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        self.find_query(&reading, text, options)?.answer(self, &reading, options, &guard)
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
        Ok(Snapshot { database: self.clone(), reading: self.lasting_reading(&Options::new().as_of(as_of))? })
    }
}
