//! Making a store's file, and telling what a file is.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Bound::{Excluded, Included};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use redb::StorageBackend;
use redb::backends::FileBackend;
use whilom_core::{Error, ErrorCode, Result};

use crate::draft::Draft;
use crate::kv::file::{Anchored, HEADER_LOCK, StoreFile, read_header, side_file, unusable};
use crate::kv::{self, Kv};
use crate::layout::Head;
use crate::{Backend, Store};

/// How long an open waits to finish the work of an erasure that was stopped.
const WIPE_WAIT: Duration = Duration::from_millis(250);

/// Every handle of either backend holds a lock below this byte. redb keeps those above it for its own use on Windows.
const LOCKS_END: u64 = (1 << 62) + 896;

impl Store {
    /// Makes a new store that only its owner can read. Fails as `input` if something is at `path`.
    pub fn create(path: &Path, backend: Backend) -> Result<Self> {
        if !create_if_absent(path, backend)? {
            return Err(named(path, Error::new(ErrorCode::Input, "it already exists; choose another path")));
        }
        Self::open(path)
    }

    /// Opens the store at `path`, or makes one with `backend`. Processes that race all get the same store.
    pub fn open_or_create(path: &Path, backend: Backend) -> Result<Self> {
        create_if_absent(path, backend)?;
        Self::open(path)
    }

    /// Makes a store at `path` that nobody sees until `fill` has succeeded. `fill` must keep no handle on it.
    pub fn build<T>(
        path: &Path,
        backend: Backend,
        overwrite: bool,
        fill: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let draft = initialize(Draft::new(path, overwrite)?, path, backend)?;
        let filled = fill(&Self::open(draft.path())?)?;
        // SQLite says nothing when closing fails to move its log into the file.
        if side_file(draft.path(), "-wal").exists() {
            return Err(named(path, Error::new(ErrorCode::Io, "cannot write the whole store; is the disk full?")));
        }
        draft.publish().map(|()| filled)
    }

    /// Opens a store of either backend. Never creates a file, or changes one that is not a store.
    pub fn open(path: &Path) -> Result<Self> {
        let (backend, kv) = detect(path).map_err(|error| named(path, error))?;
        let store = Self::new(backend, kv);
        if store.snapshot().map_err(|error| named(path, error))?.needs_wipe() {
            // The store is sound either way, and a reader may lack the right to write. The next open tries again.
            drop(store.finish_erasure(WIPE_WAIT));
        }
        Ok(store)
    }
}

pub(crate) fn named(path: &Path, mut error: Error) -> Error {
    error.message = format!("{}: {}", path.display().to_string().escape_debug(), error.message);
    error
}

pub(crate) fn io_failure(error: io::Error) -> Error {
    Error::new(ErrorCode::Io, error.to_string())
}

fn create_if_absent(path: &Path, backend: Backend) -> Result<bool> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    initialize(Draft::beside(path, false)?, path, backend)?.try_publish()
}

/// Makes an empty store of the draft for `path`.
fn initialize(draft: Draft, path: &Path, backend: Backend) -> Result<Draft> {
    let made = match backend {
        #[cfg(feature = "redb")]
        Backend::Redb => kv::Redb::initialize(draft.path(), Head::first_batch()),
        #[cfg(feature = "sqlite")]
        Backend::Sqlite => kv::Sqlite::initialize(draft.path(), Head::first_batch()),
        _ => Err(Error::new(ErrorCode::Input, format!("this build cannot make a {backend:?} file"))),
    };
    made.map(|()| draft).map_err(|error| named(path, error))
}

/// Whether any process has the file at `path` open as a store.
pub(crate) fn is_open(path: &Path) -> Result<bool> {
    let Ok(path) = path.canonicalize() else { return Ok(false) };
    let file = FileBackend::new(File::open(&path).map_err(io_failure)?);
    Ok(side_file(&path, "-wal").exists()
        || file.query_lock_range(Included(0), Excluded(LOCKS_END)).map_err(unusable)?)
}

fn detect(path: &Path) -> Result<(Backend, Box<dyn Kv>)> {
    let metadata = path.metadata().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(ErrorCode::Io, "there is no store here; `whilom init` makes one"),
        _ => io_failure(error),
    })?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorCode::Input, "it is not a file, so not a whilom store"));
    }
    let file = Arc::new(StoreFile::open(path).map_err(io_failure)?);
    let header = first_bytes(&file)?;
    let anchored = |backend| Box::new(Anchored::new(file.clone(), backend));
    #[cfg(feature = "sqlite")]
    if header.starts_with(kv::Sqlite::MAGIC) {
        if !header.ends_with(&kv::Sqlite::APPLICATION_ID) {
            return Err(Error::new(ErrorCode::Corrupt, "it is an SQLite database, but not a whilom store"));
        }
        // SQLite would take the file for one that a later SQLite wrote, and only read it.
        if header.get(18).is_some_and(|version| *version > 2) {
            return Err(crate::bytes::damaged("SQLite's header is impossible"));
        }
        return Ok((Backend::Sqlite, anchored(Box::new(kv::Sqlite::new(file.clone())))));
    }
    #[cfg(feature = "redb")]
    if header.starts_with(kv::Redb::MAGIC) {
        return Ok((Backend::Redb, anchored(Box::new(kv::Redb::new(file.clone())?))));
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
        return Err(kv::file::held());
    }
    file.unlock_range(past_header, past_header).map_err(unusable)?;
    let mut header = vec![0; file.len().map_err(unusable)?.min(72) as usize];
    read_header(&file, &mut header).map(|()| header).map_err(unusable)
}
