//! A value in sixteen bytes, and the form in which the dictionary hashes and compares one.

use crate::{Duration, List, Time, Type, Value};

/// A short string or a value of up to 64 bits; or else where a larger one is kept. Its last byte says which.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Word {
    low: u64,
    high: u64,
}

/// A word as it is kept, from which a short string can be borrowed.
pub(super) type WordBytes = [u8; 16];

/// The last byte of a string that is all in its word is its length, which is at most this.
const INLINE: u8 = 15;
const INT: u8 = 16;
const FLOAT: u8 = 17;
const TIME: u8 = 18;
const DURATION: u8 = 19;
const STATEMENT: u8 = 20;
const IN_TEXTS: u8 = 21;
const IN_OTHERS: u8 = 22;
const WRAPPED_IN_TEXTS: u8 = 23;

/// Where the value of a word is.
pub(super) enum Place {
    Inline,
    /// In these bytes of the dictionary's texts.
    Texts(std::ops::Range<usize>),
    /// It is the list of the string in these bytes of them.
    Wrapped(std::ops::Range<usize>),
    /// At this position among its other values.
    Others(usize),
}

impl Word {
    #[inline(always)]
    fn new(tag: u8, low: u64, high: u64) -> Self {
        Self { low, high: high | u64::from(tag) << 56 }
    }

    #[inline(always)]
    pub fn read(bytes: &WordBytes) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self { low: bits as u64, high: (bits >> 64) as u64 }
    }

    #[inline(always)]
    fn tag(self) -> u8 {
        (self.high >> 56) as u8
    }

    #[inline(always)]
    pub fn of_integer(int: i64) -> Self {
        Self::new(INT, int as u64, 0)
    }

    #[inline(always)]
    pub fn in_texts(start: usize, len: usize) -> Self {
        Self::new(IN_TEXTS, start as u64, len as u64)
    }

    pub fn wrapped_in_texts(start: usize, len: usize) -> Self {
        Self::new(WRAPPED_IN_TEXTS, start as u64, len as u64)
    }

    pub fn in_others(position: usize) -> Self {
        Self::new(IN_OTHERS, position as u64, 0)
    }

    #[inline(always)]
    pub fn bits(self) -> u128 {
        u128::from(self.low) | u128::from(self.high) << 64
    }

    #[inline(always)]
    pub fn place(self) -> Place {
        let (low, high) = (self.low as usize, self.high as u32 as usize);
        match self.tag() {
            IN_TEXTS => Place::Texts(low..low + high),
            WRAPPED_IN_TEXTS => Place::Wrapped(low..low + high),
            IN_OTHERS => Place::Others(low),
            _ => Place::Inline,
        }
    }

    /// The bytes of a string that is inline.
    #[inline]
    pub fn text(bytes: &WordBytes) -> Option<&[u8]> {
        (bytes[15] <= INLINE).then(|| &bytes[..usize::from(bytes[15])])
    }

    /// The type of a word that is inline.
    #[inline]
    pub fn kind(self) -> Type {
        match self.tag() {
            INT | FLOAT => Type::Number,
            TIME => Type::Time,
            DURATION => Type::Duration,
            STATEMENT => Type::Statement,
            _ => Type::String,
        }
    }

    /// The value of a word that is inline.
    #[inline]
    pub fn value(self) -> Value {
        let low = self.low;
        match self.tag() {
            INT => Value::Int(low as i64),
            FLOAT => Value::Float(f64::from_bits(low)),
            TIME => Value::Time(Time(low as i64)),
            DURATION => Value::Duration(Duration(low as i64)),
            STATEMENT => Value::Statement(low),
            _ => Self::text(&self.bits().to_le_bytes())
                .and_then(|text| std::str::from_utf8(text).ok())
                .unwrap_or_default()
                .into(),
        }
    }
}

/// Equal values have equal forms, however they are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form<'a> {
    Word(Word),
    /// A string that is too long for a word.
    Text(&'a str),
    /// A list of one string. Most cells of RDF are such, so they cost no more than strings do.
    Wrapped(&'a str),
    Other(&'a Value),
}

impl<'a> Form<'a> {
    #[inline(always)]
    pub fn of(value: &'a Value) -> Self {
        let (tag, bits) = match *value {
            Value::String(ref text) => return Self::of_text(text),
            Value::Int(int) => return Self::Word(Word::of_integer(int)),
            Value::Float(float) => (FLOAT, float.to_bits()),
            Value::Time(time) => (TIME, time.0 as u64),
            Value::Duration(duration) => (DURATION, duration.0 as u64),
            Value::Statement(id) => (STATEMENT, id),
            _ => return value.as_wrapped().map_or(Self::Other(value), Self::Wrapped),
        };
        Self::Word(Word::new(tag, bits, 0))
    }

    /// Two reads that overlap take the place of a copy of any length, which would be a call.
    #[inline(always)]
    pub fn of_text(text: &'a str) -> Self {
        let (bytes, len) = (text.as_bytes(), text.len());
        let (low, high) = if len > usize::from(INLINE) {
            return Self::Text(text);
        } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 >> (8 * (15 - len)))
        } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)), 0)
        } else {
            (bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
        };
        Self::Word(Word::new(len as u8, low, high))
    }

    #[inline]
    pub fn value(self) -> Value {
        match self {
            Self::Word(word) => word.value(),
            Self::Text(text) => text.into(),
            Self::Wrapped(text) => List::wrapping(text).into(),
            Self::Other(value) => value.clone(),
        }
    }
}
