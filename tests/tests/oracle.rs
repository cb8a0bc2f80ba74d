//! Random programs and histories, held to the oracle. `WHILOM_SEED` and `WHILOM_CASES` pick other and longer runs.

use whilom_tests::{Mode, Place, Tally, generate, seeds, verify};

const PROGRAMS: u64 = 120;
const HISTORIES: u64 = 24;

/// A run of fewer than `enough` cases, such as one that repeats a single seed, need not reach everything.
fn assert_reached(tally: &Tally, enough: u64, events: &str) {
    println!("{tally:?}");
    if seeds(enough).count() as u64 >= enough {
        tally.assert_seen(events);
        let (with_rows, without) = (tally.count("goal with rows"), tally.count("goal without rows"));
        assert!(with_rows > without + tally.count("goal undecided"), "most goals should have rows");
    }
    assert!(tally.count("case finished") + tally.count("case undecided: Unspecified") > 0);
    assert_eq!(tally.count("case undecided: Invalid"), 0, "generated programs should be safe and stratified");
}

const FORMS: &str = "_ | parameter | repeated variable | nullary atom | wide atom | argument expression \
    | head expression | = | != | < | <= | > | >= | between | string test | allen | several heads \
    | linear recursion | non-linear recursion | mutual recursion | not | not (…) | ; | as | at | from … to \
    | ever | past | future | always_past | always_future | since | until | zero window | finite window \
    | infinite window | recursion through ever | recursion through past | recursion through future \
    | recursion through always_past | recursion through always_future | recursion through since \
    | recursion through until | recursion through ; | recursion through at | recursion through a head operator \
    | head at | head from … to | head operator | count | sum | min | max | mean \
    | view Ever | view At | view During | view Default | required error | arithmetic error";

#[test]
fn programs_through_run() {
    let tally = verify(seeds(PROGRAMS), |seed| (generate::program(seed), Place::Run, &Mode::ALL[..2]));
    assert_reached(&tally, PROGRAMS, &format!("{FORMS} | type error"));
}

#[test]
fn programs_in_stores() {
    let tally = verify(seeds(PROGRAMS), |seed| (generate::program(!seed), Place::store(seed), &Mode::ALL[2..]));
    assert_reached(&tally, PROGRAMS, &format!("{FORMS} | extend"));
}

fn histories(constrained: bool) -> Tally {
    verify(seeds(HISTORIES), |seed| {
        (generate::history(2 * seed + u64::from(constrained), constrained), Place::store(seed), &Mode::ALL[..2])
    })
}

#[test]
fn histories_as_of_every_transaction() {
    let events = "partial retraction | retract by id | repeated assert | keyed assert ends early \
        | keyed assert replaces | assert … :- | retract … :- | new program version | drop program | materialize \
        | refused as ambiguous | unknown relation refused | as_of | rules_as_of | extend";
    assert_reached(&histories(false), HISTORIES, events);
}

#[test]
fn constraints_refuse_exactly_the_new_violations() {
    let events = "commit | refused as constraint | refused for a retraction | old violation tolerated \
        | existing violation allowed | violation listed";
    assert_reached(&histories(true), HISTORIES, events);
}
