//! The Gregorian calendar, on days counted from 1970-01-01.
//!
//! A local date can lie just outside jiff's years. The calendar repeats every 400 years, so jiff is asked about the
//! same day in the 400 that follow 1970.

use jiff::SignedDuration;
use jiff::civil::Date;

use crate::time::{DAY, EPOCH};
use crate::{Interval, Time};

const CYCLE_YEARS: i64 = 400;
const CYCLE_DAYS: i64 = 146_097;
/// 1970-01-01 was a Thursday.
const DAYS_SINCE_MONDAY: i64 = 3;

/// A kind of period in the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Unit {
    Day,
    /// It starts on Monday.
    Week,
    Month,
    Quarter,
    Year,
}

impl Unit {
    /// Each with its name, shortest first.
    pub const ALL: [(Self, &str); 5] = [
        (Self::Day, "day"),
        (Self::Week, "week"),
        (Self::Month, "month"),
        (Self::Quarter, "quarter"),
        (Self::Year, "year"),
    ];

    /// The one with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The number of the period that a day lies in. Each period's is one more than that of the one before.
    pub(crate) fn number_of(self, day: i64) -> i64 {
        match self {
            Self::Day => day,
            Self::Week => (day + DAYS_SINCE_MONDAY).div_euclid(7),
            Self::Month => {
                let (year, month, _) = date_of(day);
                12 * year + month - 1
            }
            Self::Quarter => Self::Month.number_of(day).div_euclid(3),
            Self::Year => date_of(day).0,
        }
    }

    /// The first day of the period with this number.
    pub(crate) fn first_day(self, number: i64) -> i64 {
        match self {
            Self::Day => number,
            Self::Week => 7 * number - DAYS_SINCE_MONDAY,
            Self::Month => {
                let months = number - 12 * i64::from(EPOCH.year());
                let (cycles, months) = (months.div_euclid(12 * CYCLE_YEARS), months.rem_euclid(12 * CYCLE_YEARS));
                let first = Date::new(EPOCH.year() + (months / 12) as i16, (months % 12) as i8 + 1, 1).unwrap_or(EPOCH);
                cycles * CYCLE_DAYS + first.duration_since(EPOCH).as_hours() / 24
            }
            Self::Quarter => Self::Month.first_day(3 * number),
            Self::Year => Self::Month.first_day(12 * number),
        }
    }
}

/// A day's year, month and day of the month.
pub(crate) fn date_of(day: i64) -> (i64, i64, i64) {
    let date = EPOCH.saturating_add(SignedDuration::from_hours(24 * day.rem_euclid(CYCLE_DAYS)));
    (i64::from(date.year()) + CYCLE_YEARS * day.div_euclid(CYCLE_DAYS), date.month().into(), date.day().into())
}

/// Monday is 1 and Sunday is 7.
pub(crate) fn weekday(day: i64) -> i64 {
    (day + DAYS_SINCE_MONDAY).rem_euclid(7) + 1
}

impl Interval {
    /// The year `2023`, the month `2023-05` or the day `2023-05-17`, in UTC. One that ends with the timeline has no end.
    pub fn parse_period(text: &str) -> Option<Self> {
        let (unit, rest) = match text.strip_prefix('-').unwrap_or(text).len() {
            4 => (Unit::Year, "-01-01"),
            7 => (Unit::Month, "-01"),
            10 => (Unit::Day, ""),
            _ => return None,
        };
        let from = Time::parse(&format!("{text}{rest}"))?;
        let next = unit.first_day(unit.number_of(from.0.div_euclid(DAY)) + 1);
        Some(Self::new(from, Time::from_millis(next * DAY).unwrap_or(Time::INF)))
    }
}
