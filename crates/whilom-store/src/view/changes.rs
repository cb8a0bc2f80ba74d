//! What changed between an earlier transaction and a view's.

use std::collections::BTreeSet;
use std::ops::Range;

use whilom_core::{Dictionary, Guard, Name, Result, Rows};
use whilom_tree::bytes::Reader;

use super::{System, View};
use crate::codes::{Tuples, check_guard};
use crate::collect::RowCollector;
use crate::layout::{Kind, TableSchema, Version, number_field};
use crate::table::Finder;
use crate::{Change, ChangedRows, Part, Selection, Tx};

/// Which side of a change.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Came,
    Went,
}

impl View {
    /// The relations whose statements were written after `since`, in order of name. Of the `sys_` relations only
    /// `sys_program` is listed: the others may change with every transaction.
    pub fn changed_relations(&self, since: Tx, guard: &Guard) -> Result<Vec<Name>> {
        self.table_names(self.written_tables(since, guard)?)
    }

    /// The transactions after `since` that wrote statements of a relation, ascending.
    pub fn changing_transactions(&self, relation: &str, since: Tx, guard: &Guard) -> Result<Vec<Tx>> {
        if self.computed(relation)?.is_some() {
            return Ok((since..self.tx).map(|tx| tx + 1).collect());
        }
        let mut all = Vec::new();
        for table in self.tables_since(relation, since)? {
            self.each_written_run(table, since, guard, |tx, _| all.push(tx))?;
        }
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }

    /// At least those of them that wrote a row whose `columns` (ascending) equal one of `keys`, in no order. Any
    /// other may be among them, and any may be there twice: their number is about what finding them cost.
    pub fn writes_of_keys(
        &self,
        selection: Selection,
        (columns, keys): (&[usize], &Rows),
        since: Tx,
        dictionary: &Dictionary,
        guard: &Guard,
    ) -> Result<Vec<Tx>> {
        let has_one_table = self.tables_since(selection.relation, since)?.len() == 1;
        let is_indexed = |schema: &TableSchema| {
            has_one_table
                && selection.fits(schema.table())
                && columns.iter().all(|&column| column < selection.own_arity())
        };
        let Some(schema) = self.layout(selection.relation)?.filter(is_indexed) else {
            return self.changing_transactions(selection.relation, since, guard);
        };
        let (mut finder, mut writes) = (Finder::new(self.lookup(), schema.table(), columns, self.tx), Vec::new());
        Tuples::new(&[keys], dictionary, guard)?.cells.each_distinct_key(|key| {
            finder.each_write(key, since, |tx| {
                writes.push(tx);
                check_guard(guard, writes.len())
            })
        })?;
        Ok(writes)
    }

    /// About how many statements of a relation were written after `since`, without reading them; 0 only if none was.
    pub fn written(&self, relation: &str, since: Tx, guard: &Guard) -> Result<u64> {
        if self.computed(relation)?.is_some() {
            return Ok(self.tx.saturating_sub(since));
        }
        let (tables, mut count) = (self.tables_since(relation, since)?, 0);
        // A statement that moved was written in both tables.
        if tables.len() > 1 {
            return Ok(self.written_ids(tables, since, guard)?.len() as u64);
        }
        for table in tables {
            self.each_written_run(table, since, guard, |_, run| count += run.end - run.start)?;
        }
        Ok(count)
    }

    /// How a relation's statements differ from those as of `since`, in order of id.
    pub fn changes(&self, relation: &str, since: Tx, guard: &Guard) -> Result<Vec<Change>> {
        self.some_changes(relation, since, 0..usize::MAX, guard)
    }

    /// The same for the statements at some positions among those that were written.
    pub fn some_changes(
        &self,
        relation: &str,
        since: Tx,
        positions: Range<usize>,
        guard: &Guard,
    ) -> Result<Vec<Change>> {
        let (name, mut changes) = (relation.into(), Vec::new());
        let tables = self.tables_since(relation, since)?;
        let mut ids = self.written_ids(tables.iter().copied(), since, guard)?;
        ids.truncate(positions.end);
        ids.drain(..positions.start.min(ids.len()));
        let _charge = guard.charge(ids.len() * size_of::<Change>())?;
        self.each_change(&ids, Some(&tables), since, guard, |before, after| {
            let decode = |version: Option<Version>| version.map(|version| self.decode(&name, version)).transpose();
            // A copy that only took another's number says what it said before.
            if before.as_ref().zip(after.as_ref()).is_none_or(|(a, b)| a.tuple != b.tuple || a.valid != b.valid) {
                changes.push(Change { before: decode(before)?, after: decode(after)? });
            }
            Ok(())
        })?;
        Ok(changes)
    }

    /// The same as rows, for the `sys_` relations too. Beliefs have no history, so none come or go.
    pub fn changed_rows(
        &self,
        selection: Selection,
        since: Tx,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<ChangedRows> {
        let system = self.computed(selection.relation)?;
        // A scan of a `sys_` relation has every value, and the rows that come and go must equal those of a scan.
        let selection = if system.is_some() { Selection { uses: &[], ..selection } } else { selection };
        let tables = self.tables_since(selection.relation, since)?;
        let ids = match system {
            Some(System::Statement | System::Value) => self.all_written_ids(since, guard)?,
            None if selection.part != Part::Beliefs => self.written_ids(tables.iter().copied(), since, guard)?,
            _ => Vec::new(),
        };
        let (mut went, mut charge) = (Vec::new(), guard.no_charge());
        let mut side = |side| -> Result<Rows> {
            let mut out = RowCollector::new(selection, guard);
            let fits = |version: &Version| version.arity() == selection.own_arity();
            match system {
                Some(system) if system.answers(selection) => {
                    self.system_side(system, side, &ids, since, &mut out, guard)?
                }
                Some(_) => {}
                // One pass finds both sides, and the versions that went wait for their turn.
                None if side == Side::Came => {
                    self.each_change(&ids, Some(&tables), since, guard, |before, after| {
                        went.extend(before.filter(fits));
                        charge.set(went.capacity() * size_of::<Version>())?;
                        after.filter(fits).map_or(Ok(()), |version| out.version(&version))
                    })?
                }
                None => went.iter().try_for_each(|version| out.version(version))?,
            }
            out.finish(self.lookup(), dictionary)
        };
        Ok(ChangedRows { came: side(Side::Came)?, went: side(Side::Went)? })
    }

    fn system_side(
        &self,
        system: System,
        side: Side,
        ids: &[u64],
        since: Tx,
        out: &mut RowCollector,
        guard: &Guard,
    ) -> Result<()> {
        if system == System::Value {
            return self.each_change(ids, None, since, guard, |before, after| {
                let version = if side == Side::Came { after } else { before };
                version.map_or(Ok(()), |version| self.values_of(&version, &mut |row, valid| out.cells(row, valid)))
            });
        } else if system != System::Statement {
            let first = if side == Side::Came { since.saturating_add(1) } else { Tx::MAX };
            return self.log_rows(system, first..=Tx::MAX, guard, &mut |row| out.values(row));
        }
        // A new version of a statement leaves its row as it was, unless its relation has another name.
        let mut moved = Vec::new();
        self.each_change(ids, None, since, guard, |before, after| {
            let (this, other) = if side == Side::Came { (after, before) } else { (before, after) };
            let name = |version: &Version| self.lookup().table_name(version.table);
            match (this, other) {
                (Some(this), Some(other)) if this.table == other.table || name(&this)? == name(&other)? => {}
                (this, _) => moved.extend(this.map(|version| version.id)),
            }
            Ok(())
        })?;
        let tx = if side == Side::Came { self.tx } else { since.min(self.tx) };
        self.as_of(tx)?.statement_rows(moved, guard, &mut |row| out.values(row))
    }

    /// Visits the versions before and after, of those of some statements that differ. One outside `tables` counts as none.
    fn each_change(
        &self,
        ids: &[u64],
        tables: Option<&[u64]>,
        since: Tx,
        guard: &Guard,
        mut visit: impl FnMut(Option<Version>, Option<Version>) -> Result<()>,
    ) -> Result<()> {
        let mut versions = self.lookup().versions(0);
        for (count, &id) in ids.iter().enumerate() {
            check_guard(guard, count)?;
            let after = versions.get(id, self.tx)?;
            let is_new = after.as_ref().is_some_and(|after| after.added > since);
            let before = if is_new { None } else { versions.get(id, since)? };
            let is_within = |version: &Version| tables.is_none_or(|tables| tables.contains(&version.table));
            let (before, after) = (before.filter(is_within), after.filter(is_within));
            match (&before, &after) {
                (None, None) => {}
                (Some(before), Some(after))
                    if before.says(after) && (tables.is_some() || before.table == after.table) => {}
                _ => visit(before, after)?,
            }
        }
        Ok(())
    }

    /// The tables that have held a relation's statements after `since`: one, unless it was altered.
    fn tables_since(&self, relation: &str, since: Tx) -> Result<Vec<u64>> {
        Ok(self.shapes(relation, since)?.into_iter().map(|shape| shape.table).collect())
    }

    fn written_tables(&self, since: Tx, guard: &Guard) -> Result<BTreeSet<u64>> {
        let mut tables = BTreeSet::new();
        self.each_log_record(since.saturating_add(1)..=self.tx, guard, |_, record| {
            tables.extend(record.tables);
            Ok(())
        })?;
        Ok(tables)
    }

    /// The statements of any relation that were written after `since`, ascending.
    pub(crate) fn all_written_ids(&self, since: Tx, guard: &Guard) -> Result<Vec<u64>> {
        self.written_ids(self.written_tables(since, guard)?, since, guard)
    }

    /// At least those of its live statements that a transaction up to that of `later` has replaced or ended, ascending.
    /// `last_id` is [`View::last_id`].
    pub(crate) fn ids_replaced_by(&self, later: &Self, last_id: u64, guard: &Guard) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        for schema in self.layouts(|_| true)?.iter().filter(|schema| schema.replaced_tx > self.tx) {
            let visit = |_, run: Range<u64>| ids.extend(run.take_while(|id| *id <= last_id));
            later.each_written_run(schema.table, self.tx, guard, visit)?;
        }
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// An id that parts the statements which were added up to its transaction from those which were added later.
    pub(crate) fn last_id(&self) -> Result<u64> {
        let (mut versions, mut low, mut high) = (self.lookup().versions(0), 0, self.latest.head.last_statement);
        while low < high {
            let middle = low + (high - low).div_ceil(2);
            if versions.was_next_added_by(middle, self.tx)? { low = middle } else { high = middle - 1 }
        }
        Ok(low)
    }

    fn written_ids(&self, tables: impl IntoIterator<Item = u64>, since: Tx, guard: &Guard) -> Result<Vec<u64>> {
        let mut ids = Vec::new();
        tables
            .into_iter()
            .try_for_each(|table| self.each_written_run(table, since, guard, |_, run| ids.extend(run)))?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    fn each_written_run(
        &self,
        table: u64,
        since: Tx,
        guard: &Guard,
        mut visit: impl FnMut(Tx, Range<u64>),
    ) -> Result<()> {
        let space = Kind::Changed.of(table, 0);
        let (prefix, mut cursor) = (space.key(&[]), self.lookup().cursor(space));
        cursor.seek(&space.key(&number_field(since.saturating_add(1))))?;
        for count in 0.. {
            check_guard(guard, count)?;
            let Some((key, _)) = cursor.next(&prefix)? else { break };
            let mut key = Reader(&key[prefix.len()..]);
            let (tx, length, first) = (key.counted()?, key.counted()?, key.fixed()?);
            if tx > self.tx {
                break;
            }
            visit(tx, first..first.saturating_add(length));
        }
        Ok(())
    }
}
