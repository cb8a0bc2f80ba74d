//! The texts that one thread met in one column, each once unless there are very many.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Texts, numbered in the order in which they first came.
#[derive(Default)]
pub(super) struct Texts {
    joined: String,
    ends: Vec<usize>,
    /// Each text's key and number.
    numbers: HashTable<(Key, u32)>,
    hasher: RandomState,
    /// How many cells it has been asked about.
    asked: usize,
}

/// Twelve bytes, of which the last says what the others are: a short text, a long integer, or any other text's hash.
type Key = [u32; 3];

/// Past this, a table for each thread and column costs more than the dictionary's merging of repeats does.
const MOST_REMEMBERED: usize = 917_504;
/// Where texts have seldom repeated, only the latest are remembered.
const FEW_REMEMBERED: usize = 1792;

const INTEGER: u32 = 0xfe << 24;
const HASHED: u32 = 0xff << 24;

impl Texts {
    /// The number of `text`, which is added if it is new.
    #[inline(always)]
    pub fn number(&mut self, text: &str) -> u32 {
        self.asked += 1;
        // Most ids are their own keys, so finding one reads nothing but the table.
        let key = pack(text).unwrap_or_else(|| key(self.hasher.hash_one(text), HASHED));
        let hash = hash(&self.hasher, key);
        let is = |&(known, number): &(Key, u32)| known == key && (key[2] != HASHED || self.get(number) == text);
        match self.numbers.find(hash, is) {
            Some(&(_, number)) => number,
            None => self.add(text, key, hash),
        }
    }

    fn add(&mut self, text: &str, key: Key, hash: u64) -> u32 {
        let number = self.ends.len() as u32;
        let repeats_little = self.ends.len() >= MOST_REMEMBERED && self.asked < 3 * self.ends.len();
        if self.numbers.len() >= if repeats_little { FEW_REMEMBERED } else { MOST_REMEMBERED } {
            self.numbers = HashTable::with_capacity(FEW_REMEMBERED);
        }
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        self.numbers.insert_unique(hash, (key, number), |&(key, _)| self::hash(&self.hasher, key));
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

    pub fn any_contains(&self, character: &str) -> bool {
        memchr::memmem::find(self.joined.as_bytes(), character.as_bytes()).is_some()
    }

    /// Frees what only [`Texts::number`] needs.
    pub fn close(&mut self) {
        self.numbers = HashTable::new();
    }

    pub fn bytes(&self) -> usize {
        self.joined.len() + self.ends.len() * size_of::<usize>() + self.numbers.capacity() * 17
    }
}

#[inline(always)]
fn key(low: u64, high: u32) -> Key {
    [low as u32, (low >> 32) as u32, high]
}

#[inline(always)]
fn hash(hasher: &RandomState, [low, middle, high]: Key) -> u64 {
    hasher.hash_one(u128::from(low) | u128::from(middle) << 32 | u128::from(high) << 64)
}

/// A key that no other text has, if twelve bytes can hold one.
#[inline(always)]
fn pack(text: &str) -> Option<Key> {
    let (bytes, count) = (text.as_bytes(), text.len());
    let word = |at: usize| bytes[at..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
    let length = (count as u32) << 24;
    match count {
        0..4 => Some([bytes.iter().fold(0, |word, &byte| word << 8 | u32::from(byte)), 0, length]),
        4..9 => Some([word(0), word(count - 4), length]),
        9..12 => Some([word(0), word(4), word(count - 4) >> 8 | length]),
        _ if matches!(bytes[0], b'1'..=b'9') => text.parse().ok().map(|integer| key(integer, INTEGER)),
        _ => None,
    }
}
