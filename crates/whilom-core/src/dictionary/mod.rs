//! The 32-bit codes that stand for values during one call.

mod bulk;
mod entries;
#[cfg(test)]
mod tests;
mod word;

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

pub use self::bulk::Incoming;
use self::entries::Entries;
use self::word::Form;
use crate::{OpenTable, Slot, Type, Value};

/// A value's number in a [`Dictionary`]. Two codes are equal exactly when their values are.
///
/// The integers `0..2^31` are their own codes, in every dictionary.
pub type Code = u32;

/// Gives each distinct value a code, so that joins compare and hash 32 bits and never the value itself.
///
/// Callers bound its size through their memory budget and [`Dictionary::bytes`].
///
/// ```
/// let mut dictionary = whilom_core::Dictionary::default();
/// let code = dictionary.intern_str("alice");
/// assert_eq!((dictionary.intern(&"alice".into()), dictionary.value(code)), (code, "alice".into()));
/// assert_eq!(dictionary.intern(&7.into()), 7);
/// ```
#[derive(Default)]
pub struct Dictionary {
    entries: Entries,
    /// A slot has the high half of a value's hash, then its code.
    slots: OpenTable<u64>,
    hasher: RandomState,
}

impl Dictionary {
    /// The code of the first value that is not a small integer; later ones follow it.
    pub const FIRST_ENTRY: Code = 1 << 31;

    /// The code of `null`, which is the first entry of every dictionary that has any.
    pub const NULL: Code = Self::FIRST_ENTRY;

    /// The code of an integer that is its own code.
    #[inline]
    pub fn small(int: i64) -> Option<Code> {
        (0..i64::from(Self::FIRST_ENTRY)).contains(&int).then_some(int as Code)
    }

    /// The code of `value`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, value: &Value) -> Code {
        if let Value::Int(int) = value
            && let Some(code) = Self::small(*int)
        {
            return code;
        }
        if value.is_null() {
            self.start();
            return Self::NULL;
        }
        let form = Form::of(value);
        self.find_or_add(self.hash(form), form, || value.clone())
    }

    /// The code of a string, which is copied only if it is new.
    #[inline]
    pub fn intern_str(&mut self, text: &str) -> Code {
        let form = Form::of_text(text);
        self.find_or_add(self.hash(form), form, || text.into())
    }

    /// The code of the list of one string, which must leave it within the limit on lists.
    #[inline]
    pub fn intern_wrapped(&mut self, text: &str) -> Code {
        let form = Form::Wrapped(text);
        self.find_or_add(self.hash(form), form, || form.value())
    }

    /// The string in a list of one, if the code is that of such a list.
    #[inline]
    pub fn wrapped(&self, code: Code) -> Option<&str> {
        if let Form::Wrapped(text) = self.entries.form(number(code)?) { Some(text) } else { None }
    }

    /// The value of a code that this dictionary gave. A string may be copied for it.
    #[inline]
    pub fn value(&self, code: Code) -> Value {
        number(code).map_or(Value::Int(code.into()), |number| self.entries.value(number))
    }

    /// The value of a code by reference, or `None` for a small integer. In a large dictionary, the first call for a
    /// code unpacks its value and those near it, which then stay in memory.
    #[inline]
    pub fn entry(&self, code: Code) -> Option<&Value> {
        number(code).map(|number| self.entries.borrow(number))
    }

    /// The bytes of a string, if the code is that of one.
    #[inline]
    pub fn text(&self, code: Code) -> Option<&[u8]> {
        self.entries.text(number(code)?)
    }

    /// The type of a code's value.
    #[inline]
    pub fn kind(&self, code: Code) -> Type {
        number(code).map_or(Type::Number, |number| self.entries.kind(number))
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.entries.bytes() + size_of_val(&self.slots[..])
    }

    #[inline]
    fn start(&mut self) {
        if self.slots.is_empty() {
            self.entries.push(Form::Other(&Value::Null), || Value::Null);
            self.slots = OpenTable::with_slots(32);
        }
    }

    #[inline(always)]
    fn hash(&self, form: Form) -> u64 {
        match form {
            Form::Word(word) => self.hasher.hash_one(word.bits()),
            Form::Text(text) => self.hasher.hash_one(text),
            Form::Wrapped(text) => !self.hasher.hash_one(text),
            Form::Other(value) => self.hasher.hash_one(value),
        }
    }

    /// The slot that has a value, or else the free one for it.
    #[inline(always)]
    fn probe(&self, hash: u64, form: Form) -> usize {
        self.slots.probe(
            hash,
            #[inline(always)]
            |&slot| (slot ^ hash) >> 32 == 0 && self.entries.is((slot as Code - Self::FIRST_ENTRY) as usize, form),
        )
    }

    #[inline(always)]
    fn find_or_add(&mut self, hash: u64, form: Form, make: impl FnOnce() -> Value) -> Code {
        if self.slots.is_full() {
            self.make_room();
        }
        let at = self.probe(hash, form);
        if self.slots[at].is_free() {
            assert!(self.entries.len() < Self::FIRST_ENTRY as usize - 1, "one call met more than 2^31 distinct values");
            self.slots.fill(at, hash >> 32 << 32 | u64::from(Self::FIRST_ENTRY + self.entries.len() as Code));
            self.entries.push(form, make);
        }
        self.slots[at] as Code
    }

    fn make_room(&mut self) {
        if self.slots.is_empty() { self.start() } else { self.slots.grow(0, |&slot| slot) }
    }
}

/// The position of a code among the entries, or `None` for a small integer.
#[inline(always)]
fn number(code: Code) -> Option<usize> {
    code.checked_sub(Dictionary::FIRST_ENTRY).map(|number| number as usize)
}
