//! The line of the file on which each row starts.

/// Holds a row and its line only where the line does not follow from the row before.
#[derive(Debug, Default)]
pub(super) struct Lines(Vec<(usize, usize)>);

impl Lines {
    /// Rows are noted in order.
    #[inline]
    pub fn note(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|&(last_row, last_line)| line + last_row != row + last_line) {
            self.0.push((row, line));
        }
    }

    /// Moves in the lines of a later stretch of the file, which counts from `first_row` and `first_line`.
    pub fn append(&mut self, later: &mut Self, first_row: usize, first_line: usize) {
        later.0.drain(..).for_each(|(row, line)| self.note(first_row + row, first_line + line));
    }

    pub fn of(&self, row: usize) -> usize {
        let before = &self.0[..self.0.partition_point(|&(noted, _)| noted <= row)];
        before.last().map_or(1, |&(noted, line)| line + (row - noted))
    }
}

/// How many lines end in `text`, with LF, CRLF or CR.
pub(super) fn count_line_ends(text: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count()
}

/// The length of `text` up to its last line end. A final CR may be half of one, so it does not count.
pub(super) fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map_or(0, |at| at + 1)
}
