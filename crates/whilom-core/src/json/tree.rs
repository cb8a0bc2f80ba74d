//! JSON as a tree that rounds no number.
//!
//! `serde_json`'s tree holds a number as 64 bits or a float. Its feature for longer ones would change how every other
//! crate in a program reads JSON. So here a longer number is an object, `{"number": "12345678901234567.89"}`.

use std::borrow::Cow;
use std::io::Write;

use serde::Serialize;

use super::{Json, append};
use crate::{Decimal, Value};

/// The key under which a tree has the text of a long number.
pub const NUMBER_TAG: &str = "number";

/// Anything that has a form in JSON, as a tree. A number that a float would round is `{"number": "its digits"}`.
pub fn to_json(document: &(impl Serialize + ?Sized)) -> Json {
    let mut text = Vec::new();
    append(&mut text, document);
    parse(&text).unwrap_or_default()
}

/// The tree of a text, as [`to_json`] would make it.
pub fn parse(text: &[u8]) -> serde_json::Result<Json> {
    serde_json::from_slice(&tag_long_numbers(text, NUMBER_TAG))
}

/// A JSON text with `{"tag": "digits"}` in the place of each number that a tree would round. `tag` is as JSON spells it.
pub fn tag_long_numbers<'t>(text: &'t [u8], tag: &str) -> Cow<'t, [u8]> {
    let (mut tagged, mut copied, mut at, mut is_in_string) = (Vec::new(), 0, 0, false);
    while let Some(byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => at += 1,
            b'-' | b'0'..=b'9' if !is_in_string => {
                at += text[at..]
                    .iter()
                    .take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                    .count();
                if at - start > 15
                    && let Ok(number) = str::from_utf8(&text[start..at])
                    && is_rounded(number)
                {
                    tagged.extend_from_slice(&text[copied..start]);
                    _ = write!(tagged, r#"{{"{tag}":"{number}"}}"#);
                    copied = at;
                }
            }
            _ => {}
        }
    }
    if copied == 0 { text.into() } else { [&tagged, &text[copied..]].concat().into() }
}

/// What is no number is left for the parser to refuse.
fn is_rounded(number: &str) -> bool {
    match serde_json::from_str::<serde_json::Number>(number) {
        // A float may spell a long integer, but would not print as one.
        Ok(read) if read.is_f64() && !number.contains(['.', 'e', 'E']) => true,
        Ok(read) if read.is_f64() => {
            read.as_f64().and_then(Value::number) != number.parse::<Decimal>().ok().map(Value::from)
        }
        _ => false,
    }
}
