//! One sorted map of byte strings, kept in a backend's blocks.
//!
//! It is a B-tree whose branches buffer changes on their way down, so that scattered writes rewrite few blocks. A
//! parent holds each child's checksum, so whatever is read, or found to be absent, is what the head vouches for.

mod block;
mod cache;
mod cursor;
mod entries;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod pending;
#[cfg(test)]
mod tests;
mod update;
mod walk;

use std::sync::{Arc, OnceLock};

use whilom_core::Result;
use xxhash_rust::xxh3::xxh3_64;

pub use self::cache::Cache;
pub use self::cursor::Cursor;
pub use self::entries::{Entries, Op};
pub use self::pending::Pending;
use crate::bytes::Bytes;
use crate::kv::{Batch, KvRead};

/// A leaf or a branch.
#[derive(Clone, Default)]
pub struct Node {
    /// None in a leaf.
    children: Vec<Child>,
    /// Sorted, with no key twice. A branch's entries override those below it.
    entries: Entries,
}

impl Node {
    fn footprint(&self) -> usize {
        self.entries.footprint() + self.entries.len() * size_of::<u64>() + self.children.len() * size_of::<Child>()
    }
}

/// A parent's link to a node.
#[derive(Clone)]
struct Child {
    /// No key under it is less, and every key under the child before is. A first child's means nothing.
    fence: Bytes,
    /// Its block, or 0 if it has none yet.
    id: u64,
    content: Content,
}

#[derive(Clone)]
enum Content {
    /// In the backend, with this checksum.
    Stored(u64),
    /// A changed leaf, held as its block because a bulk load makes many.
    Leaf(Arc<(Vec<u8>, OnceLock<Arc<Node>>)>),
    /// A changed branch, or the root of an empty tree.
    Branch(Arc<Node>),
}

impl Child {
    fn checksum(&self) -> u64 {
        if let Content::Stored(checksum) = self.content { checksum } else { 0 }
    }
}

/// Where a saved tree is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Root {
    /// The root's block, or 0 for an empty tree.
    pub id: u64,
    /// That block's checksum.
    pub checksum: u64,
    /// The greatest block number that was ever used.
    pub last_id: u64,
}

/// The map at one moment. A clone is cheap, and later changes leave it as it is.
#[derive(Clone)]
pub struct Tree {
    blocks: Arc<dyn KvRead>,
    cache: Arc<Cache>,
    root: Child,
    last_id: u64,
}

impl Tree {
    /// The tree saved at `root`.
    pub fn new(blocks: Arc<dyn KvRead>, cache: Arc<Cache>, root: Root) -> Self {
        let content = if root.id == 0 { Content::Branch(Arc::default()) } else { Content::Stored(root.checksum) };
        Self { blocks, cache, root: Child { fence: Bytes::new(), id: root.id, content }, last_id: root.last_id }
    }

    /// The node behind a link, which is kept for next time if `keep`.
    fn load(&self, child: &Child, keep: bool) -> Result<Arc<Node>> {
        match &child.content {
            Content::Branch(node) => Ok(node.clone()),
            Content::Leaf(leaf) => match leaf.1.get() {
                Some(node) => Ok(node.clone()),
                None => {
                    let node = Arc::new(block::decode(&leaf.0)?);
                    Ok(if keep { leaf.1.get_or_init(|| node).clone() } else { node })
                }
            },
            Content::Stored(checksum) => {
                self.cache.get(child.id, *checksum).map_or_else(|| self.read(child.id, *checksum, keep), Ok)
            }
        }
    }

    fn read(&self, id: u64, checksum: u64, keep: bool) -> Result<Arc<Node>> {
        let node = Arc::new(block::decode(&self.block((id, checksum))?)?);
        if keep || !node.children.is_empty() {
            self.cache.insert(id, checksum, node.clone());
        }
        Ok(node)
    }

    /// Adds the changed nodes' blocks to `batch`, and returns where the tree will be.
    pub fn save(self, batch: &mut Batch) -> Root {
        let mut saver = Saver { cache: &self.cache, last_id: self.last_id, batch };
        let root = saver.save(self.root);
        Root { id: root.id, checksum: root.checksum(), last_id: saver.last_id }
    }
}

struct Saver<'a> {
    cache: &'a Cache,
    last_id: u64,
    batch: &'a mut Batch,
}

impl Saver<'_> {
    fn save(&mut self, child: Child) -> Child {
        let (block, node) = match child.content {
            Content::Stored(_) => return child,
            Content::Leaf(leaf) => {
                let (block, node) = Arc::unwrap_or_clone(leaf);
                (block, node.into_inner())
            }
            Content::Branch(node) => {
                let Node { children, entries } = Arc::unwrap_or_clone(node);
                let children: Vec<_> = children.into_iter().map(|child| self.save(child)).collect();
                let block = block::encode(&children, &entries.iter().collect::<Vec<_>>());
                (block, Some(Arc::new(Node { children, entries })))
            }
        };
        self.last_id += u64::from(child.id == 0);
        let (id, checksum) = (if child.id == 0 { self.last_id } else { child.id }, xxh3_64(&block));
        if let Some(node) = node {
            self.cache.insert(id, checksum, node);
        }
        self.batch.push((id, Some(block)));
        Child { fence: child.fence, id, content: Content::Stored(checksum) }
    }
}
