//! Finds the first rows of an answer in some order, without sorting the others.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Guard, Interval, Result, Rows};
use whilom_plan::SortKey;

use crate::data::tuples::Chunk;
use crate::data::{batches, compare_values};

/// How many rows pass between two looks at the call's limits.
const BATCH_ROWS: usize = 4096;

type Tuple = SmallVec<[Code; 4]>;

/// How an answer is listed: by some keys, and then by each of its columns.
#[derive(Clone, Copy, Debug)]
pub struct Order<'a> {
    /// The first decides first.
    pub keys: &'a [SortKey],
    /// How many columns the answer has. Any further ones are keys, and rows that differ only in those are one tuple,
    /// which stands where the first of them would.
    pub width: usize,
    /// Whether one tuple may have rows with different keys.
    pub has_several_keys: bool,
    /// The most tuples to keep.
    pub limit: Option<usize>,
}

impl Order<'_> {
    /// The rows of the tuples that it keeps, in no order.
    pub fn first(&self, rows: Rows, dictionary: &Dictionary, guard: &Guard) -> Result<Rows> {
        match self.limit.filter(|&limit| limit < rows.len) {
            Some(limit) => self.select(limit, rows.columns.len(), &[Chunk::Flat(Arc::new(rows))], dictionary, guard),
            None => Ok(rows),
        }
    }

    /// Rows are gathered until there are twice as many as are wanted, and then the later half is dropped. From then on,
    /// one comparison with the last that was kept dismisses most rows.
    pub(crate) fn select(
        &self,
        limit: usize,
        arity: usize,
        chunks: &[Chunk],
        dictionary: &Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        let (mut best, mut last, mut is_timed) = (Vec::<Tuple>::new(), None::<Tuple>, false);
        let (mut selected, mut charge) = (Rows::new(arity, false), guard.no_charge());
        for rows in chunks.iter().filter(|_| limit > 0).map(Chunk::rows) {
            is_timed |= rows.spans.is_some();
            for batch in batches(0..rows.len, BATCH_ROWS) {
                for row in batch {
                    let precedes = |last: &Tuple| self.compare(|at| rows.columns[at][row], last, dictionary).is_lt();
                    if last.as_ref().is_none_or(precedes) {
                        best.push(rows.tuple(row).collect());
                        if best.len() / 2 > limit {
                            self.keep_first(limit, &mut best, dictionary);
                            last = best.get(limit - 1).cloned();
                        }
                    }
                }
                charge.set(2 * best.len() * (size_of::<Tuple>() + arity * size_of::<Code>()))?;
                guard.check(0)?;
            }
        }
        self.keep_first(limit, &mut best, dictionary);
        if !is_timed {
            best.into_iter().for_each(|tuple| selected.push(tuple, Interval::ALWAYS));
            return Ok(selected);
        }
        // A tuple has a row for each of its intervals, and they may lie anywhere.
        let kept = HashSet::from_iter(best.iter().map(|tuple| &tuple[..self.width]));
        for rows in chunks.iter().map(Chunk::rows) {
            for batch in batches(0..rows.len, BATCH_ROWS) {
                let is_kept = |&row: &usize| kept.contains(&rows.tuple(row).take(self.width).collect::<Tuple>()[..]);
                batch.filter(is_kept).for_each(|row| selected.push(rows.tuple(row), rows.span(row)));
                guard.check(0)?;
            }
        }
        Ok(selected)
    }

    /// Sorts some rows, and keeps the first of each of the first `limit` tuples.
    fn keep_first(&self, limit: usize, rows: &mut Vec<Tuple>, dictionary: &Dictionary) {
        rows.sort_unstable_by(|a, b| self.compare(|at| a[at], b, dictionary));
        rows.dedup();
        if rows.first().is_some_and(|row| row.len() > self.width) {
            let mut seen = HashSet::default();
            rows.retain(|row| seen.insert(Tuple::from_slice(&row[..self.width])));
        }
        rows.truncate(limit);
    }

    /// Which of two rows comes first, where `own` gives the code in each column of one.
    #[inline]
    pub fn compare(&self, own: impl Fn(usize) -> Code, other: &[Code], dictionary: &Dictionary) -> Ordering {
        let keys = self.keys.iter().map(|key| (key.column, key.is_descending));
        let differing = keys.chain((0..self.width).map(|at| (at, false))).find(|&(at, _)| own(at) != other[at]);
        let Some((at, is_descending)) = differing else { return Ordering::Equal };
        let order = compare_values(own(at), other[at], dictionary);
        if is_descending && ![own(at), other[at]].contains(&Dictionary::NULL) { order.reverse() } else { order }
    }
}
