//! A growing relation as one set of last codes for each key.

use std::hint::black_box;

use whilom_core::Code;

use super::code_set::{CodeSet, Set};
use super::key_table::{KeyTable, WARM_FROM};

#[derive(Default)]
pub(crate) struct ByKey<S> {
    pub keys: KeyTable,
    /// The key of each set, by column.
    pub columns: Vec<Vec<Code>>,
    pub sets: Vec<S>,
    /// What the sets have allocated.
    pub set_bytes: usize,
}

/// Timeless tuples.
pub(crate) type SetsByKey = ByKey<CodeSet>;

impl<S: Default> ByKey<S> {
    /// The position in `sets` for each row's key, which is added if it is new. `sample` reads any part of a set, so
    /// that the cache misses overlap and are not met one by one later.
    pub fn groups(&mut self, keys: &[&[Code]], len: usize, sample: impl Fn(&S) -> usize) -> Vec<u32> {
        let groups = self.keys.insert_copying(keys, len, &mut self.columns);
        self.sets.resize_with(self.keys.len(), S::default);
        if self.sets.len() > WARM_FROM {
            black_box(groups.iter().fold(0, |all, &group| all ^ sample(&self.sets[group as usize])));
        }
        groups
    }
}

impl<S> ByKey<S> {
    pub fn bytes(&self) -> usize {
        self.keys.bytes()
            + self.sets.capacity() * (size_of::<S>() + self.columns.len() * size_of::<Code>())
            + self.set_bytes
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
}
