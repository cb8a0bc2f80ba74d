//! Functions that make strings.

use super::{Fault, Outcome, lists};
use crate::Value;
use crate::list::ITEM_BYTES;

pub(super) fn string(text: &str) -> Outcome {
    if text.len() > Value::MAX_BYTES { Err(Fault::TooLong) } else { Ok(text.into()) }
}

pub(super) fn concat(parts: &[Value]) -> Outcome {
    let bytes = parts.iter().map(|part| part.as_str().map(str::len)).sum::<Option<usize>>().ok_or(Fault::WrongType)?;
    if bytes > Value::MAX_BYTES {
        return Err(Fault::TooLong);
    }
    let mut joined = String::with_capacity(bytes);
    joined.extend(parts.iter().filter_map(Value::as_str));
    Ok(joined.into())
}

/// With no separator, each character is a part.
pub(super) fn split(text: &str, separator: &str) -> Outcome {
    let parts = || text.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    let mut bytes = 0;
    for part in parts() {
        bytes += ITEM_BYTES + part.len();
        if bytes > Value::MAX_BYTES {
            return Err(Fault::ListTooLarge);
        }
    }
    lists::list(parts().map(Value::from))
}

/// An empty `old` occurs nowhere, as in SQL.
pub(super) fn replace(text: &str, old: &str, new: &str) -> Outcome {
    if old.is_empty() {
        return Ok(text.into());
    }
    let growth = new.len().checked_sub(old.len()).map_or(0, |more| more.saturating_mul(text.matches(old).count()));
    if growth.saturating_add(text.len()) > Value::MAX_BYTES {
        return Err(Fault::TooLong);
    }
    Ok(text.replace(old, new).into())
}

/// Counts characters from 0, and stops at the end of the text.
pub(super) fn substr(text: &str, start: &Value, length: &Value) -> Outcome {
    let offset = |text: &str, characters: &Value| match characters {
        Value::Int(count @ 0..) => {
            let found = usize::try_from(*count).ok().and_then(|count| text.char_indices().nth(count));
            Ok(found.map_or(text.len(), |(offset, _)| offset))
        }
        _ => Err(Fault::WrongType),
    };
    let rest = &text[offset(text, start)?..];
    string(&rest[..offset(rest, length)?])
}

/// The least string after all that start with `prefix`. There is none if no character of it has a successor.
pub(super) fn past_prefix(prefix: &str) -> Outcome {
    let raised = |(at, own): (usize, char)| Some(format!("{}{}", &prefix[..at], (own..=char::MAX).nth(1)?));
    string(&prefix.char_indices().rev().find_map(raised).ok_or(Fault::NotFinite)?)
}
