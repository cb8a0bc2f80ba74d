//! Keeps a CSV cell from becoming a spreadsheet formula or a terminal escape, and restores it on import.
//!
//! An apostrophe goes before a formula. A text that an apostrophe cannot make harmless is an apostrophe and a JSON
//! string. A text that already looks like either gets one more apostrophe, so every text comes back.

use std::borrow::Cow;

use whilom_core::is_unprintable;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The cell that stands for `null` where an empty one will not do, since a line of empty cells is no row.
pub const NULL_CELL: &str = "'null";
/// What a pair of quotes with nothing between them is kept as, to tell it from an empty cell.
pub(crate) const EMPTY_STRING: &str = "'\"\"";

/// The cell that stands for `text`.
pub fn escape(text: &str) -> Cow<'_, str> {
    if acts_on_terminal(text) || hides_formula(text) {
        as_literal(text).into()
    } else if needs_apostrophe(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The cell that stands for `text` and can be read as nothing but a string.
pub fn as_literal(text: &str) -> String {
    format!("'{}", whilom_core::json::to_line(text).replace(';', "\\u003b"))
}

/// A cell without the apostrophe that [`escape`] would have put before it.
pub(super) fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(cell)
}

/// The text of a JSON string, which is what follows the apostrophe of [`as_literal`].
pub(super) fn literal(text: &str) -> Option<String> {
    text.starts_with('"').then(|| serde_json::from_str(text).ok())?
}

/// A carriage return that ends no line lets what follows overwrite what came before.
fn acts_on_terminal(text: &str) -> bool {
    let acts = |(at, c)| is_unprintable(c) && !matches!(c, '\n' | '\t') && !text[at..].starts_with("\r\n");
    text.char_indices().any(acts)
}

/// A spreadsheet that expects semicolons or tabs does not see the quotes, and starts a cell inside this one.
fn hides_formula(text: &str) -> bool {
    // A sign and a space start an item of a list.
    let is_formula =
        |part: &str| part.starts_with(FORMULA_STARTS) && !part.starts_with("- ") && !part.starts_with("+ ");
    text.split([';', '\t', '\n']).skip(1).any(|part| is_formula(part.trim_start_matches('"')))
}

fn needs_apostrophe(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula = bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(FORMULA_STARTS);
    is_formula || (bare.len() < text.len() && (bare == "null" || literal(bare).is_some()))
}
