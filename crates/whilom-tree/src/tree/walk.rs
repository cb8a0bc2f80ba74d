//! Every block of a saved tree, read past the cache.

use whilom_core::{Guard, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::{Child, Content, Entries, Link, Root, Tree, block};
use crate::bytes::damaged;
use crate::kv::KvRead;

/// The least key that may lie under a node, and the least that may not.
type Bounds<'a> = (&'a [u8], Option<&'a [u8]>);

/// Blocks, each with its number.
type Blocks = Vec<(u64, Vec<u8>)>;

impl Tree {
    /// A block's bytes, if they match the checksum that its parent holds.
    pub fn block(&self, link: Link) -> Result<Vec<u8>> {
        checked_block(&*self.blocks, link)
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

fn checked_block(blocks: &dyn KvRead, (id, checksum): Link) -> Result<Vec<u8>> {
    let block = blocks.get(id)?.ok_or_else(|| damaged(format_args!("block {id} is missing")))?;
    if xxh3_64(&block) == checksum { Ok(block) } else { Err(damaged(format_args!("block {id} fails its checksum"))) }
}

/// The blocks of a saved tree that a later commit has changed or removed, unless they fill more than `most_bytes`.
///
/// A block holds the checksums of its children, so nothing has changed under one that is the same.
pub fn changed_blocks(
    (blocks, root): (&dyn KvRead, Root),
    later: &dyn KvRead,
    mut most_bytes: usize,
) -> Result<Option<Blocks>> {
    let (mut changed, mut waiting) = (Vec::new(), Vec::from_iter((root.id != 0).then_some((root.id, root.checksum))));
    while let Some((id, checksum)) = waiting.pop() {
        if later.get(id)?.is_none_or(|block| xxh3_64(&block) != checksum) {
            let block = checked_block(blocks, (id, checksum))?;
            let Some(left) = most_bytes.checked_sub(block.len()) else { return Ok(None) };
            waiting.extend(block::decode(&block)?.children().iter().map(|child| (child.id, child.checksum())));
            changed.push((id, block));
            most_bytes = left;
        }
    }
    Ok(Some(changed))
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
