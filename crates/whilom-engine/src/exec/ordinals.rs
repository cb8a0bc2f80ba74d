//! Aggregates with no time over values that order as integers do, worked out with no values made.
//!
//! Each function here returns `None` at the first value that it cannot take, such as `null`, a float or a string. The
//! [sweep](super::aggregate) then does the work, and reports any error.

use std::ops::Range;

use whilom_core::{Code, Comparison, Dictionary, Function, Result, Rows, Type, Value};
use whilom_plan::{Aggregation, Definition, RelationId};

use super::compute::{calculate, integers};
use crate::context::Context;
use crate::data::gather;
use crate::data::index::Index;
use crate::search::{Domain, Search, Test};
use crate::stage::{Calculation, Operand};

/// An integer that orders a value among those of its type, if it has one.
pub(super) fn ordinal(value: &Value) -> Option<i64> {
    match value {
        Value::Int(int) => Some(*int),
        Value::Time(time) => Some(time.0),
        Value::Duration(duration) => Some(duration.0),
        _ => None,
    }
}

/// The aggregate of one key.
#[derive(Clone, Copy)]
enum Outcome {
    Nothing,
    Total(i64),
    Member(Code),
}

/// The aggregate `id` of each key, whose members are all of its group in `index`.
pub(super) fn of_groups(
    context: &Context,
    id: RelationId,
    (keys, groups): (&Rows, &[u32]),
    index: &Index,
) -> Result<Option<Rows>> {
    let outcomes = |function, values: &Dictionary| {
        let column = index.values().last().map_or(&[][..], |column| column);
        let outcome = |&group: &u32| match (function, index.run(group)) {
            (_, run) if run.is_empty() => Some(Outcome::Nothing),
            (Aggregation::Count, run) => Some(Outcome::Total(run.len() as i64)),
            (Aggregation::Sum, run) => {
                let add = |sum: i64, &code: &Code| sum.checked_add(integer(code, values)?);
                column[run].iter().try_fold(0, add).map(Outcome::Total)
            }
            (_, run) => extreme(&column[run], function == Aggregation::Max, values).map(Outcome::Member),
        };
        groups.iter().map(outcome).collect()
    };
    let rows = conclude(context, id, (keys, index), None, outcomes)?;
    Ok(rows.inspect(|_| context.env.tuning.note("aggregate of ordinals")))
}

/// The same, where the members are those of the group that pass the tests of a `search` with one axis.
///
/// Each group is sorted by that axis once, with running sums. The members of a key are then a range of it.
pub(super) fn of_ranges(
    context: &Context,
    id: RelationId,
    (keys, groups): (&Rows, &[u32]),
    index: &Index,
    (search, value): (&Search, Option<Operand>),
) -> Result<Option<Rows>> {
    let is_range = |test: &Test| test.offset.is_none() && test.how != Comparison::NotEqual;
    let ([axis], true) = (&search.order.axes[..], search.tests.iter().all(is_range)) else { return Ok(None) };
    let mut by_group = Vec::from_iter(0..keys.len as u32);
    by_group.sort_by_key(|&key| groups[key as usize]);
    let sharing = || by_group.chunk_by(|&a, &b| groups[a as usize] == groups[b as usize]);
    let runs = || sharing().map(|same| index.run(groups[same[0] as usize]));
    let len: usize = runs().map(|run| run.len()).sum();
    // These sorts serve one request, so they must cost little more than its keys do.
    if len > keys.len.saturating_mul(context.env.tuning.ordinal_rows_per_key) {
        return Ok(None);
    }
    let _scratch = context.env.guard.charge(48 * len + 24 * keys.len)?;
    let outcomes = |function, values: &Dictionary| {
        let rows = Vec::from_iter(runs().flatten().map(|row| row as u32));
        let columns = index.values().iter().map(|column| gather(column, &rows).collect()).collect();
        let members = Rows { len, columns, spans: None };
        let (kind, places) = ordinals(&axis.value, &members, values)?;
        let bounds = |test: &Test| {
            let (own, bounds) = ordinals(&test.bound, keys, values)?;
            (own == kind && (test.domain != Domain::Integers || kind == Type::Number)).then_some((test.how, bounds))
        };
        let bounds = search.tests.iter().map(bounds).collect::<Option<Vec<_>>>()?;
        let code = |member: u32| value.map_or(0, |value| value.code(&members.columns, member as usize));
        let mut sorted = Vec::from_iter(places.into_iter().zip(0..));
        let (mut outcomes, mut sums, mut rest) = (vec![Outcome::Nothing; keys.len], Vec::new(), &mut sorted[..]);
        for (same, run) in sharing().zip(runs()) {
            let group = rest.split_off_mut(..run.len())?;
            group.sort_unstable();
            if function == Aggregation::Sum {
                sums.clear();
                sums.push(0i64);
                for &(_, member) in &*group {
                    sums.push(sums[sums.len() - 1].checked_add(integer(code(member), values)?)?);
                }
            }
            for &key in same {
                let narrow = |range, (how, bounds): &(_, Vec<i64>)| passing(group, range, *how, bounds[key as usize]);
                outcomes[key as usize] = match (function, bounds.iter().fold(0..group.len(), narrow)) {
                    (_, range) if range.is_empty() => Outcome::Nothing,
                    (Aggregation::Count, range) => Outcome::Total(range.len() as i64),
                    (Aggregation::Sum, range) => Outcome::Total(sums[range.end].checked_sub(sums[range.start])?),
                    // The value of a `min` or a `max` is always an axis, and there is only one.
                    (Aggregation::Min, range) => Outcome::Member(code(group[range.start].1)),
                    (_, range) => Outcome::Member(code(group[range.end - 1].1)),
                };
            }
        }
        Some(outcomes)
    };
    let rows = conclude(context, id, (keys, index), Some(len + keys.len), outcomes)?;
    Ok(rows.inspect(|_| context.env.tuning.note("ranges of ordinals")))
}

/// The rows of an aggregate, from the `outcomes` of its keys. `searched` is the work that no rule has counted.
fn conclude(
    context: &Context,
    id: RelationId,
    (keys, index): (&Rows, &Index),
    searched: Option<usize>,
    outcomes: impl FnOnce(Aggregation, &Dictionary) -> Option<Vec<Outcome>>,
) -> Result<Option<Rows>> {
    use Aggregation::{Count, Max, Min, Sum};
    let Definition::Aggregate { function: function @ (Count | Sum | Min | Max), place, rule, is_grouping, .. } =
        &context.plan.relations[id].definition
    else {
        return Ok(None);
    };
    if index.is_timed() || keys.spans.is_some() || keys.len < context.env.tuning.ordinals_from {
        return Ok(None);
    }
    let (began, _held) = (context.clock(), context.env.guard.charge(keys.len * 32)?);
    let Some(outcomes) = outcomes(*function, &context.values()) else { return Ok(None) };
    let of_nothing = (matches!(function, Count | Sum) && !is_grouping).then_some(0);
    let (mut owners, mut codes) = (Vec::with_capacity(keys.len), Vec::with_capacity(keys.len));
    context.intern(|dictionary| {
        for (key, outcome) in (0..).zip(outcomes) {
            let code = match outcome {
                Outcome::Nothing => of_nothing,
                Outcome::Total(total) => Some(dictionary.intern(&Value::Int(total))),
                Outcome::Member(code) => Some(code),
            };
            owners.extend(code.map(|_| key));
            codes.extend(code);
        }
        Ok(())
    })?;
    let mut rows = keys.select(&owners);
    rows.columns.push(codes);
    context.spend(searched.unwrap_or(0))?;
    if let Some((began, ended)) = began.zip(context.clock()) {
        context.profile.record_aggregate([place, rule], searched, rows.len, ended.saturating_sub(began));
    }
    Ok(Some(rows))
}

#[inline]
fn integer(code: Code, values: &Dictionary) -> Option<i64> {
    match values.entry(code) {
        None => Some(code.into()),
        Some(&Value::Int(int)) => Some(int),
        Some(_) => None,
    }
}

/// The code of the least or the greatest value, if all are ordinals of one type. There must be some.
fn extreme(codes: &[Code], is_greatest: bool, values: &Dictionary) -> Option<Code> {
    let typed = |code: Code| match values.entry(code) {
        None => Some((Type::Number, code.into())),
        Some(value) => Some((value.kind(), ordinal(value)?)),
    };
    let (kind, first) = typed(codes[0])?;
    let better = |best: (i64, Code), &code: &Code| {
        let own = (typed(code).filter(|own| own.0 == kind)?.1, code);
        Some(if is_greatest { best.max(own) } else { best.min(own) })
    };
    codes[1..].iter().try_fold((first, codes[0]), better).map(|(_, code)| code)
}

/// The ordinal of a calculation in each row, and the type that they all have.
fn ordinals(calculation: &Calculation, rows: &Rows, values: &Dictionary) -> Option<(Type, Vec<i64>)> {
    /// A function on text could take long, and nothing here looks at the deadline.
    fn is_quick(calculation: &Calculation) -> bool {
        let Calculation::Apply(function, operands) = calculation else { return true };
        matches!(function, Function::Add | Function::Subtract | Function::Multiply) && operands.iter().all(is_quick)
    }
    if let Some(all) = integers(calculation, rows, values) {
        return Some((Type::Number, all));
    }
    let value = |row: usize| calculate(calculation, &rows.columns, row, values).ok();
    let kind = (rows.len > 0 && is_quick(calculation)).then(|| value(0))??.kind();
    let all = (0..rows.len).map(|row| ordinal(&*value(row).filter(|own| own.kind() == kind)?));
    Some((kind, all.collect::<Option<_>>()?))
}

/// The part of a `range` of sorted ordinals that compares so with `bound`.
#[inline]
fn passing(sorted: &[(i64, u32)], range: Range<usize>, how: Comparison, bound: i64) -> Range<usize> {
    let before = || range.start + sorted[range.clone()].partition_point(|own| own.0 < bound);
    let through = || range.start + sorted[range.clone()].partition_point(|own| own.0 <= bound);
    between(range.clone(), how, before, through)
}

/// The part of `all` that passes a comparison, or for `!=` the part that does not. Those less than the other side end
/// at `before`, and those equal to it at `through`.
#[inline]
pub(super) fn between<T>(all: Range<T>, how: Comparison, before: impl Fn() -> T, through: impl Fn() -> T) -> Range<T> {
    match how {
        Comparison::Less => all.start..before(),
        Comparison::LessOrEqual => all.start..through(),
        Comparison::Greater => through()..all.end,
        Comparison::GreaterOrEqual => before()..all.end,
        Comparison::Equal | Comparison::NotEqual => before()..through(),
    }
}
