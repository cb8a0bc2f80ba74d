//! The layer through which SQLite reaches a store's [`Files`], which it calls a VFS.
//!
//! SQLite's own layer takes POSIX locks. Those belong to the process, and closing any descriptor of the file cancels
//! them all, so a host that copied its folder would let a second writer in. This one takes the same locks on the same
//! bytes, but as locks of the open file, which only their holder can release. It also opens nothing by name, and keeps
//! temporary files beside the store.
//!
//! Every `unsafe` here rests on SQLite's side of the interface. It passes each method a file that [`open`] filled in and
//! [`close`] has not yet ended, from one thread at a time, with buffers of the stated sizes.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::{ptr, slice};

use redb::StorageBackend;
use redb::backends::FileBackend;
use rusqlite::OpenFlags;
use rusqlite::config::DbConfig;
use rusqlite::ffi::*;

use super::files::{Files, LEAST_LOG_LENGTH};
use super::note::{self, NOTE};

/// Where the first frame of a log starts.
const FIRST_FRAME: i64 = 32;

/// A layer that is registered with SQLite for one set of files.
pub struct Vfs {
    registered: *mut sqlite3_vfs,
    name: CString,
    pub files: Arc<Files>,
}

// SAFETY: only SQLite uses `registered` until `drop`, and changes it only under its own mutex.
unsafe impl Send for Vfs {}
unsafe impl Sync for Vfs {}

/// A connection, which keeps its layer alive.
pub struct Connection {
    inner: rusqlite::Connection,
    _vfs: Arc<Vfs>,
}

impl Deref for Connection {
    type Target = rusqlite::Connection;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl Vfs {
    pub fn register(files: Files) -> io::Result<Arc<Self>> {
        let files = Arc::new(files);
        let name = CString::new(format!("whilom-{files:p}"))?;
        // SAFETY: the system's layer is static. Its clock, sleep and random numbers, which are all that is kept of it,
        // use none of the fields that are replaced.
        let system = unsafe { sqlite3_vfs_find(ptr::null()).as_ref() };
        let registered = Box::into_raw(Box::new(sqlite3_vfs {
            iVersion: 2,
            szOsFile: size_of::<OpenFile>() as c_int,
            zName: name.as_ptr(),
            pAppData: Arc::as_ptr(&files).cast_mut().cast(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_path),
            ..*system.ok_or_else(|| io::Error::other("SQLite could not start"))?
        }));
        // SAFETY: the layer, its name and its files last until `drop` has unregistered it.
        unsafe { sqlite3_vfs_register(registered, 0) };
        Ok(Arc::new(Self { registered, name, files }))
    }

    pub fn connect(self: &Arc<Self>) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let inner = rusqlite::Connection::open_with_flags_and_vfs("store", flags, self.name.as_c_str())?;
        // `Files::leave` does what closing the last connection would.
        inner.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(Connection { inner, _vfs: self.clone() })
    }
}

impl Drop for Vfs {
    fn drop(&mut self) {
        // SAFETY: every connection holds a reference, so none is left, and the pointer came from a box.
        unsafe {
            sqlite3_vfs_unregister(self.registered);
            drop(Box::from_raw(self.registered));
        }
    }
}

/// One file of one connection.
#[repr(C)]
struct OpenFile<'vfs> {
    base: sqlite3_file,
    files: &'vfs Files,
    kind: FileKind,
    /// The locks of the log's index that this connection holds, as bits.
    locks: u8,
}

enum FileKind {
    Store,
    Log,
    Temporary(Box<FileBackend>),
}

impl OpenFile<'_> {
    unsafe fn from<'a>(file: *mut sqlite3_file) -> &'a mut Self {
        unsafe { &mut *file.cast() }
    }

    fn bytes(&self) -> &FileBackend {
        match &self.kind {
            FileKind::Store => &self.files.store.file,
            FileKind::Log => &self.files.log,
            FileKind::Temporary(file) => file,
        }
    }

    /// Reads, and returns whether the file was long enough. What is past its end reads as zeros.
    fn read(&self, at: u64, into: &mut [u8]) -> io::Result<bool> {
        let is_whole = note::read_if_there(self.bytes(), at, into)?;
        if !is_whole {
            into.fill(0);
            let there = self.bytes().len()?.saturating_sub(at).min(into.len() as u64);
            note::read_if_there(self.bytes(), at, &mut into[..there as usize])?;
        } else if matches!((&self.kind, at), (FileKind::Store, 0)) {
            note::hide_salt(into);
        }
        Ok(is_whole)
    }

    fn write(&self, at: i64, bytes: &[u8]) -> io::Result<()> {
        match (&self.kind, at, note::salt_of_frame(bytes)) {
            (FileKind::Store, 0, _) if bytes.len() >= NOTE.end && note::has_room(bytes) => {
                self.bytes().write(0, &bytes[..NOTE.start])?;
                return Ok(self.bytes().write(NOTE.end as u64, &bytes[NOTE.end..])?);
            }
            // The log starts over, so all that it held is in the store.
            (FileKind::Log, FIRST_FRAME, Some(salt)) => self.files.note_salt(salt)?,
            _ => {}
        }
        Ok(self.bytes().write(at as u64, bytes)?)
    }

    /// Takes or releases locks of the log's index, and returns whether it could.
    fn lock_index(&mut self, first: usize, count: usize, flags: c_int) -> io::Result<bool> {
        let (slots, bits) = (first..first + count, ((1u16 << (first + count)) - (1 << first)) as u8);
        match (flags & SQLITE_SHM_UNLOCK != 0, self.locks & bits != 0) {
            (true, true) => {
                self.files.index.unlock(slots)?;
                self.locks &= !bits;
            }
            (false, false) if self.files.index.try_lock(slots, flags & SQLITE_SHM_EXCLUSIVE != 0)? => {
                self.locks |= bits
            }
            (false, false) => return Ok(false),
            (true, false) | (false, true) => {}
        }
        Ok(true)
    }
}

/// SQLite's code for an outcome.
fn code(outcome: Result<(), impl Into<io::Error>>, failure: c_int) -> c_int {
    match outcome.map_err(|error| error.into().kind()) {
        Ok(()) => SQLITE_OK,
        Err(ErrorKind::StorageFull) => SQLITE_FULL,
        Err(_) => failure,
    }
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: sqlite3_filename,
    file: *mut sqlite3_file,
    mut flags: c_int,
    flags_out: *mut c_int,
) -> c_int {
    let files: &Files = unsafe { &*(*vfs).pAppData.cast() };
    let kind = match files.name.0.parent() {
        Some(folder) if name.is_null() => {
            tempfile::tempfile_in(folder).ok().map(|file| FileKind::Temporary(FileBackend::new(file).into()))
        }
        _ if flags & SQLITE_OPEN_MAIN_DB != 0 => Some(FileKind::Store),
        _ => (flags & SQLITE_OPEN_WAL != 0).then_some(FileKind::Log),
    };
    let Some(kind) = kind else {
        unsafe { (*file).pMethods = ptr::null() };
        return SQLITE_CANTOPEN;
    };
    if matches!(kind, FileKind::Store) && !files.store.is_writable {
        flags = flags & !SQLITE_OPEN_READWRITE | SQLITE_OPEN_READONLY;
    }
    unsafe {
        file.cast::<OpenFile>().write(OpenFile { base: sqlite3_file { pMethods: &METHODS }, files, kind, locks: 0 });
        flags_out.as_mut().into_iter().for_each(|out| *out = flags);
    }
    SQLITE_OK
}

extern "C" fn delete(_: *mut sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    SQLITE_OK
}

/// There is always a log, and never a rollback journal.
unsafe extern "C" fn access(_: *mut sqlite3_vfs, name: *const c_char, _: c_int, exists: *mut c_int) -> c_int {
    unsafe { *exists = CStr::from_ptr(name).to_bytes().ends_with(b"-wal").into() };
    SQLITE_OK
}

unsafe extern "C" fn full_path(_: *mut sqlite3_vfs, name: *const c_char, size: c_int, out: *mut c_char) -> c_int {
    let name = unsafe { CStr::from_ptr(name) }.to_bytes_with_nul();
    if name.len() > size as usize {
        return SQLITE_CANTOPEN;
    }
    unsafe { ptr::copy_nonoverlapping(name.as_ptr().cast(), out, name.len()) };
    SQLITE_OK
}

static METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 2,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(sync),
    xFileSize: Some(size),
    // With a log, the store's own lock only says that it is open, and `Files` holds that for all connections.
    xLock: Some(ignore),
    xUnlock: Some(ignore),
    xCheckReservedLock: Some(is_reserved),
    xFileControl: Some(control),
    xSectorSize: Some(sector_size),
    xDeviceCharacteristics: Some(characteristics),
    xShmMap: Some(map_index),
    xShmLock: Some(lock_index),
    xShmBarrier: Some(barrier),
    xShmUnmap: Some(ignore),
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    unsafe { file.cast::<OpenFile>().drop_in_place() };
    SQLITE_OK
}

unsafe extern "C" fn read(file: *mut sqlite3_file, into: *mut c_void, length: c_int, at: i64) -> c_int {
    let (file, into) = unsafe { (OpenFile::from(file), slice::from_raw_parts_mut(into.cast(), length as usize)) };
    let by_length = |is_whole| if is_whole { SQLITE_OK } else { SQLITE_IOERR_SHORT_READ };
    file.read(at as u64, into).map_or(SQLITE_IOERR_READ, by_length)
}

unsafe extern "C" fn write(file: *mut sqlite3_file, bytes: *const c_void, length: c_int, at: i64) -> c_int {
    let (file, bytes) = unsafe { (OpenFile::from(file), slice::from_raw_parts(bytes.cast(), length as usize)) };
    code(file.write(at, bytes), SQLITE_IOERR_WRITE)
}

unsafe extern "C" fn truncate(file: *mut sqlite3_file, length: i64) -> c_int {
    let length = if length == 0 { LEAST_LOG_LENGTH } else { length as u64 };
    code(unsafe { OpenFile::from(file) }.bytes().set_len(length), SQLITE_IOERR_TRUNCATE)
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, _: c_int) -> c_int {
    code(unsafe { OpenFile::from(file) }.bytes().sync_data(), SQLITE_IOERR_FSYNC)
}

unsafe extern "C" fn size(file: *mut sqlite3_file, out: *mut i64) -> c_int {
    unsafe { code(OpenFile::from(file).bytes().len().map(|length| *out = length as i64), SQLITE_IOERR_FSTAT) }
}

extern "C" fn ignore(_: *mut sqlite3_file, _: c_int) -> c_int {
    SQLITE_OK
}

unsafe extern "C" fn is_reserved(_: *mut sqlite3_file, out: *mut c_int) -> c_int {
    unsafe { *out = 0 };
    SQLITE_OK
}

extern "C" fn control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    SQLITE_NOTFOUND
}

extern "C" fn sector_size(_: *mut sqlite3_file) -> c_int {
    4096
}

/// What SQLite's own layer assumes of a disk.
extern "C" fn characteristics(_: *mut sqlite3_file) -> c_int {
    SQLITE_IOCAP_POWERSAFE_OVERWRITE | SQLITE_IOCAP_SUBPAGE_READ
}

unsafe extern "C" fn map_index(
    file: *mut sqlite3_file,
    region: c_int,
    _size: c_int,
    extend: c_int,
    out: *mut *mut c_void,
) -> c_int {
    let address = unsafe { OpenFile::from(file) }.files.index.region(region as usize, extend != 0);
    code(address.map(|address| unsafe { *out = address.cast() }), SQLITE_IOERR_SHMMAP)
}

unsafe extern "C" fn lock_index(file: *mut sqlite3_file, first: c_int, count: c_int, flags: c_int) -> c_int {
    let is_done = unsafe { OpenFile::from(file) }.lock_index(first as usize, count as usize, flags);
    is_done.map_or(SQLITE_IOERR_SHMLOCK, |is_done| if is_done { SQLITE_OK } else { SQLITE_BUSY })
}

extern "C" fn barrier(_: *mut sqlite3_file) {
    fence(Ordering::SeqCst);
}
