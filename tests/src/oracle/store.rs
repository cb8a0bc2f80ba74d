//! The state of a store after a transaction, and what a script does to it.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::Faults;
use super::forms::Forms;
use super::instants::Instants;
use super::news::{Ambiguous, Fact, News, Origin};
use super::solve::{Binding, Solver};
use super::syntax::{Atom, Constraint, Declaration, Expr, Formula, Item, Rule, Suffix, Var};
use super::value::{INF, NEG_INF, Tuple, Value};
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
    /// The last transaction that changed it.
    pub since: u64,
    /// Tells apart the statements of a repeated row.
    pub copy: u32,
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
    /// Whether the script is facts of one relation, which come as the rows of a `load`.
    pub load: bool,
    pub distinct: bool,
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
        known.extend(["sys_statement".into(), "sys_value".into()]);
        let mut world = World::new(rules.rules(local), known, bounds);
        self.lend_statements(&mut world, |relation| Some(relation.into()));
        world
    }

    /// The rules of its programs, and the `local` ones.
    pub fn rules(&self, local: &[Item]) -> Vec<Rule> {
        rules_in(self.programs.values().flatten().chain(local)).cloned().collect()
    }

    /// Gives a world the statements of each relation for which `name` has a name there.
    pub fn lend_statements(&self, world: &mut World, name: impl Fn(&str) -> Option<String>) {
        for Statement { id, relation, tuple, valid, added, copy, .. } in self.live() {
            name(relation).inspect(|name| world.add_statement(name, tuple, *id, valid, *copy));
            let record = [Value::Statement(*id), Value::text(relation), Value::whole(*added as i64)];
            name("sys_statement").inspect(|name| world.add_statement(name, &record, 0, &Instants::ALWAYS, 0));
            for (column, value) in (1..).zip(tuple).filter(|(_, value)| **value != Value::Null) {
                let record = [Value::Statement(*id), Value::text(relation), Value::whole(column), value.clone()];
                name("sys_value").inspect(|name| world.add_statement(name, &record, 0, valid, 0));
            }
        }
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
        let written =
            if permits.load { writer.load(items) } else { items.iter().try_for_each(|item| writer.write(item)) };
        match written.and_then(|()| writer.check(self)) {
            Ok(()) => writer.verdict.state = Some(std::mem::take(&mut writer.state)),
            Err(Stop::Refused(codes)) => writer.verdict.codes.extend(codes),
            Err(Stop::Undecided(undecided)) => return Err(undecided),
        }
        // Of two faults in a script either may be reported, and an empty interval shows before anything is written.
        if items.iter().any(|item| matches!(item, Item::Assert(fact) if writer.interval(&fact.suffix).is_err())) {
            writer.verdict.codes.extend(BAD_WRITE_CODES);
        }
        // So does the dropping of a program that is not there.
        if items.iter().any(|item| matches!(item, Item::DropProgram(name) if !self.programs.contains_key(name))) {
            writer.verdict.codes.push("input");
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
                let (position, when) = (position.ok_or(Undecided::Unspecified)?, self.interval(suffix)?);
                self.make_last_copy(position, &when);
                self.subtract(position, &when, false)?;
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
        let (is_changed, is_left) = (before != *valid, !valid.is_empty());
        if is_changed {
            self.state.statements[position].since = self.state.tx;
        }
        if is_changed && is_left {
            self.note("partial retraction");
        }
        Ok(())
    }

    /// Of equal copies, a retraction by id takes the last, whichever one it names.
    fn make_last_copy(&mut self, position: usize, when: &Instants) {
        let (state, own) = (&self.state, self.state.statements[position].clone());
        let equal = state.sharing_key(&own.relation, &own.tuple).into_iter().map(|at| (&state.statements[at], at));
        let equal = equal.filter(|(other, _)| other.tuple == own.tuple && other.valid == own.valid);
        let last = equal.map(|(other, at)| (other.copy, other.id, at)).max();
        if let Some((copy, _, other)) = last.filter(|last| last.0 > own.copy && !own.valid.and(when).is_empty()) {
            for (at, copy) in [(position, copy), (other, own.copy)] {
                (self.state.statements[at].copy, self.state.statements[at].since) = (copy, self.state.tx);
            }
            self.note("one copy retracted");
        }
    }

    fn fact(&self, atom: &Atom) -> Result<Fact, Stop> {
        if atom.arguments.iter().flat_map(Expr::vars).any(|var| self.aliases.get(var).is_none()) {
            return Err(Undecided::Invalid.into());
        }
        let tuple = Solver::default().values(&atom.arguments, &self.aliases)?;
        let (from, to) = self.interval(&atom.suffix)?.intervals()[0];
        Ok(Fact { from, to, is_open: matches!(atom.suffix, Suffix::None | Suffix::Span(_, None)), tuple })
    }

    fn assert(&mut self, atom: &Atom) -> Result<(), Stop> {
        let (relation, fact, count) = (&atom.relation, self.fact(atom)?, self.state.statements.len());
        self.add(relation, vec![fact.clone()], Origin::Script { timeless: atom.suffix == Suffix::None })?;
        if self.state.statements.len() == count {
            self.note("repeated assert");
        }
        let says = |each: &&Statement| match self.state.is_keyed(relation) {
            true => each.valid.intervals().iter().any(|span| span.0 <= fact.from && fact.from < span.1),
            false => each.valid.intervals() == [(fact.from, fact.to)],
        };
        let sharing = self.state.sharing_key(relation, &fact.tuple).into_iter().map(|at| &self.state.statements[at]);
        match (&atom.statement, sharing.filter(says).map(|each| each.id).min()) {
            (Some(Expr::Var(alias)), Some(id)) => self.aliases.0.push((*alias, Value::Statement(id))),
            (Some(_), _) => return Err(Undecided::Unspecified.into()),
            (None, _) => {}
        }
        Ok(())
    }

    fn load(&mut self, items: &[Item]) -> Result<(), Stop> {
        let atoms = items.iter().map(|item| if let Item::Assert(atom) = item { Some(atom) } else { None });
        let atoms = atoms.collect::<Option<Vec<_>>>().ok_or(Undecided::Invalid)?;
        let facts = atoms.iter().map(|atom| self.fact(atom)).collect::<Result<Vec<_>, _>>()?;
        let (relation, distinct) = (&atoms[0].relation, self.permits.distinct);
        self.known(relation)?;
        // Keyed rows that name no time are as facts that name none.
        let timeless = self.state.is_keyed(relation) && facts.iter().all(|fact| fact.from == NEG_INF && fact.is_open);
        self.add(relation, facts, if timeless { Origin::Script { timeless } } else { Origin::Load { distinct } })
    }

    /// Writes facts that come together, so that their order does not matter.
    fn add(&mut self, relation: &str, facts: Vec<Fact>, origin: Origin) -> Result<(), Stop> {
        let (is_keyed, mut by_key) = (self.state.is_keyed(relation), BTreeMap::<_, Vec<_>>::new());
        facts.into_iter().for_each(|fact| by_key.entry(self.state.key(relation, &fact.tuple)).or_default().push(fact));
        for facts in by_key.values_mut() {
            if is_keyed && origin != (Origin::Script { timeless: true }) {
                self.end_open_facts(relation, facts);
            }
            let clash = |a: &Fact, b: &Fact| a.tuple != b.tuple && a.from < b.to && b.from < a.to;
            if facts.iter().any(|a| facts.iter().any(|b| clash(a, b))) {
                return Err(BAD_WRITE);
            }
            facts.sort();
        }
        for (key, facts) in by_key {
            let (State { tx, statements, by_key, .. }, forms) = (&mut self.state, &mut self.verdict.forms);
            let (sharing, mut rest, mut passed) = (by_key.entry(key).or_default(), statements.iter_mut(), 0);
            let own = sharing.iter().filter_map(|&at| rest.nth(at - std::mem::replace(&mut passed, at + 1)));
            let live = own.filter(|each| !each.valid.is_empty()).collect();
            let mut news = News { statements: live, tx: *tx, origin, forms, new: Vec::new() };
            if is_keyed { news.keyed(&facts) } else { news.unkeyed(&facts) }.map_err(|Ambiguous| AMBIGUOUS)?;
            for (tuple, valid, copy) in news.new {
                let (id, relation) = (FIRST_PROVISIONAL_ID + statements.len() as u64, relation.into());
                sharing.push(statements.len());
                statements.push(Statement { id, relation, tuple, valid, added: *tx, since: *tx, copy });
            }
        }
        Ok(())
    }

    /// Ends each of one key's open facts at the next start.
    fn end_open_facts(&mut self, relation: &str, facts: &mut [Fact]) {
        let sharing = self.state.sharing_key(relation, &facts[0].tuple).into_iter();
        let stored = sharing.flat_map(|position| self.state.statements[position].valid.intervals()).map(|span| span.0);
        let starts = Vec::from_iter(stored.chain(facts.iter().map(|fact| fact.from)));
        for fact in facts.iter_mut().filter(|fact| fact.is_open) {
            let next = starts.iter().copied().filter(|&start| start > fact.from).min();
            fact.to = next.inspect(|_| self.note("keyed assert ends early")).unwrap_or(INF);
        }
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
        let (relation, mut facts) = (&rule.heads[0].atom.relation, Vec::new());
        self.known(relation)?;
        for (tuple, when) in self.conclude(rule)? {
            let fact = |(from, to)| Fact { from, to, is_open: false, tuple: tuple.clone() };
            facts.extend(when.intervals().into_iter().map(fact));
            self.note("assert … :-");
        }
        self.add(relation, facts, Origin::Rule)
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
            if let Item::Searchable(_) = item {
                self.note("searchable");
            }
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
