//! The summaries that a history or a watch carries from one transaction to the next, in a store of its own in memory.

use std::sync::Arc;
use std::time::Duration;

use whilom_core::{Interval, Result, Time};
use whilom_plan::Sought;
use whilom_store::Store;

use crate::call::Call;
use crate::change::{Aggregates, Aids, Footprint, Found, Summaries, Tracked, Transition};

/// The most that a summary takes for one row of its group, roughly.
const ROW_BYTES: usize = 16;

pub(super) struct Carried {
    aggregates: Arc<Aggregates>,
    /// For each aggregate, its input, once that is needed.
    inputs: Vec<Option<Arc<Tracked>>>,
    store: Store,
    /// How many rows are summarized.
    rows: usize,
}

impl Carried {
    /// No summaries yet, for a goal that has aggregates.
    pub fn new(tracked: &Tracked) -> Option<Self> {
        let aggregates = (!tracked.aggregates.is_empty()).then(|| Arc::new(Aggregates::of(tracked.all_rules())))?;
        Some(Self { inputs: vec![None; aggregates.all.len()], aggregates, store: Store::memory(), rows: 0 })
    }

    /// Drops the summaries, as they have missed a change.
    pub fn clear(&mut self) {
        (self.store, self.rows) = (Store::memory(), 0);
    }

    /// [`Transition::follow`], which takes the summaries from the earlier state to the later one.
    pub fn follow(
        &mut self,
        (call, mut footprint): (&mut Call, Option<&mut Footprint>),
        transition: &mut Transition,
        tracked: &Tracked,
        window: Interval,
    ) -> Result<Found> {
        if transition.size(&tracked.inputs)? == 0 {
            return Ok(Found::Nothing);
        }
        let Self { aggregates, inputs, store, rows } = self;
        let _charge = call.guard.charge(*rows * ROW_BYTES)?;
        let mut writer = store.writer(&|| Time(0), Duration::ZERO, call.guard)?;
        let mut summaries =
            Summaries::new(aggregates.clone(), &writer.before().all_beliefs()?, transition.after.tx(), call);
        let mut input = |at: usize| {
            let track = || Tracked::new(aggregates.all[at].input(tracked), tracked, &|_| false, Sought::Both).into();
            inputs[at].get_or_insert_with(track).clone()
        };
        for (at, input) in summaries.stale(None, &mut input) {
            let mut aids = Aids { footprint: footprint.as_deref_mut(), summaries: Some((&mut summaries, &writer)) };
            let found = transition.follow(call, &input, Interval::ALWAYS, &mut aids)?;
            summaries.revise(at, found, &mut writer, call)?;
        }
        let mut aids = Aids { footprint: footprint.as_deref_mut(), summaries: Some((&mut summaries, &writer)) };
        let found = transition.follow(call, tracked, window, &mut aids)?;
        summaries.finish((call, footprint), transition, &mut writer, &mut input)?;
        if let Some(growth) = summaries.growth {
            *rows = rows.saturating_add_signed(growth);
            writer.commit(b"")?;
        }
        Ok(found)
    }
}
