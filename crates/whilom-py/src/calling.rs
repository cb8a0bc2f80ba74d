//! Runs a call without the GIL, lets Ctrl-C stop it, and turns its failure into an exception.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pyo3::intern;
use pyo3::prelude::*;
use whilom::{Cancel, Error, ErrorCode, Options, Warning};
pub use whilom_core::json::to_line as json;
use whilom_core::{Guard, Term};

/// How long a call runs between two looks at Python's signals, each of which takes the GIL.
const POLL: Duration = Duration::from_millis(50);

thread_local! {
    /// The exception with which a function of the user's has failed the call that runs on this thread.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Has the call that is about to fail raise this exception, in the place of its error.
pub fn raise_instead(exception: PyErr) {
    RAISED.set(Some(exception));
}

/// Why a call failed: whilom's own error, or an exception that Python raised meanwhile.
pub enum Failure {
    Whilom(Error),
    Python(PyErr),
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// Says what an error of whilom's is about.
    pub fn about(mut self, subject: impl std::fmt::Display) -> Self {
        if let Self::Whilom(error) = &mut self {
            error.message.insert_str(0, &format!("{subject}: "));
        }
        self
    }
}

/// An argument that cannot be used.
pub fn input(message: impl Into<String>) -> Failure {
    Error::new(ErrorCode::Input, message).into()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Whilom(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let mut error = match failure {
            Failure::Python(error) => return error,
            Failure::Whilom(error) => error,
        };
        error.word(spelling);
        let shown = if error.place.is_some() { whilom::render_error(&error, false) } else { error.message.clone() };
        Python::attach(|py| {
            let made = helper(py, "_errors", "exception").and_then(|make| make.call1((json(&error), shown)));
            made.map_or_else(|failed| failed, Self::from_value)
        })
    }
}

/// Something that the package's Python half defines.
pub fn helper<'py>(py: Python<'py>, module: &str, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import(format!("whilom.{module}"))?.getattr(name)
}

/// What Python calls an option or a verb.
fn spelling(term: &Term) -> String {
    match term {
        Term::Option(name) if name == "from" => "`from_`".into(),
        Term::Verb(name) if name == "import" => "`import_files`".into(),
        Term::Parameter(name) => format!("`params={{{name:?}: …}}`"),
        _ => term.to_string(),
    }
}

/// Warnings in Python's words.
pub fn worded(mut warnings: Vec<Warning>) -> Vec<Warning> {
    warnings.iter_mut().for_each(|warning| warning.word(spelling));
    warnings
}

/// What `write` writes, less its last line end.
pub fn written(py: Python<'_>, write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()> + Send) -> PyResult<String> {
    let mut text = Vec::new();
    py.detach(|| write(&mut text))?;
    Ok(String::from_utf8_lossy(text.trim_ascii_end()).into_owned())
}

/// The options of one call, with the `threading.Event` that cancels it.
#[derive(Default)]
pub struct Call {
    pub options: Options,
    pub event: Option<Py<PyAny>>,
}

impl Call {
    /// Fails if a signal or the event stops the call, for work that holds the GIL before it runs.
    pub fn check(&self, py: Python<'_>) -> Result<()> {
        let cancel = Cancel::default();
        poll(py, self.event.as_ref(), &cancel)?;
        Ok(Guard { cancel: Some(cancel), ..Guard::default() }.check(0)?)
    }

    /// Does `work` while other Python threads run.
    pub fn run<T: Send>(self, py: Python<'_>, work: impl FnOnce(&Options) -> whilom::Result<T> + Send) -> Result<T> {
        let Self { mut options, event } = self;
        let cancel = options.cancel.get_or_insert_default().clone();
        poll(py, event.as_ref(), &cancel)?;
        py.detach(|| {
            let raised = Rc::new(Cell::new(None));
            let (raise, mut due) = (raised.clone(), None);
            let beat = move || {
                let now = Instant::now();
                if now >= *due.get_or_insert(now + POLL) && !cancel.is_cancelled() {
                    raise.set(Python::try_attach(|py| poll(py, event.as_ref(), &cancel).err()).flatten());
                    due = None;
                }
            };
            let result = whilom_core::with_heartbeat(beat, || work(&options));
            raised.take().or(RAISED.take()).map_or_else(|| Ok(result?), |exception| Err(Failure::Python(exception)))
        })
    }
}

/// Runs Python's signal handlers, and cancels if one raises or the event is set.
fn poll(py: Python<'_>, event: Option<&Py<PyAny>>, cancel: &Cancel) -> PyResult<()> {
    let is_set = |event: &Py<PyAny>| event.bind(py).call_method0(intern!(py, "is_set"))?.is_truthy();
    let stops = py.check_signals().and_then(|()| event.map_or(Ok(false), is_set));
    if !matches!(stops, Ok(false)) {
        cancel.cancel();
    }
    stops.map(drop)
}
