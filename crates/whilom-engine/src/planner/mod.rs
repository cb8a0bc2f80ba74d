//! Plans a rule's stages, choosing the order of its literals from the sizes at hand.
//!
//! Each stage is planned only when the one before it has run, so the planner knows how many rows enter. It reads no
//! source and runs no rule. Where a choice needs that, it says so in a [`Planned`], and is called again.

mod choose;
mod comparisons;
mod lookahead;
mod progress;
mod steps;

use whilom_core::{Code, Result};
use whilom_plan::{RelationId, RelationRef, Term};

use crate::stage::{Probe, Stage};
use crate::tuning::Tuning;
pub(crate) use choose::{first_scan, partner_to_scan};
pub(crate) use comparisons::{are_disjoint, plan_fold};
pub(crate) use progress::Progress;
pub(crate) use steps::{StageInput, plan_stage};

/// What the planner may ask about the relations that a rule reads.
pub(crate) trait Catalog {
    fn tuning(&self) -> &'static Tuning;
    /// The code of each of the plan's constants.
    fn constants(&self) -> &[Code];
    /// The value of a term that is a constant integer.
    fn integer(&self, term: Term) -> Option<f64>;
    /// The relation's id, if reading it would mean going to the source or deriving it.
    fn unloaded(&self, relation: RelationRef) -> Option<RelationId>;
    /// Whether it belongs to the recursion that is running.
    fn is_growing(&self, relation: RelationRef) -> bool;
    /// How many rows it has, or an estimate if it is not loaded.
    fn rows(&self, relation: RelationRef) -> usize;
    /// Whether its rows may have intervals.
    fn is_timed(&self, relation: RelationRef) -> bool;
    /// About how many values a column has, if the relation is finished.
    fn distinct(&self, relation: RelationRef, column: usize) -> Option<f64>;
    /// The mean size of a group in the probe's index, which this builds. `None` if the relation is not loaded.
    fn fan_out(&mut self, probe: &Probe) -> Result<Option<f64>>;
    /// Whether loading a relation costs less than asking it for this many keys.
    fn prefers_load(&self, id: RelationId, keys: usize) -> bool;
    /// Whether it is a recursion that can be derived for keys in these columns.
    fn is_keyed_recursion(&self, id: RelationId, columns: &[usize]) -> bool;
    /// Whether it is stored, and so large that counting the rows of a key may pay.
    fn is_worth_counting(&self, id: RelationId) -> bool;
}

/// A stage, or what must happen before one can be planned.
#[allow(clippy::large_enum_variant, reason = "it is taken apart at once, and a stage is the usual case")]
pub(crate) enum Planned {
    /// The stage, and the progress after it unless it is the last.
    Stage(Stage, Option<Progress>),
    /// The stage wants to intersect this relation with others. Load it, and plan again.
    Load(RelationId),
    /// The stage can start with any of these joins, each a literal and its request to a recursion or to the store.
    /// No estimate tells which answer is the smallest. Find out, and plan again with that literal as
    /// [`StageInput::first`].
    Choose(Vec<(usize, Probe)>),
}
