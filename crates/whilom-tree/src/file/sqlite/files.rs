//! The three files of an open SQLite store, and the steps of joining and leaving those who share them.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Bound::{self, Included};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use whilom_core::{Error, ErrorCode, Result};

use super::index::WalIndex;
use super::logs::{LogName, LogSearch, OPEN, PRIVATE_LOG_LOCK, has_other_handles, lock_of, unless_absent};
use super::note::{self, ANY_SALT, Note, Salt};
use crate::file::anchor::StoreFile;
use crate::file::system::{FileId, held, sync_folder_of, unusable};

/// How long to wait while another connection recovers or removes the write-ahead log.
pub const LOG_WAIT: Duration = Duration::from_secs(30);

/// The least length of a log. On a FAT volume, macOS gives a file another inode whenever it stops being empty.
pub const LEAST_LOG_LENGTH: u64 = cfg!(target_vendor = "apple") as u64;

/// Held by a handle while it joins or leaves.
const GATE: (Bound<u64>, Bound<u64>) = (Included(1 << 61), Included(1 << 61));

/// A store's file, its log and the log's index. All of a handle's connections use these same descriptors.
pub struct Files {
    pub index: WalIndex,
    pub log: FileBackend,
    pub store: LockedFile,
    pub name: LogName,
    id: FileId,
    log_ids: [FileId; 2],
    /// Whether the log and its index are temporary files that nobody else sees.
    is_private: bool,
    has_synced_folder: OnceLock<()>,
}

/// The store's file, which releases its locks when dropped.
pub struct LockedFile {
    pub file: FileBackend,
    pub is_writable: bool,
    /// The log to remove first, once the index is no longer mapped.
    finished_log: OnceLock<LogName>,
}

impl LockedFile {
    fn lock_gate(&self) -> Result<()> {
        // A file that is open only for reading can have no exclusive lock.
        let try_lock = if self.is_writable { FileBackend::try_lock_range } else { FileBackend::try_lock_shared_range };
        wait_for(|| try_lock(&self.file, GATE.0, GATE.1))
    }

    /// `None` if side files cannot be made for a store that this handle may not write, and that nobody else has open.
    fn unless_read_only<T>(&self, opened: io::Result<T>) -> io::Result<Option<T>> {
        // Another reader may be at the gate too, on its way to a private log.
        let is_at_gate = || self.file.query_lock_range(GATE.0, GATE.1);
        let is_shared = || -> io::Result<bool> {
            let is_open = self.file.query_lock_range(OPEN.0, OPEN.1)? && !is_at_gate()?;
            Ok((is_open || has_other_handles(&self.file)?) && !has_private_readers(&self.file)?)
        };
        let is_refusal = |error: &io::Error| {
            !self.is_writable && matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
        };
        match opened {
            Err(error) if is_refusal(&error) && !is_shared()? => Ok(None),
            opened => opened.map(Some),
        }
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        drop(self.finished_log.get().map(LogName::remove));
        drop(self.file.close());
    }
}

impl Files {
    /// Opens the store's files, and joins the others who have them open.
    pub fn join(file: &StoreFile) -> Result<Self> {
        let (opened, is_writable) = file
            .reopen(true)
            .map(|opened| (opened, true))
            .or_else(|_| file.reopen(false).map(|opened| (opened, false)))?;
        let (id, metadata) = (FileId::of(&opened).map_err(unusable)?, opened.metadata().map_err(unusable)?);
        let store = LockedFile { file: FileBackend::new(opened), is_writable, finished_log: OnceLock::new() };
        wait_for(|| Ok(!(is_writable && has_private_readers(&store.file)?)))?;
        store.lock_gate()?;
        wait_for(|| store.file.try_lock_shared_range(OPEN.0, OPEN.1))?;
        let note =
            Note::read(&store.file).map_err(unusable)?.ok_or_else(|| crate::bytes::damaged("it is cut short"))?;
        let search = LogSearch { store: &store.file, id, note: &note };
        let beside = LogName(file.real_path()?);
        let name = match !is_writable && has_private_readers(&store.file).map_err(unusable)? {
            true => beside,
            false => search.settle(beside).map_err(unusable)?.ok_or_else(log_is_elsewhere)?,
        };
        Self::open_log(store, id, &metadata, name, &note).map_err(unusable)
    }

    fn open_log(store: LockedFile, id: FileId, metadata: &Metadata, name: LogName, note: &Note) -> io::Result<Self> {
        let [log, index] = name.paths();
        let shared = || Ok((open_side_file(&log, metadata)?, open_side_file(&index, metadata)?));
        let joins_private = !store.is_writable && has_private_readers(&store.file)?;
        let shared = if joins_private { None } else { store.unless_read_only(shared())? };
        let is_private = shared.is_none();
        let (log, index) = shared.map_or_else(|| private_log(&log), Ok)?;
        if log.metadata()?.len() == 0 && LEAST_LOG_LENGTH != 0 {
            log.set_len(LEAST_LOG_LENGTH)?;
        }
        let mapped = WalIndex::new(index.try_clone()?, note.salt, !has_other_handles(&store.file)?)?;
        let (log_ids, log) = ([FileId::of(&log)?, FileId::of(&index)?], FileBackend::new(log));
        if store.is_writable && note::salt_of_log(&log)?.is_some() {
            note::write_home(&store.file, note, id.inode, &name.0)?;
        }
        let byte = if is_private { PRIVATE_LOG_LOCK } else { lock_of(log_ids) };
        store.file.lock_shared_range(Included(byte), Included(byte))?;
        store.file.unlock_range(GATE.0, GATE.1)?;
        Ok(Self { index: mapped, log, store, name, id, log_ids, is_private, has_synced_folder: OnceLock::new() })
    }

    /// Whether the log and its index still have their names, so that the next open would find them.
    pub fn is_log_in_place(&self) -> bool {
        self.is_private || self.name.ids() == Some(self.log_ids)
    }

    /// The store's note, unless other bytes have been copied over the file, to which the log must not be applied.
    pub fn note(&self) -> io::Result<Option<Note>> {
        loop {
            let (salts, note) = (self.index.salts(), Note::read(&self.store.file)?);
            if self.index.salts() == salts {
                return Ok(note.filter(|note| note.salt == ANY_SALT || salts.contains(&note.salt)));
            }
        }
    }

    /// Makes the note lead to the log, before a commit goes into it.
    pub fn claim_log(&self, note: &Note) -> io::Result<()> {
        if self.has_synced_folder.get().is_none() {
            // As for SQLite itself, a folder that cannot be read is no reason to refuse a commit.
            self.has_synced_folder.get_or_init(|| drop(sync_folder_of(&self.name.0)));
        }
        note::write_home(&self.store.file, note, self.id.inode, &self.name.0)?;
        note::salt_of_log(&self.log)?.filter(|salt| *salt != note.salt).map_or(Ok(()), |salt| self.note_salt(salt))
    }

    /// Notes the salt of the log, durably. The caller has the write lock.
    pub fn note_salt(&self, salt: Salt) -> io::Result<()> {
        let noted = Note::read(&self.store.file)?.unwrap_or_default().salt;
        self.index.set_salts([noted, salt]);
        note::write_salt(&self.store.file, salt)?;
        self.index.set_salts([salt; 2]);
        Ok(self.store.file.sync_data()?)
    }

    /// Prepares to be dropped. The last to leave moves the log's commits into the store and removes the log. So that a
    /// moved store is whole, whoever leaves one moves the commits too. `checkpoint` says whether it moved them all.
    pub fn leave(&self, checkpoint: impl FnOnce(&str) -> bool) -> Result<()> {
        self.store.lock_gate()?;
        let Some(note) = self.note().map_err(unusable)? else { return Ok(()) };
        let (file, salt) = (&self.store.file, note::salt_of_log(&self.log).map_err(unusable)?);
        file.unlock_range(OPEN.0, OPEN.1).map_err(unusable)?;
        let is_last = match self.store.is_writable {
            true => file.try_lock_range(OPEN.0, OPEN.1).map_err(unusable)?,
            false => !file.query_lock_range(OPEN.0, OPEN.1).map_err(unusable)?,
        };
        let is_moved = !self.is_log_in_place() || !self.id.is_at(&self.name.0);
        let mode = if is_moved { "TRUNCATE" } else { "PASSIVE" };
        let is_emptied = (is_last || is_moved) && (salt.is_none() || checkpoint(mode));
        if is_last && is_emptied {
            if self.store.is_writable && !note.home.as_os_str().is_empty() {
                // The file is whole from here on, wherever it is moved.
                note::write_home(file, &note, self.id.inode, Path::new("")).map_err(unusable)?;
            }
            let names = [self.name.clone(), self.name.aside(note.salt), LogName(note.home)];
            if let Some(name) = names.into_iter().find(|name| name.ids() == Some(self.log_ids)) {
                self.store.finished_log.get_or_init(|| name);
            }
        }
        Ok(())
    }
}

fn has_private_readers(store: &FileBackend) -> Result<bool, BackendError> {
    store.query_lock_range(Included(PRIVATE_LOG_LOCK), Included(PRIVATE_LOG_LOCK))
}

/// A copy of any log, and an empty index. While they are in use no writer can join, so the store stays as it is.
fn private_log(log: &Path) -> io::Result<(File, File)> {
    let mut copy = tempfile::tempfile()?;
    unless_absent(File::open(log))?.map(|mut log| io::copy(&mut log, &mut copy)).transpose()?;
    Ok((copy, tempfile::tempfile()?))
}

/// Opens or makes a file that whoever may write the store may write too.
#[cfg(unix)]
fn open_side_file(path: &Path, store: &Metadata) -> io::Result<File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    let (mut options, mode) = (File::options(), store.mode() & 0o666 | 0o600);
    options.read(true).write(true).create(true).mode(mode).custom_flags(rustix::fs::OFlags::NOFOLLOW.bits() as i32);
    let file = options.open(path)?;
    let made = file.metadata()?;
    if made.len() == 0 && (made.mode() & 0o777, made.uid(), made.gid()) != (mode, store.uid(), store.gid()) {
        // Only the file's owner can undo the umask, and only root can give the file away.
        drop(file.set_permissions(PermissionsExt::from_mode(mode)));
        drop(fchown(&file, Some(store.uid()), Some(store.gid())));
    }
    Ok(file)
}

#[cfg(windows)]
fn open_side_file(path: &Path, _: &Metadata) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

fn wait_for(try_lock: impl Fn() -> Result<bool, BackendError>) -> Result<()> {
    let started = Instant::now();
    while !try_lock().map_err(unusable)? {
        if started.elapsed() >= LOG_WAIT {
            return Err(held());
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

fn log_is_elsewhere() -> Error {
    let message = "another process has the store open under another name or without the right to write beside it, or \
                   its -wal or -shm file was removed; close that process and try again";
    Error::new(ErrorCode::Busy, message)
}
