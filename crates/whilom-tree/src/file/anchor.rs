//! Tying a backend to the file that its path named, and the process that opened it.
//!
//! An open file outlives its name, and a child of `fork` shares its parent's locks. In either case a commit would be
//! acknowledged and then lost, so every call first makes sure that neither has happened.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::mem;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use whilom_core::{Error, ErrorCode, Result};

use super::draft::remove_abandoned_drafts;
use super::system::{FileId, unusable};
use crate::kv::{Batch, Kv, KvRead, KvWrite};

/// Reads this close together share one look at the path, which costs a fifth of a point goal. It is too short a time
/// to fork, or to put another store at the path and commit to it.
const READ_CHECK_INTERVAL: Duration = Duration::from_micros(25);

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
    /// Opens the file that `path` names now.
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
        require_process(self.process)
    }
}

fn require_process(opener: u32) -> Result<()> {
    if process::id() == opener { Ok(()) } else { Err(after_fork()) }
}

/// The error for a store that is used in a child of `fork`.
pub fn after_fork() -> Error {
    Error::new(ErrorCode::Io, "this store was opened by the parent of this process; open it again after the fork")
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
        // The parent may have ended this snapshot since, and used its blocks again. Block 0 needs no system call: it is
        // read as each snapshot is taken, which was checked.
        if key != 0 {
            require_process(self.process)?;
        }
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
        let anchor = |write_lock| {
            Box::new(AnchoredWriteLock { write_lock: self.file.bind(write_lock), file: self.file.clone() }) as _
        };
        Ok(self.backend.try_write()?.map(anchor))
    }

    fn check(&self) -> Result<()> {
        self.check_anchor().and_then(|()| self.backend.check())
    }

    fn compact(&self, wait: Duration) -> Result<()> {
        self.check_anchor()?;
        self.file.real_path()?.parent().into_iter().for_each(remove_abandoned_drafts);
        self.backend.compact(wait)
    }
}

struct AnchoredWriteLock {
    write_lock: ProcessBound<Box<dyn KvWrite>>,
    file: Arc<StoreFile>,
}

impl AnchoredWriteLock {
    fn finish(self, commit: impl FnOnce(Box<dyn KvWrite>) -> Result<()>) -> Result<()> {
        self.file.check_process()?;
        self.file.check_path()?;
        commit(self.write_lock.into_inner())?;
        self.file.check_path().map_err(in_doubt)
    }
}

/// Adds to an error that came after a commit was written.
pub fn in_doubt(mut error: Error) -> Error {
    error.message.push_str(". The commit that was under way may be in the file that was moved");
    error
}

impl KvWrite for AnchoredWriteLock {
    fn commit(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|write_lock| write_lock.commit(batch))
    }

    fn replace(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|write_lock| write_lock.replace(batch))
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        self.write_lock.has_earlier_readers()
    }

    fn wipe(&self) -> Result<()> {
        self.write_lock.wipe()
    }
}
