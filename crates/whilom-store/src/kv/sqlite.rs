//! Blocks in an SQLite file.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, ffi};
use whilom_core::{Error, ErrorCode, Result};

use super::{Batch, Kv, KvRead, KvWrite, lock};
use crate::bytes::damaged;

/// How long a read waits while another connection recovers or removes the write-ahead log.
const READ_WAIT: Duration = Duration::from_secs(30);

/// A writer's own snapshot can keep SQLite from emptying its log after a commit, so every so many writers do it first.
const WRITERS_PER_CHECKPOINT: u32 = 64;

/// How often an erasure tries to empty the log.
const CHECKPOINT_TRIES: u32 = 1000;

/// The SQLite backend: a pool of connections, one for each open snapshot or writer.
pub struct Sqlite {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    writers: AtomicU32,
    /// Dropped after the connections.
    _claim: Box<dyn Send + Sync>,
}

impl Sqlite {
    /// The first bytes of every SQLite file.
    pub const MAGIC: &[u8] = b"SQLite format 3\0";

    /// What a store has at offset 68 of its header.
    pub const APPLICATION_ID: [u8; 4] = *b"WHLM";

    /// Turns an empty file into one that holds `first`.
    pub fn initialize(path: &Path, first: Batch) -> Result<()> {
        let connection = connect(path)?;
        let id = i32::from_be_bytes(Self::APPLICATION_ID);
        let schema = format!(
            "PRAGMA page_size = 4096; BEGIN; PRAGMA application_id = {id};
             CREATE TABLE block(id INTEGER PRIMARY KEY, data BLOB NOT NULL)"
        );
        connection.execute_batch(&schema).map_err(failure)?;
        write(&connection, first).map_err(failure)?;
        connection.execute_batch("PRAGMA journal_mode = WAL").map_err(failure)?;
        connection.close().map_err(|(_, error)| failure(error))
    }

    /// The store at an absolute path, which is opened at its first use. `claim` is kept until it is closed.
    pub fn open(path: &Path, claim: Box<dyn Send + Sync>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), idle: Mutex::default(), writers: AtomicU32::new(1), _claim: claim })
    }

    fn lease(self: &Arc<Self>) -> Result<Lease> {
        let idle = lock(&self.idle).pop();
        Ok(Lease { connection: Mutex::new(Some(idle.map_or_else(|| connect(&self.path), Ok)?)), pool: self.clone() })
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(failure)?;
    connection.busy_timeout(READ_WAIT).map_err(failure)?;
    let settings = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608";
    connection.execute_batch(settings).map_err(failure)?;
    Ok(connection)
}

fn run(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    connection.prepare_cached(sql)?.execute([]).map(drop)
}

impl Kv for Arc<Sqlite> {
    /// The snapshot begins with its first `get`, which the caller makes at once.
    fn read(&self) -> Result<Arc<dyn KvRead>> {
        let lease = self.lease()?;
        lease.with(|connection| run(connection, "BEGIN"))?;
        Ok(Arc::new(lease))
    }

    fn try_write(&self) -> Result<Option<Box<dyn KvWrite>>> {
        let lease = self.lease()?;
        let begun = lease.with(|connection| {
            if self.writers.fetch_add(1, Ordering::Relaxed).is_multiple_of(WRITERS_PER_CHECKPOINT) {
                checkpoint(connection, "PASSIVE")?;
            }
            connection.busy_timeout(Duration::ZERO)?;
            let begun = run(connection, "BEGIN IMMEDIATE");
            connection.busy_timeout(READ_WAIT).and(begun)
        });
        match begun {
            Err(error) if error.code == ErrorCode::Busy => Ok(None),
            begun => begun.map(|()| Some(Box::new(lease) as _)),
        }
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn check(&self) -> Result<()> {
        let ask = |connection: &Connection| connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0));
        let verdict: String = self.lease()?.with(ask)?;
        if verdict == "ok" { Ok(()) } else { Err(damaged(verdict.escape_debug())) }
    }

    /// Writes every page anew, and empties the log.
    fn compact(&self, wait: Duration) -> Result<()> {
        let connection = connect(&self.path)?;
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
            std::thread::sleep(wait.min(READ_WAIT) / CHECKPOINT_TRIES);
        }
        Err(held())
    }
}

/// A connection inside a transaction, which goes back to the pool when dropped.
struct Lease {
    connection: Mutex<Option<Connection>>,
    pool: Arc<Sqlite>,
}

impl Lease {
    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        lock(&self.connection).as_ref().ok_or(rusqlite::Error::InvalidQuery).and_then(work).map_err(failure)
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
        self.with(|connection| write(connection, batch))
    }

    fn replace(self: Box<Self>, batch: Batch) -> Result<()> {
        self.with(|connection| run(connection, "DELETE FROM block").and_then(|()| write(connection, batch)))
    }

    fn has_earlier_readers(&self) -> Result<bool> {
        self.pool.lease()?.with(|connection| checkpoint(connection, "PASSIVE")).map(|is_whole| !is_whole)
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

fn held() -> Error {
    Error::new(ErrorCode::Busy, "another program holds the store's file; try again when it has finished")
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
        ) => Error::new(ErrorCode::Io, format!("cannot use the store's file: {error}")),
        _ => damaged(error.to_string().escape_debug()),
    }
}
