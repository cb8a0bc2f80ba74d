//! Sharing one redb snapshot among reads that come in quick succession.
//!
//! A new snapshot takes five system calls, most of a point read's time. Every commit rewrites the file's header, so
//! one call that finds it unchanged shows that the last snapshot is still the latest.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use whilom_core::Result;

use crate::file::anchor::StoreFile;
use crate::kv::{KvRead, lock};

/// A snapshot is kept once this many have been taken with no write and no pause between them.
const RUN_LENGTH: u32 = 8;
const PAUSE: Duration = Duration::from_millis(1);

/// A kept snapshot stops other processes from using freed space again, so it is let go this soon.
const KEPT_FOR: Duration = Duration::from_millis(100);

/// Covers redb's header, with both of its commit slots.
type Header = [u8; 512];

/// The snapshot that is kept, if any.
#[derive(Default)]
pub struct SnapshotReuse(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    kept: Option<Kept>,
    /// When the last snapshot was taken, and how many came in a run before it.
    run: Option<(Instant, u32)>,
    has_timer: bool,
}

struct Kept {
    file: File,
    /// As it was before the snapshot was taken.
    header: Header,
    snapshot: Arc<dyn KvRead>,
}

impl SnapshotReuse {
    /// The latest snapshot of a file: the kept one, or else one from `take`.
    pub fn read(&self, file: &StoreFile, take: impl FnOnce() -> Result<Arc<dyn KvRead>>) -> Result<Arc<dyn KvRead>> {
        let mut state = lock(&self.0);
        if let Some(kept) = state.kept.as_ref().filter(|kept| header(&kept.file).as_ref() == Some(&kept.header)) {
            return Ok(kept.snapshot.clone());
        }
        let now = Instant::now();
        let run = state.run.filter(|(last, _)| now - *last < PAUSE).map_or(0, |(_, run)| (run + 1) % RUN_LENGTH);
        (state.kept, state.run) = (None, Some((now, run)));
        let file = (run + 1 == RUN_LENGTH).then(|| file.reopen(false).ok()).flatten();
        let Some((header, file)) = file.and_then(|file| Some((header(&file)?, file))) else {
            drop(state);
            return take();
        };
        let snapshot = take()?;
        state.has_timer = state.has_timer || self.start_timer();
        state.kept = state.has_timer.then(|| Kept { file, header, snapshot: snapshot.clone() });
        Ok(snapshot)
    }

    fn start_timer(&self) -> bool {
        let state = self.0.clone();
        let expire = move || {
            std::thread::sleep(KEPT_FOR);
            *lock(&state) = State::default();
        };
        std::thread::Builder::new().spawn(expire).is_ok()
    }

    /// Lets the kept snapshot go.
    pub fn forget(&self) {
        let mut state = lock(&self.0);
        (state.kept, state.run) = (None, None);
    }
}

impl Drop for SnapshotReuse {
    fn drop(&mut self) {
        self.forget();
    }
}

#[cfg(unix)]
fn header(file: &File) -> Option<Header> {
    let mut header = [0; _];
    std::os::unix::fs::FileExt::read_exact_at(file, &mut header, 0).ok().map(|()| header)
}

#[cfg(not(unix))]
fn header(_: &File) -> Option<Header> {
    None
}
