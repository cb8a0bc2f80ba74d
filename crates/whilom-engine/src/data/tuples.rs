//! The tuples of a finished relation, in whichever form they were made.

use std::sync::Arc;

use whilom_core::{Code, Rows};

use super::code_set::CodeSet;

#[derive(Clone, Default)]
pub(crate) struct Tuples {
    pub flat: Vec<Arc<Rows>>,
    /// Further tuples, where dense sets hold them in far less memory than rows would.
    pub packed: Vec<Arc<Packed>>,
}

/// Timeless tuples as a set of codes in one column for each row of the others.
pub(crate) struct Packed {
    pub keys: Vec<Vec<Code>>,
    pub sets: Vec<CodeSet>,
    pub set_column: usize,
    pub len: usize,
    pub bytes: usize,
}

impl Tuples {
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

    pub fn unpacked(&self) -> Vec<Arc<Rows>> {
        self.flat.iter().cloned().chain(self.packed.iter().map(|packed| Arc::new(packed.unpack()))).collect()
    }

    pub fn append(&mut self, other: Self) {
        self.flat.extend(other.flat);
        self.packed.extend(other.packed);
    }

    /// Adds them in the smaller form.
    pub fn push_packed(&mut self, packed: Packed) {
        match 2 * packed.bytes < packed.flat_bytes() {
            true => self.packed.push(Arc::new(packed)),
            false => self.flat.push(Arc::new(packed.unpack())),
        }
    }
}

impl From<Vec<Arc<Rows>>> for Tuples {
    fn from(flat: Vec<Arc<Rows>>) -> Self {
        Self { flat, packed: Vec::new() }
    }
}

impl Packed {
    fn flat_bytes(&self) -> usize {
        self.len * (self.keys.len() + 1) * size_of::<Code>()
    }

    fn unpack(&self) -> Rows {
        let mut codes = Vec::with_capacity(self.len);
        let mut columns = Vec::from_iter(self.keys.iter().map(|_| Vec::with_capacity(self.len)));
        for (at, set) in self.sets.iter().enumerate() {
            set.view().list(&mut codes);
            columns.iter_mut().zip(&self.keys).for_each(|(column, key)| column.resize(codes.len(), key[at]));
        }
        columns.insert(self.set_column, codes);
        Rows { len: self.len, columns, spans: None }
    }
}
