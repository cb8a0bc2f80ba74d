//! Functions of the calendar. Each may end in a zone, and is otherwise in UTC.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Fault, Function, Outcome, convert};
use crate::calendar::{Unit, date_of, weekday};
use crate::time::{DAY, HOUR, MINUTE, Written};
use crate::{Shown, Time, Value, Zone};

/// More than there are zones, though each can be spelled in many cases.
const MOST_CACHED: usize = 1024;
/// No more months than these lie between two times.
const MOST_MONTHS: i64 = 12 * 20_000;

thread_local! {
    /// Threads would queue for jiff's own cache.
    static ZONES: RefCell<HashMap<Arc<str>, Zone>> = RefCell::default();
}

impl Function {
    /// The position of the optional last argument that names a zone.
    pub fn zone_position(self) -> Option<usize> {
        use Function::*;
        let has_zone = matches!(self, Time | Date | AddMonths | StartOf | Year | Month | Day | Hour | Minute | Weekday);
        (has_zone || self.serves_every()).then(|| *self.arity().start())
    }

    pub(super) fn serves_every(self) -> bool {
        matches!(self, Self::FirstPeriod | Self::LastPeriod | Self::PeriodStart | Self::PeriodStarting)
    }
}

/// Applies a function that has a [`Function::zone_position`].
pub(super) fn apply(function: Function, arguments: &[Value]) -> Outcome {
    match function.zone_position().and_then(|position| arguments.split_at_checked(position)) {
        Some((arguments, [])) => in_zone(function, arguments, &Zone::UTC),
        Some((arguments, [Value::String(name)])) => ZONES.with_borrow_mut(|zones| {
            if let Some(zone) = zones.get(name) {
                return in_zone(function, arguments, zone);
            }
            let zone = Zone::named(name).ok_or(Fault::UnknownZone)?;
            if zones.len() == MOST_CACHED {
                zones.clear();
            }
            in_zone(function, arguments, zones.entry(name.clone()).or_insert(zone))
        }),
        _ => Err(Fault::WrongType),
    }
}

fn in_zone(function: Function, arguments: &[Value], zone: &Zone) -> Outcome {
    use Function::*;
    match (function, arguments) {
        (Time, [Value::String(text)]) => time(text.trim(), zone),
        (Time, [other]) => convert::to_time(other),
        (Date, [Value::Int(year), Value::Int(month), Value::Int(day)]) => date(*year, *month, *day, zone),
        (AddMonths, [Value::Time(time), Value::Int(months)]) => add_months(*time, *months, zone),
        (Year | Month | Day | Hour | Minute | Weekday, [Value::Time(time)]) => part_of(*time, function, zone),
        (StartOf, [Value::Time(time), unit]) => match Periods::of(unit, zone)? {
            periods if time.is_finite() => on_timeline(periods.start(periods.around(*time))),
            _ => Ok(Value::Time(*time)),
        },
        (FirstPeriod | LastPeriod, [unit, Value::Time(from), Value::Time(to)]) => {
            let (first, last) = Periods::of(unit, zone)?.starting_within(*from, *to)?;
            Ok(Value::Int(if function == FirstPeriod { first } else { last }))
        }
        (PeriodStart, [unit, Value::Int(number)]) => on_timeline(Periods::of(unit, zone)?.start(*number)),
        (PeriodStarting, [unit, value]) => Ok(Periods::of(unit, zone)?.starting_at(value).into()),
        _ => Err(Fault::WrongType),
    }
}

/// The periods of one unit in one zone, by their numbers.
struct Periods<'a>(Unit, &'a Zone);

impl<'a> Periods<'a> {
    fn of(unit: &Value, zone: &'a Zone) -> Outcome<Self> {
        Ok(Self(unit.as_str().and_then(Unit::named).ok_or(Fault::UnknownUnit)?, zone))
    }

    fn around(&self, time: Time) -> i64 {
        self.0.number_of(self.1.local(time).0.div_euclid(DAY))
    }

    /// A day that the zone skipped whole has the start of the next.
    fn start(&self, number: i64) -> Time {
        self.1.reaches(Time(self.0.first_day(number) * DAY))
    }

    /// Any value may be asked about, and one that is no time starts none.
    fn starting_at(&self, value: &Value) -> Option<i64> {
        let &Value::Time(time) = value else { return None };
        time.is_finite().then(|| self.around(time)).filter(|&number| self.start(number) == time)
    }

    /// The first and the last that start in `[from, to)`.
    fn starting_within(&self, from: Time, to: Time) -> Outcome<(i64, i64)> {
        if from >= to {
            return Ok((0, -1));
        } else if !from.is_finite() || !to.is_finite() {
            return Err(Fault::Endless);
        }
        // Clocks that go back over midnight return to a day after the next has started, so this may take two steps.
        let next = |time| (self.around(time)..).find(|&number| self.start(number) >= time).ok_or(Fault::OffTimeline);
        Ok((next(from)?, next(to)? - 1))
    }
}

fn time(text: &str, zone: &Zone) -> Outcome {
    match Time::parse_written(text).ok_or(Fault::WrongType)? {
        (time, Written::Instant) => Ok(Value::Time(time)),
        (local, Written::Clock) => instant(local, zone),
        (midnight, Written::Day) => on_timeline(zone.reaches(midnight)),
    }
}

fn date(year: i64, month: i64, day: i64, zone: &Zone) -> Outcome {
    if !(-9999..=9999).contains(&year) {
        return Err(Fault::OffTimeline);
    } else if !(1..=12).contains(&month) {
        return Err(Fault::NoSuchDate);
    }
    let (first, length) = days_of(12 * year + month - 1);
    if !(1..=length).contains(&day) {
        return Err(Fault::NoSuchDate);
    }
    on_timeline(zone.reaches(Time((first + day - 1) * DAY)))
}

/// Keeps the time of day, and the day of the month as far as the month has it.
fn add_months(time: Time, months: i64, zone: &Zone) -> Outcome {
    // Adding none must not move a time that the clocks show for the second time.
    if months == 0 || !time.is_finite() {
        return Ok(Value::Time(time));
    } else if !(-MOST_MONTHS..=MOST_MONTHS).contains(&months) {
        return Err(Fault::OffTimeline);
    }
    let local = zone.local(time).0;
    let (year, month, day) = date_of(local.div_euclid(DAY));
    let (first, length) = days_of(12 * year + month - 1 + months);
    instant(Time((first + day.min(length) - 1) * DAY + local.rem_euclid(DAY)), zone)
}

/// The first day of the month with this number, and how many days it has.
fn days_of(month: i64) -> (i64, i64) {
    let first = Unit::Month.first_day(month);
    (first, Unit::Month.first_day(month + 1) - first)
}

fn part_of(time: Time, part: Function, zone: &Zone) -> Outcome {
    let local = time.is_finite().then(|| zone.local(time).0).ok_or(Fault::NotFinite)?;
    let day = local.div_euclid(DAY);
    Ok(Value::Int(match part {
        Function::Year => date_of(day).0,
        Function::Month => date_of(day).1,
        Function::Day => date_of(day).2,
        Function::Weekday => weekday(day),
        Function::Hour => local.rem_euclid(DAY) / HOUR,
        _ => local.rem_euclid(HOUR) / MINUTE,
    }))
}

/// A time that the clocks skip or repeat is read with the offset from before they change, as RFC 5545 has it.
fn instant(local: Time, zone: &Zone) -> Outcome {
    let (Shown::Once(time) | Shown::Twice(time) | Shown::Never(time)) = zone.shows(local);
    on_timeline(time)
}

fn on_timeline(time: Time) -> Outcome {
    Time::from_millis(time.0).map(Value::Time).ok_or(Fault::OffTimeline)
}
