//! Long numbers on their way through the tree of a reply, which would round them.

use std::borrow::Cow;

use whilom::output::Json;
use whilom::{Decimal, Error, ErrorCode, Result};
use whilom_core::json::tag_long_numbers;

/// No document of whilom's has this key.
const TAG: &str = r"\u0000number";

/// The tree of a reply, in which each long number is set aside as text.
pub fn tree(text: &[u8]) -> Result<Json> {
    serde_json::from_slice(&tag_long_numbers(text, TAG)).map_err(|error| Error::new(ErrorCode::Io, error.to_string()))
}

/// The text of such a tree, with its numbers back in their places.
pub fn restored(text: &str) -> Cow<'_, str> {
    let opening = format!(r#"{{"{TAG}":""#);
    let Some((before, rest)) = text.split_once(&opening) else { return text.into() };
    let restore = |piece: &'_ str| match piece.split_once(r#""}"#) {
        Some((number, after)) if number.parse::<Decimal>().is_ok_and(|own| own.to_string() == number) => {
            [number, after].concat()
        }
        _ => [&opening, piece].concat(),
    };
    rest.split(&opening).map(restore).fold(before.to_owned(), |all, piece| all + &piece).into()
}
