//! Keeps a CSV cell from becoming a spreadsheet formula or a terminal escape, and restores it on import.
//!
//! An apostrophe goes before a formula. A text with control characters is an apostrophe and a JSON string. A text
//! that already looks like either gets one more apostrophe, so every text comes back.

use std::borrow::Cow;

use super::reading::Cell;

/// The cell that stands for `text`.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if text.chars().any(|c| c.is_control() && !matches!(c, '\n' | '\r' | '\t')) {
        as_literal(text).into()
    } else if needs_apostrophe(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The cell that stands for `text` and can be read as nothing but a string.
pub(crate) fn as_literal(text: &str) -> String {
    format!("'{}", crate::output::to_line(&text.into()))
}

/// A cell without its escape.
#[inline]
pub(super) fn unescape(cell: &str) -> Cell<'_> {
    let Some(rest) = cell.strip_prefix('\'') else { return Cell::Open(cell) };
    literal(rest).map_or_else(|| Cell::Open(if needs_apostrophe(rest) { rest } else { cell }), Cell::Literal)
}

fn literal(text: &str) -> Option<String> {
    text.starts_with('"').then(|| serde_json::from_str(text).ok())?
}

fn needs_apostrophe(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula =
        bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    is_formula || (bare.len() < text.len() && literal(bare).is_some())
}
