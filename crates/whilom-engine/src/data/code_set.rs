//! Sets of codes: the last level of a relation. A join step is often one union of two of them.

use whilom_core::Code;

use super::{NONE, bounds};
use crate::tuning::Tuning;

/// A set as one bit a code, over the words that it uses.
#[derive(Clone, Default)]
pub(crate) struct Bitmap {
    words: Box<[u64]>,
    first_word: u32,
    len: u32,
}

impl Bitmap {
    /// An empty bitmap with room for the codes `low..=high`.
    pub fn covering(low: Code, high: Code) -> Self {
        Self { words: vec![0; words_between(low, high)].into(), first_word: low / 64, len: 0 }
    }

    #[inline]
    pub fn contains(&self, code: Code) -> bool {
        self.words
            .get((code / 64).wrapping_sub(self.first_word) as usize)
            .is_some_and(|word| word >> (code % 64) & 1 == 1)
    }

    /// Whether the code is new, or `None` if there is no room for it.
    #[inline]
    pub fn insert(&mut self, code: Code) -> Option<bool> {
        let word = self.words.get_mut((code / 64).wrapping_sub(self.first_word) as usize)?;
        let is_new = *word >> (code % 64) & 1 == 0;
        *word |= 1 << (code % 64);
        self.len += u32::from(is_new);
        Some(is_new)
    }

    /// Empties a bitmap that holds just these codes, at a cost that follows them and not its size.
    pub fn clear(&mut self, codes: &[Code]) {
        codes.iter().for_each(|code| self.words[(code / 64 - self.first_word) as usize] = 0);
        self.len = 0;
    }

    fn range(&self) -> (Code, Code) {
        (self.first_word * 64, (self.first_word + (self.words.len() as u32 - 1)) * 64 + 63)
    }

    #[inline]
    fn has_room(&self, (low, high): (Code, Code)) -> bool {
        self.range().0 <= low && high <= self.range().1
    }

    /// Flips the bit of a code for which there is room, and leaves the count as it is.
    fn toggle(&mut self, code: Code) {
        self.words[(code / 64 - self.first_word) as usize] ^= 1 << (code % 64);
    }

    /// Adds codes for which there is room, and lists those that were new.
    #[inline]
    fn union_codes(&mut self, codes: &[Code], new: &mut Vec<Code>) {
        let (before, words) = (new.len(), &mut self.words[..]);
        // All the codes are tested before any is added, so that no read waits for the write before it.
        push_where(codes, new, |code| words[(code / 64 - self.first_word) as usize] >> (code % 64) & 1 == 0);
        new[before..].iter().for_each(|code| words[(code / 64 - self.first_word) as usize] |= 1 << (code % 64));
        self.len += (new.len() - before) as u32;
    }

    /// Adds `other`, for which there must be room, and lists the codes that were new.
    #[inline]
    fn union(&mut self, other: &Self, new: &mut Vec<Code>) {
        let own = &mut self.words[(other.first_word - self.first_word) as usize..][..other.words.len()];
        // Most unions bring nothing, and this test has no branch to mispredict.
        if own.iter().zip(&other.words).fold(0, |any, (own, more)| any | more & !own) == 0 {
            return;
        }
        let before = new.len();
        for ((own, more), word) in own.iter_mut().zip(&other.words).zip(other.first_word..) {
            push_bits(more & !*own, word, new);
            *own |= more;
        }
        self.len += (new.len() - before) as u32;
    }
}

#[inline]
pub(super) fn push_bits<T: From<Code>>(mut bits: u64, word: u32, codes: &mut Vec<T>) {
    codes.extend((0..bits.count_ones()).map(|_| {
        let code = word * 64 + bits.trailing_zeros();
        bits &= bits - 1;
        T::from(code)
    }));
}

pub(crate) fn words_between(low: Code, high: Code) -> usize {
    (high / 64 - low / 64) as usize + 1
}

/// How many codes fit inline, in the space that the other forms of a [`CodeSet`] take anyway.
const FEW: usize = 7;

/// What the sets of one relation share, so that each need not carry it.
pub(crate) struct SetMemory {
    /// What they have allocated.
    pub bytes: usize,
    inline_codes: usize,
    tuning: &'static Tuning,
}

impl SetMemory {
    pub fn new(tuning: &'static Tuning) -> Self {
        Self { bytes: 0, inline_codes: tuning.inline_codes.min(FEW), tuning }
    }
}

/// A set of codes that grows, in whichever form suits its size and density.
///
/// `{3, 9}` is inline. A hundred codes below 1,000 are a bitmap, and a hundred spread over millions are hashed.
#[derive(Clone)]
pub(crate) enum CodeSet {
    /// The codes, then [`NONE`]s.
    Few([Code; FEW]),
    /// Open addressing, at most half full, with [`NONE`] in the free slots.
    Hashed {
        slots: Box<[Code]>,
        len: u32,
    },
    Dense(Bitmap),
}

impl Default for CodeSet {
    fn default() -> Self {
        Self::Few([NONE; FEW])
    }
}

/// Where the search for a code starts, in a table that takes as many low bits as it needs.
#[inline]
pub(super) fn home_slot(code: Code) -> usize {
    (u64::from(code).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
}

/// Where `code` is in `slots`, or else the free slot for it.
#[inline]
fn slot_of(slots: &[Code], code: Code) -> usize {
    let mut slot = home_slot(code);
    loop {
        slot &= slots.len() - 1;
        if slots[slot] == code || slots[slot] == NONE {
            return slot;
        }
        slot += 1;
    }
}

impl CodeSet {
    pub fn view(&self) -> Set<'_> {
        match self {
            Self::Few(codes) => Set::Few(&codes[..codes.iter().filter(|&&code| code != NONE).count()]),
            Self::Hashed { slots, len } => Set::Hashed(slots, *len as usize),
            Self::Dense(bitmap) => Set::Dense(bitmap),
        }
    }

    /// Reads the word at which the search for a code starts, so that it is in cache when the search does.
    #[inline(always)]
    pub fn touch(&self, code: Code) -> u64 {
        match self {
            Self::Few(_) => 0,
            Self::Hashed { slots, .. } => slots[home_slot(code) & (slots.len() - 1)].into(),
            Self::Dense(Bitmap { words, first_word, .. }) => {
                words[((code / 64).saturating_sub(*first_word) as usize).min(words.len() - 1)]
            }
        }
    }

    /// Whether the code is new.
    #[inline(always)]
    pub fn insert(&mut self, code: Code, memory: &mut SetMemory) -> bool {
        self.insert_in_place(code, memory.inline_codes).unwrap_or_else(|| self.insert_with_room(code, memory))
    }

    #[inline(never)]
    fn insert_with_room(&mut self, code: Code, memory: &mut SetMemory) -> bool {
        self.make_room((code, code), 1, memory);
        self.insert_in_place(code, 0) == Some(true)
    }

    /// Adds `other`, and lists the codes that were new.
    #[inline]
    pub fn union(&mut self, other: Set, new: &mut Vec<Code>, memory: &mut SetMemory) {
        // An index may have a bitmap of a sparse group, for testing codes. Its list is the quicker to add.
        let is_dense = |more: &&Bitmap| matches!(other, Set::Dense(_)) || more.words.len() <= other.len();
        if let Some(more) = other.bitmap().filter(is_dense) {
            let (low, high) = more.range();
            let lacks_room = match self {
                Self::Dense(own) => !own.has_room((low, high)),
                // A large hashed set is sparse, and rebuilding it for each small bitmap would be quadratic.
                _ => self.view().len() <= other.len(),
            };
            if lacks_room {
                self.make_room((low, high), other.len(), memory);
            }
            if let Self::Dense(own) = self {
                return own.union(more, new);
            }
        }
        match (&mut *self, other) {
            (Self::Dense(own), Set::Sorted(codes @ &[low, .., high], _)) if own.has_room((low, high)) => {
                own.union_codes(codes, new);
            }
            _ => {
                let start = new.len();
                other.list(new);
                retain_from(new, start, |code| self.insert(code, memory));
            }
        }
    }

    /// The same for all of `other` but the code `left_out`.
    pub fn union_without(&mut self, other: Set, left_out: Code, new: &mut Vec<Code>, memory: &mut SetMemory) {
        if !other.contains(left_out) || self.view().contains(left_out) {
            return self.union(other, new, memory);
        }
        if let (Self::Dense(own), Some(more)) = (&mut *self, other.bitmap())
            && more.words.len() <= other.len()
            && own.has_room(more.range())
        {
            // A code that the set seems to have is not listed as new.
            own.toggle(left_out);
            own.union(more, new);
            return own.toggle(left_out);
        }
        let start = new.len();
        other.list(new);
        retain_from(new, start, |code| code != left_out && self.insert(code, memory));
    }

    /// Whether the code is new, or `None` if there is no room for it.
    #[inline(always)]
    fn insert_in_place(&mut self, code: Code, inline_codes: usize) -> Option<bool> {
        match self {
            Self::Few(codes) => {
                if codes.iter().fold(false, |found, &own| found | (own == code)) {
                    return Some(false);
                }
                let len = codes.iter().filter(|&&own| own != NONE).count();
                *codes.get_mut(len).filter(|_| len < inline_codes)? = code;
                Some(true)
            }
            Self::Hashed { slots, len } => {
                let slot = slot_of(slots, code);
                if slots[slot] == code {
                    return Some(false);
                }
                (2 * (*len as usize) < slots.len()).then(|| {
                    slots[slot] = code;
                    *len += 1;
                    true
                })
            }
            Self::Dense(bitmap) => bitmap.insert(code),
        }
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Few(_) => 0,
            Self::Hashed { slots, .. } => size_of_val(&slots[..]),
            Self::Dense(bitmap) => size_of_val(&bitmap.words[..]),
        }
    }

    /// Rebuilds the set with room for `more` codes in `range`. It leaves room to spare, so rebuilds are few.
    #[cold]
    fn make_room(&mut self, range: (Code, Code), more: usize, memory: &mut SetMemory) {
        let old = std::mem::take(self);
        let len = old.view().len() + more;
        let mut listed = Vec::new();
        let codes = match &old {
            Self::Few(codes) if codes[FEW - 1] != NONE => &codes[..],
            _ => {
                listed.reserve(len);
                old.view().list(&mut listed);
                &listed
            }
        };
        let (low, high) = bounds([codes, &[range.0, range.1]]);
        *self = if words_between(low, high) <= memory.tuning.words_per_code * len {
            let slack = if matches!(old, Self::Dense(_)) { (high - low) / 4 } else { 0 };
            let low = if low == range.0 { low.saturating_sub(slack) } else { low };
            let high = if high == range.1 { high.saturating_add(slack) } else { high };
            // The old room is kept, or growth at alternate ends would rebuild each time.
            let (old_low, old_high) = old.view().bitmap().map_or((low, high), Bitmap::range);
            Self::Dense(Bitmap::covering(low.min(old_low), high.max(old_high)))
        } else {
            Self::Hashed { slots: vec![NONE; (3 * len).next_power_of_two()].into(), len: 0 }
        };
        for &code in codes {
            self.insert_in_place(code, 0);
        }
        memory.tuning.note(match (&old, &*self) {
            (Self::Few(_), Self::Dense(_)) => "set from inline to bitmap",
            (Self::Few(_), _) => "set from inline to hashed",
            (Self::Hashed { .. }, Self::Dense(_)) => "set from hashed to bitmap",
            (Self::Dense(_), Self::Hashed { .. }) => "set from bitmap to hashed",
            _ => "set grown",
        });
        memory.bytes = memory.bytes + self.heap_bytes() - old.heap_bytes();
    }
}

/// A set to read, from an index or a [`CodeSet`].
#[derive(Clone, Copy)]
pub(crate) enum Set<'a> {
    /// Ascending codes, perhaps with a bitmap of the same.
    Sorted(&'a [Code], Option<&'a Bitmap>),
    Few(&'a [Code]),
    Hashed(&'a [Code], usize),
    Dense(&'a Bitmap),
}

impl<'a> Set<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Sorted(codes, _) | Self::Few(codes) => codes.len(),
            Self::Hashed(_, len) => len,
            Self::Dense(bitmap) => bitmap.len as usize,
        }
    }

    /// The work of adding it to another set: a bitmap goes a word at a time.
    #[inline]
    pub fn union_cost(self) -> usize {
        self.bitmap().map_or(usize::MAX, |bitmap| bitmap.words.len() / 4 + 1).min(self.len())
    }

    #[inline]
    pub fn bitmap(self) -> Option<&'a Bitmap> {
        match self {
            Self::Sorted(_, bitmap) => bitmap,
            Self::Dense(bitmap) => Some(bitmap),
            Self::Few(_) | Self::Hashed(..) => None,
        }
    }

    /// Appends its codes, in no stated order.
    #[inline]
    pub fn list(self, out: &mut Vec<Code>) {
        match self {
            Self::Sorted(codes, _) | Self::Few(codes) => out.extend_from_slice(codes),
            Self::Hashed(slots, _) => push_where(slots, out, |code| code != NONE),
            Self::Dense(bitmap) => {
                bitmap.words.iter().zip(bitmap.first_word..).for_each(|(&bits, at)| push_bits(bits, at, out))
            }
        }
    }

    #[inline]
    pub fn contains(self, code: Code) -> bool {
        match self {
            Self::Sorted(_, Some(bitmap)) | Self::Dense(bitmap) => bitmap.contains(code),
            Self::Sorted(codes, None) => codes.binary_search(&code).is_ok(),
            Self::Few(codes) => codes.contains(&code),
            Self::Hashed(slots, _) => slots[slot_of(slots, code)] == code,
        }
    }

    /// Appends those of `candidates` that it holds.
    #[inline]
    pub fn filter(self, candidates: &[Code], out: &mut Vec<Code>) {
        match self {
            Self::Sorted(_, Some(bitmap)) | Self::Dense(bitmap) => {
                push_where(candidates, out, |code| bitmap.contains(code))
            }
            Self::Sorted(codes, None) => push_where(candidates, out, |code| codes.binary_search(&code).is_ok()),
            Self::Few(codes) => push_where(candidates, out, |code| codes.contains(&code)),
            Self::Hashed(slots, _) => push_where(candidates, out, |code| slots[slot_of(slots, code)] == code),
        }
    }
}

/// A filter with no branch on the outcome, which is as often unpredictable as not.
#[inline]
fn push_where(codes: &[Code], out: &mut Vec<Code>, keep: impl Fn(Code) -> bool) {
    for chunk in codes.chunks(64) {
        let mut kept = chunk.iter().enumerate().fold(0u64, |kept, (at, &code)| kept | u64::from(keep(code)) << at);
        while kept != 0 {
            out.push(chunk[kept.trailing_zeros() as usize]);
            kept &= kept - 1;
        }
    }
}

#[inline]
fn retain_from(codes: &mut Vec<Code>, start: usize, mut keep: impl FnMut(Code) -> bool) {
    let tail = &mut codes[start..];
    let mut kept = 0;
    for at in 0..tail.len() {
        let code = tail[at];
        tail[kept] = code;
        kept += usize::from(keep(code));
    }
    codes.truncate(start + kept);
}
