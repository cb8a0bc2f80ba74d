//! Random histories on every backend against a model, with nodes small enough that the tree grows deep.

mod faults;
mod growth;
mod model;
mod news;
mod reads;
mod replays;
mod writes;

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use whilom_core::{Dictionary, Guard, Interval, Rows, Time, Value};

use self::model::{Model, Row};
use crate::layout::Kind;
use crate::{Backend, Column, Store, When};

const RELATIONS: [(&str, usize); 5] = [("flag", 0), ("one", 1), ("two", 2), ("three", 3), ("wide", 6)];

/// Makes the choices of one history, and counts the cases that came up.
struct Dice {
    rng: Rng,
    /// The length of one step of valid time.
    unit: i64,
    seen: BTreeMap<&'static str, usize>,
}

impl Dice {
    fn note(&mut self, case: &'static str, happened: bool) {
        *self.seen.entry(case).or_default() += usize::from(happened);
    }

    fn relation(&mut self) -> (&'static str, usize) {
        RELATIONS[self.rng.usize(..RELATIONS.len())]
    }

    fn value(&mut self) -> Value {
        match self.rng.u8(..40) {
            0 => "long ".repeat(self.rng.usize(25..27) + 300 * self.rng.usize(..2)).into(),
            1 => Value::Float(-0.5),
            2 => Value::Bool(self.rng.bool()),
            3 => Value::Time(Time::NEG_INF),
            4 => Value::Duration(whilom_core::Duration(-7)),
            5 => Value::Statement(1),
            6 => Value::Node([7; 16]),
            7 => Value::Int(i64::MIN),
            8 => Value::list((0..self.rng.usize(..3).pow(7)).map(|at| Value::from((at > 0).then_some("a")))).unwrap(),
            9 => whilom_core::Decimal::new(10_i128.pow(30) + 1, -30).unwrap().into(),
            10..20 => "a".into(),
            _ => Value::Int(self.rng.i64(..2).rem_euclid(2)),
        }
    }

    fn tuple(&mut self, arity: usize) -> Vec<Value> {
        (0..arity).map(|_| self.value()).collect()
    }

    fn columns(&mut self, arity: usize) -> Vec<usize> {
        (0..arity).filter(|_| self.rng.usize(..arity + 1) < 2).collect()
    }

    fn when(&mut self) -> When {
        let from = self.rng.i64(-20..20);
        let to = from + self.rng.i64(1..4).pow(self.rng.u32(1..4));
        let mut end = |steps: i64, open| match self.rng.u8(..8) {
            0 => Some(open),
            1..3 => None,
            _ => Some(Time(steps * self.unit)),
        };
        let when = When { from: end(from, Time::NEG_INF), to: end(to, Time::INF) };
        if self.rng.u8(..6) == 0 { When::UNNAMED } else { when }
    }

    fn rows(&mut self, arity: usize, most: usize) -> Vec<Row> {
        (0..self.rng.usize(..=most)).map(|_| (self.tuple(arity), self.when().interval())).collect()
    }
}

fn encode(rows: &[Row], arity: usize, dictionary: &mut Dictionary) -> Rows {
    let mut encoded = Rows::new(arity, true);
    rows.iter().for_each(|(values, span)| encoded.push(values.iter().map(|value| dictionary.intern(value)), *span));
    encoded
}

fn decode(rows: &Rows, dictionary: &Dictionary) -> Vec<Row> {
    sorted((0..rows.len).map(|row| (rows.tuple(row).map(|code| dictionary.value(code)).collect(), rows.span(row))))
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

fn run_history(backend: Backend, dice: &mut Dice) {
    let folder = tempfile::tempdir().unwrap();
    let (path, guard, mut history) = (folder.path().join("store"), Guard::default(), vec![Model::default()]);
    let mut store = if backend == Backend::Memory { Store::memory() } else { Store::create(&path, backend).unwrap() };
    while history.len() < 30 {
        let mut model = Model { tx: history.len() as u64, ..history[history.len() - 1].clone() };
        let mut writer = store.writer(&|| Time(0), Duration::ZERO, &guard).unwrap();
        for (name, arity) in RELATIONS.into_iter().filter(|_| model.tx == 1) {
            writer.declare(name, &vec![Column::default(); arity], None).unwrap();
            model.keys.insert(name, None);
        }
        for _ in 0..dice.rng.usize(..25) {
            writes::write(&mut writer, &mut model, dice);
            dice.note("thinning", writer.is_thinning());
        }
        history.push(model);
        if dice.rng.bool() {
            reads::check(&writer.view().unwrap(), &history, dice);
            reads::check(writer.before(), &history, dice);
        }
        if dice.rng.u8(..8) == 0 {
            drop((writer, history.pop()));
        } else {
            assert_eq!(writer.commit(b"").unwrap() as usize, history.len() - 1);
        }
        if backend != Backend::Memory {
            drop(store);
            store = Store::open(&path).unwrap();
        }
        reads::check(&store.snapshot().unwrap(), &history, dice);
    }
    let latest = store.snapshot().unwrap();
    (0..=latest.tx()).for_each(|tx| reads::check(&latest.as_of(tx).unwrap(), &history, dice));
    let (mut cursor, timelines) = (latest.lookup().cursor(Kind::Timeline.space()), [Kind::Timeline as u8]);
    cursor.seek(&timelines).unwrap();
    while let Some((key, _)) = cursor.next(&timelines).unwrap() {
        // The kind, a table's number in two bytes, and then the set of columns.
        dice.note("hot key", key[3] > 0);
    }
    store.check(&guard).unwrap();
    replays::check(&latest, backend, &history, dice);
}

fn run_histories(backend: Backend, seeds: std::ops::Range<u64>) {
    let mut dice = Dice { rng: Rng::with_seed(0), unit: 1, seen: BTreeMap::new() };
    for seed in seeds {
        println!("seed {seed}");
        (dice.rng, dice.unit) = (Rng::with_seed(seed), [1, 1000, 86_400_000][seed as usize % 3]);
        run_history(backend, &mut dice);
    }
    assert!(dice.seen.len() == 20 && dice.seen.values().all(|count| *count > 0), "{:?}", dice.seen);
}

fn window(dice: &mut Dice) -> Interval {
    if dice.rng.bool() { Interval::ALWAYS } else { dice.when().interval() }
}

#[test]
fn memory_agrees_with_the_model() {
    run_histories(Backend::Memory, 0..9);
}

#[test]
fn redb_agrees_with_the_model() {
    run_histories(Backend::Redb, 100..103);
}

#[test]
fn sqlite_agrees_with_the_model() {
    run_histories(Backend::Sqlite, 200..203);
}

#[test]
#[ignore = "takes minutes"]
fn many_more_histories_agree_with_the_model() {
    run_histories(Backend::Memory, 1000..1300);
}
