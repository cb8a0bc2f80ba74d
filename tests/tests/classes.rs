//! Closures that are kept as classes: held to the oracle, and to a memory limit in which their pairs would not fit.

use std::collections::BTreeSet;
use std::sync::Mutex;

use whilom::{Database, Options, Value};
use whilom_engine::Tuning;
use whilom_tests::{Mode, Place, generate, seeds, verify};

const CASES: u64 = 66;

static OBSERVED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

/// A tuning under which nearly any closure is kept as classes. For half of the seeds, all other thresholds are tiny too.
fn eager(seed: u64) -> Tuning {
    let others = Tuning::choose(|usual, tiny| if seed % 4 < 2 { usual } else { tiny });
    Tuning {
        classes_from: 0,
        work_per_link: 0,
        timed_work_per_link: 0,
        class_size: if seed % 16 == 15 { 16 } else { 0 },
        links_budget: 1 << 16,
        ..others
    }
}

#[test]
fn classes_agree_with_the_oracle() {
    let tally = verify(seeds(CASES), |seed| {
        let tuning = Tuning { observer: Some(|event| _ = OBSERVED.lock().unwrap().insert(event)), ..eager(seed) };
        let place = if seed % 2 == 0 { Place::Run } else { Place::Memory };
        (generate::closure(seed).tuned(tuning), place, &Mode::ALL[seed as usize / 4 % 2 * 2..][..2])
    });
    assert_eq!(tally.count("case undecided: Invalid"), 0);
    if seeds(CASES).count() as u64 >= CASES {
        tally.assert_seen("count | sum | min | max | mean | not | required error");
        assert!(tally.count("goal with rows") > 6 * CASES as usize, "{tally:?}");
        let observed = OBSERVED.lock().unwrap();
        assert_eq!(generate::CLASS_STRUCTURES.iter().find(|event| !observed.contains(*event)), None);
    }
}

const NODES: i64 = 6000;

/// One cycle of all the nodes. With time, one link is missing at first, and another at last.
fn cycle(rules: &[&str], is_timed: bool) -> Database {
    let db = Database::memory();
    let (first, last) = if is_timed { ("from time(0)", "to time(9)") } else { ("", "") };
    let facts = format!(
        "assert node(X) :- between(1, {NODES}, X). assert e(X, X + 1) :- between(2, {NODES} - 1, X).
         e({NODES}, 1) {first}. e(1, 2) {last}.
         assert a(X) :- between(1, 1000, X). assert b(X) :- between(981, 1980, X).
         assert pair(X, {NODES} + 2 - X) :- between(1, {NODES}, X)."
    );
    db.execute(&facts.replace("time(0)", "1970-01-01").replace("time(9)", "2999-01-01")).unwrap();
    db.execute("assert t(0, X, Y) :- e(X, Y).").unwrap();
    db.define("main", &format!("{} both(X, Y) :- s(X, Y), s(Y, X).", rules.join(" "))).unwrap();
    db
}

/// The pairs would take 4.5 MB even as bits.
fn small() -> Options {
    Options::default().memory(4 << 20)
}

#[test]
fn a_large_class_lists_no_pairs() {
    let n = NODES;
    for (turn, rules) in generate::CLOSURES.into_iter().enumerate() {
        let (db, text) = (cycle(rules, false), rules.join(" "));
        // The number of nodes that are paired with themselves.
        let loops = if text.contains("X != Z") && !text.contains("s(X, X)") { 0 } else { n };
        let size = n - 1 + loops / n;
        let goals = [
            ("s(1, Y)", size),
            ("s(X, X)", loops),
            ("s(X, Y)", n * size),
            ("a(X), s(X, Y), b(Y)", 1000 * 1000 - 20 + 20 * loops / n),
            ("pair(X, Y), not s(X, Y)", 2 - loops / n),
            (&format!("node(X), N = count : {{ s(X, _) }}, N = {size}"), n),
            ("node(X), M = min Y : { s(X, Y) }, M = 1", size),
        ];
        // Where a column is projected away, one pair can have several reasons, and so no count can add them up.
        let can_be_quick = |goal: &str| {
            !text.contains("c(X, _") || !(goal.contains("count") || goal.contains("s(X, Y), b") || goal == "s(X, Y)")
        };
        for (goal, rows) in goals.into_iter().cycle().skip(turn).step_by(2).take(3).filter(|own| can_be_quick(own.0)) {
            let answer = db.query_with(goal, &small().count());
            assert_eq!(answer.map(|answer| answer.tuples as i64).ok(), Some(rows), "{goal} under {text}");
        }
    }
}

#[test]
fn aggregates_and_components_of_a_large_class() {
    for rules in &generate::CLOSURES[..4] {
        let db = cycle(rules, false);
        let goals = [
            ("N = count : { s(_, _) }", NODES * NODES),
            ("N = count : { s(X, Y), s(Y, X), X != Y }", NODES * (NODES - 1)),
            ("N = count : { pair(X, Y), s(X, Y) }", NODES - 1),
            ("N = count : { node(X), M = max Y : { both(X, Y) }, M > X }", NODES - 1),
            ("N = count : { node(X), not (s(X, Y), Y < X) }", 1),
            ("N = max T : { node(X), T = sum Y : { s(X, Y) } }", NODES * (NODES + 1) / 2),
        ];
        for (goal, expected) in goals {
            let answer = db.query_with(goal, &small()).unwrap_or_else(|error| panic!("{goal}: {error}"));
            assert_eq!(answer.rows().next().unwrap().values(), [Value::Int(expected)], "{goal}");
        }
    }
}

#[test]
fn a_large_class_with_time_lists_no_pairs() {
    let options = Options::default().memory(12 << 20).ever().count();
    let (directed, symmetric) = (cycle(generate::CLOSURES[0], true), cycle(generate::CLOSURES[3], true));
    let rows = |db: &Database, goal: &str| db.query_with(goal, &options).unwrap().tuples as i64;
    assert_eq!(rows(&directed, "s(X, X)"), NODES);
    assert_eq!(rows(&directed, "node(X), N = count : { both(X, _) }"), 2 * NODES);
    assert_eq!(rows(&symmetric, "node(X), N = count : { s(X, _) }"), NODES);
    assert_eq!(rows(&symmetric, "pair(X, Y), not s(X, Y)"), 1);
}

#[test]
fn a_bound_goal_on_a_small_class_reads_no_other_links() {
    let db = cycle(generate::CLOSURES[3], false);
    db.execute("e(-1, -2). e(-3, -2).").unwrap();
    let answer = db.query_with("s(-1, Y)", &Options::default().explain()).unwrap();
    let steps = answer.explanation.iter().flat_map(|all| &all.rules).flat_map(|rule| &rule.steps);
    assert_eq!(answer.tuples, 3);
    assert!(steps.map(|step| step.rows).sum::<u64>() < 300);
}

#[test]
fn a_proof_in_a_class_lists_no_triples() {
    let db = Database::memory();
    db.execute("assert e(X, X div 4) :- between(1, 1000, X).").unwrap();
    db.define("main", &generate::CLOSURES[3].join(" ")).unwrap();
    let proof = db.why_with("s(999, 500)", &Options::default().memory(16 << 20)).unwrap();
    assert!(proof.holds());
}

#[test]
fn rows_that_are_held_back_outlast_a_round_whose_links_are_all_thinned() -> whilom::Result<()> {
    let count = |chain: &str| {
        let text = format!(
            "link(I mod 70, (I * I + I div 70) mod 71)
                 from time(I * 37 mod 1000) to time(I * 37 mod 1000 + 1 + I * 91 mod 997) :- between(1, 300, I).
             {chain} f(I, I) :- between(1000, 1041, I).
             same(X, Y) :- link(X, Y) ; same(Y, X). same(X, Z) :- same(X, Y), same(Y, Z).
             same(A, B) :- f(X, A), f(Y, B), same(X, Y).
             ?- same(X, Y) at time(500)."
        );
        Database::memory().query(&text).map(|answer| answer.len())
    };
    assert_eq!([count("")?, count("link(I, I + 1) :- between(1000, 1040, I).")?], [6388 - 42 * 42, 6388]);
    Ok(())
}
