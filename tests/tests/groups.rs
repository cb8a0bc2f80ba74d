//! Aggregates in heads: held to the oracle and the proof checker, and on data with cycles to a search for those.

use std::collections::BTreeSet;
use std::sync::Mutex;

use whilom::{Backend, Database, ErrorCode, Options, Value};
use whilom_engine::Tuning;
use whilom_tests::generate::{self, GROUPINGS};
use whilom_tests::{Case, Mode, Place, Tally, seeds, verify, verify_proofs, verify_proofs_of};

const TURN: u64 = GROUPINGS.len() as u64;

static OBSERVED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

fn tuned(case: Case, is_tiny: bool) -> Case {
    let tuning = Tuning::choose(|usual, tiny| if is_tiny { tiny } else { usual });
    case.tuned(Tuning { observer: Some(|event| _ = OBSERVED.lock().unwrap().insert(event)), ..tuning })
}

fn place(seed: u64) -> Place {
    if seed.is_multiple_of(2) { Place::Run } else { Place::Memory }
}

fn assert_seen(tally: &Tally, count: u64, events: &str, observed: &[&str]) {
    println!("{tally:?}");
    if seeds(count) == (0..count) {
        tally.assert_seen(events);
        assert_eq!(observed.iter().find(|event| !OBSERVED.lock().unwrap().contains(*event)), None);
    }
}

#[test]
fn random_bodies_agree_with_the_oracle() {
    let body =
        |seed: u64| if seed.is_multiple_of(3) { generate::program_with_gaps(seed) } else { generate::program(seed) };
    let tally = verify(seeds(48), |seed| {
        (tuned(generate::grouped(body(seed), seed), seed % 4 > 1), place(seed), &Mode::ALL[..2])
    });
    let events = "head count | head sum | head min | head max | head mean | head median | head collect | head with several aggregates | required error";
    assert_seen(&tally, 48, events, &[]);
}

#[test]
fn recursions_agree_with_the_oracle() {
    let tally = verify(seeds(4 * TURN), |seed| {
        (tuned(generate::grouping(seed, 0), seed / TURN % 4 > 1), place(seed / TURN), &Mode::ALL[..2])
    });
    assert_eq!(tally.count("goal undecided") + tally.count("case undecided: Invalid"), 0, "{tally:?}");
    let events = "recursion through head min | recursion through head max | recursion through head sum \
        | recursion through head count";
    assert_seen(&tally, 4 * TURN, events, &["levels by time"]);
}

/// The oracle derives each round from the last alone, so it would differ on a rule that was wrongly taken as monotone.
#[test]
fn accepted_recursions_have_one_answer() {
    let mut refused = 0;
    let tally = verify(seeds(100), |seed| {
        let (case, count) = generate::accepted_recursion(seed);
        refused += count;
        (case, place(seed), &Mode::ALL[..1])
    });
    assert!(refused > seeds(100).count() && tally.count("goal with rows") > 2 * seeds(100).count(), "{tally:?}");
}

#[test]
fn changes_agree_with_whole_evaluations() {
    let tally =
        verify(seeds(TURN), |seed| (tuned(generate::grouping(seed, 5), seed % 3 < 2), Place::Memory, &Mode::ALL[..1]));
    assert_seen(&tally, TURN, "revised from the change | belief lost | row added | row removed", &["summary revised"]);
}

#[test]
fn copies_count_in_heads() {
    let case = |seed: u64| generate::grouped(generate::history_of_news(seed), seed).following_changes();
    let tally = verify(seeds(4), |seed| (tuned(case(seed), seed % 2 == 0), Place::Memory, &Mode::ALL[..1]));
    assert_seen(&tally, 4, "copies counted | head count", &[]);
}

#[test]
fn proofs_of_groups() {
    let mut tally = Tally::default();
    for seed in seeds(2 * TURN) {
        verify_proofs(&generate::grouping(seed, 0), Backend::Sqlite, seed, &mut tally);
        if seed % 5 == 0 {
            let case = generate::grouped(generate::program(seed), seed);
            verify_proofs_of(&|name| name.starts_with('g'), &case, Backend::Sqlite, seed, &mut tally);
        }
    }
    let events = "rule with recursion through head min | rule with recursion through head sum | rule with head mean \
        | member | HeadValues | rejected another count | rejected no premises";
    assert_seen(&tally, 2 * TURN, events, &[]);
}

/// The nodes of the cycle that an error names.
fn cycle_in(message: &str) -> Vec<usize> {
    let steps = message.split(": ").find(|part| part.contains(" -> ")).unwrap_or_else(|| panic!("{message}"));
    steps.split(" -> ").map(|step| step.split([' ', ';']).next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_cycle_is_an_error_exactly_when_it_holds_at_one_instant() {
    const NODES: usize = 6;
    let mut outcomes = BTreeSet::new();
    for seed in seeds(200) {
        let (mut random, is_total) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let edge = |_| (random.usize(..NODES), random.usize(..NODES), random.i64(-3..6), random.u8(..6));
        let edges = Vec::from_iter((0..if is_total { 5 } else { 11 }).map(edge));
        // With every weight below zero, each cycle is a negative one.
        let weight = |at: u8, x: usize, y: usize| {
            let holding = edges.iter().filter(|edge| (edge.0, edge.1) == (x, y) && (edge.3..edge.3 + 3).contains(&at));
            holding.map(|edge| if is_total { -1 } else { edge.2 }).min().unwrap_or(1000)
        };
        let has_cycle = |at: u8| {
            let relax = |best: [i64; NODES], _| {
                std::array::from_fn(|y| (0..NODES).map(|x| best[x] + weight(at, x, y)).fold(best[y], i64::min))
            };
            (0..NODES).fold([0; NODES], relax) != (0..=NODES).fold([0; NODES], relax)
        };
        let facts = edges.iter().map(|(x, y, w, at)| format!("e({x}, {y}, {w}) from time({at}) to time({}). ", at + 3));
        let function = if is_total { "sum" } else { "min" };
        let text = format!(
            "{} t(X, {function}(0)) :- between(0, 5, X). t(Y, {function}(D + W)) :- t(X, D), e(X, Y, W). ?- t(X, D).",
            String::from_iter(facts)
        );
        let answer = Database::memory().query_with(&text, &Options::new().ever());
        assert_eq!(answer.is_err(), (0..9).any(has_cycle), "{text}");
        outcomes.insert((is_total, answer.is_err()));
        let Err(error) = answer else { continue };
        let cycle = cycle_in(&error.message);
        let is_negative = |at: u8| cycle.windows(2).map(|step| weight(at, step[0], step[1])).sum::<i64>() < 0;
        assert!(error.code == ErrorCode::Unbounded && cycle.first() == cycle.last(), "{error}\n{text}");
        assert!((0..9).any(is_negative), "{error}\n{text}");
    }
    assert_eq!(outcomes.len(), 4);
}

#[test]
fn a_long_chain_is_no_cycle() {
    for (function, expected) in [("min", -30_000), ("max", -30_000), ("sum", -30_000)] {
        let text = format!(
            "e(X, X + 1) :- between(0, 29999, X). t(0, {function}(0)). t(Y, {function}(D - 1)) :- t(X, D), e(X, Y).
             ?- t(30000, D)."
        );
        let answer = Database::memory().query(&text).unwrap();
        assert_eq!(answer.rows().next().unwrap().values(), [Value::Int(expected)]);
    }
}
