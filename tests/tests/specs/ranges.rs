//! The scenarios of `specs/ranges`, which count the rows that a goal handles.

use std::path::Path;

use whilom::{Cancel, Database, ErrorCode, Options, Result};

use super::coded::Test;
use super::render;

pub const SCENARIOS: &[(&str, &str, Test)] = &[
    ("ranges", "A narrow range reads few rows", narrow_ranges),
    ("ranges", "The past and beliefs are sought too", other_reads),
    ("ranges", "A value of another type is an error outside the range too", errors),
    ("ranges", "A history of a range follows rows that enter it", history),
];

const ROWS: u64 = 12_000;

fn fill(db: &Database, heads: &[&str]) -> Result<()> {
    let script = String::from_iter(heads.iter().map(|head| format!("assert {head} :- between(1, {ROWS}, N). ")));
    db.execute(&script).map(drop)
}

/// A goal's rows, and how many were handled to find them.
fn counted(db: &Database, goal: &str, options: &Options) -> Result<(Vec<String>, u64)> {
    let cancel = Cancel::default();
    let answer = db.query_with(goal, &options.clone().cancel(&cancel))?;
    Ok((render::lone_answer(&answer, false), cancel.rows_handled()))
}

#[track_caller]
fn assert_sought(db: &Database, goal: &str, options: &Options, count: usize) -> Result<()> {
    let (sought, scanned) = (counted(db, goal, options)?, counted(db, goal, &options.clone().no_demand())?);
    assert_eq!((&sought.0, sought.0.len()), (&scanned.0, count), "{goal}");
    assert!(sought.1 < ROWS / 10 && scanned.1 >= ROWS, "{goal} handled {} rows, and a scan {}", sought.1, scanned.1);
    Ok(())
}

fn narrow_ranges(db: &Database, _: &Path) -> Result<()> {
    let long = format!("text(concat(string(N), \"{}\"))", "-".repeat(130));
    fill(db, &["v(N / 4 - 100)", "event(N mod 2, 2020-01-01 + N * 1h, N * 1s)", "wide(a, b, c, d, N)", &long])?;
    for (goal, count) in [
        ("v(X), X > 2899", 4),
        ("v(X), -99.5 >= X", 2),
        ("v(X), X >= $low, X < $low + 1", 4),
        ("Low = $low * 2, v(X), X > Low, X <= Low + 0.25", 1),
        ("v(X), between(2898, 1000000000, X)", 3),
        ("event(_, T, _), T < 2020-01-01T03:00", 2),
        ("event(1, T, _), T >= 2020-01-02, T < 2020-01-03", 12),
        ("event(0, _, D), D > 11990s", 5),
        ("event(K, _, D), D <= 3s, v(K)", 3),
        ("wide(_, _, _, _, N), N > 11997", 3),
        ("wide(a, _, _, _, N) as S, N < 3", 2),
        ("text(S), str_starts(S, \"1199\")", 11),
        ("text(S), S > \"9998\"", 2),
        ("N = count : { v(X), X > 2890 }", 1),
    ] {
        let options = if goal.contains('$') { Options::new().param("low", 7) } else { Options::new() };
        assert_sought(db, goal, &options, count)?;
    }
    Ok(())
}

fn other_reads(db: &Database, _: &Path) -> Result<()> {
    fill(db, &["v(N, N + 1)"])?;
    db.execute("program p { kept(X * 2) :- v(X, _). materialize kept. either(X) :- (v(X, _) ; v(_, X)). }")?;
    db.execute("retract v(X, Y) :- v(X, Y), X > 11995.")?;
    assert_sought(db, "v(_, Y), Y > 11991", &Options::new().as_of(1), 10)?;
    assert_sought(db, "v(_, Y), Y > 11991", &Options::new(), 5)?;
    assert_sought(db, "either(X), X > 11991", &Options::new(), 5)?;
    assert_sought(db, "ever v(X, _), X > 11991", &Options::new(), 4)?;
    let (rows, handled) = counted(db, "kept(X), X <= 6", &Options::new())?;
    assert!(rows == ["2", "4", "6"] && handled < ROWS / 10, "{rows:?} from {handled}");
    Ok(())
}

fn errors(db: &Database, _: &Path) -> Result<()> {
    db.execute("relation v(tag, x). v(none, null). v(odd, seven).")?;
    fill(db, &["v(plain, N)"])?;
    assert_sought(db, "v(T, X), X > 11998, T != odd", &Options::new(), 2)?;
    for (goal, code) in [
        ("v(_, X), X > 11998", ErrorCode::Type),
        ("v(_, X), X < 0", ErrorCode::Type),
        ("v(plain, X), str_starts(X, \"z\")", ErrorCode::Type),
        ("v(plain, X), X > 11998, X < \"a\"", ErrorCode::Type),
        ("v(plain, X), between(20000, 20000.5, X)", ErrorCode::Type),
        ("v(plain, X), X > 1 / 0", ErrorCode::Arithmetic),
    ] {
        let [sought, scanned] =
            [Options::new(), Options::new().no_demand()].map(|options| db.query_with(goal, &options).unwrap_err());
        assert_eq!((sought.code, &sought.message), (code, &scanned.message), "{goal}");
    }
    Ok(())
}

fn history(db: &Database, _: &Path) -> Result<()> {
    fill(db, &["v(N)"])?;
    ["v(0).", "v(20000).", "retract v(12000)."].iter().try_for_each(|write| db.execute(write).map(drop))?;
    let history = db.history("v(X), X > 11999")?;
    let runs = Vec::from_iter(history.runs().map(|run| (run.row.values()[0].to_string(), run.first, run.end)));
    assert_eq!(runs, [("12000".into(), 1, Some(4)), ("20000".into(), 3, None)]);
    Ok(())
}
