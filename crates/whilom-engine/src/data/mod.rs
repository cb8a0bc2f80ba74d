//! The structures that hold tuples. None of them knows of rules.
//!
//! A finished [`relation`] holds [`tuples`], and makes an [`index`] for each way in which joins read it. A relation
//! that a recursion is still deriving has a [`tuple_set`] to tell which tuples are new, and [`growing`] indexes. Joins
//! read either kind of index through a [`lookup`].

mod by_key;
pub(crate) mod code_set;
mod distinct;
pub(crate) mod forest;
pub(crate) mod growing;
pub(crate) mod index;
pub(crate) mod kd_tree;
pub(crate) mod key_table;
pub(crate) mod lookup;
mod packed;
pub(crate) mod relation;
pub(crate) mod sort;
pub(crate) mod timed_set;
pub(crate) mod timeline;
pub(crate) mod tuple_set;
pub(crate) mod tuples;

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::ops::Range;

use whilom_core::{Code, Dictionary, Guard, Interval, Rows};

use crate::tuning::Tuning;

/// What a structure needs of its call: the limits to keep, and the sizes at which to change form.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a> {
    pub guard: &'a Guard,
    pub tuning: &'static Tuning,
}

/// Stands for a group that does not exist. No code and no position has this value.
pub(crate) const NONE: u32 = u32::MAX;

/// Some columns of a batch, borrowed.
pub(crate) type Columns<'a> = smallvec::SmallVec<[&'a [Code]; 4]>;

pub(crate) fn borrowed<C: AsRef<[Code]>>(columns: &[C]) -> Columns<'_> {
    columns.iter().map(AsRef::as_ref).collect()
}

pub(crate) fn select<'a>(rows: &'a Rows, columns: &[usize]) -> Columns<'a> {
    columns.iter().map(|&column| &rows.columns[column][..]).collect()
}

/// A copy of these `rows` of each column.
fn gather_all(columns: &[&[Code]], rows: &[u32]) -> Vec<Vec<Code>> {
    columns.iter().map(|column| gather(column, rows).collect()).collect()
}

/// Cuts `range` into pieces of `size`, of which the last may be shorter.
pub(crate) fn batches(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// The rows with their intervals changed, less those that are left with none.
pub(crate) fn map_spans(rows: &Rows, change: impl Fn(Interval) -> Interval) -> Rows {
    let mut changed = rows.select(&positions(rows.len, |row| !change(rows.span(row)).is_empty()));
    changed.spans_mut().iter_mut().for_each(|span| *span = change(*span));
    changed
}

/// The entries of `column` at `rows`.
#[inline]
pub(crate) fn gather<T: Copy>(column: &[T], rows: &[u32]) -> impl Iterator<Item = T> {
    rows.iter().map(|&row| column[row as usize])
}

/// A hash of each of `len` rows.
pub(crate) fn hash_rows(columns: &[&[Code]], len: usize) -> Vec<u64> {
    let mut hashes = vec![0; len];
    for column in columns {
        hashes.iter_mut().zip(*column).for_each(|(hash, &code)| *hash = key_table::mix(*hash ^ u64::from(code)));
    }
    hashes
}

/// The order of two codes' values. Neither value is made for it if both are small integers or strings.
#[inline]
pub(crate) fn compare_values(a: Code, b: Code, dictionary: &Dictionary) -> Ordering {
    if a.max(b) < Dictionary::FIRST_ENTRY {
        return a.cmp(&b);
    }
    match dictionary.text(a).zip(dictionary.text(b)) {
        Some((a, b)) => a.cmp(b),
        None => dictionary.value(a).cmp(&dictionary.value(b)),
    }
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
