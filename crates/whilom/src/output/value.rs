//! Values and validity in JSON, in and out.

use serde::ser::{Serialize, SerializeMap, Serializer};
use whilom_core::{Duration, Error, ErrorCode, Interval, Result, Time, Value};

use super::text::append_time;
use super::{Json, line, to_line};

/// A value as JSON: a plain number, string or bool, or an object such as `{"duration": 500}`.
pub fn value_to_json(value: &Value) -> Json {
    serde_json::to_value(InJson(value)).unwrap_or_default()
}

/// The value that [`value_to_json`] writes this way.
pub fn value_from_json(json: &Json) -> Result<Value> {
    let value = match json {
        Json::Number(number) if number.is_f64() => number.as_f64().and_then(Value::number),
        Json::Number(number) => return number.as_i64().map(Value::Int).ok_or_else(|| too_large(&number.to_string())),
        Json::String(text) if text.len() > Value::MAX_BYTES => {
            return Err(Error::new(ErrorCode::Limit, "a value may have at most 16 MiB"));
        }
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(bool) => Some((*bool).into()),
        Json::Object(fields) if fields.len() == 1 => fields.iter().find_map(|(tag, inner)| tagged(tag, inner)),
        _ => None,
    };
    value.ok_or_else(|| {
        let shown: String = to_line(json).chars().take(80).collect();
        let message = format!(
            "{shown} is not a value; write a number, a string, true, false, {{\"time\": \"2024-01-31T09:30:00Z\"}}, \
             {{\"duration\": milliseconds}}, {{\"statement\": 42}} or {{\"node\": \"32 hex digits\"}}"
        );
        Error::new(ErrorCode::Input, message)
    })
}

/// The value that a JSON text stands for. An integer beyond `i64` is refused, not rounded.
pub fn value_from_text(text: &str) -> Result<Value> {
    let not_json =
        |error| Error::new(ErrorCode::Input, format!("the value is not JSON ({error}); a string needs double quotes"));
    let json: Json = serde_json::from_str(text).map_err(not_json)?;
    if json.is_number() && !text.contains(['.', 'e', 'E']) {
        return text.trim().parse().map(Value::Int).map_err(|_| too_large(text.trim()));
    }
    value_from_json(&json)
}

fn too_large(digits: &str) -> Error {
    Error::new(ErrorCode::Input, format!("the integer {digits} does not fit in 64 bits; pass it as a string"))
}

fn tagged(tag: &str, inner: &Json) -> Option<Value> {
    match (tag, inner.as_str()) {
        ("time", text) => Time::parse(text?).map(Value::Time),
        ("duration", Some("inf")) => Some(Duration::INF.into()),
        ("duration", Some("-inf")) => Some(Duration::NEG_INF.into()),
        ("duration", _) => match value_from_json(inner).ok()? {
            Value::Int(millis) => Duration(millis).is_finite().then_some(Duration(millis).into()),
            _ => None,
        },
        ("statement", _) => inner.as_u64().map(Value::Statement),
        ("node", Some(text)) => node_from_text(text.strip_prefix("_:").unwrap_or(text)),
        _ => None,
    }
}

pub(crate) fn node_from_text(hex: &str) -> Option<Value> {
    let is_hex = hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(hex, 16).ok().filter(|_| is_hex).map(|bits| Value::Node(bits.to_be_bytes()))
}

struct InJson<'a>(&'a Value);

impl Serialize for InJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner: Json = match self.0 {
            Value::Int(int) => return serializer.serialize_i64(*int),
            Value::Float(float) => return serializer.serialize_f64(*float),
            Value::String(text) => return serializer.serialize_str(text),
            Value::Bool(bool) => return serializer.serialize_bool(*bool),
            Value::Time(time) => time.to_string().into(),
            Value::Duration(duration) if duration.is_finite() => duration.0.into(),
            Value::Duration(duration) => duration.to_string().into(),
            Value::Statement(id) => (*id).into(),
            Value::Node(bytes) => format!("{:032x}", u128::from_be_bytes(*bytes)).into(),
        };
        let mut object = serializer.serialize_map(Some(1))?;
        object.serialize_entry(self.0.kind().name(), &inner)?;
        object.end()
    }
}

#[inline]
pub(crate) fn append_value(out: &mut Vec<u8>, value: &Value) {
    if let Value::Time(time) = value {
        out.extend_from_slice(b"{\"time\": \"");
        append_time(out, *time);
        return out.extend_from_slice(b"\"}");
    }
    line::append(out, &InJson(value));
}

/// An interval's two ends, with `None` for an open one.
#[inline]
pub(super) fn ends(span: Interval) -> [Option<Time>; 2] {
    let span = span.on_timeline();
    [span.from, span.to].map(|end| end.is_finite().then_some(end))
}
