//! Upgrading a store of format 1, by replaying its history into a new tree.
//!
//! One commit puts that tree in the place of the old one, so a kill leaves one or the other, and open snapshots keep what
//! they have. Until a writer makes that commit, reads use a copy of the new tree in memory.

mod format_1;

use std::sync::{Arc, Mutex};

use whilom_core::{Guard, Result};
use whilom_tree::Tree;
use whilom_tree::kv::{Batch, Kv, KvRead, Memory, lock};

use crate::layout::{Head, Lookup};
use crate::{Record, Replay, Writer};

/// The steps of an upgrade that need the language, of which the store knows nothing.
#[derive(Clone, Copy)]
pub struct Upgrade {
    /// Makes a record mean now what it meant then.
    pub amend: fn(&mut Record),
    /// Derives the beliefs, in the last transaction.
    pub derive: fn(&mut Writer) -> Result<()>,
}

impl Upgrade {
    /// All the blocks that a snapshot has once it is upgraded, unless it needs no upgrade.
    pub(crate) fn blocks(self, blocks: Arc<dyn KvRead>) -> Result<Option<Batch>> {
        let Some(old) = Head::of_format_1(&Head::block(&*blocks)?)? else { return Ok(None) };
        // A store that could not be opened within some limit would be lost to its owner.
        let (tree, guard) = (Tree::new(blocks, Arc::default(), old.root), Guard::default());
        let mut replay = Replay::new(None, old.last_statement, &guard)?;
        format_1::history(Lookup { tree: &tree, pending: None }, old.tx, &mut |mut record| {
            (self.amend)(&mut record);
            replay.apply(record)
        })?;
        replay.writer().map_or(Ok(()), self.derive)?;
        let (head, batch) = replay.into_blocks()?;
        Ok(Some(Head { needs_wipe: old.needs_wipe, ..head }.with_blocks(batch)))
    }
}

/// An upgrade that the file has yet to take.
pub(crate) struct Deferred {
    pub upgrade: Upgrade,
    /// The file's head when it was last read, and its blocks as they would be.
    copy: Mutex<Option<(Vec<u8>, Memory)>>,
}

impl Deferred {
    pub fn new(upgrade: Upgrade) -> Self {
        Self { upgrade, copy: Mutex::default() }
    }

    /// What to read in the place of a snapshot of the file, which another process may have written or upgraded since.
    pub fn read(&self, blocks: Arc<dyn KvRead>) -> Result<Arc<dyn KvRead>> {
        let (head, mut copy) = (Head::block(&*blocks)?, lock(&self.copy));
        copy.take_if(|(known, _)| *known != head);
        if copy.is_none() {
            *copy = self.upgrade.blocks(blocks.clone())?.map(|batch| (head, Memory::new(batch)));
        }
        copy.as_ref().map_or(Ok(blocks), |(_, memory)| memory.read())
    }
}
