//! Runs a plan: semi-naive, a batch of bindings at a time, reading through one [`Source`].
//!
//! This crate knows nothing of files, the clock or JSON. Its main parts, each of which uses only those above it:
//!
//! | Module | Its job |
//! | --- | --- |
//! | `data` | Relations, indexes and sets |
//! | `stage` | A pipeline of steps, as plain data |
//! | `search` | The comparisons by which a step can skip rows, also as plain data |
//! | `planner` | Makes the next stage of a rule, from sizes alone |
//! | `exec` | Runs one stage, or one aggregate |
//! | `demand` | The trait through which a rule gets the relations of lower strata |
//! | `fixpoint` | Runs a task: its rules stage by stage, and its recursions round by round |
//! | `loader` | Implements demand, from the source or by running further tasks |

mod context;
mod data;
mod demand;
mod exec;
mod failure;
mod fixpoint;
mod loader;
mod order;
mod outcome;
mod planner;
mod profile;
mod search;
mod source;
mod stack;
mod stage;
mod summaries;
mod trace;
mod tuning;
mod work;

use std::cell::OnceCell;
use std::sync::Arc;

use whilom_core::{Dictionary, Error, ErrorCode, Result, Value};
use whilom_plan::{Plan, RelationId};

use context::Context;
pub use context::Settings;
use data::sort::normalize_all;
use demand::Demand;
use loader::Loader;
pub use order::Order;
pub use outcome::{Outcome, Table};
pub use profile::{RuleProfile, StepProfile};
pub use source::{Description, Source};
pub use summaries::Summaries;
pub use tuning::Tuning;

/// Answers a plan's goal.
pub fn evaluate(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
) -> Result<Outcome> {
    answer(plan, source, dictionary, settings, usize::MAX, Wanted::All)
        .map(|outcome| outcome.expect("it has no budget"))
}

/// The same where only [`Outcome::count`] is wanted. The outcome may lack the tuples.
pub fn count(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
) -> Result<Outcome> {
    answer(plan, source, dictionary, settings, usize::MAX, Wanted::Count)
        .map(|outcome| outcome.expect("it has no budget"))
}

/// The same where only [`Outcome::ordered`] is wanted. The outcome may lack the tuples that the order does not keep.
pub fn evaluate_first(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
    order: Order,
) -> Result<Outcome> {
    let outcome = answer(plan, source, dictionary, settings, usize::MAX, Wanted::First(order))?;
    Ok(outcome.expect("it has no budget"))
}

/// As [`evaluate`], unless more rows than `budget` would have to pass through its steps.
pub fn evaluate_within(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
    budget: usize,
) -> Result<Option<Outcome>> {
    answer(plan, source, dictionary, settings, budget, Wanted::All)
}

/// How much of an answer the caller will read.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    All,
    Count,
    First(Order<'a>),
}

fn answer(
    plan: &Plan,
    source: &mut dyn Source,
    dictionary: &mut Dictionary,
    settings: &Settings,
    mut budget: usize,
    wanted: Wanted,
) -> Result<Option<Outcome>> {
    settings.guard.check(0)?;
    let (tuples, profile, failures, is_counted) = {
        // Each costly closure brings one more plan, which must outlive the relations that are handed on.
        let (plans, mut costly) = (OnceCell::<Vec<OnceCell<Plan>>>::new(), Vec::new());
        let mut context = Context::new(plan, source, dictionary, settings)?;
        context.order = if let Wanted::First(order) = wanted { Some(order) } else { None };
        let tuples = loop {
            let goal = context.work.within(budget, || Loader::new(&context, source).load(context.plan.goal)?.tuples());
            let Some(&closure) = context.costly_closure.get().filter(|_| goal.is_err()) else { break goal? };
            costly.push(closure);
            budget = budget.saturating_sub(context.work.done());
            let may_be_counted = matches!(wanted, Wanted::Count) && !context.estimates[plan.goal].timed;
            let slot = &plans.get_or_init(|| plan.closures.iter().map(|_| OnceCell::new()).collect())[closure];
            let condensed = slot.get_or_init(|| plan.condensed(&costly, may_be_counted));
            context = context.switch_to(condensed, plan.relations.len(), source)?;
        };
        let Some(tuples) = tuples else { return Ok(None) };
        (tuples, context.profile.finish(), context.failures, context.plan.goal != plan.goal)
    };
    failures.raise(plan, |question, reach| {
        let settings = Settings { window: reach.around(settings.window), profile: false, ..*settings };
        evaluate(question, source, dictionary, &settings).map(|outcome| outcome.rows())
    })?;
    if !is_counted {
        return Outcome::new(plan.relations[plan.goal].arity, tuples, profile, settings).map(Some);
    }
    let outcome = Outcome::new(1, tuples, profile, settings)?;
    match outcome.rows().columns[0].first().map(|&code| dictionary.value(code)) {
        Some(Value::Int(count)) if let Ok(count) = usize::try_from(count) => Ok(Some(outcome.counted(count))),
        _ => Err(Error::new(ErrorCode::Limit, "the goal has too many rows to count")),
    }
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
    let context = Context::new(plan, source, dictionary, settings)?;
    Loader::new(&context, source).load(plan.goal)?;
    let outcome = |(id, chunks): (RelationId, Vec<_>)| {
        let (relation, rows) = (&plan.relations[id], normalize_all(&chunks, context.env)?);
        let settings = Settings { window: context.window(relation.reach), ..*settings };
        Ok((id, Outcome::new(relation.arity + 1, vec![Arc::new(rows)].into(), Vec::new(), &settings)?))
    };
    context.tracer.take().into_iter().map(outcome).collect()
}
