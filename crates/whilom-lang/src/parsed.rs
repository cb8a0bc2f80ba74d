//! Texts that have been read, and not yet checked against a store.

use std::sync::Arc;

use whilom_core::{Name, Result, SourceText};

use crate::{Context, Program, Script};

/// A text with all the checks made that need no store. It holds its errors, so that they come with the later ones.
#[derive(Clone, Debug)]
pub struct Parsed;

/// Reads a script.
pub fn parse_script(_source: Arc<SourceText>) -> Parsed {
    todo!()
}

/// Reads one goal, whose `?-` and last `.` are optional, after any local rules. A fact there is a local rule.
pub fn parse_query(_source: Arc<SourceText>) -> Parsed {
    todo!()
}

/// Reads the body of a program, as the script `program NAME { … }`.
pub fn parse_definition(_name: &str, _source: Arc<SourceText>) -> Parsed {
    todo!()
}

/// Reads what to erase, as a script whose one write is a retraction with no time: of a pattern, or of `#42`.
pub fn parse_erasure(_source: Arc<SourceText>) -> Parsed {
    todo!()
}

pub(crate) fn load_program(_name: Name, _source: Arc<SourceText>) -> Result<Arc<Program>> {
    todo!()
}

impl Parsed {
    /// Whether it would change a store.
    pub fn has_writes(&self) -> bool {
        todo!()
    }

    /// The errors found so far: those of syntax, safety and the limits.
    pub fn errors(&self) -> Result<()> {
        todo!()
    }

    /// Makes the remaining checks, but for [`Parameters::check`](crate::Parameters::check).
    pub fn check(self, _context: Context<'_>) -> Result<Script> {
        todo!()
    }
}

/// The text in the standard layout, with its comments; or its syntax errors.
pub fn format(_source: Arc<SourceText>) -> Result<String> {
    todo!()
}

/// An error and those that came with it, each with the line that it points at, for a terminal.
pub fn render_error(_error: &whilom_core::Error, _color: bool) -> String {
    todo!()
}

/// A warning with the line that it points at, for a terminal.
pub fn render_warning(_warning: &whilom_core::Warning, _color: bool) -> String {
    todo!()
}

/// An error unless a relation that is written to may have this name.
pub fn check_relation_name(_name: &str) -> Result<()> {
    todo!()
}

impl crate::RuleSet {
    /// The dependency graph as DOT, with the constraints and these goals.
    pub fn dot(&self, _goals: &[crate::Goal]) -> String {
        todo!()
    }
}
