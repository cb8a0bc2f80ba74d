//! `sys_value`: the statements of every relation, one value at a time. It is read off the indexes that each column has.

use std::collections::BTreeSet;

use foldhash::HashSet;
use whilom_core::{Guard, Interval, Name, Result, Validity, Value};
use whilom_tree::bytes::Bytes;

use super::View;
use crate::codes::check_guard;
use crate::collect::RowCollector;
use crate::layout::{TableSchema, Version, cell};
use crate::relation::PROGRAMS;
use crate::table::{Finder, Hit};

/// The columns of `sys_value`.
const STATEMENT: usize = 0;
const RELATION: usize = 1;
const COLUMN: usize = 2;
const VALUE: usize = 3;

/// Takes the cells of a row of `sys_value`, and the instants at which it holds.
type Visit<'a> = &'a mut dyn FnMut(&[u8], &Validity) -> Result<()>;

impl View {
    /// The relation and the id of each statement that has a value and holds within a window, in that order.
    pub fn statements_with(&self, value: &Value, window: Interval, guard: &Guard) -> Result<Vec<(Name, u64)>> {
        let (value, mut found, mut charge) = (cell::of_values([value]), Vec::new(), guard.no_charge());
        for schema in self.layouts(|_| true)? {
            for column in 0..schema.table().arity {
                Finder::new(self.lookup(), schema.table(), &[column], self.tx).find(&value, window, |hit| {
                    found.extend(hit.meets(window)?.then(|| (schema.relation.name.clone(), hit.id)));
                    charge.set(found.capacity() * size_of::<(Name, u64)>())?;
                    check_guard(guard, found.len())
                })?;
            }
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    /// Collects the rows of `sys_value` whose `columns` have the cells of a key that `keys` has.
    pub(super) fn probe_values(
        &self,
        (columns, keys): (&[usize], &HashSet<&[u8]>),
        window: Interval,
        out: &mut RowCollector,
        guard: &Guard,
    ) -> Result<()> {
        // The distinct cells that the keys have in a column, if it is bound.
        let bound = |column: usize| -> Option<BTreeSet<&[u8]>> {
            let at = columns.iter().position(|own| *own == column)?;
            Some(keys.iter().filter_map(|key| cell::each(key).nth(at)).collect())
        };
        let mut key = Vec::new();
        let visit = &mut |row: &[u8], valid: &Validity| {
            key.clear();
            cell::put_columns(&mut key, row, columns);
            if keys.contains(&key[..]) { out.cells(row, valid) } else { out.tick() }
        };
        if let Some(ids) = bound(STATEMENT) {
            let mut versions = self.lookup().versions(0);
            for id in ids {
                guard.check(1)?;
                if let cell::Decoded::Value(Value::Statement(id)) = cell::read(id)?
                    && let Some(version) = versions.get(id, self.tx)?
                {
                    self.values_of(&version, visit)?;
                }
            }
            return Ok(());
        }
        let (names, positions, values) = (bound(RELATION), bound(COLUMN), bound(VALUE));
        for schema in self.layouts(|name| names.as_ref().is_none_or(|all| all.contains(&cell::of_text(name)[..])))? {
            let (name, table) = (cell::of_text(&schema.relation.name), schema.table());
            let mut found = |hit: &Hit, only: Option<usize>| {
                let cells = hit.cells().enumerate().filter(|(column, _)| only.is_none_or(|only| only == *column));
                each_row(hit.id, &name, cells, &hit.spans.validity()?, visit)
            };
            let Some(values) = &values else {
                Finder::new(self.lookup(), table, &[], self.tx).find(&[], window, |hit| found(hit, None))?;
                continue;
            };
            let is_wanted = |column: &usize| positions.as_ref().is_none_or(|all| all.contains(&position(*column)[..]));
            for column in (0..table.arity).filter(is_wanted) {
                let columns = [column];
                let mut finder = Finder::new(self.lookup(), table, &columns, self.tx);
                for value in values.iter().filter(|value| !cell::is_null(value)) {
                    guard.check(1)?;
                    finder.find(value, window, |hit| found(hit, Some(column)))?;
                }
            }
        }
        Ok(())
    }

    /// The schemas of the relations that `is_named` accepts. Programs are not among them.
    pub(crate) fn layouts(&self, is_named: impl Fn(&str) -> bool) -> Result<Vec<TableSchema>> {
        self.relation_names()?.filter(|name| is_named(name)).filter_map(|name| self.layout(name).transpose()).collect()
    }

    /// Visits the rows of `sys_value` for one version of a statement.
    pub(super) fn values_of(&self, version: &Version, visit: Visit) -> Result<()> {
        let name = self.lookup().table_name(version.table)?;
        if *name == *PROGRAMS {
            return Ok(());
        }
        each_row(version.id, &cell::of_text(&name), cell::each(&version.tuple).enumerate(), &version.valid, visit)
    }
}

/// The cell of a column's number, which counts from 1 as messages do.
fn position(column: usize) -> Bytes {
    cell::of_values([&Value::Int(column as i64 + 1)])
}

fn each_row<'c>(
    id: u64,
    relation: &[u8],
    cells: impl Iterator<Item = (usize, &'c [u8])>,
    valid: &Validity,
    visit: Visit,
) -> Result<()> {
    let id = cell::of_values([&Value::Statement(id)]);
    cells
        .filter(|(_, value)| !cell::is_null(value))
        .try_for_each(|(column, value)| visit(&[&id[..], relation, &position(column)[..], value].concat(), valid))
}
