//! Errors and warnings in JSON, where a place becomes a line and a column.

use serde::{Serialize, Serializer};

use super::{Error, ErrorCode, Place, Violation, Warning};
use crate::{Hint, Term};

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(super) struct WarningJson<'a> {
    /// The cause and the fix.
    message: &'a str,
    /// The name of the text that it points at.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<HintJson<'a>>,
}

/// The end of a message, where that names options or verbs. A client that has its own words for them replaces it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Hint"))]
pub(crate) struct HintJson<'a> {
    /// What the message ends in.
    text: &'a str,
    /// The options and verbs, in snake case.
    names: Vec<&'a str>,
}

impl<'a> HintJson<'a> {
    fn of(hint: &'a Hint) -> Option<Self> {
        let name = |term: &'a Term| match term {
            Term::Option(name) | Term::Verb(name) => name,
            Term::Parameter(_) => "params",
            Term::Admin => "admin",
        };
        Some(Self { text: hint.text(), names: hint.terms().map(name).collect() }).filter(|it| !it.names.is_empty())
    }
}

impl<'a> WarningJson<'a> {
    fn new(message: &'a str, hint: &'a Hint, place: Option<&'a Place>, position: Option<(usize, usize)>) -> Self {
        let (line, column) = position.unzip();
        Self { message, source: place.map(|place| &*place.source.name), line, column, hint: HintJson::of(hint) }
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = self.place.as_ref();
        WarningJson::new(&self.message, &self.hint, place, place.map(Place::line_and_column)).serialize(serializer)
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(super) struct ErrorJson<'a> {
    error: Failure<'a>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Failure<'a> {
    code: ErrorCode,
    #[serde(flatten)]
    message: WarningJson<'a>,
    /// What a constraint refused.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    violations: &'a [Violation],
    /// The other errors found in the same pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    more: Vec<Failure<'a>>,
}

impl<'a> Failure<'a> {
    fn of(error: &'a Error) -> Self {
        let message = WarningJson::new(&error.message, &error.hint, error.place.as_ref(), error.line_and_column());
        let more = error.more.iter().map(Self::of).collect();
        Self { code: error.code, message, violations: &error.violations, more }
    }
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ErrorJson { error: Failure::of(self) }.serialize(serializer)
    }
}
