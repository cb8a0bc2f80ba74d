//! Replacing a store's history, and wiping the old one from its file.
//!
//! All of it happens in the one file, by commits that every process sees as it sees any other.

use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result};
use whilom_tree::kv::KvWrite;

use crate::layout::Head;
use crate::{Replay, Store, View};

/// How long to pause between two looks for readers.
const PAUSE: Duration = Duration::from_millis(2);

/// Once the commit is made, giving up saves the caller nothing, so the wipe waits at least this long.
const LEAST_WIPE_WAIT: Duration = Duration::from_millis(500);

impl Store {
    /// Replaces the history, in one commit, with the one that `fill` replays from a view of it. That must end in an
    /// erasure. Waits up to `wait` for other writers, and then for the snapshots that are open to end.
    pub fn rewrite<'g, T>(
        &self,
        wait: Duration,
        guard: &'g Guard,
        fill: impl FnOnce(&View, &mut Replay<'g>) -> Result<T>,
    ) -> Result<T> {
        let write_lock = self.wait_for_readers(wait, guard)?;
        let view = self.snapshot()?;
        let mut replay = Replay::new(None, view.last_statement(), guard)?;
        if view.indexes_everything()? {
            replay.index_everything()?;
        }
        let filled = fill(&view, &mut replay)?;
        replay.writer().map_or(Ok(()), |writer| writer.keep_embeddings(&view))?;
        let (head, batch) = replay.into_blocks()?;
        drop(view);
        guard.check(0)?;
        write_lock.replace(Head { needs_wipe: true, ..head }.with_blocks(batch))?;
        self.finish_erasure(wait.max(LEAST_WIPE_WAIT)).map(|()| filled).map_err(|mut error| {
            error.message = format!(
                "transaction {} has erased the statements, but their bytes may still be in the file, because {}. \
                 The next open of the store wipes them",
                head.tx, error.message
            );
            error
        })
    }

    /// Wipes the file, if an erasure has not done so yet.
    pub(crate) fn finish_erasure(&self, wait: Duration) -> Result<()> {
        let (guard, head) = (Guard::default(), || self.snapshot().map(|view| view.latest.head));
        let Head { needs_wipe: true, erasure_tx, .. } = head()? else { return Ok(()) };
        let write_lock = self.wait_for_readers(wait, &guard)?;
        if !head()?.needs_wipe {
            return Ok(());
        }
        drop(write_lock);
        self.kv().compact(wait)?;
        let write_lock = self.wait_for_readers(wait, &guard)?;
        write_lock.wipe()?;
        let head = head()?;
        // A later erasure has its own wipe to make.
        let needs_wipe = head.needs_wipe && head.erasure_tx != erasure_tx;
        write_lock.commit(Head { needs_wipe, ..head }.with_blocks(Vec::new()))
    }

    /// The write lock, once every snapshot that was open at the start has ended.
    fn wait_for_readers(&self, wait: Duration, guard: &Guard) -> Result<Box<dyn KvWrite>> {
        self.lock_for_writing(wait, guard)?.commit(Vec::new())?;
        let (write_lock, mut waited) = (self.kv().lock_for_writing(wait, guard)?, Duration::ZERO);
        while write_lock.has_earlier_readers()? {
            guard.check(0)?;
            if waited >= wait {
                let message = format!(
                    "a reader has held a snapshot of the store for more than {wait:?}; let it finish, or close it"
                );
                return Err(Error::new(ErrorCode::Busy, message));
            }
            std::thread::sleep(PAUSE);
            waited += PAUSE;
        }
        Ok(write_lock)
    }
}
