//! From a call's codes to the store's cells, and how often long work looks at its guard.

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Guard, Result, Rows, Type, Value};
use whilom_tree::bytes::{Bytes, Put};
use whilom_tree::{Entries, Op};

use crate::layout::cell;

/// How many rows pass between two looks at the guard.
pub const ROWS_PER_CHECK: usize = 4096;

/// Whether the guard is due a look after so many rows.
#[inline]
pub fn is_due(count: usize) -> bool {
    count % ROWS_PER_CHECK == ROWS_PER_CHECK - 1
}

/// Looks at the guard once in every few thousand counts.
#[inline]
pub fn check_guard(guard: &Guard, count: usize) -> Result<()> {
    if is_due(count) { guard.check(ROWS_PER_CHECK) } else { Ok(()) }
}

/// Rows as runs of cells.
pub struct Tuples {
    /// One key for each row, in the rows' order.
    pub cells: Entries,
    /// The cell and value of each spilled string or list, by code, so that each is hashed once.
    pub long_texts: HashMap<Code, (Bytes, Value)>,
    /// The types that occur in each column, each once, and the first row's first.
    pub kinds: SmallVec<[(usize, Type); 4]>,
}

impl Tuples {
    /// The rows of each of `parts`, one after another.
    pub fn new(parts: &[&Rows], dictionary: &Dictionary, guard: &Guard) -> Result<Self> {
        let (count, arity) =
            (parts.iter().map(|rows| rows.len).sum(), parts.iter().map(|rows| rows.columns.len()).max().unwrap_or(0));
        let mut charge = guard.charge(count * arity * 8)?;
        let (mut cells, mut long_texts) = (Entries::with_capacity(count, count * arity * 8), HashMap::default());
        let (mut seen, mut kinds) = (SmallVec::<[u16; 8]>::from_elem(0, arity), SmallVec::new());
        for (rows, row) in parts.iter().flat_map(|rows| (0..rows.len).map(move |row| (rows, row))) {
            let tuple = |out: &mut Vec<u8>| {
                for ((column, code), seen) in rows.tuple(row).enumerate().zip(&mut seen) {
                    let kind = put_code(out, code, dictionary, &mut long_texts);
                    if *seen & 1 << kind as u8 == 0 {
                        *seen |= 1 << kind as u8;
                        kinds.push((column, kind));
                    }
                }
            };
            cells.push(Op::Put, tuple, |_| {});
            if is_due(row) {
                guard.check(0)?;
                charge.set(cells.footprint())?;
            }
        }
        Ok(Self { cells, long_texts, kinds })
    }
}

/// Appends the cell of a code, notes it if it is spilled, and returns its type.
#[inline]
fn put_code(
    out: &mut Vec<u8>,
    code: Code,
    dictionary: &Dictionary,
    spilled: &mut HashMap<Code, (Bytes, Value)>,
) -> Type {
    if code < Dictionary::FIRST_ENTRY {
        cell::put(out, &Value::Int(code.into()));
        return Type::Number;
    }
    let start = out.len();
    match dictionary.text(code) {
        Some(text) if text.len() <= cell::MAX_INLINE => cell::put_text(out, text),
        None if let Some(text) = dictionary.wrapped(code).filter(|text| text.len() <= cell::LONGEST_WRAPPED) => {
            cell::put_wrapped(out, text)
        }
        _ if let Some((cell, value)) = spilled.get(&code) => {
            out.bytes(cell);
            return value.kind();
        }
        _ => cell::put(out, &dictionary.value(code)),
    }
    if cell::digest_in(&out[start..]).is_some() {
        spilled.insert(code, (out[start..].into(), dictionary.value(code)));
    }
    cell::kind(&out[start..])
}
