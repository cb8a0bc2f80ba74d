//! How `why` prints. `docs/why.md` has the plain cases.

use crate::Folder;

#[test]
fn values_stay_text_in_a_tree_and_in_dot() {
    let folder = Folder::new();
    folder.write("facts.dl", r#"p("\"]; evil -> x; \\ &lt; \u001b[2J \u202e\n"). program r { q :- p(X), X != a. }"#);
    folder.run(0, "exec db facts.dl");
    for format in ["tree", "dot"] {
        let out = folder.run(0, &format!("why db q --format {format}")).out;
        assert!(out.contains("evil") && !out.contains(['\u{1b}', '\u{202e}']), "{out}");
    }
    let dot = folder.run(0, "why db q --format dot").out;
    let unescaped = dot.replace("\\\\", "").replace("\\\"", "");
    assert!(unescaped.split('"').step_by(2).all(|syntax| !syntax.contains("evil")) && !dot.contains("&lt;"), "{dot}");
}

#[test]
fn a_deep_tree_is_narrow_and_shows_each_step_once() {
    let folder = Folder::new();
    folder.run(0, "exec db -e 'f(0). f(1). program p { f(N + 2) :- f(N), f(N + 1), N < 300. }'");
    let tree = folder.run(0, "why db 'f(300)'").out;
    assert!(tree.lines().all(|line| line.chars().count() < 120));
    assert_eq!(tree.matches("by f(N + 2)").count(), 299);
    for cited in tree.lines().filter_map(|line| Some(line.split_once("  see ")?.1)) {
        assert_eq!(tree.matches(&format!("{cited} f(")).count(), 1, "{cited}");
    }
}

#[test]
fn only_a_bad_question_fails() {
    let folder = Folder::new();
    folder.run(0, "exec db -e 'p(1) from 2020-01-01.'");
    assert_eq!(folder.json(0, "why db 'p(1)'")[0]["holds"], true);
    assert_eq!(folder.json(0, "why db 'p(1) at 2019-01-01'")[0]["other_times"][0]["statement"], 1);
    assert_eq!(folder.json(1, "why db 'p(X)'")[0]["error"]["code"], "input");
    assert_eq!(folder.json(1, "why db 'r(1)'")[0]["error"]["code"], "unknown_relation");
    folder.run(2, "why db 'p(1)' --count");
    folder.run(2, "query db 'p(1)' --format dot");
}
