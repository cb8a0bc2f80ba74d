//! Fork and join on scoped threads. There is no pool, so a small call starts no thread at all.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use crate::Result;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on each job with up to `threads` threads, and returns the results in order.
///
/// No job starts after one has failed. A call from inside a job runs on that job's thread.
pub fn map<J: Send, T: Send>(threads: usize, jobs: Vec<J>, work: impl Fn(J) -> Result<T> + Sync) -> Result<Vec<T>> {
    let threads = threads.min(jobs.len());
    if threads <= 1 || cfg!(target_family = "wasm") || IS_WORKER.get() {
        return jobs.into_iter().map(work).collect();
    }
    let queue = Mutex::new(jobs.into_iter().enumerate());
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let worker = || {
        IS_WORKER.set(true);
        let mut done = Vec::new();
        while let Some((at, job)) = { queue().next() } {
            let result = work(job);
            if result.is_err() {
                queue().by_ref().for_each(drop);
            }
            done.push((at, result));
        }
        IS_WORKER.set(false);
        done
    };
    let mut done = std::thread::scope(|scope| {
        let (working, ended) = std::sync::mpsc::channel();
        let spawn = |working| {
            let work = move || {
                let _until_return = working;
                worker()
            };
            // A thread that the system refuses leaves its jobs to the others.
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).ok()
        };
        let others: Vec<_> = std::iter::repeat_n(working, threads - 1).filter_map(spawn).collect();
        let mut done = worker();
        crate::heartbeat::beat_until(&ended);
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(at, _)| *at);
    done.into_iter().map(|(_, result)| result).collect()
}
