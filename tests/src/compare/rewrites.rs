//! Holds a history of alterations and corrections to the oracle's ledger, by every way of reading it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use whilom::{Backend, Database, Erase, Options};

use super::{Tally, changes, product};
use crate::generate::rewrites::{Rewrites, opening};
use crate::oracle::instants::Instants;
use crate::oracle::rewrite::{Ledger, Statement, Write};
use crate::oracle::value::{Tuple, Value};

const SCRIPTS: usize = 12;

type Rows = BTreeMap<Tuple, Instants>;

/// The goals of the stored program, which stay the same while the relations under them change.
const DERIVED: [&str; 3] = ["first(V)", "both(V)", "size(R, N)"];

/// Plays the history of each seed, and panics with its scripts at the first difference.
pub fn verify_rewrites(seeds: impl Iterator<Item = u64>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds {
        let folder = tempfile::tempdir().expect("a scratch folder");
        let db = match seed % 8 {
            0 => Database::create(folder.path().join("store"), Backend::Redb).expect("a store"),
            1 => Database::create(folder.path().join("store"), Backend::Sqlite).expect("a store"),
            _ => Database::memory(),
        };
        let mut walk = Walk { db, states: vec![Ledger::default()], scripts: String::new(), tally: &mut tally };
        if let Err(fault) = walk.all(seed) {
            panic!("% WHILOM_SEED={seed}\n{}% {fault}", walk.scripts);
        }
    }
    tally
}

struct Walk<'a> {
    db: Database,
    /// The ledger after each transaction, from 0.
    states: Vec<Ledger>,
    scripts: String,
    tally: &'a mut Tally,
}

fn failed(error: whilom::Error) -> String {
    error.to_string()
}

fn same<T: PartialEq + std::fmt::Debug>(about: &str, expected: T, found: T) -> Result<(), String> {
    if expected == found { Ok(()) } else { Err(format!("{about}\nexpected {expected:?}\nactual   {found:?}")) }
}

impl Walk<'_> {
    fn all(&mut self, seed: u64) -> Result<(), String> {
        let (mut generator, (first, second)) = (Rewrites(Rng::with_seed(seed)), opening(seed));
        for given in [first, Vec::from_iter(second)].into_iter().chain(std::iter::repeat(Vec::new())).take(SCRIPTS) {
            self.commit(&mut generator, &given)?;
        }
        (1..self.states.len()).try_for_each(|tx| self.compare(tx))?;
        self.follow()?;
        let mut dumps = [Vec::new(), Vec::new()];
        self.db.verify(&Options::new()).and_then(|_| self.db.dump(&mut dumps[0], &Options::new())).map_err(failed)?;
        let restored = Database::restore_in_memory(&dumps[0][..], &Options::new()).map_err(failed)?;
        restored.verify(&Options::new()).and_then(|_| restored.dump(&mut dumps[1], &Options::new())).map_err(failed)?;
        same("the dump of the restored store", String::from_utf8_lossy(&dumps[0]), String::from_utf8_lossy(&dumps[1]))?;
        self.erase()
    }

    /// A script is random unless its writes are `given`. It ends at its first fault, and gives the program the version that fits what it leaves.
    fn commit(&mut self, generator: &mut Rewrites, given: &[Write]) -> Result<(), String> {
        let before = &self.states[self.states.len() - 1];
        let (mut ledger, mut script, mut expected) = (before.clone(), String::new(), Ok(()));
        ledger.events.clear();
        let most = if before.live.len() < 6 { 12 } else { 6 };
        for at in 0..if given.is_empty() { generator.0.usize(1..most) } else { given.len() } {
            let (write, mut next) =
                (given.get(at).cloned().unwrap_or_else(|| generator.write(&ledger)), ledger.clone());
            script += &format!("{write} ");
            expected = next.apply(&write);
            if expected.is_err() {
                break;
            }
            ledger = next;
        }
        // With no alteration it is the same text, so beliefs are revised from the change.
        script += &match expected {
            Ok(()) => format!("\n{}\n", program(&ledger)),
            Err(_) => "\nprogram all {}\n".into(),
        };
        // The program's own statement takes an id.
        ledger.last_id += u64::from(self.states.len() == 1);
        self.scripts += &format!("% whilom exec DB -\n{script}");
        let found = self.db.execute(&script);
        same(&format!("{found:?}"), expected, found.as_ref().map(drop).map_err(|error| error.code.name()))?;
        if let Err(code) = expected {
            self.tally.note(format!("refused as {code}"));
            return Ok(());
        }
        ledger.events.iter().for_each(|event| self.tally.note(*event));
        let is_reused = |name: &String| {
            !before.shapes.contains_key(name) && self.states.iter().any(|old| old.shapes.contains_key(name))
        };
        self.tally.add("name used again", ledger.shapes.keys().filter(|name| is_reused(name)).count());
        self.states.push(ledger);
        self.compare(self.states.len() - 1)
    }

    fn ask(&self, goal: &str, tx: usize) -> Result<Rows, String> {
        let answer =
            self.db.query_with(&format!("?- {goal}."), &Options::new().ever().as_of(tx as u64)).map_err(failed)?;
        Ok(answer.rows().map(|row| converted(&row)).collect())
    }

    /// The statements, the schema and the program's conclusions as of one transaction.
    fn compare(&self, tx: usize) -> Result<(), String> {
        let ledger = &self.states[tx];
        let schema = self.db.schema(&Options::new().as_of(tx as u64)).map_err(failed)?.relations;
        let found = schema.iter().filter(|relation| relation.declared).map(|relation| {
            (relation.name.to_string(), relation.columns.iter().flat_map(|own| own.name.as_deref()).collect::<Vec<_>>())
        });
        let shapes = ledger
            .shapes
            .iter()
            .map(|(name, shape)| (name.clone(), shape.columns.iter().map(|own| &*own.name).collect()));
        same(&format!("the schema as of {tx}"), Vec::from_iter(shapes), found.collect())?;
        let named = ledger
            .live
            .iter()
            .map(|(id, own)| (vec![Value::Statement(*id), Value::text(&own.relation)], Instants::ALWAYS));
        let goals = ledger.shapes.iter().map(|(name, shape)| {
            let arity = shape.columns.len();
            (with_id(name, arity), statements(ledger, name, arity))
        });
        let goals = goals.chain(DERIVED.map(String::from).into_iter().zip(conclusions(ledger)));
        for (goal, expected) in goals.chain([("sys_statement(S, R, _), R != sys_program".into(), named.collect())]) {
            same(&format!("{goal} as of {tx}"), expected, self.ask(&goal, tx)?)?;
        }
        Ok(())
    }

    /// Histories of every shape that there has been, and diffs and watches of what can still be asked.
    fn follow(&mut self) -> Result<(), String> {
        let arities =
            |ledger: &Ledger| Vec::from_iter(ledger.shapes.iter().map(|(name, own)| (name.clone(), own.columns.len())));
        for (name, arity) in BTreeSet::from_iter(self.states.iter().flat_map(arities)) {
            let goal = with_id(&name, arity);
            let history = self.db.history(&goal).map_err(failed)?;
            for (tx, ledger) in (0..).zip(&self.states) {
                let runs = history.runs().filter(|run| (run.first..run.end.unwrap_or(u64::MAX)).contains(&tx));
                let found = runs.map(|run| converted(&run.row)).collect();
                same(&format!("the history of {goal} in {tx}"), statements(ledger, &name, arity), found)?;
            }
        }
        let latest = arities(&self.states[self.states.len() - 1]);
        let joined = latest.first().map(|(name, arity)| format!("{}, first(C0)", with_id(name, *arity)));
        for goal in DERIVED.map(String::from).into_iter().chain(joined).chain([
            "sys_statement(S, R, _)".into(),
            "sys_value(S, R, C, V)".into(),
            "sys_value(S, R, C, a)".into(),
        ]) {
            self.db.history(&goal).map_err(failed)?;
            changes::follow(&self.db, &goal, &Options::new().ever(), self.tally)
                .map_err(|(kind, how)| format!("{goal}: {kind}: {how}"))?;
        }
        changes::beliefs(&self.db, self.tally).map_err(|(kind, how)| format!("{kind}: {how}"))
    }

    /// A value takes each statement that ever had it, those that cited one, and those that became one with one.
    fn erase(&mut self) -> Result<(), String> {
        fn has(values: &[Value], test: &dyn Fn(&Value) -> bool) -> bool {
            values.iter().any(|value| test(value) || matches!(value, Value::List(items) if has(items, test)))
        }
        let (mut doomed, heirs) = (BTreeSet::new(), self.states[self.states.len() - 1].heirs.clone());
        let versions = Vec::from_iter(self.states.iter().flat_map(|ledger| &ledger.live));
        loop {
            let is_gone = |value: &Value| {
                *value == Value::text("c") || matches!(value, Value::Statement(id) if doomed.contains(id))
            };
            let goes = |(id, own): &&(&u64, &Statement)| {
                has(&own.tuple, &is_gone)
                    || std::iter::successors(heirs.get(id), |id| heirs.get(id)).any(|heir| doomed.contains(heir))
            };
            let found = BTreeSet::from_iter(versions.iter().filter(goes).map(|(id, _)| **id));
            if found == std::mem::replace(&mut doomed, found.clone()) {
                break;
            }
        }
        let erasure = self.db.erase(&Erase::Value("c".into()), &Options::new().limit(usize::MAX)).map_err(failed)?;
        same("the statements erased", &doomed, &erasure.statements.iter().map(|own| own.statement).collect())?;
        self.tally.add("erased", doomed.len());
        self.states.iter_mut().for_each(|ledger| ledger.live.retain(|id, _| !doomed.contains(id)));
        self.db.verify(&Options::new()).map_err(failed)?;
        (1..self.states.len()).try_for_each(|tx| self.compare(tx))
    }
}

fn converted(row: &whilom::Row) -> (Tuple, Instants) {
    let (tuple, intervals) = product::row(&row.values(), row.intervals());
    (tuple, intervals.iter().fold(Instants::NEVER, |all, span| all.or(&Instants::between(span.0, span.1))))
}

fn with_id(name: &str, arity: usize) -> String {
    format!("{name}({}) as S", Vec::from_iter((0..arity).map(|at| format!("C{at}"))).join(", "))
}

/// The rows of [`with_id`].
fn statements(ledger: &Ledger, name: &str, arity: usize) -> Rows {
    let fitting = ledger.of(name).filter(|(_, own)| own.tuple.len() == arity);
    fitting.map(|(id, own)| ([&own.tuple[..], &[Value::Statement(*id)]].concat(), own.valid.clone())).collect()
}

/// Rules that project, join and count each relation.
fn program(ledger: &Ledger) -> String {
    let mut rules = "first(0). both(0). size(none, 0). materialize both, size.".to_owned();
    for (name, shape) in &ledger.shapes {
        let (before, after) = ("_, ".repeat(shape.columns.len() - 1), ", _".repeat(shape.columns.len() - 1));
        rules += &format!(
            " first(V) :- {name}(V{after}). both(V) :- first(V), {name}({before}V). \
             size(\"{name}\", N) :- N = count : {{ {name}(_{after}) }}, N > 0."
        );
    }
    format!("program all {{ {rules} }}")
}

/// What [`program`] concludes, for each of [`DERIVED`].
fn conclusions(ledger: &Ledger) -> [Rows; 3] {
    let add = |rows: &mut Rows, tuple: Tuple, valid: Instants| {
        let all = rows.remove(&tuple).unwrap_or_default().or(&valid);
        rows.extend((!all.is_empty()).then_some((tuple, all)));
    };
    let fact = |tuple: &[Value]| Rows::from([(tuple.to_vec(), Instants::ALWAYS)]);
    let zero = Value::whole(0);
    let (mut first, mut size) = (fact(std::slice::from_ref(&zero)), fact(&[Value::text("none"), zero]));
    let mut both = first.clone();
    ledger.live.values().for_each(|own| add(&mut first, own.tuple[..1].to_vec(), own.valid.clone()));
    for own in ledger.live.values().filter(|own| own.tuple.last() != Some(&Value::Null)) {
        let last = own.tuple[own.tuple.len() - 1..].to_vec();
        let valid = own.valid.and(first.get(&last).unwrap_or(&Instants::NEVER));
        add(&mut both, last, valid);
    }
    for (name, instant) in ledger.shapes.keys().flat_map(|name| (0..8).map(move |instant| (name, instant))) {
        let holding = ledger.of(name).filter(|(_, own)| own.valid.holds(instant));
        let count = BTreeSet::from_iter(holding.map(|(_, own)| (&own.tuple, own.copy))).len();
        if count > 0 {
            add(&mut size, vec![Value::text(name), Value::whole(count as i64)], Instants::only(instant));
        }
    }
    [first, both, size]
}
