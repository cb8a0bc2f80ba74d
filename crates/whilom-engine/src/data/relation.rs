//! A finished relation, and the indexes and statistics that joins have asked of it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use whilom_core::{Charge, Guard, Result, Rows};

use super::index::{Index, Shape};
use super::key_table::mix;
use super::sort::{is_normal, normalize};
use super::tuples::Tuples;

pub(crate) struct Relation<'a> {
    /// How many rows it came with.
    pub len: usize,
    pub timed: bool,
    guard: &'a Guard,
    distinct: Vec<OnceLock<f64>>,
    content: Mutex<Content<'a>>,
}

struct Content<'a> {
    tuples: Tuples,
    /// Whether rows may still repeat or touch. A filter can read them so, and an index sorts them anyway.
    is_raw: bool,
    charge: Charge<'a>,
    indexes: Vec<(Shape, Arc<Index>, Charge<'a>)>,
    /// How often it was read from end to end to save making an index.
    passes: usize,
}

impl<'a> Relation<'a> {
    /// From tuples that are distinct and coalesced.
    pub fn new(arity: usize, tuples: impl Into<Tuples>, guard: &'a Guard) -> Result<Arc<Self>> {
        Self::with(arity, tuples.into(), false, guard)
    }

    /// From any rows.
    pub fn raw(arity: usize, chunks: Vec<Arc<Rows>>, guard: &'a Guard) -> Result<Arc<Self>> {
        Self::with(arity, chunks.into(), true, guard)
    }

    fn with(arity: usize, tuples: Tuples, is_raw: bool, guard: &'a Guard) -> Result<Arc<Self>> {
        let (len, timed, charge) = (tuples.len(), tuples.is_timed(), guard.charge(tuples.bytes())?);
        let content = Mutex::new(Content { tuples, is_raw, charge, indexes: Vec::new(), passes: 0 });
        Ok(Arc::new(Self { len, timed, guard, distinct: vec![OnceLock::new(); arity], content }))
    }

    /// Its tuples, distinct and coalesced, in any order.
    pub fn tuples(&self) -> Result<Tuples> {
        let mut content = self.content();
        self.normalize(&mut content)?;
        Ok(content.tuples.clone())
    }

    /// The same as rows.
    pub fn rows(&self) -> Result<Vec<Arc<Rows>>> {
        let mut content = self.content();
        self.normalize(&mut content)?;
        content.flat().map(<[_]>::to_vec)
    }

    /// Its rows as they are, and whether they may repeat or touch.
    pub fn any_rows(&self) -> Result<(Vec<Arc<Rows>>, bool)> {
        let mut content = self.content();
        Ok((content.flat()?.to_vec(), content.is_raw))
    }

    pub fn index(&self, shape: &Shape) -> Result<Arc<Index>> {
        let shape = Shape { timed: shape.timed && self.timed, ..shape.clone() };
        let (mut content, columns) = (self.content(), shape.columns());
        if let Some((_, index, _)) = content.indexes.iter().find(|(known, ..)| *known == shape) {
            return Ok(index.clone());
        }
        if shape.timed == self.timed && columns.iter().copied().eq(0..self.distinct.len()) {
            // The relation and the index can then share one copy.
            self.normalize(&mut content)?;
        }
        let index = Arc::new(Index::new(sorted(content.flat()?, &columns, shape.timed, self.guard)?, shape.keys.len()));
        content.indexes.push((shape, index.clone(), self.guard.charge(index.bytes())?));
        Ok(index)
    }

    /// Whether to read it from end to end rather than make an index on `keys`. A few such passes cost as much.
    pub fn take_pass(&self, keys: &[usize]) -> bool {
        const PASSES_AN_INDEX: usize = 4;
        let mut content = self.content();
        let is_indexed = content.indexes.iter().any(|(shape, ..)| shape.keys[..] == *keys);
        let passes = !is_indexed && !content.is_raw && content.passes < PASSES_AN_INDEX;
        content.passes += usize::from(passes);
        passes
    }

    /// About how many values a column has, from how many bits their hashes leave clear.
    pub fn distinct(&self, column: usize) -> f64 {
        *self.distinct[column].get_or_init(|| {
            let mut words = vec![0u64; (self.len / 128).next_power_of_two().max(16)];
            let bits = words.len() * 64;
            for chunk in self.content().tuples.chunks() {
                for bit in chunk.columns[column].iter().map(|&code| mix(code.into()) as usize & (bits - 1)) {
                    words[bit / 64] |= 1 << (bit % 64);
                }
            }
            let clear: f64 = words.iter().map(|word| f64::from(word.count_zeros())).sum();
            (bits as f64 * (bits as f64 / clear).ln()).min(self.len as f64).max(1.0)
        })
    }

    fn content(&self) -> MutexGuard<'_, Content<'a>> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn normalize(&self, content: &mut Content) -> Result<()> {
        if content.is_raw {
            let rows = sorted(&content.tuples.flat, &Vec::from_iter(0..self.distinct.len()), true, self.guard)?;
            (content.tuples, content.is_raw) = (vec![rows].into(), false);
        }
        content.charge.set(content.tuples.bytes())
    }
}

impl Content<'_> {
    fn flat(&mut self) -> Result<&[Arc<Rows>]> {
        if !self.tuples.packed.is_empty() {
            self.charge.set(self.tuples.bytes() + self.tuples.bytes_to_unpack())?;
            self.tuples = self.tuples.unpacked().into();
        }
        Ok(&self.tuples.flat)
    }
}

/// [`normalize`], without a copy where the rows are in that form already.
pub(crate) fn sorted(chunks: &[Arc<Rows>], columns: &[usize], keep_time: bool, guard: &Guard) -> Result<Arc<Rows>> {
    let keeps_all =
        |rows: &Rows| columns.iter().copied().eq(0..rows.columns.len()) && (keep_time || rows.spans.is_none());
    match chunks {
        [only] if keeps_all(only) && is_normal(only, columns) => Ok(only.clone()),
        _ => normalize(chunks, columns, keep_time, guard).map(Arc::new),
    }
}
