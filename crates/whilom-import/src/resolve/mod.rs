//! Turns scanned rows into a table: each distinct text is read once, and the cells are recoded in place.

mod doubts;
mod encode;
mod infer;
mod misfits;

use foldhash::HashMap;
use whilom_core::{Code, Dictionary, Guard, Message, Result, Rows, Time, Type, Value, parallel};

use crate::columns::Typing;
use crate::finish::MISSING;
use crate::scan::Scanned;
use crate::scan::batch::{Batch, IN_INTERVAL};
use crate::scan::texts::Texts;
use crate::spelling::Reading;
use crate::spelling::dates::TimeFormat;
use crate::spelling::zone::Zone;
use crate::{ImportOptions, ImportedTable, at_cell};
use encode::{Encoded, Encoder, UNREADABLE};

/// The codes that one column's cells will have.
struct Recoding {
    /// By thread, then by the number of a text.
    texts: Vec<Vec<Code>>,
    /// For small integers, unless they stay as they are.
    integers: Option<HashMap<Code, Code>>,
}

/// How many small integers make one run for the dictionary, where they are read as another type.
const INTEGERS_A_RUN: usize = 1 << 14;

pub(crate) fn table(
    mut file: Scanned,
    options: &ImportOptions,
    dictionary: &mut Dictionary,
    guard: &Guard,
    warnings: &mut Vec<Message>,
) -> Result<ImportedTable> {
    let may_be_numbers = |typing| !matches!(typing, Typing::Fixed(kind) if kind != Type::Number);
    file.spell_integers(|column| options.time_format.is_none() && may_be_numbers(column.typing));
    let _charge = guard.charge(file.batch.bytes() + file.texts.iter().flatten().map(Texts::bytes).sum::<usize>())?;
    let format = options.time_format.as_deref().map(TimeFormat::named).transpose()?;
    let (zone, arity) = (Zone::of(options)?, file.columns.arity());
    let readings = infer::readings(&file, options, format, guard, warnings)?;
    let (mut times, mut recodings, mut encoders) = (Dictionary::default(), Vec::new(), Vec::new());
    for (column, &reading) in readings.iter().enumerate() {
        let dictionary = if column < arity { &mut *dictionary } else { &mut times };
        match reading {
            Reading::STRING if file.columns.all[column].typing.is_open() => {
                warnings.extend(doubts::near_miss(&file, column, format));
            }
            Reading::Time(TimeFormat::Pattern(pattern)) => misfits::check(&file, column, pattern)?,
            Reading::Time(format) => warnings.extend(doubts::century(&file, column, format)),
            Reading::Number(decimal) => {
                warnings.extend(doubts::rounding(&file, column, decimal).or_else(|| doubts::lost_zero(&file, column)));
            }
            _ => {}
        }
        let skips_incomplete = options.skip_incomplete && column < arity;
        let encoder =
            encoders.push_mut(Encoder { file: &file, column, reading, zone: zone.as_ref(), skips_incomplete });
        recodings.push(Recoding::without_loss(encoder, dictionary, guard, warnings)?);
        warnings.extend(doubts::lost_character(&file, column));
        warnings.extend(doubts::swallowed_rows(&file, column));
    }
    let refused = |code| code == UNREADABLE || (code == MISSING && !options.skip_incomplete);
    let faults = recodings.iter().enumerate().filter_map(|(at, codes)| Some((codes.first(&file, at, refused)?, at)));
    if let Some((row, column)) = faults.min() {
        return Err(file.at_row(row, column, encoders[column].refusal(row)));
    }
    warnings.extend(doubts::totals_row(&file).or_else(|| doubts::footnote(&file)));
    warnings.extend(doubts::wrapped_rows(&file));
    let kind = |column: usize| {
        let has_value = recodings[column].has(|code| code != Dictionary::NULL && code != MISSING);
        let is_shown = !file.columns.all[column].typing.is_open() || has_value || file.has_integers(column);
        encoders[column].reading.kind().filter(|_| is_shown && file.batch.len > 0)
    };
    let types = (0..arity).map(kind).collect();
    let takes_any = file.batch.len > 0 && encoders.iter().any(|encoder| encoder.reading == Reading::Any);
    let threads = file.threads(guard);
    let jobs = file.batch.columns.iter_mut().zip(&recodings).filter(|(_, recoding)| recoding.changes()).collect();
    parallel::map(threads, jobs, |(codes, recoding)| {
        recoding.apply(codes, &file.runs);
        guard.check(0)
    })?;
    let endless = fill_intervals(&mut file, &times);
    let Batch { len, mut columns, spans, lines, .. } = file.batch;
    columns.truncate(arity);
    let rows = Rows { len, columns, spans: Some(spans).filter(|spans| !spans.is_empty()) };
    let (data, validity) = file.columns.all.split_at(arity);
    let names = data.iter().map(|column| column.name.clone()).collect();
    let mut table = ImportedTable { names, types, takes_any, rows, endless, lines, ..ImportedTable::default() };
    if recodings.iter().any(|recoding| recoding.has(|code| code == MISSING)) {
        warnings.extend(table.drop_incomplete());
    }
    let position = validity[usize::from(validity[1].position > 0)].position;
    warnings.extend(table.settle_ends(options, |line, error| at_cell(line, position, error))?);
    Ok(table)
}

impl Recoding {
    /// Changes the reading to strings where it was only inferred, and would merge cells that may differ.
    fn without_loss(
        encoder: &mut Encoder,
        dictionary: &mut Dictionary,
        guard: &Guard,
        warnings: &mut Vec<Message>,
    ) -> Result<Self> {
        let (file, column, recoding) = (encoder.file, encoder.column, Self::new(encoder, dictionary, guard)?);
        if let Reading::Number(decimal) = encoder.reading
            && file.columns.all[column].typing.is_open()
            && let Some(collision) = doubts::collision(file, column, decimal, &recoding.texts)
        {
            warnings.push(collision.warning.into());
            if collision.may_differ {
                encoder.reading = Reading::STRING;
                return Self::new(encoder, dictionary, guard);
            }
        }
        Ok(recoding)
    }

    /// Interns the texts in the file's order, so that codes do not depend on which thread read which rows.
    fn new(encoder: &Encoder, dictionary: &mut Dictionary, guard: &Guard) -> Result<Self> {
        let &Encoder { file, column, reading, .. } = encoder;
        let mut texts = Vec::from_iter(file.texts.iter().map(|texts| vec![0; texts[column].len()]));
        let mut threads = Vec::from_iter(file.texts.iter().zip(&mut texts).map(|(texts, codes)| {
            let (own, mut codes) = (&texts[column], &mut codes[..]);
            own.runs().map(move |run| {
                (codes.split_off_mut(..run.len()).unwrap_or_default(), Encoded { encoder, texts: own, numbers: run })
            })
        }));
        let _charge = guard.charge(dictionary.bytes())?;
        let runs = file.runs.iter().filter_map(|&(_, thread)| threads[thread].next()).collect();
        dictionary.intern_runs(runs, guard)?;
        drop(threads);
        if matches!(reading, Reading::Number(_) | Reading::Any) || !file.has_integers(column) {
            return Ok(Self { texts, integers: None });
        }
        let mut integers = HashMap::default();
        let is_new = |&code: &Code| code < Dictionary::FIRST_ENTRY && integers.insert(code, 0).is_none();
        let distinct = Vec::from_iter(file.batch.columns[column].iter().copied().filter(is_new));
        for some in distinct.chunks(INTEGERS_A_RUN) {
            let (spelled, mut codes) = (Vec::from_iter(some.iter().map(Code::to_string)), vec![0; some.len()]);
            dictionary.intern_runs(vec![(&mut codes[..], spelled.iter().map(|text| encoder.encode(text)))], guard)?;
            integers.extend(some.iter().copied().zip(codes));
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

/// Writes the validity cells that were kept as text to their rows' intervals, and returns the rows whose end is written as `inf`.
fn fill_intervals(file: &mut Scanned, times: &Dictionary) -> Vec<usize> {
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
    endless
}
