//! Every kind of read of one view, against the model.

use std::collections::BTreeSet;

use whilom_core::{Bound, Comparison, Dictionary, Guard, Interval, Value};

use super::model::{Model, Row};
use super::{Dice, RELATIONS, decode, encode, sorted, window};
use crate::{Change, Part, Selection, Statement, View};

pub fn check(view: &View, history: &[Model], dice: &mut Dice) {
    let (model, earlier) = (&history[view.tx() as usize], &history[dice.rng.usize(..=view.tx() as usize)]);
    for (relation, arity) in RELATIONS {
        let entry = view.relation(relation).unwrap().map(|r| (r.key.clone(), r.statements as usize, r.timed as usize));
        let (count, timed) = (model.of(relation).count(), model.of(relation).filter(|s| !s.valid.is_always()).count());
        assert_eq!(entry, model.keys.get(relation).map(|key| (key.clone(), count, timed)));

        let read = Selection { relation, arity, part: Part::Tuples, window: window(dice), uses: &[] };
        check_rows(view, read, model.rows(relation), dice);
        let with_ids = Selection { arity: arity + 1, part: Part::WithIds, ..read };
        check_rows(view, with_ids, rows_with_ids(model.of(relation)), dice);
        check_changes(view, Selection { window: Interval::ALWAYS, ..with_ids }, earlier, model, dice);
        let numbered = |s: &Statement| [&s.values[..], &[s.copy.into()]].concat();
        let copies = model.of(relation).flat_map(|s| s.valid.intervals().iter().map(move |span| (numbered(s), *span)));
        dice.note("read of copies", model.of(relation).any(|s| s.copy > 0));
        check_rows(view, Selection { part: Part::WithCopies, ..with_ids }, copies.collect(), dice);

        let beliefs = model.beliefs.get(relation).filter(|_| view.tx() == view.latest());
        let rows =
            beliefs.into_iter().flatten().flat_map(|(t, valid)| valid.intervals().iter().map(|s| (t.clone(), *s)));
        let rows: Vec<_> = rows.collect();
        assert_eq!(view.beliefs(relation).unwrap().map(|kept| kept.rows as usize), beliefs.map(|_| rows.len()));
        check_rows(view, Selection { part: Part::Beliefs, ..read }, rows, dice);
    }
    for id in (0..20).map(|_| dice.rng.u64(..=model.last_id + 1)) {
        assert_eq!(view.statement(id).unwrap().as_ref(), model.live.get(&id));
    }
    check_sys_statement(view, earlier, model, dice);
}

fn rows_with_ids<'a>(statements: impl Iterator<Item = &'a Statement>) -> Vec<Row> {
    let values = |s: &Statement| [&s.values[..], &[Value::Statement(s.id)]].concat();
    sorted(statements.flat_map(|s| s.valid.intervals().iter().map(move |span| (values(s), *span))))
}

/// Checks a scan and some probes of a relation with these rows.
fn check_rows(view: &View, read: Selection, mut rows: Vec<Row>, dice: &mut Dice) {
    let (mut dictionary, guard) = (Dictionary::default(), Guard::default());
    rows.retain(|(_, span)| span.overlaps(read.window));
    rows.sort();
    assert_eq!(decode(&view.scan(read, &mut dictionary, &guard).unwrap(), &dictionary), rows, "{read:?}");
    for _ in 0..2 {
        let columns = dice.columns(read.arity);
        let key_of =
            |values: &[Value]| -> Row { (columns.iter().map(|&at| values[at].clone()).collect(), Interval::ALWAYS) };
        let mut keys = vec![key_of(&dice.tuple(read.arity))];
        keys.extend((0..3).filter_map(|_| dice.rng.choice(&rows)).map(|(values, _)| key_of(values)));
        let found = view.probe(read, &columns, &encode(&keys, columns.len(), &mut dictionary), &mut dictionary, &guard);
        let expected: Vec<_> = rows.iter().filter(|row| is_asked(read, (&columns, &keys), row)).cloned().collect();
        dice.note("probe of the past", view.tx() < view.latest() && !expected.is_empty());
        assert_eq!(decode(&found.unwrap(), &dictionary), expected, "{read:?} by {columns:?}");
        if read.arity > 0 {
            let key = dice.rng.choice(&rows).map(|(values, _)| vec![key_of(values)]);
            check_seek(view, read, &rows, (&columns, &key.filter(|_| dice.rng.bool()).unwrap_or(keys.clone())), dice);
        }
    }
}

/// Whether a row has one of some keys. A key finds every copy of its tuples.
fn is_asked(read: Selection, (columns, keys): (&[usize], &[Row]), (values, _): &Row) -> bool {
    let is_number = |column: usize| read.part == Part::WithCopies && column + 1 == read.arity;
    keys.iter().any(|(key, _)| columns.iter().zip(key).all(|(&at, value)| is_number(at) || values[at] == *value))
}

/// A seek finds no row that a probe would not, and leaves out only those of which a bound is false.
fn check_seek(view: &View, read: Selection, rows: &[Row], (columns, keys): (&[usize], &[Row]), dice: &mut Dice) {
    use Comparison::{Greater, GreaterOrEqual, Less, LessOrEqual};
    let bound = |dice: &mut Dice| match dice.value() {
        Value::String(text) if dice.rng.bool() => Bound::Prefix(text[..dice.rng.usize(..=text.len())].into()),
        value => Bound::Compare(dice.rng.choice([Less, LessOrEqual, Greater, GreaterOrEqual]).unwrap(), value),
    };
    let bounds = Vec::from_iter((0..dice.rng.usize(1..4)).map(|_| (dice.rng.usize(..read.arity), bound(dice))));
    let is_false = |values: &[Value], (column, bound): &(usize, Bound)| match bound {
        Bound::Compare(how, other) => how.holds(&values[*column], other) == Ok(false),
        Bound::Prefix(prefix) => values[*column].as_str().is_some_and(|text| !text.starts_with(&**prefix)),
    };
    let is_needed = |(values, _): &&Row| !bounds.iter().any(|bound| is_false(values, bound));
    let has_key = |row: &&Row| is_asked(read, (columns, keys), row);
    let (mut dictionary, probed) = (Dictionary::default(), Vec::from_iter(rows.iter().filter(has_key).cloned()));
    let keys = encode(keys, columns.len(), &mut dictionary);
    let found = view.seek(read, &bounds, (columns, &keys), &mut dictionary, &Guard::default()).unwrap();
    let found = decode(&found, &dictionary);
    assert!(found.iter().filter(is_needed).eq(probed.iter().filter(is_needed)), "{read:?} by {columns:?} {bounds:?}");
    assert!(found.iter().all(|row| probed.contains(row)));
    dice.note("seek that left rows out", found.len() < probed.len());
}

fn check_changes(view: &View, read: Selection, earlier: &Model, model: &Model, dice: &mut Dice) {
    let (mut dictionary, guard) = (Dictionary::default(), Guard::default());
    let ids: BTreeSet<_> = earlier.of(read.relation).chain(model.of(read.relation)).map(|s| s.id).collect();
    let change = |id| Change { before: earlier.live.get(id).cloned(), after: model.live.get(id).cloned() };
    let said = |side: &Option<Statement>| side.as_ref().map(|s| (s.valid.clone(), s.copy));
    let changes: Vec<_> = ids.iter().map(change).filter(|change| said(&change.before) != said(&change.after)).collect();
    let is_shown = |change: &&Change| said(&change.before).map(|own| own.0) != said(&change.after).map(|own| own.0);
    dice.note("new version", changes.iter().any(|change| change.before.is_some() && change.after.is_some()));
    assert_eq!(
        view.changes(read.relation, earlier.tx, &guard).unwrap(),
        Vec::from_iter(changes.iter().filter(is_shown).cloned())
    );

    let rows = view.changed_rows(read, earlier.tx, &mut dictionary, &guard).unwrap();
    assert_eq!(decode(&rows.came, &dictionary), rows_with_ids(changes.iter().flat_map(|change| &change.after)));
    assert_eq!(decode(&rows.went, &dictionary), rows_with_ids(changes.iter().flat_map(|change| &change.before)));

    let columns = dice.columns(read.arity);
    for statement in changes.iter().flat_map(|change| change.after.iter().chain(&change.before)).take(1) {
        let values = [&statement.values[..], &[Value::Statement(statement.id)]].concat();
        let key = (columns.iter().map(|&at| values[at].clone()).collect(), Interval::ALWAYS);
        let keys = encode(&[key], columns.len(), &mut dictionary);
        let writes = view.writes_of_keys(read, (&columns, &keys), earlier.tx, &dictionary, &guard).unwrap();
        let state = |tx: u64| view.as_of(tx).unwrap().statement(statement.id).unwrap();
        assert!((earlier.tx + 1..=view.tx()).all(|tx| writes.contains(&tx) || state(tx - 1) == state(tx)));
    }

    let is_listed = view.changed_relations(earlier.tx, &guard).unwrap().contains(&read.relation.into());
    let transactions = view.changing_transactions(read.relation, earlier.tx, &guard).unwrap();
    assert_eq!(is_listed, !transactions.is_empty());
    assert!(is_listed || changes.is_empty());
    assert!(changes.iter().flat_map(|change| &change.after).all(|after| transactions.contains(&after.since)));
}

fn check_sys_statement(view: &View, earlier: &Model, model: &Model, dice: &mut Dice) {
    let row = |s: &Statement| vec![Value::Statement(s.id), Value::String(s.relation.clone()), (s.added as i64).into()];
    let rows = |model: &Model| model.live.values().map(|s| (row(s), Interval::ALWAYS)).collect::<BTreeSet<_>>();
    let read =
        Selection { relation: "sys_statement", arity: 3, part: Part::Tuples, window: Interval::ALWAYS, uses: &[] };
    check_rows(view, read, sorted(rows(model)), dice);
    let mut dictionary = Dictionary::default();
    let changed = view.changed_rows(read, earlier.tx, &mut dictionary, &Guard::default()).unwrap();
    assert_eq!(decode(&changed.came, &dictionary), sorted(&rows(model) - &rows(earlier)));
    assert_eq!(decode(&changed.went, &dictionary), sorted(&rows(earlier) - &rows(model)));
}
