//! Brings in relations when a rule first needs them: whole, or just for the keys that a join has bound.

use std::sync::Arc;

use whilom_core::{Charge, Interval, Result, Rows};
use whilom_plan::{Definition, RelationId, Task, Trace};

use crate::context::Context;
use crate::data::NONE;
use crate::data::index::{Index, Shape};
use crate::data::positions;
use crate::data::relation::{Relation, sorted};
use crate::data::sort::{normalize, select};
use crate::{Source, aggregate, fixpoint, stack};

/// Probing the source for one key costs about as much as scanning and indexing this many rows.
const ROWS_A_PROBE: usize = 12;
/// Each row that a probe finds costs about this many more.
const ROWS_A_PROBED_ROW: usize = 6;
/// A derived relation is worked out in full once it is asked for a key for every this many of its rows…
const ROWS_A_DEMAND: usize = 4;
/// …and for at least this many keys, since rules may derive far more than they read.
const FEWEST_KEYS_FOR_FULL: usize = 64;
/// Up to this many keys, a walk from each costs little more than any other way could.
const FEW_KEYS: usize = 8;
/// The work allowed for each key, where any of several ways may be the short one.
pub(crate) const FIRST_ALLOWANCE: usize = 64;

pub(crate) struct Loader<'a, 'l> {
    source: &'l mut dyn Source,
    /// For each relation that was asked for keys, the answers so far.
    answers: foldhash::HashMap<RelationId, Vec<Answers<'a>>>,
    /// For each derived relation that was asked for keys, what that has cost.
    costs: foldhash::HashMap<RelationId, Cost>,
    /// The allowance that a race for a relation had reached when an outer attempt gave up. Starting each inner race
    /// afresh would double the work with every layer of rules.
    interrupted: foldhash::HashMap<RelationId, usize>,
    /// How many requests are under way, each inside the last.
    depth: usize,
}

struct Answers<'a> {
    shape: Shape,
    /// Has a group for each key that was asked, even an empty one.
    index: Arc<Index>,
    keys: usize,
    rows: usize,
    charge: Charge<'a>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    requests: usize,
    work: usize,
    /// The most work within which the whole relation has failed to come out.
    tried: usize,
}

impl<'a, 'l> Loader<'a, 'l> {
    pub fn new(source: &'l mut dyn Source) -> Self {
        let (answers, costs, interrupted) = Default::default();
        Self { source, answers, costs, interrupted, depth: 0 }
    }

    /// All of a relation that needs no keys.
    pub fn load(&mut self, context: &Context<'a>, id: RelationId) -> Result<Arc<Relation<'a>>> {
        if let Some(loaded) = context.loaded[id].get() {
            return Ok(loaded.clone());
        }
        let relation = &context.plan.relations[id];
        let window = context.window(relation.reach);
        let rows = match &relation.definition {
            Definition::Stored(stored) => context.intern(|dictionary| self.source.scan(stored, window, dictionary))?,
            Definition::Facts(facts) => Arc::new(context.intern(|dictionary| {
                let mut rows = Rows::new(relation.arity, false);
                for (values, span) in facts.iter().filter(|(_, span)| !span.is_empty()) {
                    rows.push(values.iter().map(|value| dictionary.intern(value)), *span);
                }
                Ok(rows)
            })?),
            Definition::Aggregate { .. } => {
                Arc::new(self.nested(|loader| aggregate::rows(context, loader, id, &Rows::unit()))?)
            }
            Definition::Rules(_) => return self.derive_stratum(context, id),
        };
        let loaded = Relation::raw(relation.arity, vec![within(rows, window)], context.guard)?;
        context.tracer.report(Some(id), &loaded)?;
        Ok(self.keep(context, id, loaded))
    }

    /// Whether all of a relation costs less than `keys` more keys of it.
    pub fn prefers_load(&self, context: &Context<'a>, id: RelationId, keys: usize) -> bool {
        let (relation, estimate) = (&context.plan.relations[id], context.estimates[id]);
        let answered = self.answers.get(&id).into_iter().flatten();
        let (asked, found) = answered.fold((0, 0), |(keys, rows), answers| (keys + answers.keys, rows + answers.rows));
        let keys = keys.saturating_add(asked);
        let rows_a_key = if asked >= FEWEST_KEYS_FOR_FULL { found / asked } else { 0 };
        let probe_cost = ROWS_A_PROBE + ROWS_A_PROBED_ROW * rows_a_key;
        match relation.definition {
            _ if !relation.needs.is_empty() => false,
            _ if !estimate.indexed || !context.settings.demand => true,
            _ if relation.trace != Trace::Off => false,
            Definition::Stored(_) => keys > 1 && keys.saturating_mul(probe_cost) > estimate.rows,
            // A recursion's estimate counts its growth, and may still be far too low.
            _ if context.is_recursive(id) => keys >= FEWEST_KEYS_FOR_FULL && keys > estimate.rows,
            _ => keys >= FEWEST_KEYS_FOR_FULL && keys.saturating_mul(ROWS_A_DEMAND) > estimate.rows,
        }
    }

    /// An index of the given shape with at least the groups of `keys`, which are normalized.
    pub fn fetch(
        &mut self,
        context: &Context<'a>,
        id: RelationId,
        shape: &Shape,
        mut keys: Rows,
    ) -> Result<Arc<Index>> {
        if shape.keys.is_empty() || context.loaded[id].get().is_some() {
            return self.load(context, id)?.index(shape);
        }
        if let Some(known) = self.drop_answered(id, shape, &mut keys).filter(|_| keys.len == 0) {
            return Ok(known.index.clone());
        }
        if self.prefers_load(context, id, keys.len)
            || covers_domain(context, id, &shape.keys, keys.len)
            || self.load_if_cheaper(context, id)?
        {
            return self.load(context, id)?.index(shape);
        }
        let before = context.work.done();
        let found = self.nested(|loader| loader.rows_for(context, id, &shape.keys, &keys))?;
        if context.work.done() > before {
            let cost = self.costs.entry(id).or_default();
            (cost.requests, cost.work) = (cost.requests + 1, cost.work + context.work.done() - before);
        }
        match found {
            Some(found) => self.remember(context, id, shape, &keys, found),
            None => self.load(context, id)?.index(shape),
        }
    }

    /// Keys may narrow a rule's work little or not at all. So once requests have cost much, the whole relation is
    /// tried within the same again. Returns whether that came out.
    fn load_if_cheaper(&mut self, context: &Context<'a>, id: RelationId) -> Result<bool> {
        let is_due = |cost: &&mut Cost| cost.requests >= 4 && cost.work > (4 * cost.tried).max(1 << 16);
        let Some(cost) = self.costs.get_mut(&id).filter(is_due).filter(|_| context.plan.relations[id].needs.is_empty())
        else {
            return Ok(false);
        };
        cost.tried = cost.work;
        let loaded = context.work.within(cost.work, || self.load(context, id));
        // The whole may be endless where the keys asked for are not; any other reason to stop comes up again here.
        context.spend(0).map(|()| matches!(loaded, Ok(Some(_))))
    }

    /// Answers `keys` ahead of a [`Loader::fetch`], if the rules can within `allowed` rows. Returns whether they could.
    pub fn try_ahead(
        &mut self,
        context: &Context<'a>,
        id: RelationId,
        shape: &Shape,
        mut keys: Rows,
        allowed: usize,
    ) -> Result<bool> {
        self.drop_answered(id, shape, &mut keys);
        for task in context.plan.for_keys(id, &shape.keys).iter() {
            if let Some(found) = self.nested(|loader| loader.attempt(context, task, &keys, allowed))? {
                return self.remember(context, id, shape, &keys, found).map(|_| true);
            }
        }
        Ok(false)
    }

    fn drop_answered(&self, id: RelationId, shape: &Shape, keys: &mut Rows) -> Option<&Answers<'a>> {
        let known = self.answers.get(&id)?.iter().find(|answers| answers.shape == *shape)?;
        let groups = known.index.groups(&select(keys, &Vec::from_iter(0..shape.keys.len())), keys.len);
        *keys = keys.select(&positions(keys.len, |row| groups[row] == NONE));
        Some(known)
    }

    fn remember(
        &mut self,
        context: &Context<'a>,
        id: RelationId,
        shape: &Shape,
        keys: &Rows,
        found: Vec<Arc<Rows>>,
    ) -> Result<Arc<Index>> {
        let window = context.window(context.plan.relations[id].reach);
        let found: Vec<_> = found.into_iter().map(|rows| within(rows, window)).collect();
        let found = sorted(&found, &shape.columns(), shape.timed, context.guard)?;
        let all = self.answers.entry(id).or_default();
        let at = all.iter().position(|answers| answers.shape == *shape).unwrap_or_else(|| {
            let (index, charge) = (Arc::new(Index::empty(shape.values.len())), context.guard.no_charge());
            all.push(Answers { shape: shape.clone(), index, keys: 0, rows: 0, charge });
            all.len() - 1
        });
        let answers = &mut all[at];
        Arc::make_mut(&mut answers.index).extend(keys, &found);
        (answers.keys, answers.rows) = (answers.keys + keys.len, answers.rows + found.len);
        answers.charge.set(answers.index.bytes())?;
        Ok(answers.index.clone())
    }

    /// At least the rows with one of `keys` in `columns`; or `None` if that would cost as much as all of them.
    fn rows_for(
        &mut self,
        context: &Context<'a>,
        id: RelationId,
        columns: &[usize],
        keys: &Rows,
    ) -> Result<Option<Vec<Arc<Rows>>>> {
        let relation = &context.plan.relations[id];
        let rows = match &relation.definition {
            Definition::Stored(stored) => {
                let window = context.window(relation.reach);
                context.intern(|dictionary| self.source.probe(stored, columns, keys, window, dictionary))?
            }
            Definition::Aggregate { .. } => {
                aggregate::rows(context, self, id, &normalize(&[keys], &relation.needs, false, context.guard)?)?
            }
            Definition::Rules(_) => return self.race(context, id, columns, keys),
            Definition::Facts(_) => return Ok(None),
        };
        Ok(Some(vec![Arc::new(rows)]))
    }

    /// Runs the plan's ways to derive a relation for some keys in turn, each with an allowance of rows that grows,
    /// until one ends. Which way is short depends on the data: up a tree or down it, one walk or many.
    fn race(
        &mut self,
        context: &Context<'a>,
        id: RelationId,
        columns: &[usize],
        keys: &Rows,
    ) -> Result<Option<Vec<Arc<Rows>>>> {
        let tasks = context.plan.for_keys(id, columns);
        let first = match keys.len {
            _ if columns.len() == context.plan.relations[id].arity => FIRST_ALLOWANCE * keys.len,
            ..=FEW_KEYS => usize::MAX,
            _ => context.estimates[id].rows.saturating_mul(4).saturating_add(FIRST_ALLOWANCE * keys.len),
        };
        match &tasks[..] {
            [] => Ok(None),
            [only] => self.attempt(context, only, keys, usize::MAX),
            _ => self
                .in_turns(id, tasks.len(), first, |loader, at, allowed| {
                    loader.attempt(context, &tasks[at], keys, allowed)
                })
                .map(Some),
        }
    }

    /// Gives each of some ways to answer a request of `id` its turn, with an allowance that grows, until one ends.
    pub fn in_turns<T>(
        &mut self,
        id: RelationId,
        ways: usize,
        first: usize,
        mut attempt: impl FnMut(&mut Self, usize, usize) -> Result<Option<T>>,
    ) -> Result<T> {
        let (mut way, mut allowed) = (0, self.interrupted.remove(&id).map_or(first, |reached| reached.max(first)));
        loop {
            match attempt(self, way, allowed) {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => (way, allowed) = ((way + 1) % ways, allowed.saturating_mul(2)),
                Err(error) => {
                    self.interrupted.insert(id, allowed);
                    return Err(error);
                }
            }
        }
    }

    /// The task's answer for `keys`, unless it takes more than `allowed` rows.
    fn attempt(
        &mut self,
        context: &Context<'a>,
        task: &Task,
        keys: &Rows,
        allowed: usize,
    ) -> Result<Option<Vec<Arc<Rows>>>> {
        let seed = Relation::new(keys.columns.len(), vec![Arc::new(keys.clone())], context.guard)?;
        context.work.within(allowed, || fixpoint::run(context, self, task, Some(seed))?[Task::ANSWER].rows())
    }

    fn derive_stratum(&mut self, context: &Context<'a>, wanted: RelationId) -> Result<Arc<Relation<'a>>> {
        let plan = context.plan;
        let (stratum, window) = (plan.relations[wanted].stratum, context.window(plan.relations[wanted].reach));
        let members = self.nested(|loader| fixpoint::run(context, loader, plan.in_full(stratum), None))?;
        for (&id, mut member) in plan.strata[stratum].iter().zip(members) {
            if member.timed && window.is_instant() {
                let chunks = Vec::from_iter(member.rows()?.into_iter().map(|chunk| within(chunk, window)));
                member = Relation::new(plan.relations[id].arity, chunks, context.guard)?;
            }
            self.keep(context, id, member);
        }
        self.load(context, wanted)
    }

    fn keep(&mut self, context: &Context<'a>, id: RelationId, relation: Arc<Relation<'a>>) -> Arc<Relation<'a>> {
        self.answers.remove(&id);
        context.loaded[id].get_or_init(|| relation).clone()
    }

    fn nested<T>(&mut self, request: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = stack::with_room(self.depth, || request(self));
        self.depth -= 1;
        result
    }
}

/// Whether `keys` are most of the values that one column of a derived relation can have, so that they narrow little.
fn covers_domain(context: &Context, id: RelationId, columns: &[usize], keys: usize) -> bool {
    let relation = &context.plan.relations[id];
    let can_load = keys >= FEWEST_KEYS_FOR_FULL && relation.needs.is_empty() && !relation.rules().is_empty();
    matches!(columns, &[column] if can_load && context.domain(id, column, &mut Vec::new()) < 2.0 * keys as f64)
}

/// The rows that hold somewhere in `window`, and without their intervals if that is one instant.
pub(crate) fn within(rows: Arc<Rows>, window: Interval) -> Arc<Rows> {
    let Some(spans) = rows.spans.as_ref().filter(|_| window != Interval::ALWAYS) else { return rows };
    let mut rows = match spans.iter().all(|span| span.overlaps(window)) {
        true => rows,
        false => Arc::new(rows.select(&positions(rows.len, |row| spans[row].overlaps(window)))),
    };
    if window.is_instant() {
        Arc::make_mut(&mut rows).spans = None;
    }
    rows
}
