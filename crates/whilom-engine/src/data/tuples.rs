//! The tuples of a finished relation, in whichever form they were made.

use std::borrow::Cow;
use std::sync::Arc;

use whilom_core::Rows;

use super::packed::Packed;

/// Fewer rows than this are not worth packing.
const PACK_FROM: usize = 1 << 12;

/// Some rows.
#[derive(Clone)]
pub(crate) enum Chunk {
    Flat(Rows),
    Packed(Arc<Packed>),
}

impl Chunk {
    /// Packed if the rows are many and timeless.
    pub fn packed(rows: Rows) -> Self {
        let packs = rows.len >= PACK_FROM && rows.spans.is_none();
        if packs { Self::Packed(Arc::new(Packed::of_rows(&rows))) } else { Self::Flat(rows) }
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

    pub fn rows(&self) -> Cow<'_, Rows> {
        match self {
            Self::Flat(rows) => Cow::Borrowed(rows),
            Self::Packed(packed) => Cow::Owned(packed.unpack()),
        }
    }

    pub fn into_rows(self) -> Rows {
        match self {
            Self::Flat(rows) => rows,
            Self::Packed(packed) => packed.unpack(),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tuples {
    pub flat: Vec<Arc<Rows>>,
    /// Further tuples.
    pub packed: Vec<Arc<Packed>>,
    /// How many tuples there are, where they may have several rows each and that is known.
    pub distinct: Option<usize>,
}

impl Tuples {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.flat.iter().map(|rows| rows.len).chain(self.packed.iter().map(|packed| packed.len)).sum()
    }

    pub fn bytes(&self) -> usize {
        self.flat.iter().map(|rows| rows.bytes()).chain(self.packed.iter().map(|packed| packed.bytes)).sum()
    }

    /// What [`Tuples::unpacked`] would add.
    pub fn bytes_to_unpack(&self) -> usize {
        self.packed.iter().map(|packed| packed.flat_bytes()).sum()
    }

    pub fn is_timed(&self) -> bool {
        self.flat.iter().any(|rows| rows.spans.is_some())
    }

    /// The rows, with each packed chunk unpacked when it is reached.
    pub fn chunks(&self) -> impl Iterator<Item = Arc<Rows>> {
        self.flat.iter().cloned().chain(self.packed.iter().map(|packed| Arc::new(packed.unpack())))
    }

    pub fn unpacked(&self) -> Vec<Arc<Rows>> {
        self.chunks().collect()
    }

    /// Adds tuples that are not among its own.
    pub fn append(&mut self, other: Self) {
        let count =
            |tuples: &Self| tuples.distinct.or((tuples.flat.is_empty() && tuples.packed.is_empty()).then_some(0));
        self.distinct = count(self).zip(count(&other)).map(|(own, more)| own + more);
        self.flat.extend(other.flat);
        self.packed.extend(other.packed);
    }

    pub fn push(&mut self, chunk: Chunk) {
        match chunk {
            Chunk::Flat(rows) => self.flat.push(Arc::new(rows)),
            Chunk::Packed(packed) => self.packed.push(packed),
        }
    }

    /// Adds sets as they are if they are dense, and else as rows.
    pub fn push_sets(&mut self, sets: Packed) {
        match 3 * sets.bytes < sets.flat_bytes() {
            true => self.packed.push(Arc::new(sets)),
            false => self.push(Chunk::packed(sets.unpack())),
        }
    }
}

impl From<Vec<Arc<Rows>>> for Tuples {
    fn from(flat: Vec<Arc<Rows>>) -> Self {
        Self { flat, ..Self::default() }
    }
}
