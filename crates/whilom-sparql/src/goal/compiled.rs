//! A goal that is ready to run, and may be kept to run again.

use std::collections::BTreeMap;

use oxrdf::vocab::rdf;
use whilom::front_end::Reader;
use whilom::{ErrorCode, Name, Result, Type, Value};
use whilom_import::rdf::as_iri;

use crate::NAMESPACE;
use crate::rows::Rows;

pub(crate) struct Compiled {
    pub(super) text: String,
    /// Each with its name in the text, and the name of the call's parameter that it came from, if it did.
    pub(super) constants: Vec<(Name, Value, Option<Name>)>,
    pub(super) columns: Vec<Name>,
    pub(super) reads_rdf: bool,
    /// The parameters of the call that it was made for.
    pub(super) params: BTreeMap<Name, Value>,
}

impl Compiled {
    /// Whether a call with these parameters would have made the same text.
    pub fn serves(&self, params: &BTreeMap<Name, Value>) -> bool {
        // Of most values only the type matters. An IRI matters too if it may select a relation.
        let is_foreign =
            |value| as_iri(value).is_some_and(|iri| !iri.starts_with(NAMESPACE) && iri != rdf::TYPE.as_str());
        let is_alike = |(own, other): (_, _)| {
            let has_same_kind = Value::kind(own) == Value::kind(other) && Value::kind(own) != Type::List;
            has_same_kind || own == other || (is_foreign(own) && is_foreign(other))
        };
        self.params.keys().eq(params.keys()) && self.params.values().zip(params.values()).all(is_alike)
    }

    pub fn rows(&self, reader: &Reader) -> Result<Rows> {
        let given = |param: &Option<Name>| reader.options().params.get(param.as_ref()?);
        let constants =
            self.constants.iter().map(|(name, own, param)| (name.clone(), given(param).unwrap_or(own).clone()));
        let mut answer = reader.ask_text(&self.text, constants).map_err(|mut error| {
            // An error in a stored rule keeps its place, but nobody wrote this text.
            if error.place.take_if(|place| place.source.text == self.text).is_some() && error.code == ErrorCode::Limit {
                error.message =
                    "a group has too many variables, triple patterns or paths: put some in a subquery".into();
            }
            error.more.clear();
            error
        })?;
        answer.warnings.retain(|warning| warning.place.is_none());
        Ok(Rows::of_goal(self.columns.clone(), answer, self.reads_rdf))
    }
}
