//! What a goal's rows gained and lost between two transactions.

use whilom_core::{Error, ErrorCode, Result, Warning, hinted};
use whilom_store::View;

use super::{Follower, Text};
use crate::call::Call;
use crate::change::Difference;
use crate::{Answer, AsOf, Database, Options};

/// The validity that a goal's rows gained and lost. A row that did both is in both answers.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "crate::output::DiffJson"))]
#[non_exhaustive]
pub struct Diff {
    /// The earlier transaction.
    pub since: u64,
    /// The later one.
    pub until: u64,
    /// The instants at which rows hold as of `until`, and did not as of `since`.
    pub added: Answer,
    /// The instants at which rows held as of `since`, and do not as of `until`.
    pub removed: Answer,
    /// Whether this is a watch's news of an erasure, which may have taken rows that no diff can list: read them anew.
    pub erasure: bool,
    /// The text's warnings.
    pub warnings: Vec<Warning>,
}

impl Diff {
    /// Each side, under its name.
    pub(crate) fn sides(&self) -> [(&'static str, &Answer); 2] {
        [("added", &self.added), ("removed", &self.removed)]
    }

    /// Whether the two states give the same answer.
    pub fn is_empty(&self) -> bool {
        self.added.tuples + self.removed.tuples == 0
    }
}

impl Database {
    /// How a goal's answer over the whole timeline has changed since a transaction. Each state has its own rules.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute("job(alice, acme) from 2020-01-01.")?;
    /// db.execute("retract job(alice, acme) from 2022-06-01.")?;
    /// let diff = db.diff("job(P, C)", 1)?;
    /// assert!(diff.added.is_empty());
    /// assert_eq!(diff.removed.row(0).unwrap().intervals()[0].from, whilom::Time::parse("2022-06-01").unwrap());
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn diff(&self, text: &str, since: impl Into<AsOf>) -> Result<Diff> {
        self.diff_with(text, since, &Options::new())
    }

    /// [`Database::diff`], with options. Their `as_of` is the later state.
    pub fn diff_with(&self, text: &str, since: impl Into<AsOf>, options: &Options) -> Result<Diff> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let (before, after) = (&reading.state_since(since.into())?, reading.view());
        if before.tx() > after.tx() {
            let message = hinted("", "<since> ")
                .and(before.tx())
                .hint(" is later than <until> ")
                .and(after.tx())
                .and(": swap them");
            return Err(Error::new(ErrorCode::Input, message));
        }
        let text = Text::new(self, text, options, &reading, [after.tx(), before.tx()], before.tx())?;
        let mut follower = Follower::new(Call::new(options, &guard, reading.now), &text)?;
        let difference =
            follower.difference([&text.under(before, after)?, &text.under(after, after)?], before, after)?;
        Ok(Diff { warnings: text.warnings(after, before.tx())?, ..follower.diff(difference, before, after)? })
    }
}

impl Follower<'_> {
    pub(super) fn diff(&mut self, difference: Difference, before: &View, after: &View) -> Result<Diff> {
        let (added, removed) = (self.answer(difference.gained, after)?, self.answer(difference.lost, before)?);
        Ok(Diff { since: before.tx(), until: after.tx(), added, removed, erasure: false, warnings: Vec::new() })
    }
}
