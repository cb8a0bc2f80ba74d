//! Keys and values packed in one buffer, and the order and merging of them.

use std::cmp::Ordering;
use std::sync::OnceLock;

use super::abbreviated::{AbbreviatedKeys, abbreviate, gallop};
use crate::bytes::{is_less, shared_prefix};

/// What an entry does to older ones with its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Adds a key that is known to be absent, so that a later `Delete` leaves no trace of either.
    Insert,
    /// Sets a key that may be present.
    Put,
    /// Removes a key.
    Delete,
}

impl Op {
    /// The one operation that does this and then `later`, if they leave anything to do.
    #[inline]
    pub fn then(self, later: Self) -> Option<Self> {
        match (self, later) {
            (Self::Insert, Self::Delete) => None,
            (Self::Insert, _) => Some(Self::Insert),
            (_, Self::Delete) => Some(Self::Delete),
            _ => Some(Self::Put),
        }
    }
}

/// A key, its value and its operation.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The key, then the value.
    pub bytes: &'a [u8],
    pub key_len: u32,
    pub op: Op,
}

impl<'a> Entry<'a> {
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        &self.bytes[..self.key_len as usize]
    }

    #[inline]
    pub fn value(&self) -> &'a [u8] {
        &self.bytes[self.key_len as usize..]
    }
}

#[derive(Clone, Copy)]
struct Slot {
    start: usize,
    key_len: u32,
    op: Op,
}

/// A list of entries.
#[derive(Clone, Default)]
pub struct Entries {
    bytes: Vec<u8>,
    /// An entry ends where the next starts.
    slots: Vec<Slot>,
    /// Made by the first search.
    abbreviated: OnceLock<AbbreviatedKeys>,
}

impl Entries {
    /// An empty list with room for so many entries and bytes.
    pub fn with_capacity(entries: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), slots: Vec::with_capacity(entries), abbreviated: OnceLock::new() }
    }

    /// A copy of some entries.
    pub(super) fn copied(entries: &[Entry]) -> Self {
        let mut copy = Self::with_capacity(entries.len(), total_bytes(entries));
        for entry in entries {
            copy.slots.push(Slot { start: copy.bytes.len(), key_len: entry.key_len, op: entry.op });
            copy.bytes.extend_from_slice(entry.bytes);
        }
        copy
    }

    /// How many entries there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The length of all the keys and values.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// How much memory the entries fill.
    pub fn footprint(&self) -> usize {
        self.bytes.len() + self.slots.len() * size_of::<Slot>()
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.slots.clear();
    }

    /// Adds an entry whose key and value the two functions append to the buffer.
    #[inline]
    pub fn push(&mut self, op: Op, key: impl FnOnce(&mut Vec<u8>), value: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        key(&mut self.bytes);
        self.slots.push(Slot { start, key_len: (self.bytes.len() - start) as u32, op });
        value(&mut self.bytes);
    }

    /// The key at a position.
    #[inline]
    pub fn key(&self, at: usize) -> &[u8] {
        self.key_in(&self.slots[at])
    }

    #[inline]
    fn key_in(&self, slot: &Slot) -> &[u8] {
        &self.bytes[slot.start..slot.start + slot.key_len as usize]
    }

    /// The entry at a position.
    #[inline]
    pub fn get(&self, at: usize) -> Entry<'_> {
        let Slot { start, key_len, op } = self.slots[at];
        let end = self.slots.get(at + 1).map_or(self.bytes.len(), |next| next.start);
        Entry { bytes: &self.bytes[start..end], key_len, op }
    }

    /// Each entry, in the order added.
    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len()).map(|at| self.get(at))
    }

    pub(super) fn list(&self) -> Vec<Entry<'_>> {
        self.iter().collect()
    }

    /// Gives the first entries these operations.
    pub(super) fn set_ops(&mut self, ops: impl Iterator<Item = Op>) {
        self.slots.iter_mut().zip(ops).for_each(|(slot, op)| slot.op = op);
    }

    /// In a sorted list that no longer changes, the position of the first key that is not below `key`.
    #[inline]
    pub(super) fn search(&self, key: &[u8]) -> usize {
        if self.slots.is_empty() {
            return 0;
        }
        let tied = self
            .abbreviated
            .get_or_init(|| AbbreviatedKeys::new(self.slots.iter().map(|slot| self.key_in(slot))))
            .narrow(key);
        tied.start + self.slots[tied].partition_point(|slot| is_less(self.key_in(slot), key))
    }

    /// Visits each key once, in order.
    pub fn each_distinct_key<E>(&self, mut visit: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        if self.len() == 1 {
            return visit(self.key(0));
        }
        self.groups(&self.order()).try_for_each(|(key, _)| visit(key))
    }

    /// Each key of [`Entries::order`], with the positions that have it.
    pub fn groups<'a>(&'a self, order: &'a [usize]) -> impl Iterator<Item = (&'a [u8], &'a [usize])> {
        order.chunk_by(|&a, &b| self.key(a) == self.key(b)).map(|group| (self.key(group[0]), group))
    }

    /// The positions in order of key, and of position among equal keys.
    pub fn order(&self) -> Vec<usize> {
        self.order_and_distinctness().0
    }

    /// Whether each key is above the one before.
    pub(super) fn is_ascending(&self) -> bool {
        self.slots.is_sorted_by(|a, b| is_less(self.key_in(a), self.key_in(b)))
    }

    /// [`Entries::order`], and whether finding it showed that no key is there twice.
    pub(super) fn order_and_distinctness(&self) -> (Vec<usize>, bool) {
        let is_ascending = self.is_ascending();
        if is_ascending || self.slots.is_sorted_by(|a, b| !is_less(self.key_in(b), self.key_in(a))) {
            return ((0..self.len()).collect(), is_ascending);
        }
        let first = self.key(0);
        let common = self.slots.iter().fold(first.len(), |n, slot| shared_prefix(&first[..n], self.key_in(slot)));
        // Sixteen bytes of each key decide nearly every comparison with no visit to the buffer.
        let halves = |number: u128| [(number >> 64) as u64, number as u64];
        let mut numbers: Vec<_> = (0..self.len()).map(|at| (halves(abbreviate(&self.key(at)[common..])), at)).collect();
        numbers.sort_unstable_by_key(|&([high, low], _)| u128::from(high) << 64 | u128::from(low));
        let mut are_distinct = true;
        for tied in numbers.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|&(_, at)| (self.key(at), at));
            are_distinct = are_distinct && tied.windows(2).all(|pair| self.key(pair[0].1) != self.key(pair[1].1));
        }
        (numbers.into_iter().map(|(_, at)| at).collect(), are_distinct)
    }
}

/// The length of all the keys and values.
pub fn total_bytes(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| entry.bytes.len()).sum()
}

/// Appends an entry to a sorted list, as the later operation if the last one has its key.
#[inline]
pub fn append<'a>(list: &mut Vec<Entry<'a>>, entry: Entry<'a>) {
    match list.pop_if(|last| last.key() == entry.key()) {
        Some(earlier) => list.extend(earlier.op.then(entry.op).map(|op| Entry { op, ..entry })),
        None => list.push(entry),
    }
}

/// Two sorted lists as one that does `older` and then `newer`.
pub fn merge<'a, 'l>(mut older: &'l [Entry<'a>], mut newer: &'l [Entry<'a>]) -> Vec<Entry<'a>> {
    let mut merged = Vec::with_capacity(older.len() + newer.len());
    while let ([old, ..], [new, ..]) = (older, newer) {
        let (is_older, bound) = match old.key().cmp(new.key()) {
            Ordering::Less => (true, new.key()),
            Ordering::Greater => (false, old.key()),
            Ordering::Equal => {
                merged.extend(old.op.then(new.op).map(|op| Entry { op, ..*new }));
                (older, newer) = (&older[1..], &newer[1..]);
                continue;
            }
        };
        let list = if is_older { older } else { newer };
        let (run, rest) = list.split_at(1 + gallop(&list[1..], |entry| is_less(entry.key(), bound)));
        merged.extend_from_slice(run);
        (older, newer) = if is_older { (rest, newer) } else { (older, rest) };
    }
    merged.extend_from_slice(older);
    merged.extend_from_slice(newer);
    merged
}
