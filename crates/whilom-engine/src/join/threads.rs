//! Shares one run of a stage among threads.

use std::ops::Range;
use std::sync::Arc;

use whilom_core::{Result, Rows, parallel};

use super::{Filter, Pipeline, Shared, Yield};
use crate::data::seen::Seen;
use crate::data::sort::normalize;
use crate::data::tuples::Chunk;

/// From about this many rows through a stage, more threads repay their start.
const THREADS_FROM: f64 = 16_000.0;

/// Runs a stage on `input`, keeping only what is new to `seen` if there is one.
pub(crate) fn run_stage<'a>(
    shared: Shared<'_, 'a>,
    input: &[&Rows],
    seen: Option<&mut Seen<'a>>,
    may_fork: bool,
) -> Result<Vec<Yield<'a>>> {
    let len: usize = input.iter().map(|rows| rows.len).sum();
    let is_large = may_fork && len > 1 && len as f64 * shared.fan_out >= THREADS_FROM;
    let owner_known_at = |seen: &Seen| Some(shared.stage.origins[seen.rules.shard_column()?]?.0);
    match seen {
        None if is_large => in_pieces(shared, input, len),
        Some(seen) if is_large && seen.rules.timed && seen.rules.arity == 1 && owner_known_at(seen) > Some(0) => {
            sorted_first(shared, input, len, seen)
        }
        Some(seen) if is_large && owner_known_at(seen).is_some() => by_owner(shared, input, seen),
        seen => Ok(vec![whole(
            shared,
            input,
            seen.map(|Seen { rules, shards }| Filter { rules: *rules, shards, owned: None }),
        )?]),
    }
}

fn whole<'a>(shared: Shared<'_, 'a>, input: &[&Rows], filter: Option<Filter<'_, 'a>>) -> Result<Yield<'a>> {
    let mut pipeline = Pipeline::new(shared, filter);
    input.iter().try_for_each(|rows| pipeline.feed(rows, 0..rows.len))?;
    pipeline.finish()
}

fn in_pieces<'a>(shared: Shared<'_, 'a>, input: &[&Rows], len: usize) -> Result<Vec<Yield<'a>>> {
    let threads = shared.context.guard.threads.get();
    let size = if threads == 1 { len } else { len.div_ceil(8 * threads) };
    let pieces =
        input.iter().flat_map(|&rows| (0..rows.len).step_by(size).map(move |at| (rows, at..rows.len.min(at + size))));
    parallel::map(threads, pieces.collect(), |(rows, range): (&Rows, Range<usize>)| {
        let mut pipeline = Pipeline::new(shared, None);
        pipeline.feed(rows, range)?;
        pipeline.finish()
    })
}

/// Each thread reads all the input, and keeps the rows that its shard owns as soon as it can tell which.
fn by_owner<'a>(shared: Shared<'_, 'a>, input: &[&Rows], seen: &mut Seen<'a>) -> Result<Vec<Yield<'a>>> {
    let threads = shared.context.guard.threads.get();
    seen.split(threads, shared.context.guard)?;
    let (rules, shards) = (seen.rules, seen.shards.chunks_mut(1).enumerate());
    let filters = shards.map(|(at, shards)| Filter { rules, shards, owned: (threads > 1).then_some((at, threads)) });
    parallel::map(threads, filters.collect(), |filter| whole(shared, input, Some(filter)))
}

/// Timed conclusions of one column, which a join scatters, are sorted before they are admitted. Each tuple's validity is then fetched
/// once, and the next round gets its rows in order.
fn sorted_first<'a>(
    shared: Shared<'_, 'a>,
    input: &[&Rows],
    len: usize,
    seen: &mut Seen<'a>,
) -> Result<Vec<Yield<'a>>> {
    let mut yields = in_pieces(shared, input, len)?;
    let chunks =
        Vec::from_iter(yields.iter_mut().flat_map(|yielded| std::mem::take(&mut yielded.chunks)).map(Chunk::into_rows));
    if chunks.is_empty() {
        return Ok(yields);
    }
    let sorted = normalize(&chunks, &Vec::from_iter(0..seen.rules.arity), true, shared.context.guard)?;
    drop(chunks);
    let fresh = seen.admit_all(&[Arc::new(sorted)]).map_err(|error| error.at(&shared.rule.place))?;
    yields[0].chunks.extend(fresh.into_iter().map(Chunk::Flat));
    Ok(yields)
}
