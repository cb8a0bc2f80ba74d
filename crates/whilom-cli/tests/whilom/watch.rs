//! `watch`, beside another process that writes.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::{Folder, Json, WHILOM};

#[test]
fn a_watch_prints_each_commit_of_another_process_as_it_comes() {
    for backend in ["redb", "sqlite"] {
        let folder = Folder::new();
        folder.run(0, &format!("init db --backend {backend}"));
        folder.run(0, "exec db -e 'n(0).'");
        let mut command = Command::new(WHILOM);
        command
            .arg("watch")
            .arg(folder.path("db"))
            .args("n(X) --since 1 --until 4 --format json --timeout 2min".split(' '));
        let mut watch = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
        for tx in 2..=4 {
            folder.run(0, &format!("exec db -e 'n({tx}).'"));
            let diff: Json = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            assert_eq!([&diff["until"], &diff["added"][0]["values"][0]], [tx, tx]);
        }
        assert!(lines.next().is_none() && watch.wait().unwrap().success());
    }
}

#[cfg(unix)]
#[test]
fn a_watch_of_a_store_that_is_replaced_fails() {
    for backend in ["redb", "sqlite"] {
        let folder = Folder::new();
        for command in [&*format!("init db --backend {backend}"), "exec db -e 'n(0).'", "backup db other"] {
            folder.run(0, command);
        }
        let mut command = Command::new(WHILOM);
        command.arg("watch").arg(folder.path("db")).args("n(X) --since 0 --format json --timeout 30s".split(' '));
        let mut watch = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
        assert!(lines.next().unwrap().unwrap().contains("added"));
        std::fs::rename(folder.path("other"), folder.path("db")).unwrap();
        assert!(lines.next().unwrap().unwrap().contains("moved, replaced or deleted"));
        assert_eq!(watch.wait().unwrap().code(), Some(1));
    }
}
