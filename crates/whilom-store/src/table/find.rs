//! Finding a table's rows by the values of some columns.

use smallvec::SmallVec;
use whilom_core::{Interval, Result, Time, Validity};
use whilom_tree::Cursor;
use whilom_tree::bytes::{Bytes, Put, Reader};

use super::Table;
use crate::Tx;
use crate::layout::cell::CellRanges;
use crate::layout::intervals::{self, IntervalEntry, IntervalScan, Spans};
use crate::layout::{KeySpace, Kind, Lookup, Versions, cell};

/// A version that was found, or one of its intervals.
pub struct Hit<'a> {
    pub id: u64,
    /// The tuple's cells, in two runs.
    pub tuple: [&'a [u8]; 2],
    pub spans: Spans<'a>,
}

impl Hit<'_> {
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> + Clone {
        cell::each(self.tuple[0]).chain(cell::each(self.tuple[1]))
    }

    /// Whether it holds at some instant of `window`.
    pub fn meets(&self, window: Interval) -> Result<bool> {
        let mut meets = false;
        self.spans.each(|span| meets |= span.overlaps(window))?;
        Ok(meets)
    }

    pub fn joined(&self) -> Bytes {
        let mut tuple = Bytes::from_slice(self.tuple[0]);
        tuple.bytes(self.tuple[1]);
        tuple
    }
}

/// A live statement of a known tuple. These sort by validity, and then by copy number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    pub valid: Validity,
    pub copy: u32,
    pub id: u64,
    pub since: Tx,
}

/// Finds the rows for one key after another, most quickly when the keys ascend.
///
/// A key here is the values of some bound columns. For `job(P, acme)` the columns are `[1]`, and the key is the cell of
/// `acme`. The finder chooses the index, and keeps its cursors from one key to the next.
pub struct Finder<'a> {
    lookup: Lookup<'a>,
    table: Table<'a>,
    /// The bound columns, ascending.
    columns: &'a [usize],
    /// The rows outside these may be left out.
    ranges: &'a [CellRanges],
    /// Whether the index of a column with ranges may be read in the place of a bound column's.
    tries_ranges: bool,
    tx: Tx,
    cursors: Cursors<'a>,
    versions: Option<Box<Versions<'a>>>,
    /// How many entries [`Finder::find`] has read.
    pub passed: usize,
}

struct Cursors<'a>(SmallVec<[(KeySpace, Cursor<'a>); 1]>);

impl<'a> Cursors<'a> {
    fn get(&mut self, lookup: Lookup<'a>, space: KeySpace) -> &mut Cursor<'a> {
        let at = self.0.iter().position(|(known, _)| *known == space).unwrap_or_else(|| {
            self.0.push((space, lookup.cursor(space)));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }
}

/// The entries of one index that start with some of a key's cells.
struct Path<'a> {
    space: KeySpace,
    prefix: Bytes,
    space_len: usize,
    /// How many of the key's cells the prefix has.
    bound: usize,
    /// Where the next cell must lie.
    ranges: Option<&'a CellRanges>,
}

impl Path<'_> {
    fn new<'c>(space: KeySpace, cells: impl Iterator<Item = &'c [u8]>) -> Self {
        let mut prefix = space.key(&[]);
        let space_len = prefix.len();
        let bound = cells.map(|cell| prefix.bytes(cell)).count();
        Self { space, prefix, space_len, bound, ranges: None }
    }
}

impl<'a> Finder<'a> {
    /// A finder of the versions that were live in `tx`.
    pub fn new(lookup: Lookup<'a>, table: Table<'a>, columns: &'a [usize], tx: Tx) -> Self {
        let cursors = Cursors(SmallVec::new());
        Self { lookup, table, columns, ranges: &[], tries_ranges: false, tx, cursors, versions: None, passed: 0 }
    }

    /// The same, but it may leave out the rows outside `ranges`. For one key it is worth finding out whether a range
    /// has fewer entries than the key.
    pub fn within(self, ranges: &'a [CellRanges], has_one_key: bool) -> Self {
        Self { ranges, tries_ranges: has_one_key && !ranges.is_empty(), ..self }
    }

    /// Visits the versions whose bound columns have the cells of `key`. Those that miss `window` may be left out, and
    /// with a narrow window a version may come as one hit for each interval.
    pub fn find(&mut self, key: &[u8], window: Interval, mut visit: impl FnMut(&Hit) -> Result<()>) -> Result<()> {
        let key: SmallVec<[_; 4]> = cell::each(key).collect();
        let live = match self.timeline(&key, window)? {
            Some(path) => path,
            None => self.best_path(Kind::Live, &key)?,
        };
        self.follow(&live, &key, window, &mut visit)?;
        if self.tx < self.table.replaced_tx {
            let past = self.best_path(Kind::Past, &key)?;
            self.follow(&past, &key, Interval::instant(Time(self.tx as i64)), &mut visit)?;
        }
        Ok(())
    }

    /// How many entries [`Finder::find`] reads at most for a key, if that is less than `limit`.
    pub fn entries_below(&mut self, key: &[u8], limit: u64) -> Result<Option<u64>> {
        let (key, mut entries) = (SmallVec::<[_; 4]>::from_iter(cell::each(key)), 0);
        for kind in [Kind::Live].into_iter().chain((self.tx < self.table.replaced_tx).then_some(Kind::Past)) {
            let path = self.best_path(kind, &key)?;
            match self.scan(&path).len_below(self.cursors.get(self.lookup, path.space), limit - entries)? {
                Some(len) => entries += len,
                None => return Ok(None),
            }
        }
        Ok(Some(entries))
    }

    /// Whether [`Finder::find`] would find the live versions in a timeline.
    pub fn has_timeline(&mut self, key: &[u8], window: Interval) -> Result<bool> {
        Ok(self.timeline(&SmallVec::<[_; 4]>::from_iter(cell::each(key)), window)?.is_some())
    }

    /// The path through a timeline, if one serves the key and the window.
    #[inline]
    fn timeline(&mut self, key: &[&[u8]], window: Interval) -> Result<Option<Path<'a>>> {
        let Self { table, columns, .. } = *self;
        if window == Interval::ALWAYS {
            return Ok(None);
        } else if let Some(own) = table.key
            && columns.len() < table.arity
            && own.iter().all(|column| columns.contains(column))
        {
            return Ok(Some(self.path(Kind::Timeline.of(table.number, 0), own.iter().copied(), key)));
        }
        let hot = table.hot.iter().position(|hot| hot.has_timelines() && hot.columns == columns);
        let Some(at) = hot.filter(|_| self.ranges.is_empty()) else { return Ok(None) };
        let path = Path::new(table.hot_space(at), key.iter().copied());
        let is_empty = self.scan(&path).is_shorter(self.cursors.get(self.lookup, path.space), 1)?;
        Ok((!is_empty).then_some(path))
    }

    /// The path through an index that is ordered by `order`, as far as those columns are bound, and then within the
    /// ranges of the next.
    fn path(&self, space: KeySpace, order: impl Iterator<Item = usize> + Clone, key: &[&[u8]]) -> Path<'a> {
        let cells = order.clone().map_while(|column| key.get(self.columns.binary_search(&column).ok()?).copied());
        let path = Path::new(space, cells);
        let ranges = self.ranges.iter().find(|ranges| order.clone().nth(path.bound) == Some(ranges.column));
        Path { ranges, ..path }
    }

    /// The same through the index that a column leads.
    fn path_from(&self, kind: Kind, column: usize, key: &[&[u8]]) -> Path<'a> {
        let space = kind.of(self.table.number, column);
        self.path(space, (column..self.table.arity).chain(0..column).take(self.key_cells(space)), key)
    }

    /// How many cells an index's keys have.
    fn key_cells(&self, space: KeySpace) -> usize {
        match space.kind {
            Kind::Timeline if space.column > 0 => self.columns.len(),
            Kind::Timeline => self.table.key.map_or(0, <[usize]>::len),
            Kind::Live if self.table.holds_rows(space.column.into()) => self.table.arity,
            _ => self.table.arity.min(1),
        }
    }

    /// The index that is led by all the bound columns or, failing that, the one with the fewest entries for the key.
    fn best_path(&mut self, kind: Kind, key: &[&[u8]]) -> Result<Path<'a>> {
        let mut paths = Vec::new();
        for (&column, _) in self.columns.iter().zip(key).filter(|(column, cell)| self.table.indexes(**column, cell)) {
            let path = self.path_from(kind, column, key);
            if path.bound == key.len() && (path.ranges.is_some() || !self.tries_ranges) {
                return Ok(path);
            }
            paths.push(path);
        }
        if self.tries_ranges {
            paths.extend(self.ranges.iter().map(|ranges| self.path_from(kind, ranges.column, key)));
        }
        if paths.len() < 2 {
            return Ok(paths.pop().unwrap_or_else(|| Path::new(kind.of(self.table.number, 0), [].into_iter())));
        }
        let mut limit = 8;
        loop {
            for (at, path) in paths.iter().enumerate() {
                if self.scan(path).is_shorter(self.cursors.get(self.lookup, path.space), limit)? {
                    return Ok(paths.swap_remove(at));
                }
            }
            limit *= 4;
        }
    }

    fn scan<'p>(&self, path: &'p Path) -> IntervalScan<'p> {
        let Path { ref prefix, space, space_len, ranges, .. } = *path;
        IntervalScan { prefix, space_len, cells: self.key_cells(space), ranges }
    }

    fn follow(
        &mut self,
        path: &Path,
        key: &[&[u8]],
        window: Interval,
        visit: &mut impl FnMut(&Hit) -> Result<()>,
    ) -> Result<()> {
        let scan = self.scan(path);
        let Self { lookup, table, columns, tx, ref mut cursors, ref mut versions, .. } = *self;
        let mut visit = |hit: &Hit| {
            let bound = || hit.cells().enumerate().filter(|(column, _)| columns.contains(column)).map(|(_, cell)| cell);
            if path.bound == key.len() || bound().eq(key.iter().copied()) { visit(hit) } else { Ok(()) }
        };
        self.passed += scan.visit(cursors.get(lookup, path.space), window, |mut entry| {
            if !is_live(path.space.kind, &mut entry, tx)? {
                return Ok(());
            }
            if path.space.kind == Kind::Timeline || table.holds_rows(path.space.column.into()) {
                return visit(&row(table, path.space, entry)?);
            }
            let versions = versions.get_or_insert_with(|| Box::new(lookup.versions(table.versions_table())));
            let (version, mut lengths) = (versions.indexed(entry.number, tx)?, Bytes::new());
            intervals::put_copy(&mut lengths, version.copy);
            intervals::put_lengths(&mut lengths, version.valid.intervals());
            let spans = Spans { from: intervals::hull(version.valid.intervals()).from, lengths: &lengths };
            visit(&Hit { id: version.id, tuple: [&version.tuple, &[]], spans })
        })?;
        Ok(())
    }

    /// Visits at least the transactions after `since` that made or replaced a version with this key.
    pub fn each_write(&mut self, key: &[u8], since: Tx, mut visit: impl FnMut(Tx) -> Result<()>) -> Result<()> {
        let key: SmallVec<[_; 4]> = cell::each(key).collect();
        let later =
            (since < self.table.replaced_tx).then_some((Kind::Past, Interval::new(Time(since as i64), Time::INF)));
        for (kind, window) in [(Kind::Live, Interval::ALWAYS)].into_iter().chain(later) {
            let path = self.best_path(kind, &key)?;
            self.scan(&path).visit(self.cursors.get(self.lookup, path.space), window, |mut entry| {
                let (start, field) = (entry.start.0 as Tx, entry.value.varint()?);
                if kind == Kind::Live {
                    visit(field)
                } else {
                    visit(start).and_then(|()| visit(start.wrapping_add(field)))
                }
            })?;
        }
        Ok(())
    }

    /// The first start after `time` of a live interval with this key, in a table that has a timeline.
    pub fn next_start(&mut self, key: &[u8], time: Time) -> Result<Option<Time>> {
        let space = Kind::Timeline.of(self.table.number, 0);
        intervals::next_start(self.cursors.get(self.lookup, space), &space.key(key), time)
    }

    /// The live statements with this tuple whose validity starts at `from`, sorted.
    pub fn starting_at(&mut self, tuple: &[u8], from: Time) -> Result<SmallVec<[Held; 2]>> {
        let (space, mut found) = (Kind::Live.of(self.table.number, 0), SmallVec::new());
        intervals::starting_at(self.cursors.get(self.lookup, space), &space.key(tuple), from, |id, mut value| {
            let (since, spans) = (value.varint()?, Spans { from, lengths: value.0 });
            found.push(Held { valid: spans.validity()?, copy: spans.copy()?, id, since });
            Ok(())
        })?;
        found.sort_unstable();
        Ok(found)
    }
}

/// Reads the first field of an index entry, and tells from it whether the version was live in `tx`.
#[inline]
fn is_live(kind: Kind, entry: &mut IntervalEntry, tx: Tx) -> Result<bool> {
    Ok(was_live(kind, entry.start.0 as Tx, entry.value.varint()?, tx))
}

/// The same from that field and, for an entry of the past, the first transaction of its key.
#[inline]
pub fn was_live(kind: Kind, first: Tx, field: u64, tx: Tx) -> bool {
    if kind == Kind::Past { tx.checked_sub(first).is_some_and(|age| age < field) } else { field <= tx }
}

/// The row in an entry of an index that holds rows, whose first field has been read.
#[inline]
fn row<'e>(table: Table, space: KeySpace, entry: IntervalEntry<'e>) -> Result<Hit<'e>> {
    let IntervalEntry { cells, start: from, number: id, value } = entry;
    if space.kind == Kind::Live {
        let column = usize::from(space.column);
        let (onward, before) = if column == 0 { (&[][..], cells) } else { cell::split(cells, table.arity - column)? };
        return Ok(Hit { id, tuple: [before, onward], spans: Spans { from, lengths: value.0 } });
    }
    let (tuple, rest) = cell::split(value.0, table.arity)?;
    let spans = if space.kind == Kind::Past { Spans::read(Reader(rest))? } else { Spans { from, lengths: rest } };
    Ok(Hit { id, tuple: [tuple, &[]], spans })
}
