//! Keys and values packed in one buffer, and the order and merging of them.

use std::sync::OnceLock;

use crate::bytes::{Bytes, is_less, shared_prefix};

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
    guide: OnceLock<Guide>,
}

/// What lets a search touch little memory.
#[derive(Clone)]
struct Guide {
    /// What every key starts with.
    common: Bytes,
    /// The next eight bytes of each key.
    heads: Vec<u64>,
}

impl Entries {
    /// An empty list with room for so many entries and bytes.
    pub fn with_capacity(entries: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), slots: Vec::with_capacity(entries), guide: OnceLock::new() }
    }

    /// A copy of some entries.
    pub fn copied(entries: &[Entry]) -> Self {
        let mut copy = Self::with_capacity(entries.len(), total_bytes(entries));
        for entry in entries {
            copy.slots.push(Slot { start: copy.bytes.len(), key_len: entry.key_len, op: entry.op });
            copy.bytes.extend_from_slice(entry.bytes);
        }
        copy
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// How much memory the entries fill.
    pub fn footprint(&self) -> usize {
        self.bytes.len() + self.slots.len() * size_of::<Slot>()
    }

    pub fn clear(&mut self) {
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

    #[inline]
    pub fn key(&self, at: usize) -> &[u8] {
        self.key_in(&self.slots[at])
    }

    #[inline]
    fn key_in(&self, slot: &Slot) -> &[u8] {
        &self.bytes[slot.start..slot.start + slot.key_len as usize]
    }

    #[inline]
    pub fn get(&self, at: usize) -> Entry<'_> {
        let Slot { start, key_len, op } = self.slots[at];
        let end = self.slots.get(at + 1).map_or(self.bytes.len(), |next| next.start);
        Entry { bytes: &self.bytes[start..end], key_len, op }
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len()).map(|at| self.get(at))
    }

    /// In a sorted list that no longer changes, the position of the first key that is not below `key`.
    #[inline]
    pub fn search(&self, key: &[u8]) -> usize {
        if self.slots.is_empty() {
            return 0;
        }
        let Guide { common, heads } = self.guide.get_or_init(|| self.make_guide());
        let Some(rest) = key.strip_prefix(&common[..]) else {
            return if is_less(key, common) { 0 } else { self.len() };
        };
        let [wanted, _] = head(rest);
        let first = heads.partition_point(|head| *head < wanted);
        let tied = gallop(&heads[first..], |head| *head == wanted);
        first + self.slots[first..first + tied].partition_point(|slot| is_less(self.key_in(slot), key))
    }

    fn make_guide(&self) -> Guide {
        let first = self.key(0);
        let common = Bytes::from_slice(&first[..shared_prefix(first, self.key(self.len() - 1))]);
        let rest = |slot| self.key_in(slot).get(common.len()..).unwrap_or_default();
        Guide { heads: self.slots.iter().map(|slot| head(rest(slot))[0]).collect(), common }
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
        if self.slots.is_sorted_by(|a, b| !is_less(self.key_in(b), self.key_in(a))) {
            return (0..self.len()).collect();
        }
        let first = self.key(0);
        let common = self.slots.iter().fold(first.len(), |n, slot| shared_prefix(&first[..n], self.key_in(slot)));
        // Sixteen bytes of each key decide nearly every comparison with no visit to the buffer.
        let mut heads: Vec<_> = (0..self.len()).map(|at| (head(&self.key(at)[common..]), at)).collect();
        heads.sort_unstable_by_key(|&([high, low], _)| u128::from(high) << 64 | u128::from(low));
        for tied in heads.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|&(_, at)| (self.key(at), at));
        }
        heads.into_iter().map(|(_, at)| at).collect()
    }
}

#[inline]
fn head(key: &[u8]) -> [u64; 2] {
    let number = u128::from_be_bytes(key.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..key.len()].copy_from_slice(key);
        padded
    }));
    [(number >> 64) as u64, number as u64]
}

/// How many items at the start pass a test that all later ones fail, at a cost that follows the answer.
#[inline]
fn gallop<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut step = 1;
    while items.get(step - 1).is_some_and(&test) {
        step *= 2;
    }
    step / 2 + items[step / 2..items.len().min(step - 1)].partition_point(test)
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
pub fn merge<'a>(older: impl Iterator<Item = Entry<'a>>, mut newer: &[Entry<'a>]) -> Vec<Entry<'a>> {
    let mut merged = Vec::with_capacity(older.size_hint().0 + newer.len());
    for old in older {
        let below = gallop(newer, |new| is_less(new.key(), old.key()));
        merged.extend_from_slice(&newer[..below]);
        newer = &newer[below..];
        merged.push(old);
        if let Some((new, rest)) = newer.split_first().filter(|(new, _)| new.key() == old.key()) {
            append(&mut merged, *new);
            newer = rest;
        }
    }
    merged.extend_from_slice(newer);
    merged
}
