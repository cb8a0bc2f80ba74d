//! Reading all of a large table: in parts on several threads, each of which numbers the values that it meets.

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Charge, Code, Dictionary, Guard, Interval, Result, Rows, Type, Value, parallel};
use xxhash_rust::xxh3::xxh3_64;

use super::View;
use crate::Read;
use crate::bytes::Put;
use crate::codes::is_due;
use crate::layout::cell::{self, Held};
use crate::layout::{Kind, Pages};
use crate::table::{Finder, Hit, Table};

/// From this many statements, a table is large.
pub const LARGE_ROWS: usize = if cfg!(test) { 8 } else { 4096 };

/// The fewest statements that repay a thread.
const ROWS_A_THREAD: usize = if cfg!(test) { 4 } else { 1 << 15 };

/// Past this many, remembering values costs more than entering them in the dictionary again.
const MOST_REMEMBERED: usize = 917_504;

impl View {
    /// Every row of a table that has about `count` statements.
    pub(super) fn scan_large(
        &self,
        table: Table,
        count: usize,
        read: Read,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Rows> {
        let kinds = [Kind::Live].into_iter().chain((self.tx < table.retired_tx).then_some(Kind::Past));
        let prefixes = Vec::from_iter(kinds.map(|kind| kind.of(table.number, 0).key(&[])));
        let trees = self.tree.split(&prefixes, guard.threads.get().min(count / ROWS_A_THREAD))?;
        let expected = if read.window == Interval::ALWAYS { count } else { 0 };
        let mut pieces = parallel::map(trees.len(), trees.iter().enumerate().collect(), |(at, tree)| {
            // The others are appended to the first.
            let mut piece = Piece::new(read, if at == 0 { expected } else { expected / trees.len() * 9 / 8 }, guard);
            Finder::new(Pages { tree, pending: None }, table, &[], self.tx)
                .find(&[], read.window, |hit| piece.add(hit))?;
            Ok(piece)
        })?;
        let (mut charge, known) = (guard.no_charge(), dictionary.bytes());
        let mut heed = |dictionary: &Dictionary| charge.set(dictionary.bytes() - known).and_then(|()| guard.check(0));
        let mut jobs = Vec::new();
        for piece in &mut pieces {
            jobs.push((std::mem::take(&mut piece.cells).codes(self.pages(), dictionary, &mut heed)?, &mut piece.rows));
        }
        parallel::map(jobs.len(), jobs, |(codes, rows)| {
            for code in rows.columns.iter_mut().flatten() {
                *code = code.checked_sub(Dictionary::FIRST_ENTRY).map_or(*code, |number| codes[number as usize]);
            }
            Ok(())
        })?;
        let append = |mut all: Rows, more: Rows| {
            all.append(&more);
            all
        };
        Ok(pieces.into_iter().map(|piece| piece.rows).reduce(append).unwrap_or_default())
    }
}

/// One thread's rows, in which a value that is not its own code has its number among `cells`.
struct Piece<'a> {
    read: Read<'a>,
    rows: Rows,
    cells: Cells,
    /// How many rows to make room for.
    expected: usize,
    seen: usize,
    guard: &'a Guard,
    charge: Charge<'a>,
}

impl<'a> Piece<'a> {
    fn new(read: Read<'a>, expected: usize, guard: &'a Guard) -> Self {
        let expected =
            if guard.memory.has_room_for(expected.saturating_mul(4 * read.arity + 16)) { expected } else { 0 };
        let mut rows = Rows::new(read.arity, false);
        rows.columns.iter_mut().for_each(|column| column.reserve(expected));
        Self { read, rows, cells: Cells::default(), expected, seen: 0, guard, charge: guard.no_charge() }
    }

    #[inline]
    fn add(&mut self, hit: &Hit) -> Result<()> {
        let first = self.rows.len;
        hit.spans.each(|span| {
            if span.overlaps(self.read.window) {
                self.add_span(span);
            }
        })?;
        if self.rows.len > first {
            self.add_codes(hit)?;
        }
        self.seen += 1;
        if is_due(self.seen) { self.heed_guard() } else { Ok(()) }
    }

    #[inline]
    fn add_span(&mut self, span: Interval) {
        match &mut self.rows.spans {
            Some(spans) => spans.push(span),
            None if span == Interval::ALWAYS => {}
            None => {
                let spans = self.rows.spans_mut();
                spans.push(span);
                spans.reserve(self.expected.saturating_sub(spans.len()));
            }
        }
        self.rows.len += 1;
    }

    /// Gives the hit's values to the rows that have only an interval so far.
    #[inline]
    fn add_codes(&mut self, hit: &Hit) -> Result<()> {
        // The first column's index keeps a tuple in one run.
        let mut cells = cell::each(hit.tuple[0]);
        for (at, column) in self.rows.columns.iter_mut().enumerate() {
            let code = match cells.next() {
                Some(cell) => self.cells.number(cell, at == 0)?,
                None => self.cells.add(&cell::of_values([&Value::Statement(hit.id)])),
            };
            column.push(code);
            if column.len() < self.rows.len {
                column.resize(self.rows.len, code);
            }
        }
        Ok(())
    }

    fn heed_guard(&mut self) -> Result<()> {
        self.charge.set(self.rows.bytes() + self.cells.bytes())?;
        self.guard.check(4096)
    }
}

/// Cells, numbered from [`Dictionary::FIRST_ENTRY`] as they come. Few are there twice.
#[derive(Default)]
struct Cells {
    joined: Vec<u8>,
    starts: Vec<usize>,
    /// By [`fingerprint`].
    numbers: HashMap<u64, Code>,
    /// The fingerprint and number of the last that came sorted.
    last_sorted: (u64, Code),
}

impl Cells {
    /// A cell's code if it is its own, and otherwise its number. Those that come sorted need no remembering.
    #[inline]
    fn number(&mut self, cell: &[u8], is_sorted: bool) -> Result<Code> {
        if cell::kind(cell) == Type::Number
            && let Held::Value(Value::Int(int)) = cell::read(cell)?
            && let Some(code) = Dictionary::small(int)
        {
            return Ok(code);
        }
        let print = fingerprint(cell);
        let known = match is_sorted {
            true => (self.last_sorted.0 == print).then_some(self.last_sorted.1),
            false => self.numbers.get(&print).copied(),
        };
        if let Some(number) = known.filter(|&number| cell.len() <= 8 || self.is(number, cell)) {
            return Ok(number);
        }
        let number = self.add(cell);
        if is_sorted {
            self.last_sorted = (print, number);
        } else if self.numbers.len() < MOST_REMEMBERED {
            self.numbers.insert(print, number);
        }
        Ok(number)
    }

    fn is(&self, number: Code, cell: &[u8]) -> bool {
        self.joined[self.starts[(number - Dictionary::FIRST_ENTRY) as usize]..].starts_with(cell)
    }

    fn add(&mut self, cell: &[u8]) -> Code {
        self.starts.push(self.joined.len());
        self.joined.bytes(cell);
        Dictionary::FIRST_ENTRY + (self.starts.len() - 1) as Code
    }

    fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.starts[..]) + self.numbers.capacity() * 17
    }

    /// The code of each, in order.
    fn codes(
        self,
        pages: Pages,
        dictionary: &mut Dictionary,
        heed: &mut impl FnMut(&Dictionary) -> Result<()>,
    ) -> Result<Vec<Code>> {
        let (mut codes, mut cells) = (Vec::with_capacity(self.starts.len()), cell::each(&self.joined).peekable());
        while cells.peek().is_some() {
            let batch: SmallVec<[_; 256]> =
                cells.by_ref().take(256).map(|cell| Ok((cell, cell::read(cell)?))).collect::<Result<_>>()?;
            dictionary.warm(
                batch.iter().filter_map(|(_, held)| if let Held::Text(text) = held { Some(*text) } else { None }),
            );
            dictionary.warm(
                batch.iter().filter_map(|(_, held)| if let Held::Value(value) = held { Some(value) } else { None }),
            );
            for (cell, held) in &batch {
                codes.push(match held {
                    Held::Text(text) => dictionary.intern_str(text),
                    Held::Value(value) => dictionary.intern(value),
                    Held::Digest => {
                        heed(dictionary)?;
                        dictionary.intern(&pages.value(cell)?)
                    }
                });
            }
            heed(dictionary)?;
        }
        Ok(codes)
    }
}

/// A number that is never 0 but for the integer 0. No two cells of up to eight bytes have the same, and none of them
/// has a longer cell's.
#[inline]
fn fingerprint(cell: &[u8]) -> u64 {
    let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    match cell.first_chunk().zip(cell.last_chunk()) {
        _ if cell.len() > 8 => xxh3_64(cell) | 0xFF,
        Some((first, last)) => word(first) | word(last) << 32,
        None => cell.iter().rfold(0, |print, &byte| print << 8 | u64::from(byte)),
    }
}
