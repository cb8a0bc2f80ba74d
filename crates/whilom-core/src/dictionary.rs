//! The 32-bit codes that stand for values during one call.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::Value;

/// A value's number in a [`Dictionary`]. Two codes are equal exactly when their values are.
///
/// The integers `0..2^31` are their own codes, in every dictionary.
pub type Code = u32;

/// Values and their codes. Callers bound its size through their memory budget and [`Dictionary::bytes`].
#[derive(Clone, Default)]
pub struct Dictionary {
    values: Vec<Value>,
    /// Positions in `values`, each beside the half of its hash that lets the table grow without reading values.
    positions: HashTable<(u32, u32)>,
    hasher: RandomState,
    text_bytes: usize,
}

impl Dictionary {
    /// The code of the first value that is not a small integer; later ones follow it.
    pub const FIRST_ENTRY: Code = 1 << 31;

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
        self.values.capacity() * size_of::<Value>() + self.positions.capacity() * 9 + self.text_bytes
    }

    #[inline]
    fn find_or_add(&mut self, hash: u64, is: impl Fn(&Value) -> bool, make: impl FnOnce() -> Value) -> Code {
        let half = hash as u32;
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        let values = &self.values;
        if let Some(&(at, _)) = self.positions.find(spread(half), |&(at, h)| h == half && is(&values[at as usize])) {
            return Self::FIRST_ENTRY + at;
        }
        let (value, at) = (make(), self.values.len() as u32);
        assert!(at < Self::FIRST_ENTRY - 1, "one call met more than 2^31 distinct values");
        self.text_bytes += value.as_str().map_or(0, |text| text.len() + 24);
        self.values.push(value);
        self.positions.insert_unique(spread(half), (at, half), |&(_, half)| spread(half));
        Self::FIRST_ENTRY + at
    }
}
