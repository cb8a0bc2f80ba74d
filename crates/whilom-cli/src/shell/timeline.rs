//! Validity as bars, on one scale for all of an answer's rows.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;
use whilom::{Answer, Interval, Time};

use crate::print::{append_value, table, write_table};

const NARROWEST: usize = 20;
const WIDEST: usize = 100;

/// The stretch from an answer's first finite end to its last, in cells.
struct Scale {
    first: Time,
    last: Time,
    cells: usize,
}

/// Writes an answer's table with bars in place of its validity, to fit a terminal of `columns`.
pub fn write(out: &mut dyn Write, answer: &Answer, columns: usize) -> io::Result<()> {
    let ends = || answer.rows().flat_map(|row| row.intervals()).flat_map(|span| finite_ends(*span));
    let Some((first, last)) = ends().min().zip(ends().max()).filter(|_| answer.at.is_none()) else {
        return write_table(out, answer);
    };
    let (from, to) = (first.short(), if last > first { last.short() } else { String::new() });
    let room = columns.saturating_sub(width_of_values(answer) + "<>.".len()).clamp(NARROWEST, WIDEST);
    let scale = Scale { first, last, cells: room.max(from.len() + to.len() + 2) };
    let axis = format!(" {from}{to:>rest$}", rest = scale.cells - from.len());
    let headings: Vec<_> = answer.columns.iter().map(|name| &**name).chain([axis.trim_end()]).collect();
    table::write(out, &headings, answer.rows(), |row, line| {
        row.cells().for_each(|value| line.cell(|cell| append_value(cell, &value)));
        line.cell(|cell| cell.extend_from_slice(scale.bar(row.intervals()).trim_end().as_bytes()));
    })
}

fn finite_ends(span: Interval) -> impl Iterator<Item = Time> {
    let Interval { from, to } = span.on_timeline();
    [from, to].into_iter().filter(|end| end.is_finite())
}

fn width_of_values(answer: &Answer) -> usize {
    let mut widths: Vec<_> = answer.columns.iter().map(|name| name.width()).collect();
    for (column, value) in answer.rows().flat_map(|row| row.cells().enumerate()) {
        let mut cell = Vec::new();
        append_value(&mut cell, &value);
        widths[column] = widths[column].max(String::from_utf8_lossy(&cell).width());
    }
    widths.iter().map(|width| width + 2).sum()
}

impl Scale {
    /// A full cell holds throughout, and a shaded one in part. An arrow stands for all time beyond the scale.
    fn bar(&self, spans: &[Interval]) -> String {
        let spans: Vec<_> = spans.iter().map(|span| span.on_timeline()).collect();
        let cell = |position| {
            let cell = self.cell(position);
            match spans.iter().find(|span| span.overlaps(cell)) {
                Some(span) if span.intersect(cell) == cell => '█',
                Some(_) => '▒',
                None => '·',
            }
        };
        let before = if spans.first().is_some_and(|span| !span.from.is_finite()) { '◀' } else { ' ' };
        let after = if spans.last().is_some_and(|span| !span.to.is_finite()) { '▶' } else { ' ' };
        std::iter::once(before).chain((0..self.cells).map(cell)).chain([after]).collect()
    }

    /// At least an instant, however short the scale is.
    fn cell(&self, position: usize) -> Interval {
        let length = i128::from(self.last.0 - self.first.0);
        let start = |position: usize| self.first.0 + (length * position as i128 / self.cells as i128) as i64;
        Interval::new(Time(start(position)), Time(start(position + 1).max(start(position) + 1)))
    }
}

#[test]
fn a_bar_shows_gaps_short_intervals_and_open_ends() {
    let scale = Scale { first: Time(0), last: Time(100), cells: 10 };
    let bar =
        |spans: &[(Time, Time)]| scale.bar(&Vec::from_iter(spans.iter().map(|&(from, to)| Interval::new(from, to))));
    assert_eq!(bar(&[(Time(0), Time(25)), (Time(71), Time(72))]), " ██▒····▒·· ");
    assert_eq!(bar(&[(Time::NEG_INF, Time(10)), (Time(100), Time::INF)]), "◀█·········▶");
}
