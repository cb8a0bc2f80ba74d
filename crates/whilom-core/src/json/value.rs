//! Values and validity in JSON, in and out.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Json, NUMBER_TAG, parse, to_line};
use crate::{Decimal, Duration, Error, ErrorCode, Interval, Result, Time, Validity, Value};

/// The value that is written this way in JSON.
pub fn value_from_json(json: &Json) -> Result<Value> {
    let value = match json {
        Json::Number(number) if number.is_f64() => number.as_f64().and_then(Value::number),
        Json::Number(number) => number.as_i128().and_then(|int| Decimal::new(int, 0)).map(Value::from),
        Json::String(text) if text.len() > Value::MAX_BYTES => {
            return Err(Error::new(ErrorCode::Limit, "a value may have at most 16 MiB"));
        }
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(bool) => Some((*bool).into()),
        Json::Null => Some(Value::Null),
        Json::Array(items) => return Value::list(items.iter().map(value_from_json).collect::<Result<Vec<_>>>()?),
        Json::Object(fields)
            if fields.len() == 1
                && let Some(Json::String(text)) = fields.get(NUMBER_TAG) =>
        {
            return long_number(text);
        }
        Json::Object(fields) if fields.len() == 1 => fields.iter().find_map(|(tag, inner)| tagged(tag, inner)),
        _ => None,
    };
    value.ok_or_else(|| {
        let shown: String = to_line(json).chars().take(80).collect();
        let message = format!(
            "{shown} is not a value; write a number, a string, true, false, null, an array, {{\"time\": \"2024-01-31T09:30:00Z\"}}, \
             {{\"duration\": milliseconds}}, {{\"statement\": 42}} or {{\"node\": \"32 hex digits\"}}"
        );
        Error::new(ErrorCode::Input, message)
    })
}

/// The value that a JSON text stands for.
pub fn value_from_text(text: &str) -> Result<Value> {
    let not_json =
        |error| Error::new(ErrorCode::Input, format!("the value is not JSON ({error}); a string needs double quotes"));
    value_from_json(&parse(text.as_bytes()).map_err(not_json)?)
}

/// As in the language, a fraction with too many digits is rounded, and a whole number refused.
fn long_number(text: &str) -> Result<Value> {
    let number = if text.contains(['.', 'e', 'E']) { Decimal::parse_nearest(text) } else { text.parse() };
    let shown = || Value::from(text).brief();
    number
        .map(Value::from)
        .map_err(|cause| Error::new(ErrorCode::Input, format!("{} {cause}; pass it as a string", shown())))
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

/// The node that 32 hex digits name.
pub fn node_from_text(hex: &str) -> Option<Value> {
    let is_hex = hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    u128::from_str_radix(hex, 16).ok().filter(|_| is_hex).map(|bits| Value::Node(bits.to_be_bytes()))
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        value_from_json(&Json::deserialize(json)?).map_err(|error| serde::de::Error::custom(&error.message))
    }
}

impl Serialize for Time {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_text(|text| serializer.serialize_str(text))
    }
}

impl Serialize for Interval {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.ends().serialize(serializer)
    }
}

impl Serialize for Validity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.intervals().serialize(serializer)
    }
}
