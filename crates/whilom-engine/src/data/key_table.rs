//! Numbers distinct keys in the order in which they arrive.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use whilom_core::Code;

use super::NONE;

/// Keys of one code are looked up directly while that takes at most this many slots a key.
const SLOTS_A_KEY: usize = 16;

/// A key of up to two codes is its own tag; a wider one is hashed into its tag, and compared in `wide`.
#[derive(Clone, Default)]
pub(crate) struct KeyTable {
    /// The numbers of the one-code keys from `base` on, or [`NONE`]. A key in this range is nowhere else.
    direct: Vec<u32>,
    base: Code,
    /// The halves of a tag, then the key's number: 12 bytes, where a `u64` would make 16.
    hashed: HashTable<[u32; 3]>,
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
fn tag_of(entry: &[u32; 3]) -> u64 {
    u64::from(entry[0]) | u64::from(entry[1]) << 32
}

#[inline]
fn is_key(wide: &[Code], number: u32, keys: &[&[Code]], row: usize) -> bool {
    keys.len() <= 2 || keys.iter().zip(&wide[number as usize * keys.len()..]).all(|(column, &code)| column[row] == code)
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> Self {
        Self { hashed: HashTable::with_capacity(keys), ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn bytes(&self) -> usize {
        self.hashed.capacity() * 15 + (self.wide.capacity() + self.direct.len()) * size_of::<Code>()
    }

    /// The number of each row's key, or [`NONE`].
    pub fn find_all(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for (row, number) in numbers.iter_mut().enumerate().filter(|(_, number)| **number == NONE) {
            let tag = tag(keys, row);
            let is = |entry: &[u32; 3]| tag_of(entry) == tag && is_key(&self.wide, entry[2], keys, row);
            *number = self.hashed.find(mix(tag), is).map_or(NONE, |entry| entry[2]);
        }
        numbers
    }

    /// The number of each row's key. `added` hears of each row whose key is new, which gets the next number.
    pub fn insert_all(&mut self, keys: &[&[Code]], len: usize, mut added: impl FnMut(usize)) -> Vec<u32> {
        let mut numbers = self.direct_numbers(keys, len);
        for row in 0..len {
            if numbers[row] == NONE {
                let next = self.len;
                numbers[row] = if repeats(keys, row) { numbers[row - 1] } else { self.insert(keys, row) };
                if self.len > next {
                    added(row);
                }
            }
        }
        numbers
    }

    /// The number of the key in `row`, which is the old `len` if the key is new.
    #[inline]
    pub fn insert(&mut self, keys: &[&[Code]], row: usize) -> u32 {
        let (tag, next) = (tag(keys, row), self.len);
        if let Some(slot) = self.direct.get_mut((tag as Code).wrapping_sub(self.base) as usize) {
            self.len += u32::from(*slot == NONE);
            *slot = next.min(*slot);
            return *slot;
        }
        let is = |entry: &[u32; 3]| tag_of(entry) == tag && is_key(&self.wide, entry[2], keys, row);
        match self.hashed.entry(mix(tag), is, |entry| mix(tag_of(entry))) {
            Entry::Occupied(known) => return known.get()[2],
            Entry::Vacant(free) => free.insert([tag as u32, (tag >> 32) as u32, next]),
        };
        self.len += 1;
        match keys.len() {
            1 if self.hashed.len().is_power_of_two() && self.hashed.len() >= (self.len() / 16).max(16) => {
                self.go_direct()
            }
            3.. => self.wide.extend(keys.iter().map(|column| column[row])),
            _ => {}
        }
        next
    }

    /// [`NONE`] also where the key may be a hashed one.
    fn direct_numbers(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let number = |key: &Code| self.direct.get(key.wrapping_sub(self.base) as usize).copied().unwrap_or(NONE);
        if self.direct.is_empty() { vec![NONE; len] } else { keys[0][..len].iter().map(number).collect() }
    }

    /// Moves the hashed keys into the direct range, with room to spare, if all keys together are dense enough.
    #[cold]
    fn go_direct(&mut self) {
        let ends = [self.base, self.base + self.direct.len().saturating_sub(1) as Code];
        let codes =
            || self.hashed.iter().map(|entry| entry[0]).chain(ends.into_iter().filter(|_| !self.direct.is_empty()));
        let (Some(low), Some(high)) = (codes().min(), codes().max()) else { return };
        if (high - low) as usize <= SLOTS_A_KEY * self.len() {
            let (low, high) = (low.saturating_sub((high - low) / 8), high.saturating_add((high - low) / 2));
            let mut direct = vec![NONE; (high - low) as usize + 1];
            direct[self.base.saturating_sub(low) as usize..][..self.direct.len()].copy_from_slice(&self.direct);
            std::mem::take(&mut self.hashed).iter().for_each(|entry| direct[(entry[0] - low) as usize] = entry[2]);
            (self.direct, self.base) = (direct, low);
        }
    }
}

#[inline(always)]
fn repeats(keys: &[&[Code]], row: usize) -> bool {
    row > 0 && keys.iter().all(|key| key[row] == key[row - 1])
}
