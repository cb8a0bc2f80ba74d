//! Asserting and retracting many rows at once.

use smallvec::SmallVec;
use whilom_core::{Dictionary, Error, ErrorCode, Interval, Result, Rows, Time, Type, Validity};
use whilom_tree::bytes::Bytes;
use whilom_tree::{Entries, Op, Tree};

use super::Writer;
use super::declare::check_writable;
use super::keyed::{Losses, find_conflicts};
use super::statements::check_span;
use crate::codes::{Tuples, check_guard};
use crate::keys::{describe_interval, first_clash};
use crate::layout::{Lookup, TableSchema, cell};
use crate::table::Finder;
use crate::{Load, LoadError, Loaded, Relation, When};

/// After a write of this many rows the pending changes are flushed, which costs less than sorting them for each read.
const MANY_ROWS: usize = 4096;

/// Rows on their way into a relation.
struct Batch<'a> {
    rows: &'a Rows,
    dictionary: &'a Dictionary,
    tuples: Tuples<'a>,
    load: Load<'a>,
    /// The rows' intervals, where a key has ended some.
    ended_spans: Option<Vec<Interval>>,
    /// The rows that made the write fail.
    at_fault: &'a mut Vec<usize>,
}

impl Batch<'_> {
    fn span(&self, row: usize) -> Interval {
        self.ended_spans.as_ref().map_or_else(|| self.rows.span(row), |spans| spans[row])
    }

    fn fact(&self, relation: &Relation, row: usize) -> String {
        relation.fact(&self.rows.tuple(row).map(|code| self.dictionary.value(code)).collect::<Vec<_>>())
    }

    fn kinds(&self, row: usize) -> impl Iterator<Item = Type> {
        cell::each(self.tuples.cells.key(row)).map(cell::kind)
    }

    /// The types that occur in each column, each once, and the first row's first.
    fn distinct_kinds(&self) -> Vec<(usize, Type)> {
        let (mut seen, mut kinds) = (vec![0_u16; self.rows.columns.len()], Vec::new());
        for (column, kind) in (0..self.rows.len).flat_map(|row| self.kinds(row).enumerate()) {
            if seen[column] & 1 << kind as u8 == 0 {
                seen[column] |= 1 << kind as u8;
                kinds.push((column, kind));
            }
        }
        kinds
    }

    /// `kinds` are its distinct ones. A pattern may have `null` where a statement may not.
    fn check_rows(&mut self, relation: &Relation, kinds: &[(usize, Type)], is_pattern: bool) -> Result<()> {
        let is_wrong = |&(column, kind): &(usize, Type)| match kind {
            Type::Null => !is_pattern && !relation.takes_null(column),
            _ => relation.columns[column].kind.is_some_and(|own| own != kind),
        };
        let has_wrong = kinds.iter().any(is_wrong);
        for row in 0..self.rows.len {
            let wrong = has_wrong.then(|| self.kinds(row).enumerate().find(is_wrong)).flatten();
            let value = |column: usize| self.dictionary.value(self.rows.columns[column][row]);
            wrong
                .map_or(Ok(()), |(column, _)| relation.check_stored(column, &value(column)))
                .and(check_span(self.rows.span(row)))
                .inspect_err(|_| self.at_fault.push(row))?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// Asserts many rows, whose order does not matter.
    pub fn assert_rows(
        &mut self,
        relation: &str,
        rows: &Rows,
        dictionary: &Dictionary,
        load: Load,
    ) -> Result<Loaded, LoadError> {
        let mut at_fault = Vec::new();
        let loaded = self.attempt(|writer| {
            let tuples = Tuples::new(&[rows], dictionary, writer.guard)?;
            writer.load(relation, Batch { rows, dictionary, tuples, load, ended_spans: None, at_fault: &mut at_fault })
        });
        loaded.map_err(|error| LoadError { error, rows: at_fault })
    }

    fn load(&mut self, name: &str, mut batch: Batch) -> Result<Loaded> {
        let _charge = self.guard.charge(2 * batch.tuples.cells.footprint())?;
        check_writable(name)?;
        let kinds = batch.distinct_kinds();
        batch.check_rows(&self.relation_for(name, batch.rows.columns.len(), &kinds)?, &kinds, false)?;
        let place = self.place_to_assert(name, batch.rows.columns.len())?;
        let mut loaded = Loaded::default();
        if batch.rows.len == 0 {
            return Ok(loaded);
        }
        let losses = self.settle_keys(place, &mut batch, &mut loaded)?;
        self.keep_long_texts(&batch.tuples)?;
        self.note_types(place, kinds.into_iter());
        self.apply_losses(place, &losses)?;
        (loaded.replaced, loaded.asserted) = (losses.len(), self.add_rows(place, &batch)?);
        self.finish_bulk(batch.rows.len).map(|()| loaded)
    }

    /// The relation that rows with these types must fit, once it has taken any types that it lacks from them.
    fn relation_for(&mut self, name: &str, arity: usize, kinds: &[(usize, Type)]) -> Result<Relation> {
        let (relation, has_stored) = match self.place(name)?.map(|place| &self.relations[place].schema) {
            Some(schema) => (Relation::clone(&schema.relation), schema.has_stored),
            None => (Relation::undeclared(name, arity, self.head.tx), false),
        };
        relation.check_arity(arity)?;
        Ok(self.widened(&relation, has_stored, kinds.iter().copied()).unwrap_or(relation))
    }

    /// Ends the open rows of a keyed relation, refuses those that conflict, and finds what live statements lose.
    fn settle_keys(&self, place: usize, batch: &mut Batch, loaded: &mut Loaded) -> Result<Losses> {
        let (schema, mut losses) = (&self.relations[place].schema, Losses::new());
        let Some(columns) = &schema.relation.key else { return Ok(losses) };
        let (tuples, mut keys) = (&batch.tuples.cells, Entries::default());
        tuples.iter().for_each(|tuple| keys.push(Op::Put, |out| cell::put_columns(out, tuple.key(), columns), |_| {}));
        let is_unnamed = batch.load != Load::Exact && batch.rows.spans.is_none();
        let mut finder =
            (schema.relation.statements > 0).then(|| Finder::new(self.lookup(), schema.table(), columns, self.head.tx));
        let (mut ended_spans, mut spans) = (vec![Interval::ALWAYS; batch.rows.len], Vec::new());
        for (count, (key, rows)) in keys.groups(&keys.order()).enumerate() {
            check_guard(self.guard, count)?;
            spans.clear();
            spans.extend(rows.iter().map(|&row| (batch.rows.span(row), row)));
            spans.sort_unstable();
            if let (Load::Import { endless }, false) = (batch.load, is_unnamed) {
                let stored = |from| finder.as_mut().map_or(Ok(None), |finder| finder.next_start(key, from));
                loaded.ended += end_open_rows(&mut spans, endless, stored)?;
            }
            if let Some((rows, shared)) = first_clash(&spans, |row| tuples.key(row)) {
                batch.at_fault.extend(rows);
                return Err(clash(rows.map(|row| batch.fact(&schema.relation, row)), shared));
            }
            for &(span, row) in &spans {
                ended_spans[row] = span;
                let mut own = Losses::new();
                let losses_of_row = if is_unnamed { &mut own } else { &mut losses };
                finder
                    .as_mut()
                    .map_or(Ok(()), |finder| find_conflicts(finder, key, tuples.key(row), span, losses_of_row))?;
                self.check_none_dated(place, &own).inspect_err(|_| batch.at_fault.push(row))?;
                losses.extend(own);
            }
        }
        batch.ended_spans = Some(ended_spans);
        Ok(losses)
    }

    fn check_none_dated(&self, place: usize, losses: &Losses) -> Result<()> {
        let version = |id: &u64| self.lookup().versions(0).indexed(*id, self.head.tx);
        losses.keys().try_for_each(|id| self.check_not_dated(place, &version(id)?, When::UNNAMED))
    }

    /// Makes the statements that are not live already, in order of tuple, and counts them.
    fn add_rows(&mut self, place: usize, batch: &Batch) -> Result<usize> {
        let (schema, first_id) = (TableSchema::clone(&self.relations[place].schema), self.head.last_statement);
        let tree = if schema.relation.statements > 0 { Some(self.flushed_tree()?) } else { None };
        let mut finder =
            tree.as_ref().map(|tree| Finder::new(Lookup { tree, pending: None }, schema.table(), &[], self.head.tx));
        let mut add = |tuple: &[u8], valid: Validity| match finder
            .as_mut()
            .map_or(Ok(None), |finder| finder.duplicate(tuple, valid.intervals()))?
        {
            Some(_) => self.step(),
            None => self.add(place, Bytes::from_slice(tuple), valid).map(drop),
        };
        for (tuple, rows) in batch.tuples.cells.groups(&batch.tuples.cells.order()) {
            let spans = rows.iter().map(|&row| batch.span(row));
            if batch.load == Load::Exact {
                add(tuple, spans.collect())?;
            } else {
                let mut spans: SmallVec<[_; 2]> = spans.collect();
                spans.sort_unstable();
                spans.dedup();
                spans.into_iter().try_for_each(|span| add(tuple, span.into()))?;
            }
        }
        Ok((self.head.last_statement - first_id) as usize)
    }

    /// Subtracts each row's interval from the statements of its tuple, and returns how many lost validity.
    pub fn retract_rows(&mut self, relation: &str, rows: &Rows, dictionary: &Dictionary) -> Result<usize> {
        self.attempt(|writer| {
            let place = writer.place_to_retract(relation, rows.columns.len())?;
            let (schema, tuples) = (&writer.relations[place].schema, Tuples::new(&[rows], dictionary, writer.guard)?);
            let mut batch =
                Batch { rows, dictionary, tuples, load: Load::Exact, ended_spans: None, at_fault: &mut Vec::new() };
            batch.check_rows(&schema.relation, &batch.distinct_kinds(), true)?;
            let losses = writer.losses_to(schema, &batch)?;
            writer.apply_losses(place, &losses)?;
            writer.finish_bulk(losses.len()).map(|()| losses.len())
        })
    }

    fn losses_to(&self, schema: &TableSchema, batch: &Batch) -> Result<Losses> {
        let (columns, tuples): (Vec<_>, _) = ((0..schema.relation.arity()).collect(), &batch.tuples.cells);
        let (mut finder, mut losses) =
            (Finder::new(self.lookup(), schema.table(), &columns, self.head.tx), Losses::new());
        for (count, (tuple, rows)) in tuples.groups(&tuples.order()).enumerate() {
            check_guard(self.guard, count)?;
            for &span in rows.iter().map(|&row| batch.span(row)).collect::<Validity>().intervals() {
                finder.find(tuple, span, |hit| {
                    if hit.meets(span)? {
                        losses.entry(hit.id).or_default().insert(span);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(losses)
    }

    /// The tree with every change so far, to be read while more are made.
    pub(super) fn flushed_tree(&mut self) -> Result<Tree> {
        self.flush().map(|()| self.tree.clone())
    }

    pub(super) fn keep_long_texts(&mut self, tuples: &Tuples) -> Result<()> {
        tuples.long_texts.values().try_for_each(|(cell, text)| self.keep_text(cell, text))
    }

    pub(super) fn finish_bulk(&mut self, rows: usize) -> Result<()> {
        if rows >= MANY_ROWS { self.flush() } else { Ok(()) }
    }
}

/// Ends each of one key's sorted rows that has no end at the next start, of a row or as `stored` finds it.
fn end_open_rows(
    spans: &mut [(Interval, usize)],
    endless: &[usize],
    mut stored: impl FnMut(Time) -> Result<Option<Time>>,
) -> Result<usize> {
    let (mut ended, mut next_row) = (0, Time::INF);
    for together in spans.chunk_by_mut(|a, b| a.0.from == b.0.from).rev() {
        for (span, _) in
            together.iter_mut().filter(|(span, row)| span.to == Time::INF && endless.binary_search(row).is_err())
        {
            span.to = stored(span.from)?.map_or(next_row, |start| start.min(next_row));
            ended += usize::from(span.to != Time::INF);
        }
        next_row = together[0].0.from;
    }
    Ok(ended)
}

fn clash([first, second]: [String; 2], shared: Interval) -> Error {
    let when = describe_interval(shared);
    let message =
        format!("{first} and {second} have the same key and both hold {when}; keep one, or give them separate times");
    Error::new(ErrorCode::Conflict, message)
}
