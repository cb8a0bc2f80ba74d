//! Compact places.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Place, SourceText};

/// Byte offsets into a text, which the limit on a script's size keeps within `u32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn of(place: &Place) -> Self {
        Self::new(place.range.start, place.range.end)
    }

    /// From the start of this to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn place(self, source: &Arc<SourceText>) -> Place {
        Place { source: source.clone(), range: self.range() }
    }
}
