//! How a column's texts become values: the readings that its cells allow, and each cell under one of them.

pub(crate) mod dates;
pub(crate) mod escape;
pub(crate) mod json;
pub(crate) mod numbers;
pub(crate) mod spelled_dates;
pub(crate) mod time_pattern;
pub(crate) mod zone;

use std::borrow::Cow;

use whilom_core::{Duration, Time, Type, Value};

use dates::TimeFormat;
use numbers::Decimal;

/// How cells are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// As text, between these delimiters.
    Delimited(u8),
    /// As JSON values.
    Json,
}

/// A cell with its file's syntax taken off.
pub(crate) enum Cell<'a> {
    /// Text that may spell any type.
    Open(&'a str),
    /// A JSON string, which may spell a time, since JSON has none.
    Quoted(Cow<'a, str>),
    /// Escaped text, which is a string unless its column's type is fixed.
    Literal(String),
    /// A JSON array, or an object such as `{"duration": 500}`.
    Typed(Value),
    /// JSON's `null`, a key that is not there, or [`escape::NULL_CELL`].
    Null,
    /// JSON that no value can hold.
    Unfit,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn new(raw: &'a str, dialect: Dialect) -> Self {
        match (dialect, raw.as_bytes().first()) {
            (Dialect::Delimited(_), Some(b'\'')) if raw == escape::NULL_CELL => Self::Null,
            (Dialect::Delimited(_), Some(b'\'')) => {
                escape::literal(&raw[1..]).map_or_else(|| Self::Open(escape::without_apostrophe(raw)), Self::Literal)
            }
            (Dialect::Delimited(_), _) => Self::Open(raw),
            (Dialect::Json, Some(b'"')) if !raw.contains('\\') => Self::Quoted(raw[1..raw.len() - 1].into()),
            (Dialect::Json, Some(b'"')) => serde_json::from_str(raw).map_or(Self::Unfit, Self::Quoted),
            (Dialect::Json, Some(b'n')) => Self::Null,
            (Dialect::Json, Some(b'{' | b'[')) => json::value(raw).map_or(Self::Unfit, Self::Typed),
            (Dialect::Json, _) => Self::Open(raw),
        }
    }

    #[inline]
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Open(text) => Some(text),
            Self::Quoted(text) => Some(text),
            Self::Literal(text) => Some(text),
            _ => None,
        }
    }

    /// Whether it has no value, in a column that holds no strings.
    #[inline]
    pub fn is_missing(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Literal(text) => text.is_empty(),
            _ => self.text().is_some_and(|text| text.is_empty() || is_usual_null(text)),
        }
    }
}

/// [`Cell::is_missing`], which here parses no array.
#[inline]
pub(crate) fn is_missing(raw: &str, dialect: Dialect) -> bool {
    raw.len() <= "\"NULL\"".len() && Cell::new(raw, dialect).is_missing()
}

/// Whether a text stands for `null` among numbers, times or bools.
#[inline]
pub fn is_usual_null(text: &str) -> bool {
    matches!(text, "NA" | "N/A" | "NULL" | "NaN" | "\\N")
}

/// One way to read a whole column: a type, and one of that type's spellings.
///
/// `03/04/2024` fits two readings, a time with its day first and a time with its month first. `13/04/2024` in the same
/// column rules out the second.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading<'a> {
    Number(Decimal),
    Time(TimeFormat<'a>),
    /// Any other type, which has one spelling.
    Plain(Type),
    /// Each cell as the type that it spells.
    Any,
}

impl<'a> Reading<'a> {
    pub const STRING: Self = Self::Plain(Type::String);

    pub fn kind(self) -> Option<Type> {
        match self {
            Self::Number(_) => Some(Type::Number),
            Self::Time(_) => Some(Type::Time),
            Self::Plain(kind) => Some(kind),
            Self::Any => None,
        }
    }

    /// How it reads times. Every format reads ISO 8601, which is all that a column of mixed types has.
    pub fn time_format(self) -> TimeFormat<'a> {
        if let Self::Time(format) = self { format } else { TimeFormat::DayFirst }
    }

    /// Whether any text is a value.
    pub fn takes_text(self) -> bool {
        matches!(self, Self::Any | Self::Plain(Type::String))
    }

    /// The value of a cell in a column that is read this way.
    pub fn value(self, cell: &Cell) -> Option<Value> {
        match (self, cell) {
            (_, Cell::Typed(value)) => self.kind().is_none_or(|kind| kind == value.kind()).then(|| value.clone()),
            (Self::Any, Cell::Open(text)) => Some(spelled_value(text).unwrap_or_else(|| (**text).into())),
            (Self::Any | Self::Plain(Type::String), _) => cell.text().map(Value::from),
            (Self::Number(decimal), _) => numbers::nearest(cell.text()?.trim(), decimal),
            (Self::Time(format), _) => format.read(cell.text()?.trim()).map(Value::Time),
            (Self::Plain(kind), _) => plain_value(kind, cell.text()?.trim()),
        }
    }

    /// The value of a cell, if the cell plainly has this type. `007` is 7 in a column of numbers, but makes no column
    /// one of numbers.
    pub fn evident_value(self, cell: &Cell) -> Option<Value> {
        match (self, cell) {
            (_, Cell::Typed(_)) => self.value(cell),
            (Self::Number(decimal), Cell::Open(text)) => numbers::exact(text, decimal),
            (Self::Plain(Type::Bool), Cell::Open(text)) => plain_value(Type::Bool, text),
            (Self::Time(format), Cell::Open(_) | Cell::Quoted(_)) => {
                let text = cell.text()?;
                format.spelled(text).filter(|_| !dates::is_finer_than_kept(text)).map(Value::Time)
            }
            _ => None,
        }
    }
}

/// The readings that a column of no known type may get without an option.
pub(crate) const USUAL: [Reading; 5] = [
    Reading::Number(Decimal::Point),
    Reading::Number(Decimal::Comma),
    Reading::Plain(Type::Bool),
    Reading::Time(TimeFormat::DayFirst),
    Reading::Time(TimeFormat::MonthFirst),
];

/// Whether `text` is not empty, and is no number, bool or time.
pub fn is_plain_text(text: &str) -> bool {
    !text.is_empty() && evident_type(text).is_none()
}

/// The type other than string that a column of cells like `text` would get.
pub(crate) fn evident_type(text: &str) -> Option<Type> {
    USUAL.iter().find_map(|reading| reading.evident_value(&Cell::Open(text))).map(|value| value.kind())
}

/// The value other than a string that `text` spells in a column of mixed types.
pub fn spelled_value(text: &str) -> Option<Value> {
    let number = || numbers::exact(text, Decimal::Point);
    let others = || {
        [Type::Bool, Type::Duration, Type::Statement, Type::Node, Type::List].iter().find_map(|&k| plain_value(k, text))
    };
    let endless = || text.strip_suffix("ms").and_then(|end| plain_value(Type::Duration, end)).filter(is_infinite);
    number().or_else(|| Time::parse(text).map(Value::Time)).or_else(others).or_else(endless)
}

fn is_infinite(value: &Value) -> bool {
    matches!(value, Value::Duration(duration) if !duration.is_finite())
}

fn plain_value(kind: Type, text: &str) -> Option<Value> {
    match kind {
        Type::Bool if text.eq_ignore_ascii_case("true") => Some(true.into()),
        Type::Bool if text.eq_ignore_ascii_case("false") => Some(false.into()),
        Type::Duration => duration(text).map(Value::Duration),
        Type::Statement => text.strip_prefix('#')?.parse().ok().map(Value::Statement),
        Type::List if text.starts_with('[') => json::value(text),
        Type::Node => whilom_core::json::node_from_text(text.strip_prefix("_:")?),
        _ => None,
    }
}

fn duration(text: &str) -> Option<Duration> {
    if let Some(end) = Time::parse(text).filter(|time| !time.is_finite()) {
        return Some(Duration(end.0));
    }
    let (count, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (_, length) = Duration::UNITS.iter().find(|(name, _)| *name == unit)?;
    let millis = match numbers::nearest(count.trim_end(), Decimal::Point)? {
        Value::Int(count) => count.checked_mul(*length)?,
        count => (count.as_decimal()?.to_f64() * *length as f64).round() as i64,
    };
    Some(Duration(millis)).filter(|duration| duration.is_finite())
}
