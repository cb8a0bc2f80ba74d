//! Notices a fact that one transaction states twice. Unlike a file's row, it counts once, which may be a surprise.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use whilom_core::{Place, Value, Warning};
use whilom_lang::Ends;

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
}
