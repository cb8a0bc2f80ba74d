//! The operators, functions and built-in tests of the language, on values.

mod arithmetic;
mod calendar;
mod comparison;
mod convert;
mod foreign;
mod lists;
mod pattern;
mod predicate;
mod text;

use std::ops::RangeInclusive;

pub use comparison::Comparison;
pub use foreign::Foreign;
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
    /// For `every`: of a unit, two times and any zone, the number of the first period that starts between them.
    FirstPeriod,
    /// The number of the last.
    LastPeriod,
    /// Of a unit, a period's number and any zone, the time at which it starts.
    PeriodStart,
    /// Of a unit, any value and any zone, the number of the period that starts then, or `null`.
    PeriodStarting,
    /// The least string after all that start with a given one, by which `str_starts` is searched. No text can call it.
    PastPrefix,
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
    Minute,
    Date,
    AddMonths,
    StartOf,
    Duration,
    Split,
    Replace,
    StrExtract,
    Ln,
    Exp,
    Sin,
    Cos,
    Atan2,
    /// One that a front end brings. No text can call it.
    Foreign(&'static Foreign),
}

/// The most arguments of a function that takes any number.
const MANY: usize = 255;

const EVERY: &str = "a unit, two times, and optionally a zone";
const A_TIME: &str = "a time, and optionally a zone";

/// How many of the first rows of [`TABLE`] are not called by name.
const OPERATORS: usize = 15;

/// Each function of our own, with its name, its numbers of arguments and what they must be.
const TABLE: [(Function, &str, RangeInclusive<usize>, &str); 53] = [
    (Function::Add, "+", 2..=2, "two numbers, two durations, or a time and a duration (`concat` joins strings)"),
    (Function::Subtract, "-", 2..=2, "two numbers, two times, two durations, or a time and a duration"),
    (Function::Multiply, "*", 2..=2, "two numbers, or a duration and a number"),
    (Function::Divide, "/", 2..=2, "two numbers, two durations, or a duration and a number"),
    (Function::FloorDivide, "div", 2..=2, "two numbers or two finite durations"),
    (Function::Modulo, "mod", 2..=2, "two numbers or two finite durations"),
    (Function::Negate, "-", 1..=1, "a number or a duration"),
    (Function::List, "[…]", 0..=usize::MAX, "any values"),
    (Function::Item, "item", 2..=2, "any value and an index"),
    (Function::FirstPeriod, "first_period", 3..=4, EVERY),
    (Function::LastPeriod, "last_period", 3..=4, EVERY),
    (Function::PeriodStart, "period_start", 2..=3, EVERY),
    (Function::PeriodStarting, "period_starting", 2..=3, EVERY),
    (Function::PastPrefix, "past_prefix", 1..=1, "a string"),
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
    (Function::Time, "time", 1..=2, "epoch milliseconds, or a string in ISO 8601, and optionally a zone"),
    (Function::Node, "node", 1..=MANY, "any values"),
    (Function::EpochMs, "epoch_ms", 1..=1, "a time"),
    (Function::Year, "year", 1..=2, A_TIME),
    (Function::Month, "month", 1..=2, A_TIME),
    (Function::Day, "day", 1..=2, A_TIME),
    (Function::Hour, "hour", 1..=2, A_TIME),
    (Function::Weekday, "weekday", 1..=2, A_TIME),
    (Function::Coalesce, "coalesce", 1..=MANY, "any values"),
    (Function::Minute, "minute", 1..=2, A_TIME),
    (Function::Date, "date", 3..=4, "a year, a month and a day that are whole numbers, and optionally a zone"),
    (Function::AddMonths, "add_months", 2..=3, "a time, a whole number, and optionally a zone"),
    (Function::StartOf, "start_of", 2..=3, "a time, a unit such as `month`, and optionally a zone"),
    (Function::Duration, "duration", 1..=1, r#"milliseconds, or a string such as "90min", "1:30:00" or "PT1H30M""#),
    (Function::Split, "split", 2..=2, "two strings"),
    (Function::Replace, "replace", 3..=3, "three strings"),
    (Function::StrExtract, "str_extract", 2..=3, "a string, a regular expression, and optionally a group"),
    (Function::Ln, "ln", 1..=1, "a number"),
    (Function::Exp, "exp", 1..=1, "a number"),
    (Function::Sin, "sin", 1..=1, "a number"),
    (Function::Cos, "cos", 1..=1, "a number"),
    (Function::Atan2, "atan2", 2..=2, "two numbers"),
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
    UnknownZone,
    UnknownUnit,
    NoSuchDate,
    Endless,
}

type Outcome<T = Value> = Result<T, Fault>;

impl Function {
    /// Every function that is called by name, which leaves out the operators.
    pub fn named() -> impl Iterator<Item = Self> {
        TABLE[OPERATORS..].iter().map(|entry| entry.0)
    }

    /// The function that is called by this name.
    pub fn from_name(name: &str) -> Option<Self> {
        TABLE[OPERATORS..].iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// Its name or symbol.
    pub fn name(self) -> &'static str {
        self.entry().1
    }

    fn entry(self) -> (Self, &'static str, RangeInclusive<usize>, &'static str) {
        let name = if let Self::Foreign(foreign) = self { foreign.name } else { "" };
        TABLE.iter().find(|entry| entry.0 == self).cloned().unwrap_or((self, name, 0..=MANY, "any values"))
    }

    /// Whether it is written with symbols around its operands, and not called by name.
    pub fn is_operator(self) -> bool {
        TABLE[..OPERATORS].iter().any(|entry| entry.0 == self)
    }

    /// Whether only a plan can call it.
    pub fn is_internal(self) -> bool {
        matches!(self, Self::Item | Self::Member | Self::PastPrefix) || self.serves_every()
    }

    /// How many arguments it takes.
    pub fn arity(self) -> RangeInclusive<usize> {
        self.entry().2
    }

    /// The type of its result, where that does not depend on the arguments. Any result may also be `null`.
    pub fn result_type(self) -> Option<Type> {
        use Function::*;
        match self {
            Add | Subtract | Multiply | Divide | Modulo | Negate | Abs | Min | Max => None,
            Item | Member | Concat | Coalesce | Foreign(_) => None,
            List | Split => Some(Type::List),
            FloorDivide | Round | Floor | Ceil | Sqrt | Pow | Length | Number => Some(Type::Number),
            EpochMs | Year | Month | Day | Hour | Weekday => Some(Type::Number),
            Minute | Ln | Exp | Sin | Cos | Atan2 | FirstPeriod | LastPeriod | PeriodStarting => Some(Type::Number),
            Lower | Upper | Trim | Substr | String | Replace | StrExtract | PastPrefix => Some(Type::String),
            Time | Date | AddMonths | StartOf | PeriodStart => Some(Type::Time),
            Duration => Some(Type::Duration),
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
        if let Self::Foreign(foreign) = self {
            return (foreign.apply)(arguments);
        }
        if let (Self::StrExtract, [Value::String(text), Value::String(regex), group @ ..]) = (self, arguments)
            && !group.iter().any(Value::is_null)
        {
            return pattern::extract(text, regex, group.first());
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
            (PastPrefix, [Value::String(a)]) => text::past_prefix(a),
            (Trim, [Value::String(a)]) => text::string(a.trim()),
            (Substr, [Value::String(a), start]) => text::substr(a, start, &Value::Int(i64::MAX)),
            (Substr, [Value::String(a), start, length]) => text::substr(a, start, length),
            (Number, [a]) => convert::to_number(a),
            (String, [a @ Value::String(_)]) => Ok(a.clone()),
            (String, [a]) => text::string(&a.to_string()),
            (Duration, [a]) => convert::to_duration(a),
            (Node, _) => Ok(convert::node(arguments)),
            (Split, [Value::String(a), Value::String(separator)]) => text::split(a, separator),
            (Replace, [Value::String(a), Value::String(old), Value::String(new)]) => text::replace(a, old, new),
            (Ln, [a]) => arithmetic::on_float(a, libm::log),
            (Exp, [a]) => arithmetic::on_float(a, arithmetic::exp),
            (Sin, [a]) => arithmetic::on_float(a, libm::sin),
            (Cos, [a]) => arithmetic::on_float(a, libm::cos),
            (Atan2, [y, x]) => arithmetic::atan2(y, x),
            (EpochMs, [Value::Time(a)]) => a.is_finite().then_some(Value::Int(a.0)).ok_or(Fault::NotFinite),
            _ if self.zone_position().is_some() => calendar::apply(self, arguments),
            _ => Err(Fault::WrongType),
        }
    }

    #[cold]
    fn error(self, fault: Fault, arguments: &[Value]) -> Error {
        let name = if self.serves_every() { "every" } else { self.name() };
        if let (Self::Member, [other, ..]) = (self, arguments) {
            let message =
                format!("`member` takes a list as its second argument, not the {} {}", other.kind(), other.brief());
            return Error::new(ErrorCode::Type, message);
        }
        let call = match arguments {
            _ if self == Self::List => name.to_owned(),
            [unit, rest @ ..] if self.serves_every() => {
                let (own, zone) = rest.split_at(self.arity().start() - 1);
                let range =
                    if let [from, to] = own { format!("{}, {}, T", from.brief(), to.brief()) } else { "…".into() };
                let zone: String = zone.iter().map(|zone| format!(", {}", zone.brief())).collect();
                format!("every({}, {range}{zone})", unit.brief())
            }
            [a, b] if self.is_operator() => format!("{} {name} {}", a.brief(), b.brief()),
            _ => call_text(name, arguments),
        };
        let (code, problem) = match fault {
            Fault::WrongType => return wrong_types(&call, name, self.entry().3, arguments),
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
            Fault::UnknownZone => (
                ErrorCode::Type,
                r#"has an unknown zone: give a name such as "Europe/Berlin", or an offset such as "+02:00""#,
            ),
            Fault::UnknownUnit => {
                (ErrorCode::Type, "has an unknown unit: give `day`, `week`, `month`, `quarter` or `year`")
            }
            Fault::NoSuchDate => {
                (ErrorCode::Type, "is no date in the calendar: to move by months, write `add_months(T, N)`")
            }
            Fault::Endless => (
                ErrorCode::Arithmetic,
                "is endless: give the range two finite ends, as with `min(To, now)` or `max(From, 2020-01-01)`",
            ),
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
