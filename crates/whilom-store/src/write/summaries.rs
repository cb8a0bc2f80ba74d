//! Keeping the summaries of groups. `name` is always that of the relation whose beliefs list those groups.

use whilom_core::{Interval, Result, Rows, Validity, Value};
use whilom_tree::bytes::Put;
use whilom_tree::{Entries, Op};

use super::Writer;
use crate::layout::{Kind, cell, number_of};
use crate::summary::Summary;
use crate::{Fold, Piece};

impl Writer<'_> {
    /// [`View::summary`](crate::View::summary), with the writes so far.
    pub fn summary(&self, name: &str, group: &[Value], window: Interval) -> Result<Option<Vec<Piece>>> {
        let group = cell::of_values(group);
        Summary::open(self.lookup(), name, &group, self.guard)?.map(|own| own.pieces(window)).transpose()
    }

    /// Gives a group that has no summary one of its `rows`. It gets none if at some instant their values are of two
    /// types, or have no exact and finite sum.
    pub fn summarize(&mut self, (name, fold): (&str, Fold), group: &[Value], rows: Vec<Piece>) -> Result<()> {
        self.attempt(|writer| {
            writer.keep_values(fold, &rows)?;
            let cells = writer.keep(group)?;
            if let Some(entries) = Summary::build(writer.lookup(), &cells, (fold, None), rows, writer.guard)? {
                let mut schema = writer.belief_schema(name, group.len())?;
                writer.rewrite_tuple(&mut schema, &cells, &Default::default(), &Validity::always());
                writer.write_belief_schema(Op::Put, &schema);
                writer.write_nodes(schema.table, &entries)?;
            }
            Ok(())
        })
    }

    /// Applies the rows that a group gained and lost to its summary. One that can no longer be kept is dropped.
    pub fn revise_summary(&mut self, (name, fold): (&str, Fold), group: &[Value], changes: Vec<Piece>) -> Result<()> {
        self.attempt(|writer| {
            writer.keep_values(fold, &changes)?;
            let cells = cell::of_values(group);
            let Some(summary) = Summary::open(writer.lookup(), name, &cells, writer.guard)? else { return Ok(()) };
            let table = summary.table();
            match summary.revise(fold, changes)? {
                Some(entries) => writer.write_nodes(table, &entries),
                None => writer.drop_summary(name, group),
            }
        })
    }

    /// Stops keeping a group's summary. [`Writer::drop_beliefs`] does that for all groups.
    pub fn drop_summary(&mut self, name: &str, group: &[Value]) -> Result<()> {
        self.attempt(|writer| {
            let Some(schema) = writer.lookup().belief_schema(name)? else { return Ok(()) };
            let (cells, mut tuples) = (cell::of_values(group), Entries::default());
            tuples.push(Op::Put, |out| out.bytes(&cells), |_| {});
            writer.drop_nodes(schema.table, &cells)?;
            writer.revise(schema, &tuples, &Rows::default(), |_| Interval::ALWAYS).map(drop)
        })
    }

    /// Deletes the nodes of the groups whose cells start with `prefix`.
    pub(super) fn drop_nodes(&mut self, table: u64, prefix: &[u8]) -> Result<()> {
        let mut entries = Entries::default();
        self.lookup().each(Kind::Summary.of(table, 0), prefix, |node, end, _| {
            entries.push(
                Op::Delete,
                |out| [node, &end.to_be_bytes()].into_iter().for_each(|part| out.bytes(part)),
                |_| {},
            );
            self.guard.check(1)
        })?;
        self.write_nodes(table, &entries)
    }

    fn write_nodes(&mut self, table: u64, entries: &Entries) -> Result<()> {
        let (space, _charge) = (Kind::Summary.of(table, 0), self.guard.charge(entries.footprint())?);
        for entry in entries.iter() {
            let node = |out: &mut Vec<u8>| out.bytes(&entry.key()[..entry.key().len() - 8]);
            space.write(&mut self.pending, entry.op, node, number_of(entry.key()), |out| out.bytes(entry.value()));
            self.step()?;
        }
        self.finish_bulk(entries.len())
    }

    /// Stores the long values that may come to be an extreme.
    fn keep_values(&mut self, fold: Fold, rows: &[Piece]) -> Result<()> {
        let is_kept = |row: &&Piece| fold.is_extreme() && row.value.heap_bytes() > 0;
        rows.iter().filter(is_kept).try_for_each(|row| self.keep(std::slice::from_ref(&row.value)).map(drop))
    }
}
