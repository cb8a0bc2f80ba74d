//! How `recall` and `about` read their arguments and print. `docs/about.md` has the plain cases.

use crate::Folder;

fn notes() -> Folder {
    let folder = Folder::new();
    let script = r#"said(ann, "tea, \"strong\" \u001b[2J \u202e") as S. source(S, chat). likes(bob, tea). zip(ann, "94110").
                    owes(bob, -5, tea). assert cup(N) :- between(1, 12, N)."#;
    folder.write("facts.dl", script);
    folder.run(0, "exec db facts.dl");
    folder
}

#[test]
fn a_value_is_read_as_it_is_written() {
    let folder = notes();
    let relations = |command: &str, list: &str| {
        let found = folder.json(0, command).remove(0);
        Vec::from_iter(found[list].as_array().unwrap().iter().map(|fact| fact["relation"].as_str().unwrap().to_owned()))
    };
    assert_eq!(relations("about db -5", "facts"), ["owes"]);
    assert_eq!(relations("about db '#1'", "facts"), ["source"]);
    assert_eq!(relations(r#"about db '"94110"'"#, "facts"), ["zip"]);
    folder.run(0, r#"exec db -e 'size(94110). both(94110, "94110").'"#);
    assert_eq!(relations("about db 94110", "facts"), ["both", "size", "zip"]);
    assert_eq!(relations("recall db 'size zip' --about 94110", "hits"), ["size", "zip"]);
    assert_eq!(relations("recall db tea --about -5", "hits"), ["owes"]);
    assert_eq!(relations("recall db tea --relation said --relation likes", "hits"), ["likes", "said"]);
    assert!(folder.run(1, "recall db tea --relation zebra").err.contains("leave out --relation"));
    folder.run(1, "recall missing tea");
}

#[test]
fn each_format_has_a_record_for_each_fact_and_values_stay_text() {
    let folder = notes();
    for command in ["recall db strong", "about db ann --relation said"] {
        let table = folder.run(0, command).out;
        assert!(table.contains("strong") && !table.contains(['\u{1b}', '\u{202e}']), "{table}");
        let lines = |format: &str| folder.run(0, &format!("{command} --format {format}")).out.lines().count();
        assert_eq!((lines("csv"), lines("jsonl")), (2, 1));
    }
}

#[test]
fn the_shell_searches_the_past_though_a_relation_has_taken_the_name() {
    let entries = "search(a, b, c).\n?- search(strong, S, _) as of 1.\n.asof 1\n?- search(chat, S, _).\n";
    let out = notes().pipe(entries, 0, "shell db").out;
    assert!(out.contains("#1") && out.contains("#2"), "{out}");
}

#[test]
fn the_shell_finds_facts_under_its_clocks() {
    let entries = ".recall cups\n.about bob\n.asof 0\n.about bob\n";
    let out = notes().pipe(entries, 0, "shell db").out;
    let footers = Vec::from_iter(out.lines().filter(|line| line.starts_with('(')));
    let expected = ["(10 hits of more, as of transaction 1)", "(2 facts, as of transaction 1)"];
    assert_eq!(footers, [&expected[..], &["(0 facts, as of transaction 0)"]].concat());
}
