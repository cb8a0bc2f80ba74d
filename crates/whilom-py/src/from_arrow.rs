//! An Arrow C stream to [`Records`].

use arrow_array::RecordBatchReader;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use whilom::{ArrowReader, Records};

use crate::calling::{Call, Failure, Result, input};
use crate::to_arrow::CAPSULE;

/// How many rows are read between two looks at Python's signals.
const SLICE: usize = 1 << 18;

/// Reads a whole stream. `names` replace those of its columns.
pub fn records(capsule: &Bound<'_, PyAny>, names: Option<Vec<String>>, call: &Call) -> Result<Records> {
    let (py, mut stream) = (capsule.py(), take_stream(capsule)?);
    let mut reader = ArrowReader::new(&stream.schema(), names)?;
    while let Some(batch) = py.detach(|| stream.next()).transpose().map_err(unreadable)? {
        for start in (0..batch.num_rows()).step_by(SLICE) {
            let slice = batch.slice(start, SLICE.min(batch.num_rows() - start));
            py.detach(|| reader.push(&slice))?;
            call.check(py)?;
        }
    }
    Ok(reader.finish())
}

#[expect(unsafe_code, reason = "a stream reaches us as a raw pointer, and no safe call takes one")]
fn take_stream(capsule: &Bound<'_, PyAny>) -> Result<RecordBatchStreamReader> {
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?.pointer_checked(Some(CAPSULE))?;
    // SAFETY: by Arrow's PyCapsule interface, a live capsule of this name holds an `ArrowArrayStream` that its
    // consumer may move out. `from_raw` leaves a released one for the capsule's destructor.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    RecordBatchStreamReader::try_new(stream).map_err(unreadable)
}

fn unreadable(error: impl std::fmt::Display) -> Failure {
    input(format!("the data is no stream of tables ({error}); pass a whole frame, not one of its columns"))
}
