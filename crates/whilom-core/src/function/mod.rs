//! The operators, functions and built-in tests of the language, on values.

mod arithmetic;
mod comparison;
mod convert;
mod lists;
mod pattern;
mod predicate;
mod text;

use std::ops::RangeInclusive;

pub use comparison::Comparison;
pub use predicate::{Allen, Predicate};

use crate::decimal::Rounding;
use crate::{Error, ErrorCode, Result, Type, Value};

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
    /// `[A, B, …]`.
    List,
    /// The item of a list at an index, which takes a pattern apart. No text can call it.
    Item,
    /// For `member`: the last index of a list or, given an index, the item there. No text can call it.
    Member,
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
    Coalesce,
}

/// The most arguments of a function that takes any number.
const MANY: usize = 255;

/// Each function, in the order of the enum, with its name, its numbers of arguments and what they must be.
const TABLE: [(Function, &str, RangeInclusive<usize>, &str); 35] = [
    (Function::Add, "+", 2..=2, "two numbers, two durations, or a time and a duration (`concat` joins strings)"),
    (Function::Subtract, "-", 2..=2, "two numbers, two times, two durations, or a time and a duration"),
    (Function::Multiply, "*", 2..=2, "two numbers, or a duration and a number"),
    (Function::Divide, "/", 2..=2, "two numbers, two durations, or a duration and a number"),
    (Function::FloorDivide, "div", 2..=2, "two numbers or two finite durations"),
    (Function::Modulo, "mod", 2..=2, "two numbers or two finite durations"),
    (Function::Negate, "-", 1..=1, "a number or a duration"),
    (Function::List, "[…]", 0..=usize::MAX, "any values"),
    (Function::Item, "item", 2..=2, "any value and an index"),
    (Function::Member, "member", 1..=2, "a list"),
    (Function::Abs, "abs", 1..=1, "a number or a duration"),
    (Function::Round, "round", 1..=2, "a number, and a whole number of digits"),
    (Function::Floor, "floor", 1..=1, "a number"),
    (Function::Ceil, "ceil", 1..=1, "a number"),
    (Function::Sqrt, "sqrt", 1..=1, "a number"),
    (Function::Pow, "pow", 2..=2, "two numbers"),
    (Function::Min, "min", 2..=MANY, "values of one type"),
    (Function::Max, "max", 2..=MANY, "values of one type"),
    (Function::Concat, "concat", 1..=MANY, "only strings (`string(X)` makes one of any value), or only lists"),
    (Function::Length, "length", 1..=1, "a string or a list"),
    (Function::Lower, "lower", 1..=1, "a string"),
    (Function::Upper, "upper", 1..=1, "a string"),
    (Function::Trim, "trim", 1..=1, "a string"),
    (Function::Substr, "substr", 2..=3, "a string, then a start and a length that are whole and not negative"),
    (Function::Number, "number", 1..=1, "a number, or a string that spells one (`epoch_ms` converts a time)"),
    (Function::String, "string", 1..=1, "any value"),
    (Function::Time, "time", 1..=1, "epoch milliseconds, or a string in ISO 8601"),
    (Function::Node, "node", 1..=MANY, "any values"),
    (Function::EpochMs, "epoch_ms", 1..=1, "a time"),
    (Function::Year, "year", 1..=1, "a time"),
    (Function::Month, "month", 1..=1, "a time"),
    (Function::Day, "day", 1..=1, "a time"),
    (Function::Hour, "hour", 1..=1, "a time"),
    (Function::Weekday, "weekday", 1..=1, "a time"),
    (Function::Coalesce, "coalesce", 1..=MANY, "any values"),
];

/// Why a function has no result. It becomes an [`Error`] only off the hot path.
#[derive(Clone, Copy)]
enum Fault {
    WrongType,
    Overflow,
    TooManyDigits,
    DivisionByZero,
    NotFinite,
    OffTimeline,
    TooLong,
    ListTooLarge,
}

type Outcome<T = Value> = Result<T, Fault>;

impl Function {
    /// Every function that is called by name, which leaves out the operators.
    pub fn named() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|entry| entry.0).filter(|function| !function.is_operator())
    }

    /// The function that is called by this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::named().find(|function| function.name() == name)
    }

    /// Its name or symbol.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Whether it is written with symbols around its operands, and not called by name.
    pub fn is_operator(self) -> bool {
        self as usize <= Self::Member as usize
    }

    /// How many arguments it takes.
    pub fn arity(self) -> RangeInclusive<usize> {
        TABLE[self as usize].2.clone()
    }

    /// The type of its result, where that does not depend on the arguments. Any result may also be `null`.
    pub fn result_type(self) -> Option<Type> {
        use Function::*;
        match self {
            Add | Subtract | Multiply | Divide | Modulo | Negate | Abs | Min | Max => None,
            Item | Member | Concat | Coalesce => None,
            List => Some(Type::List),
            FloorDivide | Round | Floor | Ceil | Sqrt | Pow | Length | Number => Some(Type::Number),
            EpochMs | Year | Month | Day | Hour | Weekday => Some(Type::Number),
            Lower | Upper | Trim | Substr | String => Some(Type::String),
            Time => Some(Type::Time),
            Node => Some(Type::Node),
        }
    }

    /// The result, or an `arithmetic`, `type` or `limit` error that names the values.
    #[inline]
    pub fn apply(self, arguments: &[Value]) -> Result<Value> {
        if let [Value::Int(a), Value::Int(b)] = arguments
            && let Some(result) = self.on_integers(*a, *b)
        {
            return Ok(Value::Int(result));
        }
        self.apply_in_general(arguments).map_err(|fault| self.error(fault, arguments))
    }

    /// The result for two integers, if it is plainly an integer. `None` says only that [`Function::apply`] must decide.
    #[inline]
    pub fn on_integers(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide if a.checked_rem(b) == Some(0) => Some(a / b),
            Self::FloorDivide if b > 0 => Some(a.div_euclid(b)),
            Self::Modulo if b > 0 => Some(a.rem_euclid(b)),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            _ => None,
        }
    }

    fn apply_in_general(self, arguments: &[Value]) -> Outcome {
        use Function::*;
        match (self, arguments) {
            (List, _) => lists::list(arguments.iter().cloned()),
            (Item, [list, Value::Int(index)]) => Ok(lists::item(list, *index)),
            (Member, [Value::Null]) => Ok(Value::Int(-1)),
            (Member, [Value::List(list)]) => Ok(Value::Int(list.len() as i64 - 1)),
            (Member, [list @ Value::List(_), Value::Int(index)]) => Ok(lists::item(list, *index)),
            (Coalesce, _) => Ok(arguments.iter().find(|value| !value.is_null()).cloned().into()),
            _ if arguments.iter().any(Value::is_null) => Ok(Value::Null),
            (Add, [a, b]) => arithmetic::add(a, b),
            (Subtract, [a, b]) => arithmetic::subtract(a, b),
            (Multiply, [a, b]) => arithmetic::multiply(a, b),
            (Divide, [a, b]) => arithmetic::divide(a, b),
            (FloorDivide, [a, b]) => arithmetic::floor_divide(a, b),
            (Modulo, [a, b]) => arithmetic::modulo(a, b),
            (Negate, [a]) => arithmetic::negate(a),
            (Abs, [a]) => arithmetic::abs(a),
            (Round, [a]) => arithmetic::round(a, &Value::Int(0), Rounding::HalfAwayFromZero),
            (Round, [a, digits]) => arithmetic::round(a, digits, Rounding::HalfAwayFromZero),
            (Floor, [a]) => arithmetic::round(a, &Value::Int(0), Rounding::Floor),
            (Ceil, [a]) => arithmetic::round(a, &Value::Int(0), Rounding::Ceiling),
            (Sqrt, [a]) => arithmetic::sqrt(a),
            (Pow, [a, b]) => arithmetic::pow(a, b),
            (Min | Max, [first, rest @ ..]) if rest.iter().all(|other| other.kind() == first.kind()) => {
                Ok(rest.iter().fold(first, if self == Min { Ord::min } else { Ord::max }).clone())
            }
            (Concat, [Value::List(_), ..]) => lists::concat(arguments),
            (Length, [Value::List(a)]) => Ok(Value::Int(a.len() as i64)),
            (Concat, _) => text::concat(arguments),
            (Length, [Value::String(a)]) => Ok(Value::Int(a.chars().count() as i64)),
            (Lower, [Value::String(a)]) => text::string(&a.to_lowercase()),
            (Upper, [Value::String(a)]) => text::string(&a.to_uppercase()),
            (Trim, [Value::String(a)]) => text::string(a.trim()),
            (Substr, [Value::String(a), start]) => text::substr(a, start, &Value::Int(i64::MAX)),
            (Substr, [Value::String(a), start, length]) => text::substr(a, start, length),
            (Number, [a]) => convert::to_number(a),
            (String, [a @ Value::String(_)]) => Ok(a.clone()),
            (String, [a]) => text::string(&a.to_string()),
            (Time, [a]) => convert::to_time(a),
            (Node, _) => Ok(convert::node(arguments)),
            (EpochMs | Year | Month | Day | Hour | Weekday, [Value::Time(a)]) => convert::part_of(*a, self),
            _ => Err(Fault::WrongType),
        }
    }

    #[cold]
    fn error(self, fault: Fault, arguments: &[Value]) -> Error {
        let name = self.name();
        if let (Self::Member, [other, ..]) = (self, arguments) {
            let message =
                format!("`member` takes a list as its second argument, not the {} {}", other.kind(), other.brief());
            return Error::new(ErrorCode::Type, message);
        }
        let call = match arguments {
            _ if self == Self::List => name.to_owned(),
            [a, b] if self.is_operator() => format!("{} {name} {}", a.brief(), b.brief()),
            _ => call_text(name, arguments),
        };
        let (code, problem) = match fault {
            Fault::WrongType => return wrong_types(&call, name, TABLE[self as usize].3, arguments),
            Fault::Overflow => {
                (ErrorCode::Arithmetic, "overflows the 64 bits of a duration: guard it with a comparison")
            }
            Fault::TooManyDigits => (
                ErrorCode::Arithmetic,
                "overflows the 38 digits of a whole number: guard it, or scale it down, as in `X / 1e9`",
            ),
            Fault::ListTooLarge => (ErrorCode::Limit, "passes 16 MiB or 64 levels, the limits for one list"),
            Fault::DivisionByZero => (ErrorCode::Arithmetic, "is a division by zero: guard it, as in `Y != 0`"),
            Fault::NotFinite => (ErrorCode::Arithmetic, "has no finite result: guard it with a comparison"),
            Fault::OffTimeline => (ErrorCode::Arithmetic, "overflows the years -9999 to 9999, where times lie"),
            Fault::TooLong => (ErrorCode::Limit, "is longer than 16 MiB, the limit for one value"),
        };
        Error::new(code, format!("`{call}` {problem}"))
    }
}

#[cold]
fn wrong_types(call: &str, name: &str, expected: &str, arguments: &[Value]) -> Error {
    let found: Vec<_> = arguments.iter().map(|value| format!("a {}", value.kind())).collect();
    Error::new(ErrorCode::Type, format!("`{call}` has {}, but `{name}` takes {expected}", found.join(" and ")))
}

fn call_text(name: &str, arguments: &[Value]) -> String {
    format!("{name}({})", arguments.iter().map(Value::brief).collect::<Vec<_>>().join(", "))
}
