//! The limits of one call: its memory budget, deadline, cancellation and threads.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::{Error, ErrorCode, Result, hinted};

/// Stops a call from another thread, and shows how far it has come. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<(AtomicBool, AtomicU64)>);

impl Cancel {
    /// Makes every call that holds this fail as `cancelled`.
    pub fn cancel(&self) {
        self.0.0.store(true, Relaxed);
    }

    /// Whether [`Cancel::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Relaxed)
    }

    /// How many rows the calls that hold this have read, derived or written.
    pub fn rows_handled(&self) -> u64 {
        self.0.1.load(Relaxed)
    }
}

/// How many threads or bytes a call may use.
#[derive(Clone, Copy, Debug)]
pub enum Quota {
    /// This many.
    Given(usize),
    /// What this returns. Asking the system costs more than a small call does, so only a large call asks.
    OfMachine(fn() -> usize),
}

impl Quota {
    /// How many.
    pub fn get(self) -> usize {
        match self {
            Self::Given(count) => count,
            Self::OfMachine(ask) => ask(),
        }
    }

    /// Whether it is at least `bytes`.
    #[inline]
    pub fn has_room_for(self, bytes: usize) -> bool {
        const ANY_MACHINE_HAS: usize = 4 << 20;
        (matches!(self, Self::OfMachine(_)) && bytes <= ANY_MACHINE_HAS) || bytes <= self.get()
    }
}

/// The limits of one call. Every long loop calls [`Guard::check`] now and then, which fails once the call is cancelled
/// or late. Every large structure holds a [`Charge`] for its size, which fails if the memory budget has no room.
///
/// ```
/// use whilom_core::{Guard, Quota};
///
/// let guard = Guard { memory: Quota::Given(1000), ..Guard::default() };
/// let table = guard.charge(800)?;
/// assert!(guard.charge(800).is_err());
/// drop(table);
/// assert!(guard.charge(800).is_ok());
/// # Ok::<(), whilom_core::Error>(())
/// ```
pub struct Guard {
    /// The most threads to use at once, at least 1.
    pub threads: Quota,
    /// The most bytes that live [`Charge`]s may hold.
    pub memory: Quota,
    /// How long the call may take.
    pub timeout: Option<Duration>,
    /// The time since the call began.
    pub elapsed: Box<dyn Fn() -> Duration + Send + Sync>,
    /// The caller's handle on the call.
    pub cancel: Option<Cancel>,
    /// The bytes that live [`Charge`]s hold.
    pub used: AtomicU64,
}

/// One thread and no limits.
impl Default for Guard {
    fn default() -> Self {
        let elapsed = Box::new(Duration::default);
        Self {
            threads: Quota::Given(1),
            memory: Quota::Given(usize::MAX),
            timeout: None,
            elapsed,
            cancel: None,
            used: AtomicU64::new(0),
        }
    }
}

impl Guard {
    /// Notes that `rows` more rows were handled, and fails if the call is cancelled or late.
    /// Call it once in every few thousand rows.
    #[inline]
    pub fn check(&self, rows: usize) -> Result<()> {
        if let Some(cancel) = &self.cancel {
            cancel.0.1.fetch_add(rows as u64, Relaxed);
            crate::heartbeat::beat();
            if cancel.is_cancelled() {
                return Err(Error::new(ErrorCode::Cancelled, "the call was cancelled"));
            }
        }
        match self.timeout {
            Some(timeout) if (self.elapsed)() > timeout => Err(Error::new(
                ErrorCode::Limit,
                hinted(format!("the call passed its deadline of {timeout:?}; ask for less"), ", or raise <timeout>"),
            )),
            _ => Ok(()),
        }
    }

    /// Takes `bytes` from the budget until the charge is dropped.
    pub fn charge(&self, bytes: usize) -> Result<Charge<'_>> {
        let mut charge = self.no_charge();
        charge.set(bytes)?;
        Ok(charge)
    }

    /// The bytes that live [`Charge`]s hold.
    pub fn held(&self) -> usize {
        usize::try_from(self.used.load(Relaxed)).unwrap_or(usize::MAX)
    }

    /// A charge of nothing, to [`Charge::set`] as a structure grows.
    pub fn no_charge(&self) -> Charge<'_> {
        Charge { guard: self, bytes: 0 }
    }
}

/// The share of the memory budget that one structure holds.
pub struct Charge<'a> {
    guard: &'a Guard,
    /// In 64 bits, so that a sum of charges cannot wrap where `usize` has 32.
    bytes: u64,
}

impl Charge<'_> {
    /// Changes the share to `bytes`, and fails as `limit` if the budget cannot bear it.
    #[inline]
    pub fn set(&mut self, bytes: usize) -> Result<()> {
        let bytes = (bytes as u64).min(u64::MAX / 128);
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes < before {
            self.guard.used.fetch_sub(before - bytes, Relaxed);
        } else if bytes > before
            && !usize::try_from(self.guard.used.fetch_add(bytes - before, Relaxed) + (bytes - before))
                .is_ok_and(|used| self.guard.memory.has_room_for(used))
        {
            let budget = self.guard.memory.get() as f64 / f64::from(1 << 20);
            let message = format!(
                "the call needs more than its memory budget of {budget:.1} MiB; \
                 look for a cross product or a recursion that never ends"
            );
            return Err(Error::new(ErrorCode::Limit, message).hint(", or raise <memory>"));
        }
        Ok(())
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.guard.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}
