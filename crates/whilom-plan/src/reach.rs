//! Time as demand: how far beyond the instants asked for each relation must be right.

use whilom_core::{Duration, Interval, Shift};

use crate::{Condition, Definition, Relation, RelationId, Rule, Target, Timing};

/// A margin around the instants asked for. Neither side is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    before: Duration,
    after: Duration,
}

impl Reach {
    pub(crate) const NONE: Self = Self { before: Duration::ZERO, after: Duration::ZERO };
    const ALL: Self = Self { before: Duration::INF, after: Duration::INF };

    /// The instants that matter when `asked` is asked for.
    #[inline]
    pub fn around(self, asked: Interval) -> Interval {
        Shift::Spread(-self.before, self.after).apply(asked)
    }

    fn max(self, other: Self) -> Self {
        Self { before: self.before.max(other.before), after: self.after.max(other.after) }
    }

    fn through(self, shift: Option<Shift>) -> Self {
        let (low, high) = shift.map_or((Duration::ZERO, Duration::ZERO), Shift::reads);
        let widen = |side: Duration, by: Duration| Duration(side.0.saturating_add(by.0.max(0)));
        Self { before: widen(self.before, -low), after: widen(self.after, high) }
    }

    /// What repeating this margin without end gives.
    fn repeated(self) -> Self {
        let open = |side| if side == Duration::ZERO { side } else { Duration::INF };
        Self { before: open(self.before), after: open(self.after) }
    }
}

/// Sets the reach of every relation and rule. `strata` has each relation's inputs before it.
pub(crate) fn assign(relations: &mut [Relation], strata: &[Vec<RelationId>]) {
    for (at, stratum) in strata.iter().enumerate().rev() {
        let mut reach = stratum.iter().fold(Reach::NONE, |reach, &id| reach.max(relations[id].reach));
        for rule in stratum.iter().flat_map(|&id| relations[id].rules()) {
            for (_, margin) in reads(rule, Reach::NONE).filter(|&(input, _)| relations[input].stratum == at) {
                reach = reach.max(margin.repeated());
            }
        }
        let mut inputs = Vec::new();
        for &id in stratum {
            relations[id].reach = reach;
            match &mut relations[id].definition {
                Definition::Rules(rules) => {
                    for rule in rules {
                        rule.reach = reach.through(rule.shift);
                        inputs.extend(reads(rule, reach));
                    }
                }
                Definition::Aggregate { input, .. } => inputs.push((*input, reach)),
                Definition::Stored(_) | Definition::Facts(_) => {}
            }
        }
        for (input, reach) in inputs {
            if relations[input].stratum != at {
                relations[input].reach = relations[input].reach.max(reach);
            }
        }
    }
}

/// Each relation that `rule` reads, with the reach that it needs there when its head has the reach `head`.
fn reads(rule: &Rule, head: Reach) -> impl Iterator<Item = (RelationId, Reach)> {
    rule.body.iter().filter_map(move |literal| {
        let Target::Relation(input) = literal.condition.atom()?.target else { return None };
        match literal.condition {
            Condition::Join(_, Timing::At(_) | Timing::Episode { bridge: None, .. }) => Some((input, Reach::ALL)),
            _ => Some((input, head.through(rule.shift))),
        }
    })
}
