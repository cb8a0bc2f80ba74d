//! Arithmetic on numbers, times and durations.

use super::{Fault, Outcome};
use crate::{Duration, Time, Value};

pub(super) fn add(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => integer(i128::from(*a) + i128::from(*b)),
        (Value::Time(time), Value::Duration(by)) | (Value::Duration(by), Value::Time(time)) => shift(*time, *by),
        (Value::Duration(a), Value::Duration(b)) => sum(*a, *b).map(Value::Duration),
        _ => number(float(a)? + float(b)?),
    }
}

pub(super) fn subtract(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => integer(i128::from(*a) - i128::from(*b)),
        (Value::Time(time), Value::Duration(by)) => shift(*time, -*by),
        (Value::Time(Time(a)), Value::Time(Time(b))) | (Value::Duration(Duration(a)), Value::Duration(Duration(b))) => {
            sum(Duration(*a), -Duration(*b)).map(Value::Duration)
        }
        _ => number(float(a)? - float(b)?),
    }
}

pub(super) fn multiply(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => integer(i128::from(*a) * i128::from(*b)),
        (Value::Duration(length), factor) | (factor, Value::Duration(length)) => match factor {
            _ if !length.is_finite() => scale_infinite(*length, float(factor)?),
            Value::Int(factor) => duration(i128::from(length.0) * i128::from(*factor)),
            _ => duration((length.0 as f64 * float(factor)?).floor() as i128),
        }
        .map(Value::Duration),
        _ => number(float(a)? * float(b)?),
    }
}

pub(super) fn divide(a: &Value, b: &Value) -> Outcome {
    match (a, b) {
        (Value::Int(_) | Value::Float(_) | Value::Duration(_), Value::Int(0))
        | (Value::Duration(_), Value::Duration(Duration::ZERO)) => Err(Fault::DivisionByZero),
        (Value::Duration(a), Value::Duration(_)) if !a.is_finite() => Err(Fault::NotFinite),
        (Value::Duration(_), Value::Duration(b)) if !b.is_finite() => Ok(Value::Int(0)),
        (Value::Int(a), Value::Int(b)) | (Value::Duration(Duration(a)), Value::Duration(Duration(b))) => {
            match floored(*a, *b)? {
                (quotient, 0) => integer(quotient),
                _ => number(*a as f64 / *b as f64),
            }
        }
        (Value::Duration(length), divisor) => match divisor {
            _ if !length.is_finite() => scale_infinite(*length, float(divisor)?),
            Value::Int(divisor) => duration(floored(length.0, *divisor)?.0),
            _ => duration((length.0 as f64 / float(divisor)?).floor() as i128),
        }
        .map(Value::Duration),
        _ => number(float(a)? / float(b)?),
    }
}

pub(super) fn floor_divide(a: &Value, b: &Value) -> Outcome {
    match whole_operands(a, b) {
        Some((a, b)) => integer(floored(a, b)?.0),
        None => number(floored_floats(float(a)?, float(b)?)?.0),
    }
}

pub(super) fn modulo(a: &Value, b: &Value) -> Outcome {
    match (whole_operands(a, b), a) {
        (Some((a, b)), Value::Duration(_)) => duration(floored(a, b)?.1).map(Value::Duration),
        (Some((a, b)), _) => integer(floored(a, b)?.1),
        (None, _) => number(floored_floats(float(a)?, float(b)?)?.1),
    }
}

pub(super) fn negate(a: &Value) -> Outcome {
    match a {
        Value::Int(a) => integer(-i128::from(*a)),
        Value::Duration(a) => Ok(Value::Duration(-*a)),
        Value::Time(a) if !a.is_finite() => Ok(Value::Time(Time(!a.0))),
        _ => number(-float(a)?),
    }
}

pub(super) fn abs(a: &Value) -> Outcome {
    let is_negative = if let Value::Duration(a) = a { a.0 < 0 } else { float(a)? < 0.0 };
    if is_negative { negate(a) } else { Ok(a.clone()) }
}

pub(super) fn to_whole(a: &Value, rounding: fn(f64) -> f64) -> Outcome {
    if let Value::Int(_) = a { Ok(a.clone()) } else { number(rounding(float(a)?)) }
}

pub(super) fn sqrt(a: &Value) -> Outcome {
    number(float(a)?.sqrt())
}

pub(super) fn pow(base: &Value, exponent: &Value) -> Outcome {
    match (base, exponent) {
        // Past the first power, only the exponent's parity matters to these.
        (Value::Int(base @ -1..=1), Value::Int(exponent @ 1..)) => Ok(Value::Int(base.pow(2 - (exponent % 2) as u32))),
        (Value::Int(base), Value::Int(exponent @ 0..)) => {
            let power = u32::try_from(*exponent).ok().and_then(|exponent| base.checked_pow(exponent));
            power.map(Value::Int).ok_or(Fault::Overflow)
        }
        _ => number(float(base)?.powf(float(exponent)?)),
    }
}

fn float(value: &Value) -> Outcome<f64> {
    match value {
        Value::Int(int) => Ok(*int as f64),
        Value::Float(float) => Ok(*float),
        _ => Err(Fault::WrongType),
    }
}

fn number(float: f64) -> Outcome {
    Value::number(float).ok_or(Fault::NotFinite)
}

fn integer(wide: i128) -> Outcome {
    i64::try_from(wide).map(Value::Int).map_err(|_| Fault::Overflow)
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

fn scale_infinite(length: Duration, factor: f64) -> Outcome<Duration> {
    match factor {
        0.0 => Err(Fault::NotFinite),
        ..0.0 => Ok(-length),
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

fn floored_floats(a: f64, b: f64) -> Outcome<(f64, f64)> {
    if b == 0.0 {
        return Err(Fault::DivisionByZero);
    }
    // `%` is exact, so the quotient taken from it agrees with the remainder where `floor(a / b)` might not.
    let remainder = a % b;
    let quotient = ((a - remainder) / b).round();
    let overshoots = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    Ok(if overshoots { (quotient - 1.0, remainder + b) } else { (quotient, remainder) })
}
