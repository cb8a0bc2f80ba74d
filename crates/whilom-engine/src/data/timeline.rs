//! The validity of one tuple while it grows.

use std::collections::BTreeMap;

use whilom_core::{Interval, Time, Validity};

use crate::tuning::Tuning;

/// An array of intervals, until making room in its middle would cost more than a tree does.
pub(crate) enum Timeline {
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
    /// Reads its middle interval to prefetch it. The result means nothing.
    #[inline]
    pub fn touch(&self) -> i64 {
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

    /// Whether it has every instant of `span`.
    pub fn covers(&self, span: Interval) -> bool {
        let mut is_covered = false;
        self.overlapping(Interval { to: Time(span.from.0 + 1), ..span }, |own| is_covered = own.covers(span));
        is_covered
    }

    /// Adds `span`, and lists the parts of it that are new. If there are some, returns the maximal interval that
    /// now covers it.
    #[inline]
    pub fn insert(&mut self, span: Interval, added: &mut Vec<Interval>, tuning: &Tuning) -> Option<Interval> {
        let before = added.len();
        match self {
            Self::Short(validity) => added.extend(span.gaps(validity.overlapping(span).iter().copied())),
            Self::Long(tree) => added.extend(span.gaps(in_tree(tree, span))),
        }
        (added.len() > before).then(|| self.merge(span, tuning))
    }

    fn merge(&mut self, mut span: Interval, tuning: &Tuning) -> Interval {
        match self {
            Self::Short(validity) => {
                span = validity.insert(span);
                if validity.intervals().len() > tuning.tree_above {
                    tuning.note("timeline from array to tree");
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
