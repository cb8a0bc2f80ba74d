//! The tuples that have been derived so far, which tell whether a further one is new.

mod held;
mod layout;
mod timed;

use std::sync::Arc;
pub(crate) use timed::unbounded;

use whilom_core::{Charge, Code, Interval, Result, Rows};

use super::by_key::SetsByKey;
use super::code_set::Set;
use super::packed::Packed;
use super::timed_set::CandidateSink;
use super::tuples::{Chunk, Tuples};
use super::{Columns, Env, batches, borrowed, gather, gather_all};
use crate::tuning::Tuning;
use timed::TimedTuples;

/// A set of tuples that only grows, and reports what each insertion adds to it.
///
/// A recursion has one for each of its relations. A round inserts all that its rules conclude, and what was new is the
/// *delta* from which the next round starts. If the set has `(1, 2)`, then inserting `(1, 2)` and `(1, 3)` gives the
/// delta `(1, 3)`. For a timed tuple the delta is its new instants. When no delta is left, the set is the relation.
///
/// It starts as one shard. A large round partitions it into one for each thread, so that no thread takes a lock.
pub(crate) struct TupleSet<'a> {
    pub options: SetOptions,
    shards: Vec<Shard<'a>>,
    /// The size at which to look again for a better set column.
    next_review: usize,
    /// What was held back when it was partitioned.
    overdue: Vec<Rows>,
    env: Env<'a>,
}

/// How a [`TupleSet`] stores its tuples and reports its delta.
#[derive(Clone, Copy)]
pub(crate) struct SetOptions {
    pub arity: usize,
    pub timed: bool,
    /// The column that is kept in sets, with the others as their key. A join that ends in it adds a set at a time.
    pub set_column: Option<usize>,
    /// The column that decides a tuple's shard, if not the first of the key.
    pub sharded_by: Option<usize>,
    /// Whether the delta has each maximal interval that grew, and not just the new instants.
    pub maximal_intervals: bool,
    /// The round of the recursion, from 1; 0 before it starts.
    pub round: u32,
    /// In how many rounds a tuple may grow, where the recursion moves in time.
    pub max_growth: Option<u32>,
    /// New instants that lie within this stay out of the delta, until [`TupleSet::hold_within`] narrows it.
    pub held_within: Option<Interval>,
}

struct Shard<'a> {
    timeless: SetsByKey,
    timed: TimedTuples,
    /// How many timeless tuples it was given, new or not.
    offered: usize,
    charge: Charge<'a>,
}

/// One thread's access to a [`TupleSet`]: to all of it, or to one shard.
pub(crate) struct Writer<'w, 'a> {
    pub options: SetOptions,
    /// If it has one shard of several: which, and of how many. It must then be given only that shard's rows.
    pub owned: Option<(usize, usize)>,
    shards: &'w mut [Shard<'a>],
    tuning: &'static Tuning,
}

/// Which of `shards` owns a code.
#[inline]
pub(crate) fn shard_of(code: Code, shards: usize) -> usize {
    ((u64::from(code.wrapping_mul(0x9e37_79b9)) * shards as u64) >> 32) as usize
}

impl SetOptions {
    pub fn new(arity: usize, timed: bool, set_column: Option<usize>) -> Self {
        Self {
            arity,
            timed,
            set_column,
            sharded_by: None,
            maximal_intervals: false,
            round: 0,
            max_growth: None,
            held_within: None,
        }
    }

    /// The column that decides a tuple's shard.
    pub fn shard_column(&self) -> Option<usize> {
        let first_key = (0..self.arity).find(|&column| Some(column) != self.set_column);
        self.sharded_by.or(first_key).or(self.set_column.filter(|_| self.timed))
    }

    fn keys<'t>(&self, tuple: &[&'t [Code]]) -> Columns<'t> {
        (0..self.arity).filter(|&column| Some(column) != self.set_column).map(|column| tuple[column]).collect()
    }
}

impl<'a> TupleSet<'a> {
    pub fn new(options: SetOptions, env: Env<'a>) -> Self {
        Self { options, shards: vec![Shard::new(env)], next_review: 0, overdue: Vec::new(), env }
    }

    /// How many timeless tuples it was given since the count was reset, new or not.
    pub fn offered(&self) -> usize {
        self.shards.iter().map(|shard| shard.offered).sum()
    }

    pub fn reset_offered(&mut self) {
        self.shards.iter_mut().for_each(|shard| shard.offered = 0);
    }

    pub fn writer(&mut self) -> Writer<'_, 'a> {
        Writer { options: self.options, owned: None, shards: &mut self.shards, tuning: self.env.tuning }
    }

    /// A writer for each of `count` shards. The first such call partitions the set, so small ones never pay for that.
    pub fn writers(&mut self, count: usize) -> Result<Vec<Writer<'_, 'a>>> {
        let Self { options, env, next_review, .. } = *self;
        if self.shards.len() < count {
            env.tuning.note("tuple set sharded");
            let shards = (0..count).map(|_| Shard::new(env)).collect();
            let (overdue, plain) = (self.hold_within(None)?, SetOptions { round: 0, held_within: None, ..options });
            let new = Self { options: plain, shards, next_review, overdue, env };
            let (offered, old) = (self.offered(), std::mem::replace(self, new));
            self.insert_all(&old.into_tuples().unpacked())?;
            self.reset_offered();
            (self.options, self.shards[0].offered) = (options, offered);
        }
        let writer =
            |(at, shards)| Writer { options, owned: (count > 1).then_some((at, count)), shards, tuning: env.tuning };
        Ok(self.shards.chunks_mut(1).enumerate().map(writer).collect())
    }

    /// Inserts rows, and returns the delta.
    pub fn insert_all(&mut self, chunks: &[Arc<Rows>]) -> Result<Vec<Rows>> {
        let (mut delta, mut writer) = (Rows::new(self.options.arity, false), self.writer());
        for rows in chunks {
            for range in batches(0..rows.len, writer.tuning.batch_rows) {
                let tuple: Columns = rows.columns.iter().map(|column| &column[range.clone()]).collect();
                writer.insert(
                    &tuple,
                    rows.spans.as_ref().map(|spans| &spans[range.clone()]),
                    range.len(),
                    &mut delta,
                )?;
            }
        }
        if writer.options.timed { writer.take_timed_delta().collect() } else { Ok(vec![delta]) }
    }

    /// How many timed tuples it has, and how often one was derived again for a wider interval.
    pub fn widenings(&self) -> (usize, usize) {
        let each = self.shards.iter().map(|shard| (shard.timed.sets.len(), shard.timed.widenings));
        each.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1))
    }

    /// Sets [`SetOptions::held_within`], and returns as a delta what is no longer held.
    pub fn hold_within(&mut self, inner: Option<Interval>) -> Result<Vec<Rows>> {
        if std::mem::replace(&mut self.options.held_within, inner).is_none() {
            return Ok(Vec::new());
        }
        let release = |shard: &mut Shard| {
            shard.timed.release(&self.options);
            shard.update_charge()?;
            shard.timed.take_delta(&self.options)
        };
        self.shards.iter_mut().map(release).chain(self.overdue.drain(..).map(Ok)).collect()
    }

    /// All that it holds.
    pub fn into_tuples(self) -> Tuples {
        let mut all = Tuples::default();
        for Shard { timeless, timed, .. } in self.shards {
            match self.options.set_column {
                set_column if timed.sets.len() > 0 => {
                    *all.distinct.get_or_insert(0) += timed.sets.len();
                    all.chunks.push(timed.sets.into_rows(set_column).into());
                }
                _ if timeless.sets.iter().all(|set| set.view().len() == 0) => {}
                Some(set_column) => {
                    all.chunks.push(Chunk::of_sets(Packed::of_sets(timeless, set_column), self.env.tuning))
                }
                None => all.chunks.push(Rows::unit().into()),
            }
        }
        all
    }
}

impl Writer<'_, '_> {
    /// Whether the set is a single shard, so that any row can go to it.
    pub fn is_unsharded(&self) -> bool {
        self.shards.len() == 1 && self.owned.is_none()
    }

    /// Inserts `len` rows. New timeless ones are appended to `delta`; timed ones wait for [`Writer::take_timed_delta`].
    pub fn insert(
        &mut self,
        tuple: &[&[Code]],
        spans: Option<&[Interval]>,
        len: usize,
        delta: &mut Rows,
    ) -> Result<()> {
        let Self { options, shards: [shard], .. } = self else {
            return self.partition(tuple, |writer, tuple, rows| {
                let spans = spans.map(|spans| Vec::from_iter(gather(spans, rows)));
                writer.insert(tuple, spans.as_deref(), rows.len(), delta)
            });
        };
        let zeros = vec![0; if options.set_column.is_none() { len } else { 0 }];
        let (keys, codes) = (options.keys(tuple), options.set_column.map_or(&zeros[..], |column| tuple[column]));
        if options.timed {
            for (row, (group, &code)) in shard.timed.sets.groups(&keys, len).into_iter().zip(codes).enumerate() {
                shard.timed.sink(group).push(code, spans.map_or(Interval::ALWAYS, |spans| spans[row]));
            }
            shard.timed.insert_candidates(options);
        } else {
            let new_rows = shard.timeless.insert(&keys, codes);
            delta.columns.iter_mut().zip(tuple).for_each(|(own, column)| own.extend(gather(column, &new_rows)));
            delta.len += new_rows.len();
            shard.offered += len;
        }
        shard.update_charge()
    }

    /// As [`Writer::insert`], for timeless rows that each bring a whole set for the set column, less the row's code
    /// in `left_out` if that has any. Now and then it calls `report` with the work done and the delta so far.
    pub fn insert_sets(
        &mut self,
        tuple: &[&[Code]],
        (sets, left_out): (&[Set], &[Code]),
        delta: &mut Rows,
        report: &mut dyn FnMut(usize, &mut Rows) -> Result<()>,
    ) -> Result<()> {
        let Tuning { union_codes, batch_rows, .. } = *self.tuning;
        let ([shard], Some(set_column)) = (&mut *self.shards, self.options.set_column) else {
            return self.partition(tuple, |writer, tuple, rows| {
                let left_out = Vec::from_iter(rows.iter().map_while(|&row| left_out.get(row as usize).copied()));
                writer.insert_sets(tuple, (&Vec::from_iter(gather(sets, rows)), &left_out), delta, report)
            });
        };
        let groups = shard.timeless.set_groups(&self.options.keys(tuple), sets.len());
        shard.timeless.prefetch(&groups, std::iter::repeat(0));
        let (mut parents, mut work) = (Vec::new(), 0);
        for (row, (group, &set)) in groups.into_iter().zip(sets).enumerate() {
            let codes = &mut delta.columns[set_column];
            let (own, memory) = (&mut shard.timeless.sets[group as usize], &mut shard.timeless.memory);
            match left_out.get(row) {
                Some(&left_out) => own.union_without(set, left_out, codes, memory),
                None => own.union(set, codes, memory),
            }
            parents.resize(codes.len() - delta.len, row as u32);
            work += set.union_cost();
            shard.offered += set.len();
            if work > union_codes || parents.len() > batch_rows || row + 1 == sets.len() {
                let keys = delta.columns.iter_mut().zip(tuple).enumerate().filter(|&(column, _)| column != set_column);
                keys.for_each(|(_, (own, column))| own.extend(gather(column, &parents)));
                let added = parents.drain(..).len();
                delta.len += added;
                shard.update_charge()?;
                report(std::mem::take(&mut work) + added, delta)?;
            }
        }
        Ok(())
    }

    /// As [`Writer::insert`], for timed rows that each bring many codes for the set column. `supply` is called with
    /// each of `rows`, and pushes its codes and their intervals.
    pub fn insert_timed_sets(
        &mut self,
        tuple: &[&[Code]],
        rows: &[u32],
        supply: &mut dyn FnMut(usize, &mut CandidateSink) -> Result<()>,
    ) -> Result<()> {
        let most_candidates = self.tuning.candidates;
        let Self { options, shards: [shard], .. } = self else {
            return self.partition(tuple, |writer, tuple, own| {
                writer.insert_timed_sets(tuple, &Vec::from_iter(gather(rows, own)), supply)
            });
        };
        for (group, &row) in shard.timed.sets.groups(&options.keys(tuple), rows.len()).into_iter().zip(rows) {
            supply(row as usize, &mut shard.timed.sink(group))?;
            if shard.timed.candidates.len() >= most_candidates {
                shard.timed.insert_candidates(options);
                shard.update_charge()?;
            }
        }
        shard.timed.insert_candidates(options);
        shard.update_charge()
    }

    /// For each shard, the instants that its timed tuples have got since the last call.
    pub fn take_timed_delta(&mut self) -> impl Iterator<Item = Result<Rows>> {
        self.shards.iter_mut().map(|shard| shard.timed.take_delta(&self.options))
    }

    /// Calls `insert` for each shard that owns some of the rows, with its writer, their columns and their positions.
    fn partition(
        &mut self,
        tuple: &[&[Code]],
        mut insert: impl FnMut(&mut Writer, &[&[Code]], &[u32]) -> Result<()>,
    ) -> Result<()> {
        let Self { options, owned, tuning, .. } = *self;
        let mut partitions = vec![Vec::new(); self.shards.len()];
        let keys = options.shard_column().map_or(&[][..], |column| tuple[column]);
        keys.iter().zip(0..).for_each(|(&code, row)| partitions[shard_of(code, self.shards.len())].push(row));
        for (shards, rows) in self.shards.chunks_mut(1).zip(partitions).filter(|(_, rows)| !rows.is_empty()) {
            insert(&mut Writer { options, owned, shards, tuning }, &borrowed(&gather_all(tuple, &rows)), &rows)?;
        }
        Ok(())
    }
}

impl<'a> Shard<'a> {
    fn new(Env { guard, tuning }: Env<'a>) -> Self {
        Self {
            timeless: SetsByKey::new(tuning),
            timed: TimedTuples::new(tuning),
            offered: 0,
            charge: guard.no_charge(),
        }
    }

    fn update_charge(&mut self) -> Result<()> {
        self.charge.set(self.timeless.bytes() + self.timed.bytes())
    }
}
