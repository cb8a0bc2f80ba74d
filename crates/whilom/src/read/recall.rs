//! The statements that match a text best, whichever relations have them.

use std::collections::BTreeSet;

use serde::Serialize;
use whilom_core::json::is_default;
use whilom_core::{Guard, Interval, Name, Result, Validity, Value, Warning, wording};
use whilom_store::{Match, Statement, View, Wanted};

use super::about::{Entry, Known, check_stated, sought};
use crate::call::state::{NO_TABLES, State};
use crate::call::{Call, offers};
use crate::{Database, Options, When};

/// How many of the facts that cite a hit are listed.
const MOST_CITING: usize = 10;
/// A narrowed search first looks at this many matches for each hit that it wants, and failing that at all of them.
const MATCHES_A_HIT: usize = 64;

/// The statements that match a text best.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recall {
    /// The transaction that was read.
    pub tx: u64,
    /// The best first. Those with equal scores are in order of id.
    pub hits: Vec<Hit>,
    /// Whether more statements match after these.
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// What is amiss, such as a value that is not stored but is near one that is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl Recall {
    /// How many hits there are unless `limit` says otherwise.
    pub const USUAL_HITS: usize = 10;
}

/// A statement that matches a text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// Its id.
    pub statement: u64,
    /// Its relation.
    pub relation: Name,
    /// Its values.
    pub values: Vec<Value>,
    /// All the instants at which it holds, whatever time was asked for.
    pub valid: Validity,
    /// The score that `search` gives it. A higher one is better.
    pub score: f64,
    /// Whether it holds at `now`.
    pub holds_now: bool,
    /// The first ten statements that have its id as a value, by relation.
    pub cited_by: Vec<Known>,
    /// How many more such statements there are.
    #[serde(skip_serializing_if = "is_default")]
    pub more_citing: usize,
}

impl Database {
    /// The ten statements of any relation and any time that match a text best.
    ///
    /// ```
    /// let db = whilom::Database::memory();
    /// db.execute(r#"likes(melanie, pottery). researched(caroline, "adoption agencies")."#)?;
    /// assert_eq!(&*db.recall("Which agency?")?.hits[0].relation, "researched");
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn recall(&self, text: &str) -> Result<Recall> {
        self.recall_with(text, &Options::new())
    }

    /// [`Database::recall`], with options. A valid time, `relations` and `about` narrow it before `limit` cuts it.
    pub fn recall_with(&self, text: &str, options: &Options) -> Result<Recall> {
        let (guard, reading) = (options.guard()?, self.reading(options)?);
        let (view, rules) = (reading.view(), self.rules(reading.view())?);
        let state = State { view, rules: &rules, tables: &NO_TABLES, guard: &guard };
        let call = Call::new(options, &guard, reading.now);
        options.relations.iter().try_for_each(|name| check_stated(name, &reading, &rules))?;
        let narrowing = Narrowing::new(view, &call)?;

        let end = options.offset.saturating_add(options.limit.unwrap_or(Recall::USUAL_HITS));
        let best = narrowing.best(view, text, end.saturating_add(1), &guard)?;
        let mut warnings = Vec::from_iter(reading.warning.clone());
        if best.is_empty() {
            warnings.extend(narrowing.why_none(&call, state, text)?);
        }
        let (truncated, mut hits, mut charge) = (best.len() > end, Vec::new(), guard.no_charge());
        let mut bytes = 0;
        for Match { id, score } in best.into_iter().take(end).skip(options.offset) {
            let Some(statement) = view.statement(id)? else { continue };
            let fact = Known::stated(statement, call.now);
            let citing = view.statements_with(&Value::Statement(id), Interval::ALWAYS, &guard)?;
            let more_citing = citing.len().saturating_sub(MOST_CITING);
            let listed = citing.into_iter().take(MOST_CITING).map(|(relation, id)| (relation, Entry::Statement(id)));
            let cited_by = call.list(state, listed)?;
            bytes += cited_by.iter().chain([&fact]).map(Known::bytes).sum::<usize>();
            charge.set(bytes)?;
            guard.check(1)?;
            let Known { relation, values, valid, holds_now, .. } = fact;
            hits.push(Hit { statement: id, relation, values, valid, score, holds_now, cited_by, more_citing });
        }
        Ok(Recall { tx: view.tx(), hits, truncated, warnings })
    }
}

/// Which statements a call will have.
struct Narrowing<'a> {
    window: Interval,
    options: &'a Options,
    /// The value that the call is about, and the ids of the statements that have it, ascending.
    about: Option<(Value, Vec<u64>)>,
}

impl<'a> Narrowing<'a> {
    fn new(view: &View, call: &Call<'a>) -> Result<Self> {
        let (window, _) = call.window(When::Ever)?;
        let having = |value: &Value| -> Result<_> {
            let (mut values, mut ids) = (sought(value, call.options)?, BTreeSet::new());
            for value in &values {
                ids.extend(view.statements_with(value, Interval::ALWAYS, call.guard)?.into_iter().map(|(_, id)| id));
            }
            Ok((values.swap_remove(0), Vec::from_iter(ids)))
        };
        Ok(Self { window, options: call.options, about: call.options.about.as_ref().map(having).transpose()? })
    }

    fn reads_statements(&self) -> bool {
        self.window != Interval::ALWAYS || !self.options.relations.is_empty()
    }

    fn admits(&self, view: &View, id: u64) -> Result<bool> {
        let fits = |Statement { relation, valid, .. }: Statement| {
            self.options.looks_in(&relation) && !valid.overlapping(self.window).is_empty()
        };
        Ok(!self.reads_statements() || view.statement(id)?.is_some_and(fits))
    }

    /// The `count` best matches that it admits.
    fn best(&self, view: &View, text: &str, count: usize, guard: &Guard) -> Result<Vec<Match>> {
        let first = if self.reads_statements() { count.saturating_mul(MATCHES_A_HIT) } else { count };
        let attempts = match &self.about {
            Some((_, ids)) if ids.is_empty() => &[][..],
            Some((_, ids)) => &[Wanted::Among(ids)],
            None => &[Wanted::Best(first), Wanted::ALL],
        };
        let (mut best, mut seen) = (Vec::new(), 0);
        for &wanted in attempts {
            let mut matches = view.search(text, wanted, guard)?;
            matches.sort_unstable_by(Match::rank);
            // A longer list of matches starts with the shorter one.
            for found in matches.into_iter().skip(seen) {
                seen += 1;
                guard.check(1)?;
                best.extend(self.admits(view, found.id)?.then_some(found));
                if best.len() == count {
                    return Ok(best);
                }
            }
            if seen < first {
                break;
            }
        }
        Ok(best)
    }

    /// Says whether the value, the text or the narrowing left no hits, where that tells what to try next.
    fn why_none(&self, call: &Call, state: State, text: &str) -> Result<Vec<Warning>> {
        let (about, relations) = (self.about.as_ref().map(|(value, _)| value), &self.options.relations);
        let message = match &self.about {
            Some((value, ids)) if ids.is_empty() => {
                match offers::warning("no statement", value, &call.nearest_in_store(state, Vec::new(), value)?, None) {
                    None => format!("no statement has {}", wording::value(value)),
                    Some(offered) => return Ok(vec![offered]),
                }
            }
            _ if state.view.search(text, Wanted::Best(1), call.guard)?.is_empty() => {
                return offers::for_words(state.view, text, None, call.guard);
            }
            _ => {
                let conditions = [
                    (!relations.is_empty()).then(|| format!("is of {}", relations.join(" or "))),
                    about.map(|value| format!("has {}", wording::value(value))),
                    (self.window != Interval::ALWAYS).then(|| "holds at that time".into()),
                ];
                let conditions = Vec::from_iter(conditions.into_iter().flatten()).join(" and ");
                format!("some statements match the text, but none that {conditions}")
            }
        };
        Ok(vec![Warning::new(message, None)])
    }
}
