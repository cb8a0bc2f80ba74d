//! Decoded nodes, shared by all the snapshots of a store.

use std::sync::{Arc, Mutex};

use quick_cache::{OptionsBuilder, Weighter, unsync};

use super::{Branch, Link, Node};
use crate::kv::lock;

const CAPACITY_BYTES: u64 = 128 << 20;

/// Nodes by block number. A hit needs the checksum that the parent holds, so no commit can make an entry wrong.
pub struct Cache {
    nodes: Mutex<unsync::Cache<u64, (u64, Node), ByFootprint>>,
    /// The last root that was searched, and its [`super::Tree::top`].
    top: Mutex<Option<(Link, Top)>>,
}

type Top = Arc<[Arc<Branch>]>;

struct ByFootprint;

impl Weighter<u64, (u64, Node)> for ByFootprint {
    fn weight(&self, _: &u64, (_, node): &(u64, Node)) -> u64 {
        node.footprint() as u64
    }
}

impl Default for Cache {
    fn default() -> Self {
        // Unless it is told the number of shards, the builder counts the cores, which reads the cgroup's files.
        let options = OptionsBuilder::new().shards(1).weight_capacity(CAPACITY_BYTES).build();
        let options = options.expect("the capacity is given");
        let nodes = unsync::Cache::with_options(options, ByFootprint, Default::default(), Default::default());
        Self { nodes: nodes.into(), top: Mutex::default() }
    }
}

impl Cache {
    pub(super) fn get(&self, id: u64, checksum: u64) -> Option<Node> {
        lock(&self.nodes).get(&id).filter(|(known, _)| *known == checksum).map(|(_, node)| node.clone())
    }

    pub(super) fn insert(&self, id: u64, checksum: u64, node: Node) {
        lock(&self.nodes).insert(id, (checksum, node));
    }

    /// Drops a node whose block is gone.
    pub(super) fn remove(&self, id: u64) {
        lock(&self.nodes).remove(&id);
    }

    pub(super) fn top(&self, root: Link) -> Option<Top> {
        lock(&self.top).as_ref().filter(|(link, _)| *link == root).map(|(_, top)| top.clone())
    }

    pub(super) fn keep_top(&self, root: Link, top: Top) {
        *lock(&self.top) = Some((root, top));
    }
}
