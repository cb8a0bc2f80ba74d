//! Reading a tree's entries in order.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::Bound;
use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::Result;

use super::entries::{Entry, Op};
use super::leaf::LeafCursor;
use super::pending::{Change, Changes};
use super::{Branch, MAX_DEPTH, Node, Tree};
use crate::bytes::{Bytes, damaged, is_less, starts_with};

/// After this many leaves in a row a read is a scan, whose leaves would only push useful ones out of the cache.
const LEAVES_KEPT: usize = 32;

/// One branch on the way from the root to the current leaf.
struct Level<'a> {
    /// Borrowed if the tree holds it.
    node: Cow<'a, Arc<Branch>>,
    /// The first of its entries that has not been passed.
    at: usize,
    /// The child that the next level is.
    child: usize,
}

impl<'a> Level<'a> {
    #[inline]
    fn new(node: Cow<'a, Arc<Branch>>, key: &[u8]) -> Self {
        Self { at: node.entries.search(key), child: node.child_for(key), node }
    }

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

/// Where an entry above the leaf is.
#[derive(Clone, Copy)]
enum Place {
    Pending,
    Level(usize),
}

/// What a cursor has just passed.
#[derive(Clone, Copy)]
enum Taken {
    Leaf,
    Above(Place),
}

/// A position among the entries of a tree and of a writer's pending changes to it.
///
/// It merges the pending changes, the buffer of each branch on its way, and a leaf. Where several have one key, the
/// highest is the newest and wins. So a key that is in the leaf, and deleted in the root's buffer, is skipped.
pub struct Cursor<'a> {
    tree: &'a Tree,
    path: SmallVec<[Level<'a>; 8]>,
    leaf: LeafCursor,
    /// Whether the leaf's entry has been passed. It stays until the next call, as the caller borrows it.
    has_taken_leaf: bool,
    pending: Option<&'a RefCell<Changes>>,
    /// The first pending change that has not been passed, and the last that has.
    next_change: Option<Change>,
    last_change: Option<Change>,
    /// Which buffer has the least key that has not been passed. If several have it, the newest.
    overriding: Option<Place>,
    leaves_in_a_row: usize,
    /// A seek to a greater key than this need not go back in any buffer, or to an earlier leaf.
    floor: Bytes,
}

impl<'a> Cursor<'a> {
    /// A cursor, which must [`Cursor::seek`] before it is read.
    pub fn new(tree: &'a Tree, pending: Option<&'a RefCell<Changes>>) -> Self {
        Self {
            tree,
            path: SmallVec::new(),
            leaf: LeafCursor::default(),
            has_taken_leaf: false,
            pending,
            next_change: None,
            last_change: None,
            overriding: None,
            leaves_in_a_row: 0,
            floor: Bytes::new(),
        }
    }

    /// Moves to the first entry whose key is not below `key`. It is quickest when that is near.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        let key = self.tree.bounds.as_ref().map_or(key, |bounds| key.max(&bounds.from));
        self.leaves_in_a_row = 0;
        if self.moves_only_in_leaf(key) {
            self.has_taken_leaf = false;
            self.set_floor(key);
            return self.leaf.seek_onward(key);
        }
        self.next_change = self.pending.and_then(|changes| changes.borrow_mut().first(Bound::Included(key)));
        self.descend(key)
    }

    #[inline]
    fn moves_only_in_leaf(&self, key: &[u8]) -> bool {
        self.leaf.is_in_leaf()
            && is_less(&self.floor, key)
            && self.next_fence().is_none_or(|fence| is_less(key, fence))
            && self.overriding_key().is_none_or(|over| !is_less(over, key))
    }

    #[inline]
    fn set_floor(&mut self, key: &[u8]) {
        self.floor.clear();
        self.floor.extend_from_slice(key);
    }

    /// Where the next leaf starts.
    #[inline]
    fn next_fence(&self) -> Option<&[u8]> {
        self.path.iter().rev().find_map(|level| level.node.children.get(level.child + 1)).map(|child| &child.fence[..])
    }

    fn descend(&mut self, key: &[u8]) -> Result<()> {
        self.set_floor(key);
        self.has_taken_leaf = false;
        self.keep_path_to(key);
        if self.path.is_empty() {
            for node in self.tree.top()? {
                self.path.push(Level::new(Cow::Borrowed(node), key));
            }
        }
        while !self.leaf.is_in_leaf() {
            let child = self.path.last().map_or(&self.tree.root, |level| &level.node.children[level.child]);
            match self.tree.load(child, self.leaves_in_a_row < LEAVES_KEPT)? {
                Node::Leaf(leaf) => self.leaf.enter(leaf),
                Node::Branch(_) if self.path.len() == MAX_DEPTH => return Err(damaged("its tree has a cycle")),
                Node::Branch(node) => self.path.push(Level::new(Cow::Owned(node), key)),
            }
        }
        self.find_overriding();
        self.leaf.seek(key)
    }

    /// Moves to `key` in each branch that leads to it, and leaves the nodes that do not.
    #[inline]
    fn keep_path_to(&mut self, key: &[u8]) {
        for (depth, level) in self.path.iter_mut().enumerate() {
            // Keys that are sought in order seldom pass any of the few entries that a branch has for their range.
            if !level.is_at(key) {
                level.at = level.node.entries.search(key);
            }
            let child = level.node.child_for(key);
            if std::mem::replace(&mut level.child, child) != child {
                self.path.truncate(depth + 1);
                return self.leaf.leave();
            }
        }
    }

    fn find_overriding(&mut self) {
        let mut least = self.next_change.as_ref().map(|change| (&change.bytes[..change.key_len], Place::Pending));
        for (depth, level) in self.path.iter().enumerate() {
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
        if std::mem::take(&mut self.has_taken_leaf) {
            self.leaf.advance()?;
        }
        let is_in_leaf = self.leaf.key().is_some_and(|key| self.overriding_key().is_none_or(|over| is_less(key, over)));
        let entry = match if is_in_leaf { self.take_from_leaf(prefix) } else { self.take_from_anywhere(prefix)? } {
            Some(Taken::Leaf) => Some(self.leaf.entry()),
            Some(Taken::Above(place)) => self.taken(place).map(|entry| (entry.key(), entry.value())),
            None => None,
        };
        let until = self.tree.bounds.as_ref().and_then(|bounds| bounds.until.as_ref());
        Ok(entry.filter(|(key, _)| until.is_none_or(|until| is_less(key, until))))
    }

    #[inline]
    fn take_from_leaf(&mut self, prefix: &[u8]) -> Option<Taken> {
        self.has_taken_leaf = self.leaf.key().is_some_and(|key| starts_with(key, prefix));
        self.has_taken_leaf.then_some(Taken::Leaf)
    }

    fn take_from_anywhere(&mut self, prefix: &[u8]) -> Result<Option<Taken>> {
        loop {
            let (in_leaf, overriding) = (self.leaf.key(), self.overriding_key());
            let bound = in_leaf.or_else(|| self.next_fence());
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
            let Some(key) = if leaves_leaf { bound } else { overriding }.filter(|key| starts_with(key, prefix)) else {
                return Ok(None);
            };
            let key = Bytes::from_slice(key);
            if leaves_leaf {
                self.leaves_in_a_row += 1;
                self.descend(&key)?;
            } else if let Some(place) = self.pass(&key)?
                && self.taken(place).is_some_and(|entry| entry.op != Op::Delete)
            {
                return Ok(Some(Taken::Above(place)));
            }
        }
    }

    /// Passes the overriding key wherever it is, and returns the place of its newest entry.
    fn pass(&mut self, key: &[u8]) -> Result<Option<Place>> {
        let newest = self.overriding;
        self.set_floor(key);
        if let (Some(Place::Pending), Some(changes)) = (newest, self.pending) {
            self.last_change =
                std::mem::replace(&mut self.next_change, changes.borrow_mut().first(Bound::Excluded(key)));
        }
        for level in &mut self.path {
            level.at += usize::from(level.key() == Some(key));
        }
        if self.leaf.key() == Some(key) {
            self.leaf.advance()?;
        }
        self.find_overriding();
        Ok(newest)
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
