//! Keyword arguments to [`whilom::Options`]. `_options.py` has their types.

use std::time::Duration;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use whilom::{AsOf, FileFormat, ImportOptions, Interval, Time, Value, When};

use crate::calling::{Call, Failure, Result, input};
use crate::values::value;

/// A verb's `params`.
pub type Params<'a, 'py> = Option<&'a Bound<'py, PyAny>>;
/// A verb's other options.
pub type Keywords<'a, 'py> = &'a Bound<'py, PyDict>;
/// Sets an option if it is of one group, and says whether it was.
type Group = fn(&mut Parsed, &str, &Bound<'_, PyAny>) -> Result<bool>;

/// What keyword arguments say.
#[derive(Default)]
pub struct Parsed {
    pub call: Call,
    pub import: ImportOptions,
    from: Option<Time>,
    to: Option<Time>,
}

/// The call that a verb makes, which takes the limits and these groups of options.
pub fn call(params: Params, keywords: Keywords, groups: &[Group]) -> Result<Call> {
    Ok(parse(params, keywords, groups)?.call)
}

/// The same, with the options of an import. An option that is `None` keeps its default.
pub fn parse(params: Params, keywords: Keywords, groups: &[Group]) -> Result<Parsed> {
    let mut parsed = Parsed::default();
    if let Some(params) = params {
        for (name, object) in dict(params).map_err(|failure| failure.about("params"))? {
            let name = text(&name)?.trim_start_matches('$');
            let value = value(&object).map_err(|failure| failure.about(format_args!("`${name}`")))?;
            parsed.call.options.params.insert(name.into(), value);
        }
    }
    'keywords: for (name, object) in keywords.iter().filter(|(_, object)| !object.is_none()) {
        let name = text(&name)?;
        for group in groups.iter().chain([&(limits as Group)]) {
            if group(&mut parsed, name, &object).map_err(|failure| failure.about(name))? {
                continue 'keywords;
            }
        }
        return Err(PyTypeError::new_err(format!("this call takes no option {name:?}")).into());
    }
    if parsed.from.is_some() || parsed.to.is_some() {
        let span = Interval::new(parsed.from.unwrap_or(Time::NEG_INF), parsed.to.unwrap_or(Time::INF));
        parsed.show(When::During(span))?;
    }
    Ok(parsed)
}

impl Parsed {
    fn show(&mut self, when: When) -> Result<()> {
        let earlier = self.call.options.when.replace(when);
        earlier.map_or(Ok(()), |_| Err(input("give only one of at, ever, or from_ and to")))
    }
}

fn limits(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    let options = &mut parsed.call.options;
    match name {
        "threads" => options.threads = Some(count(object)?),
        "timeout" => options.timeout = Some(duration(object)?),
        "memory" => options.memory = Some(count(object)?),
        "max_growth" => options.max_growth = Some(count(object)?),
        "no_demand" => options.no_demand = flag(object)?,
        "from_scratch" => options.from_scratch = flag(object)?,
        "script_name" => options.script_name = Some(text(object)?.into()),
        "cancel" if object.hasattr("is_set")? => parsed.call.event = Some(object.clone().unbind()),
        "cancel" => return Err(wanted(object, "a threading.Event")),
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options that choose a state, and what to show of it.
pub fn read(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    let options = &mut parsed.call.options;
    match name {
        "as_of" => options.as_of = as_of(object)?,
        "rules_as_of" => options.rules_as_of = Some(as_of(object)?),
        "limit" => options.limit = Some(count(object)?),
        "count" => options.count = flag(object)?,
        "explain" => options.explain = flag(object)?,
        "at" => parsed.show(When::At(time(object)?))?,
        "ever" if flag(object)? => parsed.show(When::Ever)?,
        "ever" => {}
        "from_" | "from" => parsed.from = Some(time(object)?),
        "to" => parsed.to = Some(time(object)?),
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options of a transaction.
pub fn write(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    let options = &mut parsed.call.options;
    match name {
        "dry_run" => options.dry_run = flag(object)?,
        "if_tx" => options.if_tx = Some(count(object)?),
        "request_id" => options.request_id = Some(text(object)?.into()),
        "wait" => options.wait = Some(duration(object)?),
        "allow_existing" => options.allow_existing = flag(object)?,
        "allow_drop" => options.allow_drop = flag(object)?,
        "keep_constraints" => options.keep_constraints = flag(object)?,
        "meta" => {
            for (key, value) in dict(object)? {
                options.meta.insert(text(&key)?.into(), text(&value)?.into());
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options of a call that makes a file.
pub fn copies(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    if name == "overwrite" {
        parsed.call.options.overwrite = flag(object)?;
    }
    Ok(name == "overwrite")
}

/// The options of any rows in bulk.
pub fn rows(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    match name {
        "valid_from" => parsed.import.valid_from = Some(text(object)?.into()),
        "valid_to" => parsed.import.valid_to = Some(text(object)?.into()),
        "skip_incomplete" => parsed.import.skip_incomplete = flag(object)?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// The options of data files.
pub fn files(parsed: &mut Parsed, name: &str, object: &Bound<'_, PyAny>) -> Result<bool> {
    let (import, character) = (&mut parsed.import, || object.extract().map_err(|_| wanted(object, "one character")));
    match name {
        "no_header" => import.no_header = flag(object)?,
        "skip_lines" => import.skip_lines = Some(count(object)?),
        "delimiter" => import.delimiter = Some(character()?),
        "decimal" => import.decimal = Some(character()?),
        "encoding" => import.encoding = Some(text(object)?.into()),
        "time_format" => import.time_format = Some(text(object)?.into()),
        "file_format" => {
            let format = FileFormat::of_path(format!("file.{}", text(object)?).as_ref());
            import.file_format = Some(format.ok_or_else(|| wanted(object, r#""csv", "tsv" or "json""#))?);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn wanted(object: &Bound<'_, PyAny>, what: &str) -> Failure {
    input(format!("give {what}, not {:.80}", format!("{object:?}")))
}

fn text<'a>(object: &'a Bound<'_, PyAny>) -> Result<&'a str> {
    Ok(object.cast::<PyString>().map_err(|_| wanted(object, "a string"))?.to_str()?)
}

fn flag(object: &Bound<'_, PyAny>) -> Result<bool> {
    object.extract().map_err(|_| wanted(object, "True or False"))
}

fn dict<'py>(object: &Bound<'py, PyAny>) -> Result<Bound<'py, PyDict>> {
    if let Ok(dict) = object.cast::<PyDict>() {
        // A copy cannot change while it is read.
        return Ok(dict.copy()?);
    }
    let dict = PyDict::new(object.py());
    dict.update(object.cast::<PyMapping>().map_err(|_| wanted(object, "a dict"))?)?;
    Ok(dict)
}

fn count<T: TryFrom<i64>>(object: &Bound<'_, PyAny>) -> Result<T> {
    let count = if let Ok(Value::Int(count)) = value(object) { count.try_into().ok() } else { None };
    count.ok_or_else(|| wanted(object, "a whole number, 0 or more"))
}

fn duration(object: &Bound<'_, PyAny>) -> Result<Duration> {
    let seconds = match value(object) {
        Ok(Value::Int(seconds)) => seconds as f64,
        Ok(Value::Float(seconds)) => seconds,
        Ok(Value::Duration(duration)) => duration.0 as f64 / 1000.0,
        _ => f64::NAN,
    };
    Duration::try_from_secs_f64(seconds).map_err(|_| wanted(object, "a timedelta or a number of seconds, 0 or more"))
}

fn as_time(value: &Value) -> Option<Time> {
    if let Value::Time(time) = value { Some(*time) } else { value.as_str().and_then(Time::parse) }
}

fn time(object: &Bound<'_, PyAny>) -> Result<Time> {
    as_time(&value(object)?).ok_or_else(|| wanted(object, "a datetime, a date, or text such as \"2024-01-31\""))
}

/// The state of the store that the argument `name` gives.
pub fn state(name: &str, object: &Bound<'_, PyAny>) -> Result<AsOf> {
    as_of(object).map_err(|failure| failure.about(name))
}

fn as_of(object: &Bound<'_, PyAny>) -> Result<AsOf> {
    let state = match value(object)? {
        Value::Int(tx) => u64::try_from(tx).ok().map(AsOf::Tx),
        Value::String(word) if &*word == "latest" => Some(AsOf::Latest),
        other => as_time(&other).map(AsOf::Time),
    };
    state.ok_or_else(|| wanted(object, "a transaction's number, a time or \"latest\""))
}
