//! Turning the texts of some statements into a list of postings for each term.

use foldhash::HashMap;
use whilom_core::{Charge, Guard, Result};
use whilom_text::{Language, Splitter};

use super::postings::Posting;

/// The term that every statement has once. Its postings count the statements and give their lengths.
pub const EVERY: &str = "";

/// A batch is full at this size, or at a quarter of the memory budget.
const MOST_BYTES: usize = if cfg!(test) { 2 << 10 } else { 64 << 20 };

/// About what a word or a term takes in a map.
const ENTRY_BYTES: usize = 96;

/// The postings of as many statements as fit in memory at once.
pub struct Batch<'g> {
    language: Language,
    splitter: Splitter,
    /// The position in `lists` of each word's term, so that a word is stemmed only once.
    words: HashMap<Box<str>, usize>,
    terms: HashMap<Box<str>, usize>,
    lists: Vec<Vec<Posting>>,
    /// The positions of the terms of the text that is being added.
    found: Vec<usize>,
    postings: usize,
    guard: &'g Guard,
    charge: Charge<'g>,
}

impl<'g> Batch<'g> {
    pub fn new(language: Language, guard: &'g Guard) -> Self {
        let (splitter, words, terms, lists, found) = Default::default();
        Self { language, splitter, words, terms, lists, found, postings: 0, guard, charge: guard.no_charge() }
    }

    /// Adds a statement that it does not have yet, and says whether it is now full.
    pub fn add(&mut self, id: u64, text: &str) -> Result<bool> {
        let Self { language, splitter, words, terms, lists, found, .. } = self;
        if lists.is_empty() {
            terms.insert(EVERY.into(), 0);
            lists.push(Vec::new());
        }
        found.clear();
        splitter.each_word(text, |word| {
            found.push(words.get(word).copied().unwrap_or_else(|| {
                let at = *terms.entry(language.stem(word).into()).or_insert(lists.len());
                lists.resize_with(terms.len(), Vec::new);
                words.insert(word.into(), at);
                at
            }));
        });
        let length = u32::try_from(found.len()).unwrap_or(u32::MAX);
        for &at in found.iter().chain([&0]) {
            match lists[at].last_mut() {
                Some(last) if last.id == id => last.count += 1,
                _ => {
                    lists[at].push(Posting { id, count: 1, length });
                    self.postings += 1;
                }
            }
        }
        let bytes = self.postings * size_of::<Posting>() * 3 / 2 + (words.len() + terms.len()) * ENTRY_BYTES;
        self.charge.set(bytes)?;
        Ok(bytes > MOST_BYTES || !self.guard.memory.has_room_for(4 * bytes))
    }

    /// Empties it, and returns each term with its postings, in order of term.
    pub fn take(&mut self) -> Vec<(Box<str>, Vec<Posting>)> {
        let mut all = Vec::from_iter(self.terms.drain().map(|(term, at)| (term, std::mem::take(&mut self.lists[at]))));
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.words.clear();
        self.lists.clear();
        self.postings = 0;
        all
    }
}
