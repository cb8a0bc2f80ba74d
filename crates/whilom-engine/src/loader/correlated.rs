//! Requests to a formula that compares its rows with values from outside, such as `not (r(K, U), U > T)`.
//!
//! Its keys share their rows, so deriving it key by key can pair every key with every row. Three things prevent that. A
//! request says when each key is wanted. Many keys go to the [bulk](whilom_plan::Relation::bulk) form of the rules, in
//! which the comparisons read one atom. And an aggregate over such an atom is [folded](exec::fold).

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Charge, Duration, Interval, Result, Rows, Shift};
use whilom_plan::{Aggregation, Condition, Definition, RelationId, Rule};

use super::{Loader, within};
use crate::context::Context;
use crate::data::index::{Index, IndexSpec};
use crate::data::map_spans;
use crate::data::sort::{normalize_all, sorted};
use crate::demand::{Demand, Request};
use crate::exec::{self, Branch, distinct_keys};
use crate::planner::{are_disjoint, plan_fold};

/// What is kept of the requests that come with comparisons.
#[derive(Default)]
pub(super) struct Compared<'a> {
    /// For each relation, how many rows it was asked about.
    rows: HashMap<RelationId, usize>,
    /// For each relation, the charge for its latest answer that serves just one request.
    charges: HashMap<RelationId, Charge<'a>>,
    /// For each relation whose two forms are taking turns, whether it is the turn of the bulk one.
    turns: HashMap<RelationId, bool>,
    /// For each relation whose forms have taken turns, whether the bulk one won last.
    winners: HashMap<RelationId, bool>,
}

impl Context<'_> {
    /// Whether a request to it should say at which instants each key is wanted.
    pub fn is_asked_in_time(&self, id: RelationId) -> bool {
        let derived =
            if let Definition::Aggregate { input, .. } = self.plan.relations[id].definition { input } else { id };
        self.estimates[id].timed && !self.plan.relations[derived].needs.is_empty()
    }
}

impl Loader<'_, '_> {
    /// Whether a relation has a bulk form, and its two forms are not yet taking turns.
    pub(super) fn has_choice_of_form(&self, id: RelationId) -> bool {
        self.context.plan.relations[id].bulk.is_some() && !self.compared.turns.contains_key(&id)
    }

    /// A relation's bulk form, unless it is the turn of the rules as written.
    pub(super) fn bulk_in_turn(&self, id: RelationId) -> Option<RelationId> {
        self.context.plan.relations[id].bulk.filter(|_| self.compared.turns.get(&id) != Some(&false))
    }

    /// The bulk form joins its atoms before any comparison narrows them, which may cost far more than the rules as
    /// written. So the two take turns at `attempt`, with a budget that doubles.
    #[inline(never)]
    pub(super) fn in_cheaper_form<T>(
        &mut self,
        id: RelationId,
        keys: usize,
        mut attempt: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (context, tuning) = (self.context, self.context.env.tuning);
        let for_inputs = context.input_rows(id).saturating_mul(tuning.recursion_growth);
        let mut budget = for_inputs.saturating_add(tuning.budget_per_key.saturating_mul(keys)).max(1);
        let first = self.compared.winners.get(&id).copied().unwrap_or(true);
        loop {
            for is_bulk in [first, !first] {
                self.compared.turns.insert(id, is_bulk);
                let found = context.work.within(budget, || attempt(self));
                self.compared.turns.remove(&id);
                if let Some(found) = found? {
                    self.compared.winners.insert(id, is_bulk);
                    return Ok(found);
                }
            }
            budget = budget.saturating_mul(2);
        }
    }

    /// The answer to a request, unless it is one to look up and remember by its keys.
    #[inline(never)]
    pub(super) fn fetch_correlated(&mut self, request: &mut Request) -> Result<Option<Arc<Index>>> {
        let (context, relation) = (self.context, &self.context.plan.relations[request.id]);
        if let Some(bulk) = self.bulk_in_turn(request.id) {
            // With a column left free, one key may stand for many rows.
            let is_open = relation.needs.is_empty() && request.index.keys.len() < relation.arity;
            if is_open || !self.are_few(request.id, request.keys.len) {
                context.env.tuning.note("rules for many keys");
                return self.fetch(Request { id: bulk, ..request.clone() }).map(Some);
            }
        }
        if request.keys.spans.is_none() {
            return Ok(None);
        }
        if let Some(shift) = instants_read(relation.rules()) {
            request.keys = normalize_all(&[map_spans(&request.keys, |span| shift.apply(span))], context.env)?;
        }
        let window = context.window(relation.reach);
        if request.keys.spans.iter().flatten().all(|span| span.covers(window)) {
            request.keys = Rows { spans: None, ..hulls(&request.keys) };
            return Ok(None);
        }
        context.env.tuning.note("keys asked in time");
        let found = self.rows_in_time(request)?;
        self.index_once(request.id, request.index, found).map(Some)
    }

    /// A key with many intervals is joined once for each, which is a loss unless they rule out many rows. So that is
    /// interleaved with asking for each key once, over the hull of its intervals.
    fn rows_in_time(&mut self, request: &Request) -> Result<Vec<Arc<Rows>>> {
        let (context, once) = (self.context, Request { keys: hulls(&request.keys), ..*request });
        let has_choice = request.keys.len > 2 * once.keys.len && !context.plan.relations[request.id].rules().is_empty();
        let mut budget = if has_choice { context.env.tuning.budget_per_key * request.keys.len } else { usize::MAX };
        loop {
            for request in [request, &once] {
                if let Some(found) = context.work.within(budget, || self.rows_for(request))? {
                    let Some(found) = found else { unreachable!("a formula is never derived whole") };
                    return Ok(found.rows);
                }
            }
            budget = budget.saturating_mul(2);
        }
    }

    /// Indexes rows that are not kept for a later request.
    pub(super) fn index_once(&mut self, id: RelationId, spec: &IndexSpec, found: Vec<Arc<Rows>>) -> Result<Arc<Index>> {
        let (env, relation) = (self.context.env, &self.context.plan.relations[id]);
        let none = found.is_empty().then(|| Arc::new(Rows::new(relation.arity, false)));
        let found = found.into_iter().chain(none).map(|rows| within(rows, self.context.window(relation.reach)));
        let rows = sorted(&Vec::from_iter(found), &spec.columns(), spec.timed, env)?;
        let index = Index::new(rows, spec.keys.len(), env.tuning);
        self.compared.charges.entry(id).or_insert_with(|| env.guard.no_charge()).set(index.bytes())?;
        Ok(Arc::new(index))
    }

    /// Notes that a relation is asked about more rows, and returns whether they are still few in all.
    pub(super) fn are_few(&mut self, id: RelationId, rows: usize) -> bool {
        let asked = self.compared.rows.entry(id).or_default();
        *asked = asked.saturating_add(rows);
        *asked <= self.context.env.tuning.few_compared_rows
    }

    /// The aggregate `id` of each of `keys`: by a fold where that can be done, and else from all of its input.
    pub(super) fn fold_or_aggregate(&mut self, id: RelationId, input: RelationId, keys: Rows) -> Result<Rows> {
        if self.has_choice_of_form(input) {
            return self.in_cheaper_form(input, keys.len, |loader| loader.fold_or_aggregate(id, input, keys.clone()));
        }
        let is_correlated = !self.context.plan.relations[input].needs.is_empty();
        let are_few = !is_correlated || self.are_few(id, keys.len);
        // The source may have a summary of each group, which it keeps for all time.
        if are_few && self.source.summaries(self.context.plan, id).is_some() {
            let keys = if keys.spans.is_some() { Rows { spans: None, ..hulls(&keys) } } else { keys };
            return self.aggregate(id, input, keys);
        }
        let Some(branches) = self.branches(id, input, &keys, are_few)? else { return self.aggregate(id, input, keys) };
        let (mut rows, refused) = exec::fold(self.context, id, &keys, &branches)?;
        drop(branches);
        if !refused.is_empty() {
            self.context.env.tuning.note("fold refused");
            rows.append(&self.aggregate(id, input, keys.select(&refused))?);
        }
        Ok(rows)
    }

    /// The rules of an aggregate's input, each with the rows that it reads, if they can be folded.
    fn branches(
        &mut self,
        id: RelationId,
        input: RelationId,
        keys: &Rows,
        are_few: bool,
    ) -> Result<Option<Vec<Branch>>> {
        let (context, relations) = (self.context, &self.context.plan.relations);
        let Definition::Aggregate { function, .. } = relations[id].definition else { return Ok(None) };
        let (written, is_extreme) = (relations[input].rules(), matches!(function, Aggregation::Min | Aggregation::Max));
        // With nothing from outside, a fold only helps to seek the nearest row to a fixed value.
        let compares = |rule: &Rule| {
            rule.body.iter().any(|own| matches!(own.condition, Condition::Compare(..)) && own.condition.can_fail())
        };
        let may_pay = !relations[input].needs.is_empty() || is_extreme && keys.len == 1 && written.iter().any(compares);
        if !may_pay || function.is_ranked() || !(is_extreme || are_disjoint(written)) {
            return Ok(None);
        }
        let rules = self.bulk_in_turn(input).filter(|_| !are_few).map_or(written, |bulk| relations[bulk].rules());
        let planned = rules.iter().map(|rule| plan_fold(rule, keys.columns.len(), function, &context.constants));
        let Some(mut planned) = planned.collect::<Option<Vec<_>>>() else { return Ok(None) };
        planned.dedup_by(|own, before| is_extreme && own == before);
        let mut branches = Vec::new();
        for (probe, value) in planned {
            let Some(read) = probe.relation.id() else { return Ok(None) };
            let index = match self.seek_matches(&probe, &[keys])? {
                Some(index) => index,
                None if relations[input].needs.is_empty() => return Ok(None),
                None => {
                    let keys = distinct_keys(&[keys], &probe.keys, false, context.env)?;
                    self.fetch(Request { id: read, index: &probe.index, keys })?
                }
            };
            branches.push(Branch { probe, value, index });
        }
        Ok(Some(branches))
    }
}

/// The shift from the instants at which some rules conclude to those that they read, if there is one.
fn instants_read(rules: &[Rule]) -> Option<Shift> {
    let reads = rules.iter().filter_map(|rule| rule.shift).map(Shift::reads);
    let (low, high) = reads.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    Some(Shift::Spread(low.min(Duration::ZERO), high.max(Duration::ZERO)))
}

/// Each tuple of some normalized rows once, with the hull of its intervals.
fn hulls(rows: &Rows) -> Rows {
    let (mut all, mut start) = (Rows::new(rows.columns.len(), true), 0);
    for row in (0..rows.len).filter(|&row| row + 1 == rows.len || rows.tuple(row).ne(rows.tuple(row + 1))) {
        all.push(rows.tuple(row), Interval::new(rows.span(start).from, rows.span(row).to));
        start = row + 1;
    }
    all
}
