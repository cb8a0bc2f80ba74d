//! An index on finished rows: for each key, one run of rows.

mod directory;
mod overlap;
mod spread;

use std::hint::black_box;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;
use whilom_core::{Code, Interval, Rows};

use super::code_set::{Bitmap, Set, words_between};
use super::key_table::KeyTable;
use super::{NONE, borrowed, bounds, gather};
use crate::tuning::Tuning;
use directory::{Directory, run};
use overlap::LatestEnds;

/// The index that a join wants on a relation. Columns that it does not name are projected away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct IndexSpec {
    /// The columns that it has values for, ascending.
    pub keys: SmallVec<[usize; 4]>,
    /// The columns that it wants values of.
    pub values: SmallVec<[usize; 4]>,
    /// Whether it wants validity.
    pub timed: bool,
    /// Columns, each with the code that a row must have there. Only an index on a growing relation has any.
    pub constants: SmallVec<[(usize, Code); 2]>,
}

impl IndexSpec {
    /// With validity, and no constants.
    pub fn new(keys: impl IntoIterator<Item = usize>, values: impl IntoIterator<Item = usize>) -> Self {
        let (keys, values) = (keys.into_iter().collect(), values.into_iter().collect());
        Self { keys, values, timed: true, constants: SmallVec::new() }
    }

    /// The keys, then the values.
    pub fn columns(&self) -> SmallVec<[usize; 4]> {
        self.keys.iter().chain(&self.values).copied().collect()
    }
}

/// Distinct, coalesced rows, sorted so that those of one key are consecutive. Such rows are a *group*.
///
/// On the first column of `(1, 5)`, `(1, 6)` and `(4, 5)`, the values are `[5, 6, 5]`. Key 1 leads to the run `0..2` of
/// those, and key 4 to `2..3`. A group is sorted by its values, except that a long timed one is sorted by start.
#[derive(Clone)]
pub(crate) struct Index {
    directory: Directory,
    /// Group `g` is the rows `starts[g]..starts[g + 1]`.
    starts: Vec<u32>,
    /// How many groups have rows, or were asked for.
    keys: usize,
    /// The values are its last columns. The columns before them may be there or not.
    rows: Arc<Rows>,
    width: usize,
    latest_ends: LatestEnds,
    /// Made when first wanted. An index that grows does without.
    bitmaps: OnceLock<Bitmaps>,
    identity: OnceLock<Arc<()>>,
    tuning: &'static Tuning,
}

/// The dense groups of an index with one timeless value, and the range of all its values.
#[derive(Clone, Default)]
pub(crate) struct Bitmaps {
    /// For each group a position in `dense`, or [`NONE`]. Empty if no group is dense.
    of_group: Vec<u32>,
    dense: Vec<Bitmap>,
    pub range: Option<(Code, Code)>,
}

impl Index {
    /// Indexes normalized rows by their first `key_width` columns.
    pub fn new(mut rows: Arc<Rows>, key_width: usize, tuning: &'static Tuning) -> Self {
        let (directory, starts, count) = Directory::new(&borrowed(&rows.columns[..key_width]), rows.len, tuning);
        let width = rows.columns.len() - key_width;
        if let Some(own) = Arc::get_mut(&mut rows) {
            own.columns.drain(..key_width);
        }
        let (latest_ends, bitmaps, identity) = (LatestEnds::new(tuning), OnceLock::new(), OnceLock::new());
        let mut index = Self { directory, starts, keys: count, rows, width, latest_ends, bitmaps, identity, tuning };
        index.order_by_start(0);
        index
    }

    /// An index with no keys yet, to [`Index::extend`].
    pub fn empty(width: usize, tuning: &'static Tuning) -> Self {
        let (directory, rows) = (Directory::Hashed(KeyTable::new(tuning)), Arc::new(Rows::new(width, false)));
        let (latest_ends, bitmaps) = (LatestEnds::new(tuning), OnceLock::from(Bitmaps::default()));
        Self {
            directory,
            starts: vec![0],
            keys: 0,
            rows,
            width,
            latest_ends,
            bitmaps,
            identity: OnceLock::new(),
            tuning,
        }
    }

    /// Tells it from every other index, for as long as it lives. A group keeps its number and its rows for that long.
    pub fn identity(&self) -> Weak<()> {
        Arc::downgrade(self.identity.get_or_init(Arc::default))
    }

    /// Adds a group for each of `keys`, from the rows of `found` that start with it. Both are normalized, and
    /// the keys are new.
    pub fn extend(&mut self, keys: &Rows, found: &Rows) {
        let Directory::Hashed(table) = &mut self.directory else { unreachable!("only an empty index is extended") };
        let key_columns = borrowed(&keys.columns);
        let (first_group, before, mut row) = (self.starts.len() - 1, self.rows.len, 0);
        let (found_keys, mut taken) =
            (borrowed(&found.columns[..keys.columns.len().min(found.columns.len())]), Vec::new());
        table.insert_all(&key_columns, keys.len, |_| {});
        for key in 0..keys.len {
            while row < found.len {
                match found_keys.iter().map(|own| own[row]).cmp(key_columns.iter().map(|own| own[key])) {
                    std::cmp::Ordering::Less => {}
                    std::cmp::Ordering::Equal => taken.push(row as u32),
                    std::cmp::Ordering::Greater => break,
                }
                row += 1;
            }
            self.starts.push((before + taken.len()) as u32);
        }
        let rows = Arc::make_mut(&mut self.rows);
        for (own, column) in rows.columns.iter_mut().zip(found.columns.iter().skip(keys.columns.len())) {
            own.extend(gather(column, &taken));
        }
        let spans = taken.iter().map(|&row| found.span(row as usize));
        if rows.spans.is_some() || spans.clone().any(|span| span != Interval::ALWAYS) {
            rows.spans_mut().extend(spans);
        }
        rows.len += taken.len();
        self.keys += keys.len;
        self.order_by_start(first_group);
    }

    /// Sorts the long groups from `first_group` on by start, so that a search for an interval can skip.
    fn order_by_start(&mut self, first_group: usize) {
        let (short_run, mut has_long_group) = (self.latest_ends.short_run, false);
        for group in first_group..self.starts.len() - 1 {
            let run = self.run(group as u32);
            let Some(spans) = &self.rows.spans else { return };
            has_long_group |= run.len() > short_run;
            if run.len() <= short_run || spans[run.clone()].is_sorted_by_key(|span| span.from) {
                continue;
            }
            let mut order: Vec<(Interval, usize)> = spans[run.clone()].iter().copied().zip(run.clone()).collect();
            order.sort_unstable_by_key(|(span, _)| span.from);
            let rows = Arc::make_mut(&mut self.rows);
            rows.spans_mut()[run.clone()].iter_mut().zip(&order).for_each(|(slot, (span, _))| *slot = *span);
            for column in rows.columns.iter_mut().rev().take(self.width) {
                let codes: Vec<Code> = order.iter().map(|&(_, row)| column[row]).collect();
                column[run.clone()].copy_from_slice(&codes);
            }
        }
        if let Some(spans) = self.rows.spans.as_ref().filter(|_| has_long_group) {
            self.tuning.note("index with long timed groups");
            self.latest_ends.catch_up(spans);
        }
    }

    /// The group of each row's key, or [`NONE`]. A group may be empty.
    pub fn groups(&self, keys: &[&[Code]], len: usize) -> Vec<u32> {
        self.directory.groups(keys, len)
    }

    /// A group's rows.
    #[inline]
    pub fn run(&self, group: u32) -> Range<usize> {
        run(&self.starts, group)
    }

    /// Prefetches the first few cache lines of each group's intervals.
    pub fn prefetch(&self, groups: &[u32]) {
        let Some(spans) = self.rows.spans.as_ref().filter(|_| groups.len() >= self.tuning.prefetch_groups_from) else {
            return;
        };
        let runs: Vec<Range<usize>> = groups.iter().map(|&group| self.run(group)).collect();
        for offset in [0, 4, 8, 12, 16] {
            black_box(
                runs.iter()
                    .filter_map(|run| spans.get(run.end.min(run.start + offset)))
                    .fold(0, |all, span| all ^ span.to.0),
            );
        }
    }

    /// Visits the rows of `run` that hold at some instant of `span`, with their intervals.
    #[inline(always)]
    pub fn overlapping(&self, run: Range<usize>, span: Interval, mut visit: impl FnMut(usize, Interval)) {
        match &self.rows.spans {
            Some(spans) => self.latest_ends.search(
                spans,
                run,
                span,
                #[inline(always)]
                |row| visit(row, spans[row]),
            ),
            None => run.filter(|_| !span.is_empty()).for_each(|row| visit(row, Interval::ALWAYS)),
        }
    }

    pub fn values(&self) -> &[Vec<Code>] {
        &self.rows.columns[self.rows.columns.len() - self.width..]
    }

    pub fn is_timed(&self) -> bool {
        self.rows.spans.is_some()
    }

    /// The mean size of a group.
    pub fn fan_out(&self) -> f64 {
        self.rows.len as f64 / self.keys.max(1) as f64
    }

    /// What it holds beyond rows that it shares with a relation.
    pub fn bytes(&self) -> usize {
        self.directory.bytes()
            + 4 * self.starts.len()
            + if Arc::strong_count(&self.rows) == 1 { self.rows.bytes() } else { 0 }
    }

    /// For an index with one timeless value.
    pub fn bitmaps(&self) -> &Bitmaps {
        self.bitmaps.get_or_init(|| {
            let (values, bitmap_from) = (&self.values()[0][..], self.tuning.bitmap_from);
            let mut bitmaps = Bitmaps { range: Some(bounds([values])), ..Bitmaps::default() };
            let mut spare = self.tuning.sparse_bitmap_words.min(8 * values.len());
            for group in 0..self.starts.len() - 1 {
                let codes @ &[low, .., high] = &values[self.run(group as u32)] else { continue };
                let waste = words_between(low, high).saturating_sub(codes.len());
                if codes.len() >= bitmap_from && waste <= spare {
                    spare -= waste;
                    self.tuning.note("index with bitmaps");
                    let mut bitmap = Bitmap::covering(low, high);
                    codes.iter().for_each(|&code| _ = bitmap.insert(code));
                    bitmaps.of_group.resize(self.starts.len(), NONE);
                    bitmaps.of_group[group] = bitmaps.dense.len() as u32;
                    bitmaps.dense.push(bitmap);
                }
            }
            bitmaps
        })
    }

    /// The values of each group, for an index with one timeless value.
    pub fn sets(&self, groups: &[u32]) -> Vec<Set<'_>> {
        let (values, bitmaps, bitmap_from) = (&self.values()[0], self.bitmaps(), self.tuning.bitmap_from);
        // The runs and their first codes are read in loops of their own, so that their cache misses overlap.
        let runs: Vec<Range<usize>> = groups.iter().map(|&group| self.run(group)).collect();
        let at = |row: usize| values.get(row).unwrap_or(&0);
        black_box(runs.iter().fold(0, |all, run| all ^ at(run.start) ^ at(run.end.min(run.start + 16))));
        let set = |(run, &group): (Range<usize>, &u32)| {
            let at = if run.len() >= bitmap_from { bitmaps.of_group.get(group as usize) } else { None };
            Set::Sorted(&values[run], at.and_then(|&at| bitmaps.dense.get(at as usize)))
        };
        runs.into_iter().zip(groups).map(set).collect()
    }
}
