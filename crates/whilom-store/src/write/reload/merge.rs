//! One pass over rows and live statements, both in order of tuple, that notes how they differ.

use whilom_core::{Guard, Interval, Result, Time};
use whilom_tree::bytes::Bytes;

use super::pairing::{self, Edit, Live, Wanted};
use crate::Reload;
use crate::codes::check_guard;
use crate::write::bulk::Batch;

/// What a merge found.
#[derive(Default)]
pub(super) struct Merged {
    /// The source of each new statement is a row with its tuple.
    pub edits: Vec<Edit>,
    /// The id and the new copy number of each statement that changes in nothing else.
    pub renumbered: Vec<(u64, u32)>,
    pub repeats: usize,
    /// The last instant after a snapshot's at which a tuple starts or ends, and that tuple.
    pub last_change: Option<(Time, Bytes)>,
}

pub(super) struct Merge<'a> {
    batch: &'a Batch<'a>,
    /// Under a key, the interval of each row's statement, which is empty if it makes none.
    settled: Option<Vec<Interval>>,
    /// The rows that are still to come.
    rows: &'a [usize],
    reload: Reload,
    /// The tuple of the last statement that was taken, and all its statements so far.
    tuple: Bytes,
    live: Vec<Live>,
    /// Room for one tuple's rows.
    spans: Vec<(Interval, usize)>,
    wanted: Vec<Wanted>,
    merged: Merged,
    guard: &'a Guard,
    steps: usize,
}

impl<'a> Merge<'a> {
    /// `rows` are the batch's, in order of tuple.
    pub fn new(
        batch: &'a Batch<'a>,
        settled: Option<Vec<Interval>>,
        rows: &'a [usize],
        reload: Reload,
        guard: &'a Guard,
    ) -> Self {
        let (tuple, live, spans, wanted, merged) = Default::default();
        Self { batch, settled, rows, reload, tuple, live, spans, wanted, merged, guard, steps: 0 }
    }

    /// Takes the next live statement.
    pub fn take(&mut self, tuple: &[u8], statement: Live) -> Result<()> {
        if self.live.is_empty() || *self.tuple != *tuple {
            self.pass_rows(Some(tuple))?;
            self.tuple = tuple.into();
        }
        self.live.push(statement);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Merged> {
        self.pass_rows(None).map(|()| self.merged)
    }

    /// Deals with the statements that were taken, and with the rows before the tuple of the `next`.
    fn pass_rows(&mut self, next: Option<&[u8]>) -> Result<()> {
        let tuples = &self.batch.tuples.cells;
        if !self.live.is_empty() {
            self.compare(self.rows.iter().take_while(|&&row| *tuples.key(row) == *self.tuple).count())?;
        }
        while let Some(tuple) = self.rows.first().map(|&row| tuples.key(row))
            && next.is_none_or(|next| tuple < next)
        {
            self.compare(self.rows.iter().take_while(|&&row| tuples.key(row) == tuple).count())?;
        }
        Ok(())
    }

    /// Compares the statements that were taken with the next `count` rows, which have their tuple.
    fn compare(&mut self, count: usize) -> Result<()> {
        let (rows, rest) = self.rows.split_at(count);
        self.rows = rest;
        self.list_wanted(rows);
        let Self { live, wanted, merged: Merged { edits, renumbered, last_change, .. }, .. } = self;
        if let Reload::Snapshot(time) = self.reload {
            let change = pairing::snapshot(live, wanted, time, edits);
            if let Some(change) = change.filter(|change| last_change.as_ref().is_none_or(|last| last.0 < *change)) {
                *last_change = Some((change, self.tuple.clone()));
            }
        } else if !pairing::says_the_same(live, wanted) {
            pairing::renumber(live, wanted, renumbered);
            pairing::replace(live, wanted, edits);
        }
        self.live.clear();
        self.steps += 1;
        check_guard(self.guard, self.steps)
    }

    /// Lists the statements that one tuple's rows make.
    fn list_wanted(&mut self, rows: &[usize]) {
        self.wanted.clear();
        if let Some(settled) = &self.settled {
            let all = rows.iter().map(|&row| Wanted { copy: 0, span: settled[row], source: row });
            return self.wanted.extend(all.filter(|wanted| !wanted.span.is_empty()));
        }
        self.batch.sort_spans(rows, &mut self.spans);
        for equal in self.spans.chunk_by(|a, b| a.0 == b.0) {
            let ((span, source), (copies, repeats)) = (equal[0], self.batch.copies(equal));
            self.wanted.extend((0..copies).map(|copy| Wanted { copy, span, source }));
            self.merged.repeats += repeats;
        }
    }
}
