//! Finds the intervals that overlap a given one, in a run that is sorted by start.

use std::ops::Range;

use whilom_core::{Interval, Time};

use crate::tuning::Tuning;

/// The latest end in each block of intervals, in each block of those blocks, and so on. Only full blocks have one.
///
/// A search for `[90, 95)` skips any block whose latest end is 90 or less, and stops at the first start from 95 on.
#[derive(Clone)]
pub(super) struct LatestEnds {
    levels: Vec<Vec<Time>>,
    block_bits: usize,
    /// A run of at most this many intervals is read whole, and need not be sorted.
    pub short_run: usize,
}

impl LatestEnds {
    pub fn new(tuning: &Tuning) -> Self {
        Self { levels: Vec::new(), block_bits: tuning.block_bits, short_run: tuning.short_run.min(u32::BITS as usize) }
    }

    /// Covers the intervals that were appended to `spans` since the last call.
    pub fn catch_up(&mut self, spans: &[Interval]) {
        let (bits, block) = (self.block_bits, 1 << self.block_bits);
        for level in (0..).take_while(|level| spans.len() >> (bits * (level + 1)) > 0) {
            if level == self.levels.len() {
                self.levels.push(Vec::new());
            }
            let (below, own) = self.levels.split_at_mut(level);
            let start = own[0].len() * block;
            match below.last() {
                None => own[0].extend(spans[start..].chunks_exact(block).filter_map(|b| b.iter().map(|s| s.to).max())),
                Some(ends) => own[0].extend(ends[start..].chunks_exact(block).filter_map(|b| b.iter().max())),
            }
        }
    }

    /// Visits, in order, each position in `run` whose interval overlaps `span`.
    #[inline(always)]
    pub fn search(&self, spans: &[Interval], run: Range<usize>, span: Interval, mut visit: impl FnMut(usize)) {
        if run.len() <= self.short_run {
            // Which intervals overlap is hard to predict, so they are all tested before any is visited.
            let test = |found: u32, (at, own): (usize, &Interval)| found | u32::from(own.overlaps(span)) << at;
            let mut found = spans[run.clone()].iter().enumerate().fold(0, test);
            while found != 0 {
                visit(run.start + found.trailing_zeros() as usize);
                found &= found - 1;
            }
            return;
        }
        let mut at = run.start;
        while at < run.end && spans[at].from < span.to {
            let ends_early = |&(level, ends): &(usize, &Vec<Time>)| {
                let bits = self.block_bits * (level + 1);
                at.trailing_zeros() as usize >= bits && ends.get(at >> bits).is_some_and(|&end| end <= span.from)
            };
            let levels_skipped = self.levels.iter().enumerate().take_while(ends_early).count();
            if levels_skipped == 0 && spans[at].overlaps(span) {
                visit(at);
            }
            at += 1 << (self.block_bits * levels_skipped);
        }
    }
}
