//! A growing relation as one set of codes for each key.

use std::hint::black_box;

use whilom_core::{Code, Rows};

use super::code_set::{CodeSet, Set, SetMemory};
use super::key_table::KeyTable;
use super::packed::list_sets;
use crate::tuning::Tuning;

/// Tuples with one column kept in sets, and the other columns as the key: `(1, 5)`, `(1, 6)` and `(2, 5)` are held as
/// `1 → {5, 6}` and `2 → {5}`. A key's number is its *group*, and is its position in `sets`.
pub(crate) struct ByKey<S> {
    pub keys: KeyTable,
    /// The key of each group, by column.
    pub columns: Vec<Vec<Code>>,
    /// Whether `columns` is kept. An index is only ever looked up, and does without.
    is_listed: bool,
    pub sets: Vec<S>,
    pub memory: SetMemory,
}

/// Timeless tuples.
pub(crate) type SetsByKey = ByKey<CodeSet>;

impl<S: Default> ByKey<S> {
    pub fn new(tuning: &'static Tuning) -> Self {
        Self { is_listed: true, ..Self::unlisted(tuning) }
    }

    /// One whose keys cannot be listed.
    pub fn unlisted(tuning: &'static Tuning) -> Self {
        let (keys, memory) = (KeyTable::new(tuning), SetMemory::new(tuning));
        Self { keys, columns: Vec::new(), is_listed: false, sets: Vec::new(), memory }
    }

    /// The group of each row's key, which is added if it is new. `touch` reads any field of a set, to prefetch it.
    pub fn groups(&mut self, keys: &[&[Code]], len: usize, touch: impl Fn(&S) -> usize) -> Vec<u32> {
        let groups = self.keys.insert_copying(keys, len, &mut self.columns);
        if !self.is_listed {
            self.columns.iter_mut().for_each(Vec::clear);
        }
        self.sets.resize_with(self.keys.len(), S::default);
        if self.sets.len() > self.keys.tuning.prefetch_above {
            black_box(groups.iter().fold(0, |all, &group| all ^ touch(&self.sets[group as usize])));
        }
        groups
    }

    pub fn bytes(&self) -> usize {
        let per_key = size_of::<S>() + usize::from(self.is_listed) * self.columns.len() * size_of::<Code>();
        self.keys.bytes() + self.sets.capacity() * per_key + self.memory.bytes
    }
}

impl SetsByKey {
    /// As [`ByKey::groups`].
    pub fn set_groups(&mut self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.groups(keys, len, |set| usize::from(matches!(set, CodeSet::Few(_))))
    }

    pub fn set(&self, group: u32) -> Set<'_> {
        self.sets.get(group as usize).map_or(Set::Few(&[]), CodeSet::view)
    }

    /// Prefetches what the set of each group has outside itself, at the place of a code.
    pub fn prefetch(&self, groups: &[u32], codes: impl Iterator<Item = Code>) {
        if self.memory.bytes > 64 * self.keys.tuning.prefetch_above {
            let touch = |(&group, code): (&u32, Code)| self.sets.get(group as usize).map_or(0, |set| set.touch(code));
            black_box(groups.iter().zip(codes).map(touch).fold(0, |all, word| all ^ word));
        }
    }

    /// Its tuples, with the codes of the sets in `set_column`.
    pub fn rows(&self, set_column: usize) -> Rows {
        list_sets(&self.columns, &self.sets, set_column)
    }

    /// Adds each row's key and code, and returns the rows that were new.
    pub fn insert(&mut self, keys: &[&[Code]], codes: &[Code]) -> Vec<u32> {
        // One buffer holds the groups and then the result. Each entry is read before it can be overwritten.
        let (mut rows, mut count) = (self.set_groups(keys, codes.len()), 0);
        self.prefetch(&rows, codes.iter().copied());
        for (row, &code) in codes.iter().enumerate() {
            let is_new = self.sets[rows[row] as usize].insert(code, &mut self.memory);
            rows[count] = row as u32;
            count += usize::from(is_new);
        }
        rows.truncate(count);
        rows
    }
}
