//! The work that a goal took.

use std::time::Duration;

use serde::{Serialize, Serializer};
use whilom_engine::{RuleProfile, StepProfile};

/// How a goal was answered, in the user's own rule text.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// The goal's text.
    pub goal: String,
    /// How long the evaluation took. In JSON, milliseconds.
    #[serde(rename = "ms", serialize_with = "serialize_time")]
    #[cfg_attr(feature = "schema", schemars(with = "f64"))]
    pub time: Duration,
    /// What each rule did, in the order in which they first ran.
    #[serde(serialize_with = "serialize_rules")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<RuleJson>"))]
    pub rules: Vec<RuleProfile>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct RuleJson<'a> {
    rule: &'a str,
    how: &'a str,
    runs: u64,
    steps: Vec<StepJson<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct StepJson<'a> {
    action: &'a str,
    text: &'a str,
    rows: u64,
    ms: f64,
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

fn serialize_time<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(milliseconds(*time))
}

fn serialize_rules<'a, S: Serializer>(rules: &'a [RuleProfile], serializer: S) -> Result<S::Ok, S::Error> {
    let step = |step: &'a StepProfile| StepJson {
        action: step.action,
        text: &step.text,
        rows: step.rows,
        ms: milliseconds(step.time),
    };
    serializer.collect_seq(rules.iter().map(|rule| RuleJson {
        rule: rule.rule.text(),
        how: &rule.how,
        runs: rule.runs,
        steps: rule.steps.iter().map(step).collect(),
    }))
}
