//! Offering stored strings in the place of one that nothing has, at a cost that does not grow with the statements.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashSet;
use whilom_core::{Comparison, Guard, Name, Place, Result, Type, Value, Warning, wording};
use whilom_lang::checked::{Atom, Expr, Formula, Literal, Rule};
use whilom_lang::{BodyAtom, Dependency, is_search, split_as_of};
use whilom_store::{View, Wanted};

use super::likeness::{Nearest, are_alike, stands_for};
use super::state::State;
use super::{Call, past};
use crate::{Answer, host};

/// How many strings are compared with a constant of an empty goal, which nobody asked for.
const STRINGS_FOR_A_GOAL: usize = 2048;
/// How many of one goal's constants are looked for.
const MOST_CONSTANTS: usize = 8;
/// The fewest strings that a column gets, however many columns share them.
const FEWEST_A_COLUMN: usize = 24;
/// A longer string is no name, and the store's indexes do not hold it whole.
const LONGEST_SOUGHT: usize = 127;

/// How many of the index's terms are compared for each start of a word.
const TERMS_A_START: usize = 512;

/// The relation through which a goal reads all others, and its column of values.
const VALUES: &str = "sys_value";
const VALUE_COLUMN: usize = 3;

/// The built-in relations whose second column has the names of the others.
const NAMING: [&str; 2] = [VALUES, "sys_statement"];

/// A stored column: the state in which it is read, its relation and its position.
type Column<'a> = (Cow<'a, View>, &'a str, usize);

impl Call<'_> {
    /// A warning for each constant of a goal that finds nothing, and that is near some that would.
    ///
    /// Nobody asked for this, so its failure is not the call's.
    pub fn offers(&self, state: State, goal: &Rule) -> Vec<Warning> {
        // An offer quotes rows that the goal may be there to hide. Whoever wrote the goal could read them anyway, but
        // whoever gave it parameters may be someone else.
        if !self.options.params.is_empty() && !self.options.always_offer {
            return Vec::new();
        }
        let rules = state.own_rules(goal);
        let mut warnings = self.offer_strings(state, goal, self.strings_of(&rules));
        let mut seen = BTreeSet::new();
        let reads = rules.iter().flat_map(|rule| rule.reads()).filter(|read| read.dependency != Dependency::Negated);
        let named = reads.filter_map(|read| Some((self.named_by(read.atom)?, read)));
        for (text, read) in named.filter(|(text, _)| seen.insert(text.clone())).take(MOST_CONSTANTS) {
            warnings.extend(self.offer_to_built_in(state, &read, &text).unwrap_or_default());
        }
        warnings
    }

    /// The query of a search, or the relation that a `sys_` atom names.
    fn named_by(&self, atom: &Atom) -> Option<Name> {
        let column =
            if is_search(&atom.relation) { 0 } else { NAMING.contains(&plain(&atom.relation)).then_some(1)? };
        self.string_in(atom.arguments.get(column)?.as_ref()?)
    }

    fn offer_to_built_in(&self, state: State, read: &BodyAtom, text: &str) -> Result<Vec<Warning>> {
        let ((view, name), place) = (past::locate(state.view, &read.atom.relation)?, Some(read.place.clone()));
        if is_search(name) {
            let has_matches = !view.search(text, Wanted::Best(1), self.guard)?.is_empty();
            return if has_matches { Ok(Vec::new()) } else { for_words(&view, text, place, self.guard) };
        } else if view.relation(text)?.is_some() || (name == VALUES && !view.lists_values(name)?) {
            return Ok(Vec::new());
        }
        let mut nearest = Nearest::new(text);
        view.relations()?.iter().for_each(|relation| nearest.consider(&relation.name));
        let message = did_you_mean(format!("no relation is named {}", wording::value(&text.into())), &nearest.finish());
        Ok(Vec::from_iter(message.map(|message| Warning::new(message, place))))
    }

    fn offer_strings(&self, state: State, goal: &Rule, sought: Vec<(Name, &Place)>) -> Vec<Warning> {
        if sought.is_empty() {
            return Vec::new();
        }
        let mut relations = state.rules.reach([], [goal], |_, _| true);
        if let Some(at) = relations.iter().position(|name| state.view.lists_values(name).unwrap_or(false)) {
            relations.swap_remove(at);
            relations.extend(state.view.relations().into_iter().flatten().map(|relation| relation.name.clone()));
        }
        let offer = |(text, place): (Name, &Place)| {
            let nearest = self.nearest(state, &relations, &text, STRINGS_FOR_A_GOAL).ok()?;
            warning("nothing that this goal reads", &Value::String(text), &nearest, Some(place.clone()))
        };
        sought.into_iter().filter_map(offer).collect()
    }

    /// The strings that a goal needs to find: those that it or its own rules match, or that they give a variable with
    /// `member`, or the goal with `=`. The goal is the first of `rules`.
    fn strings_of<'g>(&self, rules: &[&'g Rule]) -> Vec<(Name, &'g Place)> {
        let mut written = Vec::from_iter(rules.iter().copied().flat_map(matched));
        for literal in &rules[0].body {
            if let Formula::Compare(Comparison::Equal, left, right) = &literal.formula {
                let has_variable = left.as_var().or(right.as_var()).is_some();
                written.extend([left, right].map(|side| (side, &literal.place)).into_iter().filter(|_| has_variable));
            }
        }
        let mut strings = Vec::from_iter(written.into_iter().filter_map(|(own, at)| Some((self.string_in(own)?, at))));
        rules.iter().for_each(|rule| self.listed_in(&rule.body, &mut strings));
        let mut seen = BTreeSet::new();
        strings.into_iter().filter(|(text, _)| seen.insert(text.clone())).take(MOST_CONSTANTS).collect()
    }

    /// Adds the strings in the lists that `member` takes apart, unless that is under `not`.
    fn listed_in<'g>(&self, body: &'g [Literal], strings: &mut Vec<(Name, &'g Place)>) {
        for Literal { formula, place, .. } in body {
            match formula {
                Formula::Member { list, .. } if let Some(list) = self.constant(list) => {
                    strings.extend(strings_in(&list).into_iter().map(|text| (text, place)));
                }
                Formula::Not(_) => {}
                _ => formula.bodies().for_each(|inner| self.listed_in(inner, strings)),
            }
        }
    }

    /// The strings of some relations that are nearest to `text`, unless they have that one. It compares about `most`.
    pub fn nearest(&self, state: State, relations: &[Name], text: &str, most: usize) -> Result<Vec<String>> {
        let (mut nearest, mut columns) = (Nearest::new(text), Vec::new());
        for name in relations.iter().filter(|name| !state.tables.contains_key(*name)) {
            let (view, name) = past::locate(state.view, name)?;
            let Some(relation) = view.relation(name)? else { continue };
            let takes_strings = |at: &usize| relation.columns[*at].kind.is_none_or(|kind| kind == Type::String);
            columns.extend((0..relation.arity()).filter(takes_strings).map(|column| (view.clone(), name, column)));
        }
        if text.len() > LONGEST_SOUGHT || self.has(state, relations, &columns, text)? {
            return Ok(Vec::new());
        }
        let unstored = self.unstored_strings(state, relations, most);
        unstored.iter().filter_map(Value::as_str).for_each(|stored| nearest.consider(stored));
        let share = (most / 2 / columns.len().max(1)).max(FEWEST_A_COLUMN);
        let starts = starts_of(text);
        for (view, name, column) in columns {
            let column = (name, column);
            self.guard.check(0)?;
            let consider = &mut |stored: &str| nearest.consider(stored);
            // A column with too many strings is read only around those that start as the text does.
            if !view.each_string(column, "", share, consider)? {
                for start in &starts {
                    view.each_string(column, start, share.div_ceil(starts.len()), consider)?;
                }
            }
        }
        Ok(nearest.finish())
    }

    /// Whether a string is in one of some stored columns, or in the rules or the attached tables of some relations.
    fn has(&self, state: State, relations: &[Name], columns: &[Column], text: &str) -> Result<bool> {
        for (view, relation, column) in columns {
            if view.has_string(relation, *column, text)? {
                return Ok(true);
            }
        }
        let is_text = |leaf: &Expr| matches!(leaf, Expr::Const(value) if value.as_str() == Some(text));
        // A rule that only looks for the string does not have it.
        let gives_it = |rule: &Rule| {
            rule.heads.iter().flat_map(|head| &head.arguments).any(is_text)
                || (rule.has_leaf(is_text) && !matched(rule).into_iter().any(|(argument, _)| is_text(argument)))
        };
        let mut codes = relations.iter().filter_map(|name| state.tables.get(name)).flat_map(|rows| &rows.columns);
        Ok(relations.iter().flat_map(|name| state.rules.rules(name)).any(|rule| gives_it(rule))
            || codes.any(|column| column.iter().any(|&code| self.dictionary.text(code) == Some(text.as_bytes()))))
    }

    /// The first constants of some relations' rules, which a program's facts are among, and of their attached tables.
    fn unstored_strings(&self, state: State, relations: &[Name], most: usize) -> Vec<Value> {
        let heads = relations.iter().flat_map(|name| state.rules.rules(name)).flat_map(|rule| &rule.heads);
        let constants = heads.flat_map(|head| &head.arguments).filter_map(|argument| match argument {
            Expr::Const(value) => Some(value.clone()),
            _ => None,
        });
        let columns = Vec::from_iter(relations.iter().filter_map(|it| state.tables.get(it)).flat_map(|it| &it.columns));
        let share = most.div_ceil(columns.len().max(1));
        let codes = columns.into_iter().flat_map(|column| column.iter().take(share));
        constants.take(most).chain(codes.map(|&code| self.dictionary.value(code))).collect()
    }
}

/// The arguments of a rule's atoms that must be found among the user's values.
fn matched(rule: &Rule) -> Vec<(&Expr, &Place)> {
    let mut all = Vec::new();
    for read in rule.reads().into_iter().filter(|read| read.dependency != Dependency::Negated) {
        let skipped = match plain(&read.atom.relation) {
            VALUES => VALUE_COLUMN,
            name if whilom_lang::Relation::system(name).is_some() => continue,
            _ => 0,
        };
        all.extend(read.atom.arguments.iter().skip(skipped).flatten().map(|argument| (argument, read.place)));
    }
    all
}

fn plain(relation: &str) -> &str {
    split_as_of(relation).map_or(relation, |(plain, _)| plain)
}

/// The first strings of a value, at any depth.
fn strings_in(value: &Value) -> Vec<Name> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::List(items) => items.iter().flat_map(strings_in).take(MOST_CONSTANTS).collect(),
        _ => Vec::new(),
    }
}

/// A warning for each word of a query that is near some which statements have. The query has no matches.
pub(crate) fn for_words(view: &View, query: &str, place: Option<Place>, guard: &Guard) -> Result<Vec<Warning>> {
    let (language, mut seen) = (view.language()?, HashSet::default());
    let words = whilom_text::query_words(query, language).into_iter().filter(|word| seen.insert(word.clone()));
    let words = Vec::from_iter(words.take(MOST_CONSTANTS));
    let terms = Vec::from_iter(words.iter().map(|word| language.stem(word)));
    let starts = terms.iter().flat_map(|term| (1..=3).map(|length| term.chars().take(length).collect())).collect();
    let is_near = |stored: &str| terms.iter().any(|term| are_alike(term, stored));
    let mut nearest = Vec::from_iter(words.iter().map(|word| Nearest::new(word)));
    view.each_word_near((&starts, TERMS_A_START), &is_near, guard, &mut |stored| {
        for (word, nearest) in words.iter().zip(&mut nearest) {
            if stands_for(word, stored) {
                nearest.consider(stored);
            }
        }
    })?;
    let offer = |(word, nearest): (&String, Nearest)| {
        warning("no statement", &word.as_str().into(), &nearest.finish(), place.clone())
    };
    Ok(words.iter().zip(nearest).filter_map(offer).collect())
}

/// Says that `nothing` has a value, if some strings can be offered in its place.
pub(crate) fn warning(nothing: &str, sought: &Value, nearest: &[String], place: Option<Place>) -> Option<Warning> {
    Some(Warning::new(did_you_mean(format!("{nothing} has {}", wording::value(sought)), nearest)?, place))
}

fn did_you_mean(cause: String, nearest: &[String]) -> Option<String> {
    let offered = Vec::from_iter(nearest.iter().map(|near| wording::value(&near.as_str().into()))).join(" or ");
    (!nearest.is_empty()).then(|| format!("{cause}: did you mean {offered}?"))
}

/// Whether an answer has no rows, or may only count that there are none: a goal with an aggregate, and a column of zeros.
pub(crate) fn has_nothing(answer: &Answer, state: State, goal: &Rule) -> bool {
    let is_zero = |column| answer.shown.clone().all(|row| *answer.table.value(row, column) == Value::Int(0));
    let counts = |rule: &&Rule| rule.reads().iter().any(|read| read.dependency == Dependency::Aggregated);
    answer.tuples == 0
        || (!answer.shown.is_empty()
            && (0..answer.columns.len()).any(is_zero)
            && state.own_rules(goal).iter().any(counts))
}

/// Some starts of a text, in the cases that names usually have.
fn starts_of(text: &str) -> BTreeSet<String> {
    let (lower, length) = (text.to_lowercase(), text.chars().count());
    let capitalized =
        String::from_iter(lower.chars().take(1).flat_map(char::to_uppercase).chain(lower.chars().skip(1)));
    let lengths = [length, length.saturating_sub(1), length * 2 / 3, length.min(3)];
    let starts = |cased: String| lengths.map(|length| cased.chars().take(length.max(1)).collect());
    [text.to_owned(), text.to_uppercase(), capitalized, lower].into_iter().flat_map(starts).collect()
}

/// The share of a handle's time that offers may take. A person or a model that misses now and then always gets one,
/// and a loop of point goals that miss is not held up.
pub(crate) struct Ration {
    elapsed: Box<dyn Fn() -> Duration + Send + Sync>,
    /// The reading of `elapsed`, in microseconds, at which the offers so far are paid for.
    paid_at: AtomicU64,
}

impl Ration {
    /// Offers take one part in this many of the time.
    const PARTS: u32 = 100;
    /// How much of it they may take in advance.
    const ADVANCE: Duration = Duration::from_millis(5);
    /// No offer counts as more, so that twenty in a row are made however slow or busy the machine is.
    const DEAREST: Duration = Duration::from_micros(250);

    /// Does some work, unless it has had its share.
    pub fn spend<T: Default>(&self, work: impl FnOnce() -> T) -> T {
        let (start, micros) = ((self.elapsed)(), |time: Duration| time.as_micros() as u64);
        if self.paid_at.load(Relaxed) > micros(start + Self::ADVANCE * Self::PARTS) {
            return T::default();
        }
        let done = work();
        let price = micros((self.elapsed)().saturating_sub(start).min(Self::DEAREST) * Self::PARTS);
        self.paid_at.fetch_max(micros(start), Relaxed);
        self.paid_at.fetch_add(price, Relaxed);
        done
    }
}

impl Default for Ration {
    fn default() -> Self {
        Self { elapsed: Box::new(host::stopwatch()), paid_at: AtomicU64::new(0) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn offers_take_a_hundredth_of_a_loop_and_come_back_after_a_pause() {
        let micros = Arc::new(AtomicU64::new(0));
        let read = micros.clone();
        let ration = Ration { elapsed: Box::new(move || Duration::from_micros(read.load(Relaxed))), paid_at: 0.into() };
        // A goal takes 5 µs, and an offer 200 µs.
        let miss = || {
            micros.fetch_add(5, Relaxed);
            ration.spend(|| micros.fetch_add(200, Relaxed) > 0)
        };
        assert!((0..20).all(|_| miss()));
        let offers = (0..1_000_000).filter(|_| miss()).count();
        assert!((240..=270).contains(&offers), "{offers}");
        micros.fetch_add(200_000, Relaxed);
        assert!(miss());
    }
}
