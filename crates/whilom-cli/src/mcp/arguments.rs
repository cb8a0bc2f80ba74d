//! The tools' arguments: the command line's options in snake case, each with its schema and its meaning.

use std::time::Duration;

use rmcp::model::JsonObject;
use serde_json::json;
use whilom::output::{Json, value_from_json};
use whilom::{AsOf, Error, ErrorCode, Options, Result};

use crate::arguments::{Shown, parse};

/// One call's arguments, once they are read.
#[derive(Default)]
pub struct Request {
    pub text: String,
    pub options: Options,
    pub since: AsOf,
    /// How many rows earlier calls have shown.
    pub offset: usize,
    shown: Shown,
}

/// A value, or how it should have been written.
type Read<T = ()> = std::result::Result<T, String>;

pub struct Argument {
    pub name: &'static str,
    types: &'static [&'static str],
    description: &'static str,
    read: fn(&mut Request, &Json) -> Read,
}

macro_rules! arguments {
    ($($name:ident: $($kind:ident)|+, $description:literal, $read:expr;)*) => {
        const ARGUMENTS: &[Argument] = &[$(Argument {
            name: stringify!($name),
            types: &[$(stringify!($kind)),+],
            description: $description,
            read: $read,
        }),*];
    };
}

arguments! {
    text: string, "The Datalog text.", |to, json| set(&mut to.text, string(json));
    params: object,
        "The value of each $name in the text, without the $. Numbers, strings and booleans are plain; the others are \
         {\"time\": \"2024-01-31T09:30:00Z\"}, {\"duration\": milliseconds} and {\"statement\": 42}.",
        params;
    at: string, "Only what holds at this instant: now, or a time such as 2024-01-31 or 2024-01-31T09:30:00Z.",
        |to, json| set(&mut to.shown.at, parse::instant(&word(json)).map(Some));
    from: string, "Only validity from this time on.",
        |to, json| set(&mut to.shown.from, parse::instant(&word(json)).map(Some));
    to: string, "Only validity before this time.",
        |to, json| set(&mut to.shown.to, parse::instant(&word(json)).map(Some));
    ever: boolean, "The whole timeline, each row with its validity.", |to, json| set(&mut to.shown.ever, flag(json));
    limit: integer, "The most rows to return. Default 100.", |to, json| set(&mut to.shown.limit, number(json).map(Some));
    offset: integer, "How many rows to skip, to read on where a truncated result ended.",
        |to, json| set(&mut to.offset, number(json));
    count: boolean, "Return only how many rows there are.", |to, json| set(&mut to.shown.count, flag(json));
    as_of: integer | string, "Read what the store believed after this transaction number, or at this time.",
        |to, json| set(&mut to.options.as_of, parse::as_of(&word(json)));
    rules_as_of: integer | string, "Take the rules from another transaction: its number, or latest.",
        |to, json| set(&mut to.options.rules_as_of, parse::as_of(&word(json)).map(Some));
    since: integer | string, "The earlier state: a transaction number (0 is the empty store) or a time.",
        |to, json| set(&mut to.since, parse::as_of(&word(json)));
    until: integer | string, "The later state. Default: the latest.",
        |to, json| set(&mut to.options.as_of, parse::as_of(&word(json)));
    dry_run: boolean, "Do everything, and keep nothing.", |to, json| set(&mut to.options.dry_run, flag(json));
    if_tx: integer, "Commit only if the store is still at this transaction.",
        |to, json| set(&mut to.options.if_tx, number(json).map(Some));
    request_id: string, "Makes a retry safe: an id that has committed writes nothing and returns that report.",
        |to, json| set(&mut to.options.request_id, string(json).map(Some));
    meta: object, "Strings to record with the transaction, such as its author and reason.", meta;
    wait: string | number, "How long to wait for another writer, such as \"10s\".",
        |to, json| set(&mut to.options.wait, duration(json).map(Some));
    allow_existing: boolean, "Store a new or changed constraint though the data breaks it.",
        |to, json| set(&mut to.options.allow_existing, flag(json));
    allow_drop: boolean, "Let a program's new version lack or alter one of its constraints.",
        |to, json| set(&mut to.options.allow_drop, flag(json));
    timeout: string | number, "The deadline, such as \"5s\" or \"2min\". Default 30s.",
        |to, json| set(&mut to.options.timeout, duration(json).map(Some));
    threads: integer, "The most threads to use.", |to, json| set(&mut to.options.threads, number(json).map(Some));
    memory: string | integer, "The memory budget, such as \"512MiB\".",
        |to, json| set(&mut to.options.memory, parse::bytes(&word(json)).map(Some));
}

/// Pairs of arguments that cannot both hold.
const CONFLICTS: [[&str; 2]; 6] =
    [["at", "ever"], ["at", "from"], ["at", "to"], ["ever", "from"], ["ever", "to"], ["until", "as_of"]];

impl Argument {
    pub fn named(name: &str) -> Option<&'static Self> {
        ARGUMENTS.iter().find(|argument| argument.name == name)
    }

    pub fn schema(&self) -> Json {
        match self.types {
            [only] => json!({"type": only, "description": self.description}),
            // Some clients take no list of types.
            several => {
                let choices: Vec<_> = several.iter().map(|kind| json!({"type": kind})).collect();
                json!({"anyOf": choices, "description": self.description})
            }
        }
    }
}

impl Request {
    /// Reads arguments that must be among `taken`. A `null` is one left out.
    pub fn read(arguments: &JsonObject, taken: &[&str], required: &[&str]) -> Result<Self> {
        let refuse = |message: String| Error::new(ErrorCode::Input, message);
        let mut request = Self::default();
        for (name, json) in arguments.iter().filter(|(_, json)| !json.is_null()) {
            let argument = Argument::named(name).filter(|_| taken.contains(&&**name));
            let argument = argument
                .ok_or_else(|| refuse(format!("this tool takes no `{name}`: it takes {}", taken.join(", "))))?;
            (argument.read)(&mut request, json).map_err(|fix| refuse(format!("`{name}`: {fix}")))?;
        }
        let has = |name: &&str| arguments.get(*name).is_some_and(|json| !json.is_null() && json != false);
        if let Some(missing) = required.iter().filter(|name| !has(name)).find_map(|name| Argument::named(name)) {
            return Err(refuse(format!("`{}` is missing. {}", missing.name, missing.description)));
        }
        if let Some([one, other]) = CONFLICTS.iter().find(|pair| pair.iter().all(has)) {
            return Err(refuse(format!("`{one}` and `{other}` exclude each other: leave one out")));
        }
        std::mem::take(&mut request.shown).apply(&mut request.options);
        Ok(request)
    }
}

fn set<T>(field: &mut T, value: Read<T>) -> Read {
    value.map(|value| *field = value)
}

/// A value as the command line would have it.
fn word(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

fn string(json: &Json) -> Read<String> {
    json.as_str().map(str::to_owned).ok_or_else(|| "write a string".into())
}

fn flag(json: &Json) -> Read<bool> {
    json.as_bool().ok_or_else(|| "write true or false, without quotes".into())
}

fn number<T: std::str::FromStr>(json: &Json) -> Read<T> {
    word(json).trim_end_matches(".0").parse().map_err(|_| "write a whole number, 0 or more".into())
}

fn duration(json: &Json) -> Read<Duration> {
    let seconds = || Duration::try_from_secs_f64(json.as_f64()?).ok();
    let duration = seconds().or_else(|| humantime::parse_duration(json.as_str()?).ok());
    duration.ok_or_else(|| "write a number of seconds, or a duration such as \"500ms\", \"30s\" or \"2min\"".into())
}

fn object(json: &Json) -> Read<&JsonObject> {
    json.as_object().ok_or_else(|| "write an object, such as {\"name\": \"alice\"}".into())
}

fn params(request: &mut Request, json: &Json) -> Read {
    for (name, json) in object(json)? {
        let name = name.trim_start_matches('$');
        let value = value_from_json(json).map_err(|error| format!("`${name}`: {}", error.message))?;
        request.options.params.insert(name.into(), value);
    }
    Ok(())
}

fn meta(request: &mut Request, json: &Json) -> Read {
    request.options.meta.extend(object(json)?.iter().map(|(key, value)| (key.clone(), word(value))));
    Ok(())
}
