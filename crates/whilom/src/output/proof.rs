//! A proof as JSON. Steps refer to each other by position, so the nesting is the same at any depth.

use std::io::{self, Write};

use serde_json::json;
use whilom_core::json as line;
use whilom_core::{Interval, Value};

use super::{Json, ToJson, value_to_json, write_each};
use crate::why::{Bindings, Fact, Failure, Obstacle, Proof, Reason, Statement, Step};

/// Writes what [`ToJson`] makes of a proof, and the line's end, holding only one step's JSON at a time.
pub fn write_proof(out: &mut dyn Write, proof: &Proof) -> io::Result<()> {
    let mut start = Vec::new();
    line::append(&mut start, &all_but_steps(proof));
    start.pop();
    out.write_all(&start)?;
    out.write_all(b", \"steps\": [")?;
    write_each(out, proof.steps.iter().enumerate(), |block, (number, each)| {
        block.extend_from_slice(if number > 0 { b", " } else { b"" });
        line::append(block, &step(number, each));
    })?;
    out.write_all(b"]}\n")
}

impl ToJson for Proof {
    fn to_json(&self) -> Json {
        let steps: Json = self.steps.iter().enumerate().map(|(number, each)| step(number, each)).collect();
        merged(all_but_steps(self), json!({"steps": steps}))
    }
}

fn merged(mut object: Json, more: Json) -> Json {
    if let (Some(fields), Json::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

fn all_but_steps(proof: &Proof) -> Json {
    let when = match proof.at {
        Some(at) => json!({"tx": proof.tx, "at": at.to_string()}),
        None => json!({"tx": proof.tx, "during": interval(proof.asked), "valid": proof.valid.to_json()}),
    };
    let rules: Json = proof.rules.iter().map(|rule| json!({"text": rule.text(), "source": rule.source.name})).collect();
    let verdict = json!({
        "holds": proof.holds(),
        "rules": rules,
        "failures": proof.failures.iter().map(failure).collect::<Json>(),
        "other_times": proof.other_times.iter().map(statement).collect::<Json>(),
        "roots": proof.roots,
    });
    let warnings = if proof.warnings.is_empty() { Json::Null } else { json!({"warnings": proof.warnings.to_json()}) };
    [fact(&proof.fact), verdict, warnings].into_iter().fold(when, merged)
}

fn step(number: usize, step: &Step) -> Json {
    let own = match &step.reason {
        Reason::Statement { statement: stated, .. } => statement(stated),
        Reason::System { .. } => Json::Null,
        Reason::Rule { rule, bindings: bound, .. } => json!({"rule": rule, "bindings": bindings(bound)}),
        Reason::Literal { text, bindings: bound, .. } => json!({"text": text.text(), "bindings": bindings(bound)}),
        Reason::Aggregate { text, bindings: bound, value, members, omitted } => json!({
            "text": text.text(),
            "bindings": bindings(bound),
            "value": value_to_json(value),
            "members": members,
            "omitted": omitted,
        }),
        Reason::Member { bindings: bound, value } => {
            let value = value.as_ref().map_or(Json::Null, |value| json!({"value": value_to_json(value)}));
            merged(json!({"bindings": bindings(bound)}), value)
        }
    };
    let start = json!({"step": number, "kind": step.reason.kind()});
    let end = json!({"during": interval(step.during), "premises": step.premises});
    [step.reason.fact().map_or(Json::Null, fact), own, end].into_iter().fold(start, merged)
}

fn failure(failure: &Failure) -> Json {
    let (kind, literal) = match &failure.obstacle {
        Obstacle::HeadValues => ("head_values", None),
        Obstacle::HeadTime => ("head_time", None),
        Obstacle::Literal(literal) => ("literal", Some(literal.text())),
    };
    json!({
        "rule": failure.rule,
        "kind": kind,
        "literal": literal,
        "bindings": bindings(&failure.bindings),
        "satisfied": failure.satisfied.iter().map(|literal| literal.text()).collect::<Json>(),
        "during": interval(failure.during),
        "candidates": failure.candidates,
    })
}

fn fact(fact: &Fact) -> Json {
    json!({"relation": *fact.relation, "values": fact.values.iter().map(value_to_json).collect::<Json>()})
}

fn statement(Statement { id, tx, changed_tx, valid }: &Statement) -> Json {
    json!({"statement": id, "tx": tx, "changed_tx": changed_tx, "valid": valid.to_json()})
}

fn bindings(bindings: &Bindings) -> Json {
    bindings.iter().map(|(name, value): &(_, Value)| (name.to_string(), value_to_json(value))).collect()
}

fn interval(span: Interval) -> Json {
    json!(span.ends().map(|end| end.map(|time| time.to_string())))
}
