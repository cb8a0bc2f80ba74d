//! Asserting and retracting many rows at once.

use std::cell::RefCell;

use smallvec::SmallVec;
use whilom_core::{Dictionary, Error, ErrorCode, Guard, Interval, Result, Rows, Time, Type, Validity};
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
pub(super) struct Batch<'a> {
    pub rows: &'a Rows,
    dictionary: &'a Dictionary,
    pub tuples: Tuples,
    /// The types that occur in each column, each once, and the first row's first.
    kinds: Vec<(usize, Type)>,
    load: Load<'a>,
    /// The rows that made the write fail.
    at_fault: &'a RefCell<Vec<usize>>,
}

/// A statement to be made, with the tuple of some row.
struct New {
    valid: Validity,
    row: u32,
    copy: u32,
}

/// Rows by their position, each with its interval.
type Spans = [(Interval, usize)];

impl<'a> Batch<'a> {
    fn new(
        rows: &'a Rows,
        dictionary: &'a Dictionary,
        load: Load<'a>,
        at_fault: &'a RefCell<Vec<usize>>,
        guard: &Guard,
    ) -> Result<Self> {
        let tuples = Tuples::new(&[rows], dictionary, guard)?;
        let batch = Self { rows, dictionary, tuples, kinds: Vec::new(), load, at_fault };
        Ok(Self { kinds: batch.distinct_kinds(), ..batch })
    }

    /// Each row's cells in these columns.
    pub fn keys(&self, columns: &[usize]) -> Entries {
        let mut keys = Entries::default();
        for tuple in self.tuples.cells.iter() {
            keys.push(Op::Put, |out| cell::put_columns(out, tuple.key(), columns), |_| {});
        }
        keys
    }

    pub fn sort_spans(&self, rows: &[usize], spans: &mut Vec<(Interval, usize)>) {
        spans.clear();
        spans.extend(rows.iter().map(|&row| (self.rows.span(row), row)));
        spans.sort_unstable();
    }

    /// Whether the rows name no time.
    fn is_unnamed(&self) -> bool {
        matches!(self.load, Load::Import { endless: [], .. }) && self.rows.spans.is_none()
    }

    /// Whether a row leaves out its end.
    pub fn is_open(&self, row: usize) -> bool {
        matches!(self.load, Load::Import { endless, .. }
            if self.rows.span(row).to == Time::INF && endless.binary_search(&row).is_err())
    }

    /// How many statements some equal rows make, and how many of them are repeats. Files count as they would if they
    /// came one after another, so the one with the most copies decides.
    pub fn copies(&self, equal: &Spans) -> (u32, usize) {
        if equal.len() < 2 || self.load == Load::Exact {
            return (1, 0);
        }
        let counts = || equal.chunk_by(|a, b| self.file(a.1) == self.file(b.1)).map(<[_]>::len);
        (self.kept(counts().max().unwrap_or(1)) as u32, equal.len() - counts().count())
    }

    /// How many of so many equal rows make a statement.
    pub fn kept(&self, count: usize) -> usize {
        if matches!(self.load, Load::Import { distinct: false, .. }) { count } else { count.min(1) }
    }

    /// The number of a row's file.
    pub fn file(&self, row: usize) -> usize {
        if let Load::Import { files, .. } = self.load { files.partition_point(|&start| start <= row) } else { 0 }
    }

    /// How many of one key's sorted rows are repeats.
    pub fn repeats(&self, spans: &Spans) -> usize {
        spans.chunk_by(|a, b| a.0 == b.0).map(|equal| self.copies(equal).1).sum()
    }

    /// Ends those of one key's sorted rows that are open, and counts them. Refuses two rows that then conflict.
    pub fn settle(
        &self,
        relation: &Relation,
        spans: &mut Spans,
        stored: impl FnMut(Time) -> Result<Option<Time>>,
    ) -> Result<usize> {
        let ended = match self.load {
            Load::Import { endless, .. } if !self.is_unnamed() => end_open_rows(spans, endless, stored)?,
            _ => 0,
        };
        let Some((rows, shared)) = first_clash(spans, |row| self.tuples.cells.key(row)) else { return Ok(ended) };
        self.at_fault.borrow_mut().extend(rows);
        Err(clash(rows.map(|row| self.fact(relation, row)), shared))
    }

    /// Splits one key's rows, which do not clash, into the runs that make one statement each. A row of a file joins
    /// the run before it if that has the same values and would still hold at its start.
    pub fn runs<'s>(&self, spans: &'s mut Spans) -> SmallVec<[&'s Spans; 2]> {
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

    /// Notes which of some rows an error is about: the last that leaves out its end.
    fn blame(&self, rows: &Spans, error: &Error) {
        let row = rows.iter().map(|row| row.1).rfind(|&row| self.is_open(row));
        self.at_fault.borrow_mut().extend(row.filter(|_| error.code == ErrorCode::Ambiguous));
    }

    /// Ends the open rows of a keyed relation, refuses those that conflict, and finds the statements that the others
    /// add, in order of tuple. A relation with no statements needs no survey.
    fn keyed(
        &self,
        relation: &Relation,
        mut survey: Option<&mut Survey>,
        loaded: &mut Loaded,
        guard: &Guard,
    ) -> Result<Vec<New>> {
        let (tuples, keys) = (&self.tuples.cells, self.keys(relation.key.as_deref().unwrap_or_default()));
        let is_unnamed = self.is_unnamed();
        let (mut spans, mut given, mut added) = (Vec::new(), Vec::new(), vec![Validity::default(); self.rows.len]);
        for (count, (key, rows)) in keys.groups(&keys.order()).enumerate() {
            check_guard(guard, count)?;
            self.sort_spans(rows, &mut spans);
            loaded.repeats += self.repeats(&spans);
            let stored = |from| survey.as_mut().map_or(Ok(None), |survey| survey.finder.next_start(key, from));
            loaded.ended += self.settle(relation, &mut spans, stored)?;
            for run in self.runs(&mut spans) {
                let Some(survey) = &mut survey else {
                    added[run[0].1] = run.iter().map(|row| row.0).collect();
                    continue;
                };
                given.clear();
                given.extend(run.iter().map(|&(span, row)| Given { span, is_open: self.is_open(row) }));
                let claim = Claim { key, tuple: tuples.key(run[0].1), given: &given, is_unnamed };
                if let Outcome::New(valid) = survey.keyed(&claim).inspect_err(|error| self.blame(run, error))? {
                    added[run[0].1] = valid;
                }
            }
        }
        let mut new = Vec::new();
        for (_, rows) in tuples.groups(&tuples.order()) {
            let (first, take) =
                (new.len(), |&row: &usize| New { valid: std::mem::take(&mut added[row]), row: row as u32, copy: 0 });
            new.extend(rows.iter().map(take).filter(|new| !new.valid.is_empty()));
            new[first..].sort_unstable_by(|a: &New, b| a.valid.cmp(&b.valid));
        }
        Ok(new)
    }

    /// Visits the statements that the rows add to a relation with no key, in order of tuple.
    fn unkeyed(
        &self,
        mut survey: Option<&mut Survey>,
        loaded: &mut Loaded,
        guard: &Guard,
        mut add: impl FnMut(&[u8], New) -> Result<()>,
    ) -> Result<()> {
        let (tuples, is_exact, mut spans, mut facts) =
            (&self.tuples.cells, self.load == Load::Exact, Vec::new(), Vec::new());
        for (count, (tuple, rows)) in tuples.groups(&tuples.order()).enumerate() {
            check_guard(guard, count)?;
            self.sort_spans(rows, &mut spans);
            for together in spans.chunk_by(|a, b| is_exact || a.0.from == b.0.from) {
                facts.clear();
                for equal in together.chunk_by(|a, b| is_exact || a.0 == b.0) {
                    let ((copies, repeats), valid) = (self.copies(equal), equal.iter().map(|row| row.0).collect());
                    facts.push(Said { valid, copies, is_open: equal.iter().all(|&(_, row)| self.is_open(row)) });
                    loaded.repeats += repeats;
                }
                let alike = survey.as_mut().map(|survey| survey.unkeyed(tuple, &facts, !is_exact)).transpose();
                let alike = alike.inspect_err(|error| self.blame(together, error))?;
                for said in &facts {
                    let add = |copy| add(tuple, New { row: rows[0] as u32, valid: said.valid.clone(), copy });
                    match &alike {
                        Some(alike) => alike.missing(said).into_iter().try_for_each(add),
                        None => (0..said.copies).try_for_each(add),
                    }?;
                }
            }
        }
        Ok(())
    }

    fn fact(&self, relation: &Relation, row: usize) -> String {
        relation.fact(&self.rows.tuple(row).map(|code| self.dictionary.value(code)).collect::<Vec<_>>())
    }

    fn kinds(&self, row: usize) -> impl Iterator<Item = Type> {
        cell::each(self.tuples.cells.key(row)).map(cell::kind)
    }

    fn distinct_kinds(&self) -> Vec<(usize, Type)> {
        self.tuples.kinds.to_vec()
    }

    /// A pattern may have `null` where a statement may not.
    fn check_rows(&self, relation: &Relation, is_pattern: bool) -> Result<()> {
        let is_wrong = |&(column, kind): &(usize, Type)| match kind {
            Type::Null => !is_pattern && !relation.takes_null(column),
            _ => relation.columns[column].kind.is_some_and(|own| own != kind),
        };
        let has_wrong = self.kinds.iter().any(is_wrong);
        for row in 0..self.rows.len {
            let wrong = has_wrong.then(|| self.kinds(row).enumerate().find(is_wrong)).flatten();
            let value = |column: usize| self.dictionary.value(self.rows.columns[column][row]);
            wrong
                .map_or(Ok(()), |(column, _)| relation.check_stored(column, &value(column)))
                .and(check_span(self.rows.span(row)))
                .inspect_err(|_| self.at_fault.borrow_mut().push(row))?;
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
        self.with_batch(relation, rows, dictionary, load, Self::load)
    }

    /// Checks rows against their relation, which is made if it is new, and hands them to `write` with its place.
    pub(super) fn with_batch<T>(
        &mut self,
        name: &str,
        rows: &Rows,
        dictionary: &Dictionary,
        load: Load,
        write: impl FnOnce(&mut Self, usize, &Batch) -> Result<T>,
    ) -> Result<T, LoadError> {
        let at_fault = RefCell::default();
        let written = self.attempt(|writer| {
            let batch = Batch::new(rows, dictionary, load, &at_fault, writer.guard)?;
            let _charge = writer.guard.charge(2 * batch.tuples.cells.footprint())?;
            check_writable(name)?;
            batch.check_rows(&writer.relation_for(name, rows.columns.len(), &batch.kinds)?, false)?;
            let place = writer.place_to_assert(name, rows.columns.len())?;
            write(writer, place, &batch)
        });
        written.map_err(|error| LoadError { error, rows: at_fault.into_inner() })
    }

    /// Keeps the long texts and the types of rows that nothing has refused.
    pub(super) fn accept(&mut self, place: usize, batch: &Batch) -> Result<()> {
        if batch.rows.len > 0 {
            self.keep_long_texts(&batch.tuples)?;
            self.note_types(place, batch.kinds.iter().copied());
        }
        Ok(())
    }

    fn load(&mut self, place: usize, batch: &Batch) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        if batch.rows.len == 0 {
            return Ok(loaded);
        }
        let (Relation { statements, key, .. }, guard) = (&*self.relations[place].schema.relation, self.guard);
        let (is_empty, is_keyed, last_id) = (*statements == 0, key.is_some(), self.head.last_statement);
        if !is_empty {
            self.flush()?;
        }
        let (mut survey, mut new) = ((!is_empty).then(|| Survey::new(self, place)), Vec::new());
        if is_keyed {
            new = batch.keyed(&self.relations[place].schema.relation, survey.as_mut(), &mut loaded, guard)?;
        } else if !is_empty {
            batch.unkeyed(survey.as_mut(), &mut loaded, guard, |_, each| {
                new.push(each);
                Ok(())
            })?;
        }
        let (revisions, _charge) =
            (survey.map(|survey| survey.revisions).unwrap_or_default(), guard.charge(size_of_val(&new[..]))?);
        self.accept(place, batch)?;
        self.apply_revisions(place, &revisions)?;
        for revision in revisions.values() {
            loaded.replaced += usize::from(!revision.lost.is_empty());
            loaded.closed += usize::from(revision.is_closed);
            loaded.extended += usize::from(!revision.gained.is_empty());
        }
        let mut add =
            |tuple: &[u8], new: New| self.add_copy(place, Bytes::from_slice(tuple), new.valid, new.copy).map(drop);
        if is_empty && !is_keyed {
            // Nothing can refuse these rows now, so one pass does for them.
            batch.unkeyed(None, &mut loaded, guard, add)?;
        } else {
            new.into_iter().try_for_each(|new| add(batch.tuples.cells.key(new.row as usize), new))?;
        }
        loaded.asserted = (self.head.last_statement - last_id) as usize;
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

    /// Subtracts each row's interval from the statements of its tuple, and returns how many lost validity.
    pub fn retract_rows(&mut self, relation: &str, rows: &Rows, dictionary: &Dictionary) -> Result<usize> {
        self.attempt(|writer| {
            let place = writer.place_to_retract(relation, rows.columns.len())?;
            let (schema, at_fault) = (&writer.relations[place].schema, RefCell::default());
            let batch = Batch::new(rows, dictionary, Load::Exact, &at_fault, writer.guard)?;
            batch.check_rows(&schema.relation, true)?;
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
