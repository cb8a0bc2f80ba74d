//! Dumps, restored stores and backups.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use whilom::{AsOf, Cancel, Database, ErrorCode, Options, Result};

use crate::workload::{self, Model};
use crate::{BACKENDS, Process, dump_of, history, names_beside, on_files};

#[test]
fn a_history_crosses_backends_whole() {
    on_files(|db, path| {
        history::write(&db);
        let (dump, everything, options) = (dump_of(&db), history::everything(&db), Options::new());
        let mut copies = vec![Database::restore_in_memory(dump.as_bytes(), &options).unwrap()];
        for backend in BACKENDS {
            let [restored, copied] =
                ["restored", "copied"].map(|name| path.with_file_name(format!("{name}{backend:?}")));
            db.backup(&copied, Some(backend), &options).unwrap();
            copies.push(Database::restore(restored, backend, dump.as_bytes(), &options).unwrap().0);
            copies.push(Database::open(copied).unwrap());
            assert!(copies.iter().rev().take(2).all(|copy| copy.backend() == Some(backend)));
        }
        let next_id = |db: &Database| db.execute("next(1) as S.").unwrap().report.unwrap().statements;
        let (verified, id) = (db.verify(&options).unwrap(), next_id(&db));
        for copy in copies {
            assert!(dump_of(&copy) == dump && history::everything(&copy) == everything);
            assert_eq!((copy.verify(&options).unwrap().beliefs, next_id(&copy)), (verified.beliefs, id.clone()));
        }
    });
}

#[test]
fn a_store_is_copied_dumped_and_verified_while_it_is_written() {
    on_files(|db, path| {
        workload::set_up(&db);
        let (mut writer, options, mut copies) = (Process::start(path, "write 0"), Options::new(), Vec::new());
        for number in 0..3 {
            (0..2).for_each(|_| drop(writer.hear()));
            let copy = path.with_file_name(number.to_string());
            db.backup(&copy, None, &options).and_then(|_| db.verify(&options)).unwrap();
            copies.push(Database::open(copy).unwrap());
            copies.push(Database::restore_in_memory(dump_of(&db).as_bytes(), &options).unwrap());
        }
        writer.kill();
        let model = Model::of(&db);
        copies.iter().for_each(|copy| model.check_state(copy, AsOf::Latest));
        assert!(copies[0].verify(&options).unwrap().tx < copies[5].verify(&options).unwrap().tx);
    });
}

type Maker<'a> = Box<dyn Fn(&Path, &Options) -> Result<()> + 'a>;

/// Each way of making a file from a store.
fn makers(db: &Database) -> [Maker<'_>; 3] {
    let (dump, backend) = (dump_of(db), db.backend().unwrap());
    [
        Box::new(|path, options| db.dump_to(path, options).map(drop)),
        Box::new(|path, options| db.backup(path, None, options).map(drop)),
        Box::new(move |path, options| Database::restore(path, backend, dump.as_bytes(), options).map(drop)),
    ]
}

#[test]
fn a_new_file_is_its_owners_alone_and_replaces_another_only_when_told_to() {
    on_files(|db, path| {
        db.execute("p(1).").unwrap();
        let [file, link] = ["file", "link"].map(|name| path.with_file_name(name));
        symlink(&file, &link).unwrap();
        let (plain, overwrite, cancel) = (Options::new(), Options::new().overwrite(), Cancel::default());
        cancel.cancel();
        for make in makers(&db) {
            let code = |path: &Path, options: &Options| make(path, options).unwrap_err().code;
            fs::write(&file, "mine").unwrap();
            let names = names_beside(path);
            assert_eq!([code(&file, &plain), code(&link, &plain), code(path, &plain)], [ErrorCode::Input; 3]);
            assert_eq!(code(path, &overwrite), ErrorCode::Busy);
            assert_eq!(code(path.parent().unwrap(), &overwrite), ErrorCode::Input);
            assert_eq!(code(&file, &overwrite.clone().cancel(&cancel)), ErrorCode::Cancelled);
            assert_eq!(fs::read(&file).unwrap(), b"mine");
            make(&link, &overwrite).unwrap();
            let made = file.metadata().unwrap();
            assert!(link.is_symlink() && made.len() > 100 && made.permissions().mode() & 0o777 == 0o600);
            assert_eq!(names_beside(path), names);
        }
        assert_eq!(db.execute("p(2).").unwrap().tx(), Some(2));
    });
}

#[test]
fn a_refused_dump_leaves_no_store() {
    on_files(|db, path| {
        history::write(&db);
        let (dump, names) = (dump_of(&db), names_beside(path));
        let (cut, backend) = (&dump.as_bytes()[..dump.len() - 20], db.backend().unwrap());
        let error = Database::restore(path.with_file_name("new"), backend, cut, &Options::new()).unwrap_err();
        assert_eq!((error.code, error.cell), (ErrorCode::Input, Some((dump.lines().count(), 1))));
        assert_eq!(names_beside(path), names);
    });
}

#[test]
fn beliefs_that_the_rules_do_not_derive_fail_verification_and_a_dump_mends_them() {
    use whilom_core::{Dictionary, Guard, Interval, Rows, Time};
    let year = Interval::new(Time(0), Time(1 << 35));
    let faults = [("q", Some((1, year))), ("q", Some((2, Interval::ALWAYS))), ("q", None), ("other", Some((1, year)))];
    for (name, row) in faults {
        on_files(|db, path| {
            db.execute("p(1). program all { q(X) :- p(X). materialize q. }").unwrap();
            let (store, guard) = (whilom_store::Store::open(path).unwrap(), Guard::default());
            let mut writer = store.writer(&|| Time(0), std::time::Duration::from_secs(60), &guard).unwrap();
            let mut rows = Rows::new(1, true);
            row.into_iter().for_each(|(code, span)| rows.push([code], span));
            writer.replace_beliefs(name, &rows, &Dictionary::default()).unwrap();
            writer.commit(b"").unwrap();
            let error = db.verify(&Options::new()).unwrap_err();
            assert!(
                error.code == ErrorCode::Corrupt && error.message.contains(&format!("beliefs of {name}")),
                "{error}"
            );
            let mended = Database::restore_in_memory(dump_of(&db).as_bytes(), &Options::new()).unwrap();
            assert_eq!(mended.verify(&Options::new()).unwrap().beliefs, 1);
        });
    }
}

#[test]
fn a_summary_that_is_not_of_its_rows_fails_verification_and_a_dump_mends_it() {
    use whilom_core::{Guard, Interval, Time};
    use whilom_store::{Fold, Piece};
    on_files(|db, path| {
        db.execute("assert p(X) :- between(1, 400, X). program all { q(N) :- N = max X : { p(X) }. materialize q. }")
            .unwrap();
        let (store, guard) = (whilom_store::Store::open(path).unwrap(), Guard::default());
        let mut writer = store.writer(&|| Time(0), std::time::Duration::from_secs(60), &guard).unwrap();
        let stray = Piece { span: Interval::ALWAYS, count: 1, value: 7.into() };
        writer.revise_summary(("#groups 0 all", Fold::Max), &[], vec![stray]).unwrap();
        writer.commit(b"").unwrap();
        let error = db.verify(&Options::new()).unwrap_err();
        assert!(error.code == ErrorCode::Corrupt && error.message.contains("of an aggregate"), "{error}");
        let mended = Database::restore_in_memory(dump_of(&db).as_bytes(), &Options::new()).unwrap();
        mended.execute("retract p(400).").unwrap();
        assert_eq!(mended.verify(&Options::new()).unwrap().beliefs, 1);
    });
}

#[test]
fn a_dump_carries_long_decimals_null_lists_and_the_widest_relation() {
    on_files(|db, _| {
        let (deep, wide) = ("[".repeat(64) + "#1" + &"]".repeat(64), "null, 1, ".repeat(127));
        let script = format!(
            "program p {{ constraint small warn :- any(X). }}
             relation any(value). any(0.1234567890123456789012345678901234567). any(-123456789012345678901234567890).
             any(null). any([]). any([1.00000000000000000001, null, 2020-01-01, ['{}']]). any({deep}). wide({wide}[]).",
            "long ".repeat(99)
        );
        let send = |db: &Database| db.execute_with(&script, &Options::new().request_id("all")).unwrap().report.unwrap();
        let violations = send(&db).violations;
        let restored = Database::restore_in_memory(dump_of(&db).as_bytes(), &Options::new()).unwrap();
        let values = |db: &Database| Vec::from_iter(db.query("any(X)").unwrap().rows().map(|row| row.values()));
        assert_eq!(values(&db)[1][0].to_string(), "0.1234567890123456789012345678901234567");
        assert_eq!((values(&restored), dump_of(&restored)), (values(&db), dump_of(&db)));
        assert_eq!((violations.len(), send(&restored).violations), (6, violations));
        assert_eq!(restored.verify(&Options::new()).unwrap().statements, 8);
    });
}
