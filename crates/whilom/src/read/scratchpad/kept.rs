//! Derived relations, kept from one goal to the next for as long as nothing that they read has changed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Comparison, Dictionary, ErrorCode, Guard, Interval, Name, Result, Rows};
use whilom_lang::checked::{Atom, Expr, Formula, Literal, Rule, Var};
use whilom_lang::{BodyAtom, Dependency, Relation, RuleSet, Script};
use whilom_plan::Plan;
use whilom_store::{Tx, View};

use crate::call::reading::Reading;
use crate::call::state::{State, Tables};
use crate::call::{Call, Question, is_evaluation_error, own_arguments};
use crate::{Answer, Options, When};

/// Counts the changes that the cache has noticed. A relation is out of date if anything that it reads has a later revision.
type Revision = u64;

#[derive(Default)]
pub(super) struct Kept {
    /// What the codes in all the kept rows stand for.
    dictionary: Dictionary,
    /// The transaction that the last goal read.
    tx: Tx,
    /// The last erasure at that time. The log does not say what one took, so it outdates everything.
    erasure: Tx,
    latest: Revision,
    /// When each relation last changed in any way but through its rules' conclusions.
    written: HashMap<Name, Revision>,
    derived: HashMap<Name, Derived>,
    pub reused: Vec<Name>,
}

struct Derived {
    rules: HashSet<Arc<Rule>>,
    revision: Revision,
    contents: Contents,
}

enum Contents {
    NotDerived,
    /// It depends on `now`, a parameter or the log, so no two calls need agree on it.
    Volatile,
    /// Deriving all of it failed, which a goal that needs only a part may not.
    Underivable,
    /// Over the whole timeline, statements included.
    Whole(Arc<Rows>),
}

impl Kept {
    /// Answers a script's goals, and keeps the relations that they need all of.
    pub fn answer(
        &mut self,
        reading: &Reading,
        script: &Script,
        options: &Options,
        guard: &Guard,
    ) -> Result<Vec<Answer>> {
        let mut call = Call::new(options, guard, reading.now);
        call.check_parameters(&script.parameters)?;
        let erasure = reading.view().last_erasure();
        if erasure != self.erasure || !guard.memory.has_room_for(2 * self.bytes()) {
            *self = Self { erasure, ..Self::default() };
        }
        self.move_to(reading.view(), guard)?;
        let believes = reading.version(options)?.believes;
        call.dictionary = std::mem::take(&mut self.dictionary);
        let answers = self.answer_with(&mut call, reading.view(), script, believes);
        self.dictionary = call.dictionary;
        answers
    }

    fn answer_with(&mut self, call: &mut Call, view: &View, script: &Script, believes: bool) -> Result<Vec<Answer>> {
        let (rules, guard, goals) = (&script.rules, call.guard, || script.goals.iter().map(|goal| &goal.rule));
        let reach = |follows: &dyn Fn(&Rule, &BodyAtom) -> bool| {
            HashSet::from_iter(rules.reach([], goals(), |rule, read| read.follows_rules() && follows(rule, read)))
        };
        let reached = reach(&|_, _| true);
        let groups: Vec<_> = rules.strata().into_iter().filter(|group| reached.contains(&group[0])).collect();
        reached.iter().filter(|name| !rules.defines(name)).for_each(|name| self.note_no_rules(name));
        groups.iter().for_each(|group| self.refresh(group, rules));

        let mut tables: Tables = reached.iter().filter_map(|name| Some((name.clone(), self.rows(name)?))).collect();
        let state = State { view, rules, tables: &tables, guard };
        let is_open = |read: &BodyAtom| !is_settled(state, &read.atom.relation, believes);
        let frontier = reach(&|_, read| is_open(read));
        let wanted = reach(&|rule, read| is_open(read) && is_read_whole(rule, read));
        let readers = goals().chain(frontier.iter().flat_map(|name| rules.rules(name)).map(|rule| &**rule));
        let read: HashSet<_> = readers.flat_map(Rule::reads).map(|read| &read.atom.relation).collect();
        self.reused = tables.keys().filter(|name| read.contains(name)).cloned().collect();

        for name in groups.iter().flatten().filter(|name| wanted.contains(*name)) {
            self.derive(call, State { view, rules, tables: &tables, guard }, name, believes)?;
            tables.extend(self.rows(name).map(|rows| (name.clone(), rows)));
        }
        let state = State { view, rules, tables: &tables, guard };
        let answer = |goal: &whilom_lang::Goal| {
            let plan = plan(state, &goal.rule, believes);
            call.answer_or_offer(
                state,
                Question { goal, plan: &plan, arguments: &own_arguments(&plan) },
                view.tx(),
                When::Now,
            )
        };
        script.goals.iter().map(answer).collect()
    }

    fn derive(&mut self, call: &mut Call, mut state: State, name: &Name, believes: bool) -> Result<()> {
        let derived = self.derived.get_mut(name).filter(|derived| matches!(derived.contents, Contents::NotDerived));
        let Some((derived, goal)) = derived.zip(state.rules.arity(name).map(|arity| Rule::all_of(name, arity))) else {
            return Ok(());
        };
        let plan = plan(state, &goal, believes);
        derived.contents = match call.outcome(&mut state, &plan, Interval::ALWAYS) {
            Ok(outcome) => Contents::Whole(Arc::new(outcome.rows())),
            Err(error) if is_evaluation_error(&error) || error.code == ErrorCode::Limit => {
                call.guard.check(0)?;
                Contents::Underivable
            }
            Err(error) => return Err(error),
        };
        Ok(())
    }

    fn rows(&self, name: &Name) -> Option<Arc<Rows>> {
        if let Contents::Whole(rows) = &self.derived.get(name)?.contents { Some(rows.clone()) } else { None }
    }

    fn bytes(&self) -> usize {
        let rows = self.derived.keys().filter_map(|name| self.rows(name));
        rows.map(|rows| rows.bytes()).sum::<usize>() + self.dictionary.bytes()
    }

    fn next_revision(&mut self) -> Revision {
        self.latest += 1;
        self.latest
    }

    /// Notes the relations whose statements differ between the last goal's state and this one, earlier or later.
    fn move_to(&mut self, view: &View, guard: &Guard) -> Result<()> {
        if view.tx() != self.tx && !self.derived.is_empty() {
            let changed = view.as_of(view.tx().max(self.tx))?.changed_relations(view.tx().min(self.tx), guard)?;
            let revision = self.next_revision();
            self.written.extend(changed.into_iter().map(|name| (name, revision)));
        }
        self.tx = view.tx();
        Ok(())
    }

    fn note_no_rules(&mut self, name: &Name) {
        if self.derived.remove(name).is_some() {
            let revision = self.next_revision();
            self.written.insert(name.clone(), revision);
        }
    }

    /// Drops what is kept of relations that depend on each other, unless it still holds. All they read is refreshed.
    fn refresh(&mut self, group: &[Name], rules: &RuleSet) {
        if group.iter().all(|name| self.is_current(name, rules)) {
            return;
        }
        let is_volatile = |read: &BodyAtom| {
            let name = &read.atom.relation;
            let derived = self.derived.get(name).filter(|_| read.follows_rules() && group.binary_search(name).is_err());
            Relation::system(name).is_some() || derived.is_some_and(|it| matches!(it.contents, Contents::Volatile))
        };
        let mut own_rules = group.iter().flat_map(|name| rules.rules(name));
        let is_volatile = own_rules.any(|rule| rule.depends_on_the_call() || rule.reads().iter().any(is_volatile));
        let revision = self.next_revision();
        for name in group {
            let contents = if is_volatile { Contents::Volatile } else { Contents::NotDerived };
            let rules = rules.rules(name).cloned().collect();
            self.derived.insert(name.clone(), Derived { rules, revision, contents });
        }
    }

    fn is_current(&self, name: &Name, rules: &RuleSet) -> bool {
        let Some(own) = self.derived.get(name) else { return false };
        let is_written = |name: &Name| self.written.get(name).is_some_and(|revision| *revision > own.revision);
        let has_changed = |read: BodyAtom| {
            let derived = self.derived.get(&read.atom.relation).filter(|_| read.follows_rules());
            is_written(&read.atom.relation) || derived.is_some_and(|derived| derived.revision > own.revision)
        };
        own.rules == rules.rules(name).cloned().collect()
            && !is_written(name)
            && !rules.rules(name).flat_map(|rule| rule.reads()).any(has_changed)
    }
}

/// Plans a goal that takes the state's tables as they are, and its beliefs too if it `believes`.
fn plan(state: State, goal: &Rule, believes: bool) -> Plan {
    state.plan_over(goal, &|relation| is_settled(state, relation, believes))
}

fn is_settled(state: State, relation: &str, believes: bool) -> bool {
    state.tables.contains_key(relation) || (believes && state.believes(relation))
}

/// Whether nothing else in a rule could narrow a read, so that deriving all of its relation wastes no work.
fn is_read_whole(rule: &Rule, read: &BodyAtom) -> bool {
    let others = rule.reads();
    let binders = others.iter().filter(|it| it.dependency != Dependency::Negated);
    let binders = binders.filter(|it| it.atom.relation != read.atom.relation || read.dependency == Dependency::Negated);
    let is_bound = |variable: Var| {
        let mut arguments = binders.clone().flat_map(|it| it.atom.arguments.iter().flatten());
        arguments.any(|argument| *argument == Expr::Var(variable)) || is_computed(variable, &rule.body)
    };
    let is_free = |atom: &Atom| atom.arguments.iter().flatten().all(|it| it.as_var().is_some_and(|it| !is_bound(it)));
    others.iter().filter(|it| it.atom.relation == read.atom.relation).all(|it| is_free(it.atom))
}

fn is_computed(variable: Var, body: &[Literal]) -> bool {
    body.iter().any(|literal| match &literal.formula {
        Formula::Compare(Comparison::Equal, left, right) => [left, right].contains(&&Expr::Var(variable)),
        Formula::Between(_, _, value) | Formula::Member { each: value, .. } | Formula::Every { each: value, .. } => {
            *value == Expr::Var(variable)
        }
        formula => formula.bodies().any(|inner| is_computed(variable, inner)),
    })
}
