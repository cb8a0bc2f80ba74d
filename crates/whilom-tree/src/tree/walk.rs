//! Every block of a saved tree, read past the cache.

use whilom_core::{Guard, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Child, Content, Entries, Link, Tree, block};
use crate::bytes::damaged;

/// The least key that may lie under a node, and the least that may not.
type Bounds<'a> = (&'a [u8], Option<&'a [u8]>);

impl Tree {
    /// A block's bytes, if they match the checksum that its parent holds.
    pub fn block(&self, (id, checksum): Link) -> Result<Vec<u8>> {
        let block = self.blocks.get(id)?.ok_or_else(|| damaged(format_args!("block {id} is missing")))?;
        if xxh3_64(&block) == checksum {
            Ok(block)
        } else {
            Err(damaged(format_args!("block {id} fails its checksum")))
        }
    }

    /// Every block, in order of number. With `in_full` each is read and found in order; without, only the branches are.
    pub fn links(&self, in_full: bool, guard: &Guard) -> Result<Vec<Link>> {
        let mut walk = Traversal { tree: self, guard, in_full, links: Vec::new(), leaf_depth: None };
        if matches!(self.root.content, Content::Stored(_)) {
            walk.visit(&self.root, 0, (&[], None))?;
        }
        let mut links = walk.links;
        links.sort_unstable();
        if !links.is_sorted_by(|a, b| a.0 < b.0) || links.last().is_some_and(|(id, _)| *id > self.last_id) {
            return Err(damaged("a block has a number that is taken, or was never given"));
        }
        Ok(links)
    }
}

struct Traversal<'a> {
    tree: &'a Tree,
    guard: &'a Guard,
    in_full: bool,
    links: Vec<Link>,
    /// How far every leaf is from the root, once one has been met.
    leaf_depth: Option<usize>,
}

impl Traversal<'_> {
    fn visit(&mut self, child: &Child, depth: usize, bounds: Bounds) -> Result<()> {
        let link = (child.id, child.checksum());
        self.links.push(link);
        if !self.in_full && self.leaf_depth == Some(depth) {
            return Ok(());
        }
        let node = block::decode(&self.tree.block(link)?)?;
        let entries = node.unpacked()?;
        self.guard.check(entries.len())?;
        let is_level = !node.children().is_empty() || *self.leaf_depth.get_or_insert(depth) == depth;
        if !is_level || !is_in_order(node.children(), &entries, bounds) {
            return Err(damaged(format_args!("block {} is out of order", child.id)));
        }
        for (at, child) in node.children().iter().enumerate() {
            let least = if at == 0 { bounds.0 } else { &child.fence };
            self.visit(
                child,
                depth + 1,
                (least, node.children().get(at + 1).map(|next| &next.fence[..]).or(bounds.1)),
            )?;
        }
        Ok(())
    }
}

fn is_in_order(children: &[Child], entries: &Entries, (least, end): Bounds) -> bool {
    let is_within = |key: &[u8]| least <= key && end.is_none_or(|end| key < end);
    let keys = || (0..entries.len()).map(|at| entries.key(at));
    let fences = || children.iter().skip(1).map(|child| &child.fence[..]);
    keys().is_sorted_by(|a, b| a < b)
        && fences().is_sorted_by(|a, b| a < b)
        && keys().take(1).chain(keys().next_back()).chain(fences()).all(is_within)
}
