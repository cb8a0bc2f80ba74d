//! `search`, against the oracle; and the ways in which it saves work, against the same goals without them.

use fastrand::Rng;
use whilom::{Answer, Database, Options, Time, Validity, Value};
use whilom_tests::{Mode, Place, generate, seeds, verify};

const HISTORIES: u64 = 12;

#[test]
fn searches_as_of_every_transaction() {
    let case = |seed| (generate::history_with_search(seed).ordered(seed), Place::store(seed), &Mode::ALL[..2]);
    let tally = verify(seeds(HISTORIES), case);
    tally.assert_seen("case finished | goal with rows | as_of | searchable | search found | partial retraction");
}

#[test]
fn diffs_and_histories_of_searches() {
    let case = |seed| (generate::history_with_search(seed).following_changes(), Place::Memory, &Mode::ALL[..1]);
    verify(seeds(4), case).assert_seen("case finished | searchable | row added | row removed | run that ended");
}

fn rows(answer: &Answer) -> Vec<(Vec<Value>, Validity)> {
    answer.rows().map(|row| (row.values(), row.valid())).collect()
}

/// Notes of few words, so that many tie. Few are `chosen`, and some have ended.
fn notes(is_indexed: bool) -> Database {
    let (db, mut random) = (Database::memory().with_clock(|| Time(100)), Rng::with_seed(1));
    if is_indexed {
        db.index_everything(&Options::new()).unwrap();
    }
    for tx in 0..3 {
        let note = |number| {
            let words = Vec::from_iter((0..random.usize(1..5)).map(|_| format!("w{}", random.u8(..6).pow(2) / 4)));
            let end = if random.u8(..3) == 0 { " to time(50)" } else { "" };
            let chosen = if random.u8(..40) == 0 { format!("chosen({number}).") } else { String::new() };
            format!("note({number}, \"{}\"){end}. {chosen}", words.join(" "))
        };
        db.execute(&String::from_iter((0..200).map(|at| 1000 - 200 * tx - at).map(note))).unwrap();
    }
    db.execute("retract note(N, T) from -inf :- ever note(N, T), N mod 7 = 0.").unwrap();
    db
}

#[test]
fn the_best_few_are_the_first_of_all() {
    let (indexed, plain) = (notes(true), notes(false));
    for goal in [
        "search($q, S, X) order by X desc",
        "search($q, S, X) order by X desc, S desc",
        "search($q, _, X) order by X desc",
        "search($q, S, _X) order by _X desc",
        "search($q, S, X) as of 2 order by X desc",
        "note(N, _) as S, search($q, S, X) order by X desc",
        "search($q, S, X), note(N, _) as S, chosen(N) order by X desc",
        "ever search($q, S, X), not note(_, _) as S order by X desc",
        "search(Q, S, X), (Q = $q ; Q = w4) order by X desc, S",
        "search($q, S, X), not search(w1, S, _) order by X desc",
    ] {
        for (query, options) in [("w0", Options::new()), ("w1 w2 w6", Options::new().ever())] {
            let options = options.param("q", query);
            let all = rows(&plain.query_with(goal, &options).unwrap());
            assert!(all.len() > 3, "{goal}");
            for limit in [1, 3, 20] {
                let few = indexed.query_with(&format!("{goal} limit {limit}"), &options).unwrap();
                assert_eq!(rows(&few), all[..limit.min(all.len())], "{goal} limit {limit}, for {query}");
            }
        }
    }
}

#[test]
fn the_best_few_are_found_without_joining_the_others() {
    let (db, goal) = (notes(true), "search(w0, S, X), note(N, _) as S order by X desc");
    let rows_joined = |goal: &str| {
        let explanation = db.explain(goal, &Options::new()).unwrap().explanation.unwrap();
        explanation.rules.iter().flat_map(|rule| &rule.steps).map(|step| step.rows).sum::<u64>()
    };
    assert!(10 * rows_joined(&format!("{goal} limit 3")) < rows_joined(goal));
}

#[test]
fn a_narrow_atom_goes_before_a_search_with_many_matches() {
    let db = Database::memory();
    db.index_everything(&Options::new()).unwrap();
    db.execute("assert note(N mod 1000, N, tea) :- between(1, 5000, N). note(7, 0, cake).").unwrap();
    let rows_joined = |goal: &str| {
        let explanation = db.explain(goal, &Options::new()).unwrap().explanation.unwrap();
        explanation.rules.iter().flat_map(|rule| &rule.steps).map(|step| step.rows).sum::<u64>()
    };
    let (narrow, whole) = ("search(tea, S, X), note(999, N, _) as S", "search(tea, S, X), note(U, N, _) as S");
    let all = rows(&db.query(whole).unwrap()).into_iter().filter(|(values, _)| values[2] == 999.into());
    let expected = Vec::from_iter(all.map(|(values, _)| [&values[..2], &values[3..]].concat()));
    for tail in ["", ", N > 0 order by X desc limit 5", " order by X desc limit 5"] {
        let goal = format!("{narrow}{tail}");
        assert_eq!(Vec::from_iter(db.query(&goal).unwrap().rows().map(|row| row.values())), expected);
        assert!(rows_joined(&goal) < 50, "{goal}");
    }
    assert!(rows_joined("search(cake, S, X), note(_, N, _) as S") < 5);
}

#[test]
fn a_limit_hides_no_error() {
    let db = notes(true);
    db.execute(r#"note(0, "w0 and a great many other words, which give it the least score")."#).unwrap();
    let error = db.query("search(w0, S, X), note(N, _) as S, Y = 1 / N order by X desc limit 1").unwrap_err();
    assert_eq!(error.code.name(), "arithmetic");
}

#[test]
fn what_follows_from_a_search_has_a_proof() {
    let db = notes(true);
    db.execute("asked(w6). asked(nothing). next(w6, w4). next(w4, nothing).").unwrap();
    for rules in [
        "p(S) :- search(w6, S, _).",
        "p(S) :- asked(Q), search(Q, S, X), X > 1, not search(w0, S, _).",
        "p(S) :- ever search(w6, S, _) as of 2 ; search(nothing, S, _).",
        "p(N) :- asked(Q), N = count : { search(Q, _, _) }.",
        "p(X) :- X = max Y : { search(w6, _, Y) }.",
        "p(Q) :- asked(Q), search(Q, _, _). p(R) :- p(Q), search(Q, _, _), next(Q, R).",
    ] {
        let answer = db.query(&format!("{rules} ?- p(V).")).unwrap();
        let why = |value: Value| db.why_with(&format!("{rules} ?- p($v)."), &Options::new().param("v", value)).unwrap();
        let proof = why(answer.rows().last().unwrap().values().remove(0));
        assert!(
            proof.steps.iter().flat_map(|step| step.reason.fact()).any(|fact| &*fact.relation == "search"),
            "{rules}"
        );
        let absence = why(Value::Statement(99_999));
        assert!(proof.holds() && !absence.holds() && !absence.failures.is_empty(), "{rules}");
    }
}
