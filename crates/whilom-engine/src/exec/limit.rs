//! The tests of a search, with the values that one row of its input gives them.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;
use whilom_core::{Allen, Code, Comparison, Dictionary, Value};

use super::compute::calculate;
use crate::search::{Domain, Search, Test};

/// A sum of two numbers within this size never has too many digits.
const LARGEST_TERM: f64 = 1e30;

/// A test of which only the axis is still unknown.
pub(crate) struct Limit<'s> {
    pub test: &'s Test,
    pub bound: Value,
    /// The other operand of its offset, or else `null`.
    offset: Value,
}

pub(crate) type Limits<'s> = SmallVec<[Limit<'s>; 2]>;

/// The limits of one row of a search's input, unless one of them fails whatever the axis holds.
pub(crate) fn limits<'s>(
    search: &'s Search,
    input: &[Vec<Code>],
    row: usize,
    values: &Dictionary,
) -> Option<Limits<'s>> {
    let (mut limits, value) = (Limits::new(), |own| calculate(own, input, row, values).ok().map(Cow::into_owned));
    for test in &search.tests {
        let bound = value(&test.bound).filter(|bound| is_within(test.domain, bound))?;
        let offset = test.offset.as_ref().map_or(Some(Value::Null), |offset| value(&offset.other))?;
        limits.push(Limit { test, bound, offset });
    }
    Some(limits)
}

/// Whether a row of a search's index passes all the limits. `None` if one of them fails on it.
pub(crate) fn passes(
    search: &Search,
    limits: &[Limit],
    index: &[Vec<Code>],
    row: usize,
    values: &Dictionary,
) -> Option<bool> {
    limits.iter().try_fold(true, |all, limit| {
        let own = calculate(&search.order.axes[limit.test.axis].value, index, row, values).ok()?;
        Some(all & limit.holds(&own)?)
    })
}

fn is_within(domain: Domain, value: &Value) -> bool {
    match domain {
        Domain::Any | Domain::OneType => true,
        Domain::Ends => value.is_null() || Allen::takes(value.kind()),
        Domain::Integers => matches!(value, Value::Int(_) | Value::Null),
    }
}

impl Limit<'_> {
    /// How the left side compares with the bound, where the axis has this value. `None` if it fails.
    #[inline]
    pub fn order(&self, own: &Value) -> Option<Ordering> {
        Some(self.left(own)?.as_ref().cmp(&self.bound))
    }

    /// Whether it may hold of some of these values, which have one type and ascend. `None` if it may fail on some, or
    /// hold of `null`.
    pub fn can_pass(&self, sorted: &[Value]) -> Option<bool> {
        let is_equality = matches!(self.test.how, Comparison::Equal | Comparison::NotEqual);
        if self.test.offset.is_none() {
            sorted.first().map_or(Some(false), |own| self.holds(own))?;
            return Some(is_equality || !self.bound.is_null());
        }
        // A sum goes out of range only at an end. The last value there may be infinite, and then does not.
        let is_huge = |own: &Value| {
            own.as_decimal().is_some() && !(Value::Float(-LARGEST_TERM)..Value::Float(LARGEST_TERM)).contains(own)
        };
        let mut ends = sorted.iter().take(2).chain(sorted.iter().rev().take(2));
        let may_fail = is_huge(&self.offset) || ends.any(|own| is_huge(own) || self.holds(own).is_none());
        (!(may_fail || is_equality && self.bound.is_null())).then(|| !self.bound.is_null() && !self.offset.is_null())
    }

    #[inline]
    fn holds(&self, own: &Value) -> Option<bool> {
        self.test.how.holds(&*self.left(own)?, &self.bound).ok().filter(|_| is_within(self.test.domain, own))
    }

    #[inline]
    fn left<'v>(&self, own: &'v Value) -> Option<Cow<'v, Value>> {
        let Some(offset) = &self.test.offset else { return Some(Cow::Borrowed(own)) };
        let mut operands = [own.clone(), self.offset.clone()];
        if !offset.is_first {
            operands.reverse();
        }
        offset.function.apply(&operands).ok().map(Cow::Owned)
    }
}
