//! Backward/forward: a tuple enters a recursion's delta only once a walk back in the other state has not found it.
//!
//! Without that check, a delta holds all that follows from a changed row. On a graph with cycles that is nearly the
//! whole closure, even where the row was redundant.

use super::{Guide, Rewrite, Sign};
use crate::demand::factor;
use crate::plan::Plan;
use crate::relation::{Definition, Relation, add};
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, Timing, first_vars};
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

    /// Leaves out of the stratum's deltas what the other state has. They are the relations from `first` on.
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
        let is_guided = self.guide(stratum, first_copy);
        let mut literals = stratum.iter().flat_map(|&id| self.relations[id].rules()).flat_map(|rule| &rule.body);
        let is_exact = !is_guided || literals.all(|own| self.deltas_for(&own.condition, Sign::Gained).next().is_none());
        for ((&id, mut other), delta) in stratum.iter().zip(others).zip(first..) {
            if let Ok(at) = derived.binary_search(&other) {
                let arity = self.relations[id].arity;
                let check = Relation::of_rules(arity, vec![Rule::copy(first_copy + at, arity, self.place)]);
                other = add(&mut self.relations, Relation { is_check: true, ..check });
                self.checks.push((derived[at], other));
            }
            self.leave_out(delta, other);
            self.deltas[id][sign as usize][0].is_exact = is_exact;
        }
    }

    /// Gives a [`Guide`] to the copy of each relation of the stratum, if that is believed and each instant of it depends
    /// on that instant alone. The copies are the relations from `first_copy` on.
    fn guide(&mut self, stratum: &[RelationId], first_copy: RelationId) -> bool {
        let copies = first_copy..first_copy + stratum.len();
        let is_recursive = |atom: &Atom| atom.relation.id().is_some_and(|id| copies.contains(&id));
        let is_pointwise = |rule: &Rule| {
            let is_plain = |own: &Condition| !own.atom().is_some_and(is_recursive) || own.plain_join().is_some();
            rule.shift.is_none() && rule.body.iter().all(|literal| is_plain(&literal.condition))
        };
        // A recursion that can be factored is walked in memory, which costs less than reading its beliefs.
        let can_walk = |&id: &RelationId| {
            single_columns(self.relations[id].arity)
                .any(|column| factor::rewrite(&self.relations, id, &[column]).is_some())
        };
        if !self.can_rederive(stratum)
            || stratum.iter().any(can_walk)
            || !self.relations[first_copy..].iter().flat_map(Relation::rules).all(is_pointwise)
        {
            return false;
        }
        for (&id, copy) in stratum.iter().zip(copies.clone()) {
            self.relations[copy].guide = Some(Box::new(Guide::new(self.before[id])));
        }
        true
    }

    /// Has the readers of each relation that got a check read that, and so share its answers.
    pub(super) fn read_through_checks(&mut self) {
        for (id, check) in std::mem::take(&mut self.checks) {
            let copy = Rule::copy(check, self.relations[id].arity, self.place);
            self.relations[id].definition = Definition::Rules(vec![copy]);
        }
    }
}

impl Plan {
    /// The ways to check whole tuples, if `columns` are all those of a check. `usual` gives those of any relation.
    pub(crate) fn tasks_to_check(
        &self,
        id: RelationId,
        columns: &[usize],
        usual: impl Fn() -> Vec<Task>,
    ) -> Option<Vec<Task>> {
        let check = Some(&self.relations[id]).filter(|own| own.is_check && own.arity == columns.len())?;
        let copy = check.rules().first()?;
        Some(single_columns(check.arity).map(|column| by_one_column(copy, column)).chain(usual()).collect())
    }
}

/// The columns by which to ask for less than a whole tuple, the likeliest first.
fn single_columns(arity: usize) -> impl Iterator<Item = usize> {
    (0..arity).rev().filter(move |_| arity > 1)
}

/// Checks whole tuples by asking for one of their columns, and getting all the tuples that have it.
///
/// Once `edge(1, 2)` is gone, each `path(X, 2)` is in doubt. One walk back from 2 settles them all, where asking for
/// both columns would start a walk for each `X`.
fn by_one_column(copy: &Rule, column: usize) -> Task {
    const VALUES: usize = 2;
    let arity = copy.head.len();
    let mut values = Rule { head: vec![Term::Var(column)], body: Vec::new(), ..copy.clone() };
    values.join_hidden(RelationRef::Member(Task::KEYS), first_vars(arity));
    let mut answer = copy.clone();
    answer.join_hidden(RelationRef::Member(VALUES), values.head.clone());
    let members = [(arity, Vec::new()), (arity, vec![answer]), (1, vec![values])];
    Task::new(members.map(|(arity, rules)| Member::new(arity, rules)).into(), (0..arity).collect(), TaskKind::Magic)
}
