//! The one pass over a file: threads take one chunk after another, and their batches are joined in the file's order.

pub(crate) mod batch;
mod cells;
pub(crate) mod chunks;
mod delimited;
pub(crate) mod header;
mod json;
mod layout;
pub(crate) mod texts;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use whilom_core::{Charge, Code, Dictionary, Error, ErrorCode, Guard, Message, Result, parallel};

use crate::columns::{Column, Columns};
use crate::spelling::{Dialect, is_missing};
use crate::{Expected, FileFormat, ImportOptions, at_cell, from_line, input_error};
use batch::{Batch, Builder, IN_INTERVAL};
use chunks::{CHUNK_BYTES, Chunks, as_text};
use texts::Texts;

/// More threads only wait for the file, and each adds a table of texts to merge.
const MAX_THREADS: usize = 8;
/// Fewer rows than this are done before a thread has started.
const PARALLEL_ROWS: usize = 100_000;
/// Keeps the number of every text below the codes that mark other things.
const MAX_ROWS: usize = 2_000_000_000;

/// How rows are written.
trait Syntax: Sync {
    /// How many of `bytes`, which start a row, are whole rows.
    fn whole_rows(&self, bytes: &[u8]) -> usize;
    /// Adds whole rows to an empty batch. An error's line counts from 0.
    fn parse(&self, text: &str, builder: &mut Builder) -> Result<()>;
}

/// All of a file's rows, before any column has a type.
pub(crate) struct Scanned {
    pub columns: Columns,
    pub dialect: Dialect,
    /// Whether the text was made from a workbook, whose number cells surely have a decimal point.
    pub is_sheet: bool,
    pub batch: Batch,
    /// For each chunk, how many rows it had and which thread read it. A cell's code is a number in that thread's texts.
    pub runs: Vec<(usize, usize)>,
    /// By thread, then by column.
    pub texts: Vec<Vec<Texts>>,
}

impl Scanned {
    /// A column's texts, each at most once for each thread. Those that are kept as integers are not among them.
    pub fn texts_of(&self, column: usize) -> impl Iterator<Item = &str> {
        self.texts.iter().flat_map(move |texts| texts[column].iter())
    }

    /// The same, less those that stand for no value where the others are numbers or times.
    pub fn filled_texts_of(&self, column: usize) -> impl Iterator<Item = &str> {
        self.texts_of(column).filter(|raw| !is_missing(raw, self.dialect))
    }

    /// Whether a column of JSON has anything but `null`.
    pub fn has_json_value(&self, column: usize) -> bool {
        self.texts_of(column).any(|json| json != "null") || self.has_integers(column)
    }

    /// How many threads are worth starting for work on each column.
    pub fn threads(&self, guard: &Guard) -> usize {
        if self.batch.len < PARALLEL_ROWS { 1 } else { guard.threads.get() }
    }

    /// Whether some text of a column has this character.
    pub fn has_character(&self, column: usize, character: &str) -> bool {
        self.texts.iter().any(|texts| texts[column].any_contains(character))
    }

    /// Turns the integers that are kept as such into texts, unless they are all that their column has and
    /// `is_numbers` says that it is then read as numbers.
    pub fn spell_integers(&mut self, is_numbers: impl Fn(&Column) -> bool) {
        for column in 0..self.columns.all.len() {
            let is_data = column < self.columns.arity();
            if !is_data || !is_numbers(&self.columns.all[column]) || self.texts_of(column).next().is_some() {
                self.texts.iter_mut().for_each(|texts| texts[column].spell_integers());
            }
        }
    }

    /// Whether a column has cells that are integers, and so are not among its texts.
    pub fn has_integers(&self, column: usize) -> bool {
        let least = |codes: &[Code]| codes.iter().copied().fold(Code::MAX, Code::min);
        self.texts.iter().any(|texts| !texts[column].integers().is_empty())
            || self.batch.columns[column].chunks(4096).any(|codes| least(codes) < Dictionary::FIRST_ENTRY)
    }

    /// The text in each row of a column; `None` for [`IN_INTERVAL`]. For messages, as it is slow.
    pub fn cells_of(&self, column: usize) -> impl Iterator<Item = Option<Cow<'_, str>>> {
        let threads = self.runs.iter().flat_map(|&(rows, thread)| std::iter::repeat_n(thread, rows));
        self.batch.columns[column].iter().zip(threads).map(move |(&code, thread)| {
            match code.checked_sub(Dictionary::FIRST_ENTRY) {
                _ if code == IN_INTERVAL => None,
                Some(number) => Some(self.texts[thread][column].spelled(number)),
                None => Some(code.to_string().into()),
            }
        })
    }

    pub fn at_row(&self, row: usize, column: usize, error: Error) -> Error {
        at_cell(self.batch.lines.of(row), self.columns.all[column].position, error)
    }
}

/// Reads a file of about `size` bytes, as JSON or as delimited text.
pub(crate) fn file(
    file: impl Read + Send,
    size: usize,
    options: &ImportOptions,
    expected: &Expected,
    guard: &Guard,
    warnings: &mut Vec<Message>,
) -> Result<Scanned> {
    let mut chunks = Chunks::new(file, size, options.encoding.as_deref(), guard)?;
    let start = chunks.peek(matches!(options.file_format, None | Some(FileFormat::Json)))?;
    if start.trim_start().starts_with("```") && options.skip_lines.is_none() {
        return Err(input_error("the file starts with a Markdown code fence; remove both ``` lines"));
    }
    let is_json = match options.file_format {
        Some(format) => format == FileFormat::Json,
        None => start.trim_start().starts_with(['{', '[']),
    };
    let scan = if is_json { json::scan } else { delimited::scan };
    let scanned = scan(chunks, &start, options, expected, warnings)?;
    if scanned.batch.len > 0 && scanned.columns.lacks_data() {
        let message = "this row has no header above it, or no keys; name the relation's columns in the first rows";
        return Err(at_cell(scanned.batch.lines.of(0), 1, input_error(message)));
    }
    Ok(scanned)
}

/// Reads the rest of a file, which starts at `first_line`.
fn rows<R: Read + Send>(
    chunks: Chunks<R>,
    first_line: usize,
    columns: &Columns,
    dialect: Dialect,
    syntax: &impl Syntax,
) -> Result<Scanned> {
    let guard = chunks.guard;
    let threads = if chunks.is_small() { 1 } else { guard.threads.get().clamp(1, MAX_THREADS) };
    let expected_chunks = chunks.size / CHUNK_BYTES + 1;
    let joined = Mutex::new(Joined {
        all: Batch { line_count: first_line, ..Batch::new(columns.arity()) },
        runs: Vec::new(),
        early: BTreeMap::new(),
        expected_chunks,
        charge: guard.no_charge(),
    });
    let (source, has_failed) = (Mutex::new((chunks, 0)), AtomicBool::new(false));
    let work = |thread: usize| {
        let (mut builder, mut chunk, mut charge) = (Builder::new(columns.arity()), Vec::new(), guard.no_charge());
        while !has_failed.load(Relaxed) {
            let (read, sequence) = {
                let (chunks, taken) = &mut *lock(&source);
                *taken += 1;
                (chunks.next(&mut chunk, |bytes| syntax.whole_rows(bytes)), *taken - 1)
            };
            let parsed = read.and_then(|()| {
                syntax.parse(as_text(&chunk)?, &mut builder)?;
                builder.flush();
                let runs_left = expected_chunks.saturating_sub(sequence) * 3 / (2 * threads);
                builder.texts.iter_mut().for_each(|texts| texts.expect_runs(runs_left));
                charge.set(builder.texts.iter().map(Texts::bytes).sum())?;
                guard.check(builder.batch.len)
            });
            has_failed.fetch_or(parsed.is_err(), Relaxed);
            let added = lock(&joined).add(sequence, thread, parsed.map(|()| &mut builder.batch));
            added.inspect_err(|_| has_failed.store(true, Relaxed))?;
            if chunk.is_empty() {
                break;
            }
        }
        builder.texts.iter_mut().for_each(Texts::close);
        Ok(builder.texts)
    };
    let texts = parallel::map(threads, (0..threads).collect(), work)?;
    let Joined { all, runs, .. } = joined.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Scanned { columns: columns.clone(), dialect, is_sheet: false, batch: all, runs, texts })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The batches of all threads, joined in the order of their chunks' sequence numbers.
struct Joined<'a> {
    all: Batch,
    /// One for each chunk that is in `all`.
    runs: Vec<(usize, usize)>,
    /// The batches that were ready before an earlier one, by sequence number and with their threads.
    early: BTreeMap<usize, (usize, Result<Batch>)>,
    expected_chunks: usize,
    charge: Charge<'a>,
}

impl Joined<'_> {
    /// Takes the rows out of a batch. Errors are kept in order too, so the one reported is the file's first.
    fn add(&mut self, sequence: usize, thread: usize, batch: Result<&mut Batch>) -> Result<()> {
        if sequence > self.runs.len() {
            let taken = batch.map(|batch| std::mem::replace(batch, Batch::new(batch.columns.len() - 2)));
            self.early.insert(sequence, (thread, taken));
            return Ok(());
        }
        self.append(thread, batch)?;
        while let Some((thread, mut batch)) = self.early.remove(&self.runs.len()) {
            self.append(thread, batch.as_mut().map_err(|error| error.clone()))?;
        }
        Ok(())
    }

    fn append(&mut self, thread: usize, batch: Result<&mut Batch>) -> Result<()> {
        let batch = batch.map_err(|error| from_line(self.all.line_count, error))?;
        if self.all.len + batch.len > MAX_ROWS {
            return Err(Error::new(ErrorCode::Limit, "a file may have at most two billion rows; split it"));
        }
        self.charge.set(self.all.bytes() + batch.bytes())?;
        if self.runs.is_empty() {
            // Reserves for the whole file, since growing would copy and unused room costs nothing. If that much
            // cannot be reserved, the columns grow as usual.
            let room = |cells: usize| cells.saturating_mul(self.expected_chunks);
            for (own, first) in self.all.columns.iter_mut().zip(&batch.columns) {
                own.try_reserve_exact(room(first.len() + first.len() / 8)).ok();
            }
            self.all.spans.try_reserve_exact(room(batch.spans.len() + batch.spans.len() / 8)).ok();
        }
        self.runs.push((batch.len, thread));
        self.all.append(batch);
        Ok(())
    }
}
