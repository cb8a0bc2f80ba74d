//! Time zones. Their rules are built in, so no answer depends on the host's.
//!
//! A local time is kept as the [`Time`] at which UTC's clocks show the same. It may lie a day off the timeline.

use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};

use crate::Time;
use crate::time::{DAY, parse_offset};

/// A zone of the IANA database, or a fixed offset from UTC.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

/// When a zone's clocks show a local time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// At this one instant.
    Once(Time),
    /// At this instant, and again after they have gone back.
    Twice(Time),
    /// Never, as they go forward over it. They would have at this instant, if they had not.
    Never(Time),
}

impl Zone {
    /// The zone whose local times are the instants themselves.
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The zone with a name such as `Europe/Berlin`, in any case, or with an offset such as `+02:00`.
    pub fn named(name: &str) -> Option<Self> {
        match parse_offset(name) {
            Some(millis) => Offset::from_seconds((millis / 1000) as i32).ok().map(TimeZone::fixed),
            None => TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown()),
        }
        .map(Self)
    }

    /// The name of every zone.
    pub fn names() -> Vec<String> {
        TimeZoneDatabase::bundled().available().map(|name| name.as_str().to_owned()).collect()
    }

    /// The local time at a finite instant.
    pub fn local(&self, time: Time) -> Time {
        Time(time.0 + millis(self.0.to_offset(timestamp(time))))
    }

    /// When the clocks show a finite local time.
    pub fn shows(&self, local: Time) -> Shown {
        let at = |offset| Time(local.0 - millis(offset));
        match self.offsets(local) {
            AmbiguousOffset::Unambiguous { offset } => Shown::Once(at(offset)),
            AmbiguousOffset::Fold { before, .. } => Shown::Twice(at(before)),
            AmbiguousOffset::Gap { before, .. } => Shown::Never(at(before)),
        }
    }

    /// The first instant at which the clocks show a finite local time, or a later one. For a midnight, that is the
    /// start of its day.
    pub fn reaches(&self, local: Time) -> Time {
        let at = |offset| Time(local.0 - millis(offset));
        match self.offsets(local) {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => at(offset),
            AmbiguousOffset::Gap { before, after } => {
                let jump = self.0.following(timestamp(at(after))).next();
                jump.map_or(at(before), |jump| Time(jump.timestamp().as_millisecond()))
            }
        }
    }

    fn offsets(&self, local: Time) -> AmbiguousOffset {
        self.0.to_ambiguous_timestamp(Offset::UTC.to_datetime(timestamp(local))).offset()
    }
}

/// jiff's range ends a day short of the timeline on each side. No zone's clocks change in those days.
///
/// Clocks change on a whole second, so the time is floored to one.
fn timestamp(time: Time) -> Timestamp {
    let millis = time.0.clamp(Time::FIRST.0 + 3 * DAY, Time::LAST.0 - 3 * DAY);
    Timestamp::from_duration(SignedDuration::from_secs(millis.div_euclid(1000))).unwrap_or_default()
}

fn millis(offset: Offset) -> i64 {
    1000 * i64::from(offset.seconds())
}
