//! Aggregates at every instant, by one sweep over the ends of a group's intervals.

use std::collections::BTreeMap;
use std::ops::Range;

use whilom_core::{
    Code, Dictionary, Duration, Error, ErrorCode, ExactSum, Interval, Result, Rows, Time, Value, parallel,
};
use whilom_plan::{Aggregation, Definition, RelationId};

use super::ordinals;
use super::ranked::Members;
use crate::context::Context;
use crate::data::index::Index;
use crate::data::{batches, borrowed, gather};
use crate::failure::Failure;

/// The aggregate `id` of each group in `keys`, which are normalized. `index` has those groups of the aggregate's input.
/// If the keys have intervals, only their instants are swept.
pub(crate) fn aggregate(context: &Context, id: RelationId, keys: &Rows, index: &Index) -> Result<Rows> {
    let groups = index.groups(&borrowed(&keys.columns), keys.len);
    if let Some(rows) = ordinals::of_groups(context, id, (keys, &groups), index)? {
        return Ok(rows);
    }
    let work: usize = groups.iter().map(|&group| index.run(group).len()).sum();
    let fill = |key: usize, sweep: &mut Sweep| {
        let column = index.values().last().filter(|_| sweep.function != Aggregation::Count);
        index.overlapping(index.run(groups[key]), sweep.window, |row, span| {
            match &mut sweep.ranked {
                Some(members) => members.add(index.values(), row, span),
                None => sweep.add(column.map_or(0, |column| column[row]), span),
            }
            sweep.work += 1;
        });
        true
    };
    sweep_keys(context, id, keys, (work, index.is_timed()), false, fill).map(|(rows, _)| rows)
}

/// Sweeps the members that `fill` supplies for each key, which are about `work` in all. Also returns the keys that
/// `fill` refused. If it `searches`, the profile shows how much it looked at.
pub(super) fn sweep_keys(
    context: &Context,
    id: RelationId,
    keys: &Rows,
    (work, is_timed): (usize, bool),
    searches: bool,
    fill: impl Fn(usize, &mut Sweep) -> bool + Sync,
) -> Result<(Rows, Vec<u32>)> {
    let relation = &context.plan.relations[id];
    let Definition::Aggregate { function, items, place, rule, site, is_grouping, .. } = &relation.definition else {
        unreachable!("only an aggregate is swept")
    };
    let (width, began, window) = (keys.columns.len(), context.clock(), context.window(relation.reach));
    let threads = if work >= context.env.tuning.aggregate_threads_from { context.env.guard.threads.get() } else { 1 };
    let size = keys.len.div_ceil(16 * threads - 15).max(1);
    let sweep_all = |range: Range<usize>| {
        let values = context.values();
        let (ranked, mut list_bytes) = (function.is_ranked().then(|| Members::new(*items)), 0);
        let mut sweep = Sweep { skips_empty: *is_grouping, ranked, ..Sweep::new(*function, &values) };
        let (mut results, mut refused, guard) = (Vec::new(), Vec::new(), context.env.guard);
        let (mut charge, mut lists) = (guard.no_charge(), guard.no_charge());
        // The counts are shared by all threads, so they hear of a batch of keys at a time.
        let mut told = 0;
        let mut tell = |work: usize, results: usize| {
            charge.set(results * size_of::<(u32, Value, Interval)>())?;
            let new = work - std::mem::replace(&mut told, work);
            // Members that a rule has listed were counted as work then.
            if searches { context.spend(new) } else { context.env.guard.check(new) }
        };
        let mut due = 0;
        for key in range {
            let mut failed = Vec::new();
            sweep.start(keys.span(key).intersect(window));
            if sweep.window.is_empty() {
                continue;
            } else if !fill(key, &mut sweep) {
                refused.push(key as u32);
            } else {
                let mut report = |result: Result<Option<Value>>, span| match result {
                    Ok(value) => results.extend(value.map(|value| (key as u32, value, span))),
                    Err(error) => failed.push(Failure {
                        values: keys.tuple(key).map(|code| Some(values.value(code))).collect(),
                        span,
                        error,
                    }),
                };
                match &sweep.ranked {
                    None => sweep.finish(report),
                    // The lists of one group can be as large as the square of the group.
                    Some(members) => members.sweep(*function, (&values, guard), sweep.window, |result, span| {
                        match &result {
                            Ok(Some(Value::List(list))) if *is_grouping && list.is_empty() => return Ok(()),
                            Ok(Some(Value::List(list))) => list_bytes += list.iter().map(item_bytes).sum::<usize>(),
                            Err(error) if error.code == ErrorCode::Limit => return Err(error.clone().at(place)),
                            _ => {}
                        }
                        report(result, span);
                        lists.set(list_bytes)
                    })?,
                }
            }
            context.failures.note(*site, [place, rule], failed, context.env.guard)?;
            if key + sweep.work >= due {
                tell(sweep.work, results.len())?;
                due = key + sweep.work + context.env.tuning.batch_rows;
            }
        }
        tell(sweep.work, results.len())?;
        Ok((results, refused, sweep.work, [charge, lists]))
    };
    let ranges = Vec::from_iter(batches(0..keys.len, size));
    if threads > 1 && ranges.len() > 1 {
        context.env.tuning.note("aggregate on threads");
    }
    let (mut rows, mut all_refused, mut searched) =
        (Rows::new(width + 1, is_timed || keys.spans.is_some()), Vec::new(), 0);
    for (results, refused, work, _) in parallel::map(threads, ranges, sweep_all)? {
        let owners = Vec::from_iter(results.iter().map(|result| result.0));
        rows.columns.iter_mut().zip(&keys.columns).for_each(|(own, key)| own.extend(gather(key, &owners)));
        rows.spans.iter_mut().for_each(|spans| spans.extend(results.iter().map(|result| result.2)));
        rows.columns[width].extend(context.intern_all(results.into_iter().map(|result| result.1))?);
        (rows.len, searched) = (rows.len + owners.len(), searched + work);
        all_refused.extend(refused);
    }
    if let Some((began, ended)) = began.zip(context.clock()) {
        context.profile.record_aggregate(
            [place, rule],
            searches.then_some(searched),
            rows.len,
            ended.saturating_sub(began),
        );
    }
    Ok((rows, all_refused))
}

fn item_bytes(item: &Value) -> usize {
    size_of::<Value>() + item.heap_bytes()
}

/// Takes the members of one group, and then gives its aggregate over time.
pub(super) struct Sweep<'s> {
    function: Aggregation,
    /// Whether a `count` or `sum` has no value while the group has no members.
    skips_empty: bool,
    pub values: &'s Dictionary,
    /// The instants that are wanted.
    pub window: Interval,
    /// How many rows were looked at, for all groups so far.
    pub work: usize,
    /// The members that hold at the start of the window.
    state: State,
    /// When each member's value comes (true) or goes (false) after that.
    ends: Vec<(Time, bool, Code)>,
    /// In place of those two, all the members of an aggregate that needs them in order.
    ranked: Option<Members>,
}

impl<'s> Sweep<'s> {
    pub fn new(function: Aggregation, values: &'s Dictionary) -> Self {
        let (window, state) = (Interval::ALWAYS, State::default());
        Self { function, skips_empty: false, values, window, work: 0, state, ends: Vec::new(), ranked: None }
    }

    /// Turns to the next group.
    pub fn start(&mut self, window: Interval) {
        (self.window, self.state) = (window, State::default());
        self.ends.clear();
        self.ranked.iter_mut().for_each(Members::clear);
    }

    /// Adds a member that holds at some instant of the window.
    #[inline]
    pub fn add(&mut self, code: Code, span: Interval) {
        if matches!(self.function, Aggregation::Min | Aggregation::Max) && span.covers(self.window) {
            return self.state.add_lasting(self.values.value(code));
        }
        match span.from <= self.window.from {
            true => self.state.change(self.function, self.values.value(code), true),
            false => self.ends.push((span.from, true, code)),
        }
        self.ends.extend((span.to < self.window.to).then_some((span.to, false, code)));
    }

    /// Adds some members that hold throughout the window. Only a `count` does without their `total`.
    pub fn add_all(&mut self, members: usize, total: Option<&State>) {
        match total {
            Some(total) => self.state.absorb(total),
            None => self.state.count += members as i64,
        }
    }

    /// Reports the aggregate for each stretch of the window in which the members stay the same.
    pub fn finish(&mut self, mut report: impl FnMut(Result<Option<Value>>, Interval)) {
        let Self { function, skips_empty, values, window, ref mut state, ref mut ends, .. } = *self;
        let skips_empty = skips_empty && matches!(function, Aggregation::Count | Aggregation::Sum);
        let result = |state: &State| if skips_empty && state.count == 0 { Ok(None) } else { state.result(function) };
        ends.sort_unstable_by_key(|&(time, comes, _)| (time, comes));
        let mut since = window.from;
        for &(time, comes, code) in ends.iter() {
            if time > since {
                report(result(state), Interval::new(since, time));
                since = time;
            }
            state.change(function, values.value(code), comes);
        }
        report(result(state), Interval::new(since, window.to));
    }
}

/// The bindings that hold at one instant.
#[derive(Default)]
pub(super) struct State {
    /// How many there are. Only `count` takes those whose value is `null`.
    count: i64,
    /// For `min` and `max`, the least and the greatest of the values that never go. Those between cannot matter.
    lasting: Option<[Value; 2]>,
    /// How often each value occurs: the others for `min` and `max`, else those that cannot be added.
    ordered: BTreeMap<Value, usize>,
    numbers: ExactSum,
    /// The sum of the finite durations.
    millis: i128,
    /// How many values are durations, and how many of those are `inf` and `-inf`.
    durations: [i64; 3],
}

impl State {
    pub fn add_to_sum(&mut self, value: Value) {
        self.change(Aggregation::Sum, value, true);
    }

    fn add_lasting(&mut self, value: Value) {
        match &mut self.lasting {
            _ if matches!(value, Value::Null) => {}
            None => self.lasting = Some([value.clone(), value]),
            Some([least, _]) if value < *least => *least = value,
            Some([_, most]) if value > *most => *most = value,
            Some(_) => {}
        }
    }

    /// Adds the members of another sum, which never go. Of those that cannot be added, an error names only the least.
    pub fn absorb(&mut self, other: &Self) {
        (self.count, self.millis) = (self.count + other.count, self.millis + other.millis);
        self.numbers.absorb(&other.numbers);
        self.durations.iter_mut().zip(other.durations).for_each(|(own, more)| *own += more);
        other.ordered.keys().take(1).for_each(|least| self.tally(least.clone(), true));
    }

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
            Aggregation::Median | Aggregation::Top(_) | Aggregation::Bottom(_) | Aggregation::Collect => {
                unreachable!("a ranked aggregate keeps its members")
            }
        }
    }

    fn extreme(&self, greatest: bool) -> Result<Option<Value>> {
        let ends = [self.ordered.keys().next(), self.ordered.keys().next_back()].into_iter().flatten();
        let ends = ends.chain(self.lasting.iter().flatten());
        let Some((least, most)) = ends.clone().min().zip(ends.max()) else { return Ok(None) };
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
