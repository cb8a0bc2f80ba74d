//! One test for each scenario of `specs/`, which bears its name.
//!
//! Most are transcripts in `tests/scenarios/`; those that need more than a transcript can say are in `specs/coded.rs`.

mod specs {
    pub mod coded;
    pub mod host;
    pub mod lookup;
    pub mod meaning;
    pub mod proof;
    pub mod ranges;
    pub mod render;
    pub mod requests;
    pub mod session;
    pub mod sparql;
    pub mod transcript;
}

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use specs::{coded, lookup, meaning, ranges, requests, sparql, transcript};
use whilom::Backend;

/// Each file backend, and memory with demand off.
const MODES: [(Option<Backend>, bool); 3] = [(Some(Backend::Redb), true), (Some(Backend::Sqlite), true), (None, false)];

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut trials = Vec::new();
    for (capability, text) in texts(&root.join("scenarios"), "") {
        for (name, steps) in transcript::parse(&text) {
            trials.push(Trial::test(test_name(&capability, &name), move || Ok(transcript::check(&steps, &MODES)?)));
        }
    }
    for (capability, name, test) in [
        coded::SCENARIOS,
        lookup::SCENARIOS,
        meaning::SCENARIOS,
        ranges::SCENARIOS,
        requests::SCENARIOS,
        sparql::SCENARIOS,
    ]
    .concat()
    {
        trials.push(Trial::test(test_name(capability, name), move || coded::on_each_backend(test)));
    }
    let (specs, tests) =
        (texts(&root.join("../specs"), "spec.md"), trials.iter().map(|t| t.name().to_owned()).collect());
    trials.push(Trial::test("each_scenario_has_one_test", move || each_scenario_has_one_test(&specs, tests)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// The stem of each entry of a folder, with its text, or that of the file `inner` in it.
fn texts(folder: &Path, inner: &str) -> Vec<(String, String)> {
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        let file = if inner.is_empty() { path.clone() } else { path.join(inner) };
        (path.file_stem().unwrap().to_string_lossy().into_owned(), std::fs::read_to_string(file).unwrap())
    };
    let mut texts: Vec<_> = std::fs::read_dir(folder).unwrap().map(read).collect();
    texts.sort();
    texts
}

fn test_name(capability: &str, scenario: &str) -> String {
    format!("{capability}::{}", scenario.to_lowercase().replace('\'', "").replace([' ', '-'], "_"))
}

fn each_scenario_has_one_test(specs: &[(String, String)], mut tests: Vec<String>) -> Result<(), Failed> {
    let mut faults = Vec::new();
    for (capability, text) in specs {
        for (name, body) in text.split("#### Scenario: ").skip(1).filter_map(|part| part.split_once('\n')) {
            match tests.iter().position(|test| *test == test_name(capability, name)) {
                Some(position) => drop(tests.swap_remove(position)),
                None => faults.push(format!("{capability}: `{name}` has no test")),
            }
            if !(body.contains("**WHEN**") && body.contains("**THEN**")) {
                faults.push(format!("{capability}: `{name}` lacks a WHEN or a THEN"));
            }
        }
    }
    faults.extend(tests.iter().map(|test| format!("{test} has no scenario of its own")));
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}
