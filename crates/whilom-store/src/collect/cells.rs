//! The values that one read meets, which enter the call's dictionary together at its end.
//!
//! So threads share nothing while they read, and the dictionary's cache misses overlap.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};
use whilom_core::{Code, Dictionary, Guard, Incoming, Result, Value};
use whilom_tree::bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use crate::layout::Lookup;
use crate::layout::cell::{self, Decoded};

/// Repeats are looked for only while the number of cells is in this range. Outside it, interning twice costs less.
const REMEMBERED: std::ops::Range<usize> = if cfg!(test) { 4..40 } else { 256..917_504 };

/// Up to this many cells enter the dictionary one by one, and more enter it in runs of this length.
const FEW: usize = if cfg!(test) { 4 } else { 256 };
const RUN: usize = if cfg!(test) { 3 } else { 1 << 14 };

/// Stands for the code of a cell that has yet to enter the dictionary. No entry has it.
const LEFT_OVER: Code = Code::MAX;

/// The low byte of a fingerprint that other cells may have too.
const HASHED: u64 = 0xFF;

/// Cells, numbered from [`Dictionary::FIRST_ENTRY`] as they come. Most repeats get the same number, but not all.
#[derive(Default)]
pub struct Cells {
    joined: Bytes,
    starts: SmallVec<[usize; 8]>,
    /// By [`fingerprint`].
    numbers: HashMap<u64, Code>,
    /// The spilled values that are at hand, and need not be in the store.
    long_texts: HashMap<Bytes, Value>,
}

/// The previous cell of one column. An index puts equal values together, so the next is often the same.
#[derive(Clone, Copy, Default)]
pub struct Last {
    /// No cell has the fingerprint 0.
    print: u64,
    number: Code,
    /// Whether a value that the column has left never comes back.
    is_sorted: bool,
}

impl Last {
    pub fn sorted() -> Self {
        Self { is_sorted: true, ..Self::default() }
    }
}

impl Cells {
    /// The code of a small integer, or the number of any other cell.
    #[inline]
    pub fn number(&mut self, cell: &[u8], last: &mut Last) -> Code {
        let print = fingerprint(cell);
        if last.print != print || !self.confirms(last.number, cell, print) {
            (last.print, last.number) = (print, self.find_or_add(cell, print, last.is_sorted));
        }
        last.number
    }

    /// The same for a value that may be in no statement.
    pub fn number_of(&mut self, value: &Value, last: &mut Last) -> Code {
        let cell = cell::of_values([value]);
        if cell::digest_in(&cell).is_some() {
            self.long_texts.entry(cell.clone()).or_insert_with(|| value.clone());
        }
        self.number(&cell, last)
    }

    #[inline]
    fn find_or_add(&mut self, cell: &[u8], print: u64, is_new: bool) -> Code {
        if let Some(code) = cell::small_integer(cell) {
            return code;
        }
        if !is_new && let Some(&number) = self.numbers.get(&print).filter(|&&number| self.confirms(number, cell, print))
        {
            return number;
        }
        let number = Dictionary::FIRST_ENTRY + self.starts.len() as Code;
        if !is_new && self.starts.len() >= REMEMBERED.start && self.numbers.len() < REMEMBERED.end {
            self.numbers.insert(print, number);
        }
        self.starts.push(self.joined.len());
        self.joined.extend_from_slice(cell);
        number
    }

    /// Whether a cell is the one with this number, given that they have the same fingerprint.
    #[inline]
    fn confirms(&self, number: Code, cell: &[u8], print: u64) -> bool {
        let start = || self.starts.get(number.checked_sub(Dictionary::FIRST_ENTRY)? as usize);
        print & HASHED != HASHED || start().is_some_and(|&start| self.joined[start..].starts_with(cell))
    }

    pub fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.starts[..]) + self.numbers.capacity() * 17
    }

    /// The code of each, in order.
    pub fn codes(&self, lookup: Lookup, dictionary: &mut Dictionary, guard: &Guard) -> Result<SmallVec<[Code; 8]>> {
        let mut codes: SmallVec<[Code; 8]> = smallvec![LEFT_OVER; self.starts.len()];
        if codes.len() > FEW {
            let runs = self.starts.chunks(RUN).map(|starts| cell::each(&self.joined[starts[0]..]).map(incoming));
            dictionary.intern_runs(codes.chunks_mut(RUN).zip(runs).collect(), guard)?;
        }
        let (mut long_codes, mut charge, mut long_bytes) = (HashMap::<_, Code>::default(), guard.no_charge(), 0);
        for (code, &start) in codes.iter_mut().zip(&self.starts).filter(|(code, _)| **code == LEFT_OVER) {
            let cell = cell::split(&self.joined[start..], 1)?.0;
            if let Some(text) = cell::wrapped(cell) {
                *code = dictionary.intern_wrapped(text);
                continue;
            }
            *code = match cell::read(cell)? {
                Decoded::Text(text) => dictionary.intern_str(text),
                Decoded::Value(value) => dictionary.intern(&value),
                Decoded::Digest(_) if let Some(&code) = long_codes.get(cell) => code,
                Decoded::Digest(_) => {
                    let value = self.long_texts.get(cell).cloned().map_or_else(|| lookup.value(cell), Ok)?;
                    long_bytes += value.heap_bytes();
                    charge.set(long_bytes).and_then(|()| guard.check(0))?;
                    *long_codes.entry(cell).or_insert(dictionary.intern(&value))
                }
            };
        }
        Ok(codes)
    }
}

/// A cell that is spilled or damaged is left over, since this can neither read the store nor fail.
#[inline]
fn incoming(cell: &[u8]) -> Incoming<'_> {
    if let Some(text) = cell::wrapped(cell) {
        return Incoming::wrapped(text);
    }
    match cell::read(cell) {
        Ok(Decoded::Text(text)) => Incoming::text(text),
        Ok(Decoded::Value(value)) => Incoming::value(value),
        Ok(Decoded::Digest(_)) | Err(_) => Incoming::mark(LEFT_OVER),
    }
}

/// A number that no other cell has if the cell is short, and otherwise a hash that is [`HASHED`].
#[inline]
fn fingerprint(cell: &[u8]) -> u64 {
    cell::as_word(cell).unwrap_or_else(|| xxh3_64(cell) | HASHED)
}
