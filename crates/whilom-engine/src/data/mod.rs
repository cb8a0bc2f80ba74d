//! The structures that hold tuples. None of them knows of rules.

pub(crate) mod by_key;
pub(crate) mod code_set;
mod deal;
mod directory;
mod gains;
pub(crate) mod growing;
pub(crate) mod index;
pub(crate) mod key_table;
mod overlap;
mod packed;
pub(crate) mod relation;
pub(crate) mod seen;
pub(crate) mod sort;
pub(crate) mod timed_set;
mod timeline;
pub(crate) mod tuples;

#[cfg(test)]
mod tests;

use whilom_core::Code;

/// How many rows pass from step to step at once: enough to hide the cost of interpreting, few enough for the cache.
pub(crate) const BATCH: usize = 2048;

/// Stands for a group that does not exist. No code and no position has this value.
pub(crate) const NONE: u32 = u32::MAX;

/// Some columns of a batch, borrowed.
pub(crate) type Columns<'a> = smallvec::SmallVec<[&'a [Code]; 4]>;

/// The entries of `column` at `rows`.
#[inline]
pub(crate) fn gather<T: Copy>(column: &[T], rows: &[u32]) -> impl Iterator<Item = T> {
    rows.iter().map(|&row| column[row as usize])
}

/// The least and the greatest code.
pub(crate) fn bounds<'a>(columns: impl IntoIterator<Item = &'a [Code]>) -> (Code, Code) {
    let widen =
        |range, column: &[Code]| column.iter().fold(range, |(low, high): (Code, Code), &c| (low.min(c), high.max(c)));
    let (low, high) = columns.into_iter().fold((Code::MAX, 0), widen);
    (low.min(high), high)
}

/// The rows below `len` that pass, found with no branch on the outcome.
#[inline]
pub(crate) fn positions(len: usize, passes: impl Fn(usize) -> bool) -> Vec<u32> {
    let (mut rows, mut count) = (vec![0; len], 0);
    for row in 0..len {
        rows[count] = row as u32;
        count += usize::from(passes(row));
    }
    rows.truncate(count);
    rows
}
