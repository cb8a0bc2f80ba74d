//! Arithmetic on numbers, times and durations.

use super::{Fault, Outcome};
use crate::decimal::{Rounded, Rounding};
use crate::{Decimal, Duration, Time, Value};

pub(super) fn add(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Time(time), Value::Duration(by)) | (Value::Duration(by), Value::Time(time)) => shift(*time, *by),
        (Value::Duration(a), Value::Duration(b)) => sum(*a, *b).map(Value::Duration),
        _ => exactly(a, b, Decimal::add),
    }
}

pub(super) fn subtract(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Time(time), Value::Duration(by)) => shift(*time, -*by),
        (Value::Time(Time(a)), Value::Time(Time(b))) | (Value::Duration(Duration(a)), Value::Duration(Duration(b))) => {
            sum(Duration(*a), -Duration(*b)).map(Value::Duration)
        }
        _ => exactly(a, b, |a, b| a.add(-b)),
    }
}

pub(super) fn multiply(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Duration(length), factor) | (factor, Value::Duration(length)) => match factor {
            _ if !length.is_finite() => scale_infinite(*length, decimal(factor)?),
            Value::Int(factor) => duration(i128::from(length.0) * i128::from(*factor)),
            Value::Float(float) if is_rounded(factor) => duration((length.0 as f64 * float).floor() as i128),
            _ => floored_duration(decimal(factor)?.multiply(length.0.into()).map(|product| product.number)),
        }
        .map(Value::Duration),
        _ => exactly(a, b, Decimal::multiply),
    }
}

/// A result with too many digits is rounded, unless it comes from counting.
#[inline]
fn exactly(a: &Value, b: &Value, operation: impl Fn(Decimal, Decimal) -> Option<Rounded>) -> Outcome {
    let Rounded { number, is_exact } = operation(decimal(a)?, decimal(b)?).ok_or(Fault::NotFinite)?;

    if !is_exact && a.is_count() && b.is_count() { Err(Fault::TooManyDigits) } else { Ok(number.into()) }
}

/// Whether a float has all its digits, as the nearest one to a quotient has. Taken exactly and then floored,
/// `30d * (1 / 3)` would fall a millisecond short.
fn is_rounded(float: &Value) -> bool {
    float.as_decimal().is_some_and(|number| number.magnitude() - number.exponent() >= 15)
}

pub(super) fn divide(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Int(_) | Value::Float(_) | Value::Decimal(_) | Value::Duration(_), Value::Int(0))
        | (Value::Duration(_), Value::Duration(Duration::ZERO)) => Err(Fault::DivisionByZero),
        (Value::Duration(a), Value::Duration(_)) if !a.is_finite() => Err(Fault::NotFinite),
        (Value::Duration(_), Value::Duration(b)) if !b.is_finite() => Ok(Value::Int(0)),
        (Value::Int(a), Value::Int(b)) | (Value::Duration(Duration(a)), Value::Duration(Duration(b))) => {
            match floored(*a, *b)? {
                (quotient, 0) => integer(quotient),
                _ => number(Decimal::from(*a).divide((*b).into())),
            }
        }
        (Value::Duration(length), divisor) => match divisor {
            _ if !length.is_finite() => scale_infinite(*length, decimal(divisor)?),
            Value::Int(divisor) => duration(floored(length.0, *divisor)?.0),
            Value::Float(float) if is_rounded(divisor) => duration((length.0 as f64 / float).floor() as i128),
            _ => floored_duration(Decimal::from(length.0).divide_floored(decimal(divisor)?).0),
        }
        .map(Value::Duration),
        _ => number(decimal(a)?.divide(decimal(b)?)),
    }
}

pub(super) fn floor_divide(a: &Value, b: &Value) -> Outcome {
    match whole_operands(a, b) {
        Some((a, b)) => integer(floored(a, b)?.0),
        None => number(decimal(a)?.divide_floored(divisor(b)?).0),
    }
}

pub(super) fn modulo(a: &Value, b: &Value) -> Outcome {
    match (whole_operands(a, b), a) {
        (Some((a, b)), Value::Duration(_)) => duration(floored(a, b)?.1).map(Value::Duration),
        (Some((a, b)), _) => integer(floored(a, b)?.1),
        (None, _) => number(decimal(a)?.divide_floored(divisor(b)?).1),
    }
}

pub(super) fn negate(a: &Value) -> Outcome {
    match a {
        Value::Duration(a) => Ok(Value::Duration(-*a)),
        Value::Time(a) if !a.is_finite() => Ok(Value::Time(Time(!a.0))),
        Value::Float(a) => Ok(Value::Float(-a)),
        _ => Ok((-decimal(a)?).into()),
    }
}

pub(super) fn abs(a: &Value) -> Outcome {
    let is_negative = match a {
        Value::Duration(a) => a.0 < 0,
        Value::Float(a) => *a < 0.0,
        _ => decimal(a)?.coefficient() < 0,
    };
    if is_negative { negate(a) } else { Ok(a.clone()) }
}

pub(super) fn round(a: &Value, digits: &Value, rounding: Rounding) -> Outcome {
    match (a, digits) {
        (Value::Int(_), Value::Int(0..)) => Ok(a.clone()),
        // No number has a digit further from its point.
        (_, Value::Int(digits)) => number(decimal(a)?.round(*digits.clamp(&-400, &400) as i32, rounding)),
        _ => Err(Fault::WrongType),
    }
}

pub(super) fn sqrt(a: &Value) -> Outcome {
    number(decimal(a)?.sqrt())
}

pub(super) fn pow(base: &Value, exponent: &Value) -> Outcome {
    match (base, exponent) {
        // Past the first power, only the exponent's parity matters to these.
        (Value::Int(base @ -1..=1), Value::Int(exponent @ 1..)) => Ok(Value::Int(base.pow(2 - (exponent % 2) as u32))),
        (Value::Int(base), Value::Int(exponent @ 0..64)) if let Some(power) = base.checked_pow(*exponent as u32) => {
            Ok(Value::Int(power))
        }
        (_, Value::Int(exponent @ 0..)) if base.is_count() => {
            let power = u32::try_from(*exponent).ok().and_then(|exponent| base.as_decimal()?.exact_pow(exponent));
            power.map(Value::from).ok_or(Fault::TooManyDigits)
        }
        _ => number(decimal(base)?.pow(decimal(exponent)?)),
    }
}

/// `libm` gives the same bits on every platform, which the system's own functions do not. Stores keep such results.
pub(super) fn on_float(a: &Value, function: impl Fn(f64) -> f64) -> Outcome {
    number(Decimal::from_f64(function(decimal(a)?.to_f64())))
}

/// `libm` is one digit off for 1, the one argument whose result everybody knows.
pub(super) fn exp(power: f64) -> f64 {
    if power == 1.0 { std::f64::consts::E } else { libm::exp(power) }
}

pub(super) fn atan2(y: &Value, x: &Value) -> Outcome {
    let x = decimal(x)?.to_f64();
    on_float(y, |y| libm::atan2(y, x))
}

#[inline]
fn decimal(value: &Value) -> Outcome<Decimal> {
    value.as_decimal().ok_or(Fault::WrongType)
}

fn divisor(value: &Value) -> Outcome<Decimal> {
    Some(decimal(value)?).filter(|divisor| *divisor != Decimal::ZERO).ok_or(Fault::DivisionByZero)
}

fn number(result: Option<Decimal>) -> Outcome {
    result.map(Value::from).ok_or(Fault::NotFinite)
}

fn floored_duration(millis: Option<Decimal>) -> Outcome<Duration> {
    duration(millis.and_then(|millis| millis.round(0, Rounding::Floor)?.scaled_to(0)).ok_or(Fault::Overflow)?)
}

fn integer(wide: i128) -> Outcome {
    i64::try_from(wide).map(Value::Int).or_else(|_| number(Decimal::new(wide, 0)))
}

/// A finite duration: overflow never passes for an infinity.
fn duration(millis: i128) -> Outcome<Duration> {
    i64::try_from(millis).ok().map(Duration).filter(|length| length.is_finite()).ok_or(Fault::Overflow)
}

fn sum(a: Duration, b: Duration) -> Outcome<Duration> {
    match (a.is_finite(), b.is_finite()) {
        (true, true) => duration(i128::from(a.0) + i128::from(b.0)),
        (false, false) if a != b => Err(Fault::NotFinite),
        (false, _) => Ok(a),
        (true, false) => Ok(b),
    }
}

fn shift(time: Time, by: Duration) -> Outcome {
    let moved = Time(sum(Duration(time.0), by)?.0);
    let moved = if moved.is_finite() { Time::from_millis(moved.0) } else { Some(moved) };
    moved.map(Value::Time).ok_or(Fault::OffTimeline)
}

fn scale_infinite(length: Duration, factor: Decimal) -> Outcome<Duration> {
    match factor.coefficient() {
        0 => Err(Fault::NotFinite),
        ..0 => Ok(-length),
        _ => Ok(length),
    }
}

fn whole_operands(a: &Value, b: &Value) -> Option<(i64, i64)> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some((*a, *b)),
        (Value::Duration(a), Value::Duration(b)) if a.is_finite() && b.is_finite() => Some((a.0, b.0)),
        _ => None,
    }
}

/// The floor of the quotient, and the remainder, which has the divisor's sign.
fn floored(a: i64, b: i64) -> Outcome<(i128, i128)> {
    let (a, b) = (i128::from(a), i128::from(b));
    let quotient = (a * b.signum()).checked_div_euclid(b.abs()).ok_or(Fault::DivisionByZero)?;
    Ok((quotient, a - quotient * b))
}
