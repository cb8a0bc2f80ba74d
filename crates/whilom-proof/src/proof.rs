//! What `why` returns.

use std::fmt;

use serde::Serialize;
use whilom_core::{Interval, Name, Place, Time, Validity, Value, Warning, wording};
use whilom_lang::{as_written, is_search, split_as_of};

/// How many of an aggregate's bindings a proof shows, unless the caller sets a limit.
pub const MOST_MEMBERS: usize = 20;

/// Named variables with their values.
pub type Bindings = Vec<(Name, Value)>;

/// Why a fact holds, or why it does not.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "crate::json::ProofJson"))]
pub struct Proof {
    /// The transaction that was read.
    pub tx: u64,
    /// The fact that was asked about.
    pub fact: Fact,
    /// The instant that was asked about, if it was one.
    pub at: Option<Time>,
    /// The instants that were asked about.
    pub asked: Interval,
    /// Those of them at which the fact holds.
    pub valid: Validity,
    /// The positions of the steps that conclude the fact, which together cover `valid`.
    pub roots: Vec<usize>,
    /// Each step comes before its premises, so none rests on itself. One that is used twice is here once.
    pub steps: Vec<Step>,
    /// The text of each rule that a step or a failure cites.
    pub rules: Vec<Place>,
    /// If the fact does not hold, where each of its rules fails.
    pub failures: Vec<Failure>,
    /// If the fact does not hold, the statements that say it of other instants.
    pub other_times: Vec<Statement>,
    /// Whether it is of the built-in `search`, so that no statement could say it.
    pub is_search: bool,
    /// What the checker said of the text, and the score of a search that was asked about with another.
    pub warnings: Vec<Warning>,
}

impl Proof {
    /// Moves the transaction of each fact that was read with `as of` from its relation's name to where it belongs.
    pub(crate) fn with_plain_names(mut self) -> Self {
        self.tx = split_as_of(&self.fact.relation).map_or(self.tx, |(_, tx)| tx);
        let facts = self.steps.iter_mut().filter_map(|step| match &mut step.reason {
            Reason::Statement { fact, .. } | Reason::System { fact } | Reason::Rule { fact, .. } => Some(fact),
            _ => None,
        });
        for fact in facts.chain([&mut self.fact]) {
            if let Some((plain, tx)) = split_as_of(&fact.relation) {
                (fact.relation, fact.as_of) = (plain.into(), Some(tx).filter(|tx| *tx != self.tx));
            }
            if is_search(&fact.relation) {
                fact.relation = as_written(&fact.relation).into();
            }
        }
        self
    }

    /// Whether the fact holds at any instant that was asked about.
    pub fn holds(&self) -> bool {
        !self.valid.is_empty()
    }
}

/// A tuple of a relation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Fact {
    /// The relation.
    pub relation: Name,
    /// One for each column.
    pub values: Vec<Value>,
    /// The transaction that an `as of` read it in, if that is not the proof's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<u64>,
}

impl Fact {
    /// A fact of the proof's own transaction.
    pub fn new(relation: Name, values: Vec<Value>) -> Self {
        Self { relation, values, as_of: None }
    }
}

/// As the language writes it, with long strings cut short.
impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wording::fact(&self.relation, &self.values))?;
        self.as_of.map_or(Ok(()), |tx| write!(f, " as of {tx}"))
    }
}

/// A stored statement, as of the transaction that was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Stated"))]
pub struct Statement {
    /// Its id.
    #[serde(rename = "statement")]
    pub id: u64,
    /// The transaction that added it.
    pub tx: u64,
    /// The transaction that gave it this validity.
    pub changed_tx: u64,
    /// All of its validity.
    pub valid: Validity,
}

/// Something that holds throughout an interval, and why.
#[derive(Clone, Debug)]
pub struct Step {
    /// The instants that it vouches for. Under an operator they are the witness, or the interval covered.
    pub during: Interval,
    /// What holds.
    pub reason: Reason,
    /// The positions of the steps that it rests on. One literal may take several, each for a part of its interval.
    pub premises: Vec<usize>,
}

/// What a step says.
#[derive(Clone, Debug)]
pub enum Reason {
    /// A statement says so.
    Statement {
        /// What it says.
        fact: Fact,
        /// The statement.
        statement: Statement,
    },
    /// The store says so of itself, in a `sys_` relation.
    System {
        /// What it says.
        fact: Fact,
    },
    /// A rule concludes it. A program's fact is a rule with no premises.
    Rule {
        /// The conclusion.
        fact: Fact,
        /// A position in [`Proof::rules`].
        rule: usize,
        /// The rule's variables, less the local ones.
        bindings: Bindings,
    },
    /// A literal that is no plain atom holds.
    Literal {
        /// What sort it is.
        form: Form,
        /// Its text.
        text: Place,
        /// Its variables, less the local ones.
        bindings: Bindings,
    },
    /// An aggregate has a value. The premises are its members, up to [`MOST_MEMBERS`].
    Aggregate {
        /// Its text.
        text: Place,
        /// Its group keys and its result.
        bindings: Bindings,
        /// Its result.
        value: Value,
        /// How many bindings it ranges over, at any instant of the step.
        members: usize,
        /// How many of those have no step.
        omitted: usize,
    },
    /// A binding that an aggregate ranges over.
    Member {
        /// The aggregate's named locals.
        bindings: Bindings,
        /// What it contributes, unless it is only counted.
        value: Option<Value>,
        /// For an aggregate in a head, a position in [`Proof::rules`], if another rule gives this binding than the one
        /// that the conclusion cites.
        rule: Option<usize>,
    },
}

impl Reason {
    /// The fact that it concludes, if it is about one.
    pub fn fact(&self) -> Option<&Fact> {
        match self {
            Self::Statement { fact, .. } | Self::System { fact } | Self::Rule { fact, .. } => Some(fact),
            _ => None,
        }
    }

    /// Its `kind` in JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Statement { .. } => "statement",
            Self::System { .. } => "system",
            Self::Rule { .. } => "rule",
            Self::Literal { form, .. } => form.name(),
            Self::Aggregate { .. } => "aggregate",
            Self::Member { .. } => "member",
        }
    }
}

/// The sort of a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A comparison or a built-in, which has no premises.
    Test,
    /// `not F`, which has no premises.
    Not,
    /// `F ; G`.
    Or,
    /// `p(X) at T`.
    At,
    /// `p(X) from A to B`.
    Episode,
    /// `ever F`.
    Ever,
    /// `past F`.
    Past,
    /// `future F`.
    Future,
    /// `always_past F`.
    AlwaysPast,
    /// `always_future F`.
    AlwaysFuture,
    /// `F since G`, whose premises are those of `G` and then those of `F`.
    Since,
    /// `F until G`, likewise.
    Until,
}

impl Form {
    fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Not => "not",
            Self::Or => "or",
            Self::At => "at",
            Self::Episode => "episode",
            Self::Ever => "ever",
            Self::Past => "past",
            Self::Future => "future",
            Self::AlwaysPast => "always_past",
            Self::AlwaysFuture => "always_future",
            Self::Since => "since",
            Self::Until => "until",
        }
    }
}

/// Where one head of a rule fails to conclude the fact.
#[derive(Clone, Debug)]
pub struct Failure {
    /// A position in [`Proof::rules`].
    pub rule: usize,
    /// What fails.
    pub obstacle: Obstacle,
    /// The literals that hold together before that, in the order in which they were tried.
    pub satisfied: Vec<Place>,
    /// The first binding that satisfies them.
    pub bindings: Bindings,
    /// The first interval in which it does.
    pub during: Interval,
    /// How many bindings satisfy them. The obstacle stops them all.
    pub candidates: usize,
}

/// What stops a rule.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The head has other values than the fact.
    HeadValues,
    /// The body holds, but not within the time that the head names.
    HeadTime,
    /// This literal holds for no binding that came as far.
    Literal(Place),
}
