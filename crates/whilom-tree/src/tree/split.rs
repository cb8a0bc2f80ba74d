//! Cutting a tree into parts that threads can read side by side.

use std::sync::Arc;

use whilom_core::Result;

use super::{Child, MAX_DEPTH, Node, Tree};
use crate::bytes::Bytes;

/// Parts of this many subtrees each are about equal.
const SUBTREES_A_PART: usize = 32;

/// The keys that a part has.
pub struct Bounds {
    pub from: Bytes,
    pub until: Option<Bytes>,
}

impl Tree {
    /// Partitions the tree by key into at most `count` trees, in order, which are only for reading. Each has about the
    /// same number of the keys that start with one of `prefixes`.
    pub fn split(&self, prefixes: &[Bytes], count: usize) -> Result<Vec<Self>> {
        let mut level = vec![Child { fence: Bytes::new(), ..self.root.clone() }];
        for _ in 0..if count > 1 { MAX_DEPTH } else { 0 } {
            let is_leaf = |first: &Child| self.load(first, true).map(|node| matches!(node, Node::Leaf(_)));
            if level.len() >= SUBTREES_A_PART * count || level.first().map_or(Ok(true), is_leaf)? {
                break;
            }
            level = self.below(&level, prefixes)?;
        }
        let cuts = level.into_iter().map(|child| child.fence);
        let cuts = Vec::from_iter(cuts.clone().step_by(cuts.len().div_ceil(count.max(1)).max(1)).skip(1));
        let starts = [Bytes::new()].into_iter().chain(cuts.iter().cloned());
        let ends = cuts.iter().cloned().map(Some).chain([None]);
        let part = |(from, until)| Self { bounds: Some(Arc::new(Bounds { from, until })), ..self.clone() };
        Ok(starts.zip(ends).map(part).collect())
    }

    /// Those children of some nodes that may have a key with one of `prefixes`, with a first child's fence taken from its parent.
    fn below(&self, level: &[Child], prefixes: &[Bytes]) -> Result<Vec<Child>> {
        let mut below = Vec::new();
        for parent in level {
            let node = self.load(parent, true)?;
            for (at, child) in node.children().iter().enumerate() {
                let (fence, next) = (if at == 0 { &parent.fence } else { &child.fence }, node.children().get(at + 1));
                let may_have = |prefix: &Bytes| {
                    (fence < prefix || fence.starts_with(prefix)) && next.is_none_or(|next| next.fence > *prefix)
                };
                if prefixes.iter().any(may_have) {
                    below.push(Child { fence: fence.clone(), ..child.clone() });
                }
            }
        }
        Ok(below)
    }
}
