//! Blocks in a redb file.

use std::io::ErrorKind;
use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redb::{
    Builder, ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadOnlyTable, ReadableDatabase,
    ReadableTable, TableDefinition, TransactionError, WriteTransaction,
};
use whilom_core::{Error, ErrorCode, Result};

use super::recent::Recent;
use super::{Batch, Kv, KvRead, KvWrite, lock};
use crate::bytes::damaged;

const BLOCKS: TableDefinition<u64, &[u8]> = TableDefinition::new("whilom");

/// Small, as decoded blocks have a cache of their own.
const CACHE_BYTES: usize = 4 << 20;

/// How long the first try at writing waits for the file to open. Later tries only look.
const OPEN_WAIT: Duration = Duration::from_millis(100);

/// The redb backend. The file is opened for writing only when a writer comes, as that is ten times dearer.
pub struct Redb {
    path: PathBuf,
    recent: Recent,
    /// `None` after a failed commit, which leaves a handle useless.
    handle: Mutex<Option<Arc<Handle>>>,
    /// A writable open waits for any writer with no time limit, so it runs on a thread of its own.
    opening: Mutex<Option<Receiver<Result<Handle>>>>,
}

enum Handle {
    Reading(Shielded<ReadOnlyDatabase>),
    Writing(Shielded<Database>),
}

impl Redb {
    /// The first bytes of every redb file.
    pub const MAGIC: &[u8] = b"redb\x1A\x0A\xA9\x0D\x0A";

    /// Turns an empty file into one that holds `first`.
    pub fn initialize(path: &Path, first: Batch) -> Result<()> {
        shield(|| {
            let database = builder().create(path)?;
            write(database.begin_write()?, first)?;
            Ok(database.close()?)
        })
    }

    /// The store at an absolute path, which is opened at its first use.
    pub fn open(path: &Path) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            recent: Recent::default(),
            handle: Mutex::default(),
            opening: Mutex::default(),
        })
    }

    fn handle(&self) -> Result<Arc<Handle>> {
        let mut handle = lock(&self.handle);
        if let Some(handle) = &*handle {
            return Ok(handle.clone());
        }
        let reading = shield(|| match builder().open_read_only(&self.path) {
            Err(DatabaseError::RepairAborted) => Ok(None),
            opened => Ok(Some(Handle::Reading(Shielded(Some(opened?))))),
        })?;
        // A killed writer leaves a file that only a writable open repairs.
        let opened = reading.map_or_else(|| open_to_write(&self.path), Ok)?;
        Ok(handle.insert(Arc::new(opened)).clone())
    }

    fn snapshot(&self) -> Result<Arc<dyn KvRead>> {
        let handle = self.handle()?;
        let table = shield(|| {
            let transaction = match &*handle {
                Handle::Reading(database) => database.get()?.begin_read(),
                Handle::Writing(database) => database.get()?.begin_read(),
            };
            Ok(transaction?.open_table(BLOCKS)?)
        })?;
        Ok(Arc::new(Snapshot { table: Shielded(Some(table)), _handle: handle }))
    }

    /// The handle, after a short wait for it to become a writable one.
    fn handle_to_write(&self) -> Result<Arc<Handle>> {
        let mut opening = lock(&self.opening);
        let handle = self.handle()?;
        if matches!(*handle, Handle::Writing(_)) {
            return Ok(handle);
        }
        let wait = if opening.is_some() { Duration::ZERO } else { OPEN_WAIT };
        let opened = opening.take().map_or_else(|| self.start_opening(), Ok)?;
        match opened.recv_timeout(wait) {
            Ok(writable) => Ok(lock(&self.handle).insert(Arc::new(writable?)).clone()),
            Err(RecvTimeoutError::Timeout) => {
                *opening = Some(opened);
                Ok(handle)
            }
            Err(RecvTimeoutError::Disconnected) => Err(damaged("redb could not open it")),
        }
    }

    fn start_opening(&self) -> Result<Receiver<Result<Handle>>> {
        let (path, (done, opened)) = (self.path.clone(), channel());
        let thread = std::thread::Builder::new().spawn(move || drop(done.send(open_to_write(&path))));
        thread.map(|_| opened).map_err(|error| failure(error.into()))
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

fn open_to_write(path: &Path) -> Result<Handle> {
    shield(|| Ok(Handle::Writing(Shielded(Some(builder().open(path)?)))))
}

impl Kv for Arc<Redb> {
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        self.recent.read(&self.path, || self.snapshot())
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        self.recent.forget();
        let Handle::Writing(database) = &*self.handle_to_write()? else {
            return Ok(None);
        };
        shield(|| match database.get()?.try_begin_write() {
            Err(TransactionError::WouldBlock) => Ok(None),
            begun => Ok(Some(Box::new(Turn { transaction: Shielded(Some(begun?)), file: self.clone() }) as _)),
        })
    }
}

struct Snapshot {
    table: Shielded<ReadOnlyTable<u64, &'static [u8]>>,
    /// Closing the database would end the snapshot.
    _handle: Arc<Handle>,
}

impl KvRead for Snapshot {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        shield(|| Ok(self.table.get()?.get(key)?.map(|block| block.value().to_vec())))
    }
}

struct Turn {
    transaction: Shielded<WriteTransaction>,
    file: Arc<Redb>,
}

impl KvWrite for Turn {
    fn commit(mut self: Box<Self>, batch: Batch) -> Result<()> {
        shield(|| write(self.transaction.0.take().ok_or(redb::Error::DatabaseClosed)?, batch))
            .inspect_err(|_| *lock(&self.file.handle) = None)
    }
}

fn write(transaction: WriteTransaction, batch: Batch) -> Result<(), redb::Error> {
    let mut table = transaction.open_table(BLOCKS)?;
    let last = table.last()?.map(|(key, _)| key.value());
    let mut batch = batch.into_iter().peekable();
    while let Some((key, block)) = batch.next_if(|(key, _)| Some(*key) <= last) {
        match block {
            Some(block) => table.insert(key, &block[..])?,
            None => table.remove(key)?,
        };
    }
    let mut end = table.upper_bound_mut(Bound::<u64>::Unbounded)?;
    for (key, block) in batch.filter_map(|(key, block)| Some((key, block?))) {
        end.insert_before(key, &block[..])?;
    }
    end.close()?;
    drop(table);
    Ok(transaction.commit()?)
}

/// Runs redb, which trusts its file and may panic on a damaged page.
fn shield<T>(work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| damaged("redb met a page that it cannot read"))?.map_err(failure)
}

/// Something of redb's whose `drop` reads the file, and so may panic too.
struct Shielded<T>(Option<T>);

impl<T> Shielded<T> {
    fn get(&self) -> Result<&T, redb::Error> {
        self.0.as_ref().ok_or(redb::Error::DatabaseClosed)
    }
}

impl<T> Drop for Shielded<T> {
    fn drop(&mut self) {
        let inner = self.0.take();
        drop(catch_unwind(AssertUnwindSafe(|| drop(inner))));
    }
}

fn failure(error: redb::Error) -> Error {
    use redb::Error::*;
    match error {
        Io(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => damaged(error),
        Io(_) | Backend(_) | PreviousIo | Unsupported | DatabaseClosed | ValueTooLarge(_) => {
            Error::new(ErrorCode::Io, format!("cannot use the store's file: {error}"))
        }
        DatabaseAlreadyOpen | LockProtocolMismatch => {
            Error::new(ErrorCode::Busy, "another program holds the store's file for itself; close it and try again")
        }
        TableDoesNotExist(_) => Error::new(ErrorCode::Corrupt, "it is a redb database, but not a whilom store"),
        _ => damaged(error),
    }
}
