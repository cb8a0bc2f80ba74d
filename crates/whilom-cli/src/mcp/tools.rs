//! Runs a tool: one of the request layer's verbs with its reply cut to size for a model, or the guide.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::value::RawValue;
use whilom::output::{Json, to_line};
use whilom::{AsOf, Cancel, Error, ErrorCode, Options, Result};
use whilom_core::Term;
use whilom_protocol::{Access, Arguments as _, Service, Settings, Verb, options};

use super::arguments::Arguments;
use super::definitions::{GRAPH_QUERY, Tool};
use super::paging::{Page, shorten_programs};
use super::{guide, numbers, rows, schema};
use crate::server::DEADLINE;

/// About what a byte of a reply takes once it is parsed into a tree, which is the form in which it is cut.
const TREE_BYTES: usize = 30;

/// Runs a tool to its end. Every failure is a tool error, which a model gets to read.
pub fn call(
    service: &Service,
    offered: &[&Tool],
    name: &str,
    arguments: Option<&RawValue>,
    cancel: Cancel,
) -> CallToolResult {
    if !offered.iter().any(|tool| tool.name == name) {
        return failure(no_such_tool(service.access, offered, name));
    }
    let called = Arguments::read(arguments).and_then(|mut arguments| match name {
        "guide" => Ok(CallToolResult::success(vec![ContentBlock::text(guide::page(arguments)?)])),
        "schema" => Ok(result(call_schema(service, arguments, cancel)?, false)),
        GRAPH_QUERY => Ok(result(call_verb(service, language(&mut arguments)?, arguments, cancel)?, false)),
        _ => Ok(result(call_verb(service, name, arguments, cancel)?, false)),
    });
    called.unwrap_or_else(failure)
}

/// Takes out the argument that says which verb answers a graph query.
fn language(arguments: &mut Arguments) -> Result<&'static str> {
    let given = arguments.take(&["language"])?;
    let given = given.get("language").and_then(Json::as_str).unwrap_or_default();
    Verb::languages().find(|name| name.eq_ignore_ascii_case(given)).ok_or_else(|| {
        let names = Vec::from_iter(Verb::languages()).join(" or ");
        Error::new(ErrorCode::Input, format!("`{GRAPH_QUERY}` needs `language`: give {names}"))
    })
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

/// Lets the client stop a call, gives it a deadline, and fixes its rules so that a later page can have the same.
fn settle(service: &Service, options: &mut Options, cancel: &Cancel) -> Result<()> {
    if options.rules_as_of == Some(AsOf::Latest) {
        options.rules_as_of = Some(AsOf::Tx(service.db.status(&Options::new())?.tx));
    }
    options.timeout.get_or_insert(DEADLINE);
    options.cancel = Some(cancel.clone());
    Ok(())
}

/// The verb has no pages, so the tool reads `offset` and `limit` itself.
fn call_schema(service: &Service, mut arguments: Arguments, cancel: Cancel) -> Result<String> {
    let mut paging = Settings::default();
    options::Page::read(&arguments.take(&options::Page::names())?)?.apply(&mut paging)?;
    let (mut granted, Options { offset, limit, .. }) = (Options::new(), paging.options);
    // The verb checks the other arguments, and puts the call under the server's limits.
    service.call_with("schema", &arguments.into_json()?, None, &mut |options| {
        settle(service, options, &cancel)?;
        granted = options.clone();
        Ok(())
    })?;
    let page = Page::of(&Options { offset, limit, ..granted.clone() });
    Ok(text_of(&schema::page(&service.db, &granted, page)?))
}

fn call_verb(service: &Service, name: &str, mut arguments: Arguments, cancel: Cancel) -> Result<String> {
    // The tools list a value as a string, whatever its type.
    if matches!(name, "about" | "recall") {
        arguments.switch_on("loose")?;
    }
    let mut page = Page::default();
    let mut adjust = |options: &mut Options| {
        settle(service, options, &cancel)?;
        page = Page::of(options);
        // The page of a proof is one of steps. An aggregate shows as many of its bindings as the call's own limit says.
        // `recall` has a smaller default of its own.
        options.limit = if matches!(name, "why" | "recall") { options.limit } else { Some(page.rows()) };
        options.other_times = matches!(name, "query" | "execute");
        // The model writes the goal, and may read any row.
        options.always_offer = true;
        Ok(())
    };
    let mut reply = service.call_with(name, &arguments.into_json()?, None, &mut adjust)?;
    // The verb has kept to a limit of the call's own, so none of its rows is left to cut.
    let rows = if page.limit.is_some() { rows::take(&mut reply) } else { None };
    let document = numbers::tree(&reply)?;
    let mut text = text_of(&match name {
        "execute" => annotate_report(document, page),
        "erase" if document["erased"] == 0 && document["repeated"] != true => {
            with_note(document, "No statement matches. A string matches no number or time: write a pattern for those.")
        }
        "erase" => document,
        "about" if document["total"] == 0 => {
            with_note(document, "A value matches whole. `recall` finds words in texts.")
        }
        "recall" if document["hits"] == Json::Array(Vec::new()) && document.get("warnings").is_none() => {
            with_note(document, "No more statements match. Try other words for it, or see `schema` for what is stored.")
        }
        _ => page.cut(document, "call again"),
    });
    if let Some(rows) = rows {
        rows::put_back(&mut text, &rows);
    }
    Ok(text)
}

fn with_note(mut document: Json, note: &str) -> Json {
    document["note"] = note.into();
    document
}

fn no_such_tool(access: Access, offered: &[&Tool], name: &str) -> Error {
    let names: Vec<_> = offered.iter().map(|tool| tool.name).collect();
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
