//! The JSON of everything but rows.

use serde_json::json;
use whilom_core::{Error, Name, Severity, Validity, Violation, Warning};

use super::{Json, value_to_json};
use crate::{
    Check, Column, ConstraintSchema, Explanation, LogEntry, ProgramChange, RelationSchema, Report, RuleProfile, Schema,
    Seed, Seeding, StepProfile,
};

/// What has a form in JSON.
pub trait ToJson {
    /// That form.
    fn to_json(&self) -> Json;
}

impl<T: ToJson> ToJson for [T] {
    fn to_json(&self) -> Json {
        self.iter().map(T::to_json).collect()
    }
}

pub(super) fn names(names: &[Name]) -> Json {
    names.iter().map(|name| &**name).collect()
}

/// Adds the fields that have something in them.
fn with_any<const N: usize>(mut document: Json, fields: [(&str, Json); N]) -> Json {
    for (key, value) in fields {
        let is_empty = value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|o| o.is_empty());
        if !is_empty && !value.is_null() && value != false {
            document[key] = value;
        }
    }
    document
}

fn with_position(document: Json, source: Option<&str>, position: Option<(usize, usize)>) -> Json {
    let (line, column) = position.unzip();
    with_any(document, [("source", json!(source)), ("line", json!(line)), ("column", json!(column))])
}

fn milliseconds(time: std::time::Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

impl ToJson for Validity {
    fn to_json(&self) -> Json {
        self.intervals().iter().map(|&span| json!(span.ends().map(|end| end.map(|time| time.to_string())))).collect()
    }
}

impl ToJson for Severity {
    fn to_json(&self) -> Json {
        (if *self == Self::Error { "error" } else { "warn" }).into()
    }
}

impl ToJson for Violation {
    fn to_json(&self) -> Json {
        json!({
            "constraint": *self.constraint,
            "severity": self.severity.to_json(),
            "columns": names(&self.columns),
            "values": self.values.iter().map(value_to_json).collect::<Json>(),
            "valid": self.valid.to_json(),
        })
    }
}

/// `{"error": {…}}`, with the errors found in the same pass under `more`.
impl ToJson for Error {
    fn to_json(&self) -> Json {
        fn fields(error: &Error) -> Json {
            let fields = json!({"code": error.code.name(), "message": error.message});
            let source = error.place.as_ref().map(|place| &*place.source.name);
            with_any(
                with_position(fields, source, error.line_and_column()),
                [("violations", error.violations.to_json())],
            )
        }
        json!({"error": with_any(fields(self), [("more", self.more.iter().map(fields).collect())])})
    }
}

impl ToJson for Warning {
    fn to_json(&self) -> Json {
        let (source, position) =
            self.place.as_ref().map(|place| (&*place.source.name, place.line_and_column())).unzip();
        with_position(json!({"message": self.message}), source, position)
    }
}

impl ToJson for Report {
    fn to_json(&self) -> Json {
        let report = json!({
            "tx": self.tx,
            "time": self.time.to_string(),
            "asserted": self.asserted,
            "retracted": self.retracted,
            "warnings": self.warnings.to_json(),
        });
        let ended = self.ended.iter().map(|ended| json!({"fact": ended.fact, "at": ended.at.to_string()}));
        let replaced =
            self.replaced.iter().map(|r| json!({"statement": r.statement, "fact": r.fact, "lost": r.lost.to_json()}));
        let statements = self.statements.iter().map(|(name, id)| (&**name, json!({"statement": id})));
        let relations = self.relations.iter().map(|new| json!({"name": *new.name, "columns": new.columns.to_json()}));
        let details = [
            ("relations", relations.collect()),
            ("beliefs", json!(self.beliefs.map(|beliefs| json!({"gained": beliefs.gained, "lost": beliefs.lost})))),
            ("ended", ended.collect()),
            ("replaced", replaced.collect()),
            ("statements", statements.collect()),
            ("programs", self.programs.to_json()),
            ("violations", self.violations.to_json()),
        ];
        with_any(report, details)
    }
}

impl ToJson for ProgramChange {
    fn to_json(&self) -> Json {
        json!({
            "name": *self.name,
            "dropped": self.dropped,
            "rules_added": self.rules_added,
            "rules_removed": self.rules_removed,
            "constraints_added": names(&self.constraints_added),
            "constraints_removed": names(&self.constraints_removed),
        })
    }
}

impl ToJson for Check {
    fn to_json(&self) -> Json {
        let mut check = json!({"tx": self.tx});
        super::add_times(&mut check, None, self.during);
        check["violations"] = self.violations.to_json();
        with_any(check, [("truncated", self.cut.into()), ("warnings", self.warnings.to_json())])
    }
}

impl ToJson for LogEntry {
    fn to_json(&self) -> Json {
        let entry = json!({
            "tx": self.tx,
            "time": self.time.to_string(),
            "asserted": self.asserted,
            "retracted": self.retracted,
            "meta": self.meta.iter().cloned().collect::<Json>(),
        });
        let clock = json!(self.clock.map(|clock| clock.to_string()));
        with_any(entry, [("clock", clock), ("request_id", json!(self.request_id)), ("erasure", self.erasure.into())])
    }
}

impl ToJson for Schema {
    fn to_json(&self) -> Json {
        let programs = self.programs.iter().map(|program| json!({"name": *program.name, "text": program.text}));
        json!({
            "tx": self.tx,
            "relations": self.relations.to_json(),
            "programs": programs.collect::<Json>(),
            "constraints": self.constraints.to_json(),
        })
    }
}

impl ToJson for Column {
    fn to_json(&self) -> Json {
        json!({"name": self.name.as_deref(), "type": self.kind.map(|kind| kind.name())})
    }
}

impl ToJson for RelationSchema {
    fn to_json(&self) -> Json {
        let key =
            self.key.as_ref().map(|key| key.iter().map(|&at| self.columns[at].name.as_deref()).collect::<Vec<_>>());
        json!({
            "name": *self.name,
            "columns": self.columns.to_json(),
            "key": key,
            "declared": self.declared,
            "statements": self.statements,
            "rules": self.rules,
            "materialized": self.materialized,
            "beliefs": self.beliefs,
        })
    }
}

impl ToJson for ConstraintSchema {
    fn to_json(&self) -> Json {
        json!({"name": *self.name, "severity": self.severity.to_json(), "program": *self.program, "text": self.text})
    }
}

impl ToJson for Seeding {
    fn to_json(&self) -> Json {
        json!({"constraint": *self.constraint, "text": self.text, "seeds": self.seeds.to_json()})
    }
}

impl ToJson for Seed {
    fn to_json(&self) -> Json {
        let needed = if self.scans.is_empty() { "seeded" } else { "full" };
        json!({
            "relation": *self.relation,
            "believed": self.believed,
            "change": if self.gains { "gain" } else { "loss" },
            "check": if self.checked { needed } else { "none" },
            "probes": names(&self.probes),
            "scans": names(&self.scans),
        })
    }
}

impl ToJson for Explanation {
    fn to_json(&self) -> Json {
        json!({"goal": self.goal, "ms": milliseconds(self.time), "rules": self.rules.to_json()})
    }
}

impl ToJson for RuleProfile {
    fn to_json(&self) -> Json {
        json!({"rule": self.rule.text(), "how": self.how, "runs": self.runs, "steps": self.steps.to_json()})
    }
}

impl ToJson for StepProfile {
    fn to_json(&self) -> Json {
        json!({"action": self.action, "text": self.text, "rows": self.rows, "ms": milliseconds(self.time)})
    }
}
