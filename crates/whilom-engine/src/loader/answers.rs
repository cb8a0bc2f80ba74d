//! Keeps the answers to requests, so that no key is read or derived twice.

use std::sync::Arc;

use whilom_core::{Charge, Interval, Result, Rows};

use super::{Found, Loader, within};
use crate::data::index::{Index, IndexSpec};
use crate::data::sort::{normalize, sorted};
use crate::data::{NONE, borrowed, gather, positions};
use crate::demand::Request;

/// Earlier answers are forgotten before a request that has this many times their keys.
const OUTNUMBERED: usize = 8;

/// The answers to all requests for one index of a relation.
pub(super) struct Answers<'a> {
    spec: IndexSpec,
    /// Unless there is a `sole` request, it has a group for each key that was asked, even an empty one.
    index: Arc<Index>,
    /// The keys and the rows of a large first request. An index that can grow costs far more to make, and often no
    /// second request comes.
    sole: Option<(Rows, Arc<Rows>)>,
    pub requests: usize,
    pub keys: usize,
    pub rows: usize,
    charge: Charge<'a>,
}

impl<'a> Loader<'_, 'a> {
    /// Takes from the request the keys that were answered before, and returns the index of those answers.
    pub(super) fn drop_answered(&mut self, Request { id, index, keys }: &mut Request) -> Result<Option<Arc<Index>>> {
        let (context, tuning) = (self.context, self.context.env.tuning);
        let Some(all) = self.answers.get_mut(id) else { return Ok(None) };
        let Some(at) = all.iter().position(|answers| answers.spec == **index) else { return Ok(None) };
        // A recursion's shared run tells of each key just once.
        if keys.len >= tuning.sorted_answers_from.max(OUTNUMBERED * all[at].keys) && !context.is_recursive(*id) {
            all.remove(at);
            return Ok(None);
        }
        let known = &mut all[at];
        if let Some((keys, rows)) = known.sole.take() {
            tuning.note("sole answer indexed again");
            known.index = Arc::new(Index::empty(index.values.len(), tuning));
            Arc::make_mut(&mut known.index).extend(&keys, &rows);
            known.charge.set(known.index.bytes())?;
        }
        let groups = known.index.groups(&borrowed(&keys.columns), keys.len);
        *keys = keys.select(&positions(keys.len, |row| groups[row] == NONE));
        Ok(Some(known.index.clone()))
    }

    /// Adds the rows found for a request to the earlier answers, and returns the index of them all.
    pub(super) fn remember(&mut self, mut request: Request, found: Found) -> Result<Arc<Index>> {
        if let Some(keys) = found.keys {
            request.keys = keys;
            self.drop_answered(&mut request)?;
        }
        let Request { id, index: spec, keys } = request;
        let (env, window) = (self.context.env, self.context.window(self.context.plan.relations[id].reach));
        let found: Vec<_> = found.rows.into_iter().map(|rows| within(rows, window)).collect();
        let found = sorted(&found, &spec.columns(), spec.timed, env)?;
        let all = self.answers.entry(id).or_default();
        let at = all.iter().position(|answers| answers.spec == *spec).unwrap_or_else(|| {
            let (index, charge) = (Arc::new(Index::empty(spec.values.len(), env.tuning)), env.guard.no_charge());
            all.push(Answers { spec: spec.clone(), index, sole: None, requests: 0, keys: 0, rows: 0, charge });
            all.len() - 1
        });
        let answers = &mut all[at];
        (answers.keys, answers.rows) = (answers.keys + keys.len, answers.rows + found.len);
        answers.requests += 1;
        if answers.requests == 1 && keys.len >= env.tuning.sorted_answers_from && found.len > 0 {
            answers.index = Arc::new(Index::new(found.clone(), spec.keys.len(), env.tuning));
            answers.charge.set(answers.index.bytes() + keys.bytes() + found.bytes())?;
            answers.sole = Some((keys, found));
        } else {
            Arc::make_mut(&mut answers.index).extend(&keys, &found);
            answers.charge.set(answers.index.bytes())?;
        }
        Ok(answers.index.clone())
    }

    /// The rows for a request that earlier ones with fewer key columns subsume, as `p(1, _)` does `p(1, 2)`.
    pub(super) fn subsumed(&mut self, request: &Request) -> Result<Option<Found>> {
        let (context, Request { id, index: wanted, keys }) = (self.context, request);
        let subsumes = |own: &&IndexSpec| {
            own.keys.len() < wanted.keys.len()
                && (own.timed || !wanted.timed)
                && own.keys.iter().all(|column| wanted.keys.contains(column))
                && wanted.columns().iter().all(|column| own.columns().contains(column))
        };
        let mut specs = self.answers.get(id).into_iter().flatten().map(|answers| &answers.spec);
        let Some(spec) = specs.find(subsumes).filter(|_| context.is_recursive(*id)).cloned() else {
            return Ok(None);
        };
        let positions = spec.keys.iter().filter_map(|column| wanted.keys.iter().position(|own| own == column));
        let keys = normalize(&[keys], &Vec::from_iter(positions), false, context.env)?;
        let mut rest = Request { id: *id, index: &spec, keys: keys.clone() };
        let Some(index) = self.drop_answered(&mut rest)?.filter(|_| rest.keys.len == 0) else { return Ok(None) };
        let most = request.keys.len.saturating_mul(context.env.tuning.budget_per_key);
        let rows = self.copy_groups(&Request { keys, ..rest }, &index, most)?;
        Ok(rows.inspect(|_| context.env.tuning.note("request subsumed")).map(|rows| Found { keys: None, rows }))
    }

    /// The rows that the `index` of earlier answers has for a request, unless they are more than `most`. Copying a few
    /// long groups for each small request could cost more than finding its tuples.
    pub(super) fn copy_groups(&self, request: &Request, index: &Index, most: usize) -> Result<Option<Vec<Arc<Rows>>>> {
        let Request { id, index: spec, keys } = request;
        let groups = index.groups(&borrowed(&keys.columns), keys.len);
        let len: usize = groups.iter().map(|&group| index.run(group).len()).sum();
        if len > most {
            return Ok(None);
        }
        let (mut owners, mut members, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for (key, &group) in (0..).zip(&groups) {
            index.overlapping(index.run(group), Interval::ALWAYS, |row, span| {
                owners.push(key);
                members.push(row as u32);
                spans.extend(index.is_timed().then_some(span));
            });
        }
        let column = |column: usize| match spec.columns().iter().position(|&own| own == column) {
            Some(at) if at < spec.keys.len() => gather(&keys.columns[at], &owners).collect(),
            Some(at) => gather(&index.values()[at - spec.keys.len()], &members).collect(),
            None => vec![0; len],
        };
        let columns = (0..self.context.plan.relations[*id].arity).map(column).collect();
        let rows = Rows { len, columns, spans: index.is_timed().then_some(spans) };
        self.context.spend(len).map(|()| Some(vec![Arc::new(rows)]))
    }
}
