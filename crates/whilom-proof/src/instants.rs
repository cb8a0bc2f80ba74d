//! The operators read backward: which instants decide a formula, and which few of them suffice.

use std::collections::VecDeque;

use whilom_core::{Duration, Interval, Shift, Time, Validity};
use whilom_lang::checked::{AtomTime, Direction, Formula, HeadTime, Window};

/// The closed range of offsets from an instant to those that an operator reads: -7d to -1d for `past[1d, 7d]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Offsets {
    low: Duration,
    high: Duration,
}

impl Offsets {
    const NONE: Self = Self { low: Duration::ZERO, high: Duration::ZERO };
    const ALL: Self = Self { low: Duration::NEG_INF, high: Duration::INF };

    fn new(direction: Direction, Window { near, far }: Window) -> Self {
        match direction {
            Direction::Past => Self { low: -far, high: -near },
            Direction::Future => Self { low: near, high: far },
        }
    }

    /// From a formula to the bodies in it, or from an atom to its tuple.
    pub fn of(formula: &Formula) -> Self {
        match formula {
            Formula::Atom(atom) if !matches!(atom.time, AtomTime::Same) => Self::ALL,
            Formula::Ever(_) => Self::ALL,
            Formula::Sometime(direction, window, _)
            | Formula::Throughout(direction, window, _)
            | Formula::Bridge { direction, window, .. } => Self::new(*direction, *window),
            _ => Self::NONE,
        }
    }

    /// From a head to its body.
    pub fn of_head(time: &HeadTime) -> Self {
        let HeadTime::Throughout(direction, window) = time else { return Self::NONE };
        let Self { low, high } = Self::new(*direction, *window);
        Self { low: -high, high: -low }
    }

    /// The instants that those of `span` read.
    pub fn read_by(self, span: Interval) -> Interval {
        Shift::Spread(self.low, self.high).apply(span)
    }

    /// The instants that read one of `span`.
    fn reading(self, span: Interval) -> Interval {
        Shift::Spread(-self.high, -self.low).apply(span)
    }

    /// The shortest part of `found` that every instant of `part` can see. If one instant will do, it is the nearest.
    fn witness(self, found: Interval, part: Interval) -> Interval {
        let useful = found.intersect(self.read_by(part));
        if !(part.from.is_finite() && part.to.is_finite()) {
            return useful;
        }
        let bound = |time: i64, by: Duration| if by.is_finite() { time.saturating_add(by.0) } else { by.0 };
        let latest_start = bound(part.from.0, self.high).min(useful.to.0 - 1);
        let earliest_end = bound(part.to.0 - 1, self.low).max(useful.from.0);
        if earliest_end <= latest_start {
            Interval::instant(Time(part.from.0.clamp(earliest_end, latest_start)))
        } else {
            Interval::new(Time(latest_start), Time(earliest_end + 1))
        }
    }
}

/// One way in which an operator holds: an interval in which its operand is found, and the interval in which that makes
/// the operator hold. If `a` holds from day 10 to day 12, that gives `past[0, 7d] a` from day 10 to day 19.
#[derive(Clone, Copy)]
pub(crate) struct Way {
    /// When it makes the operator hold.
    pub gives: Interval,
    /// When the operand, or the trigger, holds.
    pub found: Interval,
    offsets: Offsets,
}

impl Way {
    /// The ways in which an operand that holds at `found` is found at some of `offsets`.
    pub fn sometime(offsets: Offsets, found: &[Interval]) -> Vec<Self> {
        found.iter().map(|&found| Self { gives: offsets.reading(found), found, offsets }).collect()
    }

    /// The ways in which `held since trigger` or `held until trigger` holds.
    pub fn bridge(direction: Direction, window: Window, held: &Validity, trigger: &Validity) -> Vec<Self> {
        let mut ways = Vec::new();
        if window.near == Duration::ZERO {
            ways = Self::sometime(Offsets::NONE, trigger.intervals());
        }
        let offsets = Offsets::new(direction, Window { near: window.near.max(Duration(1)), ..window });
        for &episode in held.intervals().iter().filter(|_| window.far > Duration::ZERO) {
            let starts = one_step(direction).read_by(episode);
            ways.extend(trigger.overlapping(starts).iter().map(|found| {
                let found = found.intersect(starts);
                Self { gives: offsets.reading(found).intersect(episode), found, offsets }
            }));
        }
        ways
    }

    /// A few of `ways` that cover `wanted`, the nearest first, each cut down to what it needs for its part.
    pub fn choose(mut ways: Vec<Self>, wanted: Interval) -> Option<Vec<Self>> {
        let distance = |way: &Self| {
            let after = wanted.from.0.saturating_sub(way.found.to.0 - 1);
            after.max(way.found.from.0.saturating_sub(wanted.from.0))
        };
        ways.sort_by_key(distance);
        let cut = |(gives, way): (_, Self)| Self { gives, found: way.offsets.witness(way.found, gives), ..way };
        Some(cover(wanted, ways.into_iter().map(|way| (way.gives, way)))?.into_iter().map(cut).collect())
    }

    /// When the left side of `since` or `until` must hold, unless the right side holds at the very instants given.
    pub fn bridged(self, direction: Direction) -> Option<Interval> {
        let beside = one_step(direction).reading(self.found);
        (self.offsets != Offsets::NONE).then_some(match direction {
            Direction::Past => Interval::new(beside.from, self.gives.to),
            Direction::Future => Interval::new(self.gives.from, beside.to),
        })
    }
}

fn one_step(direction: Direction) -> Offsets {
    Offsets::new(direction, Window { near: Duration(1), far: Duration(1) })
}

/// Splits `wanted` among the fewest of `candidates`, preferring the earlier ones. `None` if they leave a gap.
pub(crate) fn cover<T: Copy>(
    wanted: Interval,
    candidates: impl Iterator<Item = (Interval, T)>,
) -> Option<Vec<(Interval, T)>> {
    let clipped = candidates.map(|(span, candidate)| (span.intersect(wanted), candidate));
    let mut candidates: Vec<_> = clipped.filter(|(span, _)| !span.is_empty()).collect();
    candidates.sort_by_key(|(span, _)| span.from);
    let (mut rest, mut from, mut parts) = (&candidates[..], wanted.from, Vec::new());
    while from < wanted.to {
        let (started, later) = rest.split_at(rest.partition_point(|(span, _)| span.from <= from));
        let &(span, candidate) =
            started.iter().rev().max_by_key(|(span, _)| span.to).filter(|(span, _)| span.to > from)?;
        parts.push((Interval::new(from, span.to), candidate));
        (rest, from) = (later, span.to);
    }
    Some(parts)
}

/// Intervals that do not overlap, in order, each with what first gave it.
pub(crate) struct Pieces<T>(VecDeque<(Interval, T)>);

impl<T> Default for Pieces<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Copy> Pieces<T> {
    /// The parts of them that lie in `span`.
    pub fn within(&self, span: Interval) -> impl Iterator<Item = (Interval, T)> {
        let rest = self.0.range(self.0.partition_point(|(own, _)| own.to <= span.from)..);
        rest.map(move |&(own, source)| (own.intersect(span), source)).take_while(|(part, _)| !part.is_empty())
    }

    /// Gives `source` the parts of `span` that none has yet.
    pub fn fill(&mut self, span: Interval, source: T) {
        let gaps: Vec<_> = span.gaps(self.within(span).map(|(part, _)| part)).collect();
        if self.0.is_empty() {
            self.0.reserve_exact(gaps.len());
        }
        for gap in gaps {
            self.0.insert(self.0.partition_point(|(own, _)| own.from < gap.from), (gap, source));
        }
    }
}
