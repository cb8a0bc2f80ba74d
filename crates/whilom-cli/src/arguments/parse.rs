//! The values of options.

use whilom::Value;
pub use whilom::request::words::{Instant, as_of, bytes, delimiter, instant, when};

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write a name, = and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn param(text: &str) -> Result<(String, Value), String> {
    let (name, json) = pair(text.trim_start_matches('$'))?;
    Ok((name, whilom::output::value_from_text(&json).map_err(|error| error.message.clone())?))
}
