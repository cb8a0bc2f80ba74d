//! Counts the rows that pass through steps, so that an attempt can be given a budget.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use whilom_core::{Error, ErrorCode, Result};

/// Work is counted in rows, not in time, so that the same call makes the same choices on any machine.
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

    /// Fails once a budget is used up. The error unwinds the attempt, and [`Work::within`] catches it.
    pub fn add(&self, rows: usize) -> Result<()> {
        match self.done.fetch_add(rows, Relaxed) + rows < self.limit.load(Relaxed) {
            true => Ok(()),
            false => Err(Error::new(ErrorCode::Limit, "an attempt used up its work budget")),
        }
    }

    /// The result of `attempt`, or `None` if it takes more than `budget` rows.
    pub fn within<T>(&self, budget: usize, attempt: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let own = self.done().saturating_add(budget);
        let outer = self.limit.fetch_min(own, Relaxed);
        let result = attempt();
        self.limit.store(outer, Relaxed);
        match result {
            Err(_) if (own..outer).contains(&self.done()) => Ok(None),
            result => result.map(Some),
        }
    }
}
