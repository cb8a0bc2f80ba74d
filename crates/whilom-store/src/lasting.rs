//! Snapshots that may be held for long, without making a redb file grow.
//!
//! While any snapshot is open, redb uses no page again that a later commit frees, and each commit frees about fifteen.
//! Yet most commits change only blocks that the snapshot never had. So a lasting snapshot keeps moving to a recent
//! commit, and copies into memory just those of its own blocks that have changed on the way.

use std::process;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use whilom_core::Result;
use whilom_tree::changed_blocks;
use whilom_tree::kv::{Kv, KvRead, lock};

use crate::layout::Head;

/// How long to pause between two looks for commits: after one that found some, and after one that found none.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(50));

/// A snapshot that would have to copy more than this stays where it is, and the file grows instead.
const MOST_COPIED: usize = 64 << 20;

/// The lasting snapshots of one store. A thread moves them on for as long as there are any.
#[derive(Clone, Default)]
pub struct Followers(Arc<Mutex<Vec<Arc<Shared>>>>);

/// What a snapshot shares with that thread. Both parts are taken when the snapshot ends, so the thread never keeps a
/// store open.
struct Shared {
    blocks: Mutex<Option<Blocks>>,
    /// `None` too once the snapshot cannot move any further.
    follower: Mutex<Option<Follower>>,
}

struct Blocks {
    /// Those of the snapshot's blocks that `recent` has no more.
    copied: HashMap<u64, Vec<u8>>,
    recent: Arc<dyn KvRead>,
}

struct Follower {
    kv: Arc<dyn Kv>,
    /// The greatest number of a block of the snapshot.
    last_block: u64,
    /// The commit that it reads from, and the one to move to.
    recent: Commit,
    next: Option<Commit>,
    copied_bytes: usize,
}

type Commit = (Arc<dyn KvRead>, Head);

struct Lasting {
    shared: Arc<Shared>,
    /// A child of `fork` has no such thread, and may have inherited its locks.
    process: u32,
}

impl Followers {
    /// A lasting snapshot with the same blocks as an ordinary one.
    pub fn follow(&self, kv: Arc<dyn Kv>, snapshot: Arc<dyn KvRead>, head: Head) -> Arc<dyn KvRead> {
        let blocks = Blocks { copied: HashMap::from_iter([(Head::BLOCK, head.encode())]), recent: snapshot.clone() };
        let follower =
            Follower { kv, last_block: head.root.last_id, recent: (snapshot, head), next: None, copied_bytes: 0 };
        let shared = Arc::new(Shared { blocks: Some(blocks).into(), follower: Some(follower).into() });
        let (mut all, own) = (lock(&self.0), self.clone());
        if !all.is_empty() || std::thread::Builder::new().spawn(move || own.run()).is_ok() {
            all.push(shared.clone());
        }
        Arc::new(Lasting { shared, process: process::id() })
    }

    fn run(&self) {
        let mut pause = PAUSES.0;
        loop {
            std::thread::sleep(pause);
            let started = Instant::now();
            // However many snapshots there are, they take a small share of one processor.
            pause = if self.advance() { PAUSES.0 } else { PAUSES.1 }.max(4 * started.elapsed());
            let mut all = lock(&self.0);
            all.retain(|shared| shared.follower.try_lock().map_or(true, |follower| follower.is_some()));
            if all.is_empty() {
                return;
            }
        }
    }

    /// Moves each snapshot one step on, and returns whether there had been a commit.
    pub fn advance(&self) -> bool {
        let (all, mut has_moved) = (lock(&self.0).clone(), false);
        for shared in all {
            let mut follower = lock(&shared.follower);
            match follower.as_mut().and_then(|follower| follower.advance(&shared.blocks)) {
                Some(moved) => has_moved |= moved,
                None => *follower = None,
            }
        }
        has_moved
    }
}

impl Follower {
    /// Whether there had been a commit; or `None` if the snapshot must stay where it is. Any fault is then left for a
    /// read to report.
    ///
    /// It moves only to a commit that a later transaction has followed. So an erasure, which waits for the readers of
    /// all commits before its own start, goes on waiting for this one.
    fn advance(&mut self, blocks: &Mutex<Option<Blocks>>) -> Option<bool> {
        let latest = self.kv.read().ok()?;
        let head = Head::block(&*latest).and_then(|block| Head::decode(&block)).ok()?;
        if head.erasure_tx != self.recent.1.erasure_tx {
            return None;
        } else if head.tx == self.next.as_ref().unwrap_or(&self.recent).1.tx {
            return Some(false);
        }
        let Some(next) = self.next.replace((latest, head)) else { return Some(true) };
        let room = MOST_COPIED.saturating_sub(self.copied_bytes);
        let changed = changed_blocks((&*self.recent.0, self.recent.1.root), &*next.0, room).ok()??;
        let mut blocks = lock(blocks);
        let Blocks { copied, recent } = blocks.as_mut()?;
        for (id, block) in changed.into_iter().filter(|(id, _)| *id <= self.last_block) {
            copied.entry(id).or_insert_with(|| {
                self.copied_bytes += block.len();
                block
            });
        }
        *recent = next.0.clone();
        drop(blocks);
        self.recent = next;
        Some(true)
    }
}

impl KvRead for Lasting {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        if process::id() != self.process {
            return Err(whilom_tree::file::after_fork());
        }
        let recent = match &*lock(&self.shared.blocks) {
            Some(blocks) if let Some(block) = blocks.copied.get(&key) => return Ok(Some(block.clone())),
            Some(blocks) => blocks.recent.clone(),
            None => return Ok(None),
        };
        recent.get(key)
    }
}

impl Drop for Lasting {
    fn drop(&mut self) {
        if process::id() == self.process {
            drop(lock(&self.shared.follower).take());
            drop(lock(&self.shared.blocks).take());
        }
    }
}
