//! The Rust side of `benches/python.py`: `bulk STORE ROWS` prints the seconds to load its rows, and to read them back.

use std::hint::black_box;
use std::time::Instant;

use whilom::{Backend, Database, Options, Records, Time, Value};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const START: i64 = 1_577_836_800_000;
const DAY: i64 = 86_400_000;

/// The same row as the benchmark's `job`.
fn job(row: i64) -> [Value; 4] {
    let from = START + row * 7919 % 1500 * DAY;
    let (person, company) = (format!("p{}", row / 4), format!("c{}", row * 31 % 2000));
    [person.into(), company.into(), Time(from).into(), Time(from + 90 * DAY).into()]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, store, rows] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("give STORE and ROWS".into()) };
    let rows: Vec<_> = (0..rows.parse()?).map(job).collect();
    // Python's process has touched its memory before it is timed, so this one does too.
    round(&format!("{store}.warm"), &rows)?;
    let (load, read) = round(store, &rows)?;
    println!("{load} {read}");
    Ok(())
}

fn round(store: &str, rows: &[[Value; 4]]) -> whilom::Result<(f64, f64)> {
    let database = Database::create(store, Backend::Redb)?;
    let start = Instant::now();
    let mut records = Records::named(["person", "company", "valid_from", "valid_to"]);
    for row in rows {
        row.iter().enumerate().try_for_each(|(column, value)| records.push(column, value))?;
    }
    database.load("job", records)?;
    let load = start.elapsed().as_secs_f64();

    let start = Instant::now();
    for row in &database.query_with("job(P, C)", &Options::new().ever())? {
        black_box((row.values(), row.intervals()));
    }
    Ok((load, start.elapsed().as_secs_f64()))
}
