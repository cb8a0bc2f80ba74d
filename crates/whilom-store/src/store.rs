//! A store, and its snapshots and writers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result, Time};

use crate::bytes::damaged;
use crate::kv::{Batch, Kv, KvRead, KvWrite, Memory, lock};
use crate::layout::Head;
use crate::tree::{Cache, Tree};
use crate::view::Latest;
use crate::{Backend, View, Writer};

/// The shortest and longest pause between two tries for the turn to write.
const PAUSES: (Duration, Duration) = (Duration::from_micros(50), Duration::from_millis(1));

/// One store. Clones share it, and so may threads and other processes.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    backend: Backend,
    kv: Box<dyn Kv>,
    cache: Arc<Cache>,
    /// The last head that was read, and what has been learnt under it.
    latest: Mutex<Option<(Vec<u8>, Arc<Latest>)>>,
}

impl Store {
    pub(crate) fn new(backend: Backend, kv: Box<dyn Kv>) -> Self {
        Self(Arc::new(Shared { backend, kv, cache: Arc::default(), latest: Mutex::default() }))
    }

    /// An empty store in memory.
    pub fn memory() -> Self {
        Self::new(Backend::Memory, Box::new(Memory::new(Head::first_batch())))
    }

    /// What keeps its bytes.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// A view of the latest transaction, which later commits do not change. While it is held, the space that they
    /// free is not used again.
    pub fn snapshot(&self) -> Result<View> {
        self.snapshot_and_blocks().map(|(_, view)| view)
    }

    #[inline]
    pub(crate) fn snapshot_and_blocks(&self) -> Result<(Arc<dyn KvRead>, View)> {
        let blocks = self.0.kv.read()?;
        let head = blocks.get(Head::BLOCK)?.ok_or_else(|| damaged("its head is missing"))?;
        let mut known = lock(&self.0.latest);
        let latest = match &*known {
            Some((known, latest)) if *known == head => latest.clone(),
            _ => {
                let latest = Arc::new(Latest::new(Head::decode(&head)?, false));
                known.insert((head, latest)).1.clone()
            }
        };
        drop(known);
        Ok((blocks.clone(), View::new(Tree::new(blocks, self.0.cache.clone(), latest.head.root), latest)))
    }

    /// Opens the next transaction, waiting up to `wait` for another writer (then `busy`). `clock` is read once the
    /// turn has come.
    pub fn writer<'g>(&self, clock: &dyn Fn() -> Time, wait: Duration, guard: &'g Guard) -> Result<Writer<'g>> {
        let turn = self.wait_for_turn(wait, guard)?;
        Ok(Writer::new(turn, self.snapshot()?, clock(), guard))
    }

    pub(crate) fn kv(&self) -> &dyn Kv {
        &*self.0.kv
    }

    /// Commits blocks to a store that nothing else writes.
    pub(crate) fn commit(&self, mut batch: Batch, guard: &Guard) -> Result<()> {
        batch.sort_unstable_by_key(|(id, _)| *id);
        self.wait_for_turn(Duration::MAX, guard)?.commit(batch)
    }

    pub(crate) fn wait_for_turn(&self, wait: Duration, guard: &Guard) -> Result<Box<dyn KvWrite>> {
        let (mut waited, mut pause) = (Duration::ZERO, PAUSES.0);
        loop {
            guard.check(0)?;
            if let Some(turn) = self.0.kv.try_write()? {
                return Ok(turn);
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
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Store").field(&self.0.backend).finish()
    }
}
