//! Values, in the order in which rows are sorted.

use std::fmt;
use std::rc::Rc;

pub use super::number::Number;

/// `inf`, as a time or a duration.
pub const INF: i64 = i64::MAX;
/// `-inf`, as a time or a duration.
pub const NEG_INF: i64 = i64::MIN;
/// What `now` is: an instant long after everything that a test's facts and rules name.
pub const NOW: i64 = 3_000_000;

pub type Tuple = Vec<Value>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Number(Number),
    Text(Rc<str>),
    Bool(bool),
    Time(i64),
    Duration(i64),
    Statement(u64),
    /// The call that invents it, or the digits that whilom prints for it.
    Node(Rc<str>),
    List(Vec<Self>),
    Null,
    /// What a failed expression leaves in a variable.
    Failed,
}

impl Value {
    pub fn whole(whole: i64) -> Self {
        Self::Number(Number::Whole(whole))
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    /// The value of `$name`, which the name spells: `$n2` is 2, `$t2` is `time(2)`, and `$sa` is `"a"`.
    pub fn parameter(name: &str) -> Self {
        match (&name[..1], name[1..].parse()) {
            ("n", Ok(whole)) => Self::whole(whole),
            ("t", Ok(instant)) => Self::Time(instant),
            _ => Self::text(&name[1..]),
        }
    }
}

/// As the language writes it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(ref number) => number.fmt(f),
            Self::List(ref items) => write!(f, "[{}]", super::print::list(items)),
            Self::Null => f.write_str("null"),
            Self::Text(ref text) if matches!(&**text, "a" | "b" | "c") => f.write_str(text),
            Self::Text(ref text) => write!(f, "\"{text}\""),
            Self::Bool(bool) => write!(f, "{bool}"),
            Self::Time(INF) | Self::Duration(INF) => f.write_str("inf"),
            Self::Time(NEG_INF) | Self::Duration(NEG_INF) => f.write_str("-inf"),
            Self::Time(instant) => f.write_str(&super::calendar::spelled(instant)),
            Self::Duration(millis) => write!(f, "{millis}ms"),
            Self::Statement(id) => write!(f, "#{id}"),
            Self::Node(ref name) => f.write_str(name),
            Self::Failed => f.write_str("<failed>"),
        }
    }
}
