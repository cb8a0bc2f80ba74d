//! A call's arguments as an object, with no number rounded.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use whilom::Result;
use whilom::output::Json;
use whilom_core::json::{NUMBER_TAG, tag_long_numbers};

use crate::Object;
use crate::arguments::refuse;

/// Reads the text of a JSON object. No bytes stand for no arguments, and a `null` for one that is left out.
pub(super) fn arguments(text: &[u8]) -> Result<Object> {
    if text.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    let tagged = tag_long_numbers(text, NUMBER_TAG);
    let mut arguments: Object = serde_json::from_slice(&tagged).map_err(|error| {
        refuse(format!("the arguments are not a JSON object ({error}): write one such as {{\"text\": \"job(P, C)\"}}"))
    })?;
    arguments.retain(|_, json| !json.is_null());
    if let (Cow::Owned(_), Some(Json::Object(meta))) = (&tagged, arguments.get_mut("meta")) {
        keep_as_written(meta, text);
    }
    Ok(arguments)
}

/// Metadata is text, so a long number in it keeps its own spelling.
fn keep_as_written(meta: &mut Object, text: &[u8]) {
    let fields = |text| serde_json::from_slice::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    for (key, written) in fields(fields(text).get("meta").map_or("", |meta| meta.get()).as_bytes()) {
        if let Cow::Owned(_) = tag_long_numbers(written.get().as_bytes(), NUMBER_TAG) {
            meta.insert(key, written.get().into());
        }
    }
}
