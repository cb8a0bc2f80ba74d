//! What ends a transaction: its beliefs are revised and its constraints checked, both from what it changed.

use std::sync::Arc;

use foldhash::HashSet;
use whilom_core::{Interval, Name, Result};
use whilom_engine::Table;
use whilom_lang::checked::Rule;
use whilom_lang::{Constraint, RuleSet};
use whilom_plan::Sought;
use whilom_store::{Revised, View};

use super::Writing;
use crate::BeliefChange;
use crate::call::beliefs::{self, is_kept};
use crate::call::cache::Cache;
use crate::call::is_evaluation_error;
use crate::call::state::{NO_TABLES, State};
use crate::change::{Difference, Found, Tracked, Transition};
use crate::write::constraints::{Offence, Verdict};

/// How many constraints and materialized relations keep their plans from one commit to the next.
const MOST_TRACKED: u64 = 1 << 16;

/// The work that commits owe to one version of the rules, planned as it is first needed.
pub(crate) struct Duties {
    /// The components of [`beliefs::components`] that a constraint reads, and the others, which a refusal spares.
    components: [Vec<Vec<Name>>; 2],
    tracked: Cache<Subject, Arc<Tracked>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Constraint(Name),
    Beliefs(Name),
}

impl Duties {
    pub fn new(rules: &RuleSet) -> Self {
        let mut others = beliefs::components(rules);
        let goals = rules.constraints().filter(|_| !others.is_empty()).map(|constraint| &constraint.rule);
        let read = HashSet::from_iter(rules.reach([], goals, |_, _| true));
        let checked = others.extract_if(.., |component| read.contains(&component[0])).collect();
        Self { components: [checked, others], tracked: Cache::new(MOST_TRACKED) }
    }

    /// Those of a script that nothing outlives, which keeps no beliefs.
    pub fn only_constraints() -> Self {
        Self { components: Default::default(), tracked: Cache::new(MOST_TRACKED) }
    }
}

/// One transaction's way through its duties.
pub(super) struct Upkeep<'w, 'a> {
    writing: &'w mut Writing<'a>,
    duties: &'w Duties,
    transition: Transition<'a>,
    /// The relations whose beliefs are up to date.
    current: HashSet<Name>,
    /// Those of them that were derived afresh, so that how they differ is not known.
    recomputed: HashSet<Name>,
    /// Whether beliefs were written that the transition's later state lacks.
    is_behind: bool,
}

impl<'w, 'a> Upkeep<'w, 'a> {
    pub fn run(writing: &'w mut Writing<'a>, duties: &'w Duties, view: View) -> Result<()> {
        let transition = Transition::new(writing.writer.before().clone(), view, writing.call.guard);
        let (current, recomputed) = Default::default();
        let mut upkeep = Self { writing, duties, transition, current, recomputed, is_behind: false };
        let [checked, others] = &duties.components;
        checked.iter().try_for_each(|component| upkeep.revise(component))?;
        upkeep.enforce()?;
        others.iter().try_for_each(|component| upkeep.revise(component))?;
        upkeep.drop_beliefs()
    }

    fn has_new_programs(&self) -> bool {
        !self.writing.report.programs.is_empty()
    }

    fn track(&self, subject: Subject, goal: impl FnOnce() -> Rule, revised: &[Name], sought: Sought) -> Arc<Tracked> {
        let is_usual = self.recomputed.is_empty();
        if let Some(tracked) = self.duties.tracked.get(&subject).filter(|_| is_usual) {
            return tracked;
        }
        let state = self.writing.state(&self.transition.after);
        let is_believed = |name: &str| self.current.contains(name) && !self.recomputed.contains(name);
        let tracked = Arc::new(Tracked::new(goal(), &state, &is_believed, sought).revising(revised));
        if is_usual {
            self.duties.tracked.insert(subject, tracked.clone(), 0);
        }
        tracked
    }

    /// Lets the later state see the beliefs that were written.
    fn catch_up(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_behind) {
            self.transition.after = self.writing.writer.view()?;
        }
        Ok(())
    }

    fn follow(&mut self, name: &Name, tracked: &Tracked) -> Result<Found> {
        let (rules, guard) = (&self.writing.rules_before, self.writing.call.guard);
        let before = State { view: &self.transition.before, rules, tables: &NO_TABLES, guard };
        // The plan for a change is made for the later tables, and an alteration rewrites every row in any case.
        let is_reshaped = self.writing.reshaped.iter().any(|name| tracked.reaches(name));
        if is_reshaped || (self.has_new_programs() && !tracked.has_rules_of(&before)) {
            return Ok(Found::Unknown);
        } else if self.transition.size(&tracked.inputs)? > 0 {
            self.catch_up()?;
        }
        let found = self.transition.follow(&mut self.writing.call, tracked, Interval::ALWAYS, None)?;
        if self.writing.call.options.explain && matches!(found, Found::Rows(_)) {
            self.writing.report.seeded.push(name.clone());
        }
        Ok(found)
    }

    /// All of a goal's answer after the writes.
    fn in_full(&mut self, name: &Name, goal: &Rule) -> Result<whilom_engine::Outcome> {
        self.catch_up()?;
        let Writing { call, rules, tables, report, .. } = &mut *self.writing;
        let mut state = State { view: &self.transition.after, rules, tables, guard: call.guard };
        let plan = state.plan_over(goal, &|relation| !call.options.from_scratch && self.current.contains(relation));
        report.in_full.extend(call.options.explain.then(|| name.clone()));
        call.outcome(&mut state, &plan, Interval::ALWAYS)
    }

    /// Brings the beliefs of relations that depend on each other up to date.
    fn revise(&mut self, component: &[Name]) -> Result<()> {
        let rules = self.writing.rules.clone();
        let goal = |name: &Name| Rule::all_of(name, rules.arity(name).unwrap_or(0));
        self.writing.report.beliefs.get_or_insert_default();
        if let Some(differences) = self.differences(component, &goal)? {
            for (name, difference) in component.iter().zip(differences).filter(|(_, own)| !own.is_empty()) {
                let (writer, dictionary) = (&mut self.writing.writer, &self.writing.call.dictionary);
                let revised = writer.revise_beliefs(name, &difference.gained, &difference.lost, dictionary)?;
                self.count(revised);
                self.transition.revise(name, difference)?;
            }
        } else {
            for name in component {
                let rows = self.in_full(name, &goal(name))?.rows();
                let _charge = self.writing.call.guard.charge(rows.bytes())?;
                let revised = self.writing.writer.replace_beliefs(name, &rows, &self.writing.call.dictionary)?;
                self.count(revised);
            }
            self.recomputed.extend(component.iter().cloned());
        }
        self.current.extend(component.iter().cloned());
        Ok(())
    }

    /// How each relation of a component differs from its beliefs, unless they must be derived afresh.
    fn differences(&mut self, component: &[Name], goal: &dyn Fn(&Name) -> Rule) -> Result<Option<Vec<Difference>>> {
        for name in component {
            if self.transition.before.beliefs(name)?.is_none() {
                return Ok(None);
            }
        }
        let mut differences = Vec::new();
        for name in component {
            let tracked = self.track(Subject::Beliefs(name.clone()), || goal(name), component, Sought::Both);
            differences.push(match self.follow(name, &tracked)? {
                Found::Nothing => Difference::none(tracked.arity()),
                Found::Rows(outcome) => Difference::from_labelled(outcome.rows(), &mut self.writing.call.dictionary),
                Found::Unknown => return Ok(None),
            });
        }
        Ok(Some(differences))
    }

    fn drop_beliefs(&mut self) -> Result<()> {
        let kept = if self.has_new_programs() { self.transition.before.all_beliefs()? } else { Vec::new() };
        for beliefs in kept {
            if !is_kept(&self.writing.rules, &beliefs.name) {
                let revised = self.writing.writer.drop_beliefs(&beliefs.name)?;
                self.count(revised);
            }
        }
        Ok(())
    }

    fn count(&mut self, revised: Revised) {
        let BeliefChange { gained, lost } = self.writing.report.beliefs.get_or_insert_default();
        *gained += revised.gained as u64;
        *lost += revised.lost as u64;
        self.is_behind = true;
    }

    /// Refuses the transaction if it brings an `error` violation, and reports any other that it brings.
    fn enforce(&mut self) -> Result<()> {
        let (rules, before) = (self.writing.rules.clone(), self.writing.rules_before.clone());
        let old: HashSet<_> = before.constraints().map(|old| &**old).collect();
        let mut verdict = Verdict::default();
        for constraint in rules.constraints() {
            let offence = self.offence(constraint, old.contains(&**constraint));
            verdict.add(constraint, offence, &self.writing.call, &mut self.writing.report)?;
        }
        let call = &self.writing.call;
        verdict.conclude(call.now, self.transition.before.tx() > 0 && !call.options.keep_constraints)
    }

    fn offence<'c>(&mut self, constraint: &'c Constraint, is_old: bool) -> Result<Offence<'c>> {
        let (Constraint { name, rule, .. }, guard) = (constraint, self.writing.call.guard);
        let mut found = Found::Unknown;
        if is_old {
            found = self
                .follow(name, &self.track(Subject::Constraint(name.clone()), || rule.clone(), &[], Sought::Gained))?;
        }
        let (outcome, has_old_rows) = match found {
            Found::Nothing => return Ok(Offence::none(constraint)),
            Found::Rows(outcome) => (outcome, false),
            Found::Unknown => (self.in_full(name, rule)?, is_old),
        };
        if outcome.count().0 == 0 {
            return Ok(Offence::none(constraint));
        }
        let Writing { call, rules_before, .. } = &mut *self.writing;
        let (table, mut old) = (outcome.sorted(&call.dictionary, guard)?, Table::default());
        if has_old_rows {
            let before = State { view: &self.transition.before, rules: rules_before, tables: &NO_TABLES, guard };
            let plan = before.plan_with_beliefs(rule, !call.options.from_scratch);
            match call.run_plan(before, &plan, Interval::ALWAYS) {
                Err(error) if is_evaluation_error(&error) => {}
                found => old = found?,
            }
        }
        Ok(Offence::between(constraint, !is_old, &old, &table))
    }
}
