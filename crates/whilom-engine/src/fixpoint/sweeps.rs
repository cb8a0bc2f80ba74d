//! Derives a dense recursion with time by two sweeps that have none, if all that it reads holds at one instant.
//!
//! Facts that have yet to end are like that. Up to such an instant rows only come, so the recursion only grows. One
//! sweep adds the rows in the order of their starts, and a tuple starts when it is first derived. The other adds them
//! from the latest end backward, and gives the ends. Each derives a tuple once, and can join a bitmap at a time.

use std::sync::Arc;

use whilom_core::{Charge, Code, Interval, Result, Rows, Time, parallel};
use whilom_plan::{Condition, Incremental, Task};

use super::recursion::Recursion;
use super::rounds::Rounds;
use super::scope::{MemberState, Scope};
use crate::data::sort::{normalize_all, sort_by};
use crate::data::tuples::Tuples;
use crate::planner::Catalog;

/// Lets the `rounds` of a recursion go on until sweeps would cost less, and then returns the tuples of each member.
/// `None` if the rounds are the ones to finish it.
pub(super) fn take_over<'a>(
    (task, recursion): (&'a Task, &Recursion<'a>),
    rounds: &mut Rounds<'a>,
    scope: &mut Scope<'_, 'a>,
    base: &[Vec<Arc<Rows>>],
) -> Result<Option<Vec<Tuples>>> {
    let Some(form) = rounds.may_be_swept().then(|| task.incremental(recursion.group)).flatten() else {
        return Ok(None);
    };
    let (context, tuning, began) = (scope.context, scope.tuning(), scope.context.work.done());
    let base_rows: usize = base.iter().flatten().map(|rows| rows.len).sum();
    let mut work = base_rows.saturating_mul(tuning.work_per_swept_row).max(1);
    while !rounds.advance(recursion, scope, began.saturating_add(work))? {
        let done = context.work.done() - began;
        work = done.saturating_mul(2).max(1);
        let all = form.inputs.iter().map(|&input| scope.rows(input)).fold(base_rows, usize::saturating_add);
        if !rounds.is_widening(tuning) || done < all.saturating_mul(tuning.work_per_swept_row) {
            continue;
        }
        let Some(inputs) = inputs(form, recursion, scope, base)? else { continue };
        let windows = recursion.rules.iter().map(|(_, rule)| context.window(rule.reach));
        let spans = inputs.iter().filter_map(|rows| rows.spans.as_ref()).flatten().copied();
        if windows.chain(spans).fold(Interval::ALWAYS, Interval::intersect).is_empty() {
            break;
        }
        let sweeps = [Sweep::new(&inputs, false, scope)?, Sweep::new(&inputs, true, scope)?];
        if sweeps.iter().all(|sweep| done >= sweep.times.len() * tuning.work_per_swept_instant) {
            tuning.note("recursion swept");
            return both(form, scope, &sweeps, base.len()).map(Some);
        }
    }
    Ok(None)
}

/// The first rows of each member of the incremental form, if all are at hand and what is subtracted has no time.
fn inputs(
    form: &Incremental,
    recursion: &Recursion,
    scope: &Scope,
    base: &[Vec<Arc<Rows>>],
) -> Result<Option<Vec<Rows>>> {
    let mut conditions = recursion.rules.iter().flat_map(|(_, rule)| &rule.body).map(|literal| &literal.condition);
    let is_fixed = |condition: &Condition| match condition {
        Condition::Subtract(atom) => scope.finished(atom.relation).is_some_and(|relation| !relation.timed),
        _ => true,
    };
    let joined = form.inputs.iter().map(|&input| scope.finished(input)).collect::<Option<Vec<_>>>();
    let Some(joined) = joined.filter(|_| conditions.all(is_fixed)) else { return Ok(None) };
    let joined = joined.into_iter().map(|relation| relation.rows()).collect::<Result<Vec<_>>>()?;
    let rows = |(chunks, &member): (&Vec<Arc<Rows>>, &usize)| match chunks.is_empty() {
        true => Ok(Rows::new(form.task.members[member].arity, false)),
        false => normalize_all(chunks, scope.context.env),
    };
    base.iter().chain(&joined).zip(&form.task.groups[0].members).map(rows).collect::<Result<_>>().map(Some)
}

/// The tuples of the first so many `members`, each with its start from one sweep and its end from the other.
fn both<'a>(form: &'a Incremental, scope: &Scope<'_, 'a>, sweeps: &[Sweep; 2], members: usize) -> Result<Vec<Tuples>> {
    let (context, key_columns, finished) = (scope.context, scope.key_columns, scope.finished_members());
    let run = |sweep: &Sweep| {
        let mut states = Vec::from_iter(finished.iter().cloned().map(MemberState::from));
        states.resize_with(form.task.members.len(), || MemberState::Waiting);
        sweep.run(form, &mut Scope { context, demand: None, members: states, key_columns }, members)
    };
    // Where all rows have the same end, so do all tuples, and likewise for the start.
    let [forward, backward] = sweeps;
    let needed = [forward.times.len() > 1 || backward.times.len() == 1, backward.times.len() > 1];
    let jobs = Vec::from_iter(sweeps.iter().zip(needed));
    let work = |(sweep, is_needed): (&Sweep, bool)| is_needed.then(|| run(sweep)).transpose();
    let mut found = parallel::map(context.env.guard.threads.get(), jobs, work)?;
    let mut all = Vec::new();
    for member in 0..members {
        // Both sweeps end with the same tuples, so sorting puts each in the same row.
        let (mut tuples, mut steps) = (Rows::default(), [Vec::new(), Vec::new()]);
        for (own, steps) in found.iter_mut().zip(&mut steps) {
            let Some((rows, _)) = own else { continue };
            tuples = std::mem::take(&mut rows[member]);
            if needed == [true; 2] {
                tuples = normalize_all(&[tuples], context.env)?;
            }
            *steps = tuples.columns.pop().unwrap_or_default();
        }
        let time = |side: usize, row: usize| sweeps[side].times[steps[side].get(row).map_or(0, |&step| step as usize)];
        tuples.spans = Some((0..tuples.len).map(|row| Interval::new(time(0, row), time(1, row))).collect());
        let distinct = Some(tuples.len);
        all.push(Tuples { chunks: Vec::from_iter((tuples.len > 0).then(|| tuples.into())), distinct });
    }
    Ok(all)
}

/// The rows that a recursion reads, in steps: one for each start, or for each end.
struct Sweep<'s> {
    inputs: &'s [Rows],
    /// The instant of each step.
    times: Vec<Time>,
    /// The instant, the input and the position of each row, in the order of the steps.
    order: Vec<(Time, u32, u32)>,
    _charge: Charge<'s>,
}

impl<'s> Sweep<'s> {
    fn new<'a: 's>(inputs: &'s [Rows], is_backward: bool, scope: &Scope<'_, 'a>) -> Result<Self> {
        let env = scope.context.env;
        let _charge = env.guard.charge(inputs.iter().map(|rows| rows.bytes() + 24 * rows.len).sum())?;
        let mut order = Vec::new();
        for (input, rows) in (0..).zip(inputs) {
            let time = |span: Interval| if is_backward { span.to } else { span.from };
            order.extend((0..rows.len).map(|row| (time(rows.span(row)), input, row as u32)));
        }
        sort_by(&mut order, &|a: &(Time, u32, u32), b| if is_backward { b.cmp(a) } else { a.cmp(b) }, env)?;
        let times = order.chunk_by(|a, b| a.0 == b.0).map(|step| step[0].0).collect();
        Ok(Self { inputs, times, order, _charge })
    }

    /// The tuples of the first so many `members`. One more column has the step in which each was derived.
    fn run<'a>(
        &self,
        form: &'a Incremental,
        scope: &mut Scope<'_, 'a>,
        members: usize,
    ) -> Result<(Vec<Rows>, Charge<'a>)> {
        let (context, group) = (scope.context, &form.task.groups[0]);
        let recursion = Recursion::new(&form.task, group, scope).timeless_and_watched();
        let mut rounds = Rounds::new(&recursion, scope, &vec![Vec::new(); group.members.len()])?;
        let mut derived = Vec::from_iter(recursion.members[..members].iter().map(|own| Rows::new(own.arity, false)));
        let (mut steps, mut charge) = (vec![Vec::<Code>::new(); members], context.env.guard.no_charge());
        for (step, coming) in (0..).zip(self.order.chunk_by(|a, b| a.0 == b.0)) {
            for same in coming.chunk_by(|a, b| a.1 == b.1) {
                let (input, rows) = (same[0].1 as usize, Vec::from_iter(same.iter().map(|own| own.2)));
                rounds.add(context, input, &[Arc::new(Rows { spans: None, ..self.inputs[input].select(&rows) })])?;
            }
            rounds.advance(&recursion, scope, usize::MAX)?;
            for ((rows, steps), &member) in derived.iter_mut().zip(&mut steps).zip(&group.members) {
                scope.members[member].take_news().iter().for_each(|news| rows.append(news));
                steps.resize(rows.len, step);
            }
            charge.set(derived.iter().map(|rows| rows.bytes() + rows.len * size_of::<Code>()).sum())?;
        }
        derived.iter_mut().zip(steps).for_each(|(rows, steps)| rows.columns.push(steps));
        Ok((derived, charge))
    }
}
