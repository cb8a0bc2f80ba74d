//! Aggregates at every instant, by one sweep over the ends of a group's intervals.

use std::collections::BTreeMap;
use std::ops::Range;

use whilom_core::{Code, Dictionary, Duration, Error, ErrorCode, Interval, Result, Rows, Time, Value, parallel};
use whilom_plan::{Aggregation, Definition, RelationId};
use xsum::{Xsum, XsumSmall};

use crate::context::{Context, in_rule};
use crate::data::gather;
use crate::data::index::{Index, Shape};
use crate::data::sort::select;
use crate::loader::Loader;

/// From this many rows, groups are shared among threads.
const THREADS_FROM: usize = 1 << 15;

/// The aggregate `id` of each group in `keys`, which are normalized.
pub(crate) fn rows<'a>(
    context: &Context<'a>,
    loader: &mut Loader<'a, '_>,
    id: RelationId,
    keys: &Rows,
) -> Result<Rows> {
    let relation = &context.plan.relations[id];
    let Definition::Aggregate { function, input, place, rule } = &relation.definition else {
        unreachable!("only an aggregate is swept")
    };
    let width = keys.columns.len();
    let shape = Shape {
        keys: (0..width).collect(),
        values: (width..context.plan.relations[*input].arity).collect(),
        timed: true,
    };
    let index = loader.fetch(context, *input, &shape, keys.clone())?;
    let began = context.settings.profile.then(|| (context.guard.elapsed)());
    let groups = index.groups(&select(keys, &shape.keys), keys.len);
    let work: usize = groups.iter().map(|&group| index.run(group).len()).sum();
    let threads = if work >= THREADS_FROM { context.guard.threads } else { 1 };
    let size = groups.len().div_ceil(16 * threads - 15).max(1);
    let sweep_all = |range: Range<usize>| {
        let values = context.values();
        let mut sweep = Sweep {
            function: *function,
            index: &index,
            values: &values,
            window: context.window(relation.reach),
            ends: Vec::new(),
        };
        let (mut results, mut charge) = (Vec::new(), context.guard.no_charge());
        for key in range {
            sweep
                .group(groups[key], |value, span| results.push((key as u32, value, span)))
                .map_err(|e| in_rule(e, place, rule))?;
            charge.set(results.len() * size_of::<(u32, Value, Interval)>())?;
            context.guard.check(sweep.ends.len())?;
        }
        Ok((results, charge))
    };
    let ranges = (0..groups.len()).step_by(size).map(|start| start..groups.len().min(start + size)).collect();
    let mut rows = Rows::new(width + 1, index.is_timed());
    for (results, _) in parallel::map(threads, ranges, sweep_all)? {
        let owners = Vec::from_iter(results.iter().map(|result| result.0));
        rows.columns.iter_mut().zip(&keys.columns).for_each(|(own, key)| own.extend(gather(key, &owners)));
        rows.spans.iter_mut().for_each(|spans| spans.extend(results.iter().map(|result| result.2)));
        rows.columns[width].extend(context.intern_all(results.into_iter().map(|result| result.1))?);
        rows.len += owners.len();
    }
    if let Some(began) = began {
        context.profile.record_aggregate(place, rule, rows.len, (context.guard.elapsed)().saturating_sub(began));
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
    fn group(&mut self, group: u32, mut report: impl FnMut(Value, Interval)) -> Result<()> {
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
                state.result(function)?.into_iter().for_each(|value| report(value, Interval::new(since, time)));
                since = time;
            }
            state.change(function, values.value(code), comes)?;
        }
        state.result(function)?.into_iter().for_each(|value| report(value, Interval::new(since, window.to)));
        Ok(())
    }
}

/// The bindings that hold at one instant.
#[derive(Default)]
struct State {
    count: i64,
    /// For `min` and `max`: each value, and how often it occurs.
    ordered: BTreeMap<Value, usize>,
    /// The exact sum of the integers, or of the durations' milliseconds.
    whole: i128,
    /// The exact sum of the other numbers, and how many there are.
    floats: Option<Box<XsumSmall>>,
    float_count: i64,
    /// How many values are durations, and how many of those are `inf` and `-inf`.
    durations: [i64; 3],
}

impl State {
    #[inline]
    fn change(&mut self, function: Aggregation, value: Value, comes: bool) -> Result<()> {
        let sign = if comes { 1 } else { -1 };
        self.count += sign;
        match (function, value) {
            (Aggregation::Count, _) => {}
            (Aggregation::Min | Aggregation::Max, value) if comes => *self.ordered.entry(value).or_default() += 1,
            (Aggregation::Min | Aggregation::Max, value) => match self.ordered.get_mut(&value) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.ordered.remove(&value)),
            },
            (_, Value::Int(int)) => self.whole += i128::from(int) * i128::from(sign),
            (_, Value::Float(float)) => {
                self.floats.get_or_insert_default().add(float * sign as f64);
                self.float_count += sign;
            }
            (_, Value::Duration(duration)) => {
                self.durations[0] += sign;
                match duration {
                    Duration::INF => self.durations[1] += sign,
                    Duration::NEG_INF => self.durations[2] += sign,
                    Duration(millis) => self.whole += i128::from(millis) * i128::from(sign),
                }
            }
            (_, other) => {
                let name = if function == Aggregation::Sum { "sum" } else { "mean" };
                let message = format!("`{name}` takes numbers or durations, not the {} {other}", other.kind());
                return Err(Error::new(ErrorCode::Type, message));
            }
        }
        Ok(())
    }

    #[inline]
    fn result(&mut self, function: Aggregation) -> Result<Option<Value>> {
        match function {
            Aggregation::Count => Ok(Some(Value::Int(self.count))),
            Aggregation::Min | Aggregation::Max => self.extreme(function == Aggregation::Max),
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
    fn total(&mut self, divisor: i64) -> Result<Value> {
        let out_of_range = |what: &str| Error::new(ErrorCode::Arithmetic, format!("the sum {what}"));
        let (quotient, is_exact) = (self.whole.div_euclid(divisor.into()), self.whole % i128::from(divisor) == 0);
        let integer =
            || i64::try_from(quotient).map_err(|_| out_of_range(&format!("{quotient} does not fit in 64 bits")));
        match self.durations {
            [0, ..] if self.float_count == 0 && is_exact => integer().map(Value::Int),
            [0, ..] => Value::number(self.rounded_sum() / divisor as f64)
                .ok_or_else(|| out_of_range("is too large for a number")),
            [count, ..] if count < self.count => {
                Err(Error::new(ErrorCode::Type, "numbers and durations cannot be added up together"))
            }
            [_, 0, 0] => integer().map(|millis| Value::Duration(Duration(millis))),
            [_, _, 0] => Ok(Value::Duration(Duration::INF)),
            [_, 0, _] => Ok(Value::Duration(Duration::NEG_INF)),
            _ => Err(out_of_range("of inf and -inf has no value")),
        }
    }

    /// The integers join the exact sum in pieces that floats hold exactly, and leave it again.
    fn rounded_sum(&mut self) -> f64 {
        let Some(floats) = &mut self.floats else { return self.whole as f64 };
        let pieces =
            [self.whole >> 96 << 96, (self.whole >> 48 & 0xffff_ffff_ffff) << 48, self.whole & 0xffff_ffff_ffff];
        pieces.iter().for_each(|&piece| floats.add(piece as f64));
        let sum = floats.sum();
        pieces.iter().for_each(|&piece| floats.add(-(piece as f64)));
        sum
    }
}
