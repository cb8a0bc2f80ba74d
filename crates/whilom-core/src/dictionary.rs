//! The 32-bit codes that stand for values during one call.

use std::hash::{BuildHasher, Hash};
use std::hint::black_box;

use foldhash::quality::RandomState;

use crate::{OpenTable, Slot, Value};

/// A value's number in a [`Dictionary`]. Two codes are equal exactly when their values are.
///
/// The integers `0..2^31` are their own codes, in every dictionary.
pub type Code = u32;

/// A table with fewer slots stays in cache by itself.
const PREFETCH_ABOVE: usize = 1 << 15;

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
#[derive(Clone, Default)]
pub struct Dictionary {
    values: Vec<Value>,
    /// A slot has the high half of a value's hash, then its code.
    slots: OpenTable<u64>,
    hasher: RandomState,
    text_bytes: usize,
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
        self.find_or_add(self.hasher.hash_one(value), |known| known == value, || value.clone())
    }

    /// The code of a string, which is copied only if it is new.
    #[inline]
    pub fn intern_str(&mut self, text: &str) -> Code {
        self.find_or_add(self.hasher.hash_one(text), |known| known.as_str() == Some(text), || text.into())
    }

    /// The value of a code that this dictionary gave.
    #[inline]
    pub fn value(&self, code: Code) -> Value {
        self.entry(code).map_or(Value::Int(code.into()), Value::clone)
    }

    /// The value of a code by reference, or `None` for a small integer.
    #[inline]
    pub fn entry(&self, code: Code) -> Option<&Value> {
        code.checked_sub(Self::FIRST_ENTRY).map(|position| &self.values[position as usize])
    }

    /// The values with codes from [`Dictionary::FIRST_ENTRY`] on, in order.
    pub fn entries(&self) -> &[Value] {
        &self.values
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.values.capacity() * size_of::<Value>() + size_of_val(&self.slots[..]) + self.text_bytes
    }

    /// Brings into the cache the memory that interning these values or texts will read. Their cache misses overlap
    /// here, so calling it on a few hundred at a time makes a large dictionary several times faster.
    pub fn prefetch(&self, keys: impl Iterator<Item = impl Hash>) {
        if self.slots.len() > PREFETCH_ABOVE {
            let hashes = Vec::from_iter(keys.map(|key| self.hasher.hash_one(key)));
            let slots = Vec::from_iter(hashes.iter().map(|&hash| *self.slots.home(hash)));
            let found = slots.iter().zip(&hashes).filter(|&(slot, hash)| (slot ^ hash) >> 32 == 0);
            let texts = Vec::from_iter(found.filter_map(|(&slot, _)| self.entry(slot as Code)?.as_str()));
            black_box(texts.iter().fold(0, |all, text| all ^ text.bytes().next().unwrap_or(0)));
        }
    }

    fn start(&mut self) {
        if self.values.is_empty() {
            self.values.reserve(8);
            self.values.push(Value::Null);
        }
    }

    #[inline]
    fn find_or_add(&mut self, hash: u64, is: impl Fn(&Value) -> bool, make: impl FnOnce() -> Value) -> Code {
        if self.slots.is_full() {
            self.start();
            self.slots.grow(32, |&slot| slot);
        }
        let at = self.slots.probe(hash, |&slot| (slot ^ hash) >> 32 == 0 && self.entry(slot as Code).is_some_and(&is));
        if self.slots[at].is_free() {
            assert!(self.values.len() < Self::FIRST_ENTRY as usize - 1, "one call met more than 2^31 distinct values");
            self.slots.fill(at, hash >> 32 << 32 | u64::from(Self::FIRST_ENTRY + self.values.len() as Code));
            self.text_bytes += match self.values.push_mut(make()) {
                Value::String(text) => text.len() + 24,
                Value::List(list) => list.bytes() + list.len() * 8 + 64,
                _ => 0,
            };
        }
        self.slots[at] as Code
    }
}
