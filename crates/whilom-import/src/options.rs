//! What a caller says about a file, and what the store already knows of its relation.

use std::path::Path;

use whilom_core::{Name, Result, Time, Type};

use crate::input_error;
use crate::spelling::time_pattern;
use crate::spelling::zone::Zone;

/// How to read a data file. The defaults read any file that has only one reading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportOptions {
    /// The kind of file. By default its extension says, or failing that its first character.
    pub file_format: Option<FileFormat>,
    /// The name of a workbook's sheet. By default, the first that is shown and has cells.
    pub sheet: Option<String>,
    /// The first row is data, and columns match by position.
    pub no_header: bool,
    /// The number of lines above the header, where the title cannot be told from the table.
    pub skip_lines: Option<usize>,
    /// The character between cells.
    pub delimiter: Option<char>,
    /// The decimal mark of numbers, `.` or `,`. The other may then group thousands.
    pub decimal: Option<char>,
    /// The encoding of a file that is neither UTF-8 nor marked, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The column that holds each row's start, in place of `valid_from`.
    pub valid_from: Option<String>,
    /// The column that holds each row's end, in place of `valid_to`.
    pub valid_to: Option<String>,
    /// How times are written: a `strptime` pattern such as `%d/%m/%Y`, `dmy`, `mdy`, `epoch-s`, `epoch-ms` or `serial`.
    pub time_format: Option<String>,
    /// The zone of times that have no offset, such as `Europe/Paris` or `+02:00`. By default they are in UTC.
    pub timezone: Option<String>,
    /// Each row's end is its last day, so the row holds until the next day starts.
    pub inclusive_end: bool,
    /// The rows are the whole relation from this instant on: absent rows end then, and new ones start.
    pub snapshot_at: Option<SnapshotAt>,
    /// The rows are the relation's whole timeline.
    pub replace: bool,
    /// The rows are the whole timeline of the keys that they have.
    pub merge: bool,
    /// The column of each row's start in system time, which is then replayed as transactions. With `tx_to` alone, it
    /// is `tx_from`.
    pub tx_from: Option<String>,
    /// The column of each row's end in system time. With `tx_from` alone, it is `tx_to` if there is one.
    pub tx_to: Option<String>,
    /// Texts that stand for `null`, beside the usual ones.
    pub null: Vec<String>,
    /// Leaves out the rows that lack a value, with a warning. A column declared with `?` may still lack one.
    pub skip_incomplete: bool,
    /// Keeps one of each set of equal rows. Otherwise each is a statement, unless the relation has a key.
    pub distinct: bool,
}

impl ImportOptions {
    pub(crate) fn check(&self) -> Result<()> {
        if self.delimiter.is_some_and(|c| !matches!(c, '\t' | ' '..='~') || c == '"' || c.is_alphanumeric()) {
            return Err(
                input_error("").hint("<delimiter> takes a tab, a space or an ASCII punctuation mark other than \"")
            );
        }
        if self.decimal.is_some_and(|c| !matches!(c, '.' | ',')) {
            return Err(input_error("").hint("<decimal> takes . or ,"));
        }
        if self.inclusive_end && self.time_format.as_deref().is_some_and(time_pattern::names_no_day) {
            return Err(input_error("").hint("<inclusive_end> reads last days, and <time_format> names no day"));
        }
        Zone::of(self).map(drop)
    }

    /// Whether a time in ISO 8601 or epoch milliseconds means what it does with no options.
    pub(crate) fn has_plain_times(&self) -> bool {
        self.time_format.is_none() && self.timezone.is_none()
    }
}

/// The instant of a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotAt {
    /// What `now` is in the commit.
    Now,
    /// This instant.
    Time(Time),
}

impl From<Time> for SnapshotAt {
    fn from(time: Time) -> Self {
        Self::Time(time)
    }
}

/// A kind of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    /// Cells between commas, semicolons, tabs or bars.
    Csv,
    /// Cells between tabs.
    Tsv,
    /// JSON objects or arrays, one a line or in one array.
    Json,
    /// Parquet, with the feature `parquet`.
    Parquet,
    /// An Excel workbook, with the feature `xlsx`.
    Xlsx,
    /// Turtle. It and the other syntaxes of RDF need the feature `rdf`.
    Turtle,
    /// N-Triples.
    NTriples,
    /// N-Quads.
    NQuads,
    /// TriG.
    TriG,
    /// RDF/XML.
    RdfXml,
}

impl FileFormat {
    /// The format that a path's extension names, in either case, and before any `.gz`.
    pub fn of_path(path: &Path) -> Option<Self> {
        match unzipped(path).extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            "jsonl" | "ndjson" | "json" => Some(Self::Json),
            "parquet" => Some(Self::Parquet),
            "xlsx" => Some(Self::Xlsx),
            "ttl" => Some(Self::Turtle),
            "nt" => Some(Self::NTriples),
            "nq" => Some(Self::NQuads),
            "trig" => Some(Self::TriG),
            "rdf" | "owl" => Some(Self::RdfXml),
            _ => None,
        }
    }

    /// Whether it is a syntax of RDF.
    pub fn is_rdf(self) -> bool {
        matches!(self, Self::Turtle | Self::NTriples | Self::NQuads | Self::TriG | Self::RdfXml)
    }
}

/// A file's name without its `.gz`, if it has that.
pub(crate) fn unzipped(path: &Path) -> &Path {
    let is_zipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    path.file_stem().filter(|_| is_zipped).map_or(path, Path::new)
}

/// What is known of the relation that a file goes into.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// The relation's name, for messages.
    pub relation: Name,
    /// Its columns, or `None` if it is new.
    pub columns: Option<Vec<ExpectedColumn>>,
    /// Whether a declaration names the columns, so that headers must match them.
    /// Otherwise headers match by name if they all do, and else by position.
    pub declared: bool,
    /// Whether it is a store's, so that columns `tx_from` and `tx_to` could be replayed as transactions.
    pub may_replay: bool,
}

impl Expected {
    /// Whether the relation exists, and its columns have names already.
    pub fn names_columns(&self) -> bool {
        self.columns.as_ref().is_some_and(|columns| columns.iter().all(|column| column.name.is_some()))
    }
}

/// What is known of one column.
#[derive(Clone, Debug, Default)]
pub struct ExpectedColumn {
    /// Its name, if it has one.
    pub name: Option<Name>,
    /// Its declared or stored type. `None` takes any, and the file decides.
    pub kind: Option<Type>,
    /// Whether it is declared with a `?`.
    pub nullable: bool,
    /// Whether it refuses `null`.
    pub required: bool,
}
