//! A change through a recursive aggregate, which is derived again and compared with what it was.

use super::delta::Delta;
use super::{Rewrite, Sign};
use crate::relation::{Relation, add};
use crate::rule::{RelationId, RelationRef};
use crate::selection::Node;

impl Rewrite<'_> {
    /// Whether a stratum has a selection, or only shows one under the user's name. Comparing the second with its beliefs
    /// spares deriving the state before.
    pub(super) fn follows_selection(&self, stratum: &[RelationId]) -> bool {
        let selects = |id: RelationId| self.relations[id].selection.is_some();
        stratum.iter().any(|&id| selects(id) || self.relations[id].inputs().any(selects))
    }

    /// Gives a relation the deltas that are the difference of its two states.
    pub(super) fn compare_states(&mut self, id: RelationId) {
        for sign in Sign::BOTH {
            let arity = self.relations[id].arity;
            let rule = self.without(self.in_state(id, sign), self.in_state(id, sign.opposite()));
            let delta = add(&mut self.relations, Relation { is_change: true, ..Relation::of_rules(arity, vec![rule]) });
            self.deltas[id][sign as usize] =
                vec![Delta { is_exact: true, ..Delta::of_relation(delta, arity, self.place) }];
        }
    }

    pub(super) fn node_before(&self, relation: &Relation) -> Option<Box<Node>> {
        let Node { terms, groups, edges } = *relation.node.clone()?;
        Some(Node { terms, groups: self.before[groups], edges: RelationRef::Plan(self.before[edges.id()?]) }.into())
    }
}
