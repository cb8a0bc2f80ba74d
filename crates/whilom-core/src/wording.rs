//! Facts and instants as messages and reports spell them.

use std::borrow::Borrow;

use crate::{Interval, Time, Value};

/// The most characters of a string that a message quotes.
const MOST_CHARACTERS: usize = 200;

/// A value as the language writes it, or the start of a long string.
pub fn value(value: &Value) -> String {
    match value.as_str().and_then(|text| Some(&text[..text.char_indices().nth(MOST_CHARACTERS)?.0])) {
        Some(start) => format!("{}…", Value::from(start)),
        None => value.to_string(),
    }
}

/// `job("alice", "acme")`.
pub fn fact(relation: &str, values: impl IntoIterator<Item: Borrow<Value>>) -> String {
    let values: Vec<_> = values.into_iter().map(|cell| value(cell.borrow())).collect();
    format!("{relation}({})", values.join(", "))
}

/// ` from 2020-01-01 to 2021-01-01`, to follow a fact; nothing for the whole timeline.
pub fn instants(spans: &[Interval]) -> String {
    let Some(span) = spans.first() else { return String::new() };
    let end =
        |word: &str, time: Time| if time.is_finite() { format!(" {word} {}", time.short()) } else { String::new() };
    let first = if span.is_instant() { end("at", span.from) } else { end("from", span.from) + &end("to", span.to) };
    if spans.len() > 1 { first + " and later" } else { first }
}
