//! One file, and several threads and processes.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use whilom_core::{Cancel, ErrorCode, Guard, Time, Value};
use whilom_store::{Backend, Store};

use crate::{commit, on_files, put, tuples};

/// Commits `tick(N)` and `tock(N)`, where N is one more than the ticks that the writer sees.
fn count_once(store: &Store) -> u64 {
    let write = |writer: &mut whilom_store::Writer| {
        let next = [Value::Int(writer.relation("tick")?.map_or(0, |tick| tick.statements as i64) + 1)];
        put(writer, "tick", &next).and_then(|_| put(writer, "tock", &next))
    };
    commit(store, write).unwrap()
}

/// The latest transaction, having checked that each one is all there.
fn checked_count(store: &Store) -> u64 {
    let view = store.snapshot().unwrap();
    let expected: Vec<_> = (1..=view.tx() as i64).map(|tx| vec![Value::Int(tx)]).collect();
    assert_eq!([tuples(&view, "tick", 1).unwrap(), tuples(&view, "tock", 1).unwrap()], [expected.clone(), expected]);
    view.tx()
}

fn spawn_counter(path: &Path, backend: Backend, commits: usize) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "sharing::counter", "--ignored", "--nocapture"]).env("COUNTER_STORE", path);
    command.env("COUNTER_BACKEND", format!("{backend:?}")).env("COUNTER_COMMITS", commits.to_string());
    command.stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "another test runs it as a process"]
fn counter() {
    let Ok(path) = std::env::var("COUNTER_STORE") else { return };
    let backend = if std::env::var("COUNTER_BACKEND").unwrap() == "Redb" { Backend::Redb } else { Backend::Sqlite };
    let store = Store::open_or_create(path.as_ref(), backend, None).unwrap();
    for _ in 0..std::env::var("COUNTER_COMMITS").unwrap().parse().unwrap() {
        count_once(&store);
    }
}

#[test]
fn processes_and_threads_race_to_create_and_take_turns() {
    on_files(|path, backend| {
        let children: Vec<_> = (0..3).map(|_| spawn_counter(path, backend, 20)).collect();
        let store = Store::open_or_create(path, backend, None).unwrap();
        std::thread::scope(|scope| {
            for store in [store.clone(), store.clone(), Store::open(path).unwrap()] {
                scope.spawn(move || (0..20).for_each(|_| assert!(count_once(&store) <= checked_count(&store))));
            }
        });
        assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
        assert_eq!(checked_count(&store), 120);
    });
}

#[test]
fn a_second_writer_is_busy_or_cancelled_while_readers_go_on() {
    on_files(|path, backend| {
        let (store, guard, wait) = (Store::create(path, backend).unwrap(), Guard::default(), Duration::from_millis(5));
        let early = store.snapshot().unwrap();
        count_once(&store);
        let writer = store.writer(&|| Time(0), wait, &guard).unwrap();
        let (other, cancel) = (Store::open(path).unwrap(), Cancel::default());
        for store in [&store, &other] {
            assert_eq!(store.writer(&|| Time(0), wait, &guard).err().unwrap().code, ErrorCode::Busy);
            assert_eq!(checked_count(store), 1);
        }
        let cancelled = Guard { cancel: Some(cancel.clone()), ..Guard::default() };
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| other.writer(&|| Time(0), Duration::MAX, &cancelled).err().unwrap().code);
            std::thread::sleep(wait);
            cancel.cancel();
            assert_eq!(waiter.join().unwrap(), ErrorCode::Cancelled);
        });
        drop(writer);
        assert_eq!((count_once(&other), count_once(&store)), (2, 3));
        assert_eq!((early.tx(), tuples(&early, "tick", 1).unwrap().len()), (0, 0));
    });
}

#[test]
fn a_busy_reader_sees_anothers_commit_at_once() {
    on_files(|path, backend| {
        let (writing, reading) = (Store::create(path, backend).unwrap(), Store::open(path).unwrap());
        for _ in 0..10 {
            let tx = count_once(&writing);
            assert!((0..50).all(|_| reading.snapshot().unwrap().tx() == tx));
        }
    });
}
