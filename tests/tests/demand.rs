//! Demand never loses: on random programs at size, a goal's work is held to that of its cheaper alternatives.

use std::fmt::Write;

use fastrand::Rng;
use whilom::{Cancel, Database, ErrorCode, Options, Result};
use whilom_tests::seeds;

const NODES: u32 = 1200;
/// Work is counted in the rows that pass through steps. Reading and indexing a stored row costs about this many.
const READING: u64 = 8;

/// The pairs of `e` or `f`, in one of several shapes.
fn graph(random: &mut Rng, name: &str) -> String {
    let (shape, mut text) = (random.u8(..5), String::new());
    for node in 1..NODES {
        let module = node / 30 * 30;
        let others = match shape {
            0 => vec![node / 3],
            1 => vec![random.u32(..node)],
            2 => Vec::from_iter((node % 40 > 0).then_some(node - 1)),
            3 => vec![module + random.u32(..30), module + random.u32(..30)],
            _ => Vec::from_iter((random.u8(..10) < 9).then(|| random.u32(..NODES))),
        };
        others.iter().for_each(|other| _ = write!(text, "{name}({node}, {other}). "));
    }
    text
}

/// Each defines `p` over `q`. The spellings of one entry mean the same.
const LAYERS: [&[&str]; 8] = [
    &[
        "p(A, B) :- q(A, B). p(A, C) :- p(A, B), q(B, C).",
        "p(A, B) :- q(A, B). p(A, C) :- q(A, B), p(B, C).",
        "p(A, B) :- q(A, B). p(A, C) :- p(B, C), p(A, B).",
    ],
    &["p(A, B) :- q(A, B). p(A, C) :- e(A, B), p(B, C).", "p(A, C) :- p(B, C), e(A, B). p(A, C) :- q(A, C)."],
    &["p(A, B) :- q(A, B), some(A). p(A, C) :- f(A, B), not some(A), p(B, C)."],
    &["p(A, B) :- q(A, B), some(B). p(A, D) :- e(A, B), p(B, C), f(C, D)."],
    &["p(A, B) :- q(A, B), some(A). p(A, C) :- e(A, B), p(B, C). p(A, D) :- f(A, B), some(B), p(B, C), p(C, D)."],
    &["p(A, B) :- q(A, B). p(A, C) :- p_odd(A, B), f(B, C). p_odd(A, C) :- e(A, B), p(B, C), some(B)."],
    &["p(A, C) :- q(A, B), f(B, C). p(A, B) :- e(A, B), not q(B, A)."],
    &[
        "p(A, B) :- q(A, B). p(A, C) :- q(A, B), p(B, C), A != C.",
        "p(A, B) :- q(A, B). p(A, C) :- p(A, B), q(B, C), A != C.",
    ],
];

const GOALS: [&str; 11] = [
    "high(700, B)",
    "high(A, 2)",
    "few(A), high(A, B)",
    "some(A), high(A, B)",
    "some(B), high(A, B)",
    "e(A, _), high(A, B)",
    "f(A, B), high(A, B)",
    "e(A, B), not high(A, B)",
    "some(A), high(A, B), high(C, B), few(C)",
    "some(A), N = count : { high(A, _) }",
    // This recursion asks for other keys in each round.
    "seen(A) :- few(A). seen(C) :- seen(A), high(A, B), f(B, C). ?- seen(A)",
];

/// How many rows a goal has, and how many it handled.
fn work(db: &Database, rules: &str, goal: &str, options: Options) -> Result<(usize, u64)> {
    let (cancel, mark) = (Cancel::default(), if goal.contains("?-") { "" } else { "?- " });
    let answer = db.query_with(&format!("{rules} {mark}{goal}."), &options.cancel(&cancel).threads(1))?;
    Ok((answer.len(), cancel.rows_handled() + READING * 2 * u64::from(NODES)))
}

#[test]
fn a_goal_costs_little_more_than_its_cheapest_form() -> Result<()> {
    let (mut narrowed, mut failures) = (0, Vec::new());
    for seed in seeds(26) {
        let (mut random, db) = (Rng::with_seed(seed), Database::memory());
        let facts = [graph(&mut random, "e"), graph(&mut random, "f")].concat();
        db.execute(&facts)?;
        db.execute(&format!(
            "assert some(A) :- between(0, {NODES}, A), A mod 7 = 0. assert few(A) :- between(0, {NODES}, A), A mod 101 = 9."
        ))?;
        let layers = [0, 1].map(|_| LAYERS[random.usize(..LAYERS.len())]);
        let spell = |at: usize| {
            let layer = |spellings: &[&str], own: &str, below: &str| {
                let rules = spellings[at % spellings.len()].replace("p_odd", &format!("{own}_odd"));
                rules.replace("p(", &format!("{own}(")).replace("q(", &format!("{below}("))
            };
            format!("{} {}", layer(layers[0], "low", "e"), layer(layers[1], "high", "low"))
        };
        let (rules, rewording) = (spell(seed as usize), spell(seed as usize + 1));
        for goal in random.choose_multiple(GOALS, 4) {
            let (rows, own) = work(&db, &rules, goal, Options::new())?;
            let whole = work(&db, &rules, goal, Options::new().no_demand())?;
            let reworded = if rewording == rules { (rows, own) } else { work(&db, &rewording, goal, Options::new())? };
            assert_eq!((whole.0, reworded.0), (rows, rows), "{rules} {goal}");
            narrowed += usize::from(3 * own < whole.1);
            if 2 * own > 3 * whole.1 || own > 2 * reworded.1 {
                failures
                    .push(format!("{seed}: {own} rows, {} whole, {} reworded: {rules} {goal}", whole.1, reworded.1));
            }
        }
    }
    assert_eq!(failures.join("\n"), "");
    assert!(narrowed > 0, "demand should have won some goals by far");
    Ok(())
}

/// How many rows a goal has on an empty store, if it handles fewer than `most`.
#[track_caller]
fn rows_within(text: &str, most: u64) -> Result<usize> {
    let cancel = Cancel::default();
    let answer = Database::memory().query_with(text, &Options::new().cancel(&cancel).ever())?;
    assert!(cancel.rows_handled() < most, "{} rows for {text}", cancel.rows_handled());
    Ok(answer.len())
}

#[test]
fn a_bound_recursion_that_tests_its_carried_column_is_a_walk() -> Result<()> {
    let chain =
        "e(X, X + 1) :- between(1, 3000, X). f(X, X + 2) :- between(1, 3000, X). odd(X) :- e(X, _), X mod 2 = 1.";
    for (rules, rows) in [
        ("p(X, Y) :- f(X, Y). p(X, Z) :- e(X, Y), p(Y, Z), Z > 10.", 2993),
        ("p(X, Y) :- f(X, Y). p(X, Z) :- e(X, Y), p(Y, Z), not odd(Z).", 1502),
        ("p(X, Y) :- e(X, Y). p(X, Z) :- e(X, Y), p(Y, Z), X != Z.", 3000),
    ] {
        assert_eq!(rows_within(&format!("{chain} {rules} ?- p(1, Z)."), 150_000)?, rows);
    }
    Ok(())
}

#[test]
fn a_test_that_is_put_off_fails_in_the_name_of_its_own_rule() {
    let text = "a(7). f(1, 7). p(X, X) :- a(X). p(X, Z) :- f(X, Y), p(Y, Z), 100 / (Z - 7) > 1. ?- p(1, Z).";
    let error = rows_within(text, 1000).unwrap_err();
    assert_eq!(error.code, ErrorCode::Arithmetic);
    assert!(error.message.contains("(in `p(X, Z) :- f(X, Y)"), "{}", error.message);
}

#[test]
fn keys_are_filtered_before_a_recursion_is_asked_for_them() -> Result<()> {
    // From a start above 50, the count never ends.
    let text = "start(I) :- between(1, 100, I). up(S, S) :- start(S). up(S, M) :- up(S, N), M = N + 1, M != 51.
                ?- between(1, 9, T), start(S), up(S, M), S < T.";
    assert_eq!(rows_within(text, 50_000)?, 1716);
    Ok(())
}

#[test]
fn comparisons_that_leave_few_rows_come_before_a_large_join() -> Result<()> {
    // The two atoms alone have four million pairs.
    let text = "r(I, I * 31 mod 25) :- between(1, 10000, I).
                ?- between(1, 9, T), N = count : { r(U, V), r(X, V), U < T, X < T }.";
    assert_eq!(rows_within(text, 1_000_000)?, 9);
    let text = "r(I, I * 31 mod 25) :- between(1, 10000, I). n(I) :- r(I, _).
                ?- n(T), T < 4, r(U, V), r(X, V), U < T, X < T.";
    assert_eq!(rows_within(text, 1_000_000)?, 3);
    Ok(())
}
