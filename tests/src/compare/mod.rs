//! Runs a case through the oracle and through whilom, and shrinks it if they differ.

mod case;
mod check;
mod product;
mod shrink;

use std::collections::BTreeMap;
use std::ops::Range;

pub use case::{Case, View};
pub use product::{Mode, Place};

/// How often each interesting thing has happened.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    fn note(&mut self, event: impl Into<String>) {
        self.add(event, 1);
    }

    fn add(&mut self, event: impl Into<String>, times: usize) {
        *self.0.entry(event.into()).or_default() += times;
    }

    /// How often `event` has happened.
    pub fn count(&self, event: &str) -> usize {
        self.0.get(event).copied().unwrap_or(0)
    }

    /// Panics unless each of `events`, which `|` separates, has happened.
    #[track_caller]
    pub fn assert_seen(&self, events: &str) {
        let missing: Vec<_> = events.split('|').map(str::trim).filter(|event| self.count(event) == 0).collect();
        assert!(missing.is_empty(), "no case reached {missing:?}; {self:#?}");
    }
}

/// The seeds to run: `default` of them from 0, unless `WHILOM_CASES` and `WHILOM_SEED` say otherwise.
pub fn seeds(default: u64) -> Range<u64> {
    let setting =
        |name| std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")));
    let first = setting("WHILOM_SEED").unwrap_or(0);
    first..first + setting("WHILOM_CASES").unwrap_or(default)
}

/// Panics with a small script that shows the difference, unless whilom does what the oracle expects in every mode.
#[track_caller]
pub fn verify(title: &str, case: &Case, place: Place, modes: &[Mode], tally: &mut Tally) {
    if let Err(mismatch) = check::check(case, place, modes, tally) {
        let (kind, modes) = (mismatch.kind.clone(), [mismatch.mode]);
        let recheck = |case: &Case| {
            check::check(case, place, &modes, &mut Tally::default()).err().filter(|again| again.kind == kind)
        };
        panic!(
            "whilom and the oracle differ on {title} ({place:?})\n\n{}",
            shrink::shrink(case.clone(), mismatch, recheck)
        );
    }
}
