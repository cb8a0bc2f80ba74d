//! Checked programs and planned goals, kept for as long as the store's relations and programs stay the same.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use whilom_core::Result;
use whilom_lang::RuleSet;
use whilom_plan::Plan;
use whilom_store::{Tx, View};

use crate::catalog::load_rules;
use crate::query::Query;
use crate::shape::Shape;
use crate::write::Duties;

/// How many versions are kept, of the rules and of the plans.
const MOST_VERSIONS: usize = 8;
/// How many goals one version keeps, counting one more for each `TEXT_UNIT` bytes of a goal's text.
const MOST_GOALS: usize = 1024;
const TEXT_UNIT: usize = 256;

/// A map that starts afresh when it is full, which costs a reader no bookkeeping.
pub(crate) struct Bounded<K, V> {
    /// The entries, and the sum of their weights.
    entries: RwLock<(HashMap<K, V>, usize)>,
    capacity: usize,
}

impl<K: Hash + Eq, V: Clone> Bounded<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: RwLock::default(), capacity }
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: std::borrow::Borrow<Q>,
    {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).0.get(key).cloned()
    }

    /// Keeps a value that was made from `bytes` of text, unless it alone would fill the map.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        let weight = 1 + bytes / TEXT_UNIT;
        if weight > self.capacity {
            return;
        }
        let (entries, load) = &mut *self.entries.write().unwrap_or_else(PoisonError::into_inner);
        if *load + weight > self.capacity {
            entries.clear();
            *load = 0;
        }
        *load += weight;
        entries.insert(key, value);
    }

    fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(value) = self.get(&key) {
            return Ok(value);
        }
        let value = make()?;
        self.insert(key, value.clone(), 0);
        Ok(value)
    }
}

/// All that checking and planning a goal depend on: the last change of shape in each state that they consult.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    pub facts: Tx,
    pub rules: Tx,
    pub latest: Tx,
    /// Whether goals may read beliefs, which only the latest state has.
    pub believes: bool,
}

impl Version {
    /// The last change of shape in a committed state.
    pub fn of(view: &View) -> Result<Tx> {
        Ok(view.schema_version()?.unwrap_or(view.tx()))
    }
}

/// The goals that were planned under one [`Version`].
pub(crate) struct Plans {
    pub rules: RuleSet,
    pub by_text: Bounded<Box<str>, Arc<Query>>,
    pub by_shape: Bounded<Shape, Arc<Plan>>,
}

/// What the handles on one store share. Only committed states are ever given to it.
pub(crate) struct Cache {
    rules: Bounded<Tx, RuleSet>,
    plans: Bounded<Version, Arc<Plans>>,
    duties: Bounded<Tx, Arc<Duties>>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            rules: Bounded::new(MOST_VERSIONS),
            plans: Bounded::new(MOST_VERSIONS),
            duties: Bounded::new(MOST_VERSIONS),
        }
    }
}

impl Cache {
    /// The stored programs of a state.
    pub fn rules(&self, view: &View) -> Result<RuleSet> {
        self.rules.get_or_make(Version::of(view)?, || load_rules(view))
    }

    /// What an open transaction owes to its `rules`. Nothing is kept of one that changes a shape or a program.
    pub fn duties(&self, open: &View, rules: &RuleSet) -> Result<Arc<Duties>> {
        let make = || Ok(Arc::new(Duties::new(rules)));
        open.schema_version()?.map_or_else(make, |version| self.duties.get_or_make(version, make))
    }

    /// The plans of a version, whose rules are those of `rules_view`.
    pub fn plans(&self, version: Version, rules_view: &View) -> Result<Arc<Plans>> {
        self.plans.get_or_make(version, || {
            let (by_text, by_shape) = (Bounded::new(MOST_GOALS), Bounded::new(MOST_GOALS));
            Ok(Arc::new(Plans { rules: self.rules(rules_view)?, by_text, by_shape }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_never_holds_more_than_its_capacity() {
        let map = Bounded::new(10);
        for key in 0..100 {
            map.insert(key, key, TEXT_UNIT);
            assert_eq!(map.get(&key), Some(key));
            assert!((0..100).filter_map(|key| map.get(&key)).count() <= 5);
        }
        map.insert(100, 100, 10 * TEXT_UNIT);
        assert_eq!((map.get(&100), map.get(&99)), (None, Some(99)));
    }
}
