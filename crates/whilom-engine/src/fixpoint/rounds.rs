//! The one fixpoint loop.

use std::sync::Arc;

use smallvec::SmallVec;
use whilom_core::{Charge, Result, Rows};
use whilom_plan::RelationRef;

use super::outside_in::{OutsideIn, is_widening};
use super::recursion::{Recursion, recursive_joins};
use super::scope::{MemberState, Scope};
use super::selection::Selector;
use super::spanning::Spanning;
use super::variant::Variant;
use super::watch::Watch;
use crate::context::Context;
use crate::data::growing::GrowingRelation;
use crate::data::tuple_set::TupleSet;
use crate::data::tuples::{Chunk, Tuples};
use crate::planner::Catalog;
use crate::profile::Origin;
use crate::trace::Ranks;
use crate::tuning::Tuning;

/// A recursive group, evaluated semi-naively.
///
/// The rules that do not read the group give its *base* rows, which are the first delta. Each round joins the last
/// delta with everything else, and keeps what is new as the next. For `path` over the edges 1→2→3→4, the deltas are
/// `{12, 23, 34}`, `{13, 24}` and `{14}`. The fourth is empty, and ends the recursion.
pub(super) struct Rounds<'a> {
    /// For each member, its tuples so far.
    sets: Vec<TupleSet<'a>>,
    /// For each member, the variants that start from its delta, each with the member that it concludes.
    readers: Vec<Vec<(usize, Variant<'a, 'a>)>>,
    /// What this round has yet to read, last first. Each chunk is beside its member.
    delta: Vec<(usize, Chunk)>,
    /// What the next round will read.
    next: Vec<(usize, Chunk)>,
    /// The size of those two.
    bytes: usize,
    charge: Charge<'a>,
    round: usize,
    /// How many rounds have begun, counting those before it last came to rest.
    begun: usize,
    ranks: Option<Ranks<'a>>,
    watch: Option<Watch<'a>>,
    forests: Vec<Spanning<'a>>,
    order: Option<OutsideIn>,
    selector: Option<Box<Selector<'a>>>,
}

impl<'a> Rounds<'a> {
    pub fn new(recursion: &Recursion<'a>, scope: &mut Scope<'_, 'a>, base: &[Vec<Arc<Rows>>]) -> Result<Self> {
        let sets: Vec<_> = (0..base.len()).map(|at| recursion.open(scope, at)).collect();
        let mut readers: Vec<Vec<_>> = base.iter().map(|_| Vec::new()).collect();
        for &(head, rule) in &recursion.rules {
            for (literal, input, _) in recursive_joins(rule, recursion.group) {
                readers[input].push((head, Variant::new(rule, Origin::Delta(literal))));
            }
        }
        let (charge, ranks) = (scope.context.env.guard.no_charge(), scope.context.tracer.follow(&recursion.members));
        let (watch, forests) = (Watch::new(&recursion.rules, scope), Spanning::all(&recursion.members, scope));
        let is_pointwise = |set: &TupleSet| set.options.max_growth.is_none() && !set.options.maximal_intervals;
        let selector = Selector::new(recursion, scope)?;
        let may_hold = ranks.is_none() && selector.is_none() && sets.iter().all(is_pointwise);
        let order = OutsideIn::new(base, scope.tuning()).filter(|_| may_hold);
        let (delta, next, bytes, round, begun) = Default::default();
        let mut rounds =
            Self { sets, readers, delta, next, bytes, charge, round, begun, ranks, watch, forests, order, selector };
        for (at, chunks) in base.iter().enumerate() {
            match rounds.selector.as_mut().filter(|_| recursion.members[at].selection.is_some()) {
                Some(selector) => chunks.iter().try_for_each(|rows| selector.offer(scope.context, at, rows))?,
                None => rounds.add(scope.context, at, chunks)?,
            }
        }
        Ok(rounds)
    }

    /// The tuples of each member that follow from `base`, with no pause.
    pub fn solve(recursion: &Recursion<'a>, scope: &mut Scope<'_, 'a>, base: &[Vec<Arc<Rows>>]) -> Result<Vec<Tuples>> {
        let mut rounds = Self::new(recursion, scope, base)?;
        rounds.advance(recursion, scope, usize::MAX)?;
        rounds.finish(recursion, scope)
    }

    /// Adds base rows to a member.
    pub fn add(&mut self, context: &Context, member: usize, chunks: &[Arc<Rows>]) -> Result<()> {
        context.spend(chunks.iter().map(|rows| rows.len).sum())?;
        for rows in self.sets[member].insert_all(chunks)? {
            self.bytes += rows.bytes();
            self.next.push((member, rows.into()));
        }
        self.charge.set(self.bytes)
    }

    /// Runs until nothing is new, and says whether that is so; or until the call's work reaches `until`. A round runs
    /// every rule once for each of its recursive atoms that has a delta.
    pub fn advance(&mut self, recursion: &Recursion<'a>, scope: &mut Scope<'_, 'a>, until: usize) -> Result<bool> {
        let (context, tuning) = (scope.context, scope.tuning());
        while !self.delta.is_empty() || self.begin_round(recursion, scope)? {
            if context.work.done() >= until {
                return Ok(false);
            }
            let slice_rows = tuning.slice_rows.max(context.env.guard.held() / tuning.bytes_per_slice_row);
            let (member, slice) = self.take_slice(slice_rows);
            let rows: SmallVec<[&Rows; 4]> = slice.iter().map(|rows| &**rows).collect();
            for (head, variant) in &mut self.readers[member] {
                if self.begun == 1 && variant.is_redundant_at_first(recursion.group) {
                    continue;
                }
                if let Some(selector) = self.selector.as_mut().filter(|_| recursion.members[*head].selection.is_some())
                {
                    let offers = variant.round(scope, &rows, None)?;
                    offers.into_iter().try_for_each(|chunk| selector.offer(context, *head, &chunk.rows()))?;
                    continue;
                }
                self.sets[*head].options.round =
                    self.round.saturating_sub(self.order.as_ref().map_or(0, |order| order.released_in)) as u32;
                for chunk in variant.round(scope, &rows, Some(&mut self.sets[*head]))? {
                    self.bytes += chunk.bytes();
                    self.next.push((*head, chunk));
                }
                self.charge.set(self.bytes)?;
            }
        }
        self.round = 0;
        Ok(true)
    }

    /// Whether it has time, and needs nothing that only rounds with time can give.
    pub fn may_be_swept(&self) -> bool {
        self.order.is_some() && self.watch.is_none() && self.forests.is_empty()
    }

    /// Whether many tuples have been derived again for a wider interval.
    pub fn is_widening(&self, tuning: &Tuning) -> bool {
        self.order.as_ref().is_some_and(|order| order.is_holding) || is_widening(&self.sets, tuning)
    }

    /// The tuples of each member.
    pub fn finish(self, recursion: &Recursion, scope: &mut Scope<'_, 'a>) -> Result<Vec<Tuples>> {
        self.ranks.map(|ranks| scope.context.tracer.finish(ranks)).transpose()?;
        drop(self.readers);
        recursion.group.members.iter().for_each(|&member| scope.members[member] = MemberState::Waiting);
        let mut selector = self.selector;
        let tuples = |(at, set): (usize, TupleSet)| match &mut selector {
            Some(selector) if recursion.members[at].selection.is_some() => {
                Ok(vec![Arc::new(selector.finish(scope.context, at)?)].into())
            }
            _ => Ok(set.into_tuples()),
        };
        self.sets.into_iter().enumerate().map(tuples).collect()
    }

    /// Adds what the last round found to its members, and makes it the delta. Returns whether there is any.
    fn begin_round(&mut self, recursion: &Recursion, scope: &mut Scope) -> Result<bool> {
        loop {
            if let Some(order) = &mut self.order {
                order.round(self.round, &mut self.sets, &mut self.next, scope.tuning())?;
            }
            self.forests.iter_mut().try_for_each(|forest| forest.thin(&mut self.next))?;
            // Thinning may empty the delta while rows are still held. No row may be thinned twice.
            let is_holding = self.order.as_ref().is_some_and(|order| order.is_holding);
            if !is_holding || self.next.iter().any(|(_, chunk)| chunk.len() > 0) {
                break;
            }
        }
        if let Some(selector) = self.selector.as_mut().filter(|_| self.next.iter().all(|(_, chunk)| chunk.len() == 0)) {
            self.round = selector.release(scope.context, &mut self.next)?;
        }
        self.ranks.iter_mut().try_for_each(|ranks| ranks.round(&mut self.next))?;
        std::mem::swap(&mut self.delta, &mut self.next);
        self.delta.retain(|(_, chunk)| chunk.len() > 0);
        self.delta.sort_by_key(|&(at, _)| at);
        for (at, rows) in &self.delta {
            if let MemberState::Growing(growing) = &mut scope.members[recursion.group.members[*at]] {
                growing.add(rows)?;
            }
        }
        self.delta.reverse();
        let may_improve =
            |(at, set): &(usize, &mut TupleSet)| set.options.arity > 2 && recursion.members[*at].selection.is_none();
        for (at, set) in self.sets.iter_mut().enumerate().filter(may_improve) {
            if set.improve_layout(scope.rows(RelationRef::Member(recursion.group.members[at])))? {
                recursion.layouts[at].get_or_init(|| set.options);
                let concluding = self.readers.iter_mut().flatten().filter(|(head, _)| *head == at);
                concluding.for_each(|(_, variant)| variant.forget_stages());
            }
        }
        self.bytes = self.delta.iter().map(|(_, chunk)| chunk.bytes()).sum();
        self.charge.set(self.bytes)?;
        if self.delta.is_empty() {
            return Ok(false);
        }
        let rows: usize = self.delta.iter().map(|(_, chunk)| chunk.len()).sum();
        if scope.demand.is_some() && rows >= scope.tuning().catch_up_together_from {
            let growing = scope.members.iter_mut().filter_map(|member| match member {
                MemberState::Growing(growing) => Some(&mut **growing),
                _ => None,
            });
            GrowingRelation::catch_up_together(growing, scope.context.env)?;
        }
        (self.round, self.begun) = (self.round + 1, self.begun + 1);
        recursion.check_invention(scope, self.round)?;
        self.watch.iter_mut().try_for_each(|watch| watch.round(scope)).map(|()| true)
    }

    /// Takes about `most` rows of one member from the delta, so that few are unpacked at once.
    fn take_slice(&mut self, most: usize) -> (usize, SmallVec<[Arc<Rows>; 4]>) {
        let (member, mut slice, mut rows) = (self.delta[self.delta.len() - 1].0, SmallVec::new(), 0);
        while let Some((_, chunk)) = self.delta.pop_if(|(own, _)| *own == member && rows < most) {
            rows += if let Chunk::Packed(packed) = &chunk { packed.len } else { 0 };
            self.bytes -= chunk.bytes();
            slice.push(chunk.rows());
        }
        (member, slice)
    }
}
