//! The values that tuples hold.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::{Duration, Time};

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
}

impl Type {
    /// Every type, in sort order.
    pub const ALL: [Self; 7] =
        [Self::Number, Self::String, Self::Bool, Self::Time, Self::Duration, Self::Statement, Self::Node];

    /// The word for it in a declaration.
    pub fn name(self) -> &'static str {
        ["number", "string", "bool", "time", "duration", "statement", "node"][self as usize]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One cell of a tuple. Values order by [`Type`], then by value.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "ValueJson"))]
pub enum Value {
    /// A whole number.
    Int(i64),
    /// Any other number: finite, and not a whole one that fits `i64`. [`Value::number`] keeps that rule.
    Float(f64),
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
}

/// 2^63, the first float above every `i64`.
const INT_LIMIT: f64 = 9_223_372_036_854_775_808.0;

impl Value {
    /// The most bytes in one string.
    pub const MAX_BYTES: usize = 16 << 20;

    /// The number that a float is, or `None` if it is not finite.
    pub fn number(float: f64) -> Option<Self> {
        let is_int = float.fract() == 0.0 && (-INT_LIMIT..INT_LIMIT).contains(&float);
        float.is_finite().then_some(if is_int { Self::Int(float as i64) } else { Self::Float(float) })
    }

    /// The type of this value.
    pub fn kind(&self) -> Type {
        match self {
            Self::Int(_) | Self::Float(_) => Type::Number,
            Self::String(_) => Type::String,
            Self::Bool(_) => Type::Bool,
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
            Self::Statement(_) => Type::Statement,
            Self::Node(_) => Type::Node,
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

/// Exact, where converting either side would round.
fn compare_int_to_float(int: i64, float: f64) -> Ordering {
    i128::from(int).cmp(&(float.floor() as i128)).then(Ordering::Less)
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
            _ => self.kind().cmp(&other.kind()),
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
        self.cmp(other).is_eq()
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
        }
    }
}

/// As the language writes it. Strings are always quoted, with unprintable characters escaped.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) => write!(f, "{float:?}"),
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
value_from!(Time => Time, Duration => Duration);

/// A value as JSON: a plain number, string or bool, or an object such as `{"duration": 500}`.
#[derive(Serialize)]
#[serde(untagged)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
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
            Self::Float(float) => ValueJson::Float(float),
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
