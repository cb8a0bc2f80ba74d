//! The JSON of values, times, errors and warnings, which is the same on every surface.

mod line;
mod messages;
mod value;

pub use line::{append, to_line, write_line};
/// A JSON document.
pub use serde_json::Value as Json;
pub use value::{node_from_text, value_from_json, value_from_text};
#[cfg(feature = "schema")]
pub(crate) use {
    messages::{ErrorJson, WarningJson},
    value::ValueJson,
};

/// Anything that has a form in JSON, as a tree.
pub fn to_json(document: &(impl serde::Serialize + ?Sized)) -> Json {
    serde_json::to_value(document).unwrap_or_default()
}

/// Whether a field is empty, zero or false, for `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}
