//! Syntax tree to checked form, with the checks that need no store: scope and safety.
//!
//! This file sorts statements into writes, programs, local rules and goals.

mod rewrite;
mod rule;
mod write;

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Error, ErrorCode, Guard, Name, Place, Result, SourceText, Value};

pub use self::rule::mark_joins;
use self::rule::{RuleBuilder, Setting};
use crate::checked::Rule;
use crate::named::{self, NamedAtom, Naming, Stage};
use crate::parsed::{LocalRule, Parsed};
use crate::parser::{Parser, TextKind};
use crate::span::Span;
use crate::syntax::{Formula, Head, Statement, TermKind, Verb};
use crate::yielding::YieldingSet;
use crate::{Program, Write, limits, names};

/// About what is kept of each token of a fact, and of any other statement.
const FACT_TOKEN_BYTES: usize = 16;
const RULE_TOKEN_BYTES: usize = 64;
/// How much more is kept between two looks at the call's limits.
const UNCHECKED_BYTES: usize = 1 << 20;

/// Takes statements one at a time, and gathers what they become in a [`Parsed`].
pub(crate) struct Lowering<'a> {
    source: &'a Arc<SourceText>,
    text_kind: TextKind,
    parsed: Parsed,
    /// The program that is open.
    program: Option<Program>,
    /// Whether the whole text is that program's body, so that no `}` closes it.
    is_definition: bool,
    /// How many programs that were refused are open.
    refused_programs: usize,
    /// The variables that `as S` has bound.
    statements: HashSet<Name>,
    /// The values of the fact in hand; kept for its capacity.
    values: Vec<Value>,
    /// The names of built-ins that the text gives to a relation.
    relations: YieldingSet,
    /// If the statement in hand is a local rule, those of its atoms that name a column.
    named: Vec<NamedAtom>,
}

/// A text, and how it is to be read.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub source: Arc<SourceText>,
    pub kind: TextKind,
    /// The program whose body the whole text is.
    pub definition: Option<Name>,
    /// The names of built-ins that mean a relation in it.
    pub relations: YieldingSet,
}

impl<'a> Lowering<'a> {
    fn new(source: &'a Arc<SourceText>, text_kind: TextKind, definition: Option<&str>) -> Self {
        Self {
            source,
            text_kind,
            parsed: Parsed::default(),
            is_definition: definition.is_some(),
            program: definition.map(|name| new_program(name.into(), Span::default().place(source))),
            refused_programs: 0,
            statements: HashSet::default(),
            values: Vec::new(),
            relations: YieldingSet::default(),
            named: Vec::new(),
        }
    }

    /// Reads a whole text.
    pub fn read(text: Text, guard: &Guard) -> Result<Parsed> {
        Self::read_naming(text, None, guard)
    }

    /// The same. With a `naming`, it puts named columns in their places, but for those of local rules.
    pub fn read_naming(mut text: Text, naming: Option<Naming<'_, '_>>, guard: &Guard) -> Result<Parsed> {
        let mut lowering = Lowering::new(&text.source, text.kind, text.definition.as_deref());
        let mut parser = Parser::new(&text.source, text.kind)?;
        parser.relations = text.relations;
        let is_placed = naming.is_some();
        lowering.read_all(&mut parser, naming, guard)?;
        if let Some(Err(error)) = text.definition.as_ref().map(|name| names::check_identifier(name, "a program")) {
            lowering.parsed.diagnostics.push(error);
        }
        let (built_ins, relations, parsed) = (parser.built_ins, lowering.relations, lowering.parsed);
        if built_ins.iter().any(|name| relations.contains(name)) {
            relations.iter().for_each(|name| text.relations.insert(name));
            drop(parsed);
            return Self::read(text, guard);
        }
        let with_columns = (!is_placed && !parsed.named.is_empty()).then(|| text.clone());
        Ok(Parsed { built_ins, text: built_ins.iter().next().map(|_| text), with_columns, ..parsed })
    }

    /// A local rule with its named columns in their places.
    pub fn read_rule_again(rule: &Rule, mut naming: Naming<'_, '_>) -> Result<Rule> {
        let source = &rule.place.source;
        let (mut lowering, mut parser) =
            (Lowering::new(source, TextKind::Query, None), Parser::new(source, TextKind::Query)?);
        parser.relations = YieldingSet::unused_by(&[rule]);
        parser.seek_rule(rule.place.range.start);
        if let Some(mut statement) = parser.next_statement().transpose()? {
            naming.statement(&mut statement, Stage::Read, source)?;
            lowering.statement(&statement, parser.span())?;
        }
        Ok(Rule::clone(lowering.parsed.rules.first().map_or(rule, |local| &local.rule)))
    }

    /// Takes statements that no parser made.
    pub fn build<'t>(
        source: &'a Arc<SourceText>,
        text_kind: TextKind,
        statements: impl IntoIterator<Item = (Statement<'t>, Span)>,
    ) -> Parsed {
        let mut lowering = Self::new(source, text_kind, None);
        for (statement, span) in statements {
            let lower = |()| lowering.statement(&statement, span).map_err(|error| error.at(&span.place(source)));
            if let Err(error) = statement.validate(&source.text, span).and_then(lower) {
                lowering.parsed.diagnostics.push(error);
            }
        }
        lowering.finish();
        lowering.parsed
    }

    fn read_all(&mut self, parser: &mut Parser<'a>, mut naming: Option<Naming<'_, '_>>, guard: &Guard) -> Result<()> {
        let (mut charge, mut kept, mut checked) = (guard.no_charge(), 0_usize, 0);
        while let Some(mut statement) = parser.next_statement() {
            self.named.clear();
            let mut left_out = 0;
            if let Ok(read) = &mut statement
                && (parser.has_named_columns || (naming.is_some() && self.program.is_some()))
            {
                match self.name_columns(read, naming.as_mut()) {
                    Ok(count) => left_out = count,
                    Err(error) => statement = Err(error),
                }
            }
            let is_fact = self.program.is_none() && matches!(statement, Ok(Statement::Clause(_, _, None)));
            kept = kept.saturating_add(
                (parser.token_count() + 2 * left_out) * if is_fact { FACT_TOKEN_BYTES } else { RULE_TOKEN_BYTES },
            );
            if kept - checked > UNCHECKED_BYTES {
                checked = kept;
                charge.set(kept.saturating_add(self.source.text.len()))?;
                guard.check(0)?;
            }
            let (span, written) = (parser.span(), self.parsed.writes.len());
            if let Err(error) = statement.and_then(|statement| self.statement(&statement, span)) {
                self.parsed.diagnostics.push(error.at(&span.place(self.source)));
                self.parsed.doubtful.extend(parser.identifiers().map(Name::from));
                if parser.opens_program() && self.program.is_none() && self.text_kind == TextKind::Script {
                    self.program = Some(new_program("_".into(), span.place(self.source)));
                } else if parser.opens_program() {
                    self.refused_programs += 1;
                }
            }
            naming.iter_mut().for_each(|naming| self.follow_writes(written, naming));
            if let Some((span, message)) = parser.doubt() {
                self.parsed.diagnostics.warn(&span.place(self.source), message);
            }
            if self.parsed.diagnostics.is_full() {
                return Ok(());
            }
        }
        let written = self.parsed.writes.len();
        self.finish();
        naming.iter_mut().for_each(|naming| self.follow_writes(written, naming));
        Ok(())
    }

    /// Notes the columns that a statement names or, with a `naming`, puts them in their places. Returns how many
    /// arguments that added.
    fn name_columns(&mut self, statement: &mut Statement<'_>, naming: Option<&mut Naming<'_, '_>>) -> Result<usize> {
        let stage = match statement {
            _ if self.program.is_some() => Some(Stage::Program),
            Statement::Clause(Verb::None, heads, None)
                if self.text_kind == TextKind::Script && !heads.iter().any(Head::aggregates) =>
            {
                Some(Stage::Write)
            }
            // A local rule may be read in several states, each with its own columns.
            Statement::Clause(Verb::None | Verb::Extend, ..) => None,
            Statement::Clause(..) | Statement::Replace(..) => Some(Stage::Write),
            _ => Some(Stage::Read),
        };
        if let Some((naming, stage)) = naming.zip(stage) {
            return naming.statement(statement, stage, self.source);
        }
        for (atom, is_head) in named::atoms(statement).into_iter().filter(|(atom, _)| !atom.labels.is_empty()) {
            let relation = Name::from(&*atom.relation);
            let columns = Vec::from_iter(atom.labels.iter().map(|label| label.name.as_deref().map(Name::from)));
            let known = self.parsed.named.entry(relation.clone()).or_default();
            for name in columns.iter().flatten() {
                if known.len() < limits::ARITY && !known.contains(name) {
                    known.push(name.clone());
                }
            }
            self.named.extend(stage.is_none().then_some(NamedAtom { relation, is_head, columns }));
        }
        Ok(0)
    }

    /// Tells `naming` of the writes from position `first` on, and takes what it knows of a program among them.
    fn follow_writes(&mut self, first: usize, naming: &mut Naming<'_, '_>) {
        for write in &mut self.parsed.writes[first..] {
            naming.so_far.apply(write);
            if let Write::Define(program) = write {
                Arc::make_mut(program).columns = std::mem::take(&mut naming.uses);
            }
        }
    }

    fn finish(&mut self) {
        let end = self.source.text.len();
        if let Some(program) = self.program.as_ref().filter(|_| !self.is_definition) {
            let opening = Span::new(program.body.range.start - 1, program.body.range.start);
            self.error(ErrorCode::Syntax, opening, "this program never ends: close it with `}`");
        }
        self.close_program(end);
        let message = match self.text_kind {
            _ if self.parsed.diagnostics.has_errors() => return,
            TextKind::Query if self.parsed.goals.is_empty() => {
                "there is no goal: end the query with one, as in `?- job(P, C).`"
            }
            TextKind::Erasure if self.parsed.writes.len() != 1 => "`erase` takes one pattern, as in `job(alice, _)`",
            _ => return,
        };
        self.error(ErrorCode::Syntax, Span::new(end, end), message);
    }

    fn error(&mut self, code: ErrorCode, span: Span, message: impl Into<String>) {
        self.parsed.diagnostics.error(code, &span.place(self.source), message);
    }

    fn builder<'b>(&'b mut self, statement: &'b Statement<'b>, is_write: bool) -> RuleBuilder<'b> {
        let setting = match self.program {
            Some(_) => Setting::Program,
            None if is_write => Setting::Write(&self.statements),
            None => Setting::Local,
        };
        RuleBuilder::new(self.source, statement, setting, &mut self.parsed.diagnostics)
    }

    /// Why a statement cannot stand where it does.
    fn misplacement(&self, statement: &Statement<'_>) -> Option<&'static str> {
        use Statement::*;
        let in_program = self.program.is_some();
        Some(match (statement, self.text_kind) {
            (CloseProgram, _) if self.refused_programs > 0 => return None,
            (CloseProgram, _) if !in_program || self.is_definition => "this `}` closes no program: remove it",
            (Clause(Verb::Retract, heads, None), TextKind::Erasure) if heads[0].atom.suffix.is_absent() => return None,
            (RetractId(_, suffix), TextKind::Erasure) if suffix.is_absent() => return None,
            (_, TextKind::Erasure) => {
                "`erase` takes a pattern with no time and no body: `retract` ends a fact at a time"
            }
            (Goal(..), TextKind::Query) if !self.parsed.goals.is_empty() => {
                "a query has one goal: join the two with `,`, or ask twice"
            }
            (Goal(..) | Clause(Verb::None | Verb::Extend, ..), TextKind::Query) => return None,
            (Constraint(_), TextKind::Query) => {
                "a constraint does nothing in a query: store it in `program NAME { … }`, or ask its body as the goal"
            }
            (_, TextKind::Query) => "a query never writes: run this with <execute()>, or suppose a fact with `extend`",
            _ if !in_program => return None,
            (OpenProgram(_), _) if self.is_definition => {
                "this text is already the body of a program: remove `program NAME {` and its `}`, or run it with <execute()>"
            }
            (OpenProgram(_) | DropProgram(_), _) => "programs do not nest: close the one before with `}`",
            (Goal(..), _) => "a program is stored, and holds no goal: ask the goal outside it",
            (Clause(Verb::Extend, ..), _) => "a program's rules add to a relation as they are: remove `extend`",
            (Alter(..) | Replace(..) | Merge(..), _) => "a program holds no writes: move this outside it",
            (Clause(Verb::Assert | Verb::Retract, ..) | RetractId(..), _) => {
                "a program holds no writes: move this outside it, or for a fact that comes and goes with the program, \
                 leave out the verb"
            }
            _ => return None,
        })
    }

    fn statement(&mut self, statement: &Statement<'_>, span: Span) -> Result<()> {
        if let Some(message) = self.misplacement(statement) {
            return Err(Error::new(ErrorCode::Syntax, "").hint(message));
        }
        let source = self.source;
        match statement {
            Statement::Clause(verb, heads, body) => self.clause(*verb, heads, body.as_ref(), statement, span)?,
            Statement::Declaration(relation) => {
                names::check_writable(&relation.name)?;
                self.relations.insert(&relation.name);
                if let Some(program) = &mut self.program {
                    program.declared.push((relation.name.clone(), relation.columns.len(), span.place(source)));
                }
                self.parsed.writes.push(Write::Declare(relation.clone(), span.place(source)));
            }
            Statement::Alter(name, change) => self.alter(name, change, statement, span)?,
            Statement::Replace(id, fact) => self.replace(id, fact, statement, span)?,
            Statement::Merge(from, into) => self.merge(from, into, statement, span),
            Statement::RetractId(id, suffix) => self.retract_statement(id, suffix, statement, span),
            Statement::Constraint(constraint) => {
                let constraint = Arc::new(self.builder(statement, false).constraint(constraint, span));
                self.program
                    .as_mut()
                    .map_or(&mut self.parsed.constraints, |open| &mut open.constraints)
                    .push(constraint);
            }
            Statement::Materialize(relations) => {
                let list = self.program.as_mut().map_or(&mut self.parsed.materialized, |open| &mut open.materialized);
                list.extend(relations.iter().map(|&(name, span)| (name.into(), span.place(source))));
            }
            Statement::Searchable(relations) => {
                self.search().searchable.extend(relations.iter().map(|&(name, span)| (name.into(), span.place(source))))
            }
            Statement::Language(language) => self.search().languages.push((*language, span.place(source))),
            Statement::Goal(body, order) => {
                let goal = self.builder(statement, false).goal(body, order, span);
                self.parsed.goals.push(goal);
            }
            Statement::OpenProgram(name) => self.program = Some(new_program((*name).into(), span.place(source))),
            Statement::CloseProgram if self.refused_programs > 0 => self.refused_programs -= 1,
            Statement::CloseProgram => self.close_program(span.start as usize),
            Statement::DropProgram(name) => self.parsed.writes.push(Write::Drop((*name).into(), span.place(source))),
        }
        Ok(())
    }

    fn search(&mut self) -> &mut crate::SearchSettings {
        self.program.as_mut().map_or(&mut self.parsed.search, |open| &mut open.search)
    }

    fn close_program(&mut self, end: usize) {
        if let Some(mut program) = self.program.take() {
            program.body.range.end = end;
            if program.body.range.len() > Value::MAX_BYTES {
                let message =
                    "this program is longer than 16 MiB, the limit for one value: assert its facts outside it";
                self.parsed.diagnostics.error(ErrorCode::Limit, &program.body, message);
            }
            self.parsed.writes.push(Write::Define(Arc::new(program)));
        }
    }

    fn clause(
        &mut self,
        verb: Verb,
        heads: &[Head<'_>],
        body: Option<&Formula<'_>>,
        statement: &Statement<'_>,
        span: Span,
    ) -> Result<()> {
        let is_script = self.program.is_none() && self.text_kind == TextKind::Script;
        // A fact with an aggregate is one of its relation's rules, and no statement.
        let aggregates = heads.iter().any(Head::aggregates);
        let is_assertion = body.is_none() && (verb == Verb::Assert || (verb == Verb::None && is_script && !aggregates));
        for head in heads {
            names::check_writable(&head.atom.relation)?;
            self.relations.insert(&head.atom.relation);
            self.check_head_form(head, is_assertion, body.is_none() && (is_assertion || verb == Verb::Retract));
        }
        match (verb, body) {
            _ if is_assertion => heads.iter().for_each(|head| self.assert(head, statement)),
            (Verb::Retract, None) => heads.iter().for_each(|head| self.retract(head, statement)),
            (Verb::Assert | Verb::Retract, _) => self.derive(verb == Verb::Retract, heads, body, statement, span),
            (Verb::None | Verb::Extend, _) => {
                for head in heads.iter().filter(|_| body.is_none()) {
                    self.constant_ends(&head.atom.suffix, head.span);
                }
                let rule = Arc::new(self.builder(statement, false).rule(heads, body, false, span));
                match &mut self.program {
                    Some(program) => program.rules.push(rule),
                    None => {
                        let named = std::mem::take(&mut self.named);
                        self.parsed.rules.push(LocalRule { rule, extends: verb == Verb::Extend, named });
                    }
                }
            }
        }
        Ok(())
    }

    fn check_head_form(&mut self, head: &Head<'_>, is_assertion: bool, is_plain_write: bool) {
        if head.throughout.is_some() && is_plain_write {
            self.error(ErrorCode::Syntax, head.span, "a write takes no operator: give its time with `from T to T`");
        }
        let Some(id) = &head.atom.statement else { return };
        let message = match id.kind {
            TermKind::Variable(_) | TermKind::Anonymous if is_assertion => return,
            _ if is_assertion => "the store chooses a statement's id: write a variable, as in `as S`",
            _ => {
                "only a fact that a script asserts has an id to name with `as`: in a rule, put `as S` on an atom of \
                  the body, and to retract one statement, write `retract #42.`"
            }
        };
        self.error(ErrorCode::Syntax, id.span, message);
    }
}

/// An empty program whose body starts where `opening` ends.
fn new_program(name: Name, opening: Place) -> Program {
    let body = Place { range: opening.range.end..opening.range.end, ..opening };
    let (rules, constraints, materialized, search, declared, columns) = Default::default();
    Program { name, body, rules, constraints, materialized, search, declared, columns }
}
