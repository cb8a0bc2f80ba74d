//! The note in an SQLite store that says which write-ahead log is its own, and where that is.
//!
//! SQLite finds a log by its name alone. It would miss the log of a file that was renamed, and apply the log of a file
//! that was replaced to the new one. The note lies in the unused middle of the first page, which SQLite never reads.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use redb::StorageBackend;
use redb::backends::FileBackend;

use super::Sqlite;

/// Where the note is: the salt in 4 bytes, the inode in 8, the length of the home in 2, and the home.
pub const NOTE: Range<usize> = 512..2048;
const SALT: Range<usize> = NOTE.start..NOTE.start + 4;

/// The random number that SQLite puts in a log's header and in each frame, anew whenever it starts the log over.
pub type Salt = u32;

/// The salt of a file that has never had a note.
pub const NO_SALT: Salt = 0;

/// The salt of a file whose note is unknown, so that any log may be its own.
pub const ANY_SALT: Salt = Salt::MAX;

/// What a store's file says of its log.
#[derive(Default)]
pub struct Note {
    pub salt: Salt,
    /// The inode of the file that the note was written in. A copy of the file has another.
    pub inode: u64,
    /// The path that the log's name was made from. It is empty once the last handle has removed the log.
    pub home: PathBuf,
}

impl Note {
    /// The note of a file, or `None` if it is not an SQLite file.
    pub fn read(file: &FileBackend) -> io::Result<Option<Self>> {
        let mut page = [0; NOTE.end];
        if !read_if_there(file, 0, &mut page)? || !page.starts_with(Sqlite::MAGIC) {
            return Ok(None);
        }
        let decode = || {
            let (salt, rest) = page[NOTE].split_first_chunk()?;
            let (inode, rest) = rest.split_first_chunk()?;
            let (length, rest) = rest.split_first_chunk()?;
            let home = rest.get(..u16::from_be_bytes(*length).into()).map(path_from_bytes).unwrap_or_default();
            Some(Self { salt: Salt::from_be_bytes(*salt), inode: u64::from_be_bytes(*inode), home })
        };
        Ok(if has_room(&page) { decode() } else { Some(Self { salt: ANY_SALT, ..Self::default() }) })
    }
}

/// Notes the salt of the file's log. The caller syncs.
pub fn write_salt(file: &FileBackend, salt: Salt) -> io::Result<()> {
    write(file, SALT.start, &salt.to_be_bytes())
}

/// Notes where the file's log is, unless the note says so already.
pub fn write_home(file: &FileBackend, note: &Note, inode: u64, home: &Path) -> io::Result<()> {
    let home = Some(home.as_os_str().as_encoded_bytes()).filter(|home| home.len() <= NOTE.len() - 14).unwrap_or(&[]);
    if note.inode == inode && note.home.as_os_str().as_encoded_bytes() == home {
        return Ok(());
    }
    write(file, SALT.end, &[&inode.to_be_bytes()[..], &(home.len() as u16).to_be_bytes(), home].concat())?;
    Ok(file.sync_data()?)
}

fn write(file: &FileBackend, at: usize, bytes: &[u8]) -> io::Result<()> {
    let mut header = [0; NOTE.start];
    file.read(0, &mut header)?;
    if has_room(&header) { Ok(file.write(at as u64, bytes)?) } else { Ok(()) }
}

/// Hides the salt in a first page on its way to SQLite. The page may go into the log, and another program's checkpoint
/// may copy it back. That then leaves a note that is unknown, and not one that is wrong.
pub fn hide_salt(page: &mut [u8]) {
    if page.len() >= NOTE.end && has_room(page) {
        page[SALT].copy_from_slice(&ANY_SALT.to_be_bytes());
    }
}

/// Whether a first page leaves the note's place free. It does unless another program has added many tables.
pub fn has_room(page: &[u8]) -> bool {
    let number = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let (cells, first_cell) = (number(103), number(105));
    112 + 2 * cells <= NOTE.start && first_cell >= NOTE.end
}

/// The salt of a log, unless it has no frames.
pub fn salt_of_log(log: &FileBackend) -> io::Result<Option<Salt>> {
    let mut start = [0; 48];
    let is_there = read_if_there(log, 0, &mut start)?;
    let (header, first_frame) = start.split_at(32);
    Ok(salt_of_frame(first_frame).filter(|_| is_there && header[16..24] == first_frame[8..16]))
}

/// The salt in the header of a frame.
pub fn salt_of_frame(frame: &[u8]) -> Option<Salt> {
    frame.get(12..)?.first_chunk().map(|salt| Salt::from_be_bytes(*salt))
}

/// Reads, and returns whether the file was long enough.
pub fn read_if_there(file: &FileBackend, at: u64, into: &mut [u8]) -> io::Result<bool> {
    match file.read(at, into).map_err(io::Error::from) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

#[cfg(unix)]
fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(windows)]
fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
