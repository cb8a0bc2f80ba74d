//! A store's whole history as JSON Lines. `docs/store.md` describes the lines.

mod lines;
mod restore;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use whilom_core::{Error, ErrorCode, Result};
use whilom_store::Record;
use xxhash_rust::xxh3::Xxh3;

use crate::output::{Json, to_line};
use crate::{Database, Options};

/// The version of the lines that this code writes. Those of format 1 are read too, and their programs amended.
const FORMAT: u64 = 2;

/// How many bytes of lines are written at a time.
const BLOCK_BYTES: usize = 60 << 10;

/// How much history was dumped, restored or copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Carried {
    /// The last transaction, which is also their number.
    pub tx: u64,
    /// The size of the dump, or of the copy's blocks.
    pub bytes: u64,
}

impl Database {
    /// Writes the whole history, or all of it up to `as_of`, while others read and write. `out` needs no buffer.
    ///
    /// ```
    /// use whilom::{Database, Options};
    ///
    /// let (db, mut dump) = (Database::memory(), Vec::new());
    /// db.execute("job(alice, acme).")?;
    /// db.execute("retract job(alice, acme).")?;
    /// db.dump(&mut dump, &Options::new())?;
    ///
    /// let again = Database::restore_in_memory(&dump[..], &Options::new())?;
    /// assert_eq!(again.query_with("job(P, C)", &Options::new().as_of(1))?.len(), 1);
    /// # Ok::<(), whilom::Error>(())
    /// ```
    pub fn dump(&self, mut out: impl Write, options: &Options) -> Result<Carried> {
        let (guard, reading) = (options.guard()?, self.lasting_reading(options)?);
        let view = reading.view();
        let mut lines = Lines { out: &mut out, block: Vec::new(), checksum: Xxh3::new(), bytes: 0 };
        let mut header =
            json!({"whilom": "dump", "format": FORMAT, "tx": view.tx(), "last_statement": view.last_statement()});
        if view.indexes_everything()? {
            header["indexed"] = true.into();
        }
        lines.add_document(&header)?;
        let mut tx = 0;
        view.history(&guard, &mut |record| {
            if let Record::Transaction(transaction) = &record {
                tx = transaction.tx;
            }
            lines.add(|line| lines::write(line, tx, &record))
        })?;
        lines.add_document(&json!({"end": true, "checksum": spell_checksum(&lines.checksum)}))?;
        lines.flush()?;
        Ok(Carried { tx, bytes: lines.bytes })
    }

    /// [`Database::dump`] into a new file that only its owner can read, and that appears once it is whole.
    #[cfg(not(target_family = "wasm"))]
    pub fn dump_to(&self, path: impl AsRef<std::path::Path>, options: &Options) -> Result<Carried> {
        let draft = whilom_store::Draft::new(path.as_ref(), options.overwrite)?;
        let file = std::fs::File::options().write(true).open(draft.path()).map_err(cannot_write)?;
        let carried = self.dump(&file, options)?;
        file.sync_all().map_err(cannot_write)?;
        drop(file);
        draft.publish().map(|()| carried)
    }
}

/// The lines of a dump on their way out.
struct Lines<'a> {
    out: &'a mut dyn Write,
    block: Vec<u8>,
    /// Of the lines so far, without their ends.
    checksum: Xxh3,
    bytes: u64,
}

impl Lines<'_> {
    fn add(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = self.block.len();
        write(&mut self.block)?;
        self.checksum.update(&self.block[start..]);
        self.block.push(b'\n');
        if self.block.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    fn add_document(&mut self, document: &Json) -> Result<()> {
        self.add(|line| {
            line.extend_from_slice(to_line(document).as_bytes());
            Ok(())
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.out.write_all(&self.block).and_then(|()| self.out.flush()).map_err(cannot_write)?;
        self.bytes += self.block.len() as u64;
        self.block.clear();
        Ok(())
    }
}

fn spell_checksum(checksum: &Xxh3) -> String {
    format!("{:016x}", checksum.digest())
}

fn cannot_write(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::new(ErrorCode::Io, format!("cannot write the dump: {error}")))
}
