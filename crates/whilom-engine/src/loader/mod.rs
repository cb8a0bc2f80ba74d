//! Meets demand: reads a relation from the source or derives it, whole or for some keys.

mod answers;
mod correlated;
mod groups;
mod narrowest;
mod proofs;
mod race;
mod release;
mod seek;
mod shared_values;
mod slices;

use std::sync::Arc;

use whilom_core::{Interval, Result, Rows};
use whilom_plan::{Definition, RelationId, Trace};

use crate::context::Context;
use crate::data::index::{Index, IndexSpec};
use crate::data::positions;
use crate::data::relation::Relation;
use crate::demand::{Demand, Request};
use crate::source::Source;
use crate::stage::Probe;
use crate::{exec, stack, summaries};
use answers::Answers;
use race::Race;

/// Answers requests by key while the keys are few, and loads the whole relation once that is cheaper.
///
/// It keeps every answer. If `boss` is asked for `{ann, bob}` and later for `{bob, eve}`, only `eve` is looked up.
pub(crate) struct Loader<'l, 'a> {
    context: &'l Context<'a>,
    source: &'l mut dyn Source,
    /// For each relation that was asked for keys, the answers so far.
    answers: foldhash::HashMap<RelationId, Vec<Answers<'a>>>,
    /// For each stratum of rules that was asked for keys, the ways in which it is being derived.
    races: foldhash::HashMap<usize, Race<'a>>,
    /// For each stratum whose tuples are checked by looking for their proofs, what is known so far.
    proofs: foldhash::HashMap<usize, Box<proofs::Proofs<'a>>>,
    /// The work that went into the strata that are now loaded.
    work_in_loads: usize,
    /// The budget that [`Demand::cheapest`] had reached for a relation when an outer attempt ran out of its own. It
    /// resumes from there, since starting afresh would double the work with every layer of rules.
    interrupted: foldhash::HashMap<RelationId, usize>,
    compared: correlated::Compared<'a>,
    /// The aggregates that have had their one chance to go by slices.
    sliced: foldhash::HashSet<RelationId>,
    /// The memory that the call held when indexes were last freed.
    held_at_release: usize,
    /// How many requests are under way, each inside the last.
    depth: usize,
}

/// What a request brought.
struct Found {
    /// The keys that it answers, if those are not just the request's own.
    keys: Option<Rows>,
    /// At least the rows that have them.
    rows: Vec<Arc<Rows>>,
}

impl<'a> Demand<'a> for Loader<'_, 'a> {
    fn load(&mut self, id: RelationId) -> Result<Arc<Relation<'a>>> {
        let context = self.context;
        if let Some(loaded) = context.loaded[id].get() {
            return Ok(loaded.clone());
        }
        if self.has_choice_of_form(id) {
            return self.in_cheaper_form(id, 1, |loader| loader.load(id));
        }
        let relation = &context.plan.relations[id];
        let window = context.window(relation.reach);
        let sought = context.ranges.get(&id).filter(|range| range.is_sought);
        let rows = match &relation.definition {
            Definition::Stored(stored) if let Some(range) = sought => Arc::new(context.intern(|dictionary| {
                context.env.tuning.note("range sought");
                self.source.seek(stored, &range.bounds, (&[], &Rows::unit()), window, dictionary)
            })?),
            _ if let Some(whole) = context.stand_in(id).or(self.bulk_in_turn(id)) => {
                return self.load(whole).map(|whole| self.keep(id, whole));
            }
            Definition::Stored(stored) => context.intern(|dictionary| self.source.scan(stored, window, dictionary))?,
            Definition::Facts(facts) => Arc::new(context.intern(|dictionary| {
                let mut rows = Rows::new(relation.arity, false);
                for (values, span) in facts.iter().filter(|(_, span)| !span.is_empty()) {
                    rows.push(values.iter().map(|value| dictionary.intern(value)), *span);
                }
                Ok(rows)
            })?),
            &Definition::Aggregate { input, .. } => Arc::new(self.nested(|loader| loader.all_groups(id, input))?),
            &Definition::Reduction(kind, input) => {
                Arc::new(exec::reduction(context, id, kind, &*self.nested(|loader| loader.load(input))?)?)
            }
            Definition::Rules(_) => return self.derive_stratum(relation.stratum).and_then(|()| self.load(id)),
        };
        let loaded = Relation::raw(relation.arity, vec![within(rows, window)], context.env)?;
        context.tracer.report(Some(id), &loaded)?;
        Ok(self.keep(id, loaded))
    }

    fn prefers_load(&self, id: RelationId, keys: usize) -> bool {
        let (context, tuning) = (self.context, self.context.env.tuning);
        let (relation, estimate) = (&context.plan.relations[id], context.estimates[id]);
        let total =
            |count: fn(&Answers) -> usize| self.answers.get(&id).into_iter().flatten().map(count).sum::<usize>();
        let (asked, found) = (total(|answers| answers.keys), total(|answers| answers.rows));
        let keys = keys.saturating_add(asked);
        let rows_per_key = if asked >= tuning.load_from_keys { found / asked } else { 0 };
        let probe_cost = tuning.probe_cost + tuning.probed_row_cost * rows_per_key;
        match relation.definition {
            _ if !relation.needs.is_empty() => false,
            _ if !estimate.indexed || !context.settings.demand => true,
            _ if context.stand_in(id).is_some_and(|whole| context.loaded[whole].get().is_some()) => true,
            _ if relation.trace != Trace::Off => false,
            Definition::Stored(_) => keys > 1 && keys.saturating_mul(probe_cost) > estimate.rows,
            _ if keys < tuning.load_from_keys => false,
            // A recursion's estimate counts its growth, and may still be far too low.
            _ if context.is_recursive(id) => keys > estimate.rows,
            _ => {
                let starts = total(|answers| answers.requests).saturating_mul(tuning.request_start_cost);
                keys.saturating_mul(tuning.request_cost).saturating_add(starts) > estimate.rows
            }
        }
    }

    fn fetch(&mut self, mut request: Request) -> Result<Arc<Index>> {
        let (context, Request { id, index: spec, .. }) = (self.context, &request);
        let (id, spec) = (*id, *spec);
        if spec.keys.is_empty() || context.loaded[id].get().is_some() {
            return self.load(id)?.index(spec);
        }
        if self.has_choice_of_form(id) {
            return self.in_cheaper_form(id, request.keys.len, |loader| loader.fetch(request.clone()));
        }
        if let Some(index) = self.fetch_correlated(&mut request)? {
            return Ok(index);
        }
        if let Some(index) = self.fetch_by_one_column(&request)? {
            return Ok(index);
        }
        if let Some(known) = self.drop_answered(&mut request)?.filter(|_| request.keys.len == 0) {
            return Ok(known);
        }
        if let Some(found) = self.subsumed(&request)? {
            return self.remember(request, found);
        }
        if self.prefers_load(id, request.keys.len) || self.covers_domain(&request) {
            return self.load(id)?.index(spec);
        }
        match self.rows_for(&request)? {
            // A shared run tells of each key just once, so it is of no use after an answer is lost.
            Some(found) => self
                .remember(request, found)
                .inspect_err(|_| _ = self.races.remove(&context.plan.relations[id].stratum)),
            None => self.load(id)?.index(spec),
        }
    }

    fn seek(&mut self, probe: &Probe, input: &[&Rows]) -> Result<Option<Arc<Index>>> {
        self.seek_matches(probe, input)
    }

    /// Tries each in turn, doubling the work budget each time, until one finishes. That costs a small multiple of the
    /// cheapest, whichever it is.
    fn cheapest(&mut self, requests: &[Request], rows: usize) -> Result<usize> {
        let (id, work, tuning) = (requests[0].id, &self.context.work, self.context.env.tuning);
        if !self.context.is_recursive(id) {
            return self.narrowest(requests);
        }
        tuning.note("requests interleaved");
        let resumed = self.interrupted.remove(&id).inspect(|_| tuning.note("interleaving resumed"));
        let (mut at, mut budget) = (0, resumed.unwrap_or(0).max(tuning.budget_per_key * rows));
        loop {
            let index = work.within(budget, || self.fetch(requests[at].clone()));
            if index.inspect_err(|_| _ = self.interrupted.insert(id, budget))?.is_some() {
                return Ok(at);
            }
            (at, budget) = ((at + 1) % requests.len(), budget.saturating_mul(2));
            tuning.note("request over its budget");
        }
    }
}

impl<'l, 'a> Loader<'l, 'a> {
    pub fn new(context: &'l Context<'a>, source: &'l mut dyn Source) -> Self {
        let (answers, races, proofs, interrupted, compared, sliced) = Default::default();
        let (work_in_loads, held_at_release, depth) = (0, 0, 0);
        Self {
            context,
            source,
            answers,
            races,
            proofs,
            work_in_loads,
            interrupted,
            compared,
            sliced,
            held_at_release,
            depth,
        }
    }

    /// Whether the keys are most of the values that a derived relation's column can have, and so narrow little. That
    /// says nothing of a recursion, whose other keys may have nearly all its tuples.
    #[inline(never)]
    fn covers_domain(&self, Request { id, index, keys }: &Request) -> bool {
        let (context, relation) = (self.context, &self.context.plan.relations[*id]);
        let can_load = relation.needs.is_empty() && !relation.rules().is_empty();
        let covers = |column| context.domain(*id, column, &mut Vec::new()) < 2.0 * keys.len as f64;
        let has_many = can_load && keys.len >= context.env.tuning.load_from_keys && !context.is_recursive(*id);
        has_many && matches!(index.keys[..], [only] if covers(only))
    }

    /// At least the rows that have the request's keys; or `None` if finding them would cost as much as all rows.
    fn rows_for(&mut self, request @ &Request { id, index, ref keys }: &Request) -> Result<Option<Found>> {
        let (context, relation) = (self.context, &self.context.plan.relations[id]);
        let rows = match &relation.definition {
            Definition::Stored(stored) => {
                context.env.tuning.note("source probed");
                let window = context.window(relation.reach);
                let bounds = context.ranges.get(&id).map_or(&[][..], |range| &range.bounds);
                context
                    .intern(|dictionary| self.source.seek(stored, bounds, (&index.keys, keys), window, dictionary))?
            }
            &Definition::Aggregate { input, .. } => match self.nested(|loader| loader.some_groups(request, input))? {
                Some(rows) => rows,
                None => return Ok(None),
            },
            Definition::Rules(_)
                if let Some(proved) = context.plan.proved_for(id).filter(|_| index.keys.len() == relation.arity) =>
            {
                return self.prove(request, proved).map(Some);
            }
            Definition::Rules(_) => return self.derive_for(request),
            Definition::Facts(_) | Definition::Reduction(..) => return Ok(None),
        };
        Ok(Some(Found { keys: None, rows: vec![Arc::new(rows)] }))
    }

    #[inline(never)]
    fn aggregate(&mut self, id: RelationId, input: RelationId, mut keys: Rows) -> Result<Rows> {
        let mut known = match summaries::take_known(self.context, self.source, id, &mut keys)? {
            None => self.aggregate_slices(id, input, &mut keys)?,
            known => known,
        };
        if let Some(known) = known.take_if(|_| keys.len == 0) {
            return Ok(known);
        }
        let (width, before) = (keys.columns.len(), self.context.work.done());
        let spec = IndexSpec::new(0..width, width..self.context.plan.relations[input].arity);
        let index = self.fetch(Request { id: input, index: &spec, keys: keys.clone() })?;
        summaries::tell_costs(self.context, self.source, id, (&keys, &index), self.context.work.done() - before);
        let mut rows = exec::aggregate(self.context, id, &keys, &index)?;
        known.iter().for_each(|known| rows.append(known));
        Ok(rows)
    }

    fn keep(&mut self, id: RelationId, relation: Arc<Relation<'a>>) -> Arc<Relation<'a>> {
        self.answers.remove(&id).inspect(|_| self.context.env.tuning.note("loaded after requests"));
        self.context.loaded[id].get_or_init(|| relation).clone()
    }

    fn nested<T>(&mut self, request: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = stack::with_room(self.depth, || request(self));
        self.depth -= 1;
        result
    }
}

/// The rows that hold somewhere in `window`, and without their intervals if that is one instant.
fn within(rows: Arc<Rows>, window: Interval) -> Arc<Rows> {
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
