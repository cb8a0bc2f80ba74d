//! Two states of the store and what changed between them, as the source of a plan for a change.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use whilom_core::{Charge, Dictionary, Guard, Interval, Name, Result, Rows};
use whilom_engine::{Description, Outcome, Source, Tuning};
use whilom_lang::split_as_of;
use whilom_plan::{Method, Plan, Stored, Version};
use whilom_store::{Part, Selection, View};

use super::{Aids, Difference, Input, Tracked};
use crate::call::state::{describe, locate, read};
use crate::call::{Call, is_evaluation_error};

/// Following one changed row costs about as much as evaluating this many rows in full.
const ROWS_A_CHANGE: u64 = 3;

/// By how much the budget grows once both methods of following a recursion have passed it.
const BUDGET_GROWTH: usize = 4;
/// Once backward/forward has had to finish a change, it goes first for this many more.
const BACKWARD_FIRST: u8 = 32;

/// What starting from the change came to.
pub(crate) enum Found {
    /// The change cannot make a difference of the kind sought.
    Nothing,
    /// The rows that the goal's plan for it gave.
    Rows(Outcome),
    /// Evaluate in full: that is cheaper, or there is an error, and only that can say which state has it.
    Unknown,
}

pub(crate) struct Transition<'a> {
    pub before: View,
    pub after: View,
    /// How many statements of each relation that was asked about were written.
    written: HashMap<Name, u64>,
    /// Beliefs that have no entry have not changed.
    differences: HashMap<Input, Difference>,
    guard: &'a Guard,
    charges: Vec<Charge<'a>>,
}

impl<'a> Transition<'a> {
    /// A change of fewer rows is always followed, however little the store holds.
    pub const LARGE: u64 = 1024;

    pub fn new(before: View, after: View, guard: &'a Guard) -> Self {
        Self { before, after, written: HashMap::default(), differences: HashMap::default(), guard, charges: Vec::new() }
    }

    /// Notes how the beliefs of a relation differ.
    pub fn revise(&mut self, name: &Name, difference: Difference) -> Result<()> {
        self.keep(Input { name: name.clone(), part: Part::Beliefs, arity: difference.gained.columns.len() }, difference)
    }

    fn keep(&mut self, input: Input, difference: Difference) -> Result<()> {
        self.charges.push(self.guard.charge(difference.gained.bytes() + difference.lost.bytes())?);
        self.differences.insert(input, difference);
        Ok(())
    }

    /// About how many rows of the inputs changed, which is known without reading them. None did if it is 0.
    pub fn size<'i>(&mut self, inputs: impl IntoIterator<Item = &'i Input>) -> Result<u64> {
        inputs.into_iter().map(|input| self.size_of(input)).sum()
    }

    fn size_of(&mut self, input: &Input) -> Result<u64> {
        if input.part == Part::Beliefs {
            return Ok(self.differences.get(input).map_or(0, |difference| difference.len() as u64));
        } else if split_as_of(&input.name).is_some() {
            // What is read with `as of` is the same in both states.
            return Ok(0);
        }
        if let Some(&known) = self.written.get(&input.name) {
            return Ok(known);
        }
        let written = self.after.written(&input.name, self.before.tx(), self.guard)?;
        self.written.insert(input.name.clone(), written);
        Ok(written)
    }

    pub fn difference(&mut self, input: &Input, dictionary: &mut Dictionary) -> Result<Option<Difference>> {
        if !self.differences.contains_key(input) && self.size_of(input)? > 0 {
            let read = Selection {
                relation: &input.name,
                arity: input.arity,
                part: input.part,
                window: Interval::ALWAYS,
                uses: &[],
            };
            let versions = self.after.changed_rows(read, self.before.tx(), dictionary, self.guard)?;
            self.keep(input.clone(), Difference::between(versions.went, versions.came, self.guard)?)?;
        }
        Ok(self.differences.get(input).cloned())
    }

    /// Whether so much changed that a goal with few rows is sooner answered twice.
    pub fn is_large(&mut self, tracked: &Tracked) -> Result<bool> {
        Ok(self.size(&tracked.inputs)? >= Self::LARGE)
    }

    /// How many rows the inputs have in the later state.
    pub fn rows_held(&self, tracked: &Tracked) -> Result<usize> {
        tracked.inputs.iter().map(|input| Ok(describe(&self.after, &input.name, input.part)?.rows)).sum()
    }

    fn touches_most(&mut self, tracked: &Tracked, dictionary: &mut Dictionary) -> Result<bool> {
        if !self.is_large(tracked)? {
            return Ok(false);
        }
        let held = self.rows_held(tracked)? as u64;
        let (written, transactions) = (self.size(&tracked.inputs)?, self.after.tx() - self.before.tx());
        let is_most = |changed: u64| changed >= Self::LARGE && changed.saturating_mul(ROWS_A_CHANGE) > held;
        if !is_most(written) || written / Self::LARGE >= transactions {
            return Ok(is_most(written));
        }
        // Many small commits may have undone one another.
        let differences = self.differences(tracked, dictionary)?;
        Ok(is_most(differences.iter().flatten().map(|difference| difference.len() as u64).sum()))
    }

    fn differences(&mut self, tracked: &Tracked, dictionary: &mut Dictionary) -> Result<Vec<Option<Difference>>> {
        tracked.inputs.iter().map(|input| self.difference(input, dictionary)).collect()
    }

    /// Seeks the difference that the change makes within `window`, under rules that it leaves as they were.
    pub fn follow(&mut self, call: &mut Call, tracked: &Tracked, window: Interval, aids: &mut Aids) -> Result<Found> {
        if self.size(&tracked.inputs)? == 0 {
            return Ok(Found::Nothing);
        } else if call.options.from_scratch || tracked.searches() || self.touches_most(tracked, &mut call.dictionary)? {
            return Ok(Found::Unknown);
        }
        let differences = self.differences(tracked, &mut call.dictionary)?;
        let signs = |own: &Option<Difference>| own.as_ref().map_or([false; 2], |d| [d.gained.len > 0, d.lost.len > 0]);
        let plan_for = |method| tracked.plan_for(differences.iter().map(signs).collect(), method);
        let Some(forward) = plan_for(Method::Forward) else { return Ok(Found::Nothing) };
        let hull = differences.iter().flatten().flat_map(Difference::spans).reduce(Interval::hull);
        let window = hull.map_or(window, |hull| forward.affected_by(hull).intersect(window));
        if window.is_empty() {
            return Ok(Found::Nothing);
        }
        // Which method is the cheap one depends on the data, so they take turns within a budget that grows.
        let (tuning, mut budget) = (call.tuning(), usize::MAX);
        if forward.method_matters {
            let changed: usize = differences.iter().flatten().map(Difference::len).sum();
            budget = self.rows_held(tracked)?.min(tuning.most_forward_budget).max(tuning.least_forward_budget);
            budget = budget.saturating_add(changed.saturating_mul(tuning.budget_per_key));
        }
        let mut source = Between { transition: self, tracked, differences: &differences };
        let left = if forward.method_matters { tracked.backward_first.load(Relaxed) } else { 0 };
        if left > 0 {
            tracked.backward_first.store(left - 1, Relaxed);
        }
        let most = if forward.method_matters { self.most_budget(tracked, tuning)? } else { usize::MAX };
        for (turn, (method, budget)) in turns(budget, most, left > 0, tuning).enumerate() {
            let plan = if method == Method::Forward { None } else { plan_for(method) };
            match aids.attempt(
                call,
                (&mut source, [&self.before, &self.after]),
                (plan.as_deref().unwrap_or(&forward), budget),
                window,
            ) {
                Ok(Some(outcome)) => {
                    if turn > 0 {
                        let next = if method == Method::BackwardForward { BACKWARD_FIRST } else { 0 };
                        tracked.backward_first.store(next, Relaxed);
                    }
                    match method {
                        Method::Forward => {}
                        Method::BackwardForward => tuning.note("followed backward/forward"),
                        Method::Afresh => tuning.note("compared afresh"),
                    }
                    return Ok(Found::Rows(outcome));
                }
                Ok(None) => {}
                Err(error) if is_evaluation_error(&error) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(Found::Unknown)
    }

    /// The work beyond which deriving a goal's beliefs afresh is the better risk, as that costs at least their number.
    fn most_budget(&self, tracked: &Tracked, tuning: &Tuning) -> Result<usize> {
        if tracked.revised().is_empty() {
            return Ok(usize::MAX);
        }
        let believed = tracked.revised().iter().map(|name| Ok(describe(&self.before, name, Part::Beliefs)?.rows));
        let rows = believed.sum::<Result<usize>>()?.saturating_add(self.rows_held(tracked)?);
        Ok((rows / tuning.rows_per_followed_row).max(tuning.afresh_from))
    }

    /// All of a goal's answer in the later state.
    pub fn in_full(&self, call: &mut Call, tracked: &Tracked, aids: &mut Aids) -> Result<Outcome> {
        let mut source = Between { transition: self, tracked, differences: &[] };
        aids.evaluate(call, (&mut source, [&self.after; 2]), &Plan::new(&tracked.goal, tracked), Interval::ALWAYS)
    }
}

/// Each method to try, with its budget. That of forward grows from `first` to `most`.
fn turns(first: usize, most: usize, backward_first: bool, tuning: &Tuning) -> impl Iterator<Item = (Method, usize)> {
    let (ratio, grown) = (tuning.backward_budget_ratio, |own: &usize| own.saturating_mul(BUDGET_GROWTH));
    let budgets = std::iter::successors(Some(first.min(most)), move |own| (*own < most).then(|| grown(own).min(most)));
    let pairs = budgets.flat_map(move |budget| {
        let mut both = [(Method::Forward, budget), (Method::BackwardForward, budget.saturating_mul(ratio))];
        both.rotate_left(usize::from(backward_first));
        both
    });
    pairs.chain([(Method::Afresh, usize::MAX)])
}

struct Between<'a> {
    transition: &'a Transition<'a>,
    tracked: &'a Tracked,
    /// For each input.
    differences: &'a [Option<Difference>],
}

impl Between<'_> {
    /// The rows of [`Version::Gained`] or [`Version::Lost`].
    fn changed(&self, relation: &Stored) -> Option<&Arc<Rows>> {
        let difference = || self.differences.get(self.tracked.position(&relation.name, relation.tag)?)?.as_ref();
        match relation.version {
            Version::Gained => Some(&difference()?.gained),
            Version::Lost => Some(&difference()?.lost),
            _ => None,
        }
    }

    fn locate<'r>(&self, relation: &'r Stored, window: Interval) -> Result<(Cow<'_, View>, Selection<'r>)> {
        let mut read = read(relation, window);
        if let Some(at) = self.tracked.position(&relation.name, relation.tag)
            && relation.version != Version::Believed
        {
            read.part = self.tracked.inputs[at].part;
        }
        locate(
            if relation.version == Version::Current { &self.transition.after } else { &self.transition.before },
            read,
        )
    }
}

impl Source for Between<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        if let Some(rows) = self.changed(relation) {
            return Ok(Description { rows: rows.len, timed: rows.spans.is_some(), indexed: false });
        }
        let (view, read) = self.locate(relation, Interval::ALWAYS)?;
        describe(&view, read.relation, read.part)
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        if let Some(rows) = self.changed(relation) {
            return Ok(rows.clone());
        }
        let (view, read) = self.locate(relation, window)?;
        view.scan(read, dictionary, self.transition.guard).map(Arc::new)
    }

    fn counts_rows(&self) -> bool {
        true
    }

    fn has_few_rows(
        &mut self,
        relation: &Stored,
        values: (usize, &Rows),
        most: usize,
        dictionary: &Dictionary,
    ) -> Result<bool> {
        let (view, read) = self.locate(relation, Interval::ALWAYS)?;
        view.has_few_rows(read, values, most, dictionary, self.transition.guard)
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        let (view, read) = self.locate(relation, window)?;
        view.probe(read, columns, keys, dictionary, self.transition.guard)
    }
}
