//! The kernels that look each row up in one relation: join and subtract.

use whilom_core::{Interval, Result, Rows, Time, Value};

use super::{Matches, Pipeline, column, positions, with_columns};
use crate::data::code_set::Set;
use crate::data::gather;
use crate::data::index::Index;
use crate::data::lookup::Lookup;
use crate::stage::{Probe, When};

/// How many rows of a run are listed at once.
const STRIDE: usize = 8;

impl Pipeline<'_, '_> {
    pub(super) fn join(&mut self, at: usize, batch: &Rows, probe: &Probe, when: When) -> Result<()> {
        let lookup = self.job.lookups[at][0];
        let mut groups = with_columns(batch, &probe.keys, |keys| lookup.groups(keys, batch.len));
        if let Some((search, index)) = probe.search.as_deref().zip(lookup.fixed()) {
            self.search(at, batch, index, search, &mut groups)?;
        }
        if self.takes_sets(at) {
            if self.job.stage.timed {
                return self.conclude_timed_sets(at, batch, lookup, &groups);
            } else if let Some(sets) = lookup.sets(&groups) {
                return self.conclude_sets(at, batch, &sets);
            }
        }
        match (lookup, when) {
            (Lookup::Fixed(index), When::Same) if !index.is_timed() => self.join_timeless(at, batch, index, &groups),
            (Lookup::Growing(_), When::Same) if let Some(sets) = lookup.sets(&groups) => {
                self.join_sets(at, batch, &sets)
            }
            _ => self.join_in_time(at, batch, lookup, &groups, when),
        }
    }

    /// Adds one column, with each code of each row's set.
    fn join_sets(&mut self, at: usize, batch: &Rows, sets: &[Set]) -> Result<()> {
        let mut matches = Matches::new(1, false, batch.len);
        for (row, set) in (0..).zip(sets).filter(|(_, set)| set.len() > 0) {
            set.list(&mut matches.added[0]);
            matches.parents.resize(matches.added[0].len(), row);
            self.emit_if_full(at, batch, &mut matches)?;
        }
        self.emit(at, batch, &mut matches)
    }

    /// Finds the runs, lists their rows and copies the values in three separate loops. Each has few branches, so that
    /// the cache misses of different rows overlap.
    fn join_timeless(&mut self, at: usize, batch: &Rows, index: &Index, groups: &[u32]) -> Result<()> {
        let runs: Vec<_> = groups.iter().map(|&group| index.run(group)).collect();
        let most = 2 * self.batch_rows;
        let room = runs.iter().map(ExactSizeIterator::len).sum::<usize>().min(most);
        let mut matches = Matches::new(index.values().len(), false, 0);
        let mut flush = |pipeline: &mut Self, parents: &[u32], rows: &[u32]| {
            matches.parents.extend_from_slice(parents);
            matches.added.iter_mut().zip(index.values()).for_each(|(own, column)| own.extend(gather(column, rows)));
            pipeline.emit(at, batch, &mut matches)
        };
        let (mut parents, mut rows, mut count) = (vec![0; room + STRIDE], vec![0; room + STRIDE], 0);
        for (parent, mut run) in (0..).zip(runs) {
            // A whole stride is written even for a shorter run, which saves a branch. The next run overwrites the rest.
            loop {
                parents[count..count + STRIDE].fill(parent);
                rows[count..count + STRIDE].iter_mut().zip(run.start as u32..).for_each(|(slot, row)| *slot = row);
                let taken = run.len().min(STRIDE);
                (count, run.start) = (count + taken, run.start + taken);
                if count >= most {
                    flush(self, &parents[..count], &rows[..count])?;
                    count = 0;
                }
                if run.is_empty() {
                    break;
                }
            }
        }
        flush(self, &parents[..count], &rows[..count])
    }

    fn join_in_time(&mut self, at: usize, batch: &Rows, lookup: Lookup, groups: &[u32], when: When) -> Result<()> {
        let instants = if let When::At(time) = when { Some(self.instants(&column(batch, time))) } else { None };
        let width = lookup.width();
        let ends = if let When::Episode(from, to) = when { usize::from(from) + usize::from(to) } else { 0 };
        let mut matches = Matches::new(width + ends, instants.is_none() && lookup.is_timed(), batch.len);
        if let Some(index) = lookup.fixed() {
            index.prefetch(groups);
        }
        let mut matched = Vec::with_capacity(batch.len);
        for (row, &group) in groups.iter().enumerate() {
            let span = instants.as_ref().map_or_else(|| self.span(batch, row), |instants| instants[row]);
            self.spend(lookup.rows(group, span, &mut matches.added[..width], &mut matched))?;
            if let Some(spans) = &mut matches.spans {
                spans.extend(matched[spans.len()..].iter().map(|own| own.intersect(span)));
            }
            matches.parents.resize(matched.len(), row as u32);
            if matched.len() >= self.batch_rows || row + 1 == groups.len() {
                self.add_ends(&mut matches.added[width..], &matched, when)?;
                matched.clear();
                self.emit(at, batch, &mut matches)?;
            }
        }
        Ok(())
    }

    fn instants(&self, times: &[u32]) -> Vec<Interval> {
        let values = self.job.context.values();
        let time = |&code: &u32| if let Some(Value::Time(time)) = values.entry(code) { *time } else { Time::INF };
        times.iter().map(time).map(Interval::instant).collect()
    }

    fn add_ends(&self, columns: &mut [Vec<u32>], episodes: &[Interval], when: When) -> Result<()> {
        let When::Episode(from, to) = when else { return Ok(()) };
        let sides = [(from, false), (to, true)].into_iter().filter(|side| side.0);
        for (column, (_, is_end)) in columns.iter_mut().zip(sides) {
            let end =
                |span: &Interval| Value::Time(if is_end { span.on_timeline().to } else { span.on_timeline().from });
            *column = self.job.context.intern_all(episodes.iter().map(end))?;
        }
        Ok(())
    }

    pub(super) fn subtract(&mut self, at: usize, batch: &Rows, probe: &Probe) -> Result<()> {
        let lookup = self.job.lookups[at][0];
        let groups = with_columns(batch, &probe.keys, |keys| lookup.groups(keys, batch.len));
        if let Some(index) = lookup.fixed().filter(|index| !index.is_timed()) {
            return self.keep(at, batch, positions(batch.len, |row| index.run(groups[row]).is_empty()));
        }
        let (mut matches, mut taken) = (Matches::new(0, true, batch.len), Vec::new());
        for (row, &group) in groups.iter().enumerate() {
            let span = self.span(batch, row);
            self.spend(lookup.rows(group, span, &mut [], &mut taken))?;
            span.gaps(taken.drain(..)).for_each(|gap| matches.push(row, gap));
            self.emit_if_full(at, batch, &mut matches)?;
        }
        self.emit(at, batch, &mut matches)
    }
}
