//! Making and opening a store's file.

use std::path::Path;
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Result};
use whilom_tree::file::{self, Draft, named};

use crate::layout::Head;
use crate::{Backend, Store};

/// How long an open waits to finish the work of an erasure that was stopped.
const WIPE_WAIT: Duration = Duration::from_millis(250);

impl Store {
    /// Makes a new store that only its owner can read. Fails as `input` if something is at `path`.
    pub fn create(path: &Path, backend: Backend) -> Result<Self> {
        if !file::create(path, backend, Head::EMPTY.with_blocks(Vec::new()))? {
            return Err(named(path, Error::new(ErrorCode::Input, "it already exists; choose another path")));
        }
        Self::open(path)
    }

    /// Opens the store at `path`, or makes one with `backend`. Processes that race all get the same store.
    pub fn open_or_create(path: &Path, backend: Backend) -> Result<Self> {
        file::create(path, backend, Head::EMPTY.with_blocks(Vec::new()))?;
        Self::open(path)
    }

    /// Makes a store at `path` that nobody sees until `fill` has succeeded. `fill` must keep no handle on it.
    pub fn build<T>(
        path: &Path,
        backend: Backend,
        overwrite: bool,
        fill: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let draft = Draft::new(path, overwrite)?;
        file::initialize(&draft, backend, Head::EMPTY.with_blocks(Vec::new())).map_err(|error| named(path, error))?;
        let filled = fill(&Self::open(draft.path())?)?;
        draft.publish().map(|()| filled)
    }

    /// Opens a store of either backend. Never creates a file, or changes one that is not a store.
    pub fn open(path: &Path) -> Result<Self> {
        let (backend, kv) = file::open(path).map_err(|error| named(path, error))?;
        let store = Self::new(backend, kv);
        if store.snapshot().map_err(|error| named(path, error))?.needs_wipe() {
            // The store is sound either way, and a reader may lack the right to write. The next open tries again.
            drop(store.finish_erasure(WIPE_WAIT));
        }
        Ok(store)
    }
}
