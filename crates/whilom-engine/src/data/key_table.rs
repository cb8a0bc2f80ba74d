//! Numbers distinct keys in the order in which they arrive.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use whilom_core::Code;

use super::NONE;

/// A key of up to two codes is its own tag; a wider one is hashed into its tag, and compared in `wide`.
#[derive(Clone, Default)]
pub(crate) struct KeyTable {
    /// The halves of a tag, then the key's number: 12 bytes, where a `u64` would make 16.
    numbers: HashTable<[u32; 3]>,
    /// The codes of keys wider than two, one key after another.
    wide: Vec<Code>,
}

#[inline]
pub(crate) fn mix(word: u64) -> u64 {
    let product = u128::from(word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline]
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
        Self { numbers: HashTable::with_capacity(keys), wide: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn bytes(&self) -> usize {
        self.numbers.capacity() * 15 + self.wide.capacity() * size_of::<Code>()
    }

    /// The number of the key in `row`, or [`NONE`].
    #[inline]
    pub fn find(&self, keys: &[&[Code]], row: usize) -> u32 {
        let tag = tag(keys, row);
        let found =
            self.numbers.find(mix(tag), |entry| tag_of(entry) == tag && is_key(&self.wide, entry[2], keys, row));
        found.map_or(NONE, |entry| entry[2])
    }

    /// The number of the key in `row`, which is the old `len` if the key is new.
    #[inline]
    pub fn insert(&mut self, keys: &[&[Code]], row: usize) -> u32 {
        let (tag, next) = (tag(keys, row), self.len() as u32);
        let is = |entry: &[u32; 3]| tag_of(entry) == tag && is_key(&self.wide, entry[2], keys, row);
        match self.numbers.entry(mix(tag), is, |entry| mix(tag_of(entry))) {
            Entry::Occupied(known) => known.get()[2],
            Entry::Vacant(free) => {
                free.insert([tag as u32, (tag >> 32) as u32, next]);
                if keys.len() > 2 {
                    self.wide.extend(keys.iter().map(|column| column[row]));
                }
                next
            }
        }
    }

    /// [`KeyTable::find`] for each row.
    pub fn find_all(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        for_each_run(keys, len, |row| self.find(keys, row))
    }
}

/// `number(row)` for each row, called once for a run of rows with the same key.
#[inline]
pub(crate) fn for_each_run(keys: &[&[Code]], len: usize, mut number: impl FnMut(usize) -> u32) -> Vec<u32> {
    let mut last = NONE;
    let mut next = |row: usize, repeats: bool| {
        if !repeats {
            last = number(row);
        }
        last
    };
    match keys {
        [key] => (0..len).map(|row| next(row, row > 0 && key[row] == key[row - 1])).collect(),
        _ => (0..len).map(|row| next(row, row > 0 && keys.iter().all(|key| key[row] == key[row - 1]))).collect(),
    }
}
