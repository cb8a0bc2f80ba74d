//! Making a relation what some rows say, by writing only the differences.
//!
//! The rows and the live statements are both taken in order of tuple, and merged in one pass.

mod merge;
mod pairing;
mod periods;
mod system_time;

use whilom_core::{Dictionary, Error, ErrorCode, Interval, Result, Rows, Time, Validity, Value};
use whilom_tree::Entries;

use self::merge::Merge;
use self::pairing::{Edit, Live, Wanted};
pub use self::system_time::TableHistory;
use super::Writer;
use super::bulk::Batch;
use crate::codes::check_guard;
use crate::layout::{Kind, Lookup, TableSchema, Version, number_of};
use crate::table::Finder;
use crate::{Load, LoadError, Loaded, Relation, Reload};

impl Writer<'_> {
    /// Makes a relation, or the part of it that `reload` names, just what the rows say. Their order does not matter.
    pub fn reload(
        &mut self,
        relation: &str,
        rows: &Rows,
        dictionary: &Dictionary,
        load: Load,
        reload: Reload,
    ) -> Result<Loaded, LoadError> {
        self.with_batch(relation, rows, dictionary, load, |writer, place, batch| {
            let (schema, mut loaded) = (writer.relations[place].schema.clone(), Loaded::default());
            let keys = schema.relation.key.as_deref().map(|columns| batch.keys(columns));
            if reload == Reload::Merge && keys.is_none() {
                return Err(no_key(&schema.relation));
            }
            let _charge = writer.guard.charge(rows.len * (size_of::<Interval>() + size_of::<Edit>()))?;
            let spans = keys.as_ref().map(|keys| writer.settle_among_rows(&schema.relation, batch, keys, &mut loaded));
            let (spans, order, tree) = (spans.transpose()?, batch.tuples.cells.order(), writer.flushed_tree()?);
            let lookup = Lookup { tree: &tree, pending: None };
            let mut merge = Merge::new(batch, spans, &order, reload, writer.guard);
            match keys.filter(|_| reload == Reload::Merge) {
                Some(keys) => writer.each_with_key(lookup, &schema, &keys, &mut merge)?,
                None => writer.each_live(lookup, &schema, &mut merge)?,
            }
            let merged = merge.finish()?;
            if let (Some((last, tuple)), Reload::Snapshot(time)) = (merged.last_change, reload) {
                return Err(changes_later(&schema.relation, &lookup.values(&tuple)?, last, time));
            }
            loaded.repeats += merged.repeats;
            writer.accept(place, batch)?;
            for (id, copy) in merged.renumbered {
                let old = lookup.versions(0).indexed(id, writer.head.tx)?;
                let (tuple, valid) = (old.tuple.clone(), old.valid.clone());
                writer.supersede_as(place, old, tuple, valid, copy)?;
            }

            writer.apply_edits(place, lookup, merged.edits, &batch.tuples.cells, &mut loaded).map(|()| loaded)
        })
    }

    /// The interval of the statement that each row of a keyed relation makes, as if the relation were empty. It is
    /// empty for a row that joins another's statement.
    fn settle_among_rows(
        &self,
        relation: &Relation,
        batch: &Batch,
        keys: &Entries,
        loaded: &mut Loaded,
    ) -> Result<Vec<Interval>> {
        let (mut settled, mut spans) = (vec![Interval::new(Time::INF, Time::INF); batch.rows.len], Vec::new());
        for (count, (_, rows)) in keys.groups(&keys.order()).enumerate() {
            check_guard(self.guard, count)?;
            batch.sort_spans(rows, &mut spans);
            loaded.repeats += batch.repeats(&spans);
            loaded.ended += batch.settle(relation, &mut spans, |_| Ok(None))?;
            for run in batch.runs(&mut spans) {
                settled[run[0].1] = run.iter().fold(run[0].0, |all, (span, _)| all.hull(*span));
            }
        }
        Ok(settled)
    }

    /// Hands the merge every live statement. The first column's index has them in order of tuple.
    fn each_live(&self, lookup: Lookup, schema: &TableSchema, merge: &mut Merge) -> Result<()> {
        Finder::new(lookup, schema.table(), &[], self.head.tx).find(&[], Interval::ALWAYS, |hit| {
            merge.take(&hit.joined(), Live { id: hit.id, copy: hit.spans.copy()?, valid: hit.spans.validity()? })
        })
    }

    /// Hands the merge the live statements that have one of these keys.
    fn each_with_key(&self, lookup: Lookup, schema: &TableSchema, keys: &Entries, merge: &mut Merge) -> Result<()> {
        let space = Kind::Timeline.of(schema.table, 0);
        let (mut cursor, mut ids) = (lookup.cursor(space), Vec::new());
        for (count, (key, _)) in keys.groups(&keys.order()).enumerate() {
            check_guard(self.guard, count)?;
            let prefix = space.key(key);
            cursor.seek(&prefix)?;
            while let Some((entry, _)) = cursor.next(&prefix)? {
                ids.push(number_of(entry));
            }
        }
        ids.sort_unstable();
        ids.dedup();
        let (_charge, mut versions) = (self.guard.charge(ids.len() * size_of::<Version>())?, lookup.versions(0));
        let read = |(count, id)| check_guard(self.guard, count).and_then(|()| versions.indexed(id, self.head.tx));
        let mut live: Vec<_> = ids.into_iter().enumerate().map(read).collect::<Result<_>>()?;
        live.sort_by(|a, b| a.tuple.cmp(&b.tuple));
        live.into_iter()
            .try_for_each(|Version { tuple, id, copy, valid, .. }| merge.take(&tuple, Live { id, copy, valid }))
    }

    /// `lookup` has the statements as they were. New ones get their ids in order of tuple.
    fn apply_edits(
        &mut self,
        place: usize,
        lookup: Lookup,
        mut edits: Vec<Edit>,
        tuples: &Entries,
        loaded: &mut Loaded,
    ) -> Result<()> {
        edits.sort_by_key(|edit| if let Edit::Revise { id, .. } = edit { *id } else { u64::MAX });
        let (mut versions, count) = (lookup.versions(0), edits.len());
        for edit in edits {
            match edit {
                Edit::Revise { id, valid, .. } => {
                    self.redate(place, versions.indexed(id, self.head.tx)?, valid, loaded)?
                }
                Edit::Add(new) => self.add_wanted(place, tuples.key(new.source), new, loaded).map(drop)?,
            }
        }
        self.finish_bulk(count)
    }

    /// Gives a live statement another validity, and counts it.
    fn redate(&mut self, place: usize, old: Version, valid: Validity, loaded: &mut Loaded) -> Result<()> {
        loaded.replaced += usize::from(!old.valid.subtract(&valid).is_empty());
        loaded.extended += usize::from(!valid.subtract(&old.valid).is_empty());
        let tuple = old.tuple.clone();
        self.supersede(place, old, tuple, valid)
    }

    fn add_wanted(&mut self, place: usize, tuple: &[u8], wanted: Wanted, loaded: &mut Loaded) -> Result<u64> {
        loaded.asserted += 1;
        self.add_copy(place, tuple.into(), wanted.span.into(), wanted.copy)
    }
}

fn no_key(relation: &Relation) -> Error {
    let message = format!("{} has no key, so nothing says which statements these rows stand in for: ", relation.name);
    Error::new(ErrorCode::Input, message)
        .hint("declare it with `key(…)` to use <merge>, or use <replace> for all of it")
}

fn changes_later(relation: &Relation, values: &[Value], last: Time, time: Time) -> Error {
    let (name, fact, last, time) = (&relation.name, relation.fact(values), last.short(), time.short());
    let pattern = vec!["_"; relation.arity()].join(", ");
    let message = format!(
        "{name} changes after {time}, last at {last} with {fact}, and a snapshot says what holds from then on; load \
         snapshots oldest first, or give up the later changes with `retract {name}({pattern}) from {time}.`"
    );
    Error::new(ErrorCode::Ambiguous, message)
}
