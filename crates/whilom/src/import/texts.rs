//! The distinct texts that one thread met in one column.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Texts, numbered in the order in which they first came.
#[derive(Default)]
pub(super) struct Texts {
    joined: String,
    ends: Vec<usize>,
    /// Each text's key and number.
    numbers: HashTable<(u64, u32)>,
    hasher: RandomState,
}

impl Texts {
    /// The number of `text`, which is added if it is new.
    #[inline(always)]
    pub fn number(&mut self, text: &str) -> u32 {
        // A short text is its own key, so finding it reads nothing but the table.
        let own_key = pack(text.as_bytes());
        let key = own_key.unwrap_or_else(|| self.hasher.hash_one(text) | 1 << 63);
        let hash = self.hasher.hash_one(key);
        let is = |&(known, number): &(u64, u32)| known == key && (own_key.is_some() || self.get(number) == text);
        match self.numbers.find(hash, is) {
            Some(&(_, number)) => number,
            None => self.add(text, key, hash),
        }
    }

    fn add(&mut self, text: &str, key: u64, hash: u64) -> u32 {
        let number = self.ends.len() as u32;
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        self.numbers.insert_unique(hash, (key, number), |&(key, _)| self.hasher.hash_one(key));
        number
    }

    #[inline]
    pub fn get(&self, number: u32) -> &str {
        let number = number as usize;
        &self.joined[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len() as u32).map(|number| self.get(number))
    }

    /// Frees what only [`Texts::number`] needs.
    pub fn close(&mut self) {
        self.numbers = HashTable::new();
    }

    pub fn bytes(&self) -> usize {
        self.joined.len() + self.ends.len() * size_of::<usize>() + self.numbers.capacity() * 17
    }
}

/// Up to seven bytes and their count in one word.
#[inline(always)]
fn pack(bytes: &[u8]) -> Option<u64> {
    let count = bytes.len();
    let word = match (bytes.first_chunk(), bytes.last_chunk()) {
        _ if count > 7 => return None,
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (count - 4))
        }
        _ => bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    Some(word | (count as u64) << 56)
}
