//! Reads a workload's CSV files for the compiled peers, with a `u32` for each cell. No cell is quoted.

use rustc_hash::FxHashMap;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A whole number of up to nine digits is its own code. Other texts count up from here.
pub const FIRST_TEXT: u32 = 1 << 31;

pub struct Tables {
    folder: String,
    codes: FxHashMap<Box<[u8]>, u32>,
}

impl Tables {
    /// `words` are the program's own strings, which get the first codes.
    pub fn new(folder: &str, words: &[&str]) -> Self {
        let codes = words.iter().map(|word| word.as_bytes().into()).zip(FIRST_TEXT..).collect();
        Self { folder: folder.into(), codes }
    }

    pub fn code(&mut self, cell: &[u8]) -> u32 {
        if matches!(cell, [b'0'] | [b'1'..=b'9', ..]) && cell.len() <= 9 && cell.iter().all(u8::is_ascii_digit) {
            return cell.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
        }
        if let Some(&code) = self.codes.get(cell) {
            return code;
        }
        let code = FIRST_TEXT + self.codes.len() as u32;
        self.codes.insert(cell.into(), code);
        code
    }

    /// Calls `take` with each row after the header. It holds one line at a time, so that a peer's memory is its own.
    pub fn each_row(&mut self, relation: &str, mut take: impl FnMut(&[u32])) {
        use std::io::BufRead;
        let file = std::fs::File::open(format!("{}/{relation}.csv", self.folder)).expect("a file for each input");
        let (mut file, mut line, mut row) = (std::io::BufReader::with_capacity(1 << 16, file), Vec::new(), Vec::new());
        file.skip_until(b'\n').unwrap();
        while file.read_until(b'\n', &mut line).unwrap() > 0 {
            let cells = line.strip_suffix(b"\n").unwrap_or(&line).split(|&byte| byte == b',');
            row.extend(cells.map(|cell| self.code(cell)));
            take(&row);
            line.clear();
            row.clear();
        }
    }

    #[allow(dead_code, reason = "not every peer keeps its input")]
    pub fn read<Row>(&mut self, relation: &str, make: impl Fn(&[u32]) -> Row) -> Vec<Row> {
        let mut rows = Vec::new();
        self.each_row(relation, |row| rows.push(make(row)));
        rows
    }
}
