//! What lets a search among sorted keys touch little memory.

use std::ops::Range;

use crate::bytes::{Bytes, big_endian, shared_prefix};

/// Up to this many heads are counted through. Their cache misses then overlap, as a binary search's cannot.
const GROUP: usize = if cfg!(test) { 3 } else { 32 };

/// A number for each of some sorted keys, which sorts as they do.
#[derive(Clone, Default)]
pub struct Guide {
    /// What every key starts with.
    common: Bytes,
    /// The [`head`] of the rest of each key.
    heads: Vec<u128>,
    /// The last head of each whole [`GROUP`], if there are several.
    lasts: Vec<u128>,
}

impl Guide {
    pub fn new<'k>(keys: impl DoubleEndedIterator<Item = &'k [u8]> + Clone) -> Self {
        let Some((first, last)) = keys.clone().next().zip(keys.clone().next_back()) else { return Self::default() };
        let common = Bytes::from_slice(&first[..shared_prefix(first, last)]);
        let heads = Vec::from_iter(keys.map(|key| head(key.get(common.len()..).unwrap_or_default())));
        let groups = if heads.len() > GROUP { heads.as_chunks::<GROUP>().0 } else { &[] };
        Self { lasts: groups.iter().map(|group| group[GROUP - 1]).collect(), heads, common }
    }

    /// The keys that must still be compared with `key`. Those before them are less, and those after are greater.
    #[inline]
    pub fn narrow(&self, key: &[u8]) -> Range<usize> {
        let shared = shared_prefix(key, &self.common);
        if let Some(own) = self.common.get(shared) {
            let end = if key.get(shared) < Some(own) { 0 } else { self.heads.len() };
            return end..end;
        }
        let wanted = head(&key[shared..]);
        let count_below = |heads: &[u128]| heads.iter().map(|head| usize::from(*head < wanted)).sum::<usize>();
        let start = GROUP * count_below(&self.lasts);
        let first = start + count_below(&self.heads[start..self.heads.len().min(start + GROUP)]);
        first..first + gallop(&self.heads[first..], |head| *head == wanted)
    }
}

/// The first sixteen bytes of a key, padded with zeros.
#[inline]
pub fn head(key: &[u8]) -> u128 {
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

/// How many items at the start pass a test that all later ones fail, at a cost that follows the answer.
#[inline]
pub fn gallop<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut step = 1;
    while items.get(step - 1).is_some_and(&test) {
        step *= 2;
    }
    step / 2 + items[step / 2..items.len().min(step - 1)].partition_point(test)
}
