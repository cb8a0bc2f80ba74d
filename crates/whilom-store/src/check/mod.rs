//! Checking a store's indexes and counts against what they are derived from: the versions, the log, the catalog and the texts.

mod catalog;
mod indexes;
mod log;
mod search;
#[cfg(test)]
mod tests;

use whilom_core::{Error, ErrorCode, Guard, Result};
use whilom_tree::Tree;
use whilom_tree::bytes::damaged;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::catalog::Catalog;
use crate::keys::check_keys;
use crate::{Checked, Store, View};

impl Store {
    /// Reads all of the file, and fails as `corrupt` at the first fault. Returns a view of what it checked.
    pub fn check(&self, guard: &Guard) -> Result<(View, Checked)> {
        self.kv().check()?;
        let (blocks, view) = self.snapshot_and_blocks()?;
        let head = view.latest.head;
        // A cache of its own, so that every block comes from the file.
        let view = View::new(Tree::new(blocks.clone(), Default::default(), head.root), view.latest);
        let links = view.tree.links(true, guard)?;
        for id in (1..=head.root.last_id).filter(|id| links.binary_search_by_key(id, |link| link.0).is_err()) {
            guard.check(0)?;
            ensure(blocks.get(id)?.is_none(), || format!("block {id} belongs to nothing"))?;
        }
        let lookup = view.lookup();
        let catalog = Catalog::read(lookup, &head, guard)?;
        let (checked, written) = indexes::check(lookup, &head, &catalog, guard)?;
        log::check(&view, &written, guard)?;
        search::check(&view, guard)?;
        let embeddings = crate::meaning::check(&view, guard)?;
        check_keys(&view, guard).map_err(|error| match error.code {
            ErrorCode::Conflict => damaged(&error.message),
            _ => error,
        })?;
        Ok((view, Checked { blocks: 1 + links.len() as u64, embeddings, ..checked }))
    }
}

fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(damaged(fault())) }
}

/// A multiset hash: the sum of its items' hashes. It compares two collections in one pass over each, in no memory.
#[derive(Clone, Copy, Default, PartialEq)]
struct MultisetHash(u64);

impl MultisetHash {
    /// Adds a thing some number of times, which may be negative.
    fn add(&mut self, times: i64, bytes: &[u8], seed: u64) {
        self.0 = self.0.wrapping_add(xxh3_64_with_seed(bytes, seed).wrapping_mul(times as u64));
    }

    fn add_numbers(&mut self, times: i64, numbers: [u64; 3]) {
        self.add(times, numbers.map(u64::to_le_bytes).as_flattened(), 0);
    }
}
