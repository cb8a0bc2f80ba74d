//! Finding the write-ahead log of a store, wherever a rename has left it, and keeping other files' logs away from it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound::{self, Excluded, Included};
use std::path::{Path, PathBuf};

use redb::StorageBackend;
use redb::backends::FileBackend;

use super::index::WalIndex;
use super::note::{ANY_SALT, NO_SALT, Note, Salt, salt_of_log, write_home};
use crate::file::system::{FileId, side_file, sync_folder_of};

/// SQLite's own lock: every program that has the store open shares it, and the last takes it alone to remove the log.
pub const OPEN: (Bound<u64>, Bound<u64>) = (Included(0x4000_0002), Excluded(0x4000_0200));

/// Each handle holds a shared lock on one of these bytes of the store's file, chosen by its log. So all who have the
/// file open can be made to use one log, by whatever name they opened it.
const LOG_LOCKS: std::ops::Range<u64> = 1 << 60..1 << 61;

/// Those who may only read the store, and can make no log beside it, share this one. Each has a log of its own.
pub const PRIVATE_LOG_LOCK: u64 = LOG_LOCKS.start;

/// A log and its index, `HOME-wal` and `HOME-shm`, by their `HOME`.
#[derive(Clone, PartialEq)]
pub struct LogName(pub PathBuf);

impl LogName {
    /// The paths of the log and of its index.
    pub fn paths(&self) -> [PathBuf; 2] {
        ["-wal", "-shm"].map(|suffix| side_file(&self.0, suffix))
    }

    /// Where this log goes when another store takes its name.
    pub fn aside(&self, salt: Salt) -> Self {
        Self(side_file(&self.0, &format!(".{salt:08x}")))
    }

    /// The ids of both files, if both are there.
    pub fn ids(&self) -> Option<[FileId; 2]> {
        let [log, index] = self.paths().map(|path| FileId::at(&path).ok());
        Some([log?, index?])
    }

    fn salt(&self) -> io::Result<Option<Salt>> {
        open_if_there(&self.paths()[0])?.map_or(Ok(None), |log| salt_of_log(&log))
    }

    fn is_in_use(&self) -> io::Result<bool> {
        open_if_there(&self.paths()[1])?.map_or(Ok(false), |index| WalIndex::is_in_use(&index))
    }

    /// Whether this log, which has `salt` and which nobody uses, was written for another file than the one with `note`.
    fn is_foreign(&self, salt: Salt, note: &Note) -> io::Result<bool> {
        match note.salt {
            // A log that was noted has its salt in its index. One that was not may be this file's.
            NO_SALT => {
                let index = open_if_there(&self.paths()[1])?;
                Ok(index.map_or(Ok(None), |index| WalIndex::last_salt(&index))? == Some(salt))
            }
            noted => Ok(noted != salt && noted != ANY_SALT),
        }
    }

    fn move_to(&self, other: &Self) -> io::Result<()> {
        for (from, to) in self.paths().iter().zip(other.paths()) {
            unless_absent(fs::rename(from, to))?;
        }
        sync_folder_of(&other.0)
    }

    pub fn remove(&self) -> io::Result<()> {
        self.paths().iter().try_for_each(|path| unless_absent(fs::remove_file(path)).map(drop))
    }

    /// Frees this name. A log with commits is kept, since its own store may only have been renamed.
    fn set_aside(&self) -> io::Result<()> {
        match self.salt()? {
            Some(salt) => self.move_to(&self.aside(salt)),
            None => self.remove(),
        }
    }
}

/// The byte of the store's file that the users of a log lock.
pub fn lock_of([log, index]: [FileId; 2]) -> u64 {
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&log.inode.to_be_bytes(), index.inode);
    LOG_LOCKS.start + 1 + hash % (LOG_LOCKS.end - LOG_LOCKS.start - 1)
}

/// Whether another handle has joined a log of this store.
pub fn has_other_handles(store: &FileBackend) -> io::Result<bool> {
    Ok(store.query_lock_range(Included(LOG_LOCKS.start), Excluded(LOG_LOCKS.end))?)
}

/// A store that is being opened, and is in need of its log.
pub struct LogSearch<'a> {
    pub store: &'a FileBackend,
    pub id: FileId,
    pub note: &'a Note,
}

impl LogSearch<'_> {
    /// The name of the log to use, where nothing lies but the store's own log. It is `beside`, unless the log is in use
    /// beside another hard link. `None` if other handles use a log that cannot be found.
    pub fn settle(&self, beside: LogName) -> io::Result<Option<LogName>> {
        let has_other_handles = has_other_handles(self.store)?;
        if !has_other_handles && self.store.query_lock_range(OPEN.0, OPEN.1)? {
            // Only another program has it open, and its log is beside the store.
            return Ok(Some(beside));
        }
        for name in self.candidates(&beside) {
            if !self.is_own(&name, has_other_handles)? {
                continue;
            }
            // The store may have been renamed again by now, so it need not be at `beside`.
            if name == beside || self.id.is_at(&name.0) {
                return Ok(Some(name));
            }
            beside.set_aside()?;
            name.move_to(&beside)?;
            // This fails only for a reader that may not write, which can still use the log.
            drop(write_home(self.store, self.note, self.id.inode, &beside.0));
            return Ok(Some(beside));
        }
        if has_other_handles {
            // They may have been killed meanwhile.
            return if self::has_other_handles(self.store)? { Ok(None) } else { self.settle(beside) };
        }
        self.require_whole(&beside)?;
        if beside.is_in_use()? || beside.salt()?.map_or(Ok(false), |salt| beside.is_foreign(salt, self.note))? {
            beside.set_aside()?;
        }
        Ok(Some(beside))
    }

    /// Fails if the store was moved away from a log that may have commits, and that is not to be found.
    fn require_whole(&self, beside: &LogName) -> io::Result<()> {
        let Note { inode, home, .. } = self.note;
        if *inode != self.id.inode || home.as_os_str().is_empty() || self.id.is_at(home) {
            return Ok(());
        }
        // A log that was emptied has nothing that the store lacks.
        for name in self.candidates(beside) {
            if name.ids().is_some() && name.salt()?.is_none() {
                return Ok(());
            }
        }
        let [was, here] = [&LogName(home.clone()), beside].map(|name| name.paths()[0].display().to_string());
        Err(io::Error::other(format!(
            "it was moved without being closed, and its latest commits may be in the log that was {}; move that to {}, \
             or, if it is gone, copy the store and open the copy",
            was.escape_debug(),
            here.escape_debug()
        )))
    }

    /// Where the store's log may be. A copy of a store has its note, but no claim on its log.
    fn candidates(&self, beside: &LogName) -> Vec<LogName> {
        let mut names = vec![beside.clone()];
        if let Some(old_name) = self.note.home.file_name().filter(|_| self.note.inode == self.id.inode) {
            // The second is for a store whose folder was renamed as well.
            names.extend([self.note.home.clone(), beside.0.with_file_name(old_name)].map(LogName));
            names.dedup();
            names.extend(names.clone().iter().map(|name| name.aside(self.note.salt)));
        }
        names
    }

    fn is_own(&self, name: &LogName, has_other_handles: bool) -> io::Result<bool> {
        if has_other_handles {
            let Some(byte) = name.ids().map(lock_of) else { return Ok(false) };
            return Ok(self.store.query_lock_range(Included(byte), Included(byte))?);
        }
        // A copy must not take a log from the open store that it has replaced.
        Ok(name.salt()? == Some(self.note.salt) && (self.note.inode == self.id.inode || !name.is_in_use()?))
    }
}

fn open_if_there(path: &Path) -> io::Result<Option<FileBackend>> {
    Ok(unless_absent(File::open(path))?.map(FileBackend::new))
}

pub fn unless_absent<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
