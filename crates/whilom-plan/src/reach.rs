//! Time as demand: how far beyond the instants asked for each relation must be right.

use whilom_core::{Duration, Interval, Shift};

/// A margin before and after the instants asked for, within which a relation must be right.
///
/// To answer `past[0, 2h] hot(S)` at noon, `hot` must be right from ten o'clock. So its reach is two hours before and
/// nothing after. Outside its reach a relation may be wrong, and its readers clip it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    before: Duration,
    after: Duration,
}

impl Reach {
    pub(crate) const NONE: Self = Self { before: Duration::ZERO, after: Duration::ZERO };
    pub(crate) const ALL: Self = Self { before: Duration::INF, after: Duration::INF };

    /// The instants that matter when `asked` is asked for.
    #[inline]
    pub fn around(self, asked: Interval) -> Interval {
        Shift::Spread(-self.before, self.after).apply(asked)
    }

    /// The margin from an instant to those that read it.
    pub(crate) fn mirrored(self) -> Self {
        Self { before: self.after, after: self.before }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self { before: self.before.max(other.before), after: self.after.max(other.after) }
    }

    /// The reach of a rule's body, if this is the reach of its head.
    pub(crate) fn through(self, shift: Option<Shift>) -> Self {
        let (low, high) = shift.map_or((Duration::ZERO, Duration::ZERO), Shift::reads);
        let widen = |side: Duration, by: Duration| Duration(side.0.saturating_add(by.0.max(0)));
        Self { before: widen(self.before, -low), after: widen(self.after, high) }
    }

    /// What repeating this margin without end gives.
    pub(crate) fn repeated(self) -> Self {
        let open = |side| if side == Duration::ZERO { side } else { Duration::INF };
        Self { before: open(self.before), after: open(self.after) }
    }
}
