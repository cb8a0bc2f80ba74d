//! A relation's tuples, found by the columns that a join has bound.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use super::instants::Instants;
use super::value::Tuple;

/// Tuples and when they hold, sorted.
pub type Rows = BTreeMap<Tuple, Instants>;

/// Adds `when` to the instants of `tuple`.
pub fn unite<K: Ord>(rows: &mut BTreeMap<K, Instants>, tuple: K, when: &Instants) {
    if !when.is_empty() {
        let held = rows.entry(tuple).or_default();
        *held = held.or(when);
    }
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<(Tuple, Instants)>,
    positions: HashMap<Tuple, usize>,
    /// For each list of columns that was asked for.
    indexes: RefCell<BTreeMap<Vec<usize>, Index>>,
}

#[derive(Default)]
struct Index {
    rows_seen: usize,
    positions: HashMap<Tuple, Vec<usize>>,
}

impl Table {
    /// Adds `when` to the instants of `tuple`, and returns them all if that was news.
    pub fn add(&mut self, tuple: &Tuple, when: &Instants) -> Option<&Instants> {
        let position = self.positions.get(tuple).copied().unwrap_or_else(|| {
            self.positions.insert(tuple.clone(), self.rows.len());
            self.rows.push((tuple.clone(), Instants::NEVER));
            self.rows.len() - 1
        });
        let held = &mut self.rows[position].1;
        let before = std::mem::replace(held, held.or(when));
        (before != *held).then_some(held)
    }

    /// The rows that have `key` in `columns`.
    pub fn matching(&self, columns: Vec<usize>, key: &Tuple) -> Vec<&(Tuple, Instants)> {
        if columns.is_empty() {
            return self.rows.iter().collect();
        }
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry(columns.clone()).or_default();
        for position in std::mem::replace(&mut index.rows_seen, self.rows.len())..self.rows.len() {
            let key = columns.iter().map(|&column| self.rows[position].0[column].clone()).collect();
            index.positions.entry(key).or_default().push(position);
        }
        index.positions.get(key).into_iter().flatten().map(|&position| &self.rows[position]).collect()
    }
}
