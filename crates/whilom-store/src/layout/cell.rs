//! A value as a cell: bytes whose first tells their type and length. Equal values have equal cells.

use sha2::{Digest, Sha256};
use whilom_core::{Duration, Result, Time, Type, Value};
use whilom_tree::bytes::{Bytes, Put, big_endian, cut_short, damaged, unzigzag, utf8, zigzag};

// Each of these five is added to a count of bytes, 0 to 8.
const INT: u8 = 0x00;
const TIME: u8 = 0x10;
const DURATION: u8 = 0x20;
const STATEMENT: u8 = 0x30;
const BOOL: u8 = 0x40;
const FLOAT: u8 = 0x58;
const NODE: u8 = 0x60;
const NULL: u8 = 0x70;
const DECIMAL: u8 = 0x62;
/// A string that is kept once, under its digest.
const LONG_TEXT: u8 = 0x61;
/// Added to the length of a string that is kept in the cell.
const SHORT_TEXT: u8 = 0x80;

const MAX_SHORT_TEXT: usize = 127;
const DIGEST_BYTES: usize = 24;

/// Appends a value's cell.
#[inline]
pub fn put(out: &mut impl Put, value: &Value) {
    match value {
        Value::String(text) => put_text(out, text),
        Value::Int(int) => out.counted(INT, zigzag(*int)),
        Value::Time(time) => out.counted(TIME, zigzag(time.0)),
        Value::Duration(duration) => out.counted(DURATION, zigzag(duration.0)),
        Value::Statement(id) => out.counted(STATEMENT, *id),
        Value::Bool(bool) => out.counted(BOOL, u64::from(*bool)),
        Value::Float(float) => {
            out.byte(FLOAT);
            out.fixed(float.to_bits());
        }
        Value::Null => out.byte(NULL),
        Value::Decimal(decimal) => {
            out.byte(DECIMAL);
            out.bytes(&decimal.coefficient().to_be_bytes());
            out.bytes(&decimal.exponent().to_be_bytes());
        }
        Value::List(_) => out.byte(NULL + 0x0F),
        Value::Node(bytes) => {
            out.byte(NODE);
            out.bytes(bytes);
        }
    }
}

#[inline]
fn put_text(out: &mut impl Put, text: &str) {
    if is_long(text) {
        out.byte(LONG_TEXT);
        out.bytes(&Sha256::digest(text)[..DIGEST_BYTES]);
    } else {
        out.byte(SHORT_TEXT + text.len() as u8);
        out.bytes(text.as_bytes());
    }
}

/// A string's cell.
pub fn of_text(text: &str) -> Bytes {
    let mut cell = Bytes::new();
    put_text(&mut cell, text);
    cell
}

/// Some values' cells, one after another.
pub fn of_values<'a>(values: impl IntoIterator<Item = &'a Value>) -> Bytes {
    let mut cells = Bytes::new();
    values.into_iter().for_each(|value| put(&mut cells, value));
    cells
}

/// Whether a string's cell holds only its digest.
#[inline]
pub fn is_long(text: &str) -> bool {
    text.len() > MAX_SHORT_TEXT
}

#[inline]
fn length(tag: u8) -> usize {
    1 + match tag {
        SHORT_TEXT.. => usize::from(tag - SHORT_TEXT),
        NODE => 16,
        DECIMAL => 20,
        LONG_TEXT => DIGEST_BYTES,
        _ => usize::from(tag & 0x0F),
    }
}

/// The first `count` cells of some bytes, and the rest.
#[inline]
pub fn split(bytes: &[u8], count: usize) -> Result<(&[u8], &[u8])> {
    let end = (0..count).try_fold(0, |at, _| bytes.get(at).map(|&tag| at + length(tag)));
    end.and_then(|end| bytes.split_at_checked(end)).ok_or_else(cut_short)
}

/// Each of a run of whole cells.
#[inline]
pub fn each(mut cells: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || cells.split_off(..length(*cells.first()?)))
}

/// Appends the cells of some columns of a tuple, which must ascend.
pub fn put_columns(out: &mut impl Put, tuple: &[u8], columns: &[usize]) {
    let mut wanted = columns.iter().peekable();
    for (column, cell) in each(tuple).enumerate() {
        if wanted.next_if_eq(&&column).is_some() {
            out.bytes(cell);
        }
    }
}

/// The type of a cell's value.
pub fn kind(cell: &[u8]) -> Type {
    match cell[0] {
        NULL => Type::Null,
        INT..TIME | FLOAT | DECIMAL => Type::Number,
        TIME..DURATION => Type::Time,
        DURATION..STATEMENT => Type::Duration,
        STATEMENT..BOOL => Type::Statement,
        BOOL..FLOAT => Type::Bool,
        NODE => Type::Node,
        _ => Type::String,
    }
}

/// What a cell holds.
pub enum Decoded<'a> {
    /// A short string.
    Text(&'a str),
    /// The digest of a long one.
    Digest,
    /// Any other value.
    Value(Value),
}

/// Reads one cell.
#[inline]
pub fn read(cell: &[u8]) -> Result<Decoded<'_>> {
    let (&tag, body) = cell.split_first().ok_or_else(cut_short)?;
    Ok(Decoded::Value(match tag {
        SHORT_TEXT.. => return utf8(body).map(Decoded::Text),
        LONG_TEXT => return Ok(Decoded::Digest),
        INT..TIME => Value::Int(unzigzag(big_endian(body))),
        TIME..DURATION => Value::Time(Time(unzigzag(big_endian(body)))),
        DURATION..STATEMENT => Value::Duration(Duration(unzigzag(big_endian(body)))),
        STATEMENT..BOOL => Value::Statement(big_endian(body)),
        BOOL..FLOAT => Value::Bool(!body.is_empty()),
        FLOAT => Value::Float(f64::from_bits(big_endian(body))),
        NULL => Value::Null,
        DECIMAL => {
            let (coefficient, exponent) = body.split_first_chunk().ok_or_else(cut_short)?;
            let decimal = whilom_core::Decimal::new(i128::from_be_bytes(*coefficient), big_endian(exponent) as i32);
            decimal.ok_or_else(|| damaged("a number is out of range"))?.into()
        }
        NODE => Value::Node(body.try_into().map_err(damaged)?),
        _ => return Err(damaged("a value has an unknown type")),
    }))
}
