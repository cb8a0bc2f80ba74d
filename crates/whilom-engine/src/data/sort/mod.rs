//! Puts rows in their normal form: sorted, distinct, and with each tuple's intervals coalesced.

mod partition;
mod pieces;
mod radix;

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::{Code, Interval, Result, Rows, parallel};

use super::{Columns, Env, batches, borrowed, bounds, select};
use crate::tuning::Tuning;
use partition::{Bucket, buckets, close_up, partition};
pub(crate) use pieces::sort_by;
pub(crate) use radix::sort_by_key;

/// [`normalize`], without a copy where the rows are in that form already.
pub(crate) fn sorted(chunks: &[Arc<Rows>], columns: &[usize], keep_time: bool, env: Env) -> Result<Arc<Rows>> {
    let keeps_all =
        |rows: &Rows| columns.iter().copied().eq(0..rows.columns.len()) && (keep_time || rows.spans.is_none());
    match chunks {
        [only] if keeps_all(only) && is_normal(only, columns) => Ok(only.clone()),
        _ => normalize(chunks, columns, keep_time, env).map(Arc::new),
    }
}

/// Normalizes rows with all their columns and their validity. There must be a chunk, to tell how many columns.
pub(crate) fn normalize_all<R: Borrow<Rows>>(chunks: &[R], env: Env) -> Result<Rows> {
    normalize(chunks, &Vec::from_iter(0..chunks[0].borrow().columns.len()), true, env)
}

/// Projects `chunks` onto `columns`, in that order, and normalizes them. Validity is dropped unless `keep_time`.
pub(crate) fn normalize<R: Borrow<Rows>>(chunks: &[R], columns: &[usize], keep_time: bool, env: Env) -> Result<Rows> {
    let chunks: SmallVec<[&Rows; 4]> = chunks.iter().map(Borrow::borrow).collect();
    let len: usize = chunks.iter().map(|chunk| chunk.len).sum();
    let timed = keep_time && chunks.iter().any(|chunk| chunk.spans.is_some());
    let row_bytes = columns.len() * size_of::<Code>() + usize::from(timed) * size_of::<Interval>();
    let Env { guard, tuning } = env;
    guard.check(0)?;
    let packing = Packing::new(columns.iter().map(|&c| bounds(chunks.iter().map(|chunk| &chunk.columns[c][..]))));
    if len < tuning.buckets_from || packing.bits == 0 {
        let _scratch = guard.charge(len * (2 * row_bytes + 32))?;
        return sort_at_once(&chunks, columns, timed, &packing, env);
    }
    let _result = guard.charge(len * row_bytes)?;
    if !timed && let Some(rows) = without_repeats(&chunks, columns, &packing, tuning) {
        tuning.note("rows in order already");
        return Ok(rows);
    }
    tuning.note("sort in buckets");
    let (mut rows, sizes) = partition(&chunks, columns, timed, &packing, env)?;
    let kept = parallel::map(guard.threads.get(), buckets(&mut rows, &sizes), |bucket| sort_bucket(bucket, env))?;
    close_up(&mut rows, &sizes, &kept);
    Ok(rows)
}

/// The distinct rows, if they come in order. That is so of the keys of a request, and of a prefix of sorted rows.
fn without_repeats(chunks: &[&Rows], columns: &[usize], packing: &Packing, tuning: &Tuning) -> Option<Rows> {
    if packing.fields.len() < columns.len() {
        return None;
    }
    // Each batch of keys starts with the last key of the one before.
    let each_batch = |visit: &mut dyn FnMut(&mut Vec<u64>, usize) -> bool| {
        let mut keys = Vec::with_capacity(tuning.batch_rows + 1);
        let mut all =
            chunks.iter().flat_map(|&rows| batches(0..rows.len, tuning.batch_rows).map(move |own| (rows, own)));
        all.all(|(rows, range)| {
            keys.drain(..keys.len().saturating_sub(1));
            let (old, batch) = (keys.len(), columns.iter().map(|&column| &rows.columns[column][range.clone()]));
            packing.pack(&Columns::from_iter(batch), range.len(), &mut keys);
            visit(&mut keys, old)
        })
    };
    let mut len = 0;
    let is_in_order = each_batch(&mut |keys, old| {
        len += 1 - old + keys.windows(2).filter(|pair| pair[0] != pair[1]).count();
        keys.is_sorted()
    });
    is_in_order.then(|| {
        let mut distinct = Vec::from_iter(columns.iter().map(|_| Vec::with_capacity(len)));
        each_batch(&mut |keys, old| {
            keys.dedup();
            distinct.iter_mut().zip(packing.unpack(&keys[old..], |&key| key)).for_each(|(own, more)| own.extend(more));
            true
        });
        Rows { len, columns: distinct, spans: None }
    })
}

/// Normalizes the rows where they are, and returns how many are left.
fn sort_bucket(Bucket { len, mut columns, spans }: Bucket, env: Env) -> Result<usize> {
    if is_in_order(&borrowed(&columns), spans.as_deref(), len) {
        return Ok(len);
    }
    let codes = columns.iter().map(|column| column.to_vec()).collect();
    let copy = Rows { len, columns: codes, spans: spans.as_deref().map(<[_]>::to_vec) };
    let _copy = env.guard.charge(copy.bytes())?;
    // A bucket's keys share their leading bits, so one that is still large is partitioned again by the next bits.
    let sorted = normalize_all(&[copy], env)?;
    columns.iter_mut().zip(&sorted.columns).for_each(|(own, sorted)| own[..sorted.len()].copy_from_slice(sorted));
    spans.into_iter().zip(&sorted.spans).for_each(|(own, sorted)| own[..sorted.len()].copy_from_slice(sorted));
    Ok(sorted.len)
}

fn sort_at_once(chunks: &[&Rows], columns: &[usize], timed: bool, packing: &Packing, env: Env) -> Result<Rows> {
    if !timed && packing.fields.len() == columns.len() {
        let mut keys = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len).sum());
        chunks.iter().for_each(|chunk| packing.pack(&select(chunk, columns), chunk.len, &mut keys));
        radix::sort_distinct(&mut keys, packing.bits, env.tuning);
        return Ok(Rows { len: keys.len(), columns: packing.unpack(&keys, |&key| key), spans: None });
    }
    let mut all = chunks.iter().copied();
    let mut rows = all.next().map_or_else(Cow::default, Cow::Borrowed);
    all.for_each(|chunk| rows.to_mut().append(chunk));
    sort_by_position(&rows, &select(&rows, columns), timed, packing, env)
}

/// Whether `rows` are what [`normalize`] would make of them with their columns taken in this order.
pub(crate) fn is_normal(rows: &Rows, columns: &[usize]) -> bool {
    is_in_order(&select(rows, columns), rows.spans.as_deref(), rows.len)
}

fn is_in_order(columns: &[&[Code]], spans: Option<&[Interval]>, len: usize) -> bool {
    match (columns, spans) {
        (&[a, b], None) => a.iter().zip(b).map(|(&a, &b)| u64::from(a) << 32 | u64::from(b)).is_sorted_by(|a, b| a < b),
        _ => (1..len).all(|row| match compare(columns, row - 1, row) {
            Ordering::Equal => spans.is_some_and(|spans| spans[row - 1].to < spans[row].from),
            order => order.is_lt(),
        }),
    }
}

#[inline]
pub(crate) fn compare(columns: &[&[Code]], a: usize, b: usize) -> Ordering {
    columns.iter().map(|column| column[a].cmp(&column[b])).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// For rows that one word cannot hold: sorts by the columns that fit, then each tie by the rest and by time.
fn sort_by_position(rows: &Rows, columns: &[&[Code]], timed: bool, packing: &Packing, env: Env) -> Result<Rows> {
    let mut keys = Vec::with_capacity(rows.len);
    packing.pack(columns, rows.len, &mut keys);
    let mut order: Vec<(u64, u32)> = keys.into_iter().zip(0..).collect();
    sort_by_key(&mut order, &|&(key, _)| key, packing.bits, env.tuning);
    let rest = &columns[packing.fields.len()..];
    let by_rest = |a: &(u64, u32), b: &(u64, u32)| compare(rest, a.1 as usize, b.1 as usize);
    if !rest.is_empty() {
        order.chunk_by_mut(|a, b| a.0 == b.0).try_for_each(|tie| sort_by(tie, &by_rest, env))?;
    }
    let mut spans = timed.then(|| Vec::from_iter(order.iter().map(|entry| rows.span(entry.1 as usize))));
    let (mut kept, mut start) = (0, 0);
    while let Some(&entry) = order.get(start) {
        let len =
            order[start..].iter().take_while(|other| other.0 == entry.0 && by_rest(other, &entry).is_eq()).count();
        let mut end = kept + 1;
        if let Some(spans) = &mut spans {
            sort_by(&mut spans[start..start + len], &|a: &Interval, b| a.from.cmp(&b.from), env)?;
            end = coalesce(spans, start..start + len, kept);
        }
        order[kept..end].fill(entry);
        (kept, start) = (end, start + len);
    }
    order.truncate(kept);
    spans.iter_mut().for_each(|spans| spans.truncate(kept));
    let mut columns = packing.unpack(&order, |entry| entry.0);
    columns.extend(rest.iter().map(|column| order.iter().map(|entry| column[entry.1 as usize]).collect()));
    Ok(Rows { len: kept, columns, spans })
}

/// Merges the intervals of `run`, which are in order of start, writes the result from position `to` on, and returns
/// where it ends. `to` must not lie after the start of `run`.
#[inline]
fn coalesce(spans: &mut [Interval], run: std::ops::Range<usize>, mut to: usize) -> usize {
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
    fields: SmallVec<[(Code, u32); 4]>,
    bits: u32,
}

impl Packing {
    fn new(ranges: impl Iterator<Item = (Code, Code)>) -> Self {
        let mut packing = Self { fields: SmallVec::new(), bits: 0 };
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

    /// The packing of the fewest leading columns that have `bits` bits together.
    fn leading(&self, bits: u32) -> Self {
        let mut leading = Self { fields: SmallVec::new(), bits: 0 };
        for &field in &self.fields {
            if leading.bits < bits {
                leading.fields.push(field);
                leading.bits += field.1;
            }
        }
        leading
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
