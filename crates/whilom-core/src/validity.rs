//! Sets of instants.

use smallvec::SmallVec;

use crate::{Interval, Time};

/// A set of instants.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Valid", with = "Vec<Interval>"))]
pub struct Validity(
    /// Sorted, none empty, and no two touching.
    SmallVec<[Interval; 1]>,
);

impl Validity {
    /// Every instant.
    pub fn always() -> Self {
        Interval::ALWAYS.into()
    }

    /// The maximal intervals, in order.
    pub fn intervals(&self) -> &[Interval] {
        &self.0
    }

    /// Whether it has no instant.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has every instant.
    pub fn is_always(&self) -> bool {
        self.0[..] == [Interval::ALWAYS]
    }

    /// Whether it has the instant `time`.
    pub fn contains(&self, time: Time) -> bool {
        !self.overlapping(Interval::instant(time)).is_empty()
    }

    /// The maximal intervals that share an instant with `span`, whole.
    pub fn overlapping(&self, span: Interval) -> &[Interval] {
        if span.is_empty() {
            return &[];
        }
        let rest = &self.0[self.0.partition_point(|own| own.to <= span.from)..];
        &rest[..rest.partition_point(|own| own.from < span.to)]
    }

    /// Adds `span`, and returns the maximal interval that now covers it.
    pub fn insert(&mut self, span: Interval) -> Interval {
        if span.is_empty() {
            return span;
        }
        let first = self.0.partition_point(|own| own.to < span.from);
        let end = first + self.0[first..].partition_point(|own| own.from <= span.to);
        if first == end {
            self.0.insert(first, span);
        } else {
            self.0[first] = span.hull(self.0[first]).hull(self.0[end - 1]);
            self.0.drain(first + 1..end);
        }
        self.0[first]
    }

    /// The instants in either.
    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    /// The instants in both.
    pub fn intersect(&self, other: &Self) -> Self {
        let (few, many) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        Self(few.0.iter().flat_map(|&span| many.overlapping(span).iter().map(move |o| o.intersect(span))).collect())
    }

    /// The instants in this and not in `other`.
    pub fn subtract(&self, other: &Self) -> Self {
        Self(self.0.iter().flat_map(|&span| span.gaps(other.overlapping(span).iter().copied())).collect())
    }
}

impl Interval {
    /// The maximal parts of this interval that `taken` leaves. Those must overlap it and come sorted by start.
    #[inline]
    pub fn gaps(self, taken: impl Iterator<Item = Self>) -> impl Iterator<Item = Self> {
        let mut from = self.from;
        let taken = taken.chain([Self::new(self.to, self.to)]);
        taken.filter_map(move |span| {
            let gap = Self::new(from, span.from);
            from = from.max(span.to);
            (!gap.is_empty()).then_some(gap)
        })
    }
}

impl From<Interval> for Validity {
    fn from(span: Interval) -> Self {
        if span.is_empty() { Self::default() } else { Self(SmallVec::from_buf([span])) }
    }
}

/// The union of intervals in any order.
impl FromIterator<Interval> for Validity {
    fn from_iter<I: IntoIterator<Item = Interval>>(spans: I) -> Self {
        let mut spans: SmallVec<[Interval; 1]> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        // The stable sort merges sorted runs in linear time.
        spans.sort();
        spans.dedup_by(|next, kept| {
            let touches = next.from <= kept.to;
            if touches {
                kept.to = kept.to.max(next.to);
            }
            touches
        });
        Self(spans)
    }
}
