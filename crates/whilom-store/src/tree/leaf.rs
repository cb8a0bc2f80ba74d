//! A leaf, which is read without being unpacked: that would cost several times what one search does.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use whilom_core::Result;

use super::entries::{Entries, Op};
use super::packed::{Packed, Streams, Walk};
use crate::bytes::{Put, cut_short, is_less, shared_prefix};

/// How many entries lie from one mark to the next.
const MARK_EVERY: usize = if cfg!(test) { 3 } else { 12 };

pub struct Leaf {
    pub packed: Packed,
    /// Whether a search has walked far into it. The next makes marks, which cost about two such walks.
    was_searched: AtomicBool,
    marks: OnceLock<Marks>,
}

/// Entries from which a walk can go on.
struct Marks {
    entries: Entries,
    positions: Vec<Streams<usize>>,
}

impl Leaf {
    pub fn new(packed: Packed) -> Self {
        Self { packed, was_searched: AtomicBool::new(false), marks: OnceLock::new() }
    }

    /// About how much memory it fills once it has marks.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.packed.body.len() + self.packed.count / MARK_EVERY * 112
    }

    #[inline]
    fn marks(&self, may_make: bool) -> Result<Option<&Marks>> {
        match self.marks.get() {
            None if may_make && self.was_searched.load(Relaxed) => self.mark().map(Some),
            marks => Ok(marks),
        }
    }

    #[inline(never)]
    fn mark(&self) -> Result<&Marks> {
        let (count, mut walk) = (self.packed.count.div_ceil(MARK_EVERY), Walk::default());
        let (mut entries, mut positions) = (Entries::with_capacity(count, 40 * count), Vec::with_capacity(count));
        walk.restart(&self.packed);
        for mark in 0..count {
            for _ in 0..if mark == 0 { 1 } else { MARK_EVERY } {
                walk.step(&self.packed.body).ok_or_else(cut_short)?;
            }
            entries.push(Op::Insert, |out| out.bytes(walk.key()), |out| out.bytes(walk.value()));
            positions.push(walk.at);
        }
        Ok(self.marks.get_or_init(|| Marks { entries, positions }))
    }
}

/// A position in a leaf.
#[derive(Default)]
pub struct LeafCursor {
    leaf: Option<Arc<Leaf>>,
    walk: Walk,
    /// How many entries the walk has read; 0 until a seek.
    read: usize,
    /// Whether the walk's entry is the one at the position, which is otherwise past them all.
    has_entry: bool,
    /// Whether it has not moved since a seek.
    is_as_sought: bool,
}

impl LeafCursor {
    /// Moves to another leaf, in which it must [`LeafCursor::seek`].
    pub fn enter(&mut self, leaf: Arc<Leaf>) {
        (self.leaf, self.read, self.has_entry) = (Some(leaf), 0, false);
    }

    pub fn leave(&mut self) {
        (self.leaf, self.has_entry) = (None, false);
    }

    pub fn is_in_leaf(&self) -> bool {
        self.leaf.is_some()
    }

    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.has_entry.then(|| self.walk.key())
    }

    /// The key and value at the position, which must have an entry.
    #[inline]
    pub fn entry(&self) -> (&[u8], &[u8]) {
        (self.walk.key(), self.walk.value())
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        (self.has_entry, self.is_as_sought) = (false, false);
        if let Some(leaf) = self.leaf.as_deref().filter(|leaf| self.read < leaf.packed.count) {
            self.walk.step(&leaf.packed.body).ok_or_else(cut_short)?;
            (self.read, self.has_entry) = (self.read + 1, true);
        }
        Ok(())
    }

    /// [`LeafCursor::seek`] for a key that is above the last one sought.
    #[inline]
    pub fn seek_onward(&mut self, key: &[u8]) -> Result<()> {
        if self.is_as_sought && self.key().is_none_or(|own| !is_less(own, key)) { Ok(()) } else { self.seek(key) }
    }

    /// Moves to the first entry whose key is not below `key`.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        let Some(leaf) = self.leaf.as_deref().filter(|leaf| leaf.packed.count > 0) else { return Ok(()) };
        let is_ahead = self.read > 0 && is_less(self.walk.key(), key);
        let marks = leaf.marks(!is_ahead)?;
        (self.has_entry, self.is_as_sought) = (false, true);
        if let Some(marks) = marks {
            let mark = marks.entries.search(key).saturating_sub(1);
            if !is_ahead || self.read <= mark * MARK_EVERY {
                self.walk.resume(marks.entries.get(mark), marks.positions[mark]);
                self.read = mark * MARK_EVERY + 1;
            }
        } else if !is_ahead {
            self.read = 0;
            self.walk.restart(&leaf.packed);
            self.walk.step(&leaf.packed.body).ok_or_else(cut_short)?;
            self.read = 1;
        }
        let left = leaf.packed.count - std::mem::take(&mut self.read);
        let steps = walk_to(&mut self.walk, &leaf.packed.body, left, key).ok_or_else(cut_short)?;
        (self.read, self.has_entry) = (leaf.packed.count - left + steps.min(left), steps <= left);
        if steps > MARK_EVERY {
            leaf.was_searched.store(true, Relaxed);
        }
        Ok(())
    }
}

/// Steps until the walk's key is not below `wanted`, and counts the steps: one more than `left` if they run out.
#[inline(never)]
fn walk_to(walk: &mut Walk, body: &[u8], left: usize, wanted: &[u8]) -> Option<usize> {
    let mut steps = 0;
    loop {
        let matched = shared_prefix(walk.key(), wanted);
        if walk.key().get(matched) >= wanted.get(matched) {
            return Some(steps);
        }
        // A key that keeps the byte which made the last one too low is too low as well.
        loop {
            steps += 1;
            if steps > left {
                return Some(steps);
            } else if walk.step(body)? <= matched {
                break;
            }
        }
    }
}
