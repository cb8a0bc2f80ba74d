//! The `-shm` file: the index of the write-ahead log, which processes map into memory and take their locks on.

use std::fs::File;
use std::io;
use std::ops::Bound::{self, Excluded, Included};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use redb::StorageBackend;
use redb::backends::FileBackend;

use super::note::{Salt, read_if_there};
use crate::kv::lock;

/// SQLite maps the file in regions of this size.
const REGION: usize = 32 << 10;

/// Where SQLite's eight locks are. It never reads or writes these bytes, so they also hold [`WalIndex::salts`].
const LOCKS: usize = 120;

/// Whoever has the file open holds a shared lock on this byte.
const IN_USE: u64 = 128;

/// An open `-shm` file.
pub struct WalIndex {
    file: FileBackend,
    to_map: File,
    regions: Mutex<Vec<MmapRaw>>,
    /// For each of SQLite's locks, how many of this handle's connections share it, or -1 while one has it alone.
    holders: Mutex<[i32; 8]>,
}

impl WalIndex {
    /// Joins those who use the file. If there are none, it is emptied, and SQLite builds it again from the log.
    /// The first of whilom's handles to come sets [`Self::salts`] to `noted`.
    pub fn new(file: File, noted: Salt, is_first_handle: bool) -> io::Result<Self> {
        let (regions, holders) = Default::default();
        let index = Self { to_map: file.try_clone()?, file: FileBackend::new(file), regions, holders };
        let (start, end) = (Included(IN_USE), Included(IN_USE));
        let is_unused = index.file.try_lock_range(start, end)?;
        if is_unused {
            // Like SQLite, it keeps three bytes. ext4 writes a file out at its close if it was ever cut to none.
            index.file.set_len(3)?;
            index.file.unlock_range(start, end)?;
        }
        index.file.lock_shared_range(start, end)?;
        index.region(0, true)?;
        if is_unused || is_first_handle {
            index.set_salts([noted; 2]);
        }
        Ok(index)
    }

    /// Whether any process uses a `-shm` file.
    pub fn is_in_use(file: &FileBackend) -> io::Result<bool> {
        Ok(file.query_lock_range(Included(IN_USE), Included(IN_USE))?)
    }

    /// The later of [`Self::salts`], from a file that nobody uses.
    pub fn last_salt(file: &FileBackend) -> io::Result<Option<Salt>> {
        let mut salts = [0; 8];
        Ok(read_if_there(file, LOCKS as u64, &mut salts)?.then_some(u64::from_ne_bytes(salts) as Salt))
    }

    /// The address of a region, which lasts as long as `self`. It is null past the end of the file, unless `extend`.
    pub fn region(&self, number: usize, extend: bool) -> io::Result<*mut u8> {
        let mut regions = lock(&self.regions);
        while regions.len() <= number {
            let (start, length) = ((regions.len() * REGION) as u64, self.file.len()?);
            if length < start + REGION as u64 {
                if !extend {
                    return Ok(std::ptr::null_mut());
                }
                // A byte in each page takes the room now. On a full disk, a write through the mapping would be a signal.
                let ends = (start + 4095..start + REGION as u64).step_by(4096);
                ends.filter(|end| *end >= length).try_for_each(|end| self.file.write(end, &[0]))?;
            }
            regions.push(MmapOptions::new().offset(start).len(REGION).map_raw(&self.to_map)?);
        }
        Ok(regions[number].as_mut_ptr())
    }

    /// The salt that the store's note should have. The two differ only while a writer changes it, from the first.
    pub fn salts(&self) -> [Salt; 2] {
        let salts = self.shared_word().load(Ordering::SeqCst);
        [(salts >> 32) as Salt, salts as Salt]
    }

    pub fn set_salts(&self, [earlier, later]: [Salt; 2]) {
        self.shared_word().store(u64::from(earlier) << 32 | u64::from(later), Ordering::SeqCst);
    }

    #[allow(unsafe_code)]
    fn shared_word(&self) -> &AtomicU64 {
        let region = lock(&self.regions)[0].as_mut_ptr();
        // SAFETY: `new` mapped the first region, and it stays mapped while `self` lives. The word is inside it, aligned,
        // and only ever used atomically.
        unsafe { AtomicU64::from_ptr(region.add(LOCKS).cast()) }
    }

    /// Takes some of SQLite's locks for one connection, and returns whether they were free. A shared lock is one slot.
    pub fn try_lock(&self, slots: Range<usize>, is_exclusive: bool) -> io::Result<bool> {
        let (mut holders, (start, end)) = (lock(&self.holders), bytes(&slots));
        let holders = &mut holders[slots];
        let is_taken = match holders[0] {
            _ if is_exclusive => holders.iter().all(|count| *count == 0) && self.file.try_lock_range(start, end)?,
            0 => self.file.try_lock_shared_range(start, end)?,
            count => count > 0,
        };
        if is_taken {
            holders.fill(if is_exclusive { -1 } else { holders[0] + 1 });
        }
        Ok(is_taken)
    }

    /// Releases what one call of [`Self::try_lock`] took.
    pub fn unlock(&self, slots: Range<usize>) -> io::Result<()> {
        let (mut holders, (start, end)) = (lock(&self.holders), bytes(&slots));
        let left = (holders[slots.start] - 1).max(0);
        if left == 0 {
            self.file.unlock_range(start, end)?;
        }
        holders[slots].fill(left);
        Ok(())
    }
}

/// A child process may have a copy of the descriptor, so closing it would not release its locks.
impl Drop for WalIndex {
    fn drop(&mut self) {
        drop(self.file.close());
    }
}

fn bytes(slots: &Range<usize>) -> (Bound<u64>, Bound<u64>) {
    (Included((LOCKS + slots.start) as u64), Excluded((LOCKS + slots.end) as u64))
}
