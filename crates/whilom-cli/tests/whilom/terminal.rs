//! Signals and pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use crate::WHILOM;

fn spawn(arguments: &[&str]) -> Child {
    let mut command = Command::new(WHILOM);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = spawn(&["run", "-e", "?- between(1, 200000, X).", "--format", "csv"]);
    let mut first = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut first).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((&*first, output.status.code(), &*output.stderr), ("X,valid_from,valid_to\n", Some(0), &b""[..]));
}

#[test]
fn ctrl_c_cancels_an_import_and_keeps_nothing() {
    let folder = crate::Folder::new();
    let store = folder.path("db");
    let mut child = spawn(&["import", store.to_str().unwrap(), "-", "--relation", "p", "--format", "json"]);
    let (mut input, rows) = (child.stdin.take().unwrap(), "1\n".repeat(100_000));
    // This is more than a pipe holds, so the import has begun once it is written.
    input.write_all(format!("x\n{rows}").as_bytes()).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    while input.write_all(rows.as_bytes()).is_ok() {}
    let mut out = String::new();
    child.stdout.take().unwrap().read_to_string(&mut out).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(out.contains(r#""code": "cancelled""#), "{out}");
    assert_eq!(folder.json(0, "log db")[0]["tx"], 0);
}
