//! A finished relation, and the indexes and statistics that joins have asked of it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use whilom_core::{Charge, Result, Rows};

use super::Env;
use super::distinct::distinct;
use super::index::{Index, IndexSpec};
use super::sort::sorted;
use super::tuples::{Chunk, Tuples};

/// The rows of a relation that is complete, shared by all threads.
///
/// It does only what its readers ask for. Rows from the source stay unsorted until someone needs them distinct. A join
/// on column 0 makes an index on column 0, and later joins use that index again.
pub(crate) struct Relation<'a> {
    /// How many rows it came with.
    pub len: usize,
    pub timed: bool,
    env: Env<'a>,
    distinct: Vec<OnceLock<f64>>,
    content: Mutex<Content<'a>>,
}

struct Content<'a> {
    tuples: Tuples,
    /// Whether rows may still repeat or touch. A filter can read them so, and an index sorts them anyway.
    is_raw: bool,
    charge: Charge<'a>,
    indexes: Vec<(IndexSpec, Arc<Index>, Charge<'a>)>,
    /// How often it was scanned to save making an index.
    scans: usize,
}

impl<'a> Relation<'a> {
    /// From tuples that are distinct and coalesced.
    pub fn new(arity: usize, tuples: impl Into<Tuples>, env: Env<'a>) -> Result<Arc<Self>> {
        Self::with(arity, tuples.into(), false, env)
    }

    /// From any rows.
    pub fn raw(arity: usize, chunks: Vec<Arc<Rows>>, env: Env<'a>) -> Result<Arc<Self>> {
        Self::with(arity, chunks.into(), true, env)
    }

    fn with(arity: usize, tuples: Tuples, is_raw: bool, env: Env<'a>) -> Result<Arc<Self>> {
        let (len, timed, charge) = (tuples.len(), tuples.is_timed(), env.guard.charge(tuples.bytes())?);
        let content = Mutex::new(Content { tuples, is_raw, charge, indexes: Vec::new(), scans: 0 });
        Ok(Arc::new(Self { len, timed, env, distinct: vec![OnceLock::new(); arity], content }))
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
        content.flat()
    }

    /// Its rows as they are, and whether they may repeat or touch.
    pub fn any_rows(&self) -> Result<(Vec<Arc<Rows>>, bool)> {
        let mut content = self.content();
        Ok((content.flat()?, content.is_raw))
    }

    pub fn index(&self, spec: &IndexSpec) -> Result<Arc<Index>> {
        let spec = IndexSpec { timed: spec.timed && self.timed, ..spec.clone() };
        let (mut content, columns) = (self.content(), spec.columns());
        if let Some((_, index, _)) = content.indexes.iter().find(|(known, ..)| *known == spec) {
            return Ok(index.clone());
        }
        if spec.timed == self.timed && columns.iter().copied().eq(0..self.distinct.len()) {
            // The relation and the index can then share one copy.
            self.normalize(&mut content)?;
        }
        let index = Arc::new(Index::new(
            sorted(&content.flat()?, &columns, spec.timed, self.env)?,
            spec.keys.len(),
            self.env.tuning,
        ));
        content.indexes.push((spec, index.clone(), self.env.guard.charge(index.bytes())?));
        Ok(index)
    }

    pub fn drop_indexes(&self) {
        self.content().indexes.drain(..).for_each(|_| self.env.tuning.note("index released"));
    }

    /// Whether to scan it rather than make an index on `keys`. Scans are counted: a few cost as much as the index.
    pub fn take_scan(&self, keys: &[usize]) -> bool {
        let mut content = self.content();
        let is_indexed = content.indexes.iter().any(|(spec, ..)| spec.keys[..] == *keys);
        let scans = !is_indexed && !content.is_raw && content.scans < self.env.tuning.scans_per_index;
        content.scans += usize::from(scans);
        scans
    }

    /// About how many values a column has.
    pub fn distinct(&self, column: usize) -> f64 {
        *self.distinct[column].get_or_init(|| distinct(&self.content().tuples.chunks, column))
    }

    fn content(&self) -> MutexGuard<'_, Content<'a>> {
        self.content.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn normalize(&self, content: &mut Content) -> Result<()> {
        if content.is_raw {
            let rows = sorted(&content.tuples.unpacked(), &Vec::from_iter(0..self.distinct.len()), true, self.env)?;
            (content.tuples, content.is_raw) = (vec![rows].into(), false);
        }
        content.charge.set(content.tuples.bytes())
    }
}

impl Content<'_> {
    /// The rows, which stay unpacked from now on.
    fn flat(&mut self) -> Result<Vec<Arc<Rows>>> {
        if self.tuples.chunks.iter().any(|chunk| matches!(chunk, Chunk::Packed(_))) {
            self.charge.set(self.tuples.bytes() + self.tuples.bytes_to_unpack())?;
            self.tuples = self.tuples.unpacked().into();
        }
        Ok(self.tuples.unpacked())
    }
}
