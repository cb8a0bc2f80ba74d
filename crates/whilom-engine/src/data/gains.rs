//! The instants that timed tuples gain in one run of a stage, joined up before they become the next round's delta.

use whilom_core::{Code, Error, ErrorCode, Interval, Result, Rows};

use super::NONE;
use super::seen::Admission;
use super::timed_set::{Growth, TimedSets};

/// This many times, a tuple that gains on both sides of an interval reports them as one, with the old instants between.
/// That halves the rows of a dense recursion, and the bound keeps the work that it repeats to a constant factor.
const BRIDGES: u32 = 16;

#[derive(Default)]
pub(crate) struct Gains {
    pub held: TimedSets,
    pending: Vec<Gain>,
    /// By the number of a tuple.
    notes: Vec<Note>,
    /// By the number of a tuple, where the recursion moves in time: the last round in which it grew, and in how many.
    rounds: Vec<(u32, u32)>,
    parts: Vec<Interval>,
    has_left_timeline: bool,
}

#[derive(Clone, Copy)]
struct Gain {
    span: Interval,
    group: u32,
    code: Code,
    number: u32,
}

#[derive(Clone, Copy)]
struct Note {
    /// Its last gain's position in `pending`, unless another tuple's or none is there now.
    last: u32,
    gains: u32,
}

impl Gains {
    /// Adds `span`, which is not empty, to a tuple.
    #[inline(always)]
    pub fn admit(&mut self, rules: &Admission, group: u32, code: Code, span: Interval) {
        if let Some(growth) = self.held.insert(group, code, span, &mut self.parts) {
            self.note(rules, Gain { span, group, code, number: growth.number }, growth);
        }
    }

    #[inline]
    fn note(&mut self, rules: &Admission, gain: Gain, growth: Growth) {
        if gain.number as usize == self.notes.len() {
            self.notes.push(Note { last: NONE, gains: 0 });
        }
        let (note, moves) = (&mut self.notes[gain.number as usize], rules.max_growth.is_some());
        self.has_left_timeline |= moves && gain.span.on_timeline() != gain.span;
        for span in self.parts.drain(..) {
            let bridges = |last: Interval| !moves && note.gains <= BRIDGES && growth.maximal.covers(last);
            match self.pending.get_mut(note.last as usize) {
                Some(last) if last.number == gain.number && (last.span.touches(span) || bridges(last.span)) => {
                    last.span = last.span.hull(span);
                }
                _ => {
                    *note = Note { last: self.pending.len() as u32, gains: note.gains.saturating_add(1) };
                    self.pending.push(Gain { span, ..gain });
                }
            }
        }
    }

    /// Takes the gains so far, with those of one key together so that the next round finds its sets in cache.
    pub fn take(&mut self, rules: &Admission) -> Result<Rows> {
        self.check_growth(rules)?;
        let pending = &mut self.pending;
        if pending.len() > 4096
            && pending.windows(2).filter(|pair| pair[0].group != pair[1].group).count() > pending.len() / 8
            && self.held.len() > 16 * self.held.by_key().sets.len()
        {
            radsort::sort_by_key(pending, |gain| gain.group);
        }
        let key = |column: &Vec<Code>| Vec::from_iter(pending.iter().map(|gain| column[gain.group as usize]));
        let mut columns = Vec::from_iter(self.held.by_key().columns.iter().map(key));
        columns.resize(rules.arity - usize::from(rules.set_column.is_some()), Vec::new());
        rules.set_column.into_iter().for_each(|at| columns.insert(at, pending.iter().map(|gain| gain.code).collect()));
        let span =
            |gain: &Gain| if rules.whole { self.held.maximal(gain.group, gain.code, gain.span) } else { gain.span };
        let rows = Rows { len: pending.len(), columns, spans: Some(pending.iter().map(span).collect()) };
        pending.clear();
        Ok(rows)
    }

    fn check_growth(&mut self, rules: &Admission) -> Result<()> {
        let has_left_timeline = std::mem::take(&mut self.has_left_timeline);
        let Some(max_growth) = rules.max_growth.filter(|_| rules.round > 0) else { return Ok(()) };
        self.rounds.resize(self.held.len(), (0, 0));
        for gain in &self.pending {
            let (last_round, rounds) = &mut self.rounds[gain.number as usize];
            *rounds += u32::from(std::mem::replace(last_round, rules.round) != rules.round);
            if *rounds >= max_growth {
                return Err(unbounded(&format!("one tuple has grown in {max_growth} rounds")));
            }
        }
        if has_left_timeline { Err(unbounded("an interval has left the years -9999 to 9999")) } else { Ok(()) }
    }

    pub fn bytes(&self) -> usize {
        self.held.bytes()
            + self.pending.capacity() * size_of::<Gain>()
            + 8 * (self.notes.capacity() + self.rounds.capacity())
    }
}

#[cold]
fn unbounded(sign: &str) -> Error {
    let message = format!(
        "this recursion through time does not end: {sign}; bound its head with `from … to`, \
         or say what keeps it true with `since`"
    );
    Error::new(ErrorCode::Unbounded, message)
}
