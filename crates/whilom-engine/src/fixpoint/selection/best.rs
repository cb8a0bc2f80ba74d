//! Recursive `min` and `max`: keeps the best value of each group, and lets the best offers go first.
//!
//! Where going on never improves a value, as with distances, releasing only the best offer is Dijkstra's algorithm: no
//! value is ever replaced. Releasing all is Bellman and Ford's, which takes the fewest rounds and copes with anything.
//! So a release grows while few values get replaced and shrinks when many do. If that does not help, all go at once.
//! If a rule appends to a list or a string, a release does not grow, since replacing such a value can be an error.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use whilom_core::{Charge, Code, Dictionary, Error, ErrorCode, Interval, Result, Rows, Value};
use whilom_plan::{Aggregation, Member, Selection};

use super::causes::{Causes, Group};
use super::prefixes::refuse_prefix;
use super::spell_cycle;
use super::steps::{Improvement, Preference, STEP_BYTES, Steps};
use crate::context::Context;
use crate::data::key_table::KeyTable;
use crate::data::sort::normalize_all;
use crate::data::tuple_set::unbounded;
use crate::data::tuples::Chunk;
use crate::data::{NONE, borrowed};
use crate::fixpoint::recursion::Recursion;

/// A release takes at most one in this many of the offers that are held.
const SHARE: usize = 4;
/// Going best first is given up once each value has been replaced this many times on average.
const MOST_REPLACEMENTS: usize = 4;
/// Comparing an offer with this many steps costs about as much as replacing one.
const COMPARISONS_A_REPLACEMENT: usize = 8;

pub(crate) struct Best<'a> {
    /// For each member that has a selection.
    members: Vec<Option<Groups<'a>>>,
    held: BinaryHeap<Offer>,
    /// Whether the greatest offers go first. Where the members differ in that, any order is as good.
    is_greatest: bool,
    /// Absent if no rule computes a value from another.
    causes: Option<Causes>,
    /// How many offers the next release takes, beside any that tie with the last of them.
    release_size: usize,
    /// How many values were a group's first, how many replaced another, and how many steps were compared.
    firsts: usize,
    replacements: usize,
    comparisons: usize,
    /// The least generation in the last release.
    generation: u32,
    timed: bool,
    moves_in_time: bool,
    window: Interval,
    charge: Charge<'a>,
}

/// The groups of one member, by their numbers.
struct Groups<'a> {
    selection: &'a Selection,
    numbers: KeyTable,
    keys: Vec<Vec<Code>>,
    /// Without time, the best value that each has been offered, and the last that has been released.
    best: Vec<(Code, Code)>,
    /// With time, what has been released.
    steps: Vec<Steps>,
}

struct Offer {
    value: Value,
    code: Code,
    group: Group,
    cause: Code,
    /// About how many releases it took to get to it, counting only those that led to it.
    generation: u32,
    span: Interval,
    is_greatest: bool,
}

/// The better offer is the greater.
impl Ord for Offer {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let is_small = (self.code | other.code) < Dictionary::FIRST_ENTRY || self.code == other.code;
        let order = if is_small { self.code.cmp(&other.code) } else { self.value.cmp(&other.value) };
        if self.is_greatest { order } else { order.reverse() }
    }
}

impl PartialOrd for Offer {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

impl Eq for Offer {}

impl<'a> Groups<'a> {
    fn key(&self, number: u32) -> impl Iterator<Item = Code> {
        self.keys.iter().map(move |column| column[number as usize])
    }

    fn preference<'v>(&self, values: &'v Dictionary) -> Preference<'v> {
        Preference { is_greatest: self.selection.function == Aggregation::Max, values }
    }

    fn bytes(&self) -> usize {
        let each = self.keys.len() * size_of::<Code>() + size_of::<(Code, Code)>();
        self.numbers.bytes() + self.numbers.len() * each + self.steps.capacity() * size_of::<Steps>()
    }
}

impl<'a> Best<'a> {
    pub fn new(recursion: &Recursion<'a>, context: &Context<'a>, window: Interval) -> Self {
        let groups = |member: &&'a Member| {
            let (selection, numbers) = (member.selection.as_deref()?, KeyTable::new(context.env.tuning));
            Some(Groups { selection, numbers, keys: Vec::new(), best: Vec::new(), steps: Vec::new() })
        };
        let members = Vec::from_iter(recursion.members.iter().map(groups));
        let has_cause = |member: &&Member| {
            let causes = member.selection.iter().flat_map(|own| member.rules.iter().map(|rule| rule.head[own.keys]));
            causes.into_iter().any(|cause| cause.var().is_some())
        };
        Self {
            is_greatest: members.iter().flatten().all(|own| own.selection.function == Aggregation::Max),
            members,
            held: BinaryHeap::new(),
            causes: recursion.members.iter().any(has_cause).then(Causes::new),
            release_size: 1,
            firsts: 0,
            replacements: 0,
            comparisons: 0,
            generation: 0,
            timed: recursion.timed,
            moves_in_time: recursion.moves_in_time,
            window,
            charge: context.env.guard.no_charge(),
        }
    }

    pub fn offer(&mut self, context: &Context, member: usize, rows: &Rows) -> Result<()> {
        let Some(groups) = &mut self.members[member] else { return Ok(()) };
        let (keys, values) = (groups.selection.keys, context.values());
        let numbers = groups.numbers.insert_copying(&borrowed(&rows.columns[..keys]), rows.len, &mut groups.keys);
        match self.timed {
            true => groups.steps.resize_with(groups.numbers.len(), Steps::new),
            false => groups.best.resize(groups.numbers.len(), (NONE, NONE)),
        }
        let (preference, place) = (groups.preference(&values), &groups.selection.place);
        for (row, (number, &code)) in numbers.into_iter().zip(&rows.columns[keys + 1]).enumerate() {
            let span = rows.span(row).intersect(self.window);
            let may_improve = match groups.best.get_mut(number as usize) {
                _ if code == Dictionary::NULL || span.is_empty() => false,
                Some((best, _)) => {
                    let is_better =
                        *best == NONE || preference.prefers(code, *best).map_err(|error| error.at(place))?;
                    *best = if is_better { code } else { *best };
                    is_better
                }
                None => groups.steps[number as usize].may_improve(code, span, preference),
            };
            if may_improve {
                let (value, group, cause) = (values.value(code), (member as u32, number), rows.columns[keys][row]);
                let (generation, is_greatest) = (self.generation + 1, self.is_greatest);
                self.held.push(Offer { value, code, group, cause, generation, span, is_greatest });
            }
        }
        context.env.guard.check(rows.len)?;
        self.update_charge()
    }

    /// Returns the generation of what it has released.
    pub fn release(&mut self, context: &Context, deltas: &mut Vec<(usize, Chunk)>) -> Result<usize> {
        let arity = |own: &Option<Groups>| own.as_ref().map_or(0, |groups| groups.selection.keys + 2);
        let mut released = Vec::from_iter(self.members.iter().map(|own| Rows::new(arity(own), self.timed)));
        let (values, mut improvement) = (context.values(), Improvement::default());
        let (mut count, mut last, mut generation) = (0, NONE, u32::MAX);
        while self.held.peek().is_some_and(|next| count < self.release_size || next.code == last)
            && let Some(offer) = self.held.pop()
        {
            let (rows, before) = (&mut released[offer.group.0 as usize], count);
            count += self.accept(context, &offer, &values, &mut improvement, rows)?;
            if count > before {
                (last, generation) = (offer.code, generation.min(offer.generation));
            }
            if self.held.len().is_multiple_of(1024) {
                context.env.guard.check(0)?;
            }
        }
        if let Some((groups, span)) = self.causes.as_mut().and_then(Causes::cycle) {
            return Err(self.endless(&groups, span, last, &values));
        }
        drop(values);
        context.spend(count)?;
        for (member, rows) in released.into_iter().enumerate().filter(|(_, rows)| rows.len > 0) {
            // One value often comes by several ways, each for a part of the time.
            let may_touch = self.timed && self.causes.is_none() && rows.len > 1;
            deltas.push((member, if may_touch { normalize_all(&[rows], context.env)? } else { rows }.into()));
        }
        self.generation = if count > 0 { generation } else { self.generation };
        self.resize_release(context);
        self.update_charge().map(|()| self.generation as usize)
    }

    /// Adds to `rows` what is still new of an offer, and returns how many rows that is.
    fn accept(
        &mut self,
        context: &Context,
        offer: &Offer,
        values: &Dictionary,
        improvement: &mut Improvement,
        rows: &mut Rows,
    ) -> Result<usize> {
        let &Offer { code, group: group @ (member, number), cause, span, .. } = offer;
        let Some(groups) = &mut self.members[member as usize] else { return Ok(0) };
        let (preference, place) = (groups.preference(values), &groups.selection.place);
        let last;
        let (spans, replaced) = match groups.best.get_mut(number as usize) {
            Some((best, _)) if *best != code => return Ok(0),
            Some((_, released)) => {
                last = Some(std::mem::replace(released, code)).filter(|&old| old != NONE);
                (&[Interval::ALWAYS][..], last.as_slice())
            }
            None => {
                let steps = &mut groups.steps[number as usize];
                steps.improve((code, span), preference, context.env.tuning, improvement).map_err(|e| e.at(place))?;
                if self.moves_in_time && steps.improvements.min(offer.generation) > context.max_growth {
                    return Err(unbounded("one group keeps getting new values").at(place));
                }
                self.comparisons += improvement.compared;
                (&improvement.spans[..], &improvement.replaced[..])
            }
        };
        if groups.selection.appends {
            replaced.iter().try_for_each(|&old| refuse_prefix(groups.selection, &values.value(old), &offer.value))?;
        }
        *if replaced.is_empty() { &mut self.firsts } else { &mut self.replacements } += spans.len();
        for &span in spans {
            let own = self.causes.as_mut().map_or(0, |causes| causes.accept(group, cause, span));
            rows.push(groups.key(number).chain([own, code]), span);
        }
        Ok(spans.len())
    }

    fn resize_release(&mut self, context: &Context) {
        let waste = self.replacements + self.comparisons / COMPARISONS_A_REPLACEMENT;
        self.release_size = match self.release_size {
            usize::MAX => usize::MAX,
            _ if self.replacements > MOST_REPLACEMENTS * self.firsts => {
                context.env.tuning.note("best first given up");
                usize::MAX
            }
            _ if self.members.iter().flatten().any(|groups| groups.selection.appends) => 1,
            size if 2 * waste <= self.firsts => (2 * size).min(self.held.len() / SHARE).max(1),
            size => size.div_ceil(2),
        };
    }

    /// The tuples of a member.
    pub fn finish(&mut self, member: usize) -> Rows {
        let Some(mut groups) = self.members[member].take() else { return Rows::default() };
        let mut rows = Rows::new(groups.selection.keys + 2, self.timed);
        for (&(code, _), number) in groups.best.iter().zip(0..).filter(|(best, _)| best.1 != NONE) {
            rows.push(groups.key(number).chain([0, code]), Interval::ALWAYS);
        }
        for (steps, number) in std::mem::take(&mut groups.steps).into_iter().zip(0..) {
            steps.into_runs().into_iter().for_each(|(code, span)| rows.push(groups.key(number).chain([0, code]), span));
        }
        rows
    }

    fn update_charge(&mut self) -> Result<()> {
        let steps = if self.timed { (self.firsts + self.replacements) * STEP_BYTES } else { 0 };
        let groups: usize = self.members.iter().flatten().map(Groups::bytes).sum();
        let held = self.held.capacity() * size_of::<Offer>();
        self.charge.set(held + groups + steps + self.causes.as_ref().map_or(0, Causes::bytes))
    }

    #[cold]
    fn endless(&self, cycle: &[Group], span: Interval, last: Code, values: &Dictionary) -> Error {
        let of = |&(member, number): &Group| Some((self.members[member as usize].as_ref()?, number));
        let cycle = Vec::from_iter(cycle.iter().filter_map(of));
        let Selection { name, function, place, .. } = cycle[0].0.selection;
        let (extreme, sign) =
            if *function == Aggregation::Max { ("greatest", "positive") } else { ("least", "negative") };
        let groups = Vec::from_iter(cycle.iter().map(|(groups, number)| groups.key(*number).collect()));
        let is_list = matches!(values.value(last), Value::List(_));
        let ties = if is_list { ", or of one that costs nothing and wins the tie," } else { "" };
        let message = format!(
            "`{name}` has no {extreme} value, since each turn of a {sign} cycle{ties} improves it: {}; correct the data, \
             or leave out one of these steps",
            spell_cycle(&groups, span, values)
        );
        Error::new(ErrorCode::Unbounded, message).at(place)
    }
}
