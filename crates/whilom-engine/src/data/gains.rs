//! The instants that timed tuples gain in one run of a stage, joined up before they become the next round's delta.

use whilom_core::{Code, Error, ErrorCode, Interval, Result, Rows};

use super::seen::Admission;
use super::timed_set::{Offer, Target, TimedSets};

/// For this many rounds, a tuple that gains on both sides of an interval reports them as one, with the old instants
/// between. That halves the rows of a dense recursion, and the bound keeps the work repeated to a constant factor.
const BRIDGING_ROUNDS: u32 = 48;
/// Offers are admitted while their tuples are still in cache.
const MANY_OFFERS: usize = 128;

#[derive(Default)]
pub(crate) struct Gains {
    pub held: TimedSets,
    offers: Vec<Offer>,
    /// A tuple's mark is the position of its last gain here, unless another tuple's or none is there now.
    pending: Vec<(Offer, u32)>,
    /// By the number of a tuple, where the recursion moves in time: the last round in which it grew, and in how many.
    rounds: Vec<(u32, u32)>,
    parts: Vec<Interval>,
    has_left_timeline: bool,
}

impl Gains {
    /// Where to offer intervals for the tuples of a group.
    #[inline(always)]
    pub fn target(&mut self, group: u32) -> Target<'_> {
        self.held.target(group, &mut self.offers)
    }

    pub fn has_many_offers(&self) -> bool {
        self.offers.len() >= MANY_OFFERS
    }

    pub fn admit_offered(&mut self, rules: &Admission) {
        let moves = rules.max_growth.is_some();
        let may_bridge = !moves && rules.round <= BRIDGING_ROUNDS;
        self.held.warm(&self.offers);
        for offer in self.offers.drain(..) {
            let Some((maximal, note)) = self.held.insert(offer, &mut self.parts) else { continue };
            self.has_left_timeline |= moves && offer.span.on_timeline() != offer.span;
            for span in self.parts.drain(..) {
                let joins = |last: Interval| if may_bridge { maximal.covers(last) } else { last.touches(span) };
                match self.pending.get_mut(note.mark as usize) {
                    Some((last, number)) if *number == note.number && joins(last.span) => {
                        last.span = last.span.hull(span)
                    }
                    _ => {
                        note.mark = self.pending.len() as u32;
                        self.pending.push((Offer { span, ..offer }, note.number));
                    }
                }
            }
        }
    }

    /// Takes the gains so far, with those of one key together so that the next round finds its sets in cache.
    pub fn take(&mut self, rules: &Admission) -> Result<Rows> {
        self.check_growth(rules)?;
        let (pending, by_key) = (&mut self.pending, self.held.by_key());
        let is_large = pending.len() > 4096 && self.held.len() > 16 * by_key.sets.len();
        if is_large && pending.windows(2).filter(|pair| pair[0].0.group != pair[1].0.group).count() > pending.len() / 8
        {
            radsort::sort_by_key(pending, |(gain, _)| gain.group);
        }
        let gains = || pending.iter().map(|(gain, _)| gain);
        let key = |column: &Vec<Code>| Vec::from_iter(gains().map(|gain| column[gain.group as usize]));
        let mut columns = Vec::from_iter(by_key.columns.iter().map(key));
        columns.resize(rules.arity - usize::from(rules.set_column.is_some()), Vec::new());
        rules.set_column.into_iter().for_each(|at| columns.insert(at, gains().map(|gain| gain.code).collect()));
        let span =
            |gain: &Offer| if rules.whole { self.held.maximal(gain.group, gain.code, gain.span) } else { gain.span };
        let rows = Rows { len: pending.len(), columns, spans: Some(gains().map(span).collect()) };
        pending.clear();
        Ok(rows)
    }

    fn check_growth(&mut self, rules: &Admission) -> Result<()> {
        let has_left_timeline = std::mem::take(&mut self.has_left_timeline);
        let Some(max_growth) = rules.max_growth.filter(|_| rules.round > 0) else { return Ok(()) };
        self.rounds.resize(self.held.len(), (0, 0));
        for &(_, number) in &self.pending {
            let (last_round, rounds) = &mut self.rounds[number as usize];
            *rounds += u32::from(std::mem::replace(last_round, rules.round) != rules.round);
            if *rounds >= max_growth {
                return Err(unbounded(&format!("one tuple has grown in {max_growth} rounds")));
            }
        }
        if has_left_timeline { Err(unbounded("an interval has left the years -9999 to 9999")) } else { Ok(()) }
    }

    pub fn bytes(&self) -> usize {
        self.held.bytes() + self.pending.capacity() * size_of::<(Offer, u32)>() + 8 * self.rounds.capacity()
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
