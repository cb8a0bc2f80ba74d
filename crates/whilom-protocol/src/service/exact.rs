//! A call's arguments as an object, with no integer rounded.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use whilom::Result;
use whilom::output::{Json, value_from_text};

use crate::Object;
use crate::arguments::refuse;

/// Reads the text of a JSON object. No bytes stand for no arguments, and a `null` for one that is left out.
pub(super) fn arguments(text: &[u8]) -> Result<Object> {
    if text.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    let mut arguments: Object = serde_json::from_slice(text).map_err(|error| {
        refuse(format!("the arguments are not a JSON object ({error}): write one such as {{\"text\": \"job(P, C)\"}}"))
    })?;
    arguments.retain(|_, json| !json.is_null());
    if arguments.values().any(has_float) {
        undo_rounding(&mut arguments, text)?;
    }
    Ok(arguments)
}

fn has_float(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_float),
        Json::Object(fields) => fields.values().any(has_float),
        _ => json.is_f64(),
    }
}

/// An integer beyond 64 bits has been read as a float, and only its own text can tell. As a value it is refused, and
/// as metadata it keeps its digits.
fn undo_rounding(arguments: &mut Object, text: &[u8]) -> Result<()> {
    let fields = |text| serde_json::from_slice::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    let raw = fields(text);
    let text_of = |name| raw.get(name).map_or("", |argument| argument.get());
    for (key, text) in fields(text_of("meta").as_bytes()) {
        if has_float(&arguments["meta"][&key]) {
            arguments["meta"][&key] = text.get().into();
        }
    }
    let (params, values) = (fields(text_of("params").as_bytes()), serde_json::from_str(text_of("values")));
    let value = raw.get("value").copied().filter(|_| arguments.contains_key("value"));
    let mut values = params.into_values().chain(value).chain::<Vec<_>>(values.unwrap_or_default());
    values.try_for_each(|value| value_from_text(value.get()).map(drop))
}
