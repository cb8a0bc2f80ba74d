//! JSON's arrays and objects, read from their text so that no digit of a number is lost.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use whilom_core::{Decimal, List, Value};

/// The keys that make an object of one key a value of that type.
pub(crate) const TAGS: [&str; 4] = ["time", "duration", "statement", "node"];
/// A longer object is no tagged value, and is not worth parsing as one.
const LONGEST_TAGGED: usize = 4096;

/// The value of a JSON text, unless it passes a limit. An object is a list of `[key, value]` pairs, unless it is tagged.
pub(crate) fn value(json: &str) -> Option<Value> {
    nested_value(json, List::MAX_DEPTH)
}

fn nested_value(json: &str, depth: usize) -> Option<Value> {
    let item = |raw: &RawValue| nested_value(raw.get(), depth.checked_sub(1)?);
    let items: Option<Vec<_>> = match json.as_bytes().first()? {
        b'[' => serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(item).collect(),
        b'{' => {
            let object: Object = serde_json::from_str(json).ok()?;
            if let Some(value) = object.tagged(json) {
                return Some(value);
            }
            object.0.into_iter().map(|(Key(key), raw)| Value::list([(*key).into(), item(raw)?]).ok()).collect()
        }
        b'-' | b'0'..=b'9' => return json.parse::<Decimal>().ok().map(Value::from),
        _ => return whilom_core::json::value_from_text(json).ok(),
    };
    Value::list(items?).ok()
}

/// An object's values as they are written.
pub(crate) struct Object<'a>(pub Vec<(Key<'a>, &'a RawValue)>);

#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Object<'_> {
    /// The value that it stands for, as `{"duration": 500}` does. `json` is its text.
    pub fn tagged(&self, json: &str) -> Option<Value> {
        let [(Key(tag), _)] = &self.0[..] else { return None };
        let is_tagged = json.len() <= LONGEST_TAGGED && TAGS.contains(&&**tag);
        is_tagged.then(|| whilom_core::json::value_from_text(json).ok())?
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a row such as {\"person\": \"alice\"}")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
