//! Times the store alone on the `memory` workload: `measure DIR FILE [sqlite] [reads] [commits] [bulk] [history]`.
//!
//! It loads DIR into a new store at FILE, and then runs the parts that are named.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use whilom_core::{Dictionary, Guard, Interval, Result, Rows, Time, Value};
use whilom_store::{Backend, Column, Load, Part, Read, Store, Term, Tx, When, Writer};

const DAY: i64 = 86_400_000;
const PEOPLE: usize = 200_000;

struct Bench {
    store: Store,
    guard: Guard,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, file, rest @ ..] = &arguments[..] else {
        return Err("usage: measure DIR FILE [sqlite] [PART…]".into());
    };
    let is_asked = |word: &str| rest.iter().any(|argument| argument == word);
    let backend = if is_asked("sqlite") { Backend::Sqlite } else { Backend::Redb };
    let (file, mut dictionary) = (Path::new(file), Dictionary::default());
    let mut tables = Vec::new();
    for name in ["company", "email", "job", "manager"] {
        tables.push((name, parse(&std::fs::read_to_string(format!("{folder}/{name}.csv"))?, &mut dictionary)));
    }
    let guard = || Guard {
        threads: whilom_core::Allowance::Given(std::thread::available_parallelism().map_or(1, usize::from)),
        ..Guard::default()
    };

    time("create, load, commit, close", 1, |_| {
        Bench { store: Store::create(file, backend)?, guard: guard() }.commit(|writer| {
            let load = Load::Import { endless: &[] };
            tables
                .iter()
                .try_for_each(|(name, rows)| Ok(writer.assert_rows(name, rows, &dictionary, load).map(drop)?))
        })
    })?;
    println!("{:.1} MB on disk", file.metadata()?.len() as f64 / 1e6);
    let open = || Store::open(file).map(|store| Bench { store, guard: guard() });
    time("open and one probe", 21, |_| open()?.probe("job", 0, &[person(123)], None, Interval::ALWAYS))?;

    let bench = open()?;
    for part in rest {
        match &**part {
            "reads" => bench.reads()?,
            "commits" => bench.commits()?,
            "bulk" => bench.bulk(&dictionary, &tables[2].1)?,
            "history" => bench.long_history()?,
            _ => {}
        }
    }
    Ok(())
}

fn parse(csv: &str, dictionary: &mut Dictionary) -> Rows {
    let mut rows = Rows::new(2, false);
    for line in csv.lines().skip(1) {
        let mut cells = line.split(',');
        let codes = [(); 2].map(|()| dictionary.intern_str(cells.next().unwrap_or_default()));
        let mut end = |open| cells.next().and_then(|cell| cell.parse().ok()).map_or(open, Time);
        rows.push(codes, Interval::new(end(Time::NEG_INF), end(Time::INF)));
    }
    rows
}

fn time<T>(what: &str, runs: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<()> {
    let mut times = Vec::with_capacity(runs);
    for run in 0..runs {
        let start = Instant::now();
        work(run)?;
        times.push(start.elapsed());
    }
    times.sort();
    let [median, p99, worst] = [runs / 2, runs * 99 / 100, runs - 1].map(|at| times[at]);
    println!("{what:48} median {median:>9.2?}   99% {p99:>9.2?}   worst {worst:>9.2?}");
    Ok(())
}

fn person(number: usize) -> Value {
    format!("p{}", number % PEOPLE).into()
}

impl Bench {
    fn commit(&self, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<Tx> {
        let mut writer = self.store.writer(&|| Time(0), Duration::from_secs(1), &self.guard)?;
        write(&mut writer)?;
        writer.commit(b"")
    }

    fn probe(&self, relation: &str, column: usize, values: &[Value], tx: Option<Tx>, window: Interval) -> Result<Rows> {
        let (mut dictionary, mut keys, view) = (Dictionary::default(), Rows::new(1, false), self.store.snapshot()?);
        values.iter().for_each(|value| keys.push([dictionary.intern(value)], Interval::ALWAYS));
        let read = Read { relation, arity: 2, part: Part::Tuples, window };
        view.as_of(tx.unwrap_or(view.tx()))?.probe(read, &[column], &keys, &mut dictionary, &self.guard)
    }

    fn reads(&self) -> Result<()> {
        let (one, always) = ([person(123)], Interval::ALWAYS);
        let many: Vec<_> = (0..20_000).map(|number| person(number * 7919)).collect();
        let read = Read { relation: "job", arity: 2, part: Part::Tuples, window: always };
        time("scan of job", 5, |_| self.store.snapshot()?.scan(read, &mut Dictionary::default(), &self.guard))?;
        time("snapshot", 100_000, |_| self.store.snapshot())?;
        time("snapshot and job(p123, C)", 100_000, |_| self.probe("job", 0, &one, None, always))?;
        time("snapshot and manager(P, p123)", 100_000, |_| self.probe("manager", 1, &one, None, always))?;
        time("another person each time, first 1,000", 1000, |run| {
            self.probe("job", 0, &many[run..=run], None, always)
        })?;
        time("20,000 people in one probe", 9, |_| self.probe("job", 0, &many, None, always))
    }

    fn commits(&self) -> Result<()> {
        let hire = |serial: usize, count: usize| {
            let when = Interval::new(Time(serial as i64 * DAY), Time((serial as i64 + 1) * DAY)).into();
            let job = |at: usize| [person((serial * 100 + at) * 7919), format!("c{}", at % 20).into()];
            self.commit(|writer| (0..count).try_for_each(|at| writer.assert("job", &job(at), when).map(drop)))
        };
        time("commit of 1", 101, |run| hire(run, 1))?;
        time("commit of 100, first 31", 31, |run| hire(1000 + run, 100))?;
        time("commit of 100, next 1,000", 1000, |run| hire(2000 + run, 100))
    }

    fn bulk(&self, dictionary: &Dictionary, jobs: &Rows) -> Result<()> {
        let mut twice = jobs.clone();
        twice.append(&Rows { columns: jobs.columns.iter().rev().cloned().collect(), ..jobs.clone() });
        time("1.2 million beliefs", 1, |_| self.commit(|w| w.replace_beliefs("twice", &twice, dictionary).map(drop)))?;
        let fact = |at: usize| [person(at * 7919), Value::Int(at as i64)];
        time("a million single asserts", 1, |_| {
            self.commit(|w| (0..1_000_000).try_for_each(|at| w.assert("single", &fact(at), When::UNNAMED).map(drop)))
        })
    }

    fn long_history(&self) -> Result<()> {
        let first =
            self.commit(|w| w.declare("salary", &[Column::default(), Column::default()], Some(&[0])).map(drop))?;
        let one = [person(123)];
        time("100,000 commits to one key", 100_000, |run| {
            self.commit(|writer| {
                let from = When { from: Some(Time(run as i64 * 1000)), to: None };
                writer.assert("salary", &[person(123), Value::Int(run as i64)], from)?;
                writer.retract("manager", &[Term::Value(person(123)), Term::Any], When::UNNAMED)?;
                writer.assert("manager", &[person(123), person(run)], When::UNNAMED).map(drop)
            })
        })?;
        let (always, now) = (Interval::ALWAYS, Interval::instant(Time(200_000_000)));
        for (what, tx) in [("now", None), ("as of the start", Some(first + 1)), ("as of the middle", Some(50_000))] {
            time(&format!("then manager(p123, B), {what}"), 10_000, |_| self.probe("manager", 0, &one, tx, always))?;
            time(&format!("then salary(p123, N), {what}"), 10_000, |_| self.probe("salary", 0, &one, tx, now))?;
        }
        Ok(())
    }
}
