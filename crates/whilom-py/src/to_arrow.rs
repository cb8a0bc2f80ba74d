//! An answer as an Arrow C stream, with a row for each interval, as in its CSV.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{
    ArrayRef, BooleanArray, DurationMillisecondArray, Float64Array, Int64Array, LargeStringArray, NullArray,
    RecordBatch, RecordBatchIterator, RecordBatchOptions, TimestampMillisecondArray, UInt64Array,
    builder::LargeStringBuilder,
};
use arrow_schema::{DataType, Field, Schema};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use whilom::output::to_json;
use whilom::{Answer, Error, ErrorCode, Row, Time, Type, Value};

use crate::answer::Run;
use crate::calling::{Result, input};

/// The name of a capsule that holds a stream.
pub const CAPSULE: &CStr = c"arrow_array_stream";
/// The key, in a field's metadata, of a type that Arrow lacks.
pub const TYPE_KEY: &str = "whilom.type";

pub fn stream<'py>(py: Python<'py>, answer: &Answer, runs: Option<&[Run]>) -> Result<Bound<'py, PyCapsule>> {
    let batch = py.detach(|| batch(answer, runs))?;
    let schema = batch.schema();
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(batch)], schema)));
    Ok(PyCapsule::new_with_value(py, stream, CAPSULE)?)
}

fn batch(answer: &Answer, runs: Option<&[Run]>) -> Result<RecordBatch> {
    let repeats = |row: Row| if answer.at.is_some() { 1 } else { row.intervals().len() };
    let len = answer.rows().map(repeats).sum();
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for (at, name) in answer.columns.iter().enumerate() {
        let cells = answer.rows().flat_map(|row| std::iter::repeat_n(row.cell(at), repeats(row)));
        let array = array(cells.clone(), len).ok_or_else(|| mixed(name))?;
        let kind = cells.take(1).map(|cell| cell.kind()).filter(|kind| matches!(kind, Type::Statement | Type::Node));
        let metadata: HashMap<_, _> = kind.map(|kind| (TYPE_KEY.to_owned(), kind.to_string())).collect();
        fields.push(Field::new(&**name, array.data_type().clone(), true).with_metadata(metadata));
        arrays.push(array);
    }
    for (end, name) in ["valid_from", "valid_to"].into_iter().enumerate().filter(|_| answer.at.is_none()) {
        let array = times(answer.rows().flat_map(Row::intervals).map(|&span| span.ends()[end]));
        fields.push(Field::new(name, array.data_type().clone(), true));
        arrays.push(array);
    }
    for (end, name) in ["tx_from", "tx_to"].into_iter().enumerate() {
        let Some(runs) = runs else { break };
        let cells = |(row, run): (Row, &Run)| std::iter::repeat_n([Some(run.0), run.1][end], repeats(row));
        fields.push(Field::new(name, DataType::UInt64, true));
        arrays.push(Arc::new(answer.rows().zip(runs).flat_map(cells).collect::<UInt64Array>()));
    }
    let options = RecordBatchOptions::new().with_row_count(Some(len));
    let batch = RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options);
    batch.map_err(|error| input(error.to_string()))
}

fn mixed(column: &str) -> Error {
    let fix = format!("iterate over the answer instead, or ask for `string({column})`");
    Error::new(ErrorCode::Type, format!("no one Arrow type holds all the values of {column}; {fix}"))
}

/// `None` unless one type holds every cell exactly. Arrow has no infinite time or duration, so those are null.
fn array<'a>(cells: impl Iterator<Item = Cow<'a, Value>> + Clone, len: usize) -> Option<ArrayRef> {
    macro_rules! gather {
        ($array:ty, $($pattern:pat => $cell:expr),+) => {{
            let cell = |cell: Cow<Value>| match *cell {
                $($pattern => $cell,)+
                _ => None,
            };
            cells.clone().map(cell).collect::<Option<Vec<_>>>().map(|cells| Arc::new(<$array>::from(cells)) as ArrayRef)
        }};
    }
    let Some(first) = cells.clone().next() else { return Some(Arc::new(NullArray::new(0))) };
    match first.kind() {
        Type::Number => gather!(Int64Array, Value::Int(int) => Some(int)).or_else(|| {
            let exact = |int: i64| Some(int as f64).filter(|&float| float as i128 == i128::from(int));
            gather!(Float64Array, Value::Int(int) => exact(int), Value::Float(float) => Some(float))
        }),
        Type::List | Type::Null => None,
        Type::Bool => gather!(BooleanArray, Value::Bool(flag) => Some(flag)),
        Type::Statement => gather!(UInt64Array, Value::Statement(id) => Some(id)),
        Type::Duration => {
            gather!(DurationMillisecondArray, Value::Duration(span) => Some(span.is_finite().then_some(span.0)))
        }
        Type::Node => gather!(LargeStringArray, ref node @ Value::Node(_) => {
            to_json(node)["node"].as_str().map(str::to_owned)
        }),
        Type::Time => {
            let time = |cell: Cow<Value>| if let Value::Time(time) = *cell { Some(time) } else { None };
            let cells = cells.map(time).collect::<Option<Vec<_>>>()?;
            Some(times(cells.into_iter().map(|time| time.is_finite().then_some(time))))
        }
        Type::String => {
            let mut texts = LargeStringBuilder::with_capacity(len, 0);
            for cell in cells {
                texts.append_value(cell.as_str()?);
            }
            Some(Arc::new(texts.finish()))
        }
    }
}

fn times(times: impl Iterator<Item = Option<Time>>) -> ArrayRef {
    Arc::new(times.map(|time| time.map(|time| time.0)).collect::<TimestampMillisecondArray>().with_timezone("UTC"))
}
