//! Finds values in texts: as whole words, to take them out, or more loosely, to say that they may remain.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match};
use whilom_core::{Error, ErrorCode, Result, Value};

/// What stands in a text where a value was.
const MARK: &str = "[erased]";

/// A value that is this long is not in a longer word by chance.
const TELLING_BYTES: usize = 5;

/// A search for some values, in any of their spellings.
pub struct Mentions {
    finder: AhoCorasick,
    /// The value of each of the finder's patterns.
    values: Vec<Value>,
    is_loose: bool,
}

impl Mentions {
    /// Finds a value only where it stands whole, and so is surely that value.
    pub fn new(values: Vec<Value>) -> Result<Self> {
        Self::build(values, false)
    }

    /// Also finds it in other letter case and, unless it is short, inside a longer word.
    pub fn loose(values: Vec<Value>) -> Result<Self> {
        Self::build(values, true)
    }

    fn build(values: Vec<Value>, is_loose: bool) -> Result<Self> {
        let each = |value: Value| spellings(&value).into_iter().map(move |spelling| (spelling, value.clone()));
        let (spellings, values): (Vec<_>, _) = values.into_iter().flat_map(each).unzip();
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(is_loose)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(spellings);
        let finder = finder.map_err(|error| Error::new(ErrorCode::Limit, format!("too much to look for: {error}")))?;
        Ok(Self { finder, values, is_loose })
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether a text has any of the values, whole or not. It is quick, and most texts have none.
    pub fn may_be_in(&self, text: &str) -> bool {
        !self.is_empty() && self.finder.is_match(text)
    }

    /// The values that any of the texts has.
    pub fn values_in(&self, texts: &[&str]) -> BTreeSet<&Value> {
        texts.iter().flat_map(|text| self.find(text)).map(|(value, _)| value).collect()
    }

    /// A text with a mark in the place of each value.
    pub fn redact(&self, text: &str) -> String {
        let mut ranges: Vec<_> = self.find(text).map(|(_, range)| range).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut redacted, mut copied) = (String::new(), 0);
        for range in ranges {
            if range.start >= copied {
                redacted.extend([&text[copied..range.start], MARK]);
            }
            copied = copied.max(range.end);
        }
        redacted + &text[copied..]
    }

    fn find<'a>(&'a self, text: &str) -> impl Iterator<Item = (&'a Value, Range<usize>)> {
        let counts = move |hit: &Match| (self.is_loose && hit.len() >= TELLING_BYTES) || is_whole(text, hit.range());
        let hits = self.finder.find_overlapping_iter(text).filter(counts);
        hits.map(|hit| (&self.values[hit.pattern().as_usize()], hit.range()))
    }
}

/// A string is bare in most texts, and has its escapes in a script, between either kind of quotes.
fn spellings(value: &Value) -> BTreeSet<String> {
    let written = value.to_string();
    let mut spellings = match value {
        Value::String(bare) => {
            let escaped = &written[1..written.len() - 1];
            BTreeSet::from([bare.to_string(), escaped.replace("\\\"", "\"").replace('\'', "\\'"), escaped.into()])
        }
        Value::Time(time) => BTreeSet::from([time.to_string(), time.short(), written]),
        _ => BTreeSet::from([written]),
    };
    spellings.remove("");
    spellings
}

/// Whether a part of a text is not a piece of a longer word, number or address.
fn is_whole(text: &str, part: Range<usize>) -> bool {
    let (before, part, after) = (&text[..part.start], &text[part.clone()], &text[part.end..]);
    let is_address = part.contains('@');
    let follows_escape = ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape));
    (follows_escape || !goes_on(part.chars().next(), before.chars().rev(), is_address))
        && !goes_on(part.chars().next_back(), after.chars(), is_address)
}

/// Whether what lies `beyond` the character at one end of a value belongs to the same word.
fn goes_on(end: Option<char>, mut beyond: impl Iterator<Item = char>, is_address: bool) -> bool {
    // Scripts without case, such as Chinese, may have no spaces, so a value there counts wherever it is.
    let is_in_word = |c: char| c.is_lowercase() || c.is_uppercase() || c.is_numeric();
    match (end.filter(|&end| is_in_word(end)), beyond.next(), beyond.next()) {
        (Some(_), Some('.' | '+' | '_'), Some(next)) if is_address => is_in_word(next),
        (Some(end), Some('.'), Some(next)) => end.is_numeric() && next.is_numeric(),
        (Some(_), Some(next), _) => is_in_word(next),
        _ => false,
    }
}
