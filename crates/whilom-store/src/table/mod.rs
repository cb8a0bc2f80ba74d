//! The indexes of one relation's statements or beliefs, and keeping them.

mod find;

use whilom_core::{Interval, Result, Time};
use whilom_tree::bytes::Put;
use whilom_tree::{Op, Pending};

pub use self::find::{Finder, Held, Hit, was_live};
use crate::Tx;
use crate::layout::{
    BeliefSchema, HotColumns, KeySpace, Kind, Lookup, TableSchema, Version, cell, intervals, newest_first,
};

/// Up to this arity each column's index holds whole rows. Past it only the first does, or the file would grow with
/// the square of the arity.
const MAX_NARROW_ARITY: usize = 4;

/// One bit for each of a table's [`HotColumns`].
pub type HotKeys = u32;
pub const MAX_HOT_COLUMNS: usize = HotKeys::BITS as usize;

/// The indexes of one relation.
///
/// Each column leads two of them. The *live* index has the versions that are current, and the *past* index has those
/// that were replaced, by the transactions in which they were current. So `job(P, acme)` is one seek in the live index
/// of column 1, and as of an earlier transaction, one more in its past index. A relation with a key also has a
/// *timeline*: its live intervals, by key and valid time. So does a hot key, whose timeline has all of its live
/// intervals if it has any.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    pub number: u64,
    pub arity: usize,
    /// The columns by which it has a timeline.
    pub key: Option<&'a [usize]>,
    pub hot: &'a [HotColumns],
    /// The last transaction that replaced a version. A read as of this one or later can skip the past index.
    pub replaced_tx: Tx,
    pub holds_beliefs: bool,
}

impl TableSchema {
    pub fn table(&self) -> Table<'_> {
        let (arity, key) = (self.relation.arity(), self.relation.key.as_deref());
        Table { number: self.table, arity, key, hot: &self.hot, replaced_tx: self.replaced_tx, holds_beliefs: false }
    }
}

impl BeliefSchema {
    pub fn table(&self) -> Table<'static> {
        Table {
            number: self.table,
            arity: self.beliefs.arity,
            key: None,
            hot: &[],
            replaced_tx: 0,
            holds_beliefs: true,
        }
    }
}

impl Table<'_> {
    /// Whether some of its indexes hold only ids.
    pub fn is_wide(self) -> bool {
        self.arity > MAX_NARROW_ARITY
    }

    /// Whether a column's indexes hold whole rows, and not only ids.
    pub fn holds_rows(self, column: usize) -> bool {
        column == 0 || !self.is_wide()
    }

    /// Whether a column's indexes have the rows with this cell there. Wide relations tend to be sparse, so those that
    /// hold only ids leave out `null`.
    #[inline]
    fn indexes(self, column: usize, cell: &[u8]) -> bool {
        self.holds_rows(column) || !cell::is_null(cell)
    }

    /// The table under whose number its versions are kept. Statements share one range of ids.
    fn versions_table(self) -> u64 {
        if self.holds_beliefs { self.number } else { 0 }
    }

    /// Calls `visit` with the column of each index that has a tuple, and the tuple split before that column.
    #[inline]
    fn each_index(self, tuple: &[u8], mut visit: impl FnMut(usize, &[u8], &[u8], &[u8])) {
        let (mut start, mut cells) = (0, cell::each(tuple));
        for column in 0..self.arity.max(1) {
            let cell = cells.next().unwrap_or_default();
            if self.indexes(column, cell) {
                visit(column, &tuple[..start], cell, &tuple[start..]);
            }
            start += cell.len();
        }
    }

    /// Inserts a version into the live indexes and the key's timeline, or deletes it from them.
    #[inline]
    pub fn index_live(self, pending: &mut Pending, op: Op, version: &Version) {
        self.index_columns(pending, op, version);
        self.index_timeline(pending, op, version);
    }

    /// The same for the live indexes alone.
    #[inline]
    pub fn index_columns(self, pending: &mut Pending, op: Op, version: &Version) {
        let spans = version.valid.intervals();
        self.each_index(&version.tuple, |column, before, cell, onward| {
            let holds_rows = self.holds_rows(column);
            let fields = |out: &mut Vec<u8>| {
                out.bytes(if holds_rows { onward } else { cell });
                out.bytes(if holds_rows { before } else { &[] });
                intervals::put(out, intervals::hull(spans));
            };
            Kind::Live.of(self.number, column).write(pending, op, fields, version.id, |out| {
                out.varint(version.since);
                intervals::put_copy(out, if holds_rows { version.copy } else { 0 });
                intervals::put_lengths(out, if holds_rows { spans } else { &[] });
            });
        });
    }

    /// The same for the timeline alone, if there is one.
    #[inline]
    pub fn index_timeline(self, pending: &mut Pending, op: Op, version: &Version) {
        self.index_intervals(pending, op, version, version.valid.intervals());
    }

    /// The same for these intervals of it.
    #[inline]
    pub fn index_intervals(self, pending: &mut Pending, op: Op, version: &Version, spans: &[Interval]) {
        if let Some(key) = self.key {
            write_timeline(pending, op, (Kind::Timeline.of(self.number, 0), key), version, spans);
        }
    }

    /// The same in the timelines of some hot keys.
    #[inline]
    pub fn index_hot(self, pending: &mut Pending, op: Op, version: &Version, spans: &[Interval], keys: HotKeys) {
        for (at, hot) in self.hot.iter().enumerate().filter(|(at, _)| keys & 1 << at != 0) {
            write_timeline(pending, op, (self.hot_space(at), &hot.columns), version, spans);
        }
    }

    fn hot_space(self, at: usize) -> KeySpace {
        Kind::Timeline.of(self.number, at + 1)
    }

    /// Which of a tuple's keys are hot.
    pub fn hot_keys(self, lookup: Lookup, tuple: &[u8]) -> Result<HotKeys> {
        let mut keys = 0;
        for (at, hot) in self.hot.iter().enumerate().filter(|(_, hot)| hot.has_timelines()) {
            let (mut prefix, mut cursor) = (self.hot_space(at).key(&[]), lookup.cursor(self.hot_space(at)));
            cell::put_columns(&mut prefix, tuple, &hot.columns);
            cursor.seek(&prefix)?;
            keys |= HotKeys::from(cursor.next(&prefix)?.is_some()) << at;
        }
        Ok(keys)
    }

    /// Inserts a version that was live up to but not in `until` into the indexes of the past.
    pub fn index_past(self, pending: &mut Pending, version: &Version, until: Tx) {
        self.each_index(&version.tuple, |column, _, cell, _| {
            let fields = |out: &mut Vec<u8>| {
                out.bytes(cell);
                intervals::put(out, Interval::new(Time(version.since as i64), Time(until as i64)));
            };
            Kind::Past.of(self.number, column).write(pending, Op::Insert, fields, version.id, |out| {
                out.varint(until - version.since);
                if self.holds_rows(column) {
                    version.put_fact(out);
                }
            });
        });
    }

    /// Changes a version's own record. One with no validity ends its statement.
    #[inline]
    pub fn record(self, pending: &mut Pending, op: Op, version: &Version) {
        let (space, number) = (Kind::Version.of(self.versions_table(), 0), newest_first(version.since));
        let value = |out: &mut Vec<u8>| {
            if !version.valid.is_empty() {
                version.put(out, self.arity);
            }
        };
        space.write(pending, op, |out| out.counted(0, version.id), number, value);
    }
}

#[inline]
fn write_timeline(
    pending: &mut Pending,
    op: Op,
    (space, key): (KeySpace, &[usize]),
    version: &Version,
    spans: &[Interval],
) {
    for &span in spans {
        let fields = |out: &mut Vec<u8>| {
            cell::put_columns(out, &version.tuple, key);
            intervals::put(out, span);
        };
        space.write(pending, op, fields, version.id, |out| {
            out.varint(version.since);
            out.bytes(&version.tuple);
            intervals::put_copy(out, version.copy);
            intervals::put_lengths(out, &[span]);
        });
    }
}
