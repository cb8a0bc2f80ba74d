//! Rows that are JSON objects: one a line, or all in one array.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use whilom_core::{Error, Message, Result};

use super::batch::Builder;
use super::chunks::Chunks;
use super::{Scanned, Syntax};
use crate::columns::{Columns, Header, Heading, Role, same_name};
use crate::lines::{count_line_ends, whole_lines, whole_objects};
use crate::spelling::Dialect;
use crate::spelling::dates;
use crate::{Expected, ImportOptions, at_cell, curly_quotes_in, input_error, quoted};

const SAMPLE_ROWS: usize = 100;
/// Enough for any relation, and few enough to search one by one.
const MAX_KEYS: usize = 1000;

pub(crate) fn scan(
    mut chunks: Chunks<impl Read + Send>,
    start: &str,
    options: &ImportOptions,
    expected: &Expected,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    let is_array = start.trim_start().starts_with('[');
    let mut keys: Vec<String> = Vec::new();
    let (mut objects, mut is_one_a_line) = (Objects { text: start, is_array, at: 0, line: 0 }, !is_array);
    for sampled in 0..SAMPLE_ROWS {
        let (line, object) = match objects.next() {
            Ok(Some(next)) => next,
            Err(error) if sampled == 0 => return Err(crate::from_line(1, error)),
            _ => break,
        };
        is_one_a_line &= line == objects.line;
        let earlier = keys.len();
        for (Key(key), _) in object.0 {
            // Rows may spell one key in two ways, but two keys of one row are two columns.
            let is_known = |keys: &[String]| {
                keys.iter().any(|known| *known == key) || keys[..earlier].iter().any(|known| same_name(&key, known))
            };
            if keys.len() < MAX_KEYS && !is_known(&keys) {
                keys.push(key.into_owned());
            }
        }
    }
    // An open end may be left out, so the first rows need not show the validity's keys.
    let validity = [(&options.valid_from, "valid_from"), (&options.valid_to, "valid_to")];
    for name in validity.map(|(chosen, usual)| chosen.as_deref().unwrap_or(usual)) {
        let is_chosen_start = options.valid_from.as_deref() == Some(name);
        if !keys.is_empty() && !is_chosen_start && !keys.iter().any(|key| same_name(key, name)) {
            keys.push(name.to_owned());
        }
    }
    let header = Header { headings: keys.iter().cloned().map(Heading::Named).collect(), line: 1 };
    let columns = Columns::new(&header, options, expected, warnings)?;
    let (takes_other_keys, reads_times) = (expected.declared, options.time_format.is_none());
    let syntax = Json { keys, columns: &columns, is_array, is_one_a_line, takes_other_keys, reads_times };
    chunks.is_json_array = is_array;
    super::rows(chunks, 1, &columns, Dialect::Json, &syntax)
}

struct Json<'a> {
    /// One for each role.
    keys: Vec<String>,
    columns: &'a Columns,
    is_array: bool,
    is_one_a_line: bool,
    takes_other_keys: bool,
    reads_times: bool,
}

impl Syntax for Json<'_> {
    fn whole_rows(&self, bytes: &[u8]) -> usize {
        if self.is_one_a_line { whole_lines(bytes) } else { whole_objects(bytes) }
    }

    fn parse(&self, text: &str, builder: &mut Builder) -> Result<()> {
        let mut objects = Objects { text, is_array: self.is_array, at: 0, line: 0 };
        let mut cells = vec![None; self.keys.len()];
        while let Some((line, object)) = objects.next()? {
            for (position, (Key(key), value)) in object.0.into_iter().enumerate() {
                let refuse = |cause| at_cell(line, position + 1, input_error(format!("{} {cause}", quoted(&key))));
                match self.position_of(&key, position) {
                    Some(at) if cells[at].replace(value.get()).is_some() => return Err(refuse("is there twice")),
                    None if !self.takes_other_keys => {
                        return Err(refuse("is a key that the first rows lack; declare the relation's columns"));
                    }
                    _ => {}
                }
            }
            builder.start_row(line, self.columns.is_timed());
            for (role, cell) in self.columns.roles.iter().zip(&mut cells) {
                self.push(*role, cell.take().unwrap_or("null"), builder);
            }
        }
        builder.batch.line_count = objects.line;
        Ok(())
    }
}

impl Json<'_> {
    fn position_of(&self, key: &str, likely: usize) -> Option<usize> {
        if self.keys.get(likely).is_some_and(|known| known == key) {
            return Some(likely);
        }
        let exact = self.keys.iter().position(|known| known == key);
        exact.or_else(|| self.keys.iter().position(|known| same_name(key, known)))
    }

    fn push(&self, role: Role, json: &str, builder: &mut Builder) {
        match role {
            Role::Data(column) => builder.push_text(column, json),
            Role::Validity { is_end } => match dates::plain(json.trim_matches('"')).filter(|_| self.reads_times) {
                Some(time) => builder.set_time(is_end, time),
                None if matches!(json, "null" | "\"\"") => {}
                None => builder.defer_time(is_end, json),
            },
            Role::Ignored | Role::Empty => {}
        }
    }
}

/// A position among objects, with the lines that have ended before it.
struct Objects<'a> {
    text: &'a str,
    is_array: bool,
    at: usize,
    line: usize,
}

impl<'a> Objects<'a> {
    /// The next object and its line.
    fn next(&mut self) -> Result<Option<(usize, Object<'a>)>> {
        let is_between = |c: char| c.is_whitespace() || c == ',' || (self.is_array && matches!(c, '[' | ']'));
        let rest = self.text[self.at..].trim_start_matches(is_between);
        self.move_to(self.text.len() - rest.len());
        let line = self.line;
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        let object = stream.next().transpose().map_err(|error| syntax_error(line, rest, &error))?;
        self.move_to(self.at + stream.byte_offset());
        Ok(object.map(|object| (line, object)))
    }

    fn move_to(&mut self, at: usize) {
        self.line += count_line_ends(&self.text.as_bytes()[self.at..at]);
        self.at = at;
    }
}

fn syntax_error(first_line: usize, object: &str, error: &serde_json::Error) -> Error {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    let (line, column) = if error.is_eof() { (1, 1) } else { (error.line().max(1), error.column().max(1)) };
    let hint = curly_quotes_in(object.lines().nth(line - 1).unwrap_or_default());
    at_cell(first_line + line - 1, column, input_error(format!("this is not a JSON object: {cause}{hint}")))
}

/// An object's values as they are written, so that no digit of a number is lost.
struct Object<'a>(Vec<(Key<'a>, &'a RawValue)>);

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a row such as {\"person\": \"alice\"}")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
