//! Noticing that another store has been copied over an open file.
//!
//! redb would go on with the pages that it has cached, and its next commit would mix the two stores.

use std::sync::{Arc, Mutex};

use whilom_core::Result;

use super::audit::Audit;
use crate::file::anchor::StoreFile;
use crate::kv::lock;

/// Follows the commits in a file's header, which must only go forward.
pub struct Lineage {
    file: Arc<StoreFile>,
    audit: Audit,
    seen: Mutex<Seen>,
}

enum Seen {
    Nothing,
    /// The id and checksum of the earlier of the header's commits. A crash may yet undo the later one.
    Commit(u64, u128),
    AnotherStore,
}

impl Lineage {
    pub fn new(file: Arc<StoreFile>) -> Result<Self> {
        Ok(Self { audit: Audit::open(&file, false)?, file, seen: Mutex::new(Seen::Nothing) })
    }

    /// Fails, from then on, if the header cannot have followed from the last one seen.
    pub fn check(&self) -> Result<()> {
        let mut seen = lock(&self.seen);
        match (&*seen, self.audit.both_commits()) {
            (Seen::AnotherStore, _) | (_, None) => {}
            (&Seen::Commit(id, checksum), Some([earlier, later]))
                if earlier.0 <= id && ![earlier, later].contains(&(id, checksum)) =>
            {
                *seen = Seen::AnotherStore;
            }
            (_, Some([(id, checksum), _])) => *seen = Seen::Commit(id, checksum),
        }
        if matches!(*seen, Seen::AnotherStore) { Err(self.file.moved()) } else { Ok(()) }
    }
}
