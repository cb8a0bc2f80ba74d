//! The rules by which the engine looks for a proof of a tuple among the beliefs from before a change.
//!
//! Demand passes on whichever columns are bound, and in a recursion with several recursive atoms that soon asks for
//! everything. The beliefs say which whole tuples a derivation can have used. So each rule gives the *steps* that may
//! conclude the tuples in doubt, with their premises, and the engine decides which premises to ask about next:
//!
//! ```text
//! answer(X, Z) :- edge(X, Z), keys(X, Z).
//! open(X, Z) :- keys(X, Z), not answer(X, Z).
//! step(X, Z, X, Y, Y, Z) :- p[believed](X, Y), p[believed](Y, Z), open(X, Z).
//! ```
//!
//! What has such a proof holds after the change. The search misses only what rests on a tuple that the change has brought.

use std::sync::{Arc, OnceLock};

use crate::plan::Plan;
use crate::relation::recursive_input;
use crate::rule::{Atom, Condition, RelationId, RelationRef, Rule, Term, first_vars};
use crate::task::{Member, Task, TaskKind};

/// What the search knows of one relation of the recursion.
#[derive(Clone, Debug)]
pub(crate) struct Guide {
    /// Its beliefs before the change.
    believed: RelationId,
    steps: OnceLock<Arc<Steps>>,
}

impl Guide {
    pub(super) fn new(believed: RelationId) -> Self {
        Self { believed, steps: OnceLock::new() }
    }
}

/// How to list the steps that may conclude some whole tuples of one relation.
#[derive(Debug)]
pub struct Steps {
    /// Its keys are those tuples.
    pub task: Task,
    /// Each member that holds steps, with the relations of their premises. A row is the conclusion, and then each premise.
    pub members: Vec<(usize, Vec<RelationId>)>,
}

impl Plan {
    /// If whole tuples of a relation are checked by looking for their proofs, the relation that those conclude.
    pub fn proved_for(&self, id: RelationId) -> Option<RelationId> {
        let copied = self.relations[id].is_check.then(|| self.relations[id].inputs().next())??;
        self.strata[self.relations[copied].stratum]
            .iter()
            .all(|&own| self.relations[own].guide.is_some())
            .then_some(copied)
    }

    /// The steps of a relation that [`Plan::proved_for`] gave, or of a premise of such steps.
    pub fn steps(&self, id: RelationId) -> &Steps {
        self.guide(id).steps.get_or_init(|| Arc::new(self.list_steps(id)))
    }

    fn guide(&self, id: RelationId) -> &Guide {
        self.relations[id].guide.as_deref().unwrap_or_else(|| unreachable!("each relation of the stratum has a guide"))
    }

    fn list_steps(&self, id: RelationId) -> Steps {
        const OPEN: usize = 2;
        let (relation, all) = (&self.relations[id], first_vars(self.relations[id].arity));
        let mut open =
            Rule { head: all.clone(), reach: relation.reach, ..Rule::empty(all.len(), &relation.rules()[0].place) };
        open.join_hidden(RelationRef::Member(Task::KEYS), all.clone());
        open.require_hidden(Condition::Subtract(Atom::new(RelationRef::Member(Task::ANSWER), all.clone())));
        let mut members = Vec::from([Vec::new(), Vec::new(), vec![open]].map(|rules| Member::new(all.len(), rules)));
        let mut listed = vec![(Task::ANSWER, Vec::new())];
        for original in relation.rules() {
            let (mut step, mut premises) = (original.clone(), Vec::new());
            for atom in step.body.iter_mut().filter_map(|literal| literal.condition.atom_mut()) {
                let Some(input) = recursive_input(&self.relations, id, atom) else { continue };
                atom.relation = RelationRef::Plan(self.guide(input).believed);
                for term in atom.terms.iter_mut().filter(|term| **term == Term::Any) {
                    *term = Term::Var(step.variables);
                    step.variables += 1;
                }
                step.head.extend(&atom.terms);
                premises.push(input);
            }
            let tuples = if premises.is_empty() { Task::KEYS } else { OPEN };
            step.join_hidden(RelationRef::Member(tuples), original.head.clone());
            if premises.is_empty() {
                members[Task::ANSWER].rules.push(step);
            } else {
                listed.push((members.len(), premises));
                members.push(Member::new(step.head.len(), vec![step]));
            }
        }
        Steps { task: Task::new(members, (0..all.len()).collect(), TaskKind::Direct), members: listed }
    }
}
