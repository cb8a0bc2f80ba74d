//! The end of a pipeline: collects its rows, or those of them that are new.

use whilom_core::{Result, Rows};
use whilom_plan::Role;

use super::{CHECK_EVERY, Filter, Lookup, Pipeline, map_spans, with_columns};
use crate::data::code_set::Set;
use crate::data::timed_set::Target;
use crate::order::{Operand, Operands};

impl Pipeline<'_, '_> {
    pub(super) fn conclude(&mut self, batch: &Rows) -> Result<()> {
        let (rule, stage) = (self.shared.rule, self.shared.stage);
        let is_head = stage.next.is_none();
        let shifted = rule
            .shift
            .filter(|_| is_head && batch.spans.is_some())
            .map(|shift| map_spans(batch, |span| shift.apply(span)));
        let batch = shifted.as_ref().unwrap_or(batch);
        let spans = batch.spans.as_deref().filter(|_| !is_head || rule.role == Role::Conclude);
        let rows = &mut self.rows;
        with_columns(batch, &stage.output, |tuple| match &mut self.filter {
            Some(filter) => filter.rules.admit(filter.shards, tuple, spans, batch.len, rows),
            None => {
                rows.columns.iter_mut().zip(tuple).for_each(|(own, more)| own.extend_from_slice(more));
                match (spans, &mut rows.spans) {
                    (Some(spans), _) => rows.spans_mut().extend_from_slice(spans),
                    (None, own) => debug_assert!(own.is_none(), "all batches of a run have intervals, or none has"),
                }
                rows.len += batch.len;
                Ok(())
            }
        })?;
        self.out.settle(&mut self.rows)
    }

    /// Whether step `at` is the last, and only supplies the column that the filter keeps in sets.
    pub(super) fn takes_sets(&self, at: usize) -> bool {
        let stage = self.shared.stage;
        let fits = |Filter { rules, shards, owned }: &Filter| {
            let is_one_shard = shards.len() == 1 && owned.is_none();
            (rules.timed, rules.set_column) == (stage.timed, stage.set_column)
                && (is_one_shard || rules.shard_column() != rules.set_column)
        };
        at + 1 == stage.steps.len() && stage.set_column.is_some() && self.filter.as_ref().is_some_and(fits)
    }

    /// Does the last step and the end at once: for each row, one union of sets.
    pub(super) fn conclude_sets(&mut self, at: usize, batch: &Rows, sets: &[Set]) -> Result<()> {
        let (operands, context) = (self.output_before(at), self.shared.context);
        let Self { filter: Some(filter), rows, out, .. } = self else { return Ok(()) };
        if let Some((entered, _)) = out.tally.last_mut() {
            *entered += sets.iter().map(|set| set.len() as u64).sum::<u64>();
        }
        let mut spent = |work, rows: &mut Rows| out.settle(rows).and_then(|()| context.spend(work));
        with_columns(batch, &operands, |tuple| filter.rules.admit_sets(filter.shards, tuple, sets, rows, &mut spent))
    }

    /// The same with time: each row of the join goes straight to the validity of its tuple.
    pub(super) fn conclude_timed_sets(
        &mut self,
        at: usize,
        batch: &Rows,
        lookup: &Lookup,
        groups: &[u32],
    ) -> Result<()> {
        let (operands, context, window) = (self.output_before(at), self.shared.context, self.shared.window);
        let Some(Filter { rules, shards, .. }) = &mut self.filter else { return Ok(()) };
        let (mut work, mut unchecked) = (0, 0);
        let mut supply = |row: usize, target: &mut Target| {
            let rows = lookup.supply(groups[row], batch.spans.as_ref().map_or(window, |spans| spans[row]), target);
            (work, unchecked) = (work + rows, unchecked + rows);
            if unchecked < CHECK_EVERY { Ok(()) } else { context.spend(std::mem::take(&mut unchecked)) }
        };
        let rows = Vec::from_iter(0..batch.len as u32);
        with_columns(batch, &operands, |tuple| rules.admit_timed_sets(shards, tuple, &rows, &mut supply))?;
        self.out.tally.last_mut().into_iter().for_each(|(entered, _)| *entered += work as u64);
        self.spend(unchecked)
    }

    /// Where the input of the last step has each column of the output, but for the one that the step adds.
    fn output_before(&self, at: usize) -> Operands {
        let stage = self.shared.stage;
        let before_step = |operand: &Operand| match *operand {
            Operand::Column(column) => {
                stage.steps[at].keep.get(column).map_or(Operand::Code(0), |&c| Operand::Column(c))
            }
            code @ Operand::Code(_) => code,
        };
        stage.output.iter().map(before_step).collect()
    }
}
