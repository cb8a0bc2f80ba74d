//! One sorted map of byte strings, kept in a backend's blocks.
//!
//! It is a Bε-tree: a B-tree whose branches each have a buffer of changes. A change goes into the root's buffer, and
//! moves down with many others when that overflows, so scattered writes rewrite few blocks. A read merges the buffers
//! on its way with the leaf. A parent holds each child's checksum, so the root's checksum covers the whole tree.

mod abbreviated;
mod block;
mod cache;
mod cursor;
mod entries;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod layers;
mod leaf;
mod packed;
mod pending;
mod position;
mod split;
#[cfg(test)]
mod tests;
mod update;
mod walk;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use whilom_core::Result;
use xxhash_rust::xxh3::xxh3_64;

use self::abbreviated::AbbreviatedKeys;
pub use self::cache::Cache;
pub use self::cursor::Cursor;
pub use self::entries::{Entries, Op};
use self::leaf::Leaf;
pub use self::pending::Pending;
use self::split::Bounds;
pub use self::walk::changed_blocks;
use crate::bytes::{Bytes, is_less};
use crate::kv::{Batch, KvRead};

/// Deeper than any tree can grow.
const MAX_DEPTH: usize = 64;

/// How large nodes may grow. None of this is part of the format.
#[derive(Clone, Copy, Debug)]
pub struct NodeSizes {
    /// The most bytes of entries in a leaf, however well they compress, which bounds the cost of reading one.
    leaf_entry_bytes: usize,
    /// The most bytes of entries in a branch's buffer.
    buffer_bytes: usize,
    /// The most children of a branch.
    fanout: usize,
    /// The most bytes of entries that the layers hold together.
    layers_bytes: usize,
    /// A layer this small takes any change, since writing it costs a backend one page either way.
    small_layer_bytes: usize,
}

impl NodeSizes {
    /// The sizes for real use.
    pub const DEFAULT: Self = Self {
        leaf_entry_bytes: 48 << 10,
        buffer_bytes: 24 << 10,
        fanout: 32,
        layers_bytes: 64 << 10,
        small_layer_bytes: 4 << 10,
    };

    /// Sizes for tests, with which a few entries make a deep tree.
    pub const TINY: Self =
        Self { leaf_entry_bytes: 200, buffer_bytes: 300, fanout: 4, layers_bytes: 900, small_layer_bytes: 50 };
}

/// A leaf or a branch, whose entries are sorted, with no key twice.
#[derive(Clone)]
pub enum Node {
    Leaf(Arc<Leaf>),
    Branch(Arc<Branch>),
}

impl Node {
    fn children(&self) -> &[Child] {
        if let Self::Branch(branch) = self { &branch.children } else { &[] }
    }

    fn unpacked(&self) -> Result<Cow<'_, Entries>> {
        match self {
            Self::Leaf(leaf) => leaf.packed.unpack().map(Cow::Owned),
            Self::Branch(branch) => Ok(Cow::Borrowed(&branch.entries)),
        }
    }

    fn footprint(&self) -> usize {
        match self {
            Self::Leaf(leaf) => leaf.footprint(),
            Self::Branch(branch) => {
                let abbreviated = (branch.entries.len() + branch.children.len()) * size_of::<u128>();
                branch.entries.footprint() + size_of_val(&branch.children[..]) + abbreviated
            }
        }
    }
}

/// A node with at least one child.
#[derive(Clone)]
pub struct Branch {
    children: Vec<Child>,
    /// Its buffer. An entry here overrides any with the same key below.
    entries: Entries,
    /// For searching the fences of all children but the first.
    abbreviated: AbbreviatedKeys,
}

impl Branch {
    fn new(children: Vec<Child>, entries: Entries) -> Self {
        Self {
            abbreviated: AbbreviatedKeys::new(children[1..].iter().map(|child| &child.fence[..])),
            children,
            entries,
        }
    }

    /// The child under which a key belongs.
    #[inline]
    fn child_for(&self, key: &[u8]) -> usize {
        if self.children.len() == 1 {
            return 0;
        }
        let tied = self.abbreviated.narrow(key);
        tied.start + self.children[1..][tied].partition_point(|child| !is_less(key, &child.fence))
    }
}

/// A parent's link to a node.
#[derive(Clone)]
struct Child {
    /// The separator: keys below it are under the earlier children. The first child's is not used.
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
    Leaf(Arc<(Vec<u8>, OnceLock<Node>)>),
    /// A changed branch.
    Branch(Arc<Branch>),
}

impl Child {
    fn leaf(fence: Bytes, block: Vec<u8>) -> Self {
        Self { fence, id: 0, content: Content::Leaf(Arc::new((block, OnceLock::new()))) }
    }

    /// The root of an empty tree.
    fn empty() -> Self {
        Self::leaf(Bytes::new(), block::encode(&[], &[]))
    }

    fn checksum(&self) -> u64 {
        if let Content::Stored(checksum) = self.content { checksum } else { 0 }
    }
}

/// A block's number and checksum.
pub type Link = (u64, u64);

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
///
/// It starts as a link to a saved root, and reads nodes as they are needed. [`Pending::flush`] replaces the nodes that
/// change with copies in memory, and [`Tree::save`] turns those into blocks. The crate's first page has an example.
#[derive(Clone)]
pub struct Tree {
    blocks: Arc<dyn KvRead>,
    cache: Arc<Cache>,
    root: Child,
    last_id: u64,
    /// The layers and the branch under them. Every search passes these, so the first keeps them here.
    top: OnceLock<Arc<[Arc<Branch>]>>,
    /// The keys that it is limited to, if [`Tree::split`] made it.
    bounds: Option<Arc<Bounds>>,
}

impl Tree {
    /// The tree saved at `root`.
    pub fn new(blocks: Arc<dyn KvRead>, cache: Arc<Cache>, root: Root) -> Self {
        let stored = || Child { fence: Bytes::new(), id: root.id, content: Content::Stored(root.checksum) };
        let child = if root.id == 0 { Child::empty() } else { stored() };
        let top = cache.top((root.id, root.checksum)).map_or_else(OnceLock::new, OnceLock::from);
        Self { blocks, cache, root: child, last_id: root.last_id, top, bounds: None }
    }

    /// The node behind a link, which is kept for next time if `keep`.
    fn load(&self, child: &Child, keep: bool) -> Result<Node> {
        match &child.content {
            Content::Branch(branch) => Ok(Node::Branch(branch.clone())),
            Content::Leaf(leaf) => match leaf.1.get() {
                Some(node) => Ok(node.clone()),
                None => {
                    let node = block::decode(&leaf.0)?;
                    Ok(if keep { leaf.1.get_or_init(|| node).clone() } else { node })
                }
            },
            Content::Stored(checksum) => {
                self.cache.get(child.id, *checksum).map_or_else(|| self.read(child.id, *checksum, keep), Ok)
            }
        }
    }

    fn read(&self, id: u64, checksum: u64, keep: bool) -> Result<Node> {
        let node = block::decode(&self.block((id, checksum))?)?;
        if keep || !node.children().is_empty() {
            self.cache.insert(id, checksum, node.clone());
        }
        Ok(node)
    }

    /// Adds the changed nodes' blocks to `batch`, which removes the unused ones, and returns where the tree will be.
    pub fn save(mut self, batch: &mut Batch) -> Root {
        // A node that nothing else holds is saved with no copy.
        self.top.take();
        batch.iter().for_each(|(id, _)| self.cache.remove(*id));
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
            Content::Branch(branch) => {
                let mut branch = Arc::unwrap_or_clone(branch);
                branch.children = branch.children.into_iter().map(|child| self.save(child)).collect();
                (block::encode(&branch.children, &branch.entries.list()), Some(Node::Branch(Arc::new(branch))))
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
