//! The aggregates that need their group in order: `top`, `bottom`, `collect` and `median`.
//!
//! A group that stays the same takes a selection. One that changes is sorted once, and a Fenwick tree over that order
//! then finds the n-th of the members that hold. So each change costs a logarithm, plus the list if that changes.

use std::cmp::Ordering;

use whilom_core::{
    Code, Comparison, Dictionary, Duration, Error, ErrorCode, ExactSum, Guard, Interval, Result, Time, Type, Value,
};
use whilom_plan::Aggregation;

use crate::data::compare_values;

/// About what a member takes while its group is swept, beside its codes: its interval, its ends and its place.
const MEMBER_BYTES: usize = 56;

/// The members of one group.
pub(super) struct Members {
    /// If each value is a list, how many items it has. Only the lists that a result shows are ever made.
    items: Option<usize>,
    /// The code of each member's value, or else those of its items.
    codes: Vec<Code>,
    spans: Vec<Interval>,
}

impl Members {
    pub fn new(items: Option<usize>) -> Self {
        Self { items, codes: Vec::new(), spans: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.codes.clear();
        self.spans.clear();
    }

    fn width(&self) -> usize {
        self.items.unwrap_or(1)
    }

    /// Adds the member whose value is in the last of `columns`, unless that is `null`.
    #[inline]
    pub fn add(&mut self, columns: &[Vec<Code>], row: usize, span: Interval) {
        let columns = &columns[columns.len() - self.width()..];
        if self.items.is_some() || columns[0][row] != Dictionary::NULL {
            self.codes.extend(columns.iter().map(|column| column[row]));
            self.spans.push(span);
        }
    }

    fn codes_of(&self, member: u32) -> &[Code] {
        &self.codes[member as usize * self.width()..][..self.width()]
    }

    /// Reports the aggregate for each stretch of the window in which it stays the same.
    pub fn sweep(
        &self,
        function: Aggregation,
        (values, guard): (&Dictionary, &Guard),
        window: Interval,
        mut report: impl FnMut(Result<Option<Value>>, Interval) -> Result<()>,
    ) -> Result<()> {
        let _charge = guard.charge(self.spans.len() * MEMBER_BYTES + size_of_val(&self.codes[..]))?;
        let has_two_types = || self.codes.iter().any(|&code| values.kind(code) != values.kind(self.codes[0]));
        let may_fail = function != Aggregation::Collect && self.items.is_none() && has_two_types();
        let group = Group { members: self, function, values, may_fail };
        let mut order = Vec::from_iter(0..self.spans.len() as u32);
        if self.spans.iter().all(|span| span.covers(window)) {
            group.select(&mut order);
            return report(group.result(order.len(), |place| order[place]), window);
        }
        order.sort_unstable_by(|&a, &b| group.compare(a, b));
        let (mut holding, mut ends) = (Places::new(order.len()), Vec::new());
        for (place, span) in (0_u32..).zip(order.iter().map(|&member| self.spans[member as usize])) {
            match span.from <= window.from {
                true => holding.change(place, true),
                false => ends.push((span.from, place, true)),
            }
            ends.extend((span.to < window.to).then_some((span.to, place, false)));
        }
        ends.sort_unstable_by_key(|&(time, ..)| time);

        // With each result comes the last place at which a change could alter it.
        let look = |holding: &Places| {
            let last = group.most_shown().filter(|&most| most <= holding.len).map(|most| holding.nth(most - 1));
            (group.result(holding.len, |nth| order[holding.nth(nth) as usize]), last.unwrap_or(u32::MAX))
        };
        let ((mut result, mut last), mut since) = (look(&holding), window.from);
        for (turn, changes) in ends.chunk_by(|a, b| a.0 == b.0).enumerate() {
            changes.iter().for_each(|&(_, place, comes)| holding.change(place, comes));
            if changes.iter().any(|&(_, place, _)| place <= last) {
                let (time, next);
                (time, (next, last)) = (changes[0].0, look(&holding));
                if !matches!((&result, &next), (Ok(old), Ok(new)) if old == new) {
                    report(std::mem::replace(&mut result, next), Interval::new(since, time))?;
                    since = time;
                }
            }
            if turn % 256 == 255 {
                guard.check(0)?;
            }
        }
        report(result, Interval::new(since, window.to))
    }
}

/// Some members, as one aggregate sees them.
struct Group<'a> {
    members: &'a Members,
    function: Aggregation,
    values: &'a Dictionary,
    /// Whether it has values of two types, which is an error at the instants at which they hold together.
    may_fail: bool,
}

impl Group<'_> {
    /// The order of the result's items.
    #[inline]
    fn compare(&self, a: u32, b: u32) -> Ordering {
        let differing = self.members.codes_of(a).iter().zip(self.members.codes_of(b)).find(|(a, b)| a != b);
        let order = differing.map_or(Ordering::Equal, |(&a, &b)| compare_values(a, b, self.values));
        if matches!(self.function, Aggregation::Top(_)) { order.reverse() } else { order }
    }

    /// How many members decide the result, if only the first few do.
    fn most_shown(&self) -> Option<usize> {
        self.function.most_items().filter(|_| !self.may_fail)
    }

    /// Puts in their places those members that [`Group::result`] reads.
    fn select(&self, order: &mut [u32]) {
        let compare = |a: &u32, b: &u32| self.compare(*a, *b);
        match self.most_shown() {
            Some(most) if most < order.len() => order.select_nth_unstable_by(most, compare).0.sort_unstable_by(compare),
            _ if self.function == Aggregation::Median && !self.may_fail && order.len() > 2 => {
                let lower = order.select_nth_unstable_by(order.len() / 2, compare).0;
                lower.select_nth_unstable_by(lower.len() - 1, compare);
            }
            _ => order.sort_unstable_by(compare),
        }
    }

    /// The aggregate of `count` members, of which `nth` gives each in order.
    fn result(&self, count: usize, nth: impl Fn(usize) -> u32) -> Result<Option<Value>> {
        let value = |place: usize| {
            let codes = self.members.codes_of(nth(place));
            match self.members.items {
                Some(_) => Value::list(codes.iter().map(|&code| self.values.value(code))),
                None => Ok(self.values.value(codes[0])),
            }
        };
        if self.may_fail && count > 0 {
            Comparison::LessOrEqual.holds(&value(0)?, &value(count - 1)?)?;
        }
        match self.function {
            Aggregation::Median if count == 0 => Ok(None),
            Aggregation::Median => midpoint(value((count - 1) / 2)?, value(count / 2)?).map(Some),
            function => {
                let shown = function.most_items().map_or(count, |most| most.min(count));
                let mut items = Vec::with_capacity(shown);
                (0..shown).try_for_each(|place| value(place).map(|item| items.push(item)))?;
                whilom_core::List::new(items).map(|list| Some(Value::List(list)))
            }
        }
    }
}

/// The mean of two values of one type, of which `low` is not the greater. Times and durations are floored.
fn midpoint(low: Value, high: Value) -> Result<Value> {
    let halfway = |low: (i64, bool), high: (i64, bool)| match (low, high) {
        ((low, true), (high, true)) => Some((i128::from(low) + i128::from(high)).div_euclid(2) as i64),
        ((infinite, false), (_, true)) | ((_, true), (infinite, false)) => Some(infinite),
        _ => None,
    };
    let middle = match (&low, &high) {
        _ if !matches!(low.kind(), Type::Number | Type::Time | Type::Duration) => {
            let message = format!("`median` takes numbers, times or durations, not the {} {}", low.kind(), low.brief());
            return Err(Error::new(ErrorCode::Type, message));
        }
        _ if low == high => return Ok(low),
        (Value::Time(a), Value::Time(b)) => {
            halfway((a.0, a.is_finite()), (b.0, b.is_finite())).map(|millis| Value::Time(Time(millis)))
        }
        (Value::Duration(a), Value::Duration(b)) => {
            halfway((a.0, a.is_finite()), (b.0, b.is_finite())).map(|millis| Value::Duration(Duration(millis)))
        }
        _ => {
            let mut sum = ExactSum::default();
            [&low, &high].into_iter().for_each(|number| sum.add(number, 1));
            sum.mean(2)
        }
    };
    middle.ok_or_else(|| Error::new(ErrorCode::Arithmetic, format!("the median of {low} and {high} has no value")))
}

/// A set of places in an order, as a Fenwick tree.
struct Places {
    /// Entry `n` counts the members among the last `lowbit(n)` of the first `n` places. Entry 0 is not used.
    counts: Vec<u32>,
    len: usize,
}

impl Places {
    fn new(places: usize) -> Self {
        Self { counts: vec![0; places + 1], len: 0 }
    }

    fn change(&mut self, place: u32, comes: bool) {
        let (mut at, step) = (place as usize + 1, if comes { 1 } else { -1 });
        while let Some(count) = self.counts.get_mut(at) {
            *count = count.wrapping_add_signed(step);
            at += 1 << at.trailing_zeros();
        }
        self.len = self.len.wrapping_add_signed(step as isize);
    }

    /// The member that has `before` others before it.
    fn nth(&self, before: usize) -> u32 {
        let (mut place, mut left) = (0, before as u32);
        for step in (0..=self.counts.len().ilog2()).rev().map(|bit| 1 << bit) {
            if let Some(&count) = self.counts.get(place + step).filter(|&&count| count <= left) {
                (place, left) = (place + step, left - count);
            }
        }
        place as u32
    }
}
