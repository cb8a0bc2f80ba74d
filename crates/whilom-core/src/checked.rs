//! Values that come from a caller's code, and so have passed no parser.

use crate::{Error, ErrorCode, Result, Time, Value};

/// A caller's value as the language would have read it. [`Value`]'s variants are public, so they can hold more.
#[inline]
pub fn checked_value(value: &Value) -> Result<Value> {
    match value {
        Value::Float(float) => Value::number(*float)
            .ok_or_else(|| Error::new(ErrorCode::Input, format!("{float} is not a value: numbers are finite"))),
        Value::String(text) if text.len() > Value::MAX_BYTES => {
            let message = format!("a string of {} bytes is over the limit of 16 MiB a value: split it", text.len());
            Err(Error::new(ErrorCode::Limit, message))
        }
        Value::Decimal(decimal) => Ok((*decimal).into()),
        Value::Time(time) => checked_time(*time).map(Value::Time),
        _ => Ok(value.clone()),
    }
}

/// A caller's time, unless it is finite and off the timeline.
#[inline]
pub fn checked_time(time: Time) -> Result<Time> {
    if time.is_finite() && Time::from_millis(time.0).is_none() {
        let message = format!("the time {} lies outside the years -9999 to 9999: count in milliseconds", time.0);
        return Err(Error::new(ErrorCode::Input, message));
    }
    Ok(time)
}
