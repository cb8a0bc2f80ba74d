//! Sorts keys that fit in cache by their digits, with no more passes than the keys need.

use crate::data::code_set::push_bits;
use crate::tuning::Tuning;

/// With more bits in a digit, its counts no longer stay in the nearest cache.
const MOST_DIGIT_BITS: u32 = 11;

/// Sorts items whose keys differ only in so many low `bits`.
///
/// Two passes order them by their two leading digits. That leaves few with the same digits, and those are sorted apart.
pub(crate) fn sort_by_key<T: Copy>(items: &mut [T], key: &impl Fn(&T) -> u64, bits: u32, tuning: &Tuning) {
    if items.is_sorted_by_key(key) {
        return;
    } else if items.len() < tuning.radix_from {
        return items.sort_unstable_by_key(key);
    }
    tuning.note("radix sort");
    let digit_bits = bits.div_ceil(2).min(items.len().ilog2()).min(MOST_DIGIT_BITS);
    let (rest, mask) = (bits.saturating_sub(2 * digit_bits), (1 << digit_bits) - 1);
    let digit = |item: &T, at: u32| (key(item) >> (rest + at * digit_bits)) as usize & mask;
    let mut counts = vec![0u32; 2 << digit_bits];
    let (low, high) = counts.split_at_mut(mask + 1);
    for item in &*items {
        low[digit(item, 0)] += 1;
        high[digit(item, 1)] += 1;
    }
    let mut scratch = items.to_vec();
    scatter(items, &mut scratch, low, |item| digit(item, 0));
    scatter(&scratch, items, high, |item| digit(item, 1));
    drop((scratch, counts));
    if rest > 0 {
        let ties = items.chunk_by_mut(|a, b| (key(a) ^ key(b)) >> rest == 0);
        ties.filter(|tie| tie.len() > 1).for_each(|tie| sort_by_key(tie, key, rest, tuning));
    }
}

/// Moves items to the order of their digits, given how many have each. Those with one digit keep their order.
#[inline]
fn scatter<T: Copy>(from: &[T], to: &mut [T], counts: &mut [u32], digit: impl Fn(&T) -> usize) {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for item in from {
        let next = &mut counts[digit(item)];
        to[*next as usize] = *item;
        *next += 1;
    }
}

/// Sorts keys of so many `bits`, and drops their repeats.
pub(super) fn sort_distinct(keys: &mut Vec<u64>, bits: u32, tuning: &Tuning) {
    let words = 1usize << bits.clamp(6, 31) >> 6;
    if keys.len() < tuning.radix_from || bits > 31 || words > keys.len() {
        sort_by_key(keys, &|&key| key, bits, tuning);
        return keys.dedup();
    }
    tuning.note("sort by bitmap");
    let mut bitmap = vec![0u64; words];
    keys.drain(..).for_each(|key| bitmap[key as usize / 64] |= 1 << (key % 64));
    bitmap.into_iter().zip(0..).for_each(|(bits, word)| push_bits(bits, word, keys));
}
