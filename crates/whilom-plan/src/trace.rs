//! Plans whose evaluation reports what it derives on the way to the goal. Proofs are built from that.

use whilom_lang::checked;

use crate::{Definition, Plan, Rulebook};

/// What a traced evaluation does with one relation.
///
/// A relation that is not `Off` is derived tuple by tuple, for just the keys that are asked of it: its recursion is
/// never factored, as that would skip the tuples in between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trace {
    /// Nothing special.
    Off,
    /// Its rows are reported, each with the rank at which it was derived.
    Report,
    /// Its new rows wait until the recursion can derive nothing more without them, and then begin the next rank. So
    /// a rank counts the steps through these relations, however many rounds the others take.
    Rank,
}

impl Plan {
    /// Plans a goal as [`Plan::new`] does, and traces each named relation as `trace` says. A binding on which a
    /// computation fails is left out, and is no error.
    pub fn traced(goal: &checked::Rule, rulebook: &dyn Rulebook, trace: &dyn Fn(&str) -> Trace) -> Self {
        let mut plan = Self::new(goal, rulebook);
        for relation in &mut plan.relations {
            relation.trace = relation.name.as_deref().map_or(Trace::Off, trace);
            match &mut relation.definition {
                Definition::Rules(rules) => {
                    rules.iter_mut().flat_map(|rule| &mut rule.body).for_each(|literal| literal.site = None);
                }
                Definition::Aggregate { site, .. } => *site = None,
                Definition::Stored(_) | Definition::Facts(_) => {}
            }
        }
        plan
    }
}
