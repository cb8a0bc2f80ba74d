//! The operators, functions and built-in tests.

use whilom_core::Function::*;
use whilom_core::json::value_from_text;
use whilom_core::{Allen, Comparison, Decimal, Duration, ErrorCode, Function, Predicate, Time, Value};

/// `1`, `1.5`, `5ms`, `infms`, a time, `null`, a list as JSON, or else a string, which may start with `'`.
fn value(text: &str) -> Value {
    let millis = |text: &str| text.parse().ok().or(Time::parse(text).map(|time| time.0));
    (text.parse::<Decimal>().ok().map(Value::from))
        .or_else(|| {
            Some(text)
                .filter(|text| *text == "null" || text.starts_with('['))
                .map(|json| value_from_text(json).unwrap())
        })
        .or_else(|| Some(Duration(millis(text.strip_suffix("ms")?)?).into()))
        .or_else(|| Time::parse(text).map(Value::Time))
        .unwrap_or_else(|| text.trim_start_matches('\'').into())
}

fn values(text: &str) -> Vec<Value> {
    text.split(' ').map(value).collect()
}

/// For each function, cases of `arguments -> result`, where the result may be an error's code.
const CASES: &[(Function, &str)] = &[
    (
        Add,
        "1 2 -> 3; 0.5 1.5 -> 2; 9223372036854775807 1 -> 9223372036854775808; 1e308 1e308 -> arithmetic; a b -> type",
    ),
    (Add, "0.1 0.2 -> 0.3; 12345678901234567.88 0.01 -> 12345678901234567.89; 1e300 1 -> 1e300; 1 null -> null"),
    (Add, "99999999999999999999999999999999999999 1 -> 1e38; 99999999999999999999999999999999999999 2 -> arithmetic"),
    (Add, "2024-01-01 86400000ms -> 2024-01-02; 1ms inf -> inf; 2024-01-01 -infms -> -inf; inf -infms -> arithmetic"),
    (Add, "9999-12-31 86400000ms -> arithmetic; 9223372036854775806ms 1ms -> arithmetic; 2024-01-01 1 -> type"),
    (Subtract, "1 3 -> -2; -9223372036854775808 1 -> -9223372036854775809; 2024-01-02 2024-01-01 -> 86400000ms"),
    (Subtract, "0.30 0.10 -> 0.2; 1ms inf -> type"),
    (Subtract, "inf 2024-01-01 -> infms; 2024-01-01 inf -> -infms; inf -inf -> infms; inf inf -> arithmetic"),
    (Subtract, "-inf -inf -> arithmetic; inf 1ms -> inf; 5ms 7ms -> -2ms"),
    (Multiply, "0.5 4 -> 2; 4294967296 4294967296 -> 18446744073709551616; 3ms 0.5 -> 1ms; -0.5 3ms -> -2ms"),
    (Multiply, "19.99 100 -> 1999; 100ms 0.29 -> 29ms; 1e-300 1e-300 -> 0; 1e308 10 -> arithmetic; 1ms 1ms -> type"),
    (Multiply, "2592000000ms 0.3333333333333333 -> 864000000ms"),
    (String, "1e19 -> '10000000000000000000; 1e21 -> '1e21"),
    (Multiply, "infms -2 -> -infms; infms 0 -> arithmetic; 1ms 1e300 -> arithmetic"),
    (Divide, "7 2 -> 3.5; 9007199254740993 1 -> 9007199254740993; -9223372036854775808 -1 -> 9223372036854775808"),
    (Divide, "0.3 0.1 -> 3; 1 3 -> 0.3333333333333333; 12345678901234567.89 2 -> 6172839450617283.945; null 0 -> null"),
    (Divide, "1 0 -> arithmetic; 0.5 0 -> arithmetic; a 0 -> type; -7ms 2 -> -4ms; 7ms 0.5 -> 14ms; 3ms 2ms -> 1.5"),
    (Divide, "1ms 0ms -> arithmetic; infms 1ms -> arithmetic; 1ms infms -> 0; infms 2 -> infms; 1 1ms -> type"),
    (
        FloorDivide,
        "7.5 2 -> 3; -7.5 2 -> -4; 1 0.1 -> 10; -9223372036854775808 -1 -> 9223372036854775808; 1 0 -> arithmetic",
    ),
    (Modulo, "-7.5 2 -> 0.5; 7.5 -2 -> -0.5; -9223372036854775808 -1 -> 0; 1.5 0 -> arithmetic; -7ms 2ms -> 1ms"),
    (Negate, "1.5 -> -1.5; -9223372036854775808 -> 9223372036854775808; infms -> -infms; inf -> -inf"),
    (Negate, "9223372036854775808 -> -9223372036854775808; 2024-01-01 -> type"),
    (Abs, "-2 -> 2; -2ms -> 2ms; -9223372036854775808 -> 9223372036854775808"),
    (Round, "2.5 -> 3; -2.5 -> -3; 9007199254740993 -> 9007199254740993; 1e300 -> 1e300"),
    (Round, "2.675 2 -> 2.68; -1.005 2 -> -1.01; 1250 -2 -> 1300; 1.5 999 -> 1.5; 7 -999 -> 0; 1.5 0.5 -> type"),
    (Floor, "-0.5 -> -1"),
    (Ceil, "-0.5 -> 0"),
    (Sqrt, "16 -> 4; 0.01 -> 0.1; 2 -> 1.4142135623730951; -1 -> arithmetic"),
    (Pow, "3 39 -> 4052555153018976267; 2 64 -> 18446744073709551616; 2 -1 -> 0.5; 0 0 -> 1; 0 -1 -> arithmetic"),
    (
        Pow,
        "1.1 2 -> 1.21; 3 100 -> arithmetic; 10 400 -> arithmetic; 1.05 30 -> 4.321942375150662; 3 -1 -> 0.3333333333333333",
    ),
    (Pow, "-1 9999999999999 -> -1; -1 9999999999998 -> 1; 4 0.5 -> 2; -8 0.5 -> arithmetic"),
    (Min, "2 1.5 3 -> 1.5; b a -> a; 1 a -> type"),
    (Max, "1 2 -> 2; 2024-01-01 inf -> inf"),
    (Concat, "a b c -> abc; a 1 -> type; [1] [[2],null] -> [1,[2],null]; [1] a -> type; a null -> null"),
    (Length, "é😀 -> 2; 1 -> type; [null,[1,2]] -> 2; null -> null"),
    (Coalesce, "null 2 3 -> 2; null null -> null; a null -> a"),
    (Node, "a null -> null"),
    (Lower, "ÉA -> éa"),
    (Upper, "ß -> SS"),
    (Trim, "\ta\n -> a"),
    (Substr, "héllo 1 3 -> éll; héllo 3 -> lo; ab 5 1 -> '; ab -1 1 -> type; ab 0.5 -> type"),
    (
        Number,
        "'42 -> 42; '2.0 -> 2; '-1e3 -> -1000; 'inf -> type; 4x -> type; '9223372036854775808 -> 9223372036854775808",
    ),
    (String, "1.5 -> '1.5; a -> a; 2024-03-01 -> '2024-03-01; 60000ms -> 1min"),
    (Function::Time, "0 -> 1970-01-01; '2024-03-01 -> 2024-03-01; 9223372036854775807 -> arithmetic; soon -> type"),
    (EpochMs, "1970-01-02 -> 86400000; inf -> arithmetic"),
    (Year, "1969-12-31T23:59 -> 1969; inf -> arithmetic; 2024 -> type"),
    (Month, "2024-03-01T00:30+02:00 -> 2"),
    (Day, "2024-03-01T00:30+02:00 -> 29"),
    (Hour, "1969-12-31T23:59 -> 23"),
    (Weekday, "2024-03-04 -> 1; 2024-03-03 -> 7"),
];

#[test]
fn each_function_gives_its_value_or_its_error() {
    for (function, cases) in CASES {
        for (arguments, expected) in cases.split("; ").map(|case| case.split_once(" -> ").unwrap()) {
            let found = function.apply(&values(arguments)).unwrap_or_else(|error| error.code.name().into());
            assert_eq!(found, value(expected), "{function:?} of {arguments}");
        }
    }
}

#[test]
fn div_and_mod_floor() {
    for (a, b) in (-9..9).flat_map(|a| [-4, -1, 1, 3].map(|b| (a, b))) {
        let quotient = (f64::from(a) / f64::from(b)).floor() as i32;
        assert_eq!(FloorDivide.apply(&[a.into(), b.into()]), Ok(quotient.into()));
        assert_eq!(Modulo.apply(&[a.into(), b.into()]), Ok((a - quotient * b).into()));
    }
}

#[test]
fn each_function_is_found_by_its_own_name() {
    assert_eq!(Function::named().count(), 25);
    for function in Function::named() {
        assert_eq!(function.name().replace('_', ""), format!("{function:?}").to_lowercase());
        assert_eq!(Function::from_name(function.name()), Some(function));
    }
}

#[test]
fn an_error_names_the_values_briefly() {
    assert!(Divide.apply(&values("7 0")).unwrap_err().message.starts_with("`7 / 0` is a division by zero"));
    let error = Comparison::Less.holds(&value("a"), &value("1")).unwrap_err();
    assert!(error.code == ErrorCode::Type && error.message.starts_with("`\"a\" < 1` has a string and a number"));
    let half = Value::from("x".repeat(Value::MAX_BYTES / 2));
    assert!(Concat.apply(&[half.clone(), half.clone()]).is_ok());
    let error = Concat.apply(&[half.clone(), half, "x".into()]).unwrap_err();
    assert!(error.code == ErrorCode::Limit && error.message.len() < 300);
}

#[test]
fn null_is_in_no_order_and_passes_no_test() {
    assert_eq!(Comparison::Equal.holds(&Value::Null, &Value::Null), Ok(true));
    assert_eq!(Comparison::NotEqual.holds(&Value::Null, &value("1")), Ok(true));
    assert_eq!(Comparison::LessOrEqual.holds(&Value::Null, &Value::Null), Ok(false));
    assert_eq!(Comparison::Greater.holds(&value("a"), &Value::Null), Ok(false));
    assert_eq!(Predicate::Starts.holds(&values("null '")), Ok(false));
}

#[test]
fn a_list_stops_at_its_limits() {
    let grown = |copies| {
        let lists = std::iter::successors(Some(Ok(value("1"))), |last: &Result<Value, _>| {
            Some(List.apply(&vec![last.clone().ok()?; copies]))
        });
        let (depth, last) = lists.enumerate().last().unwrap();
        (depth, last.unwrap_err().code)
    };
    assert_eq!([grown(1), grown(2)], [(65, ErrorCode::Limit), (20, ErrorCode::Limit)]);
}

#[test]
fn only_equality_takes_two_types() {
    assert_eq!(Comparison::Equal.holds(&value("'1"), &value("1")), Ok(false));
    assert_eq!(Comparison::NotEqual.holds(&value("1ms"), &value("1")), Ok(true));
    assert_eq!(Comparison::GreaterOrEqual.holds(&value("2"), &value("1.5")), Ok(true));
    assert!(Comparison::Less.holds(&value("1ms"), &value("inf")).is_err());
}

#[test]
fn a_node_hashes_a_fixed_encoding_that_tells_arguments_apart() {
    let node = |arguments: &str| Node.apply(&values(arguments)).unwrap();
    let encoding = b"s\x02\0\0\0\0\0\0\0abi\x01\0\0\0\0\0\0\0";
    assert_eq!(node("ab 1"), Value::Node(xxhash_rust::xxh3::xxh3_128(encoding).to_be_bytes()));
    assert_eq!(node("a 2"), node("a 2.0"));
    let tenth = [&b"f"[..], &0.1_f64.to_le_bytes()].concat();
    assert_eq!(node("0.10"), Value::Node(xxhash_rust::xxh3::xxh3_128(&tenth).to_be_bytes()));
    assert_ne!(node("[1] 2"), node("[1,2]"));
    let distinct: std::collections::BTreeSet<_> =
        ["a b", "ab", "ab '", "0", "'0", "0ms", "1970-01-01"].map(node).into();
    assert_eq!(distinct.len(), 7);
}

#[test]
fn string_tests() {
    let holds = |name, arguments| Predicate::from_name(name).unwrap().holds(&values(arguments)).map_err(|e| e.code);
    for (name, yes, no) in [
        ("str_contains", "abc b", "b abc"),
        ("str_starts", "abc ab", "abc bc"),
        ("str_ends", "abc bc", "abc ab"),
        ("str_matches", r"a12b \d+", r"a12b ^\d+$"),
    ] {
        assert_eq!(
            [yes, no, "1 a"].map(|arguments| holds(name, arguments)),
            [Ok(true), Ok(false), Err(ErrorCode::Type)]
        );
    }
    assert_eq!(holds("str_matches", "a ("), Err(ErrorCode::Type));
    assert_eq!(holds("str_matches", "a ((a{100}){100}){100}"), Err(ErrorCode::Limit));
    for n in (0..200).chain(0..200) {
        assert_eq!(Predicate::Matches.holds(&["x7".into(), format!("x{n}$").into()]), Ok(n == 7));
    }
}

#[test]
fn allens_relations_agree_with_their_definitions() {
    for ends in 0..625 {
        let [a, b, c, d] = [1, 5, 25, 125].map(|weight| Time(ends / weight % 5));
        let definitions = [
            (Allen::Before, Allen::After, b < c),
            (Allen::Meets, Allen::MetBy, b == c),
            (Allen::Overlaps, Allen::OverlappedBy, a < c && c < b && b < d),
            (Allen::Starts, Allen::StartedBy, a == c && b < d),
            (Allen::During, Allen::Contains, c < a && b < d),
            (Allen::Finishes, Allen::FinishedBy, c < a && b == d),
            (Allen::Equals, Allen::Equals, a == c && b == d),
        ];
        for (relation, inverse, definition) in definitions {
            let expected = Ok(definition && a < b && c < d);
            assert_eq!(Predicate::Allen(relation).holds(&[a, b, c, d].map(Value::Time)), expected);
            assert_eq!(Predicate::Allen(inverse).holds(&[c, d, a, b].map(Value::Time)), expected);
        }
    }
    for predicate in Predicate::all() {
        if let Predicate::Allen(relation) = predicate {
            assert_eq!(predicate.name().replace('_', ""), format!("allen{relation:?}").to_lowercase());
        }
    }
}

#[test]
fn a_regular_expression_has_a_bounded_cost() {
    let matches =
        |text: &str, pattern: &str| Predicate::Matches.holds(&[text.into(), pattern.into()]).map_err(|e| e.code);
    let nested = format!("(?i){}\\p{{Any}}{}", "[".repeat(100), "a]".repeat(100));
    for huge in ["(a|b)".repeat(20_000), r"[\pL\W]".repeat(7000), format!("(?i){}", r"\p{Any}".repeat(7000)), nested] {
        assert_eq!(matches("a", &huge), Err(ErrorCode::Limit), "{huge:.20}");
    }
    assert_eq!(matches("É-1", r"(?i)^[\p{Ll}_][-\w]\d$"), Ok(true));

    // Past its bound on steps, a search goes on only while an automaton can follow the pattern.
    let noise = Vec::from_iter((0..200_000_u64).map(|n| ["a", "b"][(n * n * n % 1_000_003 % 2) as usize])).concat();
    assert_eq!(matches(&noise, "c[ab]{1000}"), Ok(false));
    assert_eq!(matches(&format!("{noise}c{noise}"), "c[ab]{1000}"), Ok(true));
    assert_eq!(matches(&noise, "a[ab]{1000}c"), Err(ErrorCode::Limit));
}
