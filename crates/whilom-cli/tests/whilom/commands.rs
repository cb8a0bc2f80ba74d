//! Each command's output and exit status.

use serde_json::json;

use crate::Folder;

const JOBS: &str = "person,company,valid_from,valid_to\nalice,acme,2020-01-01,2022-06-01\nalice,globex,2022-06-01,\n";
const ONE_JOB: &str = "constraint one_job: job(P, A), job(P, B) => A = B.";

/// Runs `test` on a store of each backend, named `db`, that holds `JOBS` as transaction 1.
fn on_each_backend(test: impl Fn(&Folder)) {
    for backend in ["redb", "sqlite"] {
        let folder = Folder::new();
        folder.write("job.csv", JOBS);
        folder.run(0, &format!("init db --backend {backend}"));
        let report = "transaction 1: 2 asserted, 0 retracted\n  relation job(person: string, company: string)\n";
        assert_eq!(folder.run(0, "import db job.csv").out, report);
        test(&folder);
    }
}

#[test]
fn an_answer_prints_in_four_formats() {
    let script = "-e 'p(a, 1) from 2020-01-01 to 2021-01-01. p(a, 1) from 2022-01-01. ?- p(X, N).'";
    let print = |format| Folder::new().run(0, &format!("--format {format} run {script}")).out;
    let row = r#"{"values": ["a", 1], "valid": [["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"], ["2022-01-01T00:00:00Z", null]]}"#;
    assert!(print("json").ends_with(&format!("\"columns\": [\"X\", \"N\"], \"rows\": [{row}]}}\n")));
    assert_eq!(print("jsonl"), format!("{row}\n"));
    assert_eq!(
        print("csv"),
        "X,N,valid_from,valid_to\na,1,2020-01-01T00:00:00Z,2021-01-01T00:00:00Z\na,1,2022-01-01T00:00:00Z,\n"
    );
    assert!(print("table").ends_with("a  1  from 2020-01-01 to 2021-01-01, from 2022-01-01\n(1 row)\n"));
}

#[test]
fn a_goal_against_a_store_is_about_now() {
    on_each_backend(|folder| {
        let answer = &folder.json(0, "query db 'job(alice, C)'")[0];
        assert_eq!((&answer["tx"], &answer["rows"]), (&json!(1), &json!([{"values": ["globex"]}])));
        assert!(answer["at"].is_string());
        assert!(
            folder.run(0, "query db 'job(alice, C)'").out.ends_with("as of transaction 1; --ever shows all time)\n")
        );
        assert_eq!(folder.json(0, "query db --at 2021-01-01 'job(_, C)'")[0]["rows"], json!([{"values": ["acme"]}]));
        let clipped = json!([{"values": ["acme"], "valid": [["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"]]}]);
        assert_eq!(folder.json(0, "query db 'job(_, C)' --from -inf --to 2021-01-01")[0]["rows"], clipped);
        assert_eq!(
            folder.json(0, "query db 'job(P, C)' --ever --count"),
            [json!({"tx": 1, "tuples": 2, "intervals": 2})]
        );
    });
}

#[test]
fn a_write_prints_its_report_and_then_its_answers() {
    on_each_backend(|folder| {
        let script = r#"-e 'retract job($p, globex) from 2024-01-01. ?- job($p, C).' --param 'p="alice"'"#;
        let dry = folder.json(0, &format!("exec db {script} --dry-run"));
        assert_eq!((&dry[0]["tx"], &dry[0]["retracted"], &dry[1]["rows"]), (&json!(null), &json!(1), &json!([])));
        let write = format!("exec db {script} --if-tx 1 --request-id r1 --meta why=left");
        assert_eq!(folder.json(0, &write)[0], folder.json(0, &write)[0]);
        assert_eq!(folder.json(1, "exec db -e 'p(1).' --if-tx 1")[0]["error"]["code"], "conflict");
        assert_eq!(folder.json(0, "query db 'job(alice, C)' --as-of 1")[0]["rows"], json!([{"values": ["globex"]}]));
        assert_eq!(folder.json(0, "log db")[0]["transactions"][1]["meta"], json!({"why": "left"}));
    });
}

#[test]
fn a_violated_constraint_exits_with_3() {
    on_each_backend(|folder| {
        folder.pipe(ONE_JOB, 0, "define db rules -");
        assert_eq!(folder.json(0, "check db"), [json!({"tx": 2, "violations": []})]);
        let refusal = &folder.json(3, "exec db -e 'job(alice, hooli) from 2030-01-01.' --dry-run")[0]["error"];
        assert_eq!(
            (&refusal["code"], &refusal["violations"][0]["constraint"]),
            (&json!("constraint"), &json!("one_job"))
        );
        assert!(folder.run(3, "exec db -e 'job(alice, hooli).'").err.contains("\"hooli\""));
        folder.run(0, "define db more -e 'constraint no_acme :- job(P, acme), P != bob.' --allow-existing");
        assert_eq!(folder.json(3, "check db")[0]["violations"][0]["values"], json!(["alice"]));
        folder.run(0, "check db --at now");
    });
}

#[test]
fn every_command_prints_in_every_format() {
    on_each_backend(|folder| {
        folder.write("rules.dl", "employed(P) :- job(P, _).\n");
        folder.write("goal.dl", "?- job(P, _).\n");
        folder.run(0, "define db rules rules.dl");
        let commands = [
            ("log db", "asserted"),
            ("schema db", "employed"),
            ("explain db 'employed(P)'", "job(P, _)"),
            ("explain goal.dl --facts .", "job(P, _)"),
            ("graph db", "employed"),
            ("graph rules.dl --facts .", "employed"),
            ("fmt rules.dl", "employed(P) :- job(P, _)."),
            ("exec db -e 'p(1).'", "asserted"),
        ];
        for (command, word) in commands {
            assert_eq!(folder.json(0, command).len(), 1);
            for format in ["table", "json", "jsonl", "csv"] {
                assert!(
                    folder.run(0, &format!("{command} --format {format}")).out.contains(word),
                    "{command} {format}"
                );
            }
        }
    });
}

#[test]
fn an_export_imports_unchanged() {
    on_each_backend(|folder| {
        folder.write(
            "t.dl",
            r#"t("42", "=1+1", -3d, " a ") from 2020-01-01. t("7", "\u001b[0m", 5s, "") to 2021-01-01."#,
        );
        folder.run(0, "exec db t.dl");
        folder.write("copy.csv", folder.run(0, "query db 't(A, B, C, D)' --ever --format csv").out);
        folder.run(0, "import db copy.csv");
        let rows = |relation| folder.json(0, &format!("query db '{relation}(A, B, C, D)' --ever"));
        assert_eq!(rows("copy"), rows("t"));
    });
}

#[test]
fn a_bad_row_names_its_place_and_keeps_nothing() {
    on_each_backend(|folder| {
        folder.write("good.csv", "x\n1\n");
        folder.write("bad.csv", "x,valid_from\n1,2020-01-01\n2,soon\n");
        let error = &folder.json(1, "import db good.csv bad.csv")[0]["error"];
        assert_eq!((&error["line"], &error["column"]), (&json!(3), &json!(2)));
        assert!(error["message"].as_str().unwrap().contains("bad.csv"));
        assert_eq!(folder.json(0, "schema db")[0]["tx"], 1);
    });
}

#[test]
fn only_a_write_creates_a_store() {
    let folder = Folder::new();
    for command in ["query db 'p(X)'", "log db", "schema db", "check db", "explain db 'p(X)'", "exec db missing.dl"] {
        folder.run(1, command);
    }
    folder.run(0, "exec db -e 'p(1).' --dry-run");
    assert!(!folder.path("db").exists());
    folder.run(0, "exec db -e 'p(1).'");
    folder.run(1, "init db");
    assert_eq!(folder.json(0, "query db 'p(X)'")[0]["rows"], json!([{"values": [1]}]));
}

#[test]
fn a_mistake_in_the_arguments_exits_with_2() {
    let mistakes = ["run", "run a -e b", "run -e x --at 2020", "run -e x --ever --at now", "run -e x --param p=alice"];
    for arguments in mistakes.into_iter().chain(["run -e x --timeout 30", "run -e x --threads 0", "launch"]) {
        assert_eq!(Folder::new().json(2, arguments)[0]["error"]["code"], "input", "{arguments}");
    }
}

#[test]
fn an_error_shows_its_line() {
    let folder = Folder::new();
    folder.write("bad.dl", "\u{feff}p(1).\r\nq(X, Y) :- p(X).\r\n");
    let ran = folder.run(1, "run bad.dl");
    assert!(ran.out.is_empty() && ran.err.contains("bad.dl:2:") && ran.err.contains("q(X, Y) :- p(X)."), "{}", ran.err);
    let error = &folder.json(1, "run bad.dl")[0]["error"];
    assert_eq!((&error["code"], &error["line"]), (&json!("unsafe"), &json!(2)));
}

#[test]
fn a_limit_says_that_it_cut() {
    let (folder, command) = (Folder::new(), "run -e '?- between(1, 5, X).' --limit 2");
    assert!(folder.run(0, command).out.ends_with("(--limit cut it to the first 2 of 5 rows)\n"));
    assert!(folder.run(0, &format!("{command} --format csv")).err.contains("the first 2 of 5 rows"));
    assert_eq!(folder.json(0, command)[0]["truncated"], true);
}

#[test]
fn no_value_becomes_a_terminal_escape() {
    let folder = Folder::new();
    folder.write("p.csv", "x\n\u{1b}[2J\n\u{9b}2J\n");
    folder.run(0, "import db p.csv --meta by=\u{1b}[2J");
    for command in ["query db 'p(X)'", "log db", "query db 'p(X), X > 1'"] {
        for format in ["table", "json", "jsonl", "csv"] {
            let ran = folder.run(command.contains('>').into(), &format!("{command} --format {format}"));
            assert!(!(ran.out + &ran.err).contains(['\u{1b}', '\u{9b}']), "{command} {format}");
        }
    }
}

#[test]
fn fmt_checks_and_rewrites() {
    let folder = Folder::new();
    folder.write("a.dl", "% kept\nq(X):-p( X ).");
    assert!(folder.run(1, "fmt --check a.dl").err.contains("a.dl"));
    folder.run(0, "fmt --write a.dl");
    folder.run(0, "fmt --check a.dl");
    assert_eq!(std::fs::read_to_string(folder.path("a.dl")).unwrap(), "% kept\nq(X) :- p(X).\n");
}

#[test]
fn every_command_has_examples_in_its_help() {
    let folder = Folder::new();
    let help = folder.run(0, "--help").out;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|&command| command != "help").collect();
    assert!(commands.len() >= 12);
    for command in commands {
        assert!(folder.run(0, &format!("{command} --help")).out.contains(&format!("Examples:\n  whilom {command} ")));
    }
}

#[test]
fn an_import_counts_the_rows_of_no_length() {
    let folder = Folder::new();
    folder.write("p.csv", "name,valid_from,valid_to\nal,2020-01-01,2020-01-01\nbo,2020-01-01,\n");
    for _first_and_repeated in 0..2 {
        let report = &folder.json(0, "import db p.csv --request-id r")[0];
        assert_eq!((&report["asserted"], &report["no_length"]), (&json!(1), &json!(1)));
    }
    assert!(folder.run(0, "import db p.csv").out.contains("1 row of no length left out"));
}

#[test]
fn an_import_reports_the_columns_that_it_names() {
    on_each_backend(|folder| {
        let relations = |command| {
            let report: serde_json::Value = serde_json::from_str(&folder.run(0, command).out).unwrap();
            report["relations"].clone()
        };
        assert_eq!(relations("import db job.csv --format json"), json!(null));
        folder.write("pay.csv", "Full Name,Amount,Note:any\nal,1.5,x\n");
        let columns = json!([
            {"name": "full_name", "type": "string", "nullable": true},
            {"name": "amount", "type": "number", "nullable": true},
            {"name": "note", "type": null},
        ]);
        for _first_and_repeated in 0..2 {
            let reported = relations("import db pay.csv --request-id r --format json");
            assert_eq!(reported, json!([{"name": "pay", "columns": columns}]));
        }
    });
}

#[test]
fn only_a_read_takes_another_now() {
    let folder = Folder::new();
    assert!(folder.run(1, "exec db -e 'p(1) from now.' --now 2020-01-01").err.contains("leave out --now"));
    folder.run(0, "init db");
    let page = &folder.json(0, "query db 'between(1, 3, X), T = now' --now 2020-01-01 --offset 2")[0];
    assert_eq!(page["rows"], json!([{"values": [3, {"time": "2020-01-01T00:00:00Z"}]}]));
}
