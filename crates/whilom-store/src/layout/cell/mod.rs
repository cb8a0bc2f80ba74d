//! A value as a cell: bytes that tell their own length, and sort as the values do. Equal values have equal cells.
//!
//! A long string or list is *spilled*: what its cell has no room for is kept once, under a digest that ends the cell. So
//! strings that agree in their first 127 bytes lie together in no order, and so do all lists.

mod list;
mod number;
mod range;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use whilom_core::{Duration, Result, Time, Type, Value};
use whilom_tree::bytes::{Bytes, Put, big_endian, cut_short, damaged, utf8};

pub use self::list::{LONGEST_WRAPPED, put_wrapped, wrapped};
pub use self::number::small_integer;
pub use self::range::{CellRanges, Placed};

// First bytes, in the order of `Type`. Those of numbers come before these.
// A string whose own first byte lies between these two needs no other. That byte saved also speeds up compression.
const STRING: u8 = 0x20;
const LAST_STRING: u8 = 0x7F;
const FALSE: u8 = 0x80;
const TRUE: u8 = 0x81;
// A count of bytes is added to each of these four. For a negative value it is 15 less the count, so longer is earlier.
const NEGATIVE_TIME: u8 = 0x90;
const TIME: u8 = 0xA0;
const NEGATIVE_DURATION: u8 = 0xB0;
const DURATION: u8 = 0xC0;
/// Added to a count of bytes, 0 to 8.
const STATEMENT: u8 = 0xD0;
const NODE: u8 = 0xE0;
const LIST: u8 = 0xE8;
const SPILLED_LIST: u8 = 0xE9;
const NULL: u8 = 0xF0;

/// The least first byte of each [`Type`].
const FIRST_BYTES: [u8; 9] = [0, STRING, FALSE, NEGATIVE_TIME, NEGATIVE_DURATION, STATEMENT, NODE, LIST, NULL];

/// The first byte of a list's cell is one of these.
pub const LIST_TAGS: [u8; 2] = [LIST, SPILLED_LIST];

/// What follows the bytes of a string that is all in its cell, and of one that is spilled. A string is spilled from
/// the first of these two bytes that it has itself, so nothing needs an escape.
const END: u8 = 0;
const SPILLED: u8 = 1;

/// The most bytes of a string or a list that a cell holds.
pub const MAX_INLINE: usize = 127;
pub const DIGEST_BYTES: usize = 24;

/// Appends a value's cell.
#[inline]
pub fn put(out: &mut impl Put, value: &Value) {
    match value {
        Value::String(text) => put_text(out, text.as_bytes()),
        Value::Int(int) => number::put_integer(out, *int),
        Value::Time(time) => put_millis(out, TIME, time.0),
        Value::Duration(duration) => put_millis(out, DURATION, duration.0),
        Value::Statement(id) => out.counted(STATEMENT, *id),
        Value::Bool(bool) => out.byte(if *bool { TRUE } else { FALSE }),
        Value::Float(_) | Value::Decimal(_) | Value::Null => match value.as_decimal() {
            Some(decimal) => number::put(out, decimal),
            None => out.byte(NULL),
        },
        Value::Node(bytes) => {
            out.byte(NODE);
            out.bytes(bytes);
        }
        Value::List(items) => put_list(out, &list::body(items)),
    }
}

/// Appends the cell of the string with these bytes.
#[inline]
pub fn put_text(out: &mut impl Put, text: &[u8]) {
    let (inline, spilled) = split_text(text);
    put_inline(out, inline);
    if spilled.is_empty() {
        return out.byte(END);
    }
    out.byte(SPILLED);
    out.bytes(&digest(spilled));
}

/// Appends the start of a string's cell.
#[inline]
fn put_inline(out: &mut impl Put, inline: &[u8]) {
    match inline.first() {
        None | Some(..=STRING) => out.byte(STRING),
        Some(LAST_STRING..) => out.byte(LAST_STRING),
        Some(_) => {}
    }
    out.bytes(inline);
}

/// A string's cell from its own first byte on.
#[inline]
fn from_inline(cell: &[u8]) -> &[u8] {
    if let [STRING | LAST_STRING, rest @ ..] = cell { rest } else { cell }
}

/// The bytes of a string that its cell holds, and the rest.
#[inline]
fn split_text(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(before_terminator(&bytes[..bytes.len().min(MAX_INLINE)]))
}

/// How many bytes come before the first that is [`END`] or [`SPILLED`]. It looks at eight at a time.
#[inline]
fn before_terminator(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xFF;
    let (words, rest) = bytes.as_chunks();
    for (at, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let found = word.wrapping_sub(2 * ONES) & !word & (0x80 * ONES);
        if found != 0 {
            return 8 * at + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().take_while(|byte| **byte > SPILLED).count()
}

fn put_list(out: &mut impl Put, body: &[u8]) {
    if body.len() <= MAX_INLINE {
        out.byte(LIST);
        out.sized(body);
    } else {
        out.byte(SPILLED_LIST);
        out.bytes(&digest(body));
    }
}

/// Leaves out the leading bytes that only repeat the sign.
#[inline]
fn put_millis(out: &mut impl Put, zero: u8, millis: i64) {
    let count = 8 - (millis ^ (millis >> 63)).leading_zeros() as u8 / 8;
    out.byte(if millis < 0 { zero - 1 - count } else { zero + count });
    out.bytes(&millis.to_be_bytes()[usize::from(8 - count)..]);
}

#[inline]
fn read_millis(is_negative: bool, body: &[u8]) -> i64 {
    body.iter().fold(-i64::from(is_negative), |millis, &byte| millis << 8 | i64::from(byte))
}

/// What spilled bytes are kept under. It is odd, so a string's last byte tells whether it is spilled.
pub fn digest(spilled: &[u8]) -> [u8; DIGEST_BYTES] {
    let hash = Sha256::digest(spilled);
    std::array::from_fn(|at| hash[at] | u8::from(at == DIGEST_BYTES - 1))
}

/// The digest that a cell ends in, if its value is spilled.
#[inline]
pub fn digest_in(cell: &[u8]) -> Option<&[u8; DIGEST_BYTES]> {
    cell.last_chunk()
        .filter(|last| cell[0] == SPILLED_LIST || (kind(cell) == Type::String && last[DIGEST_BYTES - 1] != END))
}

/// The bytes to keep under the digest of a spilled value.
pub fn spilled(value: &Value) -> Cow<'_, [u8]> {
    match value {
        Value::List(items) => list::body(items).into(),
        _ => split_text(value.as_str().unwrap_or_default().as_bytes()).1.into(),
    }
}

/// A string's cell.
pub fn of_text(text: &str) -> Bytes {
    let mut cell = Bytes::new();
    put_text(&mut cell, text.as_bytes());
    cell
}

/// Some values' cells, one after another.
pub fn of_values<'a>(values: impl IntoIterator<Item = &'a Value>) -> Bytes {
    let mut cells = Bytes::new();
    values.into_iter().for_each(|value| put(&mut cells, value));
    cells
}

/// The length of the cell that some bytes start with. It is past their end if they are cut short.
#[inline]
fn length(bytes: &[u8]) -> usize {
    let Some((&tag, body)) = bytes.split_first() else { return 1 };
    1 + match tag {
        STRING..=LAST_STRING => {
            let inline = before_terminator(body);
            inline + 1 + if body.get(inline) == Some(&SPILLED) { DIGEST_BYTES } else { 0 }
        }
        ..STRING => number::length(tag, body),
        NEGATIVE_TIME..TIME | NEGATIVE_DURATION..DURATION => usize::from(!tag & 0x0F),
        TIME..NEGATIVE_DURATION | DURATION..NODE => usize::from(tag & 0x0F),
        NODE => 16,
        LIST => 1 + usize::from(body.first().copied().unwrap_or(0)),
        SPILLED_LIST => DIGEST_BYTES,
        _ => 0,
    }
}

/// The first `count` cells of some bytes, and the rest.
#[inline]
pub fn split(bytes: &[u8], count: usize) -> Result<(&[u8], &[u8])> {
    let end = (0..count).try_fold(0, |at, _| bytes.get(at..).map(|rest| at + length(rest)));
    end.and_then(|end| bytes.split_at_checked(end)).ok_or_else(cut_short)
}

/// Each of a run of whole cells.
#[inline]
pub fn each(mut cells: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || cells.split_off(..length(cells)))
}

/// Appends the cells of some columns of a tuple, which must ascend.
pub fn put_columns(out: &mut impl Put, tuple: &[u8], columns: &[usize]) {
    let mut wanted = columns.iter().peekable();
    for (column, cell) in each(tuple).enumerate().take(columns.last().map_or(0, |last| last + 1)) {
        if wanted.next_if_eq(&&column).is_some() {
            out.bytes(cell);
        }
    }
}

/// The type of a cell's value.
#[inline]
pub fn kind(cell: &[u8]) -> Type {
    match cell[0] {
        ..STRING => Type::Number,
        STRING..FALSE => Type::String,
        FALSE..NEGATIVE_TIME => Type::Bool,
        NEGATIVE_TIME..NEGATIVE_DURATION => Type::Time,
        NEGATIVE_DURATION..STATEMENT => Type::Duration,
        STATEMENT..NODE => Type::Statement,
        NODE..LIST => Type::Node,
        LIST..NULL => Type::List,
        NULL.. => Type::Null,
    }
}

/// Whether a cell is that of `null`.
#[inline]
pub fn is_null(cell: &[u8]) -> bool {
    cell == [NULL]
}

/// A number that no other cell has, if the cell is short enough for that. It is never 0, and its low byte is never 255.
#[inline]
pub fn as_word(cell: &[u8]) -> Option<u64> {
    let cell = if let [STRING..=LAST_STRING, .., END] = cell { &cell[..cell.len() - 1] } else { cell };
    let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    match cell.first_chunk().zip(cell.last_chunk()) {
        _ if cell.len() > 8 => None,
        Some((first, last)) => Some(half(first) | half(last) << (8 * (cell.len() - 4))),
        None => Some(cell.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))),
    }
}

/// What a cell holds.
pub enum Decoded<'a> {
    /// A string that is all there.
    Text(&'a str),
    /// The digest of a spilled value.
    Digest(&'a [u8]),
    /// Any other value.
    Value(Value),
}

/// Reads one cell.
#[inline]
pub fn read(cell: &[u8]) -> Result<Decoded<'_>> {
    let (&tag, body) = cell.split_first().ok_or_else(cut_short)?;
    if let Some(digest) = digest_in(cell) {
        return Ok(Decoded::Digest(digest));
    }
    Ok(Decoded::Value(match kind(cell) {
        Type::String => return utf8(from_inline(cell).strip_suffix(&[END]).ok_or_else(cut_short)?).map(Decoded::Text),
        Type::Number => number::read(tag, body).ok_or_else(|| damaged("a number is out of range"))?,
        Type::Time => Value::Time(Time(read_millis(tag < TIME, body))),
        Type::Duration => Value::Duration(Duration(read_millis(tag < DURATION, body))),
        Type::Statement => Value::Statement(big_endian(body)),
        Type::Bool => Value::Bool(tag == TRUE),
        Type::Node => Value::Node(body.try_into().map_err(damaged)?),
        Type::List => list::read(body.get(1..).ok_or_else(cut_short)?)?,
        Type::Null if tag == NULL => Value::Null,
        Type::Null => return Err(damaged("a value has an unknown type")),
    }))
}

/// Reads the cell of a spilled value, with the bytes that are kept under its digest.
pub fn read_spilled(cell: &[u8], spilled: &[u8]) -> Result<Value> {
    if kind(cell) == Type::List {
        return list::read(spilled);
    }
    let inline = from_inline(cell);
    Ok(utf8(&[&inline[..before_terminator(inline)], spilled].concat())?.into())
}
