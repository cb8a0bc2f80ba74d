//! The operators, functions and built-in tests.

use whilom_core::Function::*;
use whilom_core::json::value_from_text;
use whilom_core::{Allen, Comparison, Decimal, ErrorCode, Function, Predicate, Time, Value};

/// `1`, `1.5`, `5ms`, `infms`, a time, `null`, a list as JSON, or else a string, which may start with `'`.
fn value(text: &str) -> Value {
    let millis = |text: &str| text.parse().ok().or(Time::parse(text).map(|time| time.0));
    (text.parse::<Decimal>().ok().map(Value::from))
        .or_else(|| {
            Some(text)
                .filter(|text| *text == "null" || text.starts_with('['))
                .map(|json| value_from_text(json).unwrap())
        })
        .or_else(|| Some(whilom_core::Duration(millis(text.strip_suffix("ms")?)?).into()))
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
    (Duration, "90min -> 5400000ms; 1.5h -> 5400000ms; 1h30min -> 5400000ms; -0.0015s -> -2ms; 'inf -> infms"),
    (Duration, "PT1H30M -> 5400000ms; P1DT0.5S -> 86400500ms; -P2W -> -1209600000ms; 25:00:01.5 -> 90001500ms"),
    (Duration, "1500 -> 1500ms; 1.9 -> 1ms; 7ms -> 7ms; null -> null; 1e30 -> arithmetic; 2024-01-01 -> type"),
    (Duration, "P1M -> type; P1Y -> type; 5m -> type; '5 -> type; P -> type; PT -> type; P1DT -> type; ' -> type"),
    (Duration, "1:30 -> type; 1:60:00 -> type; 1.h -> type; h -> type; 1h-1s -> type; 99999999999999w -> type"),
    (
        Split,
        r#"a,b,,c , -> ["a","b","","c"]; ' , -> [""]; aaa aa -> ["","a"]; éa ' -> ["é","a"]; ' ' -> []; 1 , -> type"#,
    ),
    (Replace, "banana an o -> booa; aaa aa b -> ba; abc ' x -> abc; abc b ' -> ac; a.c . $0 -> a$0c; a null b -> null"),
    (StrExtract, r"a12b3 \d+ -> '12; k=v (\w)=(\w) -> k; k=v (\w)=(\w) 2 -> v; k=v (\w)=(\w) 0 -> k=v; ab x* -> '"),
    (StrExtract, r"k=v =(?<it>.) it -> v; ab \d -> null; b (a)|b -> null; a a null -> null; null a -> null"),
    (StrExtract, "a ( -> type; a (a) 2 -> type; b (a) x -> type; a (a) -1 -> type; 1 a -> type"),
    (Ln, "1 -> 0; 10 -> 2.302585092994046; 2.718281828459045 -> 1; 0 -> arithmetic; -1 -> arithmetic; a -> type"),
    (Exp, "0 -> 1; 1 -> 2.718281828459045; 2 -> 7.38905609893065; -1000 -> 0; 710 -> arithmetic; null -> null"),
    (Sin, "0 -> 0; 1 -> 0.8414709848078965; 1e22 -> -0.8522008497671888; 1ms -> type"),
    (Cos, "0 -> 1; 3.141592653589793 -> -1"),
    (Atan2, "0 -1 -> 3.141592653589793; 1 1 -> 0.7853981633974483; -1 0 -> -1.5707963267948966; 0 0 -> 0; 1 a -> type"),
    (
        Minute,
        "1969-12-31T23:59:59.999 -> 59; 2024-01-01 Asia/Kathmandu -> 45; 2024-01-01 -03:30 -> 30; inf -> arithmetic",
    ),
    (Year, "9999-12-31T23:00 Asia/Tokyo -> 10000; -9999-01-01 America/Lima -> -10000; 2024-01-01 null -> null"),
    (Hour, "2024-07-01 europe/berlin -> 2; 9999-07-01 Europe/Berlin -> 2; 2024-07-01 Z -> 0; 2024-07-01 1 -> type"),
    (Hour, "2024-07-01 Berlin -> type; 2024-07-01 UTC+2 -> type; 2024-07-01 Etc/Unknown -> type; 2024-07-01 ' -> type"),
    (Date, "2024 2 29 -> 2024-02-29; 2023 2 29 -> type; 2023 13 1 -> type; 2023 1 0 -> type; 2023 1 1.5 -> type"),
    (Date, "-9999 1 1 -> -9999-01-01; 9999 12 31 -> 9999-12-31; 0 2 29 -> 0000-02-29; 10000 1 1 -> arithmetic"),
    (Date, "-9999 1 1 Asia/Tokyo -> arithmetic; 1 9223372036854775807 1 -> type; 1 1 -9223372036854775808 -> type"),
    (
        AddMonths,
        "2024-01-31T09:30 1 -> 2024-02-29T09:30; 2024-02-29 -12 -> 2023-02-28; -inf 3 -> -inf; inf 1.5 -> type",
    ),
    (
        AddMonths,
        "9999-12-01 1 -> arithmetic; -9999-01-31 239987 -> 9999-12-31; 2024-01-01 -9223372036854775808 -> arithmetic",
    ),
    (
        StartOf,
        "2024-03-03T12:00 week -> 2024-02-26; 1969-12-31T23:59 day -> 1969-12-31; -0001-12-31 quarter -> -0001-10-01",
    ),
    (StartOf, "inf month -> inf; inf hour -> type; 2024-01-01 null -> null; -9999-01-02 year Asia/Tokyo -> arithmetic"),
    // The named zones' values agree with Python's `zoneinfo`. Berlin skips 02:30 in March, and has it twice in October.
    (
        Function::Time,
        "'2024-03-31T02:30 Europe/Berlin -> 2024-03-31T01:30; '2024-10-27T02:30 Europe/Berlin -> 2024-10-27T00:30",
    ),
    (
        Function::Time,
        "'2024-07-01T12:00Z Europe/Berlin -> 2024-07-01T12:00; '2024-07-01 +02:00 -> 2024-06-30T22:00; 'inf UTC -> inf",
    ),
    (Function::Time, "0 Asia/Tokyo -> 1970-01-01; 0 Mars -> type; '9999-12-31T23:00 America/Lima -> arithmetic"),
    (
        AddMonths,
        "2024-01-31T01:30 2 Europe/Berlin -> 2024-03-31T01:30; 2024-10-27T01:30 0 Europe/Berlin -> 2024-10-27T01:30",
    ),
    (AddMonths, "2024-02-29T23:00 1 Europe/Berlin -> 2024-03-31T22:00"),
    // São Paulo skips midnight, Toronto goes from 23:30 to 00:30, Havana has midnight twice, and Apia skips a day.
    (Date, "2018 11 4 America/Sao_Paulo -> 2018-11-04T03:00; 1919 3 31 America/Toronto -> 1919-03-31T04:30"),
    (Date, "2023 11 5 America/Havana -> 2023-11-05T04:00; 2011 12 30 Pacific/Apia -> 2011-12-30T10:00"),
    (
        StartOf,
        "2023-11-05T05:30 day America/Havana -> 2023-11-05T04:00; 2024-03-31T22:00 month Europe/Berlin -> 2024-03-31T22:00",
    ),
    (Day, "1919-03-31T04:29:59.999 America/Toronto -> 30; 1919-03-31T04:30 America/Toronto -> 31"),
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
    assert_eq!(Function::named().count(), 38);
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
fn split_and_replace_stop_at_the_limits() {
    let code = |result: Result<Value, whilom_core::Error>| result.map(drop).map_err(|error| error.code);
    let commas = |count: usize| Value::from(",".repeat(count));
    assert_eq!(code(Split.apply(&[commas((1 << 20) - 1), ",".into()])), Ok(()));
    assert_eq!(code(Split.apply(&[commas(1 << 20), ",".into()])), Err(ErrorCode::Limit));
    assert_eq!(code(Replace.apply(&[commas(4096), ",".into(), commas(4096)])), Ok(()));
    // This one would have a terabyte.
    assert_eq!(code(Replace.apply(&[commas(1 << 20), ",".into(), commas(1 << 20)])), Err(ErrorCode::Limit));
}

#[test]
fn extracting_has_a_bounded_cost() {
    let extract = |text: &str, pattern: &str| StrExtract.apply(&[text.into(), pattern.into()]).map_err(|e| e.code);
    let noise = Vec::from_iter((0..200_000_u64).map(|n| ["a", "b"][(n * n * n % 1_000_003 % 2) as usize])).concat();
    let marked = format!("{noise}c{noise}");
    assert_eq!(extract(&noise, "c([ab]{1000})"), Ok(Value::Null));
    assert_eq!(extract(&marked, "c([ab]{1000})"), Ok(noise[..1000].into()));
    assert_eq!(extract(&marked, "c[ab]{1000,}"), Ok(marked[noise.len()..].into()));
    assert_eq!(extract(&marked, "c([ab]{1000,})"), Err(ErrorCode::Limit));
    assert_eq!(extract(&noise, "a[ab]{1000}c"), Err(ErrorCode::Limit));
    assert_eq!(extract(&"a".repeat(32), &"(a)".repeat(32)), Ok("a".into()));
    assert_eq!(extract("a", &"(a)".repeat(33)), Err(ErrorCode::Limit));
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
fn the_strings_with_a_prefix_are_a_range() {
    let letters = ["", "a", "b", "\u{D7FF}", "\u{E000}", "\u{10FFFF}"];
    let texts = Vec::from_iter(letters.iter().flat_map(|a| letters.map(|b| format!("{a}{b}"))));
    for prefix in &texts {
        let past = PastPrefix.apply(&[prefix.as_str().into()]).ok();
        assert_eq!(past.is_none(), prefix.chars().all(|own| own == char::MAX), "{prefix:?}");
        for (text, past) in texts.iter().filter_map(|text| Some((text, past.as_ref()?))) {
            assert_eq!(text >= prefix && Value::from(text.as_str()) < *past, text.starts_with(prefix));
        }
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
            assert_eq!(predicate.holds(&relation.example().map(|end| Value::Int(end.into()))), Ok(true));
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
