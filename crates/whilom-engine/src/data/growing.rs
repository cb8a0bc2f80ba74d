//! A relation that grows from round to round of a recursion, and its indexes.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Charge, Code, Interval, Result, Rows, parallel};

use super::by_key::SetsByKey;
use super::distinct::distinct;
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
    /// How many rows [`GrowingRelation::take_news`] has given.
    told: usize,
    charge: Charge<'a>,
    env: Env<'a>,
}

impl<'a> GrowingRelation<'a> {
    pub fn new(timed: bool, keeps_history: bool, env: Env<'a>) -> Self {
        let (history, charge) = (keeps_history.then(Vec::new), env.guard.no_charge());
        Self { timed, len: 0, indexes: Vec::new(), history, history_bytes: 0, told: 0, charge, env }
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
        let index = &mut self.indexes[at];
        index.was_read = true;
        index.catch_up(self.history.as_deref().unwrap_or_default(), self.len, self.env)?;
        self.update_charge()
    }

    /// Brings up to date, on several threads, the indexes that were read since the last call. They are likely to be
    /// read again, and would then catch up one after another.
    pub fn catch_up_together<'r>(relations: impl Iterator<Item = &'r mut Self>, env: Env) -> Result<()>
    where
        'a: 'r,
    {
        let (mut relations, mut jobs) = (Vec::from_iter(relations), Vec::new());
        for Self { indexes, history, len, .. } in relations.iter_mut().map(|relation| &mut **relation) {
            for index in indexes {
                if std::mem::take(&mut index.was_read) && *len - index.caught_up >= env.tuning.catch_up_together_from {
                    jobs.push((index, history.as_deref().unwrap_or_default(), *len));
                }
            }
        }
        if jobs.len() < 2 || env.guard.threads.get() < 2 {
            return Ok(());
        }
        env.tuning.note("indexes caught up together");
        jobs.sort_by_key(|(index, _, len)| Reverse(len - index.caught_up));
        parallel::map(env.guard.threads.get(), jobs, |(index, history, len)| index.catch_up(history, len, env))?;
        relations.into_iter().try_for_each(Self::update_charge)
    }

    /// The rows that have come since the last call.
    pub fn take_news(&mut self) -> Vec<Arc<Rows>> {
        let told = std::mem::replace(&mut self.told, self.len);
        let part = |(rows, new): (Arc<Rows>, Range<usize>)| if new.start == 0 { rows } else { rows.slice(new).into() };
        since(self.history.as_deref().unwrap_or_default(), self.len, told).map(part).collect()
    }

    /// About how many values a column has.
    pub fn distinct(&self, column: usize) -> f64 {
        distinct(self.history.as_deref().unwrap_or_default(), column)
    }

    fn update_charge(&mut self) -> Result<()> {
        self.charge.set(self.history_bytes + self.indexes.iter().map(GrowingIndex::bytes).sum::<usize>())
    }
}

/// The chunks of a history of `len` rows that have any from `first` on, latest first, each with the range of those.
fn since(history: &[Chunk], len: usize, first: usize) -> impl Iterator<Item = (Arc<Rows>, Range<usize>)> {
    history.iter().rev().scan(len, move |end, chunk| {
        let start = *end - chunk.len();
        (std::mem::replace(end, start) > first).then(|| (chunk.rows(), first.saturating_sub(start)..chunk.len()))
    })
}

/// The rows of `range` that have the `constants`.
fn matching(rows: &Rows, range: Range<usize>, constants: &[(usize, Code)]) -> Rows {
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
    /// Whether a join has read it in this round.
    was_read: bool,
    /// How many of the rows that it has looked at had its constants.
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
        let entries = if spec.timed {
            Entries::Timed(TimedSets::new(tuning))
        } else {
            Entries::Timeless(SetsByKey::unlisted(tuning))
        };
        let numbered = (spec.values.len() != 1).then(|| (KeyTable::new(tuning), Vec::new()));
        Self { spec, caught_up: 0, was_read: false, taken: 0, entries, numbered }
    }

    /// The mean size of a group.
    pub(super) fn fan_out(&self) -> f64 {
        let rows = if let Entries::Timed(sets) = &self.entries { sets.len() } else { self.taken };
        rows as f64 / self.keys().len().max(1) as f64
    }

    fn catch_up(&mut self, history: &[Chunk], len: usize, env: Env) -> Result<()> {
        for (rows, new) in since(history, len, self.caught_up) {
            for range in batches(new, env.tuning.batch_rows) {
                self.add(&matching(&rows, range, &self.spec.constants));
                env.guard.check(0)?;
            }
        }
        self.caught_up = len;
        Ok(())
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
