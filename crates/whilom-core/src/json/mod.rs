//! The JSON of values and times, which is the same on every surface.

mod line;
mod tree;
mod value;

use serde::{Serialize, Serializer};

pub use line::{append, to_line, write_line};
/// A JSON document.
pub use serde_json::Value as Json;
pub use tree::{NUMBER_TAG, parse, tag_long_numbers, to_json};
pub use value::{node_from_text, value_from_json, value_from_text};

/// Whether a field is empty, zero or false, for `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}

/// Writes named items as an object, for `serialize_with`.
pub fn as_object<K: Serialize, V: Serialize, S: Serializer>(
    items: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(items.iter().map(|(name, item)| (name, item)))
}
