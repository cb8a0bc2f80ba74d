//! Orders the work of a dense recursion with time, so that a tuple is derived for few intervals.
//!
//! Round by round, a tuple is first derived along its shortest path. Each longer path that holds for longer widens it,
//! and all that follows from it is derived again. But a conclusion never holds for longer than its premises. So if the
//! rows that start earliest go first, as the nearest nodes do in Dijkstra's algorithm, a tuple's first start is its
//! last. The same goes for the rows that end latest.

use std::sync::Arc;

use whilom_core::{Interval, Result, Rows, Time};

use crate::data::tuple_set::TupleSet;
use crate::data::tuples::Chunk;
use crate::tuning::Tuning;

/// Holds back the new instants that lie within an interval, and narrows that whenever nothing else is left to do.
pub(super) struct OutsideIn {
    /// The intervals to come, the narrowest first.
    levels: Vec<Interval>,
    /// Whether some rows may have yet to be let go.
    pub is_holding: bool,
    /// The round in which it last let rows go.
    pub released_in: usize,
}

impl OutsideIn {
    /// The levels cut the starts and the ends of the base rows into equal shares. The recursion must not move in time.
    pub fn new(base: &[Vec<Arc<Rows>>], tuning: &Tuning) -> Option<Self> {
        let spans = || base.iter().flatten().filter_map(|rows| rows.spans.as_ref());
        let (rows, count) = (spans().map(Vec::len).sum::<usize>(), tuning.levels);
        if rows < tuning.levels_from {
            return None;
        }
        let sample = Vec::from_iter(spans().flatten().step_by(rows.div_ceil(16 * count)));
        let [starts, ends] = [0, 1].map(|side| {
            let mut times = Vec::from_iter(sample.iter().filter_map(|span| span.ends()[side]));
            times.sort_unstable();
            times
        });
        let level = |at: usize| {
            let from = starts.get(at * starts.len() / count).map_or(Time::NEG_INF, |&time| time);
            let to = ends.iter().rev().nth(at * ends.len() / count).map_or(Time::INF, |&time| time);
            Interval { from, to }
        };
        let mut levels = Vec::from_iter((1..count).rev().map(level));
        levels.dedup();
        Some(Self { levels, is_holding: false, released_in: 0 })
    }

    /// To be called before each round. It starts to hold once many tuples have been widened, and fills `deltas` if they
    /// are empty and anything is held.
    pub fn round(
        &mut self,
        round: usize,
        sets: &mut [TupleSet],
        deltas: &mut Vec<(usize, Chunk)>,
        tuning: &Tuning,
    ) -> Result<()> {
        let is_idle = |deltas: &[(usize, Chunk)]| deltas.iter().all(|(_, chunk)| chunk.len() == 0);
        let mut starts = !self.is_holding && !self.levels.is_empty() && is_widening(sets, tuning);
        while std::mem::take(&mut starts) || (self.is_holding && is_idle(deltas)) {
            tuning.note("timed rows held back");
            let inner = self.levels.pop();
            (self.is_holding, self.released_in) = (inner.is_some(), round);
            for (at, set) in sets.iter_mut().enumerate().filter(|(_, set)| set.options.timed) {
                deltas.extend(set.hold_within(inner)?.into_iter().map(|rows| (at, rows.into())));
            }
        }
        Ok(())
    }
}

/// Whether many tuples of some set have been derived again for a wider interval.
pub(super) fn is_widening(sets: &[TupleSet], tuning: &Tuning) -> bool {
    let is_much = |(tuples, widenings)| tuples >= tuning.hold_from && widenings * tuning.tuples_per_widening >= tuples;
    sets.iter().map(TupleSet::widenings).any(is_much)
}
