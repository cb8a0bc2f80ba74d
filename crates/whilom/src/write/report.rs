//! What a script or a write returns.

use serde::{Serialize, Serializer};
use whilom_core::json::is_default;
use whilom_core::{Interval, Name, Time, Validity, Value, Violation, Warning};

use crate::{Answer, Column, Seeding};

/// What a script did and found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What was written, unless the script had no write.
    pub report: Option<Report>,
    /// One for each goal, in order.
    pub answers: Vec<Answer>,
    /// Every warning of the call, those of the report among them.
    pub warnings: Vec<Warning>,
    /// From `run` with `explain`: how a store would check each of the script's constraints.
    pub constraints: Vec<Seeding>,
}

impl Outcome {
    /// The answers' own warnings join the call's, and the report's.
    pub(crate) fn new(mut report: Option<Report>, mut answers: Vec<Answer>, mut warnings: Vec<Warning>) -> Self {
        for warning in answers.iter_mut().flat_map(|answer| answer.warnings.drain(..)) {
            report.iter_mut().for_each(|report| report.warnings.push(warning.clone()));
            warnings.push(warning);
        }
        Self { report, answers, warnings, constraints: Vec::new() }
    }

    /// The transaction that was committed, if one was.
    pub fn tx(&self) -> Option<u64> {
        self.report.as_ref()?.tx
    }
}

/// What one transaction changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Report {
    /// Its number; `None` for a dry run.
    pub tx: Option<u64>,
    /// Its instant.
    pub time: Time,
    /// After a replay of system time, how many transactions it made. This is then the last, with the counts of all.
    #[serde(skip_serializing_if = "is_default")]
    pub transactions: u64,
    /// How many statements are new.
    pub asserted: u64,
    /// How many statements lost validity, to a retraction, to another value of their key, or by being closed.
    pub retracted: u64,
    /// How many statements with no end were given one, by a fact with the same values and start.
    #[serde(skip_serializing_if = "is_default")]
    pub closed: u64,
    /// How many statements gained validity under their own id.
    #[serde(skip_serializing_if = "is_default")]
    pub extended: u64,
    /// How many rows of a file or a load repeat an earlier one, whether they were kept or not.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u64,
    /// How many rows of a file or a load were left out because they end when they start.
    #[serde(skip_serializing_if = "is_default")]
    pub no_length: u64,
    /// How many statements kept their ids and got other values, other columns or another relation's name.
    #[serde(skip_serializing_if = "is_default")]
    pub rewritten: u64,
    /// What is allowed and is probably a mistake, such as retracting a fact that a rule still derives.
    pub warnings: Vec<Warning>,
    /// The relations that took their columns' names from an imported file or from loaded rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relations: Vec<NewRelation>,
    /// The keyed facts that were given no end and stop at their key's next start, up to [`Report::MAX_LISTED`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<Ended>,
    /// What keyed facts took from other values of their key, up to [`Report::MAX_LISTED`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<Replaced>,
    /// The statements that single facts closed or extended, up to [`Report::MAX_LISTED`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub amended: Vec<Amended>,
    /// What each `alter`, `drop relation`, `replace` and `merge` did, up to [`Report::MAX_LISTED`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<Rewrite>,
    /// The id of each statement that the script named with `as`.
    #[serde(serialize_with = "serialize_ids", skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "std::collections::BTreeMap<String, Value>"))]
    pub statements: Vec<(Name, u64)>,
    /// The programs that were stored, changed or dropped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<ProgramChange>,
    /// New violations that refuse nothing: those of `warn` constraints, and those that `allow_existing` waived.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// How the beliefs changed, if any relation is materialized or was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beliefs: Option<BeliefChange>,
    /// With `explain`: the constraints and materialized relations that were evaluated from the change.
    #[serde(skip)]
    pub seeded: Vec<Name>,
    /// With `explain`: those that were evaluated in full.
    #[serde(skip)]
    pub in_full: Vec<Name>,
    /// Whether the request id had committed before, so that this is that transaction's report.
    #[serde(skip)]
    pub repeated: bool,
}

fn serialize_ids<S: Serializer>(ids: &[(Name, u64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(ids.iter().map(|(name, id)| (name, Value::Statement(*id))))
}

impl Report {
    /// The most ends, replacements or violations that a report or a refusal lists.
    pub const MAX_LISTED: usize = 100;

    /// The report of a transaction that has changed nothing yet.
    pub(crate) fn new(tx: Option<u64>, time: Time) -> Self {
        Self {
            tx,
            time,
            transactions: 0,
            asserted: 0,
            retracted: 0,
            rewritten: 0,
            rewrites: Vec::new(),
            closed: 0,
            extended: 0,
            repeats: 0,
            no_length: 0,
            warnings: Vec::new(),
            relations: Vec::new(),
            ended: Vec::new(),
            replaced: Vec::new(),
            amended: Vec::new(),
            statements: Vec::new(),
            programs: Vec::new(),
            violations: Vec::new(),
            beliefs: None,
            seeded: Vec::new(),
            in_full: Vec::new(),
            repeated: false,
        }
    }
}

/// How many tuples of the materialized relations a transaction changed. One tuple may count in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BeliefChange {
    /// Those that hold at instants at which they did not.
    pub gained: u64,
    /// Those that no longer hold at instants at which they did.
    pub lost: u64,
}

/// A relation as an import made it, so that a header or a type that was misread shows at once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NewRelation {
    /// Its name.
    pub name: Name,
    /// Its columns, without the two that gave the validity.
    pub columns: Vec<Column>,
}

/// A keyed fact that stops where another statement of its key starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ended {
    /// The fact, as the language writes it.
    pub fact: String,
    /// Where it stops.
    pub at: Time,
}

/// A statement that gave way to another value of its key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Replaced {
    /// Its id.
    pub statement: u64,
    /// Its fact, as the language writes it.
    pub fact: String,
    /// The instants that it lost.
    pub lost: Validity,
}

/// A statement that later news of the same fact closed or extended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Amended {
    /// Its id.
    pub statement: u64,
    /// Its fact, as the language writes it.
    pub fact: String,
    /// When it holds now.
    pub valid: Validity,
}

/// What one `alter`, `drop relation`, `replace` or `merge` did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rewrite {
    /// The write, with values in the place of its parameters.
    pub write: String,
    /// How many statements it rewrote.
    pub rewritten: u64,
    /// How many it ended: those of a dropped relation, or those that became one with others.
    pub retracted: u64,
    /// The latter, up to [`Report::MAX_LISTED`].
    pub united: Vec<United>,
}

/// A statement that became one with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct United {
    /// Its id, which is no longer live.
    pub statement: u64,
    /// The id that its citations now have.
    pub into: u64,
}

/// How a stored program differs from its last version. Rules are given by their text, constraints by their name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProgramChange {
    /// The program's name.
    pub name: Name,
    /// Whether the program is gone.
    pub dropped: bool,
    /// The rules that came.
    pub rules_added: Vec<String>,
    /// The rules that went.
    pub rules_removed: Vec<String>,
    /// The constraints that came. An altered one both went and came.
    pub constraints_added: Vec<Name>,
    /// The constraints that went.
    pub constraints_removed: Vec<Name>,
}

/// The violations that hold in one state of the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// The transaction that was read.
    pub tx: u64,
    /// The interval that validity is clipped to, if one was asked for.
    #[serde(flatten, serialize_with = "crate::output::serialize_window")]
    #[cfg_attr(feature = "schema", schemars(with = "crate::output::Times"))]
    pub during: Option<Interval>,
    /// By constraint, then by value.
    pub violations: Vec<Violation>,
    /// One for each `warn` constraint that could not be evaluated, and whose violations are therefore not listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// Whether `limit` left violations out.
    #[serde(rename = "truncated", skip_serializing_if = "is_default")]
    pub cut: bool,
    /// Whether an `error` constraint is violated, listed or not.
    #[serde(skip)]
    pub failed: bool,
}
