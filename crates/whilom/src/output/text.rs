//! Values as bare text, without the cost of `fmt` for the common ones.

use whilom_core::{Time, Value};

use crate::import::reading::spelled_value;

/// Appends a value as the language writes it, but a string bare: with no quotes and no escapes.
#[inline]
pub fn append_text(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
        Value::String(text) => out.extend_from_slice(text.as_bytes()),
        Value::Time(time) => {
            append_time(out, *time);
            out.truncate(out.strip_suffix(b"T00:00:00Z").map_or(out.len(), <[u8]>::len));
        }
        _ => out.extend_from_slice(value.to_string().as_bytes()),
    }
}

/// Whether a bare string would pass for a value of another type.
#[inline]
pub fn is_mistakable(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_alphabetic() || matches!(c, 't' | 'T' | 'f' | 'F' | 'i'))
        && spelled_value(text).is_some()
}

/// Appends what a [`Time`] displays as.
#[inline]
pub(crate) fn append_time(out: &mut Vec<u8>, time: Time) {
    let Some((day, millis)) = time.to_date().filter(|(day, _)| day.year() >= 0) else {
        return out.extend_from_slice(time.to_string().as_bytes());
    };
    let (year, seconds, millis) = (day.year() as u32, millis as u32 / 1000, millis as u32 % 1000);
    let mut text = *b"0000-00-00T00:00:00.000";
    let date = [(0, year / 100), (2, year % 100), (5, day.month() as u32), (8, day.day() as u32)];
    let clock = [(11, seconds / 3600), (14, seconds / 60 % 60), (17, seconds % 60), (20, millis / 10)];
    for (at, pair) in date.into_iter().chain(clock) {
        text[at] += (pair / 10) as u8;
        text[at + 1] += (pair % 10) as u8;
    }
    text[22] += (millis % 10) as u8;
    out.extend_from_slice(if millis == 0 { &text[..19] } else { &text });
    out.push(b'Z');
}
