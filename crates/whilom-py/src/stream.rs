//! A Python file object as a reader or a writer, for a call that has released the GIL.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use whilom::{Error, ErrorCode, Options};

use crate::calling::Result;

/// A file that is open in binary mode, and the exception that it raised.
#[derive(Clone)]
pub struct Stream(Arc<(Py<PyAny>, Mutex<Option<PyErr>>)>);

impl Stream {
    pub fn new(file: &Bound<'_, PyAny>) -> Self {
        Self(Arc::new((file.clone().unbind(), Mutex::default())))
    }

    /// A reader of a file object or of a path, which it then names in `options`.
    pub fn to_read(file: &Bound<'_, PyAny>, options: &mut Options) -> Result<(impl BufRead + Send + use<>, Self)> {
        let stream = Self::new(file);
        let reader: Box<dyn Read + Send> = if file.hasattr("read")? {
            Box::new(stream.clone())
        } else {
            let path: PathBuf = file.extract()?;
            let name = options.script_name.insert(path.display().to_string());
            let unreadable = |error| Error::new(ErrorCode::Io, format!("cannot read {name}: {error}"));
            Box::new(File::open(path).map_err(unreadable)?)
        };
        Ok((BufReader::with_capacity(1 << 16, reader), stream))
    }

    /// Fails with the exception that the file raised, if any.
    pub fn raised(&self) -> Result<()> {
        Ok(self.0.1.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)?)
    }

    fn call<T>(&self, method: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> io::Result<T> {
        Python::attach(|py| method(self.0.0.bind(py))).map_err(|exception| {
            *self.0.1.lock().unwrap_or_else(PoisonError::into_inner) = Some(exception);
            io::Error::other("the file raised an exception")
        })
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes: PyBackedBytes = self.call(|file| Ok(file.call_method1("read", (buffer.len(),))?.extract()?))?;
        (&bytes[..]).read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = |file: &Bound<'_, PyAny>| file.call_method1("write", (PyBytes::new(file.py(), bytes),))?.extract();
        // A raw file says how much it took. Others may return nothing.
        self.call(write).map(|taken: Option<usize>| taken.map_or(bytes.len(), |taken| taken.min(bytes.len())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
