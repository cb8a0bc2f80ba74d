//! Functions from one type to another.

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::{Fault, Outcome, arithmetic};
use crate::decimal::Rounding;
use crate::{Decimal, Duration, ParseDecimalError, Time, Value};

pub(super) fn to_number(value: &Value) -> Outcome {
    let text = match value {
        Value::Int(_) | Value::Float(_) | Value::Decimal(_) => return Ok(value.clone()),
        Value::String(text) => text.trim(),
        _ => return Err(Fault::WrongType),
    };
    match text.parse::<Decimal>() {
        Err(ParseDecimalError::NotANumber) => Err(Fault::WrongType),
        Err(_) if !text.contains(['.', 'e', 'E']) => Err(Fault::TooManyDigits),
        Err(ParseDecimalError::TooLarge) => Err(Fault::NotFinite),
        Ok(number) | Err(ParseDecimalError::Inexact(number)) => Ok(number.into()),
    }
}

/// Of anything but a string, whose meaning depends on a zone.
pub(super) fn to_time(value: &Value) -> Outcome {
    let time = match value {
        Value::Time(time) => Ok(*time),
        Value::Int(millis) => Time::from_millis(*millis).ok_or(Fault::OffTimeline),
        Value::Float(_) | Value::Decimal(_) => match arithmetic::round(value, &Value::Int(0), Rounding::Floor)? {
            Value::Int(millis) => Time::from_millis(millis).ok_or(Fault::OffTimeline),
            _ => Err(Fault::OffTimeline),
        },
        _ => Err(Fault::WrongType),
    };
    time.map(Value::Time)
}

pub(super) fn to_duration(value: &Value) -> Outcome {
    match value {
        Value::Duration(_) => Ok(value.clone()),
        Value::String(text) => Duration::parse(text.trim()).map(Value::Duration).ok_or(Fault::WrongType),
        _ => arithmetic::multiply(&Value::Duration(Duration(1)), value),
    }
}

pub(super) fn node(arguments: &[Value]) -> Value {
    let mut bytes = SmallVec::new();
    arguments.iter().for_each(|argument| encode(argument, &mut bytes));
    Value::Node(xxh3_128(&bytes).to_be_bytes())
}

/// Nodes are stored, so this encoding is fixed for ever: a tag byte, then eight little-endian bytes. For a string they
/// are its length, and its UTF-8 follows. For a list they count the items that follow. For a long decimal they are its
/// exponent, and its coefficient's sixteen follow. A node has its sixteen bytes instead, and `null` has none.
fn encode(value: &Value, bytes: &mut SmallVec<[u8; 256]>) {
    let (tag, word, rest): (u8, Option<u64>, &[u8]) = match value {
        Value::Int(int) => (b'i', Some(*int as u64), &[]),
        Value::Float(float) => (b'f', Some(float.to_bits()), &[]),
        Value::Decimal(long) => (b'x', Some(i64::from(long.exponent()) as u64), &long.coefficient().to_le_bytes()),
        Value::String(text) => (b's', Some(text.len() as u64), text.as_bytes()),
        Value::Bool(bool) => (b'b', Some(u64::from(*bool)), &[]),
        Value::Time(Time(millis)) => (b't', Some(*millis as u64), &[]),
        Value::Duration(Duration(millis)) => (b'd', Some(*millis as u64), &[]),
        Value::Statement(id) => (b'#', Some(*id), &[]),
        Value::Node(node) => (b'n', None, node),
        Value::List(list) => (b'l', Some(list.len() as u64), &[]),
        Value::Null => (b'0', None, &[]),
    };
    bytes.push(tag);
    bytes.extend(word.into_iter().flat_map(u64::to_le_bytes));
    bytes.extend_from_slice(rest);
    if let Value::List(list) = value {
        list.iter().for_each(|item| encode(item, bytes));
    }
}
