//! Derives a relation for some keys, in whichever way turns out to be cheapest, deriving its whole stratum among them.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Result, Rows};
use whilom_plan::{RelationId, Task, TaskKind};

use super::{Found, Loader};
use crate::context::Context;
use crate::data::index::IndexSpec;
use crate::data::relation::Relation;
use crate::data::sort::normalize_all;
use crate::demand::Request;
use crate::fixpoint::Run;

/// The ways of deriving one stratum that have been tried, and what each has cost over all requests.
///
/// No estimate tells which way is cheapest: a walk up a tree is short and a walk down it is long, and a few keys may
/// lead to all the others. So they take turns, and each goes on from where it paused. The whole stratum gets a share of
/// the work that was spent on keys: a small one while those are few, and nearly all once they are *wide*, which is to
/// say that they cover much of what there is to ask.
#[derive(Default)]
pub(super) struct Race<'a> {
    whole: Entrant<'a>,
    /// Whether the whole is endless or too large, which the part that is asked for need not be.
    whole_has_failed: bool,
    keyed: Vec<Keyed<'a>>,
}

#[derive(Default)]
struct Entrant<'a> {
    /// Absent before its first turn, and after one in which it went too far over its budget to pause.
    run: Option<Run<'a>>,
    spent: usize,
}

/// One task, for the requests of one index.
struct Keyed<'a> {
    task: &'a Task,
    index: IndexSpec,
    entrant: Entrant<'a>,
    /// How many keys the requests have had.
    keys: usize,
    /// What the first request cost, once it is answered.
    first_cost: Option<usize>,
    /// Whether its run has been given the keys of the latest.
    has_keys: bool,
    /// About what share of the whole's cost the keys that it has needed will come to, and what it had spent when that
    /// was measured.
    width: (f64, usize),
}

impl<'a> Race<'a> {
    /// The entrants for a request, which are added if it is the first of its kind.
    #[inline(never)]
    fn enter(&mut self, tasks: &'a [Task], request: &Request) -> Range<usize> {
        let is_first = |keyed: &Keyed| std::ptr::eq(keyed.task, &tasks[0]) && keyed.index == *request.index;
        let first = self.keyed.iter().position(is_first).unwrap_or(self.keyed.len());
        if first == self.keyed.len() {
            self.keyed.extend(tasks.iter().map(|task| Keyed {
                task,
                index: request.index.clone(),
                entrant: Entrant::default(),
                keys: 0,
                first_cost: None,
                has_keys: false,
                width: (0.0, 0),
            }));
        }
        for keyed in &mut self.keyed[first..][..tasks.len()] {
            (keyed.keys, keyed.has_keys) = (keyed.keys + request.keys.len, false);
        }
        first..first + tasks.len()
    }

    /// Whether an entrant's keys are wide, alone or with those of others.
    fn is_wide(&self, keyed: &Keyed) -> bool {
        let total: f64 = self.keyed.iter().map(|keyed| keyed.width.0).sum();
        total >= 1.0 && keyed.width.0 * (2 * self.keyed.len()) as f64 >= 1.0
    }

    /// How much work the whole stratum may have had by now.
    fn allowance(&self, context: &Context, id: RelationId) -> usize {
        let tuning = context.env.tuning;
        let share = |keyed: &Keyed| {
            let doubtful = match keyed.task.kind {
                // A direct recursion derives no tuple twice, unless it is asked in several ways.
                TaskKind::Direct if self.keyed.len() == 1 && context.is_recursive(id) => 0,
                // No one request costs more than the whole. But if keys narrow nothing, each may cost as much.
                TaskKind::Direct => keyed.first_cost.map_or(0, |first| keyed.entrant.spent.saturating_sub(first)),
                // A walk that goes on for long gives turns to magic sets, and those count.
                TaskKind::Walk => 0,
                TaskKind::Magic | TaskKind::SharedMagic => keyed.entrant.spent,
            };
            if self.is_wide(keyed) {
                doubtful.saturating_mul(tuning.wide_share)
            } else {
                doubtful / tuning.narrow_ratio
            }
        };
        self.keyed.iter().map(share).fold(0, usize::saturating_add)
    }

    /// Which of the `rivals` for a request goes next, after how much work it should pause, and its budget.
    #[inline(never)]
    fn next_turn(&self, context: &Context, request: &Request, rivals: Range<usize>) -> (usize, usize, usize) {
        let (first, tuning) = (&self.keyed[rivals.start], context.env.tuning);
        let for_keys = tuning.budget_per_key.saturating_mul(first.keys);
        let is_test = request.index.keys.len() == context.plan.relations[request.id].arity;
        let head_start = match (first.task.kind, is_test) {
            (TaskKind::Direct, _) => usize::MAX,
            _ if rivals.len() == 1 || self.is_wide(first) => 0,
            (kind, true) if kind == TaskKind::Magic || first.keys <= tuning.few_keys => for_keys,
            (_, true) => for_keys.min(context.input_rows(request.id) / 4),
            (TaskKind::Walk | TaskKind::Magic, false) if first.keys <= tuning.few_keys => usize::MAX,
            (_, false) => context.input_rows(request.id).saturating_mul(tuning.head_start),
        };
        if first.entrant.spent < head_start && first.task.kind != TaskKind::SharedMagic {
            let left = if head_start == usize::MAX { head_start } else { head_start - first.entrant.spent };
            return (rivals.start, left, head_start);
        }
        // With no free column, a walk has no growth of the answer to avoid, and is less likely to win.
        let handicap = if is_test { tuning.narrow_ratio.div_ceil(2) } else { tuning.narrow_ratio };
        let lead = |&at: &usize| {
            let spent = self.keyed[at].entrant.spent.saturating_sub(if at == rivals.start { head_start } else { 0 });
            // The whole does the job of one that is wide, and has most of its turns.
            if self.is_wide(&self.keyed[at]) { spent.saturating_mul(handicap) } else { spent }
        };
        let at = rivals.clone().min_by_key(lead).unwrap_or(rivals.start);
        let spent = self.keyed[at].entrant.spent;
        let pause = (spent / 4).max(tuning.budget_per_key);
        let is_unopposed = (rivals.len() == 1 || at == rivals.start && spent < head_start) && !self.is_wide(first);
        let budget = (spent / 2).saturating_add(pause + tuning.request_cost * request.keys.len);
        (at, pause, if is_unopposed { usize::MAX } else { budget })
    }
}

impl Keyed<'_> {
    /// Measures its width, if it has worked enough since the last time.
    #[inline(never)]
    fn measure(&mut self, context: &Context, id: RelationId) {
        let (spent, least) = (self.entrant.spent, context.env.tuning.load_from_keys);
        if spent < least.max(self.width.1 + self.width.1 / 4) || self.task.kind == TaskKind::Walk {
            return;
        }
        let share = |id, column, keys: f64| keys / context.domain_of(id, column);
        let coverage = match &self.entrant.run {
            Some(run) if self.task.kind == TaskKind::SharedMagic => {
                let of_member = |(at, member): (usize, &whilom_plan::Member)| {
                    let ((id, columns), keys) = (member.keys_of.as_ref()?, run.growing(at)?);
                    let values = |at| if columns.len() == 1 { keys.len as f64 } else { keys.distinct(at) };
                    let shares = columns.iter().enumerate().map(|(at, &column)| share(*id, column, values(at)));
                    // Keys may have most values of each column, and still be few of the combinations that occur.
                    let most = if columns.len() == 1 { 1.0 } else { keys.len as f64 / context.input_rows(*id) as f64 };
                    (keys.len >= least).then(|| shares.fold(most, f64::min))
                };
                self.task.members.iter().enumerate().filter_map(of_member).fold(0.0, f64::max)
            }
            _ if let [column] = self.index.keys[..]
                && self.keys >= least =>
            {
                share(id, column, self.keys as f64)
            }
            _ => 0.0,
        };
        let cost = if self.task.kind == TaskKind::Direct { 1 } else { context.env.tuning.magic_cost };
        self.width = ((coverage * cost as f64).max(self.width.0), spent);
    }

    /// What its run has derived for `keys`.
    #[inline(never)]
    fn found(&mut self, context: &Context) -> Result<Found> {
        self.first_cost.get_or_insert(self.entrant.spent);
        let Some(mut run) = self.entrant.run.take() else { unreachable!("a run that has ended is kept") };
        if self.task.kind != TaskKind::SharedMagic {
            return Ok(Found { keys: None, rows: run.member(Task::ANSWER).rows()? });
        }
        let [keys, rows] = run.take_news();
        let keys = if keys.is_empty() { None } else { Some(normalize_all::<Arc<Rows>>(&keys, context.env)?) };
        self.entrant.run = Some(run);
        Ok(Found { keys, rows })
    }
}

impl<'a> Loader<'_, 'a> {
    /// At least the rows that have the request's keys; or `None` if the relation is loaded now, or should be.
    pub(super) fn derive_for(&mut self, request: &Request) -> Result<Option<Found>> {
        let (context, stratum) = (self.context, self.context.plan.relations[request.id].stratum);
        let tasks = context.plan.for_keys(request.id, &request.index.keys);
        if tasks.is_empty() {
            return Ok(None);
        }
        let mut race = self.races.remove(&stratum).unwrap_or_default();
        let rivals = race.enter(tasks, request);
        let found = self.race(&mut race, request, rivals.clone());
        if matches!(found, Ok(None)) {
            return found;
        }
        for keyed in race.keyed[rivals].iter_mut().filter(|keyed| keyed.task.kind != TaskKind::SharedMagic) {
            keyed.entrant.run = None;
        }
        // A run that may never be finished must not take the memory that the rest of the goal needs.
        let guard = context.env.guard;
        race.whole.run.take_if(|_| !guard.memory.has_room_for(guard.held().saturating_mul(2)));
        self.races.insert(stratum, race);
        found
    }

    fn race(&mut self, race: &mut Race<'a>, request: &Request, rivals: Range<usize>) -> Result<Option<Found>> {
        let context = self.context;
        while !self.try_whole(race, request.id)? {
            let (at, pause, budget) = race.next_turn(context, request, rivals.clone());
            let keyed = &mut race.keyed[at];
            if !std::mem::replace(&mut keyed.has_keys, true) || keyed.entrant.run.is_none() {
                keyed.entrant.run.get_or_insert_with(|| Run::new(keyed.task)).ask(&request.keys);
            }
            match self.turn(&mut keyed.entrant, pause, budget) {
                Ok(is_done) => {
                    keyed.measure(context, request.id);
                    if is_done {
                        return keyed.found(context).map(Some);
                    }
                    context.env.tuning.note("alternative paused");
                }
                // It may only have lacked the memory that the whole held.
                Err(_) if self.can_go_on().is_ok() && race.whole.run.take().is_some() => race.whole_has_failed = true,
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Gives the whole stratum a turn if one is due, and says whether it is now loaded.
    #[inline(never)]
    fn try_whole(&mut self, race: &mut Race<'a>, id: RelationId) -> Result<bool> {
        let (context, tuning, spent) = (self.context, self.context.env.tuning, race.whole.spent);
        let (relation, allowance) = (&context.plan.relations[id], race.allowance(context, id));
        // A run that must start again needs much more than it had, or it would fail at the same place.
        let due = spent + if race.whole.run.is_some() { spent / 4 } else { spent + spent / 2 };
        if allowance <= due.max(tuning.whole_from)
            || race.whole_has_failed
            || !relation.needs.is_empty()
            || allowance < context.input_rows(id)
        {
            return Ok(false);
        }
        let pause = allowance - spent;
        let is_wide = race.keyed.iter().any(|keyed| race.is_wide(keyed));
        let budget = if is_wide { pause.saturating_add(allowance.saturating_mul(2)) } else { pause };
        let is_loaded = self.whole_turn(&mut race.whole, relation.stratum, pause, budget).or_else(|_| {
            self.can_go_on()?;
            race.whole_has_failed = true;
            Ok(false)
        });
        tuning.note(if let Ok(true) = is_loaded { "whole relation won" } else { "whole relation paused" });
        is_loaded
    }

    /// Derives all of a stratum, from where an earlier turn left it.
    pub(super) fn derive_stratum(&mut self, stratum: usize) -> Result<()> {
        let mut race = self.races.remove(&stratum).unwrap_or_default();
        race.keyed.clear();
        self.whole_turn(&mut race.whole, stratum, usize::MAX, usize::MAX)
            .map(drop)
            .inspect_err(|_| _ = self.races.insert(stratum, race))
    }

    fn whole_turn(&mut self, whole: &mut Entrant<'a>, stratum: usize, pause: usize, budget: usize) -> Result<bool> {
        let (context, plan) = (self.context, self.context.plan);
        whole.run.get_or_insert_with(|| Run::new(plan.in_full(stratum)));
        let is_done = self.turn(whole, pause, budget)?;
        let Some(run) = whole.run.take_if(|_| is_done) else { return Ok(false) };
        self.work_in_loads += whole.spent;
        for (at, &id) in plan.strata[stratum].iter().enumerate() {
            let (mut member, window) = (run.member(at), context.window(plan.relations[id].reach));
            if member.timed && window.is_instant() {
                let chunks = Vec::from_iter(member.rows()?.into_iter().map(|chunk| super::within(chunk, window)));
                member = Relation::new(plan.relations[id].arity, chunks, context.env)?;
            }
            self.keep(id, member);
        }
        self.release_indexes();
        Ok(true)
    }

    /// Lets a run go on for about `pause` rows, and says whether it has ended. Far past `budget`, it is given up.
    fn turn(&mut self, entrant: &mut Entrant<'a>, pause: usize, budget: usize) -> Result<bool> {
        let (context, work) = (self.context, &self.context.work);
        let (began, in_loads) = (work.done(), self.work_in_loads);
        let Some(run) = &mut entrant.run else { return Ok(false) };
        let result = work.within(budget, || {
            let until = began.saturating_add(pause).min(work.pause_at());
            self.nested(|loader| run.advance(context, loader, until))
        });
        // A lower stratum that it has loaded serves all entrants alike, so that work is not held against it.
        entrant.spent = (entrant.spent + (work.done() - began)).saturating_sub(self.work_in_loads - in_loads);
        entrant.run.take_if(|_| !matches!(result, Ok(Some(_))));
        match result? {
            Some(true) => Ok(true),
            _ => work.check().map(|()| false),
        }
    }

    /// Fails if the call must stop, or an attempt that this request is part of.
    fn can_go_on(&self) -> Result<()> {
        self.context.spend(0).and_then(|()| self.context.work.check())
    }
}
