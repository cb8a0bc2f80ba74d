//! Abbreviated keys, which let a search among sorted keys touch little memory.

use std::ops::Range;

use crate::bytes::{Bytes, big_endian, shared_prefix};

/// Up to this many numbers are scanned. A scan's cache misses overlap, and a binary search's do not.
const GROUP: usize = if cfg!(test) { 3 } else { 32 };
/// A scan first looks at one number in this many, which is one for each cache line.
const STRIDE: usize = if cfg!(test) { 2 } else { 4 };

/// Sorted keys, each cut down to one number: the sixteen bytes after the prefix that all of them share.
///
/// Of `job/alice` and `job/bob` it keeps `alice` and `bob`. A search compares whole keys only where the numbers tie.
#[derive(Clone, Default)]
pub struct AbbreviatedKeys {
    /// What every key starts with.
    common: Bytes,
    /// The [`abbreviate`] of the rest of each key.
    numbers: Vec<u128>,
    /// The last number of each whole [`GROUP`], if there are several.
    lasts: Vec<u128>,
}

impl AbbreviatedKeys {
    pub fn new<'k>(keys: impl DoubleEndedIterator<Item = &'k [u8]> + Clone) -> Self {
        let Some((first, last)) = keys.clone().next().zip(keys.clone().next_back()) else { return Self::default() };
        let common = Bytes::from_slice(&first[..shared_prefix(first, last)]);
        let numbers = Vec::from_iter(keys.map(|key| abbreviate(key.get(common.len()..).unwrap_or_default())));
        let groups = if numbers.len() > GROUP { numbers.as_chunks::<GROUP>().0 } else { &[] };
        Self { lasts: groups.iter().map(|group| group[GROUP - 1]).collect(), numbers, common }
    }

    /// The keys that must still be compared with `key`. Those before them are less, and those after are greater.
    #[inline]
    pub fn narrow(&self, key: &[u8]) -> Range<usize> {
        let shared = shared_prefix(key, &self.common);
        if let Some(own) = self.common.get(shared) {
            let end = if key.get(shared) < Some(own) { 0 } else { self.numbers.len() };
            return end..end;
        }
        let wanted = abbreviate(&key[shared..]);
        let count_below = |numbers: &[u128]| {
            let strides = numbers.as_chunks::<STRIDE>().0.iter();
            let start = STRIDE * strides.map(|stride| usize::from(stride[STRIDE - 1] < wanted)).sum::<usize>();
            start + numbers[start..].iter().take(STRIDE - 1).map(|number| usize::from(*number < wanted)).sum::<usize>()
        };

        let start = GROUP * count_below(&self.lasts);
        let first = start + count_below(&self.numbers[start..self.numbers.len().min(start + GROUP)]);
        first..first + gallop(&self.numbers[first..], |number| *number == wanted)
    }
}

/// The first sixteen bytes of a key, padded with zeros.
#[inline]
pub fn abbreviate(key: &[u8]) -> u128 {
    if let Some(all) = key.first_chunk() {
        return u128::from_be_bytes(*all);
    }
    let spare = 8 * (16 - key.len() as u32);
    match key.first_chunk().zip(key.last_chunk()) {
        Some((first, last)) => {
            u128::from(u64::from_be_bytes(*first)) << 64 | u128::from(u64::from_be_bytes(*last)) << spare
        }
        None => u128::from(big_endian(key)).unbounded_shl(spare),
    }
}

/// `partition_point` by exponential search, which is quickest when the answer is small.
#[inline]
pub fn gallop<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut step = 1;
    while items.get(step - 1).is_some_and(&test) {
        step *= 2;
    }
    step / 2 + items[step / 2..items.len().min(step - 1)].partition_point(test)
}
