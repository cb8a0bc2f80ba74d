//! Interns the texts that one thread meets in one column.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use whilom_core::{Code, Dictionary, OpenTable};

use crate::spelling::numbers::integer;

/// Texts, numbered in the order in which they first came: `ann`, `bob`, `ann` are 0, 1, 0.
///
/// Where a column has very many texts and few repeats, a repeat may get a new number. The dictionary merges those later.
///
/// While every text is an integer as it prints, they are kept as integers, and [`Texts::iter`] has none of them. A column
/// of 64-bit keys is then parsed just once.
#[derive(Default)]
pub(crate) struct Texts {
    joined: String,
    ends: Vec<usize>,
    integers: Vec<i64>,
    /// How many texts there were at the end of each run of rows.
    run_ends: Vec<usize>,
    slots: OpenTable<Slot>,
    hasher: RandomState,
    pending: Vec<Pending>,
    pending_texts: String,
    /// Whether texts repeat so seldom that looking them up is not worth its cost. Only a sample is looked up then, to
    /// notice if they start to repeat. It goes by hash, so it has all the repeats of its texts.
    is_sampling: bool,
    /// How many cells of the sample have come since that was decided, and how many of them were found.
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
/// The sample has one text in this many.
const SAMPLE: usize = 32;
/// How many cells of the sample show whether texts repeat.
const TRIAL: usize = 256;

const INTEGER: u32 = 0xfe << 24;
const HASHED: u32 = 0xff << 24;

impl Texts {
    /// Appends the code of `text` to `column`: [`Dictionary::FIRST_ENTRY`] plus its number. The code may be left as 0
    /// until [`Texts::end_run`].
    #[inline(always)]
    pub fn push(&mut self, text: &str, column: &mut Vec<Code>) {
        // Most ids are their own keys, so finding one reads nothing but the table.
        let key = pack(text).unwrap_or_else(|| key(self.hasher.hash_one(text), HASHED));
        let hash = hash(&self.hasher, key);
        if self.slots.len() <= PREFETCH_FROM {
            return column.push(self.code(text, key, hash));
        }
        if self.is_sampling && !is_sampled(hash) {
            return column.push(self.add(text, key));
        }
        self.pending_texts.push_str(text);
        self.pending.push(Pending { key, hash, end: self.pending_texts.len(), row: column.len() });
        column.push(0);
        if self.pending.len() == MOST_PENDING {
            self.flush(column);
        }
    }

    /// Ends a run of rows, all of whose codes are then in `column`.
    pub fn end_run(&mut self, column: &mut [Code]) {
        self.flush(column);
        self.run_ends.push(self.len());
    }

    /// Looks up the pending cells, and writes their codes to `column`.
    fn flush(&mut self, column: &mut [Code]) {
        let (mut pending, mut texts) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.pending_texts));
        let slots = Vec::from_iter(pending.iter().map(|cell| *self.slots.home(cell.hash)));
        let long =
            slots.iter().filter(|slot| slot.0[2] == HASHED).map(|slot| self.get(slot.1 - Dictionary::FIRST_ENTRY));
        black_box(Vec::from_iter(long).iter().fold(0, |all, text| all ^ text.as_bytes()[0]));
        let mut start = 0;
        for cell in &pending {
            let known = self.len();
            column[cell.row] = self.code(&texts[start..cell.end], cell.key, cell.hash);
            start = cell.end;
            if is_sampled(cell.hash) {
                self.count_sampled(self.len() == known);
            }
        }
        pending.clear();
        texts.clear();
        (self.pending, self.pending_texts) = (pending, texts);
    }

    /// The dictionary looks up every text again, so a lookup here pays only if it mostly finds one.
    fn count_sampled(&mut self, is_repeat: bool) {
        self.tally = (self.tally.0 + 1, self.tally.1 + usize::from(is_repeat));
        if self.tally.0 == TRIAL {
            self.is_sampling = 2 * std::mem::take(&mut self.tally).1 < TRIAL;
        }
    }

    /// Where few texts repeat, makes room for so many more runs like those so far. Growing would copy them again and
    /// again, and unused room costs nothing.
    pub fn expect_runs(&mut self, more: usize) {
        let room = |len: usize, capacity: usize| {
            let a_run = len / self.run_ends.len().max(1);
            if self.is_sampling && capacity - len < a_run { a_run.saturating_mul(more) } else { 0 }
        };
        self.joined.try_reserve(room(self.joined.len(), self.joined.capacity())).ok();
        self.ends.try_reserve(room(self.ends.len(), self.ends.capacity())).ok();
        self.integers.try_reserve(room(self.integers.len(), self.integers.capacity())).ok();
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
            let code = self.add(text, key);
            self.slots.fill(at, Slot(key, code));
        }
        self.slots[at].1
    }

    #[inline(always)]
    fn add(&mut self, text: &str, key: Key) -> Code {
        let code = Dictionary::FIRST_ENTRY + self.len() as Code;
        if self.ends.is_empty() {
            let packed = (key[2] == INTEGER).then(|| i64::from(key[0]) | i64::from(key[1]) << 32);
            if let Some(integer) = packed.or_else(|| integer(text)) {
                self.integers.push(integer);
                return code;
            }
            self.spell_integers();
        }
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        code
    }

    /// Turns the integers into texts, which keep their numbers.
    pub fn spell_integers(&mut self) {
        for integer in std::mem::take(&mut self.integers) {
            self.joined.push_str(itoa::Buffer::new().format(integer));
            self.ends.push(self.joined.len());
        }
    }

    /// The texts that are kept as integers: all of them, or none.
    pub fn integers(&self) -> &[i64] {
        &self.integers
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len() + self.integers.len()
    }

    /// For each run of rows, the numbers of the texts that came first in it.
    pub fn runs(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        [&0].into_iter().chain(&self.run_ends).zip(&self.run_ends).map(|(&start, &end)| start..end)
    }

    /// A text, even if it is kept as an integer.
    pub fn spelled(&self, number: u32) -> Cow<'_, str> {
        self.integers.get(number as usize).map_or_else(|| self.get(number).into(), |int| int.to_string().into())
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
        self.joined.len() + self.len() * 8 + size_of_val(&self.slots[..])
    }
}

#[inline(always)]
fn is_sampled(hash: u64) -> bool {
    (hash as usize).is_multiple_of(SAMPLE)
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
        _ => integer(text).map(|integer| key(integer as u64, INTEGER)),
    }
}
