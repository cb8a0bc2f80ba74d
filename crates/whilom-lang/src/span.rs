//! Compact places.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Place, SourceText};

/// Byte offsets into a text, which the limit on a script's size keeps within `u32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn of(place: &Place) -> Self {
        Self::new(place.range.start, place.range.end)
    }

    /// From the start of this to the end of `last`.
    pub(crate) fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn place(self, source: &Arc<SourceText>) -> Place {
        Place { source: source.clone(), range: self.range() }
    }
}
