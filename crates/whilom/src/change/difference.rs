//! The instants that tuples gained and lost.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use whilom_core::{Code, Dictionary, Guard, Interval, Result, Rows, Validity, Value};

/// Something for each of some tuples.
pub(crate) type Tuples<T> = HashMap<SmallVec<[Code; 4]>, T>;

/// What a relation or an answer gained and lost, as codes of the call's dictionary.
#[derive(Clone)]
pub(crate) struct Difference {
    pub gained: Arc<Rows>,
    pub lost: Arc<Rows>,
}

impl Difference {
    pub fn none(arity: usize) -> Self {
        let empty = Arc::new(Rows::new(arity, false));
        Self { gained: empty.clone(), lost: empty }
    }

    pub fn between(before: Rows, after: Rows, guard: &Guard) -> Result<Self> {
        if before.len == 0 || after.len == 0 {
            return Ok(Self { gained: after.into(), lost: before.into() });
        }
        let _charge = guard.charge((before.len + after.len) * TUPLE_BYTES)?;
        let arity = after.columns.len();
        let (before, after) = (by_tuple(&before, guard)?, by_tuple(&after, guard)?);
        Ok(Self { gained: subtract(&after, &before, arity).into(), lost: subtract(&before, &after, arity).into() })
    }

    /// From the rows of a plan that sought both signs, whose last column is true for a gain.
    pub fn from_labelled(mut rows: Rows, dictionary: &mut Dictionary) -> Self {
        let (labels, gain) = (rows.columns.pop().unwrap_or_default(), dictionary.intern(&Value::Bool(true)));
        let (gained, lost): (Vec<u32>, Vec<u32>) = (0..rows.len as u32).partition(|&row| labels[row as usize] == gain);
        Self { gained: rows.select(&gained).into(), lost: rows.select(&lost).into() }
    }

    pub fn len(&self) -> usize {
        self.gained.len + self.lost.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each row's interval, whatever its sign.
    pub fn spans(&self) -> impl Iterator<Item = Interval> {
        [&self.gained, &self.lost].into_iter().flat_map(|rows| (0..rows.len).map(|row| rows.span(row)))
    }

    /// What each tuple gained, and what each lost.
    pub fn by_tuple(&self, guard: &Guard) -> Result<[Tuples<Validity>; 2]> {
        let _charge = guard.charge(self.len() * TUPLE_BYTES)?;
        Ok([by_tuple(&self.gained, guard)?, by_tuple(&self.lost, guard)?])
    }
}

/// About what one tuple takes in [`by_tuple`].
const TUPLE_BYTES: usize = 128;

fn by_tuple(rows: &Rows, guard: &Guard) -> Result<Tuples<Validity>> {
    let mut tuples = Tuples::<SmallVec<[Interval; 1]>>::with_capacity_and_hasher(rows.len, Default::default());
    for row in 0..rows.len {
        if row % 4096 == 0 {
            guard.check(0)?;
        }
        tuples.entry(rows.tuple(row).collect()).or_default().push(rows.span(row));
    }
    Ok(tuples.into_iter().map(|(tuple, spans)| (tuple, spans.into_iter().collect())).collect())
}

fn subtract(tuples: &Tuples<Validity>, taken: &Tuples<Validity>, arity: usize) -> Rows {
    let (mut rows, nothing) = (Rows::new(arity, false), Validity::default());
    for (tuple, valid) in tuples {
        let left = valid.subtract(taken.get(tuple).unwrap_or(&nothing));
        left.intervals().iter().for_each(|&span| rows.push(tuple.iter().copied(), span));
    }
    rows
}
