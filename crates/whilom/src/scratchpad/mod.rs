//! Rules that serve many goals and are not stored, as a shell needs them.

mod kept;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Error, ErrorCode, Guard, Name, Place, Result, Warning};
use whilom_lang::checked::Rule;
use whilom_lang::{Parsed, parse_query, parse_script};

use crate::database::SCRIPT;
use crate::query::QUERY;
use crate::retry::fingerprint;
use crate::{Answer, Database, Options, Outcome, Report};
use kept::Kept;

/// A rule is checked only along with a goal, and this one costs nothing.
const IDLE_GOAL: &str = "?- 0 = 0.";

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
    reads: Vec<Name>,
    extends: bool,
}

impl UnstoredRule {
    fn new((rule, extends): (&Arc<Rule>, bool)) -> Self {
        let heads = rule.heads.iter().map(|head| (head.relation.clone(), head.arguments.len())).collect();
        Self { text: rule.place.text().to_owned(), heads, reads: reads(rule).collect(), extends }
    }

    /// Whether it has a head on `relation`.
    pub fn concludes(&self, relation: &str) -> bool {
        self.heads.iter().any(|(name, _)| **name == *relation)
    }

    /// As a program holds it.
    fn stored_text(&self) -> &str {
        self.text.strip_prefix("extend").filter(|_| self.extends).unwrap_or(&self.text).trim_start()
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
        own.errors()?;
        let (needed, new) = (self.needed_by(&own, options)?, Vec::from_iter(own.local_rules().map(UnstoredRule::new)));
        let has_rules = !needed.is_empty() || !new.is_empty();
        let is_idle = has_rules && !own.has_goals();
        let parsed = match is_idle || !needed.is_empty() {
            // The script comes first, so that its errors name its own lines.
            true => {
                let goal = if is_idle { IDLE_GOAL } else { "" };
                parse_script(options.source(&format!("{script}\n{needed}{goal}"), SCRIPT))
            }
            false => own,
        };
        let name = options.script_name.as_deref().unwrap_or(SCRIPT);
        let is_added = |place: &Option<Place>| {
            place.as_ref().is_some_and(|place| place.source.name == name && place.range.start > script.len())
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
        outcome.answers.truncate(if is_idle { 0 } else { usize::MAX });
        let is_news = |warning: &Warning| !is_added(&warning.place);
        outcome.warnings.retain(is_news);
        outcome.report.iter_mut().for_each(|report| report.warnings.retain(is_news));
        let mut known: HashSet<_> = self.rules.iter().map(|rule| rule.text.clone()).collect();
        self.rules.extend(new.into_iter().filter(|rule| known.insert(rule.text.clone())));
        Ok(outcome)
    }

    /// As [`Database::query_with`], with the unstored rules. Any rules in `text` serve this goal only.
    pub fn query(&mut self, text: &str, options: &Options) -> Result<Answer> {
        self.kept.reused.clear();
        let parsed = parse_query(options.source(&self.with_rules(text, options)?, QUERY));
        let answer = self.read(parsed, options, &options.guard()?)?.answers.pop();
        answer.ok_or_else(|| Error::new(ErrorCode::Syntax, "a query needs a goal: `?- …`"))
    }

    /// A query's text with the unstored rules that it needs before it, for any verb of the [`Database`].
    pub fn with_rules(&self, text: &str, options: &Options) -> Result<String> {
        let parsed = parse_query(options.source(text, QUERY));
        parsed.errors()?;
        Ok(self.needed_by(&parsed, options)? + text)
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
        let script = reading.check(parsed, &self.database.cache().rules(reading.rules_view())?)?;
        let answers = self.kept.answer(&reading, &script, options, guard)?;
        Ok(Outcome { answers, warnings: script.warnings, ..Outcome::default() })
    }

    /// The unstored rules that a text reaches, a line each. One that has gone wrong then fails no other goal.
    fn needed_by(&self, parsed: &Parsed, options: &Options) -> Result<String> {
        let stored = self.database.cache().rules(self.database.reading(options)?.rules_view())?;
        let mut by_head = HashMap::<_, Vec<_>>::default();
        for (position, rule) in self.rules.iter().enumerate() {
            rule.heads.iter().for_each(|(name, _)| by_head.entry(name).or_default().push(position));
        }
        let mut names: Vec<_> = parsed.relations().into_iter().map(|relation| relation.name).collect();
        let mut is_needed = vec![false; self.rules.len()];
        let mut seen = HashSet::default();
        while let Some(name) = names.pop() {
            if seen.insert(name.clone()) {
                names.extend(stored.rules(&name).flat_map(|rule| reads(rule)));
                for position in by_head.remove(&name).unwrap_or_default() {
                    is_needed[position] = true;
                    names.extend_from_slice(&self.rules[position].reads);
                }
            }
        }
        let needed = self.rules.iter().zip(is_needed).filter(|(_, is_needed)| *is_needed);
        Ok(needed.flat_map(|(rule, _)| [&rule.text, "\n"]).collect())
    }
}

fn reads(rule: &Rule) -> impl Iterator<Item = Name> {
    rule.reads().into_iter().map(|read| read.atom.relation.clone())
}
