//! Copying one snapshot's blocks into a new store.

use std::path::Path;

use whilom_core::{Guard, Result};
use whilom_tree::kv::Batch;

use crate::layout::Head;
use crate::{Backend, Store, View};

/// How many blocks go into the copy at a time.
const BLOCKS_PER_COMMIT: usize = 4096;

impl View {
    /// Makes a store at `path` with all of this view's snapshot, and returns the size of its blocks. Each block is
    /// checked on its way, and nothing else of the file is copied.
    pub fn back_up(&self, path: &Path, backend: Backend, overwrite: bool, guard: &Guard) -> Result<u64> {
        Store::build(path, backend, overwrite, |copy| {
            let mut bytes = 0;
            for links in self.tree.links(false, guard)?.chunks(BLOCKS_PER_COMMIT) {
                guard.check(links.len())?;
                let batch: Batch =
                    links.iter().map(|link| Ok((link.0, Some(self.tree.block(*link)?)))).collect::<Result<_>>()?;
                bytes += batch.iter().flat_map(|(_, block)| block).map(|block| block.len() as u64).sum::<u64>();
                copy.kv().commit(batch, guard)?;
            }
            let head = Head { needs_wipe: false, ..self.latest.head };
            copy.kv().commit(head.with_blocks(Vec::new()), guard).map(|()| bytes)
        })
    }
}
