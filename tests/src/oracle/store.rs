//! The state of a store after a transaction, and what a script does to it.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::Faults;
use super::forms::Forms;
use super::instants::Instants;
use super::solve::{Binding, Solver};
use super::syntax::{Atom, Constraint, Declaration, Expr, Formula, Item, Rule, Suffix, Var};
use super::value::{INF, Tuple, Value};
use super::world::{Bounds, Expected, Rows, Undecided, World, span};

/// The ids that the oracle gives statements start here. They last until it is told the real ones.
pub const FIRST_PROVISIONAL_ID: u64 = 1 << 40;

#[derive(Clone, Debug)]
pub struct Statement {
    pub id: u64,
    pub relation: String,
    pub tuple: Tuple,
    /// Empty once it is no longer live.
    pub valid: Instants,
    pub added: u64,
}

#[derive(Clone, Default)]
pub struct State {
    pub tx: u64,
    pub statements: Vec<Statement>,
    declarations: BTreeMap<String, Declaration>,
    programs: BTreeMap<String, Vec<Item>>,
    /// The positions in `statements` of those with each relation and key; without a key, the tuple is the key.
    by_key: BTreeMap<(String, Tuple), Vec<usize>>,
}

/// The options of a write.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permits {
    pub allow_existing: bool,
    pub allow_drop: bool,
}

/// What a script must do.
#[derive(Default)]
pub struct Verdict {
    /// The state after it, or `None` if it must be refused.
    pub state: Option<State>,
    /// The error codes with which it may be refused.
    pub codes: Vec<&'static str>,
    /// For each constraint that refuses it, its violations after the writes.
    pub violations: BTreeMap<String, Rows>,
    pub forms: Forms,
}

/// Why the writes of a script stop.
enum Stop {
    Refused(&'static [&'static str]),
    Undecided(Undecided),
}

impl From<Undecided> for Stop {
    fn from(undecided: Undecided) -> Self {
        Self::Undecided(undecided)
    }
}

impl From<Faults> for Stop {
    fn from(_: Faults) -> Self {
        Self::Undecided(Undecided::Unspecified)
    }
}

const AMBIGUOUS: Stop = Stop::Refused(&["ambiguous"]);
/// A write that must fail, for which no one code is laid down.
const BAD_WRITE: Stop = Stop::Refused(BAD_WRITE_CODES);
const BAD_WRITE_CODES: &[&str] = &["input", "conflict", "ambiguous"];

fn rules_in<'a>(items: impl IntoIterator<Item = &'a Item>) -> impl Iterator<Item = &'a Rule> {
    items
        .into_iter()
        .filter_map(|item| if let Item::Rule(rule) | Item::Extend(rule) = item { Some(rule) } else { None })
}

fn constraints_in<'a>(items: impl IntoIterator<Item = &'a Item>) -> impl Iterator<Item = &'a Constraint> {
    items.into_iter().filter_map(|item| if let Item::Constraint(constraint) = item { Some(constraint) } else { None })
}

impl State {
    pub fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        constraints_in(self.programs.values().flatten())
    }

    pub fn live(&self) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(|statement| !statement.valid.is_empty())
    }

    /// The relations that are declared or have ever been stored.
    pub fn stored_relations(&self) -> BTreeSet<String> {
        let stored: BTreeSet<_> = self.statements.iter().map(|statement| &statement.relation).collect();
        stored.into_iter().chain(self.declarations.keys()).cloned().collect()
    }

    /// The relations that its programs and `local` define.
    pub fn defined_relations(&self, local: &[Item]) -> BTreeSet<String> {
        let rules = rules_in(self.programs.values().flatten().chain(local));
        rules.flat_map(|rule| &rule.heads).map(|head| head.atom.relation.clone()).collect()
    }

    /// Its statements under the programs of `rules` and the `local` rules, where `stored` are known too.
    pub fn world(&self, rules: &Self, local: &[Item], stored: &BTreeSet<String>, bounds: Bounds) -> World {
        let mut known = stored | &rules.defined_relations(local);
        known.insert("sys_statement".into());
        let rules: Vec<_> = rules_in(rules.programs.values().flatten().chain(local)).cloned().collect();
        let mut world = World::new(rules, known, bounds);
        for Statement { id, relation, tuple, valid, added } in self.live() {
            world.add_statement(relation, tuple, *id, valid);
            let record = [Value::Statement(*id), Value::text(relation), Value::whole(*added as i64)];
            world.add_statement("sys_statement", &record, 0, &Instants::ALWAYS);
        }
        world
    }

    pub fn own_world(&self, bounds: Bounds) -> World {
        self.world(self, &[], &self.stored_relations(), bounds)
    }

    /// Replaces provisional ids, in the statements and in what cites them.
    pub fn rename(&mut self, ids: &BTreeMap<u64, u64>) {
        let rename = |id: &mut u64| *id = ids.get(id).copied().unwrap_or(*id);
        for statement in &mut self.statements {
            rename(&mut statement.id);
            statement.tuple.iter_mut().for_each(|value| {
                if let Value::Statement(id) = value {
                    rename(id)
                }
            });
        }
        self.by_key.clear();
        for position in 0..self.statements.len() {
            let key = self.key(&self.statements[position].relation, &self.statements[position].tuple);
            self.by_key.entry(key).or_default().push(position);
        }
    }

    fn is_keyed(&self, relation: &str) -> bool {
        self.declarations.get(relation).is_some_and(|declaration| !declaration.key.is_empty())
    }

    fn key(&self, relation: &str, tuple: &Tuple) -> (String, Tuple) {
        let key = || self.declarations[relation].key.iter().map(|&column| tuple[column].clone()).collect();
        (relation.into(), if self.is_keyed(relation) { key() } else { tuple.clone() })
    }

    fn sharing_key(&self, relation: &str, tuple: &Tuple) -> Vec<usize> {
        self.by_key.get(&self.key(relation, tuple)).cloned().unwrap_or_default()
    }

    /// Runs the writes of a script as the next transaction.
    pub fn execute(&self, items: &[Item], permits: Permits, bounds: Bounds) -> Result<Verdict, Undecided> {
        let state = Self { tx: self.tx + 1, ..self.clone() };
        let mut writer = Writer { state, permits, bounds, aliases: Binding::default(), verdict: Verdict::default() };
        match items.iter().try_for_each(|item| writer.write(item)).and_then(|()| writer.check(self)) {
            Ok(()) => writer.verdict.state = Some(std::mem::take(&mut writer.state)),
            Err(Stop::Refused(codes)) => writer.verdict.codes.extend(codes),
            Err(Stop::Undecided(undecided)) => return Err(undecided),
        }
        // Of two faults in a script either may be reported, and an empty interval shows before anything is written.
        if items.iter().any(|item| matches!(item, Item::Assert(fact) if writer.interval(&fact.suffix).is_err())) {
            writer.verdict.codes.extend(BAD_WRITE_CODES);
        }
        Ok(writer.verdict)
    }
}

struct Writer {
    state: State,
    permits: Permits,
    bounds: Bounds,
    /// What `as S` has named.
    aliases: Binding,
    verdict: Verdict,
}

impl Writer {
    fn note(&mut self, form: &str) {
        self.verdict.forms.insert(form.into());
    }

    fn write(&mut self, item: &Item) -> Result<(), Stop> {
        match item {
            Item::Declare(declaration) => {
                self.state.declarations.insert(declaration.relation.clone(), declaration.clone());
            }
            Item::Assert(fact) => self.assert(fact)?,
            Item::Retract(pattern) => self.retract(pattern)?,
            Item::RetractStatement(id, suffix) => {
                let position = self.state.statements.iter().position(|each| each.id == *id && !each.valid.is_empty());
                self.subtract(position.ok_or(Undecided::Unspecified)?, &self.interval(suffix)?, false)?;
                self.note("retract by id");
            }
            Item::AssertWhere(rule) => self.assert_where(rule)?,
            Item::RetractWhere(rule) => {
                let relation = &rule.heads[0].atom.relation;
                self.known(relation)?;
                for (tuple, when) in self.conclude(rule)? {
                    for position in self.state.sharing_key(relation, &tuple) {
                        if self.state.statements[position].tuple == tuple {
                            self.subtract(position, &when, false)?;
                            self.note("retract … :-");
                        }
                    }
                }
            }
            Item::Program(name, items) => self.define(name, items)?,
            Item::DropProgram(name) => {
                self.state.programs.remove(name).ok_or(Undecided::Unspecified)?;
                self.state.own_world(self.bounds).check_rules()?;
                self.note("drop program");
            }
            _ => return Err(Undecided::Invalid.into()),
        }
        Ok(())
    }

    fn known(&self, relation: &str) -> Result<(), Undecided> {
        self.state.stored_relations().contains(relation).then_some(()).ok_or(Undecided::Unknown)
    }

    fn interval(&self, suffix: &Suffix) -> Result<Instants, Stop> {
        Some(span(&Solver::default(), suffix, &self.aliases)?).filter(|when| !when.is_empty()).ok_or(BAD_WRITE)
    }

    /// Takes `when` from a statement. A write that names no time may only touch one that holds always.
    fn subtract(&mut self, position: usize, when: &Instants, timeless: bool) -> Result<(), Stop> {
        let valid = &mut self.state.statements[position].valid;
        if timeless && !valid.is_empty() && !valid.is_always() {
            return Err(AMBIGUOUS);
        }
        let before = std::mem::replace(valid, valid.without(when));
        if before != *valid && !valid.is_empty() {
            self.note("partial retraction");
        }
        Ok(())
    }

    fn assert(&mut self, fact: &Atom) -> Result<(), Stop> {
        if fact.arguments.iter().flat_map(Expr::vars).any(|var| self.aliases.get(var).is_none()) {
            return Err(Undecided::Invalid.into());
        }
        let tuple = Solver::default().values(&fact.arguments, &self.aliases)?;
        let mut when = self.interval(&fact.suffix)?;
        if self.state.is_keyed(&fact.relation) && matches!(fact.suffix, Suffix::Span(Some(_), None)) {
            let from = when.intervals()[0].0;
            let others = self.state.sharing_key(&fact.relation, &tuple).into_iter();
            let starts =
                others.flat_map(|position| self.state.statements[position].valid.intervals()).map(|span| span.0);
            let next = starts.filter(|&start| start > from).min();
            next.inspect(|_| self.note("keyed assert ends early"));
            when = Instants::between(from, next.unwrap_or(INF));
        }
        let ids = self.add(&fact.relation, tuple, when, fact.suffix == Suffix::None)?;
        match (&fact.statement, &ids[..]) {
            (Some(Expr::Var(alias)), &[id]) => self.aliases.0.push((*alias, Value::Statement(id))),
            (Some(_), _) => return Err(Undecided::Unspecified.into()),
            (None, _) => {}
        }
        Ok(())
    }

    /// Returns the ids of the live statements that say exactly this.
    fn add(&mut self, relation: &str, tuple: Tuple, valid: Instants, timeless: bool) -> Result<Vec<u64>, Stop> {
        let mut ids = Vec::new();
        for position in self.state.sharing_key(relation, &tuple) {
            let other = &self.state.statements[position];
            if other.tuple == tuple {
                ids.extend((other.valid == valid).then_some(other.id));
            } else if !other.valid.and(&valid).is_empty() {
                self.subtract(position, &valid, timeless)?;
                self.note("keyed assert replaces");
            }
        }
        if ids.is_empty() {
            let state = &mut self.state;
            let position = state.statements.len();
            ids.push(FIRST_PROVISIONAL_ID + position as u64);
            state.by_key.entry(state.key(relation, &tuple)).or_default().push(position);
            state.statements.push(Statement { id: ids[0], relation: relation.into(), tuple, valid, added: state.tx });
        } else {
            self.note("repeated assert");
        }
        Ok(ids)
    }

    fn retract(&mut self, pattern: &Atom) -> Result<(), Stop> {
        self.known(&pattern.relation)?;
        let when = self.interval(&pattern.suffix)?;
        let id = Var::named("Id");
        let goal = Formula::Atom(Atom { statement: Some(Expr::Var(id)), suffix: Suffix::None, ..pattern.clone() });
        let mut world = self.state.world(&State::default(), &[], &self.state.stored_relations(), self.bounds);
        let matched: BTreeSet<_> =
            world.ask(&goal, &Instants::ALWAYS)?.rows.into_keys().flat_map(|mut row| row.pop()).collect();
        for position in 0..self.state.statements.len() {
            if matched.contains(&Value::Statement(self.state.statements[position].id)) {
                self.subtract(position, &when, pattern.suffix == Suffix::None)?;
            }
        }
        Ok(())
    }

    fn conclude(&mut self, rule: &Rule) -> Result<Rows, Stop> {
        let expected = self.state.own_world(self.bounds).conclude(rule)?;
        self.verdict.codes.extend(expected.faults.codes());
        if expected.must_fail { Err(Stop::Refused(&[])) } else { Ok(expected.rows) }
    }

    fn assert_where(&mut self, rule: &Rule) -> Result<(), Stop> {
        let (relation, mut taken) = (&rule.heads[0].atom.relation, BTreeMap::<_, Instants>::new());
        self.known(relation)?;
        for (tuple, when) in self.conclude(rule)? {
            let taken = taken.entry(self.state.key(relation, &tuple)).or_default();
            if !std::mem::replace(taken, taken.or(&when)).and(&when).is_empty() {
                return Err(BAD_WRITE);
            }
            self.add(relation, tuple, when, false)?;
            self.note("assert … :-");
        }
        Ok(())
    }

    fn define(&mut self, name: &str, items: &[Item]) -> Result<(), Stop> {
        let old = self.state.programs.insert(name.into(), items.to_vec());
        self.state.own_world(self.bounds).check_rules()?;
        old.as_ref().inspect(|_| self.note("new program version"));
        let kept = constraints_in(old.iter().flatten()).all(|old| constraints_in(items).any(|new| new == old));
        if kept || self.permits.allow_drop { Ok(()) } else { Err(AMBIGUOUS) }
    }

    /// Brings the beliefs up to date and checks the constraints, each by a full evaluation before and after.
    fn check(&mut self, before: &State) -> Result<(), Stop> {
        let state = self.state.clone();
        if state.programs.is_empty() {
            return Ok(());
        }
        let (mut world, mut world_before) = (state.own_world(self.bounds), before.own_world(self.bounds));
        for item in state.programs.values().flatten() {
            if let Item::Materialize(relation) = item {
                state.defined_relations(&[]).contains(relation).then_some(()).ok_or(Undecided::Invalid)?;
                let faults = world.faults_of(relation)?;
                (!faults.has(Faults::UNSPECIFIED)).then_some(()).ok_or(Undecided::Unspecified)?;
                self.verdict.codes.extend(faults.codes());
                self.note("materialize");
            }
        }
        let mut refused = false;
        for constraint in state.constraints() {
            let goal = constraint.violations();
            let after = world.ask(&goal, &Instants::ALWAYS)?;
            let is_old = before.constraints().any(|old| old == constraint);
            let earlier = is_old.then(|| world_before.ask(&goal, &Instants::ALWAYS)).transpose()?;
            refused |= self.refuses(constraint, after, earlier)?;
        }
        if refused { Err(Stop::Refused(&[])) } else { Ok(()) }
    }

    fn refuses(
        &mut self,
        constraint: &Constraint,
        after: Expected,
        before: Option<Expected>,
    ) -> Result<bool, Undecided> {
        self.verdict.codes.extend(after.faults.codes());
        if constraint.warns {
            return Ok(false);
        }
        if before.is_none() && self.permits.allow_existing {
            after.rows.first_key_value().inspect(|_| self.note("existing violation allowed"));
            return Ok(false);
        }
        let before = before.unwrap_or_default();
        if before.faults.any() && (after.faults.any() || !after.rows.is_empty()) {
            // Whether the earlier violations count depends on whether their evaluation met the error.
            return Err(Undecided::Unspecified);
        }
        let is_new = |(row, when): (&Tuple, &Instants)| {
            !when.without(before.rows.get(row).unwrap_or(&Instants::NEVER)).is_empty()
        };
        let violated = after.rows.iter().any(is_new);
        if violated {
            self.verdict.codes.push("constraint");
            self.verdict.violations.insert(constraint.name.clone(), after.rows);
        } else if !after.rows.is_empty() {
            self.note("old violation tolerated");
        }
        Ok(violated || after.must_fail)
    }
}
