//! A pattern to erase, and what it says of the shapes that its relation had before it was altered.

use std::ops::Range;

use whilom_core::{Name, Result, Value};
use whilom_store::{Origin, Shape, Tx, View};

pub struct Pattern {
    pub relation: Name,
    pub columns: Vec<Column>,
    /// The transactions whose versions it is about. Another relation may have had the name in others.
    pub transactions: Range<Tx>,
}

/// What a pattern asks of one column.
#[derive(Clone)]
pub enum Column {
    Any,
    SameAs(usize),
    Is(Value),
}

impl Pattern {
    pub fn constants(&self) -> impl Iterator<Item = &Value> {
        self.columns.iter().filter_map(|column| if let Column::Is(value) = column { Some(value) } else { None })
    }

    pub fn matches(&self, tx: Tx, relation: &str, values: &[Value]) -> bool {
        let agrees = |(column, value): (&Column, &Value)| match column {
            Column::Any => true,
            Column::SameAs(first) => values.get(*first) == Some(value),
            Column::Is(wanted) => wanted == value,
        };
        *self.relation == *relation
            && self.transactions.contains(&tx)
            && self.columns.len() == values.len()
            && self.columns.iter().zip(values).all(agrees)
    }

    /// The same pattern for each earlier shape of its relation. A statement that ended before an alteration has no
    /// version that the pattern itself could match.
    pub fn earlier(&self, view: &View) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for mut shape in view.shapes(&self.relation, 0)? {
            let mut columns = Some(self.columns.clone()).filter(|own| own.len() == shape.relation.arity());
            while let Some(later) = columns.take()
                && let Some((origin, earlier)) = view.shape_before(&shape)?
            {
                (columns, shape) = (moved_back(&later, &origin, &earlier), earlier);
                let (relation, transactions) = (shape.relation.name.clone(), shape.transactions.clone());
                all.extend(columns.clone().map(|columns| Self { relation, columns, transactions }));
            }
        }
        Ok(all)
    }
}

/// The columns in the places that they had, unless the pattern asks something of one that was not there yet.
fn moved_back(columns: &[Column], origin: &Origin, earlier: &Shape) -> Option<Vec<Column>> {
    let (mut moved, was) = (vec![Column::Any; earlier.relation.arity()], |at: usize| *origin.columns.get(at)?);
    for (at, column) in columns.iter().enumerate() {
        let column = match column {
            Column::Any => continue,
            Column::SameAs(first) => Column::SameAs(was(*first)?),
            Column::Is(_) => column.clone(),
        };
        *moved.get_mut(was(at)?)? = column;
    }
    Some(moved)
}
