//! Warns of facts that unexpectedly change nothing: one that is stated twice, and one whose end closes no statement.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use whilom_core::{Interval, Place, Time, Value, Warning};
use whilom_lang::Ends;
use whilom_store::Statement;

use crate::wording;

/// A script that was made by a program may repeat any number of facts, and the first few show the cause.
const MOST_WARNINGS: usize = 3;

#[derive(Default)]
pub(super) struct Repeats {
    /// The hash of each fact so far, which takes less room than the fact, and at worst draws a needless warning.
    stated: HashSet<u64>,
    warnings: usize,
}

impl Repeats {
    /// Notes a fact, and says whether it has come before.
    pub fn is_known(&mut self, relation: &str, values: &[Value], ends: Ends) -> bool {
        self.warnings < MOST_WARNINGS
            && !self.stated.insert(FixedState::default().hash_one((relation, values, ends.interval())))
    }

    pub fn warn(
        &mut self,
        relation: &str,
        values: &[Value],
        place: impl FnOnce() -> Option<Place>,
        warnings: &mut Vec<Warning>,
    ) {
        self.warnings += 1;
        let message = format!(
            "{} is stated twice, and counts once: to count both, add a column that tells them apart, or load them as rows",
            wording::fact(relation, values)
        );
        warnings.push(Warning::new(message, place()));
    }

    /// A keyed fact that lies within a `statement` with its values says nothing new, though its end may be meant as news.
    pub fn warn_of_ignored_end(
        &mut self,
        statement: &Statement,
        end: Time,
        place: impl FnOnce() -> Option<Place>,
        warnings: &mut Vec<Warning>,
    ) {
        let is_endless = |last: &&Interval| last.from < end && last.to == Time::INF;
        let last = statement.valid.intervals().last().filter(is_endless);
        let Some(last) = last.filter(|_| self.warnings < MOST_WARNINGS) else { return };
        self.warnings += 1;
        let (id, start, end) = (statement.id, last.from.short(), end.short());
        let message =
            format!("#{id} holds from {start} with no end, and goes on; to end it, write `retract #{id} from {end}.`");
        warnings.push(Warning::new(message, place()));
    }
}
