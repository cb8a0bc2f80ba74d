//! One state of the store, held for several reads.

use whilom_core::{Error, ErrorCode, Result};

use crate::call::reading::Reading;
use crate::{Answer, AsOf, Database, Options};

/// One state of a store, which later commits do not change. Its `now` is fixed when it is taken.
///
/// While it lives, an erasure waits for it, and an SQLite store's log grows with each commit.
///
/// ```
/// let db = whilom::Database::memory();
/// db.execute("member(alice).")?;
/// let before = db.snapshot(whilom::AsOf::Latest)?;
/// db.execute("member(bob).")?;
/// assert_eq!((before.query("member(P)")?.len(), db.query("member(P)")?.len()), (1, 2));
/// # Ok::<(), whilom::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) database: Database,
    pub(crate) reading: Reading,
}

impl Snapshot {
    /// The transaction that it reads.
    pub fn tx(&self) -> u64 {
        self.reading.view().tx()
    }

    /// As [`Database::query`].
    pub fn query(&self, text: &str) -> Result<Answer> {
        self.query_with(text, &Options::new())
    }

    /// As [`Database::query_with`], but for `as_of`, which the snapshot has settled.
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        if options.as_of != AsOf::Latest {
            let message = format!("this snapshot is as of transaction {}: take another for another `as_of`", self.tx());
            return Err(Error::new(ErrorCode::Input, message));
        }
        let guard = options.guard()?;
        let reading = self.reading.clone().under(options)?;
        self.database.find_query(&reading, text, options)?.answer(&self.database, &reading, options, &guard)
    }
}
