//! Columns of codes: the form in which tuples pass between files, the store and the engine.

use std::ops::Range;

use crate::{Code, Interval};

/// How much a reader needs of a column, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ColumnUse {
    /// Any value will do in the place of each.
    Nothing,
    /// Other values will do, if those of two rows are equal exactly when the true ones are.
    Identity,
    /// The values themselves.
    Value,
}

/// Tuples as columns, one row for each interval of a tuple. Rows may repeat, overlap and come in any order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rows {
    /// How many rows there are, which no column says when there are no columns.
    pub len: usize,
    /// Each has `len` codes.
    pub columns: Vec<Vec<Code>>,
    /// `len` intervals, none empty; or `None`, where every row holds always.
    pub spans: Option<Vec<Interval>>,
}

impl Rows {
    /// No rows, with a column of intervals if `timed`.
    pub fn new(arity: usize, timed: bool) -> Self {
        Self { len: 0, columns: vec![Vec::new(); arity], spans: timed.then(Vec::new) }
    }

    /// The one row with no columns, which holds always.
    pub fn unit() -> Self {
        Self { len: 1, columns: Vec::new(), spans: None }
    }

    /// When a row holds.
    #[inline]
    pub fn span(&self, row: usize) -> Interval {
        self.spans.as_ref().map_or(Interval::ALWAYS, |spans| spans[row])
    }

    /// A row's codes.
    #[inline]
    pub fn tuple(&self, row: usize) -> impl Iterator<Item = Code> + '_ {
        self.columns.iter().map(move |column| column[row])
    }

    /// Adds a row. The first that does not hold always brings in the column of intervals.
    #[inline]
    pub fn push(&mut self, tuple: impl IntoIterator<Item = Code>, span: Interval) {
        self.columns.iter_mut().zip(tuple).for_each(|(column, code)| column.push(code));
        if self.spans.is_some() || span != Interval::ALWAYS {
            self.spans_mut().push(span);
        }
        self.len += 1;
    }

    /// Adds all of `other`, which has the same columns.
    pub fn append(&mut self, other: &Self) {
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, more)| own.extend_from_slice(more));
        match (&other.spans, &mut self.spans) {
            (Some(more), _) => self.spans_mut().extend_from_slice(more),
            (None, Some(own)) => own.resize(self.len + other.len, Interval::ALWAYS),
            (None, None) => {}
        }
        self.len += other.len;
    }

    /// The column of intervals, which is made if there is none.
    #[inline]
    pub fn spans_mut(&mut self) -> &mut Vec<Interval> {
        self.spans.get_or_insert_with(|| vec![Interval::ALWAYS; self.len])
    }

    /// A copy of some consecutive rows.
    pub fn slice(&self, range: Range<usize>) -> Self {
        Self {
            len: range.len(),
            columns: self.columns.iter().map(|column| column[range.clone()].to_vec()).collect(),
            spans: self.spans.as_ref().map(|spans| spans[range].to_vec()),
        }
    }

    /// A copy of the rows at these positions.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self {
            len: rows.len(),
            columns: self.columns.iter().map(|column| rows.iter().map(|&row| column[row as usize]).collect()).collect(),
            spans: self.spans.as_ref().map(|spans| rows.iter().map(|&row| spans[row as usize]).collect()),
        }
    }

    /// How much memory the rows fill.
    pub fn bytes(&self) -> usize {
        let span = if self.spans.is_some() { size_of::<Interval>() } else { 0 };
        self.len * (self.columns.len() * size_of::<Code>() + span)
    }
}
