//! Rows of values in memory, which meet a relation's columns as a file's rows do.

use std::borrow::Cow;

use whilom_core::{
    Code, Dictionary, Error, ErrorCode, Message, Result, Rows, Time, Type, Value, Warning, checked_time, checked_value,
};

use crate::columns::{Column, Columns, Header, Heading, Typing};
use crate::finish::MISSING;
use crate::spelling::dates::TimeFormat;
use crate::spelling::is_usual_null;
use crate::spelling::zone::Zone;
use crate::{Expected, ImportOptions, ImportedTable, input_error, system_time};

/// The code of a cell whose value is its column's next time.
const TIME: Code = Code::MAX;

/// Rows to load with `Database::load`. Fill them row by row, or column by column.
pub struct Records {
    header: Header,
    columns: Vec<Cells>,
    pub(crate) dictionary: Dictionary,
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

    /// Adds `null`, which is an open end in a validity column.
    #[inline]
    pub fn push_missing(&mut self, column: usize) {
        self.columns[column].codes.push(self.dictionary.intern(&Value::Null));
    }

    /// A column's name and its cells, as they were given.
    #[doc(hidden)]
    pub fn column(&self, column: usize) -> (Option<&str>, impl ExactSizeIterator<Item = Option<Value>>) {
        let name = if let Heading::Named(name) = &self.header.headings[column] { Some(&**name) } else { None };
        let mut times = self.columns[column].times.iter();
        let cell = move |code: &Code| match *code {
            Dictionary::NULL => None,
            TIME => times.next().copied().map(Value::Time),
            code => Some(self.dictionary.value(code)),
        };
        (name, self.columns[column].codes.iter().map(cell))
    }

    fn match_columns(
        &self,
        options: &ImportOptions,
        expected: &Expected,
        warnings: &mut Vec<Message>,
    ) -> Result<Columns> {
        Columns::new(&self.header, options, expected, warnings).map_err(|mut error| {
            error.cell = None;
            error
        })
    }

    /// A column's codes, with [`MISSING`] for each `null` that refuses its row or leaves it out.
    fn take_codes(&mut self, column: &Column, options: &ImportOptions) -> Vec<Code> {
        let Some(at) = column.position.checked_sub(1) else { return Vec::new() };
        let Cells { mut codes, times } = std::mem::take(&mut self.columns[at]);
        for (time, code) in times.into_iter().zip(codes.iter_mut().filter(|code| **code == TIME)) {
            *code = self.dictionary.intern(&time.into());
        }
        let named = options.null.iter().filter(|_| !column.is_text);
        let named = named.flat_map(|text| [Some(text.as_str().into()), crate::spelled_value(text)]).flatten();
        let nulls = Vec::from_iter(named.chain([Value::Null]).map(|value| self.dictionary.intern(&value)));
        let needs_value = column.required || (options.skip_incomplete && !column.nullable);
        if needs_value || nulls.len() > 1 {
            let null = if needs_value { MISSING } else { Dictionary::NULL };
            codes.iter_mut().filter(|code| nulls.contains(code)).for_each(|code| *code = null);
        }
        codes
    }

    fn set_ends(
        &self,
        column: &Column,
        is_end: bool,
        options: &ImportOptions,
        table: &mut ImportedTable,
    ) -> Result<()> {
        let (cells, zone) = (&self.columns[column.position - 1], Zone::of(options)?);
        let format = options.time_format.as_deref().map(TimeFormat::named).transpose()?;
        let mut times = cells.times.iter().copied();
        for (row, (&code, span)) in cells.codes.iter().zip(table.rows.spans_mut()).enumerate() {
            let time = match code {
                Dictionary::NULL => None,
                TIME => times.next(),
                _ => spelled_end(&self.dictionary.value(code), &column.name, format, zone.as_ref(), &options.null)
                    .map_err(|error| at_rows(&[row], error))?,
            };
            let Some(time) = time else { continue };
            *(if is_end { &mut span.to } else { &mut span.from }) = time;
            table.endless.extend((is_end && time == Time::INF).then_some(row));
        }
        Ok(())
    }

    /// Turns the texts in a column of system time into times.
    fn read_times(&mut self, column: &Column, codes: &mut [Code], options: &ImportOptions) -> Result<()> {
        let (format, zone) = (options.time_format.as_deref().map(TimeFormat::named).transpose()?, Zone::of(options)?);
        for (row, code) in codes.iter_mut().enumerate() {
            let value = self.dictionary.value(*code);
            if !matches!(value, Value::Time(_) | Value::Null) {
                let time = spelled_end(&value, &column.name, format, zone.as_ref(), &options.null);
                *code = self
                    .dictionary
                    .intern(&time.map_err(|error| at_rows(&[row], error))?.map_or(Value::Null, Value::Time));
            }
        }
        Ok(())
    }

    /// The type of each cell, unless it has no value.
    fn kinds(&self, codes: &[Code]) -> impl Iterator<Item = Option<Type>> {
        let kind = |code| self.dictionary.kind(code);
        codes.iter().map(move |&code| (code != MISSING && code != Dictionary::NULL).then(|| kind(code)))
    }

    /// Notes each column's type, and refuses the first row that its relation's declaration does not allow.
    fn check_columns(
        &self,
        columns: &[Column],
        is_declared: bool,
        skips: bool,
        table: &mut ImportedTable,
    ) -> Result<()> {
        let mut faults = Vec::new();
        for (column, codes) in columns.iter().zip(&table.rows.columns) {
            let first = self.kinds(codes).flatten().next();
            let is_mixed = self.kinds(codes).flatten().any(|kind| Some(kind) != first);
            table.takes_any |= is_mixed;
            table.types.push(first.filter(|_| !is_mixed));
            if let Some(row) = codes.iter().position(|&code| code == MISSING).filter(|_| !skips) {
                faults.push((row, column.refuse_null("has no value")));
            }
            if let Typing::Fixed(kind) = column.typing
                && is_declared
                && (is_mixed || first != Some(kind))
                && let Some(row) = self.kinds(codes).position(|own| own.is_some_and(|own| own != kind))
            {
                let (value, name) = (self.dictionary.value(codes[row]), &column.name);
                let (shown, own) = (value.brief(), value.kind());
                let message = format!("column {name} is declared as a {kind}, but {shown} is a {own}; give a {kind}");
                faults.push((row, Error::new(ErrorCode::Type, message)));
            }
        }
        faults.into_iter().min_by_key(|(row, _)| *row).map_or(Ok(()), |(row, error)| Err(at_rows(&[row], error)))
    }
}

#[cfg(feature = "parquet")]
impl Records {
    /// Adds a column with no cells, and gives its position.
    pub(crate) fn add_column(&mut self, name: String) -> usize {
        self.header.headings.push(Heading::Named(name));
        self.columns.push(Cells::default());
        self.columns.len() - 1
    }

    /// The positions of the columns that the relation has no use for.
    pub(crate) fn ignored(&self, options: &ImportOptions, expected: &Expected) -> Result<Vec<usize>> {
        let roles = self.match_columns(options, expected, &mut Vec::new())?.roles;
        Ok((0..roles.len()).filter(|&at| roles[at] == crate::columns::Role::Ignored).collect())
    }

    /// About how much memory it holds.
    pub(crate) fn bytes(&self) -> usize {
        let cells = self.columns.iter().map(|cells| size_of_val(&cells.codes[..]) + size_of_val(&cells.times[..]));
        cells.sum::<usize>() + self.dictionary.bytes()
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
    u32::try_from(len).map_err(|_| Error::new(ErrorCode::Limit, "load fewer than 2^32 rows"))?;
    let mut warnings = Vec::new();
    let matched = records.match_columns(options, expected, &mut warnings)?;
    let (data, validity) = matched.all.split_at(matched.arity());
    let mut table =
        ImportedTable { rows: Rows { len, ..Rows::default() }, is_indexed: true, ..ImportedTable::default() };
    table.lines.note(0, 0);
    table.names = data.iter().map(|column| column.name.clone()).collect();
    table.rows.columns = data.iter().map(|column| records.take_codes(column, options)).collect();
    let system = system_time::count(table.names.iter().map(|name| &**name), options);
    for (column, codes) in data.iter().zip(&mut table.rows.columns).take(system) {
        records.read_times(column, codes, options)?;
    }
    for (column, is_end) in validity.iter().zip([false, true]).filter(|(column, _)| column.position > 0) {
        records.set_ends(column, is_end, options, &mut table)?;
    }
    records.check_columns(data, expected.declared, options.skip_incomplete, &mut table)?;
    warnings.extend(options.skip_incomplete.then(|| table.drop_incomplete()).flatten());
    warnings.extend(table.settle_ends(options, |index, error| at_rows(&[index], error))?);
    table.split_system_time(options, &records.dictionary, |index, error| at_rows(&[index], error))?;
    table.warnings = warnings.into_iter().map(|message| Warning::new(message, None)).collect();
    Ok((table, records.dictionary))
}

/// A validity column holds nothing but times, so text in it is one: in ISO 8601, or else in the `format`.
fn spelled_end(
    value: &Value,
    column: &str,
    format: Option<TimeFormat>,
    zone: Option<&Zone>,
    nulls: &[String],
) -> Result<Option<Time>> {
    let text = value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed);
    if text.is_empty() || is_usual_null(&text) || nulls.iter().any(|null| *null == text) {
        return Ok(None);
    }
    let refuse = |cause| input_error(format!("{} in {column} ", value.brief())).hint(cause);
    let time = format.map_or_else(|| Time::parse(&text), |format| format.read(&text));
    let time = time.ok_or_else(|| refuse("is no time; give a time, or text such as 2024-01-31"))?;
    let in_zone = |zone| format.unwrap_or(TimeFormat::DayFirst).in_zone(&text, time, zone);
    zone.map_or(Ok(time), in_zone).map(Some).map_err(refuse)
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
