//! Choosing between a scan and a seek for a range of values.

use whilom_core::{Bound, Result};

use super::View;
use crate::Selection;
use crate::layout::Kind;
use crate::layout::cell::CellRanges;
use crate::table::Table;

/// Up to this many rows a seek costs little whatever its range holds, and the tree is too coarse to tell its size.
const FEW_ROWS: usize = if cfg!(test) { 8 } else { 1024 };

/// The greatest share of a table that is worth a seek, which runs on one thread. Where an index holds only ids, each
/// row costs a second seek.
const MOST_SHARE: f64 = 1.0 / 2.0;
const MOST_SHARE_BY_ID: f64 = 1.0 / 8.0;

impl View {
    /// About how many rows [`View::seek`] reads within these bounds when it has no key, unless a scan costs less.
    pub fn rows_within(&self, selection: Selection, bounds: &[(usize, Bound)]) -> Result<Option<usize>> {
        let ranges = CellRanges::of_bounds(bounds);
        let narrowest = self.with_table(selection, |table| self.narrowest(table, selection, &ranges))?;
        Ok(narrowest.flatten().map(|(_, rows)| rows))
    }

    /// Which of some columns' ranges has the fewest rows, and about how many, if any is worth a seek.
    pub(super) fn narrowest<'r>(
        &self,
        table: Table,
        selection: Selection,
        all: &'r [CellRanges],
    ) -> Result<Option<(&'r CellRanges, usize)>> {
        let mut indexed = all.iter().filter(|ranges| ranges.column < table.arity).peekable();
        let rows = if indexed.peek().is_some() { self.count(selection)? } else { 0 };
        if rows <= FEW_ROWS {
            return Ok(indexed.next().map(|ranges| (ranges, rows)));
        }
        let mut worthwhile = Vec::new();
        for ranges in indexed {
            let share = self.share(table, ranges)?;
            let most = if table.holds_rows(ranges.column) { MOST_SHARE } else { MOST_SHARE_BY_ID };
            worthwhile.extend((share <= most).then_some((ranges, (share * rows as f64) as usize)));
        }
        Ok(worthwhile.into_iter().min_by_key(|(_, rows)| *rows))
    }

    /// About what share of a column's indexes lies in its ranges.
    fn share(&self, table: Table, ranges: &CellRanges) -> Result<f64> {
        let (mut inside, mut whole) = (0.0, 0.0);
        for kind in [Kind::Live].into_iter().chain((self.tx < table.replaced_tx).then_some(Kind::Past)) {
            let position = |cell: &[u8]| self.tree.position(&kind.of(table.number, ranges.column).key(cell));
            let ((first, leaf), (last, _)) = (position(&[])?, position(&[0xFF])?);
            // A range within one leaf may hold anything from none of it to all.
            (inside, whole) = (inside + leaf / 2.0, whole + last - first + leaf / 2.0);
            for (from, to) in &ranges.ranges {
                inside += position(to)?.0 - position(from)?.0;
            }
        }
        Ok(inside / whole)
    }
}
