//! Data files, and rows in memory, as columns of codes that match a relation's.
//!
//! A column's type depends on all of its cells, so a file is read in two steps. `scan` makes one pass over it, and
//! turns each cell into a small integer, an instant, or the number of its text. `resolve` then chooses each column's
//! type and reads each distinct text once, with the spellings that `spelling` knows.
//!
//! This crate knows nothing of rules or stores. Use it through the `whilom` crate.

#[cfg(feature = "arrow")]
mod arrow;
mod columns;
pub mod files;
mod finish;
mod lines;
mod options;
mod packed;
#[cfg(feature = "rdf")]
pub mod rdf;
mod records;
mod resolve;
mod scan;
mod spelling;
mod system_time;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

use whilom_core::{Dictionary, Error, ErrorCode, Guard, Interval, Message, Name, Result, Rows, Type, Warning};

#[cfg(feature = "arrow")]
pub use arrow::{ArrowReader, TYPE_KEY};
pub use columns::is_validity_name;
use lines::Lines;
pub use options::{Expected, ExpectedColumn, FileFormat, ImportOptions, SnapshotAt};
pub use records::{Records, at_rows, read_records};
use scan::chunks;
pub use scan::chunks::read_text;
pub use spelling::escape::{NULL_CELL, as_literal, escape};
pub use spelling::{is_plain_text, is_usual_null, spelled_value};

/// A file's rows, in the file's order, with columns in the relation's order.
#[derive(Debug, Default)]
pub struct ImportedTable {
    /// The columns' names, as identifiers. The validity columns are not among them.
    pub names: Vec<Name>,
    /// The type of every value in a column; `None` if nothing shows one, or the column holds several types.
    pub types: Vec<Option<Type>>,
    /// Whether there are rows, and a column of no one type.
    pub takes_any: bool,
    /// The rows. An empty `valid_to` gives the end `inf`. There are no spans if every row holds always.
    pub rows: Rows,
    /// Sorted: the rows whose end is written as `inf`, which a keyed relation does not stop at the next start.
    pub endless: Vec<usize>,
    /// In a replay of system time, when each row was believed.
    pub periods: Vec<Interval>,
    /// How many rows were left out because they end when they start.
    pub no_length: usize,
    /// What was left out or looks wrong, and why.
    pub warnings: Vec<Warning>,
    lines: Lines,
    /// Whether the rows come from no text, so that the line of each is its index.
    is_indexed: bool,
}

impl ImportedTable {
    /// The line of the file on which a row starts, counted from 1.
    pub fn line(&self, row: usize) -> usize {
        self.lines.of(row)
    }
}

/// A data file, on disk or in memory.
#[derive(Clone, Copy)]
pub struct DataFile<'a> {
    /// Its name, which is `-` for standard input.
    pub path: &'a Path,
    /// What it holds, if that is not to be read from `path`.
    pub bytes: Option<&'a [u8]>,
}

impl<'a> DataFile<'a> {
    /// The file at a path.
    pub fn at(path: &'a impl AsRef<Path>) -> Self {
        Self { path: path.as_ref(), bytes: None }
    }

    /// A file in memory, given its name and its bytes.
    pub fn holding(&(name, bytes): &(&'a str, &'a [u8])) -> Self {
        Self { path: Path::new(name), bytes: Some(bytes) }
    }

    /// Whether it is known to have no bytes.
    pub fn is_empty(&self) -> bool {
        let on_disk = || self.path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
        self.bytes.map_or_else(on_disk, <[u8]>::is_empty)
    }

    /// Its bytes, and how many there are if that is known.
    pub fn open(self) -> Result<(Box<dyn Read + Send + 'a>, usize)> {
        match self.bytes {
            Some(bytes) => Ok((Box::new(bytes), bytes.len())),
            None => Ok(chunks::open(self.path)?),
        }
    }
}

/// Reads a data file of any kind. Errors name the file.
///
/// A file with no header and no rows is refused, unless its relation's columns are known.
pub fn read_file(
    data: DataFile,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    let path = data.path;
    let options = ImportOptions { file_format: options.file_format.or(FileFormat::of_path(path)), ..options.clone() };
    let name = chunks::name_of(path);
    let read = data.open().and_then(|file| packed::read_any(file, &options, expected, dictionary, guard));
    let mut table = read.map_err(|error| in_file(&name, error))?;
    table.warnings.iter_mut().for_each(|warning| warning.message = format!("{name}: {}", warning.message));
    Ok(table)
}

/// Reads plain text. `size` is about how many bytes there are, or 0 if nobody knows.
fn read(
    file: impl Read + Send,
    size: usize,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    let mut warnings = Vec::new();
    let scanned = scan::file(file, size, options, expected, guard, &mut warnings)?;
    resolved(scanned, options, dictionary, guard, warnings)
}

fn resolved(
    scanned: scan::Scanned,
    options: &ImportOptions,
    dictionary: &mut Dictionary,
    guard: &Guard,
    mut warnings: Vec<Message>,
) -> Result<ImportedTable> {
    let mut table = resolve::table(scanned, options, dictionary, guard, &mut warnings)?;
    table.split_system_time(options, dictionary, |line, error| at_cell(line, 1, error))?;
    table.warnings = warnings.into_iter().map(|message| Warning::new(message, None)).collect();
    Ok(table)
}

fn in_file(name: &str, mut error: Error) -> Error {
    error.message = match error.cell {
        Some((line, column)) => format!("{name}, line {line}, column {column}: {}", error.message),
        None => format!("{name}: {}", error.message),
    };
    error
}

fn input_error(message: impl Into<Message>) -> Error {
    Error::new(ErrorCode::Input, message)
}

fn at_cell(line: usize, column: usize, mut error: Error) -> Error {
    error.cell = Some((line, column));
    error
}

/// Turns an error's line within a chunk into its line in the file.
fn from_line(first_line: usize, mut error: Error) -> Error {
    error.cell = error.cell.map(|(line, column)| (first_line + line, column));
    error
}

/// What to add to an error in the row that starts `text`, if a word processor may be its cause.
fn curly_quotes_in(text: &str) -> &'static str {
    let has_some = text.lines().next().is_some_and(|line| line.contains(whilom_lang::CURLY_QUOTES));
    if has_some { "; curly quotes (“ ”) quote nothing, so use straight ones" } else { "" }
}

/// A cell as a message shows it: quoted, escaped and short.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
