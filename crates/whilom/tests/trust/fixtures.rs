//! Files of format 1, which every later whilom must open whole. They are never made again once one is released.

use std::path::{Path, PathBuf};

use whilom::{Backend, Database, ErrorCode, Options};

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
        // The first line has the format's number, and the last its checksum.
        let body = |dump: &str| dump[dump.find("\"tx\"").unwrap()..dump.rfind("\"checksum\"").unwrap()].to_owned();
        assert!(body(&dump_of(&db)) == body(&dump) && history::everything(&db) == history::everything(&restored));
        for other in
            ["salary(dan, 10).", "salary(alice, 110) from 2021-01-01. salary(dan, 11). retract raining.", "x(1)."]
        {
            let error = db.execute_with(other, &Options::new().request_id("request 3")).unwrap_err();
            assert_eq!(error.code, ErrorCode::Conflict);
        }
        let pay = |tx| db.query_with("salary(alice, A) at 2021-06-01", &Options::new().as_of(tx)).unwrap();
        assert_eq!([3, 4].map(|tx| pay(tx).row(0).unwrap().values()), [[100.into()], [110.into()]]);
        assert_eq!(db.execute("manager(dan, erin).").unwrap().tx(), Some(db.verify(&Options::new()).unwrap().tx));
    }
}

#[test]
fn a_store_of_format_1_is_read_without_a_change() {
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        let (path, bytes) = (folder.path().join("store"), std::fs::read(store_fixture(backend)).unwrap());
        std::fs::write(&path, &bytes).unwrap();
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o444)).unwrap();
        let db = Database::open(&path).unwrap();
        assert_eq!((db.verify(&Options::new()).unwrap().tx, db.query("manager(zoe, M)").unwrap().len()), (11, 1));
        drop(db);
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}
