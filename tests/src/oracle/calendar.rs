//! The calendar, by counting years and months one at a time. Its only zones are offsets such as `+05:30`.

use super::arithmetic::{Computed, Faults};
use super::instants::Instants;
use super::value::Number::Whole;
use super::value::Value::{self, Null, Number, Text, Time};
use super::value::{INF, NEG_INF};

const MINUTE: i64 = 60_000;
pub const DAY: i64 = 24 * 60 * MINUTE;

fn month_length(year: i64, month: i64) -> i64 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

fn year_length(year: i64) -> i64 {
    337 + month_length(year, 2)
}

/// The instant at which a day starts.
pub fn midnight(year: i64, month: i64, day: i64) -> i64 {
    let years = (1970..year).map(year_length).sum::<i64>() - (year..1970).map(year_length).sum::<i64>();
    DAY * (years + (1..month).map(|earlier| month_length(year, earlier)).sum::<i64>() + day - 1)
}

/// The year, month and day of an instant.
fn date(instant: i64) -> (i64, i64, i64) {
    let (mut year, mut month, mut days) = (1970, 1, instant.div_euclid(DAY));
    while days < 0 {
        year -= 1;
        days += year_length(year);
    }
    while days >= year_length(year) {
        (days, year) = (days - year_length(year), year + 1);
    }
    while days >= month_length(year, month) {
        (days, month) = (days - month_length(year, month), month + 1);
    }
    (year, month, days + 1)
}

/// 1970-01-05 was a Monday.
fn weekday(instant: i64) -> i64 {
    (instant.div_euclid(DAY) - 4).rem_euclid(7) + 1
}

/// A finite instant in ISO 8601, with no offset.
pub fn spelled(instant: i64) -> String {
    let ((year, month, day), millis) = (date(instant), instant.rem_euclid(DAY));
    let (sign, minutes) = (if year < 0 { "-" } else { "" }, millis / MINUTE);
    let clock = format!("{:02}:{:02}:{:02}.{:03}", minutes / 60, minutes % 60, millis / 1000 % 60, millis % 1000);
    format!("{sign}{:04}-{month:02}-{day:02}T{clock}", year.abs())
}

/// The numbers in a date or a time. Only the first may be negative.
fn fields(text: &str) -> Vec<i64> {
    let digits = text.trim_start_matches('-').split(['-', 'T', ':', '.']);
    let mut fields = Vec::from_iter(digits.map(|field| field.parse::<i64>().expect("digits")));
    fields[0] *= if text.starts_with('-') { -1 } else { 1 };
    fields
}

/// The instants of `2023`, `2023-05` or `2023-05-17`.
pub fn period(text: &str) -> Instants {
    let (from, days) = match fields(text)[..] {
        [year] => (midnight(year, 1, 1), year_length(year)),
        [year, month] => (midnight(year, month, 1), month_length(year, month)),
        [year, month, day] => (midnight(year, month, day), 1),
        _ => panic!("`{text}` is no period"),
    };
    Instants::between(from, from + days * DAY)
}

/// How far ahead of UTC the zone is, if the arguments end in one.
fn offset(zone: &[Value]) -> Computed<i64> {
    match zone {
        [] => Ok(0),
        [Text(zone)] if zone.starts_with(['+', '-']) => {
            let sign = if zone.starts_with('-') { -1 } else { 1 };
            Ok(sign * fields(&zone[1..]).iter().zip([60 * MINUTE, MINUTE]).map(|(n, unit)| n * unit).sum::<i64>())
        }
        [Text(zone)] if zone.contains('/') => Err(Faults::UNSPECIFIED),
        _ => Err(Faults::TYPE),
    }
}

/// Whether a period of this unit starts at a midnight.
fn starts_at(unit: &Value, midnight: i64) -> Computed<bool> {
    let ((_, month, day), Text(unit)) = (date(midnight), unit) else { return Err(Faults::TYPE) };
    match &**unit {
        "day" => Ok(true),
        "week" => Ok(weekday(midnight) == 1),
        "month" => Ok(day == 1),
        "quarter" => Ok(day == 1 && [1, 4, 7, 10].contains(&month)),
        "year" => Ok(day == 1 && month == 1),
        _ => Err(Faults::TYPE),
    }
}

fn time(instant: i64) -> Computed {
    if (-9999..=9999).contains(&date(instant).0) { Ok(Time(instant)) } else { Err(Faults::ARITHMETIC) }
}

/// A function of the calendar, none of whose arguments is `null`.
pub fn apply(name: &str, arguments: &[Value]) -> Computed {
    let (own, zone) = arguments.split_at(match name {
        "date" => 3,
        "add_months" | "start_of" => 2,
        _ => 1,
    });
    let offset = offset(zone)?;
    match (name, own) {
        ("date", &[Number(Whole(year)), Number(Whole(month)), Number(Whole(day))]) => match year {
            ..-9999 | 10_000.. => Err(Faults::ARITHMETIC),
            _ if !(1..=12).contains(&month) || !(1..=month_length(year, month)).contains(&day) => Err(Faults::TYPE),
            _ => time(midnight(year, month, day) - offset),
        },
        ("time", [Text(text)]) => {
            let all = fields(text);
            let clock: i64 = all[3..].iter().zip([60 * MINUTE, MINUTE, 1000, 1]).map(|(n, unit)| n * unit).sum();
            time(midnight(all[0], all[1], all[2]) + clock - offset)
        }
        ("add_months", [Time(INF | NEG_INF), Number(Whole(_))]) => Ok(own[0].clone()),
        ("add_months", &[Time(instant), Number(Whole(count))]) => {
            let (mut year, mut month, day) = date(instant + offset);
            for _ in 0..count.abs() {
                (year, month) = match month + count.signum() {
                    0 => (year - 1, 12),
                    13 => (year + 1, 1),
                    next => (year, next),
                };
            }
            time(
                midnight(year, month, day.min(month_length(year, month))) + (instant + offset).rem_euclid(DAY) - offset,
            )
        }
        ("start_of", [Time(INF | NEG_INF), unit]) => starts_at(unit, 0).map(|_| own[0].clone()),
        ("start_of", [Time(instant), unit]) => {
            let mut start = (instant + offset).div_euclid(DAY) * DAY;
            while !starts_at(unit, start)? {
                start -= DAY;
            }
            time(start - offset)
        }
        (_, [Time(INF | NEG_INF)]) => Err(Faults::ARITHMETIC),
        (_, [Time(instant)]) => {
            let ((year, month, day), minutes) = (date(instant + offset), (instant + offset).rem_euclid(DAY) / MINUTE);
            Ok(Value::whole(match name {
                "year" => year,
                "month" => month,
                "day" => day,
                "hour" => minutes / 60,
                "minute" => minutes % 60,
                _ => weekday(instant + offset),
            }))
        }
        _ => Err(Faults::TYPE),
    }
}

/// What `every` lists for a unit, two ends and any zone.
pub fn starts(arguments: &[Value]) -> Computed<Vec<Value>> {
    if arguments.contains(&Null) {
        return Ok(Vec::new());
    }
    let [unit, Time(from), Time(to), zone @ ..] = arguments else { return Err(Faults::TYPE) };
    let (offset, _) = (offset(zone)?, starts_at(unit, 0)?);
    if from >= to {
        return Ok(Vec::new());
    } else if *from == NEG_INF || *to == INF {
        return Err(Faults::ARITHMETIC);
    }
    let midnights = (from.div_euclid(DAY) - 1..=to.div_euclid(DAY) + 1).map(|day| day * DAY);
    let starts = midnights.filter(|&local| starts_at(unit, local) == Ok(true)).map(|local| local - offset);
    Ok(starts.filter(|start| (from..to).contains(&start)).map(Time).collect())
}
