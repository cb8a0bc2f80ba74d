//! Times Tiramemsu on redb with the `memory` workload: `tiramemsu DIR STORE` prints what `store.rs` does.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use serde_json::{Map, json};
use tiramemsu::{
    Backend, ConstraintBudget, DatalogOptions, DatalogProgram, Db, Durability, OpenOptions, TimeRef, TxDatalog,
    TxOptions, Valid, Value, View,
};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const DAY: i64 = 86_400_000;
const START: i64 = 1_577_836_800_000; // 2020-01-01
const AT: i64 = 1_704_067_200_000; // 2024-01-01
const CHUNK: usize = 100_000;

const REPORTS: &str = "reports(P, B) :- v:manager(P, B).
    reports(P, C) :- reports(P, B), v:manager(B, C).";
const JOB_CONSTRAINTS: &str = "constraint one_job error :- v:job(P, A), v:job(P, B), A != B.
    constraint known_company error :- v:job(P, C), not v:company(C, _).";

type Figures = Map<String, serde_json::Value>;

fn name(text: &str) -> Value {
    Value::iri(format!("urn:tiramemsu:v:{text}"))
}

fn millis_since(start: Instant) -> f64 {
    (start.elapsed().as_secs_f64() * 1e7).round() / 1e4
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Median milliseconds of up to `runs` calls; none starts after 20 seconds, or after 3 once there are five.
fn timed(runs: usize, mut call: impl FnMut(usize) -> Fallible<()>) -> Fallible<f64> {
    let (began, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < runs && began.elapsed().as_secs() < if samples.len() < 5 { 20 } else { 3 } {
        let start = Instant::now();
        call(samples.len())?;
        samples.push(millis_since(start));
    }
    Ok(median(samples))
}

fn open(store: &Path) -> Fallible<Db> {
    let options = OpenOptions {
        backend: Backend::from_name("redb").ok_or("no redb")?,
        durability: Durability::Immediate,
        // The default of 50 ms also applies to the first, full check, and refuses it.
        constraint_budget: ConstraintBudget { timeout_ms: 120_000, ..Default::default() },
        ..Default::default()
    };
    Ok(Db::open(store, options)?)
}

/// The number of rows in a goal's answer.
fn ask(view: View<'_>, rules: &str, goal: &str) -> Fallible<usize> {
    let options = DatalogOptions { require_complete: true, ..Default::default() };
    Ok(view.datalog(&DatalogProgram::Text(rules.into()), Some(goal), &options)?.rows.len())
}

fn job_of(view: View<'_>, person: usize) -> Fallible<usize> {
    ask(view.valid_at(AT), "", &format!("v:job(v:p{person}, C)"))
}

fn bosses_of(view: View<'_>, person: usize) -> Fallible<usize> {
    ask(view, REPORTS, &format!("reports(v:p{person}, B)"))
}

/// One triple per CSV row; a unary relation gets the object `true`.
fn load(dir: &Path, store: &Path, out: &mut Figures) -> Fallible<()> {
    let start = Instant::now();
    let db = open(store)?;
    let mut import = db.bulk_import()?;
    let mut files = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Fallible<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|ext| ext == "csv"));
    files.sort();
    for file in files {
        let relation = name(&file.file_stem().unwrap_or_default().to_string_lossy());
        let text = fs::read_to_string(&file)?;
        let lines: Vec<&str> = text.lines().collect();
        let time_columns = if lines[0].ends_with("valid_to") { 2 } else { 0 };
        for chunk in lines[1..].chunks(CHUNK) {
            import.chunk(|tx| {
                for line in chunk {
                    let cells: Vec<&str> = line.split(',').collect();
                    let (args, times) = cells.split_at(cells.len() - time_columns);
                    let bound = |at: usize| times.get(at).and_then(|cell| cell.parse().ok());
                    let object = match args.get(1) {
                        None => Value::Bool(true),
                        Some(cell) if cell.contains('@') => Value::str(*cell),
                        Some(cell) => cell.parse().map_or_else(|_| name(cell), Value::Int),
                    };
                    // `assert` drops a row that overlaps an equal triple; `create` keeps every row.
                    tx.create(name(args[0]), relation.clone(), object, Valid { from: bound(0), to: bound(1) })?;
                }
                Ok(())
            })?;
        }
    }
    import.finish();
    drop(db);
    out.insert("load_ms".into(), json!(millis_since(start)));
    out.insert("file_bytes".into(), json!(fs::metadata(store)?.len()));
    Ok(())
}

fn read(dir: &Path, store: &Path, out: &mut Figures) -> Fallible<()> {
    let fresh = (0..7).map(|_| {
        let child = Command::new(env::current_exe()?).arg("--first").arg(store).output()?;
        Ok(String::from_utf8(child.stdout)?.trim().parse()?)
    });
    out.insert("open_first_ms".into(), json!(median(fresh.collect::<Fallible<_>>()?)));

    let people = fs::read_to_string(dir.join("email.csv"))?.lines().count() - 1;
    let spread = |run: usize| (run + 1) * 7919 % people;
    let db = open(store)?;
    let loaded = db.last_t()?;
    out.insert("point_rows".into(), json!(job_of(db.now(), 123)?));
    out.insert("reports_rows".into(), json!(bosses_of(db.now(), 123)?));
    out.insert("point_ms".into(), json!(timed(1000, |_| job_of(db.now(), 123).map(drop))?));
    out.insert("point_spread_ms".into(), json!(timed(1000, |run| job_of(db.now(), spread(run)).map(drop))?));
    out.insert("reports_ms".into(), json!(timed(1000, |_| bosses_of(db.now(), 123).map(drop))?));
    out.insert("reports_spread_ms".into(), json!(timed(1000, |run| bosses_of(db.now(), spread(run)).map(drop))?));
    let under = || ask(db.now(), REPORTS, "reports(P, v:p123)");
    out.insert("under_rows".into(), json!(under()?));
    out.insert("under_ms".into(), json!(timed(9, |_| under().map(drop))?));

    for round in 0..100 {
        db.transact(TxOptions::default(), |tx| {
            let boss = format!("p{}", round % 20);
            for (relation, object, valid) in [("job", "c0", Valid::from(START)), ("manager", &boss, Valid::ALWAYS)] {
                let (s, p) = (tx.encode(name("p123"))?, tx.encode(name(relation))?);
                tx.retract_matching(Some(s), Some(p), None)?;
                tx.assert(s, p, name(object), valid)?;
            }
            Ok(())
        })?;
    }
    let then = || db.as_of(TimeRef::Tx(loaded));
    out.insert("asof_reports_rows".into(), json!(bosses_of(then(), 123)?));
    out.insert("asof_point_ms".into(), json!(timed(1000, |_| job_of(then(), 123).map(drop))?));
    out.insert("asof_reports_ms".into(), json!(timed(1000, |_| bosses_of(then(), 123).map(drop))?));
    Ok(())
}

fn enforce(db: &Db, program: &str, text: &str) -> tiramemsu::Result<()> {
    db.transact(TxOptions::default(), |tx| {
        tx.store_program(name(program), text)?;
        tx.enforce(name(program), true).map(drop)
    })
    .map(drop)
}

fn add(db: &Db, relation: &str, pairs: impl Iterator<Item = (String, String)>, valid: Valid) -> Fallible<()> {
    db.transact(TxOptions::default(), |tx| {
        for (subject, object) in pairs {
            tx.assert(name(&subject), name(relation), name(&object), valid)?;
        }
        Ok(())
    })?;
    Ok(())
}

fn commit(dir: &Path, db: &Db, out: &mut Figures) -> Fallible<()> {
    let people = fs::read_to_string(dir.join("email.csv"))?.lines().count() - 1;
    let mut serial = 0;
    // Each statement is a one-day job in the 2000s for an existing person, so none is refused.
    let mut hire = |size: usize| {
        serial += 1;
        let pairs = (0..size).map(|at| (format!("p{}", (serial * 100 + at) * 7919 % people), format!("c{}", at % 20)));
        let from = START - (2000 + serial as i64) * DAY;
        add(db, "job", pairs, Valid::between(from, from + DAY))
    };
    out.insert("commit1_ms".into(), json!(timed(101, |_| hire(1))?));
    out.insert("commit100_ms".into(), json!(timed(31, |_| hire(100))?));
    let start = Instant::now();
    enforce(db, "jobs", JOB_CONSTRAINTS)?;
    out.insert("add_constraints_ms".into(), json!(millis_since(start)));
    out.insert("checked_commit1_ms".into(), json!(timed(101, |_| hire(1))?));
    out.insert("checked_commit100_ms".into(), json!(timed(31, |_| hire(100))?));
    Ok(())
}

fn main() -> Fallible<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [dir, store] = &args[..] else { return Err("usage: tiramemsu DIR STORE".into()) };
    let store = Path::new(store);
    if dir == "--first" {
        let start = Instant::now();
        let db = open(store)?;
        job_of(db.now(), 123)?;
        println!("{}", millis_since(start));
        return Ok(());
    }
    let (dir, mut out) = (Path::new(dir), Figures::new());
    load(dir, store, &mut out)?;
    read(dir, store, &mut out)?;
    commit(dir, &open(store)?, &mut out)?;
    println!("{}", serde_json::Value::Object(out));
    Ok(())
}
