//! A file as UTF-8, in pieces that hold whole rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use whilom_core::{Error, ErrorCode, Guard, Result, hinted};
use whilom_lang::limits::SCRIPT_BYTES;

use super::json::Shape;
use crate::lines::{count_line_ends, whole_lines, whole_values};
use crate::{at_cell, from_line, in_file, input_error};

/// Small enough to be parsed from the cache that reading it filled.
pub(crate) const CHUNK_BYTES: usize = 256 << 10;
const MAX_ROW_BYTES: usize = 128 << 20;
/// Windows' `copy` ends a text file with this.
const END_OF_FILE: u8 = 0x1a;

/// Reads a script as UTF-8, or as its byte-order mark says, with LF for CRLF. The path `-` is standard input.
pub fn read_text(path: &Path) -> Result<String> {
    let read = || {
        let (file, size) = open(path)?;
        let too_long = || Error::new(ErrorCode::Limit, "a script may have at most 256 MiB; import data from files");
        if size > SCRIPT_BYTES {
            return Err(too_long());
        }
        let mut bytes = Vec::with_capacity(size);
        decoded(file, None).take(SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(io_error)?;
        if bytes.len() > SCRIPT_BYTES {
            return Err(too_long());
        }
        bytes.pop_if(|last| *last == END_OF_FILE);
        let text = String::from_utf8(bytes).map_err(|error| not_a_script(error.as_bytes(), error.utf8_error()))?;
        Ok(if memchr::memchr(b'\r', text.as_bytes()).is_some() { text.replace("\r\n", "\n") } else { text })
    };
    read().map_err(|error| in_file(&name_of(path), error))
}

fn not_a_script(bytes: &[u8], error: std::str::Utf8Error) -> Error {
    let (text, rest) = bytes.split_at(error.valid_up_to());
    let message = match rest {
        [0x91..=0x94, ..] => "these are curly quotes in windows-1252; use straight ones, and save the script as UTF-8",
        _ => "the script is in another encoding, such as windows-1252 (\"ANSI\"); save it as UTF-8",
    };
    let (line, column) = end_of(text);
    at_cell(line + 1, column, input_error(message))
}

pub(crate) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// The bytes at `path`, and how many there are if that is known.
pub(crate) fn open(path: &Path) -> Result<(Box<dyn Read + Send>, usize)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), 0));
    }
    let file = File::open(path).map_err(io_error)?;
    let size = file.metadata().map_err(io_error)?.len();
    Ok((Box::new(file), usize::try_from(size).unwrap_or(usize::MAX)))
}

fn decoded<R: Read>(file: R, encoding: Option<&'static Encoding>) -> DecodeReaderBytes<R, Vec<u8>> {
    let encoding = encoding.filter(|&encoding| encoding != UTF_8);
    DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(encoding.is_none())
        .strip_bom(true)
        .build(file)
}

/// Takes the web's labels, and Python's spellings of them, such as `latin-1` and `utf_16_le`.
fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let bare = label.to_ascii_lowercase().replace(['-', '_'], "");
    let spellings = [label.into(), label.replace('_', "-"), bare.replace("utf", "utf-").replace("sig", ""), bare];
    let encoding = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    encoding.ok_or_else(|| {
        input_error(hinted("", "<encoding> ").and(format!("{label} is unknown; try windows-1252 or utf-16le")))
    })
}

pub(crate) fn io_error(error: io::Error) -> Error {
    Error::new(ErrorCode::Io, format!("cannot read the file: {error}"))
}

/// The line, from 0, and the byte column, from 1, that follow `text`.
fn end_of(text: &[u8]) -> (usize, usize) {
    (count_line_ends(text), text.len() - memchr::memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1) + 1)
}

/// A chunk as text. The error's line counts from 0.
pub(crate) fn as_text(chunk: &[u8]) -> Result<&str> {
    std::str::from_utf8(chunk).map_err(|error| {
        let (line, column) = end_of(&chunk[..error.valid_up_to()]);
        let message =
            hinted("the text is not UTF-8; ", "name its encoding, as in <encoding> windows-1252, or save it as UTF-8");
        at_cell(line, column, input_error(message))
    })
}

pub(crate) struct Chunks<'a, R> {
    file: DecodeReaderBytes<R, Vec<u8>>,
    /// Read from the file, and in no chunk yet.
    rest: Vec<u8>,
    has_ended: bool,
    /// The brackets of a row, while a `]` has yet to close the file, so that one cut short between two rows is refused.
    pub unclosed: Option<[u8; 2]>,
    /// About how many bytes the file has, or 0.
    pub size: usize,
    pub guard: &'a Guard,
}

impl<'a, R: Read> Chunks<'a, R> {
    pub fn new(file: R, size: usize, encoding: Option<&str>, guard: &'a Guard) -> Result<Self> {
        let encoding = encoding.map(encoding_named).transpose()?;
        Ok(Self { file: decoded(file, encoding), rest: Vec::new(), has_ended: false, unclosed: None, size, guard })
    }

    /// The first lines, which stay to be read.
    pub fn peek(&mut self, may_be_json: bool) -> Result<String> {
        let mut start = Vec::new();
        let first_rows = |text: &[u8]| match text.trim_ascii_start().first() {
            Some(b'[' | b'{') if may_be_json => Shape::of(text).first_rows(text),
            _ => Some(whole_lines(text)).filter(|&whole| count_line_ends(&text[..whole]) > 1).unwrap_or(0),
        };
        let length = self.fill(&mut start, first_rows).map_err(|error| from_line(1, error))?;
        self.rest = start;
        let start = &self.rest[..length];
        if start.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(input_error(
                "this is an .xls workbook, or one with a password; save the sheet as .xlsx or CSV",
            ));
        }
        let first = &start[..start.len().min(32)];
        if 4 * first.iter().filter(|&&byte| byte == 0).count() > first.len() {
            let order =
                if first.iter().position(|&byte| byte == 0).is_some_and(|at| at % 2 == 0) { "be" } else { "le" };
            return Err(input_error(
                hinted("the file has NUL bytes; ", "if it is UTF-16, pass <encoding> utf-16").and(order),
            ));
        }
        as_text(start).map(str::to_owned).map_err(|error| from_line(1, error))
    }

    /// Whether the file is known to fit in one chunk.
    pub fn is_small(&self) -> bool {
        self.has_ended
    }

    /// Passes over the first bytes of what [`Chunks::peek`] showed.
    pub fn skip(&mut self, bytes: usize) {
        self.rest.drain(..bytes);
    }

    /// Puts the next rows in `chunk`, which is left empty at the end of the file.
    /// `whole_rows` says how many of some bytes are whole rows.
    pub fn next(&mut self, chunk: &mut Vec<u8>, whole_rows: impl Fn(&[u8]) -> usize) -> Result<()> {
        let length = self.fill(chunk, whole_rows)?;
        self.rest.extend_from_slice(&chunk[length..]);
        chunk.truncate(length);
        if let Some(brackets) = self.unclosed.take_if(|_| self.has_ended)
            && !chunk[whole_values(chunk, brackets)..].trim_ascii_end().ends_with(b"]")
        {
            return Err(at_cell(
                count_line_ends(chunk),
                1,
                input_error("the array has no closing ]; is it cut short?"),
            ));
        }
        Ok(())
    }

    fn fill(&mut self, chunk: &mut Vec<u8>, whole_rows: impl Fn(&[u8]) -> usize) -> Result<usize> {
        // The chunk's old bytes are overwritten rather than cleared, so that only new room is zeroed.
        let mut filled = self.rest.len();
        chunk.resize(chunk.len().max(filled), 0);
        chunk[..filled].copy_from_slice(&self.rest);
        self.rest.clear();
        let mut wanted = if (1..CHUNK_BYTES).contains(&self.size) { self.size + 1 } else { CHUNK_BYTES };
        while !self.has_ended {
            wanted = wanted.max(filled);
            let _charge = self.guard.charge(wanted)?;
            chunk.resize(wanted, 0);
            while filled < wanted && !self.has_ended {
                match self.file.read(&mut chunk[filled..]) {
                    Ok(0) => self.has_ended = true,
                    Ok(count) => filled += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(io_error(error)),
                }
                self.guard.check(0)?;
            }
            match whole_rows(&chunk[..filled]) {
                _ if self.has_ended => {}
                length if length > 0 && filled >= CHUNK_BYTES => return Ok(length),
                _ if filled >= MAX_ROW_BYTES => {
                    let error = Error::new(ErrorCode::Limit, "a row is longer than 128 MiB; is a quote left open?");
                    return Err(at_cell(0, 1, error));
                }
                _ => wanted = (2 * wanted).max(CHUNK_BYTES),
            }
        }
        chunk.truncate(filled);
        chunk.pop_if(|last| *last == END_OF_FILE);
        Ok(chunk.len())
    }
}
