//! Adding and dropping columns, and renaming and dropping relations.
//!
//! Each gives up the relation's table, which the earlier transactions go on reading. The live statements get new
//! versions in a new table, under their own ids.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use whilom_core::{Error, ErrorCode, Name, Result, Time, Validity, Value};
use whilom_tree::Op;
use whilom_tree::bytes::{Bytes, Put};

use super::Writer;
use super::declare::{check_width, check_writable};
use crate::layout::{Kind, Version, cell, intervals, newest_first};
use crate::{Column, Origin, Relation};

/// What a statement is to have in the new table: its tuple and its copy number.
type Row = (Bytes, u32);

/// About what a statement takes while it moves, beside its cells.
const MOVING_BYTES: usize = size_of::<Version>() + size_of::<Row>();

impl Writer<'_> {
    /// Adds a last column, in which each live statement gets `value`, or else `null`. Returns how many there are.
    ///
    /// A type with no `?` makes the relation a declared one, whose other columns go on taking what they took.
    pub fn add_column(&mut self, name: &str, column: Column, value: Option<&Value>) -> Result<usize> {
        self.attempt(|writer| {
            let (place, mut new) = writer.open_to_alter(name)?;
            let at = new.arity();
            check_width(name, at + 1)?;
            if column.name.is_some() && new.columns.iter().any(|own| own.name == column.name) {
                return Err(input(format!("{name} has a column of that name already; choose another")));
            }
            if column.kind.is_some() && !column.nullable && !new.declared {
                new.columns.iter_mut().for_each(|own| own.nullable = own.kind.is_some());
                new.declared = true;
            }
            let inferred = value.filter(|value| writer.infers_types && !new.declared && !value.is_null());
            new.columns.push(Column { kind: column.kind.or(inferred.map(Value::kind)), ..column });
            match value {
                Some(value) => new.check_stored(at, value)?,
                None if new.statements > 0 && !new.takes_null(at) => return Err(needs_value(&new, at)),
                None => {}
            }
            let added = writer.keep(&[value.cloned().unwrap_or(Value::Null)])?;
            let extended = |version: &Version| {
                let mut tuple = version.tuple.clone();
                tuple.bytes(&added);
                (tuple, version.copy)
            };
            let columns = (0..at).map(Some).chain([None]).collect();
            writer.reshape(place, new, columns, |live| live.iter().map(extended).collect())
        })
    }

    /// Drops a column that is not in the key. Returns how many statements are live, all of which stay so.
    pub fn drop_column(&mut self, name: &str, column: &str) -> Result<usize> {
        self.attempt(|writer| {
            let (place, mut new) = writer.open_to_alter(name)?;
            let at = new.columns.iter().position(|own| own.name.as_deref() == Some(column));
            let at = at.ok_or_else(|| input(format!("{name} has no column {column}; check the name")))?;
            if new.key.as_ref().is_some_and(|key| key.contains(&at)) {
                return Err(input(format!("column {column} of {name} is in its key; first declare another key")));
            }
            let (kept, is_keyed) = (Vec::from_iter((0..new.arity()).filter(|own| *own != at)), new.key.is_some());
            new.columns.remove(at);
            new.key.iter_mut().flatten().for_each(|own| *own -= usize::from(*own > at));
            let narrowed = |version: &Version| {
                let mut tuple = Bytes::new();
                cell::put_columns(&mut tuple, &version.tuple, &kept);
                (tuple, 0)
            };
            writer.reshape(place, new, kept.iter().copied().map(Some).collect(), |live| {
                let mut rows = Vec::from_iter(live.iter().map(narrowed));
                if !is_keyed {
                    number_copies(live, &mut rows);
                }
                rows
            })
        })
    }

    /// Gives a relation a name that none has. Returns how many statements are live.
    pub fn rename(&mut self, name: &str, new_name: &str) -> Result<usize> {
        self.attempt(|writer| {
            let (place, old) = writer.open_to_alter(name)?;
            check_writable(new_name)?;
            if writer.place(new_name)?.is_some() {
                return Err(input(format!("there is a relation {new_name} already; choose another name")));
            }
            writer.vacate(&old.name);
            let (columns, new) = ((0..old.arity()).map(Some).collect(), Relation { name: new_name.into(), ..old });
            writer.reshape(place, new, columns, |live| live.iter().map(|own| (own.tuple.clone(), own.copy)).collect())
        })
    }

    /// Ends all of a relation's statements, and frees its name. Returns how many were live.
    pub fn drop_relation(&mut self, name: &str) -> Result<usize> {
        self.attempt(|writer| {
            let (place, old) = writer.open_to_alter(name)?;
            let live = writer.all_live(&writer.relations[place].schema)?;
            let (count, _charge) = (live.len(), writer.guard.charge(live.len() * size_of::<Version>())?);
            live.into_iter().try_for_each(|version| writer.subtract(place, version, &Validity::always()))?;
            writer.vacate(&old.name);
            writer.finish_bulk(count).map(|()| count)
        })
    }

    fn open_to_alter(&mut self, name: &str) -> Result<(usize, Relation)> {
        check_writable(name)?;
        let message =
            || format!("nothing declares {name} or has stored it, so there is nothing to change; check the name");
        let place = self.place(name)?.ok_or_else(|| Error::new(ErrorCode::UnknownRelation, message()))?;
        Ok((place, Relation::clone(&self.relations[place].schema.relation)))
    }

    /// Takes a name from its relation.
    pub(super) fn vacate(&mut self, name: &Name) {
        self.places.remove(name);
        self.vacated.insert(name.clone());
        self.head.schema_tx = self.head.tx;
        let fields = |out: &mut Vec<u8>| out.bytes(&cell::of_text(name));
        Kind::Catalog.space().write(&mut self.pending, Op::Put, fields, newest_first(self.head.tx), |_| {});
    }

    /// Moves the live statements at `from` to a new table for `new`, whose `columns` had these positions. `rewrite`
    /// gives a row for each statement.
    fn reshape(
        &mut self,
        from: usize,
        new: Relation,
        columns: Vec<Option<usize>>,
        rewrite: impl FnOnce(&[Version]) -> Vec<Row>,
    ) -> Result<usize> {
        let old = self.relations[from].schema.clone();
        let live = self.all_live(&old)?;
        let _charge = self.guard.charge(live.iter().map(|own| MOVING_BYTES + 2 * own.tuple.len()).sum())?;
        let rows = rewrite(&live);
        // No transaction sees a table that this one made, so the origin is that table's own.
        let origin = if old.table_tx < self.head.tx {
            Some(Origin { relation: old.relation.name.clone(), columns })
        } else {
            self.lookup().origin(old.table)?.map(|first| Origin {
                columns: columns.into_iter().map(|at| *first.columns.get(at?)?).collect(),
                ..first
            })
        };
        let to = self.new_table_from(&new.name, new.arity(), origin.as_ref())?;
        let relation = self.alter(to);
        (relation.columns, relation.declared, relation.key) = (new.columns, new.declared, new.key);
        self.relations[to].schema.has_stored = !live.is_empty();
        let count = live.len();
        for (version, (tuple, copy)) in live.into_iter().zip(rows) {
            self.note_types(to, cell::each(&tuple).map(cell::kind).enumerate());
            let valid = version.valid.clone();
            self.supersede_across([from, to], version, tuple, valid, copy)?;
        }
        self.finish_bulk(count).map(|()| count)
    }
}

/// Numbers the rows that a dropped column leaves equal, so that a count takes as many at each instant as it did.
///
/// Statements that were the same copy of one tuple, and that overlap, keep one number. Each takes the least that is
/// free when it starts, as the rows of a file with those values would.
fn number_copies(live: &[Version], rows: &mut [Row]) {
    let hull = |at: usize| intervals::hull(live[at].valid.intervals());
    let was = |at: usize| (&live[at].tuple, live[at].copy);
    let mut order = Vec::from_iter(0..live.len());
    order.sort_by_key(|&at| (&rows[at].0, was(at), hull(at).from));
    let mut numbers = vec![0; live.len()];
    for equal in order.chunk_by(|&a, &b| rows[a].0 == rows[b].0).filter(|equal| equal.len() > 1) {
        // The start, the end and the statements of each run that keeps one number.
        let mut runs: Vec<(Time, Time, Vec<usize>)> = Vec::new();
        for &at in equal {
            match runs.last_mut().filter(|(_, end, run)| was(run[0]) == was(at) && hull(at).from < *end) {
                Some((_, end, run)) => {
                    *end = hull(at).to.max(*end);
                    run.push(at);
                }
                None => runs.push((hull(at).from, hull(at).to, vec![at])),
            }
        }
        runs.sort_unstable_by_key(|(start, _, run)| (*start, run[0]));
        let (mut taken, mut free) = (BinaryHeap::<Reverse<(Time, u32)>>::new(), BinaryHeap::new());
        for (start, end, run) in runs {
            while let Some(&Reverse((_, number))) = taken.peek().filter(|Reverse((end, _))| *end <= start) {
                taken.pop();
                free.push(Reverse(number));
            }
            let number = free.pop().map_or(taken.len() as u32, |Reverse(number)| number);
            taken.push(Reverse((end, number)));
            run.into_iter().for_each(|at| numbers[at] = number);
        }
    }
    rows.iter_mut().zip(numbers).for_each(|(row, number)| row.1 = number);
}

fn needs_value(relation: &Relation, column: usize) -> Error {
    let (name, label) = (&relation.name, relation.label(column));
    let message = format!(
        "column {label} would take no null, and {name} has statements that need a value there; \
         give them one with `= VALUE`, or put `?` after the type"
    );
    Error::new(ErrorCode::Type, message)
}

fn input(message: String) -> Error {
    Error::new(ErrorCode::Input, message)
}
