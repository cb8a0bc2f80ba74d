//! What one thread's run of a stage yields.

use whilom_core::{Charge, Result, Rows};

use crate::context::Context;
use crate::data::sort::normalize_all;
use crate::data::tuples::Chunk;
use crate::data::{Env, map_spans};
use crate::order::Order;
use crate::profile::Tally;

/// Rows in chunks, so that no buffer is copied as they grow.
pub(super) struct Output<'a> {
    pub chunks: Vec<Chunk>,
    /// Empty unless a profile is wanted.
    pub tally: Tally,
    storage: Storage,
    /// The rows and the bytes of `chunks`.
    len: usize,
    bytes: usize,
    compact_at: usize,
    /// How many rows the last cut left.
    kept: usize,
    /// Whether each full chunk so far has had many repeats within itself.
    repeats_nearby: bool,
    env: Env<'a>,
    charge: Charge<'a>,
}

/// What becomes of a chunk that is full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Flat,
    /// Nothing reads it soon.
    Packed,
    /// Its rows may repeat, so all are normalized whenever they have tripled.
    Compacted,
}

impl<'a> Output<'a> {
    pub fn new(storage: Storage, tallied: usize, env: Env<'a>) -> Self {
        let (tally, charge) = (vec![Default::default(); tallied], env.guard.no_charge());
        let (compact_at, repeats_nearby) = (env.tuning.compact_from, storage == Storage::Compacted);
        Self { chunks: Vec::new(), tally, storage, len: 0, bytes: 0, compact_at, kept: 0, repeats_nearby, env, charge }
    }

    /// Drops the rows that a goal's limit cannot keep, whenever the rows have doubled.
    pub fn cut(&mut self, order: &Order, context: &Context) -> Result<()> {
        let Some(limit) = order.limit.filter(|&limit| self.len / 2 > limit.max(self.kept)) else { return Ok(()) };
        // A row that holds only at other instants must not take the place of one that will be shown.
        let shown = |chunk: Chunk| match &chunk {
            Chunk::Flat(rows) if rows.spans.is_some() => {
                map_spans(rows, |span| span.intersect(context.settings.window).on_timeline()).into()
            }
            _ => chunk,
        };
        let arity = context.plan.relations[context.plan.goal].arity;
        let chunks = Vec::from_iter(self.chunks.drain(..).map(shown));
        let first = order.select(limit, arity, &chunks, &context.values(), self.env.guard)?;
        (self.len, self.bytes, self.kept) = (first.len, first.bytes(), first.len);
        self.chunks.extend((first.len > 0).then(|| first.into()));
        self.charge.set(self.bytes)
    }

    /// Charges for the chunk being filled, and takes its rows if it is full.
    pub fn take_if_full(&mut self, rows: &mut Rows) -> Result<()> {
        let full = self.env.tuning.chunk_rows;
        if rows.len < full {
            return self.charge.set(self.bytes + rows.bytes());
        }
        let columns = rows.columns.iter().map(|_| Vec::with_capacity(full + full / 8)).collect();
        let mut full = std::mem::replace(rows, Rows { len: 0, columns, spans: None });
        if self.repeats_nearby {
            // Repeats that are dropped now, in cache, take no memory and no part in the sort of all the rows.
            let len = full.len;
            full = normalize_all(&[full], self.env)?;
            self.repeats_nearby = 4 * full.len <= 3 * len;
        }
        self.add(full)
    }

    pub fn add(&mut self, rows: Rows) -> Result<()> {
        if rows.len == 0 {
            return Ok(());
        }
        let chunk = if self.storage == Storage::Packed { Chunk::packed(rows, self.env.tuning) } else { rows.into() };
        (self.len, self.bytes) = (self.len + chunk.len(), self.bytes + chunk.bytes());
        self.chunks.push(chunk);
        if self.storage == Storage::Compacted && self.len >= self.compact_at {
            self.env.tuning.note("output compacted");
            let all = normalize_all(&Vec::from_iter(self.chunks.drain(..).map(|chunk| chunk.rows())), self.env)?;
            (self.len, self.bytes, self.compact_at) = (all.len, all.bytes(), self.compact_at.max(3 * all.len));
            self.chunks.push(all.into());
        }
        self.charge.set(self.bytes)
    }
}
