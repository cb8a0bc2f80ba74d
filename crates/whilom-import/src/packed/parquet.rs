//! Parquet, through Arrow.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMicrosecondType, TimestampNanosecondType};
use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Type as PhysicalType};
use whilom_core::json::Json;
use whilom_core::{Dictionary, Error, Guard, Result, Value, Warning};

use crate::arrow::{self, ArrowReader};
use crate::spelling::zone::Zone;
use crate::{Expected, ImportOptions, ImportedTable, Records, input_error, read_records};

/// Few enough that a batch of long texts is small beside the memory budget, which is charged only once it is read.
const BATCH_ROWS: usize = 2048;

pub(super) fn read(
    bytes: Vec<u8>,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: &mut Dictionary,
    guard: &Guard,
) -> Result<ImportedTable> {
    // The library trusts some of the lengths in a page, and panics where a damaged one is wrong.
    let gather = AssertUnwindSafe(|| gather(bytes.into(), options, expected, std::mem::take(dictionary), guard));
    let (records, warning) = panic::catch_unwind(gather).map_err(|_| unreadable("a page is damaged"))??;
    let (_charge, mut table);
    _charge = guard.charge(records.bytes())?;
    (table, *dictionary) = read_records(records, options, expected)?;
    table.warnings.extend(warning);
    Ok(table)
}

fn gather(
    bytes: bytes::Bytes,
    options: &ImportOptions,
    expected: &Expected,
    dictionary: Dictionary,
    guard: &Guard,
) -> Result<(Records, Option<Warning>)> {
    let metadata = metadata(&bytes)?;
    let chunks = || metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
    if chunks().any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        return Err(input_error(
            "the file is compressed with Brotli or LZO; write it with Snappy, Zstandard, gzip or LZ4",
        ));
    }
    // A page is unpacked whole, and may be all of its chunk.
    let largest = chunks().map(|chunk| usize::try_from(chunk.uncompressed_size()).unwrap_or(0)).max();
    let (_page, mut charge) = (guard.charge(largest.unwrap_or(0))?, guard.no_charge());

    let (mut reader, index) = (ArrowReader::new(metadata.schema(), None)?, range_index(metadata.schema()));
    reader.records.dictionary = dictionary;
    let index = index.map(|(name, values)| (reader.records.add_column(name), values));
    (reader.zone, reader.ignored) =
        (Zone::of(options)?.or(Some(Zone::UTC)), reader.records.ignored(options, expected)?);
    let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, metadata).with_batch_size(BATCH_ROWS);
    let (mut rows, mut floored) = (0, None);
    for batch in batches.build().map_err(unreadable)? {
        let batch = batch.map_err(unreadable)?;
        charge.set(reader.records.bytes() + batch.get_array_memory_size())?;
        reader.push(&batch)?;
        floored = floored
            .or_else(|| arrow::columns(&batch, None).into_iter().find(|it| is_too_fine(it.array)).map(|it| it.name));
        rows += batch.num_rows();
        guard.check(batch.num_rows())?;
    }
    if let Some((column, values)) = index {
        values.take(rows).try_for_each(|value| reader.records.push(column, &Value::Int(value)))?;
    }
    let warning =
        floored.map(|name| Warning::new(format!("the times in {name:?} are cut to whole milliseconds"), None));
    Ok((reader.finish(), warning))
}

/// The file's footer. Its INT96 timestamps are in UTC, and in nanoseconds they would wrap around after the year 2262.
fn metadata(bytes: &bytes::Bytes) -> Result<ArrowReaderMetadata> {
    let found = ArrowReaderMetadata::load(bytes, ArrowReaderOptions::new()).map_err(unreadable)?;
    let leaves = found.parquet_schema();
    let int96 = (0..leaves.num_columns()).filter(|&leaf| leaves.column(leaf).physical_type() == PhysicalType::INT96);
    let roots = Vec::from_iter(int96.map(|leaf| leaves.get_column_root_idx(leaf)));
    if roots.is_empty() {
        return Ok(found);
    }
    let field =
        |(at, field): (usize, &FieldRef)| if roots.contains(&at) { in_microseconds(field) } else { field.clone() };
    let fields = Vec::from_iter(found.schema().fields().iter().enumerate().map(field));
    let schema = Schema::new_with_metadata(fields, found.schema().metadata().clone());
    ArrowReaderMetadata::try_new(found.metadata().clone(), ArrowReaderOptions::new().with_schema(Arc::new(schema)))
        .map_err(unreadable)
}

fn in_microseconds(field: &FieldRef) -> FieldRef {
    let kind = match field.data_type() {
        DataType::Timestamp(..) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(in_microseconds).collect()),
        DataType::List(item) => DataType::List(in_microseconds(item)),
        DataType::LargeList(item) => DataType::LargeList(in_microseconds(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(in_microseconds(entries), *is_sorted),
        other => other.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(kind))
}

/// The name and the values of a pandas index that counts, which the file holds only as a start and a step.
fn range_index(schema: &Schema) -> Option<(String, impl Iterator<Item = i64> + use<>)> {
    let pandas: Json = serde_json::from_str(schema.metadata().get("pandas")?).ok()?;
    let index = pandas["index_columns"].as_array()?.iter().find(|index| index["kind"] == "range")?;
    let name = index["name"].as_str().filter(|name| schema.column_with_name(name).is_none())?;
    let (start, stop, step) = (index["start"].as_i64()?, index["stop"].as_i64()?, index["step"].as_i64()?);
    let values = std::iter::successors(Some(start), move |value| value.checked_add(step));
    Some((name.to_owned(), values.take_while(move |&value| if step > 0 { value < stop } else { value > stop })))
}

/// Whether an array has a time that is finer than a millisecond.
fn is_too_fine(array: &dyn Array) -> bool {
    let has_rest = |count: Option<i64>, unit| {
        count.is_some_and(|count| count % unit != 0 && count.unsigned_abs() < i64::MAX as u64)
    };
    let micros = array.as_primitive_opt::<TimestampMicrosecondType>();
    let nanos = array.as_primitive_opt::<TimestampNanosecondType>();
    micros.into_iter().flatten().any(|count| has_rest(count, 1000))
        || nanos.into_iter().flatten().any(|count| has_rest(count, 1_000_000))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    input_error(format!("the file cannot be read as Parquet ({cause}); is it cut short?"))
}
