//! Finds the intervals that overlap a given one, in a run that is sorted by start.

use std::ops::Range;

use whilom_core::{Interval, Time};

const FAN_BITS: usize = 3;
const FAN: usize = 1 << FAN_BITS;

/// A run of at most this many intervals is read whole, and need not be sorted.
pub(super) const SHORT_RUN: usize = 32;

/// The latest end in each block of `FAN` intervals, of `FAN` such blocks, and so on. Only full blocks have one.
#[derive(Clone, Default)]
pub(super) struct LatestEnds(Vec<Vec<Time>>);

impl LatestEnds {
    /// Covers the intervals that were appended to `spans` since the last call.
    pub fn catch_up(&mut self, spans: &[Interval]) {
        for level in (0..).take_while(|level| spans.len() >> (FAN_BITS * (level + 1)) > 0) {
            if level == self.0.len() {
                self.0.push(Vec::new());
            }
            let (below, own) = self.0.split_at_mut(level);
            let start = own[0].len() * FAN;
            match below.last() {
                None => own[0].extend(spans[start..].chunks_exact(FAN).filter_map(|b| b.iter().map(|s| s.to).max())),
                Some(ends) => own[0].extend(ends[start..].chunks_exact(FAN).filter_map(|b| b.iter().max())),
            }
        }
    }

    /// Visits, in order, each position in `run` whose interval overlaps `span`.
    #[inline(always)]
    pub fn search(&self, spans: &[Interval], run: Range<usize>, span: Interval, mut visit: impl FnMut(usize)) {
        if run.len() <= SHORT_RUN {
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
                let bits = FAN_BITS * (level + 1);
                at.trailing_zeros() as usize >= bits && ends.get(at >> bits).is_some_and(|&end| end <= span.from)
            };
            let levels_skipped = self.0.iter().enumerate().take_while(ends_early).count();
            if levels_skipped == 0 && spans[at].overlaps(span) {
                visit(at);
            }
            at += 1 << (FAN_BITS * levels_skipped);
        }
    }
}
