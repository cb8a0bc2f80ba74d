//! Times as files spell them.

use std::ops::RangeInclusive;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use whilom_core::{Result, Time};

use super::input_error;

/// A number of this many digits is epoch milliseconds: no year, serial day or count of seconds is so long.
pub(super) const EPOCH_DIGITS: RangeInclusive<usize> = 12..=14;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// How to read the times that do not speak for themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TimeFormat<'a> {
    DayFirst,
    MonthFirst,
    /// A count of units of this many milliseconds.
    Epoch(i64),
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
            _ if name.contains('%') => Ok(Self::Pattern(name)),
            _ => Err(input_error("--time-format takes dmy, mdy, epoch-s, epoch-ms or a pattern such as %d/%m/%Y")),
        }
    }

    /// Reads a cell of a column that is known to hold times.
    pub fn read(self, text: &str) -> Option<Time> {
        match self {
            Self::DayFirst | Self::MonthFirst => self.spelled(text).or_else(|| plain(text)).or_else(|| compact(text)),
            Self::Epoch(unit) => epoch(text, unit).or_else(|| Time::parse(text)),
            Self::Pattern(_) => self.spelled(text).or_else(|| plain(text)),
        }
    }

    /// Reads a time that could not be taken for anything else.
    pub fn spelled(self, text: &str) -> Option<Time> {
        match self {
            Self::Pattern(pattern) => by_pattern(pattern, text).or_else(|| Time::parse(text)),
            Self::Epoch(_) => Time::parse(text),
            _ => Time::parse(text).or_else(|| Time::parse(&in_iso_form(text, self == Self::DayFirst)?)),
        }
    }
}

/// A finite time in ISO 8601 or epoch milliseconds.
#[inline]
pub(super) fn plain(text: &str) -> Option<Time> {
    let millis = || EPOCH_DIGITS.contains(&text.trim_start_matches(['-', '0']).len()).then(|| epoch(text, 1))?;
    Time::parse(text).filter(|time| time.is_finite()).or_else(millis)
}

/// Whether a time is written more finely than a millisecond.
pub(super) fn is_finer_than_kept(text: &str) -> bool {
    if text.len() < "1/1/2024 0:00:00.0001".len() {
        return false;
    }
    let fraction = text.split_once(':').and_then(|(_, clock)| clock.split_once('.')).map_or("", |(_, rest)| rest);
    fraction.bytes().take_while(u8::is_ascii_digit).skip(3).any(|digit| digit != b'0')
}

fn epoch(text: &str, unit: i64) -> Option<Time> {
    let fractional = || text.parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| (n * unit as f64).round() as i64);
    Time::from_millis(text.parse::<i64>().map_or_else(|_| fractional(), |count| count.checked_mul(unit))?)
}

/// ISO 8601's basic form, in the years that cannot be a day and a month.
fn compact(text: &str) -> Option<Time> {
    let patterns = ["%Y%m%d", "%Y%m%dT%H%M%S%.fZ", "%Y%m%dT%H%M%S%.f%z", "%Y%m%dT%H%M%S%.f"];
    let is_compact = text.bytes().take_while(u8::is_ascii_digit).count() == 8 && ("15".."30").contains(&text);
    is_compact.then(|| patterns.iter().find_map(|pattern| by_pattern(pattern, text)))?
}

fn by_pattern(pattern: &str, text: &str) -> Option<Time> {
    let parts = BrokenDownTime::parse(pattern, text).ok()?;
    if let Some(timestamp) = parts.timestamp() {
        return Time::from_millis(timestamp.as_millisecond());
    }
    let first_day = || Date::new(parts.year()?, parts.month().unwrap_or(1), parts.day().unwrap_or(1)).ok();
    let day = parts.to_date().ok().or_else(first_day)?;
    let clock = parts.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_millis() as i64;
    Time::from_date(day, clock - 1000 * i64::from(parts.offset().map_or(0, |offset| offset.seconds())))
}

/// Rewrites `31/01/2024 9:30 pm`, `Jan 31st, 2024` and their kin. It does not check that the day exists.
fn in_iso_form(text: &str, is_day_first: bool) -> Option<String> {
    if !(8..=64).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 5 {
        return None;
    }
    let text = text.to_lowercase();
    let clock_start = text.find(':').map(|colon| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (date, clock) = text.split_at(clock_start.unwrap_or(text.len()));
    let date = date.strip_suffix('t').unwrap_or(date);
    let words = date.split(|c: char| c.is_whitespace() || "/.-,年月日".contains(c));
    let words = words.filter(|&word| !matches!(word, "" | "at" | "of") && position_in(&WEEKDAYS, word).is_none());
    let [a, b, c] = words.collect::<Vec<_>>()[..] else { return None };
    let is_year = |word: &str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let (year, month, day) = match (position_in(&MONTHS, a), position_in(&MONTHS, b)) {
        _ if is_year(a) => (a, b, c),
        _ if !is_year(c) => return None,
        (Some(_), _) => (c, a, b),
        (_, Some(_)) => (c, b, a),
        _ if is_day_first => (c, b, a),
        _ => (c, a, b),
    };
    let month = position_in(&MONTHS, month).map(|at| at + 1).or_else(|| two_digits(month))?;
    let day = two_digits(["st", "nd", "rd", "th"].iter().find_map(|end| day.strip_suffix(end)).unwrap_or(day))?;
    let clock = if clock.is_empty() { String::new() } else { clock_in_iso_form(clock)? };
    Some(format!("{year}-{month:02}-{day:02}{clock}"))
}

fn clock_in_iso_form(clock: &str) -> Option<String> {
    let (hour, rest) = clock.split_once(':')?;
    let (rest, words) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(rest.len()));
    let (hour, words) = (two_digits(hour)?, words.trim_start());
    let (hour, zone) = match words.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, words),
    };
    let offset = zone.trim_start().trim_start_matches("utc").trim_start_matches("gmt");
    Some(format!("T{hour:02}:{}{offset}", rest.replace(',', ".")))
}

fn two_digits(word: &str) -> Option<usize> {
    (word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit())).then(|| word.parse().ok())?
}

/// Which of some English names a word of at least three letters starts.
fn position_in(names: &[&str], word: &str) -> Option<usize> {
    names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
}
