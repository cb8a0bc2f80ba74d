//! What the machine gives a call: its clocks, cores and memory. `host_wasm.rs` takes its place in WebAssembly.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};
use whilom_core::Time;

pub(crate) fn now() -> Time {
    Time(jiff::Timestamp::now().as_millisecond())
}

/// Starts a clock that never goes back, and returns what reads it.
pub(crate) fn stopwatch() -> impl Fn() -> Duration + Send + Sync {
    let start = Instant::now();
    move || start.elapsed()
}

pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Half of the memory, and at most a quarter of a `ulimit`, which also counts room that is reserved and never used.
pub(crate) fn memory_budget() -> usize {
    static BUDGET: LazyLock<usize> = LazyLock::new(|| {
        let shares = [total_memory().map(|bytes| bytes / 2), process_limit().map(|bytes| bytes / 4)];
        shares.into_iter().flatten().min().and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX)
    });
    *BUDGET
}

#[cfg(target_os = "linux")]
fn process_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

#[cfg(not(target_os = "linux"))]
fn process_limit() -> Option<u64> {
    None
}

/// The memory of this process's cgroup, which is never more than the machine's; or the machine's.
fn total_memory() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    if let Some(cgroup) = system.process(pid).and_then(|process| process.cgroup_limits()) {
        return Some(cgroup.total_memory);
    }
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    Some(system.total_memory()).filter(|&bytes| bytes > 0)
}
