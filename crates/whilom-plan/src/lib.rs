//! Checked program to plan.

use std::sync::Arc;

use whilom_core::Name;
use whilom_lang::checked::Rule;

/// What the planner asks about the relations that a goal names.
pub trait Rulebook {
    /// The rules (stored and local alike) with a head on `relation`.
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>>;
    /// Whether the source may hold rows of `relation`: statements, an attached table, or a `sys_` relation.
    fn is_stored(&self, relation: &str) -> bool;
}

/// A relation that the source holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    /// Its name.
    pub name: Name,
    /// Its columns, counting the id if it has one.
    pub arity: usize,
    /// Whether each statement is its own tuple, with its id as one more column at the end.
    pub with_ids: bool,
}

/// A goal and the rules that it reaches, ready to run any number of times on any thread.
pub struct Plan;

impl Plan {
    /// Plans a goal, whose one head gives the columns and may have a time suffix. The head's name is not read.
    pub fn new(_goal: &Rule, _rulebook: &dyn Rulebook) -> Self {
        todo!()
    }

    /// The parameters that it reads.
    pub fn parameters(&self) -> &[Name] {
        todo!()
    }

    /// The stored relations that it may read.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        std::iter::empty()
    }
}
