//! Random programs and histories, held to the oracle. `WHILOM_SEED` and `WHILOM_CASES` pick other and longer runs.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use whilom_engine::Tuning;
use whilom_tests::{Case, Mode, Place, Tally, View, generate, seeds, verify};

const PROGRAMS: u64 = 140;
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
        | refused as ambiguous | unknown relation refused | as_of | rules_as_of | extend \
        | row is a copy | copies counted";
    assert_reached(&histories(false), HISTORIES, events);
}

#[test]
fn repeated_rows_and_later_news() {
    let events = "row is a copy | copies counted | one copy retracted | belief lost \
        | fact closes a statement | row closes a statement | derived row closes a statement \
        | fact closes a keyed statement | row closes a keyed statement | derived row closes a keyed statement \
        | fact extends a statement | row extends a statement | derived row extends a statement \
        | fact holds already | row holds already | fact would revive its tuple | row would revive its tuple \
        | fact would revive its key | row would revive its key";
    let case = |seed| (generate::history_of_news(seed).following_changes(), Place::Memory, &Mode::ALL[..2]);
    assert_reached(&verify(seeds(HISTORIES), case), HISTORIES, events);
}

#[test]
fn constraints_refuse_exactly_the_new_violations() {
    let events = "commit | refused as constraint | refused for a retraction | old violation tolerated \
        | existing violation allowed | violation listed";
    assert_reached(&histories(true), HISTORIES, events);
}

/// All that the engine tells its observer: each structure, each switch between two, and each strategy.
const STRUCTURES: &str = "aggregate on threads | alternative paused | magic sets shared | request over its budget | chunk of packed columns \
    | chunk of sets | conclusions sorted first | growing index | growing index with time \
    | index direct | index hashed | index nested | index with bitmaps \
    | index with long timed groups | interleaving resumed | intersection \
    | intersection with marks | keys from hashed to direct | keys in runs \
    | larger side scanned | loaded after requests | loaded to intersect | output compacted \
    | repeats dropped again | repeats let through | set column changed \
    | indexes caught up together | radix sort | range sought | recursion partitioned | requests interleaved | rule planned again \
    | set from bitmap to hashed | set from hashed to bitmap | set from inline to bitmap \
    | set from inline to hashed | set grown | sort in buckets | source probed \
    | aggregate from a summary | followed backward/forward | summary made | summary revised \
    | threads by range | threads by shard | timed delta sorted by key | timed rows held back | timed set direct \
    | timed set hashed | timeline from array to tree | tuple set sharded | union of sets \
    | union of timed sets | whole relation paused \
    | whole relation won \
    | comparison sought | extreme searched | fold refused | group sorted | group sorted by several axes \
    | join order looked ahead | keys asked in time | nearest row sought | range searched | rules for many keys \
    | total searched | witness searched | aggregate in slices | index spread | request subsumed \
    | sole answer indexed again | union less one code | aggregate of ordinals | rows in order already \
    | sort by bitmap | index released";

static OBSERVED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

/// Mostly tiny thresholds. Some stay as usual, since one that is always passed would hide what lies on its other side.
fn tiny_tuning(seed: u64) -> Tuning {
    let mut random = fastrand::Rng::with_seed(seed);
    let tuning = Tuning::choose(|usual, tiny| match random.u8(..8) {
        0..4 => tiny,
        4 | 5 => tiny + random.usize(1..=3),
        _ => usual,
    });
    Tuning { observer: Some(|event| _ = OBSERVED.lock().unwrap().insert(event)), ..tuning }
}

/// Random layers of recursions over a random graph, with more values than the generator's programs have. Sets then grow
/// through several forms, and one recursion's requests lie inside another's.
fn layered_graph(seed: u64) -> Case {
    const RULES: [&str; 8] = [
        "p(A, C) :- p(A, B), q(B, C).",
        "p(A, C) :- q(A, B), p(B, C).",
        "p(A, C) :- p(A, B), p(B, C).",
        "p(A, D) :- e(B, A), p(B, C), e(C, D).",
        "p(A, C) :- p(A, B), q(B, C), e(C, D), e(D, B).",
        "p(A, C) :- q(A, B), p(B, C), A != C.",
        "p(A, C) :- q(A, B), p(B, C), not e(C, 0). p(A, C) :- e(B, A), p(B, C), C > 3.",
        "p(A, C) :- p(A, B), e(B, C), e(A, D), D < 5.",
    ];
    let (mut random, mut case) = (fastrand::Rng::with_seed(seed), Case::large());
    let spacing = [1, 30, 45, 1000][seed as usize / 3 % 4];
    let mut edge = |_| {
        let (from, to, start) = (random.u32(..14) * spacing, random.u32(..14) * spacing, random.u8(..6));
        let time =
            if seed.is_multiple_of(3) { format!("from time({start}) to time({})", start + 6) } else { String::new() };
        format!("e({from}, {to}) {time}. ")
    };
    let edges = String::from_iter((0..24).map(&mut edge));
    let mut layer = |own: &str, below: &str| {
        let rules = format!("p(A, B) :- q(A, B). {}", RULES[random.usize(..RULES.len())]);
        rules.replace("p(", &format!("{own}(")).replace("q(", &format!("{below}("))
    };
    let both = "both(A, C) :- e(A, B), low(A, C), low(B, C). both(A, C) :- both(A, B), e(B, C).";
    case.write(&format!("{edges} program main {{ {} {} {both} }}", layer("low", "e"), layer("high", "low")));
    case.ask("e(A, B), both(A, C), both(B, C)", View::Ever);
    for goal in ["high(A, B)", "high(0, B)", "high(A, 0)", "e(A, B), high(B, A)", "e(0, A), high(A, B), low(B, 0)"] {
        case.ask(goal, View::Ever);
    }
    case
}

#[test]
fn tiny_thresholds_reach_every_structure() {
    let modes = |seed: u64| &Mode::ALL[seed as usize % 2 * 2..][..2];
    let tally = verify(seeds(PROGRAMS), |seed| {
        let place = if seed % 4 < 2 { Place::Run } else { Place::Memory };
        (generate::program(seed ^ 1 << 32).tuned(tiny_tuning(seed)), place, modes(seed))
    });
    assert_reached(&tally, PROGRAMS, "linear recursion | non-linear recursion | mutual recursion | required error");
    let tally = verify(seeds(HISTORIES), |seed| {
        let case = generate::history(seed ^ 1 << 32, seed % 4 < 2).following_changes();
        (case.tuned(tiny_tuning(!seed)), Place::Memory, modes(seed))
    });
    assert_reached(&tally, HISTORIES, "checked from the change | revised from the change");
    let tally =
        verify(seeds(HISTORIES), |seed| (layered_graph(seed).tuned(tiny_tuning(seed)), Place::Run, modes(seed)));
    assert_reached(&tally, HISTORIES, "linear recursion | non-linear recursion");
    compare_atoms(10, false, |seed| Tuning { widen_from: 0, ..tiny_tuning(seed) });
    if seeds(PROGRAMS).count() as u64 >= PROGRAMS {
        let (expected, mut observed) =
            (BTreeSet::from_iter(STRUCTURES.split('|').map(str::trim)), OBSERVED.lock().unwrap());
        // These need programs of their own, and `classes.rs` or `changes.rs` asserts that each occurs.
        let of_changes = ["asked by one column", "compared afresh", "proofs searched"];
        observed.retain(|event| !generate::CLASS_STRUCTURES.contains(event) && !of_changes.contains(event));
        observed.retain(|event| ![SWEPT, RANGED].contains(event));
        assert_eq!(Vec::from_iter(expected.symmetric_difference(&observed)), [] as [&&str; 0], "missed, or not listed");
    }
}

const SWEPT: &str = "recursion swept";
const RANGED: &str = "ranges of ordinals";

#[test]
fn recursions_over_rows_that_share_an_instant() {
    const RULES: [&str; 3] = [
        "p(A, D) :- e(B, A), p(B, C), e(C, D).",
        "p(A, D) :- p(B, A), p(B, C), e(C, D), A != D, not off(D).",
        "p(A, C) :- q(A, B, _), p(B, C), C < 8. q(A, C, B) :- p(B, A), e(B, C). q(A, A, 0) :- p(A, _), on. on :- p(_, 3).",
    ];
    static SWEEPS: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];
    fn count<const KIND: usize>(event: &str) {
        SWEEPS[KIND].fetch_add(usize::from(event == SWEPT), Relaxed);
    }
    let tally = verify(seeds(HISTORIES), |seed| {
        let (mut random, mut case) = (fastrand::Rng::with_seed(seed), Case::large());
        let mut edge = |_| {
            let time = match (seed % 4, random.u8(..5), random.u8(5..10)) {
                (0, start, _) => format!("from time({start}) to inf"),
                (1, _, end) => format!("from -inf to time({end})"),
                (2, 0, _) => String::new(),
                (2, start, end) => format!("from time({start}) to time({end})"),
                // Some of these only touch, and so share no instant.
                (_, start, end) => format!("from time({}) to time({})", start + 1, end.max(start + 2)),
            };
            format!("e({}, {}) {time}. ", random.u8(..9), random.u8(..9))
        };
        let (edges, rules) = (String::from_iter((0..16).map(&mut edge)), RULES[seed as usize % 3]);
        case.write(&format!("{edges} off(2). program main {{ p(A, B) :- e(A, B). {rules} }}"));
        case.ask("p(A, B)", View::Ever).ask("p(A, B)", View::During(3, 8)).ask("p(1, B)", View::Ever);
        let observer = Some([count::<0>, count::<1>, count::<2>, count::<3>][seed as usize % 4]);
        let tiny = Tuning::choose(|_, tiny| tiny);
        (case.tuned(Tuning { observer, partition_from: usize::MAX, ..tiny }), Place::Run, &Mode::ALL[..2])
    });
    assert_reached(&tally, HISTORIES, "linear recursion | non-linear recursion | mutual recursion");
    assert!(SWEEPS[..3].iter().all(|sweeps| sweeps.load(Relaxed) > 1), "{SWEEPS:?}");
}

#[test]
fn aggregates_over_ranges_with_no_time() {
    static RANGES: AtomicUsize = AtomicUsize::new(0);
    let tally = verify(seeds(HISTORIES), |seed| {
        let (mut random, mut case) = (fastrand::Rng::with_seed(seed), Case::large());
        let (kind, step) = [("", "2"), ("time", "2ms"), ("", "1.5")][seed as usize % 3];
        let mut row = |_| {
            let value = if random.u8(..40) == 0 { "null".into() } else { random.i64(-2..4).pow(31).to_string() };
            format!("r({}, {kind}({}), {value}). ", random.u8(..3), random.i8(-3..6))
        };
        let rows = String::from_iter((0..12).map(&mut row));
        case.write(&rows);
        for function in ["count", "sum V", "min U", "max U", "max V"] {
            let tests = ["U < T", "U <= T", "U > T", "T <= U", "U = T + @", "U > T - @, U <= T", "U > T, U < T"];
            let test = tests[random.usize(..tests.len())].replace('@', step);
            case.ask(&format!("r(K, T, _), N = {function} : {{ r(K, U, V), {test} }}"), View::Ever);
        }
        let observer: fn(&str) = |event| _ = RANGES.fetch_add(usize::from(event == RANGED), Relaxed);
        let tuning = Tuning { observer: Some(observer), ordinals_from: 1, few_compared_rows: 1, ..Tuning::USUAL };
        (case.tuned(tuning), Place::Run, &Mode::ALL[..2])
    });
    assert_reached(&tally, HISTORIES, "count | sum | min | max");
    assert!(RANGES.load(Relaxed) >= seeds(HISTORIES).count());
}

fn compare_atoms(cases: u64, history: bool, tuning: impl Fn(u64) -> Tuning) -> Tally {
    verify(seeds(cases), |seed| {
        let place = if seed % 3 == 0 && !history { Place::Run } else { Place::Memory };
        (generate::comparisons(seed, history).tuned(tuning(seed)), place, &Mode::ALL[..2 - usize::from(history)])
    })
}

#[test]
fn comparisons_between_atoms() {
    let tuning = |seed: u64| match seed % 4 {
        0 => Tuning::USUAL,
        1 => Tuning::choose(|_, tiny| tiny),
        _ => Tuning { observer: None, ..tiny_tuning(!seed) },
    };
    let events =
        "not (…) | ; | between | count | sum | min | max | mean | required error | type error | arithmetic error";
    assert_reached(&compare_atoms(24, false, tuning), 24, events);
    let events = "checked from the change | revised from the change | row is a copy";
    assert_reached(&compare_atoms(4, true, |seed| tuning(seed + 1)), 4, events);
}

#[test]
fn timed_rows_that_are_held_back() {
    static RELEASES: AtomicUsize = AtomicUsize::new(0);
    verify(seeds(HISTORIES / 2), |seed| {
        let tuning = Tuning {
            levels_from: 1,
            hold_from: 0,
            tuples_per_widening: 1 << 8,
            levels: 2 + seed as usize % 4,
            work_per_swept_row: usize::MAX >> 20,
            observer: Some(|event| _ = RELEASES.fetch_add(usize::from(event == "timed rows held back"), Relaxed)),
            ..tiny_tuning(seed)
        };
        (layered_graph(3 * seed).tuned(tuning), Place::Run, &Mode::ALL[..2])
    });
    assert!(RELEASES.load(Relaxed) > seeds(HISTORIES / 2).count() - 1);
}

#[test]
fn calendars_and_functions() {
    let place = |seed: u64| if seed.is_multiple_of(2) { Place::Run } else { Place::Memory };
    let modes = |seed: u64| &Mode::ALL[seed as usize / 2 % 2 * 2..][..2];
    let tally = verify(seeds(PROGRAMS / 2), |seed| (generate::program_with_calendars(seed), place(seed), modes(seed)));
    let events =
        "during | recursion through during | every | minute(…) | split(…) | replace(…) | str_extract(…) | duration(…)";
    assert_reached(&tally, PROGRAMS / 2, events);
    let tally = verify(seeds(HISTORIES), |seed| (generate::dated(seed, false), place(seed), modes(seed)));
    let events =
        "during | head during | every | date(…) | add_months(…) | start_of(…) | time(…) | weekday(…) | required error";
    assert_reached(&tally, HISTORIES, events);
    let tally =
        verify(seeds(HISTORIES / 2), |seed| (generate::dated(!seed, true), Place::store(seed), &Mode::ALL[..1]));
    assert_reached(&tally, HISTORIES / 2, "checked from the change | revised from the change | partial retraction");
}

const LATER_FORMS: &str =
    "one-sided variable | operators that bind each other | named columns | column left out | named head";

#[test]
fn local_variables_circles_and_named_columns() {
    let tally = verify(seeds(PROGRAMS), |seed| {
        let place = if seed % 2 == 0 { Place::Run } else { Place::Memory };
        (generate::program_with_forms(seed), place, &Mode::ALL[..2])
    });
    assert_reached(&tally, PROGRAMS, &format!("{LATER_FORMS} | recursion through ; | count | not (…)"));
}

#[test]
fn then_and_now() {
    let tally = verify(seeds(HISTORIES / 2), |seed| {
        (generate::history_with_forms(seed).following_changes(), Place::store(seed), &Mode::ALL[..2])
    });
    let events = "as of | rule of the past | as_of | rules_as_of | extend | row added | run that ended \
        | checked from the change | revised from the change";
    assert_reached(&tally, HISTORIES / 2, &format!("{LATER_FORMS} | {events}"));
}

const GAP_FORMS: &str = "member | member with index | pattern beside = | pattern in an atom | null in an atom \
    | linear recursion | not | ; | from … to | count | sum | min | max | mean | top | bottom | collect | median";

#[test]
fn goals_with_an_order_and_a_limit() {
    let tally = verify(seeds(PROGRAMS / 2), |seed| {
        let case = if seed % 3 == 0 { generate::program(seed) } else { generate::program_with_gaps(!seed) };
        let case = if seed % 4 < 2 { case.tuned(tiny_tuning(seed)) } else { case };
        (case.ordered(seed), if seed % 2 == 0 { Place::Run } else { Place::Memory }, &Mode::ALL[..1])
    });
    let events = "rows reordered | rows cut | tie at the cut | row with several keys | null key";
    assert_reached(&tally, PROGRAMS / 2, events);
}

#[test]
fn nulls_lists_and_long_decimals() {
    let tally = verify(seeds(PROGRAMS), |seed| {
        let place = if seed % 2 == 0 { Place::Run } else { Place::store(seed / 2) };
        (generate::program_with_gaps(seed), place, &Mode::ALL[seed as usize / 2 % 2 * 2..][..2])
    });
    assert_reached(&tally, PROGRAMS, GAP_FORMS);
    let tally = verify(seeds(HISTORIES), |seed| {
        (generate::history_with_gaps(seed, seed % 3 > 0).following_changes(), Place::store(seed), &Mode::ALL[..1])
    });
    assert_reached(&tally, HISTORIES, "checked from the change | revised from the change | null in an atom | member");
}
