//! Blocks in an SQLite file.

mod files;
mod index;
mod logs;
mod note;
mod vfs;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use redb::StorageBackend;
use redb::backends::FileBackend;
use rusqlite::{Connection, OptionalExtension, Row, ffi};
use whilom_core::{Error, ErrorCode, Result};

use self::files::{Files, LOG_WAIT};
use self::note::Salt;
use self::vfs::Vfs;
use crate::bytes::damaged;
use crate::file::anchor::{StoreFile, Throttle, in_doubt};
use crate::file::system::{held, unusable};
use crate::kv::{Batch, Kv, KvRead, KvWrite, lock};

/// A writer's own snapshot can keep SQLite from emptying its log after a commit, so every so many writers do it first.
const WRITERS_PER_CHECKPOINT: u32 = 64;

/// How often an erasure tries to empty the log.
const CHECKPOINT_TRIES: u32 = 1000;

/// How soon a commit is copied from the log into the file, so that the file alone is a whole store.
const CHECKPOINT_DELAY: Duration = Duration::from_millis(200);

/// How often reads make sure that the files are in place. Writers always do.
const READ_CHECK_INTERVAL: Duration = Duration::from_millis(1);

/// The SQLite backend.
pub struct Sqlite {
    file: Arc<StoreFile>,
    /// `None` until the first use, and after the store or its log was found to have moved.
    pool: Mutex<Option<Arc<Pool>>>,
    /// Whether another store has been copied over the file. Nothing that was read from this one holds for it.
    is_overwritten: AtomicBool,
    reads: Throttle,
}

/// The connections to one log: one for each open snapshot or writer.
struct Pool {
    idle: Mutex<Vec<vfs::Connection>>,
    vfs: Arc<Vfs>,
    file: Arc<StoreFile>,
    writers: AtomicU32,
    has_timer: AtomicBool,
    /// The timer's way to the pool. It holds the lock while it works, so closing can wait for it.
    for_timer: Arc<Mutex<Weak<Pool>>>,
}

impl Sqlite {
    /// The first bytes of every SQLite file.
    pub const MAGIC: &[u8] = b"SQLite format 3\0";

    /// What a store has at offset 68 of its header.
    pub const APPLICATION_ID: [u8; 4] = *b"WHLM";

    /// Turns an empty file that nothing else uses into one that holds `first`.
    pub fn initialize(path: &Path, first: Batch) -> Result<()> {
        let (connection, id) = (Connection::open(path).map_err(failure)?, i32::from_be_bytes(Self::APPLICATION_ID));
        let schema = format!(
            "PRAGMA page_size = 4096; BEGIN; PRAGMA application_id = {id};
             CREATE TABLE block(id INTEGER PRIMARY KEY, data BLOB NOT NULL)"
        );
        connection.execute_batch(&schema).map_err(failure)?;
        write(&connection, first).map_err(failure)?;
        connection.execute_batch("PRAGMA journal_mode = WAL").map_err(failure)?;
        connection.close().map_err(|(_, error)| failure(error))?;
        // With a salt of its own, it takes no log that an earlier store of its name has left.
        let file = FileBackend::new(File::options().read(true).write(true).open(path).map_err(unusable)?);
        note::write_salt(&file, RandomState::new().hash_one(path) as Salt).map_err(unusable)?;
        file.sync_data().map_err(unusable)
    }

    /// The store in a file, whose log is opened at its first use.
    pub fn new(file: Arc<StoreFile>) -> Self {
        let (pool, is_overwritten) = Default::default();
        Self { file, pool, is_overwritten, reads: Throttle::new(READ_CHECK_INTERVAL) }
    }

    fn pool(&self) -> Result<Arc<Pool>> {
        let mut pool = lock(&self.pool);
        match &*pool {
            _ if self.is_overwritten.load(Ordering::Relaxed) => Err(self.file.moved()),
            Some(pool) => Ok(pool.clone()),
            None => Ok(pool.insert(Pool::open(&self.file)?).clone()),
        }
    }

    /// The pool, opened anew if its log has been moved or removed.
    fn checked_pool(&self) -> Result<Arc<Pool>> {
        let pool = self.pool()?;
        if pool.vfs.files.note().map_err(unusable)?.is_none() {
            self.is_overwritten.store(true, Ordering::Relaxed);
        } else if pool.vfs.files.is_log_in_place() {
            return Ok(pool);
        }
        drop(pool);
        self.close();
        self.pool()
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        self.close();
    }
}

impl Pool {
    fn open(file: &Arc<StoreFile>) -> Result<Arc<Self>> {
        let vfs = Vfs::register(Files::join(file)?).map_err(unusable)?;
        Ok(Arc::new_cyclic(|pool| Self {
            idle: Mutex::default(),
            vfs,
            file: file.clone(),
            writers: AtomicU32::new(1),
            has_timer: AtomicBool::new(false),
            for_timer: Arc::new(Mutex::new(pool.clone())),
        }))
    }

    fn connection(&self) -> rusqlite::Result<vfs::Connection> {
        if let Some(connection) = lock(&self.idle).pop() {
            return Ok(connection);
        }
        let connection = self.vfs.connect()?;
        connection.busy_timeout(LOG_WAIT)?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608")?;
        Ok(connection)
    }

    fn lease(self: Arc<Self>) -> Result<Lease> {
        Ok(Lease { connection: Mutex::new(Some(self.connection().map_err(failure)?)), pool: self })
    }

    /// Starts a thread that copies the log into the file, and goes on until readers have let it copy all.
    fn checkpoint_soon(&self) {
        if self.has_timer.swap(true, Ordering::Relaxed) {
            return;
        }
        let for_timer = self.for_timer.clone();
        let try_once = move || {
            std::thread::sleep(CHECKPOINT_DELAY);
            let for_timer = lock(&for_timer);
            let pool = for_timer.upgrade()?;
            pool.has_timer.store(false, Ordering::Relaxed);
            pool.vfs.files.note().ok()??;
            let is_whole = pool.clone().lease().ok()?.with(|connection| checkpoint(connection, "PASSIVE")).ok()?;
            (!is_whole && !pool.has_timer.swap(true, Ordering::Relaxed)).then_some(())
        };
        if std::thread::Builder::new().spawn(move || while try_once().is_some() {}).is_err() {
            self.has_timer.store(false, Ordering::Relaxed);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let empty_log = |mode: &str| {
            let connection = self.connection()?;
            connection.busy_timeout(Duration::ZERO).and_then(|()| checkpoint(&connection, mode))
        };
        // After a failure the log stays, and the next open recovers it.
        drop(self.vfs.files.leave(|mode| empty_log(mode).unwrap_or(false)));
    }
}

fn run(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.execute([]).map(drop)
}

impl Kv for Sqlite {
    /// The snapshot begins with its first `get`, which the caller makes at once.
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        self.reads.run(|| self.checked_pool().map(drop))?;
        let lease = self.pool()?.lease()?;
        lease.with(|connection| run(connection, "BEGIN"))?;
        Ok(Arc::new(self.file.bind(lease)))
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        let pool = self.checked_pool()?;
        if !pool.vfs.files.store.is_writable {
            return Err(unusable("it is read-only: get the right to write it, or write to a backup of it"));
        }
        let lease = pool.lease()?;
        let begun = lease.with(|connection| {
            if lease.pool.writers.fetch_add(1, Ordering::Relaxed).is_multiple_of(WRITERS_PER_CHECKPOINT) {
                checkpoint(connection, "PASSIVE")?;
            }
            connection.busy_timeout(Duration::ZERO)?;
            let begun = run(connection, "BEGIN IMMEDIATE");
            connection.busy_timeout(LOG_WAIT).and(begun)
        });
        match begun {
            Err(error) if error.code == ErrorCode::Busy => Ok(None),
            begun => begun.map(|()| Some(Box::new(lease) as _)),
        }
    }

    fn check(&self) -> Result<()> {
        let ask = |connection: &Connection| connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0));
        let verdict: String = self.checked_pool()?.lease()?.with(ask)?;
        if verdict == "ok" { Ok(()) } else { Err(damaged(verdict.escape_debug())) }
    }

    /// Writes every page anew, and empties the log.
    fn compact(&self, wait: Duration) -> Result<()> {
        let pool = self.checked_pool()?;
        let connection = pool.connection().map_err(failure)?;
        connection.busy_timeout(wait.min(Duration::from_secs(86_400))).map_err(failure)?;
        connection.execute_batch("VACUUM").map_err(failure)?;
        // Another connection's checkpoint turns this one away with no wait.
        for _ in 0..CHECKPOINT_TRIES {
            let started = Instant::now();
            if checkpoint(&connection, "TRUNCATE").map_err(failure)? {
                return Ok(());
            } else if started.elapsed() >= wait {
                break;
            }
            std::thread::sleep(wait.min(LOG_WAIT) / CHECKPOINT_TRIES);
        }
        Err(held())
    }

    fn close(&self) {
        if let Some(pool) = lock(&self.pool).take() {
            *lock(&pool.for_timer) = Weak::new();
        }
    }
}

/// A connection inside a transaction, which goes back to the pool when dropped.
struct Lease {
    connection: Mutex<Option<vfs::Connection>>,
    pool: Arc<Pool>,
}

impl Lease {
    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        lock(&self.connection).as_deref().ok_or(rusqlite::Error::InvalidQuery).and_then(work).map_err(failure)
    }

    /// Commits by `write`, and succeeds only if the next open of the store would find the commit.
    fn finish(&self, write: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        let Pool { vfs, file, .. } = &*self.pool;
        let note = vfs.files.note().map_err(unusable)?.ok_or_else(|| file.moved())?;
        vfs.files.claim_log(&note).map_err(unusable)?;
        self.with(write)?;
        self.pool.checkpoint_soon();
        if vfs.files.is_log_in_place() { Ok(()) } else { Err(in_doubt(file.moved())) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let connection = lock(&self.connection).take();
        let ended = connection.filter(|connection| connection.is_autocommit() || run(connection, "ROLLBACK").is_ok());
        lock(&self.pool.idle).extend(ended);
    }
}

impl KvRead for Lease {
    fn get(&self, key: u64) -> Result<Option<Vec<u8>>> {
        self.with(|connection| {
            let mut select = connection.prepare_cached("SELECT data FROM block WHERE id = ?")?;
            select.query_row([key as i64], |row| row.get(0)).optional()
        })
    }
}

impl KvWrite for Lease {
    fn commit(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|connection| write(connection, batch))
    }

    fn replace(self: Box<Self>, batch: Batch) -> Result<()> {
        self.finish(|connection| run(connection, "DELETE FROM block").and_then(|()| write(connection, batch)))
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        self.pool.clone().lease()?.with(|connection| checkpoint(connection, "PASSIVE")).map(|is_whole| !is_whole)
    }
}

/// Copies the log into the file as far as its readers allow, and returns whether that was all of it.
fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<bool> {
    let is_whole = |row: &Row| Ok(!row.get::<_, bool>(0)? && row.get::<_, i64>(1)? == row.get::<_, i64>(2)?);
    connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], is_whole)
}

fn write(connection: &Connection, batch: Batch) -> rusqlite::Result<()> {
    if batch.is_empty() {
        // SQLite makes no commit unless a page is written.
        connection.execute_batch("PRAGMA user_version = 0")?;
    }
    let mut put = connection.prepare_cached("INSERT INTO block VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2")?;
    for (key, block) in batch {
        match block {
            Some(block) => put.execute((key as i64, block))?,
            None => connection.prepare_cached("DELETE FROM block WHERE id = ?")?.execute([key as i64])?,
        };
    }
    run(connection, "COMMIT")
}

fn failure(error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::*;
    let is_past_end =
        error.sqlite_error().is_some_and(|error| error.extended_code.get() == ffi::SQLITE_IOERR_SHORT_READ);
    match error.sqlite_error_code() {
        _ if is_past_end => damaged("it is cut short"),
        Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed) => held(),
        Some(
            SystemIoFailure | DiskFull | CannotOpen | ReadOnly | PermissionDenied | OutOfMemory | NoLargeFileSupport,
        ) => unusable(error),
        _ => damaged(error.to_string().escape_debug()),
    }
}
