//! The tools. None takes a path, and none erases.

use std::time::Duration;

use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use serde_json::json;
use whilom::output::{Json, ToJson};
use whilom::{Cancel, Database, Error, ErrorCode, Options, Result, Warning};

use super::arguments::{Argument, Request};
use super::paging::Page;
use super::{Access, Store};
use crate::print::respell_error;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

const TEXT: &[&str] = &["text", "params"];
const STATE: &[&str] = &["as_of", "rules_as_of"];
const WHEN: &[&str] = &["at", "from", "to", "ever"];
const ROWS: &[&str] = &["limit", "offset", "count"];
const WRITING: &[&str] = &["limit", "count", "dry_run", "if_tx", "request_id", "meta", "wait"];
/// Only an administrator is told of these. Anyone else who passes them learns from the store why they do not help.
const WAIVERS: &[&str] = &["allow_existing", "allow_drop"];
const LIMITS: &[&str] = &["timeout", "threads", "memory"];

pub struct Tool {
    name: &'static str,
    description: &'static str,
    arguments: &'static [&'static [&'static str]],
    required: &'static [&'static str],
    writes: bool,
    run: fn(&Database, &Request, Page) -> Result<Json>,
}

const TOOLS: &[Tool] = &[
    Tool {
        name: "query",
        description: include_str!("guide/query.md"),
        arguments: &[TEXT, WHEN, STATE, ROWS, LIMITS],
        required: &["text"],
        writes: false,
        run: query,
    },
    Tool {
        name: "execute",
        description: include_str!("guide/execute.md"),
        arguments: &[TEXT, WRITING, WAIVERS, WHEN, LIMITS],
        required: &["text"],
        writes: true,
        run: execute,
    },
    Tool {
        name: "schema",
        description: "List the store's relations (columns, types, key, number of statements), the text of its \
                      programs, and its constraints. Call it first, and reuse the names that exist. The `query` tool \
                      describes the language.",
        arguments: &[STATE],
        required: &[],
        writes: false,
        run: |db, request, _| Ok(db.schema(&request.options)?.to_json()),
    },
    Tool {
        name: "why",
        description: "Explain one fact, with no variables, such as `colleague(alice, bob)`: now, or `at` an instant, \
                      or `ever`. If it `holds`, `steps` prove it from `roots` down through `premises` (numbers of \
                      steps) to stored statements, whose ids `query` can look up, as in `source(#42, Where)`. If not, \
                      `failures` names the literal at which each rule fails, and `other_times` when it was stated to \
                      hold. With `as_of` it explains an earlier belief.",
        arguments: &[TEXT, WHEN, STATE, &["limit", "offset"], LIMITS],
        required: &["text"],
        writes: false,
        run: why,
    },
    Tool {
        name: "diff",
        description: "Show how a goal's answer changed between two transactions: the validity that its rows gained \
                      (`added`) and lost (`removed`), over the whole timeline unless narrowed. `text` is as for \
                      `query`. Example: text `job(P, C)`, since 3.",
        arguments: &[TEXT, &["since", "until"], WHEN, STATE, ROWS, LIMITS],
        required: &["text", "since"],
        writes: false,
        run: diff,
    },
    Tool {
        name: "history",
        description: "Show every row that a goal has ever had, stored or derived, on both clocks: `valid` is when it \
                      held in the world, and `tx` is [first, end), the transactions during which the store believed \
                      that; a null end means that it still does. `text` is as for `query`. Example: `job(alice, C)`.",
        arguments: &[TEXT, WHEN, STATE, ROWS, LIMITS],
        required: &["text"],
        writes: false,
        run: history,
    },
    Tool {
        name: "check",
        description: "List the violations of the stored constraints, `warn` ones too, over the whole timeline unless \
                      narrowed. An empty list means that all hold.",
        arguments: &[WHEN, STATE, &["limit", "offset"], LIMITS],
        required: &[],
        writes: false,
        run: |db, request, page| Ok(page.cut(db.check(&request.options)?.to_json(), "call again")),
    },
];

impl Tool {
    pub fn offered(access: Access) -> impl Iterator<Item = &'static Self> {
        TOOLS.iter().filter(move |tool| !tool.writes || access != Access::ReadOnly)
    }

    pub fn describe(&self, store: &Store) -> rmcp::model::Tool {
        let names = self.arguments.concat().into_iter();
        let told = names.filter(|name| store.access == Access::Admin || !WAIVERS.contains(name));
        let properties: JsonObject = told.filter_map(Argument::named).map(|it| (it.name.into(), it.schema())).collect();
        let schema = [("type", json!("object")), ("properties", properties.into()), ("required", json!(self.required))];
        let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.into(), value)).collect();
        let marks = ToolAnnotations::new().read_only(!self.writes).destructive(self.writes).open_world(false);
        rmcp::model::Tool::new(self.name, self.description, schema).annotate(marks.idempotent(!self.writes))
    }
}

/// Runs a tool to its end. Every failure is a tool error, which a model gets to read.
pub fn call(store: &Store, name: &str, arguments: &JsonObject, cancel: Cancel) -> CallToolResult {
    match try_call(store, name, arguments, cancel) {
        Ok(document) => CallToolResult::structured(document),
        Err(error) => CallToolResult::structured_error(respell_error(error, spelling).to_json()),
    }
}

fn try_call(store: &Store, name: &str, arguments: &JsonObject, cancel: Cancel) -> Result<Json> {
    let tool = Tool::offered(store.access).find(|tool| tool.name == name).ok_or_else(|| no_such_tool(store, name))?;
    let mut request = Request::read(arguments, &tool.arguments.concat(), tool.required)?;
    let (options, limits) = (&mut request.options, &store.limits);
    let reads_now = whilom::tokens(&request.text).any(|(_, range)| request.text[range] == *"now");
    let page = Page { offset: request.offset, limit: options.limit, can_pin: !options.dry_run && !reads_now };
    *options = Options {
        limit: Some(page.end()),
        timeout: least(options.timeout, limits.timeout).or(Some(DEFAULT_TIMEOUT)),
        threads: least(options.threads, limits.threads),
        memory: least(options.memory, limits.memory),
        cancel: Some(cancel),
        keep_constraints: store.access != Access::Admin,
        ..std::mem::take(options)
    };
    (tool.run)(&store.db, &request, page)
}

fn least<T: Ord>(asked: Option<T>, most: Option<T>) -> Option<T> {
    asked.into_iter().chain(most).min()
}

fn no_such_tool(store: &Store, name: &str) -> Error {
    let names: Vec<_> = Tool::offered(store.access).map(|tool| tool.name).collect();
    let server = if store.access == Access::ReadOnly { "this read-only server" } else { "this server" };
    Error::new(ErrorCode::Input, format!("{server} has no tool `{name}`: it has {}", names.join(", ")))
}

/// What a client calls an option or a command that a message names.
fn spelling(word: &str) -> Option<String> {
    match word.strip_prefix("--") {
        Some(option) => Argument::named(&option.replace('-', "_")).map(|argument| argument.name.into()),
        None if word == "`exec`" => Some("`execute`".into()),
        None => (word == "`define`").then(|| "the `whilom define` command".into()),
    }
}

fn with_warnings(mut document: Json, warnings: &[Warning]) -> Json {
    if !warnings.is_empty() {
        document["warnings"] = warnings.to_json();
    }
    document
}

fn query(db: &Database, request: &Request, page: Page) -> Result<Json> {
    let answer = db.query_with(&request.text, &request.options)?;
    Ok(with_warnings(page.cut(answer.to_json(), "call again"), &answer.warnings))
}

/// The page is one of steps. An aggregate shows as many of its bindings as the call's own limit says.
fn why(db: &Database, request: &Request, page: Page) -> Result<Json> {
    let proof = db.why_with(&request.text, &Options { limit: page.limit, ..request.options.clone() })?;
    Ok(page.cut(proof.to_json(), "call again"))
}

fn diff(db: &Database, request: &Request, page: Page) -> Result<Json> {
    let diff = db.diff_with(&request.text, request.since, &request.options)?;
    Ok(with_warnings(page.cut(diff.to_json(), "call again"), &diff.warnings))
}

fn history(db: &Database, request: &Request, page: Page) -> Result<Json> {
    let history = db.history_with(&request.text, &request.options)?;
    Ok(with_warnings(page.cut(history.to_json(), "call again"), &history.answer.warnings))
}

/// The report, with the answers to the script's goals in it.
fn execute(db: &Database, request: &Request, page: Page) -> Result<Json> {
    let outcome = db.execute_with(&request.text, &request.options)?;
    let mut document = match &outcome.report {
        Some(report) => report.to_json(),
        None if outcome.answers.is_empty() => {
            return Err(Error::new(ErrorCode::Input, "the text is empty: write a fact, such as `likes(alice, tea).`"));
        }
        None => json!({"warnings": outcome.warnings.to_json(), "note": "Nothing was stored: the text has no write."}),
    };
    super::paging::shorten_programs(&mut document);
    if request.options.dry_run {
        document["note"] = "Nothing was stored: this was a dry run.".into();
    }
    if !outcome.answers.is_empty() {
        let again = if request.options.dry_run { "commit, then call `query`" } else { "call `query` on the goal" };
        document["answers"] = outcome.answers.iter().map(|answer| page.cut(answer.to_json(), again)).collect();
    }
    Ok(document)
}
