//! The timed tuples of one shard, and the delta that they have built up since it was last taken.

use whilom_core::{Code, Error, ErrorCode, Interval, Result, Rows};

use super::SetOptions;
use super::held::Held;
use crate::data::sort::sort_by_key;
use crate::data::timed_set::{Candidate, CandidateSink, TimedSets};
use crate::tuning::Tuning;

/// A timeless tuple is new once, but a timed one may get new instants many times in one round. Those are merged here,
/// so that `[0, 5)` and then `[5, 9)` make one row of the delta, and the next round joins the tuple once.
pub(super) struct TimedTuples {
    pub sets: TimedSets,
    /// Intervals that wait to be inserted.
    pub candidates: Vec<Candidate>,
    /// The new instants, each with the number of its tuple.
    delta: Vec<(Candidate, u32)>,
    /// The new instants that lie within [`SetOptions::held_within`].
    held: Held,
    /// How often a tuple has been derived again for a wider interval.
    pub widenings: usize,
    /// Where the recursion moves in time, for each tuple: the last round in which it grew, and in how many it has.
    rounds: Vec<(u32, u32)>,
    /// A buffer for the new parts of one candidate.
    parts: Vec<Interval>,
    has_left_timeline: bool,
}

impl TimedTuples {
    pub fn new(tuning: &'static Tuning) -> Self {
        let (candidates, delta, held, rounds, parts) = Default::default();
        Self {
            sets: TimedSets::new(tuning),
            candidates,
            delta,
            held,
            widenings: 0,
            rounds,
            parts,
            has_left_timeline: false,
        }
    }

    /// Where to put intervals for the tuples of a group.
    #[inline(always)]
    pub fn sink(&mut self, group: u32) -> CandidateSink<'_> {
        self.sets.sink(group, &mut self.candidates)
    }

    /// Inserts the waiting candidates, and adds what is new in them to the delta.
    pub fn insert_candidates(&mut self, options: &SetOptions) {
        let moves = options.max_growth.is_some();
        let takes_hull = !moves && options.round as usize <= self.sets.by_key.keys.tuning.hull_rounds;
        self.sets.prefetch(&self.candidates);
        for candidate in self.candidates.drain(..) {
            let Some((maximal, state)) = self.sets.insert(candidate, &mut self.parts) else { continue };
            self.has_left_timeline |= moves && candidate.span.on_timeline() != candidate.span;
            self.widenings += usize::from(self.parts[0] != candidate.span);
            for mut span in self.parts.drain(..) {
                let joins = move |last: Interval| if takes_hull { maximal.covers(last) } else { last.touches(span) };
                let is_held = |span: Interval| options.held_within.is_some_and(|inner| inner.covers(span));
                if let Some(last) = self.held.get(state.delta_row, state.number).filter(|last| joins(**last)) {
                    span = last.hull(span);
                    *last = span;
                    if is_held(span) {
                        continue;
                    }
                    self.held.remove(state.delta_row);
                }
                // The row may be left over from an earlier delta, so it counts only if it has this tuple's number.
                match self.delta.get_mut(state.delta_row as usize) {
                    Some((last, number)) if *number == state.number && joins(last.span) => {
                        last.span = last.span.hull(span)
                    }
                    _ if is_held(span) => {
                        state.delta_row = self.held.add((Candidate { span, ..candidate }, state.number))
                    }
                    _ => {
                        state.delta_row = self.delta.len() as u32;
                        self.delta.push((Candidate { span, ..candidate }, state.number));
                    }
                }
            }
        }
    }

    /// Adds to the delta what is no longer to be held.
    pub fn release(&mut self, options: &SetOptions) {
        self.held.release(options.held_within, &mut self.delta);
    }

    /// Takes the delta. A large one that is scattered over its keys is first sorted by key.
    pub fn take_delta(&mut self, options: &SetOptions) -> Result<Rows> {
        self.check_growth(options)?;
        let (delta, by_key) = (&mut self.delta, &self.sets.by_key);
        let tuning = by_key.keys.tuning;
        let is_large =
            delta.len() > tuning.regroup_above && self.sets.len() > tuning.regroup_tuples_per_key * by_key.sets.len();
        if is_large && delta.windows(2).filter(|pair| pair[0].0.group != pair[1].0.group).count() > delta.len() / 8 {
            tuning.note("timed delta sorted by key");
            sort_by_key(delta, &|(new, _)| new.group.into(), by_key.sets.len().ilog2() + 1, tuning);
        }
        let entries = || delta.iter().map(|(new, _)| new);
        let key = |column: &Vec<Code>| Vec::from_iter(entries().map(|new| column[new.group as usize]));
        let mut columns = Vec::from_iter(by_key.columns.iter().map(key));
        columns.resize(options.arity - usize::from(options.set_column.is_some()), Vec::new());
        options.set_column.into_iter().for_each(|at| columns.insert(at, entries().map(|new| new.code).collect()));
        let span = |new: &Candidate| {
            if options.maximal_intervals { self.sets.maximal(new.group, new.code, new.span) } else { new.span }
        };
        let rows = Rows { len: delta.len(), columns, spans: Some(entries().map(span).collect()) };
        delta.clear();
        Ok(rows)
    }

    fn check_growth(&mut self, options: &SetOptions) -> Result<()> {
        let has_left_timeline = std::mem::take(&mut self.has_left_timeline);
        let Some(max_growth) = options.max_growth.filter(|_| options.round > 0) else { return Ok(()) };
        self.rounds.resize(self.sets.len(), (0, 0));
        for &(_, number) in &self.delta {
            let (last_round, rounds) = &mut self.rounds[number as usize];
            *rounds += u32::from(std::mem::replace(last_round, options.round) != options.round);
            if *rounds >= max_growth {
                return Err(unbounded(&format!("one tuple has grown in {max_growth} rounds")));
            }
        }
        if has_left_timeline { Err(unbounded("an interval has left the years -9999 to 9999")) } else { Ok(()) }
    }

    pub fn bytes(&self) -> usize {
        self.sets.bytes()
            + self.held.bytes()
            + self.delta.capacity() * size_of::<(Candidate, u32)>()
            + 8 * self.rounds.capacity()
    }
}

#[cold]
pub(crate) fn unbounded(sign: &str) -> Error {
    let message = format!(
        "this recursion through time does not end: {sign}; bound its head with `from … to`, \
         or say what keeps it true with `since`"
    );
    Error::new(ErrorCode::Unbounded, message)
}
