//! Scans and probes.

use whilom_core::{Dictionary, Guard, Result, Rows, Value, parallel};
use whilom_tree::Entries;
use whilom_tree::bytes::Bytes;

use super::{System, View};
use crate::codes::Tuples;
use crate::collect::RowCollector;
use crate::layout::{Kind, Lookup, cell};
use crate::table::{Finder, Table};
use crate::{Part, Selection};

/// The fewest statements to scan, and the fewest keys to probe, that repay a thread.
const ROWS_A_THREAD: usize = if cfg!(test) { 4 } else { 1 << 15 };
const KEYS_A_THREAD: usize = if cfg!(test) { 2 } else { 512 };

impl Selection<'_> {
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
    pub fn scan(&self, selection: Selection, dictionary: &mut Dictionary, guard: &Guard) -> Result<Rows> {
        self.probe(selection, &[], &Rows::unit(), dictionary, guard)
    }

    /// Exactly the rows whose `columns` (ascending) equal one of `keys`, with all their columns.
    pub fn probe(
        &self,
        selection: Selection,
        columns: &[usize],
        keys: &Rows,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        let keys = Tuples::new(&[keys], dictionary, guard)?.cells;
        if let Some(system) = System::computed(selection.relation) {
            let mut out = RowCollector::new(selection, guard);
            self.probe_system(system, selection, columns, &keys, &mut out, guard)?;
            return out.finish(self.lookup(), dictionary);
        }
        let (beliefs, schema);
        let table = if selection.part == Part::Beliefs {
            beliefs = self.belief_schema(selection.relation)?;
            beliefs.as_ref().map(|schema| schema.table())
        } else {
            schema = self.layout(selection.relation)?;
            schema.as_ref().map(|schema| schema.table())
        };
        let Some(table) = table.filter(|table| selection.fits(*table)) else {
            return Ok(Rows::new(selection.arity, false));
        };
        let parts = match columns.strip_suffix(&[table.arity]) {
            _ if columns.is_empty() && !keys.is_empty() => self.scan_in_parts(table, selection, guard)?,
            None if keys.len() >= 2 * KEYS_A_THREAD => self.probe_in_parts(table, selection, columns, &keys, guard)?,
            own_columns => {
                let mut out = RowCollector::new(selection, guard);
                if let Some(own_columns) = own_columns {
                    self.probe_ids(table, own_columns, &keys, &mut out)?;
                } else {
                    let mut finder = Finder::new(self.lookup(), table, columns, self.tx);
                    keys.each_distinct_key(|key| collect(&mut finder, key, selection, &mut out))?;
                }
                return out.finish(self.lookup(), dictionary);
            }
        };
        let mut parts = parts.into_iter().map(|part| part.finish(self.lookup(), dictionary));
        let first = parts.next().unwrap_or_else(|| Ok(Rows::new(selection.arity, false)))?;
        parts.try_fold(first, |mut all, more| more.map(|more| all.append(&more)).map(|()| all))
    }

    fn scan_in_parts<'a>(
        &self,
        table: Table,
        selection: Selection<'a>,
        guard: &'a Guard,
    ) -> Result<Vec<RowCollector<'a>>> {
        let count = match selection.part {
            Part::Beliefs => self.beliefs(selection.relation)?.map_or(0, |beliefs| beliefs.rows),
            _ => self.relation(selection.relation)?.map_or(0, |relation| relation.statements),
        };
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        let kinds = [Kind::Live].into_iter().chain((self.tx < table.replaced_tx).then_some(Kind::Past));
        let prefixes = Vec::from_iter(kinds.map(|kind| kind.of(table.number, 0).key(&[])));
        let trees = self.tree.split(&prefixes, threads_for(count / ROWS_A_THREAD, guard))?;
        parallel::map(trees.len(), trees.iter().enumerate().collect(), |(at, tree)| {
            let mut out = RowCollector::new(selection, guard);
            // The others are appended to the first.
            out.expect_scan(if at == 0 { count } else { count / trees.len() / 8 * 9 });
            collect(&mut Finder::new(Lookup { tree, pending: None }, table, &[], self.tx), &[], selection, &mut out)?;
            Ok(out)
        })
    }

    fn probe_in_parts<'a>(
        &self,
        table: Table,
        selection: Selection<'a>,
        columns: &[usize],
        keys: &Entries,
        guard: &'a Guard,
    ) -> Result<Vec<RowCollector<'a>>> {
        let order = keys.order();
        let keys = Vec::from_iter(keys.groups(&order).map(|(key, _)| key));
        let threads = threads_for(keys.len() / KEYS_A_THREAD, guard);
        parallel::map(threads, keys.chunks(keys.len().div_ceil(threads)).collect(), |keys: &[&[u8]]| {
            let (mut finder, mut out) =
                (Finder::new(self.lookup(), table, columns, self.tx), RowCollector::new(selection, guard));
            keys.iter().try_for_each(|key| collect(&mut finder, key, selection, &mut out)).map(|()| out)
        })
    }

    /// Probes with keys that end in a statement's id.
    fn probe_ids(&self, table: Table, columns: &[usize], keys: &Entries, out: &mut RowCollector) -> Result<()> {
        let mut versions = self.lookup().versions(0);
        keys.each_distinct_key(|key| {
            let (wanted, id) = cell::split(key, columns.len())?;
            if let cell::Decoded::Value(Value::Statement(id)) = cell::read(id)?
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

fn collect(finder: &mut Finder, key: &[u8], selection: Selection, out: &mut RowCollector) -> Result<()> {
    finder.find(key, selection.window, |hit| out.hit(hit))?;
    out.tick()
}

/// How many threads to use for work that repays `most`. Small work does not ask how many the machine has.
fn threads_for(most: usize, guard: &Guard) -> usize {
    if most > 1 { most.min(guard.threads.get()) } else { 1 }
}
