//! An aggregate whose groups are those that have members, for all of them or for some values of their keys.

use std::sync::Arc;

use whilom_core::{Result, Rows};
use whilom_plan::RelationId;

use super::Loader;
use crate::data::index::{Index, IndexSpec};
use crate::data::sort::{normalize, sorted};
use crate::demand::{Demand, Request};
use crate::exec;

impl Loader<'_, '_> {
    /// All of the aggregate `id`.
    #[inline(never)]
    pub(super) fn all_groups(&mut self, id: RelationId, input: RelationId) -> Result<Rows> {
        if self.context.plan.relations[id].arity == 1 {
            return self.fold_or_aggregate(id, input, Rows::unit());
        }
        let members = self.load(input)?.any_rows()?.0;
        self.aggregate_members(id, input, members)
    }

    /// At least the rows of an aggregate that a request asks for; or `None` if that would cost as much as all.
    #[inline(never)]
    pub(super) fn some_groups(&mut self, request: &Request, input: RelationId) -> Result<Option<Rows>> {
        let (context, id, asked) = (self.context, request.id, &request.index.keys);
        let width = context.plan.relations[id].arity - 1;
        let given = asked.partition_point(|&column| column < width);
        let keys = normalize(&[&request.keys], &Vec::from_iter(0..given), true, context.env)?;
        if given == width {
            return self.fold_or_aggregate(id, input, keys).map(Some);
        } else if given == 0 || context.loaded[input].get().is_some() {
            return Ok(None);
        }
        let (columns, all) = (&asked[..given], 0..context.plan.relations[input].arity);
        let index = &IndexSpec::new(columns.iter().copied(), all.filter(|column| !columns.contains(column)));
        let found = self.rows_for(&Request { id: input, index, keys })?;
        found.map(|found| self.aggregate_members(id, input, found.rows)).transpose()
    }

    fn aggregate_members(&self, id: RelationId, input: RelationId, members: Vec<Arc<Rows>>) -> Result<Rows> {
        let (context, env) = (self.context, self.context.env);
        let [width, arity] = [context.plan.relations[id].arity - 1, context.plan.relations[input].arity];
        if members.is_empty() {
            return Ok(Rows::new(width + 1, false));
        }
        let members = sorted(&members, &Vec::from_iter(0..arity), true, env)?;
        let keys = normalize(&[&*members], &Vec::from_iter(0..width), false, env)?;
        let index = Index::new(members, width, env.tuning);
        let _held = env.guard.charge(keys.bytes() + index.bytes())?;
        exec::aggregate(context, id, &keys, &index)
    }
}
