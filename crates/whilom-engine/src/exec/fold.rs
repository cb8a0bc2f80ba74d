//! Aggregates a range of a relation for each key, without listing the members of each.
//!
//! In `S = sum V : { r(K, U, V), U <= T }`, the groups of two values of `T` share most of their members. So the rows of
//! each `K` are sorted once, with the sum of each node of a tree, and a group is a few of those nodes.

use std::sync::Arc;

use foldhash::HashMap;
use whilom_core::{Interval, Result, Rows};
use whilom_plan::RelationId;

use super::aggregate::{Sweep, sweep_keys};
use super::limit::{limits, passes};
use super::sorted::SortedGroup;
use super::{ordinals, with_columns};
use crate::context::Context;
use crate::data::index::Index;
use crate::data::kd_tree::Found;
use crate::search::{Search, Wanted};
use crate::stage::{Operand, Probe};
use crate::tuning::Tuning;

/// One rule of an aggregate's input.
pub(crate) struct Branch {
    /// Finds the members of a group, given its key.
    pub probe: Probe,
    /// Where its index has the aggregated value.
    pub value: Option<Operand>,
    /// Has at least the rows that the probe finds for the keys.
    pub index: Arc<Index>,
}

/// A branch, and what it has for the keys at hand.
struct Supply<'s> {
    branch: &'s Branch,
    search: &'s Search,
    groups: Vec<u32>,
    sorted: HashMap<u32, Arc<SortedGroup>>,
}

/// The aggregate `id` of each of `keys`. Also returns the keys that it left out, as a test may fail on them. The rules
/// must derive those, which notes the failure.
pub(crate) fn fold(context: &Context, id: RelationId, keys: &Rows, branches: &[Branch]) -> Result<(Rows, Vec<u32>)> {
    let (window, mut supplies) = (context.window(context.plan.relations[id].reach), Vec::new());
    for branch @ Branch { probe, index, value } in branches {
        let search = probe.search.as_deref().unwrap_or_else(|| unreachable!("a branch is planned with a search"));
        let groups = with_columns(keys, &probe.keys, |columns| index.groups(columns, keys.len));
        if branches.len() == 1
            && let Some(rows) = ordinals::of_ranges(context, id, (keys, &groups), index, (search, *value))?
        {
            return Ok((rows, Vec::new()));
        }
        let sorted =
            context.sorted.find(context, (index, &search.order), &groups, |key| keys.span(key).intersect(window))?;
        supplies.push(Supply { branch, search, groups, sorted });
    }
    let is_timed = branches.iter().any(|branch| branch.index.is_timed());
    let tuning = context.env.tuning;
    let fill =
        |key: usize, sweep: &mut Sweep| supplies.iter().all(|supply| supply.fill(keys, key, sweep, tuning).is_some());
    sweep_keys(context, id, keys, (keys.len * tuning.sort_from, is_timed), true, fill)
}

impl Supply<'_> {
    /// Gives the sweep the members of one key, unless a test may fail.
    fn fill(&self, keys: &Rows, key: usize, sweep: &mut Sweep, tuning: &Tuning) -> Option<()> {
        let (Branch { index, value, .. }, order, window) = (self.branch, &self.search.order, sweep.window);
        let limits = limits(self.search, &keys.columns, key, sweep.values)?;
        let code = |row: usize| value.map_or(0, |value| value.code(index.values(), row));
        let mut may_fail = false;
        let mut test = |sweep: &mut Sweep, row: usize, span: Interval| {
            sweep.work += 1;
            match passes(self.search, &limits, index.values(), row, sweep.values) {
                Some(true) => sweep.add(code(row), span),
                Some(false) => {}
                None => may_fail = true,
            }
        };
        let sorted = self.sorted.get(&self.groups[key]);
        let searched = sorted.and_then(|group| Some((group, group.region(order, &limits, window, tuning)?)));
        let searched = searched.filter(|(group, region)| {
            let Wanted::Total(_) = order.wanted else {
                let mut found = Vec::new();
                let (work, is_done) = group.rows(order, region, window, &mut found);
                found.into_iter().filter(|_| is_done).for_each(|(row, span)| sweep.add(code(row), span));
                sweep.work += work;
                tuning.note("extreme searched");
                return is_done;
            };
            let points = &group.tree.points;
            let work = group.tree.search(region, window, &mut |found| match found {
                Found::Node(node) => sweep.add_all(node.points.len(), group.totals.get(node.number)),
                Found::Point(point) => sweep.add(code(points.rows[point] as usize), points.span(point)),
            });
            sweep.work += work;
            tuning.note("total searched");
            true
        });
        match searched {
            Some((group, _)) => {
                group
                    .odd
                    .iter()
                    .filter(|(_, span)| span.overlaps(window))
                    .for_each(|&(row, span)| test(sweep, row, span));
            }
            None => index.overlapping(index.run(self.groups[key]), window, |row, span| test(sweep, row, span)),
        }
        (!may_fail).then_some(())
    }
}
