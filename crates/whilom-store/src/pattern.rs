//! The statements that match a pattern.

use whilom_core::{Guard, Interval, Result};

use crate::codes::check_guard;
use crate::layout::{Lookup, TableSchema, Version, cell};
use crate::table::{Finder, Hit};
use crate::{Term, Tx};

/// The versions live in `tx` that match a pattern and hold at some instant of `window`, in order of id.
pub fn matching(
    lookup: Lookup,
    schema: &TableSchema,
    pattern: &[Term],
    window: Interval,
    tx: Tx,
    guard: &Guard,
) -> Result<Vec<Version>> {
    schema.relation.check_arity(pattern.len())?;
    let (mut columns, mut values, mut same) = (Vec::new(), Vec::new(), Vec::new());
    for (column, term) in pattern.iter().enumerate() {
        match term {
            Term::Value(value) => {
                columns.push(column);
                values.push(value);
            }
            Term::Variable(_) => same.extend(pattern[..column].iter().position(|t| t == term).map(|at| (at, column))),
            Term::Any => {}
        }
    }
    let agrees = |hit: &Hit| same.iter().all(|&(first, again)| hit.cells().nth(first) == hit.cells().nth(again));
    let (mut ids, mut seen) = (Vec::new(), 0);
    Finder::new(lookup, schema.table(), &columns, tx).find(&cell::of_values(values), window, |hit| {
        if agrees(hit) && hit.meets(window)? {
            ids.push(hit.id);
        }
        seen += 1;
        check_guard(guard, seen)
    })?;
    ids.sort_unstable();
    ids.dedup();
    let _charge = guard.charge(ids.len() * size_of::<Version>())?;
    let mut versions = lookup.versions(0);
    ids.into_iter().enumerate().map(|(at, id)| check_guard(guard, at).and_then(|()| versions.indexed(id, tx))).collect()
}
