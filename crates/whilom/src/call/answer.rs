//! What a goal returns.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use whilom_core::{Interval, Name, Time, Type, Validity, Value, Warning};
use whilom_engine::Table;

use crate::Explanation;

/// The rows of one goal, sorted as its `order by` says and then by value, each with the instants at which it holds.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "crate::output::AnswerJson"))]
pub struct Answer {
    /// The goal's text.
    pub goal: String,
    /// The transaction that was read. After the writes of a dry run, it is the one that they were applied to.
    pub tx: u64,
    /// The instant that the rows hold at, if the goal was about one.
    pub at: Option<Time>,
    /// The interval that validity is clipped to, if one was asked for. A row may hold beyond it.
    pub during: Option<Interval>,
    /// What `now` stood for.
    pub now: Time,
    /// With `other_times`, where the goal has no row in the time that was asked for: how many it has in all time.
    pub other_times: Option<usize>,
    /// The goal's variables.
    pub columns: Vec<Name>,
    /// How many rows the goal has within any `limit` of its own, whatever the options leave to read.
    pub tuples: usize,
    /// How many maximal intervals those rows have.
    pub intervals: usize,
    /// Whether the option `limit` left out rows after these.
    pub cut: bool,
    /// Whether `count` was asked for, so that there are no rows to read.
    pub counted: bool,
    /// The text's warnings, where the call returns this answer alone; otherwise [`Outcome`](crate::Outcome) has them.
    pub warnings: Vec<Warning>,
    /// The work that was done, if `explain` was asked for.
    pub explanation: Option<Explanation>,
    /// What the relations and rules show of the columns' types. It is empty where the first row shows them all.
    pub(crate) known_types: Vec<Option<Type>>,
    pub(crate) table: Table,
    /// The table's rows that are shown.
    pub(crate) shown: Range<usize>,
}

impl Answer {
    /// How many rows there are to read.
    pub fn len(&self) -> usize {
        self.shown.len()
    }

    /// Whether there is no row to read.
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// How many rows `offset` left out before these.
    pub fn offset(&self) -> usize {
        self.shown.start
    }

    /// The type that a column's values have: that of its first, or else what the relations and rules that the goal reads
    /// show. So an answer with no rows still has types.
    pub fn known_type(&self, column: usize) -> Option<Type> {
        let first = self.row(0).map(|row| row.cell(column).kind()).filter(|&kind| kind != Type::Null);
        first.or_else(|| *self.known_types.get(column)?)
    }

    /// The row at a position.
    pub fn row(&self, position: usize) -> Option<Row<'_>> {
        self.rows().nth(position)
    }

    /// The rows, in order. Each is a view of the answer's columns, and copies nothing.
    pub fn rows(&self) -> RowIter<'_> {
        RowIter { answer: self, positions: self.shown.clone() }
    }
}

impl<'a> IntoIterator for &'a Answer {
    type Item = Row<'a>;
    type IntoIter = RowIter<'a>;

    fn into_iter(self) -> RowIter<'a> {
        self.rows()
    }
}

/// The rows of an [`Answer`].
#[derive(Clone)]
pub struct RowIter<'a> {
    answer: &'a Answer,
    positions: Range<usize>,
}

impl<'a> Iterator for RowIter<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Row<'a>> {
        self.positions.nth(skipped).map(|position| Row { answer: self.answer, position })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl ExactSizeIterator for RowIter<'_> {}

/// One row of an [`Answer`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    answer: &'a Answer,
    position: usize,
}

impl<'a> Row<'a> {
    /// The value of each column, lent where it can be.
    pub fn cells(self) -> impl ExactSizeIterator<Item = Cow<'a, Value>> {
        (0..self.answer.columns.len()).map(move |column| self.answer.table.value(self.position, column))
    }

    /// The value of one column, lent where it can be. It panics on a position beyond the answer's columns.
    #[inline]
    pub fn cell(self, column: usize) -> Cow<'a, Value> {
        self.answer.table.value(self.position, column)
    }

    /// The value of each column.
    pub fn values(self) -> Vec<Value> {
        self.cells().map(Cow::into_owned).collect()
    }

    /// The value of the column with this name.
    pub fn get(self, column: &str) -> Option<Value> {
        let column = self.answer.columns.iter().position(|name| **name == *column)?;
        Some(self.answer.table.value(self.position, column).into_owned())
    }

    /// The maximal intervals on which the row holds, within the time that was asked for.
    pub fn intervals(self) -> &'a [Interval] {
        self.answer.table.intervals(self.position)
    }

    /// The same instants as a set.
    pub fn valid(self) -> Validity {
        self.answer.table.validity(self.position)
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Row").field("values", &self.values()).field("valid", &self.intervals()).finish()
    }
}
