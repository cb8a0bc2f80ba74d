//! Files of format 1, which every later whilom must open whole. They are never made again once one is released.

use std::path::{Path, PathBuf};

use whilom::{Backend, Database, Options};

use crate::{BACKENDS, dump_of, history};

fn fixture(extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").with_extension(extension)
}

fn store_fixture(backend: Backend) -> PathBuf {
    fixture(&format!("{backend:?}").to_lowercase())
}

#[test]
fn stores_and_dumps_of_format_1_open_whole() {
    let (folder, dump) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(fixture("jsonl")).unwrap());
    let restored = Database::restore_in_memory(dump.as_bytes(), &Options::new()).unwrap();
    for backend in BACKENDS {
        let path = folder.path().join(format!("{backend:?}"));
        std::fs::copy(store_fixture(backend), &path).unwrap();
        let db = Database::open(&path).unwrap();
        let verified = db.verify(&Options::new()).unwrap();
        assert!(db.backend() == Some(backend) && verified.tx == 11 && verified.blocks > 3 && verified.beliefs > 0);
        assert!(dump_of(&db) == dump && history::everything(&db) == history::everything(&restored));
        let pay = |tx| db.query_with("salary(alice, A) at 2021-06-01", &Options::new().as_of(tx)).unwrap();
        assert_eq!([3, 4].map(|tx| pay(tx).row(0).unwrap().values()), [[100.into()], [110.into()]]);
        assert_eq!(db.execute("manager(dan, erin).").unwrap().tx(), Some(db.verify(&Options::new()).unwrap().tx));
    }
}

#[test]
#[ignore = "makes the files where there are none"]
fn make_the_fixtures() {
    for backend in BACKENDS {
        let db = Database::create(store_fixture(backend), backend).unwrap();
        history::write(&db);
        // An erasure packs the whole tree, and a later commit leaves changes on their way down.
        let db = db.with_clock(|| whilom::Time(1_800_000_000_000));
        db.execute("salary(bob, 95) from 2025-01-01. retract reading(1, _). manager(zoe, alice).").unwrap();
        std::fs::write(fixture("jsonl"), dump_of(&db)).unwrap();
    }
}
