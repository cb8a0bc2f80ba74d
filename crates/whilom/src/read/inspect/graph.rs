//! The dependency graph as data.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use whilom_lang::checked::Rule;
use whilom_lang::{Dependency, parse_query};

use crate::options::QUERY;
use crate::{Database, Options, Result};

/// Which relations the rules, the constraints and a goal read.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Graph {
    tx: u64,
    nodes: Vec<GraphNode>,
    edges: BTreeSet<Edge>,
}

/// A relation, a constraint or a goal.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct GraphNode {
    /// A relation's is its name, which has no space, so it differs from all the others.
    id: String,
    name: String,
    kind: NodeKind,
    /// A derived relation's. A recursive group shares one, which is above those of all that it reads.
    stratum: Option<usize>,
    recursive: bool,
    materialized: bool,
    rules: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
enum NodeKind {
    Stored,
    Derived,
    Constraint,
    Goal,
}

/// From what is read to its reader, by `id`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
struct Edge {
    from: String,
    to: String,
    #[serde(with = "EdgeKind")]
    kind: Dependency,
}

#[derive(Serialize)]
#[serde(remote = "Dependency", rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
enum EdgeKind {
    Positive,
    Negated,
    Aggregated,
    Episode,
}

impl Database {
    /// [`Database::graph`] as data.
    pub fn dependencies(&self, text: &str, options: &Options) -> Result<Graph> {
        let reading = self.reading(options)?;
        let stored = self.rules(reading.rules_view())?;
        let query = Some(text).filter(|text| !text.trim().is_empty());
        let script =
            query.map(|text| reading.check(parse_query(options.source(text, QUERY)), &stored, options)).transpose()?;
        let (rules, goals) = script.as_ref().map_or((&stored, &[][..]), |script| (&script.rules, &script.goals));

        let mut graph = Builder::default();
        for (stratum, names) in rules.strata().iter().enumerate() {
            for name in names {
                let node = graph.add(name, name, NodeKind::Derived, rules.rules(name).map(|rule| &**rule));
                node.stratum = Some(stratum);
                node.recursive |= names.len() > 1;
            }
        }
        for constraint in rules.constraints() {
            let name = &constraint.name;
            graph.add(&format!("constraint {name}"), name, NodeKind::Constraint, [&constraint.rule]);
        }
        goals.iter().for_each(|goal| _ = graph.add("the goal", "goal", NodeKind::Goal, [&goal.rule]));
        let mut inputs: Vec<_> = graph.edges.iter().map(|edge| edge.from.clone()).collect();
        inputs.extend(reading.view().relations()?.iter().map(|relation| relation.name.to_string()));
        inputs.iter().for_each(|name| _ = graph.add(name, name, NodeKind::Stored, []));
        for name in rules.materialized() {
            graph.nodes.entry(name.to_string()).and_modify(|node| node.materialized = true);
        }
        Ok(Graph { tx: reading.view().tx(), nodes: graph.nodes.into_values().collect(), edges: graph.edges })
    }
}

#[derive(Default)]
struct Builder {
    nodes: BTreeMap<String, GraphNode>,
    edges: BTreeSet<Edge>,
}

impl Builder {
    /// Adds a node unless it is there, and the edges of its rules.
    fn add<'a>(
        &mut self,
        id: &str,
        name: &str,
        kind: NodeKind,
        rules: impl IntoIterator<Item = &'a Rule>,
    ) -> &mut GraphNode {
        let node = self.nodes.entry(id.into()).or_insert_with(|| {
            let (id, name, rules) = (id.into(), name.into(), Vec::new());
            GraphNode { id, name, kind, stratum: None, recursive: false, materialized: false, rules }
        });
        for rule in rules {
            node.rules.push(rule.place.text().into());
            for read in rule.reads() {
                node.recursive |= *read.atom.relation == *id && read.dependency == Dependency::Positive;
                self.edges.insert(Edge { from: read.atom.relation.to_string(), to: id.into(), kind: read.dependency });
            }
        }
        node
    }
}
