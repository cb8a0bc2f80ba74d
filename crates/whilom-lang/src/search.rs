//! `search(Query, S, Score)`, and what programs say about searching.
//!
//! The literal is an atom of a relation that the store computes, and whose first column must have a value.

use whilom_core::Place;
use whilom_text::Language;

use crate::split_as_of;

/// That relation's name. No text can spell it, so a user's own `search` is another relation.
pub const SEARCH: &str = "#search";

/// What stands for every relation after `searchable`.
pub const EVERY_RELATION: &str = "_";

/// Whether a name is [`SEARCH`], in any transaction.
#[inline]
pub fn is_search(relation: &str) -> bool {
    relation.starts_with(SEARCH) && split_as_of(relation).map_or(relation, |(plain, _)| plain) == SEARCH
}

/// A relation's name as a text would have it.
pub fn as_written(relation: &str) -> &str {
    if is_search(relation) { &relation[1..] } else { relation }
}

/// The `searchable` and `language` statements of a program.
#[derive(Clone, Debug, Default)]
pub struct SearchSettings {
    /// The relations to index, which may be [`EVERY_RELATION`].
    pub searchable: Vec<(whilom_core::Name, Place)>,
    /// The language of the store's words. Once checked, all that any program names are the same.
    pub languages: Vec<(Language, Place)>,
}
