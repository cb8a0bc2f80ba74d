//! The `sys_` relations. `sys_program` is stored as any other is; the rest are read off the log and the statements.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use whilom_core::{Guard, Name, Result, Type, Value};
use whilom_tree::Entries;
use whilom_tree::bytes::Reader;

use super::View;
use crate::codes::check_guard;
use crate::collect::RowCollector;
use crate::layout::{Head, Kind, Version, cell, newest_first};
use crate::relation::SYSTEM_NAMES;
use crate::{Column, Part, Relation, Selection, Tx};

/// A read-only relation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Tx,
    TxMeta,
    Statement,
    Value,
    Program,
    /// The literal `search`.
    Search,
}

/// A guess at how many values a statement has.
const USUAL_ARITY: u64 = 3;

/// What a search is said to find for a query that is not known. It is few, so that the search is joined early.
const MATCHES: u64 = 2;

/// Takes a row of a `sys_` relation.
type Visit<'a> = &'a mut dyn FnMut(&[Value]) -> Result<()>;

impl System {
    fn named(name: &str) -> Option<Self> {
        let at = SYSTEM_NAMES.iter().position(|known| *known == name)?;
        Some([Self::Tx, Self::TxMeta, Self::Statement, Self::Value, Self::Program, Self::Search][at])
    }

    /// The one that alone may have this name. `sys_value` gives its name up to a stored relation.
    pub fn reserved(name: &str) -> Option<Self> {
        Self::named(name).filter(|system| *system != Self::Value)
    }

    fn columns(self) -> &'static [(&'static str, Option<Type>)] {
        const NUMBER: Option<Type> = Some(Type::Number);
        const STRING: Option<Type> = Some(Type::String);
        match self {
            Self::Tx => &[("tx", NUMBER), ("time", Some(Type::Time))],
            Self::TxMeta => &[("tx", NUMBER), ("key", STRING), ("value", None)],
            Self::Statement => &[("statement", Some(Type::Statement)), ("relation", STRING), ("added_tx", NUMBER)],
            Self::Value => &[("id", Some(Type::Statement)), ("relation", STRING), ("column", NUMBER), ("value", None)],
            Self::Program => &[("name", STRING), ("text", STRING)],
            Self::Search => &[("query", STRING), ("statement", Some(Type::Statement)), ("score", NUMBER)],
        }
    }

    /// Its entry in the catalog, before any program is stored.
    pub fn relation(self, head: &Head) -> Relation {
        let columns = self
            .columns()
            .iter()
            .map(|&(name, kind)| Column { name: Some(name.into()), kind, nullable: false })
            .collect();
        let values = head.last_statement.saturating_mul(USUAL_ARITY);
        let statements = [head.tx, head.tx, head.last_statement, values, 0, MATCHES][self as usize];
        let name = SYSTEM_NAMES[self as usize].into();
        Relation {
            name,
            columns,
            declared: true,
            key: None,
            first_tx: 0,
            null_columns: Vec::new(),
            has_copies: false,
            statements,
            timed: if matches!(self, Self::Value | Self::Search) { statements } else { 0 },
        }
    }

    /// Whether a read can find any of its rows, which are not statements and have no ids.
    pub(super) fn answers(self, selection: Selection) -> bool {
        selection.part == Part::Tuples && selection.arity == self.columns().len() && !selection.window.is_empty()
    }
}

impl View {
    /// The `sys_` relation that a name means in this store.
    pub(super) fn system(&self, name: &str) -> Result<Option<System>> {
        let system = System::named(name);
        let is_taken = system == Some(System::Value)
            && (self.schema(name)?.is_some() || self.as_of(self.names_tx)?.schema(name)?.is_some());
        Ok(system.filter(|_| !is_taken))
    }

    /// The same, if it has no statements of its own.
    pub(super) fn computed(&self, name: &str) -> Result<Option<System>> {
        Ok(self.system(name)?.filter(|system| *system != System::Program))
    }

    /// Whether a name means the built-in `sys_value`.
    pub fn lists_values(&self, name: &str) -> Result<bool> {
        Ok(self.system(name)? == Some(System::Value))
    }

    pub(super) fn probe_system(
        &self,
        system: System,
        selection: Selection,
        columns: &[usize],
        keys: &Entries,
        out: &mut RowCollector,
        guard: &Guard,
    ) -> Result<()> {
        if !system.answers(selection) {
            return Ok(());
        }
        let keys: HashSet<_> = keys.iter().map(|entry| entry.key()).collect();
        if system == System::Value {
            return self.probe_values((columns, &keys), selection.window, out, guard);
        }
        let visit = &mut |row: &[Value]| {
            let is_wanted = keys.contains(&cell::of_values(columns.iter().filter_map(|&at| row.get(at)))[..]);
            if is_wanted { out.values(row) } else { out.tick() }
        };
        // The transactions or ids in one cell of the keys.
        let numbers = |at: usize| -> BTreeSet<u64> {
            let number = |key: &&[u8]| match cell::read(cell::each(key).nth(at)?) {
                Ok(cell::Decoded::Value(Value::Int(tx))) => u64::try_from(tx).ok(),
                Ok(cell::Decoded::Value(Value::Statement(id))) => Some(id),
                _ => None,
            };
            keys.iter().filter_map(number).collect()
        };
        match (system, columns) {
            (System::Statement, [0, ..]) => self.statement_rows(numbers(0), guard, visit),
            (System::Statement, [.., 2]) => {
                let mut ids = BTreeSet::new();
                for tx in numbers(columns.len() - 1).into_iter().filter(|tx| (1..=self.tx).contains(tx)) {
                    ids.extend(self.as_of(tx)?.all_written_ids(tx - 1, guard)?);
                }
                self.statement_rows(ids, guard, visit)
            }
            (System::Statement, _) => self.all_statement_rows(guard, visit),
            (_, [0, ..]) => numbers(0).into_iter().try_for_each(|tx| self.log_rows(system, tx..=tx, guard, visit)),
            _ => self.log_rows(system, 1..=self.tx, guard, visit),
        }
    }

    /// The rows of `sys_tx` or `sys_tx_meta` for some transactions.
    pub(super) fn log_rows(
        &self,
        system: System,
        range: RangeInclusive<Tx>,
        guard: &Guard,
        visit: Visit,
    ) -> Result<()> {
        self.each_log_record(range, guard, |tx, record| {
            let tx = Value::Int(tx as i64);
            if system == System::Tx {
                return visit(&[tx, record.time.into()]);
            }
            self.meta(&record)?.into_iter().try_for_each(|(key, value)| visit(&[tx.clone(), Value::String(key), value]))
        })
    }

    /// The rows of `sys_statement` for those of some ids that are live.
    pub(super) fn statement_rows(&self, ids: impl IntoIterator<Item = u64>, guard: &Guard, visit: Visit) -> Result<()> {
        let (mut versions, mut names) = (self.lookup().versions(0), HashMap::default());
        for (count, id) in ids.into_iter().enumerate() {
            check_guard(guard, count)?;
            versions.get(id, self.tx)?.map_or(Ok(()), |version| self.statement_row(&version, &mut names, visit))?;
        }
        Ok(())
    }

    fn all_statement_rows(&self, guard: &Guard, visit: Visit) -> Result<()> {
        let (mut last, mut names) = (0, HashMap::default());
        self.lookup().each(Kind::Version.space(), &[], |fields, number, bytes| {
            let (id, since) = (Reader(fields).counted()?, newest_first(number));
            if since > self.tx || std::mem::replace(&mut last, id) == id {
                return Ok(());
            }
            check_guard(guard, id as usize)?;
            Version::read(id, since, bytes)?.map_or(Ok(()), |version| self.statement_row(&version, &mut names, visit))
        })
    }

    fn statement_row(&self, version: &Version, names: &mut HashMap<u64, Name>, visit: Visit) -> Result<()> {
        let name = names.get(&version.table).cloned().map_or_else(|| self.lookup().table_name(version.table), Ok)?;
        names.entry(version.table).or_insert_with(|| name.clone());
        visit(&[Value::Statement(version.id), Value::String(name), Value::Int(version.added as i64)])
    }
}
