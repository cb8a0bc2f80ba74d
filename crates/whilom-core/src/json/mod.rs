//! The JSON of values and times, which is the same on every surface.

mod line;
mod value;

use serde::{Serialize, Serializer};

pub use line::{append, to_line, write_line};
/// A JSON document.
pub use serde_json::Value as Json;
pub use value::{node_from_text, value_from_json, value_from_text};

/// Anything that has a form in JSON, as a tree.
pub fn to_json(document: &(impl Serialize + ?Sized)) -> Json {
    serde_json::to_value(document).unwrap_or_default()
}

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
