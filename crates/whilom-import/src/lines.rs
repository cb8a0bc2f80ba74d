//! Where lines and rows end, and the line of the file on which each row starts.

/// The line of each row. Most rows are on the line after the row before, so only the others are listed.
#[derive(Debug, Default)]
pub(crate) struct Lines(Vec<(usize, usize)>);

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

/// The position after each LF, CRLF or CR in `text`.
pub(crate) fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

pub(crate) fn count_line_ends(text: &[u8]) -> usize {
    line_ends(text).count()
}

/// The length of `text` up to its last line end. A final CR may be half of one, so it does not count.
pub(crate) fn whole_lines(text: &[u8]) -> usize {
    memchr::memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text)).map_or(0, |at| at + 1)
}

/// How many of `bytes`, which start between JSON's objects or arrays, hold whole ones. Each is in these brackets.
pub(crate) fn whole_values(bytes: &[u8], [opening, closing]: [u8; 2]) -> usize {
    let (mut whole, mut depth) = (0, 0_usize);
    for (at, byte) in outside_strings(bytes) {
        if byte == opening {
            depth += 1;
        } else if byte == closing && depth > 0 {
            depth -= 1;
            whole = if depth == 0 { at + 1 } else { whole };
        }
    }
    whole
}

/// The bytes of some JSON that are in no string, with their positions.
#[inline]
pub(crate) fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.iter().copied().enumerate().filter(move |&(_, byte)| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if in_string => is_escaped = true,
            b'"' => in_string = !in_string,
            _ => return !in_string,
        }
        false
    })
}
