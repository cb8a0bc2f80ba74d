//! Errors and warnings, and the places in users' text that they point at.

mod json;

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use serde::Serialize;

use crate::{Hint, Message, Name, Spelling, Validity, Value};

/// The result of anything in whilom that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`], the same on every surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum ErrorCode {
    /// The text is not in the language.
    Syntax,
    /// The request could mean two things.
    Ambiguous,
    /// Nothing binds a variable.
    Unsafe,
    /// A cycle passes through negation, an aggregate or a body's `from … to`.
    Unstratified,
    /// One name has two numbers of columns.
    Arity,
    /// A value has the wrong type.
    Type,
    /// Nothing declares, defines or stores a relation.
    UnknownRelation,
    /// Overflow, division by zero, or a result that is not finite.
    Arithmetic,
    /// A recursion through time does not end.
    Unbounded,
    /// A stated limit, the memory budget or the deadline was passed.
    Limit,
    /// The caller cancelled.
    Cancelled,
    /// A constraint refuses the commit.
    Constraint,
    /// The store is not in the state that the write needs.
    Conflict,
    /// Another writer holds the store.
    Busy,
    /// A file, option or parameter cannot be used.
    Input,
    /// The store is damaged, or is not a store.
    Corrupt,
    /// The operating system reported a failure.
    Io,
}

impl ErrorCode {
    /// The code as JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::Ambiguous => "ambiguous",
            Self::Unsafe => "unsafe",
            Self::Unstratified => "unstratified",
            Self::Arity => "arity",
            Self::Type => "type",
            Self::UnknownRelation => "unknown_relation",
            Self::Arithmetic => "arithmetic",
            Self::Unbounded => "unbounded",
            Self::Limit => "limit",
            Self::Cancelled => "cancelled",
            Self::Constraint => "constraint",
            Self::Conflict => "conflict",
            Self::Busy => "busy",
            Self::Input => "input",
            Self::Corrupt => "corrupt",
            Self::Io => "io",
        }
    }
}

/// A script, goal or stored program.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SourceText {
    /// What messages call it, such as its path.
    pub name: String,
    /// All of it.
    pub text: String,
}

/// A stretch of a [`SourceText`].
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    /// The text.
    pub source: Arc<SourceText>,
    /// Byte offsets in it, on character boundaries.
    pub range: Range<usize>,
}

impl Place {
    /// What stands there.
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The line and the column, in characters, at which it starts; both count from 1.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = self.source.text[..self.range.start].trim_start_matches('\u{feff}');
        let lone_returns = before.match_indices('\r').filter(|(at, _)| !before[at + 1..].starts_with('\n')).count();
        let column = before.chars().rev().take_while(|c| !matches!(c, '\n' | '\r')).count() + 1;
        (before.matches('\n').count() + lone_returns + 1, column)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.line_and_column();
        write!(f, "{}:{line}:{column}", self.source.name)
    }
}

/// Something that is allowed and is probably a mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "json::WarningJson"))]
#[non_exhaustive]
pub struct Warning {
    /// The cause and the fix.
    pub message: String,
    /// The options and verbs that the message ends by naming.
    pub hint: Hint,
    /// Where, if it is about a text.
    pub place: Option<Place>,
}

impl Warning {
    /// A warning, which points at `place` if there is one.
    pub fn new(message: impl Into<Message>, place: Option<Place>) -> Self {
        let Message { text: message, hint } = message.into();
        Self { message, hint, place }
    }

    /// Gives the message a surface's own words for options and verbs.
    pub fn word(&mut self, spelling: Spelling) {
        self.hint.word(&mut self.message, spelling);
    }
}

/// Whether a constraint refuses commits or only reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Severity {
    /// A new violation refuses the commit.
    Error,
    /// A violation is reported.
    Warn,
}

impl Severity {
    /// The word for it in a constraint.
    pub fn name(self) -> &'static str {
        if self == Self::Error { "error" } else { "warn" }
    }
}

/// A binding that breaks a constraint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Violation {
    /// The constraint's name.
    pub constraint: Name,
    /// The constraint's severity.
    pub severity: Severity,
    /// The variables of its body.
    pub columns: Vec<Name>,
    /// Their values.
    pub values: Vec<Value>,
    /// The instants at which the binding offends.
    pub valid: Validity,
}

/// Why a call failed. Read its fields, such as `error.code`, directly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "json::ErrorJson"))]
pub struct Error(Box<ErrorDetails>);

/// The fields of an [`Error`], which are boxed to keep results small.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorDetails {
    /// The kind of failure.
    pub code: ErrorCode,
    /// The cause and the fix.
    pub message: String,
    /// The options and verbs that the message ends by naming.
    pub hint: Hint,
    /// Where, if it is about a script or goal.
    pub place: Option<Place>,
    /// The line and column, counted from 1, if it is about a data file.
    pub cell: Option<(usize, usize)>,
    /// The other errors found in the same pass.
    pub more: Vec<Error>,
    /// What a constraint refused.
    pub violations: Vec<Violation>,
}

impl Error {
    /// An error with no place.
    pub fn new(code: ErrorCode, message: impl Into<Message>) -> Self {
        let (Message { text: message, hint }, more, violations) = (message.into(), Vec::new(), Vec::new());
        Self(Box::new(ErrorDetails { code, message, hint, place: None, cell: None, more, violations }))
    }

    /// Ends the message with a fix, as [`Message::hint`] does.
    #[must_use]
    pub fn hint(mut self, template: &'static str) -> Self {
        Message { text: self.0.message, hint: self.0.hint } = self.to_message().hint(template);
        self
    }

    /// The message with its hint, to make another from.
    pub fn to_message(&self) -> Message {
        Message { text: self.message.clone(), hint: self.hint.clone() }
    }

    /// Gives each of its messages a surface's own words for options and verbs.
    pub fn word(&mut self, spelling: Spelling) {
        let ErrorDetails { message, hint, more, .. } = &mut *self.0;
        hint.word(message, spelling);
        more.iter_mut().for_each(|other| other.word(spelling));
    }

    /// Points the error at `place`, unless it has one.
    #[must_use]
    pub fn at(mut self, place: &Place) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    /// The line and column of its place or cell.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        self.place.as_ref().map(Place::line_and_column).or(self.cell)
    }
}

impl Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorDetails {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place:?}: ")?;
        }
        write!(f, "{}: {}", self.code.name(), self.message)?;
        self.more.iter().try_for_each(|error| write!(f, "\n{error}"))
    }
}

impl std::error::Error for Error {}
