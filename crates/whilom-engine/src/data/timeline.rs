//! The validity of one tuple while it grows.

use std::collections::BTreeMap;

use whilom_core::{Interval, Time, Validity};

/// Past this many intervals, making room in the middle of an array would cost more than a tree does.
const TREE_FROM: usize = 256;

pub(super) enum Timeline {
    Short(Validity),
    /// From each maximal interval's start to its end.
    #[allow(clippy::box_collection, reason = "keeps the common, short form at three words")]
    Long(Box<BTreeMap<Time, Time>>),
}

impl From<Interval> for Timeline {
    fn from(span: Interval) -> Self {
        Self::Short(span.into())
    }
}

impl Timeline {
    /// Any number that takes reading its middle.
    #[inline]
    pub fn sample(&self) -> i64 {
        let Self::Short(validity) = self else { return 0 };
        validity.intervals().get(validity.intervals().len() / 2).map_or(0, |span| span.from.0)
    }

    /// Visits, in order, the maximal intervals that overlap `span`.
    #[inline]
    pub fn overlapping(&self, span: Interval, visit: impl FnMut(Interval)) {
        match self {
            Self::Short(validity) => validity.overlapping(span).iter().copied().for_each(visit),
            Self::Long(tree) => in_tree(tree, span).for_each(visit),
        }
    }

    /// Adds `span`, and lists the parts of it that are new. If there are some, returns the maximal interval that
    /// now covers it.
    #[inline]
    pub fn insert(&mut self, span: Interval, gained: &mut Vec<Interval>) -> Option<Interval> {
        let before = gained.len();
        match self {
            Self::Short(validity) => gained.extend(span.gaps(validity.overlapping(span).iter().copied())),
            Self::Long(tree) => gained.extend(span.gaps(in_tree(tree, span))),
        }
        (gained.len() > before).then(|| self.merge(span))
    }

    fn merge(&mut self, mut span: Interval) -> Interval {
        match self {
            Self::Short(validity) => {
                span = validity.insert(span);
                if validity.intervals().len() > TREE_FROM {
                    *self = Self::Long(Box::new(validity.intervals().iter().map(|own| (own.from, own.to)).collect()));
                }
            }
            Self::Long(tree) => {
                while let Some((&from, &to)) = tree.range(..=span.to).next_back().filter(|(_, to)| **to >= span.from) {
                    span = span.hull(Interval::new(from, to));
                    tree.remove(&from);
                }
                tree.insert(span.from, span.to);
            }
        }
        span
    }
}

fn in_tree(tree: &BTreeMap<Time, Time>, span: Interval) -> impl Iterator<Item = Interval> {
    let first = tree.range(..=span.from).next_back().map_or(span.from, |(&from, _)| from);
    let candidates = tree.range(first..).map(|(&from, &to)| Interval::new(from, to));
    candidates.take_while(move |own| own.from < span.to).filter(move |own| own.overlaps(span))
}
