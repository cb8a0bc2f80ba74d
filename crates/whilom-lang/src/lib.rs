//! The whilom language: text to checked program.
#![allow(dead_code)]

pub mod checked;
mod diagnostics;
mod facts;
mod graph;
mod ground;
mod parameters;
mod parsed;
mod rule_set;
mod schema;
mod script;
mod span;

pub use facts::{Fact, Facts};
pub use graph::{Dependency, Read};
pub use ground::{Ends, Environment, Timing};
pub use parameters::Parameters;
pub use parsed::*;
pub use rule_set::RuleSet;
pub use schema::{Column, Context, Relation, Schema};
pub use script::{Assertion, Constraint, Derivation, Goal, Match, Pattern, Program, Script, Target, Write};
