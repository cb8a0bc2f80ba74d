//! The catalog's entries, against each other and the head.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use whilom_core::{Guard, Name, Result};
use whilom_tree::bytes::damaged;

use super::{MultisetHash, ensure};
use crate::codes::check_guard;
use crate::layout::{BeliefSchema, Head, Kind, Lookup, TableSchema, newest_first};
use crate::{Relation, Tx};

/// What the catalog says, for the statements to be checked against.
pub struct Catalog {
    /// The last schema of each table of statements.
    tables: HashMap<u64, TableSchema>,
    pub beliefs: Vec<BeliefSchema>,
    /// For each relation, how its counts rose and fell in each transaction.
    pub counts: HashMap<Name, MultisetHash>,
}

/// Notes that from `tx` on a relation has so many more statements, of which so many are timed.
pub fn count(sum: &mut MultisetHash, tx: Tx, statements: i64, timed: i64) {
    sum.add_numbers(statements, [tx, 0, 0]);
    sum.add_numbers(timed, [tx, 1, 0]);
}

impl Catalog {
    pub fn read(lookup: Lookup, head: &Head, guard: &Guard) -> Result<Self> {
        let mut catalog = Self { tables: HashMap::default(), beliefs: Vec::new(), counts: HashMap::default() };
        let (mut later, mut seen): (Option<(Name, Tx)>, _) = (None, 0);
        lookup.each(Kind::Catalog.space(), &[], |name, number, bytes| {
            let (name, tx) = (lookup.text(name)?, newest_first(number));
            let Some(schema) = TableSchema::read_entry(name.clone(), bytes)? else {
                later = Some((name.clone(), tx));
                return ensure(tx <= head.tx, || format!("{name} is dropped in a transaction that never was"));
            };
            let Relation { name, statements, timed, first_tx, .. } = &*schema.relation;
            let is_timely = [schema.table_tx, schema.replaced_tx, *first_tx].into_iter().all(|own| own <= tx);
            let is_sound = is_timely && tx <= head.tx && schema.table <= head.last_table;
            ensure(is_sound, || format!("the catalog's entry for {name} in transaction {tx} is impossible"))?;
            let sum = catalog.counts.entry(name.clone()).or_default();
            count(sum, tx, *statements as i64, *timed as i64);
            if let Some((_, until)) = later.replace((name.clone(), tx)).filter(|(later, _)| later == name) {
                count(sum, until, (*statements as i64).wrapping_neg(), (*timed as i64).wrapping_neg());
            }
            if let Entry::Vacant(last) = catalog.tables.entry(schema.table) {
                ensure(lookup.table_name(schema.table)? == *name, || format!("the table of {name} has another name"))?;
                let fits = lookup.origin(schema.table)?.is_none_or(|own| own.columns.len() == schema.relation.arity());
                ensure(fits, || format!("the table of {name} misstates what it was altered from"))?;
                last.insert(schema);
            }
            seen += 1;
            check_guard(guard, seen)
        })?;
        lookup.each(Kind::BeliefCatalog.space(), &[], |name, _, bytes| {
            let schema = BeliefSchema::read(lookup.text(name)?, bytes)?;
            let is_own = schema.table <= head.last_table && !catalog.tables.contains_key(&schema.table);
            ensure(is_own, || format!("the beliefs of {} have no table of their own", schema.beliefs.name))?;
            catalog.beliefs.push(schema);
            Ok(())
        })?;
        Ok(catalog)
    }

    pub fn schema(&self, table: u64) -> Result<&TableSchema> {
        self.tables.get(&table).ok_or_else(|| damaged("a statement has no relation"))
    }

    /// What a message calls a table.
    pub fn describe(&self, table: u64) -> String {
        let believed = self.beliefs.iter().find(|schema| schema.table == table);
        let believed = believed.map(|schema| format!("the beliefs of {}", schema.beliefs.name));
        let stored = self.tables.get(&table).map(|schema| schema.relation.name.to_string());
        stored.or(believed).unwrap_or_else(|| "no relation".into())
    }
}
