//! Which states of the store a read consults, and what `now` is in it.

use whilom_core::{Error, ErrorCode, Result, Time, Warning};
use whilom_lang::{Parsed, RuleSet, Script};
use whilom_store::View;

use crate::call::cache::Version;
use crate::call::catalog::Catalog;
use crate::call::clock;
use crate::call::past::Past;
use crate::options::limits::checked_time;
use crate::{AsOf, Options};

/// The states that a read consults, all from one snapshot of the file.
#[derive(Clone)]
pub(crate) struct Reading {
    latest: View,
    /// The state whose statements are read, if it is not the latest.
    facts: Option<Box<View>>,
    /// The state whose rules are used, if it is not that of the statements.
    rules: Option<Box<View>>,
    clock: Time,
    pub now: Time,
    /// Says so if the store and the clock disagree.
    pub warning: Option<Warning>,
}

impl Reading {
    pub fn new(latest: View, as_of: AsOf, clock: &dyn Fn() -> Time) -> Result<Self> {
        let clock = clock();
        let (now, warning) = clock::now(&latest, clock)?;
        let mut reading = Self { latest, facts: None, rules: None, clock, now, warning };
        if as_of == AsOf::Latest {
            return Ok(reading);
        }
        let view = reading.state(as_of)?;
        match as_of {
            AsOf::Time(time) if time.is_finite() => {
                let (tx, instant) = (reading.latest.tx(), reading.latest.time()?);
                let consequence = "a time may not find the transaction that was the latest then";
                reading.warning = reading.warning.map(|_| clock::disagreement(tx, instant, consequence));
                reading.now = time;
            }
            AsOf::Tx(tx @ 1..) => {
                let now = view.clock()?;
                let warning = || clock::disagreement(tx, now, "`now` is that time");
                (reading.now, reading.warning) = (now, clock::is_ahead(now, clock).then(warning));
            }
            // The empty store has no instant, and neither has `inf`.
            _ => {}
        }
        let tx = view.tx();
        Ok(Self { facts: Some(view.with_names_of(tx).into()), ..reading })
    }

    /// Another state of the same snapshot, as a call that named it would have read it.
    pub fn moved_to(&self, as_of: AsOf) -> Result<Self> {
        Self::new(self.latest.clone(), as_of, &|| self.clock)
    }

    /// The same statements, with the rules and the `now` that the options name.
    pub fn under(self, options: &Options) -> Result<Self> {
        let rules = options.rules_as_of.map(|as_of| self.state(as_of).map(Box::new)).transpose()?;
        let now = options.now.map_or(Ok(self.now), checked_time)?;
        if !now.is_finite() {
            return Err(Error::new(ErrorCode::Input, format!("`now` cannot be {now}: give an instant")));
        }
        let uses_clock = options.now.is_none() || matches!(options.as_of, AsOf::Time(_));
        // Later rules may read a relation that has taken a built-in's name since.
        let mut facts = self.facts;
        if let Some(rules) = &rules {
            facts = facts.map(|facts| facts.with_names_of(rules.tx()).into());
        }
        Ok(Self { facts, rules, now, warning: self.warning.filter(|_| uses_clock), ..self })
    }

    /// Any state of the snapshot.
    pub fn state(&self, as_of: AsOf) -> Result<View> {
        match as_of {
            AsOf::Latest => Ok(self.latest.clone()),
            AsOf::Tx(tx) => self.latest.as_of(tx),
            AsOf::Time(time) => self.latest.as_of(clock::tx_at(&self.latest, checked_time(time)?, self.clock)?),
        }
    }

    /// The state from which changes count. Before its first transaction, a store is empty.
    pub fn state_since(&self, since: AsOf) -> Result<View> {
        match (since, self.state(since)) {
            (AsOf::Time(time), Err(_)) if self.latest.tx() == 0 || time < self.latest.as_of(1)?.time()? => {
                self.latest.as_of(0)
            }
            (_, state) => state,
        }
    }

    /// The last state of the snapshot.
    pub fn latest(&self) -> &View {
        &self.latest
    }

    /// The state whose statements are read.
    pub fn view(&self) -> &View {
        self.facts.as_deref().unwrap_or(&self.latest)
    }

    /// The state whose rules are used.
    pub fn rules_view(&self) -> &View {
        self.rules.as_deref().unwrap_or(self.view())
    }

    pub fn version(&self, options: &Options) -> Result<Version> {
        let latest = Version::of(&self.latest)?;
        // A state at or after the last change of shape has that shape.
        let of = |view: &View| if view.tx() >= latest { Ok(latest) } else { Version::of(view) };
        let facts = of(self.view())?;
        let rules = self.rules.as_deref().map_or(Ok(facts), of)?;
        let believes = self.view().tx() == self.latest.tx() && rules == facts && !options.from_scratch;
        Ok(Version { facts, rules, latest, believes })
    }

    pub fn past<'a>(&'a self, options: &'a Options) -> Past<'a> {
        Past { latest: &self.latest, options, now: self.now, clock: self.clock }
    }

    /// What a text is checked against: these states, whose programs are `rules`.
    pub fn catalog<'a>(&'a self, rules: &'a RuleSet, options: &'a Options) -> Catalog<'a> {
        let is_earlier = self.view().tx().min(self.rules_view().tx()) < self.latest.tx();
        Catalog::new(self.view(), rules, is_earlier.then_some(&self.latest))
            .under(self.rules_view())
            .reading(self.past(options))
    }

    /// Checks a text for this one call, whose own warning joins the text's.
    pub fn check(&self, parsed: Parsed, rules: &RuleSet, options: &Options) -> Result<Script> {
        let mut script = self.catalog(rules, options).check(parsed)?;
        script.warnings.extend(self.warning.clone());
        Ok(script)
    }
}
