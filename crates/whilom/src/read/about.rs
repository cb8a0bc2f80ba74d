//! What a store knows of one value, whichever relations have it.

use std::collections::BTreeMap;

use serde::Serialize;
use whilom_core::json::{is_default, value_from_text};
use whilom_core::{Error, ErrorCode, Interval, Name, Result, Time, Validity, Value, Warning, hinted, wording};
use whilom_lang::RuleSet;
use whilom_lang::checked::Rule;
use whilom_store::{Statement, Term};

use crate::call::beliefs::is_kept;
use crate::call::likeness::Nearest;
use crate::call::reading::Reading;
use crate::call::state::{NO_TABLES, State};
use crate::call::{Call, shapes};
use crate::options::limits::checked_value;
use crate::{Database, Options, When};

/// How many stored strings are compared with one that is not.
const STRINGS_COMPARED: usize = 100_000;

/// The facts that have a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct About {
    /// The transaction that was read.
    pub tx: u64,
    /// By relation. Each has its statements in order of id, and then its beliefs in order of value.
    pub facts: Vec<Known>,
    /// How many facts there are on all pages.
    pub total: usize,
    /// Whether `limit` left out facts after these.
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// The relations of those that it left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_in: Vec<Name>,
    /// If nothing has the value at any time, the stored strings that are most like it, the nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nearest: Vec<String>,
    /// What is amiss, such as the store's clock.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

/// A statement or a belief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Known {
    /// The statement's id. A belief has none.
    pub statement: Option<u64>,
    /// Its relation.
    pub relation: Name,
    /// Its values.
    pub values: Vec<Value>,
    /// All the instants at which it holds, whatever time was asked for.
    pub valid: Validity,
    /// Whether `now` is one of them.
    pub holds_now: bool,
}

impl Known {
    pub(super) fn stated(Statement { id, relation, values, valid, .. }: Statement, now: Time) -> Self {
        Self { statement: Some(id), relation, values, holds_now: valid.contains(now), valid }
    }

    pub(super) fn bytes(&self) -> usize {
        let values = self.values.iter().map(|value| size_of::<Value>() + value.heap_bytes());
        size_of::<Self>() + size_of_val(self.valid.intervals()) + values.sum::<usize>()
    }
}

/// A fact to list. A statement is read only if it is on the page.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Entry {
    Statement(u64),
    Belief(Vec<Value>, Validity),
}

impl Database {
    /// Every statement and belief that has a value in one of its columns, over all time.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute("likes(melanie, pottery). friend(caroline, melanie).")?;
    /// assert_eq!(db.about("melanie")?.facts.len(), 2);
    /// assert_eq!(db.about("mel")?.nearest, ["melanie"]);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn about(&self, value: impl Into<Value>) -> Result<About> {
        self.about_with(value, &Options::new())
    }

    /// [`Database::about`], with options. A valid time or `relations` narrow it.
    pub fn about_with(&self, value: impl Into<Value>, options: &Options) -> Result<About> {
        let (values, guard, reading) = (sought(&value.into(), options)?, options.guard()?, self.reading(options)?);
        let rules = self.rules(reading.rules_view())?;
        let state = State { view: reading.view(), rules: &rules, tables: &NO_TABLES, guard: &guard };
        let mut call = Call::new(options, &guard, reading.now);
        let (window, _) = call.window(When::Ever)?;
        let believed = Vec::from_iter(rules.materialized().iter().filter(|name| is_kept(&rules, name)).cloned());
        for name in options.relations.iter().filter(|name| !believed.iter().any(|own| **own == ***name)) {
            check_stated(name, &reading, &rules)?;
        }
        let relations = rules.reach(&believed, [], |_, _| true);
        shapes::check_fit(&relations, reading.rules_view(), state.view)?;

        let mut entries = Vec::new();
        for value in &values {
            let stated = state.view.statements_with(value, window, &guard)?;
            entries.extend(stated.into_iter().map(|(relation, id)| (relation, Entry::Statement(id))));
            for relation in &believed {
                let beliefs = call.beliefs_with(state, relation, value, reading.version(options)?.believes)?;
                let within = beliefs.into_iter().filter(|(_, valid)| !valid.overlapping(window).is_empty());
                entries.extend(within.map(|(values, valid)| (relation.clone(), Entry::Belief(values, valid))));
            }
        }
        entries.retain(|(relation, _)| options.looks_in(relation));
        entries.sort_unstable();
        entries.dedup();
        let (total, shown) = (entries.len(), options.page(entries.len()));
        let truncated = shown.end < total;
        let more_in = Vec::from_iter(entries[shown.end..].chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0.clone()));
        let facts = call.list(state, entries.drain(shown))?;

        let nearest = if total == 0 { call.nearest_in_store(state, relations, &values[0])? } else { Vec::new() };
        Ok(About {
            tx: state.view.tx(),
            facts,
            total,
            truncated,
            more_in,
            nearest,
            warnings: Vec::from_iter(reading.warning.clone()),
        })
    }
}

/// The values to look up for one that a call is about. Messages name the first.
pub(super) fn sought(value: &Value, options: &Options) -> Result<Vec<Value>> {
    if value.is_null() {
        let message = "`null` is the lack of a value, so no fact is about it: ask a goal such as `job(P, null)`";
        return Err(Error::new(ErrorCode::Input, message));
    }
    let spelled = |text| value_from_text(text).ok().or_else(|| whilom_import::spelled_value(text));
    let other = value.as_str().filter(|_| options.loose).and_then(spelled).filter(|own| own != value && !own.is_null());
    let mut values = vec![checked_value(value)?];
    match other.and_then(|other| checked_value(&other).ok()) {
        // It was a string in quotes.
        Some(text @ Value::String(_)) => values.insert(0, text),
        other => values.extend(other),
    }
    Ok(values)
}

/// Fails unless statements can be found under a name. A relation that only a later state has is empty.
pub(super) fn check_stated(name: &str, reading: &Reading, rules: &RuleSet) -> Result<()> {
    let stored = [reading.view().relations()?, reading.latest().relations()?].concat();
    if stored.iter().any(|relation| *relation.name == *name) {
        return Ok(());
    }
    let mut nearest = Nearest::new(name);
    stored.iter().for_each(|relation| nearest.consider(&relation.name));
    let cause = format!("no statements are stored under {}: ", wording::value(&name.into()));
    let message = match nearest.finish().first() {
        _ if rules.defines(name) => hinted(cause, "rules derive it, so name a relation that they read"),
        Some(near) => format!("{cause}did you mean `{near}`?").into(),
        None => hinted(cause, "leave out <relation> to look in them all"),
    };
    Err(Error::new(ErrorCode::UnknownRelation, message))
}

impl Call<'_> {
    /// The tuples of a materialized relation that have a value, but for those that its statements account for.
    fn beliefs_with(
        &mut self,
        state: State,
        relation: &Name,
        value: &Value,
        are_current: bool,
    ) -> Result<BTreeMap<Vec<Value>, Validity>> {
        let (arity, mut beliefs) = (state.rules.arity(relation).unwrap_or(0), BTreeMap::new());
        let mut charge = self.guard.no_charge();
        for column in 0..arity {
            let plan = state.plan_with_beliefs(&Rule::all_with(relation, arity, column, value), are_current);
            let rows = self.run_plan(state, &plan, Interval::ALWAYS)?;
            charge.set((beliefs.len() + rows.len()) * (size_of::<Known>() + arity * size_of::<Value>()))?;
            for row in 0..rows.len() {
                self.guard.check(1)?;
                let values = Vec::from_iter((0..arity).map(|at| rows.value(row, at).into_owned()));
                let pattern = Vec::from_iter(values.iter().cloned().map(Term::Value));
                let stated = state.view.statements(relation, &pattern, self.guard)?;
                let valid = rows.validity(row);
                if !stated.iter().fold(valid.clone(), |rest, own| rest.subtract(&own.valid)).is_empty() {
                    beliefs.insert(values, valid);
                }
            }
        }
        Ok(beliefs)
    }

    pub(super) fn list(&self, state: State, entries: impl Iterator<Item = (Name, Entry)>) -> Result<Vec<Known>> {
        let (mut facts, mut bytes, mut charge) = (Vec::new(), 0, self.guard.no_charge());
        for (relation, entry) in entries {
            let fact = match entry {
                Entry::Statement(id) => state.view.statement(id)?.map(|found| Known::stated(found, self.now)),
                Entry::Belief(values, valid) => {
                    Some(Known { statement: None, relation, values, holds_now: valid.contains(self.now), valid })
                }
            };
            bytes += fact.as_ref().map_or(0, Known::bytes);
            charge.set(bytes)?;
            self.guard.check(1)?;
            facts.extend(fact);
        }
        Ok(facts)
    }

    /// The strings nearest to a value, among the statements and the rules of some relations.
    pub(super) fn nearest_in_store(
        &self,
        state: State,
        mut relations: Vec<Name>,
        value: &Value,
    ) -> Result<Vec<String>> {
        if let Some(text) = value.as_str() {
            relations.retain(|name| state.rules.defines(name));
            relations.extend(state.view.relations()?.iter().map(|relation| relation.name.clone()));
            return self.nearest(state, &relations, text, STRINGS_COMPARED);
        }
        // A caller may not know whether `94110` or `"94110"` was stored, so a value of another type is offered its own text.
        let text = if let Value::Time(time) = value { time.short() } else { value.to_string() };
        let is_stored = !state.view.statements_with(&text.as_str().into(), Interval::ALWAYS, self.guard)?.is_empty();
        Ok(Vec::from_iter(is_stored.then_some(text)))
    }
}
