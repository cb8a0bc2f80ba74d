//! Looking up the engine's answers.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use foldhash::HashMap;
use whilom_core::{Interval, Value};
use whilom_engine::Table;

use crate::instants::Pieces;

/// How many rule steps lie between a row and the rows that start its recursion. Outside a recursion it is 0.
pub(crate) type Rank = i64;

/// Sorted rows, looked up by their first columns, whose last column is a rank.
///
/// If `on(1)` is derived for March at rank 0 and for all of the year at rank 3, it has a row for each, and its
/// earliest pieces are January and February at rank 3, March at rank 0, and the rest at rank 3.
#[derive(Default)]
pub(crate) struct Ranked {
    pub table: Table,
    rank_column: usize,
    /// The earliest pieces of each key that was looked up, by its first row.
    earliest: HashMap<usize, Pieces<usize>>,
}

impl Ranked {
    pub fn new(table: Table, rank_column: usize) -> Self {
        Self { table, rank_column, earliest: HashMap::default() }
    }

    /// A cell that the search or the engine filled with a small whole number.
    pub fn number(&self, row: usize, column: usize) -> i64 {
        if let Value::Int(number) = *self.table.value(row, column) { number } else { 0 }
    }

    pub fn rank(&self, row: usize) -> Rank {
        self.number(row, self.rank_column)
    }

    pub fn differ_only_in_rank(&self, row: usize, other: usize) -> bool {
        (0..self.rank_column).all(|column| self.table.value(row, column) == self.table.value(other, column))
    }

    /// The rows whose first columns are `key`.
    pub fn rows(&self, key: &[Value]) -> Range<usize> {
        let first_where = |is_past: fn(Ordering) -> bool| {
            let (mut low, mut high) = (0, self.table.len());
            while low < high {
                let middle = low.midpoint(high);
                let cells = (0..key.len()).map(|column| self.table.value(middle, column));
                (low, high) =
                    if is_past(cells.cmp(key.iter().map(Cow::Borrowed))) { (low, middle) } else { (middle + 1, high) };
            }
            low
        };
        first_where(Ordering::is_ge)..first_where(Ordering::is_gt)
    }

    /// The parts of `span` in which a row holds.
    pub fn holds(&self, row: usize, span: Interval) -> impl Iterator<Item = Interval> {
        let spans = self.table.intervals(row);
        let rest = &spans[spans.partition_point(|own| own.to <= span.from)..];
        rest.iter().map(move |own| own.intersect(span)).take_while(|part| !part.is_empty())
    }

    /// Splits `span` among the rows of `key` that have at most the rank `most`. Each instant goes to the row with the
    /// least rank that holds then, and among those to the first.
    pub fn earliest(&mut self, key: &[Value], span: Interval, most: Rank) -> Vec<(Interval, usize)> {
        let rows = self.rows(key);
        if rows.is_empty() {
            return Vec::new();
        }
        if !self.earliest.contains_key(&rows.start) {
            let (mut by_rank, mut pieces) = (Vec::from_iter(rows.clone()), Pieces::default());
            by_rank.sort_by_key(|&row| self.rank(row));
            for row in by_rank {
                self.table.intervals(row).iter().for_each(|&span| pieces.fill(span, row));
            }
            self.earliest.insert(rows.start, pieces);
        }
        self.earliest[&rows.start].within(span).filter(|&(_, row)| self.rank(row) <= most).collect()
    }
}
