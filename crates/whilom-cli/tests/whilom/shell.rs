//! The shell, through a pseudo-terminal and through a pipe.

use std::process::Command;

use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::{Folder, WHILOM};

/// Only a test that fails waits this long.
const PATIENCE_MS: u64 = 60_000;
/// The editor turns bracketed paste on when it starts to read, and off when it has an entry.
const READING: &str = "\x1b[?2004h";
const READ: &str = "\x1b[?2004l";

struct Terminal(PtySession);

impl Terminal {
    fn open(folder: &Folder, arguments: &[&str]) -> Self {
        let mut command = Command::new(WHILOM);
        command.arg("shell").args(arguments).current_dir(folder.path(""));
        command.env("WHILOM_HISTORY", "history").env("TERM", "xterm").env_remove("NO_COLOR");
        let mut terminal = Self(spawn_command(command, Some(PATIENCE_MS)).unwrap());
        terminal.expect(READING);
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
    }

    /// Waits for a text, and returns what came before it.
    #[track_caller]
    fn expect(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap().replace('\r', "")
    }

    /// Types keys and Enter, and returns what the shell printed in answer.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.expect(READ);
        self.expect(READING)
    }

    #[track_caller]
    fn check(&mut self, keys: &str, expected: &str) {
        let printed = self.enter(keys);
        assert!(printed.contains(expected), "{keys:?} printed {printed}");
    }

    /// Presses Ctrl-D, and returns the shell's last words.
    fn leave(mut self) -> String {
        self.press("\x04");
        let printed = self.0.exp_eof().unwrap();
        assert!(matches!(self.0.process().wait().unwrap(), WaitStatus::Exited(_, 0)));
        printed.replace('\r', "")
    }
}

#[test]
fn a_rule_over_several_lines_is_usable_at_once_and_plainly_unstored() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &["db"]);
    terminal.check("edge(1, 2). edge(2, 3).", "transaction 1: 2 asserted");
    terminal.press("hop(X, Z) :-\r");
    terminal.expect("end with `.`");
    terminal.check("edge(X, Y),\redge(Y, Z).", "1 rule added, not stored");
    terminal.expect("whilom (1 unstored)> ");
    terminal.check("?- hop(X, Z).", "1  3\n(1 row");
    terminal.check(".save graph", "program graph gains 1 rule");
    terminal.expect("whilom> ");
    terminal.enter("end(Z) :- hop(_, Z).");
    assert!(terminal.leave().contains("leaving 1 rule unstored:\n  end(Z) :- hop(_, Z)."));
    folder.run(0, "query db 'hop(1, 3)'");
    folder.run(1, "query db 'end(3)'");
}

#[test]
fn tab_completes_commands_relations_and_files() {
    let folder = Folder::new();
    folder.write("my facts.dl", "colleague(alice).");
    let mut terminal = Terminal::open(&folder, &[]);
    terminal.check(".lo\t my\t", "1 asserted");
    terminal.check("friendly(P) :- coll\t(P).", "1 rule added");
    terminal.check("?- fri\t(P).", "alice");
    terminal.check(".wh\t fri\t(alice)", "colleague");
    terminal.press(".l\t\t");
    terminal.expect("limit");
    terminal.expect("list");
}

#[test]
fn history_holds_whole_entries_and_outlasts_the_shell() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &[]);
    terminal.check("?- X = 6 *\r7.", "42");
    assert!(!terminal.leave().contains("unstored"));
    Terminal::open(&folder, &[]).check("\x1b[A", "42");
}

#[test]
fn nothing_that_is_pasted_or_typed_ahead_is_lost() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &[]);
    let pasted = "p(1) to 2020-01-01.\ra(X) :- b(X).\rb(X) :- p(X) ; a(X).\r.ever\r?- a(X).\r.time";
    terminal
        .check(&format!("\x1b[200~{pasted}\x1b[201~"), "1  to 2020-01-01\n(1 row, as of transaction 1)\ntiming is on");
    terminal.press("p(2).\rp(3).\r?- N = sum X : { ever p(X) as _ }, M = N * 7.\r");
    terminal.expect("6  42");
}

#[test]
fn typing_is_highlighted() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &[]);
    terminal.press("?- not p(X, 12");
    terminal.expect("\x1b[35mnot\x1b[0m \x1b[1mp\x1b[0m(\x1b[36mX\x1b[0m, \x1b[33m12\x1b[0m");
}

#[test]
fn ctrl_c_stops_each_goal_or_line_and_never_the_shell() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &[]);
    terminal.enter("n(0) :- 0 = 0. n(X + 1) :- n(X).");
    for _ in 0..2 {
        terminal.press("?- n(X).\r");
        terminal.expect("Ctrl-C cancels");
        terminal.press("\x03");
        assert!(terminal.expect(READING).contains("cancelled"));
    }
    terminal.press("half(typed\x03");
    terminal.expect(READING);
    terminal.check("?- X = 6 * 7.", "42");
    assert!(terminal.leave().contains("2 rules unstored"));
}

#[test]
fn another_writers_commit_is_seen_and_only_what_it_affects_is_derived_again() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &["db"]);
    terminal.enter("edge(1, 2). red(1). link(X, Y) :- edge(X, Y). seen(Y) :- red(X), link(X, Y).");
    terminal.enter(".time");
    assert!(!terminal.enter("?- link(X, Y).").contains("reusing"));
    folder.run(0, "exec db -e 'red(2).'");
    terminal.check("?- seen(Y).", " ms, reusing link");
    folder.run(0, "exec db -e 'edge(2, 5).'");
    let printed = terminal.enter("?- seen(Y).");
    assert!(printed.contains("2\n5\n") && !printed.contains("reusing"), "{printed}");
}

#[test]
fn a_piped_script_goes_on_after_an_error_and_ends_with_its_status() {
    let folder = Folder::new();
    let script =
        "% c\n.nope\n.asof 9\n.at 2020\n.load\n.forget 1\n.time maybe\nprogram a {\n\n p(1).\n}\n?- p(X).\n?- p(";
    let ran = folder.pipe(script, 1, "shell");
    assert_eq!(
        (ran.err.matches("error[input]").count(), ran.err.matches("error[syntax]").count()),
        (6, 1),
        "{}",
        ran.err
    );
    assert!(ran.out.contains("X\n-\n1\n(1 row at ") && ran.out.contains("; .ever shows all time"), "{}", ran.out);
    assert_eq!(folder.pipe(".quit\n.nope\n", 0, "shell").out, "");
}

#[test]
fn an_earlier_state_is_read_with_its_own_rules_or_with_the_latest_and_is_never_written() {
    let script = "p(1).\np(2). program a { q(X) :- p(X). }\n.asof 1\np(3).\n?- q(X).\n.rulesasof latest\n?- q(X).\n";
    let ran = Folder::new().pipe(script, 1, "shell");
    assert!(ran.err.contains("leave out .asof") && ran.err.contains("add `.rulesasof latest`"), "{}", ran.err);
    assert!(ran.out.contains("X\n-\n1\n(1 row"), "{}", ran.out);
}

#[test]
fn rules_go_to_a_new_file_and_back_and_data_files_are_imported() {
    let folder = Folder::new();
    folder.write("p.csv", "n\n7\n");
    let ran = folder.pipe(".load p.csv\nq(X) :- p(X).\n.save q.dl\n.save p.csv\n", 1, "shell db");
    assert!(ran.err.contains("cannot create p.csv") && ran.err.contains("leaving 1 rule unstored"), "{}", ran.err);
    let ran = folder.pipe(".load p.csv\n.load q.dl\n.explain q(X)\n.forget q\n.rules\n", 0, "shell");
    assert!(ran.out.contains("1 row in ") && ran.out.ends_with("Stored: none\nNot stored: none\n"), "{}", ran.out);
}

#[test]
fn a_data_file_takes_the_options_of_an_import() {
    let folder = Folder::new();
    folder.write("p.csv", "n\n7\n");
    folder.write("next day.csv", "n\n8\n");
    let script = ".load p.csv --snapshot-at 2020-01-01\n.load next day.csv --relation p --snapshot-at 2021-01-01\n\
                  .load p.csv --nope\n.ever\n?- p(7).\n";
    let ran = folder.pipe(script, 1, "shell");
    assert!(ran.out.contains("from 2020-01-01 to 2021-01-01"), "{}", ran.out);
    assert!(ran.err.contains("'--nope'") && ran.err.matches("error").count() == 1, "{}", ran.err);
}
