//! Local times, which name an instant only with their zone.

use whilom_core::{Result, Shown, Time, hinted};

use crate::{ImportOptions, input_error};

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;

/// The zone of a file's times, where they have no offset.
pub(crate) struct Zone(whilom_core::Zone);

impl Zone {
    pub const UTC: Self = Self(whilom_core::Zone::UTC);

    /// The zone that the options name, if they name one.
    pub fn of(options: &ImportOptions) -> Result<Option<Self>> {
        let Some(name) = options.timezone.as_deref() else { return Ok(None) };
        let fix = "give a name such as Europe/Paris, or an offset such as +02:00";
        let unknown = || input_error(hinted("", "<timezone> ").and(format!("{name} is unknown; {fix}")));
        whilom_core::Zone::named(name).map(|zone| Some(Self(zone))).ok_or_else(unknown)
    }

    /// The instant at which the zone's clocks show what UTC's show at `local`, or why there is not exactly one.
    ///
    /// With `is_day`, a midnight stands for the first instant of its day, which every day has.
    pub fn instant(&self, local: Time, is_day: bool) -> Result<Time, &'static str> {
        if Time::from_millis(local.0).is_none() {
            return Ok(local);
        }
        let time = match self.0.shows(local) {
            Shown::Once(time) => time,
            _ if is_day && local.0.rem_euclid(DAY) == 0 => self.0.reaches(local),
            Shown::Never(_) => return Err("is a time that <timezone> skips, as its clocks go forward"),
            Shown::Twice(_) => return Err("comes twice in <timezone>, as its clocks go back"),
        };
        // Tables use the last day of 9999 for "never", in any zone.
        Ok(time.clamp(Time::FIRST, Time::LAST))
    }

    /// The first instant of the next day, if `time` starts a day or lies in its last minute.
    pub fn day_after(&self, time: Time) -> Option<Time> {
        let local = self.0.local(Time::from_millis(time.0)?).0;
        let midnight = local - local.rem_euclid(DAY);
        let names_day = local - midnight >= DAY - MINUTE || self.instant(Time(midnight), true) == Ok(time);
        self.instant(Time(midnight + DAY), true).ok().filter(|_| names_day)
    }
}
