//! Turning redb's errors, and its panics on damaged pages, into the store's errors.

use std::cell::Cell;
use std::io::ErrorKind;
use std::panic::{self, AssertUnwindSafe};

use whilom_core::{Error, ErrorCode, Result};

use crate::bytes::damaged;
use crate::file::system::{held, unusable};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs redb, which trusts its file and may panic on a damaged page.
pub fn catch_panics<T>(work: impl FnOnce() -> Result<T, redb::Error>) -> Result<T> {
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|_| damaged("redb met a page that it cannot read"))?.map_err(failure)
}

/// Whether a panic on this thread would be caught and returned as `corrupt`. redb panics on some damaged pages, and a
/// program's panic hook can ask this to keep quiet about them.
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}

/// Something of redb's whose `drop` reads the file, and so may panic too.
pub struct CatchOnDrop<T>(Option<T>);

impl<T> CatchOnDrop<T> {
    pub fn new(inner: T) -> Self {
        Self(Some(inner))
    }

    pub fn get(&self) -> Result<&T, redb::Error> {
        self.0.as_ref().ok_or(redb::Error::DatabaseClosed)
    }

    pub fn get_mut(&mut self) -> Result<&mut T, redb::Error> {
        self.0.as_mut().ok_or(redb::Error::DatabaseClosed)
    }

    pub fn take(&mut self) -> Result<T, redb::Error> {
        self.0.take().ok_or(redb::Error::DatabaseClosed)
    }

    /// Drops it while unwinding, when redb closes a file without the commit that it would otherwise make.
    pub fn abandon(&mut self) {
        drop(catch_panics(|| self.take().map(|_dropped_on_the_way| panic::resume_unwind(Box::new(())))));
    }
}

impl<T> Drop for CatchOnDrop<T> {
    fn drop(&mut self) {
        drop(catch_panics(|| self.take().map(drop)));
    }
}

pub fn not_a_store() -> Error {
    Error::new(ErrorCode::Corrupt, "it is a redb database, but not a whilom store")
}

pub fn failure(error: redb::Error) -> Error {
    use redb::Error::*;
    match error {
        Io(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => damaged(error),
        Io(_) | Backend(_) | PreviousIo | Unsupported | DatabaseClosed | ValueTooLarge(_) => unusable(error),
        DatabaseAlreadyOpen | LockProtocolMismatch => held(),
        _ => damaged(error.to_string().escape_debug()),
    }
}
