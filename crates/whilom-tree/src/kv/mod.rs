//! The one trait over the backends: numbered blocks, read in snapshots and changed in atomic, durable batches.

mod memory;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result};

pub use self::memory::Memory;

/// The shortest and longest pause between two tries for the write lock.
const PAUSES: (Duration, Duration) = (Duration::from_micros(50), Duration::from_millis(1));

/// What keeps a store's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// A redb file.
    Redb,
    /// An SQLite file.
    Sqlite,
    /// This process's memory.
    Memory,
}

/// New contents for some keys, in order of key. `None` removes one.
pub type Batch = Vec<(u64, Option<Vec<u8>>)>;

/// A backend: a map from block numbers to bytes.
///
/// Any number of readers each hold a snapshot, from [`Kv::read`]. One writer at a time holds the write lock, and ends
/// by committing one [`Batch`]: `kv.lock_for_writing(wait, guard)?.commit(vec![(7, Some(bytes))])`.
pub trait Kv: Send + Sync {
    /// The latest commit, of any process.
    fn read(&self) -> Result<Arc<dyn KvRead>>;

    /// The write lock, or `None` while another writer has it.
    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>>;

    /// Lets go of what it has open, once its snapshots and writers have ended. The next call opens it again.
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

impl dyn Kv + '_ {
    /// The write lock, after waiting up to `wait` for another writer (then `busy`).
    pub fn lock_for_writing(&self, wait: Duration, guard: &Guard) -> Result<Box<dyn KvWrite>> {
        let (mut waited, mut pause) = (Duration::ZERO, PAUSES.0);
        loop {
            guard.check(0)?;
            if let Some(write_lock) = self.try_write()? {
                return Ok(write_lock);
            }
            if waited >= wait {
                let message = format!("another writer has held the store for more than {wait:?}; try again later");
                return Err(Error::new(ErrorCode::Busy, message));
            }
            std::thread::sleep(pause);
            waited += pause;
            pause = (pause * 2).min(PAUSES.1);
        }
    }

    /// Commits blocks, in any order, to a backend that nothing else writes.
    pub fn commit(&self, mut batch: Batch, guard: &Guard) -> Result<()> {
        batch.sort_unstable_by_key(|(id, _)| *id);
        self.lock_for_writing(Duration::MAX, guard)?.commit(batch)
    }
}

/// One commit's contents, which later commits leave as they are.
pub trait KvRead: Send + Sync {
    /// The bytes under a key.
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>>;
}

/// The write lock. Dropping it changes nothing.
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
