//! Rows in JSON: objects or arrays, one a line or all in one array.

mod arrays;
pub(super) mod late;
mod objects;

use std::borrow::Cow;
use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;
use whilom_core::{Error, Message, Result};

use super::Scanned;
use super::batch::Builder;
use super::chunks::Chunks;
use crate::columns::{Columns, Role};
use crate::lines::{count_line_ends, outside_strings, whole_values};
use crate::spelling::dates;
use crate::{Expected, ImportOptions, at_cell, curly_quotes_in, input_error};

/// How many rows are read first, to find the columns.
const SAMPLE_ROWS: usize = 100;

pub(crate) fn scan(
    mut chunks: Chunks<impl Read + Send>,
    start: &str,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    let start = &*without_nan(start);
    let shape = Shape::of(start.as_bytes());
    chunks.unclosed = shape.is_wrapped.then_some(shape.brackets());
    let scan = if shape.has_arrays { arrays::scan } else { objects::scan };
    scan(chunks, Values::new(start, shape), options, expected, warnings)
}

/// Rows with `null` for each `NaN`, which is no JSON, and is what Python writes for a number that is missing.
fn without_nan(text: &str) -> Cow<'_, str> {
    if memchr::memmem::find(text.as_bytes(), b"NaN").is_none() {
        return text.into();
    }
    let (mut rows, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, _) in outside_strings(text.as_bytes()).filter(|&(at, _)| text.as_bytes()[at..].starts_with(b"NaN")) {
        if at >= copied {
            rows.extend([&text[copied..at], "null"]);
            copied = at + "NaN".len();
        }
    }
    (rows + &text[copied..]).into()
}

/// What a file's rows are, and what is around them.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// Whether each row is an array, and not an object.
    has_arrays: bool,
    /// Whether one array holds all the rows.
    is_wrapped: bool,
}

impl Shape {
    pub fn of(start: &[u8]) -> Self {
        let has_second_value = || {
            let mut values = serde_json::Deserializer::from_slice(start).into_iter::<IgnoredAny>();
            matches!(values.next(), Some(Ok(_))) && start[values.byte_offset()..].trim_ascii_start().starts_with(b"[")
        };
        let inner = start.trim_ascii_start().strip_prefix(b"[");
        let (has_arrays, is_wrapped) = match inner.map(|inner| inner.trim_ascii_start().first()) {
            None => (false, false),
            Some(None | Some(b'{' | b']')) => (false, true),
            Some(Some(b'[')) => (true, !has_second_value()),
            Some(_) => (true, false),
        };
        Self { has_arrays, is_wrapped }
    }

    /// The two that enclose a row.
    fn brackets(self) -> [u8; 2] {
        if self.has_arrays { *b"[]" } else { *b"{}" }
    }

    /// How many bytes at the start of a file come before its rows, and could be taken for the start of one.
    fn opening(self, start: &[u8]) -> usize {
        if self.has_arrays && self.is_wrapped { start.len() - start.trim_ascii_start().len() + 1 } else { 0 }
    }

    /// How many bytes at the start of a file hold whole rows.
    pub fn first_rows(self, start: &[u8]) -> usize {
        let opening = self.opening(start);
        Some(whole_values(&start[opening..], self.brackets()))
            .filter(|&whole| whole > 0)
            .map_or(0, |whole| opening + whole)
    }
}

/// A position among rows, with the lines that have ended before it.
#[derive(Clone)]
struct Values<'a> {
    text: &'a str,
    shape: Shape,
    at: usize,
    line: usize,
}

impl<'a> Values<'a> {
    fn new(text: &'a str, shape: Shape) -> Self {
        Self { text, shape, at: 0, line: 0 }
    }

    /// The next row and its line.
    fn next<T: Deserialize<'a>>(&mut self) -> Result<Option<(usize, T)>> {
        let Shape { has_arrays, is_wrapped } = self.shape;
        let is_between =
            |c: char| c.is_whitespace() || c == ',' || (is_wrapped && (c == ']' || (c == '[' && !has_arrays)));
        let rest = self.text[self.at..].trim_start_matches(is_between);
        self.move_to(self.text.len() - rest.len());
        let line = self.line;
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        let row = stream.next().transpose().map_err(|error| self.syntax_error(rest, &error))?;
        self.move_to(self.at + stream.byte_offset());
        Ok(row.map(|row| (line, row)))
    }

    fn move_to(&mut self, at: usize) {
        self.line += count_line_ends(&self.text.as_bytes()[self.at..at]);
        self.at = at;
    }

    fn syntax_error(&self, row: &str, error: &serde_json::Error) -> Error {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
        let (line, column) = if error.is_eof() { (1, 1) } else { (error.line().max(1), error.column().max(1)) };
        let hint = curly_quotes_in(row.lines().nth(line - 1).unwrap_or_default());
        let kind = if self.shape.has_arrays { "array" } else { "object" };
        at_cell(self.line + line - 1, column, input_error(format!("this is not a JSON {kind}: {cause}{hint}")))
    }
}

/// Adds a row, given a cell for each of the file's columns.
#[inline]
fn push_row<'a>(
    builder: &mut Builder,
    line: usize,
    cells: impl Iterator<Item = &'a str>,
    columns: &Columns,
    options: &ImportOptions,
) {
    builder.start_row(line, columns.is_timed());
    for (&role, json) in columns.roles.iter().zip(cells) {
        let json = if columns.is_named_null(role, unquoted(json), options) { "null" } else { json };
        match role {
            Role::Data(column) => builder.push_text(column, json),
            Role::Validity { is_end } => match dates::plain(unquoted(json)).filter(|_| options.has_plain_times()) {
                Some(time) => builder.set_time(is_end, time),
                None if matches!(json, "null" | "\"\"") => {}
                None => builder.defer_time(is_end, json),
            },
            Role::Ignored | Role::Empty => {}
        }
    }
}

/// A string's text as it is written, or any other value's.
#[inline]
fn unquoted(json: &str) -> &str {
    json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(json)
}
