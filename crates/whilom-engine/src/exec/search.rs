//! The kernel that joins by a search of each group, where a scan would pair every row with every other.

use whilom_core::{Interval, Result, Rows};

use super::limit::limits;
use super::sorted::SortedGroup;
use super::{Matches, Pipeline};
use crate::data::NONE;
use crate::data::index::Index;
use crate::data::kd_tree::{Found, Region, Split};
use crate::search::{Order, Search, Wanted};

impl Pipeline<'_, '_> {
    /// Joins the rows for which a search pays, and takes their `groups` away. The others are left to a scan.
    pub(super) fn search(
        &mut self,
        at: usize,
        batch: &Rows,
        index: &Index,
        search: &Search,
        groups: &mut [u32],
    ) -> Result<()> {
        let (context, order) = (self.job.context, &search.order);
        let sorted = context.sorted.find(context, (index, order), groups, |row| self.span(batch, row))?;
        if sorted.is_empty() {
            return Ok(());
        }
        let (values, mut regions) = (context.values(), Vec::with_capacity(batch.len));
        for (row, group) in groups.iter().enumerate() {
            if row % 64 == 63 {
                context.env.guard.check(0)?;
            }
            if let Some(group) = sorted.get(group)
                && let Some(limits) = limits(search, &batch.columns, row, &values)
                && let Some(region) = group.region(order, &limits, self.span(batch, row), context.env.tuning)
            {
                regions.push((row, group, region));
            }
        }
        // Later steps may add to the dictionary.
        drop(values);
        let (mut matches, mut found) = (Matches::new(index.values().len(), index.is_timed(), batch.len), Vec::new());
        for (row, group, region) in regions {
            let span = self.span(batch, row);
            let (work, is_done) = group.rows(order, &region, span, &mut found);
            self.spend(work)?;
            if is_done {
                groups[row] = NONE;
                for &(own, own_span) in found.iter().chain(&group.odd).filter(|(_, own)| own.overlaps(span)) {
                    matches.push(row, own_span.intersect(span));
                    matches.added.iter_mut().zip(index.values()).for_each(|(added, column)| added.push(column[own]));
                    self.emit_if_full(at, batch, &mut matches)?;
                }
            }
        }
        context.env.tuning.note(if order.wanted == Wanted::All { "range searched" } else { "witness searched" });
        self.emit(at, batch, &mut matches)
    }
}

impl SortedGroup {
    /// Fills `found` with the rows of a region that are wanted. Returns how much it looked at, and whether it finished:
    /// it gives up on witnesses that cost more than a scan.
    pub(super) fn rows(
        &self,
        order: &Order,
        region: &Region,
        span: Interval,
        found: &mut Vec<(usize, Interval)>,
    ) -> (usize, bool) {
        let points = &self.tree.points;
        found.clear();
        let mut add = |point: usize| found.push((points.rows[point] as usize, points.span(point)));
        match order.wanted {
            // With one axis and no time, the points are in order, and the witness is at an end of the region.
            Wanted::Witness(extreme)
                if matches!(&order.axes[..], [only] if only.split != Split::Never)
                    && points.spans.is_none()
                    && region.holes.is_empty() =>
            {
                let mut all = self.points_in(region, 0);
                let is_greatest = extreme.is_some_and(|extreme| extreme.is_greatest);
                (if is_greatest { all.next_back() } else { all.next() }).into_iter().for_each(add);
                (1, true)
            }
            Wanted::Witness(extreme) => {
                let budget = 64 + 4 * self.together(span);
                let work = self.tree.witnesses(region, span, extreme, budget, &mut add);
                (work, work <= budget)
            }
            Wanted::All if order.axes.len() == 1 => {
                let all = self.points_in(region, 0);
                all.clone().for_each(add);
                (all.len(), true)
            }
            _ => {
                let mut report = |own: Found| match own {
                    Found::Node(node) => node.points.for_each(&mut add),
                    Found::Point(point) => add(point),
                };
                (self.tree.search(region, span, &mut report), true)
            }
        }
    }
}
