//! Checked program to plan: the core form, and its rewrites. This crate knows nothing of rows.
//!
//! A [`Plan`] is a graph of [`Relation`]s. The engine asks it for a [`Task`] that derives one of them, either in
//! full or for the keys that a join has bound.

mod change;
mod closure;
mod demand;
mod factor;
mod failure;
mod lower;
mod operators;
mod plan;
mod reach;
mod rule;
mod task;
mod trace;

use std::sync::Arc;

pub use change::{Change, Lookups, Sought};
pub use closure::transitive_link;
pub use failure::Site;
pub use plan::{Constant, Definition, Plan, Relation, RelationId, Stored, Version};
pub use reach::Reach;
pub use rule::{Atom, Condition, Expr, Literal, Role, Rule, Target, Term, Timing, Var};
pub use task::{Group, Member, Task};
pub use trace::Trace;
pub use whilom_lang::checked::Aggregation;

/// What the planner asks about the relations that a goal names.
pub trait Rulebook {
    /// The rules (stored and local alike) with a head on `relation`.
    fn rules(&self, relation: &str) -> Vec<Arc<whilom_lang::checked::Rule>>;
    /// Whether the source may hold rows of `relation`: statements, an attached table, or a `sys_` relation.
    fn is_stored(&self, relation: &str) -> bool;
}
