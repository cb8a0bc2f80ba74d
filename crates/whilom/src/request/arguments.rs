//! The verbs' arguments: the command line's options in snake case, each with its schema and its meaning.

use std::borrow::Cow;
use std::time::Duration;

use serde_json::json;

use super::words::{self, Instant};
use super::{Object, Verb, refuse};
use crate::output::{Json, value_from_json};
use crate::{AsOf, FileFormat, ImportOptions, Options, Result, Value};

/// One call, once its arguments are read.
#[derive(Default)]
pub struct Request<'a> {
    pub(super) verb: &'static str,
    /// The goal, script or file.
    pub text: String,
    /// How to run it. Its `limit` counts from `offset`.
    pub options: Options,
    /// How many rows to skip.
    pub offset: usize,
    /// How many bytes the transport needs for each byte of the reply, beside the reply itself.
    pub overhead: usize,
    /// The bytes of the file to import, or of all the `facts` one after another.
    pub(super) data: Option<&'a [u8]>,
    pub(super) since: AsOf,
    pub(super) name: String,
    pub(super) relation: Option<String>,
    /// The name and the bytes of each file that `run` loads.
    pub(super) facts: Vec<(String, Cow<'a, [u8]>)>,
    pub(super) is_script: bool,
    /// What to erase, and whether it is really to go.
    pub(super) patterns: Vec<String>,
    pub(super) values: Vec<Value>,
    pub(super) is_confirmed: bool,
    pub(super) import: ImportOptions,
    shown: Shown,
}

#[derive(Default)]
struct Shown {
    at: Option<Instant>,
    from: Option<Instant>,
    to: Option<Instant>,
    ever: bool,
}

/// A value, or how it should have been written.
type Read<T = ()> = std::result::Result<T, String>;

/// One argument that verbs may take.
pub struct Argument {
    /// The key that it has in a request.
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
        |to, json| set(&mut to.shown.at, words::instant(&word(json)).map(Some));
    from: string, "Only validity from this time on.",
        |to, json| set(&mut to.shown.from, words::instant(&word(json)).map(Some));
    to: string, "Only validity before this time.",
        |to, json| set(&mut to.shown.to, words::instant(&word(json)).map(Some));
    ever: boolean, "The whole timeline, each row with its validity.", |to, json| set(&mut to.shown.ever, flag(json));
    limit: integer, "The most rows to return. Default 100.", |to, json| set(&mut to.options.limit, count(json).map(Some));
    offset: integer, "How many rows to skip, to read on where a truncated result ended.",
        |to, json| set(&mut to.offset, count(json));
    count: boolean, "Return only how many rows there are.", |to, json| set(&mut to.options.count, flag(json));
    as_of: integer | string, "Read what the store believed after this transaction number, or at this time.",
        |to, json| set(&mut to.options.as_of, words::as_of(&word(json)));
    rules_as_of: integer | string, "Take the rules from another transaction: its number, or latest.",
        |to, json| set(&mut to.options.rules_as_of, words::as_of(&word(json)).map(Some));
    now: string, "The instant that `now` stands for, to read on in an answer that mentions it.",
        |to, json| set(&mut to.options.now, words::instant(&word(json)).map(|now| Some(now.time())));
    since: integer | string, "The earlier state: a transaction number (0 is the empty store) or a time.",
        |to, json| set(&mut to.since, words::as_of(&word(json)));
    until: integer | string, "The later state. Default: the latest.",
        |to, json| set(&mut to.options.as_of, words::as_of(&word(json)));
    dry_run: boolean, "Do everything, and keep nothing.", |to, json| set(&mut to.options.dry_run, flag(json));
    if_tx: integer, "Commit only if the store is still at this transaction.",
        |to, json| set(&mut to.options.if_tx, number(json).map(Some));
    request_id: string, "Makes a retry safe: the same request again writes nothing and returns the first report. Each new request needs a new id.",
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
        |to, json| set(&mut to.options.memory, words::bytes(&word(json)).map(Some));
    tx: integer, "A transaction's number.", |to, json| set(&mut to.options.as_of, number(json).map(AsOf::Tx));
    script: boolean, "Read the text as a script, and not as a query.", |to, json| set(&mut to.is_script, flag(json));
    name: string, "The name of the program, or of the file, such as job.csv.",
        |to, json| set(&mut to.name, string(json));
    value: string | number | boolean | object, "Erase the statements of any relation that have this value.",
        erased_value;
    values: array, "More values to erase, in the same transaction.",
        |to, json| array(json)?.iter().try_for_each(|json| erased_value(to, json));
    patterns: array, "More patterns to erase, in the same transaction.",
        |to, json| set(&mut to.patterns, array(json)?.iter().map(string).collect());
    yes: boolean, "Really erase. Without it, the call only shows what would go.",
        |to, json| set(&mut to.is_confirmed, flag(json));
    facts: object, "The text of each data file to load, by its name, such as edge.csv.", facts;
    relation: string, "The relation to import into. Default: the file's name without its extension.",
        |to, json| set(&mut to.relation, string(json).map(Some));
    valid_from: string | integer, "The column of each row's start, by name or number.",
        |to, json| set(&mut to.import.valid_from, Ok(Some(word(json))));
    valid_to: string | integer, "The column of each row's end, by name or number.",
        |to, json| set(&mut to.import.valid_to, Ok(Some(word(json))));
    time_format: string, "How times are written: dmy, mdy, epoch-s, epoch-ms, or a pattern such as %d/%m/%Y.",
        |to, json| set(&mut to.import.time_format, string(json).map(Some));
    skip_incomplete: boolean, "Leave out rows with an empty cell that needs a value.",
        |to, json| set(&mut to.import.skip_incomplete, flag(json));
    no_header: boolean, "The first row is data.", |to, json| set(&mut to.import.no_header, flag(json));
    skip_lines: integer, "The number of lines above the header.",
        |to, json| set(&mut to.import.skip_lines, number(json).map(Some));
    delimiter: string, "The character between cells, or tab.",
        |to, json| set(&mut to.import.delimiter, words::delimiter(&word(json)).map(Some));
    decimal: string, "The decimal mark of numbers: . or ,",
        |to, json| set(&mut to.import.decimal, word(json).parse().map(Some).map_err(|_| "write . or ,".into()));
    encoding: string, "The encoding of a file's bytes, such as windows-1252.",
        |to, json| set(&mut to.import.encoding, string(json).map(Some));
    file_format: string, "The kind of file: csv, tsv or json. Default: by its extension.",
        |to, json| set(&mut to.import.file_format, file_format(json).map(Some));
}

/// Pairs of arguments that cannot both hold.
const CONFLICTS: [[&str; 2]; 6] =
    [["at", "ever"], ["at", "from"], ["at", "to"], ["ever", "from"], ["ever", "to"], ["until", "as_of"]];

impl Argument {
    /// The argument of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        ARGUMENTS.iter().find(|argument| argument.name == name)
    }

    /// Its JSON Schema.
    pub fn schema(&self) -> Json {
        match self.types {
            // Some clients take no array without the type of its items.
            ["array"] => {
                let items = Self::named(if self.name == "values" { "value" } else { "text" }).map(Self::schema);
                json!({"type": "array", "items": items, "description": self.description})
            }
            [only] => json!({"type": only, "description": self.description}),
            // Some clients take no list of types.
            several => {
                let choices: Vec<_> = several.iter().map(|kind| json!({"type": kind})).collect();
                json!({"anyOf": choices, "description": self.description})
            }
        }
    }
}

impl<'a> Request<'a> {
    /// Reads arguments that must be among the verb's. A `null` is one left out.
    pub(super) fn read(verb: &Verb, arguments: &Object, data: Option<&'a [u8]>) -> Result<Self> {
        let mut request = Self { verb: verb.name, data, ..Self::default() };
        for (name, json) in arguments.iter().filter(|(_, json)| !json.is_null()) {
            let argument = verb.arguments().find(|argument| argument.name == name);
            let argument = argument.ok_or_else(|| not_taken(verb, name))?;
            (argument.read)(&mut request, json).map_err(|fix| refuse(format!("`{name}`: {fix}")))?;
        }
        let has = |name: &&str| {
            (*name == "text" && verb.name == "import" && data.is_some())
                || arguments.get(*name).is_some_and(|json| !json.is_null() && json != false)
        };
        if let Some(missing) = verb.required.iter().filter(|name| !has(name)).find_map(|name| Argument::named(name)) {
            return Err(refuse(format!("`{}` is missing. {}", missing.name, missing.description)));
        }
        if let Some([one, other]) = CONFLICTS.iter().find(|pair| pair.iter().all(has)) {
            return Err(refuse(format!("`{one}` and `{other}` exclude each other: leave one out")));
        }
        let Shown { at, from, to, ever } = request.shown;
        request.options.when = words::when(at, from, to, ever);
        Ok(request)
    }

    /// The options under which the store returns the rows that are skipped, and then those that are asked for.
    pub(super) fn through_last_row(&self) -> Options {
        Options { limit: self.options.limit.map(|limit| limit.saturating_add(self.offset)), ..self.options.clone() }
    }
}

fn not_taken(verb: &Verb, name: &str) -> crate::Error {
    let taken: Vec<_> = verb.arguments().map(|argument| argument.name).collect();
    let taken = if taken.is_empty() { "nothing".into() } else { taken.join(", ") };
    refuse(format!("`{}` takes no `{name}`: it takes {taken}", verb.name))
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

/// More rows than `usize` can count are as good as all of them.
fn count(json: &Json) -> Read<usize> {
    number(json).map(|rows: u64| usize::try_from(rows).unwrap_or(usize::MAX))
}

fn duration(json: &Json) -> Read<Duration> {
    let seconds = || Duration::try_from_secs_f64(json.as_f64()?).ok();
    let duration = seconds().or_else(|| humantime::parse_duration(json.as_str()?).ok());
    duration.ok_or_else(|| "write a number of seconds, or a duration such as \"500ms\", \"30s\" or \"2min\"".into())
}

fn file_format(json: &Json) -> Read<FileFormat> {
    FileFormat::of_path(format!("file.{}", word(json)).as_ref()).ok_or_else(|| "write csv, tsv or json".into())
}

fn object(json: &Json) -> Read<&Object> {
    json.as_object().ok_or_else(|| "write an object, such as {\"name\": \"alice\"}".into())
}

fn array(json: &Json) -> Read<&Vec<Json>> {
    json.as_array().ok_or_else(|| "write a list, in square brackets".into())
}

fn erased_value(request: &mut Request, json: &Json) -> Read {
    value_from_json(json).map(|value| request.values.push(value)).map_err(|error| error.message.clone())
}

fn params(request: &mut Request, json: &Json) -> Read {
    for (name, json) in object(json)? {
        let name = name.trim_start_matches('$');
        let value = value_from_json(json).map_err(|error| format!("`${name}`: {}", error.message))?;
        request.options.params.insert(name.into(), value);
    }
    Ok(())
}

/// Where the request has `data`, each file is given as the number of its bytes there.
fn facts(request: &mut Request, json: &Json) -> Read {
    let mut data = request.data;
    for (name, file) in object(json)? {
        if !whilom_import::files::holds_facts(name.as_ref()) {
            return Err(format!("`{name}` names no relation's file: write a name such as edge.csv, .tsv or .jsonl"));
        }
        let bytes = match &mut data {
            Some(data) => data.split_off(..count(file)?).map(Cow::from).ok_or_else(|| "the data ends too soon".into()),
            None => string(file).map(|text| text.into_bytes().into()),
        };
        request.facts.push((name.clone(), bytes.map_err(|fix| format!("`{name}`: {fix}"))?));
    }
    Ok(())
}

fn meta(request: &mut Request, json: &Json) -> Read {
    request.options.meta.extend(object(json)?.iter().map(|(key, value)| (key.clone(), word(value))));
    Ok(())
}
