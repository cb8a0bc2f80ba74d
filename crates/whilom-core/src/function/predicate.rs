//! Built-in literals that only test their arguments.

use std::cell::RefCell;
use std::cmp::Ordering::{Equal, Greater, Less};
use std::sync::Arc;

use foldhash::HashMap;
use regex::{Regex, RegexBuilder};

use super::{brief, call_text, wrong_types};
use crate::{Error, ErrorCode, Result, Type, Value};

/// A built-in literal that binds nothing: a string test or one of Allen's relations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Predicate {
    Contains,
    Starts,
    Ends,
    Matches,
    Allen(Allen),
}

/// How one half-open interval lies against another. Of two that are not empty, exactly one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Allen {
    Before,
    After,
    Meets,
    MetBy,
    Overlaps,
    OverlappedBy,
    Starts,
    StartedBy,
    During,
    Contains,
    Finishes,
    FinishedBy,
    Equals,
}

const NAMES: [(Predicate, &str); 17] = [
    (Predicate::Contains, "str_contains"),
    (Predicate::Starts, "str_starts"),
    (Predicate::Ends, "str_ends"),
    (Predicate::Matches, "str_matches"),
    (Predicate::Allen(Allen::Before), "allen_before"),
    (Predicate::Allen(Allen::After), "allen_after"),
    (Predicate::Allen(Allen::Meets), "allen_meets"),
    (Predicate::Allen(Allen::MetBy), "allen_met_by"),
    (Predicate::Allen(Allen::Overlaps), "allen_overlaps"),
    (Predicate::Allen(Allen::OverlappedBy), "allen_overlapped_by"),
    (Predicate::Allen(Allen::Starts), "allen_starts"),
    (Predicate::Allen(Allen::StartedBy), "allen_started_by"),
    (Predicate::Allen(Allen::During), "allen_during"),
    (Predicate::Allen(Allen::Contains), "allen_contains"),
    (Predicate::Allen(Allen::Finishes), "allen_finishes"),
    (Predicate::Allen(Allen::FinishedBy), "allen_finished_by"),
    (Predicate::Allen(Allen::Equals), "allen_equals"),
];

impl Predicate {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|entry| entry.0)
    }

    /// The one with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.1)
    }

    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        if let Self::Allen(_) = self { 4 } else { 2 }
    }

    /// Whether it holds, or an error that names the values.
    pub fn holds(self, arguments: &[Value]) -> Result<bool> {
        match (self, arguments) {
            (Self::Contains, [Value::String(text), Value::String(part)]) => Ok(text.contains(&**part)),
            (Self::Starts, [Value::String(text), Value::String(part)]) => Ok(text.starts_with(&**part)),
            (Self::Ends, [Value::String(text), Value::String(part)]) => Ok(text.ends_with(&**part)),
            (Self::Matches, [Value::String(text), Value::String(pattern)]) => matches(text, pattern),
            (Self::Allen(relation), [a, b, c, d]) if are_ends(arguments) => Ok(allen(a, b, c, d) == Some(relation)),
            _ => {
                let expected = if let Self::Allen(_) = self { "four times, or four numbers" } else { "two strings" };
                Err(wrong_types(&call_text(self.name(), arguments), self.name(), expected, arguments))
            }
        }
    }
}

fn are_ends(ends: &[Value]) -> bool {
    [Type::Time, Type::Number, Type::Duration].iter().any(|&kind| ends.iter().all(|end| end.kind() == kind))
}

fn allen(from1: &Value, to1: &Value, from2: &Value, to2: &Value) -> Option<Allen> {
    let relation = match (to1.cmp(from2), from1.cmp(to2), from1.cmp(from2), to1.cmp(to2)) {
        (Less, ..) => Allen::Before,
        (Equal, ..) => Allen::Meets,
        (_, Greater, ..) => Allen::After,
        (_, Equal, ..) => Allen::MetBy,
        (.., Less, Less) => Allen::Overlaps,
        (.., Less, Equal) => Allen::FinishedBy,
        (.., Less, Greater) => Allen::Contains,
        (.., Equal, Less) => Allen::Starts,
        (.., Equal, Equal) => Allen::Equals,
        (.., Equal, Greater) => Allen::StartedBy,
        (.., Greater, Less) => Allen::During,
        (.., Greater, Equal) => Allen::Finishes,
        (.., Greater, Greater) => Allen::OverlappedBy,
    };
    (from1 < to1 && from2 < to2).then_some(relation)
}

const MOST_PATTERN_BYTES: usize = 64 << 10;
const MOST_COMPILED_BYTES: usize = 2 << 20;
const MOST_CACHED: usize = 64;

thread_local! {
    /// Failures are kept too, since a guarded one may be met on every row.
    static REGEXES: RefCell<HashMap<Arc<str>, Result<Regex>>> = RefCell::default();
}

fn matches(text: &str, pattern: &Arc<str>) -> Result<bool> {
    if pattern.len() > MOST_PATTERN_BYTES {
        return Err(too_large(pattern));
    }
    let test = |compiled: &Result<Regex>| compiled.as_ref().map(|regex| regex.is_match(text)).map_err(Error::clone);
    REGEXES.with_borrow_mut(|cache| {
        if let Some(compiled) = cache.get(pattern) {
            return test(compiled);
        }
        if cache.len() == MOST_CACHED {
            // Dropping one, not all, keeps most hits when a table has a few more patterns than fit.
            cache.extract_if(|_, _| true).next();
        }
        test(cache.entry(pattern.clone()).or_insert(compile(pattern)))
    })
}

fn compile(pattern: &str) -> Result<Regex> {
    RegexBuilder::new(pattern).size_limit(MOST_COMPILED_BYTES).build().map_err(|error| match error {
        regex::Error::Syntax(report) => {
            let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let message = format!("{} is not a regular expression: {cause}", brief(&pattern.into()));
            Error::new(ErrorCode::Type, message)
        }
        _ => too_large(pattern),
    })
}

fn too_large(pattern: &str) -> Error {
    let pattern = brief(&pattern.into());
    let message = format!("the regular expression {pattern} passes 64 KiB, or 2 MiB once compiled: simplify it");
    Error::new(ErrorCode::Limit, message)
}
