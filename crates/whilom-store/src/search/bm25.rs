//! The score. Each term's part is a whole number of millionths, so a sum is the same in any order and on any machine.

use super::postings::Totals;

/// How many units make a score of 1.
pub const UNITS: f64 = 1e6;

/// How slowly the repeats of a term stop adding to its score, and how much a statement's length counts against it.
/// Both are lower than is usual for long documents, as a short statement is no better for being short.
const K1: f64 = 0.9;
const B: f64 = 0.4;

/// Scores the postings of one term.
#[derive(Clone, Copy)]
pub struct Weight {
    scale: f64,
    per_word: f64,
}

impl Weight {
    /// For a term that so many of `all` the statements have.
    pub fn new(having: u64, all: Totals) -> Self {
        let (having, statements) = (having as f64, all.statements as f64);
        let rarity = libm::log(1.0 + (statements - having + 0.5) / (having + 0.5));
        Self { scale: UNITS * rarity * (K1 + 1.0), per_word: K1 * B * statements / all.words as f64 }
    }

    /// At least 1. It rises with `count` and falls with `length`.
    #[inline]
    pub fn score(self, count: u32, length: u32) -> u64 {
        let count = f64::from(count);
        let exact = self.scale * count / (count + K1 * (1.0 - B) + self.per_word * f64::from(length));
        u64::from((exact + 0.5) as u32).max(1)
    }
}
