//! The one trait over the backends: numbered blocks, read in snapshots and changed in atomic, durable batches.

mod memory;
#[cfg(feature = "redb")]
mod recent;
#[cfg(feature = "redb")]
mod redb;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use whilom_core::Result;

pub use self::memory::Memory;
#[cfg(feature = "redb")]
pub use self::redb::Redb;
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
}

/// One commit's contents, which later commits leave as they are.
pub trait KvRead: Send + Sync {
    /// The bytes under a key.
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>>;
}

/// The turn to write. Dropping it changes nothing.
pub trait KvWrite: Send {
    /// Applies all of a batch, durably, or none of it.
    fn commit(self: Box<Self>, batch: Batch) -> Result<()>;
}

/// Locks a mutex whose contents are whole at every step, so that a panic elsewhere does not matter.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
