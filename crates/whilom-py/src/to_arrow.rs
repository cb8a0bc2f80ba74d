//! An answer as an Arrow C stream.

use std::ffi::CStr;

use arrow_array::RecordBatchIterator;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use whilom::Answer;

use crate::answer::Run;
use crate::calling::Result;

/// The name of a capsule that holds a stream.
pub const CAPSULE: &CStr = c"arrow_array_stream";

pub fn stream<'py>(py: Python<'py>, answer: &Answer, runs: Option<&[Run]>) -> Result<Bound<'py, PyCapsule>> {
    let batch = py.detach(|| whilom::output::to_arrow(answer, runs))?;
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    Ok(PyCapsule::new_with_value(py, stream, CAPSULE)?)
}
