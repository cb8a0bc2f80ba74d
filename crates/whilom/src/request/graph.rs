//! The dependency graph as data.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use whilom_lang::checked::Rule;
use whilom_lang::{Dependency, Goal, RuleSet, parse_query};

use super::{Reply, Request, Service};
use crate::output::Json;
use crate::query::QUERY;
use crate::{Name, Result};

/// A relation, constraint or goal, with the rules by which it reads others.
struct Node<'a> {
    name: &'a str,
    kind: &'static str,
    /// The position of its recursive group, if rules conclude it.
    stratum: Option<usize>,
    rules: Vec<&'a Rule>,
}

pub(super) fn graph(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let (db, options) = (&service.db, &request.options);
    let reading = db.reading(options)?;
    let stored = db.cache().rules(reading.rules_view())?;
    let query = Some(&request.text).filter(|text| !text.trim().is_empty());
    let script = query.map(|text| reading.check(parse_query(options.source(text, QUERY)), &stored)).transpose()?;
    let (rules, goals) = script.as_ref().map_or((&stored, &[][..]), |script| (&script.rules, &script.goals));
    let (strata, relations) = (rules.strata(), reading.view().relations()?);
    let nodes = nodes(rules, goals, &strata, relations.iter().map(|relation| &*relation.name));

    let mut edges = BTreeSet::new();
    for (id, node) in &nodes {
        let reads = node.rules.iter().flat_map(|rule| rule.reads());
        edges.extend(reads.map(|read| (&*read.atom.relation, id.as_str(), read.dependency)));
    }
    let describe = |(id, node): (&String, &Node)| {
        let is_in_group = node.stratum.is_some_and(|stratum| strata[stratum].len() > 1);
        json!({
            "id": id,
            "name": node.name,
            "kind": node.kind,
            "stratum": node.stratum,
            "recursive": is_in_group || edges.contains(&(id, id, Dependency::Positive)),
            "materialized": rules.materialized().iter().any(|name| **name == **id),
            "rules": node.rules.iter().map(|rule| rule.place.text()).collect::<Json>(),
        })
    };
    let nodes: Json = nodes.iter().map(describe).collect();
    let edges: Json = edges.iter().map(|&(from, to, how)| json!({"from": from, "to": to, "kind": kind(how)})).collect();
    reply.document(&json!({"tx": reading.view().tx(), "nodes": nodes, "edges": edges}))
}

/// By id. A relation's is its name, which has no space, so it differs from all the others.
fn nodes<'a>(
    rules: &'a RuleSet,
    goals: &'a [Goal],
    strata: &'a [Vec<Name>],
    stored: impl Iterator<Item = &'a str>,
) -> BTreeMap<String, Node<'a>> {
    let mut nodes = BTreeMap::new();
    for (stratum, names) in strata.iter().enumerate() {
        for name in names {
            let rules = rules.rules(name).map(|rule| &**rule).collect();
            nodes.insert(name.to_string(), Node { name, kind: "derived", stratum: Some(stratum), rules });
        }
    }
    let reader = |name, kind, rule| Node { name, kind, stratum: None, rules: vec![rule] };
    for constraint in rules.constraints() {
        let name = &*constraint.name;
        nodes.insert(format!("constraint {name}"), reader(name, "constraint", &constraint.rule));
    }
    nodes.extend(goals.iter().map(|goal| ("the goal".into(), reader("goal", "goal", &goal.rule))));
    let reads = nodes.values().flat_map(|node| &node.rules).flat_map(|&rule| rule.reads());
    let inputs: Vec<&str> = reads.map(|read| &*read.atom.relation).chain(stored).collect();
    for name in inputs {
        nodes.entry(name.into()).or_insert(Node { name, kind: "stored", stratum: None, rules: Vec::new() });
    }
    nodes
}

fn kind(dependency: Dependency) -> &'static str {
    match dependency {
        Dependency::Positive => "positive",
        Dependency::Negated => "negated",
        Dependency::Aggregated => "aggregated",
        Dependency::Episode => "episode",
    }
}
