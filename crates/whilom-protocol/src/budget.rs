//! A reply's bytes, which count against the call's memory budget and deadline while they are written.
//!
//! A few rows that share one long string can be gigabytes of text.

use std::io::{self, Write};

use serde::Serialize;
use whilom::{Error, ErrorCode, Result};
use whilom_core::{Charge, Guard, json};

/// Up to this size a reply is never refused: it may be the report of a commit that the deadline came too late for.
const SMALL: usize = 1 << 20;

/// JavaScript's strings end a little above this.
const LARGEST: usize = 500 << 20;

/// A reply as one line of JSON, each byte of which is charged as `weight` bytes.
pub(crate) fn write(reply: &impl Serialize, guard: &Guard, weight: usize) -> Result<Vec<u8>> {
    collect(guard, weight, |out| json::write_line(out, reply))
}

/// The same for a reply in any format.
pub(crate) fn collect(
    guard: &Guard,
    weight: usize,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Vec<u8>> {
    let mut out = Charged { bytes: Vec::new(), charge: guard.no_charge(), guard, weight };
    let failure = |error: io::Error| Error::new(ErrorCode::Io, error.to_string());
    write(&mut out).map_err(|error| error.downcast().unwrap_or_else(failure))?;
    Ok(out.bytes)
}

struct Charged<'a> {
    bytes: Vec<u8>,
    charge: Charge<'a>,
    guard: &'a Guard,
    weight: usize,
}

impl Write for Charged<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.bytes.len() + bytes.len();
        if length > LARGEST {
            let error = Error::new(ErrorCode::Limit, "a reply may have at most 500 MiB");
            return Err(io::Error::other(error.hint(": take it in parts, with <limit> and <offset>")));
        } else if length > SMALL {
            let charged = self.charge.set(length.saturating_mul(self.weight));
            charged.and_then(|()| self.guard.check(0)).map_err(io::Error::other)?;
        }
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
