//! Proofs of random programs and histories, held to a checker; and proofs of shapes that are hard to search.

use whilom::output::{to_json, to_line, write_json};
use whilom::why::{Proof, Reason};
use whilom::{Backend, Cancel, Database, ErrorCode, Options, Time};
use whilom_engine::Tuning;
use whilom_tests::{Case, Tally, generate, seeds, verify_proofs, verify_proofs_of};

const PROGRAMS: u64 = 44;
const HISTORIES: u64 = 4;

/// What few random rules both use and conclude something by.
const RARE_FORMS: &str = "a(1) from time(1) to time(4). b(1) from time(4) to time(12). c(1) from time(12) to time(15).
    program rare {
        met(X) :- ever a(X) from A to B, ever b(X) from C to D, allen_meets(A, B, C, D).
        held(X) :- a(X). held(X) :- b(X), always_past[1ms, 2ms] held(X).
        due(X) :- c(X). due(X) :- b(X), always_future[1ms, 2ms] due(X).
        on(X) :- a(X). on(X) :- b(X) since[3ms, 5ms] on(X).
        off(X) :- c(X). off(X) :- b(X) until[3ms, 5ms] off(X).
    }";

fn verify(count: u64, case: impl Fn(u64) -> Case, mut tally: Tally, events: &str) {
    for seed in seeds(count) {
        // One case in three takes the engine's paths for large data.
        let case = if seed % 3 == 2 { case(seed).tuned(Tuning::choose(|_, tiny| tiny)) } else { case(seed) };
        verify_proofs(&case, [Backend::Redb, Backend::Sqlite][seed as usize % 2], seed, &mut tally);
    }
    println!("{tally:?}");
    if seeds(count).count() as u64 >= count {
        tally.assert_seen(events);
    }
}

#[test]
fn proofs_of_random_programs() {
    let steps = "statement | rule | program fact | test | not | or | at | episode | ever | past | future | always_past \
        | always_future | since | until | aggregate | member | shared step | several roots | extend \
        | Literal | HeadValues | HeadTime | other times \
        | rejected a literal that holds | rejected another transaction | rejected a longer interval \
        | rejected another conclusion | rejected another count | rejected a cycle | rejected no premises";
    let rules = "_ | as | parameter | between | string test | allen | count | sum | min | max | mean | several heads \
        | argument expression | head expression | head at | head from … to | head operator | linear recursion \
        | non-linear recursion | mutual recursion | recursion through ever | recursion through past \
        | recursion through future | recursion through always_past | recursion through always_future \
        | recursion through since | recursion through until | recursion through ; | recursion through at \
        | recursion through a head operator";
    let rules: String = rules.split('|').map(|form| format!("| rule with {}", form.trim())).collect();
    let (mut rare, mut tally) = (Case::default(), Tally::default());
    verify_proofs(rare.write(RARE_FORMS), Backend::Sqlite, 0, &mut tally);
    verify(PROGRAMS, generate::program, tally, &format!("{steps} {rules}"));
}

#[test]
fn proofs_over_nulls_and_lists() {
    let events = "holds | does not hold | rule with member | rule with pattern in an atom | rule with pattern beside =";
    verify(PROGRAMS / 2, generate::program_with_gaps, Tally::default(), events);
}

#[test]
fn proofs_of_ranks() {
    let (mut case, mut tally) = (Case::default(), Tally::default());
    case.write(
        "s(1, 5). s(2, 9) from time(2) to time(9). s(3, 5) from time(4). s(4, 1) to time(6). s(5, null).
         program ranks {
            best(P, R) :- L = top[2] [X, Q] : { s(Q, X), X != null }, member([_, P], L, R).
            least(L) :- L = bottom[2] X : { s(_, X) }.
            all(L) :- L = collect X : { s(_, X) }.
            middle(M) :- M = median X : { s(_, X) }.
         }",
    );
    (0..4).for_each(|seed| verify_proofs(&case, Backend::Sqlite, seed, &mut tally));
    tally.assert_seen("does not hold | rule with top | rule with bottom | rule with collect | rule with median");
}

#[test]
fn proofs_over_local_variables_circles_and_named_columns() {
    let events = "holds | does not hold | or | rule with one-sided variable | rule with recursion through ; \
        | rule with operators that bind each other | rule with column left out";
    verify(PROGRAMS / 2, generate::program_with_forms, Tally::default(), events);
}

#[test]
fn proofs_over_comparisons_between_atoms() {
    verify(HISTORIES, |seed| generate::comparisons(seed, false), Tally::default(), "holds | aggregate | not");
}

#[test]
fn proofs_over_calendars() {
    let events = "holds | does not hold | rule with during";
    verify(PROGRAMS / 4, generate::program_with_calendars, Tally::default(), events);
    verify(
        2 * HISTORIES,
        |seed| generate::dated(seed, false),
        Tally::default(),
        &format!("{events} | rule with every | rule with head during"),
    );
}

#[test]
fn proofs_over_copies() {
    verify(HISTORIES, generate::history_of_news, Tally::default(), "holds | member | rests on a copy");
}

#[test]
fn proofs_as_of_random_transactions() {
    verify(
        HISTORIES,
        |seed| generate::history(seed, false),
        Tally::default(),
        "holds | does not hold | as_of | rules_as_of",
    );
}

const CLOSURES: [&str; 5] = [
    "path(X, Z) :- path(X, Y), link(Y, Z).",
    "path(X, Z) :- link(Y, Z), path(X, Y).",
    "path(X, Z) :- link(X, Y), path(Y, Z).",
    "path(X, Z) :- path(X, Y), path(Y, Z).",
    "path(X, Z) :- path(Y, Z), path(X, Y).",
];

#[test]
fn closures_of_cycles_that_come_and_go() {
    let links =
        "link(1, 2). link(2, 3) from time(2) to time(9). link(3, 1). link(3, 4) to time(6). link(2, 4) from time(5).";
    for (seed, rule) in (0..).zip(CLOSURES) {
        let (mut case, mut tally) = (Case::default(), Tally::default());
        case.write(links)
            .write(&format!("path(4, 5). program p {{ path(X, Y) :- link(X, Y). {rule} materialize path. }}"));
        verify_proofs(&case, Backend::Redb, seed, &mut tally);
        tally.assert_seen("holds");
    }
}

/// From about the twentieth level down, a deep program's strata are searched together.
#[test]
fn every_form_in_a_deep_program() {
    let forms = [
        "past[0, 2ms] BELOW(X)",
        "(c(X) ; BELOW(X))",
        "a(X), BELOW(_)",
        "a(X) since[0, 3ms] BELOW(X)",
        "always_past[0, 1ms] BELOW(X), not c(X)",
        "BELOW(X), N = count : { a(Y), past b(Y) }, N > 0",
        "a(X), BELOW(X) at time(7)",
    ];
    let rule = |n: usize| format!("r{}(X) :- {}.", n + 1, forms[n % forms.len()].replace("BELOW", &format!("r{n}")));
    let rules: String = (0..60).map(rule).collect();
    let (mut case, mut tally) = (Case::default(), Tally::default());
    case.write(&format!(
        "a(1). a(2) from time(3). b(1) from time(2) to time(9). b(2) from time(5). c(2) from time(11) to time(14).
         program deep {{ r0(X) :- b(X). {rules} }}"
    ));
    verify_proofs_of(&|relation| relation == "r60", &case, Backend::Redb, 0, &mut tally);
    tally.assert_seen("holds | past | or | since | always_past | not | member | at");
}

fn store(script: &str) -> Database {
    let database = Database::memory();
    database.execute(script).unwrap();
    database
}

/// The proof, and how many rows it took.
fn measured(database: &Database, text: &str) -> (Proof, u64) {
    let cancel = Cancel::default();
    (database.why_with(text, &Options::new().cancel(&cancel)).unwrap(), cancel.rows_handled())
}

#[test]
fn a_chain_costs_its_length_however_the_rule_is_written() {
    let database = store("assert link(N, N + 1) :- between(0, 1999, N).");
    for rule in CLOSURES {
        let (proof, rows) = measured(&database, &format!("path(X, Y) :- link(X, Y). {rule} ?- path(0, 2000)."));
        assert_eq!(proof.steps.iter().filter(|step| step.reason.kind() == "statement").count(), 2000, "{rule}");
        assert!(proof.steps.len() < 6000 && rows < 300 * 2000, "{rule}: {} steps, {rows} rows", proof.steps.len());
    }
}

#[test]
fn a_path_up_a_tree_reads_little_of_it() {
    let database = store("assert link(N, N div 3) :- between(1, 30000, N).");
    for rule in CLOSURES {
        let (proof, rows) = measured(&database, &format!("path(X, Y) :- link(X, Y). {rule} ?- path(29000, 0)."));
        assert!(proof.holds() && rows < 5000, "{rule}: {rows} rows");
    }
}

/// The rules take different numbers of the engine's rounds, and demand reaches some tuples late. There are enough
/// sources for the recursion to be split among threads.
#[test]
fn a_proof_has_as_few_levels_of_rules_as_any() {
    const NODES: usize = 12;
    const SOURCES: usize = 70;
    let rules = "on(S, X) :- start(S, X).
        on(S, Z) :- on(S, X), e0(X, _, Z).
        on(S, Z) :- e1(X, _, Z), past[0, 1d] always_past[0, 1d] (on(S, X) ; start(S, X), X < 0).
        on(S, Z) :- on(S, X), on(S, Y), e2(X, Y, Z).
        all(N) :- N = count : { on(S, X) }.";
    let mut deepest = 0;
    for seed in seeds(4) {
        let mut random = fastrand::Rng::with_seed(seed);
        let edges = Vec::from_iter((0..24).map(|at| (at % 3, [(); 3].map(|()| random.usize(..NODES)))));
        let mut depths = vec![[None; NODES]; SOURCES];
        let mut facts: String = edges.iter().map(|(kind, [x, y, z])| format!("e{kind}({x}, {y}, {z}). ")).collect();
        for (source, depths) in depths.iter_mut().enumerate() {
            facts += &format!("start({source}, {}). ", source % NODES);
            depths[source % NODES] = Some(1);
            for depth in 2..=NODES {
                let before = *depths;
                for &(kind, [x, y, z]) in &edges {
                    if before[x].is_some() && (kind < 2 || before[y].is_some()) {
                        depths[z].get_or_insert(depth);
                    }
                }
            }
        }
        let count = depths.iter().flatten().flatten().count();
        let proof = store(&facts).why_with(&format!("{rules} ?- all({count})."), &Options::new().limit(count)).unwrap();
        let mut levels = vec![0; proof.steps.len()];
        for (at, step) in proof.steps.iter().enumerate().rev() {
            levels[at] = step.premises.iter().map(|&premise| levels[premise]).max().unwrap_or(0);
            if let Some(fact) = step.reason.fact().filter(|fact| &*fact.relation == "on") {
                levels[at] += 1;
                let [source, node] = [0, 1].map(|column| fact.values[column].to_string().parse::<usize>().unwrap());
                assert_eq!(Some(levels[at]), depths[source][node], "{fact}, seed {seed}");
                deepest = deepest.max(levels[at]);
            }
        }
    }
    assert!(deepest > 4, "{deepest}");
}

#[test]
fn a_few_facts_of_a_product_cost_no_more_than_their_own_instances() {
    let database = store("assert n(a, N) :- between(0, 400, N). assert link(N, N + 1) :- between(0, 29, N).");
    let text = "pair(X, Y) :- n(a, X), n(a, Y). on(0). on(Y) :- on(X), link(X, Y), pair(X, Y). ?- on(30).";
    let (proof, rows) = measured(&database, text);
    assert!(proof.holds() && rows < 40_000, "{rows} rows");
}

#[test]
fn what_is_used_twice_is_proved_once() {
    let proof = store("f(0). f(1).").why("extend f(N + 2) :- f(N), f(N + 1), N < 80. ?- f(80).").unwrap();
    assert_eq!(proof.steps.iter().filter(|step| step.reason.fact().is_some()).count(), 81);
}

#[test]
fn a_deep_proof_is_flat() {
    let database = store("due at 2020-01-01. program p { due :- past[1ms, 1ms] due. }");
    let start = Time::parse("2020-01-01").unwrap();
    let proof = database.why_with("due", &Options::new().at(Time(start.0 + 5000))).unwrap();
    assert_eq!(proof.steps.len(), 10_001);
    assert!(
        matches!(&proof.steps[10_000].reason, Reason::Statement { statement, .. } if statement.valid.contains(start))
    );
    let mut written = Vec::new();
    write_json(&mut written, &proof).unwrap();
    assert_eq!(String::from_utf8(written).unwrap(), to_line(&to_json(&proof)) + "\n");
}

#[test]
fn the_deepest_nesting_overflows_no_stack() {
    let nested = "past[0, 1ms] ".repeat(240);
    let text = format!("extend up(Y) :- link(X, Y), {nested} up(X). ?- up(2).");
    assert_eq!(store("link(1, 2). up(1).").why(&text).unwrap().steps.len(), 243);
}

#[test]
fn the_search_heeds_the_memory_budget() {
    let database = store("assert link(N, N + 1) :- between(0, 1999, N).");
    let text = format!("path(X, Y) :- link(X, Y). {} ?- path(0, 2000).", CLOSURES[0]);
    let options = Options::new().memory(1 << 20);
    assert_eq!(database.query_with(&text, &options).unwrap().len(), 1);
    assert_eq!(database.why_with(&text, &options).unwrap_err().code, ErrorCode::Limit);
}
