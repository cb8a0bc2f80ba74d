use super::*;
use crate::output::to_json;
use crate::{Cancel, Time};

const PATH: &str = "path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).";

fn pad(script: &str) -> Scratchpad {
    let mut pad = Scratchpad::new(Database::memory());
    run(&mut pad, script);
    pad
}

fn run(pad: &mut Scratchpad, script: &str) -> Outcome {
    pad.execute(script, &Options::new()).unwrap()
}

/// How many rows a goal has, and the relations that it reused.
fn ask(pad: &mut Scratchpad, goal: &str) -> (usize, String) {
    (pad.query(goal, &Options::new()).unwrap().len(), pad.reused().join(" "))
}

#[test]
fn only_what_a_rule_or_a_commit_affects_is_derived_again() {
    let mut pad = pad(&format!("edge(1, 2). edge(2, 3). colour(1, red). {PATH}"));
    assert_eq!(ask(&mut pad, "path(X, Y)"), (3, "".into()));
    run(&mut pad, "red(Y) :- colour(X, red), path(X, Y).");
    assert_eq!(ask(&mut pad, "red(Y)"), (2, "path".into()));
    assert_eq!(ask(&mut pad, "red(3)"), (1, "red".into()));
    pad.database().execute("retract colour(1, _). colour(2, red).").unwrap();
    assert_eq!(ask(&mut pad, "red(Y)"), (1, "path".into()));
    pad.save("graph", &Options::new()).unwrap();
    assert_eq!(ask(&mut pad, "red(Y)"), (1, "red".into()));
    run(&mut pad, "extend edge(3, 4).");
    assert_eq!(ask(&mut pad, "red(Y)"), (2, "".into()));
    pad.forget(|_, _| true);
    assert_eq!(ask(&mut pad, "red(Y)"), (1, "".into()));
}

#[test]
fn a_kept_relation_costs_no_derivation_and_a_narrow_goal_derives_no_whole_one() {
    let mut pad = pad(&format!("assert edge(X, X + 1) :- between(1, 200, X). {PATH}"));
    let work = |pad: &mut Scratchpad, goal: &str| {
        let cancel = Cancel::default();
        let answer = pad.query(goal, &Options::new().cancel(&cancel).explain()).unwrap();
        let derives = answer.explanation.unwrap().rules.iter().any(|rule| rule.rule.text().contains(":-"));
        (cancel.rows_handled(), derives)
    };
    for goal in ["path(199, Y)", "X = 199, path(X, Y)", "edge(198, X), path(X, Y)", "path(199, X), path(X, Y)"] {
        assert!(matches!(work(&mut pad, goal), (..5000, true)), "{goal}");
    }
    assert!(work(&mut pad, "N = count : { path(_, _) }").0 > 20_000);
    assert!(!work(&mut pad, "path(1, Y)").1);
}

#[test]
fn a_rule_that_reads_the_clock_or_the_log_is_never_kept() {
    let time = Arc::new(std::sync::Mutex::new(Time::parse("2020-01-01").unwrap()));
    let clock = time.clone();
    let mut pad = Scratchpad::new(Database::memory().with_clock(move || *clock.lock().unwrap()));
    run(&mut pad, "due(2021-01-01). late(T) :- due(T), T < now. alarm(T) :- late(T). tx(N) :- sys_tx(N, _).");
    assert_eq!((ask(&mut pad, "alarm(T)").0, ask(&mut pad, "tx(N)").0), (0, 1));
    *time.lock().unwrap() = Time::parse("2022-01-01").unwrap();
    run(&mut pad, "other(1).");
    assert_eq!((ask(&mut pad, "alarm(T)").0, ask(&mut pad, "tx(N)").0), (1, 2));
}

#[test]
fn an_error_keeps_neither_facts_nor_rules_and_a_broken_rule_fails_only_its_own_goals() {
    let mut pad = pad("edge(1, 2). a(X) :- edge(X, _). b(X) :- a(X). c(X) :- edge(_, X).");
    let error = pad.execute("edge(5, 6).\nd(X) :- b(X), edgy(X).", &Options::new()).unwrap_err();
    assert_eq!((error.code, error.line_and_column()), (ErrorCode::UnknownRelation, Some((2, 15))));
    assert_eq!(pad.execute("a(X) :- c(X), not b(X).", &Options::new()).unwrap_err().code, ErrorCode::Unstratified);
    assert!(pad.execute("b(7).", &Options::new()).unwrap_err().message.contains("save the rule"));
    assert_eq!((pad.rules().len(), ask(&mut pad, "b(X)").0), (3, 1));
    assert_eq!(pad.forget(|_, rule| rule.concludes("a")).len(), 1);
    assert_eq!(pad.query("b(X)", &Options::new()).unwrap_err().code, ErrorCode::UnknownRelation);
    assert_eq!(ask(&mut pad, "c(X)").0, 1);
}

#[test]
fn a_rule_warns_once_and_saving_adds_to_a_program() {
    let mut pad = pad("edge(1, 2). program g { constraint no_loop :- edge(X, X). % last\n}");
    assert_eq!(run(&mut pad, "start(X) :- edge(X, Y). extend edge(7, 8).").warnings.len(), 1);
    assert!(run(&mut pad, "?- start(X).").warnings.is_empty());
    assert_eq!(pad.save("g", &Options::new()).unwrap().programs[0].rules_added.len(), 2);
    assert_eq!(pad.database().query("start(X)").unwrap().len(), 2);
    assert_eq!(pad.database().execute("edge(3, 3).").unwrap_err().code, ErrorCode::Constraint);
}

#[test]
fn answers_agree_with_deriving_everything_afresh() {
    const RULES: [&str; 9] = [
        "a(X, Y) :- e(X, Y).",
        "a(X, Z) :- a(X, Y), f(Y, Z).",
        "b(X, Y) :- a(Y, X).",
        "a(X, Y) :- b(X, Y), e(X, _).",
        "c(X, N) :- f(X, _), N = count : { b(X, _) }.",
        "c(X, Y), d(Y, X) :- past[0, 400d] a(X, Y), not f(X, Y).",
        "d(X, Y) :- e(X, Y) as _.",
        "extend e(X, Y) :- f(Y, X).",
        "extend f(0, 1) from 2021-06-01.",
    ];
    let (mut pad, mut seed, mut reuses, mut rows) = (pad("e(0, 1). f(1, 2)."), 7_u64, 0, 0);
    let mut pick = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    for _ in 0..700 {
        let fact = format!("{}({}, {}) from {}-01-01 to inf.", ["e", "f"][pick(2)], pick(4), pick(4), 2020 + pick(4));
        match pick(16) {
            0 => drop(pad.database().execute(&fact).unwrap()),
            1 => drop(run(&mut pad, &format!("retract {fact}"))),
            2 | 3 => drop(pad.execute(RULES[pick(RULES.len())], &Options::new())),
            4 => {
                let unwanted = pick(2 * RULES.len());
                pad.forget(|position, _| position == unwanted);
            }
            _ => {
                let goal = format!("{}({}, Y)", ["a", "b", "c", "d"][pick(4)], ["X", "X", "1"][pick(3)]);
                let latest = pad.database().schema(&Options::new()).unwrap().tx;
                let options =
                    Options::new().as_of(if pick(8) == 0 { 1 + pick(latest as usize) as u64 } else { latest });
                let options =
                    if pick(3) == 0 { options.at(Time::parse("2022-03-01").unwrap()) } else { options.ever() };
                let afresh = pad.query_afresh(&goal, &options);
                rows += afresh.as_ref().map_or(0, Answer::len);
                let comparable = |answer: Result<Answer>| answer.map(|it| to_json(&it)).map_err(|error| error.code);
                assert_eq!(comparable(pad.query(&goal, &options)), comparable(afresh), "{goal} {:?}", pad.rules());
                reuses += pad.reused().len();
            }
        }
    }
    assert!(reuses > 50 && rows > 300, "{reuses} {rows}");
}
