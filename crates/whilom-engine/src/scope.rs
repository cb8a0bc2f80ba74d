//! What the rules of one task can read: its members so far, and the plan's relations.

use std::sync::Arc;

use whilom_core::{Charge, Result, Rows};
use whilom_plan::{RelationId, Target};

use crate::context::Context;
use crate::data::growing::{Constants, GrowingIndex};
use crate::data::index::{Index, Shape};
use crate::data::relation::Relation;
use crate::data::tuples::Chunk;
use crate::loader::Loader;

/// Chunks smaller than this are joined up, so that a long recursion does not leave one for each round.
const SMALL_CHUNK: usize = 1 << 16;

pub(crate) struct Scope<'s, 'a, 'l> {
    pub context: &'s Context<'a>,
    /// Absent on a worker thread, for which all that its rules read was loaded first.
    pub loader: Option<&'s mut Loader<'a, 'l>>,
    pub members: Vec<MemberState<'a>>,
    /// The columns that the task has keys for.
    pub key_columns: &'s [usize],
}

pub(crate) enum MemberState<'a> {
    Waiting,
    Growing(Box<Growing<'a>>),
    Done(Arc<Relation<'a>>),
}

/// A member of the recursion that is running.
pub(crate) struct Growing<'a> {
    pub timed: bool,
    /// How many rows all deltas have had.
    pub len: usize,
    /// Every delta so far, unless nothing will read them again.
    pub history: Option<Vec<Chunk>>,
    pub history_bytes: usize,
    pub indexes: Vec<GrowingIndex>,
    pub charge: Charge<'a>,
}

impl Growing<'_> {
    pub fn add(&mut self, delta: &Chunk) -> Result<()> {
        self.len += delta.len();
        let Some(history) = &mut self.history else { return Ok(()) };
        match (history.last_mut(), delta) {
            (Some(Chunk::Flat(last)), Chunk::Flat(delta)) if last.len + delta.len <= SMALL_CHUNK => last.append(delta),
            _ => history.push(delta.clone()),
        }
        self.history_bytes += delta.bytes();
        self.settle()
    }

    fn settle(&mut self) -> Result<()> {
        self.charge.set(self.history_bytes + self.indexes.iter().map(GrowingIndex::bytes).sum::<usize>())
    }
}

/// How a step reaches the rows that it joins.
#[derive(Clone)]
pub(crate) enum Read {
    Fixed(Arc<Index>),
    /// A member, and a position among its indexes.
    Growing(usize, usize),
    /// A relation that is not loaded: each run of the stage first asks for its keys.
    Fetched(RelationId, Shape),
}

impl<'a> Scope<'_, 'a, '_> {
    /// The relation, if all of it is at hand.
    pub fn finished(&self, target: Target) -> Option<&Arc<Relation<'a>>> {
        match target {
            Target::Relation(id) => self.context.loaded[id].get(),
            Target::Member(member) => {
                if let MemberState::Done(done) = &self.members[member] {
                    Some(done)
                } else {
                    None
                }
            }
        }
    }

    pub fn growing(&self, target: Target) -> Option<&Growing<'a>> {
        let Target::Member(member) = target else { return None };
        if let MemberState::Growing(growing) = &self.members[member] { Some(growing) } else { None }
    }

    /// The relation's id, if reading it would mean going to the source or deriving it.
    pub fn unloaded(&self, target: Target) -> Option<RelationId> {
        let Target::Relation(id) = target else { return None };
        self.context.loaded[id].get().is_none().then_some(id)
    }

    /// About how many rows a target has, and whether they may have intervals.
    pub fn size_and_timing(&self, target: Target) -> (usize, bool) {
        match (self.finished(target), self.growing(target), target) {
            (Some(relation), ..) => (relation.len, relation.timed),
            (_, Some(growing), _) => (growing.len, growing.timed),
            (.., Target::Relation(id)) => (self.context.estimates[id].rows, self.context.estimates[id].timed),
            (.., Target::Member(_)) => (0, false),
        }
    }

    pub fn load(&mut self, target: Target) -> Result<Arc<Relation<'a>>> {
        match (self.finished(target).cloned(), &mut self.loader, target) {
            (Some(relation), ..) => Ok(relation),
            (None, Some(loader), Target::Relation(id)) => loader.load(self.context, id),
            _ => unreachable!("a growing member is read through its indexes, and a worker's inputs are loaded"),
        }
    }

    /// Loads the target if that is cheaper than asking it for `keys` keys. Returns whether it is at hand.
    pub fn load_for(&mut self, target: Target, keys: usize) -> Result<bool> {
        match (self.unloaded(target), &mut self.loader) {
            (Some(id), Some(loader)) if loader.prefers_load(self.context, id, keys) => {
                loader.load(self.context, id).map(|_| true)
            }
            (unloaded, _) => Ok(unloaded.is_none()),
        }
    }

    /// An index with at least the groups of `keys`, which are normalized.
    pub fn fetch(&mut self, id: RelationId, shape: &Shape, keys: Rows) -> Result<Arc<Index>> {
        match &mut self.loader {
            Some(loader) => loader.fetch(self.context, id, shape, keys),
            None => self.load(Target::Relation(id))?.index(shape),
        }
    }

    /// Only a growing member takes `constants`: it then indexes just the rows that have them.
    pub fn read(&mut self, target: Target, mut shape: Shape, constants: Constants) -> Result<Read> {
        if let Some(id) = self.unloaded(target) {
            return Ok(Read::Fetched(id, shape));
        }
        if let Target::Member(member) = target
            && let MemberState::Growing(growing) = &mut self.members[member]
        {
            shape.timed &= growing.timed;
            let known = growing.indexes.iter().position(|index| index.shape == shape && index.constants == constants);
            let at = known.unwrap_or_else(|| {
                growing.indexes.push(GrowingIndex::new(shape, constants));
                growing.indexes.len() - 1
            });
            return self.refresh(&Read::Growing(member, at)).map(|()| Read::Growing(member, at));
        }
        self.load(target)?.index(&shape).map(Read::Fixed)
    }

    /// Brings a growing index up to the last round. One that no stage reads again costs nothing more.
    pub fn refresh(&mut self, read: &Read) -> Result<()> {
        let &Read::Growing(member, at) = read else { return Ok(()) };
        let MemberState::Growing(growing) = &mut self.members[member] else { return Ok(()) };
        growing.indexes[at].catch_up(
            growing.history.as_deref().unwrap_or_default(),
            growing.len,
            self.context.guard,
        )?;
        growing.settle()
    }
}
