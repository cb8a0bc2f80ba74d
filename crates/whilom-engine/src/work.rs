//! Counts the rows that pass through steps, so that one way to an answer can be given up for another.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use whilom_core::{Error, ErrorCode, Result};

pub(crate) struct Work {
    done: AtomicUsize,
    /// The count at which the innermost [`Work::within`] ends.
    limit: AtomicUsize,
}

impl Work {
    pub fn new() -> Self {
        Self { done: AtomicUsize::new(0), limit: AtomicUsize::new(usize::MAX) }
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub fn add(&self, rows: usize) -> Result<()> {
        match self.done.fetch_add(rows, Relaxed) + rows < self.limit.load(Relaxed) {
            true => Ok(()),
            false => Err(Error::new(ErrorCode::Limit, "an attempt used up its allowance")),
        }
    }

    /// The result of `attempt`, or `None` if it takes more than `allowed` rows.
    pub fn within<T>(&self, allowed: usize, attempt: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let own = self.done().saturating_add(allowed);
        let outer = self.limit.fetch_min(own, Relaxed);
        let result = attempt();
        self.limit.store(outer, Relaxed);
        match result {
            Err(_) if (own..outer).contains(&self.done()) => Ok(None),
            result => result.map(Some),
        }
    }
}
