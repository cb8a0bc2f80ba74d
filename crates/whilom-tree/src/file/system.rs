//! What both file backends need of the file system, and the errors that it gives.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::{Bound, Range};
use std::path::{Path, PathBuf};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use whilom_core::{Error, ErrorCode};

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
        // Once Linux has been asked for a file's times, it records the next write's exactly, which slows a commit.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
            if let Ok(found) = statx(CWD, path, AtFlags::empty(), StatxFlags::INO) {
                return Ok(Self { device: makedev(found.stx_dev_major, found.stx_dev_minor), inode: found.stx_ino });
            }
        }
        path.metadata().map(Self::from_metadata)
    }

    fn from_metadata(metadata: std::fs::Metadata) -> Self {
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

/// Starts an error's message with the path that it is about.
pub fn named(path: &Path, mut error: Error) -> Error {
    error.message = format!("{}: {}", path.display().to_string().escape_debug(), error.message);
    error
}

pub fn io_failure(error: io::Error) -> Error {
    Error::new(ErrorCode::Io, error.to_string())
}
