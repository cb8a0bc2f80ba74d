//! Sets of instants, and each operator as its definition, tried at one instant after another.
//!
//! A set changes at finitely many instants. An operator's result can only change within a window's reach of those,
//! so a finite run of instants decides it, and the two ends of the run stand for everything beyond them.

use super::value::{INF, NEG_INF};

/// A set of instants on the whole timeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instants {
    /// Whether it holds before the first change.
    initially: bool,
    /// Ascending: each instant that differs from the one before it.
    changes: Vec<i64>,
}

/// The instants at a distance of `near..=far` to one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// -1 towards the past, 1 towards the future.
    pub sign: i64,
    pub near: i64,
    /// May be [`INF`].
    pub far: i64,
}

impl Instants {
    pub const ALWAYS: Self = Self { initially: true, changes: Vec::new() };
    pub const NEVER: Self = Self { initially: false, changes: Vec::new() };

    /// `[from, to)`, where either end may be infinite.
    pub fn between(from: i64, to: i64) -> Self {
        let ends = [from, to].into_iter().filter(|&end| end != INF && end != NEG_INF);
        if from < to { Self { initially: from == NEG_INF, changes: ends.collect() } } else { Self::NEVER }
    }

    /// One instant; nothing holds at an infinite one.
    pub fn only(instant: i64) -> Self {
        if instant == NEG_INF { Self::NEVER } else { Self::between(instant, instant.saturating_add(1)) }
    }

    /// The instants that pass `test`, given, in ascending order, all those at which its result can change.
    pub fn sample(points: impl IntoIterator<Item = i64>, test: impl Fn(i64) -> bool) -> Self {
        let mut points = points.into_iter().peekable();
        let initially = test(points.peek().map_or(0, |first| first - 1));
        let mut changes = Vec::new();
        for t in points {
            if test(t) != (initially != (changes.len() % 2 == 1)) {
                changes.push(t);
            }
        }
        Self { initially, changes }
    }

    pub fn holds(&self, t: i64) -> bool {
        self.initially != (self.changes.partition_point(|&change| change <= t) % 2 == 1)
    }

    pub fn changes(&self) -> &[i64] {
        &self.changes
    }

    pub fn is_empty(&self) -> bool {
        !self.initially && self.changes.is_empty()
    }

    pub fn is_always(&self) -> bool {
        self.initially && self.changes.is_empty()
    }

    /// The maximal intervals, as `(from, to)`.
    pub fn intervals(&self) -> Vec<(i64, i64)> {
        let ends: Vec<i64> = self.initially.then_some(NEG_INF).into_iter().chain(self.changes.clone()).collect();
        ends.chunks(2).map(|pair| (pair[0], pair.get(1).copied().unwrap_or(INF))).collect()
    }

    pub fn and(&self, other: &Self) -> Self {
        self.pointwise(other, |a, b| a && b)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.pointwise(other, |a, b| a || b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.pointwise(other, |a, b| a && !b)
    }

    fn pointwise(&self, other: &Self, join: fn(bool, bool) -> bool) -> Self {
        if self.changes.is_empty() && other.changes.is_empty() {
            return Self { initially: join(self.initially, other.initially), changes: Vec::new() };
        }
        let mut points = [&self.changes[..], &other.changes].concat();
        points.sort_unstable();
        Self::sample(points, |t| join(self.holds(t), other.holds(t)))
    }

    /// `past` and `future`.
    pub fn sometime(&self, window: Window) -> Self {
        window.each_instant(&self.changes, |t, far| (window.near..=far).any(|d| self.holds(t + window.sign * d)))
    }

    /// `always_past` and `always_future`.
    pub fn throughout(&self, window: Window) -> Self {
        window.each_instant(&self.changes, |t, far| (window.near..=far).all(|d| self.holds(t + window.sign * d)))
    }

    /// `self since trigger` and `self until trigger`.
    pub fn bridge(&self, window: Window, trigger: &Self) -> Self {
        window.each_instant(&[&self.changes[..], &trigger.changes].concat(), |t, far| {
            let gap = (0..far).find(|d| !self.holds(t + window.sign * d)).unwrap_or(far);
            (window.near..=gap).any(|d| trigger.holds(t + window.sign * d))
        })
    }
}

impl Window {
    /// Runs `test(t, far)` at each instant within reach of `changes`. For an infinite window, `far` is a distance
    /// that passes every change, as nothing further away can differ from what is found there.
    fn each_instant(self, changes: &[i64], test: impl Fn(i64, i64) -> bool) -> Instants {
        let first = changes.iter().copied().min().unwrap_or(0);
        let last = changes.iter().copied().max().unwrap_or(0);
        let reach = 1 + if self.far == INF { self.near } else { self.far };
        let far = |t: i64| if self.far == INF { self.near.max(t - first).max(last - t) + 1 } else { self.far };
        Instants::sample(first - reach..=last + reach, |t| test(t, far(t)))
    }
}
