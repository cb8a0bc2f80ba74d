//! A plan: the relations that a goal reaches, in strata, and the tasks that derive them.

use std::sync::OnceLock;

use whilom_core::Name;
use whilom_lang::checked;

use crate::classes::Closure;
use crate::lower::{Rulebook, lower};
use crate::narrow::narrow;
use crate::relation::{Constant, Definition, Relation, Stored, mark_sites};
use crate::rule::{RelationId, RelationRef, Rule};
use crate::strata::stratify;
use crate::task::{Member, Task, TaskKind};
use crate::{closure, demand};

/// A goal and the rules that it reaches, ready to run any number of times on any thread.
///
/// The plan for `?- path(1, Y)` has three relations, each in its own stratum: the stored `edge`, `path`, and the goal.
///
/// ```text
/// path(A, B) :- edge(A, B).
/// path(A, C) :- path(A, B), edge(B, C).
/// goal(A) :- path(1, A).
/// ```
///
/// Which columns a join binds is known only as it runs, so tasks are made when first asked for, and kept.
pub struct Plan {
    /// The relations, among them [`Plan::goal`].
    pub relations: Vec<Relation>,
    /// The relation that holds the answer.
    pub goal: RelationId,
    /// Sets of relations that depend on each other, each sorted, and each after those that it reads.
    pub strata: Vec<Vec<RelationId>>,
    /// What [`Term::Constant`](crate::Term::Constant) refers to.
    pub constants: Vec<Constant>,
    /// For a plan of a change, whether the other [`Method`](crate::Method) gives another plan.
    pub method_matters: bool,
    /// The recursions that could also be derived by classes. See [`Plan::condensed`].
    pub closures: Vec<Closure>,
    pub(crate) parameters: Vec<Name>,
    /// The relations as they were before a rewrite for a change or for joins. Sites refer to these.
    pub(crate) plain: Option<Vec<Relation>>,
    full_tasks: Vec<OnceLock<Task>>,
    keyed_tasks: Vec<OnceLock<Box<KeyedTasks>>>,
}

/// The tasks for one set of columns. A relation's form a list that only grows, so that they can be lent with no lock.
struct KeyedTasks {
    columns: Vec<usize>,
    tasks: Vec<Task>,
    next: OnceLock<Box<Self>>,
}

impl Plan {
    /// Plans a goal, whose one head gives the columns and may have a time suffix. The head's name is not read.
    pub fn new(goal: &checked::Rule, rulebook: &dyn Rulebook) -> Self {
        Self::rewritten(goal, rulebook, narrow).with_pairs_avoided().with_joins_rewritten().with_closures()
    }

    /// The same with every row and value of each stored relation, from which the plans for a change and a trace start.
    pub(crate) fn without_ranges(goal: &checked::Rule, rulebook: &dyn Rulebook) -> Self {
        Self::rewritten(goal, rulebook, |_, _| {})
    }

    fn rewritten(goal: &checked::Rule, rulebook: &dyn Rulebook, rewrite: fn(&mut Vec<Relation>, RelationId)) -> Self {
        let (mut relations, constants, parameters) = lower(goal, rulebook);
        let goal = relations.len() - 1;
        closure::make_linear(&mut relations);
        rewrite(&mut relations, goal);
        mark_sites(&mut relations, 0);
        Self::assemble(relations, goal, constants, parameters)
    }

    pub(crate) fn assemble(
        mut relations: Vec<Relation>,
        goal: RelationId,
        constants: Vec<Constant>,
        parameters: Vec<Name>,
    ) -> Self {
        let strata = stratify(&mut relations);
        let full_tasks = strata.iter().map(|_| OnceLock::new()).collect();
        let keyed_tasks = relations.iter().map(|_| OnceLock::new()).collect();
        Self {
            relations,
            goal,
            strata,
            constants,
            method_matters: false,
            closures: Vec::new(),
            parameters,
            plain: None,
            full_tasks,
            keyed_tasks,
        }
    }

    /// The parameters that it reads.
    pub fn parameters(&self) -> &[Name] {
        &self.parameters
    }

    /// The stored relations that it may read.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        self.relations.iter().filter_map(|relation| match &relation.definition {
            Definition::Stored(stored) => Some(stored),
            _ => None,
        })
    }

    /// The same, to point them at other rows.
    pub fn stored_mut(&mut self) -> impl Iterator<Item = &mut Stored> {
        let all = self.relations.iter_mut().chain(self.plain.iter_mut().flatten());
        all.filter_map(
            |relation| if let Definition::Stored(stored) = &mut relation.definition { Some(stored) } else { None },
        )
    }

    /// Brings the strata up to date with the relations, and forgets all tasks.
    pub(crate) fn stratify_again(&mut self) {
        let Self { relations, strata, full_tasks, keyed_tasks, .. } =
            Self::assemble(std::mem::take(&mut self.relations), self.goal, Vec::new(), Vec::new());
        (self.relations, self.strata, self.full_tasks, self.keyed_tasks) = (relations, strata, full_tasks, keyed_tasks);
    }

    /// The task that derives a whole stratum of rules. Its members are the stratum's relations, in order.
    pub fn in_full(&self, stratum: usize) -> &Task {
        self.full_tasks[stratum].get_or_init(|| {
            let ids = &self.strata[stratum];
            Task::new(self.members(ids, |id| ids.binary_search(&id).ok()), Vec::new(), TaskKind::Direct)
        })
    }

    /// A member for each of some relations, whose rules read the member at the `position` of a relation if it has one.
    pub(crate) fn members(&self, ids: &[RelationId], position: impl Fn(RelationId) -> Option<usize>) -> Vec<Member> {
        let member = |&id: &RelationId| {
            let mut rules = self.relations[id].rules().to_vec();
            for atom in rules.iter_mut().flat_map(Rule::atoms_mut) {
                atom.relation = atom.relation.id().and_then(&position).map_or(atom.relation, RelationRef::Member);
            }
            Member::of(id, &self.relations[id], rules)
        };
        ids.iter().map(member).collect()
    }

    /// Alternative tasks that derive a relation with rules for given values of `columns`, which are ascending and
    /// include its `needs`. Any one of them gives the answer, and the likeliest to be cheap comes first. If there is
    /// none, deriving the relation in full costs no more.
    pub fn for_keys(&self, relation: RelationId, columns: &[usize]) -> &[Task] {
        let mut slot = &self.keyed_tasks[relation];
        loop {
            let known = slot.get_or_init(|| {
                let usual = || demand::tasks(self, relation, columns);
                let tasks = self.tasks_to_check(relation, columns, usual).unwrap_or_else(usual);
                Box::new(KeyedTasks { columns: columns.to_vec(), tasks, next: OnceLock::new() })
            });
            if known.columns == columns {
                return &known.tasks;
            }
            slot = &known.next;
        }
    }
}
