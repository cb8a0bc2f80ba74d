//! A table whose rows say when they were believed, as the changes of one transaction after another.
//!
//! All its statements are worked out first, each with the period in which it is live. A transaction then touches only
//! those whose period starts or ends at its instant.

use foldhash::HashSet;
use whilom_core::{Charge, Dictionary, Interval, Result, Rows, Time};
use whilom_tree::bytes::Bytes;
use whilom_tree::{Entries, Tree};

use super::pairing::{self, Edit, Live, Wanted};
use super::periods::{Planned, Planner};
use crate::layout::{Lookup, TableSchema, Version, cell};
use crate::table::Finder;
use crate::write::Writer;
use crate::{Load, LoadError, Loaded};

/// What is left to write of a table with system time. [`Writer::plan_history`] makes one.
pub struct TableHistory<'g> {
    /// The relation as it was before the first transaction.
    schema: TableSchema,
    /// The tree as it was then, if the relation had statements.
    earlier: Option<Tree>,
    /// Those of its statements that the table has too.
    adopted: HashSet<u64>,
    tuples: Entries,
    planned: Vec<Planned>,
    /// The id of each planned statement, once it is live.
    ids: Vec<u64>,
    /// Each end of a period, with the position of its statement: the earliest last, and those of one tuple together.
    events: Vec<(Time, usize)>,
    /// The instants at which a row came or went, the earliest last.
    instants: Vec<Time>,
    /// What has been counted, and is not reported yet.
    loaded: Loaded,
    _charge: Charge<'g>,
}

impl TableHistory<'_> {
    /// The next instant at which one of its rows came or went.
    pub fn next_instant(&self) -> Option<Time> {
        self.instants.last().copied()
    }
}

impl<'g> Writer<'g> {
    /// Checks rows that were each believed in their period, for [`Writer::write_history`] to write. Those with an
    /// empty period never were.
    pub fn plan_history(
        &mut self,
        relation: &str,
        rows: &Rows,
        periods: &[Interval],
        dictionary: &Dictionary,
        load: Load,
    ) -> Result<TableHistory<'g>, LoadError> {
        self.with_batch(relation, rows, dictionary, load, |writer, place, batch| {
            let schema = writer.relations[place].schema.clone();
            let earlier = (schema.relation.statements > 0).then(|| writer.flushed_tree()).transpose()?;
            let per_row = size_of::<Planned>() + 2 * size_of::<(Time, usize)>() + 3 * size_of::<Time>();
            let _charge = writer.guard.charge(batch.tuples.cells.footprint() + rows.len * per_row)?;
            let mut planner = Planner::new(batch, &schema.relation, periods, writer.guard);
            match schema.relation.key.as_deref() {
                None => planner.unkeyed()?,
                Some(key) => {
                    let lookup = earlier.as_ref().map(|tree| Lookup { tree, pending: None });
                    planner.keyed(key, lookup.map(|lookup| Finder::new(lookup, schema.table(), key, writer.head.tx)))?
                }
            }
            let (mut planned, repeats) = (planner.planned, planner.repeats);
            let tuples = batch.tuples.cells.clone();
            planned.sort_by(|a, b| tuples.key(a.row).cmp(tuples.key(b.row)));
            let ends = |period: Interval| [period.from, period.to].into_iter().filter(|end| *end != Time::INF);
            let each = planned.iter().zip(0..).flat_map(|(own, at)| ends(own.period).map(move |end| (end, at)));
            let mut events = Vec::from_iter(each);
            let mut instants = Vec::from_iter(periods.iter().filter(|own| !own.is_empty()).flat_map(|own| ends(*own)));
            events.sort_unstable_by(|a, b| b.cmp(a));
            instants.sort_unstable_by(|a, b| b.cmp(a));
            instants.dedup();
            writer.accept(place, batch)?;
            let (ids, adopted) = (vec![0; planned.len()], HashSet::default());
            let loaded = Loaded { repeats, ..Loaded::default() };
            Ok(TableHistory { schema, earlier, adopted, tuples, planned, ids, events, instants, loaded, _charge })
        })
    }

    /// Makes the table's changes at this transaction's instant, if it has any.
    pub fn write_history(&mut self, table: &mut TableHistory) -> Result<Loaded> {
        self.attempt(|writer| {
            let (time, place) =
                (writer.head.time, writer.place_to_assert(&table.schema.relation.name, table.schema.relation.arity())?);
            table.instants.pop_if(|instant| *instant == time);
            let due =
                Vec::from_iter(std::iter::from_fn(|| table.events.pop_if(|event| event.0 == time)).map(|it| it.1));
            let (mut edits, mut live, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
            let tuple = |at: usize| table.tuples.key(table.planned[at].row);
            for alike in due.chunk_by(|&a, &b| tuple(a) == tuple(b)) {
                for &at in alike {
                    let Planned { copy, span, period, .. } = table.planned[at];
                    if period.from == time {
                        wanted.push(Wanted { copy, span, source: at });
                    } else {
                        live.push(Live { id: table.ids[at], copy, valid: span.into() });
                    }
                }
                pairing::replace(&mut live, &mut wanted, &mut edits);
                live.clear();
                wanted.clear();
            }
            let count = edits.len();
            edits.into_iter().try_for_each(|edit| writer.apply_planned(place, table, edit))?;
            writer.finish_bulk(count).map(|()| std::mem::take(&mut table.loaded))
        })
    }

    fn apply_planned(&mut self, place: usize, table: &mut TableHistory, edit: Edit) -> Result<()> {
        match edit {
            Edit::Revise { id, valid, source } => {
                self.redate(place, self.live(id)?, valid, &mut table.loaded)?;
                let Some(at) = source else { return Ok(()) };
                table.ids[at] = id;
                self.meet_earlier(place, table, at, false).map(drop)
            }
            Edit::Add(new @ Wanted { source: at, .. }) => {
                table.ids[at] = match self.meet_earlier(place, table, at, true)? {
                    Some(id) => id,
                    None => self.add_wanted(place, table.tuples.key(table.planned[at].row), new, &mut table.loaded)?,
                };
                Ok(())
            }
        }
    }

    /// Holds a planned statement against those that the relation had before. Under a key it takes its instants from
    /// them. If it `is_new` and one says just the same, that one's id is returned, to stand for it from now on.
    fn meet_earlier(&mut self, place: usize, table: &mut TableHistory, at: usize, is_new: bool) -> Result<Option<u64>> {
        let Some(tree) = &table.earlier else { return Ok(None) };
        let (Planned { row, span, copy, .. }, relation) = (table.planned[at], &table.schema.relation);
        let columns = relation.key.clone().unwrap_or_else(|| (0..relation.arity()).collect());
        let (tuple, mut key, mut ids, mut same) = (table.tuples.key(row), Bytes::new(), Vec::new(), None);
        cell::put_columns(&mut key, tuple, &columns);
        Finder::new(Lookup { tree, pending: None }, table.schema.table(), &columns, self.head.tx).find(
            &key,
            span,
            |hit| {
                ids.extend((!table.adopted.contains(&hit.id)).then_some(hit.id));
                Ok(())
            },
        )?;
        ids.sort_unstable();
        ids.dedup();
        for id in ids {
            let Some(old) = self.lookup().versions(0).get(id, self.head.tx)? else { continue };
            let says_the_same = |old: &Version| *old.tuple == *tuple && old.copy == copy && old.valid == span.into();
            if is_new && same.is_none() && says_the_same(&old) {
                same = Some(id);
                table.adopted.insert(id);
            } else if relation.key.is_some() && !old.valid.overlapping(span).is_empty() {
                table.loaded.replaced += usize::from(old.since < self.head.tx);
                self.subtract(place, old, &span.into())?;
            }
        }
        Ok(same)
    }
}
