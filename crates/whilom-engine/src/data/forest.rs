//! Union-find over numbered nodes.

/// A union-find that can undo its unions, and list the members of a set. It unites by size and compresses no path.
#[derive(Default)]
pub(crate) struct Forest {
    parents: Vec<u32>,
    sizes: Vec<u32>,
    /// The members of each set form a ring.
    next: Vec<u32>,
    /// The root that each union put under another.
    unions: Vec<u32>,
}

impl Forest {
    /// Adds sets of one node, until there are this many nodes.
    pub fn grow(&mut self, nodes: usize) {
        let new = self.parents.len() as u32..nodes as u32;
        self.parents.extend(new.clone());
        self.next.extend(new);
        self.sizes.resize(nodes, 1);
    }

    pub fn root(&self, mut node: u32) -> u32 {
        while self.parents[node as usize] != node {
            node = self.parents[node as usize];
        }
        node
    }

    pub fn size(&self, root: u32) -> u32 {
        self.sizes[root as usize]
    }

    pub fn members(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&node| Some(self.next[node as usize]).filter(|&next| next != first))
    }

    /// Returns whether the two were in different sets.
    pub fn unite(&mut self, ends: [u32; 2]) -> bool {
        let [a, b] = ends.map(|end| self.root(end) as usize);
        if a != b {
            let (small, large) = if self.sizes[a] < self.sizes[b] { (a, b) } else { (b, a) };
            self.parents[small] = large as u32;
            self.sizes[large] += self.sizes[small];
            self.next.swap(small, large);
            self.unions.push(small as u32);
        }
        a != b
    }

    /// How many unions there have been.
    pub fn unions(&self) -> usize {
        self.unions.len()
    }

    /// Undoes all unions but the first `kept`.
    pub fn undo(&mut self, kept: usize) {
        for small in self.unions.drain(kept..).rev() {
            let large = std::mem::replace(&mut self.parents[small as usize], small) as usize;
            self.sizes[large] -= self.sizes[small as usize];
            self.next.swap(small as usize, large);
        }
    }

    pub fn bytes(&self) -> usize {
        4 * size_of::<u32>() * self.parents.capacity()
    }
}
