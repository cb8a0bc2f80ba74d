//! The end of a pipeline: collects its rows, or those of them that are new.

use whilom_core::{Result, Rows};

use super::{Pipeline, column, with_columns};
use crate::data::code_set::Set;
use crate::data::lookup::Lookup;
use crate::data::map_spans;
use crate::data::timed_set::CandidateSink;
use crate::data::tuple_set::Writer;
use crate::stage::{Action, Operand, Operands};

impl Pipeline<'_, '_> {
    pub(super) fn conclude(&mut self, batch: &Rows) -> Result<()> {
        let stage = self.job.stage;
        let shifted =
            stage.shift.filter(|_| batch.spans.is_some()).map(|shift| map_spans(batch, |span| shift.apply(span)));
        let batch = shifted.as_ref().unwrap_or(batch);
        let spans = batch.spans.as_deref().filter(|_| !stage.drops_time);
        let rows = &mut self.rows;
        with_columns(batch, &stage.output, |tuple| match &mut self.writer {
            Some(writer) => writer.insert(tuple, spans, batch.len, rows),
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
        self.out.take_if_full(&mut self.rows)?;
        self.cut()
    }

    pub(super) fn cut(&mut self) -> Result<()> {
        self.job.order.map_or(Ok(()), |order| self.out.cut(order, self.job.context))
    }

    /// Whether step `at` is the last join, and only supplies the column that the writer keeps in sets.
    pub(super) fn takes_sets(&self, at: usize) -> bool {
        let stage = self.job.stage;
        let fits = |writer @ Writer { options, .. }: &Writer| {
            (options.timed, options.set_column) == (stage.timed, stage.set_column)
                && (writer.is_unsharded() || options.shard_column() != options.set_column)
        };
        let is_last = stage.steps[at + 1..].iter().all(|step| matches!(step.action, Action::Match(..)));
        is_last && stage.set_column.is_some() && self.writer.as_ref().is_some_and(fits)
    }

    /// Does the last join, any `!=` after it and the end at once: for each row, one union of sets.
    pub(super) fn conclude_sets(&mut self, at: usize, batch: &Rows, sets: &[Set]) -> Result<()> {
        let (operands, context) = (self.output_before(at), self.job.context);
        context.env.tuning.note("union of sets");
        let left_out = self.left_out(at).map(|operand| column(batch, operand)).unwrap_or_default();
        if !left_out.is_empty() {
            context.env.tuning.note("union less one code");
        }
        let Self { writer: Some(writer), rows, out, .. } = self else { return Ok(()) };
        if let Some([joined, tested @ ..]) = out.tally.get_mut(at + 1..) {
            let all: usize = sets.iter().map(|set| set.len()).sum();
            let dropped = sets.iter().zip(left_out.iter()).filter(|&(set, &code)| set.contains(code)).count();
            joined.0 += all as u64;
            tested.iter_mut().for_each(|(entered, _)| *entered += (all - dropped) as u64);
        }
        let mut report = |work, rows: &mut Rows| out.take_if_full(rows).and_then(|()| context.spend(work));
        with_columns(batch, &operands, |tuple| writer.insert_sets(tuple, (sets, &left_out), rows, &mut report))?;
        self.cut()
    }

    /// The same with time: each row of the join goes straight to the validity of its tuple.
    pub(super) fn conclude_timed_sets(
        &mut self,
        at: usize,
        batch: &Rows,
        lookup: Lookup,
        groups: &[u32],
    ) -> Result<()> {
        let (operands, context, window) = (self.output_before(at), self.job.context, self.job.window);
        context.env.tuning.note("union of timed sets");
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let (check_every, mut work, mut unchecked) = (self.check_every, 0, 0);
        let mut supply = |row: usize, sink: &mut CandidateSink| {
            let rows = lookup.supply(groups[row], batch.spans.as_ref().map_or(window, |spans| spans[row]), sink);
            (work, unchecked) = (work + rows, unchecked + rows);
            if unchecked < check_every { Ok(()) } else { context.spend(std::mem::take(&mut unchecked)) }
        };
        let rows = Vec::from_iter(0..batch.len as u32);
        with_columns(batch, &operands, |tuple| writer.insert_timed_sets(tuple, &rows, &mut supply))?;
        self.out.tally.last_mut().into_iter().for_each(|(entered, _)| *entered += work as u64);
        self.spend(unchecked)
    }

    /// Where the input of the last join has what a `!=` after it compares the added column with, if there is one.
    fn left_out(&self, at: usize) -> Option<Operand> {
        let Action::Match(left, right, _) = self.job.stage.steps.get(at + 1)?.action else { return None };
        self.before(at..at + 1, left).or(self.before(at..at + 1, right))
    }

    /// Where the input of some steps has an operand of their result, unless one of them adds it.
    fn before(&self, steps: std::ops::Range<usize>, operand: Operand) -> Option<Operand> {
        let Operand::Column(column) = operand else { return Some(operand) };
        let mut steps = self.job.stage.steps[steps].iter().rev();
        steps.try_fold(column, |column, step| step.keep.get(column).copied()).map(Operand::Column)
    }

    /// Where the input of the last join has each column of the output, but for the one that the join adds.
    fn output_before(&self, at: usize) -> Operands {
        let stage = self.job.stage;
        let before_step = |&operand: &Operand| self.before(at..stage.steps.len(), operand).unwrap_or(Operand::Code(0));
        stage.output.iter().map(before_step).collect()
    }
}
