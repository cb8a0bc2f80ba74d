//! The values of options. Each is read from a word of the command line, or from the JSON string or number for it.

use std::str::FromStr;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use whilom::output::{Json, value_from_json, value_from_text};
use whilom::{FileFormat, Time, Value};

use crate::Object;

/// The value of an option, which means something to the library.
pub trait Word {
    /// The library's type for it.
    type Meaning;

    /// What it means.
    fn meaning(self) -> Self::Meaning;
}

impl Word for String {
    type Meaning = Self;

    fn meaning(self) -> Self {
        self
    }
}

/// Declares words: what each means, its types in JSON, how it is read, and how to write one that cannot be.
/// Last may come what a number in JSON means, where the same digits as a text mean nothing.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident($meaning:ty): $($kind:ident)|+ = $read:expr, $fix:expr $(, $number:expr)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(pub $meaning);

        impl Word for $name {
            type Meaning = $meaning;

            fn meaning(self) -> $meaning {
                self.0
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, &'static str> {
                let read: fn(&str) -> Option<$meaning> = $read;
                read(text).map(Self).ok_or($fix)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
                let json = Json::deserialize(json)?;
                $(if let Some(meaning) = json.as_f64().and_then($number) {
                    return Ok(Self(meaning));
                })?
                text_of(json).parse().map_err(D::Error::custom)
            }
        }

        #[cfg(feature = "schema")]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                // Some MCP clients take no list of types.
                match &[$(serde_json::json!({"type": stringify!($kind)})),+][..] {
                    [only] => schemars::json_schema!({"type": only["type"]}),
                    several => schemars::json_schema!({"anyOf": several}),
                }
            }
        }
    )*};
}

macro_rules! or_a_time {
    ($others:literal) => {
        concat!("write ", $others, "a time such as 2024-01-31, 2024-01-31T09:30 or 2024-01-31T09:30:00+02:00")
    };
}

words! {
    /// A valid time, or `None` for `now`.
    Instant(Option<Time>): string =
        |text| if text == "now" { Some(None) } else { Time::parse(text).map(Some) }, or_a_time!("now, inf, -inf, or ");
    /// A time that is written out.
    Timestamp(Time): string = Time::parse, or_a_time!("");
    /// A state of the store.
    AsOf(whilom::AsOf): integer | string = as_of, or_a_time!("a transaction's number, latest, or ");
    /// A transaction's number.
    Tx(u64): integer = whole, "write a whole number, 0 or more";
    /// A number of rows or lines. More than `usize` can count are as good as all of them.
    Count(usize): integer = |text| whole(text).map(saturated), "write a whole number, 0 or more";
    /// A number of threads.
    Threads(usize): integer = |text| whole(text).filter(|&n| n > 0).map(saturated), "write a whole number, 1 or more";
    /// A number of rounds.
    Rounds(u32): integer = |text| whole(text).filter(|&n| n > 0), "write a whole number, from 1 to 4294967295";
    /// A number of bytes.
    Size(usize): string | integer =
        |text| text.parse().ok().map(|size: bytesize::ByteSize| saturated(size.as_u64())),
        "write a size such as 512MiB or 2GiB";
    /// A length of time.
    Duration(std::time::Duration): string | number =
        |text| humantime::parse_duration(text).ok(),
        "write a duration such as 500ms, 30s or 2min",
        |seconds| std::time::Duration::try_from_secs_f64(seconds).ok();
    /// A file's column, by name or number.
    Heading(String): string | integer = |text| Some(text.into()), "";
    /// A separator or a mark.
    Character(char): string =
        |text| if matches!(text, "tab" | "\\t") { Some('\t') } else { text.parse().ok() }, "write one character, or tab";
    /// A kind of data file.
    FileKind(FileFormat): string =
        |text| FileFormat::of_path(format!("file.{text}").as_ref()), "write csv, tsv, json, parquet, xlsx, ttl, nt, nq, trig or rdf";
}

/// A JSON value as the command line would have it.
fn text_of(json: Json) -> String {
    if let Json::String(text) = json { text } else { json.to_string() }
}

fn whole<T: FromStr>(text: &str) -> Option<T> {
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

fn saturated(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

fn as_of(text: &str) -> Option<whilom::AsOf> {
    let latest = || matches!(text, "latest" | "now").then_some(whilom::AsOf::Latest);
    whole(text).map(whilom::AsOf::Tx).or_else(latest).or_else(|| Time::parse(text).map(whilom::AsOf::Time))
}

/// Reads `NAME=TEXT`.
pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write a name, = and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Reads a value from its JSON.
pub fn value(text: &str) -> Result<Value, String> {
    value_from_text(text).map_err(|error| error.message.clone())
}

/// Reads `NAME=JSON`.
pub fn param(text: &str) -> Result<(String, Value), String> {
    let (name, json) = pair(text.trim_start_matches('$'))?;
    Ok((name, value(&json)?))
}

/// Reads a list.
pub(crate) fn list<'de, D: Deserializer<'de>, T: DeserializeOwned>(json: D) -> Result<Vec<T>, D::Error> {
    match Json::deserialize(json)? {
        list @ Json::Array(_) => serde_json::from_value(list).map_err(D::Error::custom),
        _ => Err(D::Error::custom("write a list, in square brackets")),
    }
}

/// Reads a list of texts, or one.
pub(crate) fn texts<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    Ok(match Json::deserialize(json)? {
        Json::Array(items) => items.into_iter().map(text_of).collect(),
        Json::Null => Vec::new(),
        only => vec![text_of(only)],
    })
}

/// What [`texts`] reads, for a schema.
#[cfg(feature = "schema")]
pub(crate) struct Texts;

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Texts {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Texts".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})
    }
}

/// Reads an object of texts.
pub(crate) fn pairs<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<(String, String)>, D::Error> {
    Ok(Object::deserialize(json)?.into_iter().map(|(key, json)| (key, text_of(json))).collect())
}

/// Reads an object of values.
pub(crate) fn params<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<(String, Value)>, D::Error> {
    let read = |(name, json): (String, Json)| {
        let name = name.trim_start_matches('$');
        let value = value_from_json(&json).map_err(|error| D::Error::custom(format!("`${name}`: {}", error.message)));
        Ok((name.to_owned(), value?))
    };
    Object::deserialize(json)?.into_iter().map(read).collect()
}
