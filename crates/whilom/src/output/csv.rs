//! CSV that imports unchanged, and that no spreadsheet or terminal obeys.

use std::borrow::Cow;
use std::io::{self, Write};

use whilom_core::{Interval, Type, Value};
use whilom_import::{NULL_CELL, as_literal, escape, is_plain_text, is_usual_null, is_validity_name};

use super::text::{append_text, append_time, is_mistakable};
use super::write_each;
use crate::{Answer, Row};

/// Writes an answer as CSV: a line for each interval of each row, or for each row if the goal was about one instant.
///
/// A heading carries a type, as in `Wait:duration`, where an import would otherwise choose another.
pub fn write_csv(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.counted {
        return writeln!(out, "tuples,intervals\n{},{}", answer.tuples, answer.intervals);
    }
    if answer.columns.is_empty() && answer.at.is_some() {
        return writeln!(out, "holds\n{}", answer.tuples > 0);
    }
    let rows = answer.rows().map(|row: Row| (row.cells(), row.intervals()));
    write_rows(out, &answer.columns, answer.at.is_none(), rows)
}

/// Writes any records as CSV, for people and spreadsheets. The headings carry no types.
pub fn write_csv_records(out: &mut dyn Write, headings: &[&str], records: &[Vec<Value>]) -> io::Result<()> {
    let headings: Vec<_> = headings.iter().map(|&heading| Value::from(heading)).collect();
    write_each(out, std::iter::once(&headings).chain(records), |line, record| {
        append_cells(line, record.iter().map(Cow::Borrowed), &[]);
        line.push(b'\n');
    })
}

pub(super) fn write_rows<'a, C: Iterator<Item = Cow<'a, Value>>>(
    out: &mut dyn Write,
    names: &[whilom_core::Name],
    with_validity: bool,
    rows: impl Iterator<Item = (C, &'a [Interval])> + Clone,
) -> io::Result<()> {
    let mut contents = vec![Contents::default(); names.len()];
    for (cells, _) in rows.clone() {
        cells.zip(&mut contents).for_each(|(value, contents)| contents.note(&value));
    }
    let headings = names.iter().zip(&contents).map(|(name, contents)| contents.heading(name));
    let validity = ["valid_from", "valid_to"].into_iter().filter(|_| with_validity).map(String::from);
    writeln!(out, "{}", headings.chain(validity).collect::<Vec<_>>().join(","))?;
    write_each(out, rows, |lines, (cells, spans)| {
        let start = lines.len();
        append_cells(lines, cells, &contents);
        let is_blank = lines[start..].iter().all(|&byte| byte == b',');
        if is_blank && !names.is_empty() && (!with_validity || spans == [Interval::ALWAYS]) {
            lines.splice(start..start, NULL_CELL.bytes());
        }
        if !with_validity {
            return lines.push(b'\n');
        }
        let cells = start..lines.len();
        for (position, &span) in spans.iter().enumerate() {
            if position > 0 {
                lines.extend_from_within(cells.clone());
            }
            for (side, end) in span.ends().into_iter().enumerate() {
                match (side, end) {
                    // A line of bare commas is a blank row.
                    (0, None) if names.is_empty() => lines.extend_from_slice(b"\"\""),
                    (0, _) if names.is_empty() => {}
                    _ => lines.push(b','),
                }
                end.into_iter().for_each(|time| append_cell(lines, &Value::Time(time), false));
            }
            lines.push(b'\n');
        }
    })
}

/// Writes a line for each interval of each row, after the cells that its label spells.
pub(super) fn write_labelled<'a>(
    out: &mut dyn Write,
    with_validity: bool,
    rows: impl Iterator<Item = (impl AsRef<str>, Row<'a>)>,
) -> io::Result<()> {
    write_each(out, rows, |lines, (label, row)| {
        for &span in row.intervals() {
            lines.extend(label.as_ref().bytes());
            let ends = span.ends().into_iter().filter(|_| with_validity).map(|end| end.map(|t| Cow::Owned(t.into())));
            for cell in row.cells().map(Some).chain(ends) {
                lines.push(b',');
                cell.into_iter().for_each(|value| append_cell(lines, &value, false));
            }
            lines.push(b'\n');
        }
    })
}

/// What a column holds, as far as an import would care.
#[derive(Clone, Default)]
struct Contents {
    kind: Option<Type>,
    is_mixed: bool,
    /// Whether the cells alone tell an import the column's type.
    is_evident: bool,
}

impl Contents {
    #[inline]
    fn note(&mut self, value: &Value) {
        if value.is_null() {
            return;
        }
        self.is_mixed |= *self.kind.get_or_insert(value.kind()) != value.kind();
        self.is_evident = self.is_evident
            || match value {
                Value::Int(_) | Value::Float(_) | Value::Decimal(_) | Value::Bool(_) => true,
                Value::String(text) => is_plain_text(text) && !is_usual_null(text),
                Value::Time(time) => time.is_finite(),
                _ => false,
            };
    }

    fn heading(&self, name: &str) -> String {
        let is_name_clear = is_plain_text(name) && !is_validity_name(name);
        match self.kind {
            _ if self.is_mixed => format!("{name}:any"),
            Some(kind) if !self.is_evident || !is_name_clear => format!("{name}:{kind}"),
            None if !is_name_clear => format!("{name}:any"),
            _ => name.to_owned(),
        }
    }
}

#[inline]
fn append_cells<'a>(line: &mut Vec<u8>, cells: impl Iterator<Item = Cow<'a, Value>>, contents: &[Contents]) {
    for (column, value) in cells.enumerate() {
        if column > 0 {
            line.push(b',');
        }
        append_cell(line, &value, contents.get(column).is_some_and(|contents| contents.is_mixed));
    }
}

#[inline]
fn append_cell(line: &mut Vec<u8>, value: &Value, is_mixed: bool) {
    match value {
        Value::String(text) if is_mixed && is_mistakable(text) => append_quoted(line, &as_literal(text)),
        Value::String(text) if is_simple(text) => line.extend_from_slice(text.as_bytes()),
        Value::String(text) => append_quoted(line, &escape(text)),
        Value::Time(time) if time.0 >= 0 => append_time(line, *time),
        Value::Time(time) => append_quoted(line, &escape(&time.to_string())),
        // Bare, `inf` would be a time.
        Value::Duration(duration) if is_mixed && !duration.is_finite() => {
            append_quoted(line, &escape(&format!("{duration}ms")))
        }
        Value::Duration(duration) => append_quoted(line, &escape(&duration.to_string())),
        Value::List(_) => append_quoted(line, &super::to_line(value).replace(';', "\\u003b")),
        Value::Null => {}
        _ => append_text(line, value),
    }
}

/// Whether a text surely needs no escape and no quotes.
#[inline]
fn is_simple(text: &str) -> bool {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'@' | b'/' | b':');
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.bytes().all(is_safe)
}

/// Quotes a cell if any delimiter would split it, or an import would trim it or take it for a blank row.
fn append_quoted(line: &mut Vec<u8>, cell: &str) {
    if cell.is_empty() || cell.trim() != cell || cell.contains([',', ';', '|', '\t', '"', '\n', '\r']) {
        line.push(b'"');
        line.extend_from_slice(cell.replace('"', "\"\"").as_bytes());
        line.push(b'"');
    } else {
        line.extend_from_slice(cell.as_bytes());
    }
}
