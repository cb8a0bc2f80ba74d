//! Chooses the stored atom that a rule starts from, by counting the rows that its constants select.
//!
//! In `has(X, "type", "student"), has(X, "takes", "logic")`, the two atoms look alike to the planner, though one may have
//! a thousand times the rows of the other.

use whilom_core::{Result, Rows};
use whilom_plan::Definition;

use super::Loader;
use crate::demand::Request;

/// The limit on each count is this many times the last. So the atom chosen has at most that many times the fewest rows.
const GROWTH: usize = 8;
/// With more counts than this, they would cost as much as a bad start does.
const COUNTS: u32 = 4;

impl Loader<'_, '_> {
    /// The position of the request with the fewest rows, or else 0. Each is for one key of a stored relation.
    pub(super) fn narrowest(&mut self, requests: &[Request]) -> Result<usize> {
        let context = self.context;
        for most in (0..COUNTS).map(|count| context.env.tuning.narrow_rows * GROWTH.pow(count)) {
            for (at, Request { id, index, keys }) in requests.iter().enumerate() {
                let Definition::Stored(stored) = &context.plan.relations[*id].definition else { continue };
                for (&column, codes) in index.keys.iter().zip(&keys.columns) {
                    let values = Rows { len: keys.len, columns: vec![codes.clone()], spans: None };
                    if self.source.has_few_rows(stored, (column, &values), most, &context.values())? {
                        return Ok(at);
                    }
                }
            }
        }
        Ok(0)
    }
}
