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
