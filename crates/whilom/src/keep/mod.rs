//! Keeping the file: opening it, copying it, checking it, and erasing from it.

mod dump;
mod erase;
mod upgrade;
mod verify;

#[cfg(not(target_family = "wasm"))]
use {crate::Result, std::path::Path, whilom_store::Store};

pub use self::dump::Carried;
#[cfg(not(target_family = "wasm"))]
pub use self::erase::shell_history_path;
pub use self::erase::{Erase, Erased, Erasure, Occurrence, Site};
pub use self::verify::Verified;
use crate::Database;

#[cfg(not(target_family = "wasm"))]
const UPGRADE: Option<whilom_store::Upgrade> =
    Some(whilom_store::Upgrade { amend: upgrade::amend, derive: upgrade::derive });

/// The kind of file that holds a store. Both give the same answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// One redb file.
    #[default]
    Redb,
    /// One SQLite file.
    Sqlite,
}

impl From<Backend> for whilom_store::Backend {
    fn from(backend: Backend) -> Self {
        match backend {
            Backend::Redb => Self::Redb,
            Backend::Sqlite => Self::Sqlite,
        }
    }
}

impl Database {
    /// Creates a store, and fails if the file exists.
    #[cfg(not(target_family = "wasm"))]
    pub fn create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        Store::create(path.as_ref(), backend.into()).map(Self::new)
    }

    /// Opens a store of either backend, and never creates one. One of format 1 is upgraded by its first write.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Store::open_with(path.as_ref(), UPGRADE).map(Self::new)
    }

    /// Opens a store of either backend, or creates one of `backend` where there is none.
    #[cfg(not(target_family = "wasm"))]
    pub fn open_or_create(path: impl AsRef<Path>, backend: Backend) -> Result<Self> {
        Store::open_or_create(path.as_ref(), backend.into(), UPGRADE).map(Self::new)
    }

    /// Gives the store at `path` to `write`. Where there is none, one of `backend` appears only if `write` succeeds.
    ///
    /// `write` must keep no handle on the store. If another process creates one meanwhile, it is called again on that.
    #[cfg(not(target_family = "wasm"))]
    pub fn write_or_create<T>(
        path: impl AsRef<Path>,
        backend: Backend,
        mut write: impl FnMut(&Self) -> Result<T>,
    ) -> Result<T> {
        let (path, mut has_failed) = (path.as_ref(), false);
        let is_taken = || path.symlink_metadata().is_ok();
        if !is_taken() {
            let fill = |store: &Store| write(&Self::new(store.clone())).inspect_err(|_| has_failed = true);
            let built = Store::build(path, backend.into(), false, fill);
            // Any other failure may have come after the write appeared, and must not repeat it.
            let is_lost_race = !has_failed && built.as_ref().is_err_and(|error| error.code == crate::ErrorCode::Input);
            if !is_lost_race || !is_taken() {
                return built;
            }
        }
        write(&Self::open(path)?)
    }

    /// The kind of its file; `None` in memory.
    pub fn backend(&self) -> Option<Backend> {
        [Backend::Redb, Backend::Sqlite].into_iter().find(|&backend| self.0.store.backend() == backend.into())
    }
}
