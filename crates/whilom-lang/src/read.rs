//! The ways in: from a text, or from a syntax tree.

use std::sync::Arc;

use whilom_core::{Error, ErrorCode, Guard, Name, Result, SourceText};

use crate::lower::{Lowering, Text};
use crate::named::{Headings, Naming};
use crate::parser::TextKind;
use crate::syntax::{Span, Statement};
use crate::yielding::YieldingSet;
use crate::{Parsed, Program, RuleSet, Schema, Write, yielding_names};

/// Reads a script.
pub fn parse_script(source: Arc<SourceText>) -> Parsed {
    read(text(source, TextKind::Script, None))
}

/// Reads a script, and fails only where that passes a call's limits.
pub fn parse_script_within(source: Arc<SourceText>, guard: &Guard) -> Result<Parsed> {
    Lowering::read(text(source, TextKind::Script, None), guard)
}

fn text(source: Arc<SourceText>, kind: TextKind, definition: Option<&str>) -> Text {
    Text { source, kind, definition: definition.map(Name::from), relations: Default::default() }
}

pub(crate) fn read(text: Text) -> Parsed {
    Lowering::read(text, &Guard::default()).unwrap_or_else(|error| {
        let mut parsed = Parsed::default();
        parsed.diagnostics.push(error);
        parsed
    })
}

/// Reads one goal, whose `?-` and last `.` are optional, after any local rules. A fact there is a local rule.
pub fn parse_query(source: Arc<SourceText>) -> Parsed {
    read(text(source, TextKind::Query, None))
}

/// Reads the body of a program, as the script `program NAME { … }`.
pub fn parse_definition(name: &str, source: Arc<SourceText>) -> Parsed {
    read(text(source, TextKind::Script, Some(name)))
}

/// Reads the body of a program, and fails only where that passes a call's limits.
pub fn parse_definition_within(name: &str, source: Arc<SourceText>, guard: &Guard) -> Result<Parsed> {
    Lowering::read(text(source, TextKind::Script, Some(name)), guard)
}

/// Reads what to erase, as a script whose one write is a retraction with no time: of a pattern, or of `#42`.
pub fn parse_erasure(source: Arc<SourceText>) -> Parsed {
    read(text(source, TextKind::Erasure, None))
}

/// As [`parse_script`], of statements that a front end built. Their spans point into `source`, which may be empty.
pub fn build_script<'t>(
    source: Arc<SourceText>,
    statements: impl IntoIterator<Item = (Statement<'t>, Span)>,
) -> Parsed {
    Lowering::build(&source, TextKind::Script, statements)
}

/// The same for [`parse_query`]: any local rules, and one goal.
pub fn build_query<'t>(source: Arc<SourceText>, statements: impl IntoIterator<Item = (Statement<'t>, Span)>) -> Parsed {
    Lowering::build(&source, TextKind::Query, statements)
}

impl RuleSet {
    /// Reads back stored programs, each a name and the text of [`Program::body`](crate::Program::body). They were
    /// checked against their store when they were written, so all they need of its `schema` is the names of columns,
    /// and which of the [`yielding_names`] it has stored.
    pub fn load(programs: impl IntoIterator<Item = (Name, Arc<SourceText>)>, schema: &dyn Schema) -> Result<Self> {
        let all = Vec::from_iter(programs.into_iter().map(|(name, source)| (parse_definition(&name, source), name)));
        let is_relation =
            |name: &&str| schema.relation(name).is_some() || all.iter().any(|(parsed, _)| parsed.concludes(name));
        let (relations, mut headings) =
            (Vec::from_iter(yielding_names().filter(is_relation)), Headings::after(schema, &[]));
        let load = |(parsed, name): (Parsed, Name)| {
            let mut parsed = relations.iter().fold(parsed, |parsed, name| parsed.beside_relation(name));
            let program = match parsed.with_columns.take() {
                Some(text) => read_program(text, &mut headings),
                None => program_in(parsed, &name),
            };
            Ok((name, program?))
        };
        Ok(Self::new(all.into_iter().map(load).collect::<Result<_>>()?))
    }
}

impl Program {
    /// The program as it reads under `headings`, if one of the relations whose columns it names has other columns there.
    pub(crate) fn under(&self, headings: &mut Headings<'_>) -> Result<Option<Arc<Self>>> {
        if self.columns.named.iter().all(|(name, heading)| headings.of(name).as_ref() == Some(heading)) {
            return Ok(None);
        }
        let source = SourceText { name: format!("program {}", self.name), text: self.body.text().into() };
        let rules = self.rules.iter().map(|rule| &**rule).chain(self.constraints.iter().map(|own| &own.rule));
        let relations = YieldingSet::unused_by(&Vec::from_iter(rules));
        let text = Text { relations, ..text(source.into(), TextKind::Script, Some(&*self.name)) };
        read_program(text, headings).map(Some)
    }
}

/// Its own declarations may be out of date, so only `headings` say where its named columns are.
fn read_program(text: Text, headings: &mut Headings<'_>) -> Result<Arc<Program>> {
    let name = text.definition.clone().unwrap_or_default();
    program_in(Lowering::read_naming(text, Some(Naming::new(headings, &|_| false)), &Guard::default())?, &name)
}

fn program_in(mut parsed: Parsed, name: &str) -> Result<Arc<Program>> {
    parsed.errors()?;
    match parsed.writes.pop() {
        Some(Write::Define(program)) => Ok(program),
        _ => Err(Error::new(ErrorCode::Corrupt, format!("the stored text of `{name}` is not a program"))),
    }
}
