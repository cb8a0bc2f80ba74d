//! What the rules of one task can read: its members so far, and the plan's relations.

use std::sync::Arc;

use whilom_core::{Code, Result, Rows};
use whilom_plan::{Definition, RelationId, RelationRef, Term};

use crate::context::Context;
use crate::data::growing::GrowingRelation;
use crate::data::index::Index;
use crate::data::lookup::Lookup;
use crate::data::relation::Relation;
use crate::demand::Demand;
use crate::planner::Catalog;
use crate::stage::Probe;
use crate::tuning::Tuning;

/// One run of a task. It is the planner's [`Catalog`], and finds the index for each probe of a stage.
pub(super) struct Scope<'s, 'a> {
    pub context: &'s Context<'a>,
    /// Absent in one partition of a recursion, for which all that the rules read was loaded first.
    pub demand: Option<&'s mut dyn Demand<'a>>,
    pub members: Vec<MemberState<'a>>,
    /// The columns that the task has keys for.
    pub key_columns: &'s [usize],
}

pub(super) enum MemberState<'a> {
    Waiting,
    Growing(Box<GrowingRelation<'a>>),
    Done(Arc<Relation<'a>>),
}

impl MemberState<'_> {
    /// The rows that it has got since the last call, if it is growing.
    pub fn take_news(&mut self) -> Vec<Arc<Rows>> {
        if let Self::Growing(growing) = self { growing.take_news() } else { Vec::new() }
    }
}

impl<'a> From<Option<Arc<Relation<'a>>>> for MemberState<'a> {
    fn from(finished: Option<Arc<Relation<'a>>>) -> Self {
        finished.map_or(Self::Waiting, Self::Done)
    }
}

/// Where a probe's index is.
pub(super) enum Access {
    Fixed(Arc<Index>),
    /// A member, and a position among its indexes.
    Growing(usize, usize),
    /// Each run of the stage first requests it, for that run's keys.
    Requested(RelationId),
}

impl<'a> Scope<'_, 'a> {
    /// The relation, if all of it is at hand.
    pub fn finished(&self, relation: RelationRef) -> Option<&Arc<Relation<'a>>> {
        match relation {
            RelationRef::Plan(id) => self.context.loaded[id].get(),
            RelationRef::Member(member) if let MemberState::Done(done) = &self.members[member] => Some(done),
            RelationRef::Member(_) => None,
        }
    }

    /// Each member that is finished, for the scope of another thread.
    pub fn finished_members(&self) -> Vec<Option<Arc<Relation<'a>>>> {
        (0..self.members.len()).map(|member| self.finished(RelationRef::Member(member)).cloned()).collect()
    }

    fn growing(&self, relation: RelationRef) -> Option<&GrowingRelation<'a>> {
        if let MemberState::Growing(growing) = &self.members[relation.member()?] { Some(growing) } else { None }
    }

    pub fn demand(&mut self) -> &mut dyn Demand<'a> {
        self.demand.as_deref_mut().unwrap_or_else(|| unreachable!("a partition's inputs are loaded"))
    }

    pub fn load(&mut self, relation: RelationRef) -> Result<Arc<Relation<'a>>> {
        match (self.finished(relation).cloned(), relation) {
            (Some(finished), _) => Ok(finished),
            (None, RelationRef::Plan(id)) => self.demand().load(id),
            (None, RelationRef::Member(_)) => unreachable!("a growing member is read through its indexes"),
        }
    }

    /// Loads the relation if that is cheaper than asking it for `keys` keys. Returns whether it is at hand.
    pub fn load_for(&mut self, relation: RelationRef, keys: usize) -> Result<bool> {
        match self.unloaded(relation) {
            Some(id) if self.prefers_load(id, keys) => self.load(relation).map(|_| true),
            unloaded => Ok(unloaded.is_none()),
        }
    }

    /// Finds or makes the probe's index.
    pub fn access(&mut self, probe: &Probe) -> Result<Access> {
        match probe.relation {
            RelationRef::Plan(id) if probe.is_requested => Ok(Access::Requested(id)),
            RelationRef::Member(member) if let MemberState::Growing(growing) = &mut self.members[member] => {
                Ok(Access::Growing(member, growing.index(&probe.index)))
            }
            relation => self.load(relation)?.index(&probe.index).map(Access::Fixed),
        }
    }

    /// Brings a growing index up to the last round.
    #[inline(never)]
    pub fn catch_up(&mut self, access: &Access) -> Result<()> {
        match *access {
            Access::Growing(member, at) if let MemberState::Growing(growing) = &mut self.members[member] => {
                growing.catch_up(at)
            }
            _ => Ok(()),
        }
    }

    /// The index itself, unless it has to be requested.
    pub fn lookup<'p>(&'p self, access: &'p Access) -> Option<Lookup<'p>> {
        match *access {
            Access::Fixed(ref index) => Some(Lookup::Fixed(index)),
            Access::Growing(member, at) => {
                Some(Lookup::Growing(&self.growing(RelationRef::Member(member))?.indexes[at]))
            }
            Access::Requested(_) => None,
        }
    }
}

impl Catalog for Scope<'_, '_> {
    fn tuning(&self) -> &'static Tuning {
        self.context.env.tuning
    }

    fn constants(&self) -> &[Code] {
        &self.context.constants
    }

    fn integer(&self, term: Term) -> Option<f64> {
        self.context.integer(term)
    }

    fn unloaded(&self, relation: RelationRef) -> Option<RelationId> {
        relation.id().filter(|&id| self.context.loaded[id].get().is_none())
    }

    fn is_growing(&self, relation: RelationRef) -> bool {
        self.growing(relation).is_some()
    }

    fn rows(&self, relation: RelationRef) -> usize {
        let known = self.finished(relation).map(|own| own.len).or_else(|| Some(self.growing(relation)?.len));
        known.unwrap_or_else(|| self.context.estimate_of(relation).rows)
    }

    fn is_timed(&self, relation: RelationRef) -> bool {
        let known = self.finished(relation).map(|own| own.timed).or_else(|| Some(self.growing(relation)?.timed));
        known.unwrap_or_else(|| self.context.estimate_of(relation).timed)
    }

    fn distinct(&self, relation: RelationRef, column: usize) -> Option<f64> {
        // A source that must be given a column, as a search must its query, has counted the rows for one value of it.
        let is_needed = relation.id().map(|id| &self.context.plan.relations[id]).is_some_and(|own| {
            own.needs.contains(&column) && matches!(own.definition, whilom_plan::Definition::Stored(_))
        });
        if is_needed { Some(1.0) } else { self.finished(relation).map(|finished| finished.distinct(column)) }
    }

    fn fan_out(&mut self, probe: &Probe) -> Result<Option<f64>> {
        let access = self.access(probe)?;
        self.catch_up(&access)?;
        Ok(self.lookup(&access).map(Lookup::fan_out))
    }

    fn prefers_load(&self, id: RelationId, keys: usize) -> bool {
        self.demand.as_ref().is_some_and(|demand| demand.prefers_load(id, keys))
    }

    fn is_worth_counting(&self, id: RelationId) -> bool {
        let (Context { plan, settings, .. }, stored) = (self.context, self.context.estimates[id]);
        let is_large = stored.indexed && stored.rows >= self.tuning().count_keys_from;
        is_large && settings.demand && matches!(plan.relations[id].definition, Definition::Stored(_))
    }

    fn is_keyed_recursion(&self, id: RelationId, columns: &[usize]) -> bool {
        let Context { plan, settings, .. } = self.context;
        settings.demand
            && !columns.is_empty()
            && self.context.is_recursive(id)
            && !plan.for_keys(id, columns).is_empty()
    }
}
