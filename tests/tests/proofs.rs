//! Proofs of random programs and histories, held to a checker; and proofs of shapes that are hard to search.

use whilom::output::{to_json, to_line, write_json};
use whilom::why::{Proof, Reason};
use whilom::{Backend, Cancel, Database, ErrorCode, Options, Time};
use whilom_tests::{Case, Tally, generate, seeds, verify_proofs};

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
        verify_proofs(&case(seed), [Backend::Redb, Backend::Sqlite][seed as usize % 2], seed, &mut tally);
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
