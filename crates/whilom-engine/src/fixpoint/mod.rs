//! Runs a task: each group of its members in turn, and a recursive group until nothing is new.

mod outside_in;
mod partitions;
mod recursion;
mod repeats;
mod rounds;
mod scope;
mod selection;
mod spanning;
mod sweeps;
mod variant;
mod watch;

use std::sync::Arc;

use whilom_core::{Result, Rows};
use whilom_plan::{Group, Task, TaskKind};

use crate::context::Context;
use crate::data::growing::GrowingRelation;
use crate::data::relation::Relation;
use crate::data::tuples::Tuples;
use crate::demand::Demand;
use partitions::Partitions;
use recursion::Recursion;
use rounds::Rounds;
use scope::{MemberState, Scope};
use variant::{Derived, Variant};
use watch::Watch;

/// One run of a task. It can pause inside a recursion, and go on later.
///
/// A run of [`TaskKind::SharedMagic`] never ends: it takes more keys, and derives only what the earlier ones did not need.
pub(crate) struct Run<'a> {
    task: &'a Task,
    members: Vec<MemberState<'a>>,
    /// The keys that it has been given and has not yet started on.
    keys: Vec<Arc<Rows>>,
    /// How many of the task's groups are finished.
    finished: usize,
    /// The next group, if it is a recursion that has begun.
    begun: Option<Box<(Recursion<'a>, Fixpoint<'a>)>>,
}

#[allow(clippy::large_enum_variant, reason = "it is boxed together with its recursion")]
enum Fixpoint<'a> {
    Rounds(Rounds<'a>),
    Partitions(Partitions<'a>),
    /// The tuples of each member, which sweeps have derived.
    Swept(Vec<Tuples>),
}

impl<'a> Run<'a> {
    pub fn new(task: &'a Task) -> Self {
        let members = task.members.iter().map(|_| MemberState::Waiting).collect();
        Self { task, members, keys: Vec::new(), finished: 0, begun: None }
    }

    /// Gives it keys, which are sorted and distinct.
    pub fn ask(&mut self, keys: &Rows) {
        self.keys.push(Arc::new(keys.clone()));
    }

    /// Runs until all is derived, and says whether it is. It pauses soon after the call's work has reached `until`.
    /// After an error it cannot go on.
    pub fn advance(&mut self, context: &Context<'a>, demand: &mut dyn Demand<'a>, until: usize) -> Result<bool> {
        let (task, members) = (self.task, std::mem::take(&mut self.members));
        let mut scope = Scope { context, demand: Some(demand), members, key_columns: &task.key_columns };
        while let Some(group) = task.groups.get(self.finished) {
            if !group.recursive {
                let (member, own) = (group.members[0], &task.members[group.members[0]]);
                let done = Derived::union(self.base(group, member, &mut scope)?, own.arity, context.env)?;
                context.tracer.report(own.relation, &done)?;
                scope.members[member] = MemberState::Done(done);
            } else if let Some(is_done) = self.recurse(group, &mut scope, until)? {
                self.members = scope.members;
                return Ok(is_done);
            }
            self.finished += 1;
        }
        self.members = scope.members;
        Ok(true)
    }

    /// What the rules of a member conclude that do not read its group.
    fn base(&mut self, group: &Group, member: usize, scope: &mut Scope<'_, 'a>) -> Result<Vec<Derived<'a>>> {
        let (own, mut derived) = (&self.task.members[member], Vec::new());
        if member == Task::KEYS && !self.keys.is_empty() {
            derived.push(Derived::Same(Relation::new(own.arity, std::mem::take(&mut self.keys), scope.context.env)?));
        }
        let is_goal = !group.recursive && own.relation == Some(scope.context.plan.goal);
        for rule in own.rules.iter().filter(|rule| !group.is_read_by(rule)) {
            derived.push(Variant::once(rule, is_goal, scope)?);
        }
        Ok(derived)
    }

    /// Works on a recursive group. Returns `None` if the next group's turn has come, and else what
    /// [`Run::advance`] should. It is kept out of line, so that a long chain of plain rules takes little stack.
    #[inline(never)]
    fn recurse(&mut self, group: &'a Group, scope: &mut Scope<'_, 'a>, until: usize) -> Result<Option<bool>> {
        let is_shared = self.task.kind == TaskKind::SharedMagic;
        let mut begun = match self.begun.take() {
            Some(begun) => begun,
            None => {
                let base = |&member: &usize| Derived::all_chunks(self.base(group, member, scope)?);
                let base = group.members.iter().map(base).collect::<Result<Vec<_>>>()?;
                let recursion = Recursion::new(self.task, group, scope);
                // A shared run starts from keys, and a sample of those would only do their work twice.
                if let Some(watch) = Watch::new(&recursion.rules, scope).filter(|_| !is_shared) {
                    watch.sample(scope, &base, |scope, sample| Rounds::solve(&recursion, scope, sample).map(drop))?;
                }
                let fixpoint = match Partitions::new(&recursion, scope, &base, until < usize::MAX)? {
                    Some(partitions) => Fixpoint::Partitions(partitions),
                    None => {
                        let mut rounds = Rounds::new(&recursion, scope, &base)?;
                        // A sweep cannot pause, nor take more keys.
                        let swept = (until == usize::MAX && !is_shared)
                            .then(|| sweeps::take_over((self.task, &recursion), &mut rounds, scope, &base));
                        swept.transpose()?.flatten().map_or(Fixpoint::Rounds(rounds), Fixpoint::Swept)
                    }
                };
                Box::new((recursion, fixpoint))
            }
        };
        let is_done = match &mut *begun {
            (_, Fixpoint::Swept(_)) => true,
            (recursion, Fixpoint::Partitions(partitions)) => partitions.advance(recursion, scope, until)?,
            (recursion, Fixpoint::Rounds(rounds)) => {
                if !self.keys.is_empty() && is_shared {
                    scope.context.env.tuning.note("magic sets shared");
                    rounds.add(scope.context, Task::KEYS, &std::mem::take(&mut self.keys))?;
                }
                rounds.advance(recursion, scope, until)?
            }
        };
        if !is_done || is_shared {
            self.begun = Some(begun);
            return Ok(Some(is_done));
        }
        let all = match *begun {
            (_, Fixpoint::Swept(tuples)) => tuples,
            (_, Fixpoint::Partitions(partitions)) => partitions.finish(),
            (recursion, Fixpoint::Rounds(rounds)) => rounds.finish(&recursion, scope)?,
        };
        for (&member, tuples) in group.members.iter().zip(all) {
            let done = Relation::new(self.task.members[member].arity, tuples, scope.context.env)?;
            scope.members[member] = MemberState::Done(done);
        }
        Ok(None)
    }

    /// A member, once the run has ended.
    pub fn member(&self, member: usize) -> Arc<Relation<'a>> {
        match &self.members[member] {
            MemberState::Done(done) => done.clone(),
            _ => unreachable!("a member is read only once it is derived"),
        }
    }

    /// A member, while a recursion is deriving it.
    pub fn growing(&self, member: usize) -> Option<&GrowingRelation<'a>> {
        if let MemberState::Growing(growing) = &self.members[member] { Some(growing) } else { None }
    }

    /// For a shared run that has derived all that it can: the keys that are new since the last call, whether they were
    /// given or it needed them itself, and all their tuples.
    pub fn take_news(&mut self) -> [Vec<Arc<Rows>>; 2] {
        [Task::KEYS, Task::ANSWER].map(|member| self.members[member].take_news())
    }
}
