//! What is worked out once and kept for as long as the store's relations and programs stay the same.

use std::hash::Hash;

use quick_cache::sync::DefaultLifecycle;
use quick_cache::{DefaultHashBuilder, Equivalent, OptionsBuilder, Weighter};
use whilom_core::Result;
use whilom_store::{Tx, View};

/// How many versions are kept, of the rules and of the plans.
const MOST_VERSIONS: u64 = 8;
/// An entry weighs one, and one more for each this many bytes of the text that it was made from.
const TEXT_UNIT: usize = 256;

/// A map that drops the entries that are least used, to stay within a total weight.
pub(crate) struct Cache<K, V>(quick_cache::sync::Cache<K, (V, u64), ByWeight>);

#[derive(Clone)]
struct ByWeight;

impl<K, V> Weighter<K, (V, u64)> for ByWeight {
    fn weight(&self, _: &K, (_, weight): &(V, u64)) -> u64 {
        *weight
    }
}

/// One for a few versions.
impl<K: Hash + Eq, V: Clone> Default for Cache<K, V> {
    fn default() -> Self {
        Self::new(MOST_VERSIONS)
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn new(capacity: u64) -> Self {
        // One shard is quick to make, which a command that asks one goal needs, and has room for a heavy entry.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(capacity as usize).weight_capacity(capacity);
        let options = options.build().expect("the capacities are given");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self(quick_cache::sync::Cache::with_options(options, ByWeight, hasher, lifecycle))
    }

    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// Keeps a value that was made from `bytes` of text, unless it alone would fill the map.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (value, (1 + bytes / TEXT_UNIT) as u64));
    }

    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> Result<V>) -> Result<V> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_never_holds_more_than_its_capacity() {
        let map = Cache::new(10);
        for key in 0..100 {
            map.insert(key, key, TEXT_UNIT);
            assert_eq!(map.get(&key), Some(key));
            assert!((0..100).filter_map(|key| map.get(&key)).count() <= 5);
        }
        map.insert(100, 100, 10 * TEXT_UNIT);
        assert_eq!((map.get(&100), map.get(&99)), (None, Some(99)));
    }
}
