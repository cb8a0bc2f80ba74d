//! Faults that no checksum shows, as a mistake in a writer would leave them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use whilom_core::{Dictionary, ErrorCode, Guard, Interval, Rows, Time, Value};
use whilom_tree::{Cursor, Op, Pending};

use crate::layout::{Head, Kind, cell};
use crate::search::index::SETTINGS;
use crate::{Column, Store, Term, When};

/// A store with entries of every kind, each of which matters.
fn sample() -> Store {
    let (store, guard) = (Store::memory(), Guard::default());
    let from = |time| When { from: Some(Time(time)), to: None };
    for tx in 1..=3 {
        let mut writer = store.writer(&|| Time(tx), Duration::ZERO, &guard).unwrap();
        writer.describe(vec![("by".into(), "ann".into())], Some(format!("request {tx}")));
        writer.index_everything().unwrap();
        writer.declare("pay", &vec![Column::default(); 2], Some(&[0])).unwrap();
        writer.assert("pay", &["ann".into(), tx.into()], from(tx)).unwrap();
        writer.assert("wide", &[tx.into(), 2.into(), 3.into(), 4.into(), "long ".repeat(400).into()], from(0)).unwrap();
        writer.assert("wide", &[9.into(), tx.into(), 3.into(), 4.into(), "short".into()], When::UNNAMED).unwrap();
        let pattern = [Term::Value((tx - 1).into()), Term::Any, Term::Any, Term::Any, Term::Any];
        writer.retract("wide", &pattern, Interval::ALWAYS.into()).unwrap();
        let mut dictionary = Dictionary::default();
        for (name, arity) in [("narrow_belief", 2), ("wide_belief", 5)] {
            let mut rows = Rows::new(arity, true);
            rows.push(vec![dictionary.intern(&Value::Int(tx)); arity], Interval::ALWAYS);
            writer.replace_beliefs(name, &rows, &dictionary).unwrap();
        }
        writer.commit(b"").unwrap();
    }
    store
}

/// Commits a change to the tree and the head, with sound checksums.
fn tamper(store: &Store, change: impl FnOnce(&mut Pending, &mut Head)) {
    let (view, guard) = (store.snapshot().unwrap(), Guard::default());
    let (mut tree, mut pending, mut head) = (view.tree.clone(), Pending::default(), view.latest.head);
    change(&mut pending, &mut head);
    pending.flush(&mut tree, whilom_tree::NodeSizes::TINY, &guard).unwrap();
    let mut batch: Vec<_> = pending.freed.iter().map(|id| (*id, None)).collect();
    head.root = tree.save(&mut batch);
    batch.push((Head::BLOCK, Some(head.encode())));
    store.kv().commit(batch, &guard).unwrap();
}

fn tamper_with_entry(key: &[u8], op: Op, value: &[u8]) -> Store {
    let store = sample();
    tamper(&store, |pending, _| pending.push(0, op, |out| out.extend(key), |out| out.extend(value)));
    store
}

fn assert_refused(store: &Store, what: &str) {
    let outcome = store.check(&Guard::default()).map(|(_, checked)| checked);
    assert_eq!(outcome.map_err(|error| error.code), Err(ErrorCode::Corrupt), "{what}");
}

#[test]
fn any_entry_that_is_missing_altered_or_stray_is_found() {
    let (view, checked) = sample().check(&Guard::default()).unwrap();
    assert_eq!((checked.statements, checked.versions, checked.beliefs), (7, 11, 2));
    let (mut cursor, mut kinds) = (Cursor::new(&view.tree, None), BTreeSet::new());
    cursor.seek(&[]).unwrap();
    while let Some((key, value)) = cursor.next(&[]).unwrap() {
        kinds.insert(key[0]);
        assert_refused(&tamper_with_entry(key, Op::Delete, &[]), &format!("without {key:?}"));
        // Only the programs can say which relations should be searchable, and the store cannot read those.
        if let Some((last, start)) = value.split_last().filter(|_| !key.starts_with(&SETTINGS.key(&[]))) {
            assert_refused(
                &tamper_with_entry(key, Op::Put, &[start, &[last ^ 1]].concat()),
                &format!("altered {key:?}"),
            );
        }
        if key[0] >= Kind::Live as u8
            || [Kind::Log, Kind::Request, Kind::Version].iter().any(|kind| *kind as u8 == key[0])
        {
            let stray = [&key[..key.len() - 1], &[0x77]].concat();
            assert_refused(&tamper_with_entry(&stray, Op::Put, value), &format!("with {stray:?}"));
        }
    }
    assert_eq!(kinds.len(), 13, "every kind but reports, which the store cannot read");
}

#[test]
fn a_head_that_disagrees_and_a_stray_block_are_found() {
    let changes: [fn(&mut Head); 6] = [
        |head| head.tx += 1,
        |head| head.time = Time(9),
        |head| head.schema_tx += 1,
        |head| head.last_statement -= 1,
        |head| head.last_table -= 1,
        |head| head.erasure_tx = 1,
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let store = sample();
        tamper(&store, |_, head| change(head));
        assert_refused(&store, &format!("change {number}"));
    }
    let store = sample();
    let mut head = store.snapshot().unwrap().latest.head;
    head.root.last_id += 1;
    store
        .kv()
        .commit(vec![(Head::BLOCK, Some(head.encode())), (head.root.last_id, Some(vec![1]))], &Guard::default())
        .unwrap();
    assert_refused(&store, "a stray block");
}

#[test]
fn an_embedding_that_no_commit_could_have_made_is_found() {
    let with_embedding = |text: &str, chunk: u64, width: usize| {
        let store = Store::memory().with_model(Some("model"), Arc::new(|texts, _| Ok(vec![vec![1.0; 4]; texts.len()])));
        let guard = Guard::default();
        let mut writer = store.writer(&|| Time(1), Duration::ZERO, &guard).unwrap();
        ["a", "b"].into_iter().for_each(|name| drop(writer.assert(name, &[1.into()], When::UNNAMED).unwrap()));
        writer.commit(b"").unwrap();
        let digests = ["model", text].map(|text| cell::digest(text.as_bytes())).concat();
        let (fields, value) = (|out: &mut Vec<u8>| out.extend(digests), |out: &mut Vec<u8>| out.extend(vec![1; width]));
        tamper(&store, |pending, _| Kind::Embedding.space().write(pending, Op::Put, fields, chunk, value));
        store
    };
    assert_eq!(with_embedding("a", 0, 4).check(&Guard::default()).unwrap().1.embeddings, 2);
    for (text, chunk, width) in [("c", 0, 4), ("c", 1, 4), ("a", 0, 3), ("a", 1, 4)] {
        assert_refused(&with_embedding(text, chunk, width), &format!("{width} numbers in chunk {chunk} of {text}"));
    }
}
