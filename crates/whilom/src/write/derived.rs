//! Writes that meet the rules: `assert … :-`, `retract … :-`, and retractions that a rule overrides.

use std::collections::BTreeMap;
use std::sync::Arc;

use whilom_core::{Dictionary, ErrorCode, Interval, Name, Result, Rows, Warning};
use whilom_engine::Table;
use whilom_lang::checked::{Head, Rule};
use whilom_lang::{Derivation, DerivedHead, Relation, RuleSet};
use whilom_plan::{Plan, Rulebook};
use whilom_store::{Load, Term};

use super::Writing;
use crate::call::state::State;
use crate::wording;

/// The names of relations that a join with patterns adds. No text can spell them.
const PATTERNS: &str = "#patterns";
const CONCLUSIONS: &str = "#conclusions";

/// What patterns of one form ask of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    /// That it equal the pattern's next value.
    Given,
    /// That it equal the column at this position, which may be its own.
    Like(usize),
}

/// Retracted patterns as rows of their values, by relation and form, so that one join serves all of a form.
#[derive(Default)]
pub(super) struct Patterns(BTreeMap<(Name, Vec<Slot>), Rows>);

impl Patterns {
    pub fn add(&mut self, relation: &Name, pattern: &[Term], span: Interval, dictionary: &mut Dictionary) {
        let mut codes = Vec::new();
        let slot = |(position, term): (usize, &Term)| match term {
            Term::Value(value) => {
                codes.push(dictionary.intern(value));
                Slot::Given
            }
            Term::Any => Slot::Like(position),
            Term::Variable(first) => Slot::Like(*first),
        };
        let form = pattern.iter().enumerate().map(slot).collect();
        self.rows(relation, form, codes.len()).push(codes, span);
    }

    /// Drops those of a relation whose columns may no longer be theirs.
    pub fn forget(&mut self, relation: &Name) {
        self.0.retain(|(own, _), _| own != relation);
    }

    fn rows(&mut self, relation: &Name, form: Vec<Slot>, given: usize) -> &mut Rows {
        self.0.entry((relation.clone(), form)).or_insert_with(|| Rows::new(given, false))
    }
}

impl Writing<'_> {
    pub(super) fn write_derived(&mut self, derivation: &Derivation) -> Result<()> {
        let view = self.writer.view()?;
        self.check_constants(&view, &derivation.rules, derivation.heads.iter().map(|head| &head.goal))?;
        let state = State { view: &view, rules: &derivation.rules, tables: &self.tables, guard: self.call.guard };
        let written = view.changed_relations(self.writer.before().tx(), self.call.guard)?;
        let may_believe = !self.call.options.from_scratch && !self.may_change_rules();
        let is_altered = |name: &Name| Relation::system(name).is_some() || written.contains(name);
        let is_believed = |name: &str| {
            may_believe
                && state.believes(name)
                && !state.rules.reach([&name.into()], [], |_, _| true).iter().any(is_altered)
        };
        let derive = |head: &DerivedHead| {
            self.call.run_plan(state, &state.plan_over(&head.goal, &is_believed), Interval::ALWAYS)
        };
        let tables: Vec<_> = derivation.heads.iter().map(derive).collect::<Result<_>>()?;
        // Heads on one relation are asserted together, so that their rows can conflict on a key.
        let mut asserted = BTreeMap::<_, (Rows, _)>::new();
        for (DerivedHead { given, goal }, table) in derivation.heads.iter().zip(tables) {
            let Some(Head { relation, arguments, .. }) = goal.heads.first() else { continue };
            let rows = self.rows_of(&table, arguments.len())?;
            if derivation.retracts {
                self.retract_rows(relation, given, rows, &derivation.rules).map_err(|error| error.at(&goal.place))?;
            } else if let Some((earlier, _)) = asserted.get_mut(relation) {
                earlier.append(&rows);
            } else {
                asserted.insert(relation, (rows, &goal.place));
            }
        }
        for (relation, (rows, place)) in asserted {
            let loaded = self.writer.assert_rows(relation, &rows, &self.call.dictionary, Load::Exact);
            self.count(loaded.map_err(|failure| failure.error.at(place))?);
        }
        Ok(())
    }

    fn retract_rows(&mut self, relation: &Name, given: &[bool], mut rows: Rows, rules: &RuleSet) -> Result<()> {
        let slot = |(position, &given): (usize, &bool)| if given { Slot::Given } else { Slot::Like(position) };
        let form: Vec<_> = given.iter().enumerate().map(slot).collect();
        if self.rules.defines(relation) {
            self.retracted.rows(relation, form.clone(), rows.columns.len()).append(&rows);
        }
        if self.writer.relation(relation)?.is_none() {
            return Ok(());
        }
        if given.contains(&false) {
            let statements = self.matching(rows, &matches(relation, &form, true), rules, relation)?;
            rows = self.rows_of(&statements, given.len())?;
        }
        self.report.retracted += self.writer.retract_rows(relation, &rows, &self.call.dictionary)? as u64;
        Ok(())
    }

    /// Warns of the retracted facts that go on holding because a rule concludes them.
    pub(super) fn warn_of_what_is_still_derived(&mut self) -> Result<()> {
        let rules = self.rules.clone();
        for ((relation, form), rows) in std::mem::take(&mut self.retracted).0 {
            let table = match self.matching(rows, &matches(&CONCLUSIONS.into(), &form, false), &rules, &relation) {
                Ok(table) if table.is_empty() => continue,
                Ok(table) => table,
                Err(error) if matches!(error.code, ErrorCode::Cancelled | ErrorCode::Corrupt | ErrorCode::Io) => {
                    return Err(error);
                }
                // Rules that cannot be evaluated must not keep anyone from retracting the cause.
                Err(_) => continue,
            };
            let fact = wording::fact(&relation, (0..form.len()).map(|column| table.value(0, column)));
            let others = if table.len() > 1 { format!(", and {} more", table.len() - 1) } else { String::new() };
            let message = format!(
                "a rule still derives {fact}{}{others}: `retract` takes only statements, so retract what the rule \
                 reads, or change its program",
                wording::instants(table.intervals(0))
            );
            self.report.warnings.push(Warning::new(message, None));
        }
        Ok(())
    }

    /// Evaluates a goal that reads [`PATTERNS`], and perhaps the [`CONCLUSIONS`] of the rules for `relation`.
    fn matching(&mut self, patterns: Rows, goal: &Rule, rules: &RuleSet, relation: &Name) -> Result<Table> {
        let (view, mut tables) = (self.writer.view()?, self.tables.clone());
        tables.insert(PATTERNS.into(), Arc::new(patterns));
        let state = State { view: &view, rules, tables: &tables, guard: self.call.guard };
        let plan = Plan::new(goal, &WithConclusions { state, relation });
        self.call.run_plan(state, &plan, Interval::ALWAYS)
    }

    fn rows_of(&mut self, table: &Table, arity: usize) -> Result<Rows> {
        let (mut rows, mut codes) = (Rows::new(arity, false), Vec::new());
        for tuple in 0..table.len() {
            codes.clear();
            codes.extend((0..arity).map(|column| self.call.dictionary.intern(&table.value(tuple, column))));
            table.intervals(tuple).iter().for_each(|&span| rows.push(codes.iter().copied(), span));
        }
        self.call.guard.check(rows.len)?;
        Ok(rows)
    }
}

/// A state in which [`CONCLUSIONS`] holds what the rules conclude of `relation`, without its statements.
struct WithConclusions<'a> {
    state: State<'a>,
    relation: &'a Name,
}

impl Rulebook for WithConclusions<'_> {
    fn rules(&self, relation: &str) -> Vec<Arc<Rule>> {
        if relation != CONCLUSIONS {
            return self.state.rules(relation);
        }
        let renamed = |rule: &Arc<Rule>| Arc::new(rule.concluding(self.relation, &CONCLUSIONS.into()));
        self.state.rules.rules(self.relation).map(renamed).collect()
    }

    fn null_columns(&self, relation: &str) -> Vec<usize> {
        self.state.null_columns(relation)
    }

    fn has_copies(&self, relation: &str) -> bool {
        self.state.has_copies(relation)
    }

    fn is_stored(&self, relation: &str) -> bool {
        self.state.is_stored(relation)
    }
}

/// The goal whose rows are the tuples of `relation` that match one of the [`PATTERNS`], while it does.
fn matches(relation: &Name, form: &[Slot], only_statements: bool) -> Rule {
    let variable = |(position, slot): (usize, &Slot)| if let Slot::Like(first) = slot { *first } else { position };
    let all: Vec<_> = form.iter().enumerate().map(variable).collect();
    let given: Vec<_> = (0..form.len()).filter(|&position| form[position] == Slot::Given).collect();
    Rule::join(&all, &[(&PATTERNS.into(), &given, false), (relation, &all, only_statements)])
}
