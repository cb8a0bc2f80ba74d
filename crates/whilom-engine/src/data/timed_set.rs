//! Timed tuples while they grow: for each key, a set of last codes with the validity of each.

use std::hint::black_box;

use smallvec::SmallVec;
use whilom_core::{Code, Interval, Rows, Time};

use super::by_key::ByKey;
use super::code_set::home_slot;
use super::timeline::Timeline;
use super::{NONE, bounds};
use crate::tuning::Tuning;

const NEVER: Interval = Interval { from: Time::INF, to: Time::INF };

/// As [`ByKey`], with a validity beside each code: `1 → {5 in [0, 10), 6 in [3, 4) and [8, 9)}`.
///
/// A join proposes many intervals, of which most are known already. So it first hands them to a [`CandidateSink`],
/// whose cheap test drops most of those, and only the remaining [`Candidate`]s are [inserted](TimedSets::insert).
pub(crate) struct TimedSets {
    pub by_key: ByKey<TimedSet>,
    /// The validity of each tuple that has had more than one interval.
    timelines: Vec<Timeline>,
    /// How many intervals have entered `timelines`, which bounds those held.
    insertions: usize,
    len: u32,
    linear_codes: usize,
}

#[derive(Default)]
pub(crate) struct TimedSet {
    entries: SmallVec<[Entry; 1]>,
    /// Positions in `entries`, or [`NONE`]; empty while they are few.
    slots: Box<[u32]>,
    /// The code that the first slot stands for, or [`NONE`] if the slots are a hash table.
    base: Code,
}

struct Entry {
    /// The maximal interval that grew last, which is all of the validity unless there is a timeline.
    span: Interval,
    code: Code,
    /// A position in [`TimedSets::timelines`], or [`NONE`].
    timeline: u32,
    state: TupleState,
}

/// What the owner of the sets keeps with a tuple.
#[derive(Clone, Copy)]
pub(crate) struct TupleState {
    /// Tuples are numbered in the order in which they came.
    pub number: u32,
    /// The row of the delta that the tuple was last written to. At first [`NONE`].
    pub delta_row: u32,
}

/// An interval that may be new to a tuple.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub span: Interval,
    pub group: u32,
    pub code: Code,
}

/// Takes intervals for the tuples of one key, and keeps those that may be new.
pub(crate) struct CandidateSink<'t> {
    set: View<'t>,
    group: u32,
    candidates: &'t mut Vec<Candidate>,
}

#[derive(Clone, Copy)]
struct View<'t> {
    entries: &'t [Entry],
    slots: &'t [u32],
    base: Code,
}

impl CandidateSink<'_> {
    /// Keeps `span`, which is not empty, unless the tuple's latest interval covers it. The outcome is hard to predict,
    /// so there is no branch on it, and the cache misses of many calls overlap.
    #[inline(always)]
    pub fn push(&mut self, code: Code, span: Interval) {
        let known = self.set.entries.get(self.set.find(code) as usize).map_or(&NEVER, |entry| &entry.span);
        let len = self.candidates.len();
        self.candidates.push(Candidate { span, group: self.group, code });
        self.candidates.truncate(len + usize::from(!known.covers(span)));
    }
}

impl TimedSets {
    pub fn new(tuning: &'static Tuning) -> Self {
        Self {
            by_key: ByKey::new(tuning),
            timelines: Vec::new(),
            insertions: 0,
            len: 0,
            linear_codes: tuning.linear_codes,
        }
    }

    /// How many tuples there are.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// As [`ByKey::groups`].
    pub fn groups(&mut self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.by_key.groups(keys, len, |set| set.base as usize)
    }

    #[inline(always)]
    pub fn sink<'t>(&'t self, group: u32, candidates: &'t mut Vec<Candidate>) -> CandidateSink<'t> {
        CandidateSink { set: self.by_key.sets[group as usize].view(), group, candidates }
    }

    /// Prefetches the timeline of each candidate's tuple.
    pub fn prefetch(&self, candidates: &[Candidate]) {
        if self.timelines.len() > self.by_key.keys.tuning.prefetch_above {
            let timeline = |candidate: &Candidate| {
                let set = self.by_key.sets[candidate.group as usize].view();
                self.timelines.get(set.entries.get(set.find(candidate.code) as usize)?.timeline as usize)
            };
            black_box(
                Vec::from_iter(candidates.iter().filter_map(timeline)).iter().fold(0, |all, own| all ^ own.touch()),
            );
        }
    }

    /// Adds an interval to a tuple, and lists the parts of it that are new. If there are some, returns the maximal
    /// interval that now covers it.
    #[inline(always)]
    pub fn insert(
        &mut self,
        Candidate { span, group, code }: Candidate,
        added: &mut Vec<Interval>,
    ) -> Option<(Interval, &mut TupleState)> {
        let set = &mut self.by_key.sets[group as usize];
        let at = set.view().find(code);
        if at == NONE {
            let before = set.heap_bytes();
            set.add(
                Entry { span, code, timeline: NONE, state: TupleState { number: self.len, delta_row: NONE } },
                self.linear_codes,
                self.by_key.keys.tuning,
            );
            self.by_key.memory.bytes = self.by_key.memory.bytes + set.heap_bytes() - before;
            self.len += 1;
            added.push(span);
            return set.entries.last_mut().map(|entry| (span, &mut entry.state));
        }
        let entry = Some(&mut set.entries[at as usize]).filter(|entry| !entry.span.covers(span))?;
        let old = entry.span;
        if entry.timeline == NONE && old.touches(span) {
            for side in [Interval::new(span.from, old.from), Interval::new(old.to, span.to)] {
                let len = added.len();
                added.push(side);
                added.truncate(len + usize::from(!side.is_empty()));
            }
            entry.span = old.hull(span);
        } else {
            if entry.timeline == NONE {
                entry.timeline = self.timelines.len() as u32;
                self.timelines.push(old.into());
            }
            entry.span = self.timelines[entry.timeline as usize].insert(span, added, self.by_key.keys.tuning)?;
            self.insertions += 1;
        }
        Some((entry.span, &mut entry.state))
    }

    /// Visits each code of a group with each of its maximal intervals that overlap `span`, which come in order.
    /// Returns how many codes it looked at.
    #[inline(always)]
    pub fn overlapping(&self, group: u32, span: Interval, mut visit: impl FnMut(Code, Interval)) -> usize {
        let entries = self.by_key.sets.get(group as usize).map_or(&[][..], |set| &set.entries);
        for entry in entries {
            match self.timelines.get(entry.timeline as usize) {
                Some(timeline) => timeline.overlapping(span, |own| visit(entry.code, own)),
                None if entry.span.overlaps(span) => visit(entry.code, entry.span),
                None => {}
            }
        }
        entries.len()
    }

    /// The maximal interval of a tuple that covers `span`. The tuple must hold throughout `span`.
    pub fn maximal(&self, group: u32, code: Code, span: Interval) -> Interval {
        let set = self.by_key.sets[group as usize].view();
        let Some(entry) = set.entries.get(set.find(code) as usize) else { return NEVER };
        let mut maximal = entry.span;
        self.timelines
            .get(entry.timeline as usize)
            .into_iter()
            .for_each(|own| own.overlapping(span, |own| maximal = own));
        maximal
    }

    /// All the rows, those of a tuple together. Each set is freed once it is read.
    pub fn into_rows(mut self, set_column: Option<usize>) -> Rows {
        let room = self.len() + self.insertions;
        let (mut codes, mut spans) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let mut columns = Vec::from_iter(self.by_key.columns.iter().map(|_| Vec::with_capacity(room)));
        for group in 0..self.by_key.sets.len() {
            self.overlapping(group as u32, Interval::ALWAYS, |code, span| {
                codes.push(code);
                spans.push(span);
            });
            self.by_key.sets[group] = TimedSet::default();
            columns.iter_mut().zip(&self.by_key.columns).for_each(|(own, key)| own.resize(spans.len(), key[group]));
        }
        set_column.into_iter().zip([codes]).for_each(|(at, codes)| columns.insert(at, codes));
        Rows { len: spans.len(), columns, spans: Some(spans) }
    }

    pub fn bytes(&self) -> usize {
        self.by_key.bytes() + self.timelines.capacity() * size_of::<Timeline>() + self.insertions * 32
    }
}

impl View<'_> {
    /// The position of `code` in `entries`, or [`NONE`].
    #[inline(always)]
    fn find(&self, code: Code) -> u32 {
        if self.slots.is_empty() {
            self.entries.iter().position(|entry| entry.code == code).map_or(NONE, |at| at as u32)
        } else {
            self.slots.get(self.slot(code)).copied().unwrap_or(NONE)
        }
    }

    /// Where in `slots` the code is or would go, which may be past their end.
    #[inline(always)]
    fn slot(&self, code: Code) -> usize {
        if self.base != NONE {
            return code.wrapping_sub(self.base) as usize;
        }
        let mut slot = home_slot(code);
        loop {
            slot &= self.slots.len() - 1;
            if self.entries.get(self.slots[slot] as usize).is_none_or(|entry| entry.code == code) {
                return slot;
            }
            slot += 1;
        }
    }
}

impl TimedSet {
    #[inline(always)]
    fn view(&self) -> View<'_> {
        View { entries: &self.entries, slots: &self.slots, base: self.base }
    }

    #[inline]
    fn add(&mut self, entry: Entry, linear_codes: usize, tuning: &Tuning) {
        let (at, code) = (self.entries.len(), entry.code);
        let is_full = self.slots.is_empty() || (self.base == NONE && 2 * at >= self.slots.len());
        let slot = if is_full { usize::MAX } else { self.view().slot(code) };
        self.entries.push(entry);
        match self.slots.get_mut(slot) {
            Some(slot) => *slot = at as u32,
            None if at >= linear_codes => self.make_room(code, tuning),
            None => {}
        }
    }

    /// Rebuilds the slots. It leaves room to spare on the side of `code`, which did not fit, so rebuilds are few.
    #[cold]
    fn make_room(&mut self, code: Code, tuning: &Tuning) {
        let codes = Vec::from_iter(self.entries.iter().map(|entry| entry.code));
        let (mut low, mut high) = bounds([&codes[..]]);
        if ((high - low) as usize) < tuning.slots_per_code * codes.len() {
            tuning.note("timed set direct");
            let slack = (high - low) / 2;
            (low, high) =
                if code == low { (low.saturating_sub(slack), high) } else { (low, high.saturating_add(slack)) };
            if self.base != NONE && !self.slots.is_empty() {
                (low, high) = (low.min(self.base), high.max(self.base + (self.slots.len() - 1) as Code));
            }
            (self.base, self.slots) = (low, vec![NONE; (high - low) as usize + 1].into());
        } else {
            tuning.note("timed set hashed");
            (self.base, self.slots) = (NONE, vec![NONE; (3 * codes.len()).next_power_of_two()].into());
        }
        for (at, code) in (0..).zip(codes) {
            let slot = self.view().slot(code);
            self.slots[slot] = at;
        }
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        (self.entries.capacity() - 1) * size_of::<Entry>() + size_of_val(&self.slots[..])
    }
}
