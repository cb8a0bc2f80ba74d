//! The scenarios that a transcript cannot play.

use std::path::Path;

use libtest_mimic::Failed;
use whilom::output::to_json;
use whilom::{Answer, AsOf, Backend, Database, ErrorCode, Fact, Options, Result, Term, Time, Transaction, Type, Value};

use super::render;
use super::session::time;

/// A test of a new store, and of the path of its file.
pub type Test = fn(&Database, &Path) -> Result<()>;

/// Each scenario's capability, name and test.
pub const SCENARIOS: &[(&str, &str, Test)] = &[
    ("api", "Another handle's commit is seen at once", another_handle),
    ("api", "Writers on several threads take turns", several_writers),
    ("api", "Reads never create a store", opening),
    ("api", "A snapshot ignores later commits", snapshot),
    ("api", "A typed transaction does what its script does", typed_writes),
    ("api", "A typed transaction meets a script's checks", typed_mistakes),
    ("api", "A repeated request returns an equal report", repeated_request),
    ("changes", "A watch waits for another handle's commits", watching),
    ("past", "A prepared goal reads the transaction of each call", prepared_as_of),
    ("limits", "Texts past the stated limits are refused", stated_limits),
];

pub fn on_each_backend(test: Test) -> Result<(), Failed> {
    for backend in [Backend::Redb, Backend::Sqlite] {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("store");
        test(&stopped(Database::create(&path, backend)?), &path)?;
    }
    Ok(())
}

fn stopped(database: Database) -> Database {
    database.with_clock(|| time("2025-01-01"))
}

fn rows(answer: Result<Answer>) -> Result<String> {
    Ok(render::lone_answer(&answer?, false).join("; "))
}

fn code<T>(result: Result<T>) -> Option<ErrorCode> {
    result.err().map(|error| error.code)
}

fn prepared_as_of(db: &Database, _: &Path) -> Result<()> {
    db.execute("n(1). program p { d(X) :- n(X). }")?;
    let goal = db.prepare("d(X) as of $t")?;
    db.execute("n(2). program p { d(X * 10) :- n(X). }")?;
    for (tx, expected) in [(1, "1"), (2, "10; 20"), (1, "1")] {
        assert_eq!(rows(goal.query(&[("t", tx.into())]))?, expected);
    }
    assert_eq!([code(goal.query(&[])), code(goal.query(&[("t", 3.into())]))], [Some(ErrorCode::Input); 2]);
    Ok(())
}

fn watching(db: &Database, path: &Path) -> Result<()> {
    db.execute("n(0).")?;
    let cancel = whilom::Cancel::default();
    let mut watch = db.watch_with("n(X)", AsOf::Latest, &Options::new().cancel(&cancel))?;
    assert!(watch.poll()?.is_none());
    let other = Database::open(path)?;
    let writer = std::thread::spawn(move || (1..=20).try_for_each(|n| other.execute(&format!("n({n}).")).map(drop)));
    for n in 1..=20 {
        assert_eq!(render::diff(&watch.next().unwrap()?), [format!("{n} to {}", n + 1), format!("+ {n}")]);
    }
    let waiter = std::thread::spawn(move || watch.next().is_none());
    cancel.cancel();
    assert!(waiter.join().unwrap());
    writer.join().unwrap()
}

fn another_handle(db: &Database, path: &Path) -> Result<()> {
    db.execute("n(1). program p { q(X) :- n(X). }")?;
    let (other, prepared) = (stopped(Database::open(path)?), db.prepare("q(X), X >= $least")?);
    let both = || Ok::<_, whilom::Error>([rows(db.query("q(X)"))?, rows(prepared.query(&[("least", 1.into())]))?]);
    assert_eq!(both()?, ["1", "1"]);
    other.execute("n(0). n(2).")?;
    assert_eq!(both()?, ["0; 1; 2", "1; 2"]);
    other.define("p", "q(X * 10) :- n(X).")?;
    assert_eq!(both()?, ["0; 10; 20", "10; 20"]);
    assert_eq!(rows(prepared.query_with(&Options::new().param("least", 0).as_of(1)))?, "1");
    other.execute("drop program p.")?;
    assert_eq!(code(prepared.query(&[("least", 1.into())])), Some(ErrorCode::UnknownRelation));
    Ok(())
}

fn several_writers(db: &Database, _: &Path) -> Result<()> {
    db.execute("relation total(n: number). total(0).")?;
    let increment = "assert total(N + 1) :- N = max X : { total(X) }.";
    std::thread::scope(|scope| {
        for db in [db.clone(), db.clone(), db.clone()] {
            scope.spawn(move || (0..5).for_each(|_| drop(db.execute(increment).unwrap())));
        }
    });
    assert_eq!(rows(db.query("N = max X : { total(X) }"))?, "15");
    assert!(db.log(&Options::new())?.iter().map(|entry| entry.tx).eq(1..=16));
    Ok(())
}

fn opening(db: &Database, path: &Path) -> Result<()> {
    db.execute("p(a).")?;
    let missing = path.with_extension("missing");
    assert!(Database::open(&missing).is_err() && !missing.exists());
    assert_eq!(code(Database::create(path, Backend::Redb)), Some(ErrorCode::Input));
    let again = Database::open_or_create(path, Backend::Redb)?;
    assert_eq!((again.backend(), rows(again.query("p(X)"))?), (db.backend(), "a".into()));
    Ok(())
}

fn snapshot(db: &Database, _: &Path) -> Result<()> {
    db.execute("n(1). program p { q(X) :- n(X). }")?;
    let held = db.snapshot(AsOf::Latest)?;
    db.execute("retract n(1). n(2). program p { q(X + 1) :- n(X). }")?;
    assert_eq!(rows(db.query("q(X)"))?, "3");
    assert_eq!((held.tx(), rows(held.query("q(X)"))?), (1, "1".into()));
    assert_eq!(rows(db.snapshot(1)?.query_with("q(X)", &Options::new().rules_as_of(AsOf::Latest)))?, "2");
    Ok(())
}

fn typed_writes(db: &Database, _: &Path) -> Result<()> {
    let rules = "paid(P) :- pay(P, _).";
    let mut writes = Transaction::new();
    writes.declare("pay", &[("p", None), ("x", Some(Type::Number))], Some(&["p"]));
    let first = writes.assert(Fact::new("pay", ["ann"]).and(1).from(time("2020-01-01")));
    writes.assert(Fact::new("source", [first]).and("hr").at(time("2020-01-01")));
    writes.assert(Fact::new("pay", ["ann"]).and(Value::Float(2.0)).from(time("2021-01-01")).to(time("2024-01-01")));
    writes.retract(Fact::new("pay", [Term::Any, 2.into()]).from(time("2023-01-01")));
    writes.retract_statement(1, None, Some(time("2020-06-01")));
    writes.define("p", rules);
    writes.define("q", "");
    writes.drop_program("q");
    let twin = stopped(Database::memory());
    let written = twin.execute(&format!(
        "relation pay(p, x: number) key(p). pay(ann, 1) from 2020-01-01 as S. source(S, hr) at 2020-01-01.
         pay(ann, 2) from 2021-01-01 to 2024-01-01. retract pay(_, 2) from 2023-01-01. retract #1 to 2020-06-01.
         program p {{{rules}}} program q {{}} drop program q."
    ))?;
    let report = db.commit(&writes)?;
    assert_eq!((report.asserted, report.retracted), (3, 3));
    let mut scripted = written.report.unwrap();
    scripted.statements.clear();
    assert_eq!(report, scripted);
    for goal in ["pay(P, X) as S", "source(S, W)", "paid(P)"] {
        let ever = Options::new().ever();
        assert_eq!(rows(db.query_with(goal, &ever))?, rows(twin.query_with(goal, &ever))?);
    }
    Ok(())
}

fn typed_mistakes(db: &Database, _: &Path) -> Result<()> {
    db.execute("n(1). program p { big(X) :- n(X), X > 5. constraint small :- big(_). }")?;
    let refusal = |build: &dyn Fn(&mut Transaction)| {
        let mut writes = Transaction::new();
        writes.assert(Fact::new("n", [2]));
        build(&mut writes);
        code(db.commit(&writes))
    };
    let asserting = |fact: Fact| refusal(&|writes| drop(writes.assert(fact.clone())));
    assert_eq!(asserting(Fact::new("n", [9])), Some(ErrorCode::Constraint));
    assert_eq!(asserting(Fact::new("n", ["1"])), Some(ErrorCode::Type));
    assert_eq!(asserting(Fact::new("n", [1, 2])), Some(ErrorCode::Arity));
    assert_eq!(asserting(Fact::new("big", [1, 2])), Some(ErrorCode::Arity));
    assert_eq!(asserting(Fact::new("n", [Term::Any])), Some(ErrorCode::Unsafe));
    assert_eq!(asserting(Fact::new("n", [Term::Asserted(5)])), Some(ErrorCode::Input));
    assert_eq!(asserting(Fact::new("n", [Value::Float(f64::NAN)])), Some(ErrorCode::Input));
    assert_eq!(asserting(Fact::new("n", [3]).from(Time(1 << 60))), Some(ErrorCode::Input));
    assert_eq!(asserting(Fact::new("n", [3]).at(Time::INF)), Some(ErrorCode::Input));
    assert_eq!(asserting(Fact::new("wide", [0; 256])), Some(ErrorCode::Limit));
    assert!(asserting(Fact::new("two words", [1])).is_some() && asserting(Fact::new("sys_tx", [1, 2])).is_some());
    assert_eq!(refusal(&|writes| writes.retract(Fact::new("m", [1]))), Some(ErrorCode::UnknownRelation));
    assert_eq!(refusal(&|writes| writes.drop_program("p. n(3)")), Some(ErrorCode::Input));
    assert!(refusal(&|writes| writes.declare("big", &[("x", None)], Some(&["x"]))).is_some());
    assert_eq!((db.query("n(X)")?.tx, rows(db.query("n(X)"))?), (1, "1".into()));
    Ok(())
}

fn repeated_request(db: &Database, path: &Path) -> Result<()> {
    db.execute("relation pay(p, x) key(p). pay(ann, 1) from 2020-01-01. pay(ann, 3) from 2022-01-01.")?;
    let script = "pay(ann, 2.5) from 2021-01-01 as S. source(S, hr).
        program p { paid(P) :- pay(P, Unused). constraint low warn :- pay(P, X), X > 2. }";
    let send = |db: &Database| {
        Ok::<_, whilom::Error>(db.execute_with(script, &Options::new().request_id("r"))?.report.unwrap())
    };
    let (first, second) = (send(db)?, send(&Database::open(path)?)?);
    let listed =
        [first.warnings.len(), first.ended.len(), first.replaced.len(), first.programs.len(), first.violations.len()];
    assert!(!listed.contains(&0), "{first:?}");
    assert_eq!((to_json(&first), first.repeated, second.repeated), (to_json(&second), false, true));
    Ok(())
}

fn stated_limits(db: &Database, _: &Path) -> Result<()> {
    let list = |item: &str, count| vec![item; count].join(", ");
    let texts = [
        format!("?- X = {}1{}.", "(".repeat(300), ")".repeat(300)),
        format!("p({}).", list("1", 256)),
        format!("p(1). ?- {}.", list("p(X)", 300)),
    ];
    for text in texts {
        assert_eq!(code(db.execute(&text)), Some(ErrorCode::Limit), "{text}");
    }
    let long = Options::new().param("text", "x".repeat(Value::MAX_BYTES + 1));
    assert_eq!(code(db.execute_with("p($text).", &long)), Some(ErrorCode::Limit));
    assert_eq!(db.execute(&format!("p({}). ?- {}.", list("1", 255), list("1 = 1", 256)))?.tx(), Some(1));
    Ok(())
}
