//! Finds the intervals that overlap a given one, in a run that is sorted by start.

use std::ops::Range;

use whilom_core::{Interval, Time};

const FAN_BITS: usize = 3;
const FAN: usize = 1 << FAN_BITS;

/// A run of at most this many intervals is read whole, and need not be sorted.
pub(super) const SHORT_RUN: usize = 24;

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
    #[inline]
    pub fn search(&self, spans: &[Interval], run: Range<usize>, span: Interval, mut visit: impl FnMut(usize)) {
        if run.len() <= SHORT_RUN {
            return run.filter(|&at| spans[at].overlaps(span)).for_each(visit);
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
