//! Aggregates at every instant, by one sweep over the ends of a group's intervals.

use std::collections::BTreeMap;
use std::ops::Range;

use whilom_core::{
    Code, Dictionary, Duration, Error, ErrorCode, ExactSum, Interval, Result, Rows, Time, Value, parallel,
};
use whilom_plan::{Aggregation, Definition, RelationId};

use crate::context::Context;
use crate::data::index::Index;
use crate::data::{batches, borrowed, gather};
use crate::failure::Failure;

/// The aggregate `id` of each group in `keys`, which are normalized. `index` has those groups of the aggregate's input.
pub(crate) fn aggregate(context: &Context, id: RelationId, keys: &Rows, index: &Index) -> Result<Rows> {
    let relation = &context.plan.relations[id];
    let Definition::Aggregate { function, place, rule, site, .. } = &relation.definition else {
        unreachable!("only an aggregate is swept")
    };
    let (width, began) = (keys.columns.len(), context.clock());
    let groups = index.groups(&borrowed(&keys.columns), keys.len);
    let work: usize = groups.iter().map(|&group| index.run(group).len()).sum();
    let threads = if work >= context.env.tuning.aggregate_threads_from { context.env.guard.threads.get() } else { 1 };
    let size = groups.len().div_ceil(16 * threads - 15).max(1);
    let sweep_all = |range: Range<usize>| {
        let values = context.values();
        let mut sweep = Sweep {
            function: *function,
            index,
            values: &values,
            window: context.window(relation.reach),
            ends: Vec::new(),
        };
        let (mut results, mut charge) = (Vec::new(), context.env.guard.no_charge());
        for key in range {
            let mut failed = Vec::new();
            sweep.group(groups[key], |result, span| match result {
                Ok(value) => results.extend(value.map(|value| (key as u32, value, span))),
                Err(error) => failed.push(Failure {
                    values: keys.tuple(key).map(|code| Some(values.value(code))).collect(),
                    span,
                    error,
                }),
            });
            context.failures.note(*site, [place, rule], failed, context.env.guard)?;
            charge.set(results.len() * size_of::<(u32, Value, Interval)>())?;
            context.env.guard.check(sweep.ends.len())?;
        }
        Ok((results, charge))
    };
    let ranges = Vec::from_iter(batches(0..groups.len(), size));
    if threads > 1 && ranges.len() > 1 {
        context.env.tuning.note("aggregate on threads");
    }
    let mut rows = Rows::new(width + 1, index.is_timed());
    for (results, _) in parallel::map(threads, ranges, sweep_all)? {
        let owners = Vec::from_iter(results.iter().map(|result| result.0));
        rows.columns.iter_mut().zip(&keys.columns).for_each(|(own, key)| own.extend(gather(key, &owners)));
        rows.spans.iter_mut().for_each(|spans| spans.extend(results.iter().map(|result| result.2)));
        rows.columns[width].extend(context.intern_all(results.into_iter().map(|result| result.1))?);
        rows.len += owners.len();
    }
    if let Some((began, ended)) = began.zip(context.clock()) {
        context.profile.record_aggregate(place, rule, rows.len, ended.saturating_sub(began));
    }
    Ok(rows)
}

struct Sweep<'s> {
    function: Aggregation,
    index: &'s Index,
    values: &'s Dictionary,
    window: Interval,
    /// When each row's value comes (true) or goes (false).
    ends: Vec<(Time, bool, Code)>,
}

impl Sweep<'_> {
    /// Reports the group's aggregate for each stretch of the window in which its rows stay the same.
    fn group(&mut self, group: u32, mut report: impl FnMut(Result<Option<Value>>, Interval)) {
        let Self { function, index, values, window, ref mut ends } = *self;
        let column = index.values().last().filter(|_| function != Aggregation::Count);
        let mut state = State::default();
        ends.clear();
        index.overlapping(index.run(group), window, |row, span| {
            let code = column.map_or(0, |column| column[row]);
            ends.push((span.from.max(window.from), true, code));
            ends.extend((span.to < window.to).then_some((span.to, false, code)));
        });
        ends.sort_unstable_by_key(|&(time, comes, _)| (time, comes));
        let mut since = window.from;
        for &(time, comes, code) in ends.iter() {
            if time > since {
                report(state.result(function), Interval::new(since, time));
                since = time;
            }
            state.change(function, values.value(code), comes);
        }
        report(state.result(function), Interval::new(since, window.to));
    }
}

/// The bindings that hold at one instant.
#[derive(Default)]
struct State {
    /// How many there are. Only `count` takes those whose value is `null`.
    count: i64,
    /// How often each value occurs: all of them for `min` and `max`, else those that cannot be added.
    ordered: BTreeMap<Value, usize>,
    numbers: ExactSum,
    /// The sum of the finite durations.
    millis: i128,
    /// How many values are durations, and how many of those are `inf` and `-inf`.
    durations: [i64; 3],
}

impl State {
    #[inline]
    fn change(&mut self, function: Aggregation, value: Value, comes: bool) {
        let sign = if comes { 1 } else { -1 };
        self.count += sign;
        match (function, value) {
            (Aggregation::Count, _) => {}
            (_, Value::Null) => self.count -= sign,
            (Aggregation::Min | Aggregation::Max, value) => self.tally(value, comes),
            (_, number @ (Value::Int(_) | Value::Float(_) | Value::Decimal(_))) => self.numbers.add(&number, sign),
            (_, Value::Duration(duration)) => {
                self.durations[0] += sign;
                match duration {
                    Duration::INF => self.durations[1] += sign,
                    Duration::NEG_INF => self.durations[2] += sign,
                    Duration(millis) => self.millis += i128::from(millis) * i128::from(sign),
                }
            }
            (_, other) => self.tally(other, comes),
        }
    }

    fn tally(&mut self, value: Value, comes: bool) {
        match self.ordered.get_mut(&value) {
            None => drop(self.ordered.insert(value, 1)),
            Some(count) if comes => *count += 1,
            Some(count @ 2..) => *count -= 1,
            Some(_) => drop(self.ordered.remove(&value)),
        }
    }

    #[inline]
    fn result(&self, function: Aggregation) -> Result<Option<Value>> {
        match function {
            Aggregation::Count => Ok(Some(Value::Int(self.count))),
            Aggregation::Min | Aggregation::Max => self.extreme(function == Aggregation::Max),
            Aggregation::Sum | Aggregation::Mean if let Some(other) = self.ordered.keys().next() => {
                let name = if function == Aggregation::Sum { "sum" } else { "mean" };
                let message = format!("`{name}` takes numbers or durations, not the {} {other}", other.kind());
                Err(Error::new(ErrorCode::Type, message))
            }
            Aggregation::Mean if self.count == 0 => Ok(None),
            Aggregation::Mean => self.total(self.count).map(Some),
            Aggregation::Sum => self.total(1).map(Some),
        }
    }

    fn extreme(&self, greatest: bool) -> Result<Option<Value>> {
        let Some((least, most)) = self.ordered.keys().next().zip(self.ordered.keys().next_back()) else {
            return Ok(None);
        };
        whilom_core::Comparison::LessOrEqual.holds(least, most)?;
        Ok(Some(if greatest { most } else { least }.clone()))
    }

    /// The sum over `divisor`.
    fn total(&self, divisor: i64) -> Result<Value> {
        let out_of_range = |what: &str| Error::new(ErrorCode::Arithmetic, format!("the sum {what}"));
        match self.durations {
            [0, ..] => {
                let total = if divisor == 1 { self.numbers.total() } else { self.numbers.mean(divisor) };
                total.ok_or_else(|| out_of_range("is too large for a number"))
            }
            [count, ..] if count < self.count => {
                Err(Error::new(ErrorCode::Type, "numbers and durations cannot be added up together"))
            }
            [_, 0, 0] => {
                let millis = self.millis.div_euclid(divisor.into());
                let length = i64::try_from(millis).map(|millis| Value::Duration(Duration(millis)));
                length.map_err(|_| out_of_range(&format!("{millis} does not fit in 64 bits")))
            }
            [_, _, 0] => Ok(Value::Duration(Duration::INF)),
            [_, 0, _] => Ok(Value::Duration(Duration::NEG_INF)),
            _ => Err(out_of_range("of inf and -inf has no value")),
        }
    }
}
