//! Runs a case through the oracle and through whilom, and shrinks it if they differ.

mod case;
mod changes;
mod check;
#[cfg(test)]
mod numbers;
pub(crate) mod product;
mod rewrites;
mod shrink;

use std::collections::BTreeMap;
use std::ops::Range;

pub use case::{Case, View};
pub use product::{Mode, Place};
pub use rewrites::verify_rewrites;

/// How often each interesting thing has happened.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub(crate) fn note(&mut self, event: impl Into<String>) {
        self.add(event, 1);
    }

    pub(crate) fn add(&mut self, event: impl Into<String>, times: usize) {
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
        assert!(missing.is_empty(), "no case reached {missing:?}; {self:?}");
    }
}

/// The seeds to run: `default` of them from 0, unless `WHILOM_CASES` and `WHILOM_SEED` say otherwise.
pub fn seeds(default: u64) -> Range<u64> {
    let setting =
        |name| std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")));
    let first = setting("WHILOM_SEED").unwrap_or(0);
    first..first + setting("WHILOM_CASES").unwrap_or(default)
}

/// How many differences of one kind are shrunk and shown.
const SHOWN_OF_A_KIND: usize = 4;

/// Runs the case of each seed in its place and modes. Unless whilom always does what the oracle expects, it panics
/// with small scripts that show the differences. It goes on after one, so that a common fault hides no other.
#[track_caller]
pub fn verify<'a>(seeds: Range<u64>, mut trial: impl FnMut(u64) -> (Case, Place, &'a [Mode])) -> Tally {
    let (mut tally, mut failed, mut shown) = (Tally::default(), BTreeMap::<_, Vec<_>>::new(), String::new());
    for seed in seeds {
        let (case, place, modes) = trial(seed);
        let Err(mismatch) = check::check(&case, place, modes, &mut tally) else { continue };
        let (kind, modes) = (mismatch.kind.clone(), [mismatch.mode]);
        let alike = failed.entry(kind.clone()).or_default();
        alike.push(seed);
        if alike.len() <= SHOWN_OF_A_KIND {
            let recheck = |case: &Case| {
                check::check(case, place, &modes, &mut Tally::default()).err().filter(|again| again.kind == kind)
            };
            shown += &format!("\n% WHILOM_SEED={seed}, {place:?}\n{}\n", shrink::shrink(case, mismatch, recheck));
        }
    }
    assert!(failed.is_empty(), "whilom and the oracle differ on these seeds: {failed:?}\n{shown}");
    tally
}
