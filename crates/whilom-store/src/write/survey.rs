//! Holding new facts against a relation's live statements, before anything is written.
//!
//! `keyed.rs` and `unkeyed.rs` have the rules. One assert and a bulk load both go through them.

use std::collections::BTreeMap;

use whilom_core::{Error, ErrorCode, Interval, Result, Time, Validity};

use super::Writer;
use crate::layout::{Version, intervals};
use crate::table::Finder;

/// What is to become of one live statement.
#[derive(Default)]
pub struct Revision {
    pub lost: Validity,
    pub gained: Validity,
    /// Whether a fact with its own values gave it an end.
    pub is_closed: bool,
}

impl Revision {
    pub fn applied_to(&self, valid: &Validity) -> Validity {
        valid.subtract(&self.lost).union(&self.gained)
    }
}

/// By the statement's id.
pub type Revisions = BTreeMap<u64, Revision>;

/// The revisions that some facts call for so far.
pub struct Survey<'a, 'g> {
    pub writer: &'a Writer<'g>,
    pub place: usize,
    /// It binds the key's columns, if there is a key.
    pub finder: Finder<'a>,
    pub revisions: Revisions,
}

impl<'a, 'g> Survey<'a, 'g> {
    pub fn new(writer: &'a Writer<'g>, place: usize) -> Self {
        let table = writer.relations[place].schema.table();
        let finder = Finder::new(writer.lookup(), table, table.key.unwrap_or_default(), writer.head.tx);
        Self { writer, place, finder, revisions: Revisions::new() }
    }

    /// Whether an earlier transaction made a statement. Facts that arrive together are not news of each other.
    pub fn is_earlier(&self, id: u64) -> bool {
        id <= self.writer.before.last_statement()
    }

    /// Gives a statement an end.
    pub fn close(&mut self, id: u64, end: Time) {
        let revision = self.revisions.entry(id).or_default();
        revision.lost.insert(Interval::new(end, Time::INF));
        revision.is_closed = true;
    }

    /// Gives a statement instants that it lacks.
    pub fn extend(&mut self, id: u64, gained: &Validity) {
        gained.intervals().iter().for_each(|&span| _ = self.revisions.entry(id).or_default().gained.insert(span));
    }

    /// Refuses a fact with no end that would outlast what a statement is known to end at.
    pub fn refuse_revival<T>(&self, id: u64, end: Time) -> Result<T> {
        let relation = &self.writer.relations[self.place].schema.relation;
        let (statement, end) = (self.writer.cite(relation, &self.writer.live(id)?)?, end.short());
        let sequel = if relation.key.is_some() { " with no next value" } else { "" };
        let message = format!(
            "this fact has no end, but {statement} is known to end at {end}{sequel}; \
             give it `to {end}` if that end stands, or `to inf` if it goes on"
        );
        Err(Error::new(ErrorCode::Ambiguous, message))
    }
}

/// The first instant after all of a validity.
pub fn end_of(valid: &Validity) -> Time {
    intervals::hull(valid.intervals()).to
}

impl Writer<'_> {
    /// The version of a statement that an index has shown to be live.
    pub(super) fn live(&self, id: u64) -> Result<Version> {
        self.lookup().versions(0).indexed(id, self.head.tx)
    }

    /// Revises some statements of one relation.
    pub(super) fn apply_revisions(&mut self, place: usize, revisions: &Revisions) -> Result<()> {
        for (&id, revision) in revisions {
            let old = self.live(id)?;
            let (tuple, valid) = (old.tuple.clone(), revision.applied_to(&old.valid));
            self.supersede(place, old, tuple, valid)?;
        }
        Ok(())
    }
}
