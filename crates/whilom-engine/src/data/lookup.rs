//! One way for joins to read both kinds of index.

use whilom_core::{Code, Interval};

use super::code_set::Set;
use super::gather;
use super::growing::{Entries, GrowingIndex};
use super::index::Index;
use super::timed_set::CandidateSink;

/// An index on a finished relation or on a growing one.
#[derive(Clone, Copy)]
pub(crate) enum Lookup<'p> {
    Fixed(&'p Index),
    Growing(&'p GrowingIndex),
}

impl<'p> Lookup<'p> {
    pub fn fixed(self) -> Option<&'p Index> {
        if let Self::Fixed(index) = self { Some(index) } else { None }
    }

    pub fn is_timed(self) -> bool {
        match self {
            Self::Fixed(index) => index.is_timed(),
            Self::Growing(index) => index.spec.timed,
        }
    }

    /// How many values a row has.
    pub fn width(self) -> usize {
        match self {
            Self::Fixed(index) => index.values().len(),
            Self::Growing(index) => index.spec.values.len(),
        }
    }

    /// The mean size of a group.
    pub fn fan_out(self) -> f64 {
        match self {
            Self::Fixed(index) => index.fan_out(),
            Self::Growing(index) => index.fan_out(),
        }
    }

    /// The group of each row's key.
    pub fn groups(self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        match self {
            Self::Fixed(index) => index.groups(keys, len),
            Self::Growing(index) => index.keys().find_all(keys, len),
        }
    }

    /// The values of each group, if there is just one a row and no time.
    pub fn sets(self, groups: &[u32]) -> Option<Vec<Set<'p>>> {
        match self {
            Self::Fixed(index) => (self.width() == 1 && !index.is_timed()).then(|| index.sets(groups)),
            Self::Growing(GrowingIndex { entries: Entries::Timeless(by_key), numbered: None, .. }) => {
                by_key.prefetch(groups, std::iter::repeat(0));
                Some(groups.iter().map(|&g| by_key.set(g)).collect())
            }
            Self::Growing(_) => None,
        }
    }

    /// Appends the values and the interval of each row of `group` that holds somewhere in `span`, and returns how
    /// many rows it looked at. A tuple's intervals come in order.
    #[inline]
    pub fn rows(self, group: u32, span: Interval, values: &mut [Vec<Code>], spans: &mut Vec<Interval>) -> usize {
        let growing = match self {
            Self::Fixed(index) => {
                let (run, columns) = (index.run(group), index.values());
                index.overlapping(run.clone(), span, |row, own| {
                    values.iter_mut().zip(columns).for_each(|(values, column)| values.push(column[row]));
                    spans.push(own);
                });
                return run.len().min(32);
            }
            Self::Growing(growing) => growing,
        };
        let (before, mut unwanted) = (spans.len(), Vec::new());
        let (codes, others) = values.split_first_mut().unwrap_or((&mut unwanted, &mut []));
        let start = codes.len();
        let work = match &growing.entries {
            Entries::Timeless(by_key) => {
                let set = Some(by_key.set(group)).filter(|_| !span.is_empty()).unwrap_or(Set::Few(&[]));
                if !growing.spec.values.is_empty() {
                    set.list(codes);
                }
                spans.resize(before + set.len(), Interval::ALWAYS);
                set.len()
            }
            Entries::Timed(sets) => sets.overlapping(group, span, |code, own| {
                codes.extend((!growing.spec.values.is_empty()).then_some(code));
                spans.push(own);
            }),
        };
        if let Some((first, rest)) = growing.numbered.as_ref().and_then(|(_, columns)| columns.split_first()) {
            others.iter_mut().zip(rest).for_each(|(own, column)| own.extend(gather(column, &codes[start..])));
            codes[start..].iter_mut().for_each(|code| *code = first[*code as usize]);
        }
        work
    }

    /// For an index with one value: pushes each value of `group`, with the part of `span` in which it holds. Returns
    /// how many rows it looked at.
    #[inline]
    pub fn supply(self, group: u32, span: Interval, sink: &mut CandidateSink) -> usize {
        match self {
            Self::Fixed(index) => {
                let (run, codes) = (index.run(group), &index.values()[0]);
                index.overlapping(
                    run.clone(),
                    span,
                    #[inline(always)]
                    |row, own| sink.push(codes[row], own.intersect(span)),
                );
                run.len()
            }
            Self::Growing(GrowingIndex { entries: Entries::Timed(sets), .. }) => sets.overlapping(
                group,
                span,
                #[inline(always)]
                |code, own| sink.push(code, own.intersect(span)),
            ),
            Self::Growing(GrowingIndex { entries: Entries::Timeless(by_key), .. }) => {
                let mut codes = Vec::new();
                by_key.set(group).list(&mut codes);
                codes.iter().for_each(|&code| sink.push(code, span));
                codes.len()
            }
        }
    }
}
