//! Turns scanned rows into a table: each distinct text is read once, and the cells are recoded in place.

mod doubts;
mod infer;
mod misfits;

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use whilom_core::{
    Code, Dictionary, Error, ErrorCode, Guard, Interval, Message, Result, Rows, Time, Type, Value, parallel,
};

use crate::lines::Lines;
use crate::scan::Scanned;
use crate::scan::batch::{Batch, IN_INTERVAL};
use crate::scan::texts::Texts;
use crate::spelling::dates::TimeFormat;
use crate::spelling::{Cell, Dialect, Reading};
use crate::{ImportOptions, ImportedTable, input_error, quoted};

/// The code of a cell that has no value and needs one.
const MISSING: Code = IN_INTERVAL - 1;
/// The code of a cell that its column's reading does not fit.
const UNREADABLE: Code = IN_INTERVAL - 2;

/// The codes that one column's cells will have.
struct Recoding {
    /// By thread, then by the number of a text.
    texts: Vec<Vec<Code>>,
    /// For small integers, unless they stay as they are.
    integers: Option<HashMap<Code, Code>>,
}

/// How many texts are looked up in the dictionary at once.
const BLOCK: usize = 512;

pub(crate) fn table(
    mut file: Scanned,
    options: &ImportOptions,
    dictionary: &mut Dictionary,
    guard: &Guard,
    warnings: &mut Vec<Message>,
) -> Result<ImportedTable> {
    let _charge = guard.charge(file.batch.bytes() + file.texts.iter().flatten().map(Texts::bytes).sum::<usize>())?;
    let format = options.time_format.as_deref().map(TimeFormat::named).transpose()?;
    let (arity, mut readings) = (file.columns.arity(), infer::readings(&file, options, format, guard, warnings)?);
    let (mut times, mut recodings) = (Dictionary::default(), Vec::new());
    for (column, reading) in readings.iter_mut().enumerate() {
        let dictionary = if column < arity { &mut *dictionary } else { &mut times };
        if *reading == Reading::STRING && file.columns.all[column].typing.is_open() {
            warnings.extend(doubts::near_miss(&file, column, format));
        }
        if let Reading::Time(TimeFormat::Pattern(pattern)) = *reading {
            misfits::check(&file, column, pattern)?;
        }
        recodings.push(Recoding::without_loss(&file, column, reading, dictionary, guard, warnings)?);
        warnings.extend(doubts::lost_character(&file, column));
        warnings.extend(doubts::swallowed_rows(&file, column));
    }
    let refused = |code| code == UNREADABLE || (code == MISSING && !options.skip_incomplete);
    let faults = recodings.iter().enumerate().filter_map(|(at, codes)| Some((codes.first(&file, at, refused)?, at)));
    if let Some((row, column)) = faults.min() {
        return Err(file.at_row(row, column, bad_cell(&file, row, column, readings[column])));
    }
    warnings.extend(doubts::totals_row(&file).or_else(|| doubts::footnote(&file)));
    let types = readings[..arity].iter().map(|reading| reading.kind().filter(|_| file.batch.len > 0)).collect();
    let takes_any = file.batch.len > 0 && readings.contains(&Reading::Any);
    let threads = file.threads(guard);
    let jobs = file.batch.columns.iter_mut().zip(&recodings).filter(|(_, recoding)| recoding.changes()).collect();
    parallel::map(threads, jobs, |(codes, recoding)| {
        recoding.apply(codes, &file.runs);
        guard.check(0)
    })?;
    if recodings.iter().any(|recoding| recoding.has(|code| code == MISSING)) {
        warnings.push(drop_incomplete(&mut file.batch).into());
    }
    let endless = fill_intervals(&mut file, &times)?;
    let Batch { len, mut columns, spans, lines, .. } = file.batch;
    columns.truncate(arity);
    let spans = spans.iter().any(|&span| span != Interval::ALWAYS).then_some(spans);
    let names = file.columns.all[..arity].iter().map(|column| column.name.clone()).collect();
    Ok(ImportedTable {
        names,
        types,
        takes_any,
        rows: Rows { len, columns, spans },
        endless,
        warnings: Vec::new(),
        lines,
    })
}

impl Recoding {
    /// Changes the reading to strings where it was only inferred, and would merge cells that differ.
    fn without_loss(
        file: &Scanned,
        column: usize,
        reading: &mut Reading,
        dictionary: &mut Dictionary,
        guard: &Guard,
        warnings: &mut Vec<Message>,
    ) -> Result<Self> {
        let recoding = Self::new(file, column, *reading, dictionary, guard)?;
        if let Reading::Number(decimal) = *reading
            && file.columns.all[column].typing.is_open()
            && let Some(collision) = doubts::collision(file, column, decimal, &recoding.texts)
        {
            warnings.push(collision.warning.into());
            if collision.may_differ {
                *reading = Reading::STRING;
                return Self::new(file, column, *reading, dictionary, guard);
            }
        }
        Ok(recoding)
    }

    fn new(
        file: &Scanned,
        column: usize,
        reading: Reading,
        dictionary: &mut Dictionary,
        guard: &Guard,
    ) -> Result<Self> {
        let mut charge = guard.no_charge();
        let mut encode = |raws: &mut dyn Iterator<Item = &str>| {
            let mut codes = Vec::with_capacity(raws.size_hint().0);
            loop {
                let cells = Vec::from_iter(raws.take(BLOCK).map(|raw| Cell::new(raw, file.dialect)));
                encode_cells(&cells, reading, dictionary, &mut codes);
                if cells.len() < BLOCK {
                    return Ok(codes);
                }
                charge.set(dictionary.bytes())?;
                guard.check(0)?;
            }
        };
        let texts = file.texts.iter().map(|texts| encode(&mut texts[column].iter())).collect::<Result<_>>()?;
        if matches!(reading, Reading::Number(_) | Reading::Any) || !file.has_small_integers(column) {
            return Ok(Self { texts, integers: None });
        }
        let mut integers = HashMap::default();
        for &integer in file.batch.columns[column].iter().filter(|&&code| code < Dictionary::FIRST_ENTRY) {
            if let Entry::Vacant(entry) = integers.entry(integer) {
                entry.insert(encode(&mut [itoa::Buffer::new().format(integer)].into_iter())?[0]);
            }
        }
        Ok(Self { texts, integers: Some(integers) })
    }

    fn changes(&self) -> bool {
        self.has(|_| true)
    }

    fn has(&self, wanted: impl Fn(Code) -> bool) -> bool {
        self.texts.iter().flatten().chain(self.integers.iter().flat_map(|map| map.values())).any(|&code| wanted(code))
    }

    /// The first row that will have a wanted code.
    fn first(&self, file: &Scanned, column: usize, wanted: impl Fn(Code) -> bool) -> Option<usize> {
        let mut codes = self.has(&wanted).then(|| file.batch.columns[column].clone())?;
        self.apply(&mut codes, &file.runs);
        codes.into_iter().position(wanted)
    }

    fn apply(&self, mut codes: &mut [Code], runs: &[(usize, usize)]) {
        for &(rows, thread) in runs {
            let (run, rest) = codes.split_at_mut(rows.min(codes.len()));
            let texts = &self.texts[thread][..];
            for code in run {
                *code = match (code.checked_sub(Dictionary::FIRST_ENTRY), &self.integers) {
                    (Some(number), _) => texts.get(number as usize).copied().unwrap_or(IN_INTERVAL),
                    (None, Some(integers)) => integers[&*code],
                    (None, None) => *code,
                };
            }
            codes = rest;
        }
    }
}

fn encode_cells(cells: &[Cell], reading: Reading, dictionary: &mut Dictionary, codes: &mut Vec<Code>) {
    let is_plain = |cell: &Cell| reading == Reading::STRING && cell.text().is_some();
    let values = Vec::from_iter(cells.iter().map(|cell| if is_plain(cell) { None } else { reading.value(cell) }));
    dictionary.prefetch(cells.iter().filter(|cell| is_plain(cell)).filter_map(Cell::text));
    dictionary.prefetch(values.iter().flatten());
    codes.extend(cells.iter().zip(values).map(|(cell, value)| match (cell.text(), value) {
        (Some(text), _) if text.len() > Value::MAX_BYTES => UNREADABLE,
        (Some(text), _) if is_plain(cell) => dictionary.intern_str(text),
        (_, Some(value)) => dictionary.intern(&value),
        _ if cell.is_empty() => MISSING,
        _ => UNREADABLE,
    }));
}

fn bad_cell(file: &Scanned, row: usize, column: usize, reading: Reading) -> Error {
    let raw = file.cells_of(column).nth(row).flatten().unwrap_or_default();
    let (cell, name) = (Cell::new(&raw, file.dialect), &file.columns.all[column].name);
    let (text, kind) = (cell.text().unwrap_or(&raw), reading.kind().map_or("value", Type::name));
    if cell.is_empty() {
        let state = if file.dialect == Dialect::Json { "null, empty or missing" } else { "empty" };
        let fix = "fill it in, or pass <skip_incomplete> to leave out such rows";
        return input_error(format!("{name} is {state}, and needs a {kind}; ")).hint(fix);
    }
    if text.len() > Value::MAX_BYTES {
        return Error::new(ErrorCode::Limit, format!("this {name} is longer than a value's limit of 16 MiB"));
    }
    if matches!(cell, Cell::Nested) {
        return input_error(format!("{name} holds {}, which is no single value; flatten the rows", quoted(text)));
    }
    let (code, fix) = match reading {
        Reading::Time(format) => (ErrorCode::Input, format.advice(text)),
        Reading::Number(_) if text.contains([',', '.']) => (ErrorCode::Type, "correct it, or pass <decimal>"),
        Reading::Plain(Type::Bool) => (ErrorCode::Type, "write true or false"),
        Reading::Plain(Type::Duration) => (ErrorCode::Type, "write it with a unit, as in 500ms, 15min or 3d"),
        _ => (ErrorCode::Type, "correct it, or declare the column with another type"),
    };
    Error::new(code, format!("{} in {name} cannot be read as a {kind}; ", quoted(text))).hint(fix)
}

fn drop_incomplete(batch: &mut Batch) -> String {
    fn keep<T>(cells: &mut Vec<T>, is_kept: &[bool]) {
        let mut is_kept = is_kept.iter();
        cells.retain(|_| is_kept.next() == Some(&true));
    }
    let is_complete = |row| batch.columns.iter().all(|column| column.get(row) != Some(&MISSING));
    let is_kept: Vec<_> = (0..batch.len).map(is_complete).collect();
    let first = batch.lines.of(is_kept.iter().position(|&kept| !kept).unwrap_or(0));
    let (old_lines, mut lines, mut len) = (&batch.lines, Lines::default(), 0);
    for row in (0..batch.len).filter(|&row| is_kept[row]) {
        lines.note(len, old_lines.of(row));
        len += 1;
    }
    batch.columns.iter_mut().for_each(|column| keep(column, &is_kept));
    keep(&mut batch.spans, &is_kept);
    let dropped = std::mem::replace(&mut batch.len, len) - len;
    batch.lines = lines;
    format!("skipped {dropped} incomplete {}, the first on line {first}", if dropped == 1 { "row" } else { "rows" })
}

/// Writes the validity cells that were kept as text to their rows' intervals, and returns the rows whose end is written as `inf`.
fn fill_intervals(file: &mut Scanned, times: &Dictionary) -> Result<Vec<usize>> {
    let (arity, batch, mut endless) = (file.columns.arity(), &mut file.batch, Vec::new());
    for is_end in [false, true] {
        let waiting = batch.columns[arity + usize::from(is_end)].iter().zip(&mut batch.spans).enumerate();
        for (row, (&code, span)) in waiting.filter(|(_, (code, _))| **code != IN_INTERVAL) {
            if let Value::Time(time) = times.value(code) {
                *(if is_end { &mut span.to } else { &mut span.from }) = time;
                endless.extend((is_end && time == Time::INF).then_some(row));
            }
        }
    }
    let Some(row) = batch.spans.iter().position(|span| span.is_empty()) else { return Ok(endless) };
    let error = crate::never(batch.spans[row]);
    Err(file.at_row(row, arity + usize::from(file.columns.all[arity + 1].position > 0), error))
}
