//! Data files to columns of codes.
//!
//! One pass over the file turns each cell into a small integer, an instant, or the number of its text. Only then
//! is each column's type chosen, and each distinct text is read once.

mod batch;
mod cells;
mod chunks;
mod columns;
mod dates;
mod delimited;
pub(crate) mod escape;
mod infer;
mod json;
mod layout;
mod lines;
mod numbers;
mod options;
pub(crate) mod reading;
pub(crate) mod records;
mod resolve;
mod scan;
#[cfg(test)]
pub(crate) mod tests;
mod texts;

use std::io::Read;
use std::path::Path;

use whilom_core::{Dictionary, Error, ErrorCode, Guard, Interval, Name, Result, Rows, Type, Warning};

use chunks::Chunks;
pub use chunks::read_text;
pub(crate) use columns::is_validity_name;
use lines::Lines;
pub use options::{Expected, ExpectedColumn, FileFormat, ImportOptions};

/// A file's rows, in the file's order, with columns in the relation's order.
#[derive(Debug, Default)]
pub struct ImportedTable {
    /// The columns' names, as identifiers. The validity columns are not among them.
    pub names: Vec<Name>,
    /// The type of every value in a column; `None` if there are no rows, or the column holds several types.
    pub types: Vec<Option<Type>>,
    /// The rows. An empty `valid_to` gives the end `inf`. There are no spans if every row holds always.
    pub rows: Rows,
    /// Sorted: the rows whose end is written as `inf`, which a keyed relation does not stop at the next start.
    pub endless: Vec<usize>,
    /// What was left out or looks wrong, and why.
    pub warnings: Vec<Warning>,
    lines: Lines,
}

impl ImportedTable {
    /// The line of the file on which a row starts, counted from 1.
    pub fn line(&self, row: usize) -> usize {
        self.lines.of(row)
    }
}

/// Reads a CSV, TSV, JSON Lines or JSON file; the path `-` is standard input. Errors name the file.
///
/// A file with no header and no rows is refused, unless its relation's columns are known.
pub fn read_file(
    path: &Path,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    let options = ImportOptions { file_format: options.file_format.or(FileFormat::of_path(path)), ..options.clone() };
    let name = chunks::name_of(path);
    let read = chunks::open(path).and_then(|(file, size)| read(file, size, &options, expected, dictionary, guard));
    let mut table = read.map_err(|error| in_file(&name, error))?;
    table.warnings.iter_mut().for_each(|warning| warning.message = format!("{name}: {}", warning.message));
    Ok(table)
}

/// `size` is about how many bytes there are, or 0 if nobody knows.
fn read(
    file: impl Read + Send,
    size: usize,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    options.check()?;
    let mut chunks = Chunks::new(file, size, options.encoding.as_deref(), guard)?;
    let mut warnings = Vec::new();
    let start = chunks.peek(matches!(options.file_format, None | Some(FileFormat::Json)))?;
    let is_json = match options.file_format {
        Some(format) => format == FileFormat::Json,
        None => start.trim_start().starts_with(['{', '[']),
    };
    let scanned = if is_json {
        json::scan(chunks, &start, options, expected, &mut warnings)?
    } else {
        delimited::scan(chunks, &start, options, expected, &mut warnings)?
    };
    let mut table = resolve::table(scanned, options, dictionary, guard, &mut warnings)?;
    table.warnings = warnings.into_iter().map(|message| Warning { message, place: None }).collect();
    Ok(table)
}

fn in_file(name: &str, mut error: Error) -> Error {
    error.message = match error.cell {
        Some((line, column)) => format!("{name}, line {line}, column {column}: {}", error.message),
        None => format!("{name}: {}", error.message),
    };
    error
}

fn input_error(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Input, message)
}

/// The error for a row whose interval is empty.
fn never(span: Interval) -> Error {
    let (from, to) = (span.from.short(), span.to.short());
    input_error(format!("the row holds from {from} to {to}, which is never: it must end after it starts"))
}

fn at_cell(line: usize, column: usize, mut error: Error) -> Error {
    error.cell = Some((line, column));
    error
}

/// A cell as a message shows it: quoted, escaped and short.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
