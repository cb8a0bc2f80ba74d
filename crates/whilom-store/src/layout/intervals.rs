//! Intervals in keys and values.
//!
//! An *interval key* is an interval's level, then its start. The level bounds the length: no interval of level `n` is
//! longer than 8ⁿ milliseconds. So an interval of level 2 that overlaps the window `100..110` must start between 37 and
//! 109, and one seek for each level finds every interval that overlaps a window.
//!
//! The entry's value has the rest of the validity, as *lengths*: of the first interval, the gap after it, and so on.
//! The copy number of a repeated row stands before them, so other statements spend no byte on one.

use whilom_core::{Interval, Result, Time, Validity};
use whilom_tree::Cursor;
use whilom_tree::bytes::{Bytes, Put, Reader, big_endian, cut_short, damaged};

use super::cell::{self, CellRanges, Placed};

const DAY: i64 = 86_400_000;

/// A start on one of these days from 1970, which cover the years -9999 to 9999, takes three bytes for its day.
const NEAR_DAYS: std::ops::Range<i64> = -4_400_000..3_000_000;

/// The first three bytes of a near start lie between those of the two kinds of far one.
const NEAR_BASE: i64 = 0x01_0000;
const FAR_PAST: u8 = 0x00;
const FAR_FUTURE: u8 = 0xFF;

/// The level of an interval that starts at `-inf`, whose key has no start.
const FROM_EVER: u8 = 0;

/// Starts a copy number. As a length it would be 0 days, which no interval or gap has.
const COPY: u8 = 1;

/// After this many keys in a row that miss the window, seeking is cheaper than reading on.
const MISSES_BEFORE_SEEKING: usize = 6;

/// No interval of this level is longer.
fn longest(level: u8) -> i128 {
    1 << (3 * level.min(40))
}

/// Appends an interval's key.
#[inline]
pub fn put(out: &mut impl Put, span: Interval) {
    if span.from == Time::NEG_INF {
        return out.byte(FROM_EVER);
    }
    let length = if span.to == Time::INF { u64::MAX } else { span.to.0.abs_diff(span.from.0) };
    out.byte((64 - length.leading_zeros()).div_ceil(3) as u8);
    put_start(out, span.from);
}

#[inline]
fn put_start(out: &mut impl Put, start: Time) {
    let (day, millis) = (start.0.div_euclid(DAY), start.0.rem_euclid(DAY) as u32);
    if !NEAR_DAYS.contains(&day) {
        out.byte(if day < 0 { FAR_PAST } else { FAR_FUTURE });
        return out.fixed(start.0 as u64);
    }
    out.bytes(&((NEAR_BASE + 2 * (day - NEAR_DAYS.start) + i64::from(millis > 0)) as u32).to_be_bytes()[1..]);
    if millis > 0 {
        out.bytes(&millis.to_be_bytes());
    }
}

/// Reads an interval key's level and start.
#[inline]
pub fn read(bytes: &mut Reader) -> Result<(u8, Time)> {
    let level = bytes.byte()?;
    let start = match bytes.0.first() {
        _ if level == FROM_EVER => i64::MIN,
        Some(&(FAR_PAST | FAR_FUTURE)) => big_endian(&bytes.bytes(9)?[1..]) as i64,
        _ => {
            let halves = big_endian(bytes.bytes(3)?) as i64 - NEAR_BASE;
            let millis = if halves % 2 == 1 { big_endian(bytes.bytes(4)?) as i64 } else { 0 };
            (halves / 2 + NEAR_DAYS.start) * DAY + millis
        }
    };
    Ok((level, Time(start)))
}

/// The least interval that covers some sorted ones.
#[inline]
pub fn hull(spans: &[Interval]) -> Interval {
    spans.first().zip(spans.last()).map_or(Interval::ALWAYS, |(first, last)| first.hull(*last))
}

/// Appends the lengths of sorted intervals and of the gaps between them. An endless last one is left out.
#[inline]
pub fn put_lengths(out: &mut impl Put, spans: &[Interval]) {
    let mut ends = spans.iter().flat_map(|span| [span.from, span.to]).filter(|end| *end != Time::INF);
    let mut last = ends.next().unwrap_or(Time::NEG_INF);
    for end in ends {
        match end.0.abs_diff(std::mem::replace(&mut last, end).0) {
            length if length.is_multiple_of(DAY as u64) => out.varint((length / DAY as u64) << 2 | 1),
            length if length.is_multiple_of(1000) => out.varint((length / 1000) << 2 | 2),
            length if length < 1 << 62 => out.varint(length << 2 | 3),
            length => {
                out.byte(0);
                out.fixed(length);
            }
        }
    }
}

/// Appends a statement's copy number, unless it is 0. Its lengths come next.
#[inline]
pub fn put_copy(out: &mut impl Put, copy: u32) {
    if copy > 0 {
        out.byte(COPY);
        out.varint(copy.into());
    }
}

/// Sorted intervals as they are stored.
#[derive(Clone, Copy)]
pub struct Spans<'a> {
    /// The first start.
    pub from: Time,
    /// What [`put_copy`] and [`put_lengths`] wrote.
    pub lengths: &'a [u8],
}

impl<'a> Spans<'a> {
    /// Reads an interval key, and takes all that follows as lengths.
    #[inline]
    pub fn read(mut bytes: Reader<'a>) -> Result<Self> {
        Ok(Self { from: read(&mut bytes)?.1, lengths: bytes.0 })
    }

    /// The statement's copy number.
    #[inline]
    pub fn copy(self) -> Result<u32> {
        read_copy(&mut Reader(self.lengths))
    }

    /// Calls `visit` with each interval.
    #[inline]
    pub fn each(self, mut visit: impl FnMut(Interval)) -> Result<()> {
        let (mut from, mut lengths) = (self.from, Reader(self.lengths));
        read_copy(&mut lengths)?;
        while from != Time::INF {
            let to = next_end(from, &mut lengths)?;
            visit(Interval::new(from, to));
            from = next_end(to, &mut lengths)?;
        }
        Ok(())
    }

    pub fn validity(self) -> Result<Validity> {
        let mut valid = Validity::default();
        self.each(|span| _ = valid.insert(span))?;
        Ok(valid)
    }
}

#[inline]
fn read_copy(lengths: &mut Reader) -> Result<u32> {
    let [COPY, rest @ ..] = lengths.0 else { return Ok(0) };
    lengths.0 = rest;
    lengths.varint()?.try_into().map_err(|_| damaged("a copy's number is too large"))
}

#[inline]
fn next_end(from: Time, lengths: &mut Reader) -> Result<Time> {
    if lengths.0.is_empty() {
        return Ok(Time::INF);
    }
    let code = lengths.varint()?;
    let length = if code == 0 {
        lengths.fixed()?
    } else {
        (code >> 2).wrapping_mul([0, DAY as u64, 1000, 1][code as usize & 3])
    };
    Ok(Time(from.0.wrapping_add_unsigned(length)))
}

/// An entry whose key is a prefix, some cells, an interval key and a number.
pub struct IntervalEntry<'a> {
    pub cells: &'a [u8],
    pub start: Time,
    pub number: u64,
    pub value: Reader<'a>,
}

/// Where to look for entries by their interval.
pub struct IntervalScan<'a> {
    /// What their keys start with: a space, then some of their cells.
    pub prefix: &'a [u8],
    /// The length of the space's part.
    pub space_len: usize,
    /// How many cells come before the interval key.
    pub cells: usize,
    /// Where the cell after the prefix must lie.
    pub ranges: Option<&'a CellRanges>,
}

impl IntervalScan<'_> {
    #[inline]
    fn place(&self, key: &[u8]) -> Placed<'_> {
        self.ranges.map_or(Placed::Inside, |ranges| ranges.place(&key[self.prefix.len()..]))
    }

    /// Whether it has fewer than `limit` entries, whatever their intervals.
    pub fn is_shorter(&self, cursor: &mut Cursor, limit: u64) -> Result<bool> {
        Ok(self.len_below(cursor, limit)?.is_some())
    }

    /// How many entries it has, if that is less than `limit`.
    pub fn len_below(&self, cursor: &mut Cursor, limit: u64) -> Result<Option<u64>> {
        cursor.seek(self.prefix)?;
        for len in 0..limit {
            match cursor.next(self.prefix)?.map_or(Placed::After, |(key, _)| self.place(key)) {
                Placed::Inside => {}
                Placed::Before(next) => cursor.seek(&[self.prefix, next].concat())?,
                Placed::After => return Ok(Some(len)),
            }
        }
        Ok(None)
    }

    /// Visits at least the entries whose interval meets `window`, and few others. Returns how many it read.
    #[inline]
    pub fn visit(
        &self,
        cursor: &mut Cursor,
        window: Interval,
        mut visit: impl FnMut(IntervalEntry) -> Result<()>,
    ) -> Result<usize> {
        cursor.seek(self.prefix)?;
        let (mut misses, mut passed) = (0, 0);
        while let Some((key, value)) = cursor.next(self.prefix)? {
            passed += 1;
            match self.place(key) {
                Placed::Inside => {}
                Placed::Before(next) => {
                    cursor.seek(&[self.prefix, next].concat())?;
                    continue;
                }
                Placed::After => break,
            }
            let (cells, rest) = cell::split(key.get(self.space_len..).ok_or_else(cut_short)?, self.cells)?;
            let mut rest = Reader(rest);
            let (level, start) = read(&mut rest)?;
            let earliest = i128::from(window.from.0) - longest(level) + 1;
            let is_early = level != FROM_EVER && i128::from(start.0) < earliest;
            if !is_early && start < window.to {
                misses = 0;
                visit(IntervalEntry { cells, start, number: rest.fixed()?, value: Reader(value) })?;
            } else if misses < MISSES_BEFORE_SEEKING {
                misses += 1;
            } else {
                let group = &key[..self.space_len + cells.len()];
                let next = if is_early { key_at(group, level, Time(earliest as i64)) } else { key_after(group, level) };
                cursor.seek(&next)?;
                misses = 0;
            }
        }
        Ok(passed)
    }
}

fn key_at(group: &[u8], level: u8, start: Time) -> Bytes {
    let mut key = Bytes::from_slice(group);
    key.byte(level);
    put_start(&mut key, start);
    key
}

fn key_after(group: &[u8], level: u8) -> Bytes {
    let mut key = Bytes::from_slice(group);
    key.byte(level.saturating_add(1));
    key
}

/// The first start after `time` among the keys that have an interval key right after `group`.
pub fn next_start(cursor: &mut Cursor, group: &[u8], time: Time) -> Result<Option<Time>> {
    let mut first: Option<Time> = None;
    cursor.seek(&key_after(group, FROM_EVER))?;
    while let Some((key, _)) = cursor.next(group)? {
        let (level, start) = read(&mut Reader(&key[group.len()..]))?;
        if start > time {
            first = Some(first.map_or(start, |first| first.min(start)));
            cursor.seek(&key_after(group, level))?;
        } else {
            cursor.seek(&key_at(group, level, Time(time.0.saturating_add(1))))?;
        }
    }
    Ok(first)
}

/// Visits the entries whose interval key stands right after `group` and starts at `time`, with their number and value.
pub fn starting_at(
    cursor: &mut Cursor,
    group: &[u8],
    time: Time,
    mut visit: impl FnMut(u64, Reader) -> Result<()>,
) -> Result<()> {
    cursor.seek(group)?;
    while let Some((key, value)) = cursor.next(group)? {
        let mut rest = Reader(&key[group.len()..]);
        let (level, start) = read(&mut rest)?;
        if start == time {
            visit(rest.fixed()?, Reader(value))?;
        } else if time == Time::NEG_INF {
            break;
        } else if start < time && level != FROM_EVER {
            cursor.seek(&key_at(group, level, time))?;
        } else {
            cursor.seek(&key_after(group, level))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_sort_and_every_pair_of_ends_is_read_back() {
        let (low, edge) = (NEAR_DAYS.start * DAY, NEAR_DAYS.end * DAY);
        let ends = [i64::MIN, i64::MIN + 2, low - 1, low, Time::FIRST.0, -1, 0, 1, 1000, DAY, Time::LAST.0];
        let ends: Vec<_> = ends.into_iter().chain([edge - 1, edge, i64::MAX - 2, i64::MAX]).map(Time).collect();
        assert!(ends.is_sorted() && ends.iter().map(|&end| key_at(&[], 1, end)).is_sorted_by(|a, b| a < b));
        for (at, &from) in ends.iter().enumerate() {
            for span in ends[at + 1..].iter().map(|&to| Interval::new(from, to)) {
                let mut bytes = Vec::new();
                put(&mut bytes, span);
                assert!(bytes[0] == FROM_EVER || i128::from(span.to.0) - i128::from(from.0) <= longest(bytes[0]));
                put_lengths(&mut bytes, &[span]);
                assert_eq!(Spans::read(Reader(&bytes)).unwrap().validity().unwrap(), span.into());
            }
        }
    }
}
