//! What differs from one language to another: stems and stop words.

use std::borrow::Cow;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};

/// Listed here, since another crate of the same build may turn on more of the library's.
const STEMMED: [Algorithm; 20] = {
    use Algorithm::*;
    [
        Arabic, Czech, Danish, Dutch, English, Finnish, French, German, Hindi, Hungarian, Indonesian, Italian,
        Norwegian, Polish, Portuguese, Romanian, Russian, Spanish, Swedish, Turkish,
    ]
};

/// The words of a question that say nothing of what it is about.
const ENGLISH_STOP_WORDS: &str = "a about an and any are as at be been but by could did do does for from had has have \
    he her him his how i if in into is it its me my of on or our she should some such that the their them then there \
    these they this to was we were what when where which who whom whose why with would you your";

/// The language whose rules take a word to its stem. The default is English.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Language(Option<Algorithm>);

impl Default for Language {
    fn default() -> Self {
        Self(Some(Algorithm::English))
    }
}

impl Language {
    /// Every language. The last, `none`, leaves words as they are.
    pub fn all() -> impl Iterator<Item = Self> {
        STEMMED.into_iter().map(Some).chain([None]).map(Self)
    }

    /// The one that has this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|language| language.name() == name)
    }

    /// Its name in English, in lower case.
    pub fn name(self) -> &'static str {
        self.0.map_or("none", Algorithm::name)
    }

    /// The term of a word from a [`Splitter`](crate::Splitter). It is never empty.
    pub fn stem(self, word: &str) -> Cow<'_, str> {
        let stem = self.0.map(|algorithm| Stemmer::new(algorithm).stem(word));
        stem.filter(|stem| !stem.is_empty()).unwrap_or(Cow::Borrowed(word))
    }

    pub(crate) fn is_stop_word(self, word: &str) -> bool {
        static ENGLISH: LazyLock<Vec<&str>> = LazyLock::new(|| ENGLISH_STOP_WORDS.split(' ').collect());
        self == Self::default() && ENGLISH.contains(&word)
    }
}
