use std::borrow::Cow;
use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use whilom_core::{
    Decimal, Dictionary, Duration, Error, ErrorCode, Guard, Interval, Name, Result, Time, Validity, Value,
    is_unprintable,
};
use whilom_import::{DataFile, read_file};

use super::*;

const AWKWARD: &[&str] = &[
    "",
    " ",
    " padded ",
    "42",
    "-5",
    "1.5",
    "1,5",
    "007",
    "1e5",
    "true",
    "FALSE",
    "inf",
    "-inf",
    "infms",
    "3d",
    "-3d",
    "#42",
    "2024-01-31",
    "03/04/2024",
    "=1+1",
    "'=1+1",
    "''=1",
    "+1",
    "@sum",
    " =x",
    "\tx",
    "'tis",
    "'",
    "\"",
    "\"q\"",
    "'\"q\"",
    "a,b",
    "a;b",
    "a|b",
    "a\tb",
    "two\nlines",
    "a\r\nb",
    "\r",
    "\u{1b}[31m",
    "\u{9b}x",
    "\0",
    "a\u{202e}b",
    "a\rb",
    "a;=1+1",
    "a\n=1+1",
    "\u{feff}x",
    "valid_from",
    "valid_to",
    "sep=;",
    "Total",
    "```",
    "Zoë",
    "−5",
    "null",
    "'null",
    "NA",
    "NULL",
    "\\N",
    "[1]",
    "[1] ",
    "1,234,567",
    "1/20/21",
    "_:0123456789abcdef0123456789abcdef",
];

fn times() -> impl Strategy<Value = Time> {
    prop_oneof![Time::FIRST.0..=Time::LAST.0, (0..20_i64).prop_map(|day| day * 86_400_000)].prop_map(Time)
}

fn values(kind: usize) -> BoxedStrategy<Value> {
    let ends = || prop::sample::select(vec![i64::MIN, i64::MAX]);
    match kind {
        0 => prop_oneof![any::<i64>(), -5..5_i64].prop_map(Value::Int).boxed(),
        1 => prop_oneof![any::<f64>(), (0..9999).prop_map(|n| f64::from(n) / 1000.0)]
            .prop_filter_map("", Value::number)
            .boxed(),
        2 | 3 => prop::sample::select(AWKWARD).prop_map(Value::from).boxed(),
        4 => "[a1 '\"=,;\\-\n\\\\]{0,5}".prop_map(Value::from).boxed(),
        5 => any::<bool>().prop_map(Value::Bool).boxed(),
        6 => prop_oneof![times(), ends().prop_map(Time)].prop_map(Value::Time).boxed(),
        7 => prop_oneof![any::<i64>(), ends(), (-9..9_i64).prop_map(|n| n * 60_000)]
            .prop_map(|n| Duration(n).into())
            .boxed(),
        8 => any::<u64>().prop_map(Value::Statement).boxed(),
        9 => any::<[u8; 16]>().prop_map(Value::Node).boxed(),
        10 => (any::<i128>(), 0..100_u32, -40..10)
            .prop_filter_map("", |(digits, shift, exponent)| Decimal::new(digits >> shift, exponent).map(Value::from))
            .boxed(),
        11 => prop::collection::vec((0..13_usize).prop_flat_map(values), 0..3)
            .prop_map(|items| Value::list(items).unwrap())
            .boxed(),
        12 => Just(Value::Null).boxed(),
        _ => (0..13_usize).prop_flat_map(values).boxed(),
    }
}

fn validities() -> impl Strategy<Value = Validity> {
    // An import takes an end in the year 9999 for an open one.
    let ends = times().prop_filter("", |end| *end < Time::parse("9998-12-31").unwrap());
    let span = (prop::option::of(times()), prop::option::of(ends));
    let span = span.prop_map(|(from, to)| Interval::new(from.unwrap_or(Time::NEG_INF), to.unwrap_or(Time::INF)));
    let validity = prop::collection::vec(span, 1..4).prop_map(Validity::from_iter);
    validity.prop_map(|valid| if valid.is_empty() { Validity::always() } else { valid })
}

fn runner(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

fn csv_of(names: &[&str], rows: &[(Vec<Value>, Validity)], with_validity: bool) -> String {
    let (names, mut csv): (Vec<Name>, _) = (names.iter().map(|&name| name.into()).collect(), Vec::new());
    let rows = rows.iter().map(|(values, valid)| (values.iter().map(Cow::Borrowed), valid.intervals()));
    csv::write_rows(&mut csv, &names, with_validity, rows).unwrap();
    String::from_utf8(csv).unwrap()
}

fn import(file: impl AsRef<[u8]>) -> Result<Vec<(Vec<Value>, Interval)>> {
    let (file, mut dictionary) = (DataFile::holding(&("export", file.as_ref())), Dictionary::default());
    let rows = read_file(file, &Default::default(), &Default::default(), &mut dictionary, &Guard::default())?.rows;
    Ok((0..rows.len)
        .map(|row| (rows.tuple(row).map(|code| dictionary.value(code)).collect(), rows.span(row)))
        .collect())
}

#[test]
fn an_exported_csv_imports_unchanged() {
    let rows = prop::collection::vec(0..15_usize, 0..4).prop_flat_map(|kinds| {
        let or_null = |kind| prop_oneof![4 => values(kind), 1 => Just(Value::Null)];
        let row = (kinds.into_iter().map(or_null).collect::<Vec<_>>(), validities());
        prop::collection::vec(row, 1..5)
    });
    let names = Just(["X", "Valid_from", "True", "Ab", "AB"]).prop_shuffle();
    let (marks, several) =
        ([":string", "'=", ":list", "\n'null", "\"\","].map(|mark| (mark, Cell::new(0))), Cell::new(0));
    let result = runner(6000).run(&(rows, names, any::<bool>()), |(rows, names, with_validity)| {
        let arity = rows[0].0.len();
        let with_validity = with_validity || arity == 0;
        let csv = csv_of(&names[..arity], &rows, with_validity);
        let spans = |valid: &Validity| if with_validity { valid.intervals().to_vec() } else { vec![Interval::ALWAYS] };
        let lines = rows.iter().flat_map(|(values, valid)| spans(valid).into_iter().map(|span| (values.clone(), span)));
        let imported = import(&csv).map_err(|e| TestCaseError::fail(format!("{e}\n{csv}")))?;
        prop_assert_eq!(&imported, &lines.collect::<Vec<_>>(), "{}", csv);
        prop_assert!(!csv.replace("\r\n", "").contains(|c| is_unprintable(c) && !"\n\t".contains(c)), "{}", csv);
        marks.iter().for_each(|(mark, count)| count.set(count.get() + usize::from(csv.contains(mark))));
        several.set(several.get() + usize::from(imported.len() > rows.len()));
        Ok(())
    });
    result.unwrap();
    assert!(marks.iter().all(|(_, count)| count.get() > 50) && several.get() > 50, "{marks:?}");
}

#[cfg(feature = "parquet")]
#[test]
fn exported_parquet_imports_unchanged() {
    // Arrow has no infinite time or duration.
    let is_finite =
        |value: &Value| !matches!(value, Value::Time(Time(n)) | Value::Duration(Duration(n)) if !Time(*n).is_finite());
    let rows = prop::collection::vec(0..15_usize, 1..4).prop_flat_map(move |kinds| {
        let cell = |kind| prop_oneof![4 => values(kind).prop_filter("", is_finite), 1 => Just(Value::Null)];
        prop::collection::vec(kinds.into_iter().map(cell).collect::<Vec<_>>(), 1..4)
    });
    let lists = Cell::new(0);
    let result = runner(600).run(&rows, |rows| {
        let mut file = Vec::new();
        write_parquet_records(&mut file, &["A", "B", "C"][..rows[0].len()], &rows).unwrap();
        lists.set(lists.get() + usize::from(rows.iter().all(|row| matches!(row[0], Value::List(_)))));
        prop_assert_eq!(Vec::from_iter(import(file).unwrap().into_iter().map(|(values, _)| values)), rows);
        Ok(())
    });
    result.unwrap();
    assert!(lists.get() > 10);
}

#[test]
fn null_and_the_texts_that_may_stand_for_it_stay_apart() {
    let rows = [Value::Null, "".into(), "NA".into(), "42".into()].map(|value| (vec![value], Validity::always()));
    let csv = csv_of(&["X"], &rows, false);
    assert_eq!(csv, "X:string\n'null\n\"\"\nNA\n42\n");
    assert_eq!(import(&csv).unwrap(), rows.map(|(values, _)| (values, Interval::ALWAYS)));
}

#[test]
fn no_cell_is_a_formula() {
    let values = ["=1+1", "+1", "-x", "@sum", " =x", "'=x", "'tis", "\u{1b}[0m"].map(Value::from);
    let rows = values.map(|value| (vec![value], Validity::always()));
    let expected = "X\n'=1+1\n'+1\n'-x\n'@sum\n' =x\n''=x\n'tis\n\"'\"\"\\u001b[0m\"\"\"\n";
    assert_eq!(csv_of(&["X"], &rows, false), expected);
}

#[test]
fn no_part_of_a_cell_is_a_formula_where_semicolons_split_it() {
    let csv = |text: &str| csv_of(&["X"], &[(vec![text.into()], Validity::always())], false);
    assert_eq!(csv("a;=1+1"), "X\n\"'\"\"a\\u003b=1+1\"\"\"\n");
    assert_eq!(csv("a\n@x"), "X\n\"'\"\"a\\n@x\"\"\"\n");
    assert_eq!(csv("list;\r\n- one"), "X\n\"list;\r\n- one\"\n");
}

#[test]
fn a_heading_has_a_type_only_where_the_cells_would_mislead() {
    let row = vec!["42".into(), "a".into(), 42.into(), Duration(60_000).into(), Time(0).into()];
    let csv = csv_of(&["A", "B", "C", "D", "E"], &[(row, Validity::always())], true);
    assert_eq!(csv, "A:string,B,C,D:duration,E,valid_from,valid_to\n42,a,42,1min,1970-01-01T00:00:00Z,,\n");
}

#[test]
fn every_value_comes_back_from_its_json() {
    let result = runner(2000).run(&values(13), |value| {
        let mut streamed = Vec::new();
        whilom_core::json::append(&mut streamed, &value);
        let line = to_line(&to_json(&value));
        prop_assert_eq!(&value_from_text(str::from_utf8(&streamed).unwrap()).unwrap(), &value);
        prop_assert!(streamed == line.as_bytes() || line.contains(r#"{"number": "#), "{}", line);
        prop_assert!(!line.contains(is_unprintable));
        prop_assert_eq!(value_from_text(&line).unwrap(), value);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn json_that_is_no_value_is_refused() {
    let texts = ["[{}]", "alice", "123456789012345678901234567890123456789", "1e999", "{}", r#"{"time": 5}"#];
    for text in texts.into_iter().chain([r#"{"duration": 1.5}"#, r#"{"node": "12"}"#, r#"{"statement": -1}"#]) {
        assert_eq!(value_from_text(text).unwrap_err().code, ErrorCode::Input, "{text}");
    }
    assert_eq!(value_from_text("2.0").unwrap(), Value::Int(2));
}

#[test]
fn an_error_carries_its_position_and_the_further_errors() {
    let mut error = Error::new(ErrorCode::Input, "first");
    error.cell = Some((3, 2));
    error.more.push(Error::new(ErrorCode::Type, "second"));
    assert_eq!(
        to_line(&error),
        r#"{"error": {"code": "input", "message": "first", "line": 3, "column": 2, "more": [{"code": "type", "message": "second"}]}}"#
    );
}
