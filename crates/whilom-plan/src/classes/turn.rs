//! Spells a closure so that it recurses on whichever side suits a request.

use super::Shape;
use crate::plan::Plan;
use crate::rule::{Condition, Expr, RelationId, RelationRef, Rule};

impl Plan {
    /// If the relation is the pairs that links lead between: for each end of a pair that is among `columns`, rules for
    /// it that pass that end through. Its keys then only restrict the base, however the closure was written.
    pub(crate) fn turned(&self, id: RelationId, columns: &[usize]) -> Vec<Vec<Rule>> {
        let found = self.closures.iter().enumerate().find(|(_, closure)| closure.relation == id);
        let Some((at, closure)) = found else { return Vec::new() };
        let Shape::Paths { ends, start: None, is_guarded } = closure.shape else { return Vec::new() };
        // A condensed plan has the closure's pairs from its classes.
        if self.relations[id].rules().iter().all(|rule| rule.closure.is_none()) {
            return Vec::new();
        }
        let width = closure.keys.len();
        let step = |link: &Rule, side: usize| {
            let mut rule = Rule { closure: Some(at), ..link.clone() };
            let (near, far) = (link.head[width + side], link.head[width + 1 - side]);
            rule.head = rule.fresh_terms(width + 2);
            closure.keys.iter().zip(&link.head).for_each(|(&column, &term)| rule.head[column] = term);
            rule.head[ends[1 - side]] = near;
            rule.join_hidden(RelationRef::Plan(id), rule.head.clone());
            rule.head[ends[1 - side]] = far;
            if is_guarded {
                let [own, far] = [rule.head[ends[side]], far].map(Expr::Term);
                rule.require_hidden(Condition::Compare(whilom_core::Comparison::NotEqual, own, far));
            }
            rule
        };
        let rules = |side: usize| {
            let links = self.relations[closure.links].rules().iter();
            let steps = links.filter(|link| link.head[width] != link.head[width + 1]).map(|link| step(link, side));
            closure.base.iter().cloned().chain(steps).collect()
        };
        (0..2).filter(|&side| columns.contains(&ends[side])).map(rules).collect()
    }
}
