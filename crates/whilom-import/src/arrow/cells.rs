//! The value in each row of an Arrow array.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DurationMicrosecondType, DurationMillisecondType, DurationNanosecondType, DurationSecondType, Float16Type,
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, Time32MillisecondType, Time32SecondType,
    Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayAccessor, GenericListArray, GenericListViewArray, OffsetSizeTrait};
use arrow_schema::{DataType, Field, TimeUnit};
use whilom_core::json::{Json, to_json, value_from_json};
use whilom_core::{Decimal, Duration, Error, Result, Time, Value};

use super::TYPE_KEY;
use crate::spelling::json;
use crate::spelling::zone::Zone;
use crate::{input_error, quoted};

const DAY: i64 = 86_400_000;

const CAST: &str = "cast it to strings, numbers, bools, dates, timestamps, durations or lists, or leave it out";

pub(super) enum Cell<'a> {
    /// A string, which is copied only if it is new.
    Text(&'a str),
    Other(Value),
}

impl Cell<'_> {
    pub const NULL: Self = Self::Other(Value::Null);

    fn value(self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Other(value) => value,
        }
    }
}

/// Gives the cell in a row.
type Reader<'a> = Box<dyn Fn(usize) -> Result<Cell<'a>> + 'a>;

/// Reads an array as its field describes it.
pub(super) fn reader<'a>(array: &'a dyn Array, field: &'a Field, zone: Option<&'a Zone>) -> Result<Reader<'a>> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let read = annotated(array, field, zone)?;
    let Some(nulls) = nulls else { return Ok(read) };
    Ok(Box::new(move |row| if nulls.is_null(row) { Ok(Cell::NULL) } else { read(row) }))
}

fn annotated<'a>(array: &'a dyn Array, field: &'a Field, zone: Option<&'a Zone>) -> Result<Reader<'a>> {
    if let Some(tag) = field.metadata().get(TYPE_KEY) {
        let read = plain(array, zone)?;
        return Ok(Box::new(move |row| tagged(tag, read(row)?)));
    }
    // An extension type gives its own meaning to what it is stored as. Only text means the same whatever it is for.
    let fix = match (field.extension_type_name(), array.data_type()) {
        (None | Some("arrow.uuid"), _) | (_, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View) => {
            return plain(array, zone);
        }
        (Some("arrow.bool8"), DataType::Int8) => return Ok(each::<Int8Type>(array, |byte| Ok((byte != 0).into()))),
        (Some("pandas.period"), _) => "cast it to strings, or take .dt.start_time.dt.tz_localize(\"UTC\")",
        _ => CAST,
    };
    Err(input_error(format!("whilom has no type for {}; {fix}", field.extension_type_name().unwrap_or_default())))
}

/// Reads the rows that are not null.
fn plain<'a>(array: &'a dyn Array, zone: Option<&'a Zone>) -> Result<Reader<'a>> {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    Ok(match array.data_type() {
        DataType::Utf8 => texts(array.as_string::<i32>()),
        DataType::LargeUtf8 => texts(array.as_string::<i64>()),
        DataType::Utf8View => texts(array.as_string_view()),
        DataType::Binary => bytes(array.as_binary::<i32>()),
        DataType::LargeBinary => bytes(array.as_binary::<i64>()),
        DataType::BinaryView => bytes(array.as_binary_view()),
        DataType::FixedSizeBinary(16) => Box::new(|row| Ok(Cell::Other(uuid(array.as_fixed_size_binary().value(row))))),
        DataType::Null => Box::new(|_| Ok(Cell::NULL)),
        DataType::Boolean => Box::new(|row| Ok(Cell::Other(array.as_boolean().value(row).into()))),
        DataType::Int8 => each::<Int8Type>(array, integer),
        DataType::Int16 => each::<Int16Type>(array, integer),
        DataType::Int32 => each::<Int32Type>(array, integer),
        DataType::Int64 => each::<Int64Type>(array, integer),
        DataType::UInt8 => each::<UInt8Type>(array, integer),
        DataType::UInt16 => each::<UInt16Type>(array, integer),
        DataType::UInt32 => each::<UInt32Type>(array, integer),
        DataType::UInt64 => each::<UInt64Type>(array, |int| decimal(int, 0)),
        DataType::Float16 => each::<Float16Type>(array, |half| float(half.into())),
        // Widened, the float that stands for 0.1 would be 0.10000000149011612.
        DataType::Float32 => each::<Float32Type>(array, |narrow| float(narrow.to_string().parse().unwrap_or(f64::NAN))),
        DataType::Float64 => each::<Float64Type>(array, float),
        &DataType::Decimal32(_, scale) => each::<Decimal32Type>(array, move |digits| decimal(digits, scale)),
        &DataType::Decimal64(_, scale) => each::<Decimal64Type>(array, move |digits| decimal(digits, scale)),
        &DataType::Decimal128(_, scale) => each::<Decimal128Type>(array, move |digits| decimal(digits, scale)),
        &DataType::Decimal256(_, scale) => each::<Decimal256Type>(array, move |digits| long_decimal(digits, scale)),
        DataType::Date32 => each::<Date32Type>(array, move |days| match days.unsigned_abs() >= i32::MAX as u32 {
            true => time(i64::from(days.signum()) * i64::MAX, Second, None, true),
            false => time(i64::from(days) * DAY, Millisecond, zone, true),
        }),
        DataType::Date64 => each::<Date64Type>(array, move |millis| time(millis, Millisecond, zone, true)),
        DataType::Timestamp(_, None) if zone.is_none() && array.null_count() < array.len() => return Err(naive()),
        &DataType::Timestamp(unit, ref own_zone) => {
            let zone = zone.filter(|_| own_zone.is_none());
            let cell = move |count| time(count, unit, zone, false);
            match unit {
                Second => each::<TimestampSecondType>(array, cell),
                Millisecond => each::<TimestampMillisecondType>(array, cell),
                Microsecond => each::<TimestampMicrosecondType>(array, cell),
                Nanosecond => each::<TimestampNanosecondType>(array, cell),
            }
        }
        DataType::Duration(Second) => each::<DurationSecondType>(array, |count| duration(count, Second)),
        DataType::Duration(Millisecond) => each::<DurationMillisecondType>(array, |count| duration(count, Millisecond)),
        DataType::Duration(Microsecond) => each::<DurationMicrosecondType>(array, |count| duration(count, Microsecond)),
        DataType::Duration(Nanosecond) => each::<DurationNanosecondType>(array, |count| duration(count, Nanosecond)),
        DataType::Time32(Second) => each::<Time32SecondType>(array, |count| clock(count.into(), 1)),
        DataType::Time32(Millisecond) => each::<Time32MillisecondType>(array, |count| clock(count.into(), 1000)),
        DataType::Time64(Microsecond) => each::<Time64MicrosecondType>(array, |count| clock(count, 1_000_000)),
        DataType::Time64(Nanosecond) => each::<Time64NanosecondType>(array, |count| clock(count, 1_000_000_000)),
        DataType::List(item) => list(array.as_list::<i32>(), item, zone)?,
        DataType::LargeList(item) => list(array.as_list::<i64>(), item, zone)?,
        DataType::ListView(item) => list_view(array.as_list_view::<i32>(), item, zone)?,
        DataType::LargeListView(item) => list_view(array.as_list_view::<i64>(), item, zone)?,
        DataType::FixedSizeList(item, size) => {
            let (items, size) = (reader(array.as_fixed_size_list().values(), item, zone)?, *size as usize);
            lists(items, move |row| row * size..(row + 1) * size)
        }
        DataType::Map(..) => {
            let (map, (key, value)) = (array.as_map(), array.as_map().entries_fields());
            let (keys, values) = (reader(map.keys(), key, zone)?, reader(map.values(), value, zone)?);
            let pairs = move |at| Value::list([keys(at)?.value(), values(at)?.value()]).map(Cell::Other);
            lists(Box::new(pairs), |row| map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize)
        }
        // In a list, a struct is its `[name, value]` pairs.
        DataType::Struct(fields) => {
            let own = fields.iter().zip(array.as_struct().columns());
            let readers = own.map(|(field, array)| Ok((Value::from(&**field.name()), reader(array, field, zone)?)));
            let readers: Vec<_> = readers.collect::<Result<_>>()?;
            Box::new(move |row| {
                let pairs = readers.iter().map(|(name, read)| Value::list([name.clone(), read(row)?.value()]));
                Value::list(pairs.collect::<Result<Vec<_>>>()?).map(Cell::Other)
            })
        }
        DataType::Dictionary(..) if array.as_any_dictionary().values().is_empty() => Box::new(|_| Ok(Cell::NULL)),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, read) = (dictionary.normalized_keys(), plain(dictionary.values(), zone)?);
            Box::new(move |row| read(keys[row]))
        }
        other => return Err(input_error(format!("whilom has no type for {other}; {CAST}"))),
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    value: impl Fn(T::Native) -> Result<Value> + 'a,
) -> Reader<'a> {
    let values = array.as_primitive::<T>().values();
    Box::new(move |row| value(values[row]).map(Cell::Other))
}

fn texts<'a>(array: impl ArrayAccessor<Item = &'a str> + 'a) -> Reader<'a> {
    Box::new(move |row| Ok(Cell::Text(array.value(row))))
}

/// Older writers of Parquet do not say which bytes are text.
fn bytes<'a>(array: impl ArrayAccessor<Item = &'a [u8]> + 'a) -> Reader<'a> {
    let not_text = |_| input_error("its bytes are not UTF-8 text; cast the column to strings, or leave it out");
    Box::new(move |row| str::from_utf8(array.value(row)).map(Cell::Text).map_err(not_text))
}

fn list<'a, O: OffsetSizeTrait>(
    array: &'a GenericListArray<O>,
    item: &'a Field,
    zone: Option<&'a Zone>,
) -> Result<Reader<'a>> {
    let offsets = array.value_offsets();
    Ok(lists(reader(array.values(), item, zone)?, |row| offsets[row].as_usize()..offsets[row + 1].as_usize()))
}

fn list_view<'a, O: OffsetSizeTrait>(
    array: &'a GenericListViewArray<O>,
    item: &'a Field,
    zone: Option<&'a Zone>,
) -> Result<Reader<'a>> {
    let start = |row| array.value_offset(row).as_usize();
    Ok(lists(reader(array.values(), item, zone)?, move |row| start(row)..start(row) + array.value_size(row).as_usize()))
}

/// `places` says where a row's items are.
fn lists<'a>(items: Reader<'a>, places: impl Fn(usize) -> Range<usize> + 'a) -> Reader<'a> {
    Box::new(move |row| {
        let values = places(row).map(|at| items(at).map(Cell::value));
        Value::list(values.collect::<Result<Vec<_>>>()?).map(Cell::Other)
    })
}

fn tagged<'a>(tag: &str, cell: Cell) -> Result<Cell<'a>> {
    let value = match (tag, cell) {
        ("any", Cell::Text(text)) => {
            json::value(text).ok_or_else(|| input_error(format!("{} is no value in JSON", quoted(text))))
        }
        (_, cell) => value_from_json(&Json::from_iter([(tag, to_json(&cell.value()))])),
    };
    value.map(Cell::Other)
}

fn integer(int: impl Into<i64>) -> Result<Value> {
    Ok(Value::Int(int.into()))
}

fn float(float: f64) -> Result<Value> {
    let number = if float.is_nan() { Some(Value::Null) } else { Value::number(float) };
    number.ok_or_else(|| input_error(format!("{float} is not a value: numbers are finite")))
}

fn decimal(digits: impl Into<i128>, scale: i8) -> Result<Value> {
    let digits = digits.into();
    Decimal::new(digits, -i32::from(scale)).map_or_else(|| long_decimal(digits, scale), |number| Ok(number.into()))
}

fn long_decimal(digits: impl std::fmt::Display, scale: i8) -> Result<Value> {
    let number = format!("{digits}e{}", -i32::from(scale)).parse::<Decimal>();
    number.map(Value::from).map_err(|cause| input_error(format!("the decimal {cause}; cast the column to strings")))
}

fn millis(count: i64, unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => count.saturating_mul(1000),
        TimeUnit::Millisecond => count,
        TimeUnit::Microsecond => count.div_euclid(1000),
        TimeUnit::Nanosecond => count.div_euclid(1_000_000),
    }
}

/// Databases export `infinity` as the greatest count.
fn time(count: i64, unit: TimeUnit, zone: Option<&Zone>, is_day: bool) -> Result<Value> {
    if count.unsigned_abs() >= i64::MAX as u64 {
        return Ok(if count > 0 { Time::INF } else { Time::NEG_INF }.into());
    }
    let time = Time::from_millis(millis(count, unit));
    let time = time.ok_or_else(|| input_error("the time lies outside the years -9999 to 9999"))?;
    let unclear = |cause| input_error(format!("{} ", time.to_string().trim_end_matches('Z'))).hint(cause);
    zone.map_or(Ok(time), |zone| zone.instant(time, is_day)).map(Value::Time).map_err(unclear)
}

fn duration(count: i64, unit: TimeUnit) -> Result<Value> {
    let duration = Some(Duration(millis(count, unit))).filter(|duration| duration.is_finite());
    duration.map(Value::Duration).ok_or_else(|| input_error("the duration does not fit in 64 bits of milliseconds"))
}

/// A time of day is no instant, so it is the text that a CSV file would have.
fn clock(count: i64, per_second: i64) -> Result<Value> {
    let (seconds, nanos) = (count / per_second, count % per_second * (1_000_000_000 / per_second));
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    Ok(format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60).into())
}

fn uuid(bytes: &[u8]) -> Value {
    let hex = format!("{:032x}", bytes.iter().fold(0_u128, |all, &byte| all << 8 | u128::from(byte)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
}

fn naive() -> Error {
    input_error(
        "its timestamps are naive, so they name no instants; give their zone with .dt.tz_localize(\"UTC\") in pandas, \
         .dt.replace_time_zone(\"UTC\") in Polars, or pyarrow.compute.assume_timezone",
    )
}
