//! The code of each cell of a column whose reading is chosen, or why it has none.

use std::borrow::Cow;
use std::ops::Range;

use whilom_core::{Code, Error, ErrorCode, Incoming, Type, Value};

use crate::finish::MISSING;
use crate::scan::Scanned;
use crate::scan::texts::Texts;
use crate::spelling::zone::Zone;
use crate::spelling::{Cell, Dialect, Reading};
use crate::{input_error, quoted};

/// The code of a cell that its column's reading does not fit.
pub(super) const UNREADABLE: Code = MISSING - 1;

/// Reads the cells of one column.
pub(super) struct Encoder<'a> {
    pub file: &'a Scanned,
    pub column: usize,
    pub reading: Reading<'a>,
    pub zone: Option<&'a Zone>,
    pub skips_incomplete: bool,
}

/// What some of one thread's texts give the dictionary.
pub(super) struct Encoded<'a> {
    pub encoder: &'a Encoder<'a>,
    pub texts: &'a Texts,
    pub numbers: Range<usize>,
}

impl<'a> Iterator for Encoded<'a> {
    type Item = Incoming<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Incoming<'a>> {
        let number = self.numbers.next()?;
        Some(match self.texts.integers().get(number) {
            Some(&integer) => Incoming::integer(integer),
            None => self.encoder.encode(self.texts.get(number as u32)),
        })
    }
}

impl Encoder<'_> {
    /// What a cell's text gives the dictionary.
    #[inline(always)]
    pub fn encode<'t>(&self, raw: &'t str) -> Incoming<'t> {
        match Cell::new(raw, self.file.dialect) {
            Cell::Open(text) | Cell::Quoted(Cow::Borrowed(text))
                if matches!(self.reading, Reading::Plain(Type::String))
                    && (1..=Value::MAX_BYTES).contains(&text.len()) =>
            {
                Incoming::text(text)
            }
            cell => self.encode_any(&cell),
        }
    }

    fn encode_any(&self, cell: &Cell) -> Incoming<'static> {
        if cell.text().is_some_and(|text| text.len() > Value::MAX_BYTES) {
            return Incoming::mark(UNREADABLE);
        }
        match self.value(cell) {
            Ok(Some(Value::Null)) if self.needs_value() => Incoming::mark(MISSING),
            Ok(Some(value)) => Incoming::value(value),
            _ => Incoming::mark(UNREADABLE),
        }
    }

    /// The cell's value if the reading fits it. The error says why a local time is no one instant.
    #[inline]
    fn value(&self, cell: &Cell) -> Result<Option<Value>, &'static str> {
        if self.is_null(cell) {
            return Ok(Some(Value::Null));
        }
        match (self.reading.value(cell), self.zone.zip(cell.text())) {
            (Some(Value::Time(time)), Some((zone, text))) => {
                self.reading.time_format().in_zone(text.trim(), time, zone).map(|time| Some(time.into()))
            }
            (value, _) => Ok(value),
        }
    }

    #[inline]
    fn is_null(&self, cell: &Cell) -> bool {
        match cell {
            Cell::Null => true,
            Cell::Open("") => !self.file.columns.all[self.column].is_text,
            _ => !self.reading.takes_text() && cell.is_missing(),
        }
    }

    /// Whether a row with `null` here is refused or left out. Among strings, an empty cell is often just no text.
    fn needs_value(&self) -> bool {
        let column = &self.file.columns.all[self.column];
        let may_be_blank = column.nullable || (self.reading.takes_text() && self.file.dialect != Dialect::Json);
        column.required || (self.skips_incomplete && !may_be_blank)
    }

    /// Why the cell in a row has no code.
    pub fn refusal(&self, row: usize) -> Error {
        let (file, column) = (self.file, &self.file.columns.all[self.column]);
        let raw = file.cells_of(self.column).nth(row).flatten().unwrap_or_default();
        let (cell, name) = (Cell::new(&raw, file.dialect), &column.name);
        let (text, kind) = (cell.text().unwrap_or(&raw), self.reading.kind().map_or("value", Type::name));
        if self.is_null(&cell) {
            return column.refuse_null(&match cell.text() {
                None => "is null or missing".into(),
                Some("") => "is empty".into(),
                Some(text) => format!("is {text}"),
            });
        }
        if text.len() > Value::MAX_BYTES {
            return Error::new(ErrorCode::Limit, format!("this {name} is longer than a value's limit of 16 MiB"));
        }
        if let Err(cause) = self.value(&cell) {
            return input_error(format!("{} in {name} ", quoted(text))).hint(cause).hint("; write it with its offset");
        }
        if matches!(cell, Cell::Unfit) {
            let limits =
                "a list has at most 16 MiB and 64 levels, a number 38 digits, and a string only whole characters";
            return input_error(format!("{name} holds {}, which is no value: {limits}", quoted(text)));
        }
        let (code, fix) = match self.reading {
            Reading::Time(format) => (ErrorCode::Input, format.advice(text)),
            Reading::Number(_) if text.contains([',', '.']) => (ErrorCode::Type, "correct it, or pass <decimal>"),
            Reading::Plain(Type::Bool) => (ErrorCode::Type, "write true or false"),
            Reading::Plain(Type::Duration) => (ErrorCode::Type, "write it with a unit, as in 500ms, 15min or 3d"),
            Reading::Plain(Type::List) => (ErrorCode::Type, "write it as a JSON array"),
            Reading::Number(_) => (
                ErrorCode::Type,
                "correct it, pass it to <null> if it is no value, or declare the column with another type",
            ),
            _ => (ErrorCode::Type, "correct it, or declare the column with another type"),
        };
        Error::new(code, format!("{} in {name} cannot be read as a {kind}; ", quoted(text))).hint(fix)
    }
}
