//! Constraints, beliefs, diffs and histories, which are all worked out from what changed: that they are right, and
//! that they cost what the change can affect. `WHILOM_SEED` and `WHILOM_CASES` pick other and longer runs.

use std::cell::RefCell;
use std::collections::BTreeSet;

use whilom::{Cancel, Database, ErrorCode, Options, Report, Result};
use whilom_engine::Tuning;
use whilom_tests::{Case, Mode, Place, View, generate, seeds, verify};

const HISTORIES: u64 = 24;

fn file(seed: u64) -> Place {
    if seed.is_multiple_of(2) { Place::Redb } else { Place::Sqlite }
}

#[test]
fn random_histories() {
    let case = |seed: u64| generate::history(!seed, !seed.is_multiple_of(3)).following_changes();
    let tally = verify(seeds(HISTORIES), |seed| (case(seed), file(seed), &Mode::ALL[..2]));
    println!("{tally:?}");
    if seeds(HISTORIES) == (0..HISTORIES) {
        tally.assert_seen(
            "checked from the change | revised from the change | revised in full | refused as constraint \
             | refused for a retraction | belief | belief lost | row added | row removed | run that ended",
        );
    }
}

/// Rules over the graph `e` and the set `m`, each of which concludes `t`.
const PROGRAMS: &[&str] = &[
    "t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), e(Y, Z).",
    "t(X, Y) :- e(X, Y). t(X, Z) :- e(X, Y), t(Y, Z).",
    "t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), t(Y, Z).",
    "t(X, Y) :- e(X, Y), not m(Y). t(X, Z) :- t(X, Y), e(Y, Z), not m(Z).",
    "t(X, X) :- m(X). t(X, Z) :- t(X, Y), e(Y, Z).",
    "t(X, Y) :- e(X, Y). t(X, Z) :- u(X, Y), e(Y, Z). u(X, Z) :- t(X, Y), e(Y, Z).",
    "t(X, Y) :- e(X, Y). t(X, Z) :- u(X, Y), e(Y, Z). u(X, Z) :- t(X, Y), e(Y, Z). materialize u.",
    "u(X, Y) :- e(X, Y). u(X, Z) :- u(X, Y), e(Y, Z). t(X, N) :- m(X), N = count : { u(X, _) }. materialize u.",
    "u(X, Y) :- e(X, Y). u(X, Z) :- u(X, Y), e(Y, Z). t(X, Y) :- m(X), m(Y), not u(X, Y).",
    "t(X, X) :- m(X). t(X, Z) :- past[0, 2ms] t(X, Y), e(Y, Z), X != Z, Y < Z.",
    "t(X, Y) :- not m(Y) since e(X, Y).",
    "t(X, Y) :- always_past[0, 2ms] e(X, Y). t(X, Z) :- t(X, Y), ever e(Y, Z), m(Z).",
    "t(X, Y) :- e(X, Y) from A to B, B - A > 3ms. t(X, N) :- m(X), N = max Y : { e(X, Y) }.",
    "t(X, Y) :- e(X, Y) at time(3). t(X, Y) :- m(X), m(Y), past[6ms, 7ms] (e(X, Z), Z < Y).",
];

const CHECKS: [&str; 3] = ["constraint c :- t(X, X), not m(X).", "constraint c: m(X), e(X, _) => t(X, _).", ""];

/// Edges and marks that come and go, under one of `programs` and then another.
fn graph_history(seed: u64, programs: &[&str], checks: [&str; 3]) -> Case {
    let (mut random, mut case) = (fastrand::Rng::with_seed(seed), Case::default());
    let keeps = if random.u8(..3) > 0 { "materialize t." } else { "" };
    let check = checks[random.usize(..3)];
    let program = |turn: u64| format!("program main {{ {} {keeps} }}", programs[turn as usize % programs.len()]);
    case.write(&format!("relation e(a, b). relation m(a). {} program checks {{ {check} }}", program(seed)));
    for turn in 0..14 {
        let write = |_| {
            let (a, b, from) = (random.u8(..4), random.u8(..4), random.u8(..10));
            let fact = if random.u8(..4) == 0 { format!("m({a})") } else { format!("e({a}, {b})") };
            let time = if random.bool() {
                "from -inf to inf".into()
            } else {
                format!("from time({from}) to time({})", from + 5)
            };
            format!("{} {fact} {time}.", if turn > 2 && random.bool() { "retract" } else { "assert" })
        };
        case.write(&(0..1 + turn % 3).map(write).collect::<Vec<_>>().join(" "));
        if turn == 9 {
            case.write(&program(seed / 2));
        }
    }
    case.ask("t(X, Y)", View::Ever).ask("t(1, Y)", View::During(3, 9)).ask("t(X, Y)", View::At(12));
    case.following_changes()
}

#[test]
fn graphs_that_change() {
    let cases = 2 * PROGRAMS.len() as u64;
    let tally = verify(seeds(cases), |seed| (graph_history(seed, PROGRAMS, CHECKS), file(seed), &Mode::ALL[..2]));
    println!("{tally:?}");
    if seeds(cases).count() as u64 >= cases {
        tally.assert_seen("refused as constraint | belief lost | case finished");
        assert!(tally.count("revised from the change") > 2 * tally.count("revised in full"));
        assert!(tally.count("checked from the change") > 2 * tally.count("checked in full"));
    }
}

#[test]
fn goals_with_an_order_and_a_limit() {
    let case = |seed| {
        let mut case = graph_history(seed, &PROGRAMS[..4], [""; 3]);
        case.ask("e(X, _Y)", View::Ever).ask("e(X, Y)", View::At(6));
        (case.ordered(seed), Place::Memory, &Mode::ALL[..1])
    };
    let tally = verify(seeds(10), case);
    if seeds(10).count() >= 10 {
        tally.assert_seen("rows cut | row with several keys | row added | row removed | run that ended");
    }
}

#[test]
fn a_limit_is_followed_without_the_rows_that_it_cuts() -> Result<()> {
    const COMMITS: u64 = 100;
    let (rows, goal) = (8_000, "m(P, _, _) order by P desc limit 3");
    let db = one_group(rows, false)?;
    (1..=COMMITS)
        .try_for_each(|new| db.execute(&format!("m({}, g, 0). retract m({new}, g, _).", rows + new)).map(drop))?;
    let (history, handled) = counting(|options| db.history_with(goal, options));
    assert_eq!(history?.runs().len() as u64, COMMITS + 3);
    assert!(handled < 25 * rows, "the history handled {handled} rows");
    let (diffs, handled) =
        counting(|options| db.watch_with(goal, 1, options).map(|own| own.until(COMMITS + 1).count()));
    assert_eq!(diffs? as u64, COMMITS);
    assert!(handled < 25 * rows, "the watch handled {handled} rows");
    Ok(())
}

#[test]
fn one_row_under_top_does_not_read_its_group() -> Result<()> {
    let rows = 20_000;
    let db = one_group(rows, false)?;
    db.define(
        "p",
        "t(G, T, B) :- g(G), T = top[3] [V, P] : { m(P, G, V) }, B = bottom[3] V : { m(_, G, V) }. materialize t.",
    )?;
    for script in ["m(0, g, 500).", "m(0, g, -1).", "retract m(0, g, _).", "retract m(19999, g, _)."] {
        let (outcome, handled) = counting(|options| db.execute_with(script, options));
        assert_eq!(outcome?.report.unwrap().beliefs.map(|beliefs| beliefs.lost), Some(1));
        assert!(handled < rows / 8, "`{script}` handled {handled} rows");
        db.verify(&Options::new())?;
    }
    Ok(())
}

thread_local! {
    static OBSERVED: RefCell<BTreeSet<&'static str>> = RefCell::default();
}

/// Thresholds at which every group gets a summary, and every recursion is followed backward/forward.
const EAGER: Tuning = Tuning {
    summary_from: 0,
    least_forward_budget: 1,
    most_forward_budget: 1,
    budget_per_key: 1,
    shared_values_from: 2,
    backward_budget_ratio: 1 << 24,
    observer: Some(|event| _ = OBSERVED.with_borrow_mut(|all| all.insert(event))),
    ..Tuning::USUAL
};

#[track_caller]
fn assert_observed(events: &[&str]) {
    let observed = OBSERVED.take();
    assert!(events.iter().all(|event| observed.contains(event)), "only {observed:?} occurred");
}

/// Recursions that cannot be factored, and so are checked by looking for proofs.
const BRANCHING: &[&str] = &[
    "t(X, X) :- m(X). t(X, Y) :- e(A, X), t(A, B), e(B, Y).",
    "t(X, Y) :- e(X, Y), not m(X). t(X, Z) :- t(X, Y), t(Z, Y), e(Z, _).",
    "u(X) :- m(X). u(Y) :- t(_, Y). t(X, Y) :- u(X), e(X, Y). t(X, 1) :- t(X, Y), t(Y, X), X < Y. materialize u.",
];

#[test]
fn recursions_followed_backward_and_forward() {
    let programs = [BRANCHING, BRANCHING, BRANCHING, PROGRAMS].concat();
    let cases = programs.len() as u64;
    let case = |seed| graph_history(seed, &programs, CHECKS).tuned(EAGER);
    verify(seeds(cases), |seed| (case(seed), Place::Memory, &Mode::ALL[..1]));
    if seeds(cases).count() as u64 >= cases {
        assert_observed(&["followed backward/forward", "proofs searched", "asked by one column"]);
    }
}

#[test]
fn beliefs_that_are_too_costly_to_follow_are_compared_afresh() {
    let programs = [BRANCHING, &PROGRAMS[..8]].concat();
    let cases = programs.len() as u64;
    let tuning = Tuning { rows_per_followed_row: usize::MAX, afresh_from: 1, backward_budget_ratio: 1, ..EAGER };
    verify(seeds(cases), |seed| {
        (graph_history(!seed % 999, &programs, CHECKS).tuned(tuning), Place::Memory, &Mode::ALL[..1])
    });
    if seeds(cases).count() as u64 >= cases {
        assert_observed(&["compared afresh"]);
    }
}

/// More rules that conclude `t`, with aggregates in every kind of place.
const AGGREGATES: &[&str] = &[
    "t(X, N) :- m(X), N = count : { e(X, _) }. t(1, N) :- N = sum Y : { e(_, Y) }.",
    "t(X, N) :- e(X, _), N = max Y : { e(X, Y) }. t(X, N) :- m(X), N = min Y : { e(Y, X) }.",
    "t(1, N) :- N = max X * 4 + Y : { e(X, Y) }. t(2, N) :- N = mean Y : { e(_, Y) }.",
    "t(X, X) :- e(X, _), N = sum Z : { e(X, Y), e(Y, Z), not m(Z) }, N > 2.",
    "t(X, N) :- m(X), N = count : { e(_, Y), Y > X }.",
    "t(1, N) :- N = max K : { e(X, _), K = count : { e(X, _) } }.",
    "u(X, N) :- e(X, _), N = count : { e(_, X) }. t(1, S) :- S = sum N : { u(_, N) }. materialize u.",
    "t(X, Y) :- e(X, Y), not (N = count : { past[0, 2ms] e(Y, _) }, N > 1).",
    "t(X, Y) :- e(X, Y). t(X, Z) :- t(X, Y), e(Y, Z), N = count : { e(Y, _) }, N < 3.",
    "t(X, N) :- m(X), past[1ms, 3ms] (e(X, _), N = min Y : { e(X, Y) }).",
    "u(X, Y) :- e(X, Y). u(X, Z) :- u(X, Y), e(Y, Z). t(X, N) :- m(X), N = max Y : { u(X, Y) }. materialize u.",
    "t(X, N) :- m(X), N = count : { ever e(X, _) }. t(X, N) :- m(X), N = count : { e(X, _) from _ to _ }.",
    "t(X, N) :- m(X), L = top[2] Y : { e(_, Y), Y != X }, member(N, L, 1). t(X, N) :- m(X), N = median Y : { e(X, Y) }.",
    "t(X, Y) :- L = bottom[3] [B, A] : { e(A, B) }, member([Y, X], L). t(9, 9) :- L = top[1] X : { m(X) }, L = [].",
    "t(X, N) :- e(X, _), L = collect Y : { e(X, Y) }, member(N, L, 1). t(9, N) :- L = top[3] Y : { e(_, Y) }, member(N, L, 2).",
];

#[test]
fn aggregates_kept_as_summaries() {
    let checks = [
        "constraint c :- m(X), N = count : { e(X, _) }, N > 2.",
        "constraint c :- N = sum Y : { t(_, Y) }, N = 7.",
        "",
    ];
    let cases = 2 * AGGREGATES.len() as u64;
    let place = |seed: u64| if seed.is_multiple_of(5) { file(seed) } else { Place::Memory };
    let case = |seed| graph_history(seed, AGGREGATES, checks).tuned(EAGER);
    let tally = verify(seeds(cases), |seed| (case(seed), place(seed), &Mode::ALL[..2]));
    if seeds(cases).count() as u64 >= cases {
        tally.assert_seen("refused as constraint | belief lost | case finished | run that ended");
        assert_observed(&["summary made", "summary revised", "aggregate from a summary"]);
    }
}

const PEOPLE: u64 = 40_000;
/// Far fewer rows than any relation has.
const FEW: u64 = 1_000;

/// A tree in which person N has the manager N / 3, as `manager(Person, Boss)` and as `manages(Boss, Person)`.
fn organisation(program: &str) -> Result<Database> {
    let db = Database::memory();
    db.execute(&format!(
        "assert manager(P, P div 3), manages(P div 3, P), job(P, P mod 5000) :- between(1, {PEOPLE}, P).
         assert company(C) :- between(0, 4999, C)."
    ))?;
    db.define("org", program)?;
    Ok(db)
}

/// What a call returns, and how many rows it handled.
fn counting<T>(call: impl FnOnce(&Options) -> T) -> (T, u64) {
    let cancel = Cancel::default();
    (call(&Options::new().cancel(&cancel).explain()), cancel.rows_handled())
}

#[track_caller]
fn commits_cheaply(db: &Database, script: &str) -> Result<Report> {
    let (outcome, rows) = counting(|options| db.execute_with(script, options));
    assert!(rows < FEW, "`{script}` handled {rows} rows");
    Ok(outcome?.report.unwrap())
}

#[test]
fn a_new_manager_near_the_top_is_checked_without_listing_those_below() -> Result<()> {
    let db = organisation("")?;
    for edge in ["manager(X, Y)", "manages(X, Y)", "manager(Y, X)"] {
        for step in ["r(W, Y) :- r(W, X), EDGE.", "r(X, Z) :- EDGE, r(Y, Z).", "r(X, Z) :- r(X, Y), r(Y, Z)."] {
            let program = format!("r(X, Y) :- EDGE. {step} constraint no_loop :- r(P, P).").replace("EDGE", edge);
            db.define("org", &program)?;
            let dry = |script: &str| counting(|options| db.execute_with(script, &options.clone().dry_run()));
            let (moved, rows) =
                dry("retract manager(1, 0). retract manages(0, 1). manager(1, 15000). manages(15000, 1).");
            assert_eq!(moved?.report.unwrap().seeded, ["no_loop".into()]);
            // Person 1 has 29,523 people below.
            assert!(rows < 8 * FEW, "{rows} rows under {program}");
            let (looped, _) = dry("manager(1, 30000). manages(30000, 1).");
            assert_eq!(looped.unwrap_err().code, ErrorCode::Constraint, "under {program}");
        }
    }
    let (_, rows) = counting(|options| db.execute_with("manager(1, 15000).", &options.clone().from_scratch()));
    assert!(rows > PEOPLE, "a full check shows in the count");
    Ok(())
}

#[test]
fn a_checked_commit_reads_no_whole_relation() -> Result<()> {
    let db = organisation(
        "constraint one_job: job(P, A), job(P, B) => A = B.
         constraint known: job(_, C) => company(C).
         constraint small :- company(C), N = count : { job(_, C) }, N > 20.
         constraint managed: job(P, _), not past[0, 1d] manager(P, _) => P > 40000.
         constraint nobody :- manager(_P, _P).",
    )?;
    assert_eq!(commits_cheaply(&db, "job(50000, 7). job(50001, 8) from 2020-01-01.")?.seeded.len(), 4);
    assert_eq!(commits_cheaply(&db, "manager(50000, 7).")?.in_full, []);
    assert_eq!(commits_cheaply(&db, "retract job(9, _).")?.seeded, ["small".into()]);
    for refused in ["job(5, 6).", "job(50002, 6000).", "retract company(3).", "retract manager(12, _)."] {
        assert_eq!(commits_cheaply(&db, refused).unwrap_err().code, ErrorCode::Constraint);
    }
    Ok(())
}

const REPORTS: &str = "reports(P, B) :- manager(P, B). reports(P, C) :- reports(P, B), manager(B, C).";

#[test]
fn beliefs_cost_what_changes() -> Result<()> {
    let db = organisation(&format!("{REPORTS} materialize reports. constraint no_loop :- reports(P, P)."))?;
    let counts = |script| commits_cheaply(&db, script).map(|report| report.beliefs.map(|own| (own.gained, own.lost)));
    assert_eq!(counts("manager(50000, 9).")?, Some((4, 0)));
    assert_eq!(counts("retract manager(50000, 9). manager(50000, 10).")?, Some((1, 1)));
    assert_eq!(counts("job(50000, 9).")?, Some((0, 0)));
    assert_eq!(counts("assert job(P, 1) :- reports(P, 13000).")?, Some((0, 0)));
    Ok(())
}

#[test]
fn a_retraction_stops_at_tuples_that_have_another_proof() -> Result<()> {
    let db = Database::memory();
    db.execute(
        "assert told(C, C div 2) :- between(2, 3000, C). assert named(C) :- between(1, 3000, C), C mod 5 > 0.
         assert has(C, C * 35 mod 3000) :- between(1, 3000, C), C mod 3 = 1.",
    )?;
    // Each class has a link to 35, and every class follows from that one's being live.
    let rules = "live(C) :- named(C). live(D) :- link(_, D). isa(C, C) :- live(C). isa(C, E) :- isa(C, D), told(D, E).
                 link(C, D) :- isa(C, H), has(H, D). isa(C, 0) :- link(C, D), isa(D, 17).
                 materialize live. materialize isa. materialize link.";
    let (defined, whole) = counting(|options| db.define_with("kept", rules, options));
    defined?;
    db.execute("retract told(2999, _).")?;
    for class in [2998, 2001, 1777] {
        let (outcome, rows) = counting(|options| db.execute_with(&format!("retract told({class}, _)."), options));
        assert!(outcome?.report.unwrap().beliefs.unwrap().lost > 9);
        assert!(5 * rows < whole, "{rows} rows for {class}, and {whole} for all");
    }
    db.verify(&Options::new()).map(drop)
}

#[test]
fn keys_that_share_a_value_do_not_read_a_long_group() -> Result<()> {
    let db = Database::memory();
    db.execute(
        "assert pair(0, B) :- between(1, 20000, B). relation ask(a, b).
         program kept { hit(A, B) :- ask(A, B), pair(A, B). materialize hit. }",
    )?;
    let (outcome, rows) = counting(|options| db.execute_with("assert ask(0, B) :- between(1, 40, B).", options));
    assert_eq!(outcome?.report.unwrap().beliefs.unwrap().gained, 40);
    assert!(rows < 2000, "{rows} rows");
    Ok(())
}

#[test]
fn diffs_and_histories_cost_what_can_affect_them() -> Result<()> {
    let db = organisation(REPORTS)?;
    for person in 50_000..50_300 {
        db.execute(&format!("manager({person}, 9). company({person})."))?;
    }
    db.execute("retract manager(3, 1). manager(3, 2).")?;
    let (diff, rows) = counting(|options| db.diff_with("reports(P, B)", 300, &options.clone().as_of(301)));
    assert_eq!(diff?.added.len(), 4);
    assert!(rows < 4 * FEW, "the diff handled {rows} rows");
    let (history, rows) = counting(|options| db.history_with("reports(27, B)", options));
    let runs: Vec<_> = history?.runs().map(|run| (run.row.values().remove(0), run.first, run.end)).collect();
    assert_eq!(runs[1..3], [(1.into(), 2, Some(303)), (2.into(), 303, None)]);
    assert!(rows < 4 * FEW, "the history handled {rows} rows");
    Ok(())
}

const FUNCTIONS: [&str; 5] = [
    "count : { m(_, G, _) }",
    "sum V : { m(_, G, V) }",
    "mean V : { m(_, G, V) }",
    "min P : { m(P, G, _) }",
    "max P : { m(P, G, _) }",
];

/// One group `g` of `m`. If its rows are timed, each holds for two milliseconds, from the one that its number gives.
fn one_group(rows: u64, is_timed: bool) -> Result<Database> {
    let (db, time) = (Database::memory(), if is_timed { "from time(P) to time(P + 2)" } else { "" });
    db.execute(&format!("g(g). assert m(P, g, P mod 100) {time} :- between(1, {rows}, P)."))?;
    Ok(db)
}

#[test]
fn one_row_under_an_aggregate_costs_no_more_in_a_larger_group() -> Result<()> {
    let belief = |function| format!("t(G, N) :- g(G), N = {function}. materialize t.");
    let constraint = |function| format!("constraint c: g(G), N = {function} => N >= 0.");
    for (rows, is_timed) in [(800, false), (4_000, false), (800, true), (3_000, true)] {
        let db = one_group(rows, is_timed)?;
        db.define("beliefs", &FUNCTIONS.map(belief).join(" "))?;
        let checks = FUNCTIONS.iter().zip(0..).map(|(own, at)| constraint(own).replace(" c:", &format!(" c{at}:")));
        db.define("checks", &Vec::from_iter(checks).join(" "))?;
        let time = if is_timed { "from time(700) to time(702)" } else { "" };
        for script in [
            format!("m(0, g, 5) {time}."),
            "retract m(0, g, 5) from -inf to inf.".into(),
            format!("retract m({rows}, g, _) from -inf to inf."),
        ] {
            let (outcome, handled) = counting(|options| db.execute_with(&script, options));
            assert_eq!(outcome?.report.unwrap().in_full, []);
            assert!(handled < 2 * FEW, "`{script}` handled {handled} rows in a group of {rows}");
        }
        db.verify(&Options::new())?;
    }
    Ok(())
}

#[test]
fn a_history_and_a_watch_read_a_group_once() -> Result<()> {
    const COMMITS: u64 = 100;
    for rows in [2_000, 8_000] {
        let db = one_group(rows, false)?;
        (0..COMMITS).try_for_each(|gone| db.execute(&format!("retract m({}, g, _).", rows - gone)).map(drop))?;
        for function in [FUNCTIONS[0], FUNCTIONS[4]] {
            let (goal, most) = (format!("g(G), N = {function}"), 25 * rows + 300 * COMMITS);
            let (history, handled) = counting(|options| db.history_with(&goal, options));
            assert_eq!(history?.runs().len() as u64, COMMITS + 1);
            assert!(handled < most, "the history of {goal} handled {handled} rows");
            let (diffs, handled) =
                counting(|options| db.watch_with(&goal, 1, options).map(|own| own.until(COMMITS + 1).count()));
            assert_eq!(diffs? as u64, COMMITS);
            assert!(handled < most, "the watch of {goal} handled {handled} rows");
        }
    }
    Ok(())
}

#[test]
fn a_group_that_grows_a_row_at_a_time_gets_a_summary() -> Result<()> {
    let db = Database::memory();
    db.execute("relation m(p). program p { constraint few :- N = count : { m(_) }, N > 9. }")?;
    let mut options = Options::new();
    options.tuning = Some(&Tuning { summary_from: 40, ..EAGER });
    for row in 0..80 {
        db.execute_with(&format!("m({row}) from time({row}) to time({}).", row + 1), &options)?;
        assert!(row >= 30 || !OBSERVED.take().contains("summary made"), "a small group needs none");
    }
    assert_observed(&["summary made", "aggregate from a summary"]);
    db.verify(&Options::new()).map(drop)
}

#[test]
fn a_group_that_outgrows_its_summary_gets_another() -> Result<()> {
    let (db, mut eager) = (Database::memory(), Options::new());
    eager.tuning = Some(&EAGER);
    db.execute_with("m(0). program p { t(N) :- N = max P : { m(P) }. materialize t. }", &eager)?;
    let mut remade = 0;
    for first in (1..900).step_by(100) {
        OBSERVED.take();
        db.execute_with(&format!("assert m(P) :- between({first}, {first} + 99, P)."), &eager)?;
        remade += usize::from(OBSERVED.take().contains("summary made"));
        assert_eq!(db.query("t(N)")?.row(0).unwrap().values(), [(first + 99).into()]);
    }
    assert_eq!(remade, 1);
    db.verify(&Options::new()).map(drop)
}

#[test]
fn summaries_change_no_answer_and_no_error() -> Result<()> {
    let long = |first: char| format!("\"{}{first}\"", "x".repeat(200));
    let values =
        ["1", "2.5", "1e30", "1e-30", "null", "2h", "-5m", "inf - time(0)", "[1]", "[1, 2]", &long('a'), &long('b')];
    let (mut eager, mut random) = (Options::new(), fastrand::Rng::with_seed(1));
    eager.tuning = Some(&EAGER);
    for function in ["sum", "mean", "min", "max", "top[2]", "bottom[3]"] {
        let [kept, plain] = [(); 2].map(|()| Database::memory());
        let program =
            format!("relation m(p, v). program p {{ t(N) :- N = {function} V : {{ m(_, V) }}. materialize t. }}");
        let mut scripts = vec![program];
        for _ in 0..60 {
            let (row, at) = (random.u8(..3), random.usize(..values.len() - 1));
            let (value, from) = (values[at + random.usize(..2)], at / 2 * 4 + random.usize(..3));
            let new = format!("m({row}, {value}) from time({from}) to time({}).", from + 3);
            scripts.push(if random.u8(..4) == 0 { format!("retract m({row}, _).") } else { new });
        }
        for script in scripts {
            let outcomes =
                [kept.execute_with(&script, &eager), plain.execute_with(&script, &Options::new().from_scratch())];
            let [own, other] =
                outcomes.map(|own| own.map(|own| own.report.unwrap().beliefs).map_err(|error| error.code));
            assert_eq!(own, other, "{function} after {script}");
            kept.verify(&Options::new())?;
        }
        assert_observed(&["aggregate from a summary"]);
    }
    Ok(())
}

#[test]
fn summaries_are_hidden_and_end_with_their_rules_and_rows() -> Result<()> {
    let program = "t(G, N) :- g(G), N = max P : { m(P, G, _) }. materialize t.";
    let (db, top) =
        (one_group(2_000, false)?, |db: &Database| db.query("t(g, N)").map(|own| own.row(0).unwrap().values()));
    assert_eq!(db.define("p", program)?.beliefs.map(|own| own.gained), Some(1));
    assert_eq!((db.verify(&Options::new())?.beliefs, db.schema(&Options::new())?.relations.len()), (1, 3));
    let mut watch = db.watch("N = max P : { m(P, _, _) }", 2)?;
    db.define("other", "u(G) :- g(G).")?;
    commits_cheaply(&db, "retract m(2000, _, _).")?;
    assert!(watch.poll()?.is_some());
    // The new aggregate has the number that the old one had.
    db.define("p", &program.replace("max", "min"))?;
    commits_cheaply(&db, "retract m(1, _, _).")?;
    assert_eq!(top(&db)?, [2.into()]);
    db.erase(&whilom::Erase::Value(1999.into()), &Options::new())?;
    db.execute("retract m(1998, _, _). retract m(2, _, _). retract m(3, _, _).")?;
    commits_cheaply(&db, "retract m(4, _, _).")?;
    assert_eq!(top(&db)?, [5.into()]);
    let last = watch.until(8).last().unwrap()?;
    assert_eq!(last.added.row(0).unwrap().values(), [1997.into()]);
    assert_eq!(db.execute("drop program p.")?.report.unwrap().beliefs.map(|own| own.lost), Some(1));
    assert_eq!(db.verify(&Options::new())?.beliefs, 0);
    Ok(())
}

#[test]
fn an_edge_under_a_cyclic_closure_costs_the_graph_and_not_the_closure() -> Result<()> {
    for nodes in [150, 450] {
        let db = Database::memory();
        db.execute(&format!(
            "assert e(X, (X + K * K) mod {nodes}) :- between(0, {nodes} - 1, X), between(1, 3, K).
             e(7, 100). e(-1, 5). e(5, -2). e(-2, 9)."
        ))?;
        db.define("p", "r(X, Y) :- e(X, Y). r(X, Z) :- r(X, Y), e(Y, Z). materialize r.")?;
        let redundant = [("retract e(7, 100).", (0, 0)), ("e(7, 100).", (0, 0))];
        for (script, expected) in
            redundant.into_iter().chain([("retract e(-1, 5).", (0, nodes + 1)), ("retract e(5, -2).", (0, nodes + 1))])
        {
            let (outcome, handled) = counting(|options| db.execute_with(script, options));
            assert_eq!(outcome?.report.unwrap().beliefs.map(|own| (own.gained, own.lost)), Some(expected));
            assert!(handled < 10 * FEW + 120 * nodes, "`{script}` handled {handled} rows among {nodes} nodes");
        }
        let (diff, handled) = counting(|options| db.diff_with("r(X, Y)", 2, &options.clone().as_of(3)));
        assert!(diff?.is_empty() && handled < 10 * FEW + 120 * nodes, "the diff handled {handled} rows");
    }
    Ok(())
}

#[test]
fn a_loss_that_has_other_support_does_not_spread_through_a_branching_recursion() -> Result<()> {
    for nodes in [1_000, 4_000] {
        let db = Database::memory();
        db.execute(&format!("assert gate(X - 1, X - 2, X) :- between(2, {nodes}, X). on(0). on(1). gate(0, 0, 5)."))?;
        db.define("p", "lit(X) :- on(X). lit(Z) :- lit(X), lit(Y), gate(X, Y, Z). materialize lit.")?;
        let mut options = Options::new();
        options.tuning = Some(&Tuning { least_forward_budget: 100, most_forward_budget: 100, ..Tuning::USUAL });
        let cancel = Cancel::default();
        let report = db.execute_with("retract gate(0, 0, 5).", &options.cancel(&cancel))?.report.unwrap();
        assert_eq!(report.beliefs.map(|own| (own.gained, own.lost)), Some((0, 0)));
        assert!(cancel.rows_handled() < FEW, "{} rows among {nodes} nodes", cancel.rows_handled());
    }
    Ok(())
}

#[test]
fn alterations_and_corrections_read_as_the_oracles_ledger() {
    const HISTORIES: u64 = 14;
    let tally = whilom_tests::verify_rewrites(seeds(HISTORIES));
    println!("{tally:?}");
    if seeds(HISTORIES).count() as u64 >= HISTORIES {
        tally.assert_seen(
            "add with a value | add with null | drop column | rows differ only in a dropped column | rename \
             | drop relation | name used again | replace | replaced by an equal | replaced by a further copy | merge \
             | inside a list | united | united under a key | united in a chain | copies kept | citation follows \
             | refused as ambiguous | refused as type | refused as input | row removed | belief | erased",
        );
    }
}

#[test]
fn what_an_alteration_did_is_told() -> Result<()> {
    let db = Database::memory();
    db.execute("emp(ann). emp(bo).")?;
    db.execute("alter relation emp add grade = 1. replace #2 with emp(bob, 2).")?;
    db.execute("alter relation emp rename to staff.")?;
    let changes = |tx| db.changes(&Options::new().as_of(tx)).map(|changes| whilom::output::to_json(&changes));
    let (added, renamed) = (changes(2)?, changes(3)?);
    assert_eq!((&added["total"], &added["rewritten"]), (&2.into(), &3.into()));
    assert_eq!(
        added["statements"][1]["was"].to_string() + &added["statements"][1]["values"].to_string(),
        r#"["bo"]["bob",2]"#
    );
    assert_eq!(added["declarations"][0]["after"]["columns"][1]["name"], "grade");
    assert_eq!(renamed["relations"].to_string(), r#"[{"name":"emp","statements":2},{"name":"staff","statements":2}]"#);
    assert!(renamed["declarations"][0]["after"].is_null() && renamed["declarations"][1]["before"].is_null());

    let told = |warnings: &[whilom::Warning]| Vec::from_iter(warnings.iter().map(|own| own.message[..27].to_owned()));
    let both = ["transaction 2 takes `emp` f", "transaction 3 drops or rena"];
    assert_eq!(told(&db.history("emp(N, G)")?.answer.warnings), both);
    assert_eq!(told(&db.diff("staff(N, G)", 2)?.warnings), ["transaction 3 renames `emp`"]);
    assert_eq!(told(&db.diff("staff(N, G)", 3)?.warnings), [""; 0]);
    assert_eq!(told(&db.watch("emp(N)", 1)?.poll()?.unwrap().warnings), both[..1]);
    Ok(())
}
