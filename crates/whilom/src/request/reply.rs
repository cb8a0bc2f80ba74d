//! A reply's bytes, which count against the call's memory budget and deadline while they are written.

use std::io::{self, Write};

use whilom_core::{Charge, Guard};

use crate::output::{Json, ToJson, to_line};
use crate::{Error, ErrorCode, Result, Warning};

/// Up to this size a reply is never refused: it may be the report of a commit that the deadline came too late for.
const SMALL: usize = 1 << 20;

/// JavaScript's strings end a little above this.
const LARGEST: usize = 500 << 20;

/// One JSON object, to which fields can be added.
pub(super) struct Reply<'a> {
    bytes: Vec<u8>,
    charge: Charge<'a>,
    /// How many bytes each byte is charged as.
    weight: usize,
    pub guard: &'a Guard,
}

impl<'a> Reply<'a> {
    pub fn new(guard: &'a Guard, weight: usize) -> Self {
        Self { bytes: Vec::new(), charge: guard.no_charge(), weight, guard }
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.bytes.push(b'\n');
        self.bytes
    }

    /// Appends a document that is in memory already.
    pub fn document(&mut self, document: &Json) -> Result<()> {
        self.bytes.extend_from_slice(to_line(document).as_bytes());
        Ok(())
    }

    /// Appends the line that `write` writes, without its end.
    pub fn line<T>(&mut self, write: fn(&mut dyn Write, &T) -> io::Result<()>, result: &T) -> Result<()> {
        let failure = |error: io::Error| Error::new(ErrorCode::Io, error.to_string());
        write(self, result).map_err(|error| error.downcast().unwrap_or_else(failure))?;
        self.bytes.pop();
        Ok(())
    }

    /// Adds a field to the object that was appended last.
    pub fn field(&mut self, key: &str, value: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.bytes.pop();
        self.bytes.extend_from_slice(format!(", \"{key}\": ").as_bytes());
        value(self)?;
        self.bytes.push(b'}');
        Ok(())
    }

    /// Appends an array of what `write` writes of each item.
    pub fn list<T>(&mut self, write: fn(&mut dyn Write, &T) -> io::Result<()>, items: &[T]) -> Result<()> {
        self.bytes.push(b'[');
        for (position, item) in items.iter().enumerate() {
            self.bytes.extend_from_slice(if position == 0 { b"" } else { b", " });
            self.line(write, item)?;
        }
        self.bytes.push(b']');
        Ok(())
    }

    /// Adds `warnings`, if there are any.
    pub fn warnings(&mut self, warnings: &[Warning]) -> Result<()> {
        if warnings.is_empty() { Ok(()) } else { self.field("warnings", |reply| reply.document(&warnings.to_json())) }
    }

    /// Takes back all that was appended.
    pub fn clear(&mut self) {
        self.bytes = Vec::new();
    }
}

impl Write for Reply<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.bytes.len() + bytes.len();
        if length > LARGEST {
            let message = "a reply may have at most 500 MiB: take it in parts, with --limit and --offset";
            return Err(io::Error::other(Error::new(ErrorCode::Limit, message)));
        } else if length > SMALL {
            self.charge
                .set(length.saturating_mul(self.weight))
                .and_then(|()| self.guard.check(0))
                .map_err(io::Error::other)?;
        }
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes one item of a long list, so that the whole is never a tree.
pub(super) fn write_tree<T: ToJson>(out: &mut dyn Write, item: &T) -> io::Result<()> {
    writeln!(out, "{}", to_line(&item.to_json()))
}
