//! The catalog, the log, programs, and the wording of refusals.

use std::time::Duration;

use whilom_core::{Dictionary, ErrorCode, Guard, Interval, Result, Rows, Time, Type, Value};
use whilom_store::{Column, Load, Store, Term, When, Writer};

use crate::{commit, put, tuples};

fn refusal<T>(store: &Store, code: ErrorCode, words: &str, write: impl FnOnce(&mut Writer) -> Result<T>) {
    let error = commit(store, write).unwrap_err();
    assert!(error.code == code && error.message.contains(words), "{error}");
}

fn from(millis: i64) -> When {
    When { from: Some(Time(millis)), to: None }
}

fn keyed_store() -> Store {
    let store = Store::memory();
    commit(&store, |writer| writer.declare("pay", &[Column::default(), Column::default()], Some(&[0]))).unwrap();
    store
}

#[test]
fn dated_values_in_any_order_give_one_timeline() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let store = keyed_store();
        for n in order {
            commit(&store, |writer| writer.assert("pay", &["a".into(), n.into()], from(n * 10))).unwrap();
        }
        let mut all = store.snapshot().unwrap().statements("pay", &[Term::Any, Term::Any], &Guard::default()).unwrap();
        all.sort_by(|a, b| a.values.cmp(&b.values));
        let expected = [(0, 10), (10, 20), (20, i64::MAX)].map(|(from, to)| Interval::new(Time(from), Time(to)).into());
        assert_eq!(all.into_iter().map(|statement| statement.valid).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn refusals_name_the_cause_and_the_fix() {
    let (store, mut dictionary) = (keyed_store(), Dictionary::default());
    commit(&store, |w| w.assert("pay", &["a".into(), 1.into()], from(0)).and(put(w, "age", &["a".into(), 42.into()])))
        .unwrap();
    refusal(&store, ErrorCode::Ambiguous, "`from now`", |w| put(w, "pay", &["a".into(), 2.into()]));
    refusal(&store, ErrorCode::Ambiguous, "`from -inf to inf`", |w| {
        w.retract("pay", &[Term::Any, Term::Any], When::UNNAMED)
    });
    refusal(&store, ErrorCode::Type, "relation age(c1: string, c2).", |w| put(w, "age", &["b".into(), "42".into()]));
    refusal(&store, ErrorCode::Type, "\"42\"", |w| {
        w.retract("age", &[Term::Any, Term::Value("42".into())], When::UNNAMED)
    });
    refusal(&store, ErrorCode::Arity, "has 2 columns", |w| put(w, "age", &[]));
    refusal(&store, ErrorCode::Arity, "has 2 columns", |w| w.declare("age", &[], None));
    refusal(&store, ErrorCode::UnknownRelation, "agee", |w| w.retract("agee", &[], When::UNNAMED));
    refusal(&store, ErrorCode::Input, "read-only", |w| put(w, "sys_tx", &[]));
    refusal(&store, ErrorCode::Input, "reversed", |w| w.assert("p", &[], Interval::new(Time(2), Time(1)).into()));
    let text = Column { kind: Some(Type::String), ..Column::default() };
    refusal(&store, ErrorCode::Type, "#2 age(\"a\", 42)", |w| w.declare("age", &[text.clone(), text.clone()], None));

    let a = dictionary.intern_str("a");
    let rows = Rows { len: 2, columns: vec![vec![7, a], vec![2, 2]], spans: None };
    for (relation, code) in [("pay", ErrorCode::Ambiguous), ("new", ErrorCode::Type)] {
        refusal(&store, code, relation, |writer| {
            let failure = writer.assert_rows(relation, &rows, &dictionary, Load::FILE).unwrap_err();
            assert_eq!(failure.rows, [1]);
            Err::<(), _>(failure.error)
        });
    }
}

#[test]
fn inference_can_be_off_and_an_emptied_relation_can_change_its_arity() {
    let store = Store::memory();
    commit(&store, |writer| {
        writer.infer_types(false);
        put(writer, "p", &[1.into()]).and(put(writer, "p", &["1".into()]))
    })
    .unwrap();
    commit(&store, |w| {
        w.retract("p", &[Term::Any], When::UNNAMED).and(w.declare("p", &[], None)).and(put(w, "p", &[]))
    })
    .unwrap();
    let view = store.snapshot().unwrap();
    assert_eq!([tuples(&view, "p", 0), tuples(&view.as_of(1).unwrap(), "p", 1)].map(|all| all.unwrap().len()), [1, 2]);
    assert_eq!(view.changes("p", 1, &Guard::default()).unwrap().len(), 3);
    assert_eq!([0, 1, 2].map(|tx| view.as_of(tx).unwrap().relations().unwrap().len()), [0, 1, 1]);
}

#[test]
fn programs_are_versions_of_one_statement_and_move_the_schema_version() {
    let (store, long) = (Store::memory(), "p(1). ".repeat(1000));
    commit(&store, |writer| writer.put_program("org", "p(0).").and(put(writer, "q", &[1.into()]))).unwrap();
    commit(&store, |writer| {
        assert!(!writer.put_program("org", "p(0).")? && put(writer, "q", &[2.into()])? == 3);
        writer.view()?.schema_version().inspect(|version| assert_eq!(*version, Some(1)))
    })
    .unwrap();
    commit(&store, |w| w.put_program("org", &long).and(w.view()?.schema_version()).inspect(|v| assert_eq!(*v, None)))
        .unwrap();
    refusal(&store, ErrorCode::Input, "drop program", |writer| writer.retract_id(1, When::UNNAMED));
    commit(&store, |writer| writer.drop_program("org")).unwrap();
    let views = [0, 1, 2, 3, 4].map(|tx| store.snapshot().unwrap().as_of(tx).unwrap());
    assert_eq!(views.each_ref().map(|view| view.schema_version().unwrap().unwrap()), [0, 1, 1, 3, 4]);
    let programs = views.each_ref().map(|view| view.programs().unwrap().pop().map(|p| (p.id, p.text.len())));
    assert_eq!(programs, [None, Some((1, 5)), Some((1, 5)), Some((1, 6000)), None]);
    assert_eq!(tuples(&views[3], "sys_program", 2).unwrap(), [["org".into(), long.into()]]);
}

#[test]
fn the_log_keeps_instants_in_order_with_metadata_and_reports() {
    let (store, guard, report) = (Store::memory(), Guard::default(), vec![7; 5000]);
    for (clock, id) in [(100, "first"), (50, "second"), (200, "third")] {
        let mut writer = store.writer(&|| Time(clock), Duration::ZERO, &guard).unwrap();
        writer.describe(vec![("author".into(), id.into())], Some(id.into()));
        put(&mut writer, id, &[]).unwrap();
        writer.commit(&report).unwrap();
    }
    let view = store.snapshot().unwrap();
    let log = view.log(0..=9, &guard).unwrap();
    assert_eq!(log.iter().map(|entry| entry.time.0).collect::<Vec<_>>(), [100, 100, 200]);
    assert_eq!((&log[1].report, &log[1].relations[..]), (&report, &["second".into()][..]));
    assert_eq!([view.request("second").unwrap(), view.request("sec").unwrap()], [Some(log[1].clone()), None]);
    assert_eq!([100, 199, 200].map(|time| view.tx_at(Time(time)).unwrap()), [2, 2, 3]);
    assert!(view.tx_at(Time(99)).unwrap_err().message.contains("`at`") && view.as_of(4).is_err());
    let first = view.as_of(1).unwrap();
    assert_eq!(tuples(&first, "sys_tx", 2).unwrap(), [[Value::Int(1), Time(100).into()]]);
    assert_eq!(tuples(&first, "sys_tx_meta", 3).unwrap(), [[Value::Int(1), "author".into(), "first".into()]]);
}
