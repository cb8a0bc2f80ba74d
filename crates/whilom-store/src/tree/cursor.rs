//! Reading a tree's entries in order.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::Result;

use super::entries::{Entry, Op};
use super::pending::{Change, Changes};
use super::{Node, Tree};
use crate::bytes::{Bytes, damaged, is_less};

/// After this many leaves in a row a read is a scan, whose leaves would only push useful ones out of the cache.
const LEAVES_KEPT: usize = 32;

/// Deeper than any tree can grow.
const MAX_DEPTH: usize = 64;

/// One node on the way from the root to the current leaf.
struct Level {
    node: Arc<Node>,
    /// The first of its entries that has not been passed.
    at: usize,
    /// The child that the next level is.
    child: usize,
}

impl Level {
    #[inline]
    fn key(&self) -> Option<&[u8]> {
        (self.at < self.node.entries.len()).then(|| self.node.entries.key(self.at))
    }

    /// Whether a search for `key` would end where it is.
    #[inline]
    fn is_at(&self, key: &[u8]) -> bool {
        self.key().is_none_or(|next| !is_less(next, key))
            && self.at.checked_sub(1).is_none_or(|last| is_less(self.node.entries.key(last), key))
    }
}

/// Where an entry is.
#[derive(Clone, Copy)]
enum Place {
    Pending,
    Level(usize),
}

/// A position among the entries of a tree and of a writer's pending changes to it.
pub struct Cursor<'a> {
    tree: &'a Tree,
    path: SmallVec<[Level; 5]>,
    pending: Option<&'a RefCell<Changes>>,
    /// The first pending change that has not been passed, and the last that has.
    next_change: Option<Change>,
    last_change: Option<Change>,
    /// Where the least key above the leaf is; the newest place, if several have it.
    overriding: Option<Place>,
    leaves_in_a_row: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor, which must [`Cursor::seek`] before it is read.
    pub fn new(tree: &'a Tree, pending: Option<&'a RefCell<Changes>>) -> Self {
        let path = SmallVec::new();
        Self { tree, path, pending, next_change: None, last_change: None, overriding: None, leaves_in_a_row: 0 }
    }

    /// Moves to the first entry whose key is not below `key`. It is quickest when that is near.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        self.leaves_in_a_row = 0;
        self.next_change = self.pending.and_then(|changes| changes.borrow_mut().first(Bound::Included(key)));
        self.descend(key)
    }

    fn descend(&mut self, key: &[u8]) -> Result<()> {
        if self.path.is_empty() {
            self.path.push(Level { node: self.tree.load(&self.tree.root, true)?, at: 0, child: 0 });
        }
        for depth in 0..MAX_DEPTH {
            let has_next = depth + 1 < self.path.len();
            let level = &mut self.path[depth];
            // Keys that are sought in order seldom pass any of the few entries that a branch has for their range.
            if !(has_next && level.is_at(key)) {
                level.at = level.node.entries.search(key);
            }
            let Some((_, fenced)) = level.node.children.split_first() else {
                self.find_overriding();
                return Ok(());
            };
            let is_past = |at: usize| fenced.get(at).is_some_and(|child| !is_less(key, &child.fence));
            if has_next && (level.child == 0 || is_past(level.child - 1)) && !is_past(level.child) {
                continue;
            }
            level.child = fenced.partition_point(|child| !is_less(key, &child.fence));
            let node = self.tree.load(&level.node.children[level.child], self.leaves_in_a_row < LEAVES_KEPT);
            self.path.truncate(depth + 1);
            self.path.push(Level { node: node?, at: 0, child: 0 });
        }
        Err(damaged("its tree has a cycle"))
    }

    fn find_overriding(&mut self) {
        let mut least = self.next_change.as_ref().map(|change| (&change.bytes[..change.key_len], Place::Pending));
        for (depth, level) in self.path[..self.path.len() - 1].iter().enumerate() {
            if let Some(key) = level.key().filter(|key| least.is_none_or(|(least, _)| is_less(key, least))) {
                least = Some((key, Place::Level(depth)));
            }
        }
        self.overriding = least.map(|(_, place)| place);
    }

    #[inline]
    fn overriding_key(&self) -> Option<&[u8]> {
        match self.overriding? {
            Place::Pending => self.next_change.as_ref().map(|change| &change.bytes[..change.key_len]),
            Place::Level(depth) => self.path[depth].key(),
        }
    }

    /// The next key and value, if the key starts with `prefix`.
    #[inline]
    pub fn next(&mut self, prefix: &[u8]) -> Result<Option<(&[u8], &[u8])>> {
        let leaf = self.path.len() - 1;
        let is_in_leaf =
            self.path[leaf].key().is_some_and(|key| self.overriding_key().is_none_or(|over| is_less(key, over)));
        let place = if is_in_leaf { self.take_from_leaf(prefix) } else { self.take_from_anywhere(prefix)? };
        Ok(place.and_then(|place| self.taken(place)).map(|entry| (entry.key(), entry.value())))
    }

    #[inline]
    fn take_from_leaf(&mut self, prefix: &[u8]) -> Option<Place> {
        let depth = self.path.len() - 1;
        let leaf = &mut self.path[depth];
        leaf.key().filter(|key| key.starts_with(prefix))?;
        leaf.at += 1;
        Some(Place::Level(depth))
    }

    fn take_from_anywhere(&mut self, prefix: &[u8]) -> Result<Option<Place>> {
        loop {
            let (in_leaf, overriding) = (self.path[self.path.len() - 1].key(), self.overriding_key());
            let next_fence = || self.path.iter().rev().find_map(|level| level.node.children.get(level.child + 1));
            let bound = in_leaf.or_else(|| next_fence().map(|child| &child.fence[..]));
            let order = match (overriding, bound) {
                (None, None) => return Ok(None),
                (Some(overriding), Some(bound)) => overriding.cmp(bound),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            if order.is_gt() && in_leaf.is_some() {
                return Ok(self.take_from_leaf(prefix));
            }
            let leaves_leaf = order.is_ge() && in_leaf.is_none();
            let Some(key) = if leaves_leaf { bound } else { overriding }.filter(|key| key.starts_with(prefix)) else {
                return Ok(None);
            };
            let key = Bytes::from_slice(key);
            if leaves_leaf {
                self.leaves_in_a_row += 1;
                self.descend(&key)?;
            } else if let Some(place) = self.pass(&key)
                && self.taken(place).is_some_and(|entry| entry.op != Op::Delete)
            {
                return Ok(Some(place));
            }
        }
    }

    /// Passes the overriding key wherever it is, and returns the place of its newest entry.
    fn pass(&mut self, key: &[u8]) -> Option<Place> {
        let newest = self.overriding;
        if let (Some(Place::Pending), Some(changes)) = (newest, self.pending) {
            self.last_change =
                std::mem::replace(&mut self.next_change, changes.borrow_mut().first(Bound::Excluded(key)));
        }
        for level in &mut self.path {
            level.at += usize::from(level.key() == Some(key));
        }
        self.find_overriding();
        newest
    }

    /// The entry last passed at a place.
    #[inline]
    fn taken(&self, place: Place) -> Option<Entry<'_>> {
        match place {
            Place::Level(depth) => Some(self.path[depth].node.entries.get(self.path[depth].at - 1)),
            Place::Pending => self.last_change.as_ref().map(|last| Entry {
                bytes: &last.bytes,
                key_len: last.key_len as u32,
                op: last.op,
            }),
        }
    }
}
