//! A goal's changes, one commit at a time, as they come.

use std::time::Duration;

use whilom_core::{ErrorCode, Guard, Result, Time, Warning};
use whilom_store::{Tx, View};

use super::{Carried, Diff, Follower, Leaders, Text};
use crate::call::Call;
use crate::call::cache::Version;
use crate::change::Tracked;
use crate::{AsOf, Database, Options};

/// The shortest and longest pause between two looks at the store. Another process's commit gives no signal.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(50));

/// A [`Diff`] for each commit that changes a goal's answer or is an erasure, in order, whichever process made it.
///
/// `next` waits for one. The iterator ends when it is cancelled, and after an error, such as its deadline.
pub struct Watch {
    database: Database,
    options: Options,
    guard: Guard,
    now: Time,
    text: Text,
    /// The last transaction that was looked at.
    tx: Tx,
    /// The goal under that transaction's rules, and their version.
    tracked: (Tracked, Tx),
    /// The summaries of its aggregates in that transaction, and the last erasure before they were made.
    carried: Option<(Carried, Tx)>,
    /// Likewise, the rows that its `limit` keeps.
    leaders: Option<(Leaders, Tx)>,
    /// The last transaction to look at.
    until: Option<Tx>,
    has_ended: bool,
}

impl Database {
    /// Follows a goal's answer over the whole timeline from a transaction on; [`AsOf::Latest`] is the present one.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute("job(alice, acme).")?;
    /// let mut watch = db.watch("job(P, acme)", whilom::AsOf::Latest)?;
    /// db.execute("job(bob, globex).")?;
    /// db.execute("job(carol, acme).")?;
    /// let diff = watch.next().unwrap()?;
    /// assert_eq!((diff.until, diff.added.row(0).unwrap().values()), (3, vec!["carol".into()]));
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn watch(&self, text: &str, since: impl Into<AsOf>) -> Result<Watch> {
        self.watch_with(text, since, &Options::new())
    }

    /// [`Database::watch`], with options. Their `timeout` and `now` are those of the whole watch.
    pub fn watch_with(&self, text: &str, since: impl Into<AsOf>, options: &Options) -> Result<Watch> {
        if options.as_of != AsOf::Latest {
            return Err(crate::Error::new(ErrorCode::Input, "a watch follows the latest state: start it with `since`"));
        }
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let start = reading.state_since(since.into())?;
        let text = Text::new(self, text, options, &reading, [start.tx()], start.tx())?;
        Follower::new(Call::new(options, &guard, reading.now), &text)?;
        let tracked = (text.under(&start, &start)?, Version::of(&start)?);
        let (database, options, now, tx) = (self.clone(), options.clone(), reading.now, start.tx());
        Ok(Watch {
            database,
            options,
            guard,
            now,
            text,
            tx,
            tracked,
            carried: None,
            leaders: None,
            until: None,
            has_ended: false,
        })
    }
}

impl Watch {
    /// Ends the iterator once it has looked at this transaction.
    #[must_use]
    pub fn until(self, tx: u64) -> Self {
        Self { until: Some(tx), ..self }
    }

    /// The last transaction that it has looked at. A watch that starts there misses nothing and repeats nothing.
    pub fn tx(&self) -> u64 {
        self.tx
    }

    /// The text's warnings.
    pub fn warnings(&self) -> &[Warning] {
        &self.text.script.warnings
    }

    /// The next change that has been committed, if there is one. It does not wait.
    pub fn poll(&mut self) -> Result<Option<Diff>> {
        self.guard.check(0)?;
        let latest = self.database.store().snapshot()?;
        while self.tx < latest.tx().min(self.until.unwrap_or(Tx::MAX)) {
            self.guard.check(1)?;
            let diff = self.step(&latest.as_of(self.tx)?, &latest.as_of(self.tx + 1)?)?;
            self.tx += 1;
            if diff.is_some() {
                return Ok(diff);
            }
        }
        Ok(None)
    }

    fn step(&mut self, before: &View, after: &View) -> Result<Option<Diff>> {
        let (version, old) = (Version::of(after)?, &self.tracked.0);
        let new = (version != self.tracked.1).then(|| self.text.under(after, after)).transpose()?;
        let mut follower = Follower::new(Call::new(&self.options, &self.guard, self.now), &self.text)?;
        // Summaries go back only once the step has succeeded. They outlive neither their rules nor an erasure, which
        // changes the past.
        let carried = self.carried.take().filter(|(_, erasure)| *erasure == after.last_erasure());
        follower.carried = carried.map(|own| own.0).or_else(|| Carried::new(old)).filter(|_| new.is_none());
        follower.ordered.leaders = self.leaders.take().filter(|own| own.1 == after.last_erasure()).map(|own| own.0);
        let difference = follower.difference([old, new.as_ref().unwrap_or(old)], before, after)?;
        let erasure = after.tx() <= after.last_erasure()
            && after.log(after.tx()..=after.tx(), &self.guard)?.iter().any(|entry| entry.is_erasure);
        let diff = (erasure || !difference.is_empty()).then(|| follower.diff(difference, before, after)).transpose()?;
        let warnings = if new.is_some() { self.text.alterations(after, before.tx())? } else { Vec::new() };
        let diff = diff.map(|diff| Diff { erasure, warnings, ..diff });
        self.carried = follower.carried.map(|own| (own, after.last_erasure()));
        self.leaders = follower.ordered.leaders.map(|own| (own, after.last_erasure()));
        if let Some(new) = new {
            self.tracked = (new, version);
        }
        Ok(diff)
    }

    fn wait(&mut self) -> Result<Option<Diff>> {
        let mut pause = PAUSES.0;
        loop {
            let diff = self.poll()?;
            if diff.is_some() || self.until.is_some_and(|until| self.tx >= until) {
                return Ok(diff);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(PAUSES.1);
        }
    }
}

impl Iterator for Watch {
    type Item = Result<Diff>;

    fn next(&mut self) -> Option<Result<Diff>> {
        if self.has_ended {
            return None;
        }
        let next = self.wait().transpose();
        self.has_ended = !matches!(next, Some(Ok(_)));
        next.filter(|next| !next.as_ref().is_err_and(|error| error.code == ErrorCode::Cancelled))
    }
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Watch").field("tx", &self.tx).finish_non_exhaustive()
    }
}
