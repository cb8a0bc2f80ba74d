//! The best value of one group at each instant: a step function.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use whilom_core::{Code, Dictionary, Interval, Result, Time, Validity, Value};

use crate::data::timeline::Timeline;
use crate::tuning::Tuning;

/// About what a step takes, with its share of the tree.
pub(super) const STEP_BYTES: usize = 64;

/// Which of two values is the better.
#[derive(Clone, Copy)]
pub(super) struct Preference<'v> {
    pub is_greatest: bool,
    pub values: &'v Dictionary,
}

impl Preference<'_> {
    /// Whether `new` is better than `old`. It fails if they are of two types.
    #[inline]
    pub fn prefers(self, new: Code, old: Code) -> Result<bool> {
        let wanted = if self.is_greatest { Ordering::Greater } else { Ordering::Less };
        if (new | old) < Dictionary::FIRST_ENTRY || new == old {
            return Ok(new.cmp(&old) == wanted);
        }
        let small = [new, old].map(|code| Value::Int(code.into()));
        let (new, old) = (self.values.entry(new).unwrap_or(&small[0]), self.values.entry(old).unwrap_or(&small[1]));
        if new.kind() != old.kind() {
            whilom_core::Comparison::LessOrEqual.holds(new.min(old), new.max(old))?;
        }
        Ok(new.cmp(old) == wanted)
    }
}

pub(super) struct Steps {
    /// By its start, the end and the value of each step.
    steps: BTreeMap<Time, (Time, Code)>,
    /// The instants that have a value.
    covered: Timeline,
    /// The worst value that it has had. Where values come best first, none beats this one, and so no step is looked at.
    worst: Option<Code>,
    /// Whether it has had values of two types, which are an error only at the same instant.
    is_mixed: bool,
    /// How many offers have improved it.
    pub improvements: u32,
}

/// What an offer did to a group.
#[derive(Default)]
pub(super) struct Improvement {
    /// The instants at which it is now the best.
    pub spans: Vec<Interval>,
    /// The values of the steps that it cut or replaced.
    pub replaced: Vec<Code>,
    /// How many more steps it was compared with.
    pub compared: usize,
}

impl Steps {
    pub fn new() -> Self {
        let covered = Timeline::Short(Validity::default());
        Self { steps: BTreeMap::new(), covered, worst: None, is_mixed: false, improvements: 0 }
    }

    /// Whether a value may be better than some step, or cannot be compared with one.
    fn may_replace(&self, value: Code, preference: Preference) -> bool {
        self.is_mixed || self.worst.is_some_and(|worst| preference.prefers(value, worst).unwrap_or(true))
    }

    /// False if it is quick to see that an offer improves nothing.
    pub fn may_improve(&self, value: Code, span: Interval, preference: Preference) -> bool {
        self.may_replace(value, preference) || !self.covered.covers(span)
    }

    /// Takes a value wherever in `span` it is the best so far.
    pub fn improve(
        &mut self,
        (value, span): (Code, Interval),
        preference: Preference,
        tuning: &Tuning,
        done: &mut Improvement,
    ) -> Result<()> {
        done.spans.clear();
        done.replaced.clear();
        done.compared = 0;
        if self.may_replace(value, preference) {
            let first = self.steps.range(..=span.from).next_back().map_or(span.from, |(&from, _)| from);
            let mut beaten = Vec::new();
            for (&from, &(to, old)) in self.steps.range(first..span.to).filter(|(_, step)| step.0 > span.from) {
                beaten.extend(preference.prefers(value, old)?.then_some((from, to, old)));
                done.compared += 1;
            }
            for (from, to, old) in beaten {
                self.steps.remove(&from);
                self.steps.extend((from < span.from).then_some((from, (span.from, old))));
                self.steps.extend((span.to < to).then_some((span.to, (to, old))));
                done.spans.push(Interval::new(from, to).intersect(span));
                done.replaced.push(old);
            }
        }
        self.covered.insert(span, &mut done.spans, tuning);
        if done.spans.is_empty() {
            return Ok(());
        }
        done.spans.sort_unstable_by_key(|span| span.from);
        done.spans.dedup_by(|next, last| (last.to == next.from).then(|| last.to = next.to).is_some());
        self.steps.extend(done.spans.iter().map(|span| (span.from, (span.to, value))));
        match self.worst.map(|worst| preference.prefers(worst, value)) {
            Some(Ok(false)) => {}
            Some(Err(_)) => self.is_mixed = true,
            None | Some(Ok(true)) => self.worst = Some(value),
        }
        self.improvements += 1;
        Ok(())
    }

    /// Each value with one of its maximal intervals, in the order of time.
    pub fn into_runs(self) -> Vec<(Code, Interval)> {
        let mut runs =
            Vec::from_iter(self.steps.into_iter().map(|(from, (to, value))| (value, Interval::new(from, to))));
        runs.dedup_by(|next, last| {
            (last.0 == next.0 && last.1.to == next.1.from).then(|| last.1.to = next.1.to).is_some()
        });
        runs
    }
}
