//! A request id serves one request, of whatever kind, in a store and in its copies.

use std::path::Path;

use whilom::{
    Database, Erase, ErrorCode, Fact, ImportOptions, Options, Records, Report, Result, Scratchpad, Transaction,
};

use crate::{dump_of, on_files};

const KINDS: usize = 9;

/// Sends one kind of write under that kind's id. Its two `variant`s differ in one part.
fn send(db: &Database, folder: &Path, kind: usize, variant: i64) -> Result<Report> {
    let (options, import) = (Options::new().request_id(format!("req-{kind}")), ImportOptions::default());
    let csv = format!("n\n{variant}\n");
    match kind {
        0 => Ok(db.execute_with(&format!("a({variant}) as S. cites(S)."), &options)?.report.unwrap()),
        1 => Ok(db.execute_with("b($n) from now.", &options.param("n", variant))?.report.unwrap()),
        2 => db.define_with("p", &format!("c({variant})."), &options),
        3 => db.import_bytes(&[("d.csv", csv.as_bytes())], None, &import, &options),
        4 => {
            std::fs::write(folder.join("e.csv"), csv).unwrap();
            db.import_with(&[folder.join("e.csv")], None, &import, &options)
        }
        5 => {
            let import = ImportOptions { no_header: variant == 2, ..import };
            db.import_bytes(&[("f.csv", b"x\ny\n")], None, &import, &options)
        }
        6 => {
            let mut records = Records::named(["n"]);
            records.push(0, &variant.into())?;
            db.load_with("g", records, &import, &options)
        }
        7 => {
            let mut writes = Transaction::new();
            writes.assert(Fact::new("h", [variant]));
            db.commit_with(&writes, &options)
        }
        _ => Ok(Scratchpad::new(db.clone()).execute(&format!("i({variant})."), &options)?.report.unwrap()),
    }
}

/// Only the first request of each id is answered, and nothing is written.
fn check(db: &Database, folder: &Path, warnings: usize) {
    let before = dump_of(db);
    for kind in 0..KINDS {
        let report = send(db, folder, kind, 1).unwrap();
        assert_eq!((report.repeated, report.tx, report.warnings.len()), (true, Some(kind as u64 + 2), warnings));
        assert_eq!(send(db, folder, kind, 2).unwrap_err().code, ErrorCode::Conflict, "{kind}");
    }
    assert!(dump_of(db) == before);
}

#[test]
fn an_id_with_other_text_parameters_or_data_is_a_conflict() {
    on_files(|db, path| {
        let (folder, options) = (path.parent().unwrap(), Options::new());
        db.execute("secret(ann).").unwrap();
        (0..KINDS).for_each(|kind| assert!(!send(&db, folder, kind, 1).unwrap().repeated));
        check(&db, folder, 0);
        db.backup(folder.join("copy"), None, &options).unwrap();
        check(&Database::open(folder.join("copy")).unwrap(), folder, 0);
        check(&Database::restore_in_memory(dump_of(&db).as_bytes(), &options).unwrap(), folder, 0);

        assert_eq!(dump_of(&db).matches("fingerprint").count(), KINDS);
        db.erase(&Erase::Value("ann".into()), &options.request_id("forget")).unwrap();
        assert!(!dump_of(&db).contains("fingerprint"));
        check(&db, folder, 1);
    });
}

#[test]
fn a_request_that_changed_nothing_is_not_known_by_its_effect() {
    let (db, options) = (Database::memory(), Options::new().request_id("r"));
    db.execute("p(1).").unwrap();
    db.execute_with("retract p(2).", &options).unwrap();
    db.execute("p(3).").unwrap();
    db.erase(&Erase::Value("ann".into()), &Options::new()).unwrap();
    assert_eq!(db.execute_with("retract p(3).", &options).unwrap_err().code, ErrorCode::Conflict);
}

#[test]
fn every_read_says_that_the_store_is_ahead_of_the_clock() {
    let (db, options) = (Database::memory(), Options::new());
    db.execute("p(1).").unwrap();
    let prepared = db.prepare("p(X)").unwrap();
    assert!(db.query("p(X)").unwrap().warnings.is_empty());
    db.clone().with_clock(|| whilom::Time::LAST).execute("p(2).").unwrap();
    let all = [
        db.query("p(X)").unwrap().warnings,
        prepared.query(&[]).unwrap().warnings,
        db.snapshot(whilom::AsOf::Latest).unwrap().query("p(X)").unwrap().warnings,
        db.execute("?- p(X).").unwrap().warnings,
        Scratchpad::new(db.clone()).execute("?- p(X).", &options).unwrap().warnings,
        db.why("p(1)").unwrap().warnings,
        db.diff("p(X)", 0).unwrap().warnings,
        db.history("p(X)").unwrap().answer.warnings,
        db.watch("p(X)", 0).unwrap().warnings().to_vec(),
    ];
    let erased = db.erase(&Erase::Pattern("p(1)"), &options).unwrap().warnings;
    for (position, warnings) in all.iter().chain([&erased]).enumerate() {
        assert!(matches!(&warnings[..], [only] if only.message.contains("disagree")), "{position}: {warnings:?}");
    }
    assert!(db.log(&options).unwrap()[2].clock.is_some_and(|clock| clock < whilom::Time::LAST));
}
