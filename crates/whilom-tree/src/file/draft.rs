//! A file that is written under another name, so that nobody sees half of it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound::{Excluded, Included};
use std::path::{Path, PathBuf};

use redb::StorageBackend;
use redb::backends::FileBackend;
use tempfile::{Builder, TempDir, TempPath};
use whilom_core::{Error, ErrorCode, Result};

use super::system::{io_failure, named, side_file, sync_folder_of, unusable};

/// Every handle of either backend holds a lock below this byte. redb keeps those above it for its own use on Windows.
const LOCKS_END: u64 = (1 << 62) + 896;

/// How the name of a draft's folder starts. The folder holds the draft, SQLite's side files, and a lock.
const PREFIX: &str = ".whilom-";
const FILE: &str = "unfinished";
const LOCK: &str = "unfinished.lock";

/// A new file that only its owner can read. Unless it is published, dropping it leaves nothing.
pub struct Draft {
    /// Where it is to go, as the caller wrote it.
    target: PathBuf,
    overwrite: bool,
    file: TempPath,
    /// Shows that its process is alive.
    _lock: File,
    _folder: TempDir,
}

impl Draft {
    /// An empty file that is to become the one at `target`. Fails as `input` if that is taken, unless `overwrite`.
    pub fn new(target: &Path, overwrite: bool) -> Result<Self> {
        Self::check_free(target, overwrite)?;
        resolve(target)?.parent().into_iter().for_each(remove_abandoned_drafts);
        Self::beside(target, overwrite)
    }

    fn check_free(target: &Path, overwrite: bool) -> Result<()> {
        let (code, message) = match target.symlink_metadata() {
            Err(_) => return Ok(()),
            Ok(_) if target.metadata().is_ok_and(|found| !found.is_file()) => {
                (ErrorCode::Input, "it is not a plain file; give the path of the file to make")
            }
            Ok(_) if !overwrite => return Err(taken(target)),
            // Whoever has it open would go on with a file that is gone.
            Ok(_) if is_open(target).map_err(|error| named(target, error))? => (
                ErrorCode::Busy,
                "it is a store that is open, or has a -wal file, so it is not replaced; close it, or choose another path",
            ),
            Ok(_) => return Ok(()),
        };
        Err(named(target, Error::new(code, message)))
    }

    pub(super) fn beside(target: &Path, overwrite: bool) -> Result<Self> {
        let make = || {
            let path = resolve(target)?;
            let folder = path.parent().filter(|folder| folder.is_dir());
            let folder =
                folder.ok_or_else(|| Error::new(ErrorCode::Io, "its folder does not exist; make the folder first"))?;
            let folder = Builder::new().prefix(PREFIX).tempdir_in(folder).map_err(io_failure)?;
            let lock = File::create_new(folder.path().join(LOCK)).map_err(io_failure)?;
            lock.lock().map_err(io_failure)?;
            let file = Builder::new().prefix(FILE).rand_bytes(0).tempfile_in(&folder).map_err(io_failure)?;
            Ok(Self { target: target.into(), overwrite, file: file.into_temp_path(), _lock: lock, _folder: folder })
        };
        make().map_err(|error| named(target, error))
    }

    /// Where it is until it is published.
    pub fn path(&self) -> &Path {
        &self.file
    }

    /// Gives it its name, durably. Its contents must have been synced.
    pub fn publish(self) -> Result<()> {
        let target = self.target.clone();
        // SQLite says nothing when closing fails to move its log into the file.
        if side_file(self.path(), "-wal").exists() {
            return Err(named(&target, Error::new(ErrorCode::Io, "cannot write the whole store; is the disk full?")));
        }
        Self::check_free(&target, self.overwrite)?;
        if self.try_publish()? { Ok(()) } else { Err(taken(&target)) }
    }

    /// The same, but it returns whether the name was free.
    pub(super) fn try_publish(self) -> Result<bool> {
        let Self { target, overwrite, file, _lock, _folder } = self;
        let link = || {
            let path = resolve(&target)?;
            let renamed = match if overwrite { file.persist(&path) } else { file.persist_noclobber(&path) } {
                Err(refusal) if !overwrite && refusal.error.kind() != ErrorKind::AlreadyExists => {
                    rename_under_lock(refusal.path, &path)
                }
                renamed => renamed.map_err(|refusal| refusal.error),
            };
            match renamed {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
                renamed => renamed.and_then(|()| sync_folder_of(&path)).map(|()| true).map_err(io_failure),
            }
        };
        link().map_err(|error| named(&target, error))
    }
}

/// Gives a file a name that is free, on a volume such as exFAT that has neither hard links nor a rename that refuses to
/// replace. A lock on the folder keeps other drafts from taking the name in between.
fn rename_under_lock(file: TempPath, path: &Path) -> io::Result<()> {
    let folder = File::open(path.parent().unwrap_or(path))?;
    folder.lock()?;
    let is_taken = path.symlink_metadata().is_ok();
    let renamed = if is_taken { Err(ErrorKind::AlreadyExists.into()) } else { file.persist(path).map_err(Into::into) };
    folder.unlock().and(renamed)
}

/// Whether any process has the file at `path` open as a store.
fn is_open(path: &Path) -> Result<bool> {
    let Ok(path) = path.canonicalize() else { return Ok(false) };
    let file = FileBackend::new(File::open(&path).map_err(io_failure)?);
    Ok(side_file(&path, "-wal").exists()
        || file.query_lock_range(Included(0), Excluded(LOCKS_END)).map_err(unusable)?)
}

fn taken(target: &Path) -> Error {
    named(target, Error::new(ErrorCode::Input, "it already exists; ").hint("choose another path, or pass <overwrite>"))
}

/// The absolute path of the file that a path names, through any link.
fn resolve(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(io_failure)
}

/// Removes the drafts that killed processes have left in a folder, which are hidden and may hold a store's values.
pub(super) fn remove_abandoned_drafts(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let (draft, lock) = (entry.path().join(FILE), entry.path().join(LOCK));
        // The lock is taken before the draft is made.
        if draft.is_file() && lock.is_file() && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok()) {
            drop(fs::remove_dir_all(entry.path()));
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn without_links_only_one_of_many_drafts_gets_the_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        let publish = || {
            let Draft { file, _folder, .. } = Draft::beside(&path, false).unwrap();
            rename_under_lock(file, &path).inspect_err(|error| assert_eq!(error.kind(), ErrorKind::AlreadyExists))
        };
        let outcomes = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(publish)).map(|it| it.join().unwrap()));
        assert_eq!(outcomes.iter().flatten().count(), 1);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
