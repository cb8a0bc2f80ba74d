//! The body of a list's cell: its items in a row, with nothing spilled.

use whilom_core::{List, Result, Value};
use whilom_tree::bytes::{Put, Reader, damaged, utf8};

use super::{Decoded, LIST, MAX_INLINE, STRING};

/// The longest string whose list of one is all in its cell. The string's tag and its length take a byte each.
pub const LONGEST_WRAPPED: usize = MAX_INLINE - 2;

/// Appends the cell of the list of one string, which has at most [`LONGEST_WRAPPED`] bytes.
#[inline]
pub fn put_wrapped(out: &mut impl Put, text: &str) {
    out.bytes(&[LIST, text.len() as u8 + 2, STRING, text.len() as u8]);
    out.bytes(text.as_bytes());
}

/// The string in a cell that [`put_wrapped`] writes, without making its list.
#[inline]
pub fn wrapped(cell: &[u8]) -> Option<&str> {
    let [LIST, _, STRING, length, text @ ..] = cell else { return None };
    std::str::from_utf8(text).ok().filter(|_| usize::from(*length) == text.len())
}

pub fn body(items: &[Value]) -> Vec<u8> {
    let mut out = Vec::new();
    items.iter().for_each(|item| put_item(&mut out, item));
    out
}

fn put_item(out: &mut Vec<u8>, item: &Value) {
    match item {
        Value::String(text) => {
            out.byte(STRING);
            out.sized(text.as_bytes());
        }
        Value::List(items) => {
            out.byte(LIST);
            out.sized(&body(items));
        }
        _ => super::put(out, item),
    }
}

pub fn read(body: &[u8]) -> Result<Value> {
    read_nested(Reader(body), 1)
}

fn read_nested(mut body: Reader, depth: usize) -> Result<Value> {
    let mut items = Vec::new();
    while let Some((&tag, rest)) = body.0.split_first() {
        items.push(if tag == STRING || (tag == LIST && depth < List::MAX_DEPTH) {
            body.0 = rest;
            let inner = body.sized()?;
            if tag == STRING { utf8(inner)?.into() } else { read_nested(Reader(inner), depth + 1)? }
        } else {
            let cell = body.bytes(super::length(body.0))?;
            match (tag != LIST).then(|| super::read(cell)).transpose()? {
                Some(Decoded::Value(value)) => value,
                _ => return Err(damaged("a list has an impossible item")),
            }
        });
    }
    Value::list(items).map_err(|_| damaged("a list is past the limits"))
}
