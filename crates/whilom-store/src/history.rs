//! A store's whole history as a stream of records, from which all else in it follows.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use whilom_core::{Guard, Name, Result, Validity, Value};
use whilom_tree::bytes::{Reader, damaged};

use crate::codes::check_guard;
use crate::layout::{Kind, Lookup, TableSchema, Version, newest_first, number_field};
use crate::relation::PROGRAMS;
use crate::{Relation, Transaction, Tx, View};

/// One step of a history. A transaction comes first, then its versions of earlier statements, its relations and its
/// new statements. Ids ascend within it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// The start of a transaction. A replay ignores its `relations`.
    Transaction(Transaction),
    /// A relation that is new, or has new columns or a new key. Its counts and its first transaction are 0.
    Relation(Relation),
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
    /// The statement with this id is no longer live.
    End(u64),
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
                        visit(Record::End(id))?;
                        continue;
                    }
                    Some(Some(version)) => version,
                };
                if version.added == tx {
                    relations.drain(..).map(Record::Relation).try_for_each(&mut *visit)?;
                }
                visit(decode(lookup, version, &mut names)?)?;
            }
            relations.into_iter().map(Record::Relation).try_for_each(&mut *visit)?;
        }
        Ok(())
    }

    /// The relations whose columns or key each transaction set, in order of name.
    pub fn definitions(&self, guard: &Guard) -> Result<BTreeMap<Tx, Vec<Relation>>> {
        let lookup = self.lookup();
        let (mut all, mut count) = (Vec::<(Tx, Relation)>::new(), 0);
        lookup.each(Kind::Catalog.space(), &[], |name, number, bytes| {
            let schema = TableSchema::read(lookup.text(name)?, bytes)?;
            let relation = Relation {
                first_tx: 0,
                null_columns: Vec::new(),
                has_copies: false,
                statements: 0,
                timed: 0,
                ..Relation::clone(&schema.relation)
            };
            // The newest entry comes first, so the last of a run of equal ones is the one that set them.
            all.pop_if(|(_, later)| *later == relation);
            all.push((newest_first(number), relation));
            count += 1;
            check_guard(guard, count)
        })?;
        all.sort_by(|(_, a), (_, b)| a.name.cmp(&b.name));
        let mut by_tx = BTreeMap::<_, Vec<_>>::new();
        for (tx, relation) in all.into_iter().filter(|(_, relation)| *relation.name != *PROGRAMS) {
            by_tx.entry(tx).or_default().push(relation);
        }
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
