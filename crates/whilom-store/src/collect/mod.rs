//! Collecting what a read finds as rows of codes.

mod cells;

use smallvec::{SmallVec, smallvec};
use whilom_core::{Charge, ColumnUse, Dictionary, Guard, Interval, Result, Rows, Validity, Value};

use self::cells::{Cells, Last};
use crate::codes::{ROWS_PER_CHECK, is_due};
use crate::layout::{Lookup, Version, cell};
use crate::table::Hit;
use crate::{Part, Selection};

/// The rows that one thread has found.
///
/// Rows hold dictionary codes, but threads cannot share the dictionary. So each value first gets a number in `cells`,
/// and [`RowCollector::finish`] turns those into codes. A small integer is its own code from the start.
pub struct RowCollector<'a> {
    selection: Selection<'a>,
    rows: Rows,
    cells: Cells,
    lasts: SmallVec<[Last; 4]>,
    /// How many rows to make room for.
    expected: usize,
    seen: usize,
    guard: &'a Guard,
    charge: Charge<'a>,
}

impl<'a> RowCollector<'a> {
    pub fn new(selection: Selection<'a>, guard: &'a Guard) -> Self {
        let (rows, lasts) = (Rows::new(selection.arity, false), smallvec![Last::default(); selection.arity]);
        Self { selection, rows, cells: Cells::default(), lasts, expected: 0, seen: 0, guard, charge: guard.no_charge() }
    }

    /// Prepares for a scan of about so many rows, which come in order of their first column.
    pub fn expect_scan(&mut self, rows: usize) {
        self.lasts.iter_mut().take(1).for_each(|last| *last = Last::sorted());
        let bytes = rows.saturating_mul(4 * self.selection.arity + size_of::<Interval>());
        if self.selection.window == Interval::ALWAYS && self.guard.memory.has_room_for(bytes) {
            self.expected = rows;
            self.rows.columns.iter_mut().for_each(|column| column.reserve(rows));
        }
    }

    /// Adds the intervals of a hit that meet the window.
    #[inline]
    pub fn hit(&mut self, hit: &Hit) -> Result<()> {
        let first = self.rows.len;
        hit.spans.each(|span| self.add_span(span))?;
        let copy = if self.selection.part == Part::WithCopies { hit.spans.copy()? } else { 0 };
        self.fill(first, hit.id, copy, hit.tuple)
    }

    /// The same for a version.
    pub fn version(&mut self, version: &Version) -> Result<()> {
        let first = self.rows.len;
        version.valid.intervals().iter().for_each(|span| self.add_span(*span));
        self.fill(first, version.id, version.copy, [&version.tuple, &[]])
    }

    /// The same for a row that is no statement.
    pub fn cells(&mut self, row: &[u8], valid: &Validity) -> Result<()> {
        let first = self.rows.len;
        valid.intervals().iter().for_each(|span| self.add_span(*span));
        self.fill(first, 0, 0, [row, &[]])
    }

    /// Adds a row that holds always.
    pub fn values(&mut self, values: &[Value]) -> Result<()> {
        let numbers = values.iter().zip(&mut self.lasts).map(|(value, last)| self.cells.number_of(value, last));
        self.rows.push(numbers, Interval::ALWAYS);
        self.tick()
    }

    /// Starts a row, if its interval meets the window.
    #[inline]
    fn add_span(&mut self, span: Interval) {
        if !span.overlaps(self.selection.window) {
            return;
        }
        match &mut self.rows.spans {
            Some(spans) => spans.push(span),
            None if span == Interval::ALWAYS => {}
            None => {
                let spans = self.rows.spans_mut();
                spans.reserve(self.expected.saturating_sub(spans.len()));
                spans.push(span);
            }
        }
        self.rows.len += 1;
    }

    /// Gives the rows from `first` on a statement's values.
    #[inline]
    fn fill(&mut self, first: usize, id: u64, copy: u32, [mut cells, mut more]: [&[u8]; 2]) -> Result<()> {
        let count = self.rows.len - first;
        let mut uses = self.selection.uses.iter();
        for (column, last) in self.rows.columns.iter_mut().zip(&mut self.lasts).filter(|_| count > 0) {
            if cells.is_empty() {
                cells = std::mem::take(&mut more);
            }
            let number = if cells.is_empty() && self.selection.part == Part::WithIds {
                self.cells.number_of(&Value::Statement(id), &mut Last::sorted())
            } else if cells.is_empty() && self.selection.part == Part::WithCopies {
                self.cells.number_of(&copy.into(), last)
            } else {
                let cell;
                (cell, cells) = cell::split(cells, 1)?;
                match uses.next() {
                    Some(ColumnUse::Nothing) => 0,
                    Some(ColumnUse::Identity) if cell::digest_in(cell).is_some() => {
                        self.cells.number_of(&stand_in(cell), last)
                    }
                    _ => self.cells.number(cell, last),
                }
            };
            if count == 1 { column.push(number) } else { column.resize(first + count, number) }
        }
        self.tick()
    }

    /// Counts one step of the read.
    #[inline]
    pub fn tick(&mut self) -> Result<()> {
        self.seen += 1;
        if is_due(self.seen) { self.check_limits() } else { Ok(()) }
    }

    fn check_limits(&mut self) -> Result<()> {
        self.charge.set(self.rows.bytes() + self.cells.bytes())?;
        self.guard.check(ROWS_PER_CHECK)
    }

    /// The rows, as codes of `dictionary`.
    pub fn finish(mut self, lookup: Lookup, dictionary: &mut Dictionary) -> Result<Rows> {
        let codes = self.cells.codes(lookup, dictionary, self.guard)?;
        for column in self.rows.columns.iter_mut().filter(|_| !codes.is_empty()) {
            for code in column {
                *code = code.checked_sub(Dictionary::FIRST_ENTRY).map_or(*code, |number| codes[number as usize]);
            }
        }
        Ok(self.rows)
    }
}

/// A short value that tells a spilled one from all others, and is made from its cell alone.
fn stand_in(cell: &[u8]) -> Value {
    let digest = cell::digest(cell);
    Value::Node(std::array::from_fn(|at| digest[at]))
}
