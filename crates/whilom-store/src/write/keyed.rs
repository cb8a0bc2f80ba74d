//! What a key adds to an assert: at most one tuple for each key at each instant.

use std::collections::BTreeMap;

use whilom_core::{Interval, Result, Time, Validity};

use super::Writer;
use crate::table::Finder;

/// The instants that each of some statements is to lose, by id.
pub type Losses = BTreeMap<u64, Validity>;

/// Notes that the statements with this key and another tuple lose `span`. `finder` binds the key's columns.
pub fn find_rivals(finder: &mut Finder, key: &[u8], tuple: &[u8], span: Interval, losses: &mut Losses) -> Result<()> {
    finder.find(key, span, |hit| {
        if *hit.joined() != *tuple && hit.meets(span)? {
            losses.entry(hit.id).or_default().insert(span);
        }
        Ok(())
    })
}

/// Among one key's intervals, sorted and each beside its row, two rows with different tuples that overlap, and where.
pub fn first_clash<'a>(
    spans: &[(Interval, usize)],
    tuple: impl Fn(usize) -> &'a [u8],
) -> Option<([usize; 2], Interval)> {
    // If a row overlaps an earlier one it overlaps the one that ends last, and those two do not clash.
    let (mut longest, mut longest_row) = *spans.first()?;
    for &(span, row) in &spans[1..] {
        if span.overlaps(longest) && tuple(row) != tuple(longest_row) {
            return Some(([row.min(longest_row), row.max(longest_row)], span.intersect(longest)));
        }
        if span.to > longest.to {
            (longest, longest_row) = (span, row);
        }
    }
    None
}

/// An interval as the language writes it.
pub fn words_for(span: Interval) -> String {
    match (span.from, span.to) {
        (Time::NEG_INF, Time::INF) => "always".into(),
        (Time::NEG_INF, to) => format!("to {}", to.short()),
        (from, Time::INF) => format!("from {}", from.short()),
        (from, to) => format!("from {} to {}", from.short(), to.short()),
    }
}

impl Writer<'_> {
    /// Takes their losses from some statements of one relation.
    pub(super) fn apply_losses(&mut self, place: usize, losses: &Losses) -> Result<()> {
        for (&id, lost) in losses {
            let version = self.pages().versions(0).indexed(id, self.head.tx)?;
            self.subtract(place, version, lost)?;
        }
        Ok(())
    }
}
