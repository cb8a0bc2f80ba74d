//! Diffs, and the watch that waits for them.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use whilom::{Cancel, Diff, Error, ErrorCode, Options, Watch};

use crate::answer::Answer;
use crate::calling::{Call, Result, json, worded};

/// A diff's two transactions, what was added and removed, the JSON of its warnings, and whether it is an erasure.
pub type Changed = (u64, u64, Answer, Answer, String, bool);

pub fn changed(diff: Diff) -> Changed {
    (diff.since, diff.until, diff.added.into(), diff.removed.into(), json(&worded(diff.warnings)), diff.erasure)
}

#[pyclass(frozen, module = "whilom._native")]
pub struct Changes {
    /// `None` once it is closed, so that it holds the store no longer.
    watch: Mutex<Option<Watch>>,
    tx: AtomicU64,
    cancel: Cancel,
    event: Option<Py<PyAny>>,
}

impl Changes {
    pub fn start(
        py: Python<'_>,
        mut call: Call,
        start: impl FnOnce(&Options) -> whilom::Result<Watch> + Send,
    ) -> Result<Self> {
        let cancel = call.options.cancel.insert(Cancel::default()).clone();
        let event = call.event.as_ref().map(|event| event.clone_ref(py));
        let watch = call.run(py, start)?;
        Ok(Self { tx: watch.tx().into(), watch: Mutex::new(Some(watch)), cancel, event })
    }
}

#[pymethods]
impl Changes {
    fn next(&self, py: Python<'_>, waits: bool) -> Result<Option<Changed>> {
        let event = self.event.as_ref().map(|event| event.clone_ref(py));
        let diff = Call { options: Options::new().cancel(&self.cancel), event }.run(py, |_| {
            let taken = |_| Error::new(ErrorCode::Busy, "another thread is reading this watch; give each its own");
            let mut slot = self.watch.try_lock().map_err(taken)?;
            slot.take_if(|_| self.cancel.is_cancelled());
            let Some(watch) = &mut *slot else { return Ok(None) };
            let diff = if waits { watch.next().transpose() } else { watch.poll() };
            self.tx.store(watch.tx(), Relaxed);
            slot.take_if(|_| self.cancel.is_cancelled());
            diff
        })?;
        Ok(diff.map(changed))
    }

    fn tx(&self) -> u64 {
        self.tx.load(Relaxed)
    }

    fn is_closed(&self) -> bool {
        self.cancel.is_cancelled()
    }

    fn close(&self, py: Python<'_>) {
        self.cancel.cancel();
        // A thread that is waiting in it drops it instead.
        py.detach(|| drop(self.watch.try_lock().map(|mut slot| slot.take())));
    }
}
