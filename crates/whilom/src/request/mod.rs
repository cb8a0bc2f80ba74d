//! Calls as JSON: a verb and the command line's options in snake case go in, and the command line's JSON comes out.
//!
//! The MCP server, the HTTP server and the WebAssembly package are each a transport around this.
//!
//! ```
//! use whilom::request::{Access, Service};
//!
//! let service = Service::new(whilom::Database::memory(), Access::Write);
//! service.call("execute", br#"{"text": "job($p, acme).", "params": {"p": "alice"}}"#, None, None)?;
//! let reply = service.call("query", br#"{"text": "job(P, C)", "ever": true, "count": true}"#, None, None)?;
//! assert_eq!(reply, b"{\"tx\": 1, \"tuples\": 1, \"intervals\": 1}\n");
//! # Ok::<(), whilom::Error>(())
//! ```

mod arguments;
mod changes;
mod graph;
mod lint;
mod reply;
mod spelling;
mod verbs;
pub mod words;

use std::collections::BTreeMap;

pub use arguments::{Argument, Request};
use reply::Reply;
use serde_json::value::RawValue;
pub use spelling::{Spelling, respell, respell_error};
pub use verbs::Verb;

use crate::output::{Json, value_from_text};
use crate::{Cancel, Database, Error, ErrorCode, Options, Result, host};

/// A request's arguments.
pub type Object = serde_json::Map<String, Json>;

/// What a client may do to the store. Each allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Only read.
    Read,
    /// Make any write that weakens no constraint.
    Write,
    /// Also weaken constraints, and erase.
    Admin,
}

/// A store, and the terms on which clients may call it.
#[derive(Clone, Debug)]
pub struct Service {
    /// The store.
    pub db: Database,
    /// What `status` calls it.
    pub name: String,
    /// What a call may do.
    pub access: Access,
    /// The `threads`, `timeout` and `memory` that a call has, unless it asks for less.
    pub limits: Options,
}

impl Service {
    /// One with no limits of its own.
    pub fn new(db: Database, access: Access) -> Self {
        Self { db, name: "memory".into(), access, limits: Options::new() }
    }

    /// Sets the limits that are not set yet, so that `calls` calls at once have the memory that one has by default.
    pub fn share_machine(&mut self, calls: usize) {
        self.limits.threads.get_or_insert_with(host::cores);
        self.limits.memory.get_or_insert_with(|| host::memory_budget() / calls.max(1));
    }

    /// Answers a call whose arguments are the text of a JSON object, with one line of JSON.
    ///
    /// `data` holds files as bytes: that of `import` in place of `text`, or those of `run`, with a length for each
    /// of its `facts`.
    pub fn call(&self, verb: &str, arguments: &[u8], data: Option<&[u8]>, cancel: Option<Cancel>) -> Result<Vec<u8>> {
        let mut request = self.read(verb, arguments, data)?;
        request.options.cancel = cancel;
        self.answer(&request)
    }

    /// Reads a call's arguments, and puts it under this service's access and limits.
    pub fn read<'a>(&self, verb: &str, arguments: &[u8], data: Option<&'a [u8]>) -> Result<Request<'a>> {
        let verb = Verb::named(verb)?;
        self.permit(verb)?;
        let mut request = Request::read(verb, &parse_arguments(arguments)?, data)?;
        let (options, limits) = (&mut request.options, &self.limits);
        options.timeout = least(options.timeout, limits.timeout);
        options.threads = least(options.threads, limits.threads);
        options.memory = least(options.memory, limits.memory);
        options.keep_constraints = self.access != Access::Admin;
        Ok(request)
    }

    /// Fails unless clients may call this verb.
    pub fn permit(&self, verb: &Verb) -> Result<()> {
        let (does, option) = match verb.needs {
            needs if needs <= self.access => return Ok(()),
            Access::Admin => ("is for administrators", "--admin"),
            _ => ("writes, and this server is read-only", "--write"),
        };
        Err(refuse(format!("`{}` {does}: start the server with {option}", verb.name)))
    }

    /// Answers a call that has been read, with one line of JSON.
    pub fn answer(&self, request: &Request) -> Result<Vec<u8>> {
        let answer = || {
            let guard = request.options.guard()?;
            let mut reply = Reply::new(&guard, 1 + request.overhead);
            (Verb::named(request.verb)?.run)(self, request, &mut reply)?;
            Ok(reply.into_bytes())
        };
        answer().map_err(|error| respell_error(error, spelling))
    }
}

/// No bytes stand for no arguments.
fn parse_arguments(text: &[u8]) -> Result<Object> {
    if text.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    let mut arguments: Object = serde_json::from_slice(text).map_err(|error| {
        refuse(format!("the arguments are not a JSON object ({error}): write one such as {{\"text\": \"job(P, C)\"}}"))
    })?;
    if arguments.values().any(has_float) {
        undo_rounding(&mut arguments, text)?;
    }
    Ok(arguments)
}

fn has_float(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.iter().any(has_float),
        Json::Object(fields) => fields.values().any(has_float),
        _ => json.is_f64(),
    }
}

/// An integer beyond 64 bits has been read as a float, and only its own text can tell. As a value it is refused, and
/// as metadata it keeps its digits.
fn undo_rounding(arguments: &mut Object, text: &[u8]) -> Result<()> {
    let fields = |text| serde_json::from_slice::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    let raw = fields(text);
    let inside = |name| raw.get(name).map(|object| fields(object.get().as_bytes())).unwrap_or_default();
    for (key, text) in inside("meta") {
        if has_float(&arguments["meta"][&key]) {
            arguments["meta"][&key] = text.get().into();
        }
    }
    inside("params").values().chain(raw.get("value")).try_for_each(|value| value_from_text(value.get()).map(drop))
}

fn least<T: Ord>(asked: Option<T>, most: Option<T>) -> Option<T> {
    asked.into_iter().chain(most).min()
}

fn refuse(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::Input, message)
}

/// What a client calls an option or a command that a message names.
fn spelling(word: &str) -> Option<String> {
    match word.strip_prefix("--") {
        Some(option) => Argument::named(&option.replace('-', "_")).map(|argument| argument.name.into()),
        None => (word == "`exec`").then(|| "`execute`".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_share_the_machine_cannot_ask_for_more_than_their_part() {
        let greedy = br#"{"memory": "100000GiB", "threads": 100000}"#;
        let granted = |limits: Options| {
            let mut service = Service { limits, ..Service::new(Database::memory(), Access::Read) };
            service.share_machine(4);
            let request = service.read("status", greedy, None).unwrap();
            (request.options.memory, request.options.threads)
        };
        assert_eq!(granted(Options::new()), (Some(host::memory_budget() / 4), Some(host::cores())));
        assert_eq!(granted(Options::new().memory(1000).threads(3)), (Some(1000), Some(3)));
    }
}
