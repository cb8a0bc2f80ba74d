//! About where a key lies among all of a tree's keys, which tells the size of a range without reading it.

use whilom_core::Result;

use super::{MAX_DEPTH, Node, Tree};

impl Tree {
    /// The share of the tree that comes before the leaf for `key`, and the share of that leaf, if siblings are equal.
    pub fn position(&self, key: &[u8]) -> Result<(f64, f64)> {
        let (mut before, mut share, mut node) = (0.0, 1.0, self.load(&self.root, true)?);
        for _ in 0..MAX_DEPTH {
            let Node::Branch(branch) = &node else { break };
            let at = branch.child_for(key);
            share /= branch.children.len() as f64;
            before += share * at as f64;
            node = self.load(&branch.children[at], true)?;
        }
        Ok((before, share))
    }
}
