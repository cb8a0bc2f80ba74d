//! Finds sorted keys of one or two codes by their leading bits.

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
    /// The least and the greatest code of each column. A key of one code has a second that is 0.
    bounds: [(Code, Code); 2],
    /// How many low bits of a key its bucket leaves out.
    shift: u32,
    /// Bucket `b` is the groups `firsts[b]..firsts[b + 1]`.
    firsts: Vec<u32>,
    /// The [number](Spread::number) of each group's key, ascending.
    numbers: Vec<u64>,
}

impl Spread {
    /// For the sorted `keys` at the rows `starts`, unless too many of them would share a bucket.
    pub fn new(keys: &[&[Code]], starts: &[u32], tuning: &Tuning) -> Option<Self> {
        if !(1..=2).contains(&keys.len()) || starts.len() < tuning.spread_from {
            return None;
        }
        let bounds = [0, 1].map(|column| bounds(keys.get(column).copied()));
        let mut spread = Self { bounds, shift: 0, firsts: Vec::new(), numbers: Vec::new() };
        spread.numbers = starts.iter().map(|&row| spread.number(keys, row as usize)).collect();
        let last = *spread.numbers.last()?;
        spread.shift = (last / starts.len() as u64).max(1).ilog2();
        spread.firsts = vec![0; (last >> spread.shift) as usize + 2];
        spread.numbers.iter().for_each(|number| spread.firsts[(number >> spread.shift) as usize + 1] += 1);
        let sharing: u64 = spread.firsts.iter().map(|&size| u64::from(size).pow(2)).sum();
        (1..spread.firsts.len()).for_each(|bucket| spread.firsts[bucket] += spread.firsts[bucket - 1]);
        (sharing <= tuning.searched_groups as u64 * starts.len() as u64).then_some(spread)
    }

    /// A key's position among all that lie within the bounds. One outside them gets a number that no key has.
    #[inline]
    fn number(&self, keys: &[&[Code]], row: usize) -> u64 {
        let [(low, high), (second_low, second_high)] = self.bounds;
        let first = keys[0][row].wrapping_sub(low);
        let second = keys.get(1).map_or(0, |column| column[row]).wrapping_sub(second_low);
        let number = u64::from(first) * (u64::from(second_high - second_low) + 1) + u64::from(second);
        if first <= high - low && second <= second_high - second_low { number } else { u64::MAX }
    }

    /// The group of each row's key, or [`NONE`].
    pub fn groups(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        let bucket = |number: u64| run(&self.firsts, u32::try_from(number >> self.shift).unwrap_or(NONE));
        // Buckets, and then their first keys, are read in loops of their own, so that their cache misses overlap.
        let mut groups = Vec::from_iter((0..len).map(|row| bucket(self.number(keys, row)).start as u32));
        black_box(groups.iter().fold(0, |all, &group| all ^ self.numbers.get(group as usize).unwrap_or(&0)));
        for (row, group) in groups.iter_mut().enumerate() {
            let number = self.number(keys, row);
            *group = self.numbers[bucket(number)].binary_search(&number).map_or(NONE, |at| *group + at as u32);
        }
        groups
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.firsts[..]) + size_of_val(&self.numbers[..])
    }
}
