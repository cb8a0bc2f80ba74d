//! Estimates how many distinct values there are, in one pass and little memory.

use super::key_table::mix;
use super::tuples::Chunk;

/// Linear counting: each value sets one bit, and the share of clear bits tells how many there were.
pub(super) struct Distinct {
    words: Vec<u64>,
    most: usize,
}

impl Distinct {
    /// For up to `most` values.
    pub fn new(most: usize) -> Self {
        Self { words: vec![0; (most / 128).next_power_of_two().max(16)], most }
    }

    pub fn add(&mut self, hashes: impl IntoIterator<Item = u64>) {
        let mask = self.words.len() * 64 - 1;
        hashes.into_iter().map(|hash| hash as usize & mask).for_each(|bit| self.words[bit / 64] |= 1 << (bit % 64));
    }

    pub fn count(&self) -> f64 {
        let bits = (self.words.len() * 64) as f64;
        let clear: f64 = self.words.iter().map(|word| f64::from(word.count_zeros())).sum();
        (bits * (bits / clear).ln()).min(self.most as f64).max(1.0)
    }
}

/// About how many values a column has.
pub(super) fn distinct(chunks: &[Chunk], column: usize) -> f64 {
    let mut distinct = Distinct::new(chunks.iter().map(Chunk::len).sum());
    for rows in chunks.iter().map(Chunk::rows) {
        distinct.add(rows.columns[column].iter().map(|&code| mix(code.into())));
    }
    distinct.count()
}
