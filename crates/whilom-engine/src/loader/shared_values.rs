//! Reads a stored relation by one column of a request's keys, where the keys are many and its values are few.
//!
//! After `isa(C, A), isa(C, B)`, the atom `both(Whole, A, B)` is asked for every pair of a few `A` and many `B`, and has
//! almost none of them. The rows of each `A` answer all those pairs with one probe, and those of later rounds with none.

use std::sync::Arc;

use whilom_core::Result;
use whilom_plan::{Definition, Trace};

use super::Loader;
use crate::data::index::{Index, IndexSpec};
use crate::data::sort::normalize;
use crate::demand::{Demand, Request};

/// Reading this many rows of one group costs about as much as a probe for one more key.
const ROWS_PER_KEY: usize = 8;

impl Loader<'_, '_> {
    /// The index for a request, if some column of its keys has few values, and those have few rows.
    #[inline(never)]
    pub(super) fn fetch_by_one_column(&mut self, request: &Request) -> Result<Option<Arc<Index>>> {
        let (context, &Request { id, index: wanted, ref keys }) = (self.context, request);
        let (relation, tuning) = (&context.plan.relations[id], context.env.tuning);
        let Definition::Stored(stored) = &relation.definition else { return Ok(None) };
        let can_probe = context.settings.demand && context.estimates[id].indexed && relation.trace == Trace::Off;
        if wanted.keys.len() < 2 || keys.len < tuning.shared_values_from || !can_probe || !self.source.counts_rows() {
            return Ok(None);
        }
        let values_of = |(at, &column): (usize, &usize)| Ok((column, normalize(&[keys], &[at], false, context.env)?));
        let mut choices = wanted.keys.iter().enumerate().map(values_of).collect::<Result<Vec<_>>>()?;
        choices.retain(|(_, values)| 2 * values.len <= keys.len && !self.prefers_load(id, values.len));
        choices.sort_by_key(|(_, values)| values.len);
        let most = ROWS_PER_KEY * keys.len;
        for (column, values) in choices {
            let spec = &IndexSpec::new([column], (0..relation.arity).filter(|&other| other != column));
            let all = Request { id, index: spec, keys: values };
            let mut new = all.clone();
            let index = match self.drop_answered(&mut new)?.filter(|_| new.keys.len == 0) {
                Some(index) => index,
                None if self.source.has_few_rows(stored, (column, &new.keys), most, &context.values())? => {
                    let Some(found) = self.rows_for(&new)? else { continue };
                    self.remember(new, found)?
                }
                None => continue,
            };
            if let Some(rows) = self.copy_groups(&all, &index, most)? {
                tuning.note("asked by one column");
                return self.index_once(id, wanted, rows).map(Some);
            }
        }
        Ok(None)
    }
}
