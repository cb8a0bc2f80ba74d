//! Values, validity and counts as people read them.

use whilom::output::{append_text, is_mistakable};
use whilom::{Answer, Interval, Value};
use whilom_core::{is_unprintable, printable};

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
        Value::String(text) if is_odd(text) => cell.extend(value.to_string().bytes()),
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

/// The valid time that an answer is about, with a space before it; nothing for the whole timeline.
pub fn time_of(answer: &Answer) -> String {
    answer.at.map_or_else(|| clipped(answer.during), |time| format!(" at {}", time.short()))
}

/// The same for the interval that validity is clipped to.
pub fn clipped(during: Option<Interval>) -> String {
    during.filter(|&span| span != Interval::ALWAYS).map(|span| format!(" {}", validity(&[span]))).unwrap_or_default()
}

/// `1 row`, `2 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
