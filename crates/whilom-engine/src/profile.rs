//! What each rule did, for `explain`.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use whilom_core::Place;
use whilom_plan::{Role, Rule};

use crate::data::tuples::Chunk;
use crate::stage::{Action, Purpose, Stage};

/// The work done for one of the user's rules in one way of running it.
#[derive(Clone, Debug)]
pub struct RuleProfile {
    /// The rule.
    pub rule: Place,
    /// How it was run, in words, such as "in full" or "for each new reports(P, B)".
    pub how: String,
    /// How many times it ran.
    pub runs: u64,
    /// Its steps in the order in which they ran.
    pub steps: Vec<StepProfile>,
}

/// The work done in one step, over all runs.
#[derive(Clone, Debug)]
pub struct StepProfile {
    /// One word: scan, probe, join, intersect, subtract, filter, compute, distinct, aggregate or conclude.
    pub action: &'static str,
    /// The user's text for it.
    pub text: String,
    /// The rows that came out.
    pub rows: u64,
    /// The time spent in it, summed over threads. A probe's includes deriving what it asks for.
    pub time: Duration,
}

/// Where the first rows of a run come from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// The one row with no columns.
    Unit,
    /// The relation of this literal.
    Scan(usize),
    /// What the relation of this literal added in the last round.
    Delta(usize),
}

/// For each step of a stage and then for its end: the rows that entered, and the time spent from there on.
pub(crate) type Tally = Vec<(u64, Duration)>;

/// The address of a rule, and where it starts.
type Key = (usize, Origin);

/// The entries so far, and where each is.
#[derive(Default)]
pub(crate) struct Profile(Mutex<(Vec<RuleProfile>, foldhash::HashMap<Key, usize>)>);

impl Profile {
    /// Adds one run of a stage, which is the `at`th of its rule.
    pub fn record(
        &self,
        rule: &Rule,
        origin: Origin,
        key_columns: &[usize],
        (at, stage): (usize, &Stage),
        (chunks, tally): (&[Chunk], &Tally),
        fetching: Duration,
    ) {
        let (entered, from) = (|step: usize| tally[step].0, |step: usize| tally[step].1);
        let mut steps = Vec::new();
        if let (0, Origin::Scan(literal) | Origin::Delta(literal)) = (at, origin) {
            steps.push(StepProfile {
                action: "scan",
                text: text_of(rule, &[literal]),
                rows: entered(0),
                time: Duration::ZERO,
            });
        }
        for (at, step) in stage.steps.iter().enumerate() {
            let action = word_for(&step.action);
            let time = from(at).saturating_sub(from(at + 1)) + if at == 0 { fetching } else { Duration::ZERO };
            steps.push(StepProfile { action, text: text_of(rule, &step.literals), rows: entered(at + 1), time });
        }
        if stage.is_last || stage.repeats {
            let (action, text) = match stage.is_last {
                true => ("conclude", String::new()),
                false => ("distinct", format!("after {}", steps.last().map_or("", |step| &step.text))),
            };
            let rows = chunks.iter().map(|chunk| chunk.len() as u64).sum();
            steps.push(StepProfile { action, text, rows, time: from(stage.steps.len()) });
        }
        let how = || how(rule, origin, key_columns);
        self.add((std::ptr::from_ref(rule).addr(), origin), &rule.place, how, at == 0, steps);
    }

    /// `searched` is how many rows the aggregate looked at, if it found its members itself.
    pub fn record_aggregate(&self, [place, rule]: [&Place; 2], searched: Option<usize>, rows: usize, time: Duration) {
        let step = |action, rows: usize, time| StepProfile { action, text: abridged(place), rows: rows as u64, time };
        let search = searched.map(|rows| step("scan", rows, Duration::ZERO));
        let steps = search.into_iter().chain([step("aggregate", rows, time)]).collect();
        self.add((std::ptr::from_ref(place).addr(), Origin::Unit), rule, || "for each group".into(), true, steps);
    }

    pub fn finish(&self) -> Vec<RuleProfile> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).0)
    }

    fn add(&self, key: Key, rule: &Place, how: impl FnOnce() -> String, is_new_run: bool, steps: Vec<StepProfile>) {
        let (entries, positions) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let at = *positions.entry(key).or_insert_with(|| {
            entries.push(RuleProfile { rule: rule.clone(), how: how(), runs: 0, steps: Vec::new() });
            entries.len() - 1
        });
        let entry = &mut entries[at];
        entry.runs += u64::from(is_new_run);
        let mut searched = 0;
        for step in steps {
            let is_same = |known: &StepProfile| (known.action, &known.text) == (step.action, &step.text);
            match entry.steps[searched..].iter().position(is_same).map(|found| searched + found) {
                Some(at) => {
                    entry.steps[at].rows += step.rows;
                    entry.steps[at].time += step.time;
                    searched = at + 1;
                }
                None => {
                    entry.steps.push(step);
                    searched = entry.steps.len();
                }
            }
        }
    }
}

fn word_for(action: &Action) -> &'static str {
    match action {
        Action::Join(probe, _) if probe.is_requested && !probe.keys.is_empty() => "probe",
        Action::Join(..) => "join",
        Action::Intersect(_) => "intersect",
        Action::Subtract(_) => "subtract",
        Action::Compute(Purpose::Assign | Purpose::Range, _) => "compute",
        Action::Match(..) | Action::Compute(..) => "filter",
    }
}

fn text_of(rule: &Rule, literals: &[usize]) -> String {
    let text = |&literal: &usize| match abridged(&rule.body[literal].place) {
        hidden if hidden.is_empty() => "(the rows passed in)".to_string(),
        text => text,
    };
    literals.iter().map(text).collect::<Vec<_>>().join(", ")
}

fn how(rule: &Rule, origin: Origin, key_columns: &[usize]) -> String {
    let columns = Vec::from_iter(key_columns.iter().map(|column| (column + 1).to_string())).join(", ");
    let mut words = vec![match key_columns.len() {
        _ if rule.role == Role::Demand => "to find what to ask for".to_string(),
        0 => "in full".to_string(),
        1 => format!("for given values of column {columns}"),
        _ => format!("for given values of columns {columns}"),
    }];
    if let Origin::Delta(literal) = origin {
        words.push(format!("from what is new in {}", text_of(rule, &[literal])));
    }
    words.join(", ")
}

/// A text on one short line.
pub(crate) fn abridged(place: &Place) -> String {
    const MOST_CHARACTERS: usize = 120;
    let words = place.text().split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut characters = words.skip(1);
    let mut text: String = characters.by_ref().take(MOST_CHARACTERS).collect();
    text.extend(characters.next().map(|_| '…'));
    text
}
