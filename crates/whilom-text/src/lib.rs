//! The words by which whilom searches a text. It knows nothing of statements or scores.
//!
//! A text is folded and split into *words*. A word's stem in some [`Language`] is a *term*, and a query matches a text
//! with which it shares a term.
//!
//! ```
//! use whilom_text::{Language, Splitter, query_terms};
//!
//! let mut words = Vec::new();
//! Splitter::default().each_word("Zoë’s CAFÉS", |word| words.push(word.to_owned()));
//! assert_eq!(words, ["zoe's", "cafes"]);
//! assert_eq!(query_terms("the adoption agencies", Language::default()), ["adopt", "agenc"]);
//! ```

mod fold;
mod language;
mod split;

pub use fold::fold;
pub use language::Language;
pub use split::Splitter;

use split::Use;

/// Raised whenever some text comes to have other terms.
const REVISION: u64 = 1;

/// Tells apart the builds that may give one text different terms, so that none reads another's index.
pub const VERSION: [u64; 4] = [
    REVISION,
    char::UNICODE_VERSION.0 as u64,
    unicode_normalization::UNICODE_VERSION.0 as u64,
    unicode_segmentation::UNICODE_VERSION.0,
];

/// The words of a query. Its stop words are left out, unless it has no others.
pub fn query_words(query: &str, language: Language) -> Vec<String> {
    let (mut words, mut stopped) = (Vec::new(), Vec::new());
    Splitter::default().split(query, Use::Query, &mut |word| {
        if language.is_stop_word(word) { &mut stopped } else { &mut words }.push(word.to_owned());
    });
    if words.is_empty() { stopped } else { words }
}

/// The distinct terms of those words, sorted.
pub fn query_terms(query: &str, language: Language) -> Vec<String> {
    let mut terms = Vec::from_iter(query_words(query, language).iter().map(|word| language.stem(word).into_owned()));
    terms.sort_unstable();
    terms.dedup();
    terms
}

#[cfg(test)]
mod tests;
