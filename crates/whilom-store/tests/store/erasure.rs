//! An erasure that cannot wipe the file at once.

use std::fs;
use std::path::Path;
use std::time::Duration;

use whilom_core::{ErrorCode, Guard, Time};
use whilom_store::{Record, Store, Transaction};

use crate::{commit, on_files, put, tuples};

const SECRET: &str = "Zq7Xv9Kw2Jy";

fn has_secret(path: &Path) -> bool {
    // Another process reads them, as closing a file here would cancel SQLite's locks on it.
    let files = fs::read_dir(path.parent().unwrap()).unwrap().map(|file| file.unwrap().path());
    std::process::Command::new("grep").args(["-qaF", SECRET]).args(files).status().unwrap().success()
}

#[test]
fn a_reader_that_comes_during_an_erasure_leaves_the_wipe_to_the_next_open() {
    on_files(|path, backend| {
        let (store, guard, mut late) = (Store::create(path, backend).unwrap(), Guard::default(), None);
        commit(&store, |writer| put(writer, "p", &[SECRET.into()])).unwrap();
        let erased = store.rewrite(Duration::from_millis(20), &guard, |view, replay| {
            late = Some(Store::open(path)?.snapshot()?);
            view.history(&guard, &mut |record| match record {
                Record::Version { .. } => Ok(()),
                other => replay.apply(other),
            })?;
            let first = view.log(1..=1, &guard)?.remove(0);
            replay.apply(Record::Transaction(Transaction { tx: 2, time: Time(1), is_erasure: true, ..first }))
        });
        let error = erased.unwrap_err();
        assert!(error.code == ErrorCode::Busy && error.message.contains("transaction 2 has erased"), "{error}");
        assert_eq!(commit(&store, |writer| put(writer, "q", &[])).unwrap(), 3);
        assert!(Store::open(path).unwrap().snapshot().unwrap().needs_wipe() && has_secret(path));
        assert_eq!(tuples(&late.take().unwrap(), "p", 1).unwrap().len(), 1);
        assert!(!Store::open(path).unwrap().snapshot().unwrap().needs_wipe() && !has_secret(path));
        assert_eq!(store.check(&guard).unwrap().1.statements, 1);
    });
}
