//! Times a SPARQL query and a goal on one store, for `sparql.py`: `sparql STORE QUERY GOAL`.
//!
//! It prints how many rows each has, and then the median seconds of the query written as TSV, of the query as an answer,
//! and of the goal.

use std::error::Error;
use std::time::{Duration, Instant};

use whilom::{Database, Options};
use whilom_sparql::{Format, Graphs};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Call<'a> = &'a dyn Fn() -> Result<usize, Box<dyn Error>>;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, store, query, goal] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give a store, a query and a goal".into());
    };
    let (db, options) = (Database::open(store)?, Options::new());
    let as_tsv = || {
        let (mut results, mut text) = (whilom_sparql::results(&db, query, &Graphs::default(), &options)?, Vec::new());
        results.write(Format::Tsv, &mut text)?;
        Ok(text.len())
    };
    let calls: [Call; 3] =
        [&as_tsv, &|| Ok(whilom_sparql::query(&db, query, &options)?.len()), &|| Ok(db.query(goal)?.len())];
    print!("{} {}", calls[1]()?, calls[2]()?);
    // They take turns, so that a busy moment falls on all of them.
    let (mut times, start) = ([const { Vec::new() }; 3], Instant::now());
    while times[0].len() < 3 || start.elapsed() < Duration::from_millis(600) {
        for (call, times) in calls.iter().zip(&mut times) {
            let start = Instant::now();
            call()?;
            times.push(start.elapsed());
        }
    }
    for mut times in times {
        times.sort();
        print!(" {}", times[times.len() / 2].as_secs_f64());
    }
    Ok(())
}
