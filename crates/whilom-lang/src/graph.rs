//! Which relations depend on which: strata, and the cycles that forbid them.

use std::collections::VecDeque;

use foldhash::HashMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use whilom_core::{ErrorCode, Name, Place};

use crate::RuleSet;
use crate::checked::{Atom, AtomTime, Formula, Literal, Rule};
use crate::diagnostics::Diagnostics;

/// How a rule depends on a relation that it reads. A cycle may pass only through `Positive`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Dependency {
    /// More tuples can only give more conclusions.
    Positive,
    /// Under a `not`.
    Negated,
    /// In an aggregate.
    Aggregated,
    /// With `from … to`.
    Episode,
}

/// One atom of a rule's body.
#[derive(Clone, Copy, Debug)]
pub struct Read<'a> {
    /// The atom. With `as S` it reads statements only, and so depends on no rule.
    pub atom: &'a Atom,
    /// What encloses it.
    pub dependency: Dependency,
    /// Its text.
    pub place: &'a Place,
}

impl Rule {
    /// Every atom of the body, however deep.
    pub fn reads(&self) -> Vec<Read<'_>> {
        let mut reads = Vec::new();
        gather(&self.body, Dependency::Positive, &mut reads);
        reads
    }
}

fn gather<'a>(body: &'a [Literal], outer: Dependency, reads: &mut Vec<Read<'a>>) {
    for Literal { formula, place, .. } in body {
        let own = match formula {
            Formula::Atom(Atom { time: AtomTime::Episode(..), .. }) => Dependency::Episode,
            Formula::Not(_) => Dependency::Negated,
            Formula::Aggregate { .. } => Dependency::Aggregated,
            _ => Dependency::Positive,
        };
        let dependency = if outer == Dependency::Positive { own } else { outer };
        if let Formula::Atom(atom) = formula {
            reads.push(Read { atom, dependency, place });
        }
        formula.bodies().for_each(|inner| gather(inner, dependency, reads));
    }
}

/// Relations, with an edge from each to those that its rules read.
pub(crate) type Graph<'a> = DiGraph<&'a Name, Read<'a>>;

impl RuleSet {
    /// The relations that rules conclude, in groups that depend on each other. Each group is sorted, and comes after
    /// all that it reads.
    pub fn strata(&self) -> Vec<Vec<Name>> {
        let relations = self.relations();
        let graph = self.graph(&relations, |read| read.atom.statement.is_none());
        let names = |component: Vec<NodeIndex>| {
            let mut names: Vec<_> = component.into_iter().map(|node| graph[node].clone()).collect();
            names.sort();
            names
        };
        kosaraju_scc(&graph).into_iter().map(names).filter(|names| self.defines(&names[0])).collect()
    }

    /// All that `roots` reach by the reads that `follows` accepts.
    pub(crate) fn graph<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Name>,
        follows: impl Fn(&Read<'_>) -> bool,
    ) -> Graph<'a> {
        let mut graph = Graph::default();
        let mut nodes = HashMap::default();
        let mut node =
            |graph: &mut Graph<'a>, name: &'a Name| *nodes.entry(name).or_insert_with(|| graph.add_node(name));
        for root in roots {
            node(&mut graph, root);
        }
        let mut visited = 0;
        while visited < graph.node_count() {
            let reader = NodeIndex::new(visited);
            for read in self.rules(graph[reader]).flat_map(|rule| rule.reads()).filter(&follows) {
                let target = node(&mut graph, &read.atom.relation);
                graph.add_edge(reader, target, read);
            }
            visited += 1;
        }
        graph
    }

    /// Reports one cycle in each group of relations that `roots` reach and that cannot be stratified.
    pub(crate) fn check_strata<'a>(&'a self, roots: impl IntoIterator<Item = &'a Name>, diagnostics: &mut Diagnostics) {
        let graph = self.graph(roots, |read| read.atom.statement.is_none() && self.defines(&read.atom.relation));
        if graph.edge_weights().all(|read| read.dependency == Dependency::Positive) {
            return;
        }
        let components = kosaraju_scc(&graph);
        let mut component_of = vec![0; graph.node_count()];
        for (number, component) in components.iter().enumerate() {
            component.iter().for_each(|node| component_of[node.index()] = number);
        }
        let mut reported = vec![false; components.len()];
        for edge in graph.edge_references().filter(|edge| edge.weight().dependency != Dependency::Positive) {
            let component = component_of[edge.source().index()];
            if component == component_of[edge.target().index()] && !std::mem::replace(&mut reported[component], true) {
                let inside = |node: NodeIndex| component_of[node.index()] == component;
                let mut cycle = vec![*edge.weight()];
                cycle.extend(shortest_path(&graph, edge.target(), edge.source(), inside));
                diagnostics.error(ErrorCode::Unstratified, edge.weight().place, spell(graph[edge.source()], &cycle));
            }
        }
    }
}

fn shortest_path<'a>(
    graph: &Graph<'a>,
    start: NodeIndex,
    end: NodeIndex,
    inside: impl Fn(NodeIndex) -> bool,
) -> Vec<Read<'a>> {
    let mut arrivals = HashMap::default();
    let mut queue = VecDeque::from([start]);
    while let Some(node) = queue.pop_front() {
        for edge in graph.edges(node).filter(|edge| edge.target() != start && inside(edge.target())) {
            arrivals.entry(edge.target()).or_insert_with(|| {
                queue.push_back(edge.target());
                edge
            });
        }
    }
    let backward = std::iter::successors(arrivals.get(&end), |edge| arrivals.get(&edge.source()));
    let mut path: Vec<_> = backward.map(|edge| *edge.weight()).collect();
    path.reverse();
    path
}

fn spell(start: &str, cycle: &[Read<'_>]) -> String {
    const MOST_STEPS: usize = 24;
    let step = |read: &Read<'_>| match (read.dependency, &read.atom.relation) {
        (Dependency::Positive, name) => name.to_string(),
        (Dependency::Negated, name) => format!("not {name}"),
        (Dependency::Aggregated, name) => format!("aggregate of {name}"),
        (Dependency::Episode, name) => format!("{name} from … to"),
    };
    let mut steps: Vec<_> = cycle.iter().map(step).collect();
    if steps.len() > MOST_STEPS {
        steps.splice(MOST_STEPS - 1..cycle.len() - 1, [format!("({} more)", cycle.len() - MOST_STEPS)]);
    }
    let through = match cycle[0].dependency {
        Dependency::Aggregated => "an aggregate",
        Dependency::Episode => "`from … to`",
        _ => "`not`",
    };
    format!(
        "`{start}` depends on itself through {through}: {start} -> {}. What {through} reads must be complete first, so \
         have it read a relation that does not depend on `{start}`",
        steps.join(" -> ")
    )
}
