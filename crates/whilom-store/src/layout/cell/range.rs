//! The cells that some bounds on a column leave, as ranges of bytes.

use smallvec::SmallVec;
use whilom_core::{Bound, Comparison, Type, Value};
use whilom_tree::bytes::{Bytes, is_less};

use super::{FIRST_BYTES, NULL, SPILLED, digest_in, of_values, put_inline, split_text};

/// The values of one column that a read must not leave out: those within its bounds, and those of other types.
#[derive(Clone, Debug)]
pub struct CellRanges {
    pub column: usize,
    /// Each includes its start and not its end. They ascend, and none is empty.
    pub ranges: SmallVec<[(Bytes, Bytes); 3]>,
}

/// Where a key lies among some ranges.
pub enum Placed<'a> {
    Inside,
    /// Before the range that starts here.
    Before(&'a [u8]),
    /// After the last.
    After,
}

impl CellRanges {
    /// The ranges of each column that has a bound which can be sought.
    pub fn of_bounds(bounds: &[(usize, Bound)]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for (column, bound) in bounds {
            let Some((kind, from, to)) = range(bound) else { continue };
            let (first, past) = (FIRST_BYTES[kind as usize], FIRST_BYTES[kind as usize + 1]);
            let byte = |byte: u8| Bytes::from_slice(&[byte]);
            let within = (from.unwrap_or(byte(first)), to.unwrap_or(byte(past)));
            let own = [(byte(0), byte(first)), within, (byte(past), byte(NULL))];
            let at = all.iter().position(|known| known.column == *column).unwrap_or_else(|| {
                all.push(Self { column: *column, ranges: smallvec::smallvec![(byte(0), byte(NULL))] });
                all.len() - 1
            });
            let pairs = all[at].ranges.iter().flat_map(|known| own.iter().map(move |own| (known, own)));
            let shared = pairs.map(|(a, b)| ((&a.0).max(&b.0).clone(), (&a.1).min(&b.1).clone()));
            all[at].ranges = shared.filter(|(from, to)| from < to).collect();
        }
        all
    }

    /// `key` is what a key has from the column's cell on.
    #[inline]
    pub fn place(&self, key: &[u8]) -> Placed<'_> {
        match self.ranges.iter().find(|(_, to)| is_less(key, to)) {
            Some((from, _)) if is_less(key, from) => Placed::Before(from),
            Some(_) => Placed::Inside,
            None => Placed::After,
        }
    }
}

/// The type that a bound is about, and those ends of its range that are not the type's own.
fn range(bound: &Bound) -> Option<(Type, Option<Bytes>, Option<Bytes>)> {
    let (how, value) = match bound {
        Bound::Prefix(prefix) if prefix.is_empty() => return None,
        Bound::Prefix(prefix) => return Some((Type::String, Some(start(prefix)), Some(past(start(prefix))))),
        Bound::Compare(_, Value::List(_) | Value::Null) => return None,
        Bound::Compare(how, value) => (how, value),
    };
    let cell = of_values([value]);
    // Any of the strings that are spilled at the same place may lie on either side of this one.
    let tied = value.as_str().filter(|_| digest_in(&cell).is_some()).map(start);
    let (from, to) = match (how, tied) {
        (Comparison::Equal | Comparison::NotEqual, _) => return None,
        (Comparison::Less | Comparison::LessOrEqual, Some(tied)) => (None, Some(past(tied))),
        (Comparison::Greater | Comparison::GreaterOrEqual, Some(tied)) => (Some(tied), None),
        (Comparison::Less, None) => (None, Some(cell)),
        (Comparison::LessOrEqual, None) => (None, Some(past(cell))),
        (Comparison::Greater, None) => (Some(past(cell)), None),
        (Comparison::GreaterOrEqual, None) => (Some(cell), None),
    };
    Some((value.kind(), from, to))
}

/// The bytes that begin the cell of every string that starts with `prefix`, which is not empty.
fn start(prefix: &str) -> Bytes {
    let ((inline, spilled), mut start) = (split_text(prefix.as_bytes()), Bytes::new());
    put_inline(&mut start, inline);
    start.extend((!spilled.is_empty()).then_some(SPILLED));
    start
}

/// The least bytes that sort after every key that starts with these.
fn past(mut bytes: Bytes) -> Bytes {
    while bytes.last() == Some(&u8::MAX) {
        bytes.pop();
    }
    bytes.last_mut().into_iter().for_each(|last| *last += 1);
    bytes
}
