//! The six comparisons.

use std::cmp::Ordering;

use super::wrong_types;
use crate::{Error, Result, Value};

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
    /// Its symbol.
    pub fn name(self) -> &'static str {
        ["=", "!=", "<", "<=", ">", ">="][self as usize]
    }

    /// The comparison that says the same with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    /// Whether it holds, or a `type` error that names the values. `null` is in no order.
    #[inline]
    pub fn holds(self, left: &Value, right: &Value) -> Result<bool> {
        match (left, right) {
            (Value::Int(left), Value::Int(right)) => Ok(self.accepts(left.cmp(right))),
            _ if matches!(self, Self::Equal | Self::NotEqual) => Ok(self.accepts(left.cmp(right))),
            (Value::Null, _) | (_, Value::Null) => Ok(false),
            _ if left.kind() == right.kind() => Ok(self.accepts(left.cmp(right))),
            _ => Err(self.error(left, right)),
        }
    }

    /// Whether it holds of two values that are in this order.
    #[inline]
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    #[cold]
    fn error(self, left: &Value, right: &Value) -> Error {
        let call = format!("{} {} {}", left.brief(), self.name(), right.brief());
        let expected = "two values of one type: convert one with `number`, `string` or `time`, or give it a unit";
        wrong_types(&call, self.name(), expected, &[left.clone(), right.clone()])
    }
}
