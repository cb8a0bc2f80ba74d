//! Each operator alone, against its definition, on every small timeline.

use std::fmt::Write;

use whilom_tests::{Case, Mode, Place, View, verify};

/// Every way for `relation(N)` to hold over `cells` instants, of which the first and last stand for open ends.
/// Bit `t` of `N` says whether it holds at `t`. Each instant is a fact of its own, which whilom has to coalesce.
fn timelines(relation: &str, cells: u32) -> String {
    let mut facts = String::new();
    for (bits, t) in (0..1_u32 << cells).flat_map(|bits| (0..cells).map(move |t| (bits, t))) {
        let when = match t {
            0 => "to time(1)".to_owned(),
            _ if t == cells - 1 => format!("from time({t})"),
            _ => format!("at time({t})"),
        };
        if bits >> t & 1 == 1 {
            writeln!(facts, "{relation}({bits}) {when}.").unwrap();
        }
    }
    facts
}

fn windows() -> impl Iterator<Item = String> {
    let finite = (0..4).flat_map(|near| (near..5).map(move |far| format!("[{near}ms, {far}ms]")));
    finite.chain((0..3).map(|near| format!("[{near}ms, inf]")))
}

/// Asks each goal over the whole timeline, and at one instant and in one span that move from goal to goal.
fn holds_as_defined(case: &mut Case, goals: impl IntoIterator<Item = String>) {
    let mut asked = 0;
    for (goal, t) in goals.into_iter().zip((-1..7).cycle()) {
        case.ask(&goal, View::Ever).ask(&goal, View::At(t)).ask(&goal, View::During(5 - t, 7 - t));
        asked += 1;
    }
    let tally = verify(0..1, |_| (case.clone(), Place::Memory, &Mode::ALL[..1]));
    assert_eq!(tally.count("goal with rows") + tally.count("goal without rows"), 3 * asked, "{tally:#?}");
    assert!(tally.count("goal with rows") >= 2 * asked, "{tally:#?}");
}

fn prefix(operator: &str) {
    let goals = windows().map(|window| format!("{operator}{window} p(N)"));
    holds_as_defined(Case::large().write(&timelines("p", 7)), goals);
}

fn infix(operator: &str) {
    let goals = windows().map(|window| format!("between(0, 31, M), p(M) {operator}{window} q(N)"));
    holds_as_defined(Case::large().write(&(timelines("p", 5) + &timelines("q", 5))), goals);
}

fn in_head(operator: &str) {
    let rules: String =
        windows().enumerate().map(|(n, window)| format!("{operator}{window} h{n}(N) :- p(N).")).collect();
    let goals = (0..windows().count()).map(|n| format!("h{n}(N)"));
    holds_as_defined(Case::large().write(&timelines("p", 7)).suppose(&rules), goals);
}

#[test]
fn past() {
    prefix("past");
}

#[test]
fn future() {
    prefix("future");
}

#[test]
fn always_past() {
    prefix("always_past");
}

#[test]
fn always_future() {
    prefix("always_future");
}

#[test]
fn since() {
    infix("since");
}

#[test]
fn until() {
    infix("until");
}

#[test]
fn always_past_in_a_head() {
    in_head("always_past");
}

#[test]
fn always_future_in_a_head() {
    in_head("always_future");
}

#[test]
fn inertia() {
    let goals = ["since", "until"].map(|operator| format!("between(0, 31, M), not p(M) {operator} q(N)"));
    holds_as_defined(Case::large().write(&(timelines("p", 5) + &timelines("q", 5))), goals);
}

#[test]
fn ever_not_at_and_episodes() {
    let goals = [
        "ever p(N)",
        "between(0, 127, N), not p(N)",
        "between(-2, 8, T), p(N) at time(T)",
        "between(0, 127, N), not p(N) at inf, not p(N) at -inf",
        "p(N) from A to B",
        "ever p(N) from A",
        "ever p(N) to B",
    ];
    holds_as_defined(Case::large().write(&timelines("p", 7)), goals.map(String::from));
}

#[test]
fn recursion_through_at() {
    let rules = "step(N, time(T), time(T + 1)) :- between(0, 15, N), between(0, 9, T).
        q(N) :- p(N). q(N) at B :- step(N, A, B), q(N) at A.";
    holds_as_defined(Case::large().write(&timelines("p", 4)).suppose(rules), ["q(N)", "q(1)"].map(String::from));
}

#[test]
fn times_in_a_head() {
    let rules = "end(-inf) :- 0 = 0. end(inf) :- 0 = 0. end(time(T)) :- between(0, 5, T).
        span(N, A, B) from A to B :- p(N), end(A), end(B).
        instant(N, T) at T :- p(N), end(T).";
    let goals = ["span(N, A, B)", "instant(N, T)"].map(String::from);
    holds_as_defined(Case::large().write(&timelines("p", 5)).suppose(rules), goals);
}

#[test]
fn aggregates_at_every_instant() {
    let members = "element(A, B, C, 1) :- p(A), key(B), key(C). element(A, B, C, 2) :- key(A), p(B), key(C).
        element(A, B, C, 4.5) :- key(A), key(B), p(C). key(N) :- between(0, 7, N).";
    let goal = |function| format!("key(A), key(B), key(C), N = {function} : {{ element(A, B, C, X) }}");
    let goals =
        ["count", "sum X", "min X", "max X", "mean X", "median X", "top[2] X", "bottom[1] X", "collect [X div 2, A]"]
            .map(goal);
    holds_as_defined(Case::large().write(&timelines("p", 3)).suppose(members), goals);
}

#[test]
fn allens_relations() {
    let names = "before after meets met_by overlaps overlapped_by starts started_by during contains finishes \
        finished_by equals";
    let goals = names.split(' ').map(|name| format!("t(A), t(B), t(C), t(D), allen_{name}(A, B, C, D)"));
    holds_as_defined(Case::large().write("t(-inf). t(time(0)). t(time(1)). t(time(2)). t(inf)."), goals);
}
