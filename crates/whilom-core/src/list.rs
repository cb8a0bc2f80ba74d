//! Lists of values.

use std::ops::Deref;
use std::sync::Arc;

use crate::{Error, ErrorCode, Result, Value, checked_value};

/// A list of values of any types, which is cheap to clone. It is a slice through `Deref`.
///
/// Every list is within the limits, so code may recurse over one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct List(Arc<Items>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Items {
    values: Box<[Value]>,
    bytes: u32,
    depth: u32,
}

impl List {
    /// The most lists inside one another.
    pub const MAX_DEPTH: usize = 64;

    /// The list of these values, or a `limit` error if it is too large or too deep.
    pub fn new(values: impl Into<Box<[Value]>>) -> Result<Self> {
        let (mut values, mut bytes, mut depth) = (values.into(), 0, 1);
        for value in &mut values {
            match value {
                Value::List(inner) => depth = depth.max(inner.0.depth + 1),
                Value::Float(_) | Value::Decimal(_) | Value::Time(_) => *value = checked_value(value)?,
                _ => {}
            }
            bytes = value.heap_bytes().saturating_add(bytes + ITEM_BYTES);
            if bytes > Value::MAX_BYTES {
                let message = "a list may have at most 16 MiB, counting 16 bytes for each item and its text: split it";
                return Err(Error::new(ErrorCode::Limit, message));
            }
        }
        if depth as usize > Self::MAX_DEPTH {
            return Err(Error::new(ErrorCode::Limit, "lists may nest at most 64 deep: flatten this one"));
        }
        Ok(Self(Arc::new(Items { values, bytes: bytes as u32, depth })))
    }

    /// The list of one string, which must leave it within the limit.
    pub(crate) fn wrapping(text: &str) -> Self {
        Self(Arc::new(Items { values: Box::new([text.into()]), bytes: (text.len() + ITEM_BYTES) as u32, depth: 1 }))
    }

    /// Its size, as the limit counts it.
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes as usize
    }
}

/// What an item counts for, beside its text and its own items.
pub(crate) const ITEM_BYTES: usize = 16;

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0.values
    }
}
