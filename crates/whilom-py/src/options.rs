//! Keyword arguments, which are read as the JSON of `whilom_protocol`'s options.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use serde::de::DeserializeOwned;
use whilom::output::{Json, to_json};
use whilom::{AsOf, ImportOptions, Value};
use whilom_protocol::options::CallOptions;
use whilom_protocol::{Arguments, Object, Settings, words};

use crate::calling::{Call, Failure, Result, input};
use crate::values::value;

/// A verb's `params`.
pub type Params<'a, 'py> = Option<&'a Bound<'py, PyAny>>;
/// A verb's other options.
pub type Keywords<'a, 'py> = &'a Bound<'py, PyDict>;

/// The call that a verb makes, which takes the options `O` and those of any call.
pub fn call<O: Arguments + DeserializeOwned + Default>(params: Params, keywords: Keywords) -> Result<Call> {
    Ok(parse::<O>(params, keywords)?.0)
}

/// The same, with the options of an import. An option that is `None` keeps its default.
pub fn parse<O: Arguments + DeserializeOwned + Default>(
    params: Params,
    keywords: Keywords,
) -> Result<(Call, ImportOptions)> {
    let (mut settings, mut event) = (Settings::default(), None);
    if let Some(params) = params {
        for (name, object) in dict(params).map_err(|failure| failure.about("params"))? {
            let name = text(&name)?.trim_start_matches('$');
            let value = value(&object).map_err(|failure| failure.about(format_args!("`${name}`")))?;
            settings.options.params.insert(name.into(), value);
        }
    }
    let (mut own, mut general) = (Object::new(), Object::new());
    for (keyword, object) in keywords.iter().filter(|(_, object)| !object.is_none()) {
        let keyword = text(&keyword)?;
        let name = if keyword == "from_" { "from" } else { keyword };
        let group = match name {
            "cancel" if object.hasattr("is_set")? => {
                event = Some(object.unbind());
                continue;
            }
            "cancel" => return Err(wanted(&object, "a threading.Event").about(name)),
            _ if O::takes(name) => &mut own,
            _ if CallOptions::takes(name) => &mut general,
            _ => return Err(PyTypeError::new_err(format!("this call takes no option {keyword:?}")).into()),
        };
        group.insert(name.into(), json(&object).map_err(|failure| failure.about(keyword))?);
    }
    O::read(&own)?.apply(&mut settings)?;
    CallOptions::read(&general)?.apply(&mut settings)?;
    Ok((Call { options: settings.options, event }, settings.import))
}

/// An option's value as a request would have it: a time as its text, and a `timedelta` as seconds.
fn json(object: &Bound<'_, PyAny>) -> Result<Json> {
    if object.is_instance_of::<PyString>() {
        return Ok(text(object)?.into());
    } else if object.is_instance_of::<PyDict>() || object.hasattr("items")? {
        return dict(object)?.iter().map(|(key, item)| Ok((text(&key)?.to_owned(), text(&item)?.to_owned()))).collect();
    }
    Ok(match value(object)? {
        Value::Time(time) => to_json(&time),
        Value::Duration(duration) => (duration.0 as f64 / 1000.0).into(),
        other => to_json(&other),
    })
}

fn wanted(object: &Bound<'_, PyAny>, what: &str) -> Failure {
    input(format!("give {what}, not {:.80}", format!("{object:?}")))
}

fn text<'a>(object: &'a Bound<'_, PyAny>) -> Result<&'a str> {
    Ok(object.cast::<PyString>().map_err(|_| wanted(object, "a string"))?.to_str()?)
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

/// The state of the store that the argument `name` gives.
pub fn state(name: &str, object: &Bound<'_, PyAny>) -> Result<AsOf> {
    let read =
        |json: Json| <words::AsOf as serde::Deserialize>::deserialize(json).map_err(|error| input(error.to_string()));
    json(object).and_then(read).map(|state| state.0).map_err(|failure| failure.about(name))
}
