//! Runs a task: each group of its members in turn, and a recursive group until nothing is new.

mod recursion;
mod scope;
mod spanning;
mod variant;
mod watch;

use std::sync::Arc;

use whilom_core::Result;
use whilom_plan::{RelationRef, Task};

use crate::context::Context;
use crate::data::relation::Relation;
use crate::demand::Demand;
use recursion::Recursion;
use scope::{MemberState, Scope};
use variant::{Derived, Variant};

/// Derives every member of a task, from `keys` if it is a task for keys.
pub(crate) fn run<'a>(
    context: &Context<'a>,
    demand: &mut dyn Demand<'a>,
    task: &Task,
    mut keys: Option<Arc<Relation<'a>>>,
) -> Result<Vec<Arc<Relation<'a>>>> {
    let members = task.members.iter().map(|_| MemberState::Waiting).collect();
    let mut scope = Scope { context, demand: Some(demand), members, key_columns: &task.key_columns };
    for group in &task.groups {
        // For each member, what the rules conclude that do not read the group.
        let mut base = Vec::with_capacity(group.members.len());
        for &member in &group.members {
            let mut derived = Vec::from_iter(keys.take_if(|_| member == Task::KEYS).map(Derived::Same));
            for rule in task.members[member].rules.iter().filter(|rule| !group.is_read_by(rule)) {
                derived.push(Variant::once(rule, &mut scope)?);
            }
            base.push(derived);
        }
        if group.recursive {
            let base = base.into_iter().map(Derived::all_chunks).collect::<Result<_>>()?;
            for (&member, tuples) in
                group.members.iter().zip(Recursion::new(task, group, &scope).solve(&mut scope, base)?)
            {
                scope.members[member] =
                    MemberState::Done(Relation::new(task.members[member].arity, tuples, context.env)?);
            }
        } else if let Some(derived) = base.pop() {
            let (member, own) = (group.members[0], &task.members[group.members[0]]);
            let done = Derived::union(derived, own.arity, context.env)?;
            context.tracer.report(own.relation, &done)?;
            scope.members[member] = MemberState::Done(done);
        }
    }
    (0..task.members.len()).map(|member| scope.load(RelationRef::Member(member))).collect()
}
