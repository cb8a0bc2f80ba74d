//! Reading a redb file's pages against their checksums, as redb's design document lays them out.
//!
//! redb trusts every page that it reads, and can check only a whole file. A commit through a damaged page may write
//! over sound ones, or panic while it unwinds, which ends the process. So the pages that a commit will use are checked
//! here first. The same walk tells an erasure which bytes are in use.

use std::ops::{Bound, Range};

use redb::StorageBackend;
use redb::backends::FileBackend;
use whilom_core::{Error, ErrorCode, Result};
use xxhash_rust::xxh3::xxh3_128;

use super::panics::failure;
use crate::bytes::damaged;
use crate::file::anchor::StoreFile;
use crate::file::system::{HEADER_LOCK, read_header};

pub const PAGE: u64 = 4096;
const REGION_PAGES: u64 = 1 << 20;
const LEAF: u8 = 1;
const BRANCH: u8 = 2;

/// A reader of commit `n` holds a lock on the byte this far past `n`.
const READERS: u64 = (1 << 62) + 1024;

/// How many pages of each list of freed pages a commit checks. It uses a list from the front, and a snapshot that is
/// held for long makes one grow without end.
const FRONT_PAGES: usize = 16;

/// A redb file, opened apart from redb.
pub struct Audit(FileBackend);

/// The latest commit, as the file's header gives it.
#[derive(PartialEq)]
pub struct Commit([u8; 320]);

/// Which pages of a table to check.
#[derive(Clone, Copy)]
pub enum PageRange<'a> {
    All,
    /// The first few.
    Front,
    /// Those that writing these keys, which ascend, may read. Beside each is whether its page may be merged.
    Keys(&'a [(u64, bool)]),
}

/// A page's number and checksum.
#[derive(Clone, Copy)]
struct PageLink(u64, u128);

/// The widths of a table's keys and values, where they are fixed.
#[derive(Clone, Copy, Default)]
struct Widths(Option<usize>, Option<usize>);

fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<u128> {
    Some(bytes.get(at..)?.first_chunk::<N>()?.iter().rfold(0, |number, byte| number << 8 | u128::from(*byte)))
}

fn size(bytes: &[u8], at: usize) -> Option<usize> {
    number::<4>(bytes, at)?.try_into().ok()
}

fn link(bytes: &[u8], page_at: usize, checksum_at: usize) -> Option<PageLink> {
    Some(PageLink(number::<8>(bytes, page_at)? as u64, number::<16>(bytes, checksum_at)?))
}

fn io(error: impl Into<redb::Error>) -> Error {
    failure(error.into())
}

impl Commit {
    fn slot(&self) -> &[u8] {
        &self.0[64 + 128 * usize::from(self.0[9] & 1)..][..128]
    }

    fn id(&self) -> u64 {
        number::<8>(self.slot(), 104).unwrap_or(0) as u64
    }

    fn is_whole(&self) -> bool {
        number::<16>(self.slot(), 112) == Some(xxh3_128(&self.slot()[..112]))
    }

    /// Whether a writer has the file open, or had when it died.
    fn is_open(&self) -> bool {
        self.0[9] & 2 != 0
    }

    /// The root of the user's list of tables, which is 0, or of redb's own, which is 1.
    fn root(&self, which: usize) -> Option<PageLink> {
        link(self.slot(), 8 + 32 * which, 16 + 32 * which).filter(|_| self.slot()[1 + which] != 0)
    }

    /// Whether the header's account of the regions, which no checksum covers, fits a file of this length.
    fn fits(&self, length: u64) -> bool {
        let [header_pages, data_pages, regions, last_pages] =
            [16, 20, 24, 28].map(|at| size(&self.0, at).unwrap_or(0) as u64);
        (header_pages, data_pages) == (0, REGION_PAGES)
            && length.is_multiple_of(PAGE)
            && (self.is_open() || length / PAGE > regions * REGION_PAGES + last_pages)
    }
}

/// The bytes of the file that a page number stands for.
fn place(page: u64) -> Range<u64> {
    let (order, region) = (page >> 59, page >> 20 & 0xF_FFFF);
    let first = 1 + region * REGION_PAGES + ((page & 0xF_FFFF >> order) << order);
    first * PAGE..(first + (1 << order)) * PAGE
}

impl Audit {
    pub fn open(file: &StoreFile, to_write: bool) -> Result<Self> {
        file.reopen(to_write).map(FileBackend::new).map(Self)
    }

    /// Whether any process reads an earlier commit than the latest. With the write lock, none can start to.
    pub fn has_earlier_readers(&self) -> Result<bool> {
        let readers = (Bound::Included(READERS), Bound::Excluded(READERS.saturating_add(self.latest()?.id())));
        // A reader holds the header's lock from choosing its commit until it has locked that commit's byte.
        self.0.lock_range(Bound::Included(HEADER_LOCK.start), Bound::Excluded(HEADER_LOCK.end)).map_err(io)?;
        let has_readers = self.0.query_lock_range(readers.0, readers.1);
        self.0
            .unlock_range(Bound::Included(HEADER_LOCK.start), Bound::Excluded(HEADER_LOCK.end))
            .and(has_readers)
            .map_err(io)
    }

    pub fn file_length(&self) -> Result<u64> {
        self.0.len().map_err(io)
    }

    fn header(&self) -> Result<Commit> {
        let mut header = [0; _];
        read_header(&self.0, &mut header).map(|()| Commit(header)).map_err(io)
    }

    /// The ids and checksums of the header's two commits, the earlier first. `None` if they cannot be read just now.
    pub fn both_commits(&self) -> Option<[(u64, u128); 2]> {
        let mut commit = Commit([0; _]);
        self.0.read(0, &mut commit.0).ok()?;
        let mut next = || {
            commit.0[9] ^= 1;
            commit.is_whole().then(|| Some((commit.id(), number::<16>(commit.slot(), 112)?)))?
        };
        let (one, other) = (next()?, next()?);
        Some([one.min(other), one.max(other)])
    }

    fn latest(&self) -> Result<Commit> {
        loop {
            let commit = self.header()?;
            if commit.is_whole() {
                return Ok(commit);
            } else if self.header()? == commit {
                return Err(damaged("redb's header fails its checksum"));
            }
        }
    }

    /// Fails if a file that was closed names the earlier of its two commits, in a byte that no checksum covers.
    pub fn check_choice_of_commit(&self) -> Result<()> {
        let commit = self.latest()?;
        let mut other = Commit(commit.0);
        other.0[9] ^= 1;
        let is_earlier = other.is_whole() && other.id() > commit.id();
        if is_earlier && !commit.is_open() && self.header()? == commit {
            return Err(damaged("redb's header names an earlier commit than the last"));
        }
        Ok(())
    }

    /// Checks the pages of redb's own tables. No reader can keep them from being used again, so a fault counts only if
    /// nothing was committed meanwhile.
    pub fn check_own_tables(&self, pages: PageRange) -> Result<()> {
        let commit = self.latest()?;
        let unnoted = &mut drop;
        let mut walk = Traversal::new(self, &commit, unnoted)?;
        let misfit = || Err(damaged("its length is not what redb's header says"));
        let checked = if commit.fits(walk.length) { walk.tables(1, pages) } else { misfit() };
        if checked.is_err() && self.header()? != commit { Ok(()) } else { checked.map(drop) }
    }

    /// Checks the pages of the user's tables, of which the caller holds a snapshot or the write lock.
    pub fn check_blocks(&self, pages: PageRange) -> Result<()> {
        Traversal::new(self, &self.latest()?, &mut drop)?.tables(0, pages).map(drop)
    }

    /// Whether the file lacks a table. Where that cannot be told, it does not.
    pub fn lacks_table(&self, name: &str) -> bool {
        let names = |commit| Traversal::new(self, &commit, &mut drop)?.tables(0, PageRange::Keys(&[]));
        self.latest().and_then(names).is_ok_and(|names| !names.iter().any(|own| own == name.as_bytes()))
    }

    /// Zeroes every byte that the latest commit does not use. The caller has the write lock, and no earlier readers.
    pub fn wipe(&self) -> Result<()> {
        let (commit, end) = (self.latest()?, self.0.len().map_err(io)?);
        let mut used = vec![0..PAGE, end..end];
        let note = &mut |bytes| used.push(bytes);
        let mut walk = Traversal::new(self, &commit, note)?;
        [0, 1].into_iter().try_for_each(|which| walk.tables(which, PageRange::All).map(drop))?;
        used.sort_unstable_by_key(|bytes| bytes.start);
        let mut buffer = vec![0; 1 << 16];
        for gap in used.windows(2).map(|pair| pair[0].end..pair[1].start) {
            for start in gap.clone().step_by(buffer.len()) {
                let piece = &mut buffer[..(gap.end - start).min(1 << 16) as usize];
                self.0.read(start, piece).map_err(io)?;
                // Page by page, since writing to a hole would take room on the disk.
                for (page, at) in piece.chunks_mut(PAGE as usize).zip((start..).step_by(PAGE as usize)) {
                    if page.iter().fold(0, |any, byte| any | byte) != 0 {
                        page.fill(0);
                        self.0.write(at, page).map_err(io)?;
                    }
                }
            }
        }
        self.0.sync_data().map_err(io)
    }
}

/// A way down from the roots of one commit.
struct Traversal<'a> {
    file: &'a FileBackend,
    length: u64,
    commit: &'a Commit,
    /// Takes the bytes of the file that each checksum covers.
    note: &'a mut dyn FnMut(Range<u64>),
    /// How many pages of the present table have been read.
    pages_read: usize,
}

impl<'a> Traversal<'a> {
    fn new(audit: &'a Audit, commit: &'a Commit, note: &'a mut dyn FnMut(Range<u64>)) -> Result<Self> {
        if commit.slot()[0] != 3 {
            return Err(Error::new(ErrorCode::Input, "it is in a format of redb's that this whilom does not know"));
        }
        Ok(Self { file: &audit.0, length: audit.0.len().map_err(io)?, commit, note, pages_read: 0 })
    }

    /// Checks one list of tables and some pages of each, and returns their names.
    fn tables(&mut self, which: usize, pages: PageRange) -> Result<Vec<Vec<u8>>> {
        let mut tables = Vec::new();
        if let Some(root) = self.commit.root(which) {
            self.tree(root, Widths::default(), PageRange::All, &mut |leaf| list_tables(leaf, &mut tables))?;
        }
        for (root, widths) in tables.iter().filter_map(|(_, root, widths)| Some(((*root)?, *widths))) {
            self.pages_read = 0;
            self.tree(root, widths, pages, &mut |_| Some(()))?;
        }
        Ok(tables.into_iter().map(|(name, ..)| name).collect())
    }

    fn tree(
        &mut self,
        root: PageLink,
        widths: Widths,
        pages: PageRange,
        leaf: &mut dyn FnMut(&[u8]) -> Option<()>,
    ) -> Result<()> {
        let (page, unreadable) = (self.read(root, widths)?, || damaged("a page of redb's cannot be read"));
        if page[0] == LEAF {
            return leaf(&page).ok_or_else(unreadable);
        }
        let children = 1 + count(&page).ok_or_else(unreadable)?;
        let child = |at: usize| link(&page, 8 + 16 * children + 8 * at, 8 + 16 * at).ok_or_else(unreadable);
        let PageRange::Keys(mut keys) = pages else {
            return (0..children).try_for_each(|at| match pages {
                PageRange::Front if self.pages_read >= FRONT_PAGES => Ok(()),
                _ => self.tree(child(at)?, widths, pages, leaf),
            });
        };
        let mut share = |at: usize| {
            let greatest = number::<8>(&page, 8 + 24 * children + 8 * at).filter(|_| at + 1 < children);
            let end = keys.partition_point(|(key, _)| greatest.is_none_or(|greatest| u128::from(*key) <= greatest));
            keys.split_off(..end).unwrap_or_default()
        };
        let shares: Vec<_> = (0..children).map(&mut share).collect();
        let is_beside_merge =
            |at: usize| shares[at.saturating_sub(1)..].iter().take(3).any(|share| share.iter().any(|key| key.1));
        let is_used = |at: &usize| !shares[*at].is_empty() || is_beside_merge(*at);
        (0..children)
            .filter(is_used)
            .try_for_each(|at| self.tree(child(at)?, widths, PageRange::Keys(shares[at]), leaf))
    }

    fn read(&mut self, PageLink(page, checksum): PageLink, widths: Widths) -> Result<Vec<u8>> {
        let place =
            Some(place(page)).filter(|place| place.end <= self.length).ok_or_else(|| damaged("it is cut short"))?;
        let mut page = vec![0; (place.end - place.start) as usize];
        self.file.read(place.start, &mut page).map_err(io)?;
        let used = used_bytes(&page, widths).filter(|used| page.get(..*used).map(xxh3_128) == Some(checksum));
        let used = used.ok_or_else(|| damaged(format_args!("the page at byte {} fails its checksum", place.start)))?;
        (self.note)(place.start..place.start + used as u64);
        self.pages_read += 1;
        Ok(page)
    }
}

/// How many keys a page has.
fn count(page: &[u8]) -> Option<usize> {
    Some(number::<2>(page, 2)? as usize).filter(|count| *count > 0)
}

/// How many bytes at the start of a page its checksum covers.
fn used_bytes(page: &[u8], Widths(key, value): Widths) -> Option<usize> {
    let count = count(page)?;
    // Parts of one kind end where the last entry of their list says, or else they have one width.
    let end = |width: Option<usize>, list: usize, start: usize| match width {
        Some(width) => start.checked_add(width.checked_mul(count)?),
        None => size(page, list + 4 * (count - 1)),
    };
    let list_bytes = |width: Option<usize>| if width.is_some() { 0 } else { 4 * count };
    match page[0] {
        BRANCH => end(key, 8 + 24 * (count + 1), 8 + 24 * (count + 1)),
        LEAF => end(value, 4 + list_bytes(key), end(key, 4, 4 + list_bytes(key) + list_bytes(value))?),
        _ => None,
    }
}

/// Adds the name, root and widths of each table in one leaf of a list of tables.
fn list_tables(leaf: &[u8], tables: &mut Vec<(Vec<u8>, Option<PageLink>, Widths)>) -> Option<()> {
    let count = count(leaf)?;
    // The ends of the names are followed by those of the definitions, and so are the things themselves.
    let part = |at: usize| leaf.get(if at == 0 { 4 + 8 * count } else { size(leaf, 4 * at)? }..size(leaf, 4 + 4 * at)?);
    for at in 0..count {
        let definition = part(count + at).filter(|definition| definition.len() >= 52)?;
        let width = |at: usize| size(definition, at + 1).filter(|_| definition[at] != 0);
        let root = link(definition, 10, 18).filter(|_| definition[9] != 0);
        tables.push((part(at)?.to_vec(), root, Widths(width(42), width(47))));
    }
    Some(())
}
