//! The one fixpoint loop, and its partitioning by a column that the recursion passes through.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use whilom_core::{Code, Error, ErrorCode, Result, Rows, parallel};
use whilom_plan::{Condition, Group, Member, RelationRef, Role, Rule, Task, Timing};

use super::scope::{MemberState, Scope};
use super::spanning::Spanning;
use super::variant::Variant;
use super::watch::Watch;
use crate::data::growing::GrowingRelation;
use crate::data::relation::Relation;
use crate::data::sort::normalize;
use crate::data::tuple_set::{SetOptions, TupleSet};
use crate::data::tuples::{Chunk, Tuples};
use crate::planner::Catalog;
use crate::profile::Origin;
use crate::trace::Ranks;

/// A recursion that computes new values may run this many times `max_growth` rounds beyond the size of its input.
const INVENTION_ROUNDS: usize = 30;

/// The rows of each member of a group.
type Chunks = Vec<Vec<Arc<Rows>>>;

/// A recursive group, evaluated semi-naively.
///
/// The rules that do not read the group give its *base* rows, which are the first delta. Each round joins the last
/// delta with everything else, and keeps what is new as the next. For `path` over the edges 1→2→3→4, the deltas are
/// `{12, 23, 34}`, `{13, 24}` and `{14}`. The fourth is empty, and ends the recursion.
pub(super) struct Recursion<'t> {
    group: &'t Group,
    members: Vec<&'t Member>,
    /// The rules that read the group, each with its head's position in the group.
    rules: Vec<(usize, &'t Rule)>,
    timed: bool,
    moves_in_time: bool,
    /// For each member, whether some rule reads more of it than its delta.
    reads_history: SmallVec<[bool; 8]>,
}

impl<'t> Recursion<'t> {
    pub fn new(task: &'t Task, group: &'t Group, scope: &Scope) -> Self {
        let members: Vec<&Member> = group.members.iter().map(|&member| &task.members[member]).collect();
        let all =
            || members.iter().enumerate().flat_map(|(at, member)| member.rules.iter().map(move |rule| (at, rule)));
        let rules: Vec<_> = all().filter(|(_, rule)| group.is_read_by(rule)).collect();
        let mut reads_history = smallvec![false; members.len()];
        for (_, rule) in &rules {
            let has_several = recursive_joins(rule, group).nth(1).is_some();
            for (_, input, timing) in recursive_joins(rule, group) {
                reads_history[input] |= has_several || timing != Timing::Same;
            }
        }
        Self {
            timed: all().any(|(_, rule)| rule.is_timed(|input| scope.is_timed(input))),
            moves_in_time: rules.iter().any(|(_, rule)| rule.shift.is_some()),
            reads_history,
            group,
            members,
            rules,
        }
    }

    /// The tuples of each member. It is kept out of line, so that a long chain of plain rules takes little stack.
    #[inline(never)]
    pub fn solve(&self, scope: &mut Scope, base: Chunks) -> Result<Vec<Tuples>> {
        if let Some(watch) = Watch::new(&self.rules, scope) {
            watch.sample(scope, &base, |scope, sample| self.iterate(scope, sample).map(drop))?;
        }
        let base_rows: usize = base.iter().flatten().map(|rows| rows.len).sum();
        if base_rows >= scope.tuning().partition_from
            && let Some(columns) = self.widest_partition(scope, &base)?
            && self.load_inputs(scope, base_rows)?
        {
            return self.solve_partitions(scope, base, columns);
        }
        self.iterate(scope, &base)
    }

    /// The columns to partition by, if there are some that have enough values to keep the threads busy.
    fn widest_partition(&self, scope: &Scope, base: &Chunks) -> Result<Option<&'t [usize]>> {
        let mut widest = (scope.tuning().partition_values as f64, None);
        for columns in &self.group.partitions {
            let mut values = 0.0;
            for ((member, chunks), &column) in self.members.iter().zip(base).zip(columns) {
                values = Relation::raw(member.arity, chunks.clone(), scope.context.env)?.distinct(column).max(values);
            }
            if values > widest.0 {
                widest = (values, Some(&columns[..]));
            }
        }
        Ok(widest.1)
    }

    /// Whether all that the rules read is now at hand, as it must be for worker threads.
    fn load_inputs(&self, scope: &mut Scope, base_rows: usize) -> Result<bool> {
        for atom in self.rules.iter().flat_map(|(_, rule)| rule.atoms()) {
            if !scope.load_for(atom.relation, base_rows)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn solve_partitions(&self, scope: &Scope, base: Chunks, columns: &[usize]) -> Result<Vec<Tuples>> {
        let Scope { context, key_columns, .. } = *scope;
        context.env.tuning.note("recursion partitioned");
        let mut sorted = Vec::new();
        for ((member, chunks), &column) in self.members.iter().zip(base).zip(columns) {
            let order = Vec::from_iter([column].into_iter().chain((0..member.arity).filter(|&other| other != column)));
            let mut rows = normalize(&chunks, &order, true, context.env)?;
            rows.columns[..=column].rotate_left(1);
            sorted.push(rows);
        }
        let keys: Vec<&[Code]> = sorted.iter().zip(columns).map(|(rows, &column)| &rows.columns[column][..]).collect();
        let done: Vec<_> =
            (0..scope.members.len()).map(|member| scope.finished(RelationRef::Member(member)).cloned()).collect();
        let solve = |(low, high): (Code, Code)| {
            let range =
                |key: &[Code]| key.partition_point(|&code| code < low)..key.partition_point(|&code| code < high);
            let base =
                Vec::from_iter(sorted.iter().zip(&keys).map(|(rows, key)| vec![Arc::new(rows.slice(range(key)))]));
            let members =
                done.iter().map(|done| done.clone().map_or(MemberState::Waiting, MemberState::Done)).collect();
            let part = self.iterate(&mut Scope { context, demand: None, members, key_columns }, &base)?;
            let charge = context.env.guard.charge(part.iter().map(Tuples::bytes).sum())?;
            Ok((part, charge))
        };
        // The first partition has one value and runs alone. It builds the indexes with every thread, and soon shows a
        // recursion that never ends.
        let mut ranges = partitions(&keys, context.env.guard.threads.get(), context.env.tuning.partition_rows);
        let first = solve(ranges.remove(0))?;
        let mut all = vec![Tuples::default(); self.members.len()];
        for (part, _) in [first].into_iter().chain(parallel::map(context.env.guard.threads.get(), ranges, solve)?) {
            all.iter_mut().zip(part).for_each(|(own, tuples)| own.append(tuples));
        }
        Ok(all)
    }

    /// Semi-naive rounds: each runs every rule once for each of its recursive atoms that has a delta.
    fn iterate(&self, scope: &mut Scope, base: &[Vec<Arc<Rows>>]) -> Result<Vec<Tuples>> {
        let mut sets: Vec<TupleSet> = (0..self.members.len()).map(|at| self.open(scope, at)).collect();
        let mut readers: Vec<Vec<(usize, Variant)>> = self.members.iter().map(|_| Vec::new()).collect();
        for &(head, rule) in &self.rules {
            for (literal, input, _) in recursive_joins(rule, self.group) {
                readers[input].push((head, Variant::new(rule, Origin::Delta(literal))));
            }
        }
        let mut deltas: Vec<(usize, Chunk)> = Vec::new();
        for (at, chunks) in base.iter().enumerate() {
            deltas.extend(sets[at].insert_all(chunks)?.into_iter().map(|rows| (at, rows.into())));
        }
        let (tuning, mut round) = (scope.tuning(), 0);
        let mut ranks = scope.context.tracer.follow(&self.members);
        let (mut watch, mut forests) = (Watch::new(&self.rules, scope), Spanning::all(&self.members, scope));
        loop {
            forests.iter_mut().try_for_each(|forest| forest.thin(&mut deltas))?;
            ranks.iter_mut().try_for_each(|ranks| ranks.round(&mut deltas))?;
            if !self.record(scope, &mut deltas)? {
                break;
            }
            round += 1;
            self.check_invention(scope, round)?;
            watch.iter_mut().try_for_each(|watch| watch.round(scope))?;
            let delta = std::mem::take(&mut deltas);
            let mut bytes: usize = delta.iter().map(|(_, chunk)| chunk.bytes()).sum();
            let mut held = scope.context.env.guard.charge(bytes)?;
            let slice_rows = tuning.slice_rows.max(scope.context.env.guard.held() / tuning.bytes_per_slice_row);
            for slice in slices(&delta, slice_rows) {
                let unpacked: SmallVec<[_; 4]> = slice.iter().map(|(_, chunk)| chunk.rows()).collect();
                let rows: SmallVec<[&Rows; 4]> = unpacked.iter().map(|rows| &**rows).collect();
                for (head, variant) in &mut readers[slice[0].0] {
                    sets[*head].options.round = round as u32;
                    for chunk in variant.round(scope, &rows, &mut sets[*head])? {
                        bytes += chunk.bytes();
                        deltas.push((*head, chunk));
                    }
                    held.set(bytes)?;
                }
            }
        }
        ranks.map(Ranks::finish).transpose()?;
        drop(readers);
        self.group.members.iter().for_each(|&member| scope.members[member] = MemberState::Waiting);
        Ok(sets.into_iter().map(TupleSet::into_tuples).collect())
    }

    /// Makes a member readable as it grows, and returns the set for its tuples.
    fn open<'a>(&self, scope: &mut Scope<'_, 'a>, at: usize) -> TupleSet<'a> {
        let (member, context) = (self.members[at], scope.context);
        let timed = self.timed && member.rules.iter().any(|rule| rule.role == Role::Conclude);
        let growing = GrowingRelation::new(timed, self.reads_history[at], context.env);
        scope.members[self.group.members[at]] = MemberState::Growing(Box::new(growing));
        let is_passed_through = |column: usize| self.group.partitions.iter().any(|columns| columns[at] == column);
        let set_column = (0..member.arity).max_by_key(|&column| !is_passed_through(column));
        let max_growth = self.moves_in_time.then_some(context.max_growth);
        let maximal_intervals = member.needs_maximal_intervals;
        TupleSet::new(
            SetOptions { maximal_intervals, max_growth, ..SetOptions::new(member.arity, timed, set_column) },
            context.env,
        )
    }

    /// Adds a round's deltas to their members, and sorts them by member. Returns whether there are any.
    fn record(&self, scope: &mut Scope, deltas: &mut Vec<(usize, Chunk)>) -> Result<bool> {
        deltas.retain(|(_, chunk)| chunk.len() > 0);
        deltas.sort_by_key(|&(at, _)| at);
        for (at, rows) in deltas.iter() {
            if let MemberState::Growing(growing) = &mut scope.members[self.group.members[*at]] {
                growing.add(rows)?;
            }
        }
        Ok(!deltas.is_empty())
    }

    /// Stops a recursion that counts upward without end. It adds only a few bytes a round, so the memory budget would
    /// take hours to stop it.
    fn check_invention(&self, scope: &Scope, round: usize) -> Result<()> {
        let spare = INVENTION_ROUNDS.saturating_mul(scope.context.settings.max_growth as usize);
        if round < spare || !round.is_multiple_of(1024) {
            return Ok(());
        }
        let outside = self
            .rules
            .iter()
            .flat_map(|(_, rule)| rule.atoms())
            .filter(|atom| self.group.position(atom.relation).is_none());
        let input: usize = outside.map(|atom| scope.rows(atom.relation)).fold(0, usize::saturating_add);
        let invents = |rule: &Rule| rule.body.iter().any(|literal| literal.condition.invents());
        match self.rules.iter().find(|(_, rule)| round - spare > input && invents(rule)) {
            None => Ok(()),
            Some((_, rule)) => {
                let message = whilom_core::hinted(
                    format!("this recursion still makes new values after {round} rounds; bound them with a comparison"),
                    ", or raise <max_growth>",
                );
                Err(Error::new(ErrorCode::Limit, message).at(&rule.place))
            }
        }
    }
}

/// Cuts the deltas into slices, each of one member and with about `most` packed rows, so that few are unpacked at once.
fn slices(deltas: &[(usize, Chunk)], most: usize) -> impl Iterator<Item = &[(usize, Chunk)]> {
    let mut packed = 0;
    deltas.chunk_by(move |(member, chunk), (next, _)| {
        packed += if let Chunk::Packed(chunk) = chunk { chunk.len } else { 0 };
        let goes_on = member == next && packed < most;
        packed *= usize::from(goes_on);
        goes_on
    })
}

/// Each join with the group: its position in the body, its member's position in the group, and its timing.
fn recursive_joins(rule: &Rule, group: &Group) -> impl Iterator<Item = (usize, usize, Timing)> {
    rule.body.iter().enumerate().filter_map(|(at, literal)| match &literal.condition {
        Condition::Join(atom, timing) => Some((at, group.position(atom.relation)?, *timing)),
        _ => None,
    })
}

/// Half-open ranges of codes that cover the sorted `keys`, with about equally many rows each; the first has one code.
fn partitions(keys: &[&[Code]], threads: usize, most_rows: usize) -> Vec<(Code, Code)> {
    let mut all = keys.concat();
    all.sort();
    let step = (all.len() / (8 * threads)).clamp(1, most_rows);
    let mut cuts = Vec::from_iter(all.iter().copied().step_by(step).chain([all[0] + 1, Code::MAX]));
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| (pair[0], pair[1])).collect()
}
