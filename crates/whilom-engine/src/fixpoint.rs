//! The one fixpoint loop, and its splitting by a column that the recursion passes through.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use whilom_core::{Code, Error, ErrorCode, Result, Rows, parallel};
use whilom_plan::{Condition, Group, Member, Role, Rule, Target, Task, Timing};

use crate::context::{Context, is_timed};
use crate::data::relation::Relation;
use crate::data::seen::{Admission, Seen};
use crate::data::sort::normalize;
use crate::data::tuples::{Chunk, Tuples};
use crate::loader::Loader;
use crate::scope::{Growing, MemberState, Scope};
use crate::trace::Ranks;
use crate::variant::{Derived, Variant};

/// From this many seed rows, a recursion that can be split is.
const SPLIT_FROM: usize = 64;
/// A column with no more values than this splits too unevenly.
const FEWEST_PARTS: f64 = 8.0;
/// The most seed rows in one part, so that what it derives tends to stay in cache.
const PART_ROWS: usize = 512;
/// How many rows of a large delta are unpacked at once…
const SLICE_ROWS: usize = 1 << 16;
/// …or one for this many bytes that the call holds already, since larger slices keep threads busier.
const BYTES_A_SLICE_ROW: usize = 320;
/// A recursion that computes new values may run this many times `max_growth` rounds beyond the size of its input.
const INVENTION_ROUNDS: usize = 30;

/// The rows of each member of a group.
type Chunks = Vec<Vec<Arc<Rows>>>;

/// Derives every member of a task.
pub(crate) fn run<'a>(
    context: &Context<'a>,
    loader: &mut Loader<'a, '_>,
    task: &Task,
    mut seed: Option<Arc<Relation<'a>>>,
) -> Result<Vec<Arc<Relation<'a>>>> {
    let members = task.members.iter().map(|_| MemberState::Waiting).collect();
    let mut scope = Scope { context, loader: Some(loader), members, key_columns: &task.key_columns };
    for group in &task.groups {
        let mut starts = Vec::with_capacity(group.members.len());
        for &member in &group.members {
            let mut derived = Vec::from_iter(seed.take_if(|_| member == Task::SEED).map(Derived::Same));
            for rule in task.members[member].rules.iter().filter(|rule| !reads_group(rule, group)) {
                derived.push(Variant::once(rule, &mut scope)?);
            }
            starts.push(derived);
        }
        if group.recursive {
            let starts = starts.into_iter().map(Derived::all_chunks).collect::<Result<_>>()?;
            for (&member, chunks) in
                group.members.iter().zip(Recursion::new(task, group, &scope).solve(&mut scope, starts)?)
            {
                scope.members[member] =
                    MemberState::Done(Relation::new(task.members[member].arity, chunks, context.guard)?);
            }
        } else if let Some(derived) = starts.pop() {
            let member = group.members[0];
            let done = Derived::union(derived, task.members[member].arity, context.guard)?;
            context.tracer.report(task.members[member].relation, &done)?;
            scope.members[member] = MemberState::Done(done);
        }
    }
    (0..task.members.len()).map(|member| scope.load(Target::Member(member))).collect()
}

fn reads_group(rule: &Rule, group: &Group) -> bool {
    rule.atoms().any(|atom| group.position(atom.target).is_some())
}

/// What stays the same through the rounds and the parts of a recursive group.
struct Recursion<'t> {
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
    fn new(task: &'t Task, group: &'t Group, scope: &Scope) -> Self {
        let members: Vec<&Member> = group.members.iter().map(|&member| &task.members[member]).collect();
        let all =
            || members.iter().enumerate().flat_map(|(at, member)| member.rules.iter().map(move |rule| (at, rule)));
        let rules: Vec<_> = all().filter(|(_, rule)| reads_group(rule, group)).collect();
        let mut reads_history = smallvec![false; members.len()];
        for (_, rule) in &rules {
            let has_several = recursive_joins(rule, group).nth(1).is_some();
            for (_, input, timing) in recursive_joins(rule, group) {
                reads_history[input] |= has_several || timing != Timing::Same;
            }
        }
        Self {
            timed: all().any(|(_, rule)| is_timed(rule, |target| scope.size_and_timing(target).1)),
            moves_in_time: rules.iter().any(|(_, rule)| rule.shift.is_some()),
            reads_history,
            group,
            members,
            rules,
        }
    }

    fn solve(&self, scope: &mut Scope, starts: Chunks) -> Result<Vec<Tuples>> {
        let seeds: usize = starts.iter().flatten().map(|rows| rows.len).sum();
        if seeds >= SPLIT_FROM
            && let Some(columns) = self.widest_partition(scope, &starts)?
            && self.load_inputs(scope, seeds)?
        {
            return self.solve_in_parts(scope, starts, columns);
        }
        self.iterate(scope, &starts)
    }

    /// The columns to split by, if there are some that have enough values to keep the threads busy.
    fn widest_partition(&self, scope: &Scope, starts: &Chunks) -> Result<Option<&'t [usize]>> {
        let mut widest = (FEWEST_PARTS, None);
        for columns in &self.group.partitions {
            let mut values = 0.0;
            for ((member, chunks), &column) in self.members.iter().zip(starts).zip(columns) {
                values = Relation::raw(member.arity, chunks.clone(), scope.context.guard)?.distinct(column).max(values);
            }
            if values > widest.0 {
                widest = (values, Some(&columns[..]));
            }
        }
        Ok(widest.1)
    }

    /// Whether all that the rules read is now at hand, as it must be for worker threads.
    fn load_inputs(&self, scope: &mut Scope, seeds: usize) -> Result<bool> {
        for atom in self.rules.iter().flat_map(|(_, rule)| rule.atoms()) {
            if !scope.load_for(atom.target, seeds)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn solve_in_parts<'a>(&self, scope: &Scope<'_, 'a, '_>, starts: Chunks, columns: &[usize]) -> Result<Vec<Tuples>> {
        let Scope { context, key_columns, .. } = *scope;
        let mut sorted = Vec::new();
        for ((member, chunks), &column) in self.members.iter().zip(starts).zip(columns) {
            let order = Vec::from_iter([column].into_iter().chain((0..member.arity).filter(|&other| other != column)));
            let mut rows = normalize(&chunks, &order, true, context.guard)?;
            rows.columns[..=column].rotate_left(1);
            sorted.push(rows);
        }
        let keys: Vec<&[Code]> = sorted.iter().zip(columns).map(|(rows, &column)| &rows.columns[column][..]).collect();
        let done: Vec<_> =
            (0..scope.members.len()).map(|member| scope.finished(Target::Member(member)).cloned()).collect();
        let solve = |(low, high): (Code, Code)| {
            let range =
                |key: &[Code]| key.partition_point(|&code| code < low)..key.partition_point(|&code| code < high);
            let starts =
                Vec::from_iter(sorted.iter().zip(&keys).map(|(rows, key)| vec![Arc::new(rows.slice(range(key)))]));
            let members =
                done.iter().map(|done| done.clone().map_or(MemberState::Waiting, MemberState::Done)).collect();
            let part = self.iterate(&mut Scope { context, loader: None, members, key_columns }, &starts)?;
            let charge = context.guard.charge(part.iter().map(Tuples::bytes).sum())?;
            Ok((part, charge))
        };
        // The first part has one value and runs alone: it builds the indexes with every thread, and soon shows a
        // recursion that never ends.
        let mut ranges = parts(&keys, context.guard.threads.get());
        let first = solve(ranges.remove(0))?;
        let mut all = vec![Tuples::default(); self.members.len()];
        for (part, _) in [first].into_iter().chain(parallel::map(context.guard.threads.get(), ranges, solve)?) {
            all.iter_mut().zip(part).for_each(|(own, tuples)| own.append(tuples));
        }
        Ok(all)
    }

    /// Semi-naive rounds: each runs every rule once for each of its recursive atoms that has a delta.
    fn iterate(&self, scope: &mut Scope, starts: &[Vec<Arc<Rows>>]) -> Result<Vec<Tuples>> {
        let mut seen: Vec<Seen> = (0..self.members.len()).map(|at| self.open(scope, at)).collect();
        let mut readers: Vec<Vec<(usize, Variant)>> = self.members.iter().map(|_| Vec::new()).collect();
        for &(head, rule) in &self.rules {
            for (literal, input, _) in recursive_joins(rule, self.group) {
                readers[input].push((head, Variant::for_delta(rule, literal)));
            }
        }
        let mut deltas: Vec<(usize, Chunk)> = Vec::new();
        for (at, chunks) in starts.iter().enumerate() {
            deltas.extend(seen[at].admit_all(chunks)?.into_iter().map(|rows| (at, Chunk::Flat(rows))));
        }
        let mut round = 0;
        let mut ranks = scope.context.tracer.follow(&self.members);
        loop {
            ranks.iter_mut().try_for_each(|ranks| ranks.round(&mut deltas))?;
            if !self.record(scope, &mut deltas)? {
                break;
            }
            round += 1;
            self.check_invention(scope, round)?;
            let delta = std::mem::take(&mut deltas);
            let mut bytes: usize = delta.iter().map(|(_, chunk)| chunk.bytes()).sum();
            let mut held = scope.context.guard.charge(bytes)?;
            for slice in slices(&delta, SLICE_ROWS.max(scope.context.guard.held() / BYTES_A_SLICE_ROW)) {
                let unpacked: SmallVec<[_; 4]> = slice.iter().map(|(_, chunk)| chunk.rows()).collect();
                let rows: SmallVec<[&Rows; 4]> = unpacked.iter().map(|rows| &**rows).collect();
                for (head, variant) in &mut readers[slice[0].0] {
                    seen[*head].rules.round = round as u32;
                    for chunk in variant.round(scope, &rows, &mut seen[*head])? {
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
        Ok(seen.into_iter().map(Seen::into_tuples).collect())
    }

    fn open<'a>(&self, scope: &mut Scope<'_, 'a, '_>, at: usize) -> Seen<'a> {
        let (member, context) = (self.members[at], scope.context);
        let timed = self.timed && member.rules.iter().any(|rule| rule.role == Role::Conclude);
        let history = self.reads_history[at].then(Vec::new);
        let growing = Growing {
            timed,
            len: 0,
            history,
            history_bytes: 0,
            indexes: Vec::new(),
            charge: context.guard.no_charge(),
        };
        scope.members[self.group.members[at]] = MemberState::Growing(Box::new(growing));
        let is_passed_through = |column: usize| self.group.partitions.iter().any(|columns| columns[at] == column);
        let set_column = (0..member.arity).max_by_key(|&column| !is_passed_through(column));
        let max_growth = self.moves_in_time.then_some(context.max_growth);
        let rules =
            Admission { timed, whole: member.whole, max_growth, ..Admission::timeless(member.arity, set_column) };
        Seen::new(rules, context.guard)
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

    /// Counting upward takes a round for each few bytes, so it would run for hours before memory stopped it.
    fn check_invention(&self, scope: &Scope, round: usize) -> Result<()> {
        let spare = INVENTION_ROUNDS.saturating_mul(scope.context.settings.max_growth as usize);
        if round < spare || !round.is_multiple_of(1024) {
            return Ok(());
        }
        let outside = self
            .rules
            .iter()
            .flat_map(|(_, rule)| rule.atoms())
            .filter(|atom| self.group.position(atom.target).is_none());
        let input: usize = outside.map(|atom| scope.size_and_timing(atom.target).0).fold(0, usize::saturating_add);
        let invents = |rule: &Rule| rule.body.iter().any(|literal| literal.condition.invents());
        match self.rules.iter().find(|(_, rule)| round - spare > input && invents(rule)) {
            None => Ok(()),
            Some((_, rule)) => {
                let message = format!(
                    "this recursion still makes new values after {round} rounds; \
                     bound them with a comparison, or raise --max-growth"
                );
                Err(Error::new(ErrorCode::Limit, message).at(&rule.place))
            }
        }
    }
}

/// The deltas of each member in turn, with no more packed rows at once than are cheap to hold unpacked.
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
        Condition::Join(atom, timing) => Some((at, group.position(atom.target)?, *timing)),
        _ => None,
    })
}

/// Half-open ranges of codes that cover the sorted `keys`, with about equally many rows each; the first has one code.
fn parts(keys: &[&[Code]], threads: usize) -> Vec<(Code, Code)> {
    let mut all = keys.concat();
    all.sort();
    let step = (all.len() / (8 * threads)).clamp(1, PART_ROWS);
    let mut cuts = Vec::from_iter(all.iter().copied().step_by(step).chain([all[0] + 1, Code::MAX]));
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| (pair[0], pair[1])).collect()
}
