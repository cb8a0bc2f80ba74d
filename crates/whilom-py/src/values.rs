//! Values between Python and whilom. The common types are converted here, and the rare ones in `_values.py`.

use std::borrow::Cow;
use std::sync::Mutex;

use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyType};
use pyo3::{IntoPyObjectExt, intern};
use whilom::output::{append_text, is_mistakable, to_json, value_from_text};
use whilom::{Duration, Error, ErrorCode, Interval, List, Time, Value};

use crate::calling::{Result, helper, input};

const DAY: i64 = 86_400_000;
/// The days that a `timedelta` can hold, either way.
const MAX_DAYS: i64 = 999_999_999;

/// The Python objects that conversions use, which are looked up once.
struct Library {
    datetime: Py<PyType>,
    timedelta: Py<PyType>,
    decimal: Py<PyAny>,
    utc: Py<PyAny>,
    epoch: Py<PyAny>,
    simplify: Py<PyAny>,
    wrap: Py<PyAny>,
}

fn library(py: Python<'_>) -> PyResult<&'static Library> {
    static LIBRARY: PyOnceLock<Library> = PyOnceLock::new();
    LIBRARY.get_or_try_init(py, || {
        let find = |name| helper(py, "_values", name).map(Bound::unbind);
        Ok(Library {
            datetime: find("datetime")?.extract(py)?,
            timedelta: find("timedelta")?.extract(py)?,
            decimal: find("Decimal")?,
            utc: find("UTC")?,
            epoch: find("EPOCH")?,
            simplify: find("simplify")?,
            wrap: find("wrap")?,
        })
    })
}

/// The value that an object stands for, or `None` for `None`, NaN and pandas's marks of a missing value.
pub fn optional_value(object: &Bound<'_, PyAny>) -> Result<Option<Value>> {
    within(object, 0)
}

/// `depth` is how many lists lie around the object, since a list may hold itself.
fn within(object: &Bound<'_, PyAny>, depth: usize) -> Result<Option<Value>> {
    let (py, library) = (object.py(), library(object.py())?);
    Ok(Some(if let Ok(text) = object.cast_exact::<PyString>() {
        unicode(text)?.into()
    } else if object.is_exact_instance_of::<PyInt>() {
        match object.extract() {
            Ok(int) => Value::Int(int),
            Err(_) => return simplified(object, depth),
        }
    } else if object.is_none() {
        return Ok(None);
    } else if object.is_exact_instance(library.datetime.bind(py)) {
        let span = object.sub(&library.epoch).map_err(|_| naive(object))?;
        let fix = || input(format!("{object} lies after the year 9999; for an open end, use None or whilom.INF"));
        Time::from_millis(milliseconds(&span)?).ok_or_else(fix)?.into()
    } else if let Ok(float) = object.cast_exact::<PyFloat>() {
        return Some(float.value()).filter(|float| !float.is_nan()).map(number).transpose();
    } else if let Ok(flag) = object.cast::<PyBool>() {
        flag.is_true().into()
    } else if object.is_exact_instance(library.timedelta.bind(py)) {
        Duration(milliseconds(object)?).into()
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        if depth == List::MAX_DEPTH {
            return Err(Error::new(ErrorCode::Limit, "lists may nest at most 64 deep: flatten this one").into());
        }
        let (mut items, mut bytes) = (Vec::new(), 0);
        for item in list.iter() {
            bytes += 1 + items.push_mut(Value::from(within(&item, depth + 1)?)).heap_bytes();
            // A list may hold another many times over, so its size is not known beforehand.
            if bytes > Value::MAX_BYTES {
                break;
            }
        }
        Value::list(items)?
    } else {
        return simplified(object, depth);
    }))
}

/// The same for an object that Python's half must first turn into a built-in type, or into JSON.
fn simplified(object: &Bound<'_, PyAny>, depth: usize) -> Result<Option<Value>> {
    let py = object.py();
    let refuse = |error: PyErr| match error.is_instance_of::<PyValueError>(py) {
        true => input(error.value(py).to_string()),
        false => error.into(),
    };
    let simplified = library(py)?.simplify.bind(py).call1((object,)).map_err(refuse)?;
    let (simple, json): (Bound<PyAny>, Option<String>) = simplified.extract()?;
    json.map_or_else(|| within(&simple, depth), |json| Ok(Some(value_from_text(&json)?)))
}

/// The value that an object stands for.
pub fn value(object: &Bound<'_, PyAny>) -> Result<Value> {
    optional_value(object).map(Value::from)
}

/// The text of a string, which Python allows to hold half of a surrogate pair.
pub fn unicode<'a>(text: &'a Bound<'_, PyString>) -> Result<&'a str> {
    text.to_str()
        .map_err(|_| input("the string holds a lone surrogate; clean it with .encode(errors=\"replace\").decode()"))
}

/// The number that a float is.
pub fn number(float: f64) -> Result<Value> {
    Value::number(float).ok_or_else(|| input(format!("{float} is not a value: numbers are finite")))
}

fn naive(datetime: &Bound<'_, PyAny>) -> crate::calling::Failure {
    let fix = "use .replace(tzinfo=datetime.UTC) if it is in UTC, or .astimezone() if it is local";
    input(format!("the datetime {datetime} is naive, so it names no instant; {fix}"))
}

/// A `timedelta`, floored.
fn milliseconds(span: &Bound<'_, PyAny>) -> PyResult<i64> {
    let (py, part) = (span.py(), |name| span.getattr(name)?.extract::<i64>());
    let (days, seconds) = (part(intern!(py, "days"))?, part(intern!(py, "seconds"))?);
    Ok(days * DAY + seconds * 1000 + part(intern!(py, "microseconds"))? / 1000)
}

/// Lets a tuple or a list be filled straight from values.
pub struct Cell<'a>(pub Cow<'a, Value>);

impl<'py> IntoPyObject<'py> for Cell<'_> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        object(py, &self.0)
    }
}

/// The object for a value.
pub fn object<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match *value {
        Value::Int(int) => int.into_bound_py_any(py),
        Value::Float(_) | Value::Decimal(_) if let Some(whole) = value.as_integer() => whole.into_bound_py_any(py),
        Value::Float(float) => float.into_bound_py_any(py),
        Value::String(ref text) => text.into_bound_py_any(py),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Time(time) => shared_time(py, time),
        Value::Duration(Duration(millis)) if millis.div_euclid(DAY).abs() <= MAX_DAYS => {
            let (days, rest) = (millis.div_euclid(DAY), millis.rem_euclid(DAY));
            library(py)?.timedelta.bind(py).call1((days, rest / 1000, rest % 1000 * 1000))
        }
        Value::Duration(duration) => wrapped(py, value, duration.0),
        Value::Decimal(decimal) => library(py)?.decimal.bind(py).call1((decimal.to_string(),)),
        Value::List(ref list) => {
            PyList::new(py, list.iter().map(|item| Cell(Cow::Borrowed(item))))?.into_bound_py_any(py)
        }
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Statement(id) => wrapped(py, value, id),
        Value::Node(_) => wrapped(py, value, to_json(value)["node"].as_str()),
    }
}

/// Making a `datetime` costs more than all the rest of a row, and the same times recur, so recent ones are kept.
fn shared_time(py: Python<'_>, time: Time) -> PyResult<Bound<'_, PyAny>> {
    const BITS: u32 = 14;
    type Slot = Mutex<Option<(Time, Py<PyAny>)>>;
    static RECENT: [Slot; 1 << BITS] = [const { Mutex::new(None) }; 1 << BITS];
    let slot = time.0.cast_unsigned().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BITS);
    let Ok(mut slot) = RECENT[slot as usize].try_lock() else { return new_time(py, time) };
    match &*slot {
        Some((kept, object)) if *kept == time => Ok(object.bind(py).clone()),
        _ => Ok(slot.insert((time, new_time(py, time)?.unbind())).1.bind(py).clone()),
    }
}

fn new_time(py: Python<'_>, time: Time) -> PyResult<Bound<'_, PyAny>> {
    let Some((day, millis)) = time.to_date().filter(|(day, _)| day.year() >= 1) else {
        return wrapped(py, &time.into(), time.0);
    };
    let (library, seconds) = (library(py)?, millis / 1000);
    let (hour, minute, micros) = (seconds / 3600, seconds / 60 % 60, millis % 1000 * 1000);
    let parts = (day.year(), day.month(), day.day(), hour, minute, seconds % 60, micros, &library.utc);
    library.datetime.bind(py).call1(parts)
}

/// A value that no built-in type can hold.
fn wrapped<'py>(py: Python<'py>, value: &Value, inner: impl IntoPyObject<'py>) -> PyResult<Bound<'py, PyAny>> {
    library(py)?.wrap.bind(py).call1((value.kind().name(), inner))
}

/// A list of `(start, end)` pairs.
pub fn validity<'py>(py: Python<'py>, spans: &[Interval]) -> PyResult<Bound<'py, PyList>> {
    PyList::new(
        py,
        spans.iter().map(|&span| <(_, _)>::from(span.ends().map(|end| end.map(|time| Cell(Cow::Owned(time.into())))))),
    )
}

/// A position in a sequence, which counts from the end if it is negative.
pub fn position(index: &Bound<'_, PyAny>, len: usize) -> PyResult<Option<usize>> {
    let index = match index.extract::<isize>() {
        Err(error) if error.is_instance_of::<PyOverflowError>(index.py()) => return Ok(None),
        index => index?,
    };
    Ok(if index < 0 { len.checked_add_signed(index) } else { Some(index.unsigned_abs()).filter(|&at| at < len) })
}

/// The value that a JSON text stands for.
#[pyfunction]
pub fn from_json<'py>(py: Python<'py>, text: &str) -> Result<Bound<'py, PyAny>> {
    Ok(object(py, &value_from_text(text)?)?)
}

/// A value as a table shows it: a string is bare, unless it could mislead.
#[pyfunction]
pub fn spell(object: &Bound<'_, PyAny>) -> Result<String> {
    let (value, mut text) = (value(object)?, Vec::new());
    if value.as_str().is_some_and(|text| text.is_empty() || is_mistakable(text) || text.contains(char::is_control)) {
        return Ok(value.to_string());
    }
    append_text(&mut text, &value);
    Ok(String::from_utf8_lossy(&text).into_owned())
}
