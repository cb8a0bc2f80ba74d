//! Putting another history in the place of a store's own, and wiping the old one from its file.
//!
//! All of it happens in the one file, by commits that every process sees as it sees any other.

use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result};

use crate::kv::KvWrite;
use crate::layout::Head;
use crate::{Replay, Store, View};

/// How long to pause between two looks for readers.
const PAUSE: Duration = Duration::from_millis(2);

/// Once the commit is made, giving up saves the caller nothing, so the wipe waits at least this long.
const LEAST_WIPE_WAIT: Duration = Duration::from_millis(500);

impl Store {
    /// Replaces the history, in one commit, with the one that `retell` replays from a view of it. That must end in an
    /// erasure. Waits up to `wait` for other writers, and then for the snapshots that are open to end.
    pub fn rewrite<'g, T>(
        &self,
        wait: Duration,
        guard: &'g Guard,
        retell: impl FnOnce(&View, &mut Replay<'g>) -> Result<T>,
    ) -> Result<T> {
        let turn = self.wait_until_alone(wait, guard)?;
        let view = self.snapshot()?;
        let mut replay = Replay::new(view.last_statement(), guard)?;
        let told = retell(&view, &mut replay)?;
        let (head, mut batch) = replay.into_blocks()?;
        drop(view);
        guard.check(0)?;
        batch.push((Head::BLOCK, Some(Head { needs_wipe: true, ..head }.encode())));
        batch.sort_unstable_by_key(|(id, _)| *id);
        turn.replace(batch)?;
        self.finish_erasure(wait.max(LEAST_WIPE_WAIT)).map(|()| told).map_err(|mut error| {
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
        let turn = self.wait_until_alone(wait, &guard)?;
        if !head()?.needs_wipe {
            return Ok(());
        }
        drop(turn);
        self.kv().compact(wait)?;
        let turn = self.wait_until_alone(wait, &guard)?;
        turn.wipe()?;
        let head = head()?;
        // A later erasure has its own wipe to make.
        let needs_wipe = head.needs_wipe && head.erasure_tx != erasure_tx;
        turn.commit(vec![(Head::BLOCK, Some(Head { needs_wipe, ..head }.encode()))])
    }

    /// The turn to write, once every snapshot that was open at the start has ended.
    fn wait_until_alone(&self, wait: Duration, guard: &Guard) -> Result<Box<dyn KvWrite>> {
        self.wait_for_turn(wait, guard)?.commit(Vec::new())?;
        let (turn, mut waited) = (self.wait_for_turn(wait, guard)?, Duration::ZERO);
        while turn.has_earlier_readers()? {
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
        Ok(turn)
    }
}
