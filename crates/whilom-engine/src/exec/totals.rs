//! The totals of some groups of a recursion, all of whose members are known.

use whilom_core::{Dictionary, Interval, Result, Rows, Validity, Value};
use whilom_plan::Selection;

use super::aggregate::Sweep;
use crate::context::Context;
use crate::data::borrowed;
use crate::data::sort::compare;

/// What a [`Selection`] keeps of some `offers`, which are normalized. A group has a row while it has an offer, with
/// `null` where it has no value.
pub(crate) fn totals(context: &Context, selection: &Selection, offers: &Rows) -> Result<Rows> {
    let (keys, last) = (borrowed(&offers.columns[..selection.keys]), offers.columns.len() - 1);
    let (mut rows, mut results) = (Rows::new(last, offers.spans.is_some()), Vec::new());
    let values = context.values();
    let (mut sweep, mut first) = (Sweep::new(selection.function, &values), 0);
    for end in (1..=offers.len).filter(|&end| end == offers.len || compare(&keys, end - 1, end).is_ne()) {
        let (group, mut failure) = (std::mem::replace(&mut first, end)..end, None);
        let held: Option<Validity> = offers.spans.as_ref().map(|spans| spans[group.clone()].iter().copied().collect());
        sweep.start(Interval::ALWAYS);
        for row in group.clone().filter(|&row| offers.columns[last][row] != Dictionary::NULL) {
            sweep.add(offers.columns[last][row], offers.span(row));
        }
        sweep.finish(|result, span| match result {
            Ok(value) => {
                for part in held.as_ref().map_or(&[Interval::ALWAYS][..], |held| held.overlapping(span)) {
                    let key = keys.iter().map(|column| column[group.start]);
                    rows.push(key.chain(std::iter::repeat(0)), part.intersect(span));
                    results.push(value.clone().unwrap_or(Value::Null));
                }
            }
            Err(error) => _ = failure.get_or_insert(error),
        });
        failure.map_or(Ok(()), |error| Err(error.at(&selection.place)))?;
    }
    drop(sweep);
    drop(values);
    rows.columns.push(context.intern_all(results)?);
    context.spend(offers.len)?;
    // Members that come and go may leave a total as it was.
    if rows.spans.is_some() { crate::data::sort::normalize_all(&[rows], context.env) } else { Ok(rows) }
}
