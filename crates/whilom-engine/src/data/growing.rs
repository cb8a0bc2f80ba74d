//! A relation that grows from round to round of a recursion, and its indexes.

use std::sync::Arc;

use whilom_core::{Charge, Code, Interval, Result, Rows};

use super::by_key::SetsByKey;
use super::index::IndexSpec;
use super::key_table::KeyTable;
use super::timed_set::{Candidate, TimedSets};
use super::tuples::Chunk;
use super::{Env, batches, positions, select};
use crate::tuning::Tuning;

/// What joins can read of a relation while it is being derived: the deltas of all rounds so far.
///
/// In `path(X, Z) :- path(X, Y), path(Y, Z)`, each atom's delta is joined with all of the other. So `path` keeps its
/// history, and has an index on each column. An index catches up only when it is read, so an idle one costs nothing.
pub(crate) struct GrowingRelation<'a> {
    pub timed: bool,
    /// How many rows all deltas have had.
    pub len: usize,
    pub indexes: Vec<GrowingIndex>,
    /// Every delta so far, unless no rule reads more than the last.
    history: Option<Vec<Chunk>>,
    history_bytes: usize,
    charge: Charge<'a>,
    env: Env<'a>,
}

impl<'a> GrowingRelation<'a> {
    pub fn new(timed: bool, keeps_history: bool, env: Env<'a>) -> Self {
        let (history, charge) = (keeps_history.then(Vec::new), env.guard.no_charge());
        Self { timed, len: 0, indexes: Vec::new(), history, history_bytes: 0, charge, env }
    }

    pub fn add(&mut self, delta: &Chunk) -> Result<()> {
        self.len += delta.len();
        let Some(history) = &mut self.history else { return Ok(()) };
        match (history.last_mut(), delta) {
            (Some(Chunk::Flat(last)), Chunk::Flat(delta))
                if last.len + delta.len <= self.env.tuning.history_chunk_rows =>
            {
                Arc::make_mut(last).append(delta);
            }
            _ => history.push(delta.clone()),
        }
        self.history_bytes += delta.bytes();
        self.update_charge()
    }

    /// The position of an index in `indexes`. A new one is empty until it has caught up.
    pub fn index(&mut self, spec: &IndexSpec) -> usize {
        let spec = IndexSpec { timed: spec.timed && self.timed, ..spec.clone() };
        self.indexes.iter().position(|index| index.spec == spec).unwrap_or_else(|| {
            self.indexes.push(GrowingIndex::new(spec, self.env.tuning));
            self.indexes.len() - 1
        })
    }

    /// Gives an index the rows that have come since it last caught up.
    pub fn catch_up(&mut self, at: usize) -> Result<()> {
        let (index, mut end) = (&mut self.indexes[at], self.len);
        for chunk in self.history.iter().flatten().rev() {
            if end <= index.caught_up {
                break;
            }
            let rows = chunk.rows();
            end -= rows.len;
            for range in batches(index.caught_up.saturating_sub(end)..rows.len, self.env.tuning.batch_rows) {
                index.add(&matching(&rows, range, &index.spec.constants));
                self.env.guard.check(0)?;
            }
        }
        index.caught_up = self.len;
        self.update_charge()
    }

    fn update_charge(&mut self) -> Result<()> {
        self.charge.set(self.history_bytes + self.indexes.iter().map(GrowingIndex::bytes).sum::<usize>())
    }
}

/// The rows of `range` that have the `constants`.
fn matching(rows: &Rows, range: std::ops::Range<usize>, constants: &[(usize, Code)]) -> Rows {
    let Some((&(column, code), others)) = constants.split_first() else { return rows.slice(range) };
    let first = &rows.columns[column][range.clone()];
    let mut found = positions(first.len(), |row| first[row] == code);
    found.iter_mut().for_each(|row| *row += range.start as u32);
    found.retain(|&row| others.iter().all(|&(column, code)| rows.columns[column][row as usize] == code));
    rows.select(&found)
}

/// An index that takes new rows: a set of values for each key.
pub(crate) struct GrowingIndex {
    pub spec: IndexSpec,
    /// How many rows of the history it has looked at.
    caught_up: usize,
    /// How many of those had its constants.
    taken: usize,
    pub(super) entries: Entries,
    /// A set holds single codes. So unless there is just one value column, each distinct row of values gets a number,
    /// and the sets hold those. These are the numbers, and the columns of the rows that they stand for.
    pub(super) numbered: Option<(KeyTable, Vec<Vec<Code>>)>,
}

pub(super) enum Entries {
    Timeless(SetsByKey),
    Timed(TimedSets),
}

impl GrowingIndex {
    fn new(spec: IndexSpec, tuning: &'static Tuning) -> Self {
        tuning.note(if spec.timed { "growing index with time" } else { "growing index" });
        let entries =
            if spec.timed { Entries::Timed(TimedSets::new(tuning)) } else { Entries::Timeless(SetsByKey::new(tuning)) };
        let numbered = (spec.values.len() != 1).then(|| (KeyTable::new(tuning), Vec::new()));
        Self { spec, caught_up: 0, taken: 0, entries, numbered }
    }

    /// The mean size of a group.
    pub(super) fn fan_out(&self) -> f64 {
        let rows = if let Entries::Timed(sets) = &self.entries { sets.len() } else { self.taken };
        rows as f64 / self.keys().len().max(1) as f64
    }

    fn add(&mut self, rows: &Rows) {
        self.taken += rows.len;
        let (key, values) = (select(rows, &self.spec.keys), select(rows, &self.spec.values));
        let numbers = self.numbered.as_mut().map(|(table, columns)| table.insert_copying(&values, rows.len, columns));
        let codes = numbers.as_deref().unwrap_or_else(|| values[0]);
        match &mut self.entries {
            Entries::Timeless(by_key) => _ = by_key.insert(&key, codes),
            Entries::Timed(sets) => {
                let mut added: Vec<Interval> = Vec::new();
                for (row, (group, &code)) in sets.groups(&key, rows.len).into_iter().zip(codes).enumerate() {
                    sets.insert(Candidate { span: rows.span(row), group, code }, &mut added);
                }
            }
        }
    }

    pub(super) fn keys(&self) -> &KeyTable {
        match &self.entries {
            Entries::Timeless(by_key) => &by_key.keys,
            Entries::Timed(sets) => &sets.by_key.keys,
        }
    }

    fn bytes(&self) -> usize {
        let values =
            |(table, columns): &(KeyTable, Vec<_>)| table.bytes() + table.len() * columns.len() * size_of::<Code>();
        self.numbered.as_ref().map_or(0, values)
            + match &self.entries {
                Entries::Timeless(by_key) => by_key.bytes(),
                Entries::Timed(sets) => sets.bytes(),
            }
    }
}
