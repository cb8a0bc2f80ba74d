//! Timed tuples while they grow: for each key, a set of last codes with the validity of each.

use std::hint::black_box;

use smallvec::SmallVec;
use whilom_core::{Code, Interval, Rows, Time};

use super::by_key::ByKey;
use super::code_set::home_slot;
use super::key_table::WARM_FROM;
use super::timeline::Timeline;
use super::{NONE, bounds};

/// A set of no more codes is searched from end to end.
const FEW: usize = 8;
/// A set is indexed directly by code where that takes at most this many places a code.
const PLACES_A_CODE: usize = 16;
const NEVER: Interval = Interval { from: Time::INF, to: Time::INF };

#[derive(Default)]
pub(crate) struct TimedSets {
    by_key: ByKey<TimedSet>,
    /// The validity of each tuple that has had more than one interval.
    timelines: Vec<Timeline>,
    /// How many intervals have entered `timelines`, which bounds those held.
    insertions: usize,
    len: u32,
}

#[derive(Default)]
struct TimedSet {
    entries: SmallVec<[Entry; 1]>,
    /// Positions in `entries`, or [`NONE`]; empty while they are few.
    places: Box<[u32]>,
    /// The code of the first place, or [`NONE`] where they are hashed.
    base: Code,
}

struct Entry {
    /// The maximal interval that grew last, which is all of the validity unless there is a timeline.
    span: Interval,
    code: Code,
    /// A position in [`TimedSets::timelines`], or [`NONE`].
    timeline: u32,
    note: Note,
}

/// What the owner of the sets keeps with a tuple.
#[derive(Clone, Copy)]
pub(crate) struct Note {
    /// Tuples are numbered in the order in which they came.
    pub number: u32,
    /// At first [`NONE`].
    pub mark: u32,
}

/// An interval for a tuple.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub span: Interval,
    pub group: u32,
    pub code: Code,
}

/// The tuples of one key, and the offers that may be new to them.
pub(crate) struct Target<'t> {
    set: View<'t>,
    group: u32,
    offers: &'t mut Vec<Offer>,
}

#[derive(Clone, Copy)]
struct View<'t> {
    entries: &'t [Entry],
    places: &'t [u32],
    base: Code,
}

impl Target<'_> {
    /// Keeps `span`, which is not empty, unless it is plainly not new. There is no branch on that, since it is hard to
    /// predict, and so the cache misses of many offers overlap.
    #[inline(always)]
    pub fn offer(&mut self, code: Code, span: Interval) {
        let known = self.set.entries.get(self.set.find(code) as usize).map_or(&NEVER, |entry| &entry.span);
        let len = self.offers.len();
        self.offers.push(Offer { span, group: self.group, code });
        self.offers.truncate(len + usize::from(!known.covers(span)));
    }
}

impl TimedSets {
    /// How many tuples there are.
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// As [`ByKey::groups`].
    pub fn groups(&mut self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.by_key.groups(keys, len, |set| set.base as usize)
    }

    pub fn by_key(&self) -> &ByKey<impl Sized> {
        &self.by_key
    }

    #[inline(always)]
    pub fn target<'t>(&'t self, group: u32, offers: &'t mut Vec<Offer>) -> Target<'t> {
        Target { set: self.by_key.sets[group as usize].view(), group, offers }
    }

    /// Reads a little of each tuple's validity, so that the cache misses overlap and are not met one by one later.
    pub fn warm(&self, offers: &[Offer]) {
        if self.timelines.len() > WARM_FROM {
            let timeline = |offer: &Offer| {
                let set = self.by_key.sets[offer.group as usize].view();
                self.timelines.get(set.entries.get(set.find(offer.code) as usize)?.timeline as usize)
            };
            black_box(Vec::from_iter(offers.iter().filter_map(timeline)).iter().fold(0, |all, own| all ^ own.sample()));
        }
    }

    /// Adds an interval to a tuple, and lists the parts of it that are new. If there are some, returns the maximal
    /// interval that now covers it.
    #[inline(always)]
    pub fn insert(
        &mut self,
        Offer { span, group, code }: Offer,
        gained: &mut Vec<Interval>,
    ) -> Option<(Interval, &mut Note)> {
        let set = &mut self.by_key.sets[group as usize];
        let at = set.view().find(code);
        if at == NONE {
            let before = set.heap_bytes();
            set.add(Entry { span, code, timeline: NONE, note: Note { number: self.len, mark: NONE } });
            self.by_key.set_bytes = self.by_key.set_bytes + set.heap_bytes() - before;
            self.len += 1;
            gained.push(span);
            return set.entries.last_mut().map(|entry| (span, &mut entry.note));
        }
        let entry = Some(&mut set.entries[at as usize]).filter(|entry| !entry.span.covers(span))?;
        let old = entry.span;
        if entry.timeline == NONE && old.touches(span) {
            for side in [Interval::new(span.from, old.from), Interval::new(old.to, span.to)] {
                let len = gained.len();
                gained.push(side);
                gained.truncate(len + usize::from(!side.is_empty()));
            }
            entry.span = old.hull(span);
        } else {
            if entry.timeline == NONE {
                entry.timeline = self.timelines.len() as u32;
                self.timelines.push(old.into());
            }
            entry.span = self.timelines[entry.timeline as usize].insert(span, gained)?;
            self.insertions += 1;
        }
        Some((entry.span, &mut entry.note))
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

    /// The maximal interval of a tuple that covers `span`, which it holds.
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
        if self.places.is_empty() {
            self.entries.iter().position(|entry| entry.code == code).map_or(NONE, |at| at as u32)
        } else {
            self.places.get(self.place(code)).copied().unwrap_or(NONE)
        }
    }

    /// Where in `places` the code is or would go, which may be past their end.
    #[inline(always)]
    fn place(&self, code: Code) -> usize {
        if self.base != NONE {
            return code.wrapping_sub(self.base) as usize;
        }
        let mut place = home_slot(code);
        loop {
            place &= self.places.len() - 1;
            if self.entries.get(self.places[place] as usize).is_none_or(|entry| entry.code == code) {
                return place;
            }
            place += 1;
        }
    }
}

impl TimedSet {
    #[inline(always)]
    fn view(&self) -> View<'_> {
        View { entries: &self.entries, places: &self.places, base: self.base }
    }

    #[inline]
    fn add(&mut self, entry: Entry) {
        let (at, code) = (self.entries.len(), entry.code);
        let is_full = self.places.is_empty() || (self.base == NONE && 2 * at >= self.places.len());
        let place = if is_full { usize::MAX } else { self.view().place(code) };
        self.entries.push(entry);
        match self.places.get_mut(place) {
            Some(place) => *place = at as u32,
            None if at >= FEW => self.make_room(code),
            None => {}
        }
    }

    /// Room grows by a share, on the side of the code that found none, so rebuilds are few.
    #[cold]
    fn make_room(&mut self, code: Code) {
        let codes = Vec::from_iter(self.entries.iter().map(|entry| entry.code));
        let (mut low, mut high) = bounds([&codes[..]]);
        if ((high - low) as usize) < PLACES_A_CODE * codes.len() {
            let slack = (high - low) / 2;
            (low, high) =
                if code == low { (low.saturating_sub(slack), high) } else { (low, high.saturating_add(slack)) };
            if self.base != NONE && !self.places.is_empty() {
                (low, high) = (low.min(self.base), high.max(self.base + (self.places.len() - 1) as Code));
            }
            (self.base, self.places) = (low, vec![NONE; (high - low) as usize + 1].into());
        } else {
            (self.base, self.places) = (NONE, vec![NONE; (3 * codes.len()).next_power_of_two()].into());
        }
        for (at, code) in (0..).zip(codes) {
            let place = self.view().place(code);
            self.places[place] = at;
        }
    }

    #[inline]
    fn heap_bytes(&self) -> usize {
        (self.entries.capacity() - 1) * size_of::<Entry>() + size_of_val(&self.places[..])
    }
}
