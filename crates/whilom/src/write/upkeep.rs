//! What ends a transaction: its beliefs are revised and its constraints checked, both from what it changed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Interval, Name, Result, Rows};
use whilom_engine::Table;
use whilom_lang::checked::Rule;
use whilom_lang::{Constraint, RuleSet};
use whilom_plan::Sought;
use whilom_store::{Beliefs, Revised, View};

use super::Writing;
use crate::call::beliefs::{self, is_kept};
use crate::call::cache::Cache;
use crate::call::is_evaluation_error;
use crate::call::state::{NO_TABLES, State};
use crate::change::{Aggregates, Aids, Difference, Found, Summaries, Tracked, Transition, lists_groups, member_rows};
use crate::write::constraints::{Offence, Verdict};
use crate::{BeliefChange, Report};

/// How many constraints and materialized relations keep their plans from one commit to the next.
const MOST_TRACKED: u64 = 1 << 16;

/// The work that commits owe to one version of the rules, planned as it is first needed.
pub(crate) struct Duties {
    /// The rules, whose places tell their aggregates apart. Another transaction may have read them from another text.
    rules: RuleSet,
    aggregates: Arc<Aggregates>,
    /// The components of [`beliefs::components`] that a constraint reads, and the others, which a refusal spares.
    components: [Vec<Vec<Name>>; 2],
    tracked: Cache<Subject, Arc<Tracked>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Constraint(Name),
    /// The component that starts with this relation.
    Beliefs(Name),
    /// The input of the aggregate at this position.
    Input(usize),
}

impl Duties {
    pub fn new(rules: &RuleSet) -> Self {
        let mut others = beliefs::components(rules);
        let goals = rules.constraints().filter(|_| !others.is_empty()).map(|constraint| &constraint.rule);
        let read = HashSet::from_iter(rules.reach([], goals, |_, _| true));
        let checked = others.extract_if(.., |component| read.contains(&component[0])).collect();
        Self {
            components: [checked, others],
            aggregates: Aggregates::stored(rules).into(),
            ..Self::only_constraints(rules)
        }
    }

    /// Those of a script that nothing outlives, which keeps no beliefs.
    pub fn only_constraints(rules: &RuleSet) -> Self {
        let (components, aggregates) = Default::default();
        Self { rules: rules.clone(), aggregates, components, tracked: Cache::new(MOST_TRACKED) }
    }
}

/// Makes the goals whose changes a commit follows, at one point of its upkeep.
struct Tracker<'t> {
    duties: &'t Duties,
    state: State<'t>,
    beliefs: &'t Progress,
}

/// Which beliefs are up to date.
#[derive(Default)]
struct Progress {
    current: HashSet<Name>,
    /// Those of them that were derived afresh, so that how they differ is not known.
    recomputed: HashSet<Name>,
}

impl Tracker<'_> {
    /// `make` is told which relations to read as beliefs.
    fn track(&self, subject: Subject, make: impl FnOnce(&State, &dyn Fn(&str) -> bool) -> Tracked) -> Arc<Tracked> {
        let Progress { current, recomputed } = self.beliefs;
        if let Some(tracked) = self.duties.tracked.get(&subject).filter(|_| recomputed.is_empty()) {
            return tracked;
        }
        let tracked = Arc::new(make(&self.state, &|name| current.contains(name) && !recomputed.contains(name)));
        if recomputed.is_empty() {
            self.duties.tracked.insert(subject, tracked.clone(), 0);
        }
        tracked
    }

    fn component(&self, members: &[(Name, usize)]) -> Arc<Tracked> {
        let subject = Subject::Beliefs(members[0].0.clone());
        self.track(subject, |state, is_believed| Tracked::of_beliefs(members, state, is_believed))
    }

    fn input(&self, at: usize) -> Arc<Tracked> {
        self.track(Subject::Input(at), |state, is_believed| {
            Tracked::new(self.duties.aggregates.all[at].input(state), state, is_believed, Sought::Both)
        })
    }
}

/// One transaction's way through its duties.
pub(super) struct Upkeep<'w, 'a> {
    writing: &'w mut Writing<'a>,
    duties: &'w Duties,
    transition: Transition<'a>,
    beliefs: Progress,
    summaries: Summaries,
    /// Whether beliefs were written that the transition's later state lacks.
    is_behind: bool,
}

impl<'w, 'a> Upkeep<'w, 'a> {
    pub fn run(writing: &'w mut Writing<'a>, duties: &'w Duties, view: View) -> Result<()> {
        let transition = Transition::new(writing.writer.before().clone(), view, writing.call.guard);
        let kept = Self::drop_what_is_not_kept(writing, duties)?;
        let summaries = Summaries::new(duties.aggregates.clone(), &kept, writing.tx(), &writing.call);
        let mut upkeep =
            Self { writing, duties, transition, beliefs: Progress::default(), summaries, is_behind: false };
        let [checked, others] = &duties.components;
        checked.iter().try_for_each(|component| upkeep.revise(component))?;
        upkeep.enforce()?;
        others.iter().try_for_each(|component| upkeep.revise(component))?;
        upkeep.finish_summaries()
    }

    /// Drops the beliefs and the summaries that new programs do not ask for. Returns the others, if any may list groups.
    fn drop_what_is_not_kept(writing: &mut Writing, duties: &Duties) -> Result<Vec<Beliefs>> {
        if !writing.may_change_rules() {
            return if duties.aggregates.all.is_empty() {
                Ok(Vec::new())
            } else {
                writing.writer.before().all_beliefs()
            };
        }
        let (old, new) = (Aggregates::stored(&writing.rules_before), &duties.aggregates);
        let is_same =
            |name: &str| old.named(name).zip(new.named(name)).is_some_and(|(a, b)| old.all[a].is_like(&new.all[b]));
        let mut kept = writing.writer.before().all_beliefs()?;
        for beliefs in kept.extract_if(.., |own| !is_kept(&duties.rules, &own.name) && !is_same(&own.name)) {
            let revised = writing.writer.drop_beliefs(&beliefs.name)?;
            if !lists_groups(&beliefs.name) {
                count(&mut writing.report, revised);
            }
        }
        Ok(kept)
    }

    fn tracker(&self) -> Tracker<'_> {
        let state = State { rules: &self.duties.rules, ..self.writing.state(&self.transition.after) };
        Tracker { duties: self.duties, state, beliefs: &self.beliefs }
    }

    /// Lets the later state see the beliefs that were written.
    fn catch_up(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_behind) {
            self.transition.after = self.writing.writer.view()?;
        }
        Ok(())
    }

    /// Follows the change to a constraint or to some beliefs, which have these names.
    fn follow(&mut self, names: &[Name], tracked: &Tracked) -> Result<Found> {
        self.revise_summaries(Some(tracked))?;
        let found = self.follow_goal(tracked)?;
        if self.writing.call.options.explain && matches!(found, Found::Rows(_)) {
            self.writing.report.seeded.extend_from_slice(names);
        }
        Ok(found)
    }

    fn follow_goal(&mut self, tracked: &Tracked) -> Result<Found> {
        let (rules, guard) = (&self.writing.rules_before, self.writing.call.guard);
        let before = State { view: &self.transition.before, rules, tables: &NO_TABLES, guard };
        // The plan for a change is made for the later tables, and an alteration rewrites every row in any case.
        let is_reshaped = self.writing.reshaped.iter().any(|name| tracked.reaches(name));
        if is_reshaped || (self.writing.may_change_rules() && !tracked.has_rules_of(&before)) {
            return Ok(Found::Unknown);
        } else if self.transition.size(&tracked.inputs)? > 0 {
            self.catch_up()?;
        }
        let Writing { call, writer, .. } = &mut *self.writing;
        let summaries = (!self.duties.aggregates.all.is_empty()).then_some((&mut self.summaries, &*writer));
        self.transition.follow(call, tracked, Interval::ALWAYS, &mut Aids { footprint: None, summaries })
    }

    /// Applies the change to the summaries that a goal reads, or else to all that still lack it.
    fn revise_summaries(&mut self, goal: Option<&Tracked>) -> Result<()> {
        for (at, input) in self.summaries.stale(goal, &mut |at| self.tracker().input(at)) {
            let found = self.follow_goal(&input)?;
            self.summaries.revise(at, found, &mut self.writing.writer, &mut self.writing.call)?;
        }
        Ok(())
    }

    fn finish_summaries(&mut self) -> Result<()> {
        self.revise_summaries(None)?;
        if self.summaries.has_candidates() {
            self.catch_up()?;
        }
        // New summaries are made from the later state alone, in which every belief can be read.
        self.beliefs.recomputed.clear();
        let Writing { call, writer, tables, .. } = &mut *self.writing;
        let state = State { view: &self.transition.after, rules: &self.duties.rules, tables, guard: call.guard };
        let tracker = Tracker { duties: self.duties, state, beliefs: &self.beliefs };
        self.summaries.finish((call, None), &self.transition, writer, &mut |at| tracker.input(at))
    }

    /// All of a goal's answer after the writes.
    fn in_full(&mut self, name: &Name, goal: &Rule) -> Result<whilom_engine::Outcome> {
        self.catch_up()?;
        let (Writing { call, writer, rules, tables, report, .. }, view) = (&mut *self.writing, &self.transition.after);
        let (mut state, may_reuse) = (State { view, rules, tables, guard: call.guard }, !call.options.from_scratch);
        let plan = state.plan_over(goal, &|relation| may_reuse && self.beliefs.current.contains(relation));
        report.in_full.extend(call.options.explain.then(|| name.clone()));
        let mut aids = Aids { footprint: None, summaries: may_reuse.then_some((&mut self.summaries, &*writer)) };
        aids.evaluate(call, (&mut state, [view; 2]), &plan, Interval::ALWAYS)
    }

    /// Brings the beliefs of relations that depend on each other up to date.
    fn revise(&mut self, component: &[Name]) -> Result<()> {
        let members = component.iter().map(|name| (name.clone(), self.duties.rules.arity(name).unwrap_or(0)));
        let members = Vec::from_iter(members);
        self.writing.report.beliefs.get_or_insert_default();
        if let Some(differences) = self.differences(component, &members)? {
            for (name, difference) in component.iter().zip(differences).filter(|(_, own)| !own.is_empty()) {
                let (writer, dictionary) = (&mut self.writing.writer, &self.writing.call.dictionary);
                let revised = writer.revise_beliefs(name, &difference.gained, &difference.lost, dictionary)?;
                self.count(revised);
                self.transition.revise(name, difference)?;
            }
        } else {
            let together = self.derive_together(component, &members)?;
            let _together = self.writing.call.guard.charge(together.as_ref().map_or(0, Rows::bytes))?;
            for (position, (name, arity)) in members.iter().enumerate() {
                let rows = match &together {
                    Some(all) => member_rows(all, position, *arity),
                    None => self.in_full(name, &Rule::all_of(name, *arity))?.rows(),
                };
                let _charge = self.writing.call.guard.charge(rows.bytes())?;
                let revised = self.writing.writer.replace_beliefs(name, &rows, &self.writing.call.dictionary)?;
                self.count(revised);
            }
            self.beliefs.recomputed.extend(component.iter().cloned());
        }
        self.beliefs.current.extend(component.iter().cloned());
        Ok(())
    }

    /// All the rows of a component of several relations, so that their recursion runs once and not once for each.
    fn derive_together(&mut self, component: &[Name], members: &[(Name, usize)]) -> Result<Option<Rows>> {
        if members.len() == 1 || self.writing.call.options.from_scratch {
            return Ok(None);
        }
        self.catch_up()?;
        let tracked = self.tracker().component(members);
        let Writing { call, writer, report, .. } = &mut *self.writing;
        if call.options.explain {
            report.in_full.extend_from_slice(component);
        }
        let mut aids = Aids { footprint: None, summaries: Some((&mut self.summaries, &*writer)) };
        Ok(Some(self.transition.in_full(call, &tracked, &mut aids)?.rows()))
    }

    /// How each relation of a component differs from its beliefs, unless they must be derived afresh. `members` has
    /// each with its arity.
    fn differences(&mut self, component: &[Name], members: &[(Name, usize)]) -> Result<Option<Vec<Difference>>> {
        for name in component {
            if self.transition.before.beliefs(name)?.is_none() {
                return Ok(None);
            }
        }
        let tracked = self.tracker().component(members);
        let all = match self.follow(component, &tracked)? {
            Found::Nothing => return Ok(Some(Vec::new())),
            Found::Rows(outcome) => Difference::from_labelled(outcome.rows(), &mut self.writing.call.dictionary),
            Found::Unknown => return Ok(None),
        };
        Ok(Some(match members {
            [_] => vec![all],
            _ => members.iter().enumerate().map(|(position, &(_, arity))| all.of_member(position, arity)).collect(),
        }))
    }

    fn count(&mut self, revised: Revised) {
        count(&mut self.writing.report, revised);
        self.is_behind = true;
    }

    /// Refuses the transaction if it brings an `error` violation, and reports any other that it brings.
    fn enforce(&mut self) -> Result<()> {
        let (rules, before) = (self.writing.rules.clone(), self.writing.rules_before.clone());
        let old: HashMap<_, _> = before.constraints().map(|old| (&old.name, &**old)).collect();
        let mut verdict = Verdict::default();
        for constraint in rules.constraints() {
            let offence =
                self.offence(constraint, old.get(&constraint.name).copied().filter(|old| old.is_like(constraint)));
            verdict.add(constraint, offence, &self.writing.call, &mut self.writing.report)?;
        }
        let call = &self.writing.call;
        verdict.conclude(call.now, self.transition.before.tx() > 0 && !call.options.keep_constraints)
    }

    /// `earlier` is the constraint as it read before the transaction, unless it is new.
    fn offence<'c>(&mut self, constraint: &'c Constraint, earlier: Option<&Constraint>) -> Result<Offence<'c>> {
        let (Constraint { name, rule, .. }, guard) = (constraint, self.writing.call.guard);
        let mut found = Found::Unknown;
        if earlier == Some(constraint) {
            let tracked = self.tracker().track(Subject::Constraint(name.clone()), |state, is_believed| {
                let own = state.rules.constraints().find(|own| own.name == *name).map_or(rule, |own| &own.rule);
                Tracked::new(own.clone(), state, is_believed, Sought::Gained)
            });
            found = self.follow(std::slice::from_ref(name), &tracked)?;
        }
        let (outcome, with_old_rows) = match found {
            Found::Nothing => return Ok(Offence::none(constraint)),
            Found::Rows(outcome) => (outcome, None),
            Found::Unknown => (self.in_full(name, rule)?, earlier),
        };
        if outcome.count().0 == 0 {
            return Ok(Offence::none(constraint));
        }
        let Writing { call, rules_before, .. } = &mut *self.writing;
        let (table, mut old) = (outcome.sorted(&call.dictionary, guard)?, Table::default());
        if let Some(Constraint { rule, .. }) = with_old_rows {
            let before = State { view: &self.transition.before, rules: rules_before, tables: &NO_TABLES, guard };
            let plan = before.plan_with_beliefs(rule, !call.options.from_scratch);
            match call.run_plan(before, &plan, Interval::ALWAYS) {
                Err(error) if is_evaluation_error(&error) => {}
                found => old = found?,
            }
        }
        Ok(Offence::between(constraint, earlier.is_none(), &old, &table))
    }
}

fn count(report: &mut Report, revised: Revised) {
    let BeliefChange { gained, lost } = report.beliefs.get_or_insert_default();
    *gained += revised.gained as u64;
    *lost += revised.lost as u64;
}
