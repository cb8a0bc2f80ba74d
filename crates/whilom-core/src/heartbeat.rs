//! A callback that a calling thread keeps running through a long call, for hosts that must be polled for Ctrl-C.

use std::cell::Cell;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

type Beat = Box<dyn FnMut()>;

thread_local! {
    static BEAT: Cell<Option<Beat>> = const { Cell::new(None) };
}

/// The longest pause between two beats of a thread that waits for its workers.
const PAUSE: Duration = Duration::from_millis(20);

/// Runs `work`, calling `beat` on this thread whenever a call in it looks at its [`Cancel`](crate::Cancel).
///
/// That may be very often, so `beat` should do little most times.
pub fn with_heartbeat<T>(beat: impl FnMut() + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Beat>);
    impl Drop for Restore {
        fn drop(&mut self) {
            BEAT.set(self.0.take());
        }
    }
    let _restore = Restore(BEAT.replace(Some(Box::new(beat))));
    work()
}

/// Calls this thread's callback, if it has one that is not running already.
pub(crate) fn beat() {
    if let Some(mut beat) = BEAT.take() {
        beat();
        BEAT.set(Some(beat));
    }
}

/// Beats until every sender is dropped.
pub(crate) fn beat_until(ended: &Receiver<()>) {
    while ended.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
        beat();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::{Cancel, ErrorCode, Guard, Result, parallel};

    #[test]
    fn a_caller_that_waits_for_its_workers_still_beats() {
        let (cancel, caller, both) = (Cancel::default(), std::thread::current().id(), Barrier::new(2));
        let guard = Guard { cancel: Some(cancel.clone()), ..Guard::default() };
        let job = |()| -> Result<()> {
            both.wait();
            if std::thread::current().id() == caller {
                return Ok(());
            }
            loop {
                guard.check(0)?;
            }
        };
        let result = with_heartbeat(move || cancel.cancel(), || parallel::map(2, vec![(), ()], job));
        assert_eq!(result.unwrap_err().code, ErrorCode::Cancelled);
    }
}
