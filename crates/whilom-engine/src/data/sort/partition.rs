//! The first pass of a large sort: a radix partition into buckets that fit in cache.
//!
//! It writes straight into the columns of the result, so a sort needs little memory beyond that.

use std::ops::Range;
use std::slice::IterMut;

use whilom_core::{Code, Interval, Result, Rows, parallel};

use super::Packing;
use crate::data::{Columns, Env, batches};

/// Some consecutive rows of the result.
pub(super) struct Bucket<'r> {
    pub len: usize,
    pub columns: Vec<&'r mut [Code]>,
    pub spans: Option<&'r mut [Interval]>,
}

/// The rows that one thread partitions.
type Share<'c> = Vec<(&'c Rows, Range<usize>)>;

/// Is called with a batch of rows, with the bucket of each.
type Visit<'v> = dyn FnMut(&Rows, Range<usize>, &[u64]) + 'v;

/// The `columns` of all rows, ordered by the leading bits of their packed keys; and the size of each bucket.
pub(super) fn partition(
    chunks: &[&Rows],
    columns: &[usize],
    timed: bool,
    packing: &Packing,
    Env { guard, tuning }: Env,
) -> Result<(Rows, Vec<usize>)> {
    let (len, threads) = (chunks.iter().map(|rows| rows.len).sum::<usize>(), guard.threads.get());
    let bits = (len / tuning.bucket_rows).max(2).ilog2().min(tuning.bucket_bits as u32).min(packing.bits);
    let (leading, shares) = (packing.leading(bits), shares(chunks, len.div_ceil(threads)));
    let each_batch = |share: &Share, visit: &mut Visit| {
        let mut buckets = Vec::with_capacity(tuning.batch_rows);
        for (rows, range) in share {
            for batch in batches(range.clone(), tuning.batch_rows) {
                let key: Columns = columns.iter().map(|&column| &rows.columns[column][batch.clone()]).collect();
                buckets.clear();
                leading.pack(&key, batch.len(), &mut buckets);
                buckets.iter_mut().for_each(|key| *key >>= leading.bits - bits);
                visit(rows, batch, &buckets);
                guard.check(0)?;
            }
        }
        Ok(())
    };
    let counts = parallel::map(threads, shares.iter().collect(), |share| {
        let mut counts = vec![0; 1 << bits];
        each_batch(share, &mut |_, _, buckets| buckets.iter().for_each(|&bucket| counts[bucket as usize] += 1))?;
        Ok(counts)
    })?;
    let codes = columns.iter().map(|_| vec![0; len]).collect();
    let mut result = Rows { len, columns: codes, spans: timed.then(|| vec![Interval::ALWAYS; len]) };
    let mut codes = Vec::from_iter(result.columns.iter_mut().map(|column| cursors(column, &counts).into_iter()));
    let mut spans = result.spans.as_mut().map(|spans| cursors(spans, &counts).into_iter());
    let job = |share| {
        (share, Vec::from_iter(codes.iter_mut().flat_map(Iterator::next)), spans.as_mut().and_then(Iterator::next))
    };
    parallel::map(threads, shares.iter().map(job).collect(), |(share, mut codes, mut spans)| {
        each_batch(share, &mut |rows, batch, buckets| {
            for (cursors, &column) in codes.iter_mut().zip(columns) {
                scatter(&rows.columns[column][batch.clone()], buckets, cursors);
            }
            match (&mut spans, &rows.spans) {
                (Some(cursors), Some(own)) => scatter(&own[batch], buckets, cursors),
                (Some(cursors), None) => scatter(&vec![Interval::ALWAYS; batch.len()], buckets, cursors),
                (None, _) => {}
            }
        })
    })?;
    Ok((result, (0..1 << bits).map(|bucket| counts.iter().map(|counts| counts[bucket]).sum()).collect()))
}

/// The buckets of `rows`, which have these sizes.
pub(super) fn buckets<'r>(rows: &'r mut Rows, sizes: &[usize]) -> Vec<Bucket<'r>> {
    let mut columns = Vec::from_iter(rows.columns.iter_mut().map(|column| &mut column[..]));
    let mut spans = rows.spans.as_deref_mut();
    let bucket = |&len: &usize| Bucket {
        len,
        columns: columns.iter_mut().filter_map(|rest| rest.split_off_mut(..len)).collect(),
        spans: spans.as_mut().and_then(|rest| rest.split_off_mut(..len)),
    };
    sizes.iter().map(bucket).collect()
}

/// Closes the gaps that dropping repeats has left. Each bucket has one of `sizes`, and its first `kept` rows stay.
pub(super) fn close_up(rows: &mut Rows, sizes: &[usize], kept: &[usize]) {
    fn close<T: Copy>(column: &mut Vec<T>, sizes: &[usize], kept: &[usize]) {
        let (mut from, mut to) = (0, 0);
        for (size, kept) in sizes.iter().zip(kept) {
            if from != to {
                column.copy_within(from..from + kept, to);
            }
            (from, to) = (from + size, to + kept);
        }
        column.truncate(to);
        if 2 * to < from {
            column.shrink_to_fit();
        }
    }
    rows.columns.iter_mut().for_each(|column| close(column, sizes, kept));
    rows.spans.iter_mut().for_each(|spans| close(spans, sizes, kept));
    rows.len = kept.iter().sum();
}

/// The rows in order, `size` to a share.
fn shares<'c>(chunks: &[&'c Rows], size: usize) -> Vec<Share<'c>> {
    let (mut shares, mut room) = (Vec::<Share>::new(), 0);
    for &rows in chunks {
        let mut start = 0;
        while start < rows.len {
            if room == 0 {
                shares.push(Vec::new());
                room = size;
            }
            let taken = room.min(rows.len - start);
            shares.last_mut().into_iter().for_each(|share| share.push((rows, start..start + taken)));
            (start, room) = (start + taken, room - taken);
        }
    }
    shares
}

/// For each share and each bucket, where its rows go.
fn cursors<'r, T>(mut column: &'r mut [T], counts: &[Vec<usize>]) -> Vec<Vec<IterMut<'r, T>>> {
    let mut cursors = Vec::from_iter(counts.iter().map(|counts| Vec::with_capacity(counts.len())));
    for bucket in 0..counts[0].len() {
        for (own, counts) in cursors.iter_mut().zip(counts) {
            own.extend(column.split_off_mut(..counts[bucket]).map(<[T]>::iter_mut));
        }
    }
    cursors
}

#[inline]
fn scatter<T: Copy>(items: &[T], buckets: &[u64], cursors: &mut [IterMut<T>]) {
    for (&item, &bucket) in items.iter().zip(buckets) {
        if let Some(slot) = cursors[bucket as usize].next() {
            *slot = item;
        }
    }
}
