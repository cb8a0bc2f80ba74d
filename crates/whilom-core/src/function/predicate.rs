//! Built-in literals that only test their arguments.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::pattern::matches;
use super::{call_text, wrong_types};
use crate::{Duration, Error, ErrorCode, Result, Type, Value};

/// A built-in literal that binds nothing: a string test or one of Allen's relations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Predicate {
    Contains,
    Starts,
    Ends,
    Matches,
    Allen(Allen),
    /// Holds of a factor that keeps the order of what it multiplies, and fails on any other. It guards a product in a
    /// recursive `min` or `max`, and no text can call it.
    KeepsOrder {
        strictly: bool,
    },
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
        NAMES.iter().find(|entry| entry.0 == self).map_or("keeps_order", |entry| entry.1)
    }

    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Allen(_) => 4,
            Self::KeepsOrder { .. } => 1,
            _ => 2,
        }
    }

    /// Whether it holds, or an error that names the values.
    pub fn holds(self, arguments: &[Value]) -> Result<bool> {
        match (self, arguments) {
            (Self::Contains, [Value::String(text), Value::String(part)]) => Ok(text.contains(&**part)),
            (Self::Starts, [Value::String(text), Value::String(part)]) => Ok(text.starts_with(&**part)),
            (Self::Ends, [Value::String(text), Value::String(part)]) => Ok(text.ends_with(&**part)),
            (Self::Matches, [Value::String(text), Value::String(pattern)]) => matches(text, pattern),
            (Self::KeepsOrder { strictly }, [factor]) => keeps_order(factor, strictly).map(|()| true),
            _ if arguments.iter().any(Value::is_null) => Ok(false),
            (Self::Allen(relation), [a, b, c, d]) if are_ends(arguments) => Ok(allen(a, b, c, d) == Some(relation)),
            _ => {
                let expected = if let Self::Allen(_) = self { "four times, or four numbers" } else { "two strings" };
                Err(wrong_types(&call_text(self.name(), arguments), self.name(), expected, arguments))
            }
        }
    }
}

impl Allen {
    /// Two intervals that lie in this way, as their four ends. Those of any other two are in the same order.
    pub fn example(self) -> [u8; 4] {
        match self {
            Self::Before => [0, 1, 2, 3],
            Self::After => [2, 3, 0, 1],
            Self::Meets => [0, 1, 1, 2],
            Self::MetBy => [1, 2, 0, 1],
            Self::Overlaps => [0, 2, 1, 3],
            Self::OverlappedBy => [1, 3, 0, 2],
            Self::Starts => [0, 1, 0, 2],
            Self::StartedBy => [0, 2, 0, 1],
            Self::During => [1, 2, 0, 3],
            Self::Contains => [0, 3, 1, 2],
            Self::Finishes => [1, 2, 0, 2],
            Self::FinishedBy => [0, 2, 1, 2],
            Self::Equals => [0, 1, 0, 1],
        }
    }

    /// Whether the ends of intervals may have this type.
    pub fn takes(kind: Type) -> bool {
        matches!(kind, Type::Time | Type::Number | Type::Duration)
    }
}

fn keeps_order(factor: &Value, strictly: bool) -> Result<()> {
    let zero = if factor.kind() == Type::Duration { Value::Duration(Duration::ZERO) } else { Value::Int(0) };
    if factor.kind() != zero.kind() || *factor > zero || (*factor == zero && !strictly) {
        return Ok(());
    }
    let message = format!(
        "a recursive `min` or `max` is scaled by {factor}, so its result would depend on the order of evaluation: \
         allow only factors {} 0",
        if strictly { ">" } else { ">=" }
    );
    Err(Error::new(ErrorCode::Arithmetic, message))
}

fn are_ends(ends: &[Value]) -> bool {
    ends.iter().all(|end| end.kind() == ends[0].kind() && Allen::takes(end.kind()))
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
