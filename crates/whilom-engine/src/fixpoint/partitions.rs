//! Partitions a recursion by a column that it passes through, into many small fixpoints.

use std::sync::Arc;

use whilom_core::{Charge, Code, Result, Rows, parallel};

use super::recursion::Recursion;
use super::rounds::Rounds;
use super::scope::{MemberState, Scope};
use crate::data::relation::Relation;
use crate::data::sort::normalize;
use crate::data::tuples::Tuples;
use crate::planner::Catalog;

/// A recursion that is solved one range of values at a time, on all threads.
pub(super) struct Partitions<'a> {
    /// For each member, its base rows in the order of the column that it is partitioned by, and that column.
    base: Vec<(Rows, usize)>,
    /// The ranges that are still to do.
    ranges: Vec<(Code, Code)>,
    /// The tuples of each member so far.
    tuples: Vec<Tuples>,
    charges: Vec<Charge<'a>>,
}

impl<'a> Partitions<'a> {
    /// `None` if the recursion cannot be partitioned, or is too small to gain by it. A pause can only come between two
    /// partitions, so a run that `may_pause` gets smaller ones.
    pub fn new(
        recursion: &Recursion,
        scope: &mut Scope<'_, 'a>,
        base: &[Vec<Arc<Rows>>],
        may_pause: bool,
    ) -> Result<Option<Self>> {
        let (env, rows) = (scope.context.env, base.iter().flatten().map(|rows| rows.len).sum());
        if rows < env.tuning.partition_from {
            return Ok(None);
        }
        let Some(columns) = widest_columns(recursion, scope, base)? else { return Ok(None) };
        // Worker threads cannot make requests, so all that the rules read must be at hand.
        for atom in recursion.rules.iter().flat_map(|(_, rule)| rule.atoms()) {
            if !scope.load_for(atom.relation, rows)? {
                return Ok(None);
            }
        }
        env.tuning.note("recursion partitioned");
        let mut sorted = Vec::new();
        for ((member, chunks), &column) in recursion.members.iter().zip(base).zip(columns) {
            let order = Vec::from_iter([column].into_iter().chain((0..member.arity).filter(|&other| other != column)));
            let mut rows = normalize(chunks, &order, true, env)?;
            rows.columns[..=column].rotate_left(1);
            sorted.push((rows, column));
        }
        let keys = Vec::from_iter(sorted.iter().map(|(rows, column)| &rows.columns[*column][..]));
        let ranges =
            ranges(&keys, (8 * env.guard.threads.get()).max(if may_pause { 64 } else { 0 }), env.tuning.partition_rows);
        Ok(Some(Self { base: sorted, ranges, tuples: vec![Tuples::default(); base.len()], charges: Vec::new() }))
    }

    /// Solves partitions until the call's work reaches `until`, and says whether none is left.
    pub fn advance(&mut self, recursion: &Recursion<'a>, scope: &Scope<'_, 'a>, until: usize) -> Result<bool> {
        let Scope { context, key_columns, .. } = *scope;
        let finished = scope.finished_members();
        let solve = |range @ (low, high): (Code, Code)| {
            if context.work.done() >= until {
                return Ok(Err(range));
            }
            let part = |(rows, column): &(Rows, usize)| {
                let start = |bound| rows.columns[*column].partition_point(|&code| code < bound);
                vec![Arc::new(rows.slice(start(low)..start(high)))]
            };
            let members = finished.iter().cloned().map(MemberState::from).collect();
            let scope = &mut Scope { context, demand: None, members, key_columns };
            let tuples = Rounds::solve(recursion, scope, &Vec::from_iter(self.base.iter().map(part)))?;
            let charge = context.env.guard.charge(tuples.iter().map(Tuples::bytes).sum())?;
            Ok(Ok((tuples, charge)))
        };
        // The first partition has one value and runs alone. It builds the indexes with every thread, and soon shows a
        // recursion that never ends.
        let first = self.charges.is_empty().then(|| solve(self.ranges.remove(0))).transpose()?;
        let others = parallel::map(context.env.guard.threads.get(), std::mem::take(&mut self.ranges), solve)?;
        for solved in first.into_iter().chain(others) {
            match solved {
                Ok((part, charge)) => {
                    self.tuples.iter_mut().zip(part).for_each(|(own, tuples)| own.append(tuples));
                    self.charges.push(charge);
                }
                Err(range) => self.ranges.push(range),
            }
        }
        Ok(self.ranges.is_empty())
    }

    /// The tuples of each member.
    pub fn finish(self) -> Vec<Tuples> {
        self.tuples
    }
}

/// The columns to partition by, if there are some that have enough values to keep the threads busy.
fn widest_columns<'t>(
    recursion: &Recursion<'t>,
    scope: &Scope,
    base: &[Vec<Arc<Rows>>],
) -> Result<Option<&'t [usize]>> {
    let mut widest = (scope.tuning().partition_values as f64, None);
    for columns in &recursion.group.partitions {
        let mut values = 0.0;
        for ((member, chunks), &column) in recursion.members.iter().zip(base).zip(columns) {
            values = Relation::raw(member.arity, chunks.clone(), scope.context.env)?.distinct(column).max(values);
        }
        if values > widest.0 {
            widest = (values, Some(&columns[..]));
        }
    }
    Ok(widest.1)
}

/// About `least` or more half-open ranges of codes that cover the sorted `keys`, with about equally many rows each.
/// The first has one code.
fn ranges(keys: &[&[Code]], least: usize, most_rows: usize) -> Vec<(Code, Code)> {
    let mut all = keys.concat();
    all.sort();
    let step = (all.len() / least).clamp(1, most_rows);
    let mut cuts = Vec::from_iter(all.iter().copied().step_by(step).chain([all[0] + 1, Code::MAX]));
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| (pair[0], pair[1])).collect()
}
