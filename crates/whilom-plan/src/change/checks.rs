//! Backward/forward: a tuple enters a recursion's delta only once a walk back in the other state has not found it.
//!
//! Without that check, a delta holds all that follows from a changed row. On a graph with cycles that is nearly the
//! whole closure, even where the row was redundant.

use super::{Rewrite, Sign};
use crate::relation::{Definition, Relation, add};
use crate::rule::{Condition, RelationId, RelationRef, Rule, Term, Timing, first_vars};
use crate::task::{Member, Task, TaskKind};

impl Rewrite<'_> {
    /// Whether the stratum is a recursion whose tuples can be checked. The episodes that a `since` or `until` meets on
    /// the way depend on the order of evaluation, so they cannot.
    pub(super) fn can_check(&self, stratum: &[RelationId]) -> bool {
        let literals = stratum.iter().flat_map(|&id| self.relations[id].rules()).flat_map(|rule| &rule.body);
        let mut recursive = literals.map(|literal| &literal.condition).filter(|condition| {
            condition.atom().and_then(|atom| atom.relation.id()).is_some_and(|id| stratum.binary_search(&id).is_ok())
        });
        recursive.clone().next().is_some()
            && !recursive.any(|condition| matches!(condition, Condition::Join(_, Timing::Episode { .. })))
    }

    /// Makes the stratum's deltas exact. They are the relations from `first` on.
    pub(super) fn check_each(&mut self, stratum: &[RelationId], sign: Sign, first: RelationId) {
        let others = Vec::from_iter(stratum.iter().map(|&id| self.in_state(id, sign.opposite())));
        let derived = Vec::from_iter(others.iter().copied().filter(|&id| !self.relations[id].rules().is_empty()));
        // The check reads copies of the rules, since a believed relation will be defined by its deltas.
        let first_copy = self.relations.len();
        for &id in &derived {
            let (arity, mut rules) = (self.relations[id].arity, self.relations[id].rules().to_vec());
            for atom in rules.iter_mut().flat_map(Rule::atoms_mut) {
                if let Some(at) = atom.relation.id().and_then(|id| derived.binary_search(&id).ok()) {
                    atom.relation = RelationRef::Plan(first_copy + at);
                }
            }
            add(&mut self.relations, Relation::of_rules(arity, rules));
        }
        for ((&id, mut other), delta) in stratum.iter().zip(others).zip(first..) {
            if let Ok(at) = derived.binary_search(&other) {
                let arity = self.relations[id].arity;
                let check = Relation::of_rules(arity, vec![Rule::copy(first_copy + at, arity, self.place)]);
                other = add(&mut self.relations, Relation { is_check: true, ..check });
                self.checks.push((derived[at], other));
            }
            self.leave_out(delta, other);
            self.deltas[id][sign as usize][0].is_exact = true;
        }
    }

    /// Has the readers of each relation that got a check read that, and so share its answers.
    pub(super) fn read_through_checks(&mut self) {
        for (id, check) in std::mem::take(&mut self.checks) {
            let copy = Rule::copy(check, self.relations[id].arity, self.place);
            self.relations[id].definition = Definition::Rules(vec![copy]);
        }
    }
}

/// Further ways to check whole tuples: each asks for one of their columns, and gets all the tuples that have it.
///
/// Once `edge(1, 2)` is gone, each `path(X, 2)` is in doubt. One walk back from 2 settles them all, where asking for
/// both columns would start a walk for each `X`.
pub(crate) fn tasks_by_one_column(check: &Relation, columns: &[usize]) -> Vec<Task> {
    const VALUES: usize = 2;
    let applies = check.is_check && columns.len() == check.arity && check.arity > 1;
    let Some(copy) = check.rules().first().filter(|_| applies) else { return Vec::new() };
    let task = |column| {
        let mut values = Rule { head: vec![Term::Var(column)], body: Vec::new(), ..copy.clone() };
        values.join_hidden(RelationRef::Member(Task::KEYS), first_vars(check.arity));
        let mut answer = copy.clone();
        answer.join_hidden(RelationRef::Member(VALUES), values.head.clone());
        let members = [(check.arity, Vec::new()), (check.arity, vec![answer]), (1, vec![values])];
        Task::new(members.map(|(arity, rules)| Member::new(arity, rules)).into(), columns.to_vec(), TaskKind::Magic)
    };
    (0..check.arity).rev().map(task).collect()
}
