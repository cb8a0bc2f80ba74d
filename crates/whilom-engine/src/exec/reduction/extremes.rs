//! The least and the greatest values of each group, at each instant.

use std::collections::BTreeSet;

use whilom_core::{Code, Interval, Result, Rows, Time, Value};

use crate::context::Context;
use crate::data::borrowed;
use crate::data::relation::Relation;
use crate::data::sort::{compare, sorted};

/// How many values are kept at each end. [`whilom_plan::Reduction::Extremes`] says why.
const KEPT: usize = 3;

/// The first `keys` columns of `input` name a group, and the last has its values.
pub(super) fn extremes(context: &Context, input: &Relation, keys: usize, window: Interval) -> Result<Rows> {
    let rows = sorted(&input.rows()?, &Vec::from_iter(0..=keys), true, context.env)?;
    let _held = context.env.guard.charge(rows.bytes() + rows.len * 2 * size_of::<(Value, Time)>())?;
    let (key_columns, codes, values) = (borrowed(&rows.columns[..keys]), &rows.columns[keys], context.values());
    let (mut kept, mut charge) = (Rows::new(keys + 1, false), context.env.guard.no_charge());
    let all = Vec::from_iter(0..rows.len);
    for group in all.chunk_by(|&a, &b| compare(&key_columns, a, b).is_eq()) {
        let ends = group.iter().map(|&row| (rows.span(row).intersect(window), codes[row]));
        let ends = ends.filter(|(span, _)| !span.is_empty());
        let mut ends = Vec::from_iter(ends.flat_map(|(span, code)| [(span.from, true, code), (span.to, false, code)]));
        ends.sort_unstable();
        // The values that hold, and the extremes among them, each with the time since which it has been one.
        let (mut held, mut open) = (BTreeSet::new(), Vec::<(Code, Time)>::new());
        for moment in ends.chunk_by(|a, b| a.0 == b.0) {
            for &(_, comes, code) in moment {
                let value = (values.value(code), code);
                _ = if comes { held.insert(value) } else { held.remove(&value) };
            }
            let now = moment[0].0;
            let extremes = Vec::from_iter(held.iter().take(KEPT).chain(held.iter().rev().take(KEPT)).map(|own| own.1));
            for (code, since) in open.extract_if(.., |(code, _)| !extremes.contains(code)) {
                kept.push(rows.tuple(group[0]).take(keys).chain([code]), Interval::new(since, now));
            }
            for code in extremes {
                if open.iter().all(|own| own.0 != code) {
                    open.push((code, now));
                }
            }
        }
        charge.set(kept.bytes())?;
        context.spend(ends.len())?;
    }
    context.env.tuning.note("extremes of classes");
    kept.spans.take_if(|_| !input.timed);
    Ok(kept)
}
