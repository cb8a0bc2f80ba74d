//! The whilom language: a text, or a [`syntax`] tree, to a checked program.
//!
//! ```
//! use std::sync::Arc;
//!
//! use whilom_core::SourceText;
//! use whilom_lang::{Context, RuleSet, parse_script};
//!
//! let text = "edge(1, 2). path(X, Y) :- edge(X, Y). ?- path(1, To).".into();
//! let parsed = parse_script(Arc::new(SourceText { name: "example".into(), text }));
//! let script = parsed.check(Context { schema: &Vec::new(), rules: &RuleSet::default(), against_store: false })?;
//! assert_eq!(&*script.goals[0].columns[0], "To");
//! # Ok::<(), whilom_core::Error>(())
//! ```

pub mod aggregates;
mod as_of;
mod check;
pub mod checked;
mod constants;
mod copies;
mod definitions;
mod diagnostics;
mod dot;
mod facts;
mod format;
mod graph;
mod ground;
mod lexer;
pub mod limits;
mod lower;
mod named;
mod names;
mod order;
mod outline;
mod parameters;
mod parsed;
mod parser;
mod program;
mod read;
mod render;
mod rule_set;
mod schema;
mod script;
mod search;
mod span;
pub mod syntax;
mod upgrade;
mod yielding;

pub use as_of::split_as_of;
pub use check::Context;
pub use definitions::{Definition, DefinitionKind, definitions};
pub use facts::{Fact, Facts};
pub use format::format;
pub use graph::{BodyAtom, Dependency, reach};
pub use ground::{Ends, Environment, Timing, missing_parameter};
pub use lexer::CURLY_QUOTES;
pub use lower::mark_joins;
pub use names::{are_near_twins, check_relation_name, is_bare_word};
pub use order::{Order, SortKey};
pub use outline::{TokenClass, awaited, tokens};
pub use parameters::Parameters;
pub use parsed::{LocalRule, Parsed};
pub use program::{Constraint, Goal, Program};
pub use read::{
    build_query, build_script, parse_definition, parse_definition_within, parse_erasure, parse_query, parse_script,
    parse_script_within,
};
pub use render::{render_error, render_warning};
pub use rule_set::RuleSet;
pub use schema::{Column, Relation, Schema};
pub use script::{Alteration, Assertion, Derivation, DerivedHead, Match, Pattern, Script, Write};
pub use search::{EVERY_RELATION, SEARCH, SearchSettings, as_written, is_search};
pub use upgrade::upgrade_program;
pub use yielding::yielding_names;
