//! Numbers distinct keys in the order in which they arrive.

use std::hint::black_box;

use whilom_core::Code;

use super::{Columns, NONE, gather, positions};

/// Keys of one code are looked up directly while that takes at most this many slots a key.
const SLOTS_A_KEY: usize = 16;
/// A structure with fewer entries stays in cache by itself.
pub(super) const WARM_FROM: usize = 1 << 14;
/// How many rows have their slots read ahead at once.
const WARM_ROWS: usize = 512;

/// In fewer rows, runs of one key are not worth finding.
const RUNS_FROM: usize = 64;

/// The halves of a key's tag, then its number or [`NONE`]: 12 bytes, where a `u64` would make 16.
type Slot = [u32; 3];

/// A key of up to two codes is its own tag; a wider one is hashed into its tag, and compared in `wide`.
///
/// It is not a library's table because a batch first reads its slots unprobed, so that their cache misses overlap.
#[derive(Clone, Default)]
pub(crate) struct KeyTable {
    /// The numbers of the one-code keys from `base` on, or [`NONE`]. A key in this range is nowhere else.
    direct: Vec<u32>,
    base: Code,
    /// Open addressing, at most half full.
    slots: Vec<Slot>,
    slots_used: usize,
    /// The codes of keys wider than two, one key after another.
    wide: Vec<Code>,
    len: u32,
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

#[inline]
fn tag_of(slot: &Slot) -> u64 {
    u64::from(slot[0]) | u64::from(slot[1]) << 32
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> Self {
        Self { slots: vec![[NONE; 3]; 2 * keys + 1], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + (self.wide.capacity() + self.direct.len()) * size_of::<Code>()
    }

    /// The number of each row's key, or [`NONE`].
    pub fn find_all(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for (row, number) in numbers.iter_mut().enumerate().take_while(|_| self.slots_used > 0) {
            self.warm(keys, row, len);
            if *number == NONE {
                *number = self.slots[self.place(keys, row)][2];
            }
        }
        numbers
    }

    /// The number of each row's key. `added` hears of each row whose key is new, which gets the next number.
    pub fn insert_all(&mut self, keys: &[&[Code]], len: usize, mut added: impl FnMut(usize)) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for (row, number) in numbers.iter_mut().enumerate() {
            self.warm(keys, row, len);
            if *number == NONE {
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
        if len < RUNS_FROM || self.slots_used == 0 {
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
        let distinct = Vec::from_iter(keys.iter().map(|key| Vec::from_iter(gather(key, &firsts))));
        let numbers = insert(self, &distinct.iter().map(|key| &key[..]).collect::<Columns>(), firsts.len());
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
        if 2 * self.slots_used >= self.slots.len() {
            self.make_room(keys.len());
        }
        let (tag, next) = (tag(keys, row), self.len);
        if let Some(number) = self.direct.get_mut((tag as Code).wrapping_sub(self.base) as usize) {
            self.len += u32::from(*number == NONE);
            *number = next.min(*number);
            return *number;
        }
        let at = self.place(keys, row);
        if self.slots[at][2] == NONE {
            self.slots[at] = [tag as u32, (tag >> 32) as u32, next];
            (self.len, self.slots_used) = (next + 1, self.slots_used + 1);
            if keys.len() > 2 {
                self.wide.extend(keys.iter().map(|column| column[row]));
            }
        }
        self.slots[at][2]
    }

    /// [`NONE`] also where the key may be a hashed one.
    fn direct_numbers(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let number = |key: &Code| self.direct.get(key.wrapping_sub(self.base) as usize).copied().unwrap_or(NONE);
        if self.direct.is_empty() { vec![NONE; len] } else { keys[0][..len].iter().map(number).collect() }
    }

    #[inline(always)]
    fn warm(&self, keys: &[&[Code]], row: usize, len: usize) {
        if self.slots_used > WARM_FROM && row.is_multiple_of(WARM_ROWS) {
            let rows = row..len.min(row + WARM_ROWS);
            black_box(rows.fold(0, |all, row| all ^ self.slots[self.home(tag(keys, row))][2]));
        }
    }

    #[inline(always)]
    fn home(&self, tag: u64) -> usize {
        ((u128::from(mix(mix(tag))) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that has the key in `row`, or else the free one for it.
    #[inline(always)]
    fn place(&self, keys: &[&[Code]], row: usize) -> usize {
        let tag = tag(keys, row);
        let is_same = |number: u32| {
            keys.iter().zip(&self.wide[number as usize * keys.len()..]).all(|(column, &code)| column[row] == code)
        };
        self.probe(tag, |slot| tag_of(slot) == tag && (keys.len() <= 2 || is_same(slot[2])))
    }

    #[inline(always)]
    fn probe(&self, tag: u64, is_wanted: impl Fn(&Slot) -> bool) -> usize {
        let mut at = self.home(tag);
        while self.slots[at][2] != NONE && !is_wanted(&self.slots[at]) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[cold]
    fn make_room(&mut self, width: usize) {
        let mut used = std::mem::take(&mut self.slots);
        used.retain(|slot| slot[2] != NONE);
        if width == 1 && used.len() >= (self.len() / 16).max(16) && self.go_direct(&used) {
            used.clear();
        }
        (self.slots, self.slots_used) = (vec![[NONE; 3]; (4 * used.len()).max(16)], used.len());
        for slot in used {
            let at = self.probe(tag_of(&slot), |_| false);
            self.slots[at] = slot;
        }
    }

    /// Moves `hashed` into the direct range, with room to spare, if all keys together are dense enough.
    fn go_direct(&mut self, hashed: &[Slot]) -> bool {
        let ends = [self.base, self.base + self.direct.len().saturating_sub(1) as Code];
        let codes = || hashed.iter().map(|slot| slot[0]).chain(ends.into_iter().filter(|_| !self.direct.is_empty()));
        let dense =
            codes().min().zip(codes().max()).filter(|(low, high)| (high - low) as usize <= SLOTS_A_KEY * self.len());
        let Some((low, high)) = dense else { return false };
        let (low, high) = (low.saturating_sub((high - low) / 8), high.saturating_add((high - low) / 2));
        let mut direct = vec![NONE; (high - low) as usize + 1];
        direct[self.base.saturating_sub(low) as usize..][..self.direct.len()].copy_from_slice(&self.direct);
        hashed.iter().for_each(|slot| direct[(slot[0] - low) as usize] = slot[2]);
        (self.direct, self.base) = (direct, low);
        true
    }
}
