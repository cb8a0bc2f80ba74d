//! What stands in for `host.rs` in WebAssembly, which has one thread, and no clock but those that it is handed.

use std::sync::OnceLock;
use std::time::Duration;

use whilom_core::Time;

/// The host's clocks, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    /// Since 1970, as JavaScript's `Date.now`.
    pub calendar: fn() -> f64,
    /// Since any instant, and never going back, as `performance.now`.
    pub steady: fn() -> f64,
}

static CLOCKS: OnceLock<Clocks> = OnceLock::new();

/// Hands over the clocks, once. Until then it is 1970, and no deadline passes.
pub fn set_clocks(clocks: Clocks) {
    CLOCKS.get_or_init(|| clocks);
}

pub(crate) fn now() -> Time {
    Time(CLOCKS.get().map_or(0.0, |clocks| (clocks.calendar)()).floor() as i64).clamp(Time::FIRST, Time::LAST)
}

pub(crate) fn stopwatch() -> impl Fn() -> Duration + Send + Sync {
    let read = || CLOCKS.get().map_or(0.0, |clocks| (clocks.steady)());
    let start = read();
    move || Duration::from_nanos(((read() - start) * 1e6) as u64)
}

pub(crate) fn cores() -> usize {
    1
}

/// A quarter of the address space, which also holds the store, and in which a block that grows is there twice.
pub(crate) fn memory_budget() -> usize {
    1 << 30
}
