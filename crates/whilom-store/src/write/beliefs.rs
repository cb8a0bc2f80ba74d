//! Keeping a materialized relation's current tuples.

use smallvec::SmallVec;
use whilom_core::{Dictionary, Error, ErrorCode, Interval, Result, Rows, Time, Validity};
use whilom_tree::bytes::{Bytes, Put};
use whilom_tree::{Entries, Op};

use super::Writer;
use super::declare::check_width;
use crate::codes::{Tuples, check_guard};
use crate::layout::{BeliefSchema, Kind, Lookup, Version, cell, intervals};
use crate::table::Finder;
use crate::{Beliefs, Revised};

/// One tuple's rows: each maximal interval, and its serial number.
type Decoded = SmallVec<[(Interval, u64); 2]>;

impl Writer<'_> {
    /// Makes `rows` all of a relation's beliefs.
    pub fn replace_beliefs(&mut self, name: &str, rows: &Rows, dictionary: &Dictionary) -> Result<Revised> {
        self.attempt(|writer| {
            let arity = rows.columns.len();
            let is_other = writer.lookup().belief_schema(name)?.is_some_and(|schema| schema.beliefs.arity != arity);
            let dropped = if is_other { writer.drop_beliefs(name)?.lost } else { 0 };
            let schema = writer.belief_schema(name, arity)?;
            let mut tuples = Tuples::new(&[rows], dictionary, writer.guard)?;
            writer.keep_long_texts(&tuples)?;
            writer.list_beliefs(&schema, &mut tuples.cells)?;
            let revised = writer.revise(schema, &tuples.cells, rows, |_| Interval::ALWAYS)?;
            Ok(Revised { lost: revised.lost + dropped, ..revised })
        })
    }

    /// Takes the instants of `lost` from a relation's beliefs, then adds those of `gained`.
    pub fn revise_beliefs(
        &mut self,
        name: &str,
        gained: &Rows,
        lost: &Rows,
        dictionary: &Dictionary,
    ) -> Result<Revised> {
        self.attempt(|writer| {
            let schema = writer.belief_schema(name, gained.columns.len())?;
            if [gained, lost].iter().any(|rows| rows.len > 0 && rows.columns.len() != schema.beliefs.arity) {
                return Err(Error::new(
                    ErrorCode::Arity,
                    format!("the beliefs of {name} have another number of columns"),
                ));
            }
            let tuples = Tuples::new(&[gained, lost], dictionary, writer.guard)?;
            writer.keep_long_texts(&tuples)?;
            writer.revise(schema, &tuples.cells, gained, |row| lost.span(row))
        })
    }

    /// Stops keeping a relation's beliefs, and any summaries of the groups that they list.
    pub fn drop_beliefs(&mut self, name: &str) -> Result<Revised> {
        self.attempt(|writer| {
            let Some(schema) = writer.lookup().belief_schema(name)? else { return Ok(Revised::default()) };
            let mut tuples = Entries::default();
            writer.list_beliefs(&schema, &mut tuples)?;
            let revised = writer.revise(schema.clone(), &tuples, &Rows::default(), |_| Interval::ALWAYS)?;
            writer.write_belief_schema(Op::Delete, &schema);
            writer.drop_nodes(schema.table, &[])?;
            Ok(revised)
        })
    }

    /// Where a relation's beliefs are, or will be.
    pub(super) fn belief_schema(&mut self, name: &str, arity: usize) -> Result<BeliefSchema> {
        if let Some(schema) = self.lookup().belief_schema(name)? {
            return Ok(schema);
        }
        check_width(name, arity)?;
        self.keep(&[name.into()])?;
        self.head.last_table += 1;
        let beliefs = Beliefs { name: name.into(), arity, rows: 0, timed: 0 };
        Ok(BeliefSchema { beliefs, table: self.head.last_table, last_serial: 0 })
    }

    pub(super) fn write_belief_schema(&mut self, op: Op, schema: &BeliefSchema) {
        let name = cell::of_text(&schema.beliefs.name);
        Kind::BeliefCatalog.space().write(&mut self.pending, op, |out| out.bytes(&name), 0, |out| schema.put(out));
    }

    /// Appends the tuple of each row that is believed.
    fn list_beliefs(&self, schema: &BeliefSchema, tuples: &mut Entries) -> Result<()> {
        Finder::new(self.lookup(), schema.table(), &[], 0).find(&[], Interval::ALWAYS, |hit| {
            tuples.push(Op::Put, |out| out.bytes(&hit.joined()), |_| {});
            check_guard(self.guard, tuples.len())
        })
    }

    /// Changes the beliefs in `tuples`, of which the first are those of `gained` and the rest lose what `lost` says.
    pub(super) fn revise(
        &mut self,
        mut schema: BeliefSchema,
        tuples: &Entries,
        gained: &Rows,
        lost: impl Fn(usize) -> Interval,
    ) -> Result<Revised> {
        let _charge = self.guard.charge(2 * tuples.footprint())?;
        let tree = if schema.beliefs.rows > 0 { Some(self.flushed_tree()?) } else { None };
        let (columns, mut revised): (Vec<_>, _) = ((0..schema.beliefs.arity).collect(), Revised::default());
        let mut finder =
            tree.as_ref().map(|tree| Finder::new(Lookup { tree, pending: None }, schema.table(), &columns, 0));
        for (tuple, rows) in tuples.groups(&tuples.order()) {
            let (gains, losses) = rows.split_at(rows.partition_point(|row| *row < gained.len));
            let mut new: Validity = gains.iter().map(|&row| gained.span(row)).collect();
            let mut held = Decoded::new();
            if let Some(finder) = &mut finder {
                let losses: Validity = losses.iter().map(|row| lost(row - gained.len)).collect();
                find_touching(finder, tuple, intervals::hull(new.union(&losses).intervals()), &mut held)?;
                let old: Validity = held.iter().map(|(span, _)| *span).collect();
                new = new.union(&old.subtract(&losses));
                revised.lost += usize::from(!old.subtract(&new).is_empty());
                revised.gained += usize::from(!new.subtract(&old).is_empty());
            } else {
                revised.gained += usize::from(!new.is_empty());
            }
            self.rewrite_tuple(&mut schema, tuple, &held, &new);
            self.step()?;
        }
        self.write_belief_schema(Op::Put, &schema);
        self.finish_bulk(tuples.len()).map(|()| revised)
    }

    /// Turns some sorted rows of a tuple into one for each interval of `new`.
    #[inline]
    pub(super) fn rewrite_tuple(&mut self, schema: &mut BeliefSchema, tuple: &[u8], held: &Decoded, new: &Validity) {
        let (table, beliefs) = (schema.table(), &mut schema.beliefs);
        let mut write = |op, span: Interval, id| {
            let row = Version {
                id,
                table: table.number,
                tuple: Bytes::from_slice(tuple),
                valid: span.into(),
                copy: 0,
                added: 0,
                since: 0,
            };
            table.index_live(&mut self.pending, op, &row);
            if table.is_wide() {
                table.record(&mut self.pending, op, &row);
            }
            let change = if op == Op::Delete { -1 } else { 1 };
            beliefs.rows = beliefs.rows.saturating_add_signed(change);
            beliefs.timed = beliefs.timed.saturating_add_signed(if span == Interval::ALWAYS { 0 } else { change });
        };
        for &(span, serial) in held.iter().filter(|(span, _)| new.intervals().binary_search(span).is_err()) {
            write(Op::Delete, span, serial);
        }
        for &span in new.intervals().iter().filter(|span| held.binary_search_by_key(span, |(own, _)| own).is_err()) {
            schema.last_serial += u64::from(table.is_wide());
            write(Op::Insert, span, schema.last_serial);
        }
    }
}

/// Finds a tuple's rows that overlap or adjoin `span`, in order.
fn find_touching(finder: &mut Finder, tuple: &[u8], span: Interval, held: &mut Decoded) -> Result<()> {
    let window = Interval::new(Time(span.from.0.saturating_sub(1)), Time(span.to.0.saturating_add(1)));
    finder.find(tuple, window, |hit| {
        hit.spans.each(|span| held.extend(span.overlaps(window).then_some((span, hit.id))))
    })?;
    held.sort_unstable();
    Ok(())
}
