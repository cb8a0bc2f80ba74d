//! Holding a store's summaries to the rows of their groups.

use std::sync::Arc;

use whilom_core::{Interval, Result};
use whilom_store::{Beliefs, Part, Selection};

use super::{Aggregates, Groups, ROW_BYTES, values};
use crate::call::state::{State, Tables};
use crate::call::{Call, is_evaluation_error};

/// Whether the summaries in a state are just those of the groups that `listings` have, each as its rows make it.
pub(crate) fn check_summaries(state: State, listings: &[Beliefs], call: &mut Call) -> Result<bool> {
    let (State { view, guard, .. }, aggregates, mut entries) = (state, Aggregates::stored(state.rules), 0);
    for Beliefs { name, arity, .. } in listings {
        let aggregate = aggregates.named(name).map(|at| &aggregates.all[at]);
        let Some(aggregate) = aggregate.filter(|own| own.keys == *arity) else { return Ok(false) };
        let listed =
            Selection { relation: name, arity: *arity, part: Part::Beliefs, window: Interval::ALWAYS, uses: &[] };
        let keys = view.scan(listed, &mut call.dictionary, guard)?;
        let mut groups = Groups::from_iter((0..keys.len).map(|row| (keys.tuple(row).collect(), Vec::new())));
        let tables = Tables::from([(name.clone(), Arc::new(keys))]);
        let mut state = State { tables: &tables, ..state };
        let plan = state.plan_with_beliefs(&aggregate.input(&state), true);
        let rows = match call.outcome(&mut state, &plan, Interval::ALWAYS) {
            Err(error) if is_evaluation_error(&error) => return Ok(false),
            outcome => outcome?.rows(),
        };
        let _charge = guard.charge(rows.len * ROW_BYTES)?;
        aggregate.add_rows(&mut groups, &rows, 1, &call.dictionary);
        for (key, rows) in groups {
            match view.check_summary(aggregate.kept(), &values(&key, &call.dictionary), rows, guard)? {
                Some(own) => entries += own,
                None => return Ok(false),
            }
        }
    }
    Ok(entries == view.summary_entries(guard)?)
}
