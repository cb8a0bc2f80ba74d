//! Applying a sorted batch of changes to a tree.

use std::cmp::Reverse;
use std::sync::Arc;

use whilom_core::{Guard, Result, parallel};

use super::entries::{Entries, Entry, Op, merge, total_bytes};
use super::{Branch, Child, Content, NodeSizes, Tree, block};
use crate::bytes::{Bytes, shared_prefix};

/// The most bytes in a leaf's block, which then fills one 4 KiB page of either backend.
const LEAF_BYTES: usize = 4050;

/// How many entries one thread packs into leaves at a time.
const ENTRIES_PER_JOB: usize = 1 << 16;

/// One pass down a tree, which moves entries from each buffer that overflows into its children.
pub(super) struct Update<'a> {
    pub tree: &'a Tree,
    /// Takes the blocks that are no longer used.
    pub freed: &'a mut Vec<u64>,
    pub sizes: NodeSizes,
    pub guard: &'a Guard,
}

impl Update<'_> {
    /// Applies sorted entries with no key twice to the subtree under `top`, and returns its new root.
    pub fn push_down(&mut self, top: &Child, batch: &[Entry]) -> Result<Child> {
        let mut level = self.node(top, batch)?;
        while level.len() > 1 {
            level = branches(level, &[], self.sizes.fanout);
        }
        Ok(level.pop().unwrap_or_else(Child::empty))
    }

    /// The nodes that take the place of one: none if it is left empty, several if it overflows.
    fn node(&mut self, child: &Child, batch: &[Entry]) -> Result<Vec<Child>> {
        let node = self.tree.load(child, false)?;
        let own = node.unpacked()?;
        let mut entries = merge(&own.list(), batch);
        let mut nodes = if node.children().is_empty() {
            entries.retain_mut(|entry| std::mem::replace(&mut entry.op, Op::Insert) != Op::Delete);
            leaves(&entries, own.len(), self.sizes.leaf_entry_bytes, self.guard)?
        } else {
            self.branch(node.children(), &entries)?
        };
        match nodes.first_mut() {
            Some(first) => (first.fence, first.id) = (child.fence.clone(), child.id),
            None => self.freed.extend((child.id != 0).then_some(child.id)),
        }
        Ok(nodes)
    }

    /// Hands the largest shares of `entries` down until the rest fit in the buffer.
    fn branch(&mut self, children: &[Child], entries: &[Entry]) -> Result<Vec<Child>> {
        let shares = shares(children, entries);
        let mut sizes: Vec<_> = shares.iter().map(|share| total_bytes(share)).zip(0..).collect();
        sizes.sort_by_key(|&(size, _)| Reverse(size));
        let mut held: usize = sizes.iter().map(|(size, _)| size).sum();
        let mut goes_down = vec![false; children.len()];
        for (size, at) in sizes {
            if held > self.sizes.buffer_bytes {
                goes_down[at] = true;
                held -= size;
            }
        }
        let (mut below, mut buffer) = (Vec::with_capacity(children.len()), Vec::new());
        for ((child, share), goes_down) in children.iter().zip(shares).zip(goes_down) {
            if goes_down {
                below.extend(self.node(child, share)?);
            } else {
                below.push(child.clone());
                buffer.extend_from_slice(share);
            }
        }
        Ok(branches(below, &buffer, self.sizes.fanout))
    }
}

/// The entries that fall under each child.
fn shares<'a, 'e>(children: &[Child], mut entries: &'a [Entry<'e>]) -> Vec<&'a [Entry<'e>]> {
    let share = |at: usize| {
        let end = children.get(at + 1).map(|next| entries.partition_point(|entry| entry.key() < &next.fence[..]));
        let (share, rest) = entries.split_at(end.unwrap_or(entries.len()));
        entries = rest;
        share
    };
    (0..children.len()).map(share).collect()
}

/// As few branches as can hold these children and buffered entries, evenly filled.
fn branches(children: Vec<Child>, buffer: &[Entry], fanout: usize) -> Vec<Child> {
    let size = children.len().div_ceil(children.len().div_ceil(fanout).max(1)).max(1);
    let firsts: Vec<_> = children.iter().step_by(size).cloned().collect();
    let mut children = children.into_iter();
    let branch = |(share, first): (&[Entry], Child)| {
        let node = Branch::new(children.by_ref().take(size).collect(), Entries::copied(share));
        Child { fence: first.fence, id: 0, content: Content::Branch(Arc::new(node)) }
    };
    shares(&firsts, buffer).into_iter().zip(firsts).map(branch).collect()
}

/// Leaves for sorted entries, of which about `fitted` are known to fit in one.
fn leaves(entries: &[Entry], fitted: usize, most_bytes: usize, guard: &Guard) -> Result<Vec<Child>> {
    let jobs = (0..entries.len()).step_by(ENTRIES_PER_JOB).collect();
    let threads = if entries.len() > ENTRIES_PER_JOB { guard.threads.get() } else { 1 };
    let packed = parallel::map(threads, jobs, |mut start: usize| {
        let end = entries.len().min(start + ENTRIES_PER_JOB);
        let (mut leaves, mut guess) = (Vec::new(), if end - start < 1024 { end - start } else { fitted.max(256) });
        while start < end {
            let (count, block) = fill_leaf(&entries[start..end], most_bytes, &mut guess);
            guard.check(0)?;
            let fence = fence(start.checked_sub(1).map_or(&[], |last| entries[last].key()), entries[start].key());
            leaves.push(Child::leaf(fence, block));
            start += count;
        }
        Ok(leaves)
    })?;
    Ok(packed.into_iter().flatten().collect())
}

/// The block for as many of the first entries as fit, and their number. `guess` learns how many that tends to be.
fn fill_leaf(entries: &[Entry], most_bytes: usize, guess: &mut usize) -> (usize, Vec<u8>) {
    loop {
        // The last two leaves share evenly, or each insert into a full leaf would split off a tiny one.
        let is_last_pair = *guess < entries.len() && entries.len() < 2 * *guess;
        let count = if is_last_pair { entries.len().div_ceil(2) } else { entries.len().min(*guess) };
        let mut bytes = 0;
        let fits = |entry: &&Entry| {
            bytes += entry.bytes.len();
            bytes <= most_bytes
        };
        let count = entries[..count].iter().take_while(fits).count().max(1);
        let block = block::encode(&[], &entries[..count]);
        // Aiming a little low costs less than packing again.
        *guess = (count * (LEAF_BYTES - LEAF_BYTES / 32) / block.len()).max(1);
        if block.len() <= LEAF_BYTES || count == 1 {
            return (count, block);
        }
    }
}

/// The shortest key above `last` and not above `first`.
fn fence(last: &[u8], first: &[u8]) -> Bytes {
    first[..first.len().min(shared_prefix(last, first) + 1)].into()
}
