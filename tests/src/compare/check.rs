//! Walks through a case, holding each commit and each answer to the oracle's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::product::{self, Failure, Mode, Place, Product, Read, Row};
use super::{Case, Tally, View};
use crate::generate;
use crate::oracle::instants::Instants;
use crate::oracle::ranking::Order;
use crate::oracle::store::{FIRST_PROVISIONAL_ID, Permits, State, Statement, Verdict};
use crate::oracle::syntax::{Formula, Item};
use crate::oracle::value::{INF, NEG_INF, Value};
use crate::oracle::world::{Expected, Rows, Undecided};
use crate::oracle::{parse, past, search};

/// A difference between whilom and the oracle.
pub struct Mismatch {
    /// What sort it is, which shrinking must keep.
    pub kind: String,
    pub mode: Mode,
    transcript: String,
    detail: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n% {}\n% {}", self.transcript, self.kind, self.detail.replace('\n', "\n% "))
    }
}

/// Why a case ends early.
enum Stop {
    Differs(Mismatch),
    Undecided(Undecided),
}

impl From<Undecided> for Stop {
    fn from(undecided: Undecided) -> Self {
        Self::Undecided(undecided)
    }
}

pub fn check(case: &Case, place: Place, modes: &[Mode], tally: &mut Tally) -> Result<(), Mismatch> {
    let product = Product::new(place, case.tuning);
    let mut walk = Walk { case, modes, mode: modes[0], tally, product, states: vec![State::default()] };
    match walk.all() {
        Ok(()) => tally.note("case finished"),
        Err(Stop::Undecided(undecided)) => tally.note(format!("case undecided: {undecided:?}")),
        Err(Stop::Differs(mismatch)) => return Err(mismatch),
    }
    Ok(())
}

struct Walk<'a> {
    case: &'a Case,
    modes: &'a [Mode],
    /// The mode of the last read.
    mode: Mode,
    tally: &'a mut Tally,
    product: Product,
    /// The state after each transaction, from 0.
    states: Vec<State>,
}

impl Walk<'_> {
    fn all(&mut self) -> Result<(), Stop> {
        let is_history = self.case.scripts.len() > 1;
        for (position, (items, permits)) in self.case.scripts.iter().enumerate() {
            if position % 2 == 1 || self.case.follows_changes {
                self.product.reopen();
            }
            self.commit(items, *permits)?;
            if is_history || self.reads_statements() {
                self.learn_ids(position + 1 == self.case.scripts.len())?;
            }
            if self.case.follows_changes {
                self.product.check_beliefs(self.tally).or_else(|(kind, detail)| self.differs(kind, detail))?;
            }
            self.violations()?;
            self.goals(None, None)?;
        }
        if self.case.follows_changes {
            self.follow_goals()?;
        }
        let latest = self.states.len() as u64 - 1;
        for as_of in (0..=latest).filter(|_| is_history && latest > 0) {
            self.goals(Some(as_of), None)?;
            if as_of % 4 == 1 || as_of == latest {
                self.goals(Some(as_of), Some(if as_of < latest { latest } else { 1 }))?;
            }
        }
        Ok(())
    }

    fn follow_goals(&mut self) -> Result<(), Stop> {
        let known = &self.state().stored_relations() | &self.state().defined_relations(&[]);
        let local: Vec<_> = self.case.local.iter().filter_map(|item| self.marked(item, &known)).collect();
        for ((goal, view), &mode) in self.case.goals.iter().zip(self.modes.iter().cycle()) {
            let view = if *view == View::Default { View::Ever } else { *view };
            let (text, read) =
                (format!("{}?- {goal}.\n", lines(&local)), Read { view, mode, as_of: None, rules_as_of: None });
            self.mode = mode;
            let text = match self.case.orders {
                Some(seed) => format!("{}?- {goal} {}.\n", lines(&local), generate::order(seed, goal)),
                None => text,
            };
            self.product.follow(&text, read, self.tally).or_else(|(kind, detail)| self.differs(kind, detail))?;
        }
        Ok(())
    }

    fn state(&self) -> &State {
        &self.states[self.states.len() - 1]
    }

    fn differs<T>(&self, kind: impl Into<String>, detail: impl Into<String>) -> Result<T, Stop> {
        let (kind, detail, transcript) = (kind.into(), detail.into(), self.product.transcript());
        Err(Stop::Differs(Mismatch { kind, mode: self.mode, transcript, detail }))
    }

    fn unexpected<T>(&self, failure: &Failure) -> Result<T, Stop> {
        self.differs(format!("unexpected `{}` error", failure.code), &failure.message)
    }

    fn reads_statements(&self) -> bool {
        let items = self.case.scripts.iter().flat_map(|script| &script.0).chain(&self.case.local);
        let rules = items.filter(|item| !matches!(item, Item::Assert(_))).map(ToString::to_string);
        rules.chain(self.case.goals.iter().map(|goal| goal.0.to_string())).any(|text| text.contains(" as "))
    }

    fn commit(&mut self, items: &[Item], permits: Permits) -> Result<(), Stop> {
        let items: Vec<_> = items.iter().filter_map(|item| self.with_real_id(item)).collect();
        if items.is_empty() {
            return Ok(());
        }
        let verdict = self.state().execute(&items, permits, self.case.bounds)?;
        if !self.product.is_store() && verdict.state.is_none() {
            return Err(Undecided::Invalid.into());
        }
        let written = match permits.load {
            true => self.product.load(&items, permits.distinct),
            false => self.product.execute(&lines(&items), permits, self.tally),
        };
        match (written, &verdict.state) {
            (Ok(tx), Some(state)) if tx != Some(state.tx) => {
                self.differs("wrong transaction number", format!("{tx:?}"))
            }
            (Ok(_), None) => {
                let violations =
                    verdict.violations.iter().map(|(name, rows)| format!("\n{name}:{}", table(&listed(rows))));
                self.differs(
                    "commit not refused",
                    format!("expected {:?}{}", verdict.codes, violations.collect::<String>()),
                )
            }
            (Ok(_), Some(_)) => {
                verdict.forms.into_iter().chain(["commit".into()]).for_each(|form| self.tally.note(form));
                self.states.extend(verdict.state);
                Ok(())
            }
            (Err(failure), _) => self.refusal(&items, &verdict, &failure),
        }
    }

    /// A case names a statement by its provisional id, which is its position in the oracle's list.
    fn with_real_id(&self, item: &Item) -> Option<Item> {
        let Item::RetractStatement(id, suffix) = item else { return Some(item.clone()) };
        let statement = self.state().statements.get(id.checked_sub(FIRST_PROVISIONAL_ID)? as usize)?;
        (!statement.valid.is_empty()).then(|| Item::RetractStatement(statement.id, suffix.clone()))
    }

    fn refusal(&mut self, items: &[Item], verdict: &Verdict, failure: &Failure) -> Result<(), Stop> {
        if !verdict.codes.contains(&failure.code) {
            return self.unexpected(failure);
        }
        self.tally.note(format!("refused as {}", failure.code));
        verdict
            .forms
            .iter()
            .filter(|form| form.contains("would revive"))
            .for_each(|form| self.tally.note(form.clone()));
        if verdict.violations.is_empty() || failure.code != "constraint" {
            return Ok(());
        }
        let only_retracts = items
            .iter()
            .all(|item| matches!(item, Item::Retract(_) | Item::RetractStatement(..) | Item::RetractWhere(_)));
        self.tally.add("refused for a retraction", usize::from(only_retracts));
        let is_true = |(name, (tuple, intervals)): &(String, Row)| {
            let opaque = tuple.iter().any(|value| matches!(value, Value::Statement(_) | Value::Node(_)));
            let holds = |when: &Instants| {
                intervals.iter().all(|span| Instants::between(span.0, span.1).without(when).is_empty())
            };
            verdict.violations.get(name).is_some_and(|rows| opaque || rows.get(tuple).is_some_and(holds))
        };
        if failure.violations.is_empty() || !failure.violations.iter().all(is_true) {
            return self.differs("a refusal lists a violation that is not new", &failure.message);
        }
        Ok(())
    }

    /// Holds whilom's live statements to the oracle's, and takes over the ids of the new ones. It reads `all`
    /// relations, or those that the last transaction changed.
    fn learn_ids(&mut self, all: bool) -> Result<(), Stop> {
        let before = &self.states[self.states.len().saturating_sub(2)].statements;
        let changed = |(position, each): &(usize, &Statement)| {
            all || before.get(*position).is_none_or(|old| old.valid != each.valid)
        };
        let cites = |tuple: &[Value]| tuple.iter().any(|value| matches!(value, Value::Statement(_)));
        let relations: BTreeSet<_> = (self.state().statements.iter().enumerate().filter(changed))
            .map(|(_, statement)| (cites(&statement.tuple), statement.relation.clone(), statement.tuple.len()))
            .collect();
        for (_, relation, arity) in relations {
            let columns: Vec<_> = (0..arity).map(|column| format!("C{column}")).collect();
            let goal = parse::goal(&format!("{relation}({}) as S", columns.join(", ")));
            let read = Read { view: View::Ever, mode: self.modes[0], as_of: None, rules_as_of: None };
            let found =
                self.product.ask(&format!("?- {goal}.\n"), read).or_else(|failure| self.unexpected(&failure))?.1;
            let ids = self.new_ids(&relation, &found)?;
            self.states.last_mut().into_iter().for_each(|state| state.rename(&ids));
            let live = self.state().live().filter(|statement| statement.relation == relation);
            let rows = live.map(|each| ([&each.tuple[..], &[Value::Statement(each.id)]].concat(), each.valid.clone()));
            self.same_rows("wrong statements", &rows.collect(), &found)?;
        }
        Ok(())
    }

    fn new_ids(&self, relation: &str, found: &[Row]) -> Result<BTreeMap<u64, u64>, Undecided> {
        let used: BTreeSet<_> = self.state().statements.iter().map(|statement| statement.id).collect();
        // Copies get their ids in order, and the least is taken first.
        let mut unclaimed = BTreeMap::<_, Vec<_>>::new();
        for (tuple, intervals) in found.iter().rev() {
            if let Some((&Value::Statement(id), fact)) = tuple.split_last()
                && !used.contains(&id)
            {
                unclaimed.entry((fact, intervals.clone())).or_default().push(id);
            }
        }
        let mut ids = BTreeMap::new();
        let mut seen = BTreeSet::new();
        for new in self.state().live().filter(|each| each.relation == relation && each.id >= FIRST_PROVISIONAL_ID) {
            // Nothing tells which id is whose if two look alike, or if one cites a statement that was never seen.
            let cites_unseen = new.tuple.iter().any(|value| matches!(value, Value::Statement(FIRST_PROVISIONAL_ID..)));
            if cites_unseen || !seen.insert((&new.tuple, new.valid.intervals(), new.copy)) {
                return Err(Undecided::Unspecified);
            }
            ids.extend(
                unclaimed.get_mut(&(&new.tuple[..], new.valid.intervals())).and_then(Vec::pop).map(|id| (new.id, id)),
            );
        }
        Ok(ids)
    }

    fn violations(&mut self) -> Result<(), Stop> {
        let state = &self.states[self.states.len() - 1];
        if state.constraints().next().is_none() {
            return Ok(());
        }
        let (mut world, mut expected) = (state.own_world(self.case.bounds), Rows::new());
        for constraint in state.constraints() {
            let violations = world.ask(&constraint.violations(), &Instants::ALWAYS)?;
            if violations.faults.any() {
                return Ok(());
            }
            expected.extend(
                violations
                    .rows
                    .into_iter()
                    .map(|(row, when)| ([vec![Value::text(&constraint.name)], row].concat(), when)),
            );
        }
        let found = self.product.check().or_else(|failure| self.unexpected(&failure))?.into_iter();
        let mut found: Vec<_> =
            found.map(|(name, (row, when))| ([vec![Value::text(&name)], row].concat(), when)).collect();
        found.sort();
        self.tally.add("violation listed", found.len());
        self.same_rows("wrong violations", &expected, &found)
    }

    /// Asks every goal of one state.
    fn goals(&mut self, as_of: Option<u64>, rules_as_of: Option<u64>) -> Result<(), Stop> {
        let state = &as_of.map_or(self.state(), |tx| &self.states[tx as usize]).clone();
        let rules = &rules_as_of.map_or(state, |tx| &self.states[tx as usize]).clone();
        let stored = self.state().stored_relations();
        let known = &stored | &rules.defined_relations(&[]);
        let local: Option<Vec<_>> = self.case.local.iter().map(|item| self.marked(item, &known)).collect();
        let Some(local) = local.filter(|local| state.tx > 0 || local.is_empty()) else { return Ok(()) };
        let searches = lines(&local).contains("search(");
        let new_world = || {
            let mut world = state.world(rules, &local, &stored, self.case.bounds);
            searches.then(|| search::lend(&mut world, state, "search"));
            world
        };
        let mut world = new_world();
        let has_statements: BTreeSet<_> = self.state().statements.iter().map(|each| each.relation.clone()).collect();
        let is_empty_store = state.tx == 0;
        // A history asks each goal many times, so its modes take turns.
        let turn = (state.tx as usize + usize::from(as_of.is_some())) % self.modes.len();
        let modes = if self.case.scripts.len() > 1 { &self.modes[turn..=turn] } else { self.modes };
        for (goal, view) in &self.case.goals {
            if is_empty_store && !goal.atoms().all(|atom| has_statements.contains(&atom.relation)) {
                continue;
            }
            let reads_the_past = format!("{}{goal}", lines(&local)).contains(" as of ");
            let mut own = reads_the_past.then(new_world);
            let fixed = rules_as_of.map(|_| rules);
            if own.as_mut().is_some_and(|own| past::lend(own, (goal, &local), &self.states, fixed, &stored).is_none()) {
                continue;
            }
            let asked = own.as_mut().unwrap_or(&mut world);
            let expected = asked.check_rules().and_then(|()| asked.ask(goal, &view.shown(self.product.is_store())));
            // The oracle checks every local rule in the present, and whilom only where the goal reads it.
            if reads_the_past && matches!(expected, Err(Undecided::Unknown)) {
                continue;
            }
            world.forms.extend(own.into_iter().flat_map(|own| own.forms));
            for &mode in modes {
                self.goal(&local, goal, Read { view: *view, mode, as_of, rules_as_of }, &expected)?;
            }
            if let Some(order) = self.case.orders.map(|seed| generate::order(seed, goal))
                && expected.is_ok()
                && let Ok(keyed) = world.ask(&order.with_keys(goal), &view.shown(self.product.is_store()))
                && !keyed.faults.any()
            {
                let text = format!("{}?- {goal} {order}.\n", lines(&local));
                self.ordered_goal(
                    &text,
                    &order,
                    &keyed.rows,
                    Read { view: *view, mode: modes[0], as_of, rules_as_of },
                )?;
            }
        }
        world.forms.into_iter().for_each(|form| self.tally.note(form));
        Ok(())
    }

    /// A local rule with `extend` where a store needs it; `None` if no spelling is sure to be accepted.
    fn marked(&self, item: &Item, known: &BTreeSet<String>) -> Option<Item> {
        let (Item::Rule(rule) | Item::Extend(rule)) = item else { return None };
        let is_known: BTreeSet<_> = rule.heads.iter().map(|head| known.contains(&head.atom.relation)).collect();
        match item {
            Item::Extend(_) => (!is_known.contains(&false)).then(|| item.clone()),
            _ if self.product.is_store() && is_known.contains(&true) => Some(Item::Extend(rule.clone())),
            _ => Some(item.clone()),
        }
    }

    fn goal(
        &mut self,
        local: &[Item],
        goal: &Formula,
        read: Read,
        expected: &Result<Expected, Undecided>,
    ) -> Result<(), Stop> {
        self.mode = read.mode;
        let mut ask = || self.product.ask(&format!("{}?- {goal}.\n", lines(local)), read);
        let event = match expected {
            Ok(expected) => {
                let found = ask();
                self.answer(expected, found)?
            }
            Err(Undecided::Unknown) => match ask() {
                Err(failure) if failure.code == "unknown_relation" => "unknown relation refused",
                Err(failure) => return self.unexpected(&failure),
                Ok(_) => return self.differs("an unknown relation is read as empty", "expected `unknown_relation`"),
            },
            Err(_) => "goal undecided",
        };
        self.tally.note(event);
        if event == "goal with rows" {
            let view = format!("{:?}", read.view);
            self.tally.note(format!("view {}", view.split('(').next().unwrap_or_default()));
            self.tally.add("search found", usize::from(goal.atoms().any(|atom| atom.relation == "search")));
            self.tally.add("as_of", usize::from(read.as_of.is_some()));
            self.tally.add("rules_as_of", usize::from(read.rules_as_of.is_some()));
            self.tally.add("extend", local.iter().filter(|item| matches!(item, Item::Extend(_))).count());
        }
        Ok(())
    }

    /// `keyed` are the rows of the goal with the order's keys as further columns.
    fn ordered_goal(&mut self, text: &str, order: &Order, keyed: &Rows, read: Read) -> Result<(), Stop> {
        let found = self.product.ask(text, read).or_else(|failure| self.unexpected(&failure))?.1;
        let (expected, events) = order.apply(listed(keyed));
        events.into_iter().for_each(|event| self.tally.note(event));
        if expected == found {
            return Ok(());
        }
        self.differs("wrong order", format!("expected:{}\nactual:{}", table(&expected), table(&found)))
    }

    fn answer(
        &mut self,
        expected: &Expected,
        found: Result<(Vec<String>, Vec<Row>), Failure>,
    ) -> Result<&'static str, Stop> {
        let (columns, rows) = match found {
            Ok(answer) => answer,
            Err(failure) if !expected.faults.codes().contains(&failure.code) => return self.unexpected(&failure),
            Err(failure) => {
                self.tally.note(format!("{} error", failure.code));
                return Ok(if expected.must_fail { "required error" } else { "allowed error" });
            }
        };
        if expected.must_fail {
            let detail = format!("expected one of {:?}, got:{}", expected.faults.codes(), table(&rows));
            return self.differs("an answer that needs a failed result is no error", detail);
        }
        let names: Vec<_> = expected.columns.iter().map(|column| column.name()).collect();
        if names != columns {
            return self.differs("wrong columns", format!("expected {names:?}, got {columns:?}"));
        }
        self.same_rows("wrong rows", &expected.rows, &rows)?;
        self.tally.add("rows", rows.len());
        self.tally.add("intervals", rows.iter().map(|row| row.1.len()).sum());
        Ok(if rows.is_empty() { "goal without rows" } else { "goal with rows" })
    }

    fn same_rows(&self, kind: &str, expected: &Rows, found: &[Row]) -> Result<(), Stop> {
        let expected = listed(expected);
        if expected == found {
            return Ok(());
        }
        let only_in = |rows: &[Row], others: &[Row]| {
            let others: BTreeSet<_> = others.iter().collect();
            table(&rows.iter().filter(|row| !others.contains(row)).cloned().collect::<Vec<_>>())
        };
        let mut detail = format!("expected:{}\nactual:{}", table(&expected), table(found));
        if expected.len().max(found.len()) > SHOWN_ROWS {
            detail +=
                &format!("\nonly expected:{}\nonly actual:{}", only_in(&expected, found), only_in(found, &expected));
        }
        self.differs(kind, detail)
    }
}

const SHOWN_ROWS: usize = 12;

fn lines(items: &[Item]) -> String {
    items.iter().map(|item| format!("{item}\n")).collect()
}

/// Rows as whilom must give them: sorted, and with the digits of each node.
fn listed(rows: &Rows) -> Vec<Row> {
    let mut nodes = BTreeMap::new();
    let mut spelt = |value: &Value| match value {
        Value::Node(call) => nodes.entry(call.clone()).or_insert_with(|| product::node(call)).clone(),
        _ => value.clone(),
    };
    let mut rows: Vec<Row> =
        rows.iter().map(|(tuple, when)| (tuple.iter().map(&mut spelt).collect(), when.intervals())).collect();
    rows.sort();
    rows
}

/// The first rows, with instants as milliseconds since the epoch.
fn table(rows: &[Row]) -> String {
    let end = |end: i64| if end == INF || end == NEG_INF { Value::Time(end).to_string() } else { end.to_string() };
    let line = |(tuple, intervals): &Row| {
        let intervals: String = intervals.iter().map(|span| format!(" [{}, {})", end(span.0), end(span.1))).collect();
        format!("\n  ({}){intervals}", tuple.iter().map(parse::spelling).collect::<Vec<_>>().join(", "))
    };
    format!(" {} rows{}", rows.len(), rows.iter().take(SHOWN_ROWS).map(line).collect::<String>())
}
