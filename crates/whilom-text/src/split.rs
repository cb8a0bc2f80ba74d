//! Splitting a text into words.

use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use crate::fold::fold;

/// A longer word counts by its start. That has room for a SHA-256 in hexadecimal.
const MOST_WORD_BYTES: usize = 64;

/// The syllables of Hangul.
const KOREAN: std::ops::RangeInclusive<char> = '\u{AC00}'..='\u{D7A3}';

/// What a text is split for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Statement,
    Query,
}

/// Splits texts into folded words. It keeps its memory from one text to the next.
#[derive(Default)]
pub struct Splitter {
    folded: String,
}

impl Splitter {
    /// Visits the words of a text that is to be searched. None is empty, or has a control character.
    pub fn each_word(&mut self, text: &str, mut visit: impl FnMut(&str)) {
        self.split(text, Use::Statement, &mut visit);
    }

    pub(crate) fn split(&mut self, text: &str, purpose: Use, visit: &mut dyn FnMut(&str)) {
        fold(text, &mut self.folded);
        let (mut rest, is_ascii) = (&self.folded[..], self.folded.is_ascii());
        while !rest.is_empty() {
            let start = if is_ascii { None } else { rest.find(is_unspaced) };
            let (spaced, after) = rest.split_at(start.unwrap_or(rest.len()));
            spaced_words(spaced, visit);
            let run;
            (run, rest) = after.split_at(after.find(|own| !is_unspaced(own)).unwrap_or(after.len()));
            bigrams(run, purpose == Use::Statement || !is_one_word(run, &self.folded), visit);
        }
    }
}

/// Unicode's rules would keep `works_at` whole, and names of relations are written so.
fn spaced_words(text: &str, visit: &mut dyn FnMut(&str)) {
    for word in text.split('_').flat_map(str::unicode_words) {
        // Unicode's rules attach a stray vowel mark to whatever is before it, even a space.
        let word = word.trim_start_matches(|own: char| !own.is_alphanumeric());
        if !word.is_empty() {
            visit(&word[..word.floor_char_boundary(MOST_WORD_BYTES)]);
        }
    }
}

/// Whether a run of a query is taken for one word of two characters, so that neither is sought alone. Two Korean
/// syllables among other words are as likely to be a noun and its particle.
fn is_one_word(run: &str, query: &str) -> bool {
    let is_korean = run.contains(|own| KOREAN.contains(&own));
    run.chars().count() == 2 && run.chars().all(may_be_a_word) && (!is_korean || run == query.trim())
}

/// Visits each two characters in a row. One ideograph or syllable may be a whole word, so `with_singles` it visits each
/// of those too.
fn bigrams(run: &str, with_singles: bool, visit: &mut dyn FnMut(&str)) {
    for (start, first) in run.char_indices() {
        let end = start + first.len_utf8();
        if first.len_utf8() == run.len() || (with_singles && may_be_a_word(first)) {
            visit(&run[start..end]);
        }
        if let Some(second) = run[end..].chars().next() {
            visit(&run[start..end + second.len_utf8()]);
        }
    }
}

/// Whether it is a Chinese ideograph or a Korean syllable.
fn may_be_a_word(own: char) -> bool {
    KOREAN.contains(&own)
        || matches!(own, '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// Whether it is a letter of a script that puts no space after each word.
fn is_unspaced(own: char) -> bool {
    // Thai and Lao, Myanmar, Khmer, the marks that repeat an ideograph, and kana.
    let is_of_script = matches!(
        own,
        '\u{E00}'..='\u{EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30FF}'
    );
    (is_of_script || may_be_a_word(own)) && (own.is_alphanumeric() || is_combining_mark(own))
}
