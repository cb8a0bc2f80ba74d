//! Counts the rows that pass through steps, so that an attempt can be given a budget.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use whilom_core::{Error, ErrorCode, Result};

/// Work is counted in rows, not in time, so that the same call makes the same choices on any machine.
pub(crate) struct Work {
    done: AtomicUsize,
    /// The count at which the innermost budget ends. A recursion then stops where it can later go on.
    pause_at: AtomicUsize,
    /// The count at which everything stops, even in the middle of a stage.
    fail_at: AtomicUsize,
}

impl Work {
    pub fn new() -> Self {
        Self { done: AtomicUsize::new(0), pause_at: usize::MAX.into(), fail_at: usize::MAX.into() }
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    /// The count at which the innermost budget ends.
    pub fn pause_at(&self) -> usize {
        self.pause_at.load(Relaxed)
    }

    /// Fails once a budget has been used twice over. The error unwinds the attempt, and [`Work::within`] catches it.
    pub fn add(&self, rows: usize) -> Result<()> {
        over_budget(self.done.fetch_add(rows, Relaxed) + rows >= self.fail_at.load(Relaxed))
    }

    /// Fails in the same way as soon as a budget is used up. It is for places at which nothing is lost by stopping.
    pub fn check(&self) -> Result<()> {
        over_budget(self.done() >= self.pause_at())
    }

    /// The result of `attempt`, or `None` if it was stopped for taking more than `budget` rows.
    pub fn within<T>(&self, budget: usize, attempt: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        if budget == usize::MAX {
            return attempt().map(Some);
        }
        let own = self.done().saturating_add(budget);
        let outer = self.pause_at.fetch_min(own, Relaxed);
        let outer_fail_at = self.fail_at.fetch_min(own.saturating_add(budget), Relaxed);
        let result = attempt();
        self.pause_at.store(outer, Relaxed);
        self.fail_at.store(outer_fail_at, Relaxed);
        match result {
            Err(_) if (own..outer).contains(&self.done()) => Ok(None),
            result => result.map(Some),
        }
    }
}

fn over_budget(is_over: bool) -> Result<()> {
    if is_over { Err(Error::new(ErrorCode::Limit, "an attempt used up its work budget")) } else { Ok(()) }
}
