//! Half-open intervals, and the two ways in which an operator moves one.

use std::fmt;

use crate::{Duration, Time};

/// The instants `t` with `from <= t < to`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "(Option<Time>, Option<Time>)"))]
pub struct Interval {
    /// The first instant, or `-inf`.
    pub from: Time,
    /// The first instant after the interval, or `inf`.
    pub to: Time,
}

impl Interval {
    /// The whole timeline.
    pub const ALWAYS: Self = Self { from: Time::NEG_INF, to: Time::INF };

    /// `[from, to)`, which is empty unless `from < to`.
    #[inline]
    pub fn new(from: Time, to: Time) -> Self {
        Self { from, to }
    }

    /// The one millisecond at `time`; empty at an infinity.
    pub fn instant(time: Time) -> Self {
        Self { from: time, to: Time(time.0 + i64::from(time.is_finite())) }
    }

    /// Whether no instant lies in it.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.from >= self.to
    }

    /// Whether exactly one instant lies in it.
    pub fn is_instant(self) -> bool {
        !self.is_empty() && self == Self::instant(self.from)
    }

    /// Whether `time` lies in it.
    pub fn contains(self, time: Time) -> bool {
        self.overlaps(Self::instant(time))
    }

    /// Whether the two share an instant.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        !self.intersect(other).is_empty()
    }

    /// Whether the two share an instant or an end.
    #[inline]
    pub fn touches(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }

    /// Whether both ends of `other` lie within its own.
    #[inline]
    pub fn covers(self, other: Self) -> bool {
        (self.from <= other.from) & (other.to <= self.to)
    }

    /// The shared instants, which may be none.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), to: self.to.min(other.to) }
    }

    /// The least interval that covers both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self { from: self.from.min(other.from), to: self.to.max(other.to) }
    }

    /// Its start and its end, with `None` for an open one.
    #[inline]
    pub fn ends(self) -> [Option<Time>; 2] {
        let span = self.on_timeline();
        [span.from, span.to].map(|end| end.is_finite().then_some(end))
    }

    /// With each end that lies off the timeline made infinite, as no value can name it.
    pub fn on_timeline(self) -> Self {
        let end = |time: Time| match time {
            _ if time < Time::FIRST => Time::NEG_INF,
            _ if time > Time::LAST => Time::INF,
            _ => time,
        };
        Self { from: end(self.from), to: end(self.to) }
    }
}

impl fmt::Debug for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {})", self.from.short(), self.to.short())
    }
}

/// A move in time over the closed offsets `low..=high`, of which `low` may be `-inf` and `high` may be `inf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    /// What holds at `t` gives every instant of `[t + low, t + high]`.
    Spread(Duration, Duration),
    /// Gives `t` where all of `[t + low, t + high]` holds. The intervals that it is given must be maximal.
    Within(Duration, Duration),
}

impl Shift {
    /// Any instant gives every instant.
    pub const EVER: Self = Self::Spread(Duration::NEG_INF, Duration::INF);

    /// The image of a non-empty interval, which may be empty.
    #[inline]
    pub fn apply(self, span: Interval) -> Interval {
        match self {
            Self::Spread(low, high) => Interval::new(moved(span.from, low), moved(span.to, high)),
            Self::Within(low, high) => Interval::new(moved(span.from, -low), moved(span.to, -high)),
        }
    }

    /// The offsets from an instant of the image to the instants that decide it.
    pub fn reads(self) -> (Duration, Duration) {
        match self {
            Self::Spread(low, high) => (-high, -low),
            Self::Within(low, high) => (low, high),
        }
    }
}

/// An infinite end stays where it is, and a finite end never becomes infinite by overflow.
#[inline]
fn moved(end: Time, by: Duration) -> Time {
    match (end.is_finite(), by.is_finite()) {
        (false, _) => end,
        (true, false) => Time(by.0),
        (true, true) => Time(end.0.saturating_add(by.0).clamp(i64::MIN + 2, i64::MAX - 2)),
    }
}
