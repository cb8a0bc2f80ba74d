//! Data files to columns of codes.

mod options;

use std::path::Path;

use whilom_core::{Dictionary, Error, ErrorCode, Guard, Name, Result, Rows, Type, Warning};

pub use options::{Expected, ExpectedColumn, FileFormat, ImportOptions};

/// A file's rows, in the file's order, with columns in the relation's order.
#[derive(Debug, Default)]
pub struct ImportedTable {
    /// The columns' names, as identifiers. The validity columns are not among them.
    pub names: Vec<Name>,
    /// The type of every value in a column; `None` if there are no rows, or the column holds several types.
    pub types: Vec<Option<Type>>,
    /// The rows. An empty `valid_to` gives the end `inf`. There are no spans if the file has no validity column.
    pub rows: Rows,
    /// Sorted: the rows whose end is written as `inf`, which a keyed relation does not stop at the next start.
    pub endless: Vec<usize>,
    /// What was left out, and why.
    pub warnings: Vec<Warning>,
}

impl ImportedTable {
    /// The line of the file on which a row starts, counted from 1.
    pub fn line(&self, row: usize) -> usize {
        row + 2
    }
}

/// Reads a CSV, TSV, JSON Lines or JSON file; the path `-` is standard input. Errors name the file.
///
/// A file with no header and no rows at all gives no columns, unless some are expected.
pub fn read_file(
    path: &Path,
    _options: &ImportOptions,
    _expected: &Expected,
    _dictionary: &mut Dictionary,
    _guard: &Guard,
) -> Result<ImportedTable> {
    Err(Error::new(ErrorCode::Input, format!("{} cannot be read yet", path.display())))
}
