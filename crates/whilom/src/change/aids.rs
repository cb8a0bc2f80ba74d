//! What is kept beside the store from one evaluation to the next.

use whilom_core::{Interval, Result};
use whilom_engine::{Outcome, Source};
use whilom_plan::Plan;
use whilom_store::{View, Writer};

use super::summaries::Summarizing;
use super::{Footprint, Summaries};
use crate::call::Call;

#[derive(Default)]
pub(crate) struct Aids<'r, 'f> {
    /// Takes note of what evaluations read.
    pub footprint: Option<&'r mut Footprint<'f>>,
    /// Summaries of aggregates, and the writer of the store that has them.
    pub summaries: Option<(&'r mut Summaries, &'r Writer<'r>)>,
}

impl Aids<'_, '_> {
    /// Runs a plan on a source for the states before and after a change.
    pub fn evaluate(
        &mut self,
        call: &mut Call,
        source: (&mut dyn Source, [&View; 2]),
        plan: &Plan,
        window: Interval,
    ) -> Result<Outcome> {
        self.around(source, plan, call, |call, source| call.outcome(source, plan, window))
    }

    /// The same, unless it takes more rows of work than `budget`.
    pub fn attempt(
        &mut self,
        call: &mut Call,
        source: (&mut dyn Source, [&View; 2]),
        (plan, budget): (&Plan, usize),
        window: Interval,
    ) -> Result<Option<Outcome>> {
        self.around(source, plan, call, |call, source| call.outcome_within(source, plan, window, budget))
    }

    fn around<T>(
        &mut self,
        (source, states): (&mut dyn Source, [&View; 2]),
        plan: &Plan,
        call: &mut Call,
        run: impl FnOnce(&mut Call, &mut dyn Source) -> T,
    ) -> T {
        let Self { footprint, summaries } = self;
        let run = |source: &mut dyn Source| match summaries {
            Some((summaries, writer)) => {
                let mut source = Summarizing::new((summaries, writer), source, plan, call.guard);
                run(call, &mut source)
            }
            None => run(call, source),
        };
        match footprint {
            Some(footprint) => run(&mut footprint.recording(source, states)),
            None => run(source),
        }
    }
}
