//! Results as Parquet, with the rows and columns that their CSV has.

use std::borrow::Cow;
use std::io::{self, Write};

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use whilom_core::{Type, Value};

use super::arrow::{Table, lines_of};
use crate::{Answer, Diff, History};

/// Writes an answer as a Parquet file. A column that no Arrow type holds has each value as JSON text, and imports unchanged.
pub fn write_parquet(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.counted {
        return write_parquet_records(out, &["tuples", "intervals"], &[counts(answer).into()]);
    }
    if answer.columns.is_empty() && answer.at.is_some() {
        return write_parquet_records(out, &["holds"], &[vec![(answer.tuples > 0).into()]]);
    }
    let mut table = Table::default();
    table.push_rows(answer, answer.rows());
    write(out, table)
}

/// Writes a history as a Parquet file, with each run's first transaction and its end at the start of each row.
pub fn write_history_parquet(out: &mut dyn Write, history: &History) -> io::Result<()> {
    let (answer, mut table) = (&history.answer, Table::default());
    if answer.counted {
        return write_parquet(out, answer);
    }
    table.push_runs(answer, history.runs().map(|run| (run.first, run.end)));
    table.push_rows(answer, answer.rows());
    write(out, table)
}

/// Writes diffs of one goal as a Parquet file, with the later transaction and `added` or `removed` at the start of each row.
pub fn write_diffs_parquet(out: &mut dyn Write, diffs: &[Diff]) -> io::Result<()> {
    let label = |diff: &Diff, key: &str| [count(diff.until), key.into()];
    let sides = Vec::from_iter(diffs.iter().flat_map(|diff| diff.sides().map(|(key, side)| (label(diff, key), side))));
    let shape = diffs.first().map(|diff| &diff.added);
    if shape.is_some_and(|shape| shape.counted) {
        let records = Vec::from_iter(sides.into_iter().map(|(label, side)| [label, counts(side)].concat()));
        return write_parquet_records(out, &["tx", "change", "tuples", "intervals"], &records);
    }
    let (rows, mut table) =
        (sides.iter().flat_map(|(label, side)| side.rows().map(move |row| (label, *side, row))), Table::default());
    for (at, (name, kind)) in [("tx", Type::Number), ("change", Type::String)].into_iter().enumerate() {
        let cells = rows.clone().flat_map(|(label, side, row)| std::iter::repeat_n(&label[at], lines_of(side, row)));
        table.push(name, cells.map(Cow::Borrowed), Some(kind));
    }
    shape.into_iter().for_each(|shape| table.push_rows(shape, rows.clone().map(|(.., row)| row)));
    write(out, table)
}

/// Writes any records as a Parquet file.
pub fn write_parquet_records(out: &mut dyn Write, headings: &[&str], records: &[Vec<Value>]) -> io::Result<()> {
    let mut table = Table::default();
    for (at, heading) in headings.iter().enumerate() {
        table.push(heading, records.iter().map(|record| Cow::Borrowed(&record[at])), None);
    }
    write(out, table)
}

fn count(count: impl TryInto<i64>) -> Value {
    Value::Int(count.try_into().unwrap_or(i64::MAX))
}

fn counts(answer: &Answer) -> [Value; 2] {
    [count(answer.tuples), count(answer.intervals)]
}

fn write(out: &mut dyn Write, table: Table) -> io::Result<()> {
    let batch = table.finish().map_err(io::Error::other)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // The library writes only to what can move to another thread.
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    out.write_all(&writer.into_inner()?)
}
