//! A column of values as the Arrow array that holds them exactly.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::{LargeListBuilder, LargeStringBuilder, NullBuilder};
use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, DurationMillisecondArray, Float64Array, Int64Array, LargeListArray,
    LargeStringArray, NullArray, TimestampMillisecondArray, UInt64Array,
};
use arrow_schema::Field;
use whilom_core::json::to_line;
use whilom_core::{Decimal, Type, Value};

/// The array, and the name of its type if Arrow lacks that. Where no array will do, each value is its JSON text.
pub(super) fn of<'a>(
    cells: impl Iterator<Item = Cow<'a, Value>> + Clone,
    known: Option<Type>,
) -> (ArrayRef, Option<&'static str>) {
    let kind = kind_of(cells.clone()).map(|kind| known.filter(|_| kind == Type::Null).unwrap_or(kind));
    if let Some(array) = kind.and_then(|kind| typed(cells.clone(), kind)) {
        return (array, kind.filter(|kind| matches!(kind, Type::Statement | Type::Node)).map(Type::name));
    }
    (Arc::new(LargeStringArray::from_iter(cells.map(|cell| (!cell.is_null()).then(|| to_line(&*cell))))), Some("any"))
}

/// The type of all the cells other than `null`, if they have one. It is `null` if there are no others.
pub(super) fn kind_of<'a>(cells: impl Iterator<Item = Cow<'a, Value>>) -> Option<Type> {
    let mut kinds = cells.map(|cell| cell.kind()).filter(|&kind| kind != Type::Null);
    let first = kinds.next().unwrap_or(Type::Null);
    kinds.all(|kind| kind == first).then_some(first)
}

/// `None` unless an array of this type holds every cell exactly. Arrow has no infinite time or duration, so those are null.
fn typed<'a>(cells: impl Iterator<Item = Cow<'a, Value>> + Clone, kind: Type) -> Option<ArrayRef> {
    // Each arm gives `None` for a cell that does not fit, and `Some(None)` for a null.
    macro_rules! gather {
        ($array:ty, $($pattern:pat => $cell:expr),+) => {{
            let cell = |cell: Cow<Value>| match *cell {
                Value::Null => Some(None),
                $($pattern => $cell,)+
                _ => None,
            };
            cells.clone().map(cell).collect::<Option<Vec<_>>>().map(<$array>::from)
        }};
    }
    /// A float holds each integer up to this as itself.
    const EXACT: u64 = 1 << 53;
    Some(match kind {
        Type::Null => Arc::new(NullArray::new(cells.count())),
        Type::Number => {
            if let Some(ints) = gather!(Int64Array, Value::Int(int) => Some(Some(int))) {
                return Some(Arc::new(ints));
            }
            let floats = gather!(
                Float64Array,
                Value::Int(int) => (int.unsigned_abs() <= EXACT).then_some(Some(int as f64)),
                Value::Float(float) => Some(Some(float))
            );
            floats.map_or_else(|| decimals(cells), |floats| Some(Arc::new(floats)))?
        }
        Type::Bool => Arc::new(gather!(BooleanArray, Value::Bool(flag) => Some(Some(flag)))?),
        Type::Statement => Arc::new(gather!(UInt64Array, Value::Statement(id) => Some(Some(id)))?),
        Type::Time => times(gather!(Vec<_>, Value::Time(time) => Some(time.is_finite().then_some(time.0)))?),
        Type::Duration => Arc::new(
            gather!(DurationMillisecondArray, Value::Duration(span) => Some(span.is_finite().then_some(span.0)))?,
        ),
        Type::Node => Arc::new(gather!(LargeStringArray, Value::Node(bytes) => {
            Some(Some(format!("{:032x}", u128::from_be_bytes(bytes))))
        })?),
        Type::String => {
            let mut texts = LargeStringBuilder::new();
            cells.for_each(|cell| texts.append_option(cell.as_str()));
            Arc::new(texts.finish())
        }
        Type::List => lists(&Vec::from_iter(cells))?,
    })
}

pub(super) fn times(millis: Vec<Option<i64>>) -> ArrayRef {
    Arc::new(TimestampMillisecondArray::from(millis).with_timezone("UTC"))
}

/// `None` unless the numbers fit in 38 digits with one place for the point.
fn decimals<'a>(cells: impl Iterator<Item = Cow<'a, Value>>) -> Option<ArrayRef> {
    let numbers = Vec::from_iter(cells.map(|cell| cell.as_decimal()));
    let exponent = numbers.iter().flatten().map(|number| number.exponent()).fold(0, i32::min);
    let digits =
        |number: Decimal| number.scaled_to(exponent).filter(|it| it.unsigned_abs() < 10_u128.pow(Decimal::DIGITS));
    let scaled: Option<Vec<_>> =
        numbers.into_iter().map(|number| number.map_or(Some(None), |it| digits(it).map(Some))).collect();
    let array =
        Decimal128Array::from(scaled?).with_precision_and_scale(Decimal::DIGITS as u8, (-exponent).try_into().ok()?);
    Some(Arc::new(array.ok()?))
}

/// `None` unless the items of all the lists have one type that Arrow has too.
fn lists(cells: &[Cow<Value>]) -> Option<ArrayRef> {
    fn items_of(cell: &Value) -> Option<&[Value]> {
        if let Value::List(list) = cell { Some(list) } else { None }
    }
    let is_lost = |item: &&Value| match item {
        Value::Time(time) => !time.is_finite(),
        Value::Duration(span) => !span.is_finite(),
        _ => matches!(item, Value::Statement(_) | Value::Node(_)),
    };
    let items = Vec::from_iter(cells.iter().filter_map(|cell| items_of(cell)).flatten());
    let each = || items.iter().copied().map(Cow::Borrowed);
    let kind = kind_of(each()).filter(|_| !items.iter().any(is_lost))?;
    let values = typed(Vec::from_iter(each()).into_iter(), kind)?;

    // A list of nulls with the same lengths has the offsets.
    let mut shape = LargeListBuilder::new(NullBuilder::new());
    for items in cells.iter().map(|cell| items_of(cell)) {
        shape.values().append_nulls(items.map_or(0, <[Value]>::len));
        shape.append(items.is_some());
    }
    let ((_, offsets, _, nulls), item) =
        (shape.finish().into_parts(), Field::new_list_field(values.data_type().clone(), true));
    Some(Arc::new(LargeListArray::try_new(Arc::new(item), offsets, values, nulls).ok()?))
}
