//! A history that is replayed into a new store, or copied, reads as its model does in every transaction.

use whilom_core::Guard;

use super::model::Model;
use super::{Dice, reads};
use crate::{Backend, Record, Store, View};

pub fn check(latest: &View, backend: Backend, history: &[Model], dice: &mut Dice) {
    let (folder, guard) = (tempfile::tempdir().unwrap(), Guard::default());
    let replayed = match backend {
        Backend::Memory => Store::memory(),
        _ => Store::create(&folder.path().join("replayed"), backend).unwrap(),
    };
    let mut replay = replayed.replay(latest.last_statement(), &guard).unwrap();
    latest.history(&guard, &mut |record| replay.apply(record)).unwrap();
    replay.finish().unwrap();
    let (view, _) = replayed.check(&guard).unwrap();
    assert_eq!(records(&view), records(latest));
    let unbelieving: Vec<_> =
        history.iter().map(|model| Model { beliefs: Default::default(), ..model.clone() }).collect();
    (0..=view.tx()).for_each(|tx| reads::check(&view.as_of(tx).unwrap(), &unbelieving, dice));

    let other = if backend == Backend::Redb { Backend::Sqlite } else { Backend::Redb };
    latest.back_up(&folder.path().join("copy"), other, false, &guard).unwrap();
    reads::check(&Store::open(&folder.path().join("copy")).unwrap().check(&guard).unwrap().0, history, dice);
}

fn records(view: &View) -> Vec<Record> {
    let mut records = Vec::new();
    let mut add = |mut record| {
        // A statement that came and went within one transaction leaves its relation listed, and nothing else.
        if let Record::Transaction(transaction) = &mut record {
            transaction.relations.clear();
        }
        records.push(record);
        Ok(())
    };
    view.history(&Guard::default(), &mut add).unwrap();
    records
}
