//! Scans and probes.

use whilom_core::{Dictionary, Guard, Result, Rows, Value};

use super::scan::LARGE_ROWS;
use super::{System, View};
use crate::bytes::Bytes;
use crate::codes::{Gatherer, Tuples};
use crate::layout::{Shape, cell};
use crate::table::{Finder, Table};
use crate::tree::Entries;
use crate::{Part, Read};

impl Read<'_> {
    /// How many of its columns are the relation's own.
    pub(super) fn own_arity(&self) -> usize {
        self.arity.wrapping_sub(usize::from(self.part == Part::WithIds))
    }

    /// Whether a table can have rows for it.
    pub(super) fn fits(&self, table: Table) -> bool {
        table.arity == self.own_arity() && !self.window.is_empty()
    }
}

impl View {
    /// Every row.
    pub fn scan(&self, read: Read, dictionary: &mut Dictionary, guard: &Guard) -> Result<Rows> {
        let (beliefs, shape);
        let (table, count) = if read.part == Part::Beliefs {
            beliefs = self.belief_shape(read.relation)?;
            beliefs.as_ref().map(|shape| (shape.table(), shape.beliefs.rows)).unzip()
        } else {
            shape = self.layout(read.relation)?;
            (shape.as_ref().map(Shape::table), self.relation(read.relation)?.map(|relation| relation.statements))
        };
        match (table, usize::try_from(count.unwrap_or(0)).unwrap_or(usize::MAX)) {
            (Some(table), count @ LARGE_ROWS..) if read.fits(table) => {
                self.scan_large(table, count, read, dictionary, guard)
            }
            _ => self.probe(read, &[], &Rows::unit(), dictionary, guard),
        }
    }

    /// Exactly the rows whose `columns` (ascending) equal one of `keys`, with all their columns.
    pub fn probe(
        &self,
        read: Read,
        columns: &[usize],
        keys: &Rows,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        let keys = Tuples::new(&[keys], dictionary, guard)?.cells;
        let mut out = Gatherer::new(self.pages(), read, dictionary, guard);
        if let Some(system) = System::computed(read.relation) {
            self.probe_system(system, read, columns, &keys, &mut out, guard)?;
        } else if read.part == Part::Beliefs {
            if let Some(shape) = self.belief_shape(read.relation)? {
                self.probe_table(shape.table(), read, columns, &keys, &mut out)?;
            }
        } else if let Some(shape) = self.layout(read.relation)? {
            self.probe_table(shape.table(), read, columns, &keys, &mut out)?;
        }
        Ok(out.finish())
    }

    fn probe_table(
        &self,
        table: Table,
        read: Read,
        columns: &[usize],
        keys: &Entries,
        out: &mut Gatherer,
    ) -> Result<()> {
        if !read.fits(table) {
            return Ok(());
        }
        if let Some(own_columns) = columns.strip_suffix(&[table.arity]) {
            return self.probe_ids(table, own_columns, keys, out);
        }
        let mut finder = Finder::new(self.pages(), table, columns, self.tx);
        keys.each_distinct_key(|key| {
            finder.find(key, read.window, |hit| out.hit(hit))?;
            out.tick()
        })
    }

    /// Probes with keys that end in a statement's id.
    fn probe_ids(&self, table: Table, columns: &[usize], keys: &Entries, out: &mut Gatherer) -> Result<()> {
        let mut versions = self.pages().versions(0);
        keys.each_distinct_key(|key| {
            let (wanted, id) = cell::split(key, columns.len())?;
            if let cell::Held::Value(Value::Statement(id)) = cell::read(id)?
                && let Some(version) = versions.get(id, self.tx)?.filter(|version| version.table == table.number)
            {
                let mut found = Bytes::new();
                cell::put_columns(&mut found, &version.tuple, columns);
                if *found == *wanted {
                    out.version(&version)?;
                }
            }
            out.tick()
        })
    }
}
