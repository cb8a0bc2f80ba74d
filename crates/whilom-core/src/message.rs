//! Messages whose fix names an option or a verb, which each surface has its own word for.
//!
//! ```
//! use whilom_core::{Error, ErrorCode, Message, Term};
//!
//! let message = Message::from("the store is at transaction 7: ").hint("retry with <if_tx> ").and(7);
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

/// The end of a message as data: each term, with the text that follows it. Most messages have none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint(Vec<(Term, String)>);

impl Hint {
    /// The terms that it names.
    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.0.iter().map(|(term, _)| term)
    }

    fn text(&self, spelling: Spelling) -> String {
        self.0.iter().map(|(term, text)| spelling(term) + text).collect()
    }

    /// Puts a surface's words at the end of `message`, where the Rust API's are. That can be done only once.
    pub(crate) fn word(&mut self, message: &mut String, spelling: Spelling) {
        let hint = std::mem::take(self);
        if let Some(start) = message.strip_suffix(&hint.text(Term::to_string)) {
            *message = start.to_owned() + &hint.text(spelling);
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
    pub fn hint(self, template: &'static str) -> Self {
        let Some((before, (name, rest))) = template.split_once('<').and_then(|(a, b)| Some((a, b.split_once('>')?)))
        else {
            return self.and(template);
        };
        let term = match name.strip_suffix("()") {
            Some(verb) => Term::Verb(verb.into()),
            None if name == "admin" => Term::Admin,
            None => Term::Option(name.into()),
        };
        self.and(before).term(term).hint(rest)
    }

    /// Appends a term.
    #[must_use]
    pub fn term(mut self, term: Term) -> Self {
        self.text += &term.to_string();
        self.hint.0.push((term, String::new()));
        self
    }

    /// Appends any text.
    #[must_use]
    pub fn and(mut self, text: impl fmt::Display) -> Self {
        let text = text.to_string();
        self.hint.0.last_mut().into_iter().for_each(|(_, after)| *after += &text);
        self.text += &text;
        self
    }

    /// Puts any text before it.
    #[must_use]
    pub fn after(mut self, text: &str) -> Self {
        self.text.insert_str(0, text);
        self
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), hint: Hint::default() }
    }
}
