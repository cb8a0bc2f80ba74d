//! Interns the texts that one thread meets in one column.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use whilom_core::{Code, Dictionary, OpenTable};

/// Texts, numbered in the order in which they first came: `ann`, `bob`, `ann` are 0, 1, 0.
///
/// Where a column has very many texts and few repeats, a repeat may get a new number. The dictionary merges those later.
#[derive(Default)]
pub(crate) struct Texts {
    joined: String,
    ends: Vec<usize>,
    slots: OpenTable<Slot>,
    hasher: RandomState,
    pending: Vec<Pending>,
    pending_texts: String,
    /// Whether texts repeat so seldom that looking them up is not worth its cost. Only a sample is looked up then, to
    /// notice if they start to repeat.
    is_sampling: bool,
    /// How many cells have been looked up since that was decided, and how many of them were found.
    tally: (usize, usize),
}

/// A text's key and its code. A free slot has the code 0.
#[derive(Clone, Copy)]
struct Slot(Key, Code);

impl whilom_core::Slot for Slot {
    const FREE: Self = Self([0; 3], 0);

    #[inline(always)]
    fn is_free(&self) -> bool {
        self.1 == 0
    }
}

struct Pending {
    key: Key,
    hash: u64,
    /// Where its text ends in `pending_texts`.
    end: usize,
    row: usize,
}

/// Twelve bytes that stand for a text. The last says what the others hold: the text itself if it is short, its value if
/// it is a long integer, and else its hash.
type Key = [u32; 3];

/// A table of up to this many slots stays in the cache, and needs no prefetch.
const PREFETCH_FROM: usize = 1 << 14;
const MOST_PENDING: usize = 256;
/// A sample has one text in this many, and is kept while fewer cells than one in this many are repeats.
const SAMPLE: usize = 32;
/// How many cells show whether texts repeat.
const TRIAL: usize = 1 << 16;

const INTEGER: u32 = 0xfe << 24;
const HASHED: u32 = 0xff << 24;

impl Texts {
    /// Appends the code of `text` to `column`: [`Dictionary::FIRST_ENTRY`] plus its number. The code may be left as 0
    /// until [`Texts::flush`].
    #[inline(always)]
    pub fn push(&mut self, text: &str, column: &mut Vec<Code>) {
        // Most ids are their own keys, so finding one reads nothing but the table.
        let key = pack(text).unwrap_or_else(|| key(self.hasher.hash_one(text), HASHED));
        let hash = hash(&self.hasher, key);
        if self.slots.len() <= PREFETCH_FROM {
            return column.push(self.code(text, key, hash));
        }
        if self.is_sampling && !(hash as usize).is_multiple_of(SAMPLE) {
            return column.push(self.add(text));
        }
        self.pending_texts.push_str(text);
        self.pending.push(Pending { key, hash, end: self.pending_texts.len(), row: column.len() });
        column.push(0);
        if self.pending.len() == MOST_PENDING {
            self.flush(column);
        }
    }

    /// Looks up the pending cells, and writes their codes to `column`.
    pub fn flush(&mut self, column: &mut [Code]) {
        let (mut pending, mut texts) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.pending_texts));
        let slots = Vec::from_iter(pending.iter().map(|cell| *self.slots.home(cell.hash)));
        let long =
            slots.iter().filter(|slot| slot.0[2] == HASHED).map(|slot| self.get(slot.1 - Dictionary::FIRST_ENTRY));
        black_box(Vec::from_iter(long).iter().fold(0, |all, text| all ^ text.as_bytes()[0]));
        let (known, mut start) = (self.ends.len(), 0);
        for cell in &pending {
            column[cell.row] = self.code(&texts[start..cell.end], cell.key, cell.hash);
            start = cell.end;
        }
        self.count_repeats(pending.len(), pending.len() - (self.ends.len() - known));
        pending.clear();
        texts.clear();
        (self.pending, self.pending_texts) = (pending, texts);
    }

    fn count_repeats(&mut self, asked: usize, found: usize) {
        self.tally = (self.tally.0 + asked, self.tally.1 + found);
        if self.tally.0 >= if self.is_sampling { TRIAL / SAMPLE } else { TRIAL } {
            let (asked, found) = std::mem::take(&mut self.tally);
            self.is_sampling = found * SAMPLE < asked;
        }
    }

    #[inline(always)]
    fn code(&mut self, text: &str, key: Key, hash: u64) -> Code {
        if self.slots.is_full() {
            self.slots.grow(16, |slot| self::hash(&self.hasher, slot.0));
        }
        let at = self.slots.probe(hash, |slot| {
            slot.0 == key && (key[2] != HASHED || self.get(slot.1 - Dictionary::FIRST_ENTRY) == text)
        });
        if self.slots[at].1 == 0 {
            let code = self.add(text);
            self.slots.fill(at, Slot(key, code));
        }
        self.slots[at].1
    }

    fn add(&mut self, text: &str) -> Code {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        Dictionary::FIRST_ENTRY + (self.ends.len() - 1) as Code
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

    /// Frees what only [`Texts::push`] needs.
    pub fn close(&mut self) {
        self.slots = OpenTable::default();
    }

    pub fn bytes(&self) -> usize {
        self.joined.capacity() + self.ends.capacity() * size_of::<usize>() + size_of_val(&self.slots[..])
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
