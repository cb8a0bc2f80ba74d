//! Splits delimited text into cells.
//!
//! The `csv` crate does not say whether a cell was quoted, which is what keeps its spaces and tells `""` from a
//! blank row, and it cannot say where a row ends without reading every cell before it.

use std::borrow::Cow;

use memchr::memchr;

use crate::lines::{count_line_ends, whole_lines};
use crate::spelling::numbers::{EACH_BYTE, leading_digits};

/// What stands after a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum After {
    Delimiter,
    RowEnd,
}

/// A position in some rows.
pub(crate) struct Cells<'a> {
    text: &'a str,
    delimiter: u8,
    /// The next byte to read.
    pub at: usize,
    /// How many lines have ended before it.
    pub line: usize,
}

impl<'a> Cells<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, at: 0, line: 0 }
    }

    /// Passes over rows of nothing but spaces and delimiters, and says whether another row follows.
    #[inline]
    pub fn find_row(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        loop {
            match bytes.get(at) {
                None => return false,
                Some(&byte) if byte == self.delimiter || byte == b' ' || byte == b'\t' => at += 1,
                Some(b'\n' | b'\r') => {
                    self.finish(at);
                    at = self.at;
                }
                Some(_) => return true,
            }
        }
    }

    /// Reads the next cell if it is a bare number of `digits` digits, at most 15, with no leading zero.
    #[inline(always)]
    pub fn integer(&mut self, digits: std::ops::RangeInclusive<usize>) -> Option<(u64, After)> {
        let bytes: &[u8; 16] = self.text.as_bytes().get(self.at..)?.first_chunk()?;
        let words = u128::from_le_bytes(*bytes);
        let (mut count, mut number) = leading_digits(words as u64)?;
        if count == 8
            && let Some((more, low)) = leading_digits((words >> 64) as u64)
        {
            const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
            (count, number) = (8 + more, number * POWERS[more] + low);
        }
        if !digits.contains(&count) || (bytes[0] == b'0' && count > 1) {
            return None;
        }
        Some((number, self.finish(self.at + count)?))
    }

    /// Reads the next cell: without its quotes if it has them, and else without the spaces around it.
    #[inline(always)]
    pub fn next(&mut self) -> Result<(Cow<'a, str>, After), &'static str> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let end = self.bare_end(start);
        if end > start && bytes[start] > b'"' && bytes[end - 1] > b' ' {
            return Ok((self.text[start..end].into(), self.finish(end).unwrap_or(After::RowEnd)));
        }
        self.padded_or_quoted(end)
    }

    /// Whether there is a quote in what was read from `start` on.
    pub fn has_quote_since(&self, start: usize) -> bool {
        self.text.as_bytes()[start..self.at].contains(&b'"')
    }

    fn padded_or_quoted(&mut self, bare_end: usize) -> Result<(Cow<'a, str>, After), &'static str> {
        let bytes = self.text.as_bytes();
        let start = after_spaces(bytes, self.at, self.delimiter);
        if bytes.get(start) == Some(&b'"') {
            match quoted_cell(bytes, start, self.delimiter) {
                Quoted::Ends { quote, next } => {
                    let inner = &self.text[start + 1..quote];
                    self.line += count_line_ends(inner.as_bytes());
                    let cell = if inner.contains('"') { inner.replace("\"\"", "\"").into() } else { inner.into() };
                    return Ok((cell, self.finish(next).unwrap_or(After::RowEnd)));
                }
                // Tab-separated files often quote nothing, so there a quote may be the cell's first character.
                _ if self.delimiter == b'\t' => {}
                Quoted::Open => return Err("the quote that opens this cell is never closed"),
                Quoted::Trails => {
                    return Err("text follows this cell's closing quote; write a quote in a cell as \"\"");
                }
            }
        }
        let cell = self.text[start..bare_end].trim_end_matches([' ', '\t']);
        Ok((cell.into(), self.finish(bare_end).unwrap_or(After::RowEnd)))
    }

    /// Where a cell with no quotes ends. It tests eight bytes at a time in line, since most cells are that short.
    #[inline(always)]
    fn bare_end(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        while let Some(word) = bytes[at..].first_chunk() {
            let word = u64::from_le_bytes(*word);
            let zero_where = |byte: u8| {
                let differs = word ^ (EACH_BYTE * u64::from(byte));
                differs.wrapping_sub(EACH_BYTE) & !differs
            };
            let found = (zero_where(self.delimiter) | zero_where(b'\n') | zero_where(b'\r')) & (EACH_BYTE * 0x80);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at + bytes[at..].iter().take_while(|&&byte| !ends_cell(byte, self.delimiter)).count()
    }

    /// Moves past the delimiter or line end at `end`, if there is one.
    #[inline(always)]
    fn finish(&mut self, end: usize) -> Option<After> {
        let bytes = self.text.as_bytes();
        let (length, lines, after) = match bytes.get(end) {
            Some(&byte) if byte == self.delimiter => (1, 0, After::Delimiter),
            Some(b'\n') => (1, 1, After::RowEnd),
            Some(b'\r') => (1 + usize::from(bytes.get(end + 1) == Some(&b'\n')), 1, After::RowEnd),
            Some(_) => return None,
            None => (0, 0, After::RowEnd),
        };
        self.at = end + length;
        self.line += lines;
        Some(after)
    }
}

fn ends_cell(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || byte == b'\n' || byte == b'\r'
}

fn is_space(byte: u8, delimiter: u8) -> bool {
    byte != delimiter && (byte == b' ' || byte == b'\t')
}

fn after_spaces(bytes: &[u8], at: usize, delimiter: u8) -> usize {
    at + bytes[at..].iter().take_while(|&&byte| is_space(byte, delimiter)).count()
}

/// How a cell that starts with a quote goes on.
enum Quoted {
    /// At the closing `quote`, with the delimiter or line end at `next`.
    Ends { quote: usize, next: usize },
    /// No quote closes it.
    Open,
    /// Text follows the closing quote.
    Trails,
}

fn quoted_cell(bytes: &[u8], opening: usize, delimiter: u8) -> Quoted {
    let mut at = opening + 1;
    while let Some(quote) = memchr(b'"', &bytes[at..]).map(|offset| at + offset) {
        if bytes.get(quote + 1) != Some(&b'"') {
            let next = after_spaces(bytes, quote + 1, delimiter);
            let ends = bytes.get(next).is_none_or(|&byte| ends_cell(byte, delimiter));
            return if ends { Quoted::Ends { quote, next } } else { Quoted::Trails };
        }
        at = quote + 2;
    }
    Quoted::Open
}

/// How many of `bytes`, which start a row, are whole rows. It looks only at quotes and line ends.
pub(crate) fn whole_rows(bytes: &[u8], delimiter: u8) -> usize {
    let bytes = &bytes[..whole_lines(bytes)];
    let (mut at, mut whole) = (0, 0);
    while let Some(quote) = memchr(b'"', &bytes[at..]).map(|offset| at + offset) {
        whole = memchr::memrchr2(b'\n', b'\r', &bytes[at..quote]).map_or(whole, |offset| at + offset + 1);
        let before = bytes[..quote].iter().rfind(|&&byte| !is_space(byte, delimiter));
        at = quote + 1;
        if before.is_none_or(|&byte| ends_cell(byte, delimiter)) {
            match quoted_cell(bytes, quote, delimiter) {
                Quoted::Ends { next, .. } => at = next,
                Quoted::Open => return whole,
                Quoted::Trails => {}
            }
        }
    }
    bytes.len()
}
