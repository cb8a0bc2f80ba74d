//! Decoded nodes, shared by all the snapshots of a store.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::walk::Link;
use super::{Branch, Node, Root};
use crate::kv::lock;

/// The size of one generation. The cache holds at most two.
const GENERATION_BYTES: usize = 64 << 20;

/// Nodes by block. A hit needs the checksum that the parent holds, so no commit can make an entry wrong.
#[derive(Default)]
pub struct Cache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<u64, (u64, Node)>,
    young_bytes: usize,
    /// Dropped when the young generation is full, but for the nodes that were used meanwhile.
    old: HashMap<u64, (u64, Node)>,
    /// The last root that was searched, and its [`super::Tree::top`].
    top: Option<(Link, Arc<[Arc<Branch>]>)>,
}

impl Cache {
    pub fn get(&self, id: u64, checksum: u64) -> Option<Node> {
        let mut generations = lock(&self.0);
        if let Some((known, node)) = generations.young.get(&id) {
            return (*known == checksum).then(|| node.clone());
        }
        let (_, node) = generations.old.remove(&id).filter(|(known, _)| *known == checksum)?;
        generations.insert(id, checksum, node.clone());
        Some(node)
    }

    pub fn insert(&self, id: u64, checksum: u64, node: Node) {
        lock(&self.0).insert(id, checksum, node);
    }

    /// Drops nodes whose blocks are gone.
    pub fn forget(&self, ids: impl Iterator<Item = u64>) {
        let generations = &mut *lock(&self.0);
        let young = ids.filter_map(|id| generations.young.remove(&id));
        generations.young_bytes -= young.map(|(_, node)| node.footprint()).sum::<usize>();
    }

    pub fn top(&self, root: Root) -> Option<Arc<[Arc<Branch>]>> {
        lock(&self.0).top.as_ref().filter(|(link, _)| *link == (root.id, root.checksum)).map(|(_, top)| top.clone())
    }

    pub fn keep_top(&self, root: Link, top: Arc<[Arc<Branch>]>) {
        lock(&self.0).top = Some((root, top));
    }
}

impl Generations {
    fn insert(&mut self, id: u64, checksum: u64, node: Node) {
        if self.young_bytes > GENERATION_BYTES {
            self.old = std::mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += node.footprint();
        if let Some((_, replaced)) = self.young.insert(id, (checksum, node)) {
            self.young_bytes -= replaced.footprint();
        }
    }
}
