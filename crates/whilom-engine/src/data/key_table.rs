//! Numbers distinct keys in the order in which they arrive.

use std::hint::black_box;
use std::ops::Range;

use whilom_core::{Code, OpenTable, Slot};

use super::{NONE, batches, borrowed, gather_all, positions};
use crate::tuning::Tuning;

/// Gives each distinct key a number: after the keys `(7, 1)`, `(3, 3)` and `(7, 1)`, these have the numbers 0, 1 and 0.
///
/// Keys are hashed. Those of one code move to a plain array once they are dense enough.
#[derive(Clone)]
pub(crate) struct KeyTable {
    /// The numbers of the one-code keys from `base` on, or [`NONE`]. A key in this range is never hashed.
    direct: Vec<u32>,
    base: Code,
    hashed: OpenTable<Entry>,
    /// The codes of keys wider than two, one key after another.
    wide: Vec<Code>,
    len: u32,
    pub tuning: &'static Tuning,
}

/// A key of up to two codes is its own tag. A wider one is hashed to make its tag, and is compared in `wide`.
#[derive(Clone, Copy)]
struct Entry {
    /// In halves, since a `u64` would pad the entry from 12 bytes to 16.
    tag: [u32; 2],
    number: u32,
}

impl Entry {
    #[inline(always)]
    fn tag(&self) -> u64 {
        u64::from(self.tag[0]) | u64::from(self.tag[1]) << 32
    }
}

impl Slot for Entry {
    const FREE: Self = Self { tag: [NONE; 2], number: NONE };

    #[inline(always)]
    fn is_free(&self) -> bool {
        self.number == NONE
    }
}

#[inline(always)]
fn hash(tag: u64) -> u64 {
    mix(mix(tag))
}

#[inline]
pub(crate) fn mix(word: u64) -> u64 {
    let product = u128::from(word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline(always)]
fn tag(keys: &[&[Code]], row: usize) -> u64 {
    match keys {
        [a] => a[row].into(),
        [a, b] => u64::from(a[row]) << 32 | u64::from(b[row]),
        _ => keys.iter().fold(0, |tag, column| mix(tag ^ u64::from(column[row]))),
    }
}

impl KeyTable {
    pub fn new(tuning: &'static Tuning) -> Self {
        Self { direct: Vec::new(), base: 0, hashed: OpenTable::default(), wide: Vec::new(), len: 0, tuning }
    }

    pub fn with_capacity(keys: usize, tuning: &'static Tuning) -> Self {
        Self { hashed: OpenTable::with_slots(2 * keys + 1), ..Self::new(tuning) }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.hashed[..]) + (self.wide.capacity() + self.direct.len()) * size_of::<Code>()
    }

    /// The number of each row's key, or [`NONE`].
    pub fn find_all(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for rows in batches(0..len, self.tuning.prefetch_rows).take_while(|_| self.hashed.used() > 0) {
            self.prefetch(keys, rows.clone());
            for (row, number) in rows.clone().zip(&mut numbers[rows]).filter(|(_, number)| **number == NONE) {
                *number = self.hashed[self.probe(keys, row)].number;
            }
        }
        numbers
    }

    /// The number of each row's key. `added` hears of each row whose key is new, which gets the next number.
    pub fn insert_all(&mut self, keys: &[&[Code]], len: usize, mut added: impl FnMut(usize)) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for rows in batches(0..len, self.tuning.prefetch_rows) {
            self.prefetch(keys, rows.clone());
            for (row, number) in rows.clone().zip(&mut numbers[rows]).filter(|(_, number)| **number == NONE) {
                let next = self.len;
                *number = self.insert(keys, row);
                if self.len > next {
                    added(row);
                }
            }
        }
        numbers
    }

    /// As [`KeyTable::insert_all`], appending each new key to `columns`. A run of one key is looked up once.
    pub fn insert_copying(&mut self, keys: &[&[Code]], len: usize, columns: &mut Vec<Vec<Code>>) -> Vec<u32> {
        columns.resize(keys.len(), Vec::new());
        let mut insert = |table: &mut Self, keys: &[&[Code]], len| {
            table.insert_all(keys, len, |row| columns.iter_mut().zip(keys).for_each(|(own, key)| own.push(key[row])))
        };
        if len < self.tuning.runs_from || self.hashed.used() == 0 {
            return insert(self, keys, len);
        }
        let mut starts_run = vec![false; len];
        starts_run[0] = true;
        for key in keys {
            let pairs = key[..len].iter().zip(&key[1..len]);
            starts_run[1..].iter_mut().zip(pairs).for_each(|(starts, (before, own))| *starts |= before != own);
        }
        let firsts = positions(len, |row| starts_run[row]);
        if 4 * firsts.len() > 3 * len {
            return insert(self, keys, len);
        }
        self.tuning.note("keys in runs");
        let numbers = insert(self, &borrowed(&gather_all(keys, &firsts)), firsts.len());
        let mut runs = 0;
        let number = |&starts: &bool| {
            runs += usize::from(starts);
            numbers[runs - 1]
        };
        starts_run.iter().map(number).collect()
    }

    /// The number of the key in `row`, which is the old `len` if the key is new.
    #[inline(always)]
    pub fn insert(&mut self, keys: &[&[Code]], row: usize) -> u32 {
        if self.hashed.is_full() {
            self.make_room(keys.len());
        }
        let (tag, next) = (tag(keys, row), self.len);
        if let Some(number) = self.direct.get_mut((tag as Code).wrapping_sub(self.base) as usize) {
            self.len += u32::from(*number == NONE);
            *number = next.min(*number);
            return *number;
        }
        let at = self.probe(keys, row);
        if self.hashed[at].is_free() {
            self.hashed.fill(at, Entry { tag: [tag as u32, (tag >> 32) as u32], number: next });
            self.len += 1;
            if keys.len() > 2 {
                self.wide.extend(keys.iter().map(|column| column[row]));
            }
        }
        self.hashed[at].number
    }

    /// The number of each row's key if the array has it, and else [`NONE`].
    fn direct_numbers(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let number = |key: &Code| self.direct.get(key.wrapping_sub(self.base) as usize).copied().unwrap_or(NONE);
        if self.direct.is_empty() { vec![NONE; len] } else { keys[0][..len].iter().map(number).collect() }
    }

    #[inline(always)]
    fn prefetch(&self, keys: &[&[Code]], rows: Range<usize>) {
        if self.hashed.used() > self.tuning.prefetch_above {
            black_box(rows.fold(0, |all, row| all ^ self.hashed.home(hash(tag(keys, row))).number));
        }
    }

    /// The slot that has the key in `row`, or else the free one for it.
    #[inline(always)]
    fn probe(&self, keys: &[&[Code]], row: usize) -> usize {
        let tag = tag(keys, row);
        let is_same = |number: u32| {
            keys.iter().zip(&self.wide[number as usize * keys.len()..]).all(|(column, &code)| column[row] == code)
        };
        self.hashed.probe(hash(tag), |entry| entry.tag() == tag && (keys.len() <= 2 || is_same(entry.number)))
    }

    #[cold]
    fn make_room(&mut self, width: usize) {
        // The array is rebuilt only for a fair share of new keys, so that rebuilds are few.
        if width == 1 && self.hashed.used() >= (self.len() / 16).max(self.tuning.direct_keys_from) {
            self.go_direct();
        }
        self.hashed.grow(self.tuning.first_slots, |entry| hash(entry.tag()));
    }

    /// Moves the hashed keys into the array, with room to spare, if all keys together are dense enough.
    fn go_direct(&mut self) {
        let entries = || self.hashed.iter().filter(|entry| !entry.is_free());
        let own = self.direct.len().checked_sub(1).map_or((Code::MAX, 0), |last| (self.base, self.base + last as Code));
        let (low, high) = entries().fold(own, |(low, high), entry| (low.min(entry.tag[0]), high.max(entry.tag[0])));
        if (high - low) as usize > self.tuning.slots_per_key * self.len() {
            return;
        }
        self.tuning.note("keys from hashed to direct");
        let (low, high) = (low.saturating_sub((high - low) / 8), high.saturating_add((high - low) / 2));
        let mut direct = vec![NONE; (high - low) as usize + 1];
        direct[self.base.saturating_sub(low) as usize..][..self.direct.len()].copy_from_slice(&self.direct);
        entries().for_each(|entry| direct[(entry.tag[0] - low) as usize] = entry.number);
        (self.direct, self.base, self.hashed) = (direct, low, OpenTable::default());
    }
}
