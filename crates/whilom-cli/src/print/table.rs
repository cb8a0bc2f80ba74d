//! Aligned columns, written as the rows come.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

/// The columns are as wide as this many rows, spread over the table, need.
const MEASURED_ROWS: usize = 10_000;
/// A wider cell pushes the rest of its own row along, and no other.
const MAX_WIDTH: usize = 100;
const GAP: usize = 2;

/// The row that is being written.
pub struct Line<'a> {
    text: &'a mut Vec<u8>,
    widths: &'a mut [usize],
    is_measuring: bool,
    column: usize,
    /// The spaces that go before the next cell with something in it.
    owed: usize,
}

impl Line<'_> {
    /// Adds the cell that `append` writes.
    #[inline]
    pub fn cell(&mut self, append: impl FnOnce(&mut Vec<u8>)) {
        let (end, start) = (self.text.len(), self.text.len() + self.owed);
        self.text.resize(start, b' ');
        append(self.text);
        let cell = &self.text[start..];
        let width = if cell.is_ascii() { cell.len() } else { String::from_utf8_lossy(cell).width() };
        if cell.is_empty() {
            self.text.truncate(end);
        } else {
            self.owed = 0;
        }
        let room = &mut self.widths[self.column];
        if self.is_measuring {
            *room = width.min(MAX_WIDTH).max(*room);
        }
        self.owed += room.saturating_sub(width) + GAP;
        self.column += 1;
    }
}

/// Writes the rows, whose cells `fill` gives, under their headings. No rows give no headings either.
pub fn write<R>(
    out: &mut dyn Write,
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = R> + Clone,
    fill: impl Fn(R, &mut Line),
) -> io::Result<()> {
    if rows.len() == 0 {
        return Ok(());
    }
    let (mut widths, mut text) = (headings.iter().map(|heading| heading.width()).collect::<Vec<_>>(), Vec::new());
    for row in rows.clone().step_by(rows.len().div_ceil(MEASURED_ROWS)) {
        fill(row, &mut Line { text: &mut text, widths: &mut widths, is_measuring: true, column: 0, owed: 0 });
        text.clear();
    }
    let rules: Vec<_> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let mut append = |text: &mut Vec<u8>, fill: &mut dyn FnMut(&mut Line)| {
        fill(&mut Line { text, widths: &mut widths, is_measuring: false, column: 0, owed: 0 });
        text.push(b'\n');
    };
    for cells in [headings, &rules.iter().map(String::as_str).collect::<Vec<_>>()] {
        append(&mut text, &mut |line| cells.iter().for_each(|word| line.cell(|cell| cell.extend(word.bytes()))));
    }
    out.write_all(&text)?;
    whilom::output::write_each(out, rows, |text, row| {
        fill(row, &mut Line { text, widths: &mut widths, is_measuring: false, column: 0, owed: 0 });
        text.push(b'\n');
    })
}
