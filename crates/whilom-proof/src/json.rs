//! A proof as JSON. Steps refer to each other by position, so the nesting is the same at any depth.

use serde::{Serialize, Serializer};
use whilom_core::json::as_object;
use whilom_core::{Interval, Name, Place, Time, Validity, Value, Warning};

use crate::proof::{Fact, Failure, Obstacle, Proof, Reason, Statement, Step};

impl Proof {
    /// Its JSON, less the steps before `first`.
    pub fn json_from(&self, first: usize) -> impl Serialize {
        ProofJson {
            tx: self.tx,
            at: self.at,
            during: self.at.is_none().then_some(self.asked),
            valid: self.at.is_none().then_some(&self.valid),
            fact: &self.fact,
            holds: self.holds(),
            rules: self.rules.iter().map(|rule| RuleText { text: rule.text(), source: &rule.source.name }).collect(),
            failures: self.failures.iter().map(RuleFailure::of).collect(),
            other_times: &self.other_times,
            roots: &self.roots,
            warnings: &self.warnings,
            steps: Steps { all: &self.steps, first },
        }
    }
}

impl Serialize for Proof {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json_from(0).serialize(serializer)
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
pub(crate) struct ProofJson<'a> {
    tx: u64,
    /// It has `at`, or else `during` and `valid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    during: Option<Interval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    valid: Option<&'a Validity>,
    #[serde(flatten)]
    fact: &'a Fact,
    holds: bool,
    rules: Vec<RuleText<'a>>,
    failures: Vec<RuleFailure<'a>>,
    other_times: &'a [Statement],
    /// The numbers of the steps that conclude the fact.
    roots: &'a [usize],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [Warning],
    #[cfg_attr(feature = "schema", schemars(with = "Vec<StepJson>"))]
    steps: Steps<'a>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct RuleText<'a> {
    text: &'a str,
    source: &'a str,
}

/// There may be millions, so each is put in its form only as it is written.
struct Steps<'a> {
    all: &'a [Step],
    first: usize,
}

impl Serialize for Steps<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all.iter().enumerate().skip(self.first).map(StepJson::of))
    }
}

/// Which of the optional fields it has depends on its `kind`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Step"))]
struct StepJson<'a> {
    step: usize,
    kind: &'static str,
    #[serde(flatten)]
    fact: Option<&'a Fact>,
    #[serde(flatten)]
    detail: Detail<'a>,
    during: Interval,
    /// Numbers of steps.
    premises: &'a [usize],
}

#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Detail<'a> {
    #[serde(flatten)]
    statement: Option<&'a Statement>,
    /// A position in the proof's `rules`.
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bindings: Option<Bindings<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted: Option<usize>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct Bindings<'a>(
    #[serde(serialize_with = "as_object")]
    #[cfg_attr(feature = "schema", schemars(with = "std::collections::BTreeMap<String, Value>"))]
    &'a [(Name, Value)],
);

impl<'a> StepJson<'a> {
    fn of((number, Step { during, reason, premises }): (usize, &'a Step)) -> Self {
        let bound = |bindings: &'a [_]| Detail { bindings: Some(Bindings(bindings)), ..Detail::default() };
        let detail = match reason {
            Reason::Statement { statement, .. } => Detail { statement: Some(statement), ..Detail::default() },
            Reason::System { .. } => Detail::default(),
            Reason::Rule { rule, bindings, .. } => Detail { rule: Some(*rule), ..bound(bindings) },
            Reason::Literal { text, bindings, .. } => Detail { text: Some(text.text()), ..bound(bindings) },
            Reason::Aggregate { text, bindings, value, members, omitted } => {
                let (text, members, omitted) = (Some(text.text()), Some(*members), Some(*omitted));
                Detail { text, value: Some(value), members, omitted, ..bound(bindings) }
            }
            Reason::Member { bindings, value, rule } => {
                Detail { value: value.as_ref(), rule: *rule, ..bound(bindings) }
            }
        };
        Self { step: number, kind: reason.kind(), fact: reason.fact(), detail, during: *during, premises }
    }
}

/// Where one rule fails to conclude the fact.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct RuleFailure<'a> {
    rule: usize,
    kind: ObstacleKind,
    literal: Option<&'a str>,
    bindings: Bindings<'a>,
    satisfied: Vec<&'a str>,
    during: Interval,
    candidates: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
enum ObstacleKind {
    Literal,
    HeadValues,
    HeadTime,
}

impl<'a> RuleFailure<'a> {
    fn of(Failure { rule, obstacle, satisfied, bindings, during, candidates }: &'a Failure) -> Self {
        let (kind, literal) = match obstacle {
            Obstacle::HeadValues => (ObstacleKind::HeadValues, None),
            Obstacle::HeadTime => (ObstacleKind::HeadTime, None),
            Obstacle::Literal(literal) => (ObstacleKind::Literal, Some(literal.text())),
        };
        let (bindings, satisfied) = (Bindings(bindings), satisfied.iter().map(Place::text).collect());
        Self { rule: *rule, kind, literal, bindings, satisfied, during: *during, candidates: *candidates }
    }
}
