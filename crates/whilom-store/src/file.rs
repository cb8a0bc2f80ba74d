//! Making and opening a store's file.

use std::path::Path;
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result};
use whilom_tree::file::{self, Draft, named};

use crate::layout::Head;
use crate::upgrade::Deferred;
use crate::{Backend, Store, Upgrade};

/// How long an open waits for other writers, to upgrade the store or to finish an erasure that was stopped.
const OPEN_WAIT: Duration = Duration::from_millis(250);

impl Store {
    /// Makes a new store that only its owner can read. Fails as `input` if something is at `path`.
    pub fn create(path: &Path, backend: Backend) -> Result<Self> {
        if !file::create(path, backend, Head::EMPTY.with_blocks(Vec::new()))? {
            return Err(named(path, Error::new(ErrorCode::Input, "it already exists; choose another path")));
        }
        Self::open(path)
    }

    /// Opens the store at `path`, or makes one with `backend`. Processes that race all get the same store.
    pub fn open_or_create(path: &Path, backend: Backend, upgrade: Option<Upgrade>) -> Result<Self> {
        file::create(path, backend, Head::EMPTY.with_blocks(Vec::new()))?;
        Self::open_with(path, upgrade)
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
        Self::open_with(path, None)
    }

    /// The same, for a store of format 1 too if there is an `upgrade`.
    pub fn open_with(path: &Path, upgrade: Option<Upgrade>) -> Result<Self> {
        let (backend, kv) = file::open(path).map_err(|error| named(path, error))?;
        let store = Self::new(backend, kv);
        store.settle(upgrade).map_err(|error| named(path, error)).map(|()| store)
    }

    /// Does what the file is due. The store can be read either way, and a reader may lack the right to write.
    fn settle(&self, upgrade: Option<Upgrade>) -> Result<()> {
        let old = upgrade.map(|_| Head::of_format_1(&Head::block(&*self.kv().read()?)?)).transpose()?.flatten();
        // A read leaves the file as it is, so that the release which wrote it can still open it.
        if let Some(upgrade) = upgrade.filter(|_| old.is_some()) {
            self.deferred().get_or_init(|| Deferred::new(upgrade));
        }
        if old.map_or_else(|| self.snapshot().map(|view| view.needs_wipe()), |head| Ok(head.needs_wipe))? {
            drop(self.finish_erasure(OPEN_WAIT));
        }
        Ok(())
    }

    /// Upgrades the file, unless another process has.
    pub(crate) fn upgrade(&self, upgrade: Upgrade, wait: Duration, guard: &Guard) -> Result<()> {
        let write_lock = self.kv().lock_for_writing(wait, guard)?;
        let Some(batch) = upgrade.blocks(self.kv().read()?)? else { return Ok(()) };
        write_lock.replace(batch)?;
        // The old tree's room is used again in any case.
        drop(self.kv().compact(Duration::ZERO));
        Ok(())
    }
}
