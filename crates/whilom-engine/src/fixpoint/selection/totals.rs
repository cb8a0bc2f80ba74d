//! Recursive `sum` and `count`: holds the members of each group until all that it depends on has been released.

use std::collections::BTreeMap;

use whilom_core::{Charge, Code, Dictionary, Error, ErrorCode, Interval, Result, Rows};
use whilom_plan::{Member, Selection, Term};

use super::levels::{Cycle, Edge, Levels};
use super::spell_cycle;
use crate::context::Context;
use crate::data::key_table::KeyTable;
use crate::data::relation::Relation;
use crate::data::sort::normalize_all;
use crate::data::tuples::Chunk;
use crate::data::{NONE, borrowed};
use crate::exec;
use crate::fixpoint::recursion::Recursion;

/// About what the rows of one level take beyond their codes.
const LEVEL_BYTES: usize = 512;

pub(crate) struct Totals<'a> {
    members: Vec<&'a Member>,
    /// The number of each group that is in an edge. Any other has level 0.
    numbers: KeyTable,
    levels: Levels,
    /// The offers by level and member.
    held: BTreeMap<(u32, usize), Rows>,
    /// For each member.
    released: Vec<Rows>,
    /// The size of the rows of those two.
    bytes: usize,
    timed: bool,
    window: Interval,
    charge: Charge<'a>,
}

impl<'a> Totals<'a> {
    /// Fails if the `edges` have a cycle at some instant of `window`.
    pub fn new(recursion: &Recursion<'a>, edges: &Relation, context: &Context<'a>, window: Interval) -> Result<Self> {
        let (mut numbers, mut groups, mut all) = (KeyTable::new(context.env.tuning), Vec::new(), Vec::new());
        let mut charge = context.env.guard.charge(edges.len * size_of::<Edge>())?;
        for rows in edges.any_rows()?.0 {
            let (readers, read) = rows.columns.split_at(rows.columns.len() / 2);
            let [readers, read] =
                [readers, read].map(|own| numbers.insert_copying(&borrowed(own), rows.len, &mut groups));
            let edge = |row: usize| Edge { ends: [readers[row], read[row]], span: rows.span(row) };
            all.extend((0..rows.len).map(edge).filter(|edge| edge.span.overlaps(window)));
        }
        let members = recursion.members.clone();
        let levels = Levels::new(context, numbers.len(), &all, window)?
            .map_err(|cycle| has_cycle(&members, &cycle, &groups, &context.values()))?;
        charge.set(numbers.bytes() + levels.bytes())?;
        let released = members.iter().map(|member| Rows::new(member.arity, recursion.timed)).collect();
        let (held, timed) = (BTreeMap::new(), recursion.timed);
        Ok(Self { members, numbers, levels, held, released, bytes: 0, timed, window, charge })
    }

    pub fn offer(&mut self, context: &Context, member: usize, rows: &Rows) -> Result<()> {
        let column = |term: &Term| match *term {
            Term::Constant(at) => vec![context.constants[at]; rows.len].into(),
            _ => std::borrow::Cow::from(&rows.columns[term.var().unwrap_or_default()][..]),
        };
        let groups = Vec::from_iter(self.members[member].node.iter().flat_map(|node| &node.terms).map(column));
        let mut placed = Vec::with_capacity(rows.len);
        for (row, number) in self.numbers.find_all(&borrowed(&groups), rows.len).into_iter().enumerate() {
            match (number, rows.span(row).intersect(self.window)) {
                (_, span) if span.is_empty() => {}
                (NONE, span) => placed.push((0, row as u32, span)),
                (_, span) => placed.extend(self.levels.of(number, span).map(|(level, span)| (level, row as u32, span))),
            }
        }
        placed.sort_by_key(|&(level, ..)| level);
        for run in placed.chunk_by(|a, b| a.0 == b.0) {
            let mut own = rows.select(&Vec::from_iter(run.iter().map(|&(_, row, _)| row)));
            own.spans = self.timed.then(|| run.iter().map(|&(.., span)| span).collect());
            self.bytes += own.bytes();
            self.held.entry((run[0].0, member)).and_modify(|held| held.append(&own)).or_insert(own);
        }
        context.env.guard.check(rows.len)?;
        self.update_charge()
    }

    /// Releases the totals of the lowest level that has any.
    pub fn release(&mut self, context: &Context, deltas: &mut Vec<(usize, Chunk)>) -> Result<()> {
        let lowest = self.held.keys().next().map(|&(level, _)| level);
        while let Some(entry) = self.held.first_entry().filter(|entry| Some(entry.key().0) == lowest) {
            let ((_, member), offers) = entry.remove_entry();
            let Some(selection) = &self.members[member].selection else { continue };
            self.bytes -= offers.bytes();
            let totals = exec::totals(context, selection, &normalize_all(&[offers], context.env)?)?;
            self.bytes += totals.bytes();
            self.released[member].append(&totals);
            deltas.push((member, totals.into()));
        }
        self.update_charge()
    }

    pub fn finish(&mut self, context: &Context, member: usize) -> Result<Rows> {
        let rows = std::mem::take(&mut self.released[member]);
        if self.timed { normalize_all(&[rows], context.env) } else { Ok(rows) }
    }

    fn update_charge(&mut self) -> Result<()> {
        self.charge.set(self.numbers.bytes() + self.levels.bytes() + self.bytes + self.held.len() * LEVEL_BYTES)
    }
}

/// `groups` has the columns of the groups, by their numbers.
#[cold]
fn has_cycle(members: &[&Member], Cycle(nodes, span): &Cycle, groups: &[Vec<Code>], values: &Dictionary) -> Error {
    let Some(Selection { name, place, .. }) = members.iter().find_map(|member| member.selection.as_deref()) else {
        unreachable!("only a selection has totals")
    };
    let group = |&node: &u32| {
        let mut codes = Vec::from_iter(groups.iter().map(|column| column[node as usize]));
        while codes.len() > 1 && codes.pop_if(|code| *code == Dictionary::NULL).is_some() {}
        codes
    };
    let message = format!(
        "`{name}` has no total, since a group would count towards itself through a cycle: {}; correct the data, or \
         leave out one of these steps",
        spell_cycle(&Vec::from_iter(nodes.iter().map(group)), *span, values)
    );
    Error::new(ErrorCode::Unbounded, message).at(place)
}
