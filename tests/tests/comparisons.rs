//! Comparisons between atoms cost a sort and a search. Each test counts the rows that goals handle, at two sizes.

use whilom::{Cancel, Database, Options};

const SIZES: [u64; 2] = [500, 2_000];

/// `#` is the size. Some rows of `open` start later than others, and only two rows of `ev` ever hold together.
const FACTS: &str = "assert a(X) :- between(1, #, X). assert b(X) :- between(1, #, X).
    assert c(X, X + 1) :- between(1, #, X). assert band(I, I, I + 3) :- between(1, #, I).
    assert r(T mod 2, T, T mod 97) :- between(1, #, T). assert ok(V) :- between(1, 90, V).
    assert u(X, concat(\"U\", string(X * 7 mod #))) :- between(1, #, X).
    assert seen(T mod 2, time(T * 1000), T / 4) :- between(1, #, T).
    assert tie(T mod 2, T, T mod 3) :- between(1, #, T).
    assert alarm(X * 10) :- between(1, # div 10, X).
    assert open(T, T mod 97) from time(T) :- between(1, #, T).
    assert ev(I * 7 mod #) from time(I * 10) to time(I * 10 + 15) :- between(1, #, I).";

fn handled(db: &Database, goal: &str, options: Options) -> u64 {
    let cancel = Cancel::default();
    let answer = db.query_with(goal, &options.ever().threads(1).cancel(&cancel));
    assert!(!answer.unwrap_or_else(|error| panic!("{goal}: {error}")).is_empty(), "{goal} has no rows");
    cancel.rows_handled()
}

fn store(facts: &str, size: u64) -> Database {
    let db = Database::memory();
    db.execute(&facts.replace('#', &size.to_string())).unwrap();
    db
}

/// Four times the rows take sixteen times the work if each meets every other.
#[track_caller]
fn assert_near_linear(goals: &[&str]) {
    let stores = SIZES.map(|size| store(FACTS, size));
    let work = goals.iter().map(|goal| (goal, stores.each_ref().map(|db| handled(db, goal, Options::new()))));
    let slow = Vec::from_iter(work.filter(|(_, [small, large])| *large > 7 * small));
    assert!(slow.is_empty(), "these grow too fast: {slow:#?}");
}

#[test]
fn a_join_on_a_computed_column() {
    assert_near_linear(&[
        "last(K, M) :- a(K), M = max T : { c(K, T) }. ?- alarm(T), last(K, T).",
        "mail(K, lower(E)) :- u(K, E). want(concat(\"u\", string(X))) :- alarm(X). ?- want(E), mail(K, E).",
        "next(T + 1) :- a(T). ?- alarm(T), next(T).",
        "a(K), M = max T : { c(K, T) }, b(J), M = min T : { c(J, T) }",
        "p(1). p(K) :- p(M), a(K), M = max T : { c(T, K) }. ?- p(K).",
    ]);
}

#[test]
fn a_repeated_variable() {
    assert_near_linear(&[
        "pair(X, Y) :- a(X), b(Y). ?- pair(X, X).",
        "pair(X, Y) :- r(K, X, _), r(K, Y, _). flip(X, Y) :- pair(Y, X). ?- flip(X, Y), X = Y + 2.",
        "pair(X, X) :- a(X). pair(X, Y) :- c(X, Y). ?- alarm(Y), pair(X, Y).",
        "pair(X, X) :- a(X). ?- c(X, _), b(X), pair(X, X).",
    ]);
}

#[test]
fn the_next_row_as_one_with_none_between() {
    assert_near_linear(&[
        "r(K, T, _), r(K, U, _), T < U, not (r(K, M, _), T < M, M < U)",
        "r(K, U, V), r(K, T, W), U > T, not (r(K, M, _), M < U, M > T)",
        "a(T), U = T + 2, a(U), T < U, (U - T) mod 2 = 0, not (a(M), T < M, M < U, (M - T) mod 2 = 0)",
        "l(X - 9000, X) :- a(X). late(X) from time(-X) :- a(X). ?- l(T, U), late(U), T < U, not (late(M), T < M, M < U).",
        "gap(T, U) :- a(T), a(M), a(U), T < M, M < U. ?- a(T), a(U), T < U, not gap(T, U).",
    ]);
}

#[test]
fn a_column_of_pairs_that_no_one_reads() {
    assert_near_linear(&[
        "less(X, Y) :- a(X), a(Y), X < Y. ?- a(X), not less(X, _).",
        "p(X, Y) :- c(X, Y). p(X, Z) :- p(X, Y), c(Y, Z). ?- a(X), not p(_, X).",
        "p(X, Y) :- c(X, Y). p(X, Z) :- c(X, Y), p(Y, Z). ?- a(X), p(X, _).",
        "p(X, Y) :- c(X, Y). p(X, Z) :- p(X, Y), p(Y, Z). ?- p(X, _), p(_, X).",
    ]);
}

#[test]
fn constants_start_a_join_from_the_fewest_stored_rows_in_any_order() {
    let facts = "assert has(X, 0, -1) :- between(1, #, X). assert has(X, 1, X div 4) :- between(1, #, X).
        assert has(Y, 0, -2) :- between(1, # div 4, Y). has(-5, 2, 7).";
    let db = store(facts, 4000);
    for goal in [
        "has(X, 0, -1), has(X, 1, 7)",
        "has(X, 1, 7), has(X, 0, -1)",
        "has(X, 0, -1), has(Y, 0, -2), has(X, 1, Y), has(-5, 2, Y)",
    ] {
        let rows = handled(&db, goal, Options::new());
        assert!(rows < 200, "{goal} handles {rows} rows");
    }
}

#[test]
fn equalities_of_expressions() {
    assert_near_linear(&[
        "a(X), b(Y), X = Y + 1",
        "a(X), b(Y), X - Y = 1",
        "a(X), not (b(Y), X = Y + 1)",
        "u(I, A), u(J, B), lower(A) = lower(B)",
        "u(I, A), not (u(J, B), lower(A) = lower(B), I != J)",
        "r(K, T, _), r(K, U, _), T + 1 = U + 3",
        "a(X), c(A, B), (X = A ; X = B)",
        "a(X), not (c(A, B), (X = A + 5 ; X = B + 5))",
        "p(1). p(Y) :- p(X), b(Y), X = Y - 1. ?- p(X).",
    ]);
}

#[test]
fn ranges_and_bands() {
    assert_near_linear(&[
        "a(X), b(Y), X < Y, Y < X + 5",
        "a(X), b(Y), abs(X - Y) <= 2",
        "a(X), between(X, X + 4, Y), b(Y)",
        "seen(K, T, _), seen(K, U, _), U > T, U - T < 5s",
        "a(T), band(I, A, B), A <= T, T < B",
        "band(I, A, B), band(J, C, D), A < D, C < B, I != J",
        "a(T), c(I, A), band(I, _, B), A <= T, T < B",
        "a(T), N = count : { band(_, A, B), A <= T, T < B }",
    ]);
}

#[test]
fn allens_relations_and_prefixes() {
    assert_near_linear(&[
        "band(_, A, B), band(_, C, D), allen_overlaps(A, B, C, D)",
        "c(A, B), band(_, C, D), allen_during(A, B, C, D)",
        "c(A, B), band(_, C, D), allen_meets(A, B, C, D)",
        "a(T), band(_, C, D), allen_finishes(T, T + 1, C, D)",
        "c(A, B), not (band(_, C, D), allen_started_by(C, D, A, B + 5))",
        "u(_, S), u(_, P), str_starts(S, P)",
        "u(_, S), N = count : { u(_, P), str_starts(S, P) }",
        "u(_, P), not (u(_, S), str_starts(S, P), S != P)",
    ]);
}

#[test]
fn the_previous_and_the_next_row() {
    assert_near_linear(&[
        "r(K, T, _), P = max U : { r(K, U, _), U < T }",
        "seen(K, T, _), P = min U : { seen(K, U, _), U > T }",
        "u(_, S), P = max R : { u(_, R), R < S }",
        "r(K, T, _), P = max U : { r(K, U, V), ok(V), U < T }",
        "r(K, T, _), Most = max V : { r(K, U, V), U <= T, U > T div 2 }",
        "open(T, _), P = min U : { open(U, _), U > T }",
    ]);
}

#[test]
fn the_latest_by_negation() {
    assert_near_linear(&[
        "r(K, T, V), not (r(K, U, _), U > T)",
        "tie(K, T, V), not (tie(K, U, W), (W > V ; W = V, U > T))",
        "r(K, T, V), not (r(K, U, W), W >= V + 90, U != T)",
        "r(K, T, V), not (r(K, U, W), ok(W), U > T)",
        "old(K, T) :- r(K, U, _), r(K, T, _), U > T. ?- r(K, T, V), not old(K, T).",
        "old(K, T) :- r(K, T, _), r(K, U, W), ok(W), U > T. ?- old(K, T).",
        "open(T, V), not (open(U, _), U > T)",
    ]);
}

#[test]
fn ranks_and_running_sums() {
    assert_near_linear(&[
        "r(K, T, _), N = count : { r(K, U, _), U > T }",
        "r(K, T, V), N = count : { r(K, U, W), (W > V ; W = V, U < T) }",
        "r(K, T, _), N = count : { r(K, U, _), U != T }",
        "r(K, T, _), S = sum V : { r(K, U, V), U <= T }",
        "seen(K, T, _), S = mean V : { seen(K, U, V), U <= T, T - U < 1h }",
        "d(K, U, V) :- r(K, U, V), V > 3. ?- d(K, T, _), S = sum V * 2 : { d(K, U, V), ok(V), U <= T }.",
        "open(T, _), S = sum V : { open(U, V), U <= T }",
    ]);
}

#[test]
fn only_rows_that_hold_together_meet() {
    assert_near_linear(&[
        "ev(I), not (ev(J), J != I)",
        "ev(I), N = count : { ev(J), J > I }",
        "ev(I), N = sum I * J : { ev(J), (I + J) mod 2 = 1 }",
        "ev(I), not (ev(J), J * I > 100)",
        "ev(I), not past[0, 20ms] (ev(J), J > I)",
    ]);
}

#[test]
fn a_goal_for_one_row_seeks() {
    let size = 20_000;
    let db = store("assert r(T mod 2, T, T mod 97) :- between(1, #, T). assert t(9000).", size);
    for goal in [
        "t(T), P = max U : { r(0, U, _), U < T }",
        "P = max U : { r(0, U, _), U < 9000 }",
        "r(K, 9000, _), P = min U : { r(K, U, _), U > 9000 }",
        "t(T), r(K, T, _), S = sum V : { r(K, U, V), U <= T, U > T - 7 }",
        "t(T), r(K, T, _), not (r(K, U, _), U > T + 20000)",
        "t(T), r(K, T, _), not not (r(K, U, _), U > T)",
        "t(T), r(_, U, _), T < U, U < T + 5",
    ] {
        let [sought, scanned] = [Options::new(), Options::new().no_demand()].map(|options| handled(&db, goal, options));
        assert!(sought < size / 20 && scanned >= size, "{goal} handled {sought} rows, and a scan {scanned}");
    }
}
