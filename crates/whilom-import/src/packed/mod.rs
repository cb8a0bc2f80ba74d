//! Files that are not plain text. Their first bytes say what they are, whatever their names, and a library reads each.

#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::io::{Cursor, Read};

use whilom_core::{Dictionary, Error, Guard, Result};

use crate::scan::chunks::io_error;
use crate::{Expected, FileFormat, ImportOptions, ImportedTable, input_error, read};

/// A file's bytes, and about how many there are, or 0 if nobody knows.
pub(crate) type Stream<'a> = (Box<dyn Read + Send + 'a>, usize);

enum Packing {
    Plain,
    Gzip,
    Parquet,
    Workbook,
}

/// Reads a file of any kind.
pub(crate) fn read_any(
    file: Stream,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    options.check()?;
    let (packing, (file, size)) = unzip(file)?;
    match (packing, options.file_format) {
        (_, Some(format)) if format.is_rdf() => {
            Err(input_error("RDF is read only into a store, by a build that has the feature `rdf`; import it there"))
        }
        (Packing::Plain, Some(FileFormat::Parquet)) => Err(is_not("in Parquet")),
        (Packing::Plain, Some(FileFormat::Xlsx)) => Err(is_not("an .xlsx workbook, or has a password")),
        (Packing::Plain, _) => read(file, size, options, expected, dictionary, guard),
        #[cfg(feature = "parquet")]
        (Packing::Parquet, _) => {
            let (bytes, _charge) = in_memory(file, size, guard)?;
            parquet::read(bytes, options, expected, dictionary, guard)
        }
        #[cfg(feature = "xlsx")]
        (Packing::Workbook, _) => {
            let (bytes, _charge) = in_memory(file, size, guard)?;
            xlsx::read(&bytes, options, expected, dictionary, guard)
        }
        _ => Err(input_error("this is a compressed file, a workbook or Parquet; unpack it, or save it as CSV")),
    }
}

/// What a file is once any gzip is undone, and that file with nothing read.
fn unzip(file: Stream) -> Result<(Packing, Stream)> {
    match sniff(file)? {
        #[cfg(feature = "gzip")]
        (Packing::Gzip, (file, _)) => sniff((Box::new(flate2::read::MultiGzDecoder::new(file)), 0)),
        other => Ok(other),
    }
}

/// The text of a file, which may be compressed with gzip.
#[cfg(feature = "rdf")]
pub(crate) fn plain_text<'a>(file: Stream<'a>) -> Result<Box<dyn Read + Send + 'a>> {
    match unzip(file)? {
        (Packing::Plain, (file, _)) => Ok(file),
        _ => Err(input_error("this is a compressed file, a workbook or Parquet, where text is expected; unpack it")),
    }
}

fn is_not(kind: &str) -> Error {
    input_error(format!("the file is not {kind}; ")).hint("save it as one, or say what it is with <file_format>")
}

/// What a file is, and the file with nothing read.
fn sniff((mut file, size): Stream) -> Result<(Packing, Stream)> {
    let mut start = Vec::new();
    file.by_ref().take(5).read_to_end(&mut start).map_err(io_error)?;
    let packing = match start[..] {
        [0x1f, 0x8b, ..] => Packing::Gzip,
        [b'P', b'K', 3, 4, ..] => Packing::Workbook,
        // A heading may start with `PAR1` too.
        [b'P', b'A', b'R', b'1', next] if next.is_ascii_control() && !next.is_ascii_whitespace() => Packing::Parquet,
        _ => Packing::Plain,
    };
    Ok((packing, (Box::new(Cursor::new(start).chain(file)), size)))
}

/// The whole of a file whose index is at its end.
#[cfg(any(feature = "parquet", feature = "xlsx"))]
fn in_memory(mut file: impl Read, size: usize, guard: &Guard) -> Result<(Vec<u8>, whilom_core::Charge<'_>)> {
    const PIECE_BYTES: u64 = 1 << 20;
    let mut charge = guard.charge(size)?;
    let mut bytes = Vec::with_capacity(size);
    while file.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes).map_err(io_error)? > 0 {
        charge.set(bytes.capacity())?;
        guard.check(0)?;
    }
    Ok((bytes, charge))
}
