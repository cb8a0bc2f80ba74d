//! What a key adds to an assert: at most one tuple for each key at each instant.

use std::collections::BTreeMap;

use whilom_core::{Interval, Result, Validity};

use super::Writer;
use crate::table::Finder;

/// The instants that each of some statements is to lose, by id.
pub type Losses = BTreeMap<u64, Validity>;

/// Notes that the statements with this key and another tuple lose `span`. `finder` binds the key's columns.
pub fn find_conflicts(
    finder: &mut Finder,
    key: &[u8],
    tuple: &[u8],
    span: Interval,
    losses: &mut Losses,
) -> Result<()> {
    finder.find(key, span, |hit| {
        if *hit.joined() != *tuple && hit.meets(span)? {
            losses.entry(hit.id).or_default().insert(span);
        }
        Ok(())
    })
}

impl Writer<'_> {
    /// Takes their losses from some statements of one relation.
    pub(super) fn apply_losses(&mut self, place: usize, losses: &Losses) -> Result<()> {
        for (&id, lost) in losses {
            let version = self.lookup().versions(0).indexed(id, self.head.tx)?;
            self.subtract(place, version, lost)?;
        }
        Ok(())
    }
}
