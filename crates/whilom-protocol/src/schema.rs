//! The JSON Schemas of the options, requests and replies.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::json;
use whilom::output::Json;

use crate::service::VERBS;
use crate::{Object, Verb, options};

impl Verb {
    /// The schema of its request, as a tool's description needs it: flat, and with nothing that a model can do without.
    pub fn request_schema(&self) -> Object {
        let mut generator = SchemaSettings::default().with(|it| it.inline_subschemas = true).into_generator();
        let mut properties = plain(self.schemas[0](&mut generator), &[]);
        // The description of `params` says in fewer words what a value is.
        for property in properties["properties"].as_object_mut().into_iter().flat_map(Object::values_mut) {
            property.as_object_mut().map(|fields| fields.shift_remove("additionalProperties"));
        }
        let fields = [("type", json!("object")), ("properties", properties["properties"].take())];
        fields.into_iter().chain([("required", json!(self.required))]).map(|(key, json)| (key.into(), json)).collect()
    }
}

/// The schema of a request or a group, in which an option that may be left out is not also said to be `null`.
fn plain(schema: Schema, required: &[&str]) -> Json {
    let mut schema = schema.to_value();
    for property in schema["properties"].as_object_mut().into_iter().flat_map(Object::values_mut) {
        never_null(property);
        property.as_object_mut().map(|fields| fields.shift_remove("default"));
    }
    schema["required"] = json!(required);
    schema
}

/// Takes `null` from the types that a property allows.
fn never_null(property: &mut Json) {
    let Some(fields) = property.as_object_mut() else { return };
    if let Some(Json::Array(types)) = fields.get_mut("type") {
        types.retain(|kind| kind != "null");
        if let [only] = &types[..] {
            fields["type"] = only.clone();
        }
    } else if let Some(Json::Array(choices)) = fields.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Json::Object(only)] = &choices[..] {
            let only = only.clone();
            fields.shift_remove("anyOf");
            fields.extend(only);
        }
    }
}

/// serde leaves out an empty field that is not required, so it is never `null`.
fn absent_is_not_null(schema: &mut Schema) {
    let required = schema.get("required").cloned().unwrap_or(json!([]));
    let is_required = |name: &String| required.as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let properties = schema.get_mut("properties").and_then(Json::as_object_mut).into_iter().flatten();
    properties.filter(|(name, _)| !is_required(name)).for_each(|(_, property)| never_null(property));
}

/// Every schema: the `options` of each group, the `requests` and `replies` of each verb, and the `error`. They refer to
/// the types in `$defs`.
pub fn schema() -> Json {
    let settings = SchemaSettings::default().for_serialize();
    let mut generator =
        settings.with_transform(schemars::transform::RecursiveTransform(absent_is_not_null)).into_generator();
    let (mut requests, mut replies) = (Object::new(), Object::new());
    // These become the types of the npm package, which has no other language.
    for verb in VERBS.iter().filter(|verb| Verb::languages().all(|name| name != verb.name)) {
        requests.insert(verb.name.into(), plain(verb.schemas[0](&mut generator), verb.required));
        replies.insert(verb.name.into(), verb.schemas[1](&mut generator).to_value());
    }
    fn group<G: JsonSchema>(generator: &mut SchemaGenerator) -> (String, Json) {
        (G::schema_name().into(), plain(G::json_schema(generator), &[]))
    }
    let groups = [
        group::<options::CallOptions>,
        group::<options::State>,
        group::<options::ReadOptions>,
        group::<options::WhyOptions>,
        group::<options::AboutOptions>,
        group::<options::RecallOptions>,
        group::<options::CheckOptions>,
        group::<options::LogOptions>,
        group::<options::WriteOptions>,
        group::<options::ExecuteOptions>,
        group::<options::EraseOptions>,
        group::<options::LoadOptions>,
        group::<options::ImportOptions>,
        group::<options::RunOptions>,
        group::<options::CopyOptions>,
        group::<options::DumpOptions>,
    ];
    let options: Object = groups.into_iter().map(|group| group(&mut generator)).collect();
    generator.subschema_for::<whilom::Error>();
    json!({"options": options, "requests": requests, "replies": replies, "$defs": generator.take_definitions(true)})
}
