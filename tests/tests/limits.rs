//! What passes a stated limit is refused, runaway work ends, and what is within the limits overflows no stack.

use whilom::{Database, ErrorCode, Fact, Options, Records, Result, Transaction, Value};

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

fn nested(depth: usize, open: &str, inner: &str, close: &str) -> String {
    [open.repeat(depth), inner.into(), close.repeat(depth)].concat()
}

#[track_caller]
fn assert_limit<T>(result: Result<T>, what: &str) {
    assert_eq!(result.err().map(|error| error.code), Some(ErrorCode::Limit), "{what:.80}");
}

fn on_stack(bytes: usize, work: impl FnOnce() -> Result<()> + Send + 'static) {
    std::thread::Builder::new().stack_size(bytes).spawn(work).unwrap().join().unwrap().unwrap();
}

#[test]
fn a_text_past_a_limit_is_refused_by_every_verb() {
    let bodies = [
        nested(100_000, "(", "p(X)", ")"),
        nested(257, "not ", "p(1)", ""),
        nested(257, "past ", "p(X)", ""),
        format!("X = {}", nested(100_000, "abs(", "1", ")")),
        format!("X = {}", nested(100_000, "- ", "1", "")),
        format!("X = {}", joined(100_000, " + ", |_| "1".into())),
        nested(300, "N = count : { ", "p(_)", " }"),
        format!("wide({})", joined(256, ", ", |_| "1".into())),
        joined(257, ", ", |_| "p(X)".into()),
        joined(200, ", ", |_| "(p(X) ; p(X))".into()),
        r#"str_matches(a, "((a{1000}){1000}){1000}")"#.into(),
    ];
    on_stack(2 << 20, move || {
        let db = Database::memory();
        db.execute("p(1).")?;
        for body in &bodies {
            assert_limit(whilom::run(&format!("p(1). ?- {body}.")), body);
            assert_limit(db.execute(&format!("assert q(1) :- {body}.")), body);
            assert_limit(db.define("r", &format!("constraint c :- {body}.")), body);
            assert_limit(db.query(body), body);
            assert_limit(db.history(body), body);
        }
        assert_limit(db.execute(&" ".repeat((256 << 20) + 1)), "a script");
        Ok(())
    });
}

#[test]
fn a_value_past_the_limit_is_refused_however_it_comes() {
    let (db, long) = (Database::memory(), "x".repeat(Value::MAX_BYTES + 1));
    let commit = |fact| {
        let mut writes = Transaction::new();
        writes.assert(fact);
        db.commit(&writes)
    };
    let with = |options: Options| db.execute_with("p($v).", &options);
    assert_limit(db.execute(&format!("p(\"{long}\").")), "a literal");
    assert_limit(with(Options::new().param("v", &*long)), "a parameter");
    assert_limit(db.query_with("X = $v", &Options::new().param("v", &*long)), "a goal's parameter");
    assert_limit(with(Options::new().param("v", 1).meta("key", &long)), "metadata");
    assert_limit(with(Options::new().param("v", 1).meta(&long, "value")), "a key of metadata");
    assert_limit(with(Options::new().param("v", 1).request_id(&long)), "a request id");
    assert_limit(db.define("r", &format!("/* {long} */")), "a program");
    assert_limit(commit(Fact::new("p", [&*long])), "a typed write");
    assert_limit(commit(Fact::new("p", [1; 256])), "a wide typed write");
    assert_limit(Records::unnamed(1).push_str(0, &long), "a record");
    assert_limit(db.load("p", Records::unnamed(256)), "wide records");
    let longest = Options::new().param("v", &long[1..]);
    assert_limit(db.query_with("X = concat($v, a)", &longest), "a computed value");
    assert_eq!(db.query_with("N = length($v)", &longest).unwrap().len(), 1);
    assert!(db.log(&Options::new()).unwrap().is_empty());
}

#[test]
fn runaway_work_reaches_the_budget_and_keeps_nothing() {
    let programs = [
        "n(X) :- between(1, 10000, X). r(node(A, B, C)) :- n(A), n(B), n(C).",
        "n(X) :- between(1, 10000, X). r(N) :- N = count : { n(_A), n(_B), n(_C) }.",
        "r(X) :- between(1, 9223372036854775807, X).",
        "r(0.5). r(X + 1) :- r(X).",
        "r(a). r(node(X)) :- r(X).",
        "r(a). r(concat(X, a)) :- r(X).",
        "r(a). r(concat(X, X)) :- r(X).",
    ];
    let (db, options) = (Database::memory(), Options::new().memory(1 << 20));
    for program in programs {
        assert_limit(db.query_with(&format!("{program} ?- r(X)."), &options), program);
        assert_limit(db.define_with("p", &format!("{program} materialize r."), &options), program);
        assert_limit(
            db.define_with("p", &format!("{program} constraint c :- N = count : {{ r(_) }}, N = 0."), &options),
            program,
        );
    }
    assert!(db.log(&Options::new()).unwrap().is_empty());
}

/// Takes `rules`, by which `top(X)` follows from `b(X)`, through every verb.
fn every_verb(rules: &str) -> Result<()> {
    let (db, options) = (Database::memory(), Options::new().threads(1));
    let script = format!("b(1). {rules} ?- top(X).");
    assert_eq!(whilom::run_with(&script, None, &Default::default(), &options)?.answers[0].len(), 1);
    whilom::format(&script, &options)?;
    db.execute("b(1).")?;
    db.define_with("rules", &format!("{rules} constraint c :- top(9)."), &options)?;
    assert_eq!(db.execute_with("b(9).", &options).unwrap_err().code, ErrorCode::Constraint);
    assert_eq!(db.explain("top(1)", &options)?.tuples, 1);
    assert!(db.why_with("top(1)", &options)?.holds() && !db.why_with("top(2)", &options)?.holds());
    assert!(db.graph("", &options)?.contains("top"));
    db.define_with("kept", "materialize top.", &options)?;
    db.execute_with("b(2).", &options)?;
    assert_eq!(db.diff_with("top(X)", 3, &options)?.added.len(), 1);
    assert_eq!(db.history_with("top(X)", &options)?.runs().len(), 2);
    Ok(())
}

fn chain(length: usize, link: &str) -> String {
    let rule = |n: usize| format!("r{}(X) :- {}.", n + 1, link.replace("PREVIOUS", &format!("r{n}(X)")));
    format!("r0(X) :- b(X). {} top(X) :- r{length}(X).", joined(length, "\n", rule))
}

#[test]
fn ten_thousand_rules_in_a_chain_overflow_no_stack() {
    on_stack(2 << 20, || {
        assert_eq!(whilom::run(&format!("b(1). {} ?- top(X).", chain(10_000, "PREVIOUS")))?.answers[0].len(), 1);
        Ok(())
    });
}

/// An unoptimised build takes a twentieth of the chain on a tenth of the stack.
#[test]
fn no_verb_recurses_over_a_chain() {
    let (length, stack) = if cfg!(debug_assertions) { (500, 200 << 10) } else { (10_000, 2 << 20) };
    let cycle = format!("{} r0(X) :- top(X).", chain(length, "PREVIOUS"));
    for rules in [chain(length, "PREVIOUS"), chain(length, "b(X), not PREVIOUS"), cycle] {
        on_stack(stack, move || every_verb(&rules));
    }
}

#[test]
fn the_deepest_rules_overflow_no_stack() {
    let bodies = [
        format!("b(X), {}", nested(254, "not ", "b(X)", "")),
        nested(255, "past[0, 1d] ", "b(X)", ""),
        nested(255, "(", "b(X)", " ; b(X))"),
        format!("b(Y), X = {}", nested(255, "abs(", "Y", ")")),
    ];
    for body in bodies {
        on_stack(2 << 20, move || every_verb(&format!("top(X) :- {body}.")));
    }
}

#[test]
fn long_texts_that_no_rule_looks_at_take_no_memory() -> Result<()> {
    let (db, mut writes) = (Database::memory(), Transaction::new());
    // Two rows in a row differ only at the ends of their texts, and every text is there five times.
    for row in 0..400 {
        let text = format!("{}{}", "long ".repeat(4000), row % 80);
        writes.assert(Fact::new("doc", [Value::from(row / 2), Value::from(row / 2 % 4), text.into()]));
    }
    db.commit(&writes)?;
    db.define("r", "body(I, B) :- doc(I, _, B). tagged(T, I, B) :- body(I, B), doc(I, T, _). all(B) :- doc(_, _, B).")?;
    let tight = Options::new().memory(256 << 10);
    let goals = [
        ("doc(I, T, _)", 200),
        ("doc(I, 1, _)", 50),
        ("tagged(T, I, _)", 200),
        ("between(0, 300, I), not body(I, _)", 101),
        ("N = count : { doc(_, _, _) }, N = 400", 1),
        ("N = count : { all(_) }, N = 80", 1),
        ("N = sum T : { doc(_, T, _) }, N = 600", 1),
    ];
    for (goal, rows) in goals {
        assert_eq!(db.query_with(goal, &tight)?.len(), rows, "{goal}");
    }
    assert_limit(db.query_with("doc(_, _, B)", &tight), "the texts themselves");
    db.execute("relation wanted(tag). program kept { hit(I) :- doc(I, T, _), wanted(T). materialize hit. }")?;
    for write in ["wanted(1).", "retract wanted(1)."] {
        let beliefs = db.execute_with(write, &tight)?.report.unwrap().beliefs.unwrap();
        assert_eq!(beliefs.gained + beliefs.lost, 50, "{write}");
    }
    Ok(())
}
