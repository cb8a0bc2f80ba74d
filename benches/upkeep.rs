//! Times the upkeep of beliefs under single inserts and deletes, in a store in memory, and prints one JSON object.
//!
//! `upkeep DIR UPDATES` loads the folder's files, stores its program.dl, and commits the first so many lines of its
//! updates.txt, such as `+,edge,1,2` and `-,edge,3,4`.
//!
//! - `steps` has the milliseconds, the beliefs gained and the beliefs lost, of the load and then of each update.
//! - `status` is Linux's account of the process after the last update, which has its peak memory.
//! - `checksum` is the sum of the whole numbers in the goal's answer at the end.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value as Json, json};
use whilom::{Database, Fact, Report, Result, Transaction, Value};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn step(commit: impl FnOnce() -> Result<Report>) -> Result<Json> {
    let start = Instant::now();
    let report = commit()?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    let (gained, lost) = report.beliefs.map_or((0, 0), |beliefs| (beliefs.gained, beliefs.lost));
    Ok(json!([milliseconds, gained, lost]))
}

fn update(db: &Database, line: &str) -> Result<Json> {
    let [sign, relation, cells @ ..] = &Vec::from_iter(line.split(','))[..] else { panic!("not an update: {line}") };
    step(|| {
        let fact = Fact::new(relation, cells.iter().map(|&cell| cell.parse().map_or_else(|_| cell.into(), Value::Int)));
        let mut writes = Transaction::new();
        if *sign == "+" {
            writes.assert(fact);
        } else {
            writes.retract(fact);
        }
        db.commit(&writes)
    })
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    let [folder, updates] = &arguments[..] else {
        eprintln!("usage: upkeep DIR UPDATES");
        return Ok(());
    };
    let read = |name: &str| std::fs::read_to_string(Path::new(folder).join(name)).expect("a folder that run.py wrote");
    let (program, lines) = (read("program.dl"), read("updates.txt"));
    let (rules, goal) = program.split_once("?-").expect("a program with a goal");
    let mut files = Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "csv"));
    files.sort();

    let db = Database::memory();
    let mut steps = vec![step(|| db.import(&files).and_then(|_| db.define("kept", rules)))?];
    for line in lines.lines().take(updates.parse().expect("a number of updates")) {
        steps.push(update(&db, line)?);
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let answer = db.query(goal)?;
    let whole = |value| if let Value::Int(number) = value { number } else { 0 };
    let checksum: i64 = (&answer).into_iter().flat_map(|row| row.values()).map(whole).sum();
    println!("{}", json!({"steps": steps, "checksum": checksum, "status": status}));
    Ok(())
}
