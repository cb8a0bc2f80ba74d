//! One state of the store, and the choice of it by `as_of` and `rules_as_of`.

use whilom_core::{Error, ErrorCode, Result, Time};
use whilom_lang::{Parsed, RuleSet, Script};
use whilom_store::View;

use crate::cache::Version;
use crate::catalog::Catalog;
use crate::limits::checked_time;
use crate::{Answer, AsOf, Database, Options};

/// One state of a store, which later commits do not change. Its `now` is fixed when it is taken.
///
/// While it lives, the file cannot reuse the space that later commits free.
///
/// ```
/// let db = whilom::Database::memory();
/// db.execute("member(alice).")?;
/// let before = db.snapshot(whilom::AsOf::Latest)?;
/// db.execute("member(bob).")?;
/// assert_eq!((before.query("member(P)")?.len(), db.query("member(P)")?.len()), (1, 2));
/// # Ok::<(), whilom::Error>(())
/// ```
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) database: Database,
    pub(crate) reading: Reading,
}

impl Snapshot {
    /// The transaction that it reads.
    pub fn tx(&self) -> u64 {
        self.reading.view().tx()
    }

    /// As [`Database::query`].
    pub fn query(&self, text: &str) -> Result<Answer> {
        self.query_with(text, &Options::new())
    }

    /// As [`Database::query_with`], but for `as_of`, which the snapshot has settled.
    pub fn query_with(&self, text: &str, options: &Options) -> Result<Answer> {
        if options.as_of != AsOf::Latest {
            let message = format!("this snapshot is as of transaction {}: take another for another `as_of`", self.tx());
            return Err(Error::new(ErrorCode::Input, message));
        }
        let guard = options.guard()?;
        let reading = self.reading.clone().under(options)?;
        self.database.find_query(&reading, text, options)?.answer(&reading, options, &guard)
    }
}

/// The states that a read consults, all from one snapshot of the file.
#[derive(Clone)]
pub(crate) struct Reading {
    latest: View,
    /// The state whose statements are read, if it is not the latest.
    facts: Option<View>,
    /// The state whose rules are used, if it is not that of the statements.
    rules: Option<View>,
    pub now: Time,
}

impl Reading {
    pub fn new(latest: View, as_of: AsOf, clock: &dyn Fn() -> Time) -> Result<Self> {
        let facts = match as_of {
            AsOf::Latest => None,
            _ => Some(state_as_of(&latest, as_of)?),
        };
        let now = match (as_of, &facts) {
            (AsOf::Time(time), _) if time.is_finite() => time,
            (AsOf::Tx(1..), Some(view)) => view.time()?,
            // The empty store has no instant, and neither has `inf`.
            _ => clock().max(latest.time()?),
        };
        Ok(Self { latest, facts, rules: None, now })
    }

    /// The same statements, with the rules and the `now` that the options name.
    pub fn under(self, options: &Options) -> Result<Self> {
        let rules = options.rules_as_of.map(|as_of| state_as_of(&self.latest, as_of)).transpose()?;
        let now = options.now.map_or(Ok(self.now), checked_time)?;
        if !now.is_finite() {
            return Err(Error::new(ErrorCode::Input, format!("`now` cannot be {now}: give an instant")));
        }
        Ok(Self { rules, now, ..self })
    }

    /// The last state of the snapshot.
    pub fn latest(&self) -> &View {
        &self.latest
    }

    /// The state whose statements are read.
    pub fn view(&self) -> &View {
        self.facts.as_ref().unwrap_or(&self.latest)
    }

    /// The state whose rules are used.
    pub fn rules_view(&self) -> &View {
        self.rules.as_ref().unwrap_or(self.view())
    }

    pub fn version(&self, options: &Options) -> Result<Version> {
        let latest = Version::of(&self.latest)?;
        // A state at or after the last change of shape has that shape.
        let of = |view: &View| if view.tx() >= latest { Ok(latest) } else { Version::of(view) };
        let facts = of(self.view())?;
        let rules = self.rules.as_ref().map_or(Ok(facts), of)?;
        let believes = self.view().tx() == self.latest.tx() && rules == facts && !options.from_scratch;
        Ok(Version { facts, rules, latest, believes })
    }

    /// Checks a text against these states, whose programs are `rules`.
    pub fn check(&self, parsed: Parsed, rules: &RuleSet) -> Result<Script> {
        let is_earlier = self.view().tx().min(self.rules_view().tx()) < self.latest.tx();
        Catalog::new(self.view(), rules, is_earlier.then_some(&self.latest)).check(parsed)
    }
}

pub(crate) fn state_as_of(latest: &View, as_of: AsOf) -> Result<View> {
    match as_of {
        AsOf::Latest => Ok(latest.clone()),
        AsOf::Tx(tx) => latest.as_of(tx),
        AsOf::Time(time) => latest.as_of(latest.tx_at(checked_time(time)?)?),
    }
}
