//! Results as Arrow tables, with a row for each interval as in CSV.

mod arrays;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt64Array};
use arrow_schema::{Field, Schema};
use whilom_core::{Error, ErrorCode, Result, Time, Type, Value};
use whilom_import::TYPE_KEY;

use crate::{Answer, Row};

/// An answer as an Arrow table. For a history, `runs` has the first transaction of each row, and its end.
///
/// No number is rounded. It fails as `type` if a column mixes types.
pub fn to_arrow(answer: &Answer, runs: Option<&[(u64, Option<u64>)]>) -> Result<RecordBatch> {
    for (at, name) in answer.columns.iter().enumerate() {
        if arrays::kind_of(answer.rows().map(|row| row.cell(at))).is_none() {
            let fix = format!("iterate over the answer instead, or ask for `string({name})`");
            return Err(Error::new(
                ErrorCode::Type,
                format!("no one Arrow type holds all the values of {name}; {fix}"),
            ));
        }
    }
    let mut table = Table::default();
    table.push_rows(answer, answer.rows());
    if let Some(runs) = runs {
        table.push_runs(answer, runs.iter().copied());
    }
    table.finish()
}

/// A table's columns so far.
#[derive(Default)]
pub(super) struct Table {
    fields: Vec<Field>,
    arrays: Vec<ArrayRef>,
    len: usize,
}

/// How many of a table's rows one of `answer` fills.
pub(super) fn lines_of(answer: &Answer, row: Row) -> usize {
    if answer.at.is_some() { 1 } else { row.intervals().len() }
}

impl Table {
    /// Adds a column. `known` is its type if it has no value to show one.
    pub fn push<'a>(&mut self, name: &str, cells: impl Iterator<Item = Cow<'a, Value>> + Clone, known: Option<Type>) {
        let (array, tag) = arrays::of(cells, known);
        self.push_array(name, array, tag);
    }

    fn push_array(&mut self, name: &str, array: ArrayRef, tag: Option<&str>) {
        let metadata = HashMap::from_iter(tag.map(|tag| (TYPE_KEY.to_owned(), tag.to_owned())));
        self.fields.push(Field::new(name, array.data_type().clone(), true).with_metadata(metadata));
        self.len = array.len();
        self.arrays.push(array);
    }

    /// Adds the columns and the validity of rows that have the shape of `answer`.
    pub fn push_rows<'a>(&mut self, answer: &Answer, rows: impl Iterator<Item = Row<'a>> + Clone) {
        self.len = rows.clone().map(|row| lines_of(answer, row)).sum();
        for (at, name) in answer.columns.iter().enumerate() {
            let cells = rows.clone().flat_map(|row| std::iter::repeat_n(row.cell(at), lines_of(answer, row)));
            self.push(name, cells, answer.known_type(at));
        }
        for (end, name) in ["valid_from", "valid_to"].into_iter().enumerate().filter(|_| answer.at.is_none()) {
            let ends = rows.clone().flat_map(Row::intervals).map(|&span| span.ends()[end].map(|Time(millis)| millis));
            self.push_array(name, arrays::times(ends.collect()), None);
        }
    }

    /// Adds the transactions of each of a history's rows.
    pub fn push_runs(&mut self, answer: &Answer, runs: impl Iterator<Item = (u64, Option<u64>)> + Clone) {
        for (end, name) in ["tx_from", "tx_to"].into_iter().enumerate() {
            let cells = |(row, run): (_, (_, _))| std::iter::repeat_n([Some(run.0), run.1][end], lines_of(answer, row));
            self.push_array(
                name,
                Arc::new(UInt64Array::from_iter(answer.rows().zip(runs.clone()).flat_map(cells))),
                None,
            );
        }
    }

    pub fn finish(self) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.len));
        let batch = RecordBatch::try_new_with_options(Arc::new(Schema::new(self.fields)), self.arrays, &options);
        batch.map_err(|error| Error::new(ErrorCode::Input, error.to_string()))
    }
}
