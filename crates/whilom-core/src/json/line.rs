//! JSON on one line, with a space after each separator and no character that a terminal would obey.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::printable;

/// A document as one line, without the line's end.
pub fn to_line(document: &(impl Serialize + ?Sized)) -> String {
    let mut line = Vec::new();
    append(&mut line, document);
    String::from_utf8_lossy(&line).into_owned()
}

/// Writes a document and the line's end, in blocks, so that `out` needs no buffer and the document is never a tree.
pub fn write_line(out: &mut dyn Write, document: &(impl Serialize + ?Sized)) -> io::Result<()> {
    let mut blocks = BufWriter::with_capacity(60 << 10, out);
    let written = document.serialize(&mut Serializer::with_formatter(&mut blocks, Spaced));
    // Taken apart, the buffer does not write again after a failure, nor flush `out`.
    let (out, rest) = blocks.into_parts();
    written?;
    let mut rest = rest.unwrap_or_default();
    rest.push(b'\n');
    out.write_all(&rest)
}

/// Appends a document, without the line's end.
pub fn append(line: &mut Vec<u8>, document: &(impl Serialize + ?Sized)) {
    let written = document.serialize(&mut Serializer::with_formatter(line, Spaced));
    debug_assert!(written.is_ok(), "a vector takes any bytes");
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        out.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(out, is_first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    /// JSON itself escapes only the control characters below the space.
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let may_be_unprintable = text.bytes().any(|byte| matches!(byte, 0x7f | 0xc2 | 0xe2));
        if may_be_unprintable { out.write_all(printable(text).as_bytes()) } else { out.write_all(text.as_bytes()) }
    }
}
