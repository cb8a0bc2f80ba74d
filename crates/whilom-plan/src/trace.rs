//! Plans whose evaluation reports what it derives on the way to the goal. Proofs are built from that.

use whilom_lang::checked;

use crate::lower::Rulebook;
use crate::plan::Plan;
use crate::relation::{Trace, mark_sites};

impl Plan {
    /// Plans a goal as [`Plan::new`] does, and traces each named relation as `trace` says. A binding on which a
    /// computation fails is left out, and is no error.
    pub fn traced(goal: &checked::Rule, rulebook: &dyn Rulebook, trace: &dyn Fn(&str) -> Trace) -> Self {
        let mut plan = Self::without_ranges(goal, rulebook);
        for relation in &mut plan.relations {
            relation.trace = relation.name.as_deref().map_or(Trace::Off, trace);
        }
        mark_sites(&mut plan.relations, usize::MAX);
        plan.with_joins_rewritten()
    }
}
