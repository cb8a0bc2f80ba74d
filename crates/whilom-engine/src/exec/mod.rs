//! Runs one stage: pushes batches of bindings through its steps.

mod aggregate;
mod compute;
mod conclude;
mod fold;
mod intersect;
mod limit;
mod ordinals;
mod output;
mod probe;
mod ranked;
mod reduction;
mod search;
mod sorted;
mod threads;
mod totals;

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;
use whilom_core::{Code, Interval, Result, Rows};
use whilom_plan::Rule;

use crate::context::Context;
use crate::data::lookup::Lookup;
use crate::data::sort::normalize_all;
use crate::data::tuple_set::{Writer, shard_of};
use crate::data::{Env, batches, borrowed, gather, map_spans, positions};
use crate::order::Order;
use crate::stage::{Action, Operand, Stage};
pub(crate) use aggregate::aggregate;
pub(crate) use fold::{Branch, fold};
pub(crate) use limit::{Limit, limits, passes};
use output::{Output, Storage};
pub(crate) use reduction::{reduction, strong};
pub(crate) use sorted::SortedGroups;
pub(crate) use threads::run_stage;
pub(crate) use totals::totals;

/// One run of a stage: the stage, the indexes that it reads, and how to treat its input and output.
#[derive(Clone, Copy)]
pub(crate) struct Job<'p, 'a> {
    pub context: &'p Context<'a>,
    /// Only for the places that errors point at.
    pub rule: &'p Rule,
    pub stage: &'p Stage,
    /// For each step, what its probes read.
    pub lookups: &'p [Vec<Lookup<'p>>],
    /// The instants that matter. A row with no interval holds at all of them.
    pub window: Interval,
    pub input_time: InputTime,
    /// About how many rows pass through the stage for each that enters.
    pub fan_out: f64,
    /// Whether it runs in one partition of a recursion. It then starts no threads, and leaves its rows unpacked.
    pub is_in_partition: bool,
    /// If it yields the rows of a goal that keeps only its first few, their order.
    pub order: Option<&'p Order<'a>>,
}

/// What happens to the intervals of the rows that enter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputTime {
    Kept,
    /// They are clipped to the window.
    Clipped,
    Dropped,
}

/// One thread's share of a [`Job`].
///
/// Each step takes a batch, and pushes the rows that it makes to the next step whenever it has a batch of them. So a
/// join that makes a billion rows holds only a few thousand at once.
struct Pipeline<'p, 'a> {
    job: Job<'p, 'a>,
    /// If there is one, the stage inserts its rows here, and yields only those that were new.
    writer: Option<Writer<'p, 'a>>,
    /// The step and the input column at which to drop the rows of other threads' shards.
    ownership: Option<(usize, usize)>,
    /// The chunk being filled.
    rows: Rows,
    out: Output<'a>,
    unchecked_work: usize,
    /// For each step that intersects, a bitmap to mark a set in.
    marks: Vec<intersect::Marks>,
    /// Two thresholds that inner loops read.
    batch_rows: usize,
    check_every: usize,
}

/// Rows that a step yields, each made from a row of its input.
struct Matches {
    parents: Vec<u32>,
    added: Vec<Vec<Code>>,
    /// Absent where each row keeps its parent's interval.
    spans: Option<Vec<Interval>>,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    fn new(job: Job<'p, 'a>, writer: Option<Writer<'p, 'a>>) -> Self {
        let Job { context, stage, .. } = job;
        let owner = writer.as_ref().filter(|writer| writer.owned.is_some());
        let ownership = owner.and_then(|writer| stage.origins[writer.options.shard_column()?]);
        let storage = match stage.repeats && writer.is_none() {
            true => Storage::Compacted,
            false if stage.is_last && !job.is_in_partition && job.order.is_none() => Storage::Packed,
            false => Storage::Flat,
        };
        let tallied = if context.settings.profile { stage.steps.len() + 1 } else { 0 };
        let (rows, out) = (Rows::new(stage.output.len(), false), Output::new(storage, tallied, context.env));
        let (batch_rows, check_every) = (context.env.tuning.batch_rows, context.env.tuning.check_every);
        Self { job, writer, ownership, rows, out, unchecked_work: 0, marks: Vec::new(), batch_rows, check_every }
    }

    /// Runs the stage on some ranges of rows.
    fn run<'r>(mut self, input: impl IntoIterator<Item = (&'r Rows, Range<usize>)>) -> Result<Output<'a>> {
        for (rows, range) in input {
            for part in batches(range, self.batch_rows) {
                let mut batch = if part.len() == rows.len { Cow::Borrowed(rows) } else { Cow::Owned(rows.slice(part)) };
                match self.job.input_time {
                    InputTime::Dropped if batch.spans.is_some() => batch.to_mut().spans = None,
                    InputTime::Clipped if batch.spans.is_some() => {
                        batch = Cow::Owned(map_spans(&batch, |span| span.intersect(self.job.window)))
                    }
                    _ => {}
                }
                self.push(0, &batch)?;
            }
        }
        self.out.add(std::mem::take(&mut self.rows))?;
        self.cut()?;
        if let Some(mut writer) = self.writer.filter(|writer| writer.options.timed) {
            for delta in writer.take_timed_delta() {
                self.out.add(delta.map_err(|error| error.at(&self.job.rule.place))?)?;
            }
        }
        self.job.context.spend(self.unchecked_work)?;
        Ok(self.out)
    }

    /// Runs step `at` and all after it.
    fn push(&mut self, at: usize, batch: &Rows) -> Result<()> {
        let owned;
        let batch = match (self.ownership, self.writer.as_ref().and_then(|writer| writer.owned)) {
            (Some((step, column)), Some((shard, shards))) if step == at => {
                owned =
                    batch.select(&positions(batch.len, |row| shard_of(batch.columns[column][row], shards) == shard));
                &owned
            }
            _ => batch,
        };
        if batch.len == 0 {
            return Ok(());
        }
        self.spend(batch.len)?;
        if self.out.tally.is_empty() {
            return self.step(at, batch);
        }
        let elapsed = &self.job.context.env.guard.elapsed;
        let began = elapsed();
        self.step(at, batch)?;
        self.out.tally[at].0 += batch.len as u64;
        self.out.tally[at].1 += elapsed().saturating_sub(began);
        Ok(())
    }

    fn step(&mut self, at: usize, batch: &Rows) -> Result<()> {
        let Some(step) = self.job.stage.steps.get(at) else { return self.conclude(batch) };
        match &step.action {
            Action::Join(probe, when) => self.join(at, batch, probe, *when),
            Action::Intersect(probes) => self.intersect(at, batch, probes),
            Action::Subtract(probe) => self.subtract(at, batch, probe),
            Action::Compute(purpose, calculations) => self.compute(at, batch, *purpose, calculations),
            &Action::Match(left, right, equal) => {
                let (left, right) = (column(batch, left), column(batch, right));
                self.keep(at, batch, positions(batch.len, |row| (left[row] == right[row]) == equal))
            }
        }
    }

    /// Hands on these rows of step `at`'s input.
    fn keep(&mut self, at: usize, batch: &Rows, parents: Vec<u32>) -> Result<()> {
        self.emit(at, batch, &mut Matches { parents, added: Vec::new(), spans: None })
    }

    /// Hands on what step `at` has matched, and leaves `matches` empty for more.
    fn emit(&mut self, at: usize, batch: &Rows, matches: &mut Matches) -> Result<()> {
        let (keep, parents) = (&self.job.stage.steps[at].keep, &matches.parents);
        let kept = keep.iter().map(|&column| gather(&batch.columns[column], parents).collect());
        let columns = kept.chain(matches.added.iter_mut().map(std::mem::take)).collect();
        let spans = match &mut matches.spans {
            Some(spans) => Some(std::mem::take(spans)),
            None => batch.spans.as_ref().map(|spans| gather(spans, parents).collect()),
        };
        let mut rows = Rows { len: parents.len(), columns, spans };
        self.push(at + 1, &rows)?;
        // The buffers go back to be filled again.
        matches.parents.clear();
        for (own, used) in matches.added.iter_mut().zip(rows.columns.drain(keep.len()..)) {
            *own = used;
            own.clear();
        }
        if let (Some(own), Some(used)) = (&mut matches.spans, rows.spans) {
            *own = used;
            own.clear();
        }
        Ok(())
    }

    #[inline]
    fn emit_if_full(&mut self, at: usize, batch: &Rows, matches: &mut Matches) -> Result<()> {
        if matches.parents.len() >= self.batch_rows { self.emit(at, batch, matches) } else { Ok(()) }
    }

    #[inline]
    fn spend(&mut self, work: usize) -> Result<()> {
        self.unchecked_work += work;
        if self.unchecked_work < self.check_every {
            Ok(())
        } else {
            self.job.context.spend(std::mem::take(&mut self.unchecked_work))
        }
    }

    #[inline]
    fn span(&self, batch: &Rows, row: usize) -> Interval {
        batch.spans.as_ref().map_or(self.job.window, |spans| spans[row])
    }
}

impl Matches {
    fn new(width: usize, timed: bool, room: usize) -> Self {
        let added = (0..width).map(|_| Vec::with_capacity(room)).collect();
        Self { parents: Vec::with_capacity(room), added, spans: timed.then(|| Vec::with_capacity(room)) }
    }

    #[inline]
    fn push(&mut self, parent: usize, span: Interval) {
        self.parents.push(parent as u32);
        if let Some(spans) = &mut self.spans {
            spans.push(span);
        }
    }
}

/// An operand's code in each row.
fn column(batch: &Rows, operand: Operand) -> Cow<'_, [Code]> {
    match operand {
        Operand::Column(column) => Cow::Borrowed(&batch.columns[column]),
        Operand::Code(code) => Cow::Owned(vec![code; batch.len]),
    }
}

/// The distinct values of `keys` in `input`, sorted. If it `keeps_time`, each has the instants of its rows.
pub(crate) fn distinct_keys(input: &[&Rows], keys: &[Operand], keeps_time: bool, env: Env) -> Result<Rows> {
    let keys_of = |rows: &&Rows| Rows {
        len: rows.len,
        columns: keys.iter().map(|&key| column(rows, key).into_owned()).collect(),
        spans: rows.spans.as_ref().filter(|_| keeps_time).cloned(),
    };
    match input {
        [only] if only.len == 1 => Ok(keys_of(only)),
        _ => normalize_all(&Vec::from_iter(input.iter().map(keys_of)), env),
    }
}

/// Calls `work` with the operands' columns.
fn with_columns<T>(batch: &Rows, operands: &[Operand], work: impl FnOnce(&[&[Code]]) -> T) -> T {
    let columns: SmallVec<[_; 4]> = operands.iter().map(|&operand| column(batch, operand)).collect();
    work(&borrowed(&columns))
}
