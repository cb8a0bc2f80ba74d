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
        let (mut gained, mut lost) = (Rows::new(after.columns.len(), false), Rows::new(after.columns.len(), false));
        each_tuple([&before, &after], guard, |tuple, [old, new]| {
            for (rows, own, other) in [(&mut gained, &new, &old), (&mut lost, &old, &new)] {
                own.subtract(other).intervals().iter().for_each(|&span| rows.push(tuple.iter().copied(), span));
            }
            Ok(())
        })?;
        Ok(Self { gained: gained.into(), lost: lost.into() })
    }

    /// From the rows of a plan that sought both signs, whose last column is true for what was gained.
    pub fn from_labelled(mut rows: Rows, dictionary: &mut Dictionary) -> Self {
        let (labels, yes) = (rows.columns.pop().unwrap_or_default(), dictionary.intern(&Value::Bool(true)));
        let (gained, lost): (Vec<u32>, Vec<u32>) = (0..rows.len as u32).partition(|&row| labels[row as usize] == yes);
        Self { gained: rows.select(&gained).into(), lost: rows.select(&lost).into() }
    }

    /// The part of a component's difference that belongs to the relation at `position`, which has `arity` columns.
    pub fn of_member(&self, position: usize, arity: usize) -> Self {
        let [gained, lost] = [&self.gained, &self.lost].map(|rows| Arc::new(member_rows(rows, position, arity)));
        Self { gained, lost }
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

    /// Visits each tuple with what it gained and what it lost.
    pub fn each_tuple(&self, guard: &Guard, visit: impl FnMut(&[Code], [Validity; 2]) -> Result<()>) -> Result<()> {
        each_tuple([&self.gained, &self.lost], guard, visit)
    }
}

/// The rows of a component that belong to the relation at `position`, which has `arity` columns.
pub(crate) fn member_rows(rows: &Rows, position: usize, arity: usize) -> Rows {
    let own = (0..rows.len as u32).filter(|&row| rows.columns[0][row as usize] as usize == position);
    let mut own = rows.select(&Vec::from_iter(own));
    own.columns = own.columns.drain(1..).take(arity).collect();
    own
}

/// Visits each tuple of either side once, with its validity in each.
fn each_tuple(
    sides: [&Rows; 2],
    guard: &Guard,
    mut visit: impl FnMut(&[Code], [Validity; 2]) -> Result<()>,
) -> Result<()> {
    let count = sides[0].len + sides[1].len;
    let _charge = guard.charge(count * size_of::<(u64, usize)>())?;
    let locate = |at: usize| at.checked_sub(sides[0].len).map_or((0, at), |row| (1, row));
    let tuple = |at: usize| sides[locate(at).0].tuple(locate(at).1);
    let lead = |at: usize| tuple(at).take(2).fold(0, |lead, code| lead << 32 | u64::from(code));
    let order = |a: &(u64, usize), b: &(u64, usize)| a.0.cmp(&b.0).then_with(|| tuple(a.1).cmp(tuple(b.1)));
    let mut rows = Vec::from_iter((0..count).map(|at| (lead(at), at)));
    rows.sort_unstable_by(order);
    for (position, group) in rows.chunk_by(|a, b| order(a, b).is_eq()).enumerate() {
        if position % 4096 == 0 {
            guard.check(0)?;
        }
        let valid = |side: usize| {
            let own = group.iter().map(|&(_, at)| locate(at)).filter(|&(own, _)| own == side);
            own.map(|(_, row)| sides[side].span(row)).collect()
        };
        visit(&tuple(group[0].1).collect::<SmallVec<[_; 4]>>(), [valid(0), valid(1)])?;
    }
    Ok(())
}
