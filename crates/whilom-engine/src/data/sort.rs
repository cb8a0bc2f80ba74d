//! Puts rows in their normal form: sorted, distinct, and with each tuple's intervals coalesced.

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;

use whilom_core::{Code, Guard, Interval, Result, Rows, parallel};

use super::{Columns, bounds};

/// Below this many items a comparison sort is the faster.
const RADIX_FROM: usize = 256;
/// From this many items, a first pass deals them into buckets that fit in cache.
const BUCKETS_FROM: usize = 1 << 15;

/// Projects `chunks` onto `columns`, in that order, and normalizes them. Validity is dropped unless `keep_time`.
pub(crate) fn normalize<R: Borrow<Rows>>(
    chunks: &[R],
    columns: &[usize],
    keep_time: bool,
    guard: &Guard,
) -> Result<Rows> {
    let chunks = || chunks.iter().map(Borrow::borrow);
    let len: usize = chunks().map(|chunk| chunk.len).sum();
    let timed = keep_time && chunks().any(|chunk| chunk.spans.is_some());
    let _scratch = guard.charge(len * (8 * columns.len() + if timed { 48 } else { 16 }))?;
    guard.check(0)?;
    let packing = Packing::new(columns.iter().map(|&c| bounds(chunks().map(|chunk| &chunk.columns[c][..]))));
    if !timed && packing.fields.len() == columns.len() {
        let mut keys = Vec::with_capacity(len);
        chunks().for_each(|chunk| packing.pack(&select(chunk, columns), chunk.len, &mut keys));
        sort_by_bits(&mut keys, packing.bits, |&key| key, guard)?;
        keys.dedup();
        return Ok(Rows { len: keys.len(), columns: packing.unpack(&keys, |&key| key), spans: None });
    }
    let mut all = chunks();
    let mut rows = all.next().map_or_else(Cow::default, Cow::Borrowed);
    all.for_each(|chunk| rows.to_mut().append(chunk));
    sort_by_position(&rows, &select(&rows, columns), timed, &packing, guard)
}

/// Whether `rows` are what [`normalize`] would make of them with their columns taken in this order.
pub(crate) fn is_normal(rows: &Rows, columns: &[usize]) -> bool {
    match (&select(rows, columns)[..], &rows.spans) {
        (&[a, b], None) => a.iter().zip(b).is_sorted_by(|earlier, later| earlier < later),
        (columns, spans) => (1..rows.len).all(|row| match compare(columns, row - 1, row) {
            Ordering::Equal => spans.as_ref().is_some_and(|spans| spans[row - 1].to < spans[row].from),
            order => order.is_lt(),
        }),
    }
}

pub(crate) fn select<'a>(rows: &'a Rows, columns: &[usize]) -> Columns<'a> {
    columns.iter().map(|&column| &rows.columns[column][..]).collect()
}

#[inline]
pub(crate) fn compare(columns: &[&[Code]], a: usize, b: usize) -> Ordering {
    columns.iter().map(|column| column[a].cmp(&column[b])).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// For rows that one word cannot hold: sorts by the columns that fit, then each tie by the rest and by time.
fn sort_by_position(rows: &Rows, columns: &[&[Code]], timed: bool, packing: &Packing, guard: &Guard) -> Result<Rows> {
    let mut keys = Vec::with_capacity(rows.len);
    packing.pack(columns, rows.len, &mut keys);
    let mut order: Vec<(u64, u32)> = keys.into_iter().zip(0..).collect();
    sort_by_bits(&mut order, packing.bits, |&(key, _)| key, guard)?;
    let rest = &columns[packing.fields.len()..];
    let by_rest = |a: &(u64, u32), b: &(u64, u32)| compare(rest, a.1 as usize, b.1 as usize);
    if !rest.is_empty() {
        order.chunk_by_mut(|a, b| a.0 == b.0).for_each(|tie| tie.sort_unstable_by(by_rest));
    }
    guard.check(0)?;
    let mut spans = timed.then(|| Vec::from_iter(order.iter().map(|entry| rows.span(entry.1 as usize))));
    let (mut kept, mut start) = (0, 0);
    while let Some(&entry) = order.get(start) {
        let len =
            order[start..].iter().take_while(|other| other.0 == entry.0 && by_rest(other, &entry).is_eq()).count();
        let end = spans.as_mut().map_or(kept + 1, |spans| coalesce(spans, start..start + len, kept));
        order[kept..end].fill(entry);
        (kept, start) = (end, start + len);
    }
    order.truncate(kept);
    spans.iter_mut().for_each(|spans| spans.truncate(kept));
    let mut columns = packing.unpack(&order, |entry| entry.0);
    columns.extend(rest.iter().map(|column| order.iter().map(|entry| column[entry.1 as usize]).collect()));
    Ok(Rows { len: kept, columns, spans })
}

/// Moves the maximal intervals of `run` to `to`, which is no later, and returns where they end.
#[inline]
fn coalesce(spans: &mut [Interval], run: std::ops::Range<usize>, mut to: usize) -> usize {
    spans[run.clone()].sort_unstable_by_key(|span| span.from);
    spans[to] = spans[run.start];
    for at in run.skip(1) {
        if spans[at].from <= spans[to].to {
            spans[to].to = spans[to].to.max(spans[at].to);
        } else {
            to += 1;
            spans[to] = spans[at];
        }
    }
    to + 1
}

/// How the leading columns share one word, the first in its highest bits.
struct Packing {
    /// For each column that fits, its least code and its width in bits.
    fields: smallvec::SmallVec<[(Code, u32); 4]>,
    bits: u32,
}

impl Packing {
    fn new(ranges: impl Iterator<Item = (Code, Code)>) -> Self {
        let mut packing = Self { fields: smallvec::SmallVec::new(), bits: 0 };
        for (low, high) in ranges {
            let width = Code::BITS - (high - low).leading_zeros();
            if packing.bits + width > u64::BITS {
                break;
            }
            packing.bits += width;
            packing.fields.push((low, width));
        }
        packing
    }

    fn pack(&self, columns: &[&[Code]], len: usize, keys: &mut Vec<u64>) {
        let start = keys.len();
        keys.resize(start + len, 0);
        for (column, &(low, width)) in columns.iter().zip(&self.fields) {
            keys[start..].iter_mut().zip(*column).for_each(|(key, code)| *key = *key << width | u64::from(code - low));
        }
    }

    fn unpack<T>(&self, items: &[T], key: impl Fn(&T) -> u64) -> Vec<Vec<Code>> {
        let mut below = self.bits;
        let unpack = |&(low, width): &(Code, u32)| {
            below -= width;
            let (shift, mask) = (below.min(63), (1u64 << width) - 1);
            items.iter().map(|item| (key(item) >> shift & mask) as Code + low).collect()
        };
        self.fields.iter().map(unpack).collect()
    }
}

/// Sorts by a key of `bits` bits.
fn sort_by_bits<T: Copy + Default + Send>(
    items: &mut Vec<T>,
    bits: u32,
    key: impl Fn(&T) -> u64 + Sync,
    guard: &Guard,
) -> Result<()> {
    let sort = |items: &mut [T]| match items.len() {
        _ if items.is_sorted_by_key(&key) => {}
        ..RADIX_FROM => items.sort_unstable_by_key(&key),
        _ => radsort::sort_by_key(items, &key),
    };
    if items.len() < BUCKETS_FROM || items.is_sorted_by_key(&key) {
        sort(items);
        return Ok(());
    }
    // Whole bytes are left below the bucket's bits, since the sort of a bucket goes byte by byte.
    let shift = bits.saturating_sub(4) / 8 * 8;
    let mut starts = vec![0; (1 << (bits - shift)) + 1];
    items.iter().for_each(|item| starts[(key(item) >> shift) as usize + 1] += 1);
    let sizes = starts[1..].to_vec();
    (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
    let mut dealt = vec![T::default(); items.len()];
    for item in items.iter() {
        let next = &mut starts[(key(item) >> shift) as usize];
        dealt[*next] = *item;
        *next += 1;
    }
    *items = dealt;
    let mut rest = &mut items[..];
    let buckets = sizes.into_iter().filter(|&size| size > 0).filter_map(|size| rest.split_off_mut(..size)).collect();
    parallel::map(guard.threads.get(), buckets, |bucket| {
        sort(bucket);
        guard.check(0)
    })
    .map(drop)
}
