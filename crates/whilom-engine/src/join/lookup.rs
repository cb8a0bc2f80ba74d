//! The one face that finished and growing relations show to a join.

use whilom_core::{Code, Interval};

use crate::data::code_set::Set;
use crate::data::growing::{Entries, GrowingIndex};
use crate::data::index::Index;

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
            Err(GrowingIndex { entries: Entries::Sets(by_key), .. }) => {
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
        let mut take = |columns: &[Vec<Code>], row: usize, own: Interval| {
            values.iter_mut().zip(columns).for_each(|(values, column)| values.push(column[row]));
            spans.push(own);
        };
        match self.index().map_err(|growing| (&growing.entries, growing.shape.keys.len())) {
            Ok(index) => {
                let (run, columns) = (index.run(group), index.values());
                index.overlapping(run.clone(), span, |row, own| take(columns, row, own));
                run.len().min(32)
            }
            Err((Entries::Lists { lists, tuples, .. }, keys)) => {
                let numbers = lists.get(group as usize).map_or(&[][..], |list| list);
                for &number in numbers {
                    tuples.overlapping(number, span, |own| take(&tuples.columns[keys..], number as usize, own));
                }
                numbers.len()
            }
            Err((Entries::Sets(by_key), _)) => {
                let set = Some(by_key.set(group)).filter(|_| !span.is_empty()).unwrap_or(Set::Few(&[]));
                set.list(&mut values[0]);
                spans.resize(spans.len() + set.len(), Interval::ALWAYS);
                set.len()
            }
        }
    }
}
