//! The tree against a `BTreeMap`, with nodes small enough that it grows deep.

use std::collections::BTreeMap;

use fastrand::Rng;
use whilom_core::Guard;

use super::*;
use crate::bytes::Put;
use crate::kv::{Kv, Memory};

type Model = BTreeMap<Vec<u8>, Vec<u8>>;

fn random_key(rng: &mut Rng) -> Vec<u8> {
    let mut key: Vec<u8> = (0..rng.usize(1..4)).map(|_| rng.u8(..6)).collect();
    key.fixed(rng.u64(..5));
    key
}

fn check(tree: &Tree, pending: &Pending, model: &Model, rng: &mut Rng) {
    let mut cursor = Cursor::new(tree, pending.range(0));
    let mut starts = Vec::from_iter((0..12).map(|_| random_key(rng)));
    starts[4..].sort();
    // Keys that lie close together move the cursor within one leaf.
    let near = model.range(random_key(rng)..).take(8).map(|(key, _)| key.clone());
    starts.extend(near.flat_map(|key| [key[..key.len() - 1].to_vec(), key]));
    for from in &starts {
        let from = if rng.bool() { from } else { &from[..rng.usize(..=from.len())] };
        let prefix = &from[..rng.usize(..=from.len().min(2))];
        cursor.seek(from).unwrap();
        let entries = model.range(from.to_vec()..).take_while(|(key, _)| key.starts_with(prefix));
        let expected = entries.map(|(key, value)| Some((&key[..], &value[..]))).chain([None]);
        for entry in expected.take(*rng.choice(&[0, 1, 3, usize::MAX]).unwrap()) {
            assert_eq!(cursor.next(prefix).unwrap(), entry);
        }
    }
}

/// Checks that the parts of a tree have each entry once, and counts them.
fn check_parts(tree: &Tree, model: &Model, rng: &mut Rng) -> usize {
    let (parts, mut all) = (tree.split(&[[rng.u8(..6)][..].into()], 3).unwrap(), model.iter());
    for part in &parts {
        let mut cursor = Cursor::new(part, None);
        cursor.seek(&[]).unwrap();
        while let Some(entry) = cursor.next(&[]).unwrap() {
            assert_eq!(Some(entry), all.next().map(|(key, value)| (&key[..], &value[..])));
        }
    }
    assert_eq!(all.next(), None);
    parts.len()
}

fn change(pending: &mut Pending, model: &mut Model, deletes: f64, rng: &mut Rng) {
    let (key, value) = (random_key(rng), vec![rng.u8(..3); rng.usize(..20)]);
    let op = if rng.f64() < deletes {
        model.remove(&key);
        Op::Delete
    } else if model.insert(key.clone(), value.clone()).is_none() && rng.bool() {
        Op::Insert
    } else {
        Op::Put
    };
    pending.push(0, op, |out| out.bytes(&key), |out| out.bytes(&value));
}

/// How deep the tree under a link is, and how many blocks it has.
fn measure(tree: &Tree, child: &Child) -> (usize, usize) {
    let below: Vec<_> = tree.load(child, false).unwrap().children().iter().map(|child| measure(tree, child)).collect();
    (1 + below.first().map_or(0, |(depth, _)| *depth), 1 + below.iter().map(|(_, blocks)| blocks).sum::<usize>())
}

#[test]
fn agrees_with_a_map_and_leaks_no_block() {
    let (mut deepest, mut freed, mut most_parts, mut most_layers) = (0, 0, 0, 0);
    for seed in 0..6 {
        let (mut rng, mut model, mut root) = (Rng::with_seed(seed), Model::new(), Root::default());
        let kv = Memory::new(Vec::new());
        for round in 0..60 {
            let mut tree = Tree::new(kv.read().unwrap(), Arc::default(), root);
            let mut pending = Pending::default();
            for _ in 0..rng.usize(1..4) {
                for _ in 0..*rng.choice(&[1, 10, 600]).unwrap() {
                    change(&mut pending, &mut model, if round % 30 < 12 { 0.2 } else { 1.0 }, &mut rng);
                }
                if rng.bool() {
                    check(&tree, &pending, &model, &mut rng);
                    change(&mut pending, &mut model, 0.5, &mut rng);
                }
                pending.flush(&mut tree, NodeSizes::TINY, &Guard::default()).unwrap();
                check(&tree, &pending, &model, &mut rng);
            }
            most_parts = most_parts.max(check_parts(&tree, &model, &mut rng));
            most_layers = most_layers.max(tree.layers().unwrap().len());
            let (depth, blocks) = measure(&tree, &tree.root);
            (deepest, freed) = (deepest.max(depth), freed + pending.freed.len());
            let mut batch = pending.freed.iter().map(|&id| (id, None)).collect();
            root = tree.save(&mut batch);
            kv.try_write().unwrap().unwrap().commit(batch).unwrap();
            let saved = kv.read().unwrap();
            assert_eq!((1..=root.last_id).filter(|&id| saved.get(id).unwrap().is_some()).count(), blocks);
        }
    }
    assert!(deepest >= 4 && freed > 50, "{deepest} {freed}");
    assert!(most_parts == 3 && most_layers >= 2, "{most_parts} {most_layers}");
}

#[test]
fn changes_in_order_may_be_flushed_early() {
    let (mut rng, mut model, mut pending, mut early) = (Rng::with_seed(1), Model::new(), Pending::default(), [0; 2]);
    let mut tree = Tree::new(Memory::new(Vec::new()).read().unwrap(), Arc::default(), Root::default());
    for _ in 0..400 {
        for _ in 0..rng.usize(1..4) {
            change(&mut pending, &mut model, 0.3, &mut rng);
        }
        pending.flush_ordered(1, &mut tree, NodeSizes::TINY, &Guard::default()).unwrap();
        early[usize::from(pending.footprint() == 0)] += 1;
        if rng.u8(..3) == 0 {
            check(&tree, &pending, &model, &mut rng);
            pending.flush(&mut tree, NodeSizes::TINY, &Guard::default()).unwrap();
        }
    }
    assert!(early.iter().all(|&count| count > 50), "{early:?}");
}

#[test]
fn the_decoder_survives_any_changed_byte() {
    let (mut rng, mut entries) = (Rng::with_seed(1), Entries::default());
    (0..50).for_each(|_| entries.push(Op::Put, |out| out.bytes(&random_key(&mut rng)), |out| out.bytes(b"value")));
    let block = block::encode(&[], &entries.iter().collect::<Vec<_>>());
    let mut refused = 0;
    for (at, bit) in (0..block.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut changed = block.clone();
        changed[at] ^= 1 << bit;
        refused += usize::from(block::decode(&changed).and_then(|node| node.unpacked().map(drop)).is_err());
    }
    assert!(refused > 100);
}
