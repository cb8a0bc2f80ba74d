//! Turns a checked program into a plan. This crate knows nothing of rows.
//!
//! A [`Plan`] is a graph of [`Relation`]s, whose [`Rule`]s have a small core form. The engine asks it for a [`Task`]
//! that derives one of them, either in full or for the keys that a join has bound. Plans and tasks print as rules;
//! `tests/rewrites.rs` shows what each rewrite makes of a small program.

mod change;
mod classes;
mod closure;
mod demand;
mod failure;
mod incremental;
mod inline;
mod joins;
mod lower;
mod narrow;
mod plan;
mod print;
mod reach;
mod relation;
mod rule;
mod selection;
mod strata;
mod task;
mod trace;
mod uses;

pub use change::{Change, Lookups, Method, Sought, Steps};
pub use classes::Closure;
pub use closure::{Link, links_of};
pub use incremental::Incremental;
pub use lower::{Rulebook, null_columns};
pub use narrow::{Limit, Narrowing};
pub use plan::Plan;
pub use reach::Reach;
pub use relation::{Constant, Definition, Reduction, Relation, Stored, Tag, Trace, Version};
pub use rule::{Atom, Condition, Expr, Literal, RelationId, RelationRef, Role, Rule, Site, Term, Timing, Var};
pub use selection::{Node, Selection, offers_of};
pub use task::{Group, Member, Task, TaskKind};
pub use whilom_lang::SortKey;
pub use whilom_lang::checked::Aggregation;
