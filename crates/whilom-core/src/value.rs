//! The values that tuples hold.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Decimal, Duration, List, Result, Time};

/// The name of a relation, column, variable, parameter or program.
pub type Name = Arc<str>;

/// The type of a value. Rows sort by type in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[allow(missing_docs)]
pub enum Type {
    Number,
    String,
    Bool,
    Time,
    Duration,
    Statement,
    Node,
    List,
    /// The type of `null` alone. No column has it.
    Null,
}

impl Type {
    /// Every type that a column can have, in sort order.
    pub const ALL: [Self; 8] =
        [Self::Number, Self::String, Self::Bool, Self::Time, Self::Duration, Self::Statement, Self::Node, Self::List];

    /// The word for it in a declaration.
    pub fn name(self) -> &'static str {
        ["number", "string", "bool", "time", "duration", "statement", "node", "list", "null"][self as usize]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One cell of a tuple. Values order by [`Type`], then by value.
///
/// A number is an exact decimal, held in the first of three variants that can hold it. [`Value::number`] and
/// `Value::from(decimal)` keep that rule.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "ValueJson"))]
pub enum Value {
    /// A whole number.
    Int(i64),
    /// The shortest decimal that reads back as this float, which is finite: `Float(0.1)` is exactly a tenth.
    Float(f64),
    /// Any other number.
    Decimal(Decimal),
    /// Text.
    String(Arc<str>),
    /// `true` or `false`.
    Bool(bool),
    /// An instant.
    Time(Time),
    /// A length of time.
    Duration(Duration),
    /// The id of a stored statement.
    Statement(u64),
    /// An invented entity.
    Node([u8; 16]),
    /// Values in order.
    List(List),
    /// The missing value.
    Null,
}

/// 2^53, below which a whole float is its own shortest decimal.
const EXACT_INTEGERS: f64 = 9_007_199_254_740_992.0;

impl Value {
    /// The most bytes in one string or list.
    pub const MAX_BYTES: usize = 16 << 20;

    /// The shortest decimal that reads back as a float, or `None` if that is not finite.
    #[inline]
    pub fn number(float: f64) -> Option<Self> {
        if float.abs() < EXACT_INTEGERS {
            return Some(if float as i64 as f64 == float { Self::Int(float as i64) } else { Self::Float(float) });
        }
        Decimal::from_f64(float).map(Self::from)
    }

    /// The list of these values, or a `limit` error if it is too large or too deep.
    pub fn list(values: impl IntoIterator<Item = Self>) -> Result<Self> {
        List::new(Box::from_iter(values)).map(Self::List)
    }

    /// The number, whichever variant holds it.
    #[inline]
    pub fn as_decimal(&self) -> Option<Decimal> {
        match *self {
            Self::Int(int) => Some(int.into()),
            Self::Float(float) => Decimal::from_f64(float),
            Self::Decimal(decimal) => Some(decimal),
            _ => None,
        }
    }

    /// Whether it is a whole number that may be a count, an id or a hash, which rounding would make wrong with no sign
    /// of it. A float such as `1e300` is whole, but is none of those.
    #[inline]
    pub(crate) fn is_count(&self) -> bool {
        matches!(self, Self::Int(_)) || matches!(self, Self::Decimal(decimal) if decimal.exponent() >= 0)
    }

    /// The number as an integer, if it is shown as one. That is so of a whole float under 10^21, as it may be an id.
    #[inline]
    pub fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Float(float) if !(EXACT_INTEGERS..1e21).contains(&float.abs()) => None,
            _ => self.as_decimal()?.scaled_to(0),
        }
    }

    /// Whether it is `null`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// About how much memory its text or its items take.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::List(list) => list.bytes(),
            _ => 0,
        }
    }

    /// How a message shows it: as the language writes it, cut short if it is long.
    pub fn brief(&self) -> String {
        let start = |text: &str| text.char_indices().nth(60).map(|(end, _)| text[..end].to_owned());
        match self.as_str().and_then(start) {
            Some(start) => format!("{}…", Self::from(start)),
            None if self.kind() == Type::List => start(&self.to_string()).map_or(self.to_string(), |start| start + "…"),
            None => self.to_string(),
        }
    }

    /// The type of this value.
    pub fn kind(&self) -> Type {
        match self {
            Self::Int(_) | Self::Float(_) | Self::Decimal(_) => Type::Number,
            Self::String(_) => Type::String,
            Self::Bool(_) => Type::Bool,
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
            Self::Statement(_) => Type::Statement,
            Self::Node(_) => Type::Node,
            Self::List(_) => Type::List,
            Self::Null => Type::Null,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The text, if this is a list of one string and nothing else. That is how an IRI is held.
    #[inline]
    pub fn as_wrapped(&self) -> Option<&str> {
        if let Self::List(list) = self
            && let [Self::String(text)] = &list[..]
        {
            return Some(text);
        }
        None
    }
}

/// Exact, where converting either side would round. A large float lies beyond every `i64`, or it would be one.
fn compare_int_to_float(int: i64, float: f64) -> Ordering {
    if float.abs() < EXACT_INTEGERS {
        int.cmp(&(float.floor() as i64)).then(Ordering::Less)
    } else {
        0f64.total_cmp(&float)
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            (Self::Int(a), Self::Float(b)) => compare_int_to_float(*a, *b),
            (Self::Float(a), Self::Int(b)) => compare_int_to_float(*b, *a).reverse(),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Time(a), Self::Time(b)) => a.cmp(b),
            (Self::Duration(a), Self::Duration(b)) => a.cmp(b),
            (Self::Statement(a), Self::Statement(b)) => a.cmp(b),
            (Self::Node(a), Self::Node(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            _ => self.kind().cmp(&other.kind()).then_with(|| self.as_decimal().cmp(&other.as_decimal())),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(a), Self::String(b)) => a == b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value {}

/// A string hashes as its `str` does, so that a table of values can be searched by text.
impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(int) | Self::Time(Time(int)) | Self::Duration(Duration(int)) => int.hash(state),
            Self::Float(float) => float.to_bits().hash(state),
            Self::String(text) => text.hash(state),
            Self::Bool(bool) => bool.hash(state),
            Self::Statement(id) => id.hash(state),
            Self::Node(bytes) => bytes.hash(state),
            Self::Decimal(decimal) => decimal.hash(state),
            Self::List(list) => list.hash(state),
            Self::Null => state.write_u8(u8::MAX),
        }
    }
}

/// As the language writes it. Strings are always quoted, with unprintable characters escaped.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) => match Decimal::from_f64(*float) {
                Some(decimal) => decimal.write(f, 21),
                None => write!(f, "{float}"),
            },
            Self::Decimal(decimal) => write!(f, "{decimal}"),
            Self::Null => f.write_str("null"),
            Self::List(list) => {
                f.write_char('[')?;
                for (at, item) in list.iter().enumerate() {
                    write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
                }
                f.write_char(']')
            }
            Self::String(text) => write_quoted(f, text),
            Self::Bool(bool) => write!(f, "{bool}"),
            Self::Time(time) => f.write_str(&time.short()),
            Self::Duration(duration) => write!(f, "{duration}"),
            Self::Statement(id) => write!(f, "#{id}"),
            Self::Node(bytes) => write!(f, "_:{:032x}", u128::from_be_bytes(*bytes)),
        }
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}")?,
            '\n' => f.write_str("\\n")?,
            '\t' => f.write_str("\\t")?,
            _ if crate::is_unprintable(c) => write!(f, "\\u{:04x}", u32::from(c))?,
            _ => f.write_char(c)?,
        }
    }
    f.write_char('"')
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(i64 => Int, i32 => Int, u32 => Int, &str => String, String => String, bool => Bool);
value_from!(Time => Time, Duration => Duration, List => List);

impl From<Decimal> for Value {
    #[inline]
    fn from(decimal: Decimal) -> Self {
        match decimal.scaled_to(0).map(i64::try_from) {
            Some(Ok(int)) => Self::Int(int),
            _ => decimal.as_shortest().map_or(Self::Decimal(decimal), Self::Float),
        }
    }
}

/// `None` is `null`.
impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A value as JSON: a plain number, string, bool, array or `null`, or an object such as `{"duration": 500}`.
#[derive(Serialize)]
#[serde(untagged)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Value"))]
enum ValueJson<'a> {
    Int(i64),
    Float(f64),
    String(&'a str),
    Bool(bool),
    Time { time: Time },
    Duration { duration: i64 },
    EndlessDuration { duration: Infinity },
    Statement { statement: u64 },
    Node { node: String },
    List(&'a [Value]),
    Null,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
enum Infinity {
    #[serde(rename = "inf")]
    Positive,
    #[serde(rename = "-inf")]
    Negative,
}

impl Serialize for Value {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = match *self {
            Self::Int(int) => ValueJson::Int(int),
            Self::Float(float) if self.as_integer().is_none() => ValueJson::Float(float),
            Self::Float(_) | Self::Decimal(_) => {
                return RawValue::from_string(self.to_string()).map_err(S::Error::custom)?.serialize(serializer);
            }
            Self::List(ref list) => ValueJson::List(list),
            Self::Null => ValueJson::Null,
            Self::String(ref text) => ValueJson::String(text),
            Self::Bool(bool) => ValueJson::Bool(bool),
            Self::Time(time) => ValueJson::Time { time },
            Self::Duration(Duration::INF) => ValueJson::EndlessDuration { duration: Infinity::Positive },
            Self::Duration(Duration::NEG_INF) => ValueJson::EndlessDuration { duration: Infinity::Negative },
            Self::Duration(Duration(duration)) => ValueJson::Duration { duration },
            Self::Statement(statement) => ValueJson::Statement { statement },
            Self::Node(bytes) => ValueJson::Node { node: format!("{:032x}", u128::from_be_bytes(bytes)) },
        };
        json.serialize(serializer)
    }
}
