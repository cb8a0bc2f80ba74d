//! Functions from one type to another.

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::{Fault, Function, Outcome};
use crate::{Duration, Time, Value};

pub(super) fn to_number(value: &Value) -> Outcome {
    let text = match value {
        Value::Int(_) | Value::Float(_) => return Ok(value.clone()),
        Value::String(text) => text.trim(),
        _ => return Err(Fault::WrongType),
    };
    match text.parse::<i64>() {
        Ok(int) => Ok(Value::Int(int)),
        Err(_) if is_whole(text) => Err(Fault::Overflow),
        // Rust also reads `inf` and `NaN`, which have no digit.
        Err(_) if !text.contains(|c: char| c.is_ascii_digit()) => Err(Fault::WrongType),
        Err(_) => Value::number(text.parse().map_err(|_| Fault::WrongType)?).ok_or(Fault::NotFinite),
    }
}

fn is_whole(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn to_time(value: &Value) -> Outcome {
    let time = match value {
        Value::Time(time) => Ok(*time),
        Value::Int(millis) => Time::from_millis(*millis).ok_or(Fault::OffTimeline),
        Value::Float(millis) => Time::from_millis(millis.floor() as i64).ok_or(Fault::OffTimeline),
        Value::String(text) => Time::parse(text.trim()).ok_or(Fault::WrongType),
        _ => Err(Fault::WrongType),
    };
    time.map(Value::Time)
}

pub(super) fn part_of(time: Time, part: Function) -> Outcome {
    let date = || time.to_date().ok_or(Fault::NotFinite);
    Ok(Value::Int(match part {
        Function::Year => date()?.0.year().into(),
        Function::Month => date()?.0.month().into(),
        Function::Day => date()?.0.day().into(),
        Function::Weekday => date()?.0.weekday().to_monday_one_offset().into(),
        Function::Hour => date()?.1 / 3_600_000,
        _ => time.is_finite().then_some(time.0).ok_or(Fault::NotFinite)?,
    }))
}

/// Nodes are stored, so this encoding is fixed for ever: for each value a tag byte, then eight little-endian bytes,
/// which for a string are its length and are followed by its UTF-8; a node has its sixteen bytes instead.
pub(super) fn node(arguments: &[Value]) -> Value {
    let mut bytes = SmallVec::<[u8; 256]>::new();
    for argument in arguments {
        let (tag, word, rest): (u8, Option<u64>, &[u8]) = match argument {
            Value::Int(int) => (b'i', Some(*int as u64), &[]),
            Value::Float(float) => (b'f', Some(float.to_bits()), &[]),
            Value::String(text) => (b's', Some(text.len() as u64), text.as_bytes()),
            Value::Bool(bool) => (b'b', Some(u64::from(*bool)), &[]),
            Value::Time(Time(millis)) => (b't', Some(*millis as u64), &[]),
            Value::Duration(Duration(millis)) => (b'd', Some(*millis as u64), &[]),
            Value::Statement(id) => (b'#', Some(*id), &[]),
            Value::Node(node) => (b'n', None, node),
        };
        bytes.push(tag);
        bytes.extend(word.into_iter().flat_map(u64::to_le_bytes));
        bytes.extend_from_slice(rest);
    }
    Value::Node(xxh3_128(&bytes).to_be_bytes())
}
