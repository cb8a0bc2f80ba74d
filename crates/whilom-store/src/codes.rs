//! Between the store's cells and a call's codes.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};
use whilom_core::{Charge, Code, Dictionary, Guard, Interval, Result, Rows, Value};

use crate::bytes::{Bytes, Put};
use crate::layout::cell::{self, Held};
use crate::layout::{Pages, Version};
use crate::table::Hit;
use crate::tree::{Entries, Op};
use crate::{Part, Read};

/// How many rows pass between two looks at the guard.
const PACE: usize = 4096;

/// Whether the guard is due a look after so many rows.
#[inline]
pub fn is_due(count: usize) -> bool {
    count % PACE == PACE - 1
}

/// Looks at the guard once in every few thousand counts.
#[inline]
pub fn pace(guard: &Guard, count: usize) -> Result<()> {
    if is_due(count) { guard.check(PACE) } else { Ok(()) }
}

/// Rows as runs of cells.
pub struct Tuples<'a> {
    /// One key for each row, in the rows' order.
    pub cells: Entries,
    /// The cell and text of each long string, by code, so that each is hashed once.
    pub long_texts: HashMap<Code, (Bytes, &'a str)>,
}

impl<'a> Tuples<'a> {
    /// The rows of each of `parts`, one after another.
    pub fn new(parts: &[&Rows], dictionary: &'a Dictionary, guard: &Guard) -> Result<Self> {
        let (count, arity) =
            (parts.iter().map(|rows| rows.len).sum(), parts.first().map_or(0, |rows| rows.columns.len()));
        let mut charge = guard.charge(count * arity * 8)?;
        let (mut cells, mut long_texts) = (Entries::with_capacity(count, count * arity * 8), HashMap::default());
        for (rows, row) in parts.iter().flat_map(|rows| (0..rows.len).map(move |row| (rows, row))) {
            let tuple = |out: &mut Vec<u8>| {
                for code in rows.tuple(row) {
                    match dictionary.entry(code) {
                        Some(Value::String(text)) if cell::is_long(text) => {
                            out.bytes(&long_texts.entry(code).or_insert_with(|| (cell::of_text(text), &**text)).0);
                        }
                        Some(value) => cell::put(out, value),
                        None => cell::put(out, &Value::Int(code.into())),
                    }
                }
            };
            cells.push(Op::Put, tuple, |_| {});
            if is_due(row) {
                guard.check(0)?;
                charge.set(cells.footprint())?;
            }
        }
        Ok(Self { cells, long_texts })
    }
}

/// Gathers what a read finds as rows of codes.
pub struct Gatherer<'a> {
    pages: Pages<'a>,
    read: Read<'a>,
    dictionary: &'a mut Dictionary,
    guard: &'a Guard,
    charge: Charge<'a>,
    /// What the dictionary held before, which is the caller's to account for.
    dictionary_bytes: usize,
    rows: Rows,
    seen: usize,
    /// The last row's codes and cells, as indexes bring equal values together.
    codes: SmallVec<[Code; 8]>,
    last_cells: SmallVec<[Bytes; 3]>,
    long_texts: HashMap<Bytes, Code>,
}

impl<'a> Gatherer<'a> {
    pub fn new(pages: Pages<'a>, read: Read<'a>, dictionary: &'a mut Dictionary, guard: &'a Guard) -> Self {
        Self {
            pages,
            read,
            dictionary_bytes: dictionary.bytes(),
            dictionary,
            guard,
            charge: guard.no_charge(),
            rows: Rows::new(read.arity, false),
            seen: 0,
            codes: smallvec![0; read.arity],
            last_cells: smallvec![Bytes::new(); read.arity],
            long_texts: HashMap::default(),
        }
    }

    /// Adds the intervals of a hit that meet the window.
    #[inline]
    pub fn hit(&mut self, hit: &Hit) -> Result<()> {
        let mut spans = SmallVec::<[Interval; 2]>::new();
        hit.spans.each(|span| spans.push(span))?;
        self.add(hit.id, hit.cells(), &spans)
    }

    /// The same for a version.
    pub fn version(&mut self, version: &Version) -> Result<()> {
        self.add(version.id, cell::each(&version.tuple), version.valid.intervals())
    }

    /// Adds a row that holds always.
    pub fn values(&mut self, values: &[Value]) -> Result<()> {
        self.rows.push(values.iter().map(|value| self.dictionary.intern(value)), Interval::ALWAYS);
        self.tick()
    }

    #[inline]
    fn add<'c>(&mut self, id: u64, cells: impl Iterator<Item = &'c [u8]>, spans: &[Interval]) -> Result<()> {
        let window = self.read.window;
        let mut spans = spans.iter().filter(|span| span.overlaps(window)).peekable();
        if spans.peek().is_some() {
            for (column, cell) in cells.take(self.read.arity).enumerate() {
                if self.last_cells[column][..] != *cell {
                    self.codes[column] = self.code(cell)?;
                    self.last_cells[column].clear();
                    self.last_cells[column].bytes(cell);
                }
            }
            if let (Part::WithIds, Some(last)) = (self.read.part, self.codes.last_mut()) {
                *last = self.dictionary.intern(&Value::Statement(id));
            }
            spans.for_each(|span| self.rows.push(self.codes.iter().copied(), *span));
        }
        self.tick()
    }

    #[inline]
    fn code(&mut self, cell: &[u8]) -> Result<Code> {
        match cell::read(cell)? {
            Held::Text(text) => Ok(self.dictionary.intern_str(text)),
            Held::Value(value) => Ok(self.dictionary.intern(&value)),
            Held::Digest => self.long_text(cell),
        }
    }

    fn long_text(&mut self, cell: &[u8]) -> Result<Code> {
        if let Some(code) = self.long_texts.get(cell) {
            return Ok(*code);
        }
        let code = self.dictionary.intern(&self.pages.value(cell)?);
        self.long_texts.insert(cell.into(), code);
        self.heed_guard(0).map(|()| code)
    }

    /// Counts one step of the read.
    #[inline]
    pub fn tick(&mut self) -> Result<()> {
        self.seen += 1;
        if is_due(self.seen) { self.heed_guard(PACE) } else { Ok(()) }
    }

    fn heed_guard(&mut self, rows: usize) -> Result<()> {
        self.charge.set(self.rows.bytes() + self.dictionary.bytes().saturating_sub(self.dictionary_bytes))?;
        self.guard.check(rows)
    }

    pub fn finish(self) -> Rows {
        self.rows
    }
}
