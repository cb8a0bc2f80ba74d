//! Rows of values in memory, which meet a relation's columns as a file's rows do.

use whilom_core::{
    Code, Dictionary, Error, ErrorCode, Interval, Message, Result, Rows, Time, Value, Warning, checked_time,
    checked_value, hinted,
};

use crate::columns::{Column, Columns, Header, Heading};
use crate::{Expected, ImportOptions, ImportedTable, input_error};

/// The code of a cell with no value.
const MISSING: Code = Code::MAX;
/// The code of a cell whose value is its column's next time.
const TIME: Code = Code::MAX - 1;

/// Rows to load with `Database::load`. Fill them row by row, or column by column.
pub struct Records {
    header: Header,
    columns: Vec<Cells>,
    dictionary: Dictionary,
}

/// Times stay out of the dictionary until it is known whether their column is the validity.
#[derive(Clone, Default)]
struct Cells {
    codes: Vec<Code>,
    times: Vec<Time>,
}

impl Records {
    /// No rows yet, under names that are read as a file's header is.
    pub fn named(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::new(names.into_iter().map(|name| Heading::Named(name.into())).collect())
    }

    /// No rows yet, in columns that match the relation's by position.
    pub fn unnamed(width: usize) -> Self {
        Self::new(vec![Heading::Unnamed; width])
    }

    fn new(headings: Vec<Heading>) -> Self {
        let columns = vec![Cells::default(); headings.len()];
        Self { header: Header { headings, line: 1 }, columns, dictionary: Dictionary::default() }
    }

    /// How many columns there are. The methods that add a cell panic on a column beyond them.
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds a cell to a column.
    #[inline]
    pub fn push(&mut self, column: usize, value: &Value) -> Result<()> {
        let cells = &mut self.columns[column];
        let code = match value {
            Value::Time(time) => {
                cells.times.push(checked_time(*time)?);
                TIME
            }
            Value::Int(_) => self.dictionary.intern(value),
            _ => self.dictionary.intern(&checked_value(value)?),
        };
        cells.codes.push(code);
        Ok(())
    }

    /// Adds a string, which is copied only if it is new.
    #[inline]
    pub fn push_str(&mut self, column: usize, text: &str) -> Result<()> {
        if text.len() > Value::MAX_BYTES {
            return self.push(column, &text.into());
        }
        self.columns[column].codes.push(self.dictionary.intern_str(text));
        Ok(())
    }

    /// Adds a cell with no value: an open end in a validity column, and an incomplete row in any other.
    #[inline]
    pub fn push_missing(&mut self, column: usize) {
        self.columns[column].codes.push(MISSING);
    }

    /// A column's name and its cells, as they were given.
    #[doc(hidden)]
    pub fn column(&self, column: usize) -> (Option<&str>, impl ExactSizeIterator<Item = Option<Value>>) {
        let name = if let Heading::Named(name) = &self.header.headings[column] { Some(&**name) } else { None };
        let mut times = self.columns[column].times.iter();
        let cell = move |code: &Code| match *code {
            MISSING => None,
            TIME => times.next().copied().map(Value::Time),
            code => Some(self.dictionary.value(code)),
        };
        (name, self.columns[column].codes.iter().map(cell))
    }

    fn take_codes(&mut self, column: &Column) -> Vec<Code> {
        let Some(at) = column.position.checked_sub(1) else { return Vec::new() };
        let Cells { mut codes, times } = std::mem::take(&mut self.columns[at]);
        for (time, code) in times.into_iter().zip(codes.iter_mut().filter(|code| **code == TIME)) {
            *code = self.dictionary.intern(&time.into());
        }
        codes
    }

    fn set_ends(&self, column: &Column, is_end: bool, table: &mut ImportedTable) -> Result<()> {
        let cells = &self.columns[column.position - 1];
        let mut times = cells.times.iter().copied();
        for (row, (&code, span)) in cells.codes.iter().zip(table.rows.spans_mut()).enumerate() {
            let time = match code {
                MISSING => None,
                TIME => times.next(),
                _ => spelled_end(&self.dictionary.value(code), &column.name).map_err(|error| at_rows(&[row], error))?,
            };
            let Some(time) = time else { continue };
            *(if is_end { &mut span.to } else { &mut span.from }) = time;
            table.endless.extend((is_end && time == Time::INF).then_some(row));
        }
        Ok(())
    }
}

/// The records as a table with the relation's columns, and the dictionary of its codes. A row's line is its index.
pub fn read_records(
    mut records: Records,
    options: &ImportOptions,
    expected: &Expected,
) -> Result<(ImportedTable, Dictionary)> {
    let len = records.columns.first().map_or(0, |cells| cells.codes.len());
    if records.columns.iter().any(|cells| cells.codes.len() != len) {
        return Err(input_error("the columns differ in length: give each a cell for every row"));
    }
    let mut warnings = Vec::new();
    let matched = Columns::new(&records.header, options, expected, &mut warnings).map_err(|mut error| {
        error.cell = None;
        error
    })?;
    let (data, validity) = matched.all.split_at(matched.arity());
    let mut table = ImportedTable { rows: Rows { len, ..Rows::default() }, ..ImportedTable::default() };
    table.lines.note(0, 0);
    table.names = data.iter().map(|column| column.name.clone()).collect();
    table.rows.columns = data.iter().map(|column| records.take_codes(column)).collect();
    for (column, is_end) in validity.iter().zip([false, true]).filter(|(column, _)| column.position > 0) {
        records.set_ends(column, is_end, &mut table)?;
    }
    check_spans(&mut table.rows)?;
    warnings.extend(drop_incomplete(&mut table, options.skip_incomplete)?);
    table.warnings = warnings.into_iter().map(|message| Warning::new(message, None)).collect();
    Ok((table, records.dictionary))
}

/// A validity column holds nothing but times, so text in it can be read one way only.
fn spelled_end(value: &Value, column: &str) -> Result<Option<Time>> {
    match value.as_str() {
        Some("") => Ok(None),
        text => text.and_then(Time::parse).map(Some).ok_or_else(|| {
            let shown: String = value.to_string().chars().take(60).collect();
            input_error(format!("{shown} in {column} is no time; give a time, or text such as 2024-01-31"))
        }),
    }
}

fn check_spans(rows: &mut Rows) -> Result<()> {
    rows.spans.take_if(|spans| spans.iter().all(|&span| span == Interval::ALWAYS));
    let empty = rows.spans.iter().flatten().enumerate().find(|(_, span)| span.is_empty());
    empty.map_or(Ok(()), |(row, &span)| Err(at_rows(&[row], crate::never(span))))
}

/// Leaves out the rows that lack a value, if that is allowed, and says so.
fn drop_incomplete(table: &mut ImportedTable, is_allowed: bool) -> Result<Option<Message>> {
    let first_gap = |(codes, name): (&Vec<Code>, _)| Some((codes.iter().position(|&code| code == MISSING)?, name));
    let Some((first, name)) = table.rows.columns.iter().zip(&table.names).filter_map(first_gap).min() else {
        return Ok(None);
    };
    if !is_allowed {
        let message =
            hinted(format!("{name} has no value; "), "fill it in, or pass <skip_incomplete> to leave out such rows");
        return Err(at_rows(&[first], input_error(message)));
    }
    let len = u32::try_from(table.rows.len).map_err(|_| Error::new(ErrorCode::Limit, "load fewer than 2^32 rows"))?;
    let kept: Vec<_> = (0..len).filter(|&row| table.rows.tuple(row as usize).all(|code| code != MISSING)).collect();
    table.lines = Default::default();
    kept.iter().enumerate().for_each(|(row, &index)| table.lines.note(row, index as usize));
    table.endless = table.endless.iter().filter_map(|&row| kept.binary_search(&(row as u32)).ok()).collect();
    table.rows = table.rows.select(&kept);
    let dropped = len as usize - kept.len();
    let rows = if dropped == 1 { "row" } else { "rows" };
    Ok(Some(format!("skipped {dropped} incomplete {rows}, the first at index {first}").into()))
}

/// Names the rows that an error is about.
pub fn at_rows(indexes: &[usize], mut error: Error) -> Error {
    let whose = match indexes {
        [] => return error,
        [first, second] => format!("the rows at index {first} and {second}: "),
        [index, ..] => format!("the row at index {index}: "),
    };
    error.message.insert_str(0, &whose);
    error
}
