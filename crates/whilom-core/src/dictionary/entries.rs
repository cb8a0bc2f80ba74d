//! The dictionary's values, by number.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::word::{Form, Place, Word, WordBytes};
use crate::{Type, Value};

/// The first so many entries are kept as values, which is all that a small call meets.
const PLAIN: usize = if cfg!(test) { 8 } else { 1024 };

/// How many words become values together.
const PAGE: usize = if cfg!(test) { 4 } else { 128 };

/// A longer string gets an allocation of its own, which costs little beside its bytes, and can be shared.
const LONGEST_JOINED: usize = 256;

/// Values in the order in which they came.
///
/// All but the first few are words, which need no allocation each. Most are only ever joined on, and stay so. A caller
/// that computes with one borrows it as a [`Value`], and for that its page of words is unpacked, once.
#[derive(Default)]
pub(super) struct Entries {
    plain: Vec<Value>,
    words: Vec<WordBytes>,
    /// The strings that are too long for a word, joined.
    texts: String,
    others: Vec<Value>,
    pages: Vec<OnceLock<Vec<Value>>>,
    /// What the pages fill, and what all values own.
    heap_bytes: AtomicUsize,
}

impl Entries {
    #[inline]
    pub fn len(&self) -> usize {
        self.plain.len() + self.words.len()
    }

    pub fn reserve(&mut self, more: usize) {
        self.words.reserve((self.len() + more).saturating_sub(PLAIN + self.words.len()));
    }

    /// Adds a value, which `make` gives if its form will not do.
    #[inline(always)]
    pub fn push(&mut self, form: Form, make: impl FnOnce() -> Value) {
        let word = match form {
            _ if self.plain.len() < PLAIN => {
                self.plain.reserve(if self.plain.is_empty() { 8 } else { 1 });
                *self.heap_bytes.get_mut() += owned_bytes(self.plain.push_mut(make()));
                return;
            }
            Form::Word(word) => word,
            Form::Text(text) if text.len() <= LONGEST_JOINED => {
                self.texts.push_str(text);
                Word::in_texts(self.texts.len() - text.len(), text.len())
            }
            Form::Wrapped(text) if text.len() <= LONGEST_JOINED => {
                self.texts.push_str(text);
                Word::wrapped_in_texts(self.texts.len() - text.len(), text.len())
            }
            _ => {
                *self.heap_bytes.get_mut() += owned_bytes(self.others.push_mut(make()));
                Word::in_others(self.others.len() - 1)
            }
        };
        if self.words.len().is_multiple_of(PAGE) {
            self.pages.push(OnceLock::new());
        }
        self.words.push(word.bits().to_le_bytes());
        if self.pages.last().is_some_and(|page| page.get().is_some()) {
            self.extend_last_page(word);
        }
    }

    #[inline(never)]
    fn extend_last_page(&mut self, word: Word) {
        let value = self.unpack_counted(word);
        if let Some(page) = self.pages.last_mut().and_then(OnceLock::get_mut) {
            page.push(value);
        }
    }

    #[inline(always)]
    pub fn form(&self, number: usize) -> Form<'_> {
        let Some(word) = self.word(number) else { return Form::of(&self.plain[number]) };
        match word.place() {
            Place::Inline => Form::Word(word),
            Place::Texts(range) => Form::Text(&self.texts[range]),
            Place::Wrapped(range) => Form::Wrapped(&self.texts[range]),
            Place::Others(at) => Form::of(&self.others[at]),
        }
    }

    /// Whether an entry has this form.
    #[inline(always)]
    pub fn is(&self, number: usize, form: Form) -> bool {
        match (form, self.word(number)) {
            (Form::Word(word), Some(own)) => own == word,
            _ => self.form(number) == form,
        }
    }

    /// The word of an entry, unless it is one of the first.
    #[inline(always)]
    pub fn word(&self, number: usize) -> Option<Word> {
        self.words.get(number.wrapping_sub(PLAIN)).map(Word::read)
    }

    /// The first byte of the joined text that a word points to.
    #[inline(always)]
    pub fn first_byte(&self, word: Word) -> u8 {
        if let Place::Texts(range) = word.place() { self.texts.as_bytes()[range.start] } else { 0 }
    }

    #[inline]
    pub fn text(&self, number: usize) -> Option<&[u8]> {
        let Some(word) = self.word(number) else { return self.plain[number].as_str().map(str::as_bytes) };
        match word.place() {
            Place::Inline => Word::text(&self.words[number - PLAIN]),
            Place::Texts(range) => Some(&self.texts.as_bytes()[range]),
            Place::Wrapped(_) => None,
            Place::Others(at) => self.others[at].as_str().map(str::as_bytes),
        }
    }

    #[inline]
    pub fn kind(&self, number: usize) -> Type {
        match self.form(number) {
            Form::Word(word) => word.kind(),
            Form::Text(_) => Type::String,
            Form::Wrapped(_) => Type::List,
            Form::Other(value) => value.kind(),
        }
    }

    #[inline]
    pub fn value(&self, number: usize) -> Value {
        self.word(number).map_or_else(|| self.plain[number].clone(), |word| self.unpack(word))
    }

    #[inline]
    pub fn borrow(&self, number: usize) -> &Value {
        let Some(at) = number.checked_sub(PLAIN) else { return &self.plain[number] };
        let words = || self.words[at / PAGE * PAGE..].iter().take(PAGE).map(Word::read);
        &self.pages[at / PAGE].get_or_init(|| words().map(|word| self.unpack_counted(word)).collect())[at % PAGE]
    }

    #[inline]
    fn unpack(&self, word: Word) -> Value {
        match word.place() {
            Place::Inline => word.value(),
            Place::Texts(range) => self.texts[range].into(),
            Place::Wrapped(range) => Form::Wrapped(&self.texts[range]).value(),
            Place::Others(at) => self.others[at].clone(),
        }
    }

    fn unpack_counted(&self, word: Word) -> Value {
        let value = self.unpack(word);
        let owned = if matches!(word.place(), Place::Others(_)) { 0 } else { owned_bytes(&value) };
        self.heap_bytes.fetch_add(size_of::<Value>() + owned, Relaxed);
        value
    }

    pub fn bytes(&self) -> usize {
        let values = (self.plain.capacity() + self.others.capacity()) * size_of::<Value>();
        let packed = self.words.capacity() * size_of::<Word>() + self.texts.capacity();
        values + packed + size_of_val(&self.pages[..]) + self.heap_bytes.load(Relaxed)
    }
}

#[inline]
fn owned_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 24,
        Value::List(list) => list.bytes() + list.len() * 8 + 64,
        _ => 0,
    }
}
