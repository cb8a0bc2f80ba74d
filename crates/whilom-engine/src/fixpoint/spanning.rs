//! Thins the links of a symmetric and transitive relation that is part of a larger recursion.
//!
//! With `same(A, B) :- f(X, A), f(Y, B), same(X, Y)`, nearly every pair of a class becomes a link, and joining each pair
//! with each link is cubic. A spanning forest of the links has the same closure, and fewer links than nodes.

use whilom_core::{Charge, Interval, Result, Rows};
use whilom_plan::Member;

use super::scope::Scope;
use crate::data::forest::Forest;
use crate::data::key_table::KeyTable;
use crate::data::tuples::Chunk;
use crate::data::{Env, select};

/// The nodes that the links of one member have connected so far.
pub(super) struct Spanning<'a> {
    /// The member's position in its group.
    member: usize,
    /// The columns of each of a link's two nodes, with those that both share.
    nodes: [Vec<usize>; 2],
    numbers: KeyTable,
    forest: Forest,
    env: Env<'a>,
    charge: Charge<'a>,
}

impl<'a> Spanning<'a> {
    /// One for each member that has such links. A task for keys has none: it keeps a node's links apart by direction,
    /// and could drop the one of two that its walk needs.
    pub fn all(members: &[&Member], scope: &Scope<'_, 'a>) -> Vec<Self> {
        let (plan, env) = (scope.context.plan, scope.context.env);
        let of = |(at, member): (usize, &&Member)| {
            let ends = plan.relations[member.relation.filter(|_| scope.key_columns.is_empty())?].connects?;
            let nodes =
                ends.map(|end| (0..member.arity).filter(|column| !ends.contains(column)).chain([end]).collect());
            let (numbers, charge) = (KeyTable::new(env.tuning), env.guard.no_charge());
            Some(Self { member: at, nodes, numbers, forest: Forest::default(), env, charge })
        };
        members.iter().enumerate().filter_map(of).collect()
    }

    /// Takes from the member's deltas each link between two nodes that are always connected.
    pub fn thin(&mut self, deltas: &mut [(usize, Chunk)]) -> Result<()> {
        for (_, chunk) in deltas.iter_mut().filter(|(member, _)| *member == self.member) {
            let rows: &Rows = &chunk.rows();
            let [from, to] =
                self.nodes.each_ref().map(|node| self.numbers.insert_all(&select(rows, node), rows.len, drop));
            self.forest.grow(self.numbers.len());
            self.charge.set(self.numbers.bytes() + self.forest.bytes())?;
            self.env.guard.check(rows.len)?;
            let is_needed = |&row: &u32| match [from[row as usize], to[row as usize]] {
                [from, to] if from == to => true,
                ends if rows.span(row as usize) == Interval::ALWAYS => self.forest.unite(ends),
                [from, to] => self.forest.root(from) != self.forest.root(to),
            };
            let kept = Vec::from_iter((0..rows.len as u32).filter(is_needed));
            if kept.len() < rows.len {
                self.env.tuning.note("links thinned");
                *chunk = rows.select(&kept).into();
            }
        }
        Ok(())
    }
}
