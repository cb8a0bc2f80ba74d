//! Derived relations, kept from one goal to the next for as long as nothing that they read has changed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use whilom_core::{Comparison, Dictionary, ErrorCode, Guard, Interval, Name, Result, Rows};
use whilom_lang::checked::{Atom, AtomTime, Expr, Formula, Head, HeadTime, Literal, Rule, Var};
use whilom_lang::{Dependency, Read, Relation, RuleSet, Script, TokenClass, tokens};
use whilom_plan::Plan;
use whilom_store::{Tx, View};

use crate::call::{Call, Question, is_evaluation_error, own_arguments};
use crate::snapshot::Reading;
use crate::state::{State, Tables};
use crate::{Answer, Options, When};

/// Orders what the cache has noticed: a relation is out of date if anything that it reads has a later stamp.
type Stamp = u64;

#[derive(Default)]
pub(super) struct Kept {
    /// What the codes in all the kept rows stand for.
    dictionary: Dictionary,
    /// The transaction that the last goal read.
    tx: Tx,
    /// The last erasure at that time. The log does not say what one took, so it outdates everything.
    erasure: Tx,
    latest: Stamp,
    /// When each relation last changed in any way but through its rules' conclusions.
    written: HashMap<Name, Stamp>,
    derived: HashMap<Name, Derived>,
    pub reused: Vec<Name>,
}

struct Derived {
    /// The texts of its rules, sorted.
    rules: Vec<String>,
    stamp: Stamp,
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
        let reached = reach(goals(), rules, |_, _| true);
        let groups: Vec<_> = rules.strata().into_iter().filter(|group| reached.contains(&group[0])).collect();
        reached.iter().filter(|name| !rules.defines(name)).for_each(|name| self.note_no_rules(name));
        groups.iter().for_each(|group| self.refresh(group, rules));

        let mut tables: Tables = reached.iter().filter_map(|&name| Some((name.clone(), self.rows(name)?))).collect();
        let state = State { view, rules, tables: &tables, guard };
        let is_open = |read: &Read| !is_settled(state, &read.atom.relation, believes);
        let frontier = reach(goals(), rules, |_, read| is_open(read));
        let wanted = reach(goals(), rules, |rule, read| is_open(read) && is_read_whole(rule, read));
        let readers = goals().chain(frontier.iter().flat_map(|name| rules.rules(name)).map(|rule| &**rule));
        let read: HashSet<_> = readers.flat_map(Rule::reads).map(|read| &read.atom.relation).collect();
        self.reused = tables.keys().filter(|name| read.contains(name)).cloned().collect();

        for name in groups.iter().flatten().filter(|name| wanted.contains(name)) {
            self.derive(call, State { view, rules, tables: &tables, guard }, name, believes)?;
            tables.extend(self.rows(name).map(|rows| (name.clone(), rows)));
        }
        let state = State { view, rules, tables: &tables, guard };
        let answer = |goal: &whilom_lang::Goal| {
            let plan = plan(state, &goal.rule, believes);
            call.answer(state, Question { goal, plan: &plan, arguments: &own_arguments(&plan) }, view.tx(), When::Now)
        };
        script.goals.iter().map(answer).collect()
    }

    fn derive(&mut self, call: &mut Call, mut state: State, name: &Name, believes: bool) -> Result<()> {
        let derived = self.derived.get_mut(name).filter(|derived| matches!(derived.contents, Contents::NotDerived));
        let Some((derived, goal)) = derived.zip(all_of(name, state.rules)) else { return Ok(()) };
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

    fn stamp(&mut self) -> Stamp {
        self.latest += 1;
        self.latest
    }

    /// Notes the relations whose statements differ between the last goal's state and this one, earlier or later.
    fn move_to(&mut self, view: &View, guard: &Guard) -> Result<()> {
        if view.tx() != self.tx && !self.derived.is_empty() {
            let changed = view.as_of(view.tx().max(self.tx))?.changed_relations(view.tx().min(self.tx), guard)?;
            let stamp = self.stamp();
            self.written.extend(changed.into_iter().map(|name| (name, stamp)));
        }
        self.tx = view.tx();
        Ok(())
    }

    fn note_no_rules(&mut self, name: &Name) {
        if self.derived.remove(name).is_some() {
            let stamp = self.stamp();
            self.written.insert(name.clone(), stamp);
        }
    }

    /// Drops what is kept of relations that depend on each other, unless it still holds. All they read is refreshed.
    fn refresh(&mut self, group: &[Name], rules: &RuleSet) {
        if group.iter().all(|name| self.is_current(name, rules)) {
            return;
        }
        let is_volatile = |read: &Read| {
            let name = &read.atom.relation;
            let derived = self.derived.get(name).filter(|_| follows_rules(read) && group.binary_search(name).is_err());
            Relation::system(name).is_some() || derived.is_some_and(|it| matches!(it.contents, Contents::Volatile))
        };
        let mut own_rules = group.iter().flat_map(|name| rules.rules(name));
        let is_volatile = own_rules.any(|rule| depends_on_the_call(rule) || rule.reads().iter().any(is_volatile));
        let stamp = self.stamp();
        for name in group {
            let contents = if is_volatile { Contents::Volatile } else { Contents::NotDerived };
            let rules = texts(name, rules).into_iter().map(str::to_owned).collect();
            self.derived.insert(name.clone(), Derived { rules, stamp, contents });
        }
    }

    fn is_current(&self, name: &Name, rules: &RuleSet) -> bool {
        let Some(own) = self.derived.get(name) else { return false };
        let is_written = |name: &Name| self.written.get(name).is_some_and(|stamp| *stamp > own.stamp);
        let has_changed = |read: Read| {
            let derived = self.derived.get(&read.atom.relation).filter(|_| follows_rules(&read));
            is_written(&read.atom.relation) || derived.is_some_and(|derived| derived.stamp > own.stamp)
        };
        own.rules == texts(name, rules)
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

fn texts<'a>(name: &Name, rules: &'a RuleSet) -> Vec<&'a str> {
    let mut texts: Vec<_> = rules.rules(name).map(|rule| rule.place.text()).collect();
    texts.sort_unstable();
    texts.dedup();
    texts
}

/// `as S` reads statements only.
fn follows_rules(read: &Read) -> bool {
    read.atom.statement.is_none()
}

fn depends_on_the_call(rule: &Rule) -> bool {
    let text = rule.place.text();
    tokens(text).any(|(class, range)| class == TokenClass::Parameter || &text[range] == "now")
}

/// The relations whose conclusions `goals` depend on through the reads that `follows` accepts.
fn reach<'a>(
    goals: impl Iterator<Item = &'a Rule>,
    rules: &'a RuleSet,
    follows: impl Fn(&Rule, &Read) -> bool,
) -> HashSet<&'a Name> {
    let (mut open, mut reached) = (Vec::from_iter(goals), HashSet::default());
    while let Some(rule) = open.pop() {
        for read in rule.reads().into_iter().filter(|read| follows_rules(read) && follows(rule, read)) {
            if reached.insert(&read.atom.relation) {
                open.extend(rules.rules(&read.atom.relation).map(|rule| &**rule));
            }
        }
    }
    reached
}

/// Whether nothing else in a rule could narrow a read, so that deriving all of its relation wastes no work.
fn is_read_whole(rule: &Rule, read: &Read) -> bool {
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
        Formula::Between(_, _, value) => *value == Expr::Var(variable),
        formula => formula.bodies().any(|inner| is_computed(variable, inner)),
    })
}

/// The goal whose rows are a derived relation's tuples.
fn all_of(relation: &Name, rules: &RuleSet) -> Option<Rule> {
    let (arity, place) = (rules.arity(relation)?, &rules.rules(relation).next()?.place);
    let (columns, relation) = ((0..arity).map(Expr::Var), relation.clone());
    let head = Head { relation: relation.clone(), arguments: columns.clone().collect(), time: HeadTime::Same };
    let atom = Atom { relation, arguments: columns.map(Some).collect(), statement: None, time: AtomTime::Same };
    let (needs, shares) = (Vec::new(), (0..arity).collect());
    let body = vec![Literal { formula: Formula::Atom(atom), needs, shares, place: place.clone() }];
    Some(Rule { heads: vec![head], body, variables: vec!["_".into(); arity], place: place.clone() })
}
