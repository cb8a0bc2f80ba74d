//! Times queries on an open store for `benches/cypher.py`, which takes turns between this and its peer.
//!
//! Each line of its input is `["cypher" or "datalog", text, {parameters}]`. It answers `[seconds, rows, first value]`.

use std::time::Instant;

use serde_json::json;
use whilom::{Database, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> whilom::Result<()> {
    let Some(path) = std::env::args().nth(1).filter(|path| !path.starts_with('-')) else { return Ok(()) };
    let database = Database::open(path)?;
    for line in std::io::stdin().lines() {
        let (language, text, params): (String, String, std::collections::BTreeMap<String, i64>) =
            serde_json::from_str(&line.expect("a line of text")).expect("a language, a text and parameters");
        let options = params.iter().fold(Options::new(), |options, (name, value)| options.param(name, *value));
        let ask = if language == "cypher" { whilom_cypher::query } else { Database::query_with };
        let start = Instant::now();
        let rows = Vec::from_iter(ask(&database, &text, &options)?.rows().map(whilom::Row::values));
        println!("{}", json!([start.elapsed().as_secs_f64(), rows.len(), rows.first().and_then(|row| row.first())]));
    }
    Ok(())
}
