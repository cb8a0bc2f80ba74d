//! The one way in which stored rows reach the engine.

use std::sync::Arc;

use whilom_core::{Bound, Dictionary, Interval, Result, Rows};
use whilom_plan::{Plan, RelationId, Stored};

use crate::Summaries;

/// Where stored relations come from. Rows may repeat, overlap and come in any order; intervals come whole, and
/// those that miss `window` may be left out. An unknown relation is empty.
pub trait Source {
    /// What is known without reading rows.
    fn describe(&mut self, relation: &Stored) -> Result<Description>;

    /// Every row.
    fn scan(&mut self, relation: &Stored, window: Interval, dictionary: &mut Dictionary) -> Result<Arc<Rows>>;

    /// At least the rows whose `columns` (ascending, not empty) equal one of the distinct `keys`, with all columns.
    fn probe(
        &mut self,
        relation: &Stored,
        columns: &[usize],
        keys: &Rows,
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows>;

    /// About how many rows a [`Source::seek`] with no columns would read, if it would cost less than a scan.
    fn rows_within(&mut self, _relation: &Stored, _bounds: &[(usize, Bound)]) -> Result<Option<usize>> {
        Ok(None)
    }

    /// A probe that may leave out the rows of which one of `bounds` is false. Each has its column. It has no columns,
    /// and one empty key, only where [`Source::rows_within`] gave a number.
    fn seek(
        &mut self,
        relation: &Stored,
        _bounds: &[(usize, Bound)],
        (columns, keys): (&[usize], &Rows),
        window: Interval,
        dictionary: &mut Dictionary,
    ) -> Result<Rows> {
        self.probe(relation, columns, keys, window, dictionary)
    }

    /// Whether many keys are worth reading by one of their columns, where [`Source::has_few_rows`] allows it.
    fn counts_rows(&self) -> bool {
        false
    }

    /// Whether a probe for some values of one column is known to read at most `most` rows.
    fn has_few_rows(
        &mut self,
        _relation: &Stored,
        _values: (usize, &Rows),
        _most: usize,
        _: &Dictionary,
    ) -> Result<bool> {
        Ok(false)
    }

    /// What it keeps of the groups of an aggregate, if it can keep any.
    fn summaries(&mut self, _plan: &Plan, _aggregate: RelationId) -> Option<&mut dyn Summaries> {
        None
    }
}

/// What a source knows of a relation without reading it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Description {
    /// About how many rows it has. A guide to cost, never to emptiness.
    pub rows: usize,
    /// False only if every row holds always.
    pub timed: bool,
    /// Whether a probe can be cheaper than a scan. If not, [`Source::probe`] is never called.
    pub indexed: bool,
}
