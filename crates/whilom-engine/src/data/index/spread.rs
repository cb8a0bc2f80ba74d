//! Finds sorted keys by their leading bits.

use std::hint::black_box;

use whilom_core::Code;

use super::directory::run;
use crate::data::{NONE, bounds};
use crate::tuning::Tuning;

/// Keys that are too sparse for a slot each, but spread evenly enough that a few share their leading bits.
///
/// Unlike a hash table it is built in one pass from front to back, and keys that are close are close in memory.
#[derive(Clone)]
pub(super) struct Spread {
    /// The least and the greatest code of each column.
    bounds: Vec<(Code, Code)>,
    /// How many low bits of a key its bucket leaves out.
    shift: u32,
    /// Bucket `b` is the groups `firsts[b]..firsts[b + 1]`.
    firsts: Vec<u32>,
    /// The [number](Spread::numbers) of each group's key, ascending.
    numbers: Vec<u64>,
}

impl Spread {
    /// For the sorted `keys` at the rows `starts`, unless too many of them would share a bucket.
    pub fn new(keys: &[&[Code]], starts: &[u32], tuning: &Tuning) -> Option<Self> {
        if keys.is_empty() || starts.len() < tuning.spread_from {
            return None;
        }
        let bounds = Vec::from_iter(keys.iter().map(|&column| bounds([column])));
        bounds.iter().try_fold(1u64, |all, (low, high)| all.checked_mul(u64::from(high - low) + 1))?;
        let mut spread = Self { bounds, shift: 0, firsts: Vec::new(), numbers: Vec::new() };
        spread.numbers = spread.numbers(keys, starts.iter().map(|&row| row as usize));
        let last = *spread.numbers.last()?;
        spread.shift = (last / starts.len() as u64).max(1).ilog2();
        spread.firsts = vec![0; (last >> spread.shift) as usize + 2];
        spread.numbers.iter().for_each(|number| spread.firsts[(number >> spread.shift) as usize + 1] += 1);
        let sharing: u64 = spread.firsts.iter().map(|&size| u64::from(size).pow(2)).sum();
        (1..spread.firsts.len()).for_each(|bucket| spread.firsts[bucket] += spread.firsts[bucket - 1]);
        (sharing <= tuning.searched_groups as u64 * starts.len() as u64).then_some(spread)
    }

    /// Each key's position among all that lie within the bounds. One outside them gets a number that no key has.
    fn numbers(&self, keys: &[&[Code]], rows: impl ExactSizeIterator<Item = usize> + Clone) -> Vec<u64> {
        let mut numbers = vec![0u64; rows.len()];
        for (column, &(low, high)) in keys.iter().zip(&self.bounds) {
            for (number, row) in numbers.iter_mut().zip(rows.clone()) {
                let digit = column[row].wrapping_sub(low);
                let next = number.saturating_mul(u64::from(high - low) + 1).saturating_add(digit.into());
                *number = if digit <= high - low { next } else { u64::MAX };
            }
        }
        numbers
    }

    /// The group of each row's key, or [`NONE`].
    pub fn groups(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let bucket = |number: u64| run(&self.firsts, u32::try_from(number >> self.shift).unwrap_or(NONE));
        // Buckets, and then their first keys, are read in loops of their own, so that their cache misses overlap.
        let numbers = self.numbers(keys, 0..len);
        let mut groups = Vec::from_iter(numbers.iter().map(|&number| bucket(number).start as u32));
        black_box(groups.iter().fold(0, |all, &group| all ^ self.numbers.get(group as usize).unwrap_or(&0)));
        let mut next = 0;
        for (group, number) in groups.iter_mut().zip(numbers) {
            // Keys often come in order, and then the next group is the one.
            if self.numbers.get(next) != Some(&number) {
                next = *group as usize + self.numbers[bucket(number)].partition_point(|&own| own < number);
            }
            let is_found = self.numbers.get(next) == Some(&number);
            *group = if is_found { next as u32 } else { NONE };
            next += usize::from(is_found);
        }
        groups
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.firsts[..]) + size_of_val(&self.numbers[..])
    }
}
