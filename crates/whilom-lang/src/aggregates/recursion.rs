//! Relations that depend on each other, of which some aggregate.

use std::collections::BTreeMap;
use std::ops::Deref;

use foldhash::HashMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use whilom_core::{Error, ErrorCode, Name, Place, Result};

use super::{HeadAggregate, check_agreement, clauses};
use crate::checked::{Aggregation, Atom, Formula, Head, Literal, Rule};

/// A recursion through aggregates in heads. It is of one of two kinds.
///
/// - With only `min` and `max`, a group's value may improve again and again, so a better value must never lead to a
///   worse result. See [`Recursion::offers`].
/// - With `sum` or `count`, a group is read only once all its members are known, so which groups it depends on must be
///   known before any value is. See [`Recursion::skeleton`].
pub struct Recursion<'r> {
    /// Whether it is of the second kind.
    pub has_totals: bool,
    /// Whether a rule adds to the end of a list or a string that may improve, as one that records a route does.
    ///
    /// That keeps the order of two values unless one starts the other: `[a]` is less than `[a, b]`, but `[a, z]` is
    /// greater than `[a, b, z]`. So the engine must not let a value replace one that starts it, or that it starts.
    pub appends: bool,
    /// Whether a rule computes a value from another, which a cycle might then improve for ever.
    pub(super) computes: bool,
    pub(super) relations: BTreeMap<&'r str, Relation<'r>>,
}

pub(super) struct Relation<'r> {
    /// One of its heads.
    pub head: &'r Head,
    /// The columns that do not depend on the value of an aggregate.
    pub keys: Vec<usize>,
}

impl<'r> Recursion<'r> {
    /// From each relation of a recursion and its rules. Fails if a result would depend on the order of evaluation.
    pub fn new(relations: &[(&'r Name, Vec<&'r Rule>)]) -> Result<Self> {
        let all = Vec::from_iter(relations.iter().flat_map(|(name, rules)| clauses(name, rules)));
        let adds = |own: &&HeadAggregate| matches!(own.function, Aggregation::Sum | Aggregation::Count);
        let has_totals = all.iter().any(|(_, head)| head.aggregates().iter().any(adds));
        let relation = |&(_, head): &(&Rule, &'r Head)| (&*head.relation, Relation { head, keys: head.keys() });
        let mut recursion =
            Self { has_totals, appends: false, computes: false, relations: all.iter().map(relation).collect() };
        for &(rule, head) in &all {
            let (name, aggregates) = (&head.relation, head.aggregates());
            let may_recurse =
                |own: &&HeadAggregate| adds(own) || matches!(own.function, Aggregation::Min | Aggregation::Max);
            if let Some(other) = aggregates.iter().find(|own| !may_recurse(own)) {
                let cause = "only `min`, `max`, `sum` and `count` may recurse";
                return Err(refusal(name, &other.place, cause, "compute this from them in a relation of its own"));
            } else if has_totals && !aggregates.is_empty() && !aggregates.iter().any(adds) {
                let cause = "this head has no `sum` or `count`, while another in its recursion has";
                return Err(refusal(name, &rule.place, cause, "give one relation both aggregates, or part the two"));
            } else if !has_totals && !aggregates.is_empty() && head.extreme().is_none() {
                let cause = "a recursive `min` or `max` must fill a column, and be its head's only aggregate";
                return Err(refusal(
                    name,
                    &rule.place,
                    cause,
                    "carry several values as a list, as in `min([D, Path])`",
                ));
            }
        }
        if has_totals {
            recursion.find_keys(&all)?;
        } else {
            for (rule, head) in &all {
                for offer in recursion.checked_offers(rule, head)? {
                    recursion.appends |= offer.appends;
                    recursion.computes |= offer.computes;
                }
            }
        }
        Ok(recursion)
    }

    /// The columns of one of its relations that tell groups apart.
    pub fn keys(&self, relation: &str) -> &[usize] {
        &self.relations[relation].keys
    }

    /// The atom of a literal and its relation, if that is in the recursion.
    pub(super) fn atom<'l>(&self, literal: &'l Literal) -> Option<(&'l Atom, &Relation<'r>)> {
        let Formula::Atom(atom @ Atom { statement: None, .. }) = &literal.formula else { return None };
        Some((atom, self.relations.get(&*atom.relation)?))
    }

    /// Whether a literal reads the recursion, at any depth.
    pub fn is_read_by(&self, literal: &Literal) -> bool {
        self.atom(literal).is_some() || literal.formula.bodies().flatten().any(|inner| self.is_read_by(inner))
    }
}

pub(super) fn refusal(relation: &str, place: &Place, cause: &str, fix: &str) -> Error {
    let message = format!("`{relation}` depends on itself through an aggregate, and {cause}: {fix}");
    Error::new(ErrorCode::Unstratified, message).at(place)
}

/// What is wrong with the aggregates in the heads of `relations`, among which is all that their rules reach.
pub fn check<R: Deref<Target = Rule>>(relations: &[Name], rules_of: impl Fn(&Name) -> Vec<R>) -> Vec<Error> {
    let owned = Vec::from_iter(relations.iter().map(rules_of));
    let rules = |at: usize| Vec::from_iter(owned[at].iter().map(|rule| &**rule));
    let mut errors = Vec::new();
    errors.extend(relations.iter().enumerate().filter_map(|(at, name)| check_agreement(name, &rules(at)).err()));
    if !errors.is_empty() {
        return errors;
    }
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: HashMap<_, _> = relations.iter().map(|name| (name, graph.add_node(()))).collect();
    for (name, own) in relations.iter().zip(&owned) {
        let reads = own.iter().flat_map(|rule| rule.reads()).filter(|read| read.follows_rules());
        graph.extend_with_edges(reads.filter_map(|read| Some((nodes[name], *nodes.get(&read.atom.relation)?))));
    }
    for component in kosaraju_scc(&graph) {
        let own = Vec::from_iter(component.iter().map(|node| (&relations[node.index()], rules(node.index()))));
        let aggregates = own.iter().flat_map(|(_, rules)| rules).any(|rule| rule.aggregating_head().is_some());
        if aggregates && (component.len() > 1 || graph.contains_edge(component[0], component[0])) {
            errors.extend(Recursion::new(&own).err());
        }
    }
    errors
}
