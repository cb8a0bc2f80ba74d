//! Branches with one child, stacked on a tree, that take the latest changes.
//!
//! A small commit then writes one block of about its own size. Layers of like size merge, so there are few, and they
//! go down together once they are full, so the branches below are rewritten once for many commits.

use std::sync::{Arc, OnceLock};

use whilom_core::{Guard, Result};

use super::entries::{Entries, Entry, merge, total_bytes};
use super::update::Update;
use super::{Branch, Child, Content, MAX_DEPTH, Node, NodeSizes, Tree};
use crate::bytes::Bytes;

/// Up to this many, layers of like size stay apart.
const FEW_LAYERS: usize = 3;

impl Tree {
    /// Applies sorted entries with no key twice, and notes the blocks that are no longer used.
    pub(super) fn apply(
        &mut self,
        batch: &[Entry],
        freed: &mut Vec<u64>,
        sizes: NodeSizes,
        guard: &Guard,
    ) -> Result<()> {
        let (layers, mut size) = (self.layers()?.to_vec(), total_bytes(batch));
        let is_full = size + layers.iter().map(|layer| layer.entries.bytes()).sum::<usize>() > sizes.layers_bytes;
        let (mut below, mut merged, mut ids) = (&self.root, None, Vec::new());
        for layer in &layers {
            let is_saved = matches!(below.content, Content::Stored(_));
            let like_size = if layers.len() > FEW_LAYERS { size + size / 2 } else { 0 };
            if !is_full && is_saved && layer.entries.bytes() > sizes.small_layer_bytes.max(like_size) {
                break;
            }
            merged = Some(merge(&layer.entries.list(), merged.as_deref().unwrap_or(batch)));
            size += layer.entries.bytes();
            ids.extend((below.id != 0).then_some(below.id));
            below = &layer.children[0];
        }
        let entries = merged.as_deref().unwrap_or(batch);
        self.root = if is_full {
            Update { tree: self, freed, sizes, guard }.push_down(below, entries)?
        } else {
            let layer = Branch::new(vec![below.clone()], Entries::copied(entries));
            Child { fence: Bytes::new(), id: ids.pop().unwrap_or(0), content: Content::Branch(Arc::new(layer)) }
        };
        freed.extend(ids);
        self.top = OnceLock::new();
        Ok(())
    }

    pub(super) fn layers(&self) -> Result<&[Arc<Branch>]> {
        let top = self.top()?;
        Ok(&top[..top.iter().take_while(|branch| branch.children.len() == 1).count()])
    }

    /// The branches that every search passes, from the top down.
    #[inline]
    pub(super) fn top(&self) -> Result<&[Arc<Branch>]> {
        self.top.get().map_or_else(|| self.load_top(), |top| Ok(top))
    }

    fn load_top(&self) -> Result<&[Arc<Branch>]> {
        let mut top = Vec::<Arc<Branch>>::new();
        while top.len() < MAX_DEPTH
            && top.last().is_none_or(|last| last.children.len() == 1)
            && let Node::Branch(branch) = self.load(top.last().map_or(&self.root, |last| &last.children[0]), true)?
        {
            top.push(branch);
        }
        let top = self.top.get_or_init(|| top.into());
        if let Content::Stored(checksum) = self.root.content {
            self.cache.keep_top((self.root.id, checksum), top.clone());
        }
        Ok(top)
    }
}
