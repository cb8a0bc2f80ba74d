//! Rows in chunks, each of them flat or packed.

use std::sync::Arc;

use whilom_core::Rows;

use super::packed::Packed;
use crate::tuning::Tuning;

/// Some rows. A clone shares them.
#[derive(Clone)]
pub(crate) enum Chunk {
    Flat(Arc<Rows>),
    Packed(Arc<Packed>),
}

impl From<Rows> for Chunk {
    fn from(rows: Rows) -> Self {
        Self::Flat(Arc::new(rows))
    }
}

impl Chunk {
    /// Packed if the rows are many and timeless.
    pub fn packed(rows: Rows, tuning: &Tuning) -> Self {
        if rows.len < tuning.pack_from || rows.spans.is_some() {
            return rows.into();
        }
        tuning.note("chunk of packed columns");
        Self::Packed(Arc::new(Packed::of_rows(&rows)))
    }

    /// The sets as they are if that saves much memory, and else their rows.
    pub fn of_sets(sets: Packed, tuning: &Tuning) -> Self {
        if tuning.keep_sets_ratio * sets.bytes >= sets.flat_bytes() {
            return Self::packed(sets.unpack(), tuning);
        }
        tuning.note("chunk of sets");
        Self::Packed(Arc::new(sets))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Flat(rows) => rows.len,
            Self::Packed(packed) => packed.len,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Flat(rows) => rows.bytes(),
            Self::Packed(packed) => packed.bytes,
        }
    }

    pub fn rows(&self) -> Arc<Rows> {
        match self {
            Self::Flat(rows) => rows.clone(),
            Self::Packed(packed) => Arc::new(packed.unpack()),
        }
    }
}

/// The tuples of a finished relation, in whichever form they were made.
#[derive(Clone, Default)]
pub(crate) struct Tuples {
    pub chunks: Vec<Chunk>,
    /// How many tuples there are, if that is known. Timed tuples may have several rows each.
    pub distinct: Option<usize>,
}

impl Tuples {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.chunks.iter().map(Chunk::len).sum()
    }

    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(Chunk::bytes).sum()
    }

    /// The memory that [`Tuples::unpacked`] would add.
    pub fn bytes_to_unpack(&self) -> usize {
        self.chunks.iter().map(|chunk| if let Chunk::Packed(packed) = chunk { packed.flat_bytes() } else { 0 }).sum()
    }

    pub fn is_timed(&self) -> bool {
        self.chunks.iter().any(|chunk| matches!(chunk, Chunk::Flat(rows) if rows.spans.is_some()))
    }

    pub fn unpacked(&self) -> Vec<Arc<Rows>> {
        self.chunks.iter().map(Chunk::rows).collect()
    }

    /// Adds tuples that are not among its own.
    pub fn append(&mut self, other: Self) {
        let count = |tuples: &Self| tuples.distinct.or(tuples.chunks.is_empty().then_some(0));
        self.distinct = count(self).zip(count(&other)).map(|(own, more)| own + more);
        self.chunks.extend(other.chunks);
    }
}

impl From<Vec<Chunk>> for Tuples {
    fn from(chunks: Vec<Chunk>) -> Self {
        Self { chunks, distinct: None }
    }
}

impl From<Vec<Arc<Rows>>> for Tuples {
    fn from(rows: Vec<Arc<Rows>>) -> Self {
        Vec::from_iter(rows.into_iter().map(Chunk::Flat)).into()
    }
}
