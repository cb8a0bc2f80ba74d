//! Reads the TCK's feature files, which use a small part of Gherkin.

use std::fs;
use std::path::{Path, PathBuf};

use open_cypher::{Keyword, TokenKind};

/// A scenario, or one example of an outline.
#[derive(Default)]
pub struct Scenario {
    /// `clauses`, `useCases` or `expressions`.
    pub group: String,
    pub name: String,
    pub set_up: Vec<String>,
    pub parameters: Vec<(String, String)>,
    pub needs_procedure: bool,
    pub query: String,
    /// `None` if the query must fail.
    pub outcome: Option<Outcome>,
}

pub struct Outcome {
    /// The header and the rows. It is empty if the scenario only says that there are no rows.
    pub table: Vec<Vec<String>>,
    pub is_ordered: bool,
    pub lists_are_ordered: bool,
}

impl Scenario {
    /// Whether its query has a clause that writes. After a dot, such a word is a key.
    pub fn writes(&self) -> bool {
        use Keyword::*;
        let tokens = open_cypher::lex(&self.query).tokens;
        let is_write = |kind| matches!(kind, TokenKind::Keyword(Create | Merge | Delete | Set | Remove));
        tokens
            .iter()
            .enumerate()
            .any(|(at, token)| is_write(token.kind) && (at == 0 || tokens[at - 1].kind != TokenKind::Dot))
    }
}

pub fn read_all(folder: &Path) -> Vec<Scenario> {
    let (features, mut scenarios) = (folder.join("features"), Vec::new());
    for path in files(&features) {
        let name = path.strip_prefix(&features).unwrap().to_string_lossy().replace('\\', "/");
        let text = fs::read_to_string(&path).unwrap();
        let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.starts_with('#')));
        let mut blocks = lines.chunk_by(|_, next| !next.starts_with("Scenario"));
        let background = blocks.next().unwrap_or_default();
        for block in blocks {
            for example in examples(block) {
                let lines = Vec::from_iter(background.iter().copied().chain(example.iter().map(String::as_str)));
                let (group, title) = (name.split('/').next().unwrap().into(), block[0].split_once(": ").unwrap().1);
                scenarios.push(Scenario { group, name: format!("{name} {title}"), ..steps(&lines, folder) });
            }
        }
    }
    scenarios
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    let all = paths.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|own| own == "feature")).collect()
}

/// The lines of a scenario, or those of an outline for each of its examples.
fn examples(block: &[&str]) -> Vec<Vec<String>> {
    let Some(start) = block.iter().position(|line| line.starts_with("Examples")) else {
        return vec![block.iter().map(ToString::to_string).collect()];
    };
    let rows = Vec::from_iter(block[start..].iter().filter(|line| line.starts_with('|')).map(|line| cells(line)));
    let fill = |line: &str, row: &[String]| {
        let escape = |value: &str| {
            if line.starts_with('|') { value.replace('\\', "\\\\").replace('|', "\\|") } else { value.into() }
        };
        rows[0]
            .iter()
            .zip(row)
            .fold(line.to_owned(), |line, (name, value)| line.replace(&format!("<{name}>"), &escape(value)))
    };
    rows[1..].iter().map(|row| block[..start].iter().map(|line| fill(line, row)).collect()).collect()
}

fn cells(line: &str) -> Vec<String> {
    let (mut cells, mut cell, mut characters) = (Vec::new(), String::new(), line.chars().skip(1));
    while let Some(character) = characters.next() {
        match character {
            '|' => cells.push(std::mem::take(&mut cell).trim().to_owned()),
            '\\' => match characters.next() {
                Some(own @ ('|' | '\\')) => cell.push(own),
                other => cell.extend(['\\'].into_iter().chain(other)),
            },
            _ => cell.push(character),
        }
    }
    cells
}

fn steps(lines: &[&str], folder: &Path) -> Scenario {
    let mut scenario = Scenario::default();
    for (at, line) in lines.iter().enumerate() {
        let text = || Vec::from_iter(lines[at + 2..].iter().copied().take_while(|line| *line != "\"\"\"")).join("\n");
        let table =
            || Vec::from_iter(lines[at + 1..].iter().take_while(|line| line.starts_with('|')).map(|line| cells(line)));
        if let Some(name) = line.strip_prefix("Given the ").and_then(|rest| rest.strip_suffix(" graph")) {
            scenario.set_up.push(fs::read_to_string(folder.join(format!("graphs/{name}/{name}.cypher"))).unwrap());
        } else if line.ends_with("having executed:") {
            scenario.set_up.push(text());
        } else if line.ends_with("parameters are:") {
            scenario.parameters.extend(table().into_iter().map(|row| (row[0].clone(), row[1].clone())));
        } else if line.starts_with("And there exists a procedure") {
            scenario.needs_procedure = true;
        } else if let Some(rest) = line.strip_prefix("When executing query:") {
            scenario.query = if rest.is_empty() { text() } else { rest.into() };
        } else if line.starts_with("Then the result should be") {
            let (is_ordered, lists_are_ordered) = (line.contains("in order"), !line.contains("ignoring element order"));
            scenario.outcome = Some(Outcome { table: table(), is_ordered, lists_are_ordered });
        }
    }
    scenario
}
