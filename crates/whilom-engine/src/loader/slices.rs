//! Aggregates over a large join a slice of groups at a time, so that the join is never held whole.
//!
//! In `N = count : { e(A, B), e(B, C) }` for many `A` and `C`, the input has a row for each path. Those of a few values
//! of `A` are derived, sorted and counted while they are in cache, and then dropped.

use whilom_core::{Interval, Result, Rows};
use whilom_plan::{RelationId, Task, TaskKind, Trace};

use super::Loader;
use crate::data::index::IndexSpec;
use crate::demand::Demand;
use crate::exec;
use crate::fixpoint::Run;

/// Slices are given up once they have taken this many rows of work for each row that they gave. The whole input costs
/// at least its rows, so that bounds what a bad join order can lose.
const MOST_WORK_PER_ROW: usize = 8;
/// How many values of the first key the first slice has.
const FIRST_SLICE: usize = 4;

impl<'a> Loader<'_, 'a> {
    /// The aggregate `id` of the first of `keys`, which it takes out of them. `None` if slices would not pay.
    pub(super) fn aggregate_slices(
        &mut self,
        id: RelationId,
        input: RelationId,
        keys: &mut Rows,
    ) -> Result<Option<Rows>> {
        let Some(task) = self.task_for_slices(id, input, keys) else { return Ok(None) };
        let (context, width) = (self.context, keys.columns.len());
        context.env.tuning.note("aggregate in slices");
        let spec = IndexSpec::new(0..width, width..context.plan.relations[input].arity);
        let (mut rows, mut charge) = (Rows::new(width + 1, false), context.env.guard.no_charge());
        let own_work = |loader: &Self| context.work.done().saturating_sub(loader.work_in_loads);
        let (mut allowed, mut done, mut size) = (own_work(self) + context.input_rows(input), 0, FIRST_SLICE);
        while done < keys.len && own_work(self) <= allowed {
            let (mut firsts, start) = (Rows::new(1, false), done);
            for same in keys.columns[0][start..].chunk_by(|a, b| a == b).take(size) {
                firsts.push([same[0]], Interval::ALWAYS);
                done += same.len();
            }
            let mut run = Run::new(task);
            run.ask(&firsts);
            self.nested(|loader| run.advance(context, loader, usize::MAX))?;
            let members = run.member(Task::ANSWER);
            rows.append(&exec::aggregate(context, id, &keys.slice(start..done), &*members.index(&spec)?)?);
            charge.set(rows.bytes())?;
            allowed = allowed.saturating_add(MOST_WORK_PER_ROW.saturating_mul(members.len + firsts.len));
            let fitting = size.saturating_mul(context.env.tuning.sliced_rows) / members.len.max(1);
            size = fitting.clamp(1, size.saturating_mul(4));
        }
        *keys = keys.slice(done..keys.len);
        Ok(Some(rows))
    }

    /// The task that derives the input for values of its first column, where all of it would otherwise be derived.
    fn task_for_slices(&mut self, id: RelationId, input: RelationId, keys: &Rows) -> Option<&'a Task> {
        let (context, relation) = (self.context, &self.context.plan.relations[input]);
        let suits = keys.len >= context.env.tuning.sliced_groups_from
            && !keys.columns.is_empty()
            && keys.spans.is_none()
            && context.settings.demand
            && context.loaded[input].get().is_none()
            && relation.rules().iter().any(|rule| rule.atoms().nth(1).is_some())
            && (relation.bulk, relation.trace) == (None, Trace::Off)
            && !context.is_recursive(input)
            // A recursion that is asked a slice at a time could not tell that all of it is wanted.
            && relation.inputs().all(|own| !context.is_recursive(own) || context.loaded[own].get().is_some())
            // Slices leave nothing behind, so a later request would derive them again.
            && self.sliced.insert(id)
            && self.prefers_load(input, keys.len)
            && self.source.summaries(context.plan, id).is_none();
        let tasks = if suits { context.plan.for_keys(input, &[0]) } else { &[] };
        tasks.first().filter(|task| task.kind == TaskKind::Direct)
    }
}
