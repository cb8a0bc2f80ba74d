//! Users' text stays text, wherever it is printed.

use crate::{Folder, Ran};

/// Escapes in both widths, a bell, a lone carriage return, overrides of direction, and DOT's and HTML's syntax.
const HOSTILE: &str = "x\u{1b}]0;title\u{7}\u{9b}2J\r\u{7f}\u{202e}\u{2066}\u{2028}\\N&lt;<b>";

#[track_caller]
fn assert_inert(Ran { out, err }: &Ran, command: &str) {
    let acts = |c: char| (c.is_control() && !"\n\t".contains(c)) || "\u{202e}\u{2066}\u{2028}".contains(c);
    assert!(!out.contains(acts) && !err.contains(acts), "{command:?}\n{out:?}\n{err:?}");
}

/// The hostile text in a string of a script, raw but for what would end the string.
fn in_string() -> String {
    HOSTILE.replace('\\', "\\\\").replace('\r', "\\r")
}

#[test]
fn no_command_prints_what_a_terminal_would_obey() {
    let (folder, text, comment) = (Folder::new(), in_string(), HOSTILE.replace('\r', ""));
    let program = format!(
        "q(X) :- p(X), /* {HOSTILE} */ X != \"{text}!\". % {comment}
         constraint c warn :- p(\"{text}\"), p(X). constraint d :- bad(X)."
    );
    let script = format!("relation k(a, b) key(a). relation bad(a). k(1, \"{text}\") from 2020-01-01. p(\"{text}\").");
    folder.write("s.dl", format!("{script} program r {{ {program} }} ?- q(X), X != \"{text}?\". ?- p(X)."));
    folder.write("t.csv", format!("\"{HOSTILE}\",valid_from\na,\"{HOSTILE}\"\n"));
    folder.write("u.csv", format!("{comment} title\n\na,b\nx,1\ny,\"{HOSTILE}\"\n"));
    let commands = [
        (0, "exec db s.dl --meta 'RAW=RAW' --request-id 'RAW'"),
        (0, "exec db -e 'k(1, b) from 2021-01-01. k(1, \"TEXT\") from 2022-01-01.' --dry-run"),
        (0, "define db other -e 'z(\"TEXT\").' --dry-run"),
        (0, "run s.dl"),
        (0, "fmt s.dl"),
        (0, "graph s.dl"),
        (0, "explain s.dl"),
        (0, "explain db"),
        (0, "query db 'q(X), sys_program(N, T), sys_tx_meta(_, K, V)'"),
        (0, "why db 'q(\"TEXT\")'"),
        (0, "why db 'q(\"TEXT!\")'"),
        (0, "diff db 'q(X)' --since 0"),
        (0, "history db 'q(X)'"),
        (0, "log db"),
        (0, "schema db"),
        (0, "check db"),
        (0, "import db u.csv --dry-run"),
        (3, "exec db -e 'bad(\"TEXT\"). bad(\"TEXT2\").'"),
        (1, "import db t.csv"),
        (1, "import db t.csv --valid-from 'RAW?' --relation 'RAW'"),
        (1, "import db 'RAW.csv'"),
        (1, "query db 'p(X), Y = X + 1'"),
        (1, "query db 'p(X), str_matches(X, \"TEXT(\")'"),
        (1, "query db 'p(RAW)'"),
        (1, "query 'RAW' 'p(X)'"),
        (1, "run 'RAW'"),
        (1, "define db 'RAW' -e ''"),
        (2, "query db 'p(X)' --at 'RAW'"),
    ];
    for format in ["table", "json", "csv"] {
        for (status, command) in commands {
            let command = format!("{} --format {format}", command.replace("RAW", HOSTILE).replace("TEXT", &text));
            assert_inert(&folder.run(status, &command), &command);
        }
    }
    let entries = format!("?- q(X).\ny(X) :- p(X), X != \"{text}!\".\n.list\n.rules\n.why q(\"{text}\")\n.{comment}\n");
    let shell = folder.pipe(&entries, 1, "shell db");
    assert!(shell.out.contains("\\u009b2J"), "{}", shell.out);
    assert_inert(&shell, "shell");
}

#[test]
fn a_value_is_no_dot_syntax() {
    let folder = Folder::new();
    let fact = r#"p("\"]; evil -> x; \\\" \\N &lt;")"#;
    folder.run(0, &format!("exec db -e '{fact}.'"));
    let dot = folder.run(0, &format!("why db '{fact}' --format dot")).out;
    let unescaped = dot.replace("\\\\", "").replace("\\\"", "");
    let syntax: String = unescaped.split('"').step_by(2).collect();
    assert!(dot.contains("evil") && !syntax.contains("evil") && !unescaped.contains("\\N") && !dot.contains("&lt;"));
}

#[test]
fn an_export_imports_as_the_same_text_and_so_does_a_formatted_script() {
    let folder = Folder::new();
    folder.write("s.dl", format!("p(\"{}\"). p(\"=1+1\"). p(\"a;@b\"). p(\"'=1\"). ?- p(X).", in_string()));
    let rows = |command: &str| folder.json(0, command)[0]["rows"].clone();
    folder.write("p.csv", folder.run(0, "run s.dl --format csv").out);
    folder.write("formatted.dl", folder.run(0, "fmt s.dl").out);
    folder.run(0, "import db p.csv");
    assert_eq!(rows("run s.dl")[3]["values"][0], HOSTILE);
    assert_eq!(rows("query db 'p(X)' --ever"), rows("run s.dl"));
    assert_eq!(rows("run formatted.dl"), rows("run s.dl"));
}
