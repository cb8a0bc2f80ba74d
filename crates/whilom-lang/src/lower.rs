//! Syntax tree to checked form, with the checks that need no store: scope and safety.

mod body;
mod candidates;
mod order;
mod rule;
mod statement;
mod variables;
mod write;

pub(crate) use statement::Lowering;
