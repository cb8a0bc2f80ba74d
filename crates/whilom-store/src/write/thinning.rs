//! Taking instants again and again from a statement that has many intervals.
//!
//! A version holds its whole validity, so writing one for each of a script's facts would cost the square of their number.
//! Such a statement is *thinned* in memory instead. Its timelines follow each loss, as they have an entry for each
//! interval. Its version and its live entries fall behind, and are *settled* before anything reads them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use whilom_core::{Interval, Result, Time, Validity};
use whilom_tree::Op;
use whilom_tree::bytes::Bytes;

use super::Writer;
use crate::layout::Version;
use crate::table::HotKeys;

/// A statement with fewer intervals is simply written again.
const MANY_INTERVALS: usize = if cfg!(test) { 2 } else { 16 };

/// About what an interval fills, in a version and in a map.
const INTERVAL_BYTES: usize = 56;

/// The statements that are being thinned.
#[derive(Default)]
pub(super) struct Thinned {
    by_id: HashMap<u64, Statement>,
    tuples: HashSet<Bytes>,
    pub bytes: usize,
}

struct Statement {
    place: usize,
    /// Its version as last written, which was in this transaction.
    written: Version,
    /// The end of each interval that it has now, by start.
    ends: BTreeMap<Time, Time>,
    hot: HotKeys,
}

impl Thinned {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn tuple_of(&self, id: u64) -> Option<&Bytes> {
        self.by_id.get(&id).map(|own| &own.written.tuple)
    }

    pub fn has_tuple(&self, tuple: &[u8]) -> bool {
        self.tuples.contains(tuple)
    }
}

impl Writer<'_> {
    #[cfg(all(test, feature = "files"))]
    pub(crate) fn is_thinning(&self) -> bool {
        !self.thinned.is_empty()
    }

    /// Takes instants from a live statement that is not being thinned. If it has many intervals, it then is.
    pub(super) fn start_thinning(&mut self, place: usize, old: Version, lost: &Validity) -> Result<()> {
        let (id, has_many) = (old.id, old.valid.intervals().len() >= MANY_INTERVALS);
        self.subtract(place, old, lost)?;
        let written = if has_many { self.lookup().versions(0).get(id, self.head.tx)? } else { None };
        if let Some(written) = written {
            let ends = BTreeMap::from_iter(written.valid.intervals().iter().map(|span| (span.from, span.to)));
            let hot = self.hot_keys(place, &written.tuple)?;
            self.guard.check(ends.len())?;
            self.thinned.bytes += ends.len() * INTERVAL_BYTES;
            self.thinned.tuples.insert(written.tuple.clone());
            self.thinned.by_id.insert(id, Statement { place, written, ends, hot });
        }
        Ok(())
    }

    /// Takes instants from any live statement.
    pub(super) fn thin(&mut self, place: usize, id: u64, lost: &Validity) -> Result<()> {
        if let (Some(own), &[lost]) = (self.thinned.by_id.get_mut(&id), lost.intervals()) {
            let touched = own.ends.range(..lost.to).rev().take_while(|(_, to)| **to > lost.from);
            let touched = Vec::from_iter(touched.map(|(&from, &to)| Interval::new(from, to)));
            let rest = Vec::from_iter(touched.iter().flat_map(|span| span.gaps([lost].into_iter())));
            // A statement that ends is more than a change of its intervals.
            if touched.len() < own.ends.len() + rest.len() {
                touched.iter().for_each(|span| _ = own.ends.remove(&span.from));
                own.ends.extend(rest.iter().map(|span| (span.from, span.to)));
                let table = self.relations[place].schema.table();
                for (op, spans) in [(Op::Delete, &touched), (Op::Insert, &rest)] {
                    table.index_intervals(&mut self.pending, op, &own.written, spans);
                    table.index_hot(&mut self.pending, op, &own.written, spans, own.hot);
                }
                self.thinned.bytes += INTERVAL_BYTES;
                return self.step();
            }
        }
        if self.thinned.by_id.contains_key(&id) {
            self.settle();
        }
        self.start_thinning(place, self.live(id)?, lost)
    }

    /// Writes the versions of the statements that are being thinned.
    #[inline]
    pub(super) fn settle(&mut self) {
        if self.thinned.is_empty() {
            return;
        }
        for Statement { place, mut written, ends, .. } in std::mem::take(&mut self.thinned).by_id.into_values() {
            let table = self.relations[place].schema.table();
            table.index_columns(&mut self.pending, Op::Delete, &written);
            written.valid = ends.into_iter().map(|(from, to)| Interval::new(from, to)).collect();
            table.index_columns(&mut self.pending, Op::Insert, &written);
            table.record(&mut self.pending, Op::Put, &written);
        }
    }
}
