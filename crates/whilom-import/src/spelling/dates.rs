//! Times as files spell them.

use std::ops::RangeInclusive;

use whilom_core::{Result, Time};

use super::zone::Zone;
use super::{spelled_dates, time_pattern};
use crate::finish::YEAR_9999;
use crate::input_error;

/// A number of this many digits is epoch milliseconds: no year, serial day or count of seconds is so long.
pub(crate) const EPOCH_DIGITS: RangeInclusive<usize> = 12..=14;

const DAY: i64 = 86_400_000;
/// A spreadsheet's number for 1970-01-01.
const SERIAL_OF_EPOCH: i64 = 25_569;

/// How to read times that are not in ISO 8601.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeFormat<'a> {
    DayFirst,
    MonthFirst,
    /// A count of units of this many milliseconds.
    Epoch(i64),
    /// A spreadsheet's count of days.
    Serial,
    /// For `strptime`.
    Pattern(&'a str),
}

impl<'a> TimeFormat<'a> {
    pub fn named(name: &'a str) -> Result<Self> {
        match name {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "epoch-s" => Ok(Self::Epoch(1000)),
            "epoch-ms" => Ok(Self::Epoch(1)),
            "serial" => Ok(Self::Serial),
            _ if name.contains('%') => time_pattern::check(name).map(|()| Self::Pattern(name)),
            _ => Err(input_error("")
                .hint("<time_format> takes dmy, mdy, epoch-s, epoch-ms, serial or a pattern such as %d/%m/%Y")),
        }
    }

    /// Reads a cell of a column that is known to hold times.
    pub fn read(self, text: &str) -> Option<Time> {
        // Data frames write a column of integers that has gaps as floats.
        let plain = || plain(text.strip_suffix(".0").unwrap_or(text));
        let time = match self {
            Self::DayFirst | Self::MonthFirst => self.spelled(text).or_else(plain).or_else(|| compact(text)),
            Self::Epoch(unit) => epoch(text, unit).or_else(|| Time::parse(text)),
            Self::Serial => serial(text).or_else(|| Time::parse(text)),
            // A thirteenth month in `202413010930` is a mistake, and no count of milliseconds.
            Self::Pattern(pattern) if time_pattern::is_all_digits(pattern) => self.spelled(text),
            Self::Pattern(_) => self.spelled(text).or_else(plain),
        };
        // West of Greenwich, the last hours of 9999 are after the last instant.
        let last = || Time::parse(&format!("9998-12-31{}", text.strip_prefix("9999-12-31")?)).map(|_| Time::LAST);
        time.or_else(|| Time::parse(text.to_ascii_lowercase().strip_suffix("inity")?)).or_else(last)
    }

    /// The instant in `zone` that a text names, given the `time` that it was read as; or why it names no one instant.
    pub fn in_zone(self, text: &str, time: Time, zone: &Zone) -> Result<Time, &'static str> {
        let is_absolute = match self {
            Self::Pattern(pattern) if time_pattern::read(pattern, text).is_some() => time_pattern::is_absolute(pattern),
            Self::Epoch(unit) if epoch(text, unit).is_some() => true,
            Self::Serial if serial(text).is_some() => false,
            _ => has_offset(text) || (Time::parse(text).is_none() && plain(text.trim_end_matches(".0")).is_some()),
        };
        if is_absolute { Ok(time) } else { zone.instant(time, !text.contains(':')) }
    }

    /// Why a cell is no time in this format, and what would make it one.
    pub fn advice(self, text: &str) -> &'static str {
        let date = text.split([' ', 'T']).next().unwrap_or(text);
        let parts: Vec<_> = date.split(['/', '.', '-']).take(4).collect();
        let has_digits = |part: &str, count| part.len() == count && part.bytes().all(|byte| byte.is_ascii_digit());
        let reads = |format: Self| format.spelled(text).is_some();
        match (self, &parts[..]) {
            (Self::DayFirst, _) if reads(Self::MonthFirst) => {
                "the column has days first, and this has its month first; correct it, or pass <time_format>"
            }
            (Self::MonthFirst, _) if reads(Self::DayFirst) => {
                "the column has months first, and this has its day first; correct it, or pass <time_format>"
            }
            (Self::Pattern(pattern), _) if time_pattern::shortens_year(pattern, text) => {
                "its year has fewer than four digits; write all four, or pass <time_format> with %y for two"
            }
            (Self::Pattern(pattern), _) if pattern.contains('Q') => {
                "it does not fit <time_format>, or its zone is unknown, skips that time or has it twice; \
                 correct it, or write its offset"
            }
            (Self::Pattern(_) | Self::Epoch(_) | Self::Serial, _) => {
                "it does not fit <time_format>; correct it, or pass another"
            }
            (_, [first, _, year]) if first.len() <= 2 && has_digits(year, 2) => {
                "correct it, or for a year of two digits pass <time_format> with a pattern such as %y/%m/%d"
            }
            (_, [days] | [days, _]) if has_digits(days, 5) => {
                "if it is a spreadsheet's count of days, pass <time_format> serial"
            }
            (_, [seconds] | [seconds, _]) if has_digits(seconds, 9) || has_digits(seconds, 10) => {
                "if it counts seconds from 1970, pass <time_format> epoch-s"
            }
            _ => {
                "write it as 2024-01-31, or pass <time_format> with dmy, mdy, epoch-s, epoch-ms or a pattern such as %Y"
            }
        }
    }

    /// Reads a time that could not be taken for anything else.
    pub fn spelled(self, text: &str) -> Option<Time> {
        match self {
            Self::Pattern(pattern) => time_pattern::read(pattern, text).or_else(|| Time::parse(text)),
            Self::Epoch(_) | Self::Serial => Time::parse(text),
            _ => Time::parse(text).or_else(|| spelled_dates::read(text, self == Self::DayFirst)),
        }
    }
}

/// A finite time in ISO 8601 or epoch milliseconds.
#[inline]
pub(crate) fn plain(text: &str) -> Option<Time> {
    let millis = || match text.trim_start_matches(['-', '0']).len() {
        digits if EPOCH_DIGITS.contains(&digits) => epoch(text, 1),
        15 => epoch(text, 1).filter(|time| *time >= YEAR_9999),
        _ => None,
    };

    Time::parse(text).filter(|time| time.is_finite()).or_else(millis)
}

/// Whether a time says how far it is from UTC.
pub(crate) fn has_offset(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let compact_clock =
        || text.get(8..)?.strip_prefix('t').filter(|clock| clock.starts_with(|c: char| c.is_ascii_digit()));
    let clock = text.split_once(':').map(|(_, clock)| clock).or_else(compact_clock).unwrap_or_default();
    text.ends_with('z') || clock.contains(['z', '+', '-', '−']) || clock.contains("utc") || clock.contains("gmt")
}

/// Whether a time is written more finely than a millisecond.
pub(crate) fn is_finer_than_kept(text: &str) -> bool {
    if text.len() < "1/1/2024 0:00:00.0001".len() {
        return false;
    }
    let fraction = text.split_once(':').and_then(|(_, clock)| clock.split_once('.')).map_or("", |(_, rest)| rest);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(3).any(|digit| digit != b'0')
}

fn epoch(text: &str, unit: i64) -> Option<Time> {
    Time::from_millis(millis(text, unit)?)
}

fn millis(text: &str, unit: i64) -> Option<i64> {
    let fractional = || text.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| (n * unit as f64).round() as i64);
    text.parse::<i64>().map_or_else(|_| fractional(), |count| count.checked_mul(unit))
}

fn serial(text: &str) -> Option<Time> {
    Time::from_millis(millis(&text.replace(',', "."), DAY)?.checked_sub(SERIAL_OF_EPOCH * DAY)?)
}

/// Reads `2024-W05-3`, `2024-031` and `20240131`. The last must start with a year from 1500 to 2999, or 9999.
fn compact(text: &str) -> Option<Time> {
    match text.as_bytes() {
        [_, _, _, _, b'-', b'W', ..] => return time_pattern::read("%G-W%V-%u", text),
        [_, _, _, _, b'-', _, _, _] => return time_pattern::read("%Y-%j", text),
        _ => {}
    }
    let patterns = ["%Y%m%d", "%Y%m%dT%H%M%S%.fZ", "%Y%m%dT%H%M%S%.f%z", "%Y%m%dT%H%M%S%.f"];
    let has_year = ("15".."30").contains(&text) || text.starts_with("9999");
    let is_compact = has_year && text.bytes().take_while(u8::is_ascii_digit).count() == 8;
    is_compact.then(|| patterns.iter().find_map(|pattern| time_pattern::read(pattern, text)))?
}
