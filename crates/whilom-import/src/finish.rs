//! The last step for rows of any source: what their ends mean, and which of them are left out.

use whilom_core::{Code, Error, Interval, Message, Result, Time};

use crate::lines::Lines;
use crate::spelling::zone::Zone;
use crate::{ImportOptions, ImportedTable, input_error};

/// The code of a cell with no value, whose row is refused or left out for it.
pub(crate) const MISSING: Code = Code::MAX - 1;

/// The instant at which the year 9999 starts in the first zone that it reaches.
pub(crate) const YEAR_9999: Time = Time(253_370_764_800_000 - 14 * 3_600_000);

impl ImportedTable {
    /// Leaves out the rows that have a [`MISSING`] cell, and says so.
    pub(crate) fn drop_incomplete(&mut self) -> Option<Message> {
        let (count, first) = self.leave_out(|table, row| table.rows.tuple(row).any(|code| code == MISSING))?;
        Some(format!("skipped {count} incomplete {}, the first {first}", rows(count)).into())
    }

    /// Gives each row the end that its cell stands for, and leaves out the rows of no length. `locate` tells an error its
    /// row's line.
    pub(crate) fn settle_ends(
        &mut self,
        options: &ImportOptions,
        locate: impl Fn(usize, Error) -> Error,
    ) -> Result<Option<Message>> {
        let (zone, mut has_no_length) = (Zone::of(options)?.unwrap_or(Zone::UTC), false);
        for (row, span) in self.rows.spans.iter_mut().flatten().enumerate() {
            let refuse = |error| locate(self.lines.of(row), error);
            if span.to >= YEAR_9999 {
                span.to = if span.from == span.to && !options.inclusive_end { span.to } else { Time::INF };
            } else if options.inclusive_end && span.to.is_finite() {
                span.to = zone.day_after(span.to).ok_or_else(|| refuse(no_last_day(span.to)))?;
            }
            if span.from == span.to && span.to.is_finite() {
                has_no_length = true;
            } else if span.is_empty() {
                return Err(refuse(never(*span)));
            }
        }
        let left_out = has_no_length.then(|| self.leave_out(|table, row| table.rows.span(row).is_empty())).flatten();
        self.rows.spans.take_if(|spans| spans.iter().all(|&span| span == Interval::ALWAYS));
        let Some((count, first)) = left_out else { return Ok(None) };
        self.no_length = count;
        let warning = Message::from(format!("left out {count} {} of no length, the first {first}", rows(count)));
        Ok(Some(if options.inclusive_end {
            warning
        } else {
            warning.hint("; if an end is a last day, pass <inclusive_end>")
        }))
    }

    /// Removes some rows, and says how many and where the first was.
    fn leave_out(&mut self, is_left_out: impl Fn(&Self, usize) -> bool) -> Option<(usize, String)> {
        let first = self.line((0..self.rows.len).find(|&row| is_left_out(self, row))?);
        let kept = Vec::from_iter((0..self.rows.len).filter(|&row| !is_left_out(self, row)).map(|row| row as u32));
        let (count, mut lines) = (self.rows.len - kept.len(), Lines::default());
        kept.iter().enumerate().for_each(|(row, &old)| lines.note(row, self.line(old as usize)));
        self.endless = self.endless.iter().filter_map(|&row| kept.binary_search(&(row as u32)).ok()).collect();
        (self.rows, self.lines) = (self.rows.select(&kept), lines);
        Some((count, format!("{} {first}", if self.is_indexed { "at index" } else { "on line" })))
    }
}

fn rows(count: usize) -> &'static str {
    if count == 1 { "row" } else { "rows" }
}

fn never(span: Interval) -> Error {
    let (from, to) = (span.from.short(), span.to.short());
    input_error(format!("the row holds from {from} to {to}, which is never: it must end after it starts"))
}

fn no_last_day(end: Time) -> Error {
    input_error(format!("the row ends at {}, in the middle of a day; ", end.short()))
        .hint("<inclusive_end> reads last days, so leave it out, or pass the <timezone> of the days")
}
