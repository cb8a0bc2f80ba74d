//! The limits of a call, and their defaults.

use std::time::Duration;

use whilom_core::{Error, ErrorCode, Guard, Quota, Result};
pub(crate) use whilom_core::{checked_time, checked_value};

use crate::{Options, host};

/// The rounds in which one tuple may grow before a recursion is `unbounded`.
pub(crate) const MAX_GROWTH: u32 = 100_000;

/// Work is cut into pieces by the number of threads, so a call that allows more than this gets this many.
const MOST_THREADS: usize = 1024;

/// How long a writer waits for its turn.
const WAIT: Duration = Duration::from_secs(30);

impl Options {
    /// Starts a call's deadline and its budget.
    #[doc(hidden)]
    pub fn guard(&self) -> Result<Guard> {
        let threads = self.threads.map(|threads| threads.min(MOST_THREADS));
        let threads = threads.map_or(Quota::OfMachine(host::cores), Quota::Given);
        if self.threads == Some(0) {
            return Err(Error::new(ErrorCode::Input, "a call needs a thread: ").hint("give <threads> 1 or more"));
        }
        let memory = self.memory.map_or(Quota::OfMachine(host::memory_budget), Quota::Given);
        let mut guard =
            Guard { threads, memory, timeout: self.timeout, cancel: self.cancel.clone(), ..Guard::default() };
        if self.timeout.is_some() || self.explain {
            guard.elapsed = Box::new(host::stopwatch());
        }
        guard.check(0)?;
        Ok(guard)
    }

    /// How long to wait for another writer.
    pub(crate) fn patience(&self) -> Duration {
        self.wait.unwrap_or(WAIT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_explained_call_has_a_running_clock() {
        let guard = Options::new().explain().guard().unwrap();
        std::thread::sleep(Duration::from_millis(1));
        assert!((guard.elapsed)() > Duration::ZERO);
    }

    #[test]
    fn any_number_of_threads_gives_the_answer() {
        let text = "n(X) :- between(1, 300, X). c(A, B) :- n(A), n(B). ?- c(A, B), n(B).";
        let options = Options::new().threads(usize::MAX / 8 + 1);
        assert_eq!(crate::Database::memory().query_with(text, &options).unwrap().len(), 90_000);
    }
}
