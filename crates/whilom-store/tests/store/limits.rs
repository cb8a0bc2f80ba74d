//! Large values, wide relations, many rows, and the guard.

use std::time::Duration;

use whilom_core::{Cancel, Dictionary, ErrorCode, Guard, Interval, Rows, Time, Value};
use whilom_store::{Load, Store};

use crate::{commit, on_files, put, tuples, whole};

#[test]
fn the_longest_value_in_the_widest_relation_is_kept_once() {
    on_files(|path, backend| {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: String = (0..1 << 17).map(|_| rng.alphanumeric()).collect();
        let mut values: Vec<_> = (0..255).map(Value::Int).collect();
        values[40] = noise.repeat(Value::MAX_BYTES / noise.len()).into();
        commit(&Store::create(path, backend).unwrap(), |writer| put(writer, "wide", &values)).unwrap();
        assert!(path.metadata().unwrap().len() < 24 << 20);
        assert!(tuples(&Store::open(path).unwrap().snapshot().unwrap(), "wide", 255).unwrap() == [values]);
    });
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let too_long = "x".repeat(Value::MAX_BYTES + 1);
    for values in [vec![Value::Int(1); 256], vec![too_long.into()]] {
        assert_eq!(commit(&Store::memory(), |writer| put(writer, "p", &values)).unwrap_err().code, ErrorCode::Limit);
    }
}

fn numbers(arity: u32, count: u32) -> Rows {
    let mut rows = Rows::new(arity as usize, false);
    (0..count).for_each(|row| rows.push((0..arity).map(|column| row * column), Interval::ALWAYS));
    rows
}

#[test]
fn a_wide_relation_grows_with_its_arity_and_not_the_square() {
    on_files(|path, backend| {
        let load = |writer: &mut whilom_store::Writer| {
            Ok(writer.assert_rows("wide", &numbers(255, 300), &Dictionary::default(), Load::Exact)?)
        };
        commit(&Store::create(path, backend).unwrap(), load).unwrap();
        assert!(path.metadata().unwrap().len() < 300 * 255 * 32);
    });
}

#[test]
fn every_column_of_the_widest_relation_can_be_in_its_key_or_probed_for_null() {
    let (store, mut dictionary, guard) = (Store::memory(), Dictionary::default(), Guard::default());
    let row = |id: i64| Vec::from_iter((0..255).map(|column| Value::from((column % 2 == 0 || id > 1).then_some(id))));
    let fill = |writer: &mut whilom_store::Writer| {
        writer.declare("wide", &vec![Default::default(); 255], Some(&[64, 254]))?;
        (0..3).try_for_each(|id| put(writer, "wide", &row(id)).map(drop))
    };
    commit(&store, fill).unwrap();
    let (view, _) = store.check(&guard).unwrap();
    assert_eq!(view.relation("wide").unwrap().unwrap().key, Some(vec![64, 254]));
    let null = dictionary.intern(&Value::Null);
    for (columns, key, count) in [(&[253][..], &[null][..], 2), (&[201, 254], &[null, 1], 1), (&[1], &[2], 1)] {
        let keys = Rows { len: 1, columns: key.iter().map(|code| vec![*code]).collect(), spans: None };
        assert_eq!(view.probe(whole("wide", 255), columns, &keys, &mut dictionary, &guard).unwrap().len, count);
    }
}

#[test]
fn many_rows_are_loaded_probed_and_stopped_by_the_guard() {
    let (store, rows, mut dictionary) = (Store::memory(), numbers(6, 10_000), Dictionary::default());
    let tight = Guard { memory: whilom_core::Quota::Given(1 << 16), ..Guard::default() };
    let mut writer = store.writer(&|| Time(0), Duration::ZERO, &tight).unwrap();
    assert_eq!(writer.assert_rows("p", &rows, &dictionary, Load::Exact).unwrap_err().error.code, ErrorCode::Limit);
    assert_eq!(writer.commit(b"").unwrap_err().code, ErrorCode::Limit);

    let roomy =
        Guard { threads: whilom_core::Quota::Given(2), memory: whilom_core::Quota::Given(8 << 20), ..Guard::default() };
    let mut writer = store.writer(&|| Time(0), Duration::ZERO, &roomy).unwrap();
    for asserted in [10_000, 0] {
        assert_eq!(writer.assert_rows("p", &rows, &dictionary, Load::Exact).unwrap().asserted, asserted);
    }
    writer.commit(b"").unwrap();

    let (view, cancel) = (store.snapshot().unwrap(), Cancel::default());
    let watched = Guard { cancel: Some(cancel.clone()), ..Guard::default() };
    let common_and_rare = Rows { len: 1, columns: vec![vec![0], vec![300]], spans: None };
    let found = view.probe(whole("p", 6), &[0, 3], &common_and_rare, &mut dictionary, &watched).unwrap();
    assert_eq!(found, rows.slice(100..101));
    assert_eq!(view.scan(whole("p", 6), &mut dictionary, &watched).unwrap().len, 10_000);
    assert_eq!(view.scan(whole("p", 6), &mut dictionary, &tight).unwrap_err().code, ErrorCode::Limit);
    cancel.cancel();
    assert_eq!(view.scan(whole("p", 6), &mut dictionary, &watched).unwrap_err().code, ErrorCode::Cancelled);
}
