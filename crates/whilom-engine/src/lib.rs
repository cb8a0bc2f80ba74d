//! Runs a plan.

use std::sync::Arc;

use whilom_core::{Dictionary, Guard, Interval, Place, Result, Rows, Time, Validity, Value};
use whilom_plan::{Plan, Stored};

/// Where stored relations come from. Rows may repeat, overlap and come in any order; intervals come whole, and
/// those that miss `window` may be left out. An unknown relation is empty.
pub trait Source {
    /// What is known without reading rows.
    fn describe(&mut self, relation: &Stored) -> Result<Description>;
    /// Every row.
    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>>;
    /// At least the rows whose `columns` (ascending, not empty) equal one of the distinct `keys`, with all columns.
    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows>;
}

/// What a source knows of a relation without reading it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Description {
    /// About how many rows it has. A guide to cost, never to emptiness.
    pub rows: usize,
    /// False only if every row holds always.
    pub timed: bool,
    /// Whether a probe can be cheaper than a scan. If not, `probe` is never called.
    pub indexed: bool,
}

/// How to run a plan.
pub struct Settings<'a> {
    /// The values of `Plan::parameters`, in that order.
    pub parameters: &'a [Value],
    /// The value of `now`.
    pub now: Time,
    /// The instants asked for. The answer is clipped to them.
    pub window: Interval,
    /// Whether bound arguments and the window narrow the work. The answer is the same either way.
    pub demand: bool,
    /// A recursion is `unbounded` once one tuple has grown in this many rounds.
    pub max_growth: u32,
    /// Whether to fill `Outcome::profile`.
    pub profile: bool,
    /// The call's limits.
    pub guard: &'a Guard,
}

/// Answers a plan's goal.
pub fn evaluate(
    _plan: &Plan,
    _source: &mut dyn Source,
    _dictionary: &mut Dictionary,
    _settings: &Settings,
) -> Result<Outcome> {
    todo!()
}

/// A goal's tuples, in no order and as codes of the evaluation's dictionary.
pub struct Outcome {
    /// What each rule did, in the order in which they first ran, if it was asked for.
    pub profile: Vec<RuleProfile>,
}

impl Outcome {
    /// How many tuples there are, and how many maximal intervals.
    pub fn count(&self) -> (usize, usize) {
        todo!()
    }

    /// The tuples in the order of their values, needing no dictionary.
    pub fn sorted(&self, _dictionary: &Dictionary, _guard: &Guard) -> Result<Table> {
        todo!()
    }
}

/// Sorted tuples with their validity, held as columns.
#[derive(Clone, Debug, Default)]
pub struct Table;

impl Table {
    /// How many tuples there are.
    pub fn len(&self) -> usize {
        todo!()
    }
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        todo!()
    }
    /// One cell. Strings are lent, not copied.
    pub fn value(&self, _tuple: usize, _column: usize) -> std::borrow::Cow<'_, Value> {
        todo!()
    }
    /// A tuple's maximal intervals, in order.
    pub fn intervals(&self, _tuple: usize) -> &[Interval] {
        todo!()
    }
    /// A tuple's validity.
    pub fn validity(&self, _tuple: usize) -> Validity {
        todo!()
    }
}

/// The work done for one of the user's rules in one way of running it.
#[derive(Clone, Debug)]
pub struct RuleProfile {
    /// The rule.
    pub rule: Place,
    /// How it was run, in words: "in full", "for bound P", "for each new reports(P, B)".
    pub how: String,
    /// How many times it ran.
    pub runs: u64,
    /// Its steps in the order in which they ran.
    pub steps: Vec<StepProfile>,
}

/// The work done in one step, over all runs.
#[derive(Clone, Debug)]
pub struct StepProfile {
    /// One word: scan, probe, join, intersect, subtract, filter, compute, distinct, aggregate, conclude.
    pub action: &'static str,
    /// The user's text for it.
    pub text: String,
    /// The rows that came out.
    pub rows: u64,
    /// The time spent in it, summed over threads.
    pub time: std::time::Duration,
}
