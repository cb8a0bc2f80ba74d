//! Rules that serve many goals and are not stored, as a shell needs them.

mod kept;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Error, ErrorCode, Guard, Name, Place, Result, SourceText, Warning};
use whilom_lang::{LocalRule, Parsed, parse_query, parse_script, yielding_names};

use crate::options::QUERY;
use crate::options::SCRIPT;
use crate::read::query::no_goal;
use crate::why::Proof;
use crate::write::retry::fingerprint;
use crate::{Answer, Database, Options, Outcome, Report};
use kept::Kept;

/// What messages and proofs call the text of an unstored rule.
const UNSTORED: &str = "unstored";

/// A store with unstored rules on top, which remembers what it has derived until a rule or a commit affects it.
///
/// ```
/// let mut pad = whilom::Scratchpad::new(whilom::Database::memory());
/// let options = whilom::Options::new();
/// pad.execute("edge(1, 2). edge(2, 3). hop(X, Z) :- edge(X, Y), edge(Y, Z).", &options)?;
/// assert_eq!(pad.query("hop(X, Z)", &options)?.len(), 1);
/// pad.save("graph", &options)?;
/// assert_eq!((pad.rules().len(), pad.database().query("hop(1, 3)")?.len()), (0, 1));
/// # Ok::<(), whilom::Error>(())
/// ```
pub struct Scratchpad {
    database: Database,
    rules: Vec<UnstoredRule>,
    kept: Kept,
}

/// One rule of a [`Scratchpad`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnstoredRule {
    /// As it was written.
    pub text: String,
    /// The relations that it concludes, each with its number of columns.
    pub heads: Vec<(Name, usize)>,
    local: LocalRule,
}

impl UnstoredRule {
    /// The rule gets a text of its own, so that it does not keep all of a long script in memory.
    fn new(local: &LocalRule) -> Self {
        let text = local.rule.place.text().to_owned();
        let alone = parse_script(Arc::new(SourceText { name: UNSTORED.into(), text: text.clone() }));
        let local = alone.local_rules().first().unwrap_or(local).clone();
        let heads = local.rule.heads.iter().map(|head| (head.relation.clone(), head.arguments.len())).collect();
        Self { text, heads, local }
    }

    /// Whether it has a head on `relation`.
    pub fn concludes(&self, relation: &str) -> bool {
        self.heads.iter().any(|(name, _)| **name == *relation)
    }

    /// As a program holds it.
    fn stored_text(&self) -> &str {
        self.text.strip_prefix("extend").filter(|_| self.local.extends).unwrap_or(&self.text).trim_start()
    }
}

impl Scratchpad {
    /// One with no rules yet.
    pub fn new(database: Database) -> Self {
        Self { database, rules: Vec::new(), kept: Kept::default() }
    }

    /// The store.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// The unstored rules, in the order in which they came.
    pub fn rules(&self) -> &[UnstoredRule] {
        &self.rules
    }

    /// The relations that the last call took as an earlier one had derived them, by name.
    pub fn reused(&self) -> &[Name] {
        &self.kept.reused
    }

    /// As [`Database::execute_with`], but goals see the unstored rules, and the rules outside a program join those.
    /// After any error both the store and the rules are as they were.
    pub fn execute(&mut self, script: &str, options: &Options) -> Result<Outcome> {
        self.kept.reused.clear();
        let (guard, own) = (options.guard()?, parse_script(options.source(script, SCRIPT)));
        let new: Vec<_> = own.local_rules().iter().map(UnstoredRule::new).collect();
        let parsed = self.with_rules(own, options)?;
        let sources: Vec<_> = self.rules.iter().map(|rule| rule.local.rule.place.source.clone()).collect();
        let is_added = |place: &Option<Place>| {
            place.iter().any(|place| sources.iter().any(|source| Arc::ptr_eq(source, &place.source)))
        };
        let outcome = match parsed.has_writes() {
            true => self
                .database
                .write_script(parsed, fingerprint::of_script(script, options), options, &guard)
                .map(Outcome::from),
            false => self.read(parsed, options, &guard),
        };
        let mut outcome = outcome.map_err(|error| match &error.place {
            Some(place) if error.code == ErrorCode::Ambiguous && is_added(&error.place) => {
                let message = "a relation that this unstored rule concludes would be stored too: save the rule or \
                               forget it, or give what is to be stored another name";
                Error::new(ErrorCode::Ambiguous, message).at(place)
            }
            _ => error,
        })?;
        let is_news = |warning: &Warning| !is_added(&warning.place);
        outcome.warnings.retain(is_news);
        outcome.report.iter_mut().for_each(|report| report.warnings.retain(is_news));
        let mut known: HashSet<_> = self.rules.iter().map(|rule| rule.local.clone()).collect();
        self.rules.extend(new.into_iter().filter(|rule| known.insert(rule.local.clone())));
        Ok(outcome)
    }

    /// As [`Database::query_with`], with the unstored rules. Any rules in `text` serve this goal only.
    pub fn query(&mut self, text: &str, options: &Options) -> Result<Answer> {
        self.kept.reused.clear();
        self.read(self.parse_query(text, options)?, options, &options.guard()?)?.answers.pop().ok_or_else(no_goal)
    }

    /// As [`Database::explain`], with the unstored rules. Nothing that is kept is used, so that every step shows.
    pub fn explain(&self, text: &str, options: &Options) -> Result<Answer> {
        self.query_afresh(text, &options.clone().explain().count())
    }

    /// As [`Database::why_with`], with the unstored rules.
    pub fn why(&self, text: &str, options: &Options) -> Result<Proof> {
        self.database.prove(self.parse_query(text, options)?, options)
    }

    fn query_afresh(&self, text: &str, options: &Options) -> Result<Answer> {
        let mut outcome = self.database.read_script(self.parse_query(text, options)?, options, &options.guard()?)?;
        Ok(Answer { warnings: outcome.warnings, ..outcome.answers.pop().ok_or_else(no_goal)? })
    }

    /// Forgets the rules that `is_unwanted` picks, given each with its position, and returns them.
    pub fn forget(&mut self, is_unwanted: impl Fn(usize, &UnstoredRule) -> bool) -> Vec<UnstoredRule> {
        let mut positions = 0..;
        self.rules.extract_if(.., |rule| positions.next().is_some_and(|at| is_unwanted(at, rule))).collect()
    }

    /// Stores the unstored rules, after whatever the program `name` holds already.
    pub fn save(&mut self, name: &str, options: &Options) -> Result<Report> {
        let schema = self.database.schema(&Options::new())?;
        let old = schema.programs.iter().find(|program| *program.name == *name);
        let new: String = self.rules.iter().flat_map(|rule| ["\n  ", rule.stored_text()]).collect();
        let text = format!("{}{new}\n", old.map_or("", |program| program.text.trim_end()));
        // A version that another writer stored meanwhile must not be lost.
        let report = self.database.define_with(name, &text, &options.clone().if_tx(schema.tx))?;
        if report.tx.is_some() {
            self.rules.clear();
        }
        Ok(report)
    }

    fn read(&mut self, parsed: Parsed, options: &Options, guard: &Guard) -> Result<Outcome> {
        let reading = self.database.reading(options)?;
        let script = reading.check(parsed, &self.database.rules(reading.rules_view())?, options)?;
        let answers = self.kept.answer(&reading, &script, options, guard)?;
        Ok(Outcome::new(None, answers, script.warnings))
    }

    fn parse_query(&self, text: &str, options: &Options) -> Result<Parsed> {
        self.with_rules(parse_query(options.source(text, QUERY)), options)
    }

    /// Adds only the unstored rules that a text reaches, so that one that has gone wrong fails no other goal.
    fn with_rules(&self, mut parsed: Parsed, options: &Options) -> Result<Parsed> {
        let reading = self.database.reading(options)?;
        let stored = self.database.rules(reading.rules_view())?;
        for word in yielding_names() {
            let is_kept = self.rules.iter().any(|rule| rule.heads.iter().any(|(name, _)| **name == *word));
            // The checks decide for a text that is sound with the built-in, as they know which states it reads.
            let is_stored = stored.defines(word) || reading.latest().relation(word)?.is_some();
            let is_sure =
                || parsed.errors().is_err() || (parsed.first_as_of().is_none() && !options.asks_for_the_past());
            if is_kept || (is_stored && is_sure()) || (stored.defines(word) && parsed.first_as_of().is_none()) {
                parsed = parsed.beside_relation(word);
            }
        }
        parsed.errors()?;
        let mut by_head = HashMap::<_, Vec<_>>::default();
        for rule in &self.rules {
            rule.heads.iter().for_each(|(name, _)| by_head.entry(name).or_default().push(&rule.local.rule));
        }
        let rules_of =
            |name: &Name| stored.rules(name).chain(by_head.remove(name).unwrap_or_default()).map(|rule| &**rule);
        let named: Vec<_> = parsed.relations().into_iter().map(|relation| relation.name).collect();
        let reached = HashSet::from_iter(whilom_lang::reach(&named, [], rules_of, |_, _| true));
        let needed = self.rules.iter().filter(|rule| rule.heads.iter().any(|(name, _)| reached.contains(name)));
        parsed.add_kept_rules(needed.map(|rule| rule.local.clone()));
        Ok(parsed)
    }
}
