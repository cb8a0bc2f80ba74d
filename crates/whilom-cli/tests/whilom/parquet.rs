//! Parquet out of each kind of command, and in again.

use super::*;

impl Folder {
    fn save(&self, name: &str, arguments: &str) {
        let mut command = Command::new(WHILOM);
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap()).args(["--format", "parquet"]);
        self.write(name, &command.assert().success().get_output().stdout);
    }
}

#[test]
fn parquet_has_the_table_that_csv_has() {
    let folder = Folder::new();
    folder.run(0, "exec db -e 'p(a, 12345678901234567.89, [1]) from 2020-01-01. p(b, null, []).'");
    folder.run(0, "exec db -e 'retract p(a, _, _) from 2021-01-01 to 2022-01-01.'");
    let cases = [
        ("query db 'p(A, B, C)' --ever", "r(A, B, C)", "A,B,C:list\na,12345678901234567.89,[1]\nb,,[]\n"),
        ("query db 'p(A, B, C)' --count", "r(A, B)", "A,B\n2,2\n"),
        ("query db 'p(b, _, _)'", "r(A)", "A\ntrue\n"),
        ("diff db 'p(A, _, _)' --since 1 --ever", "ever r(A, B, C)", "A,B,C\n2,removed,a\n"),
        ("watch db 'p(A, _, _)' --since 0 --until 2 --ever", "ever r(A, B, a)", "A,B\n1,added\n2,removed\n"),
        ("log db", "r(A, _, _, _, _)", "A\n1\n2\n"),
    ];
    for (at, (command, goal, csv)) in cases.into_iter().enumerate() {
        folder.save("r.parquet", command);
        folder.run(0, &format!("import copy{at} r.parquet"));
        assert_eq!(folder.run(0, &format!("query copy{at} '{goal}' --format csv")).out, csv, "{command}");
    }
}

#[test]
fn parquet_is_refused_before_a_write_where_it_cannot_hold_the_result() {
    let folder = Folder::new();
    assert!(folder.run(2, "exec db -e 'p(1). ?- p(X). ?- p(1).' --format parquet").err.contains("one table"));
    assert!(!folder.path("db").exists());
    assert!(folder.run(2, "watch db 'p(X)' --format parquet").err.contains("--until"));
}

#[test]
fn a_folder_s_packed_file_is_read_only_for_a_relation_that_has_no_plain_one() {
    let folder = Folder::new();
    folder.save("p.parquet", "run -e '?- X = 1.'");
    folder.save("q.parquet", "run -e '?- X = 2.'");
    folder.write("q.csv", "x\n3\n");
    folder.write("notes.xlsx", "no workbook");
    assert_eq!(folder.run(0, "run --facts . -e '?- p(X), q(Y).' --at now --format csv").out, "X,Y\n1,3\n");
}
