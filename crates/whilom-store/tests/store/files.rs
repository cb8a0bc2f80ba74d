//! Creating and opening files, and files that are not what they should be.

use std::fs;

use whilom_core::ErrorCode;
use whilom_store::{Backend, Store};

use crate::{commit, on_files, put, tuples};

#[test]
fn create_never_overwrites_and_open_never_creates() {
    on_files(|path, backend| {
        assert!(Store::open(path).unwrap_err().message.contains("no store here"));
        assert!(!path.exists());
        commit(&Store::create(path, backend).unwrap(), |writer| put(writer, "p", &[])).unwrap();
        assert!(Store::create(path, backend).unwrap_err().message.contains("already exists"));
        let store = Store::open_or_create(path, Backend::Redb, None).unwrap();
        assert_eq!((store.backend(), store.snapshot().unwrap().tx()), (backend, 1));
    });
}

#[cfg(unix)]
#[test]
fn a_store_is_its_owners_alone_and_can_be_read_when_read_only() {
    use std::os::unix::fs::PermissionsExt;
    on_files(|path, backend| {
        let store = Store::create(path, backend).unwrap();
        commit(&store, |writer| put(writer, "p", &[])).unwrap();
        for file in fs::read_dir(path.parent().unwrap()).unwrap() {
            assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
        drop(store);
        fs::set_permissions(path, fs::Permissions::from_mode(0o400)).unwrap();
        let before = fs::read(path).unwrap();
        assert_eq!(tuples(&Store::open(path).unwrap().snapshot().unwrap(), "p", 0).unwrap().len(), 1);
        assert!(fs::read(path).unwrap() == before);
    });
}

#[test]
fn other_files_are_refused_by_name_and_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("text"), "job(alice, acme).").unwrap();
    fs::write(path("empty"), "").unwrap();
    rusqlite::Connection::open(path("sqlite")).unwrap().execute_batch("CREATE TABLE block(id)").unwrap();
    // A copy of an open file is as a crash leaves it, and opening that to write would repair it.
    let open = redb::Database::create(path("redb")).unwrap();
    open.begin_write().unwrap().commit().unwrap();
    fs::copy(path("redb"), path("crashed")).unwrap();
    drop(open);
    let files = ["text", "empty", "sqlite", "redb", "crashed"];
    for (name, words) in files.into_iter().zip(["not a whilom", "empty", "SQLite", "a redb", "a redb"]) {
        let before = fs::read(path(name)).unwrap();
        let error = Store::open_or_create(&path(name), Backend::Redb, None).unwrap_err();
        assert!(error.code == ErrorCode::Corrupt && error.message.contains(words), "{error}");
        assert!(fs::read(path(name)).unwrap() == before);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 5);
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_untouched() {
    let mut head = [&b"whilom"[..], &3u64.to_be_bytes(), b"whatever that has"].concat();
    head.extend(xxhash_rust::xxh3::xxh3_64(&head).to_be_bytes());
    on_files(|path, backend| {
        drop(Store::create(path, backend).unwrap());
        if backend == Backend::Sqlite {
            rusqlite::Connection::open(path).unwrap().execute("UPDATE block SET data = ?", [&head]).unwrap();
        } else {
            let transaction = redb::Database::open(path).unwrap().begin_write().unwrap();
            let table = redb::TableDefinition::<u64, &[u8]>::new("whilom");
            transaction.open_table(table).unwrap().insert(0, &head[..]).unwrap();
            transaction.commit().unwrap();
        }
        let before = fs::read(path).unwrap();
        let error = Store::open_or_create(path, backend, None).unwrap_err();
        assert!(error.message.contains("format 3, newer") && fs::read(path).unwrap() == before, "{error}");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    });
}
