//! Random series of reloads, backdated writes and replays of system time, held to the oracle.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use whilom::{Database, ImportOptions, Options, Records, Report, Result, Time, Validity, Value};

use crate::Tally;
use crate::oracle::reload::{Counts, FIRST, LAST, Pair, Row, Store, Write};
use crate::oracle::value::{INF, NEG_INF};

const KEYS: Range<i64> = 0..3;
const VALUES: [Option<i64>; 3] = [None, Some(1), Some(2)];
const WRITES: i64 = 7;
/// How far the clock moves between two writes.
const TICK: i64 = 10;

/// The live statements by id.
type Statements = BTreeMap<u64, (Pair, Validity)>;

/// Runs the series of each seed, and panics at the first difference from the oracle.
pub fn verify_reloads(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds {
        let mut random = Rng::with_seed(seed);
        let keyed = seed % 2 == 0;
        let oracle =
            Store { keyed, capacity: random.usize(2..if keyed { 4 } else { 9 }), log: vec![(0, Counts::new())] };
        let db = Database::memory().with_clock(|| Time(0));
        let key = if keyed { "key(k)" } else { "" };
        let script = format!(
            "relation r(k: number, v: number?) {key}.
             program checks {{
               size(N) :- N = count : {{ r(_, _) }}.
               materialize size.
               constraint fits :- size(N), N > {}.
             }}",
            oracle.capacity
        );
        db.execute(&script).unwrap();
        let mut series =
            Series { random, oracle, db, story: format!("WHILOM_SEED={seed}\n{script}"), tally: &mut tally };
        (1..=WRITES).for_each(|step| series.step(step * TICK));
        series.check_history();
    }
    tally
}

struct Series<'a> {
    random: Rng,
    oracle: Store,
    db: Database,
    /// What has been done so far, for a failure's message.
    story: String,
    tally: &'a mut Tally,
}

impl Series<'_> {
    fn tuple(&mut self) -> Pair {
        (self.random.i64(KEYS), VALUES[self.random.usize(..VALUES.len())])
    }

    /// Rows that often repeat each other, and what the relation holds.
    fn rows(&mut self, dated: bool, clock: i64) -> Vec<Row> {
        let held = Vec::from_iter(self.oracle.latest().1.keys().map(|(tuple, _)| *tuple));
        let mut rows: Vec<Row> = Vec::new();
        for _ in 0..self.random.usize(..7) {
            let mut row =
                Row::bare(self.random.choice(&held).copied().filter(|_| self.random.bool()).unwrap_or(self.tuple()));
            if dated {
                row.from = Some(self.random.i64(FIRST..LAST)).filter(|from| *from > FIRST).unwrap_or(NEG_INF);
                let to = self.random.i64(row.from.max(FIRST) + 1..=LAST);
                row.to = [None, None, Some(to), Some(to), Some(INF)][self.random.usize(..5)];
            }
            row = self.random.choice(&rows).copied().filter(|_| self.random.u8(..4) == 0).unwrap_or(row);
            let from = self.random.i64(clock - TICK..clock - 4);
            row.believed = (from, if self.random.bool() { INF } else { from + self.random.i64(0..5) });
            let clashes = |own: &Row| own.tuple.0 == row.tuple.0 && own.tuple != row.tuple && own.from == row.from;
            if !(self.oracle.keyed && rows.iter().any(clashes)) || self.random.u8(..8) == 0 {
                rows.push(row);
            }
        }
        rows
    }

    fn choose(&mut self, clock: i64) -> (&'static str, Write) {
        match self.random.u8(..10) {
            0..6 if self.oracle.latest().1.is_empty() => ("replay", Write::Replay(self.rows(true, clock))),
            0..4 | 9 => {
                let time = (clock / TICK + self.random.i64(-1..=1)).clamp(FIRST + 1, LAST);
                ("snapshot", Write::Snapshot(time, self.rows(false, clock)))
            }
            4 | 5 => ("replace", Write::Replace(self.rows(clock % 3 > 0, clock))),
            6 | 7 => ("merge", Write::Merge(self.rows(true, clock))),
            _ => {
                let (key, from) = (self.random.i64(KEYS), self.random.i64(FIRST + 1..LAST));
                ("retract", Write::Retract { key, from, to: from + 1 })
            }
        }
    }

    fn step(&mut self, clock: i64) {
        let ((name, write), distinct) = (self.choose(clock), self.random.u8(..6) == 0);
        let tx_time = (name != "replay" && self.random.u8(..3) == 0).then(|| clock + self.random.i64(-TICK - 2..2));
        let options = Options { tx_time: tx_time.map(Time), request_id: Some(clock.to_string()), ..Options::new() };
        let as_file = self.random.bool();
        self.story += &format!("\nat {clock}: {write:?}, distinct {distinct}, tx_time {tx_time:?}, file {as_file}");
        self.db = self.db.clone().with_clock(move || Time(clock));
        let run = |options: &Options| perform(&self.db, &write, distinct, as_file, options);
        let (before, rehearsed, done) = (statements(&self.db), run(&options.clone().dry_run()), run(&options));
        let (story, kind) = (&self.story, if self.oracle.keyed { "keyed" } else { "unkeyed" });
        match (self.oracle.write(&write, distinct, tx_time, clock), done) {
            (Err(codes), Err(error)) => {
                assert!(codes.contains(&error.code.name()) && rehearsed.is_err(), "{story}\n{error:?}, not {codes:?}");
                assert_eq!(statements(&self.db), before, "{story}");
                self.tally.note(format!("{name} refused as {}", error.code.name()));
            }
            (Ok(after), Ok(report)) => {
                let counts = |it: &Report| (it.asserted, it.retracted, it.extended, it.transactions, it.time);
                assert_eq!(counts(&rehearsed.unwrap()), counts(&report), "{story}\nthe dry run");
                assert_eq!(counts(&run(&options).unwrap()), counts(&report), "{story}\nthe retry");
                self.tally.note(format!("{kind} {name}"));
                self.tally.add("backdated", tx_time.is_some().into());
                let first = self.oracle.log.len();
                self.oracle = after;
                self.check_differences(name, first, &report);
            }
            (expected, done) => panic!("{story}\nexpected {expected:?}\ngot {done:?}"),
        }
        assert_eq!(self.db.status(&Options::new()).unwrap().tx, self.oracle.log.len() as u64, "{}", self.story);
    }

    /// Each new transaction leaves alone the tuples that hold as they did, and the report counts what it touched.
    fn check_differences(&mut self, name: &str, first: usize, report: &Report) {
        let (mut asserted, mut retracted, mut extended) = (0, 0, 0);
        for tx in first..self.oracle.log.len() {
            let [old, new] = [tx, tx + 1].map(|tx| statements_as_of(&self.db, &Options::new().as_of(tx as u64)));
            let [then, now] = [tx - 1, tx].map(|at| &self.oracle.log[at].1);
            for (id, (tuple, valid)) in &old {
                let later = new.get(id).map(|own| own.1.clone()).unwrap_or_default();
                let is_same = (FIRST..=LAST).all(|at| then.get(&(*tuple, at)) == now.get(&(*tuple, at)));
                // A replay follows the table's rows, even where new ones say the same as the old.
                assert!(!is_same || later == *valid || name == "replay", "{}\n#{id} changed", self.story);
                let (loses, gains) = (!valid.subtract(&later).is_empty(), !later.subtract(valid).is_empty());
                (retracted, extended) = (retracted + u64::from(loses), extended + u64::from(gains));
                self.tally.add(format!("{name} keeps a statement"), is_same.into());
                self.tally.add(format!("{name} keeps one with null"), (is_same && tuple.1.is_none()).into());
                self.tally.add(format!("{name} shortens one"), (loses && !later.is_empty()).into());
                self.tally.add(format!("{name} extends one"), gains.into());
            }
            asserted += new.keys().filter(|id| !old.contains_key(id)).count() as u64;
            let ends_empty = |counts: &Counts| counts.keys().all(|(_, at)| *at < LAST);
            let recounted = |(place, count): (_, &usize)| then.get(place).is_some_and(|earlier| earlier != count);
            self.tally.add(format!("{name} changes the copies"), now.iter().any(recounted).into());
            self.tally.add(format!("{name} empties it"), (ends_empty(now) && !ends_empty(then)).into());
        }
        assert_eq!(
            (report.asserted, report.retracted, report.extended),
            (asserted, retracted, extended),
            "{}",
            self.story
        );
    }

    /// Every transaction reads as the oracle has it, in the store and in one that is restored from its dump.
    fn check_history(&mut self) {
        let (mut dump, story) = (Vec::new(), &self.story);
        self.db.verify(&Options::new()).unwrap_or_else(|error| panic!("{story}\n{error:?}"));
        self.db.dump(&mut dump, &Options::new()).unwrap();
        let restored = Database::restore_in_memory(&dump[..], &Options::new()).unwrap();
        let log = self.db.log(&Options::new()).unwrap();
        assert_eq!(restored.log(&Options::new()).unwrap(), log, "{story}");
        for (entry, (time, expected)) in log.iter().zip(&self.oracle.log) {
            assert_eq!(entry.time, Time(*time), "{story}");
            let is_last_then = log.get(entry.tx as usize).is_none_or(|next| next.time > entry.time);
            let as_of = if is_last_then { Options::new().as_of(entry.time) } else { Options::new().as_of(entry.tx) };
            let db = if entry.tx % 2 == 0 { &restored } else { &self.db };
            assert_eq!(counts(db, &as_of.ever()), *expected, "{story}\nas of {}", entry.tx);
        }
    }
}

fn perform(db: &Database, write: &Write, distinct: bool, as_file: bool, options: &Options) -> Result<Report> {
    let mut import = ImportOptions { distinct, ..ImportOptions::default() };
    let (rows, width) = match write {
        Write::Retract { key, from, to } => {
            let script = format!("retract r({key}, _) from {} to {}.", Time(*from), Time(*to));
            return Ok(db.execute_with(&script, options)?.report.expect("the script writes"));
        }
        Write::Snapshot(time, rows) => {
            import.snapshot_at = Some(Time(*time).into());
            (rows, 2)
        }
        Write::Replace(rows) | Write::Merge(rows) => {
            (import.replace, import.merge) = (matches!(write, Write::Replace(_)), matches!(write, Write::Merge(_)));
            (rows, 4)
        }
        Write::Replay(rows) => {
            (import.tx_from, import.tx_to) = (Some("known".into()), Some("dropped".into()));
            (rows, 6)
        }
    };
    let names = &["k", "v", "valid_from", "valid_to", "known", "dropped"][..width];
    let cells = |Row { tuple: (key, value), from, to, believed }: &Row| {
        let times = [
            Some(*from).filter(|from| *from != NEG_INF),
            *to,
            Some(believed.0),
            Some(believed.1).filter(|to| *to != INF),
        ];
        let times = times.map(|time| time.map(|time| Value::Time(Time(time))));
        Vec::from_iter([Some(Value::Int(*key)), value.map(Value::Int)].into_iter().chain(times).take(width))
    };
    if as_file {
        let text = |cell: Option<Value>| cell.map(|value| value.to_string()).unwrap_or_default();
        let lines = rows.iter().map(|row| Vec::from_iter(cells(row).into_iter().map(text)).join(","));
        let file = Vec::from_iter([names.join(",")].into_iter().chain(lines)).join("\n");
        return db.import_bytes(&[("r.csv", file.as_bytes())], None, &import, options);
    }
    let mut records = Records::named(names.iter().copied());
    for (column, cell) in rows.iter().flat_map(|row| cells(row).into_iter().enumerate()) {
        match cell {
            Some(value) => records.push(column, &value)?,
            None => records.push_missing(column),
        }
    }
    db.load_with("r", records, &import, options)
}

fn whole(value: &Value) -> Option<i64> {
    if let Value::Int(whole) = value { Some(*whole) } else { None }
}

fn statements(db: &Database) -> Statements {
    statements_as_of(db, &Options::new())
}

fn statements_as_of(db: &Database, options: &Options) -> Statements {
    let answer = db.query_with("r(K, V) as S", &options.clone().ever()).unwrap();
    let statement = |row: whilom::Row| match &row.values()[..] {
        [Value::Int(key), value, Value::Statement(id)] => {
            (*id, ((*key, whole(value)), row.intervals().iter().copied().collect()))
        }
        other => panic!("no such statement: {other:?}"),
    };
    answer.rows().map(statement).collect()
}

fn counts(db: &Database, options: &Options) -> Counts {
    let mut counts = Counts::new();
    for tuple in KEYS.flat_map(|key| VALUES.map(|value| (key, value))) {
        let value = tuple.1.map_or("null".into(), |value| value.to_string());
        let goal = format!("N = count : {{ r({}, {value}) }}, N > 0", tuple.0);
        for row in db.query_with(&goal, options).unwrap().rows() {
            let held = (FIRST..=LAST).filter(|at| row.intervals().iter().any(|span| span.contains(Time(*at))));
            counts.extend(held.map(|at| ((tuple, at), whole(&row.values()[0]).unwrap() as usize)));
        }
    }
    counts
}
