//! An open transaction: its writes, and the report that they make.

pub(crate) mod constraints;
mod derived;
mod empty_cells;
pub(crate) mod execute;
mod load;
mod programs;
#[cfg(feature = "rdf")]
mod rdf;
pub(crate) mod receipt;
pub(crate) mod reload;
mod repeats;
pub(crate) mod report;
pub(crate) mod retry;
mod rewrite;
mod script;
pub(crate) mod search;
pub(crate) mod seeding;
mod steps;
pub(crate) mod transaction;
mod types;
mod upkeep;
mod verbs;
mod weakening;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use whilom_core::{Guard, Name, Place, Result, Time, Value};
use whilom_lang::syntax::{self, Atom, Span, TermKind, Verb};
use whilom_lang::{Ends, Parsed, Program, Relation, RuleSet, Script, build_script};
use whilom_store::{Column, Statement, TableHistory, Term, Tx, View, Writer};

use crate::call::Call;
use crate::call::cache::Cache;
use crate::call::catalog::Catalog;
use crate::call::shapes::refuse_stated_aggregates;
use crate::call::state::{State, Tables};
use crate::{Amended, Answer, Ended, Options, Outcome, Replaced, Report, When, wording};
use derived::Patterns;
use repeats::Repeats;
pub(crate) use upkeep::Duties;
use upkeep::Upkeep;

/// A transaction's report, and the answers to its script's goals.
pub(crate) struct Written {
    pub report: Report,
    pub answers: Vec<Answer>,
}

impl From<Written> for Outcome {
    fn from(Written { report, answers }: Written) -> Self {
        let warnings = report.warnings.clone();
        Self::new(Some(report), answers, warnings)
    }
}

/// The open transaction. Dropping it keeps nothing.
pub(crate) struct Writing<'a> {
    pub writer: Writer<'a>,
    pub call: Call<'a>,
    /// In `run`, the relations whose facts need not become statements.
    pub tables: Tables,
    pub report: Report,
    rules_before: RuleSet,
    /// The stored programs once the text that is being applied has been.
    rules: RuleSet,
    /// The stored programs at this point of that text.
    programs: BTreeMap<Name, Arc<Program>>,
    /// What was retracted from relations that have rules.
    retracted: Patterns,
    /// The names that an alteration has given another table, or none.
    reshaped: BTreeSet<Name>,
    repeats: Repeats,
    /// The tables whose system time is to be replayed, in this transaction and those after it.
    histories: Vec<TableHistory<'a>>,
}

impl<'a> Writing<'a> {
    pub fn new(writer: Writer<'a>, rules: RuleSet, options: &'a Options, guard: &'a Guard) -> Self {
        Self {
            call: Call::new(options, guard, writer.now()),
            tables: Tables::new(),
            report: Report::new(None, writer.time()),
            programs: rules.programs().clone(),
            rules_before: rules.clone(),
            rules,
            retracted: Patterns::default(),
            reshaped: BTreeSet::new(),
            repeats: Repeats::default(),
            histories: Vec::new(),
            writer,
        }
    }

    /// The number that it will have.
    pub fn tx(&self) -> u64 {
        self.writer.tx()
    }

    /// Checks a text against the store with the writes so far.
    pub fn check(&mut self, parsed: Parsed) -> Result<Script> {
        let view = self.writer.view()?;
        let past = self.call.past(self.writer.before());
        Catalog::new(&view, &self.rules, None).reading(past).check_within(parsed, self.call.guard)
    }

    /// Whether the stored rules may differ from those before it. A program that names columns follows its relations'.
    fn may_change_rules(&self) -> bool {
        let names_columns = || self.rules_before.programs().values().any(|program| program.names_columns());
        !self.report.programs.is_empty() || (!self.rules.has_programs_of(&self.rules_before) && names_columns())
    }

    /// Checks a write that has no text, so that every way of writing meets the same checks.
    fn check_built(&mut self, statement: syntax::Statement) -> Result<Script> {
        let parsed = build_script(Arc::default(), [(statement, Span::default())]);
        let mut script = self.check(parsed).map_err(|mut error| {
            (error.place, error.more) = (None, Vec::new());
            error
        })?;
        script.warnings.iter_mut().for_each(|warning| warning.place = None);
        Ok(script)
    }

    /// Makes the checks of a script's `assert` or `retract`, unless the store has the relation with this arity.
    fn check_target(&mut self, retracts: bool, relation: &str, arity: usize) -> Result<()> {
        whilom_lang::check_relation_name(relation)?;
        if self.writer.relation(relation)?.is_none_or(|known| known.arity() != arity) {
            let (verb, argument) = match retracts {
                true => (Verb::Retract, TermKind::Anonymous),
                false => (Verb::Assert, TermKind::Parameter("value".into())),
            };
            let head = Atom::new(relation, vec![argument.into(); arity]).into();
            let script = self.check_built(syntax::Statement::Clause(verb, vec![head], None))?;
            self.report.warnings.extend(script.warnings);
        }
        Ok(())
    }

    pub fn declare(&mut self, relation: &Relation) -> Result<()> {
        let column = |column: &whilom_lang::Column| Column {
            name: column.name.clone(),
            kind: column.kind,
            nullable: column.nullable,
        };
        let columns: Vec<_> = relation.columns.iter().map(column).collect();
        let mut key = relation.key.clone();
        key.sort_unstable();
        self.writer.declare(&relation.name, &columns, (!key.is_empty()).then_some(&key)).map(drop)
    }

    /// Returns the statement's id. `place` says where the fact stands, if it has a text.
    fn assert(
        &mut self,
        relation: &str,
        values: &[Value],
        ends: Ends,
        place: impl FnOnce() -> Option<Place>,
    ) -> Result<u64> {
        let asserted = self.writer.assert(relation, values, when(ends))?;
        let (report, was_said) = (&mut self.report, !asserted.is_new && asserted.amended.is_empty());
        if self.repeats.is_known(relation, values, ends) && was_said {
            self.repeats.warn(relation, values, place, &mut report.warnings);
        } else if was_said
            && let Some(end) = ends.to.filter(|&end| end.is_finite() && ends.from != Some(Time(end.0 - 1)))
            && let Some(statement) = self.writer.before().statement(asserted.id)?
        {
            self.repeats.warn_of_ignored_end(&statement, end, place, &mut report.warnings);
        }

        for own in asserted.amended {
            report.retracted += u64::from(own.is_closed);
            report.closed += u64::from(own.is_closed);
            report.extended += u64::from(own.is_extended);
            if report.amended.len() < Report::MAX_LISTED {
                let fact = wording::fact(relation, values);
                report.amended.push(Amended { statement: own.id, fact, valid: own.valid });
            }
        }
        report.asserted += u64::from(asserted.is_new);
        report.retracted += asserted.replaced.len() as u64;
        if let Some(at) = asserted.ended.filter(|_| report.ended.len() < Report::MAX_LISTED) {
            report.ended.push(Ended { fact: wording::fact(relation, values), at });
        }
        for old in asserted.replaced.into_iter().take(Report::MAX_LISTED - report.replaced.len()) {
            let fact = wording::fact(relation, &old.values);
            report.replaced.push(Replaced { statement: old.id, fact, lost: old.lost });
        }
        Ok(asserted.id)
    }

    fn retract(&mut self, relation: &Name, pattern: &[Term], ends: Ends) -> Result<()> {
        // A relation that only rules know has no statement to lose.
        if self.writer.relation(relation)?.is_some() {
            self.report.retracted += self.writer.retract(relation, pattern, when(ends))? as u64;
        }
        if self.rules.defines(relation) {
            self.retracted.add(relation, pattern, ends.interval(), &mut self.call.dictionary);
        }
        Ok(())
    }

    fn retract_statement(&mut self, id: u64, ends: Ends) -> Result<()> {
        // A view of the writes so far is dear, and the state before them shows when none is needed.
        let has_no_rules = |statement: Statement| !self.rules.defines(&statement.relation);
        if !self.writer.before().statement(id)?.is_some_and(has_no_rules)
            && let Some(statement) = self.writer.view()?.statement(id)?
            && self.rules.defines(&statement.relation)
        {
            let pattern: Vec<_> = statement.values.into_iter().map(Term::Value).collect();
            for span in statement.valid.intersect(&ends.interval().into()).intervals() {
                self.retracted.add(&statement.relation, &pattern, *span, &mut self.call.dictionary);
            }
        }
        self.report.retracted += u64::from(self.writer.retract_id(id, when(ends))?);
        Ok(())
    }

    /// Revises the beliefs, checks the constraints and completes the report. A script that no store outlives has no
    /// `cache`, and keeps no beliefs.
    pub fn finish(&mut self, cache: Option<&Cache<Tx, Arc<Duties>>>) -> Result<()> {
        if self.rules.programs().is_empty() && self.rules_before.programs().is_empty() && !self.rules.has_local() {
            return Ok(());
        }
        let view = self.writer.view()?;
        self.check_constants(&view, &self.rules, std::iter::empty())?;
        self.refuse_forged_conclusions(&view)?;
        refuse_stated_aggregates(&self.rules, &view, &self.tables)?;
        let make = || Ok(Arc::new(Duties::new(&self.rules)));
        // Nothing is kept of a transaction that changes a relation's columns or a program.
        let duties = match (cache, view.schema_version()?) {
            (None, _) => Duties::only_constraints(&self.rules).into(),
            (Some(_), None) => make()?,
            (Some(cache), Some(version)) => cache.get_or_make(version, make)?,
        };
        Upkeep::run(self, &duties, view)?;
        self.warn_of_what_is_still_derived()
    }

    /// A view of the writes, under the rules that they leave.
    fn state<'s>(&'s self, view: &'s View) -> State<'s> {
        State { view, rules: &self.rules, tables: &self.tables, guard: self.call.guard }
    }

    /// Answers a script's goals from the store with the writes, naming `tx` as what they read.
    pub fn answer(&mut self, script: &Script, tx: u64, default: When) -> Result<Vec<Answer>> {
        if script.goals.is_empty() && !script.rules.has_local() {
            return Ok(Vec::new());
        }
        let view = self.writer.view()?;
        self.check_constants(&view, &script.rules, script.goals.iter().map(|goal| &goal.rule))?;
        refuse_stated_aggregates(&script.rules, &view, &self.tables)?;
        let state = State { view: &view, rules: &script.rules, tables: &self.tables, guard: self.call.guard };
        self.call.answer_all(state, true, &script.goals, tx, default)
    }

    /// Makes the writes durable, unless this is a dry run.
    pub fn commit(self) -> Result<Report> {
        let Self { writer, call, mut report, .. } = self;
        call.guard.check(0)?;
        if !call.options.dry_run {
            report.tx = Some(writer.commit(&receipt::write(&report, call.options.request_id.is_some()))?);
        }
        Ok(report)
    }
}

fn when(ends: Ends) -> whilom_store::When {
    whilom_store::When { from: ends.from, to: ends.to }
}
