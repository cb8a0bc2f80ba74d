//! Runs the read-only scenarios of the openCypher TCK, and prints their counts. It fails if any answer is wrong.
//!
//! `cargo run --example tck -- path/to/openCypher/tck [--all]`, where `--all` also lists what is refused.

mod expected;
mod graph;
mod scenario;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use whilom::{Answer, Options};

use self::expected::Expected;
use self::graph::Graph;
use self::scenario::{Outcome, Scenario};

enum Verdict {
    Passed,
    /// Whilom gave an error where the scenario has rows.
    Refused(String),
    /// The mapping cannot hold its graph or its parameters, or it needs a procedure of its own.
    NotLoaded(String),
    Wrong(String),
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let Some(folder) = arguments.first().map(Path::new) else {
        eprintln!("give the TCK's folder, which holds `features` and `graphs`");
        return ExitCode::FAILURE;
    };
    let mut counts: BTreeMap<(String, bool), [usize; 4]> = BTreeMap::new();
    for scenario in scenario::read_all(folder).iter().filter(|scenario| !scenario.writes()) {
        let (column, note) = match run(scenario) {
            Verdict::Passed => (0, None),
            Verdict::Refused(why) => (1, Some(("refused", why))),
            Verdict::NotLoaded(why) => (2, Some(("not loaded", why))),
            Verdict::Wrong(why) => (3, Some(("WRONG", why))),
        };
        counts.entry((scenario.group.clone(), scenario.outcome.is_none())).or_default()[column] += 1;
        if let Some((verdict, why)) = note.filter(|_| column == 3 || arguments.iter().any(|own| own == "--all")) {
            println!("{verdict}: {}: {why} <= {}", scenario.name, scenario.query.replace('\n', " "));
        }
    }
    println!("| Folder | Expects | Scenarios | Pass | Refused | Not loaded | Wrong |");
    for ((group, fails), own @ [passed, refused, not_loaded, wrong]) in &counts {
        let (expects, all) = (if *fails { "an error" } else { "rows" }, own.iter().sum::<usize>());
        println!("| `{group}` | {expects} | {all} | {passed} | {refused} | {not_loaded} | {wrong} |");
    }
    if counts.is_empty() || counts.values().any(|own| own[3] > 0) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn run(scenario: &Scenario) -> Verdict {
    if scenario.needs_procedure {
        return Verdict::NotLoaded("it defines a procedure".into());
    }
    let load = || {
        let (mut graph, mut options) = (Graph::default(), Options::new().timeout(Duration::from_secs(60)));
        scenario.set_up.iter().try_for_each(|text| graph.create(text))?;
        for (name, text) in &scenario.parameters {
            options = options.param(name, graph.evaluate(text, &BTreeMap::new())?);
        }
        Ok((graph.store()?, graph, options))
    };
    let (database, graph, options) = match load() {
        Ok(loaded) => loaded,
        Err(why) => return Verdict::NotLoaded(why),
    };
    match (whilom_cypher::query(&database, &scenario.query, &options), &scenario.outcome) {
        (Err(_), None) => Verdict::Passed,
        (Err(error), Some(_)) => Verdict::Refused(error.message.clone()),
        (Ok(answer), Some(outcome)) if agrees(&answer, outcome, &graph) => Verdict::Passed,
        (Ok(answer), outcome) => {
            let rows = Vec::from_iter(
                answer.rows().take(12).map(|row| Vec::from_iter(row.cells().map(|cell| cell.to_string()))),
            );
            let wanted = outcome.as_ref().map_or("an error".into(), |outcome| format!("{:?}", outcome.table));
            Verdict::Wrong(format!("{:?} {rows:?} for {wanted}", answer.columns))
        }
    }
}

fn agrees(answer: &Answer, outcome: &Outcome, graph: &Graph) -> bool {
    let Some((header, rows)) = outcome.table.split_first() else { return answer.is_empty() };
    let position = |name: &String| answer.columns.iter().position(|column| **column == **name);
    let Some(columns) = Option::<Vec<_>>::from_iter(header.iter().map(position)) else { return false };
    let rows = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| Expected::read(cell)))));
    let is_same = |wanted: &Vec<Expected>, row: &whilom::Row| {
        wanted
            .iter()
            .zip(&columns)
            .all(|(wanted, column)| wanted.fits(&row.cell(*column), graph, outcome.lists_are_ordered))
    };
    columns.len() == answer.columns.len()
        && expected::pair_off(&rows, &Vec::from_iter(answer), outcome.is_ordered, is_same)
}
