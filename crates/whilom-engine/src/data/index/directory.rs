//! How an index finds the group of a key. Groups are numbered in the order of their keys.

use std::ops::Range;

use whilom_core::{Code, Dictionary};

use super::spread::Spread;
use crate::data::key_table::KeyTable;
use crate::data::{NONE, borrowed, gather, gather_all, positions};
use crate::tuning::Tuning;

#[derive(Clone)]
pub(super) enum Directory {
    /// The key is one code, and its group is its slot.
    Direct(Slots),
    /// The key is two codes. The first one's slot gives a range of groups, and these are their second codes.
    Nested(Slots, Vec<u32>, Vec<Code>),
    Spread(Spread),
    Hashed(KeyTable),
}

/// A slot for each code in a range of small integers, then for each in a range of the dictionary's entries.
#[derive(Clone)]
pub(super) struct Slots([Range<Code>; 2]);

impl Directory {
    /// Takes sorted keys. Also returns the first row of each group followed by `len`, and how many groups have rows.
    pub fn new(keys: &[&[Code]], len: usize, tuning: &'static Tuning) -> (Self, Vec<u32>, usize) {
        let slots = keys.first().filter(|_| keys.len() <= 2 && len > 1).and_then(|first| Slots::of(first, tuning));
        if let (Some(slots), [key]) = (&slots, keys) {
            let (starts, count) = slots.starts(key);
            tuning.note("index direct");
            return (Self::Direct(slots.clone()), starts, count);
        }
        let mut starts = match keys {
            [a, b] => positions(len, |row| row == 0 || (a[row - 1] != a[row]) | (b[row - 1] != b[row])),
            _ => positions(len, |row| row == 0 || keys.iter().any(|key| key[row - 1] != key[row])),
        };
        let (count, nested) = (starts.len(), slots.and_then(|slots| Self::nested(slots, keys, &starts, tuning)));
        let spread = || Spread::new(keys, &starts, tuning).inspect(|_| tuning.note("index spread")).map(Self::Spread);
        let directory = nested.or_else(spread).unwrap_or_else(|| Self::hashed(keys, &starts, tuning));
        starts.push(len as u32);
        starts.shrink_to_fit();
        (directory, starts, count)
    }

    fn nested(slots: Slots, keys: &[&[Code]], starts: &[u32], tuning: &Tuning) -> Option<Self> {
        let (firsts, count) = slots.starts(&Vec::from_iter(gather(keys[0], starts)));
        (starts.len() <= tuning.searched_groups * count || starts.len() > tuning.hashed_groups).then(|| {
            tuning.note("index nested");
            Self::Nested(slots, firsts, gather(keys[1], starts).collect())
        })
    }

    fn hashed(keys: &[&[Code]], starts: &[u32], tuning: &'static Tuning) -> Self {
        tuning.note("index hashed");
        let mut table = KeyTable::with_capacity(starts.len(), tuning);
        for rows in starts.chunks(tuning.batch_rows) {
            table.insert_all(&borrowed(&gather_all(keys, rows)), rows.len(), |_| {});
        }
        Self::Hashed(table)
    }

    /// The group of each row's key, or [`NONE`]. A group may be empty.
    pub fn groups(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        match self {
            Self::Hashed(table) => table.find_all(keys, len),
            Self::Spread(spread) => spread.groups(keys, len),
            Self::Direct(slots) => keys[0].iter().map(|&code| slots.of_code(code)).collect(),
            Self::Nested(slots, firsts, seconds) => {
                // The ranges are read in a loop of their own, so that their cache misses overlap.
                let ranges = Vec::from_iter(keys[0].iter().map(|&code| run(firsts, slots.of_code(code))));
                let mut last = 0;
                let search = |(range, code): (Range<usize>, &Code)| {
                    // Keys often come in order, and then the next group is the one.
                    last = match seconds.get(last + 1) {
                        Some(next) if next == code && range.contains(&(last + 1)) => last + 1,
                        _ => range.start + seconds[range.clone()].partition_point(|own| own < code),
                    };
                    if last < range.end && seconds[last] == *code { last as u32 } else { NONE }
                };
                ranges.into_iter().zip(keys[1]).map(search).collect()
            }
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Direct(_) => 0,
            Self::Nested(_, firsts, seconds) => 4 * (firsts.len() + seconds.len()),
            Self::Spread(spread) => spread.bytes(),
            Self::Hashed(table) => table.bytes(),
        }
    }
}

/// From one start to the next; nothing for [`NONE`].
#[inline]
pub(super) fn run(starts: &[u32], at: u32) -> Range<usize> {
    match starts.get(at as usize..) {
        Some(&[start, end, ..]) => start as usize..end as usize,
        _ => 0..0,
    }
}

impl Slots {
    /// For sorted codes, if they are dense enough.
    fn of(codes: &[Code], tuning: &Tuning) -> Option<Self> {
        let parts = codes.split_at(codes.partition_point(|&code| code < Dictionary::FIRST_ENTRY));
        let range = |part: &[Code]| part.first().zip(part.last()).map_or(0..0, |(&low, &high)| low..high + 1);
        let slots = Self([range(parts.0), range(parts.1)]);
        (slots.len() < codes.len().saturating_mul(tuning.index_slots_per_row)).then_some(slots)
    }

    fn len(&self) -> usize {
        self.0[0].len() + self.0[1].len()
    }

    /// The slot of a code, or [`NONE`].
    #[inline]
    fn of_code(&self, code: Code) -> u32 {
        let [small, entries] = &self.0;
        let (offset, small_len) = (code.wrapping_sub(small.start), small.end - small.start);
        let further = code.wrapping_sub(entries.start);
        let entry = if further < entries.end - entries.start { small_len.wrapping_add(further) } else { NONE };
        if offset < small_len { offset } else { entry }
    }

    /// Where each slot's run starts in sorted `codes`, then their end; and how many slots have one.
    fn starts(&self, codes: &[Code]) -> (Vec<u32>, usize) {
        let mut starts = vec![0; self.len() + 1];
        codes.iter().zip(1..).for_each(|(&code, end)| starts[self.of_code(code) as usize + 1] = end);
        let (mut end, count) = (0, starts.iter().filter(|&&start| start > 0).count());
        for start in &mut starts {
            end = end.max(*start);
            *start = end;
        }
        (starts, count)
    }
}
