//! The first pass of a large sort: deals rows into buckets that fit in cache, straight into the columns of the result.

use std::ops::Range;
use std::slice::IterMut;

use whilom_core::{Code, Guard, Interval, Result, Rows, parallel};

use super::sort::Packing;
use super::{BATCH, Columns};

/// About how many rows a bucket should have.
const BUCKET_ROWS: usize = 1 << 12;
/// With more buckets than this gives, their ends no longer stay in cache.
const MOST_BITS: u32 = 10;

/// Some consecutive rows of the result.
pub(super) struct Bucket<'r> {
    pub len: usize,
    pub columns: Vec<&'r mut [Code]>,
    pub spans: Option<&'r mut [Interval]>,
}

/// The rows that one thread deals.
type Hand<'c> = Vec<(&'c Rows, Range<usize>)>;

/// Hears of a batch of rows, with the bucket of each.
type Visit<'v> = dyn FnMut(&Rows, Range<usize>, &[u64]) + 'v;

/// The `columns` of all rows, ordered by the leading bits of their packed keys; and the size of each bucket.
pub(super) fn deal(
    chunks: &[&Rows],
    columns: &[usize],
    timed: bool,
    packing: &Packing,
    guard: &Guard,
) -> Result<(Rows, Vec<usize>)> {
    let (len, threads) = (chunks.iter().map(|rows| rows.len).sum::<usize>(), guard.threads.get());
    let bits = (len / BUCKET_ROWS).max(2).ilog2().min(MOST_BITS).min(packing.bits);
    let (leading, hands) = (packing.leading(bits), hands(chunks, len.div_ceil(threads)));
    let each_batch = |hand: &Hand, visit: &mut Visit| {
        let mut buckets = Vec::with_capacity(BATCH);
        for (rows, range) in hand {
            for batch in range.clone().step_by(BATCH).map(|start| start..range.end.min(start + BATCH)) {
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
    let counts = parallel::map(threads, hands.iter().collect(), |hand| {
        let mut counts = vec![0; 1 << bits];
        each_batch(hand, &mut |_, _, buckets| buckets.iter().for_each(|&bucket| counts[bucket as usize] += 1))?;
        Ok(counts)
    })?;
    let codes = columns.iter().map(|_| vec![0; len]).collect();
    let mut dealt = Rows { len, columns: codes, spans: timed.then(|| vec![Interval::ALWAYS; len]) };
    let mut codes = Vec::from_iter(dealt.columns.iter_mut().map(|column| places(column, &counts).into_iter()));
    let mut spans = dealt.spans.as_mut().map(|spans| places(spans, &counts).into_iter());
    let job = |hand| {
        (hand, Vec::from_iter(codes.iter_mut().flat_map(Iterator::next)), spans.as_mut().and_then(Iterator::next))
    };
    parallel::map(threads, hands.iter().map(job).collect(), |(hand, mut codes, mut spans)| {
        each_batch(hand, &mut |rows, batch, buckets| {
            for (places, &column) in codes.iter_mut().zip(columns) {
                scatter(&rows.columns[column][batch.clone()], buckets, places);
            }
            match (&mut spans, &rows.spans) {
                (Some(places), Some(own)) => scatter(&own[batch], buckets, places),
                (Some(places), None) => scatter(&vec![Interval::ALWAYS; batch.len()], buckets, places),
                (None, _) => {}
            }
        })
    })?;
    Ok((dealt, (0..1 << bits).map(|bucket| counts.iter().map(|counts| counts[bucket]).sum()).collect()))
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

/// Closes the gaps between buckets of `sizes`, of each of which only the first `kept` rows count.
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

/// The rows in order, `size` to a hand.
fn hands<'c>(chunks: &[&'c Rows], size: usize) -> Vec<Hand<'c>> {
    let (mut hands, mut room) = (Vec::<Hand>::new(), 0);
    for &rows in chunks {
        let mut start = 0;
        while start < rows.len {
            if room == 0 {
                hands.push(Vec::new());
                room = size;
            }
            let taken = room.min(rows.len - start);
            hands.last_mut().into_iter().for_each(|hand| hand.push((rows, start..start + taken)));
            (start, room) = (start + taken, room - taken);
        }
    }
    hands
}

/// For each hand and each bucket, where its rows go.
fn places<'r, T>(mut column: &'r mut [T], counts: &[Vec<usize>]) -> Vec<Vec<IterMut<'r, T>>> {
    let mut places = Vec::from_iter(counts.iter().map(|counts| Vec::with_capacity(counts.len())));
    for bucket in 0..counts[0].len() {
        for (own, counts) in places.iter_mut().zip(counts) {
            own.extend(column.split_off_mut(..counts[bucket]).map(<[T]>::iter_mut));
        }
    }
    places
}

#[inline]
fn scatter<T: Copy>(items: &[T], buckets: &[u64], places: &mut [IterMut<T>]) {
    for (&item, &bucket) in items.iter().zip(buckets) {
        if let Some(place) = places[bucket as usize].next() {
            *place = item;
        }
    }
}
