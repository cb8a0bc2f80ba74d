//! The end of a pipeline: collects its rows, or those of them that are new.

use whilom_core::{Result, Rows};
use whilom_plan::Role;

use super::{Pipeline, Yield, map_spans, with_columns};
use crate::data::code_set::Set;
use crate::data::sort::normalize;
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
        let rows = &mut self.out.rows;
        with_columns(batch, &stage.output, |tuple| match &mut self.filter {
            Some(filter) => {
                filter.rules.admit(filter.shards, tuple, spans, batch.len, rows).map_err(|error| error.at(&rule.place))
            }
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
        if self.filter.is_none() && stage.repeats && rows.len >= self.compact_at {
            *rows = normalize(&[&*rows], &Vec::from_iter(0..stage.output.len()), true, self.shared.context.guard)?;
            self.compact_at = self.compact_at.max(3 * rows.len);
        }
        self.out.charge.set(rows.bytes())
    }

    /// Whether step `at` is the last, and only supplies the column that the filter keeps in sets.
    pub(super) fn takes_sets(&self, at: usize) -> bool {
        let stage = self.shared.stage;
        let fits = |filter: &super::Filter| !filter.rules.timed && filter.rules.set_column == stage.set_column;
        at + 1 == stage.steps.len() && stage.set_column.is_some() && self.filter.as_ref().is_some_and(fits)
    }

    /// Does the last step and the end at once: for each row, one union of sets.
    pub(super) fn conclude_sets(&mut self, at: usize, batch: &Rows, sets: &[Set]) -> Result<()> {
        let (stage, context) = (self.shared.stage, self.shared.context);
        let before_step = |operand: &Operand| match *operand {
            Operand::Column(column) => {
                stage.steps[at].keep.get(column).map_or(Operand::Code(0), |&c| Operand::Column(c))
            }
            code @ Operand::Code(_) => code,
        };
        let operands: Operands = stage.output.iter().map(before_step).collect();
        let (Some(filter), Yield { rows, charge, tally, .. }) = (&mut self.filter, &mut self.out) else {
            return Ok(());
        };
        if let Some((entered, _)) = tally.last_mut() {
            *entered += sets.iter().map(|set| set.len() as u64).sum::<u64>();
        }
        let mut spent = |work, rows: &Rows| charge.set(rows.bytes()).and_then(|()| context.spend(work));
        with_columns(batch, &operands, |tuple| filter.rules.admit_sets(filter.shards, tuple, sets, rows, &mut spent))
    }
}
