//! Creating and opening files, and files that are not what they should be.

use std::fs;
use std::path::Path;

use whilom_core::{ErrorCode, Result, Value};
use whilom_store::{Backend, Store};

use crate::{commit, on_files, put, tuples};

#[test]
fn create_never_overwrites_and_open_never_creates() {
    on_files(|path, backend| {
        assert!(Store::open(path).unwrap_err().message.contains("no store here"));
        assert!(!path.exists());
        commit(&Store::create(path, backend).unwrap(), |writer| put(writer, "p", &[])).unwrap();
        assert!(Store::create(path, backend).unwrap_err().message.contains("already exists"));
        let store = Store::open_or_create(path, Backend::Redb).unwrap();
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
    redb::Database::create(path("redb")).unwrap();
    for (name, words) in [("text", "not a whilom"), ("empty", "empty"), ("sqlite", "SQLite"), ("redb", "a redb")] {
        let before = fs::read(path(name)).unwrap();
        let error = Store::open_or_create(&path(name), Backend::Redb).unwrap_err();
        assert!(error.code == ErrorCode::Corrupt && error.message.contains(words), "{error}");
        assert!(fs::read(path(name)).unwrap() == before);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}

fn read_all(path: &Path) -> Result<[Vec<Vec<Value>>; 2]> {
    let view = Store::open(path)?.snapshot()?;
    Ok([tuples(&view, "p", 2)?, tuples(&view.as_of(1)?, "p", 2)?])
}

#[test]
fn damage_gives_the_right_answer_or_corrupt() {
    let trials = std::env::var("WHILOM_DAMAGE_TRIALS").map_or(150, |trials| trials.parse().unwrap());
    on_files(|path, backend| {
        let (store, mut rng) = (Store::create(path, backend).unwrap(), fastrand::Rng::with_seed(7));
        for _ in 0..3 {
            commit(&store, |w| (0..200).try_for_each(|n| put(w, "p", &[n.into(), rng.i64(..).into()]).map(drop)))
                .unwrap();
        }
        drop(store);
        let (sound, answer, mut refused) = (fs::read(path).unwrap(), read_all(path).unwrap(), 0);
        let used: Vec<_> =
            sound.chunks(4096).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0)).collect();
        for trial in 0..trials {
            // A page's own structure is at its start.
            let at = rng.choice(&used).unwrap().0 * 4096 + rng.usize(..[32, 320, 4096][trial % 3]);
            let mut damaged = sound.clone();
            if trial % 10 == 0 {
                damaged.truncate(at)
            } else {
                damaged[at] ^= 1 << rng.u8(..8)
            }
            let copy = tempfile::tempdir().unwrap();
            let copy = copy.path().join("copy");
            fs::write(&copy, damaged).unwrap();
            match read_all(&copy) {
                Ok(found) => assert!(found == answer, "{backend:?} at {at}"),
                Err(error) => {
                    assert_eq!(error.code, ErrorCode::Corrupt, "{backend:?} at {at}: {error}");
                    refused += 1;
                }
            }
            // redb can abort the process when it writes through its own damaged bookkeeping.
            if backend == Backend::Sqlite {
                // One byte of SQLite's header makes the file read-only, which is `io`.
                let written = Store::open(&copy).and_then(|store| commit(&store, |writer| put(writer, "q", &[])));
                assert!(
                    matches!(written.as_ref().map_err(|e| e.code), Ok(4) | Err(ErrorCode::Corrupt | ErrorCode::Io)),
                    "{at}: {written:?}"
                );
            }
        }
        assert!(refused > trials / 10, "{refused}");
    });
}
