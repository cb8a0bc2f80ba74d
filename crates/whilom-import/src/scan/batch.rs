//! Rows as the pass over the file leaves them, before any column has a type.

use whilom_core::{Code, Dictionary, Interval, Time};

use super::json::late::LateCells;
use super::texts::Texts;
use crate::lines::Lines;

/// The code of a validity cell that is empty, or that was read at once and written to its row's interval.
pub(crate) const IN_INTERVAL: Code = Code::MAX;

/// Some consecutive rows.
///
/// A cell is a small integer, or [`Dictionary::FIRST_ENTRY`] plus the number of its text.
#[derive(Default)]
pub(crate) struct Batch {
    pub len: usize,
    /// The relation's columns, then the starts and the ends. Those two may be shorter than the batch: the cells that
    /// they lack are [`IN_INTERVAL`].
    pub columns: Vec<Vec<Code>>,
    /// One for each row, if the file has a validity column.
    pub spans: Vec<Interval>,
    pub late: LateCells,
    pub lines: Lines,
    /// How many lines the rows and the blanks among them fill.
    pub line_count: usize,
}

impl Batch {
    pub fn new(arity: usize) -> Self {
        Self { columns: vec![Vec::new(); arity + 2], ..Self::default() }
    }

    /// Moves in the rows that follow, whose lines count from 0.
    pub fn append(&mut self, later: &mut Self) {
        for (own, more) in self.columns.iter_mut().zip(&mut later.columns).filter(|(_, more)| !more.is_empty()) {
            own.resize(self.len, IN_INTERVAL);
            own.append(more);
        }
        self.spans.append(&mut later.spans);
        self.late.append(&mut later.late, self.len);
        self.lines.append(&mut later.lines, self.len, self.line_count);
        self.len += std::mem::take(&mut later.len);
        self.line_count += std::mem::take(&mut later.line_count);
    }

    pub fn bytes(&self) -> usize {
        let codes: usize = self.columns.iter().map(|column| size_of_val(&column[..])).sum();
        codes + size_of_val(&self.spans[..]) + self.late.bytes()
    }
}

/// What one thread builds: the batch at hand, and the texts of all its batches.
pub(crate) struct Builder {
    pub batch: Batch,
    /// One for each column of the batch.
    pub texts: Vec<Texts>,
}

impl Builder {
    pub fn new(arity: usize) -> Self {
        Self { batch: Batch::new(arity), texts: (0..arity + 2).map(|_| Texts::default()).collect() }
    }

    /// Starts a row, whose cells are then each pushed once.
    #[inline(always)]
    pub fn start_row(&mut self, line: usize, is_timed: bool) {
        self.batch.lines.note(self.batch.len, line);
        self.batch.len += 1;
        if is_timed {
            self.batch.spans.push(Interval::ALWAYS);
        }
    }

    #[inline(always)]
    pub fn push_text(&mut self, column: usize, text: &str) {
        match small_integer(text) {
            Some(code) => self.batch.columns[column].push(code),
            None => self.texts[column].push(text, &mut self.batch.columns[column]),
        }
    }

    /// Gives every cell of the batch its code.
    pub fn flush(&mut self) {
        self.texts.iter_mut().zip(&mut self.batch.columns).for_each(|(texts, column)| texts.end_run(column));
    }

    /// Sets the row's start, or its end if `is_end`.
    #[inline(always)]
    pub fn set_time(&mut self, is_end: bool, time: Time) {
        if let Some(span) = self.batch.spans.last_mut() {
            *(if is_end { &mut span.to } else { &mut span.from }) = time;
        }
    }

    /// Keeps the row's start or end as text, since the rest of its column decides how to read it.
    pub fn defer_time(&mut self, is_end: bool, text: &str) {
        let column = self.texts.len() - 2 + usize::from(is_end);
        self.batch.columns[column].resize(self.batch.len - 1, IN_INTERVAL);
        self.push_text(column, text);
    }
}

/// The code of a text that is exactly how a small integer prints.
#[inline(always)]
fn small_integer(text: &str) -> Option<Code> {
    match text.as_bytes() {
        [b'0'] => Some(0),
        [b'1'..=b'9', ..] if text.len() <= 10 => Dictionary::small(text.parse().ok()?),
        _ => None,
    }
}
