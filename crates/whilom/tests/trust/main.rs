//! What a store promises under crashes, full disks and erasure, through the public API and on both backends.
//!
//! `docs/guarantees.md` names the variables that make the long runs.
#![cfg(unix)]

mod copies;
mod crashes;
mod erasure;
mod fixtures;
mod history;
mod retries;
mod workload;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use whilom::{Backend, Database, Options};

const BACKENDS: [Backend; 2] = [Backend::Redb, Backend::Sqlite];

/// Runs a test with a new store alone in its folder, once for each backend.
fn on_files(test: impl Fn(Database, &Path)) {
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        println!("{backend:?}");
        test(Database::create(&path, backend).unwrap(), &path);
    }
}

fn dump_of(db: &Database) -> String {
    let mut dump = Vec::new();
    db.dump(&mut dump, &Options::new()).unwrap();
    String::from_utf8(dump).unwrap()
}

fn names_beside(path: &Path) -> Vec<String> {
    let names = path.parent().unwrap().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Another process, which plays a role on a store until it is dropped.
struct Process {
    child: Child,
    lines: Box<dyn Iterator<Item = String> + Send>,
}

impl Process {
    fn start(path: &Path, role: &str) -> Self {
        Self::start_after(":", path, role)
    }

    /// Starts it after a line for the shell.
    fn start_after(line: &str, path: &Path, role: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{line}; exec \"$0\" --exact play_role --ignored --nocapture")]);
        Self::spawn(command.arg(std::env::current_exe().unwrap()), path, role)
    }

    fn spawn(command: &mut Command, path: &Path, role: &str) -> Self {
        command.env("WHILOM_ROLE", role).env("WHILOM_STORE", path);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        // The test harness prints too, and a kill may cut a line short.
        let said = |line: String| Some(line.split_once('<')?.1.split_once('>')?.0.to_owned());
        Self { child, lines: Box::new(lines.filter_map(said)) }
    }

    /// What it says next.
    fn hear(&mut self) -> String {
        self.lines.next().expect("the process has ended")
    }

    /// Kills it, and returns what it had still said.
    fn kill(mut self) -> Vec<String> {
        self.child.kill().unwrap();
        self.lines.by_ref().collect()
    }

    /// Waits for it to end well, and returns what it had still said.
    fn finish(mut self) -> Vec<String> {
        drop(self.child.stdin.take());
        let said = self.lines.by_ref().collect();
        assert!(self.child.wait().unwrap().success());
        said
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn say(words: impl std::fmt::Display) {
    println!("<{words}>");
}

#[test]
#[ignore = "the other tests run it as a process"]
fn play_role() {
    let (Ok(role), Ok(path)) = (std::env::var("WHILOM_ROLE"), std::env::var("WHILOM_STORE")) else { return };
    let (words, path): (Vec<_>, _) = (role.split(' ').collect(), Path::new(&path));
    let number = |at: usize| words[at].parse().unwrap();
    say("ready");
    match words[0] {
        "write" => crashes::write_until_killed(path, number(1)),
        "fill" => crashes::write_until_full(path),
        "share" => crashes::share(path, number(1), number(2)),
        "erase" => erasure::erase(path),
        "restore" => drop(Database::restore(path, Backend::Sqlite, std::io::stdin().lock(), &Options::new())),
        "open" => fixtures::open(path),
        "serve" => erasure::serve(path),
        _ => panic!("no such role: {role}"),
    }
}
