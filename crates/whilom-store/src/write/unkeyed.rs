//! What a fact does in a relation with no key: it is said already, closes a statement, or makes new ones.

use smallvec::SmallVec;
use whilom_core::{Result, Time, Validity};

use super::Writer;
use super::survey::{Survey, end_of};
use crate::layout::Version;
use crate::table::Held;

/// One validity that a write gives a tuple.
pub struct Said {
    pub valid: Validity,
    /// How many statements should have it.
    pub copies: u32,
    /// Whether the write left out the end.
    pub is_open: bool,
}

/// The copy numbers of the new statements that a validity needs.
pub type Numbers = SmallVec<[u32; 2]>;

/// The live statements with the tuple and the start of some facts, as those facts leave them.
pub struct Alike(SmallVec<[Held; 2]>);

impl Alike {
    /// Those with exactly this validity.
    pub fn saying(&self, valid: &Validity) -> &[Held] {
        let rest = &self.0[self.0.partition_point(|held| held.valid < *valid)..];
        &rest[..rest.partition_point(|held| held.valid == *valid)]
    }

    /// The least numbers that are free, for as many copies as are missing.
    pub fn missing(&self, said: &Said) -> Numbers {
        let taken = numbers(self.saying(&said.valid).iter());
        let free = (0..).filter(|number| taken.binary_search(number).is_err());
        free.take((said.copies as usize).saturating_sub(taken.len())).collect()
    }

    fn endless(&self) -> impl Iterator<Item = &Held> {
        self.0.iter().filter(|held| end_of(&held.valid) == Time::INF)
    }
}

/// The distinct copy numbers of some statements, ascending.
fn numbers<'a>(held: impl Iterator<Item = &'a Held>) -> Numbers {
    let mut numbers: Numbers = held.map(|held| held.copy).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

impl Survey<'_, '_> {
    /// Takes in the facts of one tuple that start at one instant, sorted by their ends. With `is_all`, the write has
    /// no others that do.
    pub fn unkeyed(&mut self, tuple: &[u8], facts: &[Said], is_all: bool) -> Result<Alike> {
        let mut alike = Alike(self.finder.starting_at(tuple, facts[0].valid.intervals()[0].from)?);
        let (ending, endless) = facts.split_at(facts.partition_point(|said| end_of(&said.valid) < Time::INF));
        let (open, still_open) = (numbers(alike.endless()), endless.first().map_or(0, |said| said.copies as usize));
        if open.len() < still_open && endless[0].is_open {
            let is_restated = |end: &Time| ending.binary_search_by_key(end, |said| end_of(&said.valid)).is_ok();
            let known =
                alike.0.iter().filter(|held| self.is_earlier(held.id)).map(|held| (end_of(&held.valid), held.id));
            if let Some((end, id)) = known.filter(|(end, _)| *end != Time::INF && !is_restated(end)).max() {
                return self.refuse_revival(id, end);
            }
        }
        if let Some(&first_ended) = open.get(still_open).filter(|_| !ending.is_empty()) {
            self.close_copies(&mut alike, first_ended, ending, is_all);
        }
        Ok(alike)
    }

    /// Closes the statements with no end from copy `first` on. They take the ends that no statement has yet, the
    /// latest first, and any that are left take the latest of all.
    fn close_copies(&mut self, alike: &mut Alike, first: u32, ending: &[Said], is_all: bool) {
        let latest = &ending[ending.len() - 1];
        let wanted = ending.iter().rev().flat_map(|said| std::iter::repeat_n(said, alike.missing(said).len()));
        let mut wanted = Vec::from_iter(wanted).into_iter();
        // A script that says a fact both with an end and without must change nothing when it is run again.
        let beside = Vec::from_iter(alike.saying(&latest.valid).iter().filter(|_| !is_all).map(|held| held.since));
        for held in alike.0.iter_mut().filter(|held| end_of(&held.valid) == Time::INF && held.copy >= first) {
            let said = wanted.as_slice().first().copied().unwrap_or(latest);
            if self.is_earlier(held.id) && !beside.contains(&held.since) && closes(&said.valid, &held.valid) {
                self.close(held.id, end_of(&said.valid));
                self.extend(held.id, &said.valid.subtract(&held.valid));
                held.valid = said.valid.clone();
                wanted.next();
            }
        }
        alike.0.sort_unstable();
    }
}

/// Whether `news` ends within the endless interval of `old`, and has every instant that `old` has before then.
fn closes(news: &Validity, old: &Validity) -> bool {
    matches!(old.subtract(news).intervals(), [rest] if rest.from == end_of(news))
}

impl Writer<'_> {
    /// Has a statement trade numbers with the last of its equal copies, so that it does not matter which one a
    /// retraction names: those that stay keep the least numbers, which other statements of the tuple have too.
    pub(super) fn make_last_copy(&mut self, place: usize, version: Version) -> Result<Version> {
        if !self.relations[place].schema.relation.has_copies {
            return Ok(version);
        }
        let start = version.valid.intervals()[0].from;
        let alike = Alike(Survey::new(self, place).finder.starting_at(&version.tuple, start)?);
        let Some(last) = alike.saying(&version.valid).last().filter(|last| last.copy > version.copy) else {
            return Ok(version);
        };
        for (id, copy) in [(last.id, version.copy), (version.id, last.copy)] {
            self.supersede_as(place, self.live(id)?, version.tuple.clone(), version.valid.clone(), copy)?;
        }
        self.live(version.id)
    }
}
