//! The store through its public API.

#![cfg(feature = "files")]

mod damage;
#[cfg(unix)]
mod erasure;
mod files;
#[cfg(unix)]
mod hosts;
mod hot_keys;
mod limits;
#[cfg(unix)]
mod moves;
#[cfg(unix)]
mod peer;
mod sharing;
mod writes;

use std::path::Path;
use std::time::Duration;

use whilom_core::{Dictionary, Guard, Interval, Result, Time, Value};
use whilom_store::{Backend, Part, Selection, Store, Tx, View, When, Writer};

/// Runs a test with a path for a new store, once for each backend that has files.
fn on_files(test: impl Fn(&Path, Backend)) {
    for backend in [Backend::Redb, Backend::Sqlite] {
        test(&tempfile::tempdir().unwrap().path().join("store"), backend);
    }
}

fn commit<T>(store: &Store, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<Tx> {
    let guard = Guard::default();
    let mut writer = store.writer(&|| Time(0), Duration::from_secs(60), &guard)?;
    write(&mut writer)?;
    writer.commit(b"")
}

fn put(writer: &mut Writer, relation: &str, values: &[Value]) -> Result<u64> {
    writer.assert(relation, values, When::UNNAMED).map(|asserted| asserted.id)
}

fn whole(relation: &str, arity: usize) -> Selection<'_> {
    Selection { relation, arity, part: Part::Tuples, window: Interval::ALWAYS, uses: &[] }
}

/// A relation's tuples, in order.
fn tuples(view: &View, relation: &str, arity: usize) -> Result<Vec<Vec<Value>>> {
    let mut dictionary = Dictionary::default();
    let rows = view.scan(whole(relation, arity), &mut dictionary, &Guard::default())?;
    let mut all: Vec<Vec<_>> =
        (0..rows.len).map(|row| rows.tuple(row).map(|c| dictionary.value(c)).collect()).collect();
    all.sort();
    Ok(all)
}
