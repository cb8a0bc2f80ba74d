//! Times by a `strptime` pattern. Every field of a pattern is used, or else the pattern is refused.
//!
//! jiff parses the fields. It builds a date from the first set of them that is complete and ignores the others, so
//! the rest of the work is here.

use jiff::civil::{Date, ISOWeekDate, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Span, Timestamp};
use whilom_core::{Result, Shown, Time, Zone, hinted};

use crate::input_error;

/// Each field of a time, with the directives that give it.
const FIELDS: [(&str, &str); 17] = [
    ("year", "CYyDF"),
    ("month", "mBbhDF"),
    ("day", "deDF"),
    ("day of the year", "j"),
    ("ISO year", "Gg"),
    ("ISO week", "V"),
    ("week from Sunday", "U"),
    ("week from Monday", "W"),
    ("weekday", "Aauw"),
    ("hour", "HkIlRT"),
    ("half of the day", "Pp"),
    ("minute", "MRT"),
    ("second", "ST"),
    ("fraction", "fN"),
    ("offset", "z"),
    ("zone", "Q"),
    ("count of seconds", "s"),
];

/// Directives that mean nothing without one of some others, and what to do about it.
const NEEDS: [(&str, &str, &str); 10] = [
    ("de", "mBbh", "a day needs a month, such as %m"),
    ("mBbhjUW", "CYyDF", "it needs the year as %Y or %y"),
    ("V", "GgdeDFj", "an ISO week belongs to an ISO year, so write %G for the year"),
    ("Gg", "VdeDFj", "an ISO year needs its week, %V; for a calendar year, write %Y"),
    ("Aauw", "deDFjUVW", "a weekday needs a day or a week"),
    ("Il", "Pp", "an hour of a 12-hour clock needs %p; for a 24-hour clock, write %H"),
    ("Pp", "HkIlRT", "AM or PM needs an hour, such as %I"),
    ("M", "HkIl", "%M is the minute, and needs an hour; the month is %m"),
    ("S", "MR", "%S is the second, and needs a minute"),
    ("fN", "STs", "a fraction needs a second"),
];

/// Fails unless a time can be made from all that `pattern` parses.
pub(crate) fn check(pattern: &str) -> Result<()> {
    let refuse =
        |cause: &str| Err(input_error(hinted("", "<time_format> ").and(format!("{pattern} cannot be used: {cause}"))));
    let directives = Vec::from_iter(directives(pattern).map(|(_, letter)| letter));
    let count = |letters: &str| directives.iter().filter(|&&letter| letters.contains(letter)).count();
    let is_known = |letter: char| "%nt".contains(letter) || FIELDS.iter().any(|(_, all)| all.contains(letter));
    match directives.iter().find(|&&letter| !is_known(letter)) {
        Some('Z') => return refuse("one abbreviation, such as CST, names several zones; use %z or %Q"),
        Some(letter) => return refuse(&format!("%{letter} is no field that can be read; try one such as %d/%m/%Y")),
        None => {}
    }
    if let Some((field, _)) = FIELDS.iter().find(|(_, letters)| count(letters) > 1) {
        return refuse(&format!("it gives the {field} twice; keep one"));
    }
    if count("s") > 0 && count("sfNzQ%nt") < directives.len() {
        return refuse("%s is a whole time, and takes only a fraction and a zone beside it");
    }
    if count("CYyDFGgs") == 0 {
        return refuse("it has no year; add %Y");
    }
    let lacking = NEEDS.iter().find(|(letters, needed, _)| count(letters) > 0 && count(needed) == 0);
    lacking.map_or(Ok(()), |(.., cause)| refuse(cause))
}

/// The letter of each directive, after its flags and width, and where it is. A `%` that ends the pattern gives a space.
fn directives(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    let mut rest = pattern.char_indices();
    std::iter::from_fn(move || {
        rest.find(|&(_, c)| c == '%')?;
        Some(rest.find(|&(_, c)| !c.is_ascii_digit() && !"_-^#:.".contains(c)).unwrap_or((pattern.len(), ' ')))
    })
}

/// The first of the pattern's directives that is one of `letters`.
fn find(pattern: &str, letters: &str) -> Option<(usize, char)> {
    directives(pattern).find(|&(_, letter)| letters.contains(letter))
}

/// Whether the pattern gives an offset or a zone.
pub(crate) fn has_zone(pattern: &str) -> bool {
    find(pattern, "zQ").is_some()
}

/// Whether a format is a pattern for weeks, months or years.
pub(crate) fn names_no_day(format: &str) -> bool {
    format.contains('%') && find(format, "deDFjAauws").is_none()
}

/// Whether the pattern's times mean the same in any zone.
pub(crate) fn is_absolute(pattern: &str) -> bool {
    find(pattern, "zQs").is_some() || pattern.ends_with('Z') || pattern.contains("UTC") || pattern.contains("GMT")
}

/// Whether the pattern's dates look like ISO 8601 and have the day before the month, as those of `%Y-%d-%m` do.
pub(crate) fn swaps_iso_date(pattern: &str) -> bool {
    let [year, day, month] = ["Y", "de", "m"].map(|letters| find(pattern, letters));
    pattern.contains("Y-") && year.is_some() && year < day && day < month
}

/// Whether the pattern reads bare digits as a date, as `%Y%m%d%H%M` does.
pub(crate) fn is_all_digits(pattern: &str) -> bool {
    !pattern.contains("%s") && pattern.split('%').skip(1).all(|directive| directive.len() == 1)
}

/// Whether `text` would fit the pattern, but for a year of fewer than four digits.
pub(crate) fn shortens_year(pattern: &str, text: &str) -> bool {
    BrokenDownTime::parse(pattern, text).is_ok_and(|fields| has_short_year(pattern, text, &fields))
}

/// The first instant that `text` names, unless it does not fit the pattern or its fields disagree.
pub(crate) fn read(pattern: &str, text: &str) -> Option<Time> {
    let fields = BrokenDownTime::parse(pattern, text).ok()?;
    if let Some(seconds) = fields.timestamp() {
        return counted(seconds, fields.subsec_nanosecond().unwrap_or(0), text);
    }
    if has_short_year(pattern, text, &fields)
        || lacks_digit(pattern, text, &fields)
        || !hour_agrees(pattern, text, &fields)
    {
        return None;
    }
    let day = first_day(&fields).filter(|&day| agrees(&fields, day))?;
    let clock = fields.to_time().ok()?;
    let millis = clock.duration_since(jiff::civil::Time::midnight()).as_millis() as i64;
    match (fields.offset(), fields.iana_time_zone()) {
        (Some(offset), _) => Time::from_date(day, millis - 1000 * i64::from(offset.seconds())),
        // A clock that is put back shows some times twice, and one that is put forward skips some.
        (None, Some(zone)) => match Zone::named(zone)?.shows(Time::from_date(day, millis)?) {
            Shown::Once(time) => Time::from_millis(time.0),
            Shown::Twice(_) | Shown::Never(_) => None,
        },
        (None, None) => Time::from_date(day, millis),
    }
}

/// Whether a year has fewer than its four digits, as in `01/02/24`. Standing alone, `476` and `-44` are plainly years.
fn has_short_year(pattern: &str, text: &str, fields: &BrokenDownTime) -> bool {
    let is_short = |letters, year_of: fn(&BrokenDownTime) -> Option<i16>| {
        let Some(year) = year_of(fields).filter(|year| year.abs() < 1000 && find(pattern, letters).is_some()) else {
            return false;
        };
        // jiff does not say which digits it took. They are these four if a change to the first changes the year.
        let is_year = |(at, _): (usize, &str)| {
            let changed = BrokenDownTime::parse(pattern, format!("{}1{}", &text[..at], &text[at + 1..]));
            changed.is_ok_and(|changed| year_of(&changed).map(i16::abs) == Some(1000 + year.abs()))
        };
        (pattern != "%Y" || (0..100).contains(&year)) && !text.match_indices('0').any(is_year)
    };
    is_short("YF", BrokenDownTime::year) || is_short("G", BrokenDownTime::iso_week_year)
}

/// Whether two fields with nothing between them have too few digits to tell apart: as `%H%M`, `130` would be 13:00.
fn lacks_digit(pattern: &str, text: &str, fields: &BrokenDownTime) -> bool {
    let has_two_digits = |letter: &u8| b"ymdHIMS".contains(letter);
    let is_pair = |part: &&[u8]| matches!(part, [b'%', a, b'%', b] if has_two_digits(a) && has_two_digits(b));
    let mut pairs = pattern.as_bytes().windows(4).filter(is_pair);
    pairs.any(|pair| fields.to_string(pair).is_ok_and(|digits| !text.contains(&digits)))
}

/// Whether an hour of a 24-hour clock lies in its half of the day. jiff moves it there, so `15 AM` has become 3.
fn hour_agrees(pattern: &str, text: &str, fields: &BrokenDownTime) -> bool {
    let Some((at, letter)) = fields.meridiem().and_then(|_| find(pattern, "HkRT")) else { return true };
    let twelve_hours = match letter {
        'R' => "I:%M",
        'T' => "I:%M:%S",
        _ => "I",
    };
    // The hours 1 to 12 go with either half. Any other is in the wrong half if it was moved to one of those.
    fields.hour().is_some_and(|hour| !(1..=12).contains(&hour))
        || BrokenDownTime::parse(format!("{}{twelve_hours}{}", &pattern[..at], &pattern[at + 1..]), text).is_ok()
}

/// Seconds from 1970 and their fraction, which has their sign.
fn counted(seconds: Timestamp, nanoseconds: i32, text: &str) -> Option<Time> {
    // Only the text shows the sign of `-0.5`.
    let is_negative = text.split(|c: char| c.is_ascii_digit()).next().is_some_and(|start| start.ends_with('-'));
    let fraction = if is_negative && seconds.as_second() <= 0 { -nanoseconds } else { nanoseconds };
    Time::from_millis(seconds.as_millisecond() + i64::from(fraction.div_euclid(1_000_000)))
}

/// The first day of the shortest period that the fields name: a day, a week, a month or a year.
fn first_day(fields: &BrokenDownTime) -> Option<Date> {
    if fields.day().is_some() || fields.day_of_year().is_some() {
        return fields.to_date().ok();
    }
    if let Some(week) = fields.iso_week() {
        let weekday = fields.weekday().unwrap_or(Weekday::Monday);
        return ISOWeekDate::new(fields.iso_week_year()?, week, weekday).ok().map(ISOWeekDate::date);
    }
    let (week, start) = match (fields.sunday_based_week(), fields.monday_based_week()) {
        (Some(week), _) => (week, Weekday::Sunday),
        (_, Some(week)) => (week, Weekday::Monday),
        _ => return Date::new(fields.year()?, fields.month().unwrap_or(1), 1).ok(),
    };
    // Week 1 starts on the year's first Sunday or Monday, and week 0 has the days before that.
    let new_year = Date::new(fields.year()?, 1, 1).ok()?;
    let week_start = i64::from(start.since(new_year.weekday())) + 7 * (i64::from(week) - 1);
    let days = fields.weekday().map_or(week_start.max(0), |weekday| week_start + i64::from(weekday.since(start)));
    new_year.checked_add(Span::new().days(days)).ok()
}

/// Whether every field of the date is that of `day`.
fn agrees(fields: &BrokenDownTime, day: Date) -> bool {
    let week_from = |start| (day.day_of_year() + 6 - i16::from(day.weekday().since(start))) / 7;
    fields.year().is_none_or(|year| year == day.year())
        && fields.month().is_none_or(|month| month == day.month())
        && fields.day_of_year().is_none_or(|number| number == day.day_of_year())
        && fields.iso_week_year().is_none_or(|year| year == day.iso_week_date().year())
        && fields.iso_week().is_none_or(|week| week == day.iso_week_date().week())
        && fields.sunday_based_week().is_none_or(|week| i16::from(week) == week_from(Weekday::Sunday))
        && fields.monday_based_week().is_none_or(|week| i16::from(week) == week_from(Weekday::Monday))
}
