//! Values as bare text, without the cost of `fmt` for the common ones.

use whilom_core::{Time, Value};
use whilom_import::spelled_value;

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
    match text.as_bytes() {
        b"null" | [b'[', .., b']'] => true,
        _ => {
            text.starts_with(|c: char| !c.is_alphabetic() || matches!(c, 't' | 'T' | 'f' | 'F' | 'i'))
                && spelled_value(text).is_some()
        }
    }
}

/// Appends what a [`Time`] displays as.
#[inline]
pub(crate) fn append_time(out: &mut Vec<u8>, time: Time) {
    time.with_text(|text| out.extend_from_slice(text.as_bytes()));
}
