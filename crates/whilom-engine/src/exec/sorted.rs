//! The groups of an index that are searched often, each sorted by the axes of the search.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Charge, Comparison, Dictionary, Interval, Result, Time, Type, Value};

use super::aggregate::State;
use super::compute::calculate;
use super::limit::Limit;
use super::ordinals::{between, ordinal};
use crate::context::Context;
use crate::data::NONE;
use crate::data::index::Index;
use crate::data::kd_tree::{KdTree, Points, Region};
use crate::data::sort::sort_by;
use crate::search::{Axis, Domain, Order, Wanted};
use crate::tuning::Tuning;

/// The sorted groups of one evaluation. They last as long as their index, and so from round to round.
#[derive(Default)]
pub(crate) struct SortedGroups<'a>(Mutex<Vec<Searched<'a>>>);

/// One index in one order.
struct Searched<'a> {
    index: Weak<()>,
    order: Order,
    groups: HashMap<u32, Slot>,
    bytes: usize,
    charge: Charge<'a>,
}

#[derive(Default)]
struct Slot {
    asked: usize,
    /// The rows that were scanned for a sample of the times that it was asked.
    scanned: usize,
    sorted: Option<Arc<SortedGroup>>,
}

impl<'a> SortedGroups<'a> {
    /// Those of `groups` that are sorted. Each is asked about at the instants of its `span`.
    ///
    /// A group is sorted once its scans have cost as much as that will. So one that is short, or seldom asked, or has
    /// few rows that hold together, never is.
    pub(super) fn find(
        &self,
        context: &Context<'a>,
        (index, order): (&Index, &Order),
        groups: &[u32],
        span: impl Fn(usize) -> Interval,
    ) -> Result<HashMap<u32, Arc<SortedGroup>>> {
        let (tuning, mut found) = (context.env.tuning, HashMap::default());
        let (least, sample) =
            (tuning.sort_from * patience(order, tuning), tuning.scans_per_sort * patience(order, tuning));
        let mut long = groups.iter().enumerate().filter(|&(_, &group)| index.run(group).len() >= least).peekable();
        if long.peek().is_none() {
            return Ok(found);
        }
        let (mut all, identity) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), index.identity());
        all.retain(|searched| searched.index.strong_count() > 0);
        let at = all.iter().position(|own| own.index.ptr_eq(&identity) && own.order == *order).unwrap_or_else(|| {
            let (order, charge) = (order.clone(), context.env.guard.no_charge());
            all.push(Searched { index: identity, order, groups: HashMap::default(), bytes: 0, charge });
            all.len() - 1
        });
        let (searched, mut work) = (&mut all[at], 0);
        for (row, &group) in long {
            let (slot, run) = (searched.groups.entry(group).or_default(), index.run(group));
            slot.asked += 1;
            if slot.sorted.is_none() && slot.asked.is_multiple_of(sample) {
                let mut together = 0;
                index.overlapping(run.clone(), span(row), |_, _| together += 1);
                slot.scanned += if together >= least { together } else { 0 };
                if slot.scanned >= run.len() {
                    let sorted = slot.sorted.insert(Arc::new(SortedGroup::new(context, index, run.clone(), order)?));
                    (searched.bytes, work) = (searched.bytes + sorted.bytes(), work + run.len());
                    searched.charge.set(searched.bytes)?;
                }
            }
            if let Some(sorted) = &slot.sorted {
                found.entry(group).or_insert_with(|| sorted.clone());
            }
        }
        searched.charge.set(searched.bytes + searched.groups.capacity() * size_of::<(u32, Slot)>())?;
        context.spend(work).map(|()| found)
    }
}

/// A scan that lists its rows is cheaper than one whose rows are then merged, so a sort has more to repay.
fn patience(order: &Order, tuning: &Tuning) -> usize {
    if order.wanted == Wanted::All { tuning.listing_factor } else { 1 }
}

/// The rows of one group, as points whose coordinates are the ranks of their values on each axis.
///
/// A row with `null` on an ordered axis is left out, as it passes no test.
pub(super) struct SortedGroup {
    pub tree: KdTree,
    /// The rows on which a test may fail: an axis has no value there, or one of another type than most rows have.
    pub odd: Vec<(usize, Interval)>,
    /// For a [`Wanted::Total`], that of each node.
    pub totals: Vec<State>,
    axes: Vec<Ranks>,
    len: usize,
    /// The starts of all the rows, and their ends, each sorted. Empty if there is no time.
    times: [Vec<Time>; 2],
}

/// The distinct values of one axis. A value's rank is its position among them.
struct Ranks {
    /// Those of an ordered axis, ascending.
    sorted: Vec<Value>,
    /// The same as [`ordinal`]s, if each has one. They compare far more quickly.
    ordinals: Vec<i64>,
    /// Those of an axis that is only tested for equality.
    hashed: Numbered,
    /// For each rank and one more, how many rows have a lower one.
    below: Vec<u32>,
    text_bytes: usize,
}

/// Gives each distinct value a number. Integers have a table of their own, whose slots are a third of the size.
#[derive(Default)]
struct Numbered {
    integers: HashMap<i64, u32>,
    others: HashMap<Value, u32>,
}

impl Numbered {
    fn len(&self) -> usize {
        self.integers.len() + self.others.len()
    }

    fn add(&mut self, value: Value) -> u32 {
        let next = self.len() as u32;
        *match value {
            Value::Int(int) => self.integers.entry(int).or_insert(next),
            other => self.others.entry(other).or_insert(next),
        }
    }

    fn get(&self, value: &Value) -> Option<u32> {
        if let Value::Int(int) = value { self.integers.get(int) } else { self.others.get(value) }.copied()
    }

    fn bytes(&self) -> usize {
        self.integers.capacity() * size_of::<(i64, u32)>() + self.others.capacity() * size_of::<(Value, u32)>()
    }
}

/// The rank of a row on which a test may fail. One with `null` has [`NONE`].
const ODD: u32 = NONE - 1;

impl SortedGroup {
    fn new(context: &Context, index: &Index, run: Range<usize>, order: &Order) -> Result<Self> {
        let (tuning, values, len) = (context.env.tuning, context.values(), run.len());
        let _scratch = context.env.guard.charge(len * (128 + 48 * order.axes.len()))?;
        let mut spans = Vec::with_capacity(len);
        index.overlapping(run.clone(), Interval::ALWAYS, |_, span| spans.push(span));
        let rank = |axis| Ranks::new(context, &values, index, run.clone(), axis);
        let (axes, ranks): (Vec<_>, Vec<Vec<u32>>) = order.axes.iter().map(rank).collect::<Result<_>>()?;
        let odd = (0..len).filter(|&at| ranks.iter().any(|own| own[at] == ODD)).map(|at| (run.start + at, spans[at]));
        let kept = Vec::from_iter((0..len).filter(|&at| ranks.iter().all(|own| own[at] < ODD)));
        let points = Points {
            rows: kept.iter().map(|at| (run.start + at) as u32).collect(),
            coordinates: ranks.iter().map(|own| kept.iter().map(|&at| own[at]).collect()).collect(),
            spans: index.is_timed().then(|| kept.iter().map(|&at| spans[at]).collect()),
        };
        let splits = Vec::from_iter(order.axes.iter().map(|axis| axis.split));
        let tree = KdTree::new(points, &splits, order.wanted != Wanted::All, tuning.leaf_points);
        let totals = match order.wanted {
            Wanted::Total(Some(value)) => {
                let code = |point: usize| value.code(index.values(), tree.points.rows[point] as usize);
                tree.summaries(
                    State::default,
                    |state, point| state.add_to_sum(values.value(code(point))),
                    State::absorb,
                )
            }
            _ => Vec::new(),
        };
        let sorted_times = |end: fn(&Interval) -> Time| {
            let mut times = Vec::from_iter(spans.iter().filter(|_| index.is_timed()).map(end));
            times.sort_unstable();
            times
        };
        let times = [sorted_times(|span| span.from), sorted_times(|span| span.to)];
        tuning.note(if axes.len() > 1 { "group sorted by several axes" } else { "group sorted" });
        Ok(Self { odd: odd.collect(), tree, totals, axes, len, times })
    }

    fn bytes(&self) -> usize {
        let ranks = |own: &Ranks| {
            own.sorted.capacity() * size_of::<Value>()
                + size_of_val(&own.ordinals[..])
                + own.hashed.bytes()
                + own.below.len() * 4
                + own.text_bytes
        };
        let lists = size_of_val(&self.odd[..]) + size_of_val(&self.totals[..]) + 2 * size_of_val(&self.times[0][..]);
        size_of::<Self>() + self.tree.bytes() + lists + self.axes.iter().map(ranks).sum::<usize>()
    }

    /// How many rows hold at some instant of `span`, which is what a scan would cost.
    pub fn together(&self, span: Interval) -> usize {
        let [starts, ends] = &self.times;
        let later = starts.len() - starts.partition_point(|&start| start < span.to);
        (self.len - later).saturating_sub(ends.partition_point(|&end| end <= span.from))
    }

    /// The points that pass all the tests. `None` if a test may fail on one, or a scan is as quick.
    pub fn region(&self, order: &Order, limits: &[Limit], span: Interval, tuning: &Tuning) -> Option<Region> {
        let together = Some(self.together(span)).filter(|&rows| rows >= tuning.sort_from * patience(order, tuning))?;
        let ranges = self.axes.iter().map(|own| 0..own.below.len() as u32 - 1).collect();
        let mut region = Region { ranges, holes: SmallVec::new() };
        for limit in limits {
            let (axis, ranks) = (limit.test.axis, self.axes[limit.test.axis].passing(limit)?);
            let range = &mut region.ranges[axis];
            if limit.test.how == Comparison::NotEqual {
                region.holes.extend(ranks.map(|rank| (axis, rank)));
            } else {
                range.start = range.start.max(ranks.start);
                range.end = range.end.min(ranks.end).max(range.start);
            }
        }
        let is_quicker = (0..self.axes.len()).any(|axis| 2 * self.points_in(&region, axis).len() <= together);
        (is_quicker || order.wanted != Wanted::All).then_some(region)
    }

    /// Where the points of a region would lie if they were sorted by `axis`, and no other axis left any out.
    pub fn points_in(&self, region: &Region, axis: usize) -> Range<usize> {
        let (below, range) = (&self.axes[axis].below, &region.ranges[axis]);
        below[range.start as usize] as usize..below[range.end as usize] as usize
    }
}

impl Ranks {
    /// Also returns the rank of each row of the run.
    fn new(
        context: &Context,
        values: &Dictionary,
        index: &Index,
        run: Range<usize>,
        axis: &Axis,
    ) -> Result<(Self, Vec<u32>)> {
        let (mut ranks, mut ordered) = (vec![ODD; run.len()], Vec::new());
        let (mut hashed, mut text_bytes, mut text) = (Numbered::default(), 0, context.env.guard.no_charge());
        for (at, row) in run.enumerate() {
            if at % 64 == 63 {
                text.set(text_bytes).and_then(|()| context.env.guard.check(0))?;
            }
            let Ok(value) = calculate(&axis.value, index.values(), row, values) else { continue };
            // The text of a value in the dictionary is shared, and has been charged for.
            text_bytes += if let std::borrow::Cow::Owned(own) = &value { own.heap_bytes() } else { 0 };
            match (axis.domain, value.into_owned()) {
                (Domain::Any, value) => ranks[at] = hashed.add(value),
                (_, Value::Null) => ranks[at] = NONE,
                (Domain::OneType | Domain::Ends, value) | (_, value @ Value::Int(_)) => {
                    ordered.push((value, at as u32))
                }
                _ => {}
            }
        }
        let mut counts = [0; Type::ALL.len()];
        ordered.iter().for_each(|(value, _)| counts[value.kind() as usize] += 1);
        let most = Type::ALL.into_iter().max_by_key(|&kind| counts[kind as usize]);
        ordered.retain(|(value, _)| Some(value.kind()) == most);
        sort_by(&mut ordered, &|a: &(Value, u32), b| a.0.cmp(&b.0), context.env)?;
        let mut sorted = Vec::new();
        for (value, at) in ordered {
            if sorted.last() != Some(&value) {
                sorted.push(value);
            }
            ranks[at as usize] = sorted.len() as u32 - 1;
        }
        sorted.shrink_to_fit();
        let mut below = vec![0; sorted.len() + hashed.len() + 1];
        ranks.iter().filter(|&&rank| rank < ODD).for_each(|&rank| below[rank as usize + 1] += 1);
        (1..below.len()).for_each(|rank| below[rank] += below[rank - 1]);
        let ordinals = sorted.iter().map(ordinal).collect::<Option<_>>().unwrap_or_default();
        Ok((Self { sorted, ordinals, hashed, below, text_bytes }, ranks))
    }

    /// The ranks that pass a test or, for `!=`, those that do not. `None` if it may fail on some.
    fn passing(&self, limit: &Limit) -> Option<Range<u32>> {
        if self.hashed.len() > 0 {
            return Some(self.hashed.get(&limit.bound).map_or(0..0, |rank| rank..rank + 1));
        }
        let all = 0..self.sorted.len() as u32;
        if let (Some(bound), None) = (ordinal(&limit.bound), &limit.test.offset)
            && !self.ordinals.is_empty()
            && self.sorted[0].kind() == limit.bound.kind()
        {
            let before = self.ordinals.partition_point(|&own| own < bound);
            let through = before + usize::from(self.ordinals.get(before) == Some(&bound));
            return Some(between(all, limit.test.how, || before as u32, || through as u32));
        }
        if !limit.can_pass(&self.sorted)? {
            return Some(0..0);
        }
        let is_reversed = limit.test.is_reversed();
        let order = |own: &Value| limit.order(own).map(|order| if is_reversed { order.reverse() } else { order });
        let before = || self.sorted.partition_point(|own| order(own) == Some(Ordering::Less)) as u32;
        let through = || self.sorted.partition_point(|own| order(own) != Some(Ordering::Greater)) as u32;
        Some(between(all, if is_reversed { limit.test.how.mirrored() } else { limit.test.how }, before, through))
    }
}
