//! The size of a file while a reader is held, and afterwards.

use std::path::Path;
use std::time::Duration;

use whilom_core::{ErrorCode, Guard, Time, Value};

use crate::{Backend, Store, Term, View, When};

const KEYS: i64 = 300;

fn set(store: &Store, keys: std::ops::Range<i64>, value: i64) {
    let guard = Guard::default();
    let mut writer = store.writer(&|| Time(0), Duration::from_secs(60), &guard).unwrap();
    writer.declare("k", &[Default::default(), Default::default()], Some(&[0])).unwrap();
    for key in keys {
        writer.assert("k", &[(key * 37 % KEYS).into(), value.into()], When::UNNAMED).unwrap();
    }
    writer.commit(b"").unwrap();
}

fn filled(path: &Path, backend: Backend) -> Store {
    let store = Store::create(path, backend).unwrap();
    set(&store, 0..KEYS, -1);
    store
}

/// Reads every block past the cache, and finds the values that the store started with.
fn assert_as_filled(view: &View) {
    view.tree.links(true, &Guard::default()).unwrap();
    let first = view.statements("k", &[Term::Any, Term::Value(Value::Int(-1))], &Guard::default()).unwrap();
    assert_eq!(first.len(), KEYS as usize);
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

#[test]
fn a_lasting_snapshot_lets_pages_be_used_again_and_still_keeps_an_erasure_waiting() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let (writing, reading) = (filled(&path, Backend::Redb), Store::open(&path).unwrap());
    let (view, before) = (reading.lasting_snapshot().unwrap(), length(&path));
    for key in 0..150 {
        set(&writing, key..key + 1, key);
        reading.followers().advance();
    }
    // An ordinary snapshot makes it grow by over 8 MB.
    assert!(length(&path) < before + (2 << 20), "{before} to {}", length(&path));
    assert_as_filled(&view);
    let erase = || writing.rewrite(Duration::from_millis(120), &Guard::default(), |_, _| Ok(()));
    assert_eq!(erase().unwrap_err().code, ErrorCode::Busy);
}

#[test]
fn a_file_that_grew_under_a_reader_shrinks_after_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let (writing, reading) = (filled(&path, Backend::Redb), Store::open(&path).unwrap());
    let view = reading.snapshot().unwrap();
    (0..150).for_each(|key| set(&writing, key..key + 1, key));
    let grown = length(&path);
    assert_as_filled(&view);
    drop(view);
    set(&writing, 0..1, 0);
    assert!(grown > 8 << 20 && length(&path) < grown / 4, "{grown} to {}", length(&path));
    set(&reading, 1..2, 1);
    for store in [&writing, &reading] {
        assert_eq!(store.check(&Guard::default()).unwrap().0.tx(), 153);
    }
}
