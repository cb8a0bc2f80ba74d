//! Files past the limits, scripts from Windows, and first writes that fail.

use crate::Folder;

#[track_caller]
fn error(folder: &Folder, command: &str) -> (String, String) {
    let error = &folder.json(1, command)[0]["error"];
    (error["code"].as_str().unwrap().into(), error["message"].as_str().unwrap().into())
}

#[test]
fn a_first_write_that_keeps_nothing_leaves_no_file() {
    let folder = Folder::new();
    folder.write("p.csv", "a\n1,2\n");
    for command in ["exec db -e 'p(X).'", "define db r -e 'q(X) :- unknown(X).'", "import db p.csv", "import db no.csv"]
    {
        folder.run(1, command);
    }
    folder.run(3, "exec db -e 'p(1). program r { constraint c :- p(_). }'");
    folder.run(0, "exec db -e 'p(1).' --dry-run");
    folder.pipe("a\n1\n", 0, "import db - --relation p --dry-run");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn first_writes_that_race_are_all_kept() {
    let folder = &Folder::new();
    let mut numbers: Vec<_> = std::thread::scope(|scope| {
        let write =
            |n| scope.spawn(move || folder.json(0, &format!("exec db -e 'p({n}).'"))[0]["tx"].as_u64().unwrap());
        (0..6).map(write).collect::<Vec<_>>().into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6]);
    assert_eq!(folder.json(0, "query db 'p(X)' --count")[0]["tuples"], 6);
}

#[test]
fn a_script_saved_on_windows_is_its_clean_twin() {
    let (folder, clean) = (Folder::new(), "% Names\nname(\"Zoë\").\n");
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(bytes));
    for bytes in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), format!("{marked}\u{1a}").into_bytes()] {
        folder.write("s.dl", bytes);
        folder.run(0, "fmt --check s.dl");
        folder.run(0, "define db names s.dl");
        assert_eq!(folder.json(0, "query db 'sys_program(_, T)'")[0]["rows"][0]["values"][0], clean);
    }
    let refused: [(&[u8], _); 4] = [
        ("p(“a”).".as_bytes(), "curly quotes"),
        ("p(\"a”).".as_bytes(), "curly quotes"),
        (b"p(\x93a\x94).", "curly quotes"),
        (b"p(\"Zo\xeb\").", "save it as UTF-8"),
    ];
    for (bytes, cause) in refused {
        folder.write("s.dl", bytes);
        assert!(error(&folder, "run s.dl").1.contains(cause), "{cause}");
    }
}

#[test]
fn a_long_recursion_is_refused_with_an_option_that_lets_it_finish() {
    let (folder, run) = (Folder::new(), "run -e 'r(0). r(X + 1) :- r(X), X < 3000. ?- r(X).' --count");
    let (code, message) = error(&folder, &format!("{run} --max-growth 1"));
    assert!(code == "limit" && message.contains("--max-growth"), "{message}");
    assert_eq!(folder.json(0, &format!("{run} --max-growth 200"))[0]["tuples"], 3001);
}

#[test]
fn files_past_a_limit_are_refused_as_limit() {
    let (folder, long) = (Folder::new(), "x".repeat((16 << 20) + 1));
    std::fs::File::create(folder.path("huge.dl")).unwrap().set_len((256 << 20) + 1).unwrap();
    folder.write("cell.csv", format!("a\n1\n{long}\n"));
    folder.write("list.jsonl", format!("{{\"a\": [\"{long}\"]}}\n"));
    folder.write("wide.csv", (0..256).map(|column| format!("c{column},")).collect::<String>());
    folder.write("facts.dl", "p(1, 2, 3).\n".repeat(100_000));
    for command in ["run huge.dl", "import db cell.csv", "import db list.jsonl", "import db wide.csv"] {
        assert_eq!(error(&folder, command).0, "limit", "{command}");
    }
    for command in
        ["run facts.dl --memory 2MiB", "exec db facts.dl --memory 2MiB", "define db p facts.dl --memory 2MiB"]
    {
        assert!(error(&folder, command).1.contains("--memory"), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn runaway_work_under_a_ulimit_reaches_the_default_budget() {
    let script = "n(X) :- between(1, 100000, X). ?- n(A), n(B), n(C).";
    let output = std::process::Command::new("sh")
        .args([
            "-c",
            r#"ulimit -v 400000 && exec "$0" run --threads 2 --count -e "$1""#,
            env!("CARGO_BIN_EXE_whilom"),
            script,
        ])
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("memory budget of 97.7 MiB"), "{message}");
}
