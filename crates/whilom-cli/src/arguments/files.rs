//! How data files are read.

use clap::{Args, ValueEnum};
use whilom::{FileFormat, ImportOptions};

use super::parse;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Csv,
    Tsv,
    #[value(alias = "jsonl")]
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Data files")]
pub struct Files {
    /// The column of each row's start, by name or number [default: valid_from]
    #[arg(long, value_name = "COLUMN")]
    valid_from: Option<String>,
    /// The column of each row's end, by name or number [default: valid_to]
    #[arg(long, value_name = "COLUMN")]
    valid_to: Option<String>,
    /// How times are written: dmy, mdy, epoch-s, epoch-ms, serial, or a pattern such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// Leave out rows with an empty cell that needs a value
    #[arg(long)]
    skip_incomplete: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The number of lines above the header
    #[arg(long, value_name = "N")]
    skip_lines: Option<usize>,
    /// The character between cells, or tab
    #[arg(long, value_name = "CHAR", value_parser = parse::delimiter)]
    delimiter: Option<char>,
    /// The decimal mark of numbers: . or ,
    #[arg(long, value_name = "CHAR")]
    decimal: Option<char>,
    /// The encoding, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The kind of file [default: by its extension]
    #[arg(long, value_enum, value_name = "KIND")]
    file_format: Option<Kind>,
}

impl From<Files> for ImportOptions {
    fn from(files: Files) -> Self {
        let file_format = files.file_format.map(|kind| match kind {
            Kind::Csv => FileFormat::Csv,
            Kind::Tsv => FileFormat::Tsv,
            Kind::Json => FileFormat::Json,
        });
        Self {
            file_format,
            no_header: files.no_header,
            skip_lines: files.skip_lines,
            delimiter: files.delimiter,
            decimal: files.decimal,
            encoding: files.encoding,
            valid_from: files.valid_from,
            valid_to: files.valid_to,
            time_format: files.time_format,
            skip_incomplete: files.skip_incomplete,
        }
    }
}
