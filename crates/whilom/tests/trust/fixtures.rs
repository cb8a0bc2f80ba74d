//! Files of format 1, which every later whilom must open whole. They are never made again once one is released.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use whilom::{Backend, Database, ErrorCode, Options};

use crate::{BACKENDS, Process, dump_of, history, names_beside, say, setting};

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
        assert!(db.backend() == Some(backend) && verified.tx == 11 && verified.beliefs > 0);
        assert_eq!(verified, restored.verify(&Options::new()).unwrap());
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

/// Checks a history whose programs have `null` as a string, and numbers with more digits than a float.
fn assert_programs_mean_the_same(db: &Database) {
    let rows = |goal: &str, tx: u64| {
        let answer = db.query_with(goal, &Options::new().as_of(tx)).unwrap();
        Vec::from_iter(answer.rows().map(|row| row.values()[0].to_string())).join(" ")
    };
    for (goal, tx, expected) in [
        ("unset(K)", 1, r#""a""#),
        ("unset(K)", 3, r#""a" "c""#),
        ("null(K)", 3, r#""b""#),
        ("label(L)", 2, r#""null!""#),
        ("label(L)", 3, r#""NULL""#),
        ("tenth(X)", 1, "0.1"),
        ("large(X)", 3, "-9223372036854775808 1234567890123456768"),
        ("club(P)", 3, r#""ann""#),
        ("sys_tx_meta(_, by, Who)", 3, r#""null""#),
        // The belief that format 1 kept was -2.8e-17.
        ("balance(B)", 3, "0"),
    ] {
        assert_eq!(rows(goal, tx), expected, "{goal} as of {tx}");
    }
    assert_eq!(db.verify(&Options::new()).unwrap().beliefs, 3);
}

#[test]
fn programs_of_format_1_mean_what_they_meant_and_beliefs_are_exact() {
    let (folder, programs) = (tempfile::tempdir().unwrap(), |fixture: PathBuf| {
        fixture.with_file_name("format-1-programs").with_extension(fixture.extension().unwrap())
    });
    let dump = std::fs::read(programs(fixture("jsonl"))).unwrap();
    let restored = Database::restore_in_memory(&dump[..], &Options::new()).unwrap();
    assert_programs_mean_the_same(&restored);
    for backend in BACKENDS {
        let path = folder.path().join(format!("{backend:?}"));
        std::fs::copy(programs(store_fixture(backend)), &path).unwrap();
        let db = Database::open_or_create(&path, backend).unwrap();
        assert_programs_mean_the_same(&db);
        assert!(dump_of(&db) == dump_of(&restored));
        // A `null` of format 2 is not quoted by a later open.
        db.execute("program gaps { gap(null). }").unwrap();
        assert!(Database::open(&path).unwrap().query("gap(X)").unwrap().row(0).unwrap().values()[0].is_null());
    }
}

/// Opens a store, says what it holds, and keeps it open until it is told to end.
pub fn open(path: &Path) {
    let db = Database::open(path).unwrap();
    let verified = db.verify(&Options::new()).unwrap();
    say(format_args!("{} {}", verified.tx, db.query("manager(zoe, M)").unwrap().len()));
    let mut order = String::new();
    if std::io::stdin().read_line(&mut order).unwrap() > 0 {
        // A dry run upgrades the file, and adds nothing to its history.
        let options = if order == "upgrade\n" { Options::new().dry_run() } else { Options::new() };
        say(db
            .execute_with("manager(dan, erin).", &options)
            .map_or_else(|error| format!("{:?}", error.code), |_| "wrote".into()));
    }
}

/// Runs a test with a store of format 1 alone in its folder, once for each backend.
fn on_fixtures(test: impl Fn(&Path)) {
    for backend in BACKENDS {
        let folder = tempfile::tempdir().unwrap();
        println!("{backend:?}");
        std::fs::copy(store_fixture(backend), folder.path().join("store")).unwrap();
        test(&folder.path().join("store"));
    }
}

fn is_upgraded(path: &Path) -> bool {
    whilom_store::Store::open(path).inspect_err(|error| assert!(error.message.contains("format 1"), "{error}")).is_ok()
}

fn write_from(mut process: Process) -> Vec<String> {
    process.child.stdin.as_mut().unwrap().write_all(b"write\n").unwrap();
    process.finish()
}

/// Starts a process that the permissions of `path` bind, as they do not bind root.
#[cfg(target_os = "linux")]
fn open_as_reader(path: &Path) -> Process {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    const NOBODY: u32 = 65534;
    let mut command = std::process::Command::new("/proc/self/exe");
    if path.metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    let mut reader = Process::spawn(command.args(["--exact", "play_role", "--ignored", "--nocapture"]), path, "open");
    assert_eq!([reader.hear(), reader.hear()], ["ready", "11 1"]);
    reader
}

#[test]
#[cfg(target_os = "linux")]
fn a_store_of_format_1_is_read_from_read_only_media() {
    use std::os::unix::fs::PermissionsExt;
    on_fixtures(|path| {
        let permit = |path: &Path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        let (bytes, folder) = (std::fs::read(path).unwrap(), path.parent().unwrap());
        permit(path, 0o444);
        permit(folder, 0o555);
        for reader in [open_as_reader(path), open_as_reader(path)] {
            assert_eq!(write_from(reader), ["Io"]);
        }
        assert!(std::fs::read(path).unwrap() == bytes && names_beside(path) == ["store"]);
        permit(folder, 0o755);
    });
}

#[test]
fn reading_and_copying_leave_a_store_in_format_1() {
    on_fixtures(|path| {
        let (db, copy) = (Database::open(path).unwrap(), path.with_file_name("copy"));
        db.backup(&copy, None, &Options::new()).unwrap();
        assert!(dump_of(&db) == dump_of(&Database::open(&copy).unwrap()) && db.verify(&Options::new()).is_ok());
        assert!(!is_upgraded(path) && is_upgraded(&copy));
    });
}

#[test]
fn a_store_of_format_1_that_another_writer_holds_is_read_and_later_upgraded() {
    on_fixtures(|path| {
        let (_, other) = whilom_tree::file::open(path).unwrap();
        let write_lock = other.lock_for_writing(Duration::MAX, &Default::default()).unwrap();
        let old_snapshot = other.read().unwrap();
        let old_blocks = || Vec::from_iter((0..9).map(|id| old_snapshot.get(id).unwrap()));
        let (blocks, [writer, reader]) = (old_blocks(), [(); 2].map(|()| Database::open(path).unwrap()));
        let managers = |db: &Database| db.query("manager(_, M)").unwrap().len();
        let before = managers(&reader);
        drop(write_lock);
        assert!(before > 0 && !is_upgraded(path));
        assert_eq!(writer.execute("manager(dan, somebody).").unwrap().tx(), Some(12));
        assert!(is_upgraded(path) && old_blocks() == blocks);
        assert_eq!((managers(&reader), reader.verify(&Options::new()).unwrap().tx), (before + 1, 12));
    });
}

#[test]
fn processes_that_open_a_store_of_format_1_together_make_one_history() {
    on_fixtures(|path| {
        let mut processes = [(); 3].map(|()| Process::start(path, "open"));
        processes.iter_mut().for_each(|process| assert_eq!([process.hear(), process.hear()], ["ready", "11 1"]));
        processes.into_iter().for_each(|process| assert_eq!(write_from(process), ["wrote"]));
        assert!(is_upgraded(path));
        assert_eq!(Database::open(path).unwrap().verify(&Options::new()).unwrap().tx, 14);
    });
}

#[test]
fn a_killed_upgrade_leaves_one_format_or_the_other() {
    let (kills, dump) = (setting("WHILOM_KILLS", 6) as u32, std::fs::read(fixture("jsonl")).unwrap());
    let expected = dump_of(&Database::restore_in_memory(&dump[..], &Options::new()).unwrap());
    on_fixtures(|original| {
        let start = |name: &str| {
            let path = original.with_file_name(name);
            std::fs::copy(original, &path).unwrap();
            let mut process = Process::start(&path, "open");
            assert_eq!([process.hear(), process.hear()], ["ready", "11 1"]);
            process.child.stdin.as_mut().unwrap().write_all(b"upgrade\n").unwrap();
            (process, path, Instant::now())
        };
        let (mut whole, path, started) = start("whole");
        let (_, took) = (whole.hear(), started.elapsed());
        let mut upgraded = vec![is_upgraded(&path)];
        for kill in 0..kills {
            let (process, path, _) = start(&kill.to_string());
            std::thread::sleep(took * kill / kills);
            process.kill();
            upgraded.push(is_upgraded(&path));
            let db = Database::open(&path).unwrap();
            assert!(dump_of(&db) == expected && db.verify(&Options::new()).unwrap().beliefs > 0);
        }
        assert!(upgraded.contains(&true) && upgraded.contains(&false), "{upgraded:?}");
    });
}
