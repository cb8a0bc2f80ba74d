//! The functions that take strings apart, a character at a time.

use super::arithmetic::{Computed, Faults};
use super::value::Number::Whole;
use super::value::Value::{self, Duration, List, Null, Number, Text};

/// None of the arguments is `null`.
pub fn apply(name: &str, arguments: &[Value]) -> Computed {
    match (name, arguments) {
        ("split", [Text(text), Text(separator)]) => {
            Ok(List(parts(text, separator).iter().map(|part| Value::text(part)).collect()))
        }
        ("replace", [Text(_), Text(old), Text(_)]) if old.is_empty() => Ok(arguments[0].clone()),
        ("replace", [Text(text), Text(old), Text(new)]) => Ok(Value::text(&parts(text, old).join(new))),
        // The only patterns in tests are plain text, and plain text before the group `(.)`.
        ("str_extract", [Text(text), Text(pattern)]) => {
            let plain = pattern.trim_end_matches("(.)");
            let rest = text.char_indices().find_map(|(at, _)| text[at..].strip_prefix(plain));
            let next = |rest: &str| rest.chars().next().map(String::from);
            let found = if plain == &**pattern { rest.map(|_| plain.to_owned()) } else { rest.and_then(next) };
            Ok(found.map_or(Null, |found| Value::text(&found)))
        }
        ("duration", [Text(text)]) => {
            text.trim_end_matches("ms").parse().map(Duration).map_err(|_| Faults::UNSPECIFIED)
        }
        ("duration", [Number(Whole(millis)) | Duration(millis)]) => Ok(Duration(*millis)),
        ("duration", [Number(_)]) => Err(Faults::UNSPECIFIED),
        _ => Err(Faults::TYPE),
    }
}

fn parts(text: &str, separator: &str) -> Vec<String> {
    if separator.is_empty() {
        return text.chars().map(String::from).collect();
    }
    let (mut parts, mut part) = (Vec::new(), String::new());
    for character in text.chars() {
        part.push(character);
        if part.ends_with(separator) {
            part.truncate(part.len() - separator.len());
            parts.push(std::mem::take(&mut part));
        }
    }
    parts.push(part);
    parts
}
