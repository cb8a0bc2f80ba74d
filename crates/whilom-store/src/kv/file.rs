//! Tying a backend to the file that its path named, and the process that opened it.
//!
//! An open file outlives its name, and a child of `fork` shares its parent's locks. In either case a commit would be
//! acknowledged and then lost, so every call first makes sure that neither has happened.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem;
use std::ops::{Bound, Deref, Range};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use whilom_core::{Error, ErrorCode, Result};

use super::{Batch, Kv, KvRead, KvWrite};

/// Reads this close together share one look at the path, which costs a fifth of a point goal. It is too short a time
/// to fork, or to put another store at the path and commit to it.
const READ_CHECK_INTERVAL: Duration = Duration::from_micros(25);

/// What tells a file from all others, whatever its names are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

#[cfg(unix)]
impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::from_metadata)
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::from_metadata)
    }

    fn from_metadata(metadata: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

#[cfg(windows)]
impl FileId {
    pub fn of(file: &File) -> io::Result<Self> {
        let information = winapi_util::file::information(file)?;
        Ok(Self { device: information.volume_serial_number(), inode: information.file_index() })
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Self::of(&File::open(path)?)
    }
}

impl FileId {
    /// Whether `path` leads to this file.
    pub fn is_at(self, path: &Path) -> bool {
        Self::at(path).is_ok_and(|found| found == self)
    }
}

/// The file that a path named when a store was opened.
pub struct StoreFile {
    /// Absolute, but with its links unresolved, so that pointing a link elsewhere counts as replacing the store.
    path: PathBuf,
    id: FileId,
    process: u32,
    /// While the file is open, no other gets its id.
    _file: File,
}

impl StoreFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let file = File::open(&path)?;
        Ok(Self { id: FileId::of(&file)?, path, process: process::id(), _file: file })
    }

    /// The file's own name, with no link in it.
    pub fn real_path(&self) -> Result<PathBuf> {
        let path = fs::canonicalize(&self.path).map_err(|error| self.failure(error))?;
        if self.id.is_at(&path) { Ok(path) } else { Err(self.moved()) }
    }

    /// Another descriptor of the same file, with locks of its own.
    pub fn reopen(&self, to_write: bool) -> Result<File> {
        let file = File::options().read(true).write(to_write).open(&self.path).map_err(|error| self.failure(error))?;
        self.check_id(FileId::of(&file)).map(|()| file)
    }

    fn check_path(&self) -> Result<()> {
        self.check_id(FileId::at(&self.path))
    }

    fn check_id(&self, found: io::Result<FileId>) -> Result<()> {
        if found.map_err(|error| self.failure(error))? == self.id { Ok(()) } else { Err(self.moved()) }
    }

    fn failure(&self, error: io::Error) -> Error {
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            self.moved()
        } else {
            unusable(error)
        }
    }

    /// The error for a path that names another store now, or none.
    pub fn moved(&self) -> Error {
        let path = self.path.display().to_string();
        let message =
            format!("{} was moved, replaced or deleted while it was open; open the store again", path.escape_debug());
        Error::new(ErrorCode::Io, message)
    }

    /// Ties `inner` to the process that opened this file.
    pub fn bind<T>(&self, inner: T) -> ProcessBound<T> {
        ProcessBound { inner: Some(inner), process: self.process }
    }

    fn check_process(&self) -> Result<()> {
        let message = "this store was opened by the parent of this process; open it again after the fork";
        if process::id() == self.process { Ok(()) } else { Err(Error::new(ErrorCode::Io, message)) }
    }
}

/// The bytes that redb locks while it writes a file's header.
pub const HEADER_LOCK: Range<u64> = 0..320;

/// Reads the start of a file under [`HEADER_LOCK`]. Without it, the read could be torn, or on Windows fail.
pub fn read_header(file: &FileBackend, into: &mut [u8]) -> Result<(), BackendError> {
    file.lock_shared_range(Bound::Included(HEADER_LOCK.start), Bound::Excluded(HEADER_LOCK.end))?;
    let read = file.read(0, into);
    file.unlock_range(Bound::Included(HEADER_LOCK.start), Bound::Excluded(HEADER_LOCK.end)).and(read)
}

/// The error for a failure of the file system.
pub fn unusable(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("cannot use the store's file: {error}"))
}

/// The error for a file that another program has locked.
pub fn held() -> Error {
    Error::new(ErrorCode::Busy, "another program holds the store's file; close it, or try again when it has finished")
}

/// Makes the names in a folder durable, where the system has a way to.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    let Some(folder) = path.parent().filter(|_| cfg!(unix)) else { return Ok(()) };
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        synced => synced,
    }
}

/// The path of a file that is kept beside another.
pub fn side_file(path: &Path, suffix: &str) -> PathBuf {
    let mut side = path.to_owned();
    side.as_mut_os_string().push(suffix);
    side
}

/// A value that a child of `fork` leaks, because dropping it there would release the parent's locks.
pub struct ProcessBound<T> {
    inner: Option<T>,
    process: u32,
}

impl<T> ProcessBound<T> {
    fn into_inner(mut self) -> T {
        self.inner.take().expect("only this and `drop` take the value")
    }
}

impl<T> Deref for ProcessBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.inner.as_ref().expect("only `into_inner` and `drop` take the value")
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if process::id() != self.process {
            mem::forget(self.inner.take());
        }
    }
}

impl<T: KvRead> KvRead for ProcessBound<T> {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        T::get(self, key)
    }
}

/// Runs a check at most once in an interval, for as long as it passes.
pub struct Throttle {
    interval: Duration,
    start: Instant,
    /// In nanoseconds from `start`.
    due: AtomicU64,
}

impl Throttle {
    pub fn new(interval: Duration) -> Self {
        Self { interval, start: Instant::now(), due: AtomicU64::new(0) }
    }

    pub fn run(&self, check: impl FnOnce() -> Result<()>) -> Result<()> {
        let now = self.start.elapsed();
        if now.as_nanos() as u64 >= self.due.load(Ordering::Relaxed) {
            check()?;
            self.due.store((now + self.interval).as_nanos() as u64, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// A backend that fails once its path names another file, or in a child of `fork`.
pub struct Anchored {
    file: Arc<StoreFile>,
    backend: ProcessBound<Box<dyn Kv>>,
    reads: Throttle,
}

impl Anchored {
    pub fn new(file: Arc<StoreFile>, backend: Box<dyn Kv>) -> Self {
        Self { backend: file.bind(backend), file, reads: Throttle::new(READ_CHECK_INTERVAL) }
    }

    fn check_anchor(&self) -> Result<()> {
        self.file.check_process()?;
        self.file.check_path().inspect_err(|_| self.backend.close())
    }
}

impl Kv for Anchored {
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        self.reads.run(|| self.check_anchor())?;
        self.backend.read()
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        self.check_anchor()?;
        let anchor = |turn| Box::new(AnchoredTurn { turn: self.file.bind(turn), file: self.file.clone() }) as _;
        Ok(self.backend.try_write()?.map(anchor))
    }

    fn check(&self) -> Result<()> {
        self.check_anchor().and_then(|()| self.backend.check())
    }

    fn compact(&self, wait: Duration) -> Result<()> {
        self.check_anchor()?;
        self.file.real_path()?.parent().into_iter().for_each(crate::draft::sweep);
        self.backend.compact(wait)
    }
}

struct AnchoredTurn {
    turn: ProcessBound<Box<dyn KvWrite>>,
    file: Arc<StoreFile>,
}

impl AnchoredTurn {
    fn finish(self, commit: impl FnOnce(Box<dyn KvWrite>) -> Result<()>) -> Result<()> {
        self.file.check_process()?;
        self.file.check_path()?;
        commit(self.turn.into_inner())?;
        self.file.check_path().map_err(in_doubt)
    }
}

/// Adds to an error that came after a commit was written.
pub fn in_doubt(mut error: Error) -> Error {
    error.message.push_str(". The commit that was under way may be in the file that was moved");
    error
}

impl KvWrite for AnchoredTurn {
    fn commit(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|turn| turn.commit(batch))
    }

    fn replace(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|turn| turn.replace(batch))
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        self.turn.has_earlier_readers()
    }

    fn wipe(&self) -> Result<()> {
        self.turn.wipe()
    }
}
