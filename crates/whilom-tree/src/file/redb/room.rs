//! Giving back the room that a redb file took while a reader kept it from using its pages again.
//!
//! redb uses such pages later, but shortens a file only where its end is free, and the latest pages lie there. Its
//! compaction moves them down, by commits that are as safe as any. Other processes wait while it runs.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redb::{CompactionMode, ReadableDatabase, ReadableTable, TableDefinition, TableError};
use whilom_core::Result;

use super::audit::{PAGE, PageRange};
use super::panics::catch_panics;
use super::{Redb, Writable};
use crate::kv::lock;

/// redb doubles a file when it is full, and a commit may replace every block. A file is too long only past that.
const MOST_TIMES_NEEDED: u64 = 4;
const SLACK_BYTES: u64 = 2 << 20;

/// Compacting reads every page, which for more blocks than this would keep others waiting for seconds.
const MOST_BLOCKS: u64 = 1 << 18;

/// A handle compacts at most once in this time, since readers may soon make the file grow again.
const PAUSE: Duration = Duration::from_secs(1);

/// How long a commit waits for the compaction after it, which another process's writer may have got ahead of.
const WAIT: Duration = Duration::from_secs(5);

/// The file's length after a compaction that left it too long, as its blocks fill more than a page each. Few files have
/// this table.
const COMPACTED: TableDefinition<(), u64> = TableDefinition::new("whilom compacted");

/// When a handle last compacted.
#[derive(Default)]
pub struct LastCompaction(Mutex<Option<Instant>>);

fn is_too_long(length: u64, needed: u64) -> bool {
    length > needed.saturating_mul(MOST_TIMES_NEEDED).saturating_add(SLACK_BYTES)
}

impl Redb {
    /// Compacts the file if it is far longer than its blocks need, and nobody reads it. A failure leaves it as long as
    /// it was, and is nothing to the commit that has been made.
    pub(super) fn give_room_back(self: &Arc<Self>, writable: &Writable, blocks: u64) {
        let mut last = lock(&self.last_compaction.0);
        let is_due = blocks <= MOST_BLOCKS && last.is_none_or(|last| last.elapsed() >= PAUSE);
        if !is_due || !self.wants_compacting(writable, blocks).unwrap_or(false) {
            return;
        }
        *last = Some(Instant::now());
        drop(last);
        let (own, (done, ended)) = (self.clone(), channel::<()>());
        let compact = move || {
            drop(own.compact_soundly(blocks));
            drop((own, done));
        };
        if std::thread::Builder::new().spawn(compact).is_ok() {
            ended.recv_timeout(WAIT).ok();
        }
    }

    fn wants_compacting(&self, writable: &Writable, blocks: u64) -> Result<bool> {
        let length = writable.audit.file_length()?;
        if !is_too_long(length, blocks * PAGE) {
            return Ok(false);
        }
        self.reuse.forget();
        let compacted = || match writable.database.get()?.begin_read()?.open_table(COMPACTED) {
            Err(TableError::TableDoesNotExist(_)) => Ok(0),
            table => Ok(table?.get(())?.map_or(0, |length| length.value())),
        };
        Ok(!writable.audit.has_earlier_readers()? && is_too_long(length, catch_panics(compacted)?))
    }

    /// Checks every page first, since a commit through a damaged one could write over sound ones.
    fn compact_soundly(&self, blocks: u64) -> Result<()> {
        let mut writable = Writable::open(&self.file, &self.lineage, &self.opener)?;
        self.snapshot().and_then(|_held| writable.audit.check_blocks(PageRange::All))?;
        catch_panics(|| Ok(writable.database.get_mut()?.compact(CompactionMode::Balanced)?))?;
        let length = writable.audit.file_length()?;
        // The next commit may double it.
        if is_too_long(2 * length, blocks * PAGE) {
            catch_panics(|| {
                let transaction = writable.database.get()?.begin_write()?;
                transaction.open_table(COMPACTED)?.insert((), length)?;
                Ok(transaction.commit()?)
            })?;
        }
        Ok(())
    }
}
