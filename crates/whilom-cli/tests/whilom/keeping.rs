//! `dump`, `restore`, `backup`, `verify` and `erase`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::{Folder, WHILOM};

fn filled() -> Folder {
    let folder = Folder::new();
    folder.run(0, r#"exec db -e 'job(ann, "=acme\u001b[2J") as S. source(S, hr). job(bo, globex).' --meta by=ann"#);
    folder
}

#[test]
fn a_store_that_mcp_creates_is_indexed_with_no_transaction_and_so_is_its_dump() {
    let folder = filled();
    let header = |store: &str| folder.run(0, &format!("dump {store} -")).out.lines().next().unwrap().to_owned();
    // With no client, the server has nothing more to do.
    for store in ["db", "new"] {
        Command::new(WHILOM).arg("mcp").arg(folder.path(store)).stdin(Stdio::null()).output().unwrap();
    }
    assert!(header("new").ends_with(r#""tx": 0, "last_statement": 0, "indexed": true}"#), "{}", header("new"));
    assert!(!header("db").contains("indexed"));
    folder.run(0, "exec new -e 'note(foxes).'");
    folder.pipe(&folder.run(0, "dump new -").out, 0, "restore again -");
    folder.run(0, "verify again");
    assert_eq!(header("again"), header("new"));
    assert_eq!(folder.run(0, "query again 'search(fox, _S, _), note(N) as _S' --format csv").out, "N\nfoxes\n");
}

#[test]
fn a_dump_goes_through_pipes_and_files_and_replaces_nothing_unasked() {
    let folder = filled();
    let dump = folder.run(0, "dump db -").out;
    assert_eq!(folder.json(0, "dump db file"), [json!({"tx": 1, "bytes": dump.len(), "path": "file"})]);
    folder.pipe(&dump, 0, "restore piped - --backend sqlite");
    assert_eq!(folder.run(0, "restore new file --format csv").out, format!("tx,bytes,path\n1,{},new\n", dump.len()));
    folder.run(0, "backup piped copy");
    assert!(std::fs::read(folder.path("copy")).unwrap().starts_with(b"SQLite"));
    assert!(["piped", "new", "copy"].iter().all(|store| folder.run(0, &format!("dump {store} -")).out == dump));
    for command in ["dump db file", "restore new file", "backup db copy"] {
        assert!(folder.run(1, command).err.contains("--overwrite"));
        folder.run(0, &format!("{command} --overwrite"));
    }
    assert!(folder.run(2, "restore file db").err.contains("the new store comes first"));
    let error = &folder.pipe(&dump[..dump.len() / 2], 1, "restore cut - --format json").out;
    assert!(error.contains(r#""code": "input""#) && error.contains(r#""line": "#) && !folder.path("cut").exists());
}

#[test]
fn verify_fails_on_a_damaged_store() {
    let folder = filled();
    folder.run(0, "backup db copy");
    assert_eq!(folder.json(0, "verify copy")[0]["statements"], 3);
    let mut bytes = std::fs::read(folder.path("copy")).unwrap();
    while let Some(at) = bytes.windows(6).position(|word| word == b"globex") {
        bytes[at] ^= 1;
    }
    folder.write("copy", bytes);
    for command in ["verify copy", "backup copy other", "dump copy other", "erase copy --value 1 --yes"] {
        assert_eq!(folder.json(1, command)[0]["error"]["code"], "corrupt");
    }
    assert!(!folder.path("other").exists());
}

#[test]
fn erase_needs_yes_and_a_watch_in_another_process_hears_of_it() {
    let folder = filled();
    let mut watch = Command::new(WHILOM);
    watch.args(["watch", "db", "job(P, _)", "--since", "0", "--until", "3", "--format", "json", "--timeout", "60s"]);
    let mut watch = watch.current_dir(folder.0.path()).stdout(Stdio::piped()).spawn().unwrap();
    let mut diffs = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(diffs.next().unwrap().contains("ann"));

    for format in ["table", "csv", "json", "jsonl"] {
        let ran = folder.run(0, &format!("erase db 'job($p, _)' --param p='\"ann\"' --format {format}"));
        assert!(ran.out.contains("acme") && !ran.out.contains('\u{1b}'), "{}", ran.out);
    }
    folder.run(2, "erase db --yes");
    folder.run(2, "erase db --value ann --yes");
    let erasure = &folder.json(0, r#"erase db --value '"ann"' --yes --limit 1"#)[0];
    assert_eq!([&erasure["tx"], &erasure["erased"], &erasure["truncated"]], [&json!(2), &json!(2), &json!(true)]);
    assert_eq!(erasure["redacted"], json!([{"value": "ann", "site": "metadata", "name": "by", "count": 1, "tx": 1}]));

    folder.run(0, "exec db -e 'job(cy, globex).'");
    let rest: Vec<_> = diffs.collect();
    assert!(rest[0].contains(r#""erasure": true"#) && !rest[0].contains("ann") && rest[1].contains("cy"), "{rest:?}");
    assert!(watch.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_limit_on_the_size_of_files_is_an_io_error() {
    for backend in ["redb", "sqlite"] {
        let folder = Folder::new();
        folder.run(0, &format!("init db --backend {backend}"));
        let many = "between(1, 100000, X), Y = node(X)";
        for arguments in [format!("exec db -e 'assert n(X, Y) :- {many}.'"), format!("run -e '?- {many}.' > out")] {
            let mut shell = Command::new("sh");
            shell.current_dir(folder.path("")).args([
                "-c",
                &format!("ulimit -f 2000; exec \"$0\" {arguments}"),
                WHILOM,
            ]);
            let output = shell.output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && said.starts_with("error[io]"), "{}: {said}", output.status);
        }
        assert_eq!(folder.json(0, "verify db")[0]["tx"], 0);
    }
}

#[test]
fn erase_takes_many_things_and_their_values_from_the_history_file() {
    let folder = filled();
    let kept = "#V2\n?- job(annual, C).\n";
    let typed = format!("{kept}{}\n{}\n", r"job(\nann, acme).", r#"note("o\\"k")."#);
    folder.write("history", &typed);
    let erase = |more: &[&str]| {
        let mut command = Command::new(WHILOM);
        command.args(["erase", "db", "job(bo, _)", "source(_, _)", "--value", r#""ann""#, "--value", r#""o\"k""#]);
        let output = command.args(more).env("WHILOM_HISTORY", "history").current_dir(folder.0.path()).output().unwrap();
        (String::from_utf8(output.stdout).unwrap(), std::fs::read_to_string(folder.path("history")).unwrap())
    };
    let (out, history) = erase(&[]);
    assert!(out.contains(r#""ann" would go from 1 line of the shell's history"#) && history == typed, "{out}");
    let (out, history) = erase(&["--yes"]);
    assert!(out.contains("3 statements erased") && history == kept, "{out}{history}");
    assert!(!folder.run(0, "dump db -").out.contains("ann"));
}

#[test]
fn a_piped_import_is_known_by_its_bytes() {
    let (folder, import) = (Folder::new(), "import db - --relation p --request-id r --format json");
    let first = folder.pipe("n\n1\n", 0, import).out;
    assert!(first.contains(r#""asserted": 1"#) && folder.pipe("n\n1\n", 0, import).out == first, "{first}");
    assert!(folder.pipe("n\n2\n", 1, import).out.contains("conflict"));
}

#[test]
fn a_page_that_makes_redb_panic_is_one_clean_error() {
    let folder = filled();
    let mut bytes = std::fs::read(folder.path("db")).unwrap();
    bytes.chunks_mut(4096).skip(1).for_each(|page| page[4..64].fill(0xFF));
    folder.write("db", bytes);
    let err = folder.run(1, "query db 'job(P, C)'").err;
    assert!(err.contains("redb met a page that it cannot read") && !err.contains("panicked"), "{err}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_erasure_makes_no_file_in_the_temporary_folder() {
    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
    let (folder, temporary) = (Folder::new(), tempfile::tempdir().unwrap());
    folder.run(0, "init db --backend sqlite");
    // SQLite keeps a copy of under 2 MB in memory.
    let hash = |row: u64| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), row);
    let text = |row| (0..2000).map(|_| format!("{:x}", hash(row))).collect::<String>();
    folder.write("p.csv", (0..150).fold("id,text\n".to_owned(), |csv, row| csv + &format!("{row},t{}\n", text(row))));
    folder.run(0, "import db p.csv");
    // Such a file may never have a name, but closing it is an event of its folder.
    let (events, mut erase) = (Inotify::init(InitFlags::IN_NONBLOCK).unwrap(), Command::new(WHILOM));
    events.add_watch(temporary.path(), AddWatchFlags::IN_CLOSE_WRITE).unwrap();
    erase.arg("erase").arg(folder.path("db")).args(["p(1, _)", "--yes"]).env("SQLITE_TMPDIR", temporary.path());
    assert!(erase.output().unwrap().status.success());
    assert_eq!(events.read_events().err(), Some(nix::Error::EAGAIN));
}
