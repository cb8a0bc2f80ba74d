//! Stores that are renamed, linked, replaced or deleted while they are open.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use whilom_core::{ErrorCode, Guard, Result, Time};
use whilom_store::{Backend, Record, Store, Transaction};

use crate::peer::{Peer, add, assert_holds};
use crate::{commit, on_files, put, tuples};

/// Makes a closed store with one number.
fn create(path: &Path, backend: Backend, number: i64) {
    add(&Store::create(path, backend).unwrap(), number).unwrap();
}

fn names_beside(path: &Path) -> Vec<String> {
    let names = fs::read_dir(path.parent().unwrap()).unwrap().map(|file| file.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_moved<T>(outcome: Result<T>) {
    let error = outcome.err().expect("the call succeeded");
    assert!(error.code == ErrorCode::Io && error.message.contains("moved, replaced or deleted"), "{error}");
}

/// Runs a test with a folder for SQLite stores.
fn on_sqlite(test: impl FnOnce(&dyn Fn(&str) -> PathBuf)) {
    let folder = tempfile::tempdir().unwrap();
    create(&folder.path().join("a"), Backend::Sqlite, 0);
    test(&|name| folder.path().join(name));
}

#[test]
fn a_renamed_store_keeps_its_commits_and_its_old_handle_fails() {
    on_files(|path, backend| {
        let (store, new) = (Store::create(path, backend).unwrap(), path.with_file_name("new"));
        let early = store.snapshot().unwrap();
        add(&store, 1).unwrap();
        fs::rename(path, &new).unwrap();
        assert_eq!(add(&Store::open(&new).unwrap(), 2).unwrap(), 2);
        assert_moved(add(&store, 3));
        assert_moved(store.snapshot());
        assert_moved(store.check(&Guard::default()));
        assert_holds(&new, [1, 2]);
        fs::rename(&new, path).unwrap();
        assert_eq!((add(&store, 3).unwrap(), early.tx()), (3, 0));
        drop((store, early));
        assert_eq!(names_beside(path), ["store"]);
        assert_holds(path, [1, 2, 3]);
    });
}

#[test]
fn a_store_that_is_closed_after_a_rename_is_whole_in_its_one_file() {
    on_files(|path, backend| {
        create(path, backend, 0);
        let (peer, new) = (Peer::with_commits_in_log(path, [1, 2]), path.with_file_name("new"));
        fs::rename(path, &new).unwrap();
        peer.close();
        assert_eq!(names_beside(path), ["new"]);
        assert_holds(&new, [0, 1, 2]);
    });
}

#[test]
fn commits_follow_a_rename_and_a_kill() {
    on_files(|path, backend| {
        let folder = path.parent().unwrap();
        let moves: [&[(&str, &str)]; 4] =
            [&[("in/a", "in/b")], &[("in/a", "b")], &[("in", "out")], &[("in/a", "in/b"), ("in", "out")]];
        for (case, (moves, new)) in moves.into_iter().zip(["in/b", "b", "out/a", "out/b"]).enumerate() {
            let path = |name| folder.join(case.to_string()).join(name);
            fs::create_dir_all(path("in")).unwrap();
            create(&path("in/a"), backend, 0);
            let mut peer = Peer::with_commits_in_log(&path("in/a"), [1, 2]);
            moves.iter().for_each(|(from, to)| fs::rename(path(from), path(to)).unwrap());
            assert_eq!(peer.ask(3), "Io");
            drop(peer);
            assert_holds(&path(new), [0, 1, 2]);
        }
    });
}

#[test]
fn renames_that_race_with_opens_and_commits_lose_nothing() {
    on_files(|path, backend| {
        let (names, is_done) = ([path.to_owned(), path.with_file_name("other")], &AtomicBool::new(false));
        create(path, backend, 0);
        let write = |first: i64| {
            let numbers = (first..).step_by(2).take_while(|_| !is_done.load(Relaxed));
            let is_added =
                |number: &i64| names.iter().any(|name| Store::open(name).and_then(|it| add(&it, *number)).is_ok());
            numbers.filter(is_added).collect::<Vec<_>>()
        };
        let acknowledged = std::thread::scope(|scope| {
            let (writers, mut rng) =
                ([1, 2].map(|first| scope.spawn(move || write(first))), fastrand::Rng::with_seed(1));
            for round in 0..1000 {
                fs::rename(&names[round % 2], &names[1 - round % 2]).unwrap();
                std::thread::sleep(Duration::from_micros(rng.u64(..if round % 100 == 0 { 200_000 } else { 1500 })));
            }
            is_done.store(true, Relaxed);
            writers.map(|writer| writer.join().unwrap()).concat()
        });
        let (view, _) = Store::open(path).unwrap().check(&Guard::default()).unwrap();
        let held = tuples(&view, "x", 1).unwrap();
        assert!(!acknowledged.is_empty() && acknowledged.iter().all(|&number| held.contains(&vec![number.into()])));
        assert!(names_beside(path).iter().all(|name| !name.contains('.')), "a log was set aside from its own store");
    });
}

#[test]
fn a_new_store_under_the_old_name_neither_takes_nor_loses_the_old_log() {
    for is_killed_first in [true, false] {
        on_sqlite(|path| {
            let mut peer = Some(Peer::with_commits_in_log(&path("a"), [1, 2]));
            fs::rename(path("a"), path("b")).unwrap();
            peer.take_if(|_| is_killed_first);
            create(&path("a"), Backend::Sqlite, 7);
            drop(peer);
            assert_holds(&path("a"), [7]);
            assert_holds(&path("b"), [0, 1, 2]);
            assert_eq!(names_beside(&path("a")), ["a", "b"]);
        });
    }
}

#[test]
fn hard_links_are_one_store() {
    on_files(|path, backend| {
        create(path, backend, 0);
        let (mut peer, link) = (Peer::with_commits_in_log(path, [1]), path.with_file_name("link"));
        fs::hard_link(path, &link).unwrap();
        assert_eq!(add(&Store::open(&link).unwrap(), 2).unwrap(), 3);
        assert_eq!(peer.ask(3), "ok");
        drop(peer);
        assert_holds(&link, 0..4);
        let _peer = Peer::with_commits_in_log(&link, [4]);
        assert_holds(path, 0..5);
    });
}

#[test]
fn the_handles_of_a_replaced_store_fail_and_leave_the_new_one_alone() {
    on_files(|path, backend| {
        for is_killed in [false, true] {
            let other = path.with_file_name("other");
            create(path, backend, 0);
            fs::copy(path, &other).unwrap();
            let (mut peer, reader) = (Peer::with_commits_in_log(path, [1, 2]), Store::open(path).unwrap());
            (0..50).for_each(|_| assert_eq!(reader.snapshot().unwrap().tx(), 3));
            fs::rename(&other, path).unwrap();
            let new = Store::open(path).unwrap();
            assert_eq!(add(&new, 7).unwrap(), 2);
            assert_moved(reader.snapshot());
            assert_eq!(peer.ask(3), "Io");
            if is_killed {
                drop(peer);
            } else {
                peer.close();
                assert!(names_beside(path).iter().all(|name| !name.starts_with("store.")));
            }
            add(&new, 8).unwrap();
            assert_holds(path, [0, 7, 8]);
            drop(new);
            fs::remove_file(path).unwrap();
        }
    });
}

#[test]
fn the_log_of_a_killed_writer_is_not_applied_to_another_file() {
    let replacements: [fn(&Path, &Path); 2] =
        [|from, to| fs::rename(from, to).unwrap(), |from, to| _ = fs::copy(from, to).unwrap()];
    for (replace, has_note) in replacements.into_iter().flat_map(|replace| [(replace, true), (replace, false)]) {
        on_sqlite(|path| {
            if !has_note {
                forget_note(&path("a"));
            }
            fs::copy(path("a"), path("earlier")).unwrap();
            drop(Peer::with_commits_in_log(&path("a"), [1, 2]));
            replace(&path("earlier"), &path("a"));
            assert_holds(&path("a"), [0]);
        });
    }
}

/// Makes a closed SQLite store as the first release would have left it.
fn forget_note(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    bytes[512..2048].fill(0);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_log_that_was_copied_with_its_store_is_applied() {
    for has_note in [true, false] {
        on_sqlite(|path| {
            let _peer = Peer::with_commits_in_log(&path("a"), [1, 2]);
            for (from, to) in [("a", "b"), ("a-wal", "b-wal"), ("a", "alone")] {
                fs::copy(path(from), path(to)).unwrap();
            }
            if !has_note {
                forget_note(&path("b"));
            }
            assert_holds(&path("b"), [0, 1, 2]);
            assert_holds(&path("alone"), [0]);
            assert_holds(&path("a"), [0, 1, 2]);
        });
    }
}

#[test]
fn a_store_that_is_copied_over_an_open_one_is_left_alone() {
    on_files(|path, backend| {
        let other = path.with_file_name("other");
        create(&other, backend, 7);
        let store = Store::create(path, backend).unwrap();
        (1..9).for_each(|number| _ = add(&store, number).unwrap());
        fs::copy(&other, path).unwrap();
        assert_moved(add(&store, 2));
        assert_moved(store.snapshot());
        drop(store);
        assert_holds(path, [7]);
    });
}

#[test]
fn a_deleted_store_takes_no_commit() {
    on_files(|path, backend| {
        let store = Store::create(path, backend).unwrap();
        add(&store, 1).unwrap();
        assert_moved(commit(&store, |writer| {
            fs::remove_file(path).unwrap();
            put(writer, "x", &[2.into()])
        }));
        assert_moved(add(&store, 3));
        assert!(names_beside(path).is_empty());
    });
}

#[test]
fn a_link_that_is_pointed_elsewhere_replaces_the_store() {
    on_files(|path, backend| {
        let (link, other) = (path.with_file_name("link"), path.with_file_name("other"));
        create(path, backend, 0);
        create(&other, backend, 7);
        symlink(path, &link).unwrap();
        let store = Store::open(&link).unwrap();
        add(&store, 1).unwrap();
        assert_holds(path, [0, 1]);
        fs::remove_file(&link).and_then(|()| symlink(&other, &link)).unwrap();
        assert_moved(add(&store, 2));
        assert_holds(&link, [7]);
    });
}

#[test]
fn removing_the_side_files_of_an_open_store_loses_nothing() {
    for removed in [&["a-wal"][..], &["a-shm"], &["a-wal", "a-shm"]] {
        on_sqlite(|path| {
            let store = Store::open(&path("a")).unwrap();
            add(&store, 1).unwrap();
            removed.iter().for_each(|name| fs::remove_file(path(name)).unwrap());
            assert_eq!(Store::open(&path("a")).unwrap_err().code, ErrorCode::Busy);
            assert_eq!(add(&store, 2).unwrap(), 3);
            assert_holds(&path("a"), [0, 1, 2]);
        });
    }
}

#[test]
fn the_file_of_an_idle_store_soon_has_every_commit() {
    on_sqlite(|path| {
        let (store, started) = (Store::open(&path("a")).unwrap(), Instant::now());
        add(&store, 1).unwrap();
        let copied = || fs::copy(path("a"), path("b")).ok().and_then(|_| Store::open(&path("b")).ok()?.snapshot().ok());
        while copied().is_none_or(|copy| copy.tx() < 2) {
            assert!(started.elapsed() < Duration::from_secs(30));
            std::thread::sleep(Duration::from_millis(50));
        }
    });
}

/// Erases every statement, and calls `meanwhile` before the commit.
fn erase_all(store: &Store, meanwhile: impl FnOnce()) -> Result<()> {
    let guard = Guard::default();
    store.rewrite(Duration::from_secs(5), &guard, |view, replay| {
        meanwhile();
        view.history(&guard, &mut |record| match record {
            Record::Version { .. } => Ok(()),
            other => replay.apply(other),
        })?;
        let first = view.log(1..=1, &guard)?.remove(0);
        replay.apply(Record::Transaction(Transaction { tx: view.tx() + 1, time: Time(1), is_erasure: true, ..first }))
    })
}

#[test]
fn an_erasure_fails_if_the_store_is_replaced_under_it() {
    on_files(|path, backend| {
        let other = path.with_file_name("other");
        create(path, backend, 0);
        fs::copy(path, &other).unwrap();
        assert_moved(erase_all(&Store::open(path).unwrap(), || fs::rename(&other, path).unwrap()));
        assert_holds(path, [0]);
    });
}

#[test]
fn an_erasure_leaves_the_log_of_a_store_that_had_its_name() {
    for new in ["b", "elsewhere/b"] {
        on_sqlite(|path| {
            drop(Peer::with_commits_in_log(&path("a"), [1]));
            fs::create_dir(path("elsewhere")).and_then(|()| fs::rename(path("a"), path(new))).unwrap();
            create(&path("a"), Backend::Sqlite, 7);
            let store = Store::open(&path("a")).unwrap();
            erase_all(&store, || ()).unwrap();
            assert!(tuples(&store.snapshot().unwrap(), "x", 1).unwrap().is_empty());
            assert_holds(&path(new), [0, 1]);
        });
    }
}

#[test]
fn a_store_that_was_moved_away_from_its_commits_says_where_they_were() {
    on_sqlite(|path| {
        fs::create_dir(path("in")).and_then(|()| fs::rename(path("a"), path("in/a"))).unwrap();
        drop(Peer::with_commits_in_log(&path("in/a"), [1, 2]));
        fs::rename(path("in/a"), path("b")).and_then(|()| fs::rename(path("in"), path("out"))).unwrap();
        let error = Store::open(&path("b")).unwrap_err();
        assert!(error.code == ErrorCode::Io && error.message.contains("in/a-wal; move that to"), "{error}");
        fs::copy(path("b"), path("copy")).unwrap();
        assert_holds(&path("copy"), [0]);
        fs::rename(path("out/a-wal"), path("b-wal")).unwrap();
        assert_holds(&path("b"), [0, 1, 2]);
    });
}
