//! Which relations depend on which: strata, and the cycles that forbid them.

use std::collections::VecDeque;
use std::ops::Deref;

use foldhash::{HashMap, HashSet};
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
pub struct BodyAtom<'a> {
    /// The atom. With `as S` it reads statements only, and so depends on no rule.
    pub atom: &'a Atom,
    /// What encloses it.
    pub dependency: Dependency,
    /// Whether an aggregate other than `min` and `max` takes each copy of its tuples.
    pub counts_copies: bool,
    /// Its text.
    pub place: &'a Place,
}

impl BodyAtom<'_> {
    /// Whether it reads what rules conclude, and not only statements.
    pub fn follows_rules(&self) -> bool {
        self.atom.statement.is_none()
    }
}

/// The one walk over rule dependencies. Returns each relation once, nearest first: `relations`, those that `goals`
/// read, and those that the rules for any of these read in turn.
///
/// `rules_of` is asked once for each. `follows` sees every atom of the goals and of those rules, with its rule, and an
/// atom that it refuses leads nowhere.
pub fn reach<'a, I: IntoIterator<Item: Deref<Target = Rule>>>(
    relations: impl IntoIterator<Item = &'a Name>,
    goals: impl IntoIterator<Item = &'a Rule>,
    mut rules_of: impl FnMut(&Name) -> I,
    mut follows: impl FnMut(&Rule, &BodyAtom<'_>) -> bool,
) -> Vec<Name> {
    let mut seen = HashSet::default();
    let mut reached: Vec<_> = relations.into_iter().filter(|name| seen.insert(Name::clone(name))).cloned().collect();
    let mut visit = |rule: &Rule, reached: &mut Vec<Name>| {
        for read in rule.reads() {
            if follows(rule, &read) && seen.insert(read.atom.relation.clone()) {
                reached.push(read.atom.relation.clone());
            }
        }
    };
    goals.into_iter().for_each(|goal| visit(goal, &mut reached));
    let mut next = 0;
    while let Some(name) = reached.get(next) {
        rules_of(name).into_iter().for_each(|rule| visit(&rule, &mut reached));
        next += 1;
    }
    reached
}

impl Rule {
    /// Every atom of the body, however deep.
    pub fn reads(&self) -> Vec<BodyAtom<'_>> {
        let mut reads = Vec::new();
        gather(&self.body, Dependency::Positive, self.counts_bindings(), &mut reads);
        reads
    }
}

fn gather<'a>(body: &'a [Literal], outer: Dependency, is_counted: bool, reads: &mut Vec<BodyAtom<'a>>) {
    for Literal { formula, place, is_implied, .. } in body {
        let is_counted = is_counted && !is_implied;
        let own = match formula {
            Formula::Atom(Atom { time: AtomTime::Episode(..), .. }) => Dependency::Episode,
            Formula::Not(_) => Dependency::Negated,
            Formula::Aggregate { .. } => Dependency::Aggregated,
            _ => Dependency::Positive,
        };
        let dependency = if outer == Dependency::Positive { own } else { outer };
        if let Formula::Atom(atom) = formula {
            reads.push(BodyAtom { atom, dependency, counts_copies: atom.counts_copies(is_counted), place });
        }
        for (inner, is_counted) in formula.bodies().zip(formula.counted_bodies(is_counted)) {
            gather(inner, dependency, is_counted, reads);
        }
    }
}

/// Relations, with an edge from each to those that its rules read.
type Graph<'a> = DiGraph<Name, BodyAtom<'a>>;

impl RuleSet {
    /// [`reach`], through these rules.
    pub fn reach<'a>(
        &self,
        relations: impl IntoIterator<Item = &'a Name>,
        goals: impl IntoIterator<Item = &'a Rule>,
        follows: impl FnMut(&Rule, &BodyAtom<'_>) -> bool,
    ) -> Vec<Name> {
        reach(relations, goals, |name| self.rules(name).map(|rule| &**rule), follows)
    }

    /// The relations that rules conclude, in groups that depend on each other. Each group is sorted, and comes after
    /// all that it reads.
    pub fn strata(&self) -> Vec<Vec<Name>> {
        let relations = self.relations();
        let graph = self.graph(&relations, |read| read.follows_rules());
        let names = |component: Vec<NodeIndex>| {
            let mut names: Vec<_> = component.into_iter().map(|node| graph[node].clone()).collect();
            names.sort();
            names
        };
        kosaraju_scc(&graph).into_iter().map(names).filter(|names| self.defines(&names[0])).collect()
    }

    /// All that `roots` reach by the reads that `follows` accepts.
    fn graph<'a>(
        &self,
        roots: impl IntoIterator<Item = &'a Name>,
        follows: impl Fn(&BodyAtom<'_>) -> bool,
    ) -> Graph<'_> {
        let (names, mut graph) = (self.reach(roots, [], |_, read| follows(read)), Graph::default());
        let nodes: HashMap<_, _> = names.iter().map(|name| (name, graph.add_node(name.clone()))).collect();
        for name in &names {
            for read in self.rules(name).flat_map(|rule| rule.reads()).filter(&follows) {
                graph.add_edge(nodes[name], nodes[&read.atom.relation], read);
            }
        }
        graph
    }

    /// Reports one cycle in each group of relations that `roots` reach and that cannot be stratified, and what is
    /// wrong with the aggregates in their heads.
    pub(crate) fn check_strata<'a>(&'a self, roots: impl IntoIterator<Item = &'a Name>, diagnostics: &mut Diagnostics) {
        let graph = self.graph(roots, |read| read.follows_rules() && self.defines(&read.atom.relation));
        if graph.edge_weights().any(|read| read.dependency != Dependency::Positive) {
            report_cycles(&graph, diagnostics);
        }
        if self.aggregating().next().is_some() && !diagnostics.has_errors() {
            let names = Vec::from_iter(graph.node_weights().cloned());
            let errors = crate::aggregates::check(&names, |name| self.rules(name).map(|rule| &**rule).collect());
            errors.into_iter().for_each(|error| diagnostics.push(error));
        }
    }
}

fn report_cycles(graph: &Graph<'_>, diagnostics: &mut Diagnostics) {
    let components = kosaraju_scc(graph);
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
            cycle.extend(shortest_path(graph, edge.target(), edge.source(), inside));
            diagnostics.error(ErrorCode::Unstratified, edge.weight().place, spell(&graph[edge.source()], &cycle));
        }
    }
}

fn shortest_path<'a>(
    graph: &Graph<'a>,
    start: NodeIndex,
    end: NodeIndex,
    inside: impl Fn(NodeIndex) -> bool,
) -> Vec<BodyAtom<'a>> {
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

fn spell(start: &str, cycle: &[BodyAtom<'_>]) -> String {
    const MOST_STEPS: usize = 24;
    let step = |read: &BodyAtom<'_>| match (read.dependency, &read.atom.relation) {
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
