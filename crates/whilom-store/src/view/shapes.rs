//! The tables that a name has had. Altering a relation moves its statements to a new table, and leaves the old one
//! to the earlier transactions.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Name, Result};

use super::View;
use crate::layout::TableSchema;
use crate::{Relation, Tx};

/// A relation during the transactions in which it had one table, and so the same columns in the same places.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The relation in the last of them.
    pub relation: Arc<Relation>,
    /// The transactions. They end at [`Tx::MAX`] if the view's own is among them.
    pub transactions: Range<Tx>,
    pub(super) table: u64,
}

/// The relation that an altered one was in the transaction before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its name.
    pub relation: Name,
    /// For each column of the altered relation, the position that it had there, unless it is new.
    pub columns: Vec<Option<usize>>,
}

impl View {
    /// The shapes that a name has had as of `since` or later, the newest first.
    pub fn shapes(&self, name: &str, since: Tx) -> Result<Vec<Shape>> {
        let (mut shapes, mut end) = (Vec::new(), Tx::MAX);
        // Most relations have had one table, whose schema is at hand.
        let mut known = self.layout(name)?;
        while end > since {
            let (written, schema) = match known.take() {
                Some(schema) => (0, Some(schema)),
                None => self.lookup().catalog_entry(name, self.tx.min(end - 1))?.unwrap_or_default(),
            };
            let start = schema.as_ref().map_or(written, |schema| schema.table_tx).min(end - 1);
            let shape = |schema: TableSchema| Shape {
                relation: schema.relation,
                transactions: start..end,
                table: schema.table,
            };
            shapes.extend(schema.map(shape));
            end = start;
        }
        Ok(shapes)
    }

    /// What a shape was altered from, unless its relation was new.
    pub fn origin(&self, shape: &Shape) -> Result<Option<Origin>> {
        self.lookup().origin(shape.table)
    }

    /// The same, with the shape that it was altered from.
    pub fn shape_before(&self, shape: &Shape) -> Result<Option<(Origin, Shape)>> {
        let Some(origin) = self.origin(shape)? else { return Ok(None) };
        let end = shape.transactions.start;
        let earlier = self.as_of(end.saturating_sub(1))?;
        let found = earlier.shapes(&origin.relation, earlier.tx)?.pop();
        Ok(found.map(|found| (origin, Shape { transactions: found.transactions.start..end, ..found })))
    }
}
