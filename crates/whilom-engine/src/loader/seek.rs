//! Passes the comparisons of a few rows on to the source, so that it reads a range and not all the rows of a key.

use std::sync::Arc;

use whilom_core::{Bound, Comparison, Duration, Function, Result, Rows, Value};
use whilom_plan::{Definition, RelationId, Stored, Trace};

use super::Loader;
use crate::data::index::Index;
use crate::exec::{Limit, distinct_keys, limits, passes};
use crate::search::{Domain, Search, Wanted};
use crate::stage::{Calculation, Operand, Probe};

/// The widths of the windows in which to look for the nearest row. In milliseconds, they go up to half a year.
const WIDTHS: [i64; 6] = [1 << 4, 1 << 10, 1 << 16, 1 << 22, 1 << 28, 1 << 34];

type Bounds = Vec<(usize, Bound)>;

/// A search of a stored relation, for some keys.
struct Seek<'s> {
    id: RelationId,
    stored: &'s Stored,
    probe: &'s Probe,
    search: &'s Search,
    keys: Rows,
}

impl Loader<'_, '_> {
    /// See [`Demand::seek`](crate::demand::Demand::seek).
    #[inline(never)]
    pub(super) fn seek_matches(&mut self, probe: &Probe, input: &[&Rows]) -> Result<Option<Arc<Index>>> {
        let context = self.context;
        let Some((id, search)) = probe.relation.id().zip(probe.search.as_deref()) else { return Ok(None) };
        let (relation, rows) = (&context.plan.relations[id], input.iter().map(|rows| rows.len).sum());
        let Definition::Stored(stored) = &relation.definition else { return Ok(None) };
        let is_loaded = [id].into_iter().chain(context.stand_in(id)).any(|id| context.loaded[id].get().is_some());
        let can_seek = context.settings.demand && context.estimates[id].indexed && relation.trace == Trace::Off;
        if is_loaded || !can_seek || relation.is_change || !self.are_few(id, rows) {
            return Ok(None);
        }
        let values = context.values();
        let each = input.iter().flat_map(|rows| (0..rows.len).map(|row| limits(search, &rows.columns, row, &values)));
        let Some(each) = each.collect::<Option<Vec<_>>>() else { return Ok(None) };
        drop(values);
        let seek = Seek { id, stored, probe, search, keys: distinct_keys(input, &probe.keys, false, context.env)? };
        let loosest = |test: usize| seek.loosest(each.iter().map(|limits| &limits[test]));
        let mut bounds = Vec::from_iter((0..search.tests.len()).filter_map(loosest));
        if bounds.is_empty() {
            return Ok(None);
        }
        bounds.extend(context.ranges.get(&id).into_iter().flat_map(|range| range.bounds.iter().cloned()));
        if let [limits] = &each[..]
            && let Some(nearest) = self.seek_nearest(&seek, limits, &bounds)?
        {
            return Ok(Some(nearest));
        }
        self.seek_within(&seek, &bounds)
    }

    /// `None` if there is no key, and the bounds leave so much that a scan costs less.
    fn seek_within(&mut self, seek: &Seek, bounds: &Bounds) -> Result<Option<Arc<Index>>> {
        let (context, spec) = (self.context, &seek.probe.index);
        if spec.keys.is_empty() && self.source.rows_within(seek.stored, bounds)?.is_none() {
            return Ok(None);
        }
        context.env.tuning.note("comparison sought");
        let (window, keys) = (context.window(context.plan.relations[seek.id].reach), (&spec.keys[..], &seek.keys));
        let rows = context.intern(|dictionary| self.source.seek(seek.stored, bounds, keys, window, dictionary))?;
        context.spend(rows.len)?;
        self.index_once(seek.id, spec, vec![Arc::new(rows)]).map(Some)
    }

    /// Where one witness will do, such as the last row before a time: looks next to the bound, in a window that widens
    /// until it has one.
    fn seek_nearest(&mut self, seek: &Seek, limits: &[Limit], bounds: &Bounds) -> Result<Option<Arc<Index>>> {
        let (context, search) = (self.context, seek.search);
        let (Wanted::Witness(extreme), [_]) = (search.order.wanted, &search.order.axes[..]) else { return Ok(None) };
        let start = limits.iter().find_map(|limit| {
            let goes_down = seek.loosest([limit].into_iter()).map(|_| is_upper(limit.test.how))?;
            extreme.is_none_or(|extreme| extreme.is_greatest == goes_down).then_some((limit, goes_down))
        });
        let Some(((start, goes_down), column)) = start.zip(seek.column(0)) else { return Ok(None) };
        if !self.has_many_rows(seek)? {
            return Ok(None);
        }
        let (step, how) = if goes_down {
            (Function::Subtract, Comparison::GreaterOrEqual)
        } else {
            (Function::Add, Comparison::LessOrEqual)
        };
        let window = context.window(context.plan.relations[seek.id].reach);
        for width in WIDTHS {
            let widths = [Value::Int(width), Value::Duration(Duration(width))];
            let Some(edge) = widths.into_iter().find_map(|by| step.apply(&[start.bound.clone(), by]).ok()) else {
                break;
            };
            let narrower = [&bounds[..], &[(column, Bound::Compare(how, edge.clone()))]].concat();
            // A source that ignores bounds would read all the rows of the key each time.
            if width == WIDTHS[0] && self.source.rows_within(seek.stored, &narrower)?.is_none() {
                break;
            }
            let Some(index) = self.seek_within(seek, &narrower)? else { break };
            let (values, mut has_witness) = (context.values(), false);
            let group = index.groups(&crate::data::borrowed(&seek.keys.columns), 1)[0];
            let Calculation::Operand(axis) = search.order.axes[0].value else { break };
            index.overlapping(index.run(group), window, |row, span| {
                has_witness |= span.covers(window)
                    && how.holds(&values.value(axis.code(index.values(), row)), &edge).unwrap_or(false)
                    && passes(search, limits, index.values(), row, &values) == Some(true);
            });
            if has_witness {
                context.env.tuning.note("nearest row sought");
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Whether the one key may have enough rows to repay several seeks.
    fn has_many_rows(&mut self, seek: &Seek) -> Result<bool> {
        let (context, least) = (self.context, self.context.env.tuning.widen_from);
        let whole = context.plan.relations[seek.id].narrowing.as_ref().map_or(seek.id, |narrowing| narrowing.whole);
        match seek.probe.index.keys.first() {
            _ if context.estimates[whole].rows < least => Ok(false),
            None => Ok(true),
            Some(&column) => {
                let key = context.values().value(seek.keys.columns[0][0]);
                let bounds = [Comparison::GreaterOrEqual, Comparison::LessOrEqual]
                    .map(|how| (column, Bound::Compare(how, key.clone())));
                Ok(self.source.rows_within(seek.stored, &bounds)?.is_none_or(|rows| rows >= least))
            }
        }
    }
}

impl Seek<'_> {
    /// The column of the relation that an axis is, if it is one.
    fn column(&self, axis: usize) -> Option<usize> {
        let Calculation::Operand(Operand::Column(value)) = self.search.order.axes[axis].value else { return None };
        Some(self.probe.index.values[value])
    }

    /// A bound that leaves all the rows that pass any of these limits, which are of one test.
    fn loosest<'l>(&self, limits: impl Iterator<Item = &'l Limit<'l>> + Clone) -> Option<(usize, Bound)> {
        let (first, values) = (limits.clone().next()?, limits.map(|limit| &limit.bound));
        // An end of `between` that is no integer is an error even outside the range, and so is one of Allen's relations
        // whose ends differ in type.
        let is_plain = first.test.offset.is_none()
            && !matches!(first.test.how, Comparison::Equal | Comparison::NotEqual)
            && first.test.domain != Domain::Ends
            && (first.test.domain != Domain::Integers || self.search.order.axes.len() == 1)
            && values.clone().all(|value| !value.is_null() && value.kind() == first.bound.kind());
        let value = if is_upper(first.test.how) { values.max() } else { values.min() };
        Some((self.column(first.test.axis)?, Bound::Compare(first.test.how, value.filter(|_| is_plain)?.clone())))
    }
}

fn is_upper(how: Comparison) -> bool {
    matches!(how, Comparison::Less | Comparison::LessOrEqual)
}
