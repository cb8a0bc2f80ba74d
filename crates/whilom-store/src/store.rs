//! A store, and its snapshots and writers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Result, Time};
use whilom_tree::kv::{Kv, KvRead, KvWrite, Memory, lock};
use whilom_tree::{Cache, Tree};

use crate::layout::Head;
use crate::meaning::{Embed, Meaning};
use crate::view::Latest;
use crate::{Backend, Replay, View, Writer};

/// One store. Clones share it, and so may threads and other processes.
///
/// [`Store::snapshot`] gives a [`View`] to read, and [`Store::writer`] the one open transaction. The crate's first page
/// has an example of both.
#[derive(Clone)]
pub struct Store(Arc<Shared>, Option<Arc<Meaning>>);

struct Shared {
    backend: Backend,
    kv: Arc<dyn Kv>,
    cache: Arc<Cache>,
    /// The bytes of the last head that was read. Snapshots with the same head share one [`Latest`].
    latest: Mutex<Option<(Vec<u8>, Arc<Latest>)>>,
    /// Set if the file had format 1 when it was opened.
    #[cfg(feature = "files")]
    deferred: std::sync::OnceLock<crate::upgrade::Deferred>,
    #[cfg(feature = "files")]
    followers: crate::lasting::Followers,
}

impl Store {
    pub(crate) fn new(backend: Backend, kv: Box<dyn Kv>) -> Self {
        let shared = Shared {
            backend,
            kv: kv.into(),
            cache: Arc::default(),
            latest: Mutex::default(),
            #[cfg(feature = "files")]
            deferred: Default::default(),
            #[cfg(feature = "files")]
            followers: Default::default(),
        };
        Self(Arc::new(shared), None)
    }

    /// A handle on the same store whose searches also use a model. With a `name`, its commits store the embeddings.
    pub fn with_model(&self, name: Option<&str>, embed: Arc<Embed>) -> Self {
        Self(self.0.clone(), Some(Arc::new(Meaning::new(name, embed))))
    }

    /// A handle whose model, if it has one, is never given the texts of a relation.
    pub fn with_words_only(&self, relation: &str) -> Self {
        let narrowed = self.meaning().filter(|own| own.embeds(relation)).map(|own| own.with_words_only(relation));
        Self(self.0.clone(), narrowed.map(Arc::new).or_else(|| self.1.clone()))
    }

    pub(crate) fn meaning(&self) -> Option<&Meaning> {
        self.1.as_deref()
    }

    /// An empty store in memory.
    pub fn memory() -> Self {
        Self::new(Backend::Memory, Box::new(Memory::new(Head::EMPTY.with_blocks(Vec::new()))))
    }

    /// What keeps its bytes.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// A view of the latest transaction, which later commits do not change. While it is held, the space that they
    /// free is not used again.
    pub fn snapshot(&self) -> Result<View> {
        self.snapshot_and_blocks().map(|(_, view)| view)
    }

    /// The same for a reader that may take long. It costs a little more, and later commits can use that space.
    pub fn lasting_snapshot(&self) -> Result<View> {
        #[cfg(feature = "files")]
        if self.backend() == Backend::Redb && self.deferred().get().is_none() {
            let (blocks, View { latest, .. }) = self.snapshot_and_blocks()?;
            let blocks = self.followers().follow(self.0.kv.clone(), blocks, latest.head);
            return Ok(self.view(blocks, latest));
        }
        self.snapshot()
    }

    #[cfg(feature = "files")]
    pub(crate) fn followers(&self) -> &crate::lasting::Followers {
        &self.0.followers
    }

    #[inline]
    pub(crate) fn snapshot_and_blocks(&self) -> Result<(Arc<dyn KvRead>, View)> {
        let blocks = self.0.kv.read()?;
        #[cfg(feature = "files")]
        let blocks = if let Some(deferred) = self.deferred().get() { deferred.read(blocks)? } else { blocks };
        let head = Head::block(&*blocks)?;
        let mut known = lock(&self.0.latest);
        let latest = match &*known {
            Some((known, latest)) if *known == head => latest.clone(),
            _ => {
                let latest = Arc::new(Latest::new(Head::decode(&head)?, false));
                known.insert((head, latest)).1.clone()
            }
        };
        drop(known);
        Ok((blocks.clone(), self.view(blocks, latest)))
    }

    #[inline]
    fn view(&self, blocks: Arc<dyn KvRead>, latest: Arc<Latest>) -> View {
        View::new(Tree::new(blocks, self.0.cache.clone(), latest.head.root), latest).with_meaning(&self.1)
    }

    /// Opens the next transaction, waiting up to `wait` for another writer (then `busy`). `clock` is read once the
    /// write lock is held.
    pub fn writer<'g>(&self, clock: &dyn Fn() -> Time, wait: Duration, guard: &'g Guard) -> Result<Writer<'g>> {
        let write_lock = self.lock_for_writing(wait, guard)?;
        Ok(Writer::new(write_lock, self.snapshot()?, clock(), guard))
    }

    /// Has every relation indexed for searching from now on. It takes the write lock, and no transaction.
    pub fn index_everything(&self, wait: Duration, guard: &Guard) -> Result<()> {
        let mut writer = self.writer(&|| Time::NEG_INF, wait, guard)?;
        writer.index_everything()?;
        writer.commit_outside_history()
    }

    /// Starts to fill a new store that nothing else uses, with a history whose ids go up to `last_statement`.
    pub fn replay<'g>(&self, last_statement: u64, guard: &'g Guard) -> Result<Replay<'g>> {
        if self.snapshot()?.tx() > 0 {
            return Err(Error::new(ErrorCode::Input, "a history can go only into an empty store"));
        }
        Replay::new(Some(self.0.kv.clone()), last_statement, guard)
    }

    /// The write lock of a file that has this format.
    pub(crate) fn lock_for_writing(&self, wait: Duration, guard: &Guard) -> Result<Box<dyn KvWrite>> {
        #[cfg(feature = "files")]
        if let Some(deferred) = self.deferred().get() {
            self.upgrade(deferred.upgrade, wait, guard)?;
        }
        self.kv().lock_for_writing(wait, guard)
    }

    #[cfg(feature = "files")]
    pub(crate) fn deferred(&self) -> &std::sync::OnceLock<crate::upgrade::Deferred> {
        &self.0.deferred
    }

    pub(crate) fn kv(&self) -> &dyn Kv {
        &*self.0.kv
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Store").field(&self.0.backend).finish()
    }
}
