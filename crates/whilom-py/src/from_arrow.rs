//! An Arrow C stream to [`Records`].

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, DurationMicrosecondType,
    DurationMillisecondType, DurationNanosecondType, DurationSecondType, Float16Type, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use whilom::output::{Json, to_json, value_from_json, value_from_text};
use whilom::{Duration, Records, Time, Value};

use crate::calling::{Failure, Result, input};
use crate::from_rows::row_at;
use crate::to_arrow::{CAPSULE, TYPE_KEY};
use crate::values::number;

/// How many rows are read between two looks at Python's signals.
const SLICE: usize = 1 << 18;

const CAST: &str = "cast it to strings, numbers, bools, dates, timestamps or durations, or leave it out";

/// Reads a whole stream. `names` replace those of its columns.
pub fn records(capsule: &Bound<'_, PyAny>, names: Option<Vec<String>>) -> Result<Records> {
    let (py, mut reader) = (capsule.py(), take_stream(capsule)?);
    let schema = reader.schema();
    // pandas adds a column for an index that has no name, such as that of any filtered frame.
    let is_data = |(_, field): &(usize, &Field)| !field.name().starts_with("__index_level_");
    let fields: Vec<_> = schema.fields().iter().map(|field| &**field).enumerate().filter(is_data).collect();
    let names = names.unwrap_or_else(|| fields.iter().map(|(_, field)| field.name().clone()).collect());
    if names.len() != fields.len() {
        return Err(input(format!("columns has {} names, for a table of {} columns", names.len(), fields.len())));
    }
    let (mut records, mut first_row) = (Records::named(names), 0);
    while let Some(batch) = py.detach(|| reader.next()).transpose().map_err(unreadable)? {
        if fields.is_empty() && batch.num_rows() > 0 {
            return Err(input("the table has rows and no columns; a pandas index is a column only if it has a name"));
        }
        for start in (0..batch.num_rows()).step_by(SLICE) {
            let slice = batch.slice(start, SLICE.min(batch.num_rows() - start));
            py.detach(|| push_batch(&mut records, &slice, &fields, first_row))?;
            first_row += slice.num_rows();
            py.check_signals()?;
        }
    }
    Ok(records)
}

#[expect(unsafe_code, reason = "a stream reaches us as a raw pointer, and no safe call takes one")]
fn take_stream(capsule: &Bound<'_, PyAny>) -> Result<RecordBatchStreamReader> {
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?.pointer_checked(Some(CAPSULE))?;
    // SAFETY: by Arrow's PyCapsule interface, a live capsule of this name holds an `ArrowArrayStream` that its
    // consumer may move out. `from_raw` leaves a released one for the capsule's destructor.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    RecordBatchStreamReader::try_new(stream).map_err(unreadable)
}

fn unreadable(error: ArrowError) -> Failure {
    input(format!("the data is no stream of tables ({error}); pass a whole frame, not one of its columns"))
}

fn push_batch(records: &mut Records, batch: &RecordBatch, fields: &[(usize, &Field)], first_row: usize) -> Result<()> {
    for (column, &(at, field)) in fields.iter().enumerate() {
        let (array, about) = (batch.column(at), format!("the column {:?}", field.name()));
        let read = column_reader(array, field).map_err(|failure| failure.about(&about))?;
        let nulls = array.logical_nulls();
        for row in 0..array.len() {
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let cell = if is_null { Ok(Cell::Missing) } else { read(row) };
            let pushed = cell.and_then(|cell| cell.push(records, column));
            pushed.map_err(|failure| failure.about(format_args!("{}, in {about}", row_at(first_row + row))))?;
        }
    }
    Ok(())
}

enum Cell<'a> {
    Text(&'a str),
    Other(Value),
    Missing,
}

impl Cell<'_> {
    #[inline]
    fn push(self, records: &mut Records, column: usize) -> Result<()> {
        match self {
            Self::Text(text) => records.push_str(column, text)?,
            Self::Other(value) => records.push(column, &value)?,
            Self::Missing => records.push_missing(column),
        }
        Ok(())
    }
}

/// Gives the cell in a row that is not null.
type Reader<'a> = Box<dyn Fn(usize) -> Result<Cell<'a>> + 'a>;

/// Reads a column as its field describes it.
fn column_reader<'a>(array: &'a dyn Array, field: &'a Field) -> Result<Reader<'a>> {
    // whilom's own exports name the type of a column for which Arrow has none.
    if let Some(tag) = field.metadata().get(TYPE_KEY) {
        let read = reader(array)?;
        return Ok(Box::new(move |row| tagged(tag, read(row)?)));
    }
    // An extension type gives its own meaning to what it is stored as. Only text means the same whatever it is for.
    let fix = match (field.extension_type_name(), array.data_type()) {
        (None, _) | (_, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View) => return reader(array),
        (Some("arrow.bool8"), DataType::Int8) => {
            return Ok(each::<Int8Type>(array, |byte| Ok(Cell::Other((byte != 0).into()))));
        }
        (Some("pandas.period"), _) => "cast it to strings, or take .dt.start_time.dt.tz_localize(\"UTC\")",
        _ => CAST,
    };
    Err(input(format!("whilom has no type for {}; {fix}", field.extension_type_name().unwrap_or_default())))
}

fn reader(array: &dyn Array) -> Result<Reader<'_>> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    Ok(match array.data_type() {
        DataType::Utf8 => texts(array.as_string::<i32>()),
        DataType::LargeUtf8 => texts(array.as_string::<i64>()),
        DataType::Utf8View => texts(array.as_string_view()),
        DataType::Null => Box::new(|_| Ok(Cell::Missing)),
        DataType::Boolean => Box::new(|row| Ok(Cell::Other(array.as_boolean().value(row).into()))),
        DataType::Int8 => each::<Int8Type>(array, integer),
        DataType::Int16 => each::<Int16Type>(array, integer),
        DataType::Int32 => each::<Int32Type>(array, integer),
        DataType::Int64 => each::<Int64Type>(array, integer),
        DataType::UInt8 => each::<UInt8Type>(array, integer),
        DataType::UInt16 => each::<UInt16Type>(array, integer),
        DataType::UInt32 => each::<UInt32Type>(array, integer),
        DataType::UInt64 => each::<UInt64Type>(array, integer),
        DataType::Float16 => each::<Float16Type>(array, float),
        DataType::Float32 => each::<Float32Type>(array, float),
        DataType::Float64 => each::<Float64Type>(array, float),
        &DataType::Decimal32(_, scale) => each::<Decimal32Type>(array, move |digits| decimal(digits.into(), scale)),
        &DataType::Decimal64(_, scale) => each::<Decimal64Type>(array, move |digits| decimal(digits.into(), scale)),
        &DataType::Decimal128(_, scale) => each::<Decimal128Type>(array, move |digits| decimal(digits, scale)),
        DataType::Date32 => each::<Date32Type>(array, |days| time(i64::from(days) * 86_400_000)),
        DataType::Date64 => each::<Date64Type>(array, time),
        DataType::Timestamp(_, None) if array.null_count() < array.len() => return Err(naive()),
        DataType::Timestamp(Second, _) => each::<TimestampSecondType>(array, |s| time(s.saturating_mul(1000))),
        DataType::Timestamp(Millisecond, _) => each::<TimestampMillisecondType>(array, time),
        DataType::Timestamp(Microsecond, _) => each::<TimestampMicrosecondType>(array, |t| time(t.div_euclid(1000))),
        DataType::Timestamp(Nanosecond, _) => each::<TimestampNanosecondType>(array, |t| time(t.div_euclid(1_000_000))),
        DataType::Duration(Second) => each::<DurationSecondType>(array, |s| duration(s.saturating_mul(1000))),
        DataType::Duration(Millisecond) => each::<DurationMillisecondType>(array, duration),
        DataType::Duration(Microsecond) => each::<DurationMicrosecondType>(array, |t| duration(t.div_euclid(1000))),
        DataType::Duration(Nanosecond) => each::<DurationNanosecondType>(array, |t| duration(t.div_euclid(1_000_000))),
        DataType::Dictionary(..) if array.as_any_dictionary().values().is_empty() => Box::new(|_| Ok(Cell::Missing)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, read) = (dictionary.normalized_keys(), reader(dictionary.values())?);
            Box::new(move |row| read(keys[row]))
        }
        other => return Err(input(format!("whilom has no type for {other}; {CAST}"))),
    })
}

fn texts<'a>(array: impl arrow_array::ArrayAccessor<Item = &'a str> + 'a) -> Reader<'a> {
    Box::new(move |row| Ok(Cell::Text(array.value(row))))
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    cell: impl Fn(T::Native) -> Result<Cell<'a>> + 'a,
) -> Reader<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row| cell(values[row]))
}

fn tagged<'a>(tag: &str, cell: Cell) -> Result<Cell<'a>> {
    let inner: Json = match cell {
        Cell::Text(text) => text.into(),
        Cell::Other(value) => to_json(&value),
        Cell::Missing => return Ok(Cell::Missing),
    };
    Ok(Cell::Other(value_from_json(&Json::from_iter([(tag, inner)]))?))
}

fn integer<'a>(int: impl Into<i128>) -> Result<Cell<'a>> {
    let int = int.into();
    let fix = |_| input(format!("the integer {int} does not fit in 64 bits; cast the column to strings"));
    Ok(Cell::Other(Value::Int(int.try_into().map_err(fix)?)))
}

fn float<'a>(float: impl Into<f64>) -> Result<Cell<'a>> {
    let float = float.into();
    if float.is_nan() { Ok(Cell::Missing) } else { number(float).map(Cell::Other) }
}

/// A whole decimal is that integer, and any other the nearest float.
fn decimal<'a>(digits: i128, scale: i8) -> Result<Cell<'a>> {
    match u32::try_from(scale).ok().and_then(|scale| 10_i128.checked_pow(scale)) {
        Some(unit) if digits % unit == 0 => integer(digits / unit),
        _ => Ok(Cell::Other(value_from_text(&format!("{digits}e{}", -i32::from(scale)))?)),
    }
}

fn time<'a>(millis: i64) -> Result<Cell<'a>> {
    let time = Time::from_millis(millis).ok_or_else(|| input("the time lies outside the years -9999 to 9999"))?;
    Ok(Cell::Other(time.into()))
}

fn duration<'a>(millis: i64) -> Result<Cell<'a>> {
    let duration = Some(Duration(millis)).filter(|duration| duration.is_finite());
    Ok(Cell::Other(duration.ok_or_else(|| input("the duration does not fit in 64 bits of milliseconds"))?.into()))
}

fn naive() -> Failure {
    input(
        "its timestamps are naive, so they name no instants; give their zone with .dt.tz_localize(\"UTC\") in pandas, \
         .dt.replace_time_zone(\"UTC\") in Polars, or pyarrow.compute.assume_timezone",
    )
}
