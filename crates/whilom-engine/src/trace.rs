//! Keeps the rows that a traced plan derives on the way to its goal, each with its rank.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use whilom_core::{Charge, Code, Guard, Result, Rows};
use whilom_plan::{Member, Plan, RelationId, Trace};

use crate::data::relation::Relation;
use crate::data::tuples::Chunk;

/// The rows reported so far, by relation. Each has its rank as one more column.
struct Report<'a> {
    rows: BTreeMap<RelationId, Vec<Rows>>,
    bytes: usize,
    charge: Charge<'a>,
}

impl<'a> Report<'a> {
    fn new(guard: &'a Guard) -> Self {
        Self { rows: BTreeMap::new(), bytes: 0, charge: guard.no_charge() }
    }

    fn add(&mut self, relation: RelationId, rows: &Rows, rank: Code) -> Result<()> {
        let chunks = self.rows.entry(relation).or_insert_with(|| vec![Rows::new(rows.columns.len() + 1, false)]);
        let all = &mut chunks[0];
        let before = all.bytes();
        all.append(rows);
        // A small integer is its own code.
        all.columns[rows.columns.len()].resize(all.len, rank);
        self.bytes += all.bytes() - before;
        self.charge.set(self.bytes)
    }
}

/// What all threads of an evaluation report to. Unless the plan is traced, it stays empty.
pub(crate) struct Tracer<'a> {
    plan: &'a Plan,
    guard: &'a Guard,
    report: Mutex<Report<'a>>,
}

impl<'a> Tracer<'a> {
    pub fn new(plan: &'a Plan, guard: &'a Guard) -> Self {
        Self { plan, guard, report: Mutex::new(Report::new(guard)) }
    }

    /// Reports rows of relation `id` that no recursion derived, at rank 0.
    pub fn report(&self, id: Option<RelationId>, relation: &Relation) -> Result<()> {
        let Some(id) = id.filter(|&id| self.plan.relations[id].trace == Trace::Report) else { return Ok(()) };
        let mut report = self.report.lock().unwrap_or_else(PoisonError::into_inner);
        relation.rows()?.iter().try_for_each(|rows| report.add(id, rows, 0))
    }

    /// Starts to follow one run of a recursion, if any of its members is traced.
    pub fn follow(&self, members: &[&Member]) -> Option<Ranks<'a>> {
        let traced = |member: &&Member| {
            member.relation.map(|id| (id, self.plan.relations[id].trace)).filter(|&(_, trace)| trace != Trace::Off)
        };
        members.iter().find_map(traced)?;
        let members = members.iter().map(traced).collect();
        Some(Ranks { members, rank: 0, waiting: Vec::new(), report: Report::new(self.guard) })
    }

    /// Adds a finished run to the report.
    pub fn finish(&self, ranks: Ranks) -> Result<()> {
        let mut all = self.report.lock().unwrap_or_else(PoisonError::into_inner);
        ranks.report.rows.into_iter().for_each(|(id, chunks)| all.rows.entry(id).or_default().extend(chunks));
        let bytes = all.bytes + ranks.report.bytes;
        drop(ranks.report.charge);
        all.bytes = bytes;
        all.charge.set(bytes)
    }

    /// All that was reported.
    pub fn take(&self) -> BTreeMap<RelationId, Vec<Rows>> {
        std::mem::take(&mut self.report.lock().unwrap_or_else(PoisonError::into_inner).rows)
    }
}

/// The ranks of one run of a recursion. A run that is given up reports nothing.
pub(crate) struct Ranks<'a> {
    members: Vec<Option<(RelationId, Trace)>>,
    rank: Code,
    /// The deltas that will begin the next rank.
    waiting: Vec<(usize, Chunk)>,
    report: Report<'a>,
}

impl Ranks<'_> {
    /// Notes a round's deltas, and leaves in their place those that the next round is to read.
    pub fn round(&mut self, deltas: &mut Vec<(usize, Chunk)>) -> Result<()> {
        deltas.retain(|(_, chunk)| chunk.len() > 0);
        for (member, chunk) in deltas.iter() {
            if let Some((id, Trace::Report)) = self.members[*member] {
                self.report.add(id, &chunk.rows(), self.rank)?;
            }
        }
        let waits = |(member, _): &mut (usize, Chunk)| matches!(self.members[*member], Some((_, Trace::Rank)));
        self.waiting.extend(deltas.extract_if(.., waits));
        if deltas.is_empty() {
            std::mem::swap(deltas, &mut self.waiting);
            self.rank += 1;
        }
        Ok(())
    }
}
