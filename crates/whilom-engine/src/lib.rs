//! Runs a plan: semi-naive, a batch of bindings at a time, reading through one [`Source`].
//!
//! This crate knows nothing of files, the clock or JSON.

mod aggregate;
mod context;
mod data;
mod failure;
mod fixpoint;
mod join;
mod loader;
mod order;
mod outcome;
mod profile;
mod scope;
mod source;
mod stack;
mod trace;
mod variant;
mod work;

use whilom_core::{Dictionary, Guard, Interval, Result, Time, Value};
use whilom_plan::{Plan, RelationId};

use context::Context;
use failure::Failures;
use loader::Loader;
pub use outcome::{Outcome, Table};
pub use profile::{RuleProfile, StepProfile};
pub use source::{Description, Source};

/// How to run a plan.
pub struct Settings<'a> {
    /// The values of [`Plan::parameters`], in that order.
    pub parameters: &'a [Value],
    /// The value of `now`.
    pub now: Time,
    /// The instants asked for, of which there must be some. The answer is clipped to them.
    pub window: Interval,
    /// Whether bound arguments and the window narrow the work. The answer is the same either way.
    pub demand: bool,
    /// A recursion is `unbounded` once one tuple has grown in this many rounds.
    pub max_growth: u32,
    /// Whether to fill [`Outcome::profile`].
    pub profile: bool,
    /// The call's limits.
    pub guard: &'a Guard,
}

/// Answers a plan's goal.
pub fn evaluate(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
) -> Result<Outcome> {
    settings.guard.check(0)?;
    let failures = Failures::default();
    let (tuples, profile) = {
        let context = Context::new(plan, source, dictionary, &failures, settings)?;
        (Loader::new(source).load(&context, plan.goal)?.tuples()?, context.profile.finish())
    };
    failures.raise(plan, source, dictionary, settings)?;
    Outcome::new(plan.relations[plan.goal].arity, tuples, profile, settings)
}

/// Evaluates a plan from [`Plan::traced`], and returns what it derived of each relation that it reports.
///
/// Each tuple has one more column, its rank. Where a recursion is derived in full, a row of rank `n` follows from
/// rows of that rank or less, and the least rank of an instant is the depth of its shallowest derivation.
pub fn trace(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
) -> Result<Vec<(RelationId, Outcome)>> {
    settings.guard.check(0)?;
    let failures = Failures::default();
    let context = Context::new(plan, source, dictionary, &failures, settings)?;
    Loader::new(source).load(&context, plan.goal)?;
    context.tracer.finish(settings, |id| context.window(plan.relations[id].reach))
}
