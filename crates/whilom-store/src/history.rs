//! A store's whole history as a stream of records, from which all else in it follows.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use whilom_core::{Guard, Name, Result, Validity, Value};
use whilom_tree::bytes::{Reader, damaged};

use crate::codes::check_guard;
use crate::layout::{Kind, Lookup, TableSchema, Version, newest_first, number_field};
use crate::relation::PROGRAMS;
use crate::{Origin, Relation, Transaction, Tx, View};

/// One step of a history. A transaction comes first, then its versions in order of id. What it did to the catalog
/// stands before the first of them that is new or has another fact.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// The start of a transaction. A replay ignores its `relations`.
    Transaction(Transaction),
    /// A relation that is new, or has new columns or a new key. Its counts and its first transaction are 0.
    /// With an origin it has a new table, to which the transaction's versions move all statements that stay live.
    Relation(Relation, Option<Origin>),
    /// The relation with this name was dropped or renamed. The transaction ends or moves all its statements.
    Dropped(Name),
    /// A new statement, or a new version of one.
    Version {
        /// The statement.
        id: u64,
        /// Its fact's relation.
        relation: Name,
        /// Its fact's values.
        values: Vec<Value>,
        /// When it holds; never empty.
        valid: Validity,
        /// See [`Statement::copy`](crate::Statement::copy).
        copy: u32,
    },
    /// The statement with this id is no longer live. It may have become one with another, its *heir*.
    End(u64, Option<u64>),
}

impl View {
    /// The greatest id that its snapshot has ever given to a statement.
    pub fn last_statement(&self) -> u64 {
        self.latest.head.last_statement
    }

    /// The last transaction of its snapshot that was an erasure, or 0. When this changes, so may every earlier state.
    pub fn last_erasure(&self) -> Tx {
        self.latest.head.erasure_tx
    }

    /// Whether that erasure has yet to wipe what it took from the file's free space.
    pub fn needs_wipe(&self) -> bool {
        self.latest.head.needs_wipe
    }

    /// Visits each record up to its transaction.
    pub fn history(&self, guard: &Guard, visit: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
        let lookup = self.lookup();
        let (mut definitions, mut versions) = (self.definitions(guard)?, lookup.versions(0));
        let (mut names, mut count) = (HashMap::<u64, Name>::default(), 0);
        for tx in 1..=self.tx() {
            guard.check(1)?;
            self.log(tx..=tx, guard)?.into_iter().map(Record::Transaction).try_for_each(&mut *visit)?;
            let mut relations = definitions.remove(&tx).unwrap_or_default();
            for id in written_runs(lookup, &lookup.log_record(tx)?.tables, tx)?.into_iter().flatten() {
                count += 1;
                check_guard(guard, count)?;
                let version = match versions.written(id, tx)? {
                    None => continue,
                    Some(None) => {
                        visit(Record::End(id, versions.heir(id, tx)?))?;
                        continue;
                    }
                    Some(Some(version)) => version,
                };
                let has_same_fact = |old: Version| (old.table, &old.tuple) == (version.table, &version.tuple);
                if !relations.is_empty()
                    && (version.added == tx || !versions.get(id, tx - 1)?.is_some_and(has_same_fact))
                {
                    relations.drain(..).try_for_each(&mut *visit)?;
                }
                visit(decode(lookup, version, &mut names)?)?;
            }
            relations.into_iter().try_for_each(&mut *visit)?;
        }
        Ok(())
    }

    /// What each transaction did to the catalog: the names that it took away, then the relations whose columns or key
    /// it set, each in order of name.
    pub fn definitions(&self, guard: &Guard) -> Result<BTreeMap<Tx, Vec<Record>>> {
        let lookup = self.lookup();
        let (mut all, mut count) = (Vec::<(Name, Tx, Option<(u64, Relation)>)>::new(), 0);
        lookup.each(Kind::Catalog.space(), &[], |name, number, bytes| {
            let name = lookup.text(name)?;
            let entry = TableSchema::read_entry(name.clone(), bytes)?.map(|schema| {
                let Relation { columns, declared, key, .. } = Relation::clone(&schema.relation);
                (schema.table, Relation { columns, declared, key, ..Relation::undeclared(&name, 0, 0) })
            });
            // The newest entry comes first, so the last of a run of equal ones is the one that set them.
            all.pop_if(|(own, _, later)| *own == name && *later == entry);
            all.push((name, newest_first(number), entry));
            count += 1;
            check_guard(guard, count)
        })?;
        all.retain(|(name, ..)| **name != *PROGRAMS);
        all.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        let (mut by_tx, mut last) = (BTreeMap::<_, Vec<_>>::new(), None);
        for (name, tx, entry) in all {
            let table = entry.as_ref().map(|(table, _)| *table);
            let old = last.replace((name.clone(), table)).filter(|(own, _)| *own == name).and_then(|(_, old)| old);
            let origin = table.filter(|_| table != old).map(|table| lookup.origin(table)).transpose()?.flatten();
            if old.is_some() && table != old && origin.is_none() {
                by_tx.entry(tx).or_default().push(Record::Dropped(name));
            }
            if let Some((_, relation)) = entry {
                by_tx.entry(tx).or_default().push(Record::Relation(relation, origin));
            }
        }
        by_tx.values_mut().for_each(|records| records.sort_by_key(|record| !matches!(record, Record::Dropped(_))));
        Ok(by_tx)
    }
}

fn decode(lookup: Lookup, version: Version, names: &mut HashMap<u64, Name>) -> Result<Record> {
    let relation = match names.get(&version.table) {
        Some(name) => name.clone(),
        None => names.entry(version.table).or_insert(lookup.table_name(version.table)?).clone(),
    };
    Ok(Record::Version {
        id: version.id,
        relation,
        values: lookup.values(&version.tuple)?,
        valid: version.valid,
        copy: version.copy,
    })
}

/// The ids that a transaction wrote in some tables, as ascending runs that do not overlap.
pub(crate) fn written_runs(lookup: Lookup, tables: &[u64], tx: Tx) -> Result<Vec<Range<u64>>> {
    let mut runs = Vec::new();
    for &table in tables {
        lookup.each(Kind::Changed.of(table, 0), &number_field(tx), |fields, first, _| {
            let mut fields = Reader(fields);
            let (_, length) = (fields.counted()?, fields.counted()?);
            runs.push(first..first.checked_add(length).ok_or_else(|| damaged("a run of ids has no end"))?);
            Ok(())
        })?;
    }
    runs.sort_unstable_by_key(|run| run.start);
    let mut passed = 0;
    for run in &mut runs {
        (run.start, passed) = (run.start.max(passed), run.end.max(passed));
    }
    Ok(runs)
}
