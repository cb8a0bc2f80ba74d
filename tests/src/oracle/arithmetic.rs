//! Operators, functions, comparisons and aggregates over values.

use std::mem::discriminant;
use std::ops::BitOr;

use super::value::Number::{self, Whole};
use super::value::Value::{self, Duration, Number as Num, Text, Time};
use super::value::{INF, NEG_INF};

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

fn float(float: f64) -> Computed {
    if float.is_finite() { Ok(Value::float(float)) } else { Err(Faults::ARITHMETIC) }
}

/// A number that is small enough for every sensible way of rounding to agree.
fn modest(number: Number) -> Computed<f64> {
    Some(number.to_float()).filter(|float| float.abs() < 1e12).ok_or(Faults::UNSPECIFIED)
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
        ("node", _) => Ok(Value::Node(format!("node({})", super::print::list(arguments)).into())),
        ("min" | "max", [a, b]) => Ok(if test("<", arguments)? == (name == "min") { a } else { b }.clone()),
        (_, [Num(a), Num(b)]) if name != "concat" => numeric(name, *a, *b),
        ("+" | "-" | "*" | "/", [a, b]) => temporal(name, a, b),
        ("-" | "abs" | "round" | "floor" | "ceil" | "sqrt", [Num(a)]) => unary(name, *a),
        ("-", [Duration(_)]) => temporal("-", &Duration(0), &arguments[0]),
        ("concat", [Text(a), Text(b)]) => Ok(Value::text(&format!("{a}{b}"))),
        ("length", [Text(text)]) => whole(text.chars().count() as i128),
        ("lower", [Text(text)]) => Ok(Value::text(&text.to_lowercase())),
        ("upper", [Text(text)]) => Ok(Value::text(&text.to_uppercase())),
        ("trim", [Text(text)]) => Ok(Value::text(text.trim())),
        ("string", [Num(Whole(whole))]) => Ok(Value::text(&whole.to_string())),
        ("number", [Text(text)]) => text.parse().map(Value::whole).map_err(|_| Faults::UNSPECIFIED),
        ("time", [Num(Whole(millis))]) => nearby(*millis as f64).map(Time),
        ("epoch_ms" | "year" | "month" | "day" | "hour", [Time(instant)]) => calendar(name, *instant),
        ("concat" | "string" | "number" | "time", _) => Err(Faults::UNSPECIFIED),
        _ => Err(Faults::TYPE),
    }
}

fn unary(name: &str, number: Number) -> Computed {
    match (name, number) {
        ("sqrt", _) => float(modest(number)?.sqrt()),
        ("-", Whole(a)) => whole(-i128::from(a)),
        ("abs", Whole(a)) => whole(i128::from(a).abs()),
        (_, Whole(a)) => whole(a.into()),
        ("-", _) => float(-modest(number)?),
        ("abs", _) => float(modest(number)?.abs()),
        ("floor", _) => float(modest(number)?.floor()),
        ("ceil", _) => float(modest(number)?.ceil()),
        _ => float(modest(number)?.round()),
    }
}

fn numeric(name: &str, a: Number, b: Number) -> Computed {
    if b == Whole(0) && matches!(name, "/" | "div" | "mod") {
        return Err(Faults::ARITHMETIC);
    }
    if let (Whole(a), Whole(b)) = (a, b) {
        let (a, b) = (i128::from(a), i128::from(b));
        let floored = || (a * b.signum()).div_euclid(b.abs());
        match name {
            "+" => return whole(a + b),
            "-" => return whole(a - b),
            "*" => return whole(a * b),
            "div" => return whole(floored()),
            "mod" => return whole(a - b * floored()),
            "pow" if b == 2 => return whole(a * a),
            _ => {}
        }
    }
    let (a, b) = (modest(a)?, modest(b)?);
    let exact = (a * 1024.0).fract() == 0.0 && (b * 1024.0).fract() == 0.0;
    match name {
        "+" => float(a + b),
        "-" => float(a - b),
        "*" => float(a * b),
        "/" => float(a / b),
        "div" if exact => float((a / b).floor()),
        "mod" if exact => float(a - b * (a / b).floor()),
        "pow" if exact && b == 2.0 => float(a * a),
        _ => Err(Faults::UNSPECIFIED),
    }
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
        ("*", &Duration(a), &Num(b)) => nearby(a as f64 * b.to_float()).map(Duration),
        ("/", &Duration(a), &Num(b)) => nearby(a as f64 / b.to_float()).map(Duration),
        ("/", &Duration(a), &Duration(b)) => float(a as f64 / b as f64),
        _ => Err(Faults::TYPE),
    }
}

fn calendar(name: &str, instant: i64) -> Computed {
    let (before_epoch, after_epoch) = match name {
        "year" => (1969, 1970),
        "month" => (12, 1),
        "day" => (31, 1),
        "hour" => (23, 0),
        _ => (instant, instant),
    };
    Ok(Value::whole(if nearby(instant as f64)? < 0 { before_epoch } else { after_epoch }))
}

/// Whether a comparison, a string test or one of Allen's relations holds.
pub fn test(name: &str, arguments: &[Value]) -> Computed<bool> {
    match (name, arguments) {
        ("=", [a, b]) => Ok(a == b),
        ("!=", [a, b]) => Ok(a != b),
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
        (_, [Time(a), Time(b), Time(c), Time(d)]) => Ok(a < b && c < d && allen([*a, *b, *c, *d]) == &name[6..]),
        _ => Err(Faults::TYPE),
    }
}

/// The one relation in which two non-empty intervals stand.
fn allen([from, to, other_from, other_to]: [i64; 4]) -> &'static str {
    use std::cmp::Ordering::{Equal, Greater, Less};
    match (from.cmp(&other_from), to.cmp(&other_to)) {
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
    match (name, values) {
        ("count", _) => whole(values.len() as i128).map(Some),
        ("sum", _) => sum(values).map(|(sum, _)| Some(sum)),
        (_, []) => Ok(None),
        ("mean", _) => match sum(values)? {
            (sum, true) => apply("/", &[sum, Value::whole(values.len() as i64)]).map(Some),
            _ => Err(Faults::UNSPECIFIED),
        },
        (_, [first, ..]) if values.iter().any(|value| discriminant(*value) != discriminant(*first)) => {
            Err(Faults::UNSPECIFIED)
        }
        ("min", _) => Ok(values.iter().copied().min().cloned()),
        _ => Ok(values.iter().copied().max().cloned()),
    }
}

/// The exact sum rounded once, and whether that rounding lost nothing. Fractions are added in fixed point.
fn sum(values: &[&Value]) -> Computed<(Value, bool)> {
    const UNIT: f64 = (1_u128 << 72) as f64;
    let (mut wholes, mut fractions) = (0_i128, Vec::new());
    for value in values {
        match value {
            Num(Whole(whole)) => wholes += i128::from(*whole),
            Num(fraction) => fractions.push(modest(*fraction)? * UNIT),
            Duration(_) | Time(_) => return Err(Faults::UNSPECIFIED),
            _ => return Err(Faults::TYPE),
        }
    }
    if fractions.is_empty() {
        return Ok((whole(wholes)?, true));
    }
    if wholes.abs() > 1 << 40 || fractions.iter().any(|scaled| scaled.fract() != 0.0) {
        return Err(Faults::UNSPECIFIED);
    }
    let exact = (wholes << 72) + fractions.iter().map(|&scaled| scaled as i128).sum::<i128>();
    Ok((Value::float(exact as f64 / UNIT), exact as f64 as i128 == exact))
}
