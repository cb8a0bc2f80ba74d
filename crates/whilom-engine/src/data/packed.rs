//! Timeless tuples in less memory than rows take, until something reads them.

use bitpacking::{BitPacker, BitPacker4x};
use whilom_core::{Code, Rows};

use super::bounds;
use super::by_key::SetsByKey;
use super::code_set::CodeSet;

const BLOCK: usize = BitPacker4x::BLOCK_LEN;

/// Rows that wait to be read: a finished relation, or the delta and the history of a large recursion.
pub(crate) struct Packed {
    pub len: usize,
    pub bytes: usize,
    form: Form,
}

enum Form {
    /// A set of codes in one column for each row of the others.
    Sets {
        keys: Vec<Vec<Code>>,
        sets: Vec<CodeSet>,
        set_column: usize,
    },
    Columns(Vec<Column>),
}

/// Frame-of-reference coding: a block is its least code, and each code's distance from that in the fewest bits.
struct Column {
    blocks: Vec<(Code, u8)>,
    distances: Box<[u8]>,
}

impl Packed {
    pub fn of_sets(by_key: SetsByKey, set_column: usize) -> Self {
        let (len, bytes) = (by_key.sets.iter().map(|set| set.view().len()).sum(), by_key.bytes());
        Self { len, bytes, form: Form::Sets { keys: by_key.columns, sets: by_key.sets, set_column } }
    }

    pub fn of_rows(rows: &Rows) -> Self {
        let columns = Vec::from_iter(rows.columns.iter().map(|codes| Column::new(codes)));
        let bytes = columns.iter().map(|column| size_of_val(&column.blocks[..]) + column.distances.len()).sum();
        Self { len: rows.len, bytes, form: Form::Columns(columns) }
    }

    /// The size of [`Packed::unpack`].
    pub fn flat_bytes(&self) -> usize {
        let arity = match &self.form {
            Form::Sets { keys, .. } => keys.len() + 1,
            Form::Columns(columns) => columns.len(),
        };
        self.len * arity * size_of::<Code>()
    }

    pub fn unpack(&self) -> Rows {
        match &self.form {
            Form::Columns(columns) => {
                let columns = columns.iter().map(|column| column.codes(self.len)).collect();
                Rows { len: self.len, columns, spans: None }
            }
            Form::Sets { keys, sets, set_column } => list_sets(keys, sets, *set_column),
        }
    }
}

/// The rows that have each key, with each code of its set in `set_column`.
pub(super) fn list_sets(keys: &[Vec<Code>], sets: &[CodeSet], set_column: usize) -> Rows {
    let len = sets.iter().map(|set| set.view().len()).sum();
    let mut codes = Vec::with_capacity(len);
    let mut columns = Vec::from_iter(keys.iter().map(|_| Vec::with_capacity(len)));
    for (at, set) in sets.iter().enumerate() {
        set.view().list(&mut codes);
        columns.iter_mut().zip(keys).for_each(|(column, key)| column.resize(codes.len(), key[at]));
    }
    columns.insert(set_column.min(keys.len()), codes);
    Rows { len, columns, spans: None }
}

impl Column {
    fn new(codes: &[Code]) -> Self {
        let measure = |block| {
            let (low, high) = bounds([block]);
            (low, (Code::BITS - (high - low).leading_zeros()) as u8)
        };
        let blocks = Vec::from_iter(codes.chunks(BLOCK).map(measure));
        let mut distances = vec![0; blocks.iter().map(|&(_, bits)| BitPacker4x::compressed_block_size(bits)).sum()];
        let (packer, mut end) = (BitPacker4x::new(), 0);
        for (codes, &(low, bits)) in codes.chunks(BLOCK).zip(&blocks) {
            let mut block = [0; BLOCK];
            block.iter_mut().zip(codes).for_each(|(distance, code)| *distance = code - low);
            end += packer.compress(&block, &mut distances[end..], bits);
        }
        Self { blocks, distances: distances.into() }
    }

    fn codes(&self, len: usize) -> Vec<Code> {
        let (mut codes, mut block) = (Vec::with_capacity(self.blocks.len() * BLOCK), [0; BLOCK]);
        let (packer, mut start) = (BitPacker4x::new(), 0);
        for &(low, bits) in &self.blocks {
            start += packer.decompress(&self.distances[start..], &mut block, bits);
            codes.extend(block.iter().map(|distance| low + distance));
        }
        codes.truncate(len);
        codes
    }
}
