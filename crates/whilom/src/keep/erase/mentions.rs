//! Finds values as whole words of a text.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use whilom_core::{Error, ErrorCode, Result, Value};

/// What stands in a text where a value was.
const MARK: &str = "[erased]";

/// A search for some values, in any of their spellings.
pub struct Mentions {
    finder: AhoCorasick,
    /// The value of each of the finder's patterns.
    values: Vec<Value>,
}

impl Mentions {
    pub fn new(values: Vec<Value>) -> Result<Self> {
        let each = |value: Value| spellings(&value).into_iter().map(move |spelling| (spelling, value.clone()));
        let (spellings, values): (Vec<_>, _) = values.into_iter().flat_map(each).unzip();
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(spellings);
        let finder = finder.map_err(|error| Error::new(ErrorCode::Limit, format!("too much to look for: {error}")))?;
        Ok(Self { finder, values })
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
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
        let hits = self.finder.find_overlapping_iter(text).filter(|hit| is_whole(text.as_bytes(), hit.range()));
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

/// Whether a part of a text is not a piece of a longer word or number.
fn is_whole(text: &[u8], part: Range<usize>) -> bool {
    let joins =
        |at: usize| at > 0 && text.get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let follows_escape = matches!(text[..part.start], [.., b'\\', b'n' | b'r' | b't']);
    (follows_escape || !joins(part.start)) && !joins(part.end)
}
