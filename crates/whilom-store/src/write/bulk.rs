//! Asserting and retracting many rows at once.

use smallvec::SmallVec;
use whilom_core::{Dictionary, Error, ErrorCode, Interval, Result, Rows, Time, Type, Validity};
use whilom_tree::bytes::Bytes;
use whilom_tree::{Entries, Op, Tree};

use super::Writer;
use super::declare::check_writable;
use super::keyed::{Claim, Given, Outcome};
use super::statements::check_span;
use super::survey::{Revisions, Survey};
use super::unkeyed::Said;
use crate::codes::{Tuples, check_guard};
use crate::keys::{describe_interval, first_clash};
use crate::layout::{TableSchema, cell};
use crate::table::Finder;
use crate::{Load, LoadError, Loaded, Relation};

/// After a write of this many rows the pending changes are flushed, which costs less than sorting them for each read.
const MANY_ROWS: usize = 4096;

/// Rows on their way into a relation.
struct Batch<'a> {
    rows: &'a Rows,
    dictionary: &'a Dictionary,
    tuples: Tuples<'a>,
    load: Load<'a>,
    /// The rows that made the write fail.
    at_fault: &'a mut Vec<usize>,
}

/// A statement to be made, with the tuple of some row.
struct New {
    valid: Validity,
    row: u32,
    copy: u32,
}

/// Rows by their position, each with its interval.
type Spans = [(Interval, usize)];

impl Batch<'_> {
    fn sort_spans(&self, rows: &[usize], spans: &mut Vec<(Interval, usize)>) {
        spans.clear();
        spans.extend(rows.iter().map(|&row| (self.rows.span(row), row)));
        spans.sort_unstable();
    }

    /// Whether a row leaves out its end.
    fn is_open(&self, row: usize) -> bool {
        matches!(self.load, Load::Import { endless, .. }
            if self.rows.span(row).to == Time::INF && endless.binary_search(&row).is_err())
    }

    /// How many statements some equal rows make, and how many of them are repeats. Files count as they would if they
    /// came one after another, so the one with the most copies decides.
    fn copies(&self, equal: &Spans) -> (u32, usize) {
        let (Load::Import { files, distinct, .. }, 2..) = (self.load, equal.len()) else { return (1, 0) };
        let file = |row: usize| files.partition_point(|&start| start <= row);
        let counts = || equal.chunk_by(|a, b| file(a.1) == file(b.1)).map(<[_]>::len);
        (if distinct { 1 } else { counts().max().unwrap_or(1) as u32 }, equal.len() - counts().count())
    }

    /// Splits one key's rows, which do not clash, into the runs that make one statement each. A row of a file joins
    /// the run before it if that has the same values and would still hold at its start.
    fn runs<'s>(&self, spans: &'s mut Spans) -> SmallVec<[&'s Spans; 2]> {
        let tuple = |row: &(Interval, usize)| self.tuples.cells.key(row.1);
        if self.load == Load::Exact {
            spans.sort_by_key(tuple);
            let mut runs: SmallVec<[_; 2]> = spans.chunk_by(|a, b| tuple(a) == tuple(b)).collect();
            runs.sort_unstable_by_key(|run| run[0]);
            return runs;
        }
        let mut reach = (Time::NEG_INF, false);
        let runs = spans.chunk_by(|last, next| {
            reach = reach.max((last.0.to, self.is_open(last.1)));
            tuple(last) == tuple(next) && (next.0.from, false) < reach
        });
        runs.collect()
    }

    /// Which of some rows an error is about: the last that leaves out its end.
    fn blamed(&self, rows: &Spans, error: &Error) -> Option<usize> {
        rows.iter().map(|row| row.1).rfind(|&row| self.is_open(row)).filter(|_| error.code == ErrorCode::Ambiguous)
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
            writer.load(relation, Batch { rows, dictionary, tuples, load, at_fault: &mut at_fault })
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
        if self.relations[place].schema.relation.statements > 0 {
            self.flush()?;
        }
        let (revisions, new) = match self.relations[place].schema.relation.key {
            Some(_) => self.survey_keyed(place, &mut batch, &mut loaded)?,
            None => self.survey_unkeyed(place, &mut batch, &mut loaded)?,
        };
        let _charge = self.guard.charge(new.len() * size_of::<New>())?;
        self.keep_long_texts(&batch.tuples)?;
        self.note_types(place, kinds.into_iter());
        self.apply_revisions(place, &revisions)?;
        for revision in revisions.values() {
            loaded.replaced += usize::from(!revision.lost.is_empty());
            loaded.closed += usize::from(revision.is_closed);
            loaded.extended += usize::from(!revision.gained.is_empty());
        }
        loaded.asserted = new.len();
        for New { row, valid, copy } in new {
            self.add_copy(place, Bytes::from_slice(batch.tuples.cells.key(row as usize)), valid, copy)?;
        }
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

    /// A relation with no statements has nothing to hold the rows against.
    fn survey_of(&self, place: usize) -> Option<Survey<'_, '_>> {
        (self.relations[place].schema.relation.statements > 0).then(|| Survey::new(self, place))
    }

    /// Ends the open rows of a keyed relation, refuses those that conflict, and finds what the others do.
    fn survey_keyed(&self, place: usize, batch: &mut Batch, loaded: &mut Loaded) -> Result<(Revisions, Vec<New>)> {
        let (relation, mut survey) = (&self.relations[place].schema.relation, self.survey_of(place));
        let (tuples, columns, mut keys) =
            (&batch.tuples.cells, relation.key.as_deref().unwrap_or_default(), Entries::default());
        tuples.iter().for_each(|tuple| keys.push(Op::Put, |out| cell::put_columns(out, tuple.key(), columns), |_| {}));
        let is_unnamed = matches!(batch.load, Load::Import { endless: [], .. }) && batch.rows.spans.is_none();
        let (mut spans, mut given, mut new) = (Vec::new(), Vec::new(), Vec::with_capacity(batch.rows.len));
        for (count, (key, rows)) in keys.groups(&keys.order()).enumerate() {
            check_guard(self.guard, count)?;
            batch.sort_spans(rows, &mut spans);
            loaded.repeats += spans.chunk_by(|a, b| a.0 == b.0).map(|equal| batch.copies(equal).1).sum::<usize>();
            if let (Load::Import { endless, .. }, false) = (batch.load, is_unnamed) {
                let stored = |from| survey.as_mut().map_or(Ok(None), |survey| survey.finder.next_start(key, from));
                loaded.ended += end_open_rows(&mut spans, endless, stored)?;
            }
            if let Some((rows, shared)) = first_clash(&spans, |row| tuples.key(row)) {
                batch.at_fault.extend(rows);
                return Err(clash(rows.map(|row| batch.fact(relation, row)), shared));
            }
            for run in batch.runs(&mut spans) {
                given.clear();
                given.extend(run.iter().map(|&(span, row)| Given { span, is_open: batch.is_open(row) }));
                let claim = Claim { key, tuple: tuples.key(run[0].1), given: &given, is_unnamed };
                match survey.as_mut().map_or_else(|| Ok(Outcome::New(claim.validity())), |own| own.keyed(&claim)) {
                    Ok(Outcome::New(valid)) => new.push(New { row: run[0].1 as u32, valid, copy: 0 }),
                    Ok(Outcome::Joins(_)) => {}
                    Err(error) => {
                        batch.at_fault.extend(batch.blamed(run, &error));
                        return Err(error);
                    }
                }
            }
        }
        // Ids follow the tuples' order. A key that leads the tuple has left little to do.
        new.sort_by(|a, b| tuples.key(a.row as usize).cmp(tuples.key(b.row as usize)));
        Ok((survey.map(|survey| survey.revisions).unwrap_or_default(), new))
    }

    /// Finds the statements that the rows of a relation with no key close, and those that they add, in order of tuple.
    fn survey_unkeyed(&self, place: usize, batch: &mut Batch, loaded: &mut Loaded) -> Result<(Revisions, Vec<New>)> {
        let (tuples, is_exact, mut survey) = (&batch.tuples.cells, batch.load == Load::Exact, self.survey_of(place));
        let (mut spans, mut facts, mut new) = (Vec::new(), Vec::new(), Vec::with_capacity(batch.rows.len));
        for (count, (tuple, rows)) in tuples.groups(&tuples.order()).enumerate() {
            check_guard(self.guard, count)?;
            batch.sort_spans(rows, &mut spans);
            for together in spans.chunk_by(|a, b| is_exact || a.0.from == b.0.from) {
                facts.clear();
                for equal in together.chunk_by(|a, b| is_exact || a.0 == b.0) {
                    let ((copies, repeats), valid) = (batch.copies(equal), equal.iter().map(|row| row.0).collect());
                    facts.push(Said { valid, copies, is_open: equal.iter().all(|&(_, row)| batch.is_open(row)) });
                    loaded.repeats += repeats;
                }
                let alike = match survey.as_mut().map(|survey| survey.unkeyed(tuple, &facts, !is_exact)).transpose() {
                    Ok(alike) => alike,
                    Err(error) => {
                        batch.at_fault.extend(batch.blamed(together, &error));
                        return Err(error);
                    }
                };
                for said in &facts {
                    let copy = |copy| New { row: rows[0] as u32, valid: said.valid.clone(), copy };
                    match &alike {
                        Some(alike) => new.extend(alike.missing(said).into_iter().map(copy)),
                        None => new.extend((0..said.copies).map(copy)),
                    }
                }
            }
        }
        Ok((survey.map(|survey| survey.revisions).unwrap_or_default(), new))
    }

    /// Subtracts each row's interval from the statements of its tuple, and returns how many lost validity.
    pub fn retract_rows(&mut self, relation: &str, rows: &Rows, dictionary: &Dictionary) -> Result<usize> {
        self.attempt(|writer| {
            let place = writer.place_to_retract(relation, rows.columns.len())?;
            let (schema, tuples) = (&writer.relations[place].schema, Tuples::new(&[rows], dictionary, writer.guard)?);
            let mut batch = Batch { rows, dictionary, tuples, load: Load::Exact, at_fault: &mut Vec::new() };
            batch.check_rows(&schema.relation, &batch.distinct_kinds(), true)?;
            let losses = writer.losses_to(schema, &batch)?;
            writer.apply_revisions(place, &losses)?;
            writer.finish_bulk(losses.len()).map(|()| losses.len())
        })
    }

    fn losses_to(&self, schema: &TableSchema, batch: &Batch) -> Result<Revisions> {
        let (columns, tuples): (Vec<_>, _) = ((0..schema.relation.arity()).collect(), &batch.tuples.cells);
        let (mut finder, mut losses) =
            (Finder::new(self.lookup(), schema.table(), &columns, self.head.tx), Revisions::new());
        for (count, (tuple, rows)) in tuples.groups(&tuples.order()).enumerate() {
            check_guard(self.guard, count)?;
            for &span in rows.iter().map(|&row| batch.rows.span(row)).collect::<Validity>().intervals() {
                finder.find(tuple, span, |hit| {
                    if hit.meets(span)? {
                        losses.entry(hit.id).or_default().lost.insert(span);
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
