//! Shares one run of a stage among threads.

use std::sync::Arc;

use whilom_core::{Result, Rows, parallel};

use super::{Job, Output, Pipeline};
use crate::data::batches;
use crate::data::sort::normalize_all;
use crate::data::tuple_set::{TupleSet, Writer};
use crate::data::tuples::Chunk;
use crate::profile::Tally;

/// Runs a stage on `input`. If there is a `set`, the rows are inserted in it, and only the new ones are returned.
pub(crate) fn run_stage<'a>(
    job: Job<'_, 'a>,
    input: &[&Rows],
    set: Option<&mut TupleSet<'a>>,
) -> Result<(Vec<Chunk>, Tally)> {
    let (env, len) = (job.context.env, input.iter().map(|rows| rows.len).sum::<usize>());
    let is_large = !job.is_in_partition && len > 1 && len as f64 * job.fan_out >= env.tuning.threads_from as f64;
    let owner_known_at = |set: &TupleSet| Some(job.stage.origins[set.options.shard_column()?]?.0);
    let whole =
        |writer: Option<Writer<'_, 'a>>| Pipeline::new(job, writer).run(input.iter().map(|&rows| (rows, 0..rows.len)));
    match set {
        None if is_large => by_range(job, input, len),
        Some(set) if is_large && set.options.timed && set.options.arity == 1 && owner_known_at(set) > Some(0) => {
            sorted_first(job, input, len, set)
        }
        // Each thread reads all the input, and drops the rows of other shards as soon as it can tell which they are.
        Some(set) if is_large && owner_known_at(set).is_some() => {
            env.tuning.note("threads by shard");
            let threads = env.guard.threads.get();
            parallel::map(threads, set.writers(threads)?, |writer| whole(Some(writer))).map(merged)
        }
        set => whole(set.map(TupleSet::writer)).map(|output| (output.chunks, output.tally)),
    }
}

/// Each thread takes ranges of the input.
fn by_range(job: Job, input: &[&Rows], len: usize) -> Result<(Vec<Chunk>, Tally)> {
    job.context.env.tuning.note("threads by range");
    let threads = job.context.env.guard.threads.get();
    let size = if threads == 1 { len } else { len.div_ceil(8 * threads) };
    let ranges = input.iter().flat_map(|&rows| batches(0..rows.len, size).map(move |range| (rows, range)));
    parallel::map(threads, ranges.collect(), |range| Pipeline::new(job, None).run([range])).map(merged)
}

/// For timed conclusions of one column, which a join scatters: sorts them before it inserts them. Each tuple's validity
/// is then fetched from memory once, and the next round gets its rows in order.
fn sorted_first(job: Job, input: &[&Rows], len: usize, set: &mut TupleSet) -> Result<(Vec<Chunk>, Tally)> {
    job.context.env.tuning.note("conclusions sorted first");
    let (chunks, tally) = by_range(job, input, len)?;
    if chunks.is_empty() {
        return Ok((chunks, tally));
    }
    let _held = job.context.env.guard.charge(chunks.iter().map(Chunk::bytes).sum())?;
    let sorted = normalize_all(&Vec::from_iter(chunks.into_iter().map(|chunk| chunk.rows())), job.context.env)?;
    let delta = set.insert_all(&[Arc::new(sorted)]).map_err(|error| error.at(&job.rule.place))?;
    Ok((delta.into_iter().map(Chunk::from).collect(), tally))
}

fn merged(outputs: Vec<Output>) -> (Vec<Chunk>, Tally) {
    let (mut chunks, mut tally) = (Vec::new(), Tally::new());
    for output in outputs {
        chunks.extend(output.chunks);
        tally.resize(output.tally.len(), Default::default());
        tally.iter_mut().zip(output.tally).for_each(|(sum, (rows, time))| *sum = (sum.0 + rows, sum.1 + time));
    }
    (chunks, tally)
}
