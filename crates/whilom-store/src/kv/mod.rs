//! The one trait over the backends: numbered blocks, read in snapshots and changed in atomic, durable batches.

#[cfg(any(feature = "redb", feature = "sqlite"))]
pub mod file;
mod memory;
#[cfg(feature = "redb")]
mod redb;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use whilom_core::Result;

pub use self::memory::Memory;
#[cfg(feature = "redb")]
pub use self::redb::{Redb, is_catching_panics};
#[cfg(feature = "sqlite")]
pub use self::sqlite::Sqlite;

/// New contents for some keys, in order of key. `None` removes one.
pub type Batch = Vec<(u64, Option<Vec<u8>>)>;

/// An ordered map from numbers to bytes.
pub trait Kv: Send + Sync {
    /// The latest commit, of any process.
    fn read(&self) -> Result<Arc<dyn KvRead>>;

    /// The turn to write, or `None` while another writer has it.
    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>>;

    /// Lets go of what it has open, once its snapshots and writers have ended. The next call opens it again.
    #[cfg(any(feature = "redb", feature = "sqlite"))]
    fn close(&self) {}

    /// Fails as `corrupt` if the backend's own structures are not sound.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Gives back the room that the blocks do not need, waiting up to `wait` for others. With [`KvWrite::wipe`] after
    /// it, no byte of an earlier commit is left.
    fn compact(&self, _wait: Duration) -> Result<()> {
        Ok(())
    }
}

/// One commit's contents, which later commits leave as they are.
pub trait KvRead: Send + Sync {
    /// The bytes under a key.
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>>;
}

/// The turn to write. Dropping it changes nothing.
pub trait KvWrite: Send {
    /// Applies all of a batch, durably, or none of it. An empty one is a commit too.
    fn commit(self: Box<Self>, batch: Batch) -> Result<()>;

    /// The same, in the place of all that there was.
    fn replace(self: Box<Self>, batch: Batch) -> Result<()>;

    /// Whether any process has a snapshot of an earlier commit than the latest.
    fn has_earlier_readers(&self) -> Result<bool>;

    /// Zeroes the free space that [`Kv::compact`] leaves. There must be no earlier readers.
    fn wipe(&self) -> Result<()> {
        Ok(())
    }
}

/// Locks a mutex whose contents are whole at every step, so that a panic elsewhere does not matter.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
