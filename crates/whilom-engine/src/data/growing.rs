//! Relations that grow from round to round of a recursion.

use std::hint::black_box;

use smallvec::SmallVec;
use whilom_core::{Code, Guard, Interval, Result, Rows};

use super::code_set::{CodeSet, Set};
use super::index::Shape;
use super::key_table::{KeyTable, WARM_FROM};
use super::sort::select;
use super::timeline::Timeline;
use super::{BATCH, positions};

/// Timeless tuples, as a set of last codes for each key.
#[derive(Default)]
pub(crate) struct SetsByKey {
    pub keys: KeyTable,
    /// The key of each set, by column.
    pub columns: Vec<Vec<Code>>,
    pub sets: Vec<CodeSet>,
    /// What the sets have allocated.
    pub set_bytes: usize,
}

impl SetsByKey {
    /// The position in `sets` for each row's key, which is added if it is new.
    pub fn groups(&mut self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.columns.resize(keys.len(), Vec::new());
        let groups = self.keys.insert_all(keys, len, |row| copy_row(keys, row, &mut self.columns));
        self.sets.resize(self.keys.len(), CodeSet::default());
        if self.sets.len() > WARM_FROM {
            black_box(groups.iter().filter(|&&group| matches!(self.sets[group as usize], CodeSet::Few(_))).count());
        }
        groups
    }

    pub fn set(&self, group: u32) -> Set<'_> {
        self.sets.get(group as usize).map_or(Set::Few(&[]), CodeSet::view)
    }

    pub fn bytes(&self) -> usize {
        self.keys.bytes()
            + self.sets.capacity() * (size_of::<CodeSet>() + self.columns.len() * size_of::<Code>())
            + self.set_bytes
    }
}

#[inline]
fn copy_row(from: &[&[Code]], row: usize, to: &mut [Vec<Code>]) {
    to.iter_mut().zip(from).for_each(|(own, column)| own.push(column[row]));
}

/// Numbered tuples, each with its validity.
#[derive(Default)]
pub(crate) struct TimedTuples {
    numbers: KeyTable,
    pub columns: Vec<Vec<Code>>,
    timelines: Vec<Timeline>,
    /// How many insertions brought something, which bounds the intervals held.
    insertions: usize,
}

impl TimedTuples {
    pub fn len(&self) -> usize {
        self.timelines.len()
    }

    /// The number of each row's tuple, which is added with no validity if it is new.
    pub fn numbers(&mut self, tuple: &[&[Code]], len: usize) -> Vec<u32> {
        self.columns.resize(tuple.len(), Vec::new());
        let numbers = self.numbers.insert_all(tuple, len, |row| copy_row(tuple, row, &mut self.columns));
        self.timelines.resize_with(self.numbers.len(), Timeline::default);
        numbers
    }

    /// Reads a little of each tuple's validity, so that the cache misses overlap and are not met one by one later.
    pub fn warm(&self, numbers: &[u32]) {
        if self.len() > WARM_FROM {
            black_box(numbers.iter().fold(0, |all, &number| all ^ self.timelines[number as usize].sample()));
        }
    }

    /// As [`Timeline::insert`].
    #[inline]
    pub fn insert(&mut self, number: u32, span: Interval, gained: &mut Vec<Interval>) -> Option<Interval> {
        self.timelines[number as usize].insert(span, gained).inspect(|_| self.insertions += 1)
    }

    /// Visits, in order, a tuple's maximal intervals that overlap `span`.
    #[inline]
    pub fn overlapping(&self, number: u32, span: Interval, visit: impl FnMut(Interval)) {
        self.timelines[number as usize].overlapping(span, visit);
    }

    pub fn to_rows(&self, arity: usize) -> Rows {
        let (mut numbers, mut spans) = (Vec::with_capacity(self.insertions), Vec::with_capacity(self.insertions));
        for number in 0..self.len() as u32 {
            self.overlapping(number, Interval::ALWAYS, |span| spans.push(span));
            numbers.resize(spans.len(), number);
        }
        let mut columns: Vec<Vec<Code>> = self.columns.iter().map(|c| super::gather(c, &numbers).collect()).collect();
        columns.resize(arity, Vec::new());
        Rows { len: spans.len(), columns, spans: Some(spans) }
    }

    pub fn bytes(&self) -> usize {
        let tuple = size_of::<Timeline>() + self.columns.len() * size_of::<Code>();
        self.numbers.bytes() + self.timelines.capacity() * tuple + (self.insertions.saturating_sub(self.len())) * 32
    }
}

/// Columns, each with the code that a row must have there.
pub(crate) type Constants = SmallVec<[(usize, Code); 2]>;

/// An index that takes the deltas of the rounds since it was last read.
pub(crate) struct GrowingIndex {
    pub shape: Shape,
    /// It holds only the rows with these.
    pub constants: Constants,
    /// How many rows it has been offered, and how many it took.
    offered: usize,
    taken: usize,
    pub entries: Entries,
}

pub(crate) enum Entries {
    /// For one timeless value.
    Sets(SetsByKey),
    /// For any other shape: the numbers of each key's tuples.
    Lists { keys: KeyTable, lists: Vec<SmallVec<[u32; 4]>>, tuples: TimedTuples },
}

impl GrowingIndex {
    pub fn new(shape: Shape, constants: Constants) -> Self {
        let entries = match (shape.values.len(), shape.timed) {
            (1, false) => Entries::Sets(SetsByKey::default()),
            _ => Entries::Lists { keys: KeyTable::default(), lists: Vec::new(), tuples: TimedTuples::default() },
        };
        Self { shape, constants, offered: 0, taken: 0, entries }
    }

    /// Takes what it lacks of `history`, which has `len` rows in all.
    pub fn catch_up(&mut self, history: &[Rows], len: usize, guard: &Guard) -> Result<()> {
        let mut end = len;
        for chunk in history.iter().rev() {
            if end <= self.offered {
                break;
            }
            end -= chunk.len;
            for start in (self.offered.saturating_sub(end)..chunk.len).step_by(BATCH) {
                let rows = chunk.slice(start..chunk.len.min(start + BATCH));
                let matches =
                    |row: usize| self.constants.iter().all(|&(column, code)| rows.columns[column][row] == code);
                self.add(&if self.constants.is_empty() { rows } else { rows.select(&positions(rows.len, matches)) });
                guard.check(0)?;
            }
        }
        self.offered = len;
        Ok(())
    }

    /// The mean size of a group.
    pub fn fan_out(&self) -> f64 {
        self.taken as f64 / self.keys().len().max(1) as f64
    }

    fn add(&mut self, rows: &Rows) {
        self.taken += rows.len;
        let key = select(rows, &self.shape.keys);
        match &mut self.entries {
            Entries::Sets(by_key) => {
                let groups = by_key.groups(&key, rows.len);
                for (group, &code) in groups.into_iter().zip(&rows.columns[self.shape.values[0]]) {
                    by_key.sets[group as usize].insert(code, &mut by_key.set_bytes);
                }
            }
            Entries::Lists { keys, lists, tuples } => {
                let (tuple, mut gained) = (select(rows, &self.shape.columns()), Vec::new());
                let mut next = tuples.len() as u32;
                for (row, number) in tuples.numbers(&tuple, rows.len).into_iter().enumerate() {
                    if number == next {
                        next += 1;
                        let group = keys.insert(&key, row) as usize;
                        lists.resize(keys.len(), SmallVec::new());
                        lists[group].push(number);
                    }
                    gained.clear();
                    tuples.insert(
                        number,
                        if self.shape.timed { rows.span(row) } else { Interval::ALWAYS },
                        &mut gained,
                    );
                }
            }
        }
    }

    pub fn keys(&self) -> &KeyTable {
        match &self.entries {
            Entries::Sets(SetsByKey { keys, .. }) | Entries::Lists { keys, .. } => keys,
        }
    }

    pub fn bytes(&self) -> usize {
        match &self.entries {
            Entries::Sets(by_key) => by_key.bytes(),
            Entries::Lists { keys, lists, tuples } => {
                keys.bytes() + 24 * lists.capacity() + 4 * tuples.len() + tuples.bytes()
            }
        }
    }
}
