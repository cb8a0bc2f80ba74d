//! Pushes batches of bindings through the steps of a stage.

mod compute;
mod conclude;
mod intersect;
mod lookup;
mod output;
mod probe;
mod threads;

use std::borrow::Cow;

use smallvec::SmallVec;
use whilom_core::{Code, Guard, Interval, Result, Rows};
use whilom_plan::Rule;

pub(crate) use lookup::Lookup;
use output::Keeping;
pub(crate) use output::Yield;
pub(crate) use threads::run_stage;

use crate::context::Context;
use crate::data::seen::{Admission, Shard, shard_of};
use crate::data::sort::normalize;
use crate::data::{BATCH, gather, positions};
use crate::order::{Action, Operand, Stage};

/// How much work passes between two looks at the deadline.
const CHECK_EVERY: usize = 1 << 16;

/// What the threads that run one stage share.
#[derive(Clone, Copy)]
pub(crate) struct Shared<'p, 'a> {
    pub context: &'p Context<'a>,
    pub rule: &'p Rule,
    pub stage: &'p Stage,
    /// For each step, what its probes read.
    pub lookups: &'p [Vec<Lookup<'p>>],
    /// The instants that matter. A row with no interval holds at all of them.
    pub window: Interval,
    /// How the input's intervals are taken.
    pub entry: Entry,
    /// About how many rows pass through it for each that enters.
    pub fan_out: f64,
    /// Whether its rows will wait long before they are read.
    pub packs: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    AsTheyAre,
    Clipped,
    Dropped,
}

/// Shards that the output must be new to.
struct Filter<'p, 'a> {
    pub rules: Admission,
    pub shards: &'p mut [Shard<'a>],
    /// Where it is only one of several: which, and of how many.
    pub owned: Option<(usize, usize)>,
}

struct Pipeline<'p, 'a> {
    shared: Shared<'p, 'a>,
    filter: Option<Filter<'p, 'a>>,
    /// The step and the input column at which to drop the rows of other threads' shards.
    ownership: Option<(usize, usize)>,
    /// The chunk being filled.
    rows: Rows,
    out: Yield<'a>,
    unchecked_work: usize,
    /// For each step that intersects, a bitmap to mark a set in.
    marks: Vec<intersect::Marks>,
}

/// Rows that a step yields, each made from a row of its input.
struct Matches {
    parents: Vec<u32>,
    added: Vec<Vec<Code>>,
    /// Absent where each row keeps its parent's interval.
    spans: Option<Vec<Interval>>,
}

impl<'p, 'a> Pipeline<'p, 'a> {
    pub fn new(shared: Shared<'p, 'a>, filter: Option<Filter<'p, 'a>>) -> Self {
        let Shared { context, stage, .. } = shared;
        let owned = filter.as_ref().filter(|filter| filter.owned.is_some());
        let ownership = owned.and_then(|filter| stage.origins[filter.rules.shard_column()?]);
        let keeping = match stage.repeats && filter.is_none() {
            true => Keeping::Compacted,
            false if shared.packs => Keeping::Packed,
            false => Keeping::AsItIs,
        };
        let tallied = if context.settings.profile { stage.steps.len() + 1 } else { 0 };
        let (rows, out) = (Rows::new(stage.output.len(), false), Yield::new(keeping, tallied, context.guard));
        Self { shared, filter, ownership, rows, out, unchecked_work: 0, marks: Vec::new() }
    }

    /// Runs the stage on some of `rows`.
    pub fn feed(&mut self, rows: &Rows, range: std::ops::Range<usize>) -> Result<()> {
        for start in range.clone().step_by(BATCH) {
            let part = start..range.end.min(start + BATCH);
            let mut batch = if part.len() == rows.len { Cow::Borrowed(rows) } else { Cow::Owned(rows.slice(part)) };
            match self.shared.entry {
                Entry::Dropped if batch.spans.is_some() => batch.to_mut().spans = None,
                Entry::Clipped if batch.spans.is_some() => {
                    batch = Cow::Owned(map_spans(&batch, |span| span.intersect(self.shared.window)))
                }
                _ => {}
            }
            self.push(0, &batch)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Yield<'a>> {
        self.out.add(self.rows)?;
        if let Some(Filter { rules, shards, .. }) = self.filter.filter(|filter| filter.rules.timed) {
            for shard in shards {
                self.out.add(shard.take_gains(&rules).map_err(|error| error.at(&self.shared.rule.place))?)?;
            }
        }
        self.shared.context.spend(self.unchecked_work)?;
        Ok(self.out)
    }

    /// Runs step `at` and all after it.
    fn push(&mut self, at: usize, batch: &Rows) -> Result<()> {
        let owned;
        let batch = match (self.ownership, self.filter.as_ref().and_then(|filter| filter.owned)) {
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
        let elapsed = &self.shared.context.guard.elapsed;
        let began = elapsed();
        self.step(at, batch)?;
        self.out.tally[at].0 += batch.len as u64;
        self.out.tally[at].1 += elapsed().saturating_sub(began);
        Ok(())
    }

    fn step(&mut self, at: usize, batch: &Rows) -> Result<()> {
        let Some(step) = self.shared.stage.steps.get(at) else { return self.conclude(batch) };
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
        let (keep, parents) = (&self.shared.stage.steps[at].keep, &matches.parents);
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
        if matches.parents.len() >= BATCH { self.emit(at, batch, matches) } else { Ok(()) }
    }

    #[inline]
    fn spend(&mut self, work: usize) -> Result<()> {
        self.unchecked_work += work;
        match self.unchecked_work {
            CHECK_EVERY.. => self.shared.context.spend(std::mem::take(&mut self.unchecked_work)),
            _ => Ok(()),
        }
    }

    #[inline]
    fn span(&self, batch: &Rows, row: usize) -> Interval {
        batch.spans.as_ref().map_or(self.shared.window, |spans| spans[row])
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

/// The distinct values of `keys` in `input`, sorted.
pub(crate) fn distinct_keys(input: &[&Rows], keys: &[Operand], guard: &Guard) -> Result<Rows> {
    let keys_of = |rows: &&Rows| Rows {
        len: rows.len,
        columns: keys.iter().map(|&key| column(rows, key).into_owned()).collect(),
        spans: None,
    };
    match input {
        [only] if only.len == 1 => Ok(keys_of(only)),
        _ => normalize(&Vec::from_iter(input.iter().map(keys_of)), &Vec::from_iter(0..keys.len()), false, guard),
    }
}

/// Calls `work` with the operands' columns.
fn with_columns<T>(batch: &Rows, operands: &[Operand], work: impl FnOnce(&[&[Code]]) -> T) -> T {
    let columns: SmallVec<[_; 4]> = operands.iter().map(|&operand| column(batch, operand)).collect();
    work(&columns.iter().map(|column| &column[..]).collect::<SmallVec<[_; 4]>>())
}

/// The rows with their intervals changed, less those that are left with none.
pub(crate) fn map_spans(rows: &Rows, change: impl Fn(Interval) -> Interval) -> Rows {
    let mut changed = rows.select(&positions(rows.len, |row| !change(rows.span(row)).is_empty()));
    changed.spans_mut().iter_mut().for_each(|span| *span = change(*span));
    changed
}
