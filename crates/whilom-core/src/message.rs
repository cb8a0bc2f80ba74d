//! Messages whose fix names an option or a verb, which each surface has its own word for.
//!
//! ```
//! use whilom_core::{Error, ErrorCode, Term, hinted};
//!
//! let message = hinted("the store is at transaction 7: ", "retry with <if_tx> ").and(7);
//! let mut error = Error::new(ErrorCode::Conflict, message);
//! assert_eq!(error.message, "the store is at transaction 7: retry with `if_tx` 7");
//! error.word(|term| if let Term::Option(name) = term { name.to_uppercase() } else { term.to_string() });
//! assert_eq!(error.message, "the store is at transaction 7: retry with IF_TX 7");
//! ```

use std::fmt;

use serde::{Deserialize, Serialize};

/// Something that a fix names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// An option, by its name in snake case.
    Option(String),
    /// A verb, such as `execute`.
    Verb(String),
    /// The way to bind the parameter of this name.
    Parameter(String),
    /// The right to weaken constraints.
    Admin,
}

/// The words of the Rust API.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(name) | Self::Verb(name) => write!(f, "`{name}`"),
            Self::Parameter(name) => write!(f, "`param({name:?}, …)`"),
            Self::Admin => f.write_str("a call without `keep_constraints`"),
        }
    }
}

/// A surface's word for each term.
pub type Spelling = fn(&Term) -> String;

/// The end of a message, where that names options or verbs. Most messages have none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    /// What the message ends in.
    text: String,
    /// The same, before any surface worded it.
    parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Term(Term),
}

impl Hint {
    /// What the message ends in.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The terms that it names, in order.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.parts.iter().filter_map(|part| if let Part::Term(term) = part { Some(term) } else { None })
    }

    /// Puts a surface's words at the end of `message`.
    pub(crate) fn word(&mut self, message: &mut String, spelling: Spelling) {
        let Some(start) = message.strip_suffix(&self.text) else { return };
        self.text = self.parts.iter().fold(String::new(), |text, part| text.clone() + &part.text(&text, spelling));
        *message = start.to_owned() + &self.text;
    }
}

impl Part {
    /// A term that opens a stretch of code needs no backticks of its own.
    fn text(&self, before: &str, spelling: Spelling) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Term(term) if before.ends_with('`') => spelling(term).trim_matches('`').to_owned(),
            Self::Term(term) => spelling(term),
        }
    }
}

/// The text of an error or a warning, while it is put together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub(crate) text: String,
    pub(crate) hint: Hint,
}

impl Message {
    /// Appends a fixed text, in which `<as_of>` is an option, `<execute()>` a verb and `<admin>` that right.
    ///
    /// It cannot hold a user's text, so nothing that a user wrote is ever taken for a term.
    #[must_use]
    pub fn hint(mut self, template: &'static str) -> Self {
        let mut pieces = template.split(['<', '>']);
        while let Some(text) = pieces.next() {
            self = self.with(Part::Text(text.into()));
            let Some(name) = pieces.next() else { break };
            self = self.term(match name.strip_suffix("()") {
                Some(verb) => Term::Verb(verb.into()),
                None if name == "admin" => Term::Admin,
                None => Term::Option(name.into()),
            });
        }
        self
    }

    /// Appends a term.
    #[must_use]
    pub fn term(self, term: Term) -> Self {
        self.with(Part::Term(term))
    }

    /// Appends any text to the hint.
    #[must_use]
    pub fn and(self, text: impl fmt::Display) -> Self {
        self.with(Part::Text(text.to_string()))
    }

    fn with(mut self, part: Part) -> Self {
        let text = part.text(&self.hint.text, Term::to_string);
        self.text += &text;
        self.hint.text += &text;
        self.hint.parts.push(part);
        self
    }

    /// Puts any text before it.
    #[must_use]
    pub fn after(mut self, text: &str) -> Self {
        self.text.insert_str(0, text);
        self
    }
}

/// A cause, and then a fix as [`Message::hint`] takes it.
pub fn hinted(cause: impl Into<String>, fix: &'static str) -> Message {
    Message::from(cause).hint(fix)
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), hint: Hint::default() }
    }
}
