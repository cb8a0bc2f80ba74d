//! Values, validity and counts as people read them.

use std::borrow::Cow;

use whilom::output::{append_text, is_mistakable};
use whilom::{Interval, Value};

/// A character that would move the cursor, start an escape, or reorder the text around it.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A text on one line that a terminal shows and does not obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let shown = |c: char| match c {
        '\n' => "\\n".into(),
        '\t' => "\\t".into(),
        _ if is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    text.chars().map(shown).collect::<String>().into()
}

/// A rule or a goal, however many lines it was written on.
pub fn one_line(source: &str) -> String {
    printable(&source.lines().map(str::trim).collect::<Vec<_>>().join(" ")).into_owned()
}

/// A string is quoted only where it would be misread bare.
#[inline]
pub fn append_value(cell: &mut Vec<u8>, value: &Value) {
    let is_odd = |text: &str| {
        text.is_empty()
            || text.starts_with('"')
            || text.trim() != text
            || text.contains(is_unprintable)
            || is_mistakable(text)
    };
    match value {
        Value::String(text) if is_odd(text) => cell.extend_from_slice(printable(&value.to_string()).as_bytes()),
        _ => append_text(cell, value),
    }
}

/// As the language writes each interval.
#[inline]
pub fn append_validity(cell: &mut Vec<u8>, spans: &[Interval]) {
    for (position, span) in spans.iter().enumerate() {
        let Interval { from, to } = span.on_timeline();
        cell.extend_from_slice(if position > 0 { b", " } else { b"" });
        let mut append = |word: &str, time| {
            cell.extend_from_slice(word.as_bytes());
            append_text(cell, &Value::Time(time));
        };
        match (from.is_finite(), to.is_finite()) {
            _ if span.is_instant() => append("at ", from),
            (true, true) => [("from ", from), (" to ", to)].into_iter().for_each(|(word, end)| append(word, end)),
            (true, false) => append("from ", from),
            (false, true) => append("to ", to),
            (false, false) => cell.extend_from_slice(b"always"),
        }
    }
}

pub fn validity(spans: &[Interval]) -> String {
    let mut text = Vec::new();
    append_validity(&mut text, spans);
    String::from_utf8_lossy(&text).into_owned()
}

/// `1 row`, `2 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
