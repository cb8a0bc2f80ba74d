use crate::{Database, ErrorCode, Options};

fn dump_of(db: &Database) -> String {
    let mut dump = Vec::new();
    db.dump(&mut dump, &Options::new()).unwrap();
    String::from_utf8(dump).unwrap()
}

fn sample() -> String {
    let db = Database::memory();
    let scripts = [
        "relation pay(who: string, amount) key(who). pay(ann, 1.5) from 2020-01-01. pay(bo, 3d) at 9999-12-31T23:59:59.999.",
        "pay(ann, 2) from 2021-01-01. edge(1, 2) to -0044-03-15. gone(x). retract gone(x). flag.",
        "program p { path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z). materialize path. }",
        "edge(2, 3). retract flag.",
        "relation cites(a, b). cites(inf, #1).",
    ];
    for (number, script) in scripts.into_iter().enumerate() {
        db.execute_with(script, &Options::new().request_id(number.to_string()).meta("by", "\u{9b}me")).unwrap();
    }
    dump_of(&db)
}

fn refusal(lines: &[&str]) -> (usize, String) {
    let error = Database::restore_in_memory(lines.join("\n").as_bytes(), &Options::new()).unwrap_err();
    assert_eq!(error.code, ErrorCode::Input, "{error}");
    (error.cell.unwrap().0, error.message.clone())
}

#[test]
fn a_restored_store_dumps_the_same_bytes_whatever_the_line_ends() {
    for dump in [sample(), dump_of(&Database::memory())] {
        let from_windows = format!("\u{feff}{}\r\n", dump.replace('\n', "\r\n"));
        for text in [&dump, &from_windows] {
            assert_eq!(dump_of(&Database::restore_in_memory(text.as_bytes(), &Options::new()).unwrap()), dump);
        }
    }
}

#[test]
fn no_line_can_be_dropped_repeated_or_moved() {
    let dump = sample();
    let lines: Vec<_> = dump.lines().collect();
    for at in 0..lines.len() {
        assert_eq!(refusal(&lines[..at]).0, at.max(1));
        assert!(refusal(&[&lines[..at], &lines[at + 1..]].concat()).0 >= at);
        assert!(refusal(&[&lines[..=at], &lines[at..]].concat()).0 > at);
        let mut moved = lines.clone();
        moved.swap(at, (at + 1) % lines.len());
        refusal(&moved);
    }
}

#[test]
fn an_edit_needs_the_checksum_removed_and_must_make_sense() {
    let dump = sample();
    assert!(refusal(&[&dump.replace("\"bo\"", "\"bob\"")]).1.contains("checksum"));
    let unsealed = format!("{}{{\"end\": true}}", &dump[..dump.rfind("{\"end\"").unwrap()]);
    let edited = Database::restore_in_memory(unsealed.replace("\"bo\"", "\"bob\"").as_bytes(), &Options::new());
    assert_eq!(edited.unwrap().query_with("pay(bob, _)", &Options::new().ever()).unwrap().len(), 1);
    let edits = [
        ("\"format\": 2", "\"format\": 3", "upgrade"),
        ("\"fingerprint\": \"", "\"fingerprint\": \"0", "\"fingerprint\""),
        ("\"request_id\": \"1\", ", "", "no request id"),
        ("\"request_id\": \"1\"", "\"clock\": \"inf\", \"request_id\": \"1\"", "must be finite"),
        ("[\"bo\", ", "[7, ", "declared as a string"),
        ("[\"bo\", ", "[", "2 columns"),
        ("[\"bo\", ", "[\"ann\", ", "same key"),
        ("\"relation\": \"edge\", \"values\"", "\"relation\": \"other\", \"values\"", "described"),
        ("\"2020-01-01T00:00:00Z\", \"2021", "\"2020-01-01T00:00:00Z\", \"2022", "same key"),
        ("\"2020-01-01T00:00:00Z\", \"2021", "\"2022-01-01T00:00:00Z\", \"2021", "\"valid\""),
        ("\"request_id\": \"1\"", "\"request_id\": \"0\"", "same request id"),
        ("\"request_id\"", "\"request\"", "a field \"request\""),
        ("\"report\": [2,", "\"report\": [\"two\",", "report"),
        (":- edge(X, Y).", ":- edge(X, Y), not path(Y, X).", "program of transaction 3"),
        (":- edge(X, Y).", ":- edge(X, Y", "program of transaction 3"),
    ];
    for (from, to, cause) in edits {
        assert!(unsealed.contains(from), "{from}");
        let (_, message) = refusal(&[&unsealed.replace(from, to)]);
        assert!(message.contains(cause), "{to}: {message}");
    }
}

#[test]
fn an_alteration_must_be_whole() {
    let db = Database::memory();
    db.execute("relation p(a, b: number). p(x, 1). p(y, 1). q(1). program r { s(A) :- p(A, _). }").unwrap();
    db.execute("merge y into x. alter relation p drop b. drop relation q. program r { s(A) :- p(A). }").unwrap();
    let dump = dump_of(&db);
    let lines =
        Vec::from_iter(dump.lines().map(|line| if line.starts_with("{\"end") { "{\"end\": true}" } else { line }));
    let without = |part: &str| refusal(&Vec::from_iter(lines.iter().copied().filter(|line| !line.contains(part)))).1;
    assert!(without("\"into\": 1").contains("alters or drops p"));
    assert!(without("{\"statement\": 3, \"tx\": 2").contains("alters or drops q"));
    assert!(without("s(A) :- p(A).").contains("program of transaction 2"));
    for (from, to, cause) in [("\"into\": 1", "\"into\": 2", "become one"), ("[0]}", "[0, 1]}", "each of its columns")]
    {
        assert!(refusal(&[&lines.join("\n").replace(from, to)]).1.contains(cause), "{to}");
    }
}

#[test]
fn a_later_version_may_gain_validity_and_have_other_values() {
    let dump = sample();
    let (old, new) =
        ("1.5], \"valid\": [[\"2020-01-01T00:00:00Z\", \"2021", "7], \"valid\": [[\"2019-01-01T00:00:00Z\", \"2021");
    let edited = format!("{}{{\"end\": true}}", &dump[..dump.rfind("{\"end\"").unwrap()]).replace(old, new);
    let db = Database::restore_in_memory(edited.as_bytes(), &Options::new()).unwrap();
    let in_2019 = Options::new().at(crate::Time::parse("2019-06-01").unwrap());
    assert_eq!(db.query_with("pay(ann, 7) as #1", &in_2019).unwrap().len(), 1);
    assert_eq!(db.query_with("pay(ann, _)", &in_2019.as_of(1)).unwrap().len(), 0);
    db.verify(&Options::new()).unwrap();
}
