//! A source that answers for the groups that have summaries, and notes which others should have one.

use std::sync::Arc;

use whilom_core::{Bound, Dictionary, Duration, ExactSum, Guard, Interval, Result, Rows, Value};
use whilom_engine::{Description, Source};
use whilom_lang::checked::Aggregation;
use whilom_plan::{Definition, Plan, RelationId, Stored};
use whilom_store::{Part, Piece, Selection, Writer};

use super::{Kept, Summaries, lists_groups, values};
use crate::call::state::describe;

pub(crate) struct Summarizing<'r> {
    summaries: &'r mut Summaries,
    /// It has the summaries of the state after the change, and those of the state before.
    writer: &'r Writer<'r>,
    source: &'r mut dyn Source,
    plan: &'r Plan,
    guard: &'r Guard,
    /// The aggregate that the engine is asking about, and whether in the state before.
    asked: (usize, bool),
    /// Whether that has a row only while its group has a member.
    is_grouping: bool,
}

impl<'r> Summarizing<'r> {
    pub fn new(
        (summaries, writer): (&'r mut Summaries, &'r Writer<'r>),
        source: &'r mut dyn Source,
        plan: &'r Plan,
        guard: &'r Guard,
    ) -> Self {
        Self { summaries, writer, source, plan, guard, asked: (0, false), is_grouping: false }
    }
}

fn listed(groups: &Stored) -> Selection<'_> {
    Selection { relation: &groups.name, arity: groups.arity, part: Part::Beliefs, window: Interval::ALWAYS, uses: &[] }
}

impl Source for Summarizing<'_> {
    fn describe(&mut self, relation: &Stored) -> Result<Description> {
        match &self.summaries.wanted {
            _ if !lists_groups(&relation.name) => self.source.describe(relation),
            Some(wanted) => Ok(Description { rows: wanted.len, timed: false, indexed: false }),
            None => describe(self.writer.before(), &relation.name, Part::Beliefs),
        }
    }

    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>> {
        match &self.summaries.wanted {
            _ if !lists_groups(&relation.name) => self.source.scan(relation, window, dictionary),
            Some(wanted) => Ok(wanted.clone()),
            None => self.writer.before().scan(listed(relation), dictionary, self.guard).map(Arc::new),
        }
    }

    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        self.seek(relation, &[], (columns, keys), window, dictionary)
    }

    fn rows_within(&mut self, relation: &Stored, bounds: &[(usize, Bound)]) -> Result<Option<usize>> {
        if lists_groups(&relation.name) { Ok(None) } else { self.source.rows_within(relation, bounds) }
    }

    fn seek(
        &mut self,
        relation: &Stored,
        bounds: &[(usize, Bound)],
        (columns, keys): (&[usize], &Rows),
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        match lists_groups(&relation.name) {
            true => self.writer.before().probe(listed(relation), columns, keys, dictionary, self.guard),
            false => self.source.seek(relation, bounds, (columns, keys), window, dictionary),
        }
    }

    fn counts_rows(&self) -> bool {
        self.source.counts_rows()
    }

    fn has_few_rows(
        &mut self,
        relation: &Stored,
        values: (usize, &Rows),
        most: usize,
        dictionary: &Dictionary,
    ) -> Result<bool> {
        Ok(!lists_groups(&relation.name) && self.source.has_few_rows(relation, values, most, dictionary)?)
    }

    fn summaries(&mut self, plan: &Plan, id: RelationId) -> Option<&mut dyn whilom_engine::Summaries> {
        let (relation, aggregates) = (&plan.relations[id], &self.summaries.aggregates);
        let Definition::Aggregate { function, place, site: Some(site), is_grouping, .. } = &relation.definition else {
            return None;
        };
        // The engine also runs plans of its own, about failures, whose sites do not tell the two states apart.
        let at = aggregates.at(place).filter(|_| std::ptr::eq(plan, self.plan))?;
        (self.asked, self.is_grouping) = ((at, site.is_before_change()), *is_grouping);
        let is_as_written = (aggregates.all[at].function, aggregates.all[at].keys + 1) == (*function, relation.arity);
        is_as_written.then_some(self as _)
    }
}

impl whilom_engine::Summaries for Summarizing<'_> {
    fn take(&mut self, keys: &mut Rows, window: Interval, dictionary: &mut Dictionary) -> Result<Rows> {
        let (Summaries { aggregates, kept, unasked, .. }, (at, is_before)) = (&mut *self.summaries, self.asked);
        let (aggregate, mut known, mut unknown) =
            (&aggregates.all[at], Rows::new(keys.columns.len() + 1, false), Vec::new());
        // Any other plan may have narrowed the aggregate's rows, or its groups.
        let follows_change = || self.plan.relations.iter().any(|relation| relation.is_change);
        if !(kept[at] == Kept::Fresh || (kept[at] == Kept::Stale && is_before)) || !follows_change() {
            return Ok(known);
        }
        for row in 0..keys.len {
            let key: smallvec::SmallVec<[_; 4]> = keys.tuple(row).collect();
            let pieces = match is_before {
                true => self.writer.before().summary(&aggregate.name, &values(&key, dictionary), window, self.guard)?,
                false => self.writer.summary(&aggregate.name, &values(&key, dictionary), window)?,
            };
            let Some(results) = pieces.and_then(|pieces| results(aggregate.function, self.is_grouping, pieces)) else {
                unknown.push(row as u32);
                continue;
            };
            results
                .iter()
                .for_each(|(value, span)| known.push(key.iter().copied().chain([dictionary.intern(value)]), *span));
            unasked.get_mut(&at).map(|unasked| unasked.remove(&key));
        }
        *keys = keys.select(&unknown);
        Ok(known)
    }

    fn hear(&mut self, keys: &Rows, costs: &[usize], window: Interval) {
        let (Summaries { aggregates, candidates, threshold, looks_further, .. }, at) =
            (&mut *self.summaries, self.asked.0);
        let takes_all = *looks_further && window != Interval::ALWAYS && !aggregates.all[at].is_open;
        for (row, &cost) in costs.iter().enumerate().filter(|(_, cost)| takes_all || **cost >= *threshold) {
            // The goal for a group's rows joins its keys, which would leave out `null`.
            if keys.tuple(row).all(|code| code != Dictionary::NULL) {
                let known = candidates.entry(at).or_default().entry(keys.tuple(row).collect()).or_default();
                *known = cost.max(*known);
            }
        }
    }
}

/// An aggregate's values, and when it has each, from the first of a summary's pieces to the last, and in the gaps
/// around them. `None` if a mean is no number.
fn results(function: Aggregation, is_grouping: bool, pieces: Vec<Piece>) -> Option<Vec<(Value, Interval)>> {
    let gaps = Interval::ALWAYS.gaps(pieces.iter().map(|piece| piece.span));
    let of_nothing = match function {
        _ if is_grouping => None,
        Aggregation::Count | Aggregation::Sum => Some(Value::Int(0)),
        _ => Value::list([]).ok().filter(|_| function.gives_list()),
    };
    let mut results = Vec::from_iter(gaps.filter_map(|gap| Some((of_nothing.clone()?, gap))));
    for Piece { span, count, value } in pieces {
        let result = match (function, value) {
            (Aggregation::Count, _) => Value::Int(count),
            (Aggregation::Mean, Value::Duration(total)) => {
                Value::Duration(Duration(total.0.checked_div_euclid(count)?))
            }
            (Aggregation::Mean, total) if count > 1 => {
                let mut sum = ExactSum::default();
                sum.add(&total, 1);
                sum.mean(count)?
            }
            (_, value) => value,
        };
        results.push((result, span));
    }
    Some(results)
}
