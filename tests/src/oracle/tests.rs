//! Holds the oracle to answers that were worked out from the language's definition.

use super::instants::{Instants, Window};
use super::parse;
use super::store::{Permits, State};
use super::value::{INF, NEG_INF};
use super::world::{Expected, Undecided};
use crate::Case;

fn after(scripts: &[&str]) -> Option<State> {
    let commit =
        |state: State, script| state.execute(&parse::script(script), Permits::default(), Case::SMALL).unwrap().state;
    scripts.iter().copied().try_fold(State::default(), commit)
}

fn ask(script: &str, goal: &str) -> Result<Expected, Undecided> {
    after(&[script]).unwrap().own_world(Case::SMALL).ask(&parse::goal(goal), &Instants::ALWAYS)
}

/// The intervals of the only row, if there is one.
fn when(script: &str, goal: &str) -> Vec<(i64, i64)> {
    let rows = ask(script, goal).unwrap().rows;
    assert!(rows.len() <= 1);
    rows.values().flat_map(Instants::intervals).collect()
}

#[test]
fn a_finite_run_of_instants_gives_what_a_far_longer_one_does() {
    let set = |bits: u8| Instants::sample(1..4, |t| bits >> t & 1 == 1);
    let windows = [(0, 0), (0, 2), (1, 1), (2, 5), (0, INF), (3, INF)];
    for (sign, (near, far)) in [-1, 1].into_iter().flat_map(|sign| windows.map(|ends| (sign, ends))) {
        let window = Window { sign, near, far };
        for (f, g) in (0..=255).map(|bits| (set(bits % 16), set(bits / 16))) {
            let (sometime, throughout, bridge) = (f.sometime(window), f.throughout(window), f.bridge(window, &g));
            for t in -15..20 {
                let mut reached = (near..=far.min(30)).map(|distance| t + sign * distance);
                let between = |s: i64| if sign < 0 { s + 1..t + 1 } else { t..s };
                assert_eq!(sometime.holds(t), reached.clone().any(|s| f.holds(s)));
                assert_eq!(throughout.holds(t), reached.clone().all(|s| f.holds(s)));
                assert_eq!(bridge.holds(t), reached.any(|s| g.holds(s) && between(s).all(|r| f.holds(r))));
            }
        }
    }
}

#[test]
fn a_blank_is_projected_before_an_operator_but_counted_in_braces() {
    let jobs = "job(a, 1) from time(0) to time(3). job(a, 2) from time(3) to time(6).";
    assert_eq!(when(jobs, "always_past[0, 4ms] job(a, _)"), [(4, 6)]);
    assert_eq!(when(jobs, "always_past[0, 4ms] job(a, C)"), []);
    assert_eq!(when(jobs, "job(a, _) from A to B"), [(0, 6)]);
    assert_eq!(when(jobs, "N = count : { past job(a, _) }, N = 2"), [(3, INF)]);
    assert_eq!(when(jobs, "N = count : { job(a, _) ; job(b, _) }, N = 0"), [(NEG_INF, 0), (6, INF)]);
}

#[test]
fn a_recursion_through_time_is_cut_by_its_head_or_is_endless() {
    let program = |head| format!("p at time(0). program main {{ {head} :- past[3ms, 3ms] p. }}");
    assert_eq!(when(&program("p to time(7)"), "p"), [(0, 1), (3, 4), (6, 7)]);
    assert_eq!(ask(&program("p"), "p").err(), Some(Undecided::Endless));
}

#[test]
fn a_failure_is_impossible_when_guarded_and_required_when_the_answer_needs_it() {
    let outcome = |goal| ask("p(0). p(2). q(2).", goal).map(|expected| (expected.faults.any(), expected.must_fail));
    assert_eq!(outcome("past (p(X), Y = 4 / X), X != 0"), Ok((false, false)));
    assert_eq!(outcome("q(X), not (p(X), 4 / X > 9)"), Ok((false, false)));
    assert_eq!(outcome("p(_X), 4 / _X > 1"), Ok((true, false)));
    assert_eq!(outcome("p(X), Y = 4 / X"), Ok((true, true)));
}

#[test]
fn dated_values_for_a_key_end_at_the_next_start() {
    let script = "relation k(a, b) key(a). k(1, 2) from time(5). k(1, 1) from time(0).";
    assert_eq!((when(script, "k(1, 1)"), when(script, "k(1, 2)")), (vec![(0, 5)], vec![(5, INF)]));
    assert!(after(&[script, "k(1, 3)."]).is_none());
}

#[test]
fn a_commit_is_refused_for_a_new_violation() {
    let rules = "p(1). q(1). program main { constraint c: p(X) => q(X). }";
    assert!(after(&[rules, "p(2). q(2)."]).is_some());
    assert!(after(&[rules, "retract q(1) at time(4)."]).is_none());
}

#[test]
fn generated_programs_are_safe_and_stratified() {
    for seed in 0..40 {
        let case = crate::generate::program(seed);
        let state =
            State::default().execute(&case.scripts[0].0, Permits::default(), Case::SMALL).unwrap().state.unwrap();
        assert_eq!(state.world(&state, &case.local, &state.stored_relations(), Case::SMALL).check_rules(), Ok(()));
        assert!(!case.goals.is_empty());
    }
}
