//! What the program around a store may do, such as reading its files, and what a store must not do to that program.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use whilom_core::{ErrorCode, Guard, Time};
use whilom_store::{Backend, Store};

use crate::peer::{Peer, add, assert_holds};
use crate::{commit, on_files, put, tuples};

/// Opens and closes each of a store's files, as copying its folder does.
fn read_folder(path: &Path) {
    fs::read_dir(path.parent().unwrap()).unwrap().for_each(|file| _ = fs::read(file.unwrap().path()).unwrap());
}

#[test]
fn reading_the_files_of_an_idle_store_loses_nothing() {
    on_files(|path, backend| {
        let store = Store::create(path, backend).unwrap();
        for round in 0..3 {
            add(&store, 2 * round).unwrap();
            read_folder(path);
            let mut peer = Peer::open(path);
            assert_eq!(peer.ask(2 * round + 1), "ok");
            peer.close();
        }
        drop(store);
        assert_holds(path, 0..6);
    });
}

#[test]
fn reading_the_files_during_a_write_lets_no_second_writer_in() {
    on_files(|path, backend| {
        let (store, guard) = (Store::create(path, backend).unwrap(), Guard::default());
        let mut writer = store.writer(&|| Time(0), Duration::from_secs(60), &guard).unwrap();
        put(&mut writer, "x", &[1.into()]).unwrap();
        read_folder(path);
        assert_eq!(Peer::open(path).ask(2), "Busy");
        writer.commit(b"").unwrap();
        assert_holds(path, [1]);
    });
}

#[test]
fn reading_the_files_leaves_a_snapshot_whole() {
    on_files(|path, backend| {
        let fill =
            |writer: &mut whilom_store::Writer| (0..50).try_for_each(|n| put(writer, "x", &[n.into()]).map(drop));
        commit(&Store::create(path, backend).unwrap(), fill).unwrap();
        let view = Store::open(path).unwrap().snapshot().unwrap();
        read_folder(path);
        let mut peer = Peer::open(path);
        (50..200).for_each(|number| assert_eq!(peer.ask(number), "ok"));
        peer.close();
        assert_eq!(tuples(&view, "x", 1).unwrap().len(), 50);
    });
}

#[test]
fn another_program_may_use_an_open_sqlite_store() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    drop(Store::create(&path, Backend::Sqlite).unwrap());
    let (mut peer, other) = (Peer::open(&path), rusqlite::Connection::open(&path).unwrap());
    (0..40).for_each(|number| assert_eq!(peer.ask(number), "ok"));
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(peer.ask(40), "Busy");
    other.execute_batch("PRAGMA user_version = 0; COMMIT; PRAGMA wal_checkpoint(TRUNCATE); ANALYZE").unwrap();
    assert_eq!(other.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    drop(other);
    assert_eq!(peer.ask(40), "ok");
    drop(peer);
    assert_holds(&path, 0..41);
}

/// Runs an ignored test of this file as a process, since it changes what the whole process shares.
fn run_alone(test: &str) {
    let arguments = ["--exact", &format!("hosts::{test}"), "--ignored"];
    let output = Command::new(std::env::current_exe().unwrap()).args(arguments).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}

#[test]
fn a_store_stays_put_when_the_working_directory_changes() {
    run_alone("change_directory");
}

#[test]
#[ignore = "another test runs it as a process"]
fn change_directory() {
    on_files(|path, backend| {
        std::env::set_current_dir(path.parent().unwrap()).unwrap();
        let store = Store::create("store".as_ref(), backend).unwrap();
        fs::create_dir("inner").and_then(|()| std::env::set_current_dir("inner")).unwrap();
        add(&Store::create("store".as_ref(), backend).unwrap(), 7).unwrap();
        add(&store, 1).unwrap();
        assert_holds(path, [1]);
    });
}

#[test]
fn the_panic_hook_is_the_programs_own() {
    run_alone("see_panics");
}

#[test]
#[ignore = "another test runs it as a process"]
fn see_panics() {
    let (seen, panics) = std::sync::mpsc::channel();
    std::panic::set_hook(Box::new(move |_| seen.send(whilom_store::is_catching_panics()).unwrap()));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    add(&Store::create(&path, Backend::Redb).unwrap(), 1).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes.chunks_mut(4096).skip(1).for_each(|page| page[4..64].fill(0xFF));
    fs::write(&path, bytes).unwrap();
    let error = Store::open(&path).unwrap_err();
    drop(std::panic::take_hook());
    assert_eq!((error.code, panics.try_recv()), (ErrorCode::Corrupt, Ok(true)));
    assert!(!whilom_store::is_catching_panics());
}
