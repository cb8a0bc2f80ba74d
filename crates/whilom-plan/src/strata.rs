//! Orders relations into strata, and works out the [`Reach`] of each.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::reach::Reach;
use crate::relation::{Definition, Relation};
use crate::rule::{Condition, RelationId, Rule, Timing};

/// Sets the stratum and the reach of each relation, and returns the strata.
pub(crate) fn stratify(relations: &mut [Relation]) -> Vec<Vec<RelationId>> {
    let edges = relations.iter().enumerate().flat_map(|(id, relation)| relation.inputs().map(move |to| (id, to)));
    let strata = components(relations.len(), edges);
    for (at, stratum) in strata.iter().enumerate() {
        stratum.iter().for_each(|&id| relations[id].stratum = at);
    }
    assign_reach(relations, &strata);
    strata
}

/// For each relation, whether it is `goal` or `goal` depends on it.
pub(crate) fn reached(relations: &[Relation], goal: RelationId) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; relations.len()], vec![goal]);
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut is_reached[id], true) {
            pending.extend(relations[id].inputs().chain(relations[id].bulk));
        }
    }
    is_reached
}

/// The strongly connected components, each sorted, and each after those that its edges lead to.
pub(crate) fn components(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    if nodes == 1 {
        return vec![vec![0]];
    }
    let mut graph = DiGraph::<(), ()>::with_capacity(nodes, nodes);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    let sorted = |component: Vec<NodeIndex>| {
        let mut nodes: Vec<usize> = component.into_iter().map(NodeIndex::index).collect();
        nodes.sort_unstable();
        nodes
    };
    kosaraju_scc(&graph).into_iter().map(sorted).collect()
}

/// Goes from the goal down, so that all readers of a relation have widened its reach before its own rules are met.
fn assign_reach(relations: &mut [Relation], strata: &[Vec<RelationId>]) {
    for (at, stratum) in strata.iter().enumerate().rev() {
        let mut reach = stratum.iter().fold(Reach::NONE, |reach, &id| reach.max(relations[id].reach));
        for rule in stratum.iter().flat_map(|&id| relations[id].rules()) {
            for (_, margin) in reads(rule, Reach::NONE).filter(|&(input, _)| relations[input].stratum == at) {
                reach = reach.max(margin.repeated());
            }
        }
        let mut inputs = Vec::new();
        for &id in stratum {
            relations[id].reach = reach;
            inputs.extend(relations[id].node.as_ref().and_then(|node| Some((node.edges.id()?, reach))));
            match &mut relations[id].definition {
                Definition::Rules(rules) => {
                    for rule in rules {
                        rule.reach = reach.through(rule.shift);
                        inputs.extend(reads(rule, reach));
                    }
                }
                Definition::Aggregate { input, .. } | Definition::Reduction(_, input) => inputs.push((*input, reach)),
                Definition::Stored(_) | Definition::Facts(_) => {}
            }
        }
        for (input, reach) in inputs {
            if relations[input].stratum != at {
                relations[input].reach = relations[input].reach.max(reach);
            }
        }
    }
}

/// Each relation that `rule` reads, with the reach that it needs there when its head has the reach `head`.
fn reads(rule: &Rule, head: Reach) -> impl Iterator<Item = (RelationId, Reach)> {
    rule.body.iter().filter_map(move |literal| {
        let input = literal.condition.atom()?.relation.id()?;
        match literal.condition {
            Condition::Join(_, Timing::At(_) | Timing::Episode { bridge: None, .. }) => Some((input, Reach::ALL)),
            _ => Some((input, head.through(rule.shift))),
        }
    })
}
