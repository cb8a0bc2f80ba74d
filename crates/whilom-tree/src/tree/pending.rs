//! A writer's changes that have not reached its tree yet.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::ops::Bound;

use whilom_core::{Guard, Result, parallel};

use super::entries::{Entries, Entry, Op, append};
use super::{NodeSizes, Tree};
use crate::bytes::Bytes;

/// Below this many bytes of changes, sorting them is not worth a thread.
const PARALLEL_BYTES: usize = 1 << 20;

/// About what an entry costs in a `BTreeMap`, beyond its bytes.
const MAP_ENTRY_BYTES: usize = 150;

/// A writer's changes, until they are flushed into a tree.
///
/// The caller divides its keys into numbered ranges, such as one for each index. A write only appends to its range. A
/// range is sorted when a cursor reads it, and most are never read before the flush.
#[derive(Default)]
pub struct Pending {
    /// Ranges are numbered in the order of their keys.
    ranges: BTreeMap<u64, RefCell<Changes>>,
    footprint: usize,
    /// The blocks that flushes have left unused.
    pub freed: Vec<u64>,
    /// About how much memory the flushed changes fill, packed into leaves.
    pub flushed_bytes: usize,
}

/// The changes to one range of keys.
#[derive(Default)]
pub struct Changes {
    /// For each key, its operation and the bytes of its whole entry.
    sorted: BTreeMap<Bytes, (Op, Bytes)>,
    /// Later than `sorted`, in the order made.
    log: Entries,
    /// The size of all that was ever in `log`.
    bytes: usize,
    /// Whether `log` was found to be out of order.
    is_unordered: bool,
    /// How many deletes cursors have come to.
    deletes_passed: usize,
}

/// An entry copied out of [`Changes`].
pub struct Change {
    pub bytes: Bytes,
    pub key_len: usize,
    pub op: Op,
}

impl Changes {
    /// The first change from a key on.
    pub(super) fn first(&mut self, from: Bound<&[u8]>) -> Option<Change> {
        for entry in self.log.iter() {
            match self.sorted.entry(entry.key().into()) {
                Vacant(place) => drop(place.insert((entry.op, entry.bytes.into()))),
                Occupied(mut place) => match place.get().0.then(entry.op) {
                    Some(op) => drop(place.insert((op, entry.bytes.into()))),
                    None => drop(place.remove()),
                },
            }
        }
        self.log.clear();
        let (key, (op, bytes)) = self.sorted.range::<[u8], _>((from, Bound::Unbounded)).next()?;
        self.deletes_passed += usize::from(*op == Op::Delete);
        Some(Change { bytes: Bytes::from_slice(bytes), key_len: key.len(), op: *op })
    }

    fn in_order(&self) -> Vec<Entry<'_>> {
        let mut sorted =
            self.sorted.iter().map(|(key, (op, bytes))| Entry { bytes, key_len: key.len() as u32, op: *op }).peekable();
        let (order, are_distinct) = self.log.order_and_distinctness();
        let logged = order.into_iter().map(|at| self.log.get(at));
        // Comparing each key with the last would be a cache miss for each.
        if are_distinct && self.sorted.is_empty() {
            return logged.collect();
        }
        let mut all = Vec::with_capacity(self.sorted.len() + self.log.len());
        for entry in logged {
            all.extend(std::iter::from_fn(|| sorted.next_if(|earlier| earlier.key() <= entry.key())));
            append(&mut all, entry);
        }
        all.extend(sorted);
        all
    }
}

impl Pending {
    /// Adds a change to a range. The two functions append its key and its value.
    #[inline]
    pub fn push(&mut self, range: u64, op: Op, key: impl FnOnce(&mut Vec<u8>), value: impl FnOnce(&mut Vec<u8>)) {
        let changes = self.ranges.entry(range).or_default().get_mut();
        let before = changes.log.footprint();
        changes.log.push(op, key, value);
        let added = changes.log.footprint() - before;
        changes.bytes += added;
        self.footprint += added + if changes.sorted.is_empty() { 0 } else { MAP_ENTRY_BYTES };
    }

    /// The changes to a range, if it has any.
    pub fn range(&self, range: u64) -> Option<&RefCell<Changes>> {
        self.ranges.get(&range)
    }

    /// About how much memory the changes fill.
    pub fn footprint(&self) -> usize {
        self.footprint
    }

    /// How many deletes cursors have come to since the last flush, each of which cost them a step.
    pub fn deletes_passed(&self) -> usize {
        self.ranges.values().map(|changes| changes.borrow().deletes_passed).sum()
    }

    /// Takes every change, none of which may have been read, and visits its key and value.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], &[u8])) {
        for changes in std::mem::take(&mut self.ranges).into_values().map(RefCell::into_inner) {
            changes.log.iter().for_each(|entry| visit(entry.key(), entry.value()));
        }
        self.footprint = 0;
    }

    /// Moves the changes into `tree`.
    pub fn flush(&mut self, tree: &mut Tree, sizes: NodeSizes, guard: &Guard) -> Result<()> {
        let ranges: Vec<_> = std::mem::take(&mut self.ranges).into_values().map(RefCell::into_inner).collect();
        self.flushed_bytes += ranges.iter().map(|changes| changes.bytes).sum::<usize>() / 2;
        if std::mem::take(&mut self.footprint) < PARALLEL_BYTES {
            let batch: Vec<_> = ranges.iter().flat_map(Changes::in_order).collect();
            return if batch.is_empty() { Ok(()) } else { tree.apply(&batch, &mut self.freed, sizes, guard) };
        }
        // One large range for each thread is sorted at a time, and the next ones reuse their memory.
        let (threads, mut ranges) = (guard.threads.get(), ranges.into_iter().peekable());
        while ranges.peek().is_some() {
            let mut some = Vec::<Changes>::new();
            while some.iter().filter(|changes| changes.bytes >= PARALLEL_BYTES).count() < threads
                && let Some(changes) = ranges.next()
            {
                some.push(changes);
            }
            let sort = |at: usize| guard.check(0).map(|()| some[at].in_order());
            let batches = parallel::map(threads, (0..some.len()).collect(), sort)?;
            batches.into_iter().try_for_each(|batch| tree.apply(&batch, &mut self.freed, sizes, guard))?;
        }
        Ok(())
    }

    /// Moves into `tree` each range that has `least_bytes` of changes, all made in order of key.
    ///
    /// Its later changes will likely follow those, so no leaf is packed twice, and they take the same memory.
    pub fn flush_ordered(
        &mut self,
        least_bytes: usize,
        tree: &mut Tree,
        sizes: NodeSizes,
        guard: &Guard,
    ) -> Result<()> {
        for changes in self.ranges.values_mut().map(RefCell::get_mut) {
            let is_due = changes.bytes >= least_bytes && changes.sorted.is_empty() && !changes.is_unordered;
            changes.is_unordered |= is_due && !changes.log.is_ascending();
            if is_due && !changes.is_unordered && !changes.log.is_empty() {
                tree.apply(&changes.log.list(), &mut self.freed, sizes, guard)?;
                self.footprint -= changes.log.footprint();
                self.flushed_bytes += std::mem::take(&mut changes.bytes) / 2;
                changes.log.clear();
            }
        }
        Ok(())
    }
}
