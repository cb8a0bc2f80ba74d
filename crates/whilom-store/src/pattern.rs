//! The statements that match a pattern.

use std::collections::BTreeSet;

use whilom_core::{Error, ErrorCode, Guard, Interval, Result};
use whilom_tree::bytes::Bytes;

use crate::codes::check_guard;
use crate::layout::{Lookup, TableSchema, Version, cell};
use crate::table::{Finder, Hit};
use crate::{Term, Tx};

/// Terms in the form in which they are searched for.
pub struct Pattern {
    /// The columns that have values, ascending.
    pub columns: Vec<usize>,
    /// The cells of those values.
    pub key: Bytes,
    /// Pairs of columns that must be equal.
    same: Vec<(usize, usize)>,
}

impl Pattern {
    pub fn new(terms: &[Term]) -> Self {
        let (mut columns, mut key, mut same) = (Vec::new(), Bytes::new(), Vec::new());
        for (column, term) in terms.iter().enumerate() {
            match term {
                Term::Value(value) => {
                    columns.push(column);
                    cell::put(&mut key, value);
                }
                Term::Variable(_) => same.extend(terms[..column].iter().position(|t| t == term).map(|at| (at, column))),
                Term::Any => {}
            }
        }
        Self { columns, key, same }
    }

    /// The pattern for all that has its values.
    pub fn of_key(&self) -> Self {
        Self { columns: self.columns.clone(), key: self.key.clone(), same: Vec::new() }
    }

    /// The ids of the statements that match and hold at some instant of `window`, ascending; and how many entries and
    /// intervals were passed to find them. The finder must bind its columns.
    pub fn ids(&self, finder: &mut Finder, window: Interval, guard: &Guard) -> Result<(Vec<u64>, usize)> {
        let agrees =
            |hit: &Hit| self.same.iter().all(|&(first, again)| hit.cells().nth(first) == hit.cells().nth(again));
        let (mut ids, mut seen, mut intervals) = (Vec::new(), 0, 0);
        finder.find(&self.key, window, |hit| {
            let mut meets = false;
            hit.spans.each(|span| (meets, intervals) = (meets || span.overlaps(window), intervals + 1))?;
            ids.extend((meets && agrees(hit)).then_some(hit.id));
            seen += 1;
            check_guard(guard, seen)
        })?;
        ids.sort_unstable();
        ids.dedup();
        Ok((ids, finder.passed + intervals - seen))
    }
}

/// The versions live in `tx` that match a pattern and hold at some instant of `window`, in order of id.
pub fn matching(
    lookup: Lookup,
    schema: &TableSchema,
    terms: &[Term],
    window: Interval,
    tx: Tx,
    guard: &Guard,
) -> Result<Vec<Version>> {
    schema.relation.check_arity(terms.len())?;
    let pattern = Pattern::new(terms);
    let (ids, _) = pattern.ids(&mut Finder::new(lookup, schema.table(), &pattern.columns, tx), window, guard)?;
    versions(lookup, &ids, tx, guard)
}

/// The ids of the first `most` statements live in `tx` that the index comes to, ascending.
pub fn first_ids(lookup: Lookup, schema: &TableSchema, most: usize, tx: Tx) -> Result<Vec<u64>> {
    let mut ids = BTreeSet::new();
    // Only an error stops a finder.
    let found = Finder::new(lookup, schema.table(), &[], tx).find(&[], Interval::ALWAYS, |hit| {
        ids.insert(hit.id);
        if ids.len() < most { Ok(()) } else { Err(Error::new(ErrorCode::Cancelled, "there are enough")) }
    });
    if ids.len() < most {
        found?;
    }
    Ok(ids.into_iter().take(most).collect())
}

/// The versions of statements that were live in `tx`.
pub fn versions(lookup: Lookup, ids: &[u64], tx: Tx, guard: &Guard) -> Result<Vec<Version>> {
    let _charge = guard.charge(ids.len() * size_of::<Version>())?;
    let mut versions = lookup.versions(0);
    ids.iter().enumerate().map(|(at, &id)| check_guard(guard, at).and_then(|()| versions.indexed(id, tx))).collect()
}
