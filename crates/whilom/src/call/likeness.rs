//! Which strings a mistaken one may have stood for: `Melanie`, `mel` and `melnaie` for `melanie`.

use std::collections::BTreeSet;

/// How many strings are offered.
const MOST_OFFERED: usize = 3;
/// A shorter start of a word says too little about it.
const SHORTEST_START: usize = 3;
/// One edit is allowed for each so many characters, so `bob` is not near `rob`.
const CHARACTERS_AN_EDIT: usize = 4;
/// A string with more extra words than this is no longer another name for the same thing.
const MOST_EXTRA_WORDS: usize = 3;

/// How a string is like another, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// Word for word, or with a few edits.
    Whole,
    /// One has all the words of the other, and a few more.
    Part,
    /// The same with many more, as a sentence has.
    Mention,
}

/// The strings nearest to one, among those that it has been shown.
pub(crate) struct Nearest {
    sought: String,
    digits: String,
    /// Each with its number of edits from the sought one.
    best: BTreeSet<(Likeness, usize, String)>,
}

impl Nearest {
    pub fn new(sought: &str) -> Self {
        Self { sought: folded(sought), digits: digits(sought).collect(), best: BTreeSet::new() }
    }

    pub fn consider(&mut self, stored: &str) {
        let other = folded(stored);
        let Some(likeness) = self.likeness(&other) else { return };
        self.best.insert((likeness, strsim::osa_distance(&self.sought, &other), stored.into()));
        if self.best.len() > MOST_OFFERED {
            self.best.pop_last();
        }
    }

    /// The nearest first. A sentence that has the word is left out if the word itself is there.
    pub fn finish(self) -> Vec<String> {
        let closest = self.best.first().map(|best| best.0);
        self.best.into_iter().filter(|found| Some(found.0) == closest).map(|found| found.2).collect()
    }

    fn likeness(&self, other: &str) -> Option<Likeness> {
        let own = &*self.sought;
        // Numbered names, such as `user17` and `user18`, are different on purpose.
        let has_other_number =
            !self.digits.is_empty() && digits(other).next().is_some() && !digits(other).eq(self.digits.chars());
        if own.is_empty() || other.is_empty() || has_other_number {
            return None;
        } else if is_slip(own, other) {
            return Some(Likeness::Whole);
        }
        let has_words_of = |all: &str, some: &str, matches: fn(&str, &str) -> bool| {
            some.split(' ').all(|word| all.split(' ').any(|own| matches(word, own)))
        };
        let words = [own, other].map(|text| text.split(' ').count());
        if has_words_of(other, own, are_alike) && has_words_of(own, other, are_alike) {
            Some(Likeness::Whole)
        } else if has_words_of(other, own, stands_for) || has_words_of(own, other, stands_for) {
            Some(if words[0].abs_diff(words[1]) > MOST_EXTRA_WORDS { Likeness::Mention } else { Likeness::Part })
        } else {
            None
        }
    }
}

/// Whether a word may stand for one among many. Most texts have a short word that starts it, as `can` does `canyon`.
pub(super) fn stands_for(word: &str, among_many: &str) -> bool {
    3 * among_many.len() >= 2 * word.len() && are_alike(word, among_many)
}

/// The words of a text in lower case, with one space between them.
fn folded(text: &str) -> String {
    let mut plain = String::new();
    whilom_text::fold(text, &mut plain);
    Vec::from_iter(plain.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())).join(" ")
}

fn digits(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(char::is_ascii_digit)
}

/// Whether a few edits make one text of the other.
fn is_slip(a: &str, b: &str) -> bool {
    let [own, other] = [a, b].map(|text| text.chars().count());
    let most = own.min(other) / CHARACTERS_AN_EDIT;
    // Each edit brings in at most one character that the text lacked, which is far cheaper to count.
    let is_possible = || own.abs_diff(other) <= most && b.chars().filter(|c| !a.contains(*c)).nth(most).is_none();
    a == b || (most > 0 && is_possible() && strsim::osa_distance(a, b) <= most)
}

/// Whether one word starts the other, or they differ only in an ending, as `agency` and `agencies` do, or by a slip.
pub(super) fn are_alike(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return false;
    }
    let shorter = a.chars().count().min(b.chars().count());
    let unshared = usize::from(shared > SHORTEST_START);
    (shared >= SHORTEST_START && shared + unshared >= shorter) || is_slip(a, b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_near_and_other_names_are_not() {
        let stored = ["melanie", "agencies", "rob", "user18", "New York", "zoë b", "Melanie paints", "café", "", "?"];
        let sentences = ["Yes we can", "She paints the sky when it is dark"];
        let cases: [(&str, &[&str]); 15] = [
            ("canyon", &[]),
            ("sky", &["She paints the sky when it is dark"]),
            ("mel", &["melanie"]),
            ("MELANIE", &["melanie"]),
            ("melnaie", &["melanie"]),
            ("agency", &["agencies"]),
            ("adoption agency", &["agencies"]),
            ("new_york", &["New York"]),
            ("painting", &["Melanie paints"]),
            ("cafe", &["café"]),
            ("Zoe", &["zoë b"]),
            ("bob", &[]),
            ("user17", &[]),
            ("me", &[]),
            ("!", &[]),
        ];
        for (sought, expected) in cases {
            let mut nearest = Nearest::new(sought);
            stored.iter().chain(&sentences).for_each(|text| nearest.consider(text));
            assert_eq!(nearest.finish(), expected, "{sought}");
        }
    }
}
