//! From rows that were each believed for a period, to statements that are each live for one.
//!
//! The two differ where rows repeat, and under a key, where a row with no end stops at whichever start is believed to
//! come next.

use std::collections::{BTreeMap, BTreeSet};

use whilom_core::{Guard, Interval, Result, Time, Validity};

use crate::Relation;
use crate::codes::check_guard;
use crate::table::Finder;
use crate::write::bulk::Batch;

/// One version of a statement to be.
#[derive(Clone, Copy)]
pub(super) struct Planned {
    /// A row with its tuple.
    pub row: usize,
    pub copy: u32,
    pub span: Interval,
    /// When it is live, in transaction time.
    pub period: Interval,
}

/// A row that comes or goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    time: Time,
    comes: bool,
    row: usize,
}

/// What is believed of one key at some instant.
#[derive(Default)]
struct Believed {
    /// The rows, by start.
    rows: BTreeSet<(Time, usize)>,
    /// The positions of their statements, by start. No two overlap.
    statements: BTreeMap<Time, usize>,
}

pub(super) struct Planner<'a> {
    batch: &'a Batch<'a>,
    relation: &'a Relation,
    periods: &'a [Interval],
    guard: &'a Guard,
    steps: usize,
    pub planned: Vec<Planned>,
    /// How many rows came while an equal one of their file was believed.
    pub repeats: usize,
}

impl<'a> Planner<'a> {
    pub fn new(batch: &'a Batch<'a>, relation: &'a Relation, periods: &'a [Interval], guard: &'a Guard) -> Self {
        Self { batch, relation, periods, guard, steps: 0, planned: Vec::new(), repeats: 0 }
    }

    fn events(&self, rows: impl Iterator<Item = usize>) -> Vec<Event> {
        let ends = |row: usize| {
            let Interval { from, to } = self.periods[row];
            let events = [Event { time: from, comes: true, row }, Event { time: to, comes: false, row }];
            events.into_iter().filter(move |event| from < to && event.time != Time::INF)
        };
        let mut events = Vec::from_iter(rows.flat_map(ends));
        events.sort_unstable();
        events
    }

    fn step(&mut self) -> Result<()> {
        self.steps += 1;
        check_guard(self.guard, self.steps)
    }

    /// Plans a statement that is live from `time` on, and returns its position.
    fn open(&mut self, row: usize, copy: u32, span: Interval, time: Time) -> usize {
        self.planned.push(Planned { row, copy, span, period: Interval::new(time, Time::INF) });
        self.planned.len() - 1
    }

    /// Each set of equal rows has, at each instant, the copies that an import of its believed rows would make.
    pub fn unkeyed(&mut self) -> Result<()> {
        let (batch, mut spans, mut copies, mut counts) = (self.batch, Vec::new(), Vec::<usize>::new(), BTreeMap::new());
        for (_, rows) in batch.tuples.cells.groups(&batch.tuples.cells.order()) {
            batch.sort_spans(rows, &mut spans);
            for equal in spans.chunk_by(|a, b| a.0 == b.0) {
                for events in self.events(equal.iter().map(|own| own.1)).chunk_by(|a, b| a.time == b.time) {
                    for &Event { comes, row, .. } in events {
                        let count: &mut usize = counts.entry(batch.file(row)).or_default();
                        self.repeats += usize::from(comes && *count > 0);
                        *count = if comes { *count + 1 } else { *count - 1 };
                    }
                    let wanted = batch.kept(counts.values().copied().max().unwrap_or(0));
                    for ended in copies.drain(wanted.min(copies.len())..) {
                        self.planned[ended].period.to = events[0].time;
                    }
                    for copy in copies.len()..wanted {
                        copies.push(self.open(equal[0].1, copy as u32, equal[0].0, events[0].time));
                    }
                    self.step()?;
                }
                copies.clear();
                counts.clear();
            }
        }
        Ok(())
    }

    /// The same under a key. `earlier` finds the statements that the relation has already, at whose starts open rows stop too.
    pub fn keyed(&mut self, columns: &[usize], mut earlier: Option<Finder>) -> Result<()> {
        let keys = self.batch.keys(columns);
        for (key, rows) in keys.groups(&keys.order()) {
            let mut believed = Believed::default();
            let mut next_start = |from| earlier.as_mut().map_or(Ok(None), |finder| finder.next_start(key, from));
            for events in self.events(rows.iter().copied()).chunk_by(|a, b| a.time == b.time) {
                let unsettled: Validity = events.iter().map(|event| self.reach(&believed, event.row)).collect();
                for &Event { comes, row, .. } in events {
                    let entry = (self.batch.rows.span(row).from, row);
                    _ = if comes { believed.rows.insert(entry) } else { believed.rows.remove(&entry) };
                }
                for &stretch in unsettled.intervals() {
                    self.settle(&mut believed, stretch, events[0].time, &mut next_start)?;
                }
            }
        }
        Ok(())
    }

    /// The stretch of valid time in which a row that comes or goes can change statements: from the start of the one
    /// before it, whose end may move, to the start of the first that it cannot touch.
    fn reach(&self, believed: &Believed, row: usize) -> Interval {
        let Interval { from, to } = self.batch.rows.span(row);
        let to = if self.batch.is_open(row) { Time(from.0 + 1) } else { to };
        let (before, after) = (believed.statements.range(..from).next_back(), believed.statements.range(to..).next());
        Interval::new(before.map_or(from, |own| *own.0), after.map_or(Time::INF, |own| *own.0))
    }

    /// Makes the statements within a stretch those of the rows that are believed from `time` on.
    fn settle(
        &mut self,
        believed: &mut Believed,
        stretch: Interval,
        time: Time,
        earlier: &mut impl FnMut(Time) -> Result<Option<Time>>,
    ) -> Result<()> {
        let (batch, rows) = (self.batch, believed.rows.range((stretch.from, 0)..(stretch.to, 0)));
        let mut spans = Vec::from_iter(rows.map(|&(_, row)| (batch.rows.span(row), row)));
        spans.sort_unstable();
        let comes = |own: &&(Interval, usize)| self.periods[own.1].from == time;
        let equal = spans.chunk_by(|a, b| a.0 == b.0 && batch.file(a.1) == batch.file(b.1));
        self.repeats += equal.map(|equal| equal.iter().filter(comes).count().min(equal.len() - 1)).sum::<usize>();
        let next_start = |from| Ok(Some(earlier(from)?.map_or(stretch.to, |start| start.min(stretch.to))));
        batch.settle(self.relation, &mut spans, next_start).map_err(|mut error| {
            error.message.insert_str(0, &format!("at system time {}: ", time.short()));
            error
        })?;
        // Rows that overlap have the same values, and a key has one statement at each instant.
        spans.dedup_by(|next, kept| {
            let overlaps = next.0.from < kept.0.to;
            kept.0 = if overlaps { kept.0.hull(next.0) } else { kept.0 };
            overlaps
        });
        let old = Vec::from_iter(believed.statements.range(stretch.from..stretch.to).map(|(_, at)| *at));
        for at in old {
            let (Planned { row, span, .. }, tuples) = (self.planned[at], &batch.tuples.cells);
            let same = spans.binary_search_by_key(&span, |own| own.0).ok();
            if same.is_none_or(|same| tuples.key(spans[same].1) != tuples.key(row)) {
                self.planned[at].period.to = time;
                believed.statements.remove(&span.from);
            }
        }
        for (span, row) in spans {
            believed.statements.entry(span.from).or_insert_with(|| self.open(row, 0, span, time));
            self.step()?;
        }
        Ok(())
    }
}
