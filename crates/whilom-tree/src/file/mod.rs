//! The backends that keep their blocks in a file: making such a file, and opening one.

mod anchor;
mod draft;
mod redb;
mod sqlite;
mod system;

use std::io::ErrorKind;
use std::ops::Bound::Included;
use std::path::Path;
use std::sync::Arc;

use ::redb::StorageBackend;
use ::redb::backends::FileBackend;
use whilom_core::{Error, ErrorCode, Result};

use self::anchor::Anchored;
pub use self::anchor::after_fork;
pub use self::draft::Draft;
pub use self::redb::is_catching_panics;
use self::sqlite::Sqlite;
pub use self::system::named;
use self::system::{HEADER_LOCK, held, io_failure, read_header, unusable};
/// For tests that put faults under redb.
#[doc(hidden)]
pub use self::{anchor::StoreFile, redb::Redb};
use crate::kv::{Backend, Batch, Kv};

/// Makes a file that holds the blocks of `first`, and returns whether `path` was free. Of processes that race, one wins.
pub fn create(path: &Path, backend: Backend, first: Batch) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let draft = Draft::beside(path, false)?;
    initialize(&draft, backend, first).map_err(|error| named(path, error))?;
    draft.try_publish()
}

/// Turns an empty draft into a file that holds the blocks of `first`.
pub fn initialize(draft: &Draft, backend: Backend, first: Batch) -> Result<()> {
    match backend {
        Backend::Redb => Redb::initialize(draft.path(), first),
        Backend::Sqlite => Sqlite::initialize(draft.path(), first),
        Backend::Memory => Err(Error::new(ErrorCode::Input, "a store in memory has no file")),
    }
}

/// Opens a file of either backend, told by its first bytes. Never creates a file, or changes one that is not a store.
pub fn open(path: &Path) -> Result<(Backend, Box<dyn Kv>)> {
    let metadata = path.metadata().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(ErrorCode::Io, "there is no store here; ").hint("<create()> makes one"),
        _ => io_failure(error),
    })?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorCode::Input, "it is not a file, so not a whilom store"));
    }
    let file = Arc::new(StoreFile::open(path).map_err(io_failure)?);
    let header = first_bytes(&file)?;
    let anchored = |backend| Box::new(Anchored::new(file.clone(), backend));
    if header.starts_with(Sqlite::MAGIC) {
        if !header.ends_with(&Sqlite::APPLICATION_ID) {
            return Err(Error::new(ErrorCode::Corrupt, "it is an SQLite database, but not a whilom store"));
        }
        // SQLite would take the file for one that a later SQLite wrote, and only read it.
        if header.get(18).is_some_and(|version| *version > 2) {
            return Err(crate::bytes::damaged("SQLite's header is impossible"));
        }
        return Ok((Backend::Sqlite, anchored(Box::new(Sqlite::new(file.clone())))));
    }
    if header.starts_with(Redb::MAGIC) {
        return Ok((Backend::Redb, anchored(Box::new(Redb::new(file.clone())?))));
    }
    let what = if header.is_empty() { "it is an empty file, not" } else { "it is not" };
    Err(Error::new(ErrorCode::Corrupt, format!("{what} a whilom store; check the path")))
}

/// As much of a file as tells what it is.
fn first_bytes(file: &StoreFile) -> Result<Vec<u8>> {
    let file = FileBackend::new(file.reopen(false)?);
    // A program that has locked the whole file would keep the header's lock for as long as it runs.
    let past_header = Included(HEADER_LOCK.end);
    if !file.try_lock_shared_range(past_header, past_header).map_err(unusable)? {
        return Err(held());
    }
    file.unlock_range(past_header, past_header).map_err(unusable)?;
    let mut header = vec![0; file.len().map_err(unusable)?.min(72) as usize];
    read_header(&file, &mut header).map(|()| header).map_err(unusable)
}
