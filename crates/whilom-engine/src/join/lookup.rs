//! The one face that finished and growing relations show to a join.

use whilom_core::{Code, Interval};

use crate::data::code_set::Set;
use crate::data::gather;
use crate::data::growing::{Entries, GrowingIndex};
use crate::data::index::Index;
use crate::data::timed_set::Target;

pub(crate) enum Lookup<'p> {
    Fixed(&'p Index),
    Growing(&'p GrowingIndex),
}

impl Lookup<'_> {
    /// The index, or else the growing one.
    #[inline]
    pub(super) fn index(&self) -> Result<&Index, &GrowingIndex> {
        match self {
            Self::Fixed(index) => Ok(index),
            Self::Growing(growing) => Err(growing),
        }
    }

    pub(super) fn is_timed(&self) -> bool {
        self.index().map_or_else(|growing| growing.shape.timed, Index::is_timed)
    }

    /// How many values a row has.
    pub(super) fn width(&self) -> usize {
        self.index().map_or_else(|growing| growing.shape.values.len(), |index| index.values().len())
    }

    /// The group of each row's key.
    pub(super) fn groups(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.index().map_or_else(|growing| growing.keys().find_all(keys, len), |index| index.groups(keys, len))
    }

    /// The values of each group, if there is just one a row and no time.
    pub(super) fn sets(&self, groups: &[u32]) -> Option<Vec<Set<'_>>> {
        match self.index() {
            Ok(index) => (self.width() == 1 && !index.is_timed()).then(|| index.sets(groups)),
            Err(GrowingIndex { entries: Entries::Timeless(by_key), numbered: None, .. }) => {
                Some(groups.iter().map(|&g| by_key.set(g)).collect())
            }
            Err(_) => None,
        }
    }

    /// Appends the values and the interval of each row of `group` that holds somewhere in `span`, and returns how
    /// many rows it looked at. A tuple's intervals come in order.
    #[inline]
    pub(super) fn rows(
        &self,
        group: u32,
        span: Interval,
        values: &mut [Vec<Code>],
        spans: &mut Vec<Interval>,
    ) -> usize {
        let growing = match self.index() {
            Ok(index) => {
                let (run, columns) = (index.run(group), index.values());
                index.overlapping(run.clone(), span, |row, own| {
                    values.iter_mut().zip(columns).for_each(|(values, column)| values.push(column[row]));
                    spans.push(own);
                });
                return run.len().min(32);
            }
            Err(growing) => growing,
        };
        let (before, mut unwanted) = (spans.len(), Vec::new());
        let (codes, others) = values.split_first_mut().unwrap_or((&mut unwanted, &mut []));
        let start = codes.len();
        let work = match &growing.entries {
            Entries::Timeless(by_key) => {
                let set = Some(by_key.set(group)).filter(|_| !span.is_empty()).unwrap_or(Set::Few(&[]));
                if !growing.shape.values.is_empty() {
                    set.list(codes);
                }
                spans.resize(before + set.len(), Interval::ALWAYS);
                set.len()
            }
            Entries::Timed(sets) => sets.overlapping(group, span, |code, own| {
                codes.extend((!growing.shape.values.is_empty()).then_some(code));
                spans.push(own);
            }),
        };
        if let Some((first, rest)) = growing.numbered.as_ref().and_then(|(_, columns)| columns.split_first()) {
            others.iter_mut().zip(rest).for_each(|(own, column)| own.extend(gather(column, &codes[start..])));
            codes[start..].iter_mut().for_each(|code| *code = first[*code as usize]);
        }
        work
    }

    /// Where a row has one value: offers that of each row of `group`, for as long as it holds within `span`. Returns
    /// how many rows it looked at.
    #[inline]
    pub(super) fn supply(&self, group: u32, span: Interval, target: &mut Target) -> usize {
        match self.index().map_err(|growing| &growing.entries) {
            Ok(index) => {
                let (run, codes) = (index.run(group), &index.values()[0]);
                index.overlapping(
                    run.clone(),
                    span,
                    #[inline(always)]
                    |row, own| target.offer(codes[row], own.intersect(span)),
                );
                run.len()
            }
            Err(Entries::Timed(sets)) => sets.overlapping(
                group,
                span,
                #[inline(always)]
                |code, own| target.offer(code, own.intersect(span)),
            ),
            Err(Entries::Timeless(by_key)) => {
                let mut codes = Vec::new();
                by_key.set(group).list(&mut codes);
                codes.iter().for_each(|&code| target.offer(code, span));
                codes.len()
            }
        }
    }
}
