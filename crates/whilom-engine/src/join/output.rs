//! What one thread's run of a stage yields, in chunks that need not be copied as it grows.

use std::time::Duration;

use whilom_core::{Charge, Guard, Result, Rows};

use crate::data::sort::normalize;
use crate::data::tuples::Tuples;

/// A chunk ends at this many rows.
const CHUNK: usize = 1 << 15;
/// From this many collected rows, repeats are dropped.
const COMPACT_FROM: usize = 1 << 22;

pub(crate) struct Yield<'a> {
    /// The chunks that have ended, unless they are `packed`.
    pub chunks: Vec<Rows>,
    pub packed: Tuples,
    /// The chunk being filled.
    pub(super) rows: Rows,
    /// If a profile is wanted: for each step and the end, the rows that entered and the time from there on.
    pub tally: Vec<(u64, Duration)>,
    pub(super) ended: Ended<'a>,
}

/// The account of the chunks that have ended.
pub(super) struct Ended<'a> {
    keeping: Keeping,
    len: usize,
    bytes: usize,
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
    pub(super) fn new(arity: usize, keeping: Keeping, steps: usize, guard: &'a Guard) -> Self {
        let ended = Ended { keeping, len: 0, bytes: 0, compact_at: COMPACT_FROM, guard, charge: guard.no_charge() };
        let tally = vec![Default::default(); steps];
        Self { chunks: Vec::new(), packed: Tuples::default(), rows: Rows::new(arity, false), tally, ended }
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.chunks.iter().map(|rows| rows.len).sum::<usize>() + self.packed.len()
    }

    /// Charges for the rows so far, and ends the chunk if it is full.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.ended.settle(&mut self.rows, &mut self.chunks, &mut self.packed)
    }

    /// Adds a last chunk.
    pub(super) fn end_with(&mut self, rows: Rows) -> Result<()> {
        if rows.len > 0 { self.ended.add(rows, &mut self.chunks, &mut self.packed) } else { Ok(()) }
    }
}

impl Ended<'_> {
    pub fn settle(&mut self, rows: &mut Rows, chunks: &mut Vec<Rows>, packed: &mut Tuples) -> Result<()> {
        if rows.len < CHUNK {
            return self.charge.set(self.bytes + rows.bytes());
        }
        let columns = rows.columns.iter().map(|_| Vec::with_capacity(CHUNK + CHUNK / 8)).collect();
        self.add(std::mem::replace(rows, Rows { len: 0, columns, spans: None }), chunks, packed)
    }

    fn add(&mut self, rows: Rows, chunks: &mut Vec<Rows>, packed: &mut Tuples) -> Result<()> {
        self.len += rows.len;
        if self.keeping == Keeping::Packed && rows.spans.is_none() && rows.len >= CHUNK / 8 {
            let mut own = Tuples::default();
            own.push(rows);
            self.bytes += own.bytes();
            packed.append(own);
        } else {
            self.bytes += rows.bytes();
            chunks.push(rows);
        }
        if self.keeping == Keeping::Compacted && self.len >= self.compact_at {
            *chunks = vec![normalize(chunks, &Vec::from_iter(0..chunks[0].columns.len()), true, self.guard)?];
            (self.len, self.bytes) = (chunks[0].len, chunks[0].bytes());
            self.compact_at = self.compact_at.max(3 * self.len);
        }
        self.charge.set(self.bytes)
    }
}
