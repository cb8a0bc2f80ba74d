//! What each verb returns, where that is more than one of the library's results.

use serde::{Serialize, Serializer};
use whilom::why::Proof;
use whilom::{Answer, AsOf, Database, Error, ErrorCode, LogEntry, Options, Report, Result, Time, Warning};
use whilom_core::Spelling;

/// A reply, as a service needs it.
pub(crate) trait Reply: Serialize {
    /// Gives its messages the service's words for options and verbs.
    fn word(&mut self, _: Spelling) {}

    /// Makes do without the part that could not be sent, or fails.
    fn shorten(&mut self, error: Error) -> Result<()> {
        Err(error)
    }
}

macro_rules! replies {
    ($($reply:ty $(: $($warnings:ident).+)?),*) => {$(
        impl Reply for $reply {$(
            fn word(&mut self, spelling: Spelling) {
                self.$($warnings).+.iter_mut().for_each(|warning| warning.word(spelling));
            }
        )?}
    )*};
}

impl Reply for Diagnostics {
    fn word(&mut self, spelling: Spelling) {
        self.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.message.word(spelling));
    }
}

replies!(Status, Log, Formatted, whilom::Schema, whilom::Graph, whilom::Changes);
replies!(whilom::About: warnings, whilom::Recall: warnings);
replies!(Report: warnings, whilom::Check: warnings, whilom::Erasure: warnings, Proved: proof.proof.warnings);

/// What a client may do to the store. Each allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Access {
    /// Only read.
    Read,
    /// Make any write that weakens no constraint.
    Write,
    /// Also weaken constraints, and erase.
    Admin,
}

/// A server and its store.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Status {
    pub name: String,
    pub version: &'static str,
    pub access: Access,
    #[serde(flatten)]
    pub store: whilom::Status,
}

/// The answer to a goal, with what the command line prints beside it.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "{T}"))]
pub(crate) struct Answered<T> {
    #[serde(flatten)]
    pub answer: T,
    /// What `now` stood for, if the text mentions it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Time>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl<T: Serialize> Reply for Answered<T> {
    fn word(&mut self, spelling: Spelling) {
        self.warnings.iter_mut().for_each(|warning| warning.word(spelling));
    }
}

/// An answer that was explained.
#[derive(Serialize)]
#[serde(transparent)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!transparent, rename = "Counts", with = "whilom::output::Counts"))]
pub(crate) struct Explained(pub Answer);

/// Why a fact holds, or why it does not.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Proof"))]
pub(crate) struct Proved {
    #[serde(flatten)]
    pub proof: FromStep,
    /// What `now` stood for, if the text mentions it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Time>,
}

#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "Proof"))]
pub(crate) struct FromStep {
    pub proof: Proof,
    pub first: usize,
}

impl Serialize for FromStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.proof.json_from(self.first).serialize(serializer)
    }
}

/// What a script wrote and found.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Outcome {
    #[serde(flatten)]
    pub written: Written,
    /// What `now` stood for, if the text mentions it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Time>,
    /// One for each goal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<Answered<Answer>>"))]
    pub answers: Vec<Answer>,
}

/// A text with no write has no report.
#[derive(Serialize)]
#[serde(untagged)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) enum Written {
    Report(Box<Report>),
    Nothing { warnings: Vec<Warning> },
}

impl Reply for Outcome {
    fn word(&mut self, spelling: Spelling) {
        match &mut self.written {
            Written::Report(report) => report.word(spelling),
            Written::Nothing { warnings } => warnings.iter_mut().for_each(|warning| warning.word(spelling)),
        }
    }

    /// After a commit, a failure would say that nothing was kept.
    fn shorten(&mut self, error: Error) -> Result<()> {
        let Written::Report(report) = &mut self.written else { return Err(error) };
        if report.tx.is_none() {
            return Err(error);
        }
        let message = error.to_message().after("the commit stands, but its answers are left out: ");
        report.warnings.push(Warning::new(message, None));
        self.answers.clear();
        Ok(())
    }
}

/// Some of a store's transactions.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Log {
    /// The transaction that was read.
    pub tx: u64,
    /// Oldest first.
    pub transactions: Vec<LogEntry>,
}

impl Log {
    /// The transactions that the options ask for.
    pub fn read(db: &Database, options: &Options) -> Result<Self> {
        let tx = db.status(options)?.tx;
        Ok(Self { tx, transactions: db.log(&options.clone().as_of(AsOf::Tx(tx)))? })
    }
}

/// A script in the standard layout.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Formatted {
    pub text: String,
}

/// All that is wrong with a text.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Diagnostics {
    /// Whether the text has a write.
    pub writes: bool,
    pub diagnostics: Vec<Diagnostic>,
}

/// An error or a warning, for an editor.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Diagnostic {
    severity: Level,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<ErrorCode>,
    #[serde(flatten)]
    message: Warning,
    #[serde(flatten)]
    span: Option<Span>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
enum Level {
    Error,
    Warning,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Span {
    /// The offset of its start in UTF-16 units, as JavaScript's strings count.
    from: usize,
    /// That of its end.
    to: usize,
}

impl Diagnostic {
    /// One with no code is a warning.
    pub fn new(code: Option<ErrorCode>, message: Warning) -> Self {
        let span = message.place.as_ref().map(|place| {
            let before = &place.source.text[..place.range.start];
            let [from, length] = [before, place.text()].map(|text| text.encode_utf16().count());
            Span { from, to: from + length }
        });
        Self { severity: if code.is_some() { Level::Error } else { Level::Warning }, code, message, span }
    }
}
