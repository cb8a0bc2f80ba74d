//! Scans and probes.

use whilom_core::{Bound, Dictionary, Guard, Result, Rows, Value, parallel};
use whilom_tree::Entries;
use whilom_tree::bytes::Bytes;

use super::{System, View};
use crate::codes::Tuples;
use crate::collect::RowCollector;
use crate::layout::cell::CellRanges;
use crate::layout::{Kind, Lookup, cell};
use crate::table::{Finder, Table};
use crate::{Part, Selection};

/// The fewest statements to scan, and the fewest keys to probe, that repay a thread.
const ROWS_A_THREAD: usize = if cfg!(test) { 4 } else { 1 << 15 };
const KEYS_A_THREAD: usize = if cfg!(test) { 2 } else { 512 };

impl Selection<'_> {
    /// How many of its columns are the relation's own.
    pub(super) fn own_arity(&self) -> usize {
        self.arity.wrapping_sub(usize::from(matches!(self.part, Part::WithIds | Part::WithCopies)))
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

    /// Exactly the rows whose `columns` (ascending) equal one of `keys`, with all their columns. No index
    /// has the copy numbers, so a key finds every copy of its tuples.
    pub fn probe(
        &self,
        selection: Selection,
        columns: &[usize],
        keys: &Rows,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        self.seek(selection, &[], (columns, keys), dictionary, guard)
    }

    /// The same, but it may leave out the rows of which one of `bounds` is false. Each has its column.
    pub fn seek(
        &self,
        selection: Selection,
        bounds: &[(usize, Bound)],
        (columns, keys): (&[usize], &Rows),
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        if selection.part == Part::WithCopies
            && let Some(own) = columns.strip_suffix(&[selection.own_arity()])
        {
            let keys = Rows { len: keys.len, columns: keys.columns[..own.len()].to_vec(), spans: None };
            return self.seek(selection, bounds, (own, &keys), dictionary, guard);
        }
        let system = self.computed(selection.relation)?;
        if system == Some(System::Search) {
            return Ok(self.search_rows((columns, keys), selection.window, None, dictionary, guard)?.0);
        }
        let keys = Tuples::new(&[keys], dictionary, guard)?.cells;
        if let Some(system) = system {
            let mut out = RowCollector::new(Selection { uses: &[], ..selection }, guard);
            self.probe_system(system, selection, columns, &keys, &mut out, guard)?;
            return out.finish(self.lookup(), dictionary);
        }
        let rows = self.with_table(selection, |table| {
            let mut ranges = CellRanges::of_bounds(bounds);
            ranges.retain(|ranges| ranges.column < table.arity && !columns.contains(&ranges.column));
            if columns.is_empty() {
                ranges = Vec::from_iter(self.narrowest(table, selection, &ranges)?.map(|(own, _)| own.clone()));
            }
            let finder = || Finder::new(self.lookup(), table, columns, self.tx).within(&ranges, keys.len() == 1);
            let parts = match columns.strip_suffix(&[table.arity]) {
                _ if columns.is_empty() && ranges.is_empty() && !keys.is_empty() => {
                    self.scan_in_parts(table, selection, guard)?
                }
                None if keys.len() >= 2 * KEYS_A_THREAD => probe_in_parts(finder, selection, &keys, guard)?,
                own_columns => {
                    let mut out = RowCollector::new(selection, guard);
                    if let Some(own_columns) = own_columns {
                        self.probe_ids(table, own_columns, &keys, &mut out)?;
                    } else {
                        let mut finder = finder();
                        keys.each_distinct_key(|key| collect(&mut finder, key, selection, &mut out))?;
                    }
                    return out.finish(self.lookup(), dictionary);
                }
            };
            let mut parts = parts.into_iter().map(|part| part.finish(self.lookup(), dictionary));
            let first = parts.next().unwrap_or_else(|| Ok(Rows::new(selection.arity, false)))?;
            parts.try_fold(first, |mut all, more| more.map(|more| all.append(&more)).map(|()| all))
        })?;
        Ok(rows.unwrap_or_else(|| Rows::new(selection.arity, false)))
    }

    /// Whether a probe for some values of one column would pass at most `most` entries. Finding out passes no more.
    pub fn has_few_rows(
        &self,
        selection: Selection,
        (column, values): (usize, &Rows),
        most: usize,
        dictionary: &Dictionary,
        guard: &Guard,
    ) -> Result<bool> {
        if column >= selection.own_arity() || self.computed(selection.relation)?.is_some() {
            return Ok(false);
        }
        let (keys, columns) = (Tuples::new(&[values], dictionary, guard)?.cells, [column]);
        let has_few = self.with_table(selection, |table| {
            let (mut finder, mut limit) = (Finder::new(self.lookup(), table, &columns, self.tx), most as u64 + 1);
            for (key, _) in keys.groups(&keys.order()) {
                let Some(entries) = finder.entries_below(key, limit)? else { return Ok(false) };
                limit -= entries;
                guard.check(0)?;
            }
            Ok(true)
        })?;
        Ok(has_few.unwrap_or(true))
    }

    /// Reads the table that has a selection's rows, if there is one.
    #[inline]
    pub(super) fn with_table<T>(
        &self,
        selection: Selection,
        read: impl FnOnce(Table) -> Result<T>,
    ) -> Result<Option<T>> {
        let (beliefs, schema);
        let table = if selection.part == Part::Beliefs {
            beliefs = self.belief_schema(selection.relation)?;
            beliefs.as_ref().map(|schema| schema.table())
        } else {
            schema = self.layout(selection.relation)?;
            schema.as_ref().map(|schema| schema.table())
        };
        table.filter(|table| selection.fits(*table)).map(read).transpose()
    }

    /// How many statements or beliefs a selection is from.
    pub(super) fn count(&self, selection: Selection) -> Result<usize> {
        let count = match selection.part {
            Part::Beliefs => self.beliefs(selection.relation)?.map_or(0, |beliefs| beliefs.rows),
            _ => self.relation(selection.relation)?.map_or(0, |relation| relation.statements),
        };
        Ok(usize::try_from(count).unwrap_or(usize::MAX))
    }

    fn scan_in_parts<'a>(
        &self,
        table: Table,
        selection: Selection<'a>,
        guard: &'a Guard,
    ) -> Result<Vec<RowCollector<'a>>> {
        // The parts divide the indexes of column 0, so no other will do.
        let (count, table) = (self.count(selection)?, Table { hot: &[], ..table });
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

fn probe_in_parts<'a, 'f>(
    finder: impl Fn() -> Finder<'f> + Sync,
    selection: Selection<'a>,
    keys: &Entries,
    guard: &'a Guard,
) -> Result<Vec<RowCollector<'a>>> {
    let order = keys.order();
    let keys = Vec::from_iter(keys.groups(&order).map(|(key, _)| key));
    let threads = threads_for(keys.len() / KEYS_A_THREAD, guard);
    parallel::map(threads, keys.chunks(keys.len().div_ceil(threads)).collect(), |keys: &[&[u8]]| {
        let (mut finder, mut out) = (finder(), RowCollector::new(selection, guard));
        keys.iter().try_for_each(|key| collect(&mut finder, key, selection, &mut out)).map(|()| out)
    })
}

fn collect(finder: &mut Finder, key: &[u8], selection: Selection, out: &mut RowCollector) -> Result<()> {
    finder.find(key, selection.window, |hit| out.hit(hit))?;
    out.tick()
}

/// How many threads to use for work that repays `most`. Small work does not ask how many the machine has.
fn threads_for(most: usize, guard: &Guard) -> usize {
    if most > 1 { most.min(guard.threads.get()) } else { 1 }
}
