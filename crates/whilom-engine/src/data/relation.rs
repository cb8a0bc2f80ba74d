//! A finished relation, and the indexes and statistics that joins have asked of it.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use whilom_core::{Charge, Guard, Result, Rows};

use super::index::{Index, Shape};
use super::key_table::mix;
use super::sort::{is_normal, normalize};

pub(crate) struct Relation<'a> {
    /// Taken together, distinct and coalesced, in any order.
    pub chunks: Vec<Arc<Rows>>,
    pub len: usize,
    pub timed: bool,
    guard: &'a Guard,
    distinct: Vec<OnceLock<f64>>,
    indexes: Mutex<Vec<(Shape, Arc<Index>, Charge<'a>)>>,
    _charge: Charge<'a>,
}

impl<'a> Relation<'a> {
    /// From chunks that are already distinct and coalesced.
    pub fn new(arity: usize, chunks: Vec<Arc<Rows>>, guard: &'a Guard) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            len: chunks.iter().map(|chunk| chunk.len).sum(),
            timed: chunks.iter().any(|chunk| chunk.spans.is_some()),
            guard,
            distinct: vec![OnceLock::new(); arity],
            indexes: Mutex::default(),
            _charge: guard.charge(chunks.iter().map(|chunk| chunk.bytes()).sum())?,
            chunks,
        }))
    }

    /// From any rows.
    pub fn normalized(arity: usize, chunks: Vec<Arc<Rows>>, guard: &'a Guard) -> Result<Arc<Self>> {
        let rows = sorted(&chunks, &Vec::from_iter(0..arity), true, guard)?;
        drop(chunks);
        Self::new(arity, vec![rows], guard)
    }

    pub fn index(&self, shape: &Shape) -> Result<Arc<Index>> {
        let shape = Shape { timed: shape.timed && self.timed, ..shape.clone() };
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, index, _)) = indexes.iter().find(|(known, ..)| *known == shape) {
            return Ok(index.clone());
        }
        let rows = sorted(&self.chunks, &shape.columns(), shape.timed, self.guard)?;
        let index = Arc::new(Index::new(rows, shape.keys.len()));
        indexes.push((shape, index.clone(), self.guard.charge(index.bytes())?));
        Ok(index)
    }

    /// About how many values a column has, from how many bits their hashes leave clear.
    pub fn distinct(&self, column: usize) -> f64 {
        *self.distinct[column].get_or_init(|| {
            let mut words = vec![0u64; (self.len / 128).next_power_of_two()];
            let bits = words.len() * 64;
            for &code in self.chunks.iter().flat_map(|chunk| &chunk.columns[column]) {
                let bit = mix(code.into()) as usize & (bits - 1);
                words[bit / 64] |= 1 << (bit % 64);
            }
            let clear: f64 = words.iter().map(|word| f64::from(word.count_zeros())).sum();
            (bits as f64 * (bits as f64 / clear).ln()).min(self.len as f64).max(1.0)
        })
    }
}

/// [`normalize`], without a copy where the rows are in that form already.
pub(crate) fn sorted(chunks: &[Arc<Rows>], columns: &[usize], keep_time: bool, guard: &Guard) -> Result<Arc<Rows>> {
    match chunks {
        [only]
            if columns.iter().copied().eq(0..only.columns.len())
                && (keep_time || only.spans.is_none())
                && is_normal(only, columns) =>
        {
            Ok(only.clone())
        }
        _ => normalize(chunks, columns, keep_time, guard).map(Arc::new),
    }
}
