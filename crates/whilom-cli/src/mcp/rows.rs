//! An answer's rows, kept as text while the rest of its document is edited as a tree.
//!
//! Parsing many rows and printing them again would take longer than the goal did.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Answer<'a> {
    #[serde(borrow)]
    rows: &'a RawValue,
}

/// Where a document has its list of rows.
fn place(document: &[u8]) -> Option<Range<usize>> {
    let rows = serde_json::from_slice::<Answer>(document).ok()?.rows.get();
    let start = rows.as_ptr().addr() - document.as_ptr().addr();
    Some(start..start + rows.len())
}

/// Leaves an empty list in the document, and returns the one that it had, with no spaces between its tokens.
pub fn take(document: &mut Vec<u8>) -> Option<String> {
    let place = place(document)?;
    let mut rows = document[place.clone()].to_vec();
    *document = [&document[..place.start], b"[]", &document[place.end..]].concat();
    let (mut is_quoted, mut is_escaped) = (false, false);
    rows.retain(|&byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_quoted || byte != b' '
    });
    String::from_utf8(rows).ok()
}

/// Undoes [`take`].
pub fn put_back(document: &mut String, rows: &str) {
    if let Some(place) = place(document.as_bytes()) {
        document.replace_range(place, rows);
    }
}
