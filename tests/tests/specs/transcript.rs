//! Scenarios as data.
//!
//! `== Name` opens a scenario. `$ verb [options]: text` is a step, whose text goes on over indented lines. The lines
//! after it are what it must print, where `…` matches any text. A step with `--quiet` need only succeed.

use whilom::Backend;

use super::session::Session;

pub struct Step {
    pub command: String,
    pub text: String,
    expected: Vec<String>,
}

/// Each scenario's name and steps.
pub fn parse(transcripts: &str) -> Vec<(String, Vec<Step>)> {
    let mut scenarios: Vec<(String, Vec<Step>)> = Vec::new();
    for line in transcripts.lines().filter(|line| !line.is_empty()) {
        if let Some(name) = line.strip_prefix("== ") {
            scenarios.push((name.to_owned(), Vec::new()));
            continue;
        }
        let steps = &mut scenarios.last_mut().expect("a transcript opens with `== Name`").1;
        if let Some(line) = line.strip_prefix("$ ") {
            let (command, text) = line.split_once(": ").unwrap_or((line.trim_end_matches(':'), ""));
            steps.push(Step { command: command.to_owned(), text: text.to_owned(), expected: Vec::new() });
            continue;
        }
        let step = steps.last_mut().expect("a scenario opens with a step");
        match line.strip_prefix("  ") {
            Some(more) => step.text += &format!("\n{more}"),
            None => step.expected.push(line.to_owned()),
        }
    }
    scenarios
}

/// Plays the steps on each backend, with demand on or off, against the one expected output. `None` is memory.
pub fn check(steps: &[Step], modes: &[(Option<Backend>, bool)]) -> Result<(), String> {
    for &(backend, demand) in modes {
        let mut session = Session::new(backend, demand);
        for step in steps {
            let printed = session.play(step);
            let same_count = printed.len() == step.expected.len();
            if !(same_count && step.expected.iter().zip(&printed).all(|(pattern, line)| matches(pattern, line))) {
                let (expected, printed) = (step.expected.join("\n"), printed.join("\n"));
                let Step { command, text, .. } = step;
                let mode = format!("on {backend:?} with demand {demand}");
                return Err(format!("{mode}: $ {command}: {text}\nexpected:\n{expected}\nprinted:\n{printed}"));
            }
        }
    }
    Ok(())
}

fn matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == line };
    let Some(line) = line.strip_prefix(start) else { return false };
    (0..=line.len()).any(|skipped| line.get(skipped..).is_some_and(|line| matches(rest, line)))
}
