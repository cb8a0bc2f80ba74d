//! Blocks in memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use whilom_core::Result;

use super::{Batch, Kv, KvRead, KvWrite, lock};

const SHELF: usize = 128;

type Shelf = [Option<Arc<Vec<u8>>>; SHELF];

/// Blocks by number, in shelves, so that a commit copies only the shelves that it changes. Beside them is what all
/// the copies share, and so counts them.
#[derive(Clone, Default)]
struct Blocks(Vec<Arc<Shelf>>, Arc<()>);

impl Blocks {
    fn apply(&mut self, batch: Batch) {
        for (key, block) in batch {
            let (shelf, place) = (key as usize / SHELF, key as usize % SHELF);
            if shelf >= self.0.len() {
                self.0.resize(shelf + 1, Arc::new([const { None }; SHELF]));
            }
            Arc::make_mut(&mut self.0[shelf])[place] = block.map(Arc::new);
        }
    }
}

impl KvRead for Blocks {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(key as usize / SHELF).and_then(|shelf| shelf[key as usize % SHELF].as_deref().cloned()))
    }
}

struct Shared {
    blocks: Mutex<Arc<Blocks>>,
    has_writer: AtomicBool,
}

/// The memory backend.
pub struct Memory(Arc<Shared>);

impl Memory {
    /// A map that holds `first`.
    pub fn new(first: Batch) -> Self {
        let mut blocks = Blocks::default();
        blocks.apply(first);
        Self(Arc::new(Shared { blocks: Mutex::new(Arc::new(blocks)), has_writer: AtomicBool::new(false) }))
    }
}

impl Kv for Memory {
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        Ok(lock(&self.0.blocks).clone())
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        let is_taken = self.0.has_writer.swap(true, Ordering::Acquire);
        Ok((!is_taken).then(|| Box::new(WriteLock(self.0.clone())) as _))
    }
}

struct WriteLock(Arc<Shared>);

impl KvWrite for WriteLock {
    fn commit(self: Box<Self>, batch: Batch) -> Result<()> {
        Arc::make_mut(&mut lock(&self.0.blocks)).apply(batch);
        Ok(())
    }

    fn replace(self: Box<Self>, batch: Batch) -> Result<()> {
        let mut latest = lock(&self.0.blocks);
        let blocks = Arc::make_mut(&mut latest);
        blocks.0.clear();
        blocks.apply(batch);
        Ok(())
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        Ok(Arc::strong_count(&lock(&self.0.blocks).1) > 1)
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        self.0.has_writer.store(false, Ordering::Release);
    }
}
