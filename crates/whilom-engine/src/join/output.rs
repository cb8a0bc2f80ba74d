//! What one thread's run of a stage yields, in chunks that need not be copied as it grows.

use std::time::Duration;

use whilom_core::{Charge, Guard, Result, Rows};

use crate::data::sort::normalize;
use crate::data::tuples::Chunk;

/// A chunk ends at this many rows.
const CHUNK: usize = 1 << 15;
/// From this many collected rows, repeats are dropped.
const COMPACT_FROM: usize = 1 << 22;

pub(crate) struct Yield<'a> {
    pub chunks: Vec<Chunk>,
    /// If a profile is wanted: for each step and the end, the rows that entered and the time from there on.
    pub tally: Vec<(u64, Duration)>,
    keeping: Keeping,
    /// The rows and the bytes of `chunks`.
    size: (usize, usize),
    compact_at: usize,
    guard: &'a Guard,
    charge: Charge<'a>,
}

/// What becomes of a chunk that has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeping {
    AsItIs,
    /// Nothing reads it soon.
    Packed,
    /// Its rows may repeat, so all are normalized whenever they have tripled.
    Compacted,
}

impl<'a> Yield<'a> {
    pub(super) fn new(keeping: Keeping, tallied: usize, guard: &'a Guard) -> Self {
        let (tally, charge) = (vec![Default::default(); tallied], guard.no_charge());
        Self { chunks: Vec::new(), tally, keeping, size: (0, 0), compact_at: COMPACT_FROM, guard, charge }
    }

    /// Charges for the chunk being filled, and takes its rows if it is full.
    pub(super) fn settle(&mut self, rows: &mut Rows) -> Result<()> {
        if rows.len < CHUNK {
            return self.charge.set(self.size.1 + rows.bytes());
        }
        let columns = rows.columns.iter().map(|_| Vec::with_capacity(CHUNK + CHUNK / 8)).collect();
        self.add(std::mem::replace(rows, Rows { len: 0, columns, spans: None }))
    }

    pub(super) fn add(&mut self, rows: Rows) -> Result<()> {
        if rows.len == 0 {
            return Ok(());
        }
        let arity = rows.columns.len();
        let chunk = if self.keeping == Keeping::Packed { Chunk::packed(rows) } else { Chunk::Flat(rows) };
        self.size = (self.size.0 + chunk.len(), self.size.1 + chunk.bytes());
        self.chunks.push(chunk);
        if self.keeping == Keeping::Compacted && self.size.0 >= self.compact_at {
            let all = Vec::from_iter(self.chunks.drain(..).map(Chunk::into_rows));
            let all = normalize(&all, &Vec::from_iter(0..arity), true, self.guard)?;
            (self.size, self.compact_at) = ((all.len, all.bytes()), self.compact_at.max(3 * all.len));
            self.chunks.push(Chunk::Flat(all));
        }
        self.charge.set(self.size.1)
    }
}
