//! Local times, which name an instant only with their zone.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use whilom_core::{Result, Time, hinted};

use crate::{ImportOptions, input_error};

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;

/// The zone of a file's times, where they have no offset.
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The zone that the options name, if they name one.
    pub fn of(options: &ImportOptions) -> Result<Option<Self>> {
        let Some(name) = options.timezone.as_deref() else { return Ok(None) };
        let fix = if cfg!(target_family = "wasm") { "" } else { "a name such as Europe/Paris, or " };
        let unknown = |_| {
            input_error(hinted("", "<timezone> ").and(format!("{name} is unknown; give {fix}an offset such as +02:00")))
        };
        match name {
            "UTC" | "utc" | "Z" => Ok(Some(Self::UTC)),
            _ => DateTimeParser::new().parse_time_zone(name).map(|zone| Some(Self(zone))).map_err(unknown),
        }
    }

    /// The instant at which the zone's clocks show what UTC's show at `local`, or why there is not exactly one.
    ///
    /// With `is_day`, a midnight stands for the first instant of its day, which every day has.
    pub fn instant(&self, local: Time, is_day: bool) -> Result<Time, &'static str> {
        let Some(clock) = clock_at(local) else { return Ok(local) };
        let is_day = is_day && local.0.rem_euclid(DAY) == 0;
        let offset = match self.0.to_ambiguous_timestamp(clock).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } if is_day => before,
            AmbiguousOffset::Gap { .. } => return Err("is a time that <timezone> skips, as its clocks go forward"),
            AmbiguousOffset::Fold { .. } => return Err("comes twice in <timezone>, as its clocks go back"),
        };
        // Tables use the last day of 9999 for "never", in any zone.
        Ok(Time((local.0 - millis(offset)).clamp(Time::FIRST.0, Time::LAST.0)))
    }

    /// The first instant of the next day, if `time` starts a day or lies in its last minute.
    pub fn day_after(&self, time: Time) -> Option<Time> {
        let local = time.0 + millis(self.0.to_offset(jiff::Timestamp::from_millisecond(time.0).ok()?));
        let midnight = local - local.rem_euclid(DAY);
        let names_day = local - midnight >= DAY - MINUTE || self.instant(Time(midnight), true) == Ok(time);
        self.instant(Time(midnight + DAY), true).ok().filter(|_| names_day)
    }
}

fn clock_at(time: Time) -> Option<DateTime> {
    let (day, millis) = time.to_date()?;
    DateTime::from(day).checked_add(SignedDuration::from_millis(millis)).ok()
}

fn millis(offset: Offset) -> i64 {
    1000 * i64::from(offset.seconds())
}
