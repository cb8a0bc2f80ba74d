//! The catalog's entries, against each other and the head.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use whilom_core::{Guard, Name, Result};

use super::{Sum, ensure};
use crate::bytes::damaged;
use crate::codes::pace;
use crate::layout::{BeliefShape, Head, Kind, Pages, Shape, newest_first};
use crate::{Relation, Tx};

/// What the catalog says, for the statements to be held against.
pub struct Catalog {
    /// The last shape of each table of statements.
    tables: HashMap<u64, Shape>,
    pub beliefs: Vec<BeliefShape>,
    /// For each relation, how its counts rose and fell in each transaction.
    pub counts: HashMap<Name, Sum>,
}

/// Notes that from `tx` on a relation has so many more statements, of which so many are timed.
pub fn count(sum: &mut Sum, tx: Tx, statements: i64, timed: i64) {
    sum.add_numbers(statements, [tx, 0, 0]);
    sum.add_numbers(timed, [tx, 1, 0]);
}

impl Catalog {
    pub fn read(pages: Pages, head: &Head, guard: &Guard) -> Result<Self> {
        let mut catalog = Self { tables: HashMap::default(), beliefs: Vec::new(), counts: HashMap::default() };
        let (mut later, mut seen): (Option<(Name, Tx)>, _) = (None, 0);
        pages.each(Kind::Shape.space(), &[], |name, number, bytes| {
            let (shape, tx) = (Shape::read(pages.text(name)?, bytes)?, newest_first(number));
            let Relation { name, statements, timed, first_tx, .. } = &*shape.relation;
            let is_timely = [shape.table_tx, shape.retired_tx, *first_tx].into_iter().all(|own| own <= tx);
            let is_sound = is_timely && tx <= head.tx && shape.table <= head.last_table;
            ensure(is_sound, || format!("the catalog's entry for {name} in transaction {tx} is impossible"))?;
            let sum = catalog.counts.entry(name.clone()).or_default();
            count(sum, tx, *statements as i64, *timed as i64);
            if let Some((_, until)) = later.replace((name.clone(), tx)).filter(|(later, _)| later == name) {
                count(sum, until, (*statements as i64).wrapping_neg(), (*timed as i64).wrapping_neg());
            }
            if let Entry::Vacant(last) = catalog.tables.entry(shape.table) {
                ensure(pages.table_name(shape.table)? == *name, || format!("the table of {name} has another name"))?;
                last.insert(shape);
            }
            seen += 1;
            pace(guard, seen)
        })?;
        pages.each(Kind::BeliefShape.space(), &[], |name, _, bytes| {
            let shape = BeliefShape::read(pages.text(name)?, bytes)?;
            let is_own = shape.table <= head.last_table && !catalog.tables.contains_key(&shape.table);
            ensure(is_own, || format!("the beliefs of {} have no table of their own", shape.beliefs.name))?;
            catalog.beliefs.push(shape);
            Ok(())
        })?;
        Ok(catalog)
    }

    pub fn shape(&self, table: u64) -> Result<&Shape> {
        self.tables.get(&table).ok_or_else(|| damaged("a statement has no relation"))
    }

    /// What a message calls a table.
    pub fn describe(&self, table: u64) -> String {
        let believed = self.beliefs.iter().find(|shape| shape.table == table);
        let believed = believed.map(|shape| format!("the beliefs of {}", shape.beliefs.name));
        let stored = self.tables.get(&table).map(|shape| shape.relation.name.to_string());
        stored.or(believed).unwrap_or_else(|| "no relation".into())
    }
}
