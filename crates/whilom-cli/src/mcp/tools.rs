//! The tools: some of the request layer's verbs, described and cut to size for a model.

use rmcp::model::{CallToolResult, ContentBlock, ToolAnnotations};
use whilom::output::{Json, to_line};
use whilom::{AsOf, Cancel, Error, ErrorCode, Options, Result};
use whilom_core::Term;
use whilom_protocol::{Access, Service, Verb};

use super::paging::{Page, shorten_programs};
use super::{numbers, rows};
use crate::server::DEADLINE;

/// Only an administrator is told of these. Anyone else who passes them learns from the store why they do not help.
const WAIVERS: &[&str] = &["allow_existing", "allow_drop", "tx_time"];

/// About what a byte of a reply takes once it is parsed into a tree, which is the form in which it is cut.
const TREE_BYTES: usize = 30;

pub struct Tool {
    /// That of its verb.
    name: &'static str,
    description: &'static str,
}

const TOOLS: &[Tool] = &[
    Tool { name: "query", description: include_str!("guide/query.md") },
    Tool { name: "execute", description: include_str!("guide/execute.md") },
    Tool {
        name: "schema",
        description: "List the store's relations (columns, types, key, number of statements), the text of its \
                      programs, and its constraints. Call it first, and reuse the names that exist. The `query` tool \
                      describes the language.",
    },
    Tool {
        name: "why",
        description: "Explain one fact, with no variables, such as `colleague(alice, bob)`: now, or `at` an instant, \
                      or `ever`. If it `holds`, `steps` prove it from `roots` down through `premises` (numbers of \
                      steps) to stored statements, whose ids `query` can look up, as in `source(#42, Where)`. If not, \
                      `failures` names the literal at which each rule fails, and `other_times` when it was stated to \
                      hold. With `as_of` it explains an earlier belief.",
    },
    Tool {
        name: "diff",
        description: "Show how a goal's answer changed between two transactions: the validity that its rows gained \
                      (`added`) and lost (`removed`), over the whole timeline unless narrowed. `text` is as for \
                      `query`. Example: text `job(P, C)`, since 3.",
    },
    Tool {
        name: "history",
        description: "Show every row that a goal has ever had, stored or derived, on both clocks: `valid` is when it \
                      held in the world, and `tx` is [first, end), the transactions during which the store believed \
                      that; a null end means that it still does. `text` is as for `query`. Example: `job(alice, C)`.",
    },
    Tool {
        name: "check",
        description: "List the violations of the stored constraints, `warn` ones too, over the whole timeline unless \
                      narrowed. An empty list means that all hold.",
    },
    Tool {
        name: "erase",
        description: "Remove statements from all of history, for good: those that match the pattern in `text`, such as \
                      `salary(alice, _)`, or those that have `value` in any column, and those that cite their ids. \
                      A value also goes from metadata and request ids. Give many at once in `patterns` and `values`. \
                      Without `yes` it only shows what would go, and where the values would remain: look first. To \
                      say that a fact ended or was wrong, use `retract` in `execute`, which keeps the history.",
    },
];

impl Tool {
    pub fn offered(access: Access) -> impl Iterator<Item = (&'static Self, &'static Verb)> {
        let with_verbs = TOOLS.iter().filter_map(|tool| Some((tool, Verb::named(tool.name).ok()?)));
        with_verbs.filter(move |(_, verb)| verb.needs <= access)
    }

    pub fn describe(&self, verb: &Verb, access: Access) -> rmcp::model::Tool {
        let mut schema = verb.request_schema();
        if let Some(properties) = schema["properties"].as_object_mut() {
            properties.retain(|name, _| access == Access::Admin || !WAIVERS.contains(&&**name));
        }
        let writes = verb.needs != Access::Read;
        let marks = ToolAnnotations::new().read_only(!writes).destructive(writes).open_world(false);
        rmcp::model::Tool::new(self.name, self.description, schema).annotate(marks.idempotent(!writes))
    }
}

/// Runs a tool to its end. Every failure is a tool error, which a model gets to read.
pub fn call(service: &Service, name: &str, arguments: &str, cancel: Cancel) -> CallToolResult {
    try_call(service, name, arguments, cancel).map_or_else(failure, |document| result(document, false))
}

pub fn failure(error: Error) -> CallToolResult {
    result(text_of(&numbers::tree(to_line(&error).as_bytes()).unwrap_or_default()), true)
}

/// The transport writes the text again in place of the empty structured content.
fn result(document: String, is_error: bool) -> CallToolResult {
    let mut result = CallToolResult::structured(Json::Object(Default::default()));
    (result.content, result.is_error) = (vec![ContentBlock::text(document)], Some(is_error));
    result
}

fn text_of(tree: &Json) -> String {
    numbers::restored(&tree.to_string()).into_owned()
}

/// Makes a service speak to a model, which has no tool for some of the verbs.
pub fn for_models(service: Service) -> Service {
    let spelling = |term: &Term| match term {
        Term::Verb(name) if name == "define" || name == "import" => format!("the `whilom {name}` command"),
        _ => whilom_protocol::spelling(term),
    };
    Service { reply_weight: TREE_BYTES, spelling, ..service }
}

fn try_call(service: &Service, name: &str, arguments: &str, cancel: Cancel) -> Result<String> {
    if !Tool::offered(service.access).any(|(tool, _)| tool.name == name) {
        return Err(no_such_tool(service.access, name));
    }
    let mut page = Page::default();
    let mut adjust = |options: &mut Options| {
        if options.rules_as_of == Some(AsOf::Latest) {
            options.rules_as_of = Some(AsOf::Tx(service.db.status(&Options::new())?.tx));
        }
        page = Page::of(options);
        // The page of a proof is one of steps. An aggregate shows as many of its bindings as the call's own limit says.
        options.limit = if name == "why" { options.limit } else { Some(page.rows()) };
        options.other_times = matches!(name, "query" | "execute");
        options.timeout.get_or_insert(DEADLINE);
        options.cancel = Some(cancel.clone());
        Ok(())
    };
    let mut reply = service.call_with(name, arguments.as_bytes(), None, &mut adjust)?;
    // The verb has kept to a limit of the call's own, so none of its rows is left to cut.
    let rows = if page.limit.is_some() { rows::take(&mut reply) } else { None };
    let document = numbers::tree(&reply)?;
    let mut text = text_of(&match name {
        "execute" => annotate_report(document, page),
        "erase" => document,
        _ => page.cut(document, "call again"),
    });
    if let Some(rows) = rows {
        rows::put_back(&mut text, &rows);
    }
    Ok(text)
}

fn no_such_tool(access: Access, name: &str) -> Error {
    let names: Vec<_> = Tool::offered(access).map(|(tool, _)| tool.name).collect();
    let server = if access == Access::Read { "this read-only server" } else { "this server" };
    Error::new(ErrorCode::Input, format!("{server} has no tool `{name}`: it has {}", names.join(", ")))
}

/// Says so if nothing was stored, and cuts the report's lists.
fn annotate_report(mut report: Json, page: Page) -> Json {
    shorten_programs(&mut report);
    if page.is_dry_run {
        report["note"] = "Nothing was stored: this was a dry run.".into();
    } else if report.get("tx").is_none() {
        report["note"] = "Nothing was stored: the text has no write.".into();
    }
    let again = if page.is_dry_run { "commit, then call `query`" } else { "call `query` on the goal" };
    let now = report.get("now").cloned();
    for answer in report.get_mut("answers").and_then(Json::as_array_mut).into_iter().flatten() {
        if let Some(now) = &now {
            answer["now"] = now.clone();
        }
        *answer = page.cut(answer.take(), again);
    }
    report
}
