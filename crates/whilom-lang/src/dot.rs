//! The dependency graph, in Graphviz's DOT.

use std::collections::BTreeSet;

use whilom_core::Name;

use crate::checked::Rule;
use crate::{Dependency, Goal, RuleSet};

impl RuleSet {
    /// The dependency graph as DOT, with the constraints and these goals. An edge runs from what is read to its reader.
    ///
    /// Each recursive component is a cluster. Inputs are cylinders, and relations that no other's rule reads have a
    /// double border. Edges that a cycle may not pass through are labelled, and drawn apart.
    pub fn dot(&self, goals: &[Goal]) -> String {
        let mut readers: Vec<(String, Vec<&Rule>)> = Vec::new();
        let relations = self.relations();
        readers.extend(relations.iter().map(|name| (name.to_string(), self.rules(name).map(|rule| &**rule).collect())));
        // No relation's name has a space, so these differ from them all.
        readers.extend(
            self.constraints().map(|constraint| (format!("constraint {}", constraint.name), vec![&constraint.rule])),
        );
        readers.extend(goals.iter().zip(1..).map(|(goal, number)| (format!("goal {number}"), vec![&goal.rule])));
        let mut edges: BTreeSet<(&str, &Name, Dependency)> = BTreeSet::new();
        for (reader, rules) in &readers {
            let reads = rules.iter().flat_map(|rule| rule.reads());
            edges.extend(reads.map(|read| (reader.as_str(), &read.atom.relation, read.dependency)));
        }

        let mut lines = vec!["digraph whilom {".to_string(), "  rankdir=LR;".into(), "  node [shape=box];".into()];
        let inputs: BTreeSet<_> = edges.iter().map(|edge| edge.1).filter(|name| !self.defines(name)).collect();
        lines.extend(inputs.iter().map(|name| format!("  {} [shape=cylinder];", quoted(crate::as_written(name)))));
        lines.extend(self.components(&edges));
        for (name, _) in &readers[relations.len()..] {
            let shape = if name.starts_with("goal") { "ellipse" } else { "octagon" };
            lines.push(format!("  {} [shape={shape}];", quoted(name)));
        }
        let edge = |&(reader, read, how): &(&str, &Name, _)| {
            format!("  {} -> {}{};", quoted(crate::as_written(read)), quoted(reader), style(how))
        };
        lines.extend(edges.iter().map(edge));
        lines.join("\n") + "\n}\n"
    }

    fn components(&self, edges: &BTreeSet<(&str, &Name, Dependency)>) -> Vec<String> {
        let by_others = edges.iter().filter(|(reader, read, _)| *reader != &***read && self.defines(reader));
        let inner: BTreeSet<_> = by_others.map(|edge| edge.1).collect();
        let node = |name: &Name| {
            let output = (!inner.contains(name)).then_some("peripheries=2");
            let materialized = self.materialized().contains(name).then_some("style=filled");
            let attributes: Vec<_> = output.into_iter().chain(materialized).collect();
            if attributes.is_empty() {
                format!("{};", quoted(name))
            } else {
                format!("{} [{}];", quoted(name), attributes.join(", "))
            }
        };
        let mut lines = Vec::new();
        for (number, stratum) in self.strata().iter().enumerate() {
            let first = &stratum[0];
            if stratum.len() == 1 && !edges.contains(&(first, first, Dependency::Positive)) {
                lines.push(format!("  {}", node(first)));
                continue;
            }
            lines.push(format!("  subgraph cluster_{number} {{"));
            lines.push("    label=\"recursive\";".into());
            lines.extend(stratum.iter().map(|name| format!("    {}", node(name))));
            lines.push("  }".into());
        }
        lines
    }
}

fn style(dependency: Dependency) -> &'static str {
    match dependency {
        Dependency::Positive => "",
        Dependency::Negated => " [label=\"not\", style=dashed, color=red]",
        Dependency::Aggregated => " [label=\"aggregate\", style=bold, color=blue]",
        Dependency::Episode => " [label=\"from … to\", style=dotted]",
    }
}

/// Quoted, so that a relation named `node` or `graph` is no keyword.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}
