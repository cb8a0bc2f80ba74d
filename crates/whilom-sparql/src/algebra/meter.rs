//! The call's limits, while `spareval` works.
//!
//! It drops errors in many places, such as `EXISTS`, `MINUS` and every expression, and goes on. So a limit that is passed
//! unwinds the stack through it, and [`stoppable`] turns that back into an error.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use whilom::front_end::Reader;
use whilom::{Error, ErrorCode, Result, Value};

/// One solution may be compared with every row of a table, so the limits are looked at often.
const TICKS_A_CHECK: usize = 32;

/// What a solution takes beside its values: its vector, and its place in a list or a hash table.
const SOLUTION_BYTES: usize = 64;

/// Counts work and memory. Clones share their counts.
///
/// The library does not say when it drops a solution, so memory is held until the evaluation ends.
#[derive(Clone)]
pub(super) struct Meter(Arc<Counts>);

struct Counts {
    reader: Reader,
    ticks: AtomicUsize,
    bytes: AtomicUsize,
}

impl Meter {
    pub fn new(reader: &Reader) -> Self {
        Self(Arc::new(Counts { reader: reader.clone(), ticks: 0.into(), bytes: 0.into() }))
    }

    /// Stops the evaluation if the call is cancelled or late.
    #[inline]
    pub fn tick(&self) {
        let ticks = self.0.ticks.load(Relaxed) + 1;
        self.0.ticks.store(ticks, Relaxed);
        if ticks.is_multiple_of(TICKS_A_CHECK) {
            or_stop(self.0.reader.guard().check(TICKS_A_CHECK));
        }
    }

    /// Takes the memory of some solutions from the budget.
    pub fn hold(&self, solutions: usize, width: usize) -> Result<()> {
        self.hold_bytes(solutions.saturating_mul(SOLUTION_BYTES + width * size_of::<Value>()))
    }

    pub fn hold_bytes(&self, bytes: usize) -> Result<()> {
        self.has_room_for(bytes)?;
        self.0.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Fails unless the budget has room for so much more.
    pub fn has_room_for(&self, bytes: usize) -> Result<()> {
        self.0.reader.guard().charge(self.held().saturating_add(bytes)).map(drop)
    }

    pub fn held(&self) -> usize {
        self.0.bytes.load(Relaxed)
    }
}

/// The value of a result, within [`stoppable`]. An error ends the evaluation.
pub(super) fn or_stop<T>(result: Result<T>) -> T {
    // Unlike a panic, this prints nothing.
    result.unwrap_or_else(|error| resume_unwind(Box::new(error)))
}

pub(super) fn stoppable<T>(evaluate: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|cause| {
        // The library's own order is not total for durations, or for times with and without a zone, and a sort may notice.
        let message = "the query could not be evaluated; if it has ORDER BY, cast each key to one type";
        Err(cause.downcast().map_or_else(|_| Error::new(ErrorCode::Type, message), |error| *error))
    })
}
