//! Tasks: the rules to run for one request, grouped in the order in which they must run.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use whilom_core::Shift;

use crate::{Condition, RelationId, Rule, Target, Timing};

/// Rules that derive a stratum in full, or one relation for some keys.
#[derive(Debug)]
pub struct Task {
    /// The relations that it derives. With keys, [`Task::SEED`] holds them and [`Task::ANSWER`] gets the result.
    pub members: Vec<Member>,
    /// Each group reads only itself and earlier ones.
    pub groups: Vec<Group>,
    /// The columns that the keys are for, ascending; none for a task in full.
    pub key_columns: Vec<usize>,
}

/// A relation that lives for one run of a task.
#[derive(Debug)]
pub struct Member {
    /// How many columns it has.
    pub arity: usize,
    /// It is their union.
    pub rules: Vec<Rule>,
    /// Whether its own group reads its maximal intervals, so that a round's delta must hold those and not only the
    /// instants gained.
    pub whole: bool,
    /// The relation of the plan whose tuples it holds some or all of, for a trace.
    pub relation: Option<RelationId>,
}

/// Members that are derived together.
#[derive(Debug)]
pub struct Group {
    /// Positions in [`Task::members`], ascending.
    pub members: Vec<usize>,
    /// Whether its rules read its members.
    pub recursive: bool,
    /// Each choice, for each of `members`, of a column that the recursion passes through unchanged. Tuples that differ there never
    /// meet, so the fixpoint splits into independent ones.
    pub partitions: Vec<Vec<usize>>,
}

impl Member {
    pub(crate) fn new(arity: usize, rules: Vec<Rule>) -> Self {
        Self { arity, rules, whole: false, relation: None }
    }
}

impl Task {
    /// The member that holds the keys.
    pub const SEED: usize = 0;
    /// The member that gets at least every tuple with one of the keys, each with all its validity.
    pub const ANSWER: usize = 1;

    pub(crate) fn new(mut members: Vec<Member>, key_columns: Vec<usize>) -> Self {
        let edges = members.iter().enumerate().flat_map(|(at, member)| {
            member.rules.iter().flat_map(Rule::atoms).filter_map(move |atom| match atom.target {
                Target::Member(input) => Some((at, input)),
                Target::Relation(_) => None,
            })
        });
        let components = components(members.len(), edges);
        let groups = components.into_iter().map(|group| Group::new(&mut members, group)).collect();
        Self { members, groups, key_columns }
    }
}

impl Group {
    fn new(all: &mut [Member], members: Vec<usize>) -> Self {
        let mut group = Self { members, recursive: false, partitions: Vec::new() };
        let mut whole = Vec::new();
        for rule in group.members.iter().flat_map(|&member| &all[member].rules) {
            for literal in &rule.body {
                if let Condition::Join(atom, timing) = &literal.condition
                    && let Some(at) = group.position(atom.target)
                {
                    group.recursive = true;
                    if matches!(timing, Timing::Episode { .. }) || matches!(rule.shift, Some(Shift::Within(..))) {
                        whole.push(group.members[at]);
                    }
                }
            }
        }
        whole.into_iter().for_each(|member| all[member].whole = true);
        if group.recursive {
            group.partitions =
                (0..all[group.members[0]].arity).filter_map(|column| group.passed_through(all, column)).collect();
        }
        group
    }

    /// Where `target` stands in `members`.
    pub fn position(&self, target: Target) -> Option<usize> {
        let Target::Member(member) = target else { return None };
        self.members.binary_search(&member).ok()
    }

    /// Follows `column` of the first member from each head into the atoms that it reads.
    fn passed_through(&self, all: &[Member], column: usize) -> Option<Vec<usize>> {
        let mut columns = vec![None; self.members.len()];
        columns[0] = Some(column);
        let mut pending = vec![(0, column)];
        while let Some((at, column)) = pending.pop() {
            for rule in &all[self.members[at]].rules {
                for atom in rule.atoms() {
                    let Some(input) = self.position(atom.target) else { continue };
                    let found = atom.terms.iter().position(|&term| term == rule.head[column])?;
                    match columns[input].replace(found) {
                        None => pending.push((input, found)),
                        Some(known) if known != found => return None,
                        Some(_) => {}
                    }
                }
            }
        }
        columns.into_iter().collect()
    }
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
