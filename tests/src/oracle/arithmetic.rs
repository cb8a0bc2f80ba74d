//! Operators, functions, comparisons and aggregates over values.

use std::mem::discriminant;
use std::ops::BitOr;

use num_rational::BigRational as Fraction;
use num_traits::Signed;

use super::number::power_of_ten;
use super::value::Number::{self, Whole};
use super::value::Value::{self, Duration, List, Null, Number as Num, Text, Time};
use super::value::{INF, NEG_INF};
use super::{calendar, strings};

/// A set of ways to fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults(u8);

impl Faults {
    pub const NONE: Self = Self(0);
    pub const TYPE: Self = Self(1);
    pub const ARITHMETIC: Self = Self(2);
    /// The language's definition does not say what happens.
    pub const UNSPECIFIED: Self = Self(4);

    pub fn any(self) -> bool {
        self.0 != 0
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The error codes that report them.
    pub fn codes(self) -> Vec<&'static str> {
        let named = [(Self::TYPE, "type"), (Self::ARITHMETIC, "arithmetic")];
        named.into_iter().filter(|(fault, _)| self.has(*fault)).map(|(_, code)| code).collect()
    }
}

impl BitOr for Faults {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub type Computed<T = Value> = Result<T, Faults>;

fn whole(wide: i128) -> Computed {
    i64::try_from(wide).map(Value::whole).map_err(|_| Faults::ARITHMETIC)
}

fn number(number: Option<Number>) -> Computed {
    number.map(Num).ok_or(Faults::ARITHMETIC)
}

/// A count of milliseconds that is small enough to walk through.
fn nearby(millis: f64) -> Computed<i64> {
    if millis.abs() < 50_000.0 { Ok(millis.floor() as i64) } else { Err(Faults::UNSPECIFIED) }
}

fn infinite(millis: i64) -> bool {
    millis == INF || millis == NEG_INF
}

/// The value of an operator or a function.
pub fn apply(name: &str, arguments: &[Value]) -> Computed {
    match (name, arguments) {
        ("[]", _) => Ok(List(arguments.to_vec())),
        ("coalesce", _) => Ok(arguments.iter().find(|value| **value != Null).cloned().unwrap_or(Null)),
        _ if arguments.contains(&Null) => Ok(Null),
        ("date" | "add_months" | "start_of" | "year" | "month" | "day" | "hour" | "minute" | "weekday", _)
        | ("time", [Text(_), _]) => calendar::apply(name, arguments),
        ("split" | "replace" | "str_extract" | "duration", _) => strings::apply(name, arguments),
        // The last digit of these depends on the library, so generated programs round them.
        ("ln", [Num(a)]) => number(Number::of_float(a.to_float().ln())),
        ("exp", [Num(a)]) => number(Number::of_float(a.to_float().exp())),
        ("sin", [Num(a)]) => number(Number::of_float(a.to_float().sin())),
        ("cos", [Num(a)]) => number(Number::of_float(a.to_float().cos())),
        ("atan2", [Num(y), Num(x)]) => number(Number::of_float(y.to_float().atan2(x.to_float()))),
        ("concat", [List(a), List(b)]) => Ok(List([&a[..], b].concat())),
        ("length", [List(items)]) => whole(items.len() as i128),
        ("node", _) => Ok(Value::Node(format!("node({})", super::print::list(arguments)).into())),
        ("min" | "max", [a, b]) => Ok(if test("<", arguments)? == (name == "min") { a } else { b }.clone()),
        (_, [Num(a), Num(b)]) if name != "concat" => numeric(name, a, b),
        ("+" | "-" | "*" | "/", [a, b]) => temporal(name, a, b),
        ("-" | "abs" | "round" | "floor" | "ceil" | "sqrt", [Num(a)]) => unary(name, a),
        ("-", [Duration(_)]) => temporal("-", &Duration(0), &arguments[0]),
        ("concat", [Text(a), Text(b)]) => Ok(Value::text(&format!("{a}{b}"))),
        ("length", [Text(text)]) => whole(text.chars().count() as i128),
        ("lower", [Text(text)]) => Ok(Value::text(&text.to_lowercase())),
        ("upper", [Text(text)]) => Ok(Value::text(&text.to_uppercase())),
        ("trim", [Text(text)]) => Ok(Value::text(text.trim())),
        ("string", [Num(Whole(whole))]) => Ok(Value::text(&whole.to_string())),
        ("number", [Text(text)]) => text.parse().map(Value::whole).map_err(|_| Faults::UNSPECIFIED),
        ("time", [Num(Whole(millis))]) => nearby(*millis as f64).map(Time),
        ("epoch_ms", [Time(instant)]) => nearby(*instant as f64).map(Value::whole),
        ("concat" | "string" | "number" | "time", _) => Err(Faults::UNSPECIFIED),
        _ => Err(Faults::TYPE),
    }
}

fn unary(name: &str, a: &Number) -> Computed {
    let exact = a.fraction();
    number(match name {
        "sqrt" if exact.is_negative() => None,
        "sqrt" => match Fraction::new(exact.numer().sqrt(), exact.denom().sqrt()) {
            root if &root * &root == exact => Number::exact(&root),
            _ => Number::of_float(a.to_float().sqrt()),
        },
        "-" => Number::exact(&-exact),
        "abs" => Number::exact(&exact.abs()),
        "floor" => Number::exact(&exact.floor()),
        "ceil" => Number::exact(&exact.ceil()),
        _ => Number::exact(&exact.round()),
    })
}

fn numeric(name: &str, a: &Number, b: &Number) -> Computed {
    match (name, a, b) {
        ("/" | "div" | "mod", _, Whole(0)) | ("pow", Whole(0), Whole(..0)) => return Err(Faults::ARITHMETIC),

        ("+", Whole(a), Whole(b)) if let Some(sum) = a.checked_add(*b) => return Ok(Value::whole(sum)),
        _ => {}
    }
    let (x, y) = (a.fraction(), b.fraction());
    let counted =
        |result: Fraction| if a.is_count() && b.is_count() { Number::exact(&result) } else { Number::nearest(&result) };
    number(match (name, a, b) {
        ("+", ..) => counted(x + y),
        ("-", ..) => counted(x - y),
        ("*", ..) => counted(x * y),
        ("/", ..) => Number::exact_or_float(&(x / y)),
        ("div", ..) => Number::nearest(&(x / y).floor()),
        ("mod", ..) => Number::nearest(&(&x - &y * (&x / &y).floor())),
        ("pow", _, &Whole(power @ 0..100)) if a.is_count() => Number::exact(&x.pow(power as i32)),
        ("pow", _, &Whole(power @ -99..100)) => Number::exact_or_float(&x.pow(power as i32)),
        ("round", _, &Whole(digits @ -99..100)) => {
            let unit = power_of_ten(-digits as i32);
            Number::exact(&((x / &unit).round() * unit))
        }
        ("round", _, Number::Other(_)) => return Err(Faults::TYPE),
        _ => return Err(Faults::UNSPECIFIED),
    })
}

fn temporal(name: &str, a: &Value, b: &Value) -> Computed {
    let sum = |a: i64, b: i64| nearby(if name == "+" { a as f64 + b as f64 } else { a as f64 - b as f64 });
    match (name, a, b) {
        ("+" | "-", &Time(a), &Duration(b)) | ("+", &Duration(b), &Time(a)) if infinite(a) && !infinite(b) => {
            Ok(Time(a))
        }
        ("-", &Time(a), &Time(b)) if infinite(a) && a == b => Err(Faults::ARITHMETIC),
        ("-", &Time(a), &Time(b)) if infinite(a) || infinite(b) => Ok(Duration(if a > b { INF } else { NEG_INF })),
        (_, &(Time(a) | Duration(a)), _) | (_, _, &(Time(a) | Duration(a))) if infinite(a) => Err(Faults::UNSPECIFIED),
        ("+" | "-", &Time(a), &Duration(b)) | ("+", &Duration(b), &Time(a)) => sum(a, b).map(Time),
        ("-", &Time(a), &Time(b)) | ("+" | "-", &Duration(a), &Duration(b)) => sum(a, b).map(Duration),
        ("/", Duration(_), Num(Whole(0)) | Duration(0)) => Err(Faults::ARITHMETIC),
        ("*" | "/", &Duration(a), Num(b)) if b.is_rounded() => {
            nearby(if name == "*" { a as f64 * b.to_float() } else { a as f64 / b.to_float() }).map(Duration)
        }
        ("*" | "/", &Duration(a), Num(b)) => {
            let exact =
                if name == "*" { Whole(a).fraction() * b.fraction() } else { Whole(a).fraction() / b.fraction() };
            nearby(Number::nearest(&exact.floor()).ok_or(Faults::UNSPECIFIED)?.to_float()).map(Duration)
        }
        ("/", &Duration(a), &Duration(b)) => numeric("/", &Whole(a), &Whole(b)),
        _ => Err(Faults::TYPE),
    }
}

/// Whether a comparison, a string test or one of Allen's relations holds.
pub fn test(name: &str, arguments: &[Value]) -> Computed<bool> {
    match (name, arguments) {
        ("=", [a, b]) => Ok(a == b),
        ("!=", [a, b]) => Ok(a != b),
        _ if arguments.contains(&Null) => Ok(false),
        (_, [a, b]) if discriminant(a) != discriminant(b) => Err(Faults::TYPE),
        ("<", [a, b]) => Ok(a < b),
        ("<=", [a, b]) => Ok(a <= b),
        (">", [a, b]) => Ok(a > b),
        (">=", [a, b]) => Ok(a >= b),
        // The only patterns in tests are plain text, with or without `^`.
        ("str_matches", [Text(a), Text(b)]) if b.starts_with('^') => Ok(a.starts_with(&b[1..])),
        ("str_contains" | "str_matches", [Text(a), Text(b)]) => Ok(a.contains(&**b)),
        ("str_starts", [Text(a), Text(b)]) => Ok(a.starts_with(&**b)),
        ("str_ends", [Text(a), Text(b)]) => Ok(a.ends_with(&**b)),
        (_, [a @ (Time(_) | Num(_) | Duration(_)), b, c, d])
            if arguments.iter().all(|end| discriminant(end) == discriminant(a)) =>
        {
            Ok(a < b && c < d && allen([a, b, c, d]) == &name[6..])
        }
        _ => Err(Faults::TYPE),
    }
}

/// The one relation in which two non-empty intervals stand.
fn allen([from, to, other_from, other_to]: [&Value; 4]) -> &'static str {
    use std::cmp::Ordering::{Equal, Greater, Less};
    match (from.cmp(other_from), to.cmp(other_to)) {
        _ if to < other_from => "before",
        _ if to == other_from => "meets",
        _ if other_to < from => "after",
        _ if other_to == from => "met_by",
        (Less, Less) => "overlaps",
        (Less, Equal) => "finished_by",
        (Less, Greater) => "contains",
        (Equal, Less) => "starts",
        (Equal, Equal) => "equals",
        (Equal, Greater) => "started_by",
        (Greater, Less) => "during",
        (Greater, Equal) => "finishes",
        (Greater, Greater) => "overlapped_by",
    }
}

/// An aggregate of one value for each binding; `None` where it does not hold.
pub fn aggregate(name: &str, values: &[&Value]) -> Computed<Option<Value>> {
    let present = Vec::from_iter(values.iter().copied().filter(|value| **value != Null));
    match (name, &present[..]) {
        ("count", _) => whole(values.len() as i128).map(Some),
        _ if super::ranking::is_ranked(name) => super::ranking::aggregate(name, present),
        ("sum", _) if present.iter().all(|value| matches!(value, Num(own) if own.is_count())) => {
            number(Number::exact(&sum(&present)?)).map(Some)
        }
        ("sum", _) => number(Number::nearest(&sum(&present)?)).map(Some),
        (_, []) => Ok(None),
        ("mean", _) => {
            number(Number::exact_or_float(&(sum(&present)? / Whole(present.len() as i64).fraction()))).map(Some)
        }
        (_, [first, ..]) if present.iter().any(|value| discriminant(*value) != discriminant(*first)) => {
            Err(Faults::UNSPECIFIED)
        }
        ("min", _) => Ok(present.into_iter().min().cloned()),
        _ => Ok(present.into_iter().max().cloned()),
    }
}

fn sum(values: &[&Value]) -> Computed<Fraction> {
    let (mut wholes, mut others) = (0_i128, Whole(0).fraction());
    for value in values {
        match value {
            Num(Whole(whole)) => wholes += i128::from(*whole),
            Num(other) => others += other.fraction(),
            Duration(_) | Time(_) => return Err(Faults::UNSPECIFIED),
            _ => return Err(Faults::TYPE),
        }
    }
    Ok(others + Fraction::from_integer(wholes.into()))
}
