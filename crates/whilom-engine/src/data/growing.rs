//! An index on a relation that grows from round to round of a recursion.

use smallvec::SmallVec;
use whilom_core::{Code, Guard, Interval, Result, Rows};

use super::by_key::SetsByKey;
use super::index::Shape;
use super::key_table::KeyTable;
use super::sort::select;
use super::timed_set::{Offer, TimedSets};
use super::tuples::Chunk;
use super::{BATCH, positions};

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
    /// Unless a row has just one value, the sets hold the numbers of rows of values, and these are their columns.
    pub numbered: Option<(KeyTable, Vec<Vec<Code>>)>,
}

pub(crate) enum Entries {
    Timeless(SetsByKey),
    Timed(TimedSets),
}

impl GrowingIndex {
    pub fn new(shape: Shape, constants: Constants) -> Self {
        let entries =
            if shape.timed { Entries::Timed(Default::default()) } else { Entries::Timeless(Default::default()) };
        let numbered = (shape.values.len() != 1).then(Default::default);
        Self { shape, constants, offered: 0, taken: 0, entries, numbered }
    }

    /// Takes what it lacks of `history`, which has `len` rows in all.
    pub fn catch_up(&mut self, history: &[Chunk], len: usize, guard: &Guard) -> Result<()> {
        let mut end = len;
        for chunk in history.iter().rev() {
            if end <= self.offered {
                break;
            }
            let chunk = chunk.rows();
            end -= chunk.len;
            for start in (self.offered.saturating_sub(end)..chunk.len).step_by(BATCH) {
                let range = start..chunk.len.min(start + BATCH);
                let Some((&(column, code), others)) = self.constants.split_first() else {
                    self.add(&chunk.slice(range));
                    guard.check(0)?;
                    continue;
                };
                let first = &chunk.columns[column][range];
                let mut rows = positions(first.len(), |row| first[row] == code);
                rows.iter_mut().for_each(|row| *row += start as u32);
                rows.retain(|&row| others.iter().all(|&(column, code)| chunk.columns[column][row as usize] == code));
                self.add(&chunk.select(&rows));
                guard.check(0)?;
            }
        }
        self.offered = len;
        Ok(())
    }

    /// The mean size of a group.
    pub fn fan_out(&self) -> f64 {
        let rows = if let Entries::Timed(sets) = &self.entries { sets.len() } else { self.taken };
        rows as f64 / self.keys().len().max(1) as f64
    }

    fn add(&mut self, rows: &Rows) {
        self.taken += rows.len;
        let (key, values) = (select(rows, &self.shape.keys), select(rows, &self.shape.values));
        let numbers = self.numbered.as_mut().map(|(table, columns)| table.insert_copying(&values, rows.len, columns));
        let codes = numbers.as_deref().unwrap_or_else(|| values[0]);
        match &mut self.entries {
            Entries::Timeless(by_key) => {
                for (group, &code) in by_key.set_groups(&key, rows.len).into_iter().zip(codes) {
                    by_key.sets[group as usize].insert(code, &mut by_key.set_bytes);
                }
            }
            Entries::Timed(sets) => {
                let mut gained: Vec<Interval> = Vec::new();
                for (row, (group, &code)) in sets.groups(&key, rows.len).into_iter().zip(codes).enumerate() {
                    sets.insert(Offer { span: rows.span(row), group, code }, &mut gained);
                }
            }
        }
    }

    pub fn keys(&self) -> &KeyTable {
        match &self.entries {
            Entries::Timeless(by_key) => &by_key.keys,
            Entries::Timed(sets) => &sets.by_key().keys,
        }
    }

    pub fn bytes(&self) -> usize {
        let values =
            |(table, columns): &(KeyTable, Vec<_>)| table.bytes() + table.len() * columns.len() * size_of::<Code>();
        self.numbered.as_ref().map_or(0, values)
            + match &self.entries {
                Entries::Timeless(by_key) => by_key.bytes(),
                Entries::Timed(sets) => sets.bytes(),
            }
    }
}
