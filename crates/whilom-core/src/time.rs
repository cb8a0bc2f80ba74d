//! Instants and durations, in milliseconds, and their ISO 8601 text.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, date};

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const EPOCH: Date = date(1970, 1, 1);

/// An instant: milliseconds since 1970-01-01T00:00Z, or one of the two infinities.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
pub struct Time(pub i64);

/// A signed number of milliseconds, or one of the two infinities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(pub i64);

/// How much a time's text says.
pub(crate) enum Written {
    Day,
    /// A day and a time of day.
    Clock,
    /// An offset too, or else it is infinite. No zone changes it.
    Instant,
}

impl Time {
    /// Before every instant.
    pub const NEG_INF: Self = Self(i64::MIN);
    /// After every instant.
    pub const INF: Self = Self(i64::MAX);
    /// The first millisecond of the year -9999.
    pub const FIRST: Self = Self(-377_705_116_800_000);
    /// The last millisecond of the year 9999.
    pub const LAST: Self = Self(253_402_300_799_999);

    /// The instant at these epoch milliseconds, if it lies in the years -9999 to 9999.
    pub fn from_millis(millis: i64) -> Option<Self> {
        (Self::FIRST.0..=Self::LAST.0).contains(&millis).then_some(Self(millis))
    }

    /// The instant `millis` after the UTC midnight that starts `day`.
    pub fn from_date(day: Date, millis: i64) -> Option<Self> {
        Self::from_millis((day.duration_since(EPOCH).as_secs() * SECOND).checked_add(millis)?)
    }

    /// The UTC day and the milliseconds into it, or `None` off the timeline.
    pub fn to_date(self) -> Option<(Date, i64)> {
        let millis = Self::from_millis(self.0)?.0;
        let day = EPOCH.checked_add(SignedDuration::from_hours(24 * millis.div_euclid(DAY))).ok()?;
        Some((day, millis.rem_euclid(DAY)))
    }

    /// Whether this is neither infinity.
    pub fn is_finite(self) -> bool {
        self != Self::NEG_INF && self != Self::INF
    }

    /// Reads `inf`, `-inf`, or `YYYY-MM-DD[THH:MM[:SS[.fff]][Z|±HH[[:]MM]]]`; a space may stand for the `T`.
    ///
    /// No offset means UTC, and digits below a millisecond are floored.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_written(text).map(|(time, _)| time)
    }

    #[inline]
    pub(crate) fn parse_written(text: &str) -> Option<(Self, Written)> {
        match text {
            "inf" => Some((Self::INF, Written::Instant)),
            "-inf" => Some((Self::NEG_INF, Written::Instant)),
            _ => IsoReader(text.as_bytes()).instant(),
        }
    }

    /// Calls a function with its text. Answers hold millions of times, so this allocates nothing and avoids `fmt`.
    #[inline]
    pub fn with_text<T>(self, read: impl FnOnce(&str) -> T) -> T {
        let Some((day, millis)) = self.to_date() else { return read(if self.0 < 0 { "-inf" } else { "inf" }) };
        let (year, seconds, millis) =
            (u32::from(day.year().unsigned_abs()), millis as u32 / 1000, millis as u32 % 1000);
        let mut text = *b"-0000-00-00T00:00:00.000Z";
        let date = [(1, year / 100), (3, year % 100), (6, day.month() as u32), (9, day.day() as u32)];
        let clock = [(12, seconds / 3600), (15, seconds / 60 % 60), (18, seconds % 60), (21, millis / 10)];
        for (at, pair) in date.into_iter().chain(clock) {
            text[at] += (pair / 10) as u8;
            text[at + 1] += (pair % 10) as u8;
        }
        text[23] += (millis % 10) as u8;
        let zone = if millis == 0 { 20 } else { 24 };
        text[zone] = b'Z';
        read(str::from_utf8(&text[usize::from(day.year() >= 0)..=zone]).unwrap_or_default())
    }

    /// The shortest text that the language reads back: a bare date at midnight, else RFC 3339.
    pub fn short(self) -> String {
        let mut text = self.to_string();
        text.truncate(text.strip_suffix("T00:00:00Z").map_or(text.len(), str::len));
        text
    }
}

/// RFC 3339 in UTC, with milliseconds only where there are some; `inf` and `-inf` for the infinities.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_text(|text| f.write_str(text))
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Duration {
    /// Shorter than every duration.
    pub const NEG_INF: Self = Self(i64::MIN);
    /// Longer than every duration.
    pub const INF: Self = Self(i64::MAX);
    /// No time.
    pub const ZERO: Self = Self(0);
    /// The units of the language, longest first, with their milliseconds.
    pub const UNITS: [(&str, i64); 6] =
        [("w", 7 * DAY), ("d", DAY), ("h", HOUR), ("min", MINUTE), ("s", SECOND), ("ms", 1)];

    /// Whether this is neither infinity.
    pub fn is_finite(self) -> bool {
        self != Self::NEG_INF && self != Self::INF
    }
}

impl std::ops::Neg for Duration {
    type Output = Self;

    fn neg(self) -> Self {
        Self(if self.is_finite() { -self.0 } else { !self.0 })
    }
}

/// In the longest unit up to a day that divides it: `90min`, `14d`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_finite() {
            return f.write_str(if self.0 < 0 { "-inf" } else { "inf" });
        }
        let (unit, length) = Self::UNITS[1..].iter().find(|(_, length)| self.0 % length == 0).unwrap_or(&("ms", 1));
        write!(f, "{}{unit}", self.0 / length)
    }
}

/// The milliseconds of `Z` or `±HH[[:]MM]`.
pub(crate) fn parse_offset(text: &str) -> Option<i64> {
    let mut reader = IsoReader(text.as_bytes());
    reader.offset().filter(|_| reader.0.is_empty() && !text.is_empty())
}

/// The bytes not yet read. jiff's parsers want six digits of a negative year and an offset on an instant.
struct IsoReader<'a>(&'a [u8]);

impl IsoReader<'_> {
    fn instant(&mut self) -> Option<(Time, Written)> {
        let year = if self.skip(b"-") { -self.digits(4, 9999)? } else { self.digits(4, 9999)? };
        let month = self.skip(b"-").then(|| self.digits(2, 12))??;
        let day = self.skip(b"-").then(|| self.digits(2, 31))??;
        let day = Date::new(year as i16, month as i8, day as i8).ok()?;
        let (millis, written) = if self.skip(b"Tt ") {
            let clock = self.time_of_day()?;
            let written = if self.0.is_empty() { Written::Clock } else { Written::Instant };
            (clock - self.offset()?, written)
        } else {
            (0, Written::Day)
        };
        Some((self.0.is_empty().then(|| Time::from_date(day, millis))??, written))
    }

    fn time_of_day(&mut self) -> Option<i64> {
        let mut millis = self.digits(2, 23)? * HOUR + self.skip(b":").then(|| self.digits(2, 59))?? * MINUTE;
        if self.skip(b":") {
            millis += self.digits(2, 59)? * SECOND;
            if self.skip(b".") {
                let mut weight = 100;
                millis += self.digits(1, 9)? * weight;
                while let Some(digit) = self.digits(1, 9) {
                    weight /= 10;
                    millis += digit * weight;
                }
            }
        }
        Some(millis)
    }

    fn offset(&mut self) -> Option<i64> {
        if self.0.is_empty() || self.skip(b"Zz") {
            return Some(0);
        }
        let sign = if self.skip(b"-") { -1 } else { self.skip(b"+").then_some(1)? };
        let hours = self.digits(2, 23)?;
        let minutes = if self.skip(b":") || !self.0.is_empty() { self.digits(2, 59)? } else { 0 };
        Some(sign * (hours * HOUR + minutes * MINUTE))
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self.0.first().is_some_and(|byte| any_of.contains(byte));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn digits(&mut self, count: usize, most: i64) -> Option<i64> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let number = digits.iter().try_fold(0, |n, d| d.is_ascii_digit().then(|| n * 10 + i64::from(d - b'0')))?;
        self.0 = rest;
        (number <= most).then_some(number)
    }
}
