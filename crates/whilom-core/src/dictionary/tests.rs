use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::{Duration, Guard, Quota, Time};

/// Few enough that they repeat, of every form and around each length at which the form changes.
fn value() -> impl Strategy<Value = Value> {
    let length = prop_oneof![0..20_usize, 254..259_usize];
    let text = (length, "[\0aé]?").prop_map(|(length, last)| Value::from("a".repeat(length) + &last));
    let other = (0..9, -3..3_i64).prop_map(|(kind, n)| match kind {
        0 => Value::Int(n),
        1 => Value::Int(n << 40),
        2 => Value::Float(n as f64 + 0.5),
        3 => Value::Time(Time(n)),
        4 => Value::Duration(Duration(n)),
        5 => Value::Statement(n as u64),
        6 => Value::Node([n as u8; 16]),
        7 => Value::list([Value::Int(n)]).unwrap(),
        _ => [Value::Null, true.into(), false.into()][n.rem_euclid(3) as usize].clone(),
    });
    prop_oneof![text.clone(), text.prop_map(|text| Value::list([text]).unwrap()), other]
}

proptest! {
    #[test]
    fn codes_follow_first_appearance_however_values_come(
        calls in prop::collection::vec((0..4_usize, 1..9_usize, prop::collection::vec(value(), 0..60)), 1..6),
    ) {
        let (mut dictionary, mut model) = (Dictionary::default(), BTreeMap::from([(Value::Null, Dictionary::NULL)]));
        for (threads, run, values) in calls {
            let mut codes = vec![0; values.len()];
            if threads == 0 {
                codes = values.iter().map(|value| dictionary.intern(value)).collect();
            } else {
                fn incoming(value: &Value) -> Incoming<'_> {
                    let text = value.as_str().filter(|text| text.len() % 2 == 0);
                    let wrapped = value.as_wrapped().filter(|text| text.len() % 2 == 0).map(Incoming::wrapped);
                    text.map(Incoming::text).or(wrapped).unwrap_or_else(|| Incoming::value(value.clone()))
                }
                let runs = codes.chunks_mut(run).zip(values.chunks(run).map(|run| run.iter().map(incoming)));
                let guard = Guard { threads: Quota::Given(threads), ..Guard::default() };
                dictionary.intern_runs(runs.collect(), &guard).unwrap();
            }
            for (value, code) in values.iter().zip(codes) {
                let small = if let Value::Int(int) = value { Dictionary::small(*int) } else { None };
                let next = Dictionary::FIRST_ENTRY + model.len() as Code;
                prop_assert_eq!(code, small.unwrap_or_else(|| *model.entry(value.clone()).or_insert(next)));
                prop_assert_eq!(&dictionary.value(code), value);
                prop_assert_eq!(dictionary.entry(code), small.is_none().then_some(value));
                prop_assert_eq!(dictionary.text(code), value.as_str().map(str::as_bytes));
                prop_assert_eq!(dictionary.wrapped(code), value.as_wrapped());
                prop_assert_eq!(dictionary.kind(code), value.kind());
            }
        }
    }
}

#[test]
fn a_short_string_or_a_long_integer_takes_under_fifty_bytes() {
    let (mut dictionary, mut codes) = (Dictionary::default(), vec![0; 50_000]);
    let value = |n: i64| if n % 2 == 0 { Value::from(format!("node-{n}")) } else { Value::Int(n << 32) };
    let values = (0..50).map(|run| (1000 * run..).map(move |n| Incoming::value(value(n))));
    dictionary.intern_runs(codes.chunks_mut(1000).zip(values).collect(), &Guard::default()).unwrap();
    assert_eq!(dictionary.value(codes[49_998]), value(49_998));
    let pages = codes.len() / 4 * size_of::<std::sync::OnceLock<Vec<Value>>>();
    assert!(dictionary.bytes() - pages < 50 * codes.len(), "{}", dictionary.bytes());
}
