//! Making a store's file, and telling what a file is.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Mutex;

use whilom_core::{Error, ErrorCode, Result};

use crate::kv::{self, Kv, lock};
use crate::layout::Head;
use crate::{Backend, Store};

/// The SQLite stores that this process has open, once for each opening. Closing any descriptor of such a file would
/// cancel SQLite's POSIX locks on it, so their headers are never read.
static OPEN_IN_SQLITE: Mutex<Vec<FileId>> = Mutex::new(Vec::new());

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

    /// Opens a store of either backend. Never creates a file, or changes one that is not a store.
    pub fn open(path: &Path) -> Result<Self> {
        let store = detect(path).map(|(backend, kv)| Self::new(backend, kv));
        store.and_then(|store| store.snapshot().map(|_| store)).map_err(|error| named(path, error))
    }
}

fn named(path: &Path, mut error: Error) -> Error {
    error.message = format!("{}: {}", path.display().to_string().escape_debug(), error.message);
    error
}

fn io_failure(error: io::Error) -> Error {
    Error::new(ErrorCode::Io, error.to_string())
}

/// Builds the store under another name and then links it, so that nobody sees half of one.
fn create_if_absent(path: &Path, backend: Backend) -> Result<bool> {
    let mut log = path.to_owned();
    log.as_mut_os_string().push("-wal");
    let has_log = backend == Backend::Sqlite && log.exists();
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    if has_log {
        let message = "it is left from a store that is gone, and SQLite would apply it to a new one; remove it";
        return Err(named(&log, Error::new(ErrorCode::Input, message)));
    }
    build_and_link(path, backend).map_err(|error| named(path, error))
}

fn build_and_link(path: &Path, backend: Backend) -> Result<bool> {
    let path = std::path::absolute(path).map_err(io_failure)?;
    let folder = path.parent().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| Error::new(ErrorCode::Io, "its folder does not exist; make the folder first"))?;
    let draft = tempfile::Builder::new().prefix(".whilom-").tempfile_in(folder).map_err(io_failure)?.into_temp_path();
    match backend {
        #[cfg(feature = "redb")]
        Backend::Redb => kv::Redb::initialize(&draft, Head::first_batch())?,
        #[cfg(feature = "sqlite")]
        Backend::Sqlite => kv::Sqlite::initialize(&draft, Head::first_batch())?,
        _ => return Err(Error::new(ErrorCode::Input, format!("this build cannot make a {backend:?} file"))),
    }
    match draft.persist_noclobber(&path) {
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        linked => linked.map_err(|refusal| io_failure(refusal.error))?,
    }
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(io_failure)?;
    }
    Ok(true)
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
