//! Making a store's file, and telling what a file is.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Result};

use crate::draft::{Draft, side_file};
use crate::kv::{self, Kv, lock};
use crate::layout::Head;
use crate::{Backend, Store};

/// The SQLite stores that this process has open, once for each opening. Closing any descriptor of such a file would
/// cancel SQLite's POSIX locks on it, so their headers are never read.
static OPEN_IN_SQLITE: Mutex<Vec<FileId>> = Mutex::new(Vec::new());

/// How long an open waits to finish the work of an erasure that was stopped.
const WIPE_WAIT: Duration = Duration::from_millis(250);

/// A file's device and inode, where there are such things.
type FileId = Option<(u64, u64)>;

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
    let log = side_file(path, "-wal");
    // Looked for in this order, since a store that another process has just made has a log too.
    if backend == Backend::Sqlite && log.exists() && path.symlink_metadata().is_err() {
        let message = "it is left from a store that is gone, and SQLite would apply it to a new one; remove it";
        return Err(named(&log, Error::new(ErrorCode::Input, message)));
    }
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
    let Ok(path) = fs::canonicalize(path) else { return Ok(false) };
    let (metadata, open) = (path.metadata().map_err(io_failure)?, lock(&OPEN_IN_SQLITE));
    let id = file_id(&metadata);
    if (id.is_some() && open.contains(&id)) || side_file(&path, "-wal").exists() {
        return Ok(true);
    }
    #[cfg(feature = "redb")]
    if metadata.is_file() {
        return kv::Redb::is_open(&path);
    }
    Ok(false)
}

fn detect(path: &Path) -> Result<(Backend, Box<dyn Kv>)> {
    let path = &fs::canonicalize(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(ErrorCode::Io, "there is no store here; `whilom init` makes one"),
        _ => io_failure(error),
    })?;
    let metadata = path.metadata().map_err(io_failure)?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorCode::Input, "it is not a file, so not a whilom store"));
    }
    let id = file_id(&metadata);
    #[cfg_attr(not(feature = "sqlite"), allow(unused_mut))]
    let mut open = lock(&OPEN_IN_SQLITE);
    let is_open = id.is_some() && open.contains(&id);
    let mut header = Vec::with_capacity(72);
    if !is_open {
        File::open(path).and_then(|file| file.take(72).read_to_end(&mut header)).map_err(io_failure)?;
    }
    #[cfg(feature = "sqlite")]
    if is_open || header.starts_with(kv::Sqlite::MAGIC) {
        if !is_open && !header.ends_with(&kv::Sqlite::APPLICATION_ID) {
            return Err(Error::new(ErrorCode::Corrupt, "it is an SQLite database, but not a whilom store"));
        }
        // SQLite would take the file for one that a later SQLite wrote, and only read it.
        if header.get(18).is_some_and(|version| *version > 2) {
            return Err(crate::bytes::damaged("SQLite's header is impossible"));
        }
        open.push(id);
        return Ok((Backend::Sqlite, Box::new(kv::Sqlite::open(path, Box::new(Claim(id))))));
    }
    #[cfg(feature = "redb")]
    if header.starts_with(kv::Redb::MAGIC) {
        return Ok((Backend::Redb, Box::new(kv::Redb::open(path))));
    }
    let what = if header.is_empty() { "it is an empty file, not" } else { "it is not" };
    Err(Error::new(ErrorCode::Corrupt, format!("{what} a whilom store; check the path")))
}

#[cfg(unix)]
fn file_id(metadata: &fs::Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn file_id(_: &fs::Metadata) -> FileId {
    None
}

/// One entry of [`OPEN_IN_SQLITE`].
#[cfg(feature = "sqlite")]
struct Claim(FileId);

#[cfg(feature = "sqlite")]
impl Drop for Claim {
    fn drop(&mut self) {
        let mut open = lock(&OPEN_IN_SQLITE);
        if let Some(at) = open.iter().position(|id| *id == self.0) {
            open.swap_remove(at);
        }
    }
}
