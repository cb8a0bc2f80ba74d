//! Another process that has a store open, and does as it is told.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use whilom_core::{Guard, Result, Time, Value};
use whilom_store::{Store, Tx};

use crate::{put, tuples};

/// Commits `x(number)`, without waiting long for another writer.
pub fn add(store: &Store, number: i64) -> Result<Tx> {
    let guard = Guard::default();
    let mut writer = store.writer(&|| Time(0), Duration::from_millis(500), &guard)?;
    put(&mut writer, "x", &[number.into()])?;
    writer.commit(b"")
}

/// Asserts that the store at `path` is sound, and that `x` holds just these numbers.
#[track_caller]
pub fn assert_holds(path: &Path, numbers: impl IntoIterator<Item = i64>) {
    let (view, _) = Store::open(path).unwrap().check(&Guard::default()).unwrap();
    assert_eq!(tuples(&view, "x", 1).unwrap(), numbers.into_iter().map(|n| vec![Value::Int(n)]).collect::<Vec<_>>());
}

/// The process, which is killed when this is dropped.
pub struct Peer {
    child: Child,
    replies: Lines<BufReader<ChildStderr>>,
}

impl Peer {
    pub fn open(path: &Path) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "peer::obey", "--ignored", "--nocapture"]).env("PEER_STORE", path);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// A process whose commits stay in SQLite's log, because it holds an earlier snapshot.
    pub fn with_commits_in_log(path: &Path, numbers: impl IntoIterator<Item = i64>) -> Self {
        let mut peer = Self::open(path);
        assert_eq!(peer.ask("hold"), "ok");
        numbers.into_iter().for_each(|number| assert_eq!(peer.ask(number), "ok"));
        peer
    }

    /// Sends one of the orders of [`obey`], and returns `ok` or the code of the error.
    pub fn ask(&mut self, order: impl std::fmt::Display) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{order}").unwrap();
        self.replies.next().unwrap().unwrap()
    }

    /// Lets it close the store and end.
    pub fn close(mut self) {
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
#[ignore = "other tests run it as a process"]
fn obey() {
    let Some(path) = std::env::var_os("PEER_STORE") else { return };
    let (store, mut held) = (Store::open(path.as_ref()).unwrap(), Vec::new());
    for order in std::io::stdin().lines() {
        let outcome = match &*order.unwrap() {
            "hold" => store.snapshot().map(|view| held.push(view)),
            number => add(&store, number.parse().unwrap()).map(drop),
        };
        eprintln!("{}", outcome.map_or_else(|error| format!("{:?}", error.code), |()| "ok".into()));
    }
}
