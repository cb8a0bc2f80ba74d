//! Durations from text.

use crate::time::{DAY, HOUR, MINUTE, SECOND};
use crate::{Duration, Time};

/// ISO 8601's units before its `T`, less months and years, and after it.
const ISO_UNITS: [&[(&str, i64)]; 2] = [&[("W", 7 * DAY), ("D", DAY)], &[("H", HOUR), ("M", MINUTE), ("S", SECOND)]];
/// Amounts are added up exactly, in this many digits below a millisecond.
const DIGITS: usize = 18;
const SCALE: i128 = 10_i128.pow(DIGITS as u32);

impl Duration {
    /// Reads the language's `1.5h` and `-inf`, several such amounts as in `1h 30min`, a clock's `1:30:00`, or ISO
    /// 8601's `PT1H30M`. The sum is floored to a millisecond. `None` also if it is too long for a finite duration.
    pub fn parse(text: &str) -> Option<Self> {
        if let "inf" | "-inf" = text {
            return Time::parse(text).map(|end| Self(end.0));
        }
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let scaled = match text.strip_prefix('P').map(|rest| rest.split_once('T').ok_or(rest)) {
            Some(Ok(("", clock))) => amounts(clock, ISO_UNITS[1])?,
            Some(Ok((days, clock))) => amounts(days, ISO_UNITS[0])?.checked_add(amounts(clock, ISO_UNITS[1])?)?,
            Some(Err(days)) => amounts(days, ISO_UNITS[0])?,
            None if text.contains(':') => clock(text)?,
            None => amounts(text, &Self::UNITS)?,
        };
        i64::try_from((sign * scaled).div_euclid(SCALE)).ok().map(Self).filter(|length| length.is_finite())
    }
}

/// The sum of one or more numbers, each with one of the `units`.
fn amounts(mut text: &str, units: &[(&str, i64)]) -> Option<i128> {
    let mut sum = 0_i128;
    loop {
        let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let rest = rest.trim_start();
        let (name, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        sum = sum.checked_add(amount(number, units.iter().find(|unit| unit.0 == name)?.1)?)?;
        text = rest.trim_start();
        if text.is_empty() {
            return Some(sum);
        }
    }
}

/// `H:MM:SS`, with any number of hours. `1:30` could be hours or minutes, so it is refused.
fn clock(text: &str) -> Option<i128> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let is_below_60 = |digits: &str| matches!(digits.as_bytes(), [b'0'..=b'5', b'0'..=b'9']);
    (!hours.contains('.') && is_below_60(minutes) && is_below_60(seconds.split('.').next()?)).then_some(())?;
    amount(hours, HOUR)?.checked_add(amount(minutes, MINUTE)? + amount(seconds, SECOND)?)
}

fn amount(number: &str, unit: i64) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    (are_digits(whole) && are_digits(fraction)).then_some(())?;
    let fraction = &fraction[..fraction.len().min(DIGITS)];
    let below = fraction.parse::<i128>().ok()? * 10_i128.pow((DIGITS - fraction.len()) as u32);
    (i128::from(whole.parse::<i64>().ok()?) * SCALE + below).checked_mul(unit.into())
}
