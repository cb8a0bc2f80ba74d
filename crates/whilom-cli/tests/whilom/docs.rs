//! Runs the examples in the README and in `docs/`.
//!
//! A `prolog` block that an `output` block follows is run and must print that; one alone must parse. In a `console`
//! block, each `$` line runs in a shell and must print what follows it, where `…` stands for any text.

use std::ops::Range;
use std::path::Path;
use std::process::Command;

use crate::{Folder, WHILOM, files_in, is_blessing, repository};

/// A console block may show other commands, such as `cargo`, which are not run.
const RUN: [&str; 4] = ["whilom ", "cat ", "echo ", "printf "];

/// A fenced block, and the lines of the page that are inside it.
struct Block<'a> {
    language: &'a str,
    lines: Range<usize>,
}

struct Example {
    script: Option<String>,
    command: String,
    /// The lines of the page that hold its output, or `None` if it need only succeed.
    expected: Option<Range<usize>>,
    line: usize,
}

#[test]
fn every_example_in_the_docs_prints_what_it_shows() {
    let mut pages = files_in(&repository().join("docs"), "md");
    pages.extend(Some(repository().join("README.md")).filter(|readme| readme.exists()));
    let (counts, faults): (Vec<_>, Vec<_>) = pages.iter().map(|page| check_page(page)).unzip();
    assert!(faults.concat().is_empty(), "{}", faults.concat().join("\n"));
    assert!(counts.iter().sum::<usize>() > 10);
}

/// How many examples a page has, and what is wrong with them.
fn check_page(page: &Path) -> (usize, Vec<String>) {
    let (text, folder) = (std::fs::read_to_string(page).unwrap(), Folder::new());
    copy_folder(&repository().join("examples"), &folder.path("examples"));
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (examples, mut faults, mut blessed, mut copied) = (examples(&lines), Vec::new(), String::new(), 0);
    for example in &examples {
        example.script.iter().for_each(|script| folder.write("script.dl", script));
        let (has_succeeded, printed) = shell(&folder, &example.command);
        match example.expected.clone() {
            None if has_succeeded => {}
            Some(expected) if fits(&lines[expected.clone()].concat(), &printed) => {}
            Some(expected) if is_blessing(page) => {
                blessed += &(lines[copied..expected.start].concat() + &printed);
                copied = expected.end;
            }
            _ => faults.push(format!(
                "{}:{}: `{}` printed\n{printed}",
                page.display(),
                example.line + 1,
                example.command
            )),
        }
    }
    if copied > 0 {
        std::fs::write(page, blessed + &lines[copied..].concat()).unwrap();
    }
    (examples.len(), faults)
}

fn blocks<'a>(lines: &[&'a str]) -> Vec<Block<'a>> {
    let fences: Vec<_> = (0..lines.len()).filter(|&at| lines[at].starts_with("```")).collect();
    fences
        .chunks_exact(2)
        .map(|pair| Block { language: lines[pair[0]][3..].trim(), lines: pair[0] + 1..pair[1] })
        .collect()
}

fn examples(lines: &[&str]) -> Vec<Example> {
    let (blocks, mut examples) = (blocks(lines), Vec::new());
    for (at, block) in blocks.iter().enumerate() {
        if block.language == "console" {
            examples.extend(commands(lines, block.lines.clone()));
        } else if block.language == "prolog" {
            let is_next = |next: &&Block| lines[block.lines.end + 1..next.lines.start - 1].concat().trim().is_empty();
            let output = blocks.get(at + 1).filter(is_next).filter(|next| next.language == "output");
            examples.push(Example {
                script: Some(lines[block.lines.clone()].concat()),
                command: format!("whilom {} script.dl", if output.is_some() { "run" } else { "fmt" }),
                expected: output.map(|output| output.lines.clone()),
                line: block.lines.start,
            });
        }
    }
    examples
}

/// A command goes on while a quote is open or its line ends in a backslash.
fn commands(lines: &[&str], block: Range<usize>) -> Vec<Example> {
    let starts: Vec<_> = block.clone().filter(|&at| lines[at].starts_with("$ ")).chain([block.end]).collect();
    let command = |pair: &[usize]| {
        let up_to = |end: usize| lines[pair[0]..end].concat()[2..].trim_end().to_owned();
        let end = (pair[0] + 1..pair[1]).find(|&end| shlex::split(&up_to(end)).is_some()).unwrap_or(pair[1]);
        Example { script: None, command: up_to(end), expected: Some(end..pair[1]), line: pair[0] }
    };
    starts
        .windows(2)
        .map(command)
        .filter(|example| RUN.iter().any(|start| example.command.starts_with(start)))
        .collect()
}

fn shell(folder: &Folder, command: &str) -> (bool, String) {
    let binaries = Path::new(WHILOM).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("exec 2>&1\n{command}")).current_dir(folder.path(""));
    let output = shell.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap())).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

fn fits(expected: &str, printed: &str) -> bool {
    let Some((first, rest)) = expected.split_once('…') else { return expected == printed };
    let (middle, last) = rest.rsplit_once('…').unwrap_or(("", rest));
    let between = printed.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    between.and_then(|text| middle.split('…').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

#[test]
fn an_ellipsis_stands_for_any_text() {
    assert!(fits("a…c…e\n", "abcde\n") && fits("…", "") && fits("a", "a"));
    assert!(!fits("a…c…e\n", "abde\n") && !fits("ab…bc", "abc") && !fits("a", "ab"));
}
