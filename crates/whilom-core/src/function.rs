//! The operators, functions and built-in tests of the language, on values.

use crate::{Result, Value};

/// An arithmetic operator or a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Negate,
    Abs,
    Round,
    Floor,
    Ceil,
    Sqrt,
    Pow,
    Min,
    Max,
    Concat,
    Length,
    Lower,
    Upper,
    Trim,
    Substr,
    Number,
    String,
    Time,
    Node,
    EpochMs,
    Year,
    Month,
    Day,
    Hour,
    Weekday,
}

impl Function {
    /// The result, or an `arithmetic`, `type` or `limit` error that names the values.
    pub fn apply(self, _arguments: &[Value]) -> Result<Value> {
        todo!()
    }
}

/// A comparison of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// Whether it holds, or a `type` error that names the values.
    pub fn holds(self, _left: &Value, _right: &Value) -> Result<bool> {
        todo!()
    }
}

/// A built-in literal that binds nothing: a string test or one of Allen's relations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Predicate {
    Contains,
    Starts,
    Ends,
    Matches,
}

impl Predicate {
    /// Whether it holds, or an error that names the values.
    pub fn holds(self, _arguments: &[Value]) -> Result<bool> {
        todo!()
    }
}
