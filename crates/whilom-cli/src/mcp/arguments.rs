//! A tool's arguments, on their way to those of its verb. Values stay as text, so no number is rounded.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use whilom::{Error, ErrorCode, Result};
use whilom_protocol::Object;

/// The arguments whose keys the caller chooses. Some APIs refuse such an object, so a list of pairs may stand for it.
pub const MAPS: [&str; 2] = ["params", "meta"];

pub struct Arguments(BTreeMap<String, Box<RawValue>>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Pair {
    name: String,
    value: Box<RawValue>,
}

impl Arguments {
    /// Reads the text of an object, if the call has one.
    pub fn read(text: Option<&RawValue>) -> Result<Self> {
        let mut all = Self(serde_json::from_str(text.map_or("{}", RawValue::get)).map_err(refuse)?);
        for name in MAPS {
            if let Some(list) = all.0.get_mut(name).filter(|own| own.get().starts_with('[')) {
                let fix = r#"write a list such as [{"name": "p", "value": "alice"}]"#;
                *list = object_of(list).map_err(|cause| refuse(format!("`{name}`: {cause}: {fix}")))?;
            }
        }
        Ok(all)
    }

    /// Takes out some that the tool reads itself. A `null` stands for one that is left out.
    pub fn take(&mut self, names: &[&str]) -> Result<Object> {
        let given = names.iter().filter_map(|name| self.0.remove_entry(*name)).filter(|(_, own)| own.get() != "null");
        given.map(|(name, own)| Ok((name, serde_json::from_str(own.get()).map_err(refuse)?))).collect()
    }

    /// Makes a switch true, unless the call has set it.
    pub fn switch_on(&mut self, name: &str) -> Result<()> {
        self.0.entry(name.into()).or_insert(to_raw_value(&true).map_err(refuse)?);
        Ok(())
    }

    /// The name of one that is left.
    pub fn any_name(&self) -> Option<&str> {
        self.0.keys().next().map(String::as_str)
    }

    pub fn into_json(self) -> Result<Vec<u8>> {
        serde_json::to_vec(&self.0).map_err(refuse)
    }
}

fn object_of(list: &RawValue) -> Result<Box<RawValue>, String> {
    let mut object = BTreeMap::new();
    for Pair { name, value } in serde_json::from_str::<Vec<Pair>>(list.get()).map_err(|error| error.to_string())? {
        if object.insert(name.clone(), value).is_some() {
            return Err(format!("{name:?} is given twice"));
        }
    }
    to_raw_value(&object).map_err(|error| error.to_string())
}

fn refuse(cause: impl ToString) -> Error {
    Error::new(ErrorCode::Input, cause.to_string())
}
