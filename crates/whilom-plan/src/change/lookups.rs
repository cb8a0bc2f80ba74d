//! Which stored relations a plan for a change can reach by key, and which it has to read whole.

use std::collections::BTreeSet;

use foldhash::HashSet;
use whilom_core::Name;

use crate::plan::Plan;
use crate::relation::Definition;
use crate::rule::{Condition, RelationId, RelationRef, Rule};

/// The stored relations that a plan reads beside the change itself.
#[derive(Debug, Default)]
pub struct Lookups {
    /// Those in which it looks up keys.
    pub probed: BTreeSet<Name>,
    /// Those that it reads whole, since it has no key for them.
    pub scanned: BTreeSet<Name>,
}

/// A relation, and which of its columns have values.
type Request = (RelationId, Vec<bool>);

impl Plan {
    /// For a plan of a change, what it reads to find where the answer may differ. The other state is left out, since
    /// it is read only for what is found.
    pub fn lookups(&self) -> Lookups {
        let (mut lookups, mut seen, mut pending) = (Lookups::default(), HashSet::default(), Vec::new());
        for rule in self.relations[self.goal].rules() {
            let body = rule.body.split_last().map(|(_, delta)| delta.to_vec()).unwrap_or_default();
            self.requests(&Rule { body, ..rule.clone() }, &[], &mut pending);
        }
        while let Some((id, given)) = pending.pop() {
            if !seen.insert((id, given.clone())) {
                continue;
            }
            let relation = &self.relations[id];
            match &relation.definition {
                Definition::Stored(stored) if !relation.is_change => {
                    let is_keyed = given.is_empty() || given.contains(&true);
                    (if is_keyed { &mut lookups.probed } else { &mut lookups.scanned }).insert(stored.name.clone());
                }
                Definition::Aggregate { input, .. } => {
                    // Where there is just one group, it is small or has a summary, which follows the changed rows.
                    let is_summarized = relation.arity == 1 && !self.reaches_recursion(*input);
                    let columns = 0..self.relations[*input].arity;
                    pending
                        .push((*input, columns.map(|column| is_summarized || column + 1 < relation.arity).collect()));
                }
                _ => relation.rules().iter().for_each(|rule| self.requests(rule, &given, &mut pending)),
            }
        }
        lookups
    }

    /// Whether a relation depends on itself, or on any that does.
    pub fn reaches_recursion(&self, id: RelationId) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![id]);
        while let Some(relation) = pending.pop().map(|id| &self.relations[id]) {
            if relation.inputs().any(|input| self.relations[input].stratum == relation.stratum) {
                return true;
            }
            pending.extend(relation.inputs().filter(|&input| seen.insert(input)));
        }
        false
    }

    /// What a rule asks for when the `given` columns of its head have values, if it runs in the best order.
    fn requests(&self, rule: &Rule, given: &[bool], requests: &mut Vec<Request>) {
        let mut bound = vec![false; rule.variables];
        let known = rule.head.iter().zip(given).filter(|(_, given)| **given);
        known.filter_map(|(term, _)| term.var()).for_each(|var| bound[var] = true);
        let mut pending = Vec::from_iter(rule.body.iter().map(|literal| &literal.condition));
        loop {
            let ready = (0..pending.len()).filter(|&at| pending[at].is_ready(&bound));
            let Some(next) = ready.min_by_key(|&at| self.rank(pending[at], &bound)) else { return };
            let condition = pending.remove(next);
            if let Some(atom) = condition.atom()
                && let RelationRef::Plan(id) = atom.relation
            {
                requests.push((id, atom.terms.iter().map(|term| term.is_bound(&bound)).collect()));
            }
            condition.bind(&mut bound);
        }
    }

    fn rank(&self, condition: &Condition, bound: &[bool]) -> u8 {
        let Some(atom) = condition.atom() else { return 0 };
        match atom.relation {
            RelationRef::Plan(id) if self.relations[id].is_change => 1,
            _ if atom.terms.iter().any(|term| term.is_bound(bound)) => 2,
            _ => 3,
        }
    }
}
