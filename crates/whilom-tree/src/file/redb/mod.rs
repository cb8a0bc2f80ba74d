//! Blocks in a redb file.

mod audit;
mod lineage;
mod panics;
mod reuse;
mod room;

use std::ops::Bound;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redb::backends::FileBackend;
use redb::{
    Builder, CompactionMode, ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadOnlyTable,
    ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition, TableError, TransactionError,
    WriteTransaction,
};
use whilom_core::Result;

use self::audit::{Audit, PageRange};
use self::lineage::Lineage;
pub use self::panics::is_catching_panics;
use self::panics::{CatchOnDrop, catch_panics, failure, not_a_store};
use self::reuse::SnapshotReuse;
use self::room::LastCompaction;
use crate::bytes::damaged;
use crate::file::anchor::StoreFile;
use crate::kv::{Batch, Kv, KvRead, KvWrite, lock};

const TABLE: &str = "whilom";
const BLOCKS: TableDefinition<u64, &[u8]> = TableDefinition::new(TABLE);

/// Small, as decoded blocks have a cache of their own.
const CACHE_BYTES: usize = 4 << 20;

/// How long the first try at writing waits for the file to open. Later tries only look.
const OPEN_WAIT: Duration = Duration::from_millis(100);

/// Commits that follow each other more closely than this share one check of redb's own tables, which each rewrites.
const CHECK_HOLDS: Duration = Duration::from_millis(10);

/// Opens a file for writing. Tests put faults in between.
type Opener = Arc<dyn Fn(&Builder, FileBackend) -> Result<Database, DatabaseError> + Send + Sync>;

/// The redb backend. The file is opened for writing only when a writer comes, as that is ten times dearer.
pub struct Redb {
    file: Arc<StoreFile>,
    lineage: Arc<Lineage>,
    opener: Opener,
    reuse: SnapshotReuse,
    /// `None` after a failure, which may leave a handle useless.
    handle: Mutex<Option<Arc<Handle>>>,
    /// A writable open waits for any writer with no time limit, so it runs on a thread of its own.
    opening: Mutex<Option<Receiver<Result<Writable>>>>,
    last_compaction: LastCompaction,
}

enum Handle {
    Reading(CatchOnDrop<ReadOnlyDatabase>),
    Writing(Arc<Writable>),
}

struct Writable {
    database: CatchOnDrop<Database>,
    audit: Audit,
    lineage: Arc<Lineage>,
    /// When redb's own tables were last found sound.
    checked: Mutex<Instant>,
}

impl Writable {
    fn open(file: &StoreFile, lineage: &Arc<Lineage>, opener: &Opener) -> Result<Self> {
        let (audit, file) = (Audit::open(file, true)?, FileBackend::new(file.reopen(true)?));
        if audit.lacks_table(TABLE) {
            return Err(not_a_store());
        }
        audit.check_own_tables(PageRange::All)?;
        Ok(Self {
            database: CatchOnDrop::new(catch_panics(|| Ok(opener(&builder(), file)?))?),
            audit,
            lineage: lineage.clone(),
            checked: Instant::now().into(),
        })
    }
}

/// Closing makes a commit too.
impl Drop for Writable {
    fn drop(&mut self) {
        if self.lineage.check().and_then(|()| self.audit.check_own_tables(PageRange::Front)).is_err() {
            self.database.abandon();
        }
    }
}

impl Redb {
    /// The first bytes of every redb file.
    pub const MAGIC: &[u8] = b"redb\x1A\x0A\xA9\x0D\x0A";

    /// Turns an empty file into one that holds `first`.
    pub fn initialize(path: &Path, first: Batch) -> Result<()> {
        catch_panics(|| {
            let database = builder().create(path)?;
            write(database.begin_write()?, first)?;
            Ok(database.close()?)
        })
    }

    /// The store in a file, which redb opens at its first use.
    pub fn new(file: Arc<StoreFile>) -> Result<Arc<Self>> {
        Self::with_opener(file, Arc::new(Builder::create_with_backend))
    }

    /// The same, with another way to open it for writing.
    pub fn with_opener(file: Arc<StoreFile>, opener: Opener) -> Result<Arc<Self>> {
        let (reuse, handle, opening, last_compaction) = Default::default();
        Ok(Arc::new(Self {
            lineage: Lineage::new(file.clone())?.into(),
            file,
            opener,
            reuse,
            handle,
            opening,
            last_compaction,
        }))
    }

    fn handle(&self) -> Result<Arc<Handle>> {
        self.lineage.check()?;
        let mut handle = lock(&self.handle);
        if let Some(handle) = &*handle {
            return Ok(handle.clone());
        }
        let file = FileBackend::new(self.file.reopen(false)?);
        let reading = catch_panics(|| match builder().open_read_only_with_backend(file) {
            Err(DatabaseError::RepairAborted) => Ok(None),
            opened => Ok(Some(Handle::Reading(CatchOnDrop::new(opened?)))),
        })?;
        // A killed writer leaves a file that only a writable open repairs.
        let repair =
            || Writable::open(&self.file, &self.lineage, &self.opener).map(|writable| Handle::Writing(writable.into()));
        Ok(handle.insert(Arc::new(reading.map_or_else(repair, Ok)?)).clone())
    }

    /// Lets the handle go after a failure, so that the next call opens the file anew.
    fn or_close<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|_| *lock(&self.handle) = None)
    }

    fn snapshot(&self) -> Result<Arc<dyn KvRead>> {
        let handle = self.handle()?;
        let table = self.or_close(catch_panics(|| {
            let transaction = match &*handle {
                Handle::Reading(database) => database.get()?.begin_read(),
                Handle::Writing(writable) => writable.database.get()?.begin_read(),
            };
            match transaction?.open_table(BLOCKS) {
                Err(TableError::TableDoesNotExist(_)) => Ok(None),
                table => Ok(Some(table?)),
            }
        }))?;
        Ok(Arc::new(
            self.file.bind(Snapshot { table: CatchOnDrop::new(table.ok_or_else(not_a_store)?), _handle: handle }),
        ))
    }

    /// The handle, if after a short wait it is a writable one.
    fn writable(&self) -> Result<Option<Arc<Writable>>> {
        let mut opening = lock(&self.opening);
        if let Handle::Writing(writable) = &*self.handle()? {
            return Ok(Some(writable.clone()));
        }
        let wait = if opening.is_some() { Duration::ZERO } else { OPEN_WAIT };
        let opened = opening.take().map_or_else(|| self.start_opening(), Ok)?;
        match opened.recv_timeout(wait) {
            Ok(writable) => {
                let writable = Arc::new(writable?);
                *lock(&self.handle) = Some(Arc::new(Handle::Writing(writable.clone())));
                Ok(Some(writable))
            }
            Err(RecvTimeoutError::Timeout) => {
                *opening = Some(opened);
                Ok(None)
            }
            Err(RecvTimeoutError::Disconnected) => Err(damaged("redb could not open it")),
        }
    }

    fn start_opening(&self) -> Result<Receiver<Result<Writable>>> {
        let (file, lineage, opener) = (self.file.clone(), self.lineage.clone(), self.opener.clone());
        let (done, opened) = channel();
        let thread =
            std::thread::Builder::new().spawn(move || drop(done.send(Writable::open(&file, &lineage, &opener))));
        thread.map(|_| opened).map_err(|error| failure(error.into()))
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder
}

impl Kv for Arc<Redb> {
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        self.reuse.read(&self.file, || self.snapshot())
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        self.reuse.forget();
        let Some(writable) = self.writable()? else { return Ok(None) };
        let transaction = self.or_close(catch_panics(|| match writable.database.get()?.try_begin_write() {
            Err(TransactionError::WouldBlock) => Ok(None),
            begun => Ok(Some(CatchOnDrop::new(begun?))),
        }))?;
        Ok(transaction.map(|transaction| Box::new(WriteLock { transaction, writable, backend: self.clone() }) as _))
    }

    fn close(&self) {
        self.reuse.forget();
        *lock(&self.handle) = None;
    }

    fn check(&self) -> Result<()> {
        let (_held, audit) = (self.snapshot()?, Audit::open(&self.file, false)?);
        audit.check_choice_of_commit()?;
        audit.check_own_tables(PageRange::All).and_then(|()| audit.check_blocks(PageRange::All))
    }

    /// Any reader makes redb refuse, which leaves the file larger but no less fit to be wiped.
    fn compact(&self, _: Duration) -> Result<()> {
        self.reuse.forget();
        let mut writable = Writable::open(&self.file, &self.lineage, &self.opener)?;
        catch_panics(|| {
            drop(writable.database.take()?.compact(CompactionMode::Balanced));
            Ok(())
        })
    }
}

struct Snapshot {
    table: CatchOnDrop<ReadOnlyTable<u64, &'static [u8]>>,
    /// Closing the database would end the snapshot.
    _handle: Arc<Handle>,
}

impl KvRead for Snapshot {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        catch_panics(|| Ok(self.table.get()?.get(key)?.map(|block| block.value().to_vec())))
    }
}

struct WriteLock {
    transaction: CatchOnDrop<WriteTransaction>,
    writable: Arc<Writable>,
    backend: Arc<Redb>,
}

impl WriteLock {
    /// Commits by `write`, if the pages that it will use are sound. Returns how many blocks there then are.
    fn finish(
        &mut self,
        pages: PageRange,
        write: impl FnOnce(WriteTransaction) -> Result<u64, redb::Error>,
    ) -> Result<u64> {
        self.writable.lineage.check()?;
        let mut checked = lock(&self.writable.checked);
        if checked.elapsed() >= CHECK_HOLDS {
            self.writable.audit.check_own_tables(PageRange::Front)?;
            *checked = Instant::now();
        }
        drop(checked);
        self.writable.audit.check_blocks(pages)?;
        let blocks = self.backend.or_close(catch_panics(|| write(self.transaction.take()?)))?;
        self.writable.lineage.check().map(|()| blocks)
    }
}

impl KvWrite for WriteLock {
    fn commit(mut self: Box<Self>, batch: Batch) -> Result<()> {
        let keys: Vec<_> = batch.iter().map(|(key, block)| (*key, block.is_none())).chain([(u64::MAX, true)]).collect();
        let blocks = self.finish(PageRange::Keys(&keys), |transaction| write(transaction, batch))?;
        self.backend.give_room_back(&self.writable, blocks);
        Ok(())
    }

    fn replace(mut self: Box<Self>, batch: Batch) -> Result<()> {
        let replace = |transaction: WriteTransaction| {
            transaction.delete_table(BLOCKS)?;
            write(transaction, batch)
        };
        self.finish(PageRange::All, replace).map(drop)
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        self.writable.audit.has_earlier_readers()
    }

    fn wipe(&self) -> Result<()> {
        self.writable.audit.wipe()
    }
}

/// Commits a batch, and returns how many blocks there then are.
fn write(transaction: WriteTransaction, batch: Batch) -> Result<u64, redb::Error> {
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
    let blocks = table.len()?;
    drop(table);
    transaction.commit()?;
    Ok(blocks)
}
