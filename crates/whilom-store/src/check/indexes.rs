//! The indexes and the counts, against what the versions and the beliefs would make of them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use whilom_core::{Guard, Interval, Name, Result};
use whilom_tree::bytes::{Reader, damaged};
use whilom_tree::{Cursor, Op, Pending};
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::{Catalog, count};
use super::{MultisetHash, ensure};
use crate::codes::{check_guard, is_due};
use crate::layout::{BeliefSchema, Head, Kind, Lookup, TableSchema, Version, cell, newest_first};
use crate::table::Finder;
use crate::{Checked, Tx};

/// For each table, the index entries that it should have, less those that it has.
#[derive(Default)]
struct Balance(BTreeMap<u64, MultisetHash>);

impl Balance {
    fn add(&mut self, times: i64, key: &[u8], value: &[u8]) {
        let table = Reader(key.get(1..).unwrap_or_default()).counted().unwrap_or(0);
        self.0.entry(table).or_default().add(times, key, xxh3_64(value));
    }
}

struct Checker<'a> {
    lookup: Lookup<'a>,
    head: &'a Head,
    catalog: &'a Catalog,
    guard: &'a Guard,
    expected: Pending,
    balance: Balance,
    counts: HashMap<Name, MultisetHash>,
    /// The table, id and transaction of every version.
    written: MultisetHash,
    checked: Checked,
    steps: usize,
}

/// Returns what there is, and the table, id and transaction of every version.
pub fn check(lookup: Lookup, head: &Head, catalog: &Catalog, guard: &Guard) -> Result<(Checked, MultisetHash)> {
    let (expected, balance, counts, written, checked, steps) = Default::default();
    let mut checker = Checker { lookup, head, catalog, guard, expected, balance, counts, written, checked, steps };
    checker.versions()?;
    catalog.beliefs.iter().try_for_each(|schema| checker.beliefs(schema))?;
    checker.entries()?;
    for (name, sum) in &catalog.counts {
        let own = checker.counts.get(name).copied().unwrap_or_default();
        ensure(own == *sum, || format!("the catalog miscounts the statements of {name}"))?;
    }
    Ok((checker.checked, checker.written))
}

impl Checker<'_> {
    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        if is_due(self.steps) {
            self.expected.drain(|key, value| self.balance.add(1, key, value));
        }
        check_guard(self.guard, self.steps)
    }

    fn versions(&mut self) -> Result<()> {
        // The entry before, which is a later one of the same statement if it has the same id.
        let mut later: Option<(u64, Tx, Option<Version>)> = None;
        let is_first = |(id, tx, version): &(u64, Tx, Option<Version>)| {
            let is_first = version.as_ref().is_some_and(|version| version.added == *tx);
            ensure(is_first, || format!("the first version of statement #{id} is missing"))
        };
        self.lookup.each(Kind::Version.space(), &[], |fields, number, bytes| {
            let (id, tx) = (Reader(fields).counted()?, newest_first(number));
            let version = Version::read(id, tx, bytes)?;
            let is_given = (1..=self.head.last_statement).contains(&id) && (1..=self.head.tx).contains(&tx);
            ensure(is_given, || format!("statement #{id} has an id or a transaction that was never given"))?;
            later.take_if(|(other, ..)| *other != id).as_ref().map_or(Ok(()), is_first)?;
            match (&version, &later) {
                (Some(version), _) => {
                    self.version(version, later.as_ref().map(|(_, tx, next)| (*tx, next.as_ref())))?
                }
                (None, later) => ensure(later.is_none(), || format!("statement #{id} goes on after its end"))?,
            }
            later = Some((id, tx, version));
            self.step()
        })?;
        later.as_ref().map_or(Ok(()), is_first)
    }

    /// Takes in one version, given the transaction that replaced it and the version that it made, if any.
    fn version(&mut self, version: &Version, replaced: Option<(Tx, Option<&Version>)>) -> Result<()> {
        let (schema, id) = (self.catalog.schema(version.table)?, version.id);
        let fits = version.arity() == schema.relation.arity() && (replaced.is_some() || has_types(schema, version));
        ensure(fits && !version.valid.is_empty(), || format!("statement #{id} does not fit {}", schema.relation.name))?;
        ensure(version.copy == 0 || schema.relation.has_copies, || format!("the catalog hides that #{id} is a copy"))?;
        self.texts(&version.tuple)?;
        let (counts, timed) =
            (self.counts.entry(schema.relation.name.clone()).or_default(), !version.valid.is_always());
        count(counts, version.since, 1, timed.into());
        self.written.add_numbers(1, [version.table, id, version.since]);
        self.checked.versions += 1;
        let Some((until, next)) = replaced else {
            self.checked.statements += 1;
            let (table, spans) = (schema.table(), version.valid.intervals());
            table.index_live(&mut self.expected, Op::Insert, version);
            table.index_hot(
                &mut self.expected,
                Op::Insert,
                version,
                spans,
                table.hot_keys(self.lookup, &version.tuple)?,
            );
            return Ok(());
        };
        count(counts, until, -1, -i64::from(timed));
        let leaves_table = next.is_none_or(|next| next.table != version.table);
        self.written.add_numbers(leaves_table.into(), [version.table, id, until]);
        schema.table().index_past(&mut self.expected, version, until);
        let is_same = next.is_none_or(|next| next.added == version.added);
        ensure(is_same, || format!("the versions of statement #{id} disagree"))?;
        // The entry that gives a name a new table, or none, takes the place of the last one for its old table.
        let is_given_up = || {
            self.lookup.schema(&schema.relation.name, until).map(|own| own.is_none_or(|own| own.table != schema.table))
        };
        ensure(until <= schema.replaced_tx || is_given_up()?, || {
            format!("the catalog hides a version of statement #{id}")
        })
    }

    fn texts(&self, tuple: &[u8]) -> Result<()> {
        cell::each(tuple).try_for_each(|cell| match cell::read(cell)? {
            cell::Decoded::Digest(digest) => {
                let text = self.lookup.first(Kind::Text.space(), digest, 0, |_, _| Ok(()))?;
                text.ok_or_else(|| damaged("a long value is missing"))
            }
            _ => Ok(()),
        })
    }

    /// Takes in the rows of a relation's beliefs, as its first index has them.
    fn beliefs(&mut self, schema: &BeliefSchema) -> Result<()> {
        let (table, mut rows, mut timed, mut last_serial) = (schema.table(), 0, 0, 0);
        Finder::new(self.lookup, table, &[], 0).find(&[], Interval::ALWAYS, |hit| {
            let (tuple, valid) = (hit.joined(), hit.spans.validity()?);
            let row = Version { id: hit.id, table: table.number, tuple, valid, copy: 0, added: 0, since: 0 };
            self.texts(&row.tuple)?;
            table.index_live(&mut self.expected, Op::Insert, &row);
            if table.is_wide() {
                table.record(&mut self.expected, Op::Insert, &row);
            }
            (rows, timed, last_serial) = (rows + 1, timed + u64::from(!row.valid.is_always()), last_serial.max(row.id));
            self.step()
        })?;
        self.checked.beliefs += rows;
        let is_counted =
            (rows, timed) == (schema.beliefs.rows, schema.beliefs.timed) && last_serial <= schema.last_serial;
        ensure(is_counted, || format!("the catalog miscounts the beliefs of {}", schema.beliefs.name))
    }

    /// Takes every entry of every index from the balance, which must leave nothing.
    fn entries(&mut self) -> Result<()> {
        self.expected.drain(|key, value| self.balance.add(1, key, value));
        let mut cursor = Cursor::new(self.lookup.tree, None);
        cursor.seek(&Kind::Version.of(1, 0).key(&[]))?;
        while let Some((key, value)) = cursor.next(&[])? {
            if ![Kind::Changed, Kind::Summary, Kind::Search, Kind::Postings, Kind::Embedding]
                .iter()
                .any(|&kind| key.first() == Some(&(kind as u8)))
            {
                self.balance.add(-1, key, value);
            }
            self.step()?;
        }
        self.balance.0.iter().try_for_each(|(table, sum)| {
            ensure(*sum == MultisetHash::default(), || {
                format!("the indexes of {} disagree", self.catalog.describe(*table))
            })
        })
    }
}

fn has_types(schema: &TableSchema, version: &Version) -> bool {
    let kinds = cell::each(&version.tuple).map(cell::kind);
    let fits = |(at, kind): (usize, whilom_core::Type)| match kind {
        whilom_core::Type::Null => schema.relation.takes_null(at) && schema.relation.null_columns.contains(&at),
        _ => schema.relation.columns[at].kind.is_none_or(|own| own == kind),
    };
    kinds.take(schema.relation.arity()).enumerate().all(fits)
}
