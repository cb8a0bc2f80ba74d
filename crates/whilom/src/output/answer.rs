//! Answers as JSON.

use std::io::{self, Write};

use serde_json::json;

use super::documents::names;
use super::text::append_time;
use super::{Json, ToJson, append_value, to_line, write_each};
use crate::{Answer, Interval, Row, Time};

/// Writes an answer as one line of JSON: its rows, or its counts if those were asked for.
pub fn write_json(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    let head = to_line(&head(answer));
    if answer.counted {
        return writeln!(out, "{head}");
    }
    write!(out, "{}, \"rows\": [", head.strip_suffix('}').unwrap_or(&head))?;
    write_each(out, answer.rows().enumerate(), |line, (position, row)| {
        line.extend_from_slice(if position == 0 { b"" } else { b", " });
        append_fields(line, row, answer.at.is_none(), "");
    })?;
    out.write_all(b"]}\n")
}

/// Writes each of an answer's rows as a line of JSON, or one line of its counts if those were asked for.
pub fn write_json_lines(out: &mut dyn Write, answer: &Answer) -> io::Result<()> {
    if answer.counted {
        return write_json(out, answer);
    }
    write_each(out, answer.rows(), |line, row| {
        append_fields(line, row, answer.at.is_none(), "");
        line.push(b'\n');
    })
}

/// The document that [`write_json`] writes, for callers that need a tree.
impl ToJson for Answer {
    fn to_json(&self) -> Json {
        tree(|line| write_json(line, self))
    }
}

/// The document that `write` writes.
pub(super) fn tree(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Json {
    let mut line = Vec::new();
    write(&mut line).ok().and_then(|()| serde_json::from_slice(&line).ok()).unwrap_or_default()
}

/// All of an answer but its rows.
pub(super) fn head(answer: &Answer) -> Json {
    let mut head = json!({"tx": answer.tx});
    add_times(&mut head, answer.at, answer.during);
    if let Some(tuples) = answer.other_times {
        head["other_times"] = tuples.into();
    }
    if answer.cut && !answer.counted {
        head["truncated"] = true.into();
    }
    if answer.counted || answer.cut {
        head["tuples"] = answer.tuples.into();
        head["intervals"] = answer.intervals.into();
    }
    if let Some(explanation) = &answer.explanation {
        head["explain"] = explanation.to_json();
    }
    if !answer.counted {
        head["columns"] = names(&answer.columns);
    }
    head
}

/// Adds the valid time that a reply is about, under the names of the options that ask for it.
pub(crate) fn add_times(document: &mut Json, at: Option<Time>, during: Option<Interval>) {
    let [from, to] = during.map_or([None; 2], Interval::ends);
    for (key, time) in [("at", at), ("from", from), ("to", to)] {
        if let Some(time) = time {
            document[key] = time.to_string().into();
        }
    }
}

/// Appends a row as an object, which ends with the fields in `more`.
#[inline]
pub(super) fn append_fields(line: &mut Vec<u8>, row: Row, with_validity: bool, more: &str) {
    line.extend_from_slice(b"{\"values\": [");
    for (column, value) in row.cells().enumerate() {
        if column > 0 {
            line.extend_from_slice(b", ");
        }
        append_value(line, &*value);
    }
    if with_validity {
        line.extend_from_slice(b"], \"valid\": [");
        for (position, &span) in row.intervals().iter().enumerate() {
            let [from, to] = span.ends();
            line.extend_from_slice(if position == 0 { b"[" } else { b", [" });
            append_end(line, from);
            line.extend_from_slice(b", ");
            append_end(line, to);
            line.push(b']');
        }
    }
    line.push(b']');
    line.extend_from_slice(more.as_bytes());
    line.push(b'}');
}

#[inline]
fn append_end(line: &mut Vec<u8>, end: Option<Time>) {
    let Some(time) = end else { return line.extend_from_slice(b"null") };
    line.push(b'"');
    append_time(line, time);
    line.push(b'"');
}
