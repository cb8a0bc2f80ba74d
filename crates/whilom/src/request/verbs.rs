//! The verbs. None takes a path.

use serde_json::json;

use super::reply::{Reply, write_tree};
use super::{Access, Argument, Request, Service, changes, graph, lint, refuse};
use crate::output::{Json, ToJson, add_times, write_diff_json, write_history_json, write_json, write_proof};
use crate::{Answer, AsOf, Erase, Options, Outcome, Result, Time};

const TEXT: &[&str] = &["text", "params"];
const STATE: &[&str] = &["as_of", "rules_as_of"];
const NOW: &[&str] = &["now"];
const WHEN: &[&str] = &["at", "from", "to", "ever"];
const PAGE: &[&str] = &["limit", "offset"];
const ROWS: &[&str] = &["limit", "offset", "count"];
const ANSWERS: &[&str] = &["limit", "count"];
const WRITING: &[&str] = &["dry_run", "if_tx", "request_id", "meta", "wait", "allow_existing", "allow_drop"];
const LIMITS: &[&str] = &["timeout", "threads", "memory"];
const COLUMNS: &[&str] = &["valid_from", "valid_to", "time_format", "skip_incomplete"];
const LAYOUT: &[&str] = &["no_header", "skip_lines", "delimiter", "decimal", "encoding", "file_format"];

/// One thing that a client can ask for.
pub struct Verb {
    /// What a request calls it.
    pub name: &'static str,
    /// The least access that allows it.
    pub needs: Access,
    /// The arguments that it cannot do without.
    pub required: &'static [&'static str],
    taken: &'static [&'static [&'static str]],
    pub(super) run: fn(&Service, &Request, &mut Reply) -> Result<()>,
}

macro_rules! verbs {
    ($($needs:ident $name:ident($($required:ident),*) $taken:expr => $run:expr;)*) => {
        static VERBS: &[Verb] = &[$(Verb {
            name: stringify!($name),
            needs: Access::$needs,
            required: &[$(stringify!($required)),*],
            taken: &$taken,
            run: $run,
        }),*];
    };
}

verbs! {
    Read status() [LIMITS] => status;
    Read query(text) [TEXT, WHEN, STATE, NOW, ROWS, LIMITS] => query;
    Read explain(text) [TEXT, WHEN, STATE, NOW, LIMITS] => explain;
    Read why(text) [TEXT, WHEN, STATE, NOW, PAGE, LIMITS] => why;
    Read diff(text, since) [TEXT, &["since", "until"], WHEN, STATE, NOW, ROWS, LIMITS] => diff;
    Read history(text) [TEXT, WHEN, STATE, NOW, ROWS, LIMITS] => history;
    Read check() [WHEN, STATE, PAGE, LIMITS] => check;
    Read schema() [STATE, LIMITS] => schema;
    Read graph() [&["text"], STATE, LIMITS] => graph::graph;
    Read log() [&["as_of"], PAGE, LIMITS] => log;
    Read changes(tx) [&["tx"], PAGE, LIMITS] => changes::changes;
    Read lint(text) [TEXT, &["script"], STATE, LIMITS] => lint::lint;
    Read format(text) [&["text"], LIMITS] => format;
    Read run(text) [TEXT, &["facts"], WHEN, ANSWERS, COLUMNS, LAYOUT, LIMITS] => run;
    Write execute(text) [TEXT, ANSWERS, WRITING, WHEN, LIMITS] => execute;
    Write define(name, text) [&["name", "text"], WRITING, LIMITS] => define;
    Write import(name, text) [&["name", "text", "relation"], COLUMNS, LAYOUT, WRITING, LIMITS] => import;
    Admin erase() [TEXT, &["patterns", "value", "values", "yes", "limit", "if_tx", "request_id", "meta", "wait"], LIMITS] => erase;
}

impl Verb {
    /// The verb of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        VERBS.iter().find(|verb| verb.name == name).ok_or_else(|| {
            let names: Vec<_> = VERBS.iter().map(|verb| verb.name).collect();
            refuse(format!("there is no verb `{name}`: there are {}", names.join(", ")))
        })
    }

    /// The arguments that it takes.
    pub fn arguments(&self) -> impl Iterator<Item = &'static Argument> {
        self.taken.iter().flat_map(|names| names.iter()).filter_map(|name| Argument::named(name))
    }
}

fn status(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let reading = service.db.reading(&request.options)?;
    let (tx, time) = (reading.view().tx(), reading.view().time()?);
    let access = match service.access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Admin => "admin",
    };
    reply.document(&json!({
        "name": service.name,
        "version": env!("CARGO_PKG_VERSION"),
        "access": access,
        "tx": tx,
        "time": (tx > 0).then(|| time.to_string()),
        "now": reading.now.to_string(),
        "last_erasure": reading.view().last_erasure(),
    }))
}

fn query(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let mut answer = service.db.query_with(&request.text, &request.through_last_row())?;
    answer.skip(request.offset);
    reply.line(write_json, &answer)?;
    end_answer(&answer, request, reply)
}

fn explain(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let answer = service.db.explain(&request.text, &request.options)?;
    reply.line(write_json, &answer)?;
    end_answer(&answer, request, reply)
}

fn history(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let mut history = service.db.history_with(&request.text, &request.through_last_row())?;
    history.answer.skip(request.offset);
    reply.line(write_history_json, &history)?;
    end_answer(&history.answer, request, reply)
}

/// Adds the warnings, and gives the last page of an answer the totals that the others have.
fn end_answer(answer: &Answer, request: &Request, reply: &mut Reply) -> Result<()> {
    if request.offset > 0 && !answer.cut && !answer.counted {
        reply.field("tuples", |reply| reply.document(&answer.tuples.into()))?;
        reply.field("intervals", |reply| reply.document(&answer.intervals.into()))?;
    }
    add_now(answer.now, request, reply)?;
    reply.warnings(&answer.warnings)
}

/// Says what `now` stood for if the text mentions it, so that a client can ask for the next page of the same answer.
fn add_now(now: Time, Request { text, .. }: &Request, reply: &mut Reply) -> Result<()> {
    let mentions_now = text.contains("now") && crate::tokens(text).any(|(_, range)| text[range] == *"now");
    if mentions_now { reply.field("now", |reply| reply.document(&now.to_string().into())) } else { Ok(()) }
}

fn diff(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let mut diff = service.db.diff_with(&request.text, request.since, &request.through_last_row())?;
    diff.added.skip(request.offset);
    diff.removed.skip(request.offset);
    reply.line(write_diff_json, &diff)?;
    add_now(diff.added.now, request, reply)?;
    reply.warnings(&diff.warnings)
}

/// `limit` is how many of an aggregate's bindings are shown, and `offset` skips steps.
fn why(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let now = service.db.reading(&request.options)?.now;
    let proof = service.db.why_with(&request.text, &request.options.clone().now(now))?;
    if request.offset == 0 {
        reply.line(write_proof, &proof)?;
    } else {
        let mut document = proof.to_json();
        if let Json::Array(steps) = &mut document["steps"] {
            steps.drain(..request.offset.min(steps.len()));
        }
        reply.document(&document)?;
    }
    add_now(now, request, reply)
}

fn check(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let mut check = service.db.check(&request.through_last_row())?;
    check.violations.drain(..request.offset.min(check.violations.len()));
    let mut start = json!({"tx": check.tx});
    add_times(&mut start, None, check.during);
    if check.cut {
        start["truncated"] = true.into();
    }
    reply.document(&start)?;
    reply.field("violations", |reply| reply.list(write_tree, &check.violations))?;
    reply.warnings(&check.warnings)
}

fn schema(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    reply.document(&service.db.schema(&request.options)?.to_json())
}

/// `offset` counts back from the newest transaction.
fn log(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let tx = service.db.reading(&request.options)?.view().tx();
    let as_of = AsOf::Tx(tx.saturating_sub(request.offset as u64));
    let entries = service.db.log(&Options { as_of, ..request.options.clone() })?;
    reply.document(&json!({"tx": tx}))?;
    reply.field("transactions", |reply| reply.list(write_tree, &entries))
}

fn format(_: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    reply.document(&json!({"text": crate::format(&request.text, &request.options)?}))
}

fn run(_: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let facts: Vec<_> = request.facts.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    check_decoded(request)?;
    write_outcome(&crate::run_on(&request.text, &facts, &request.import, &request.options)?, request, reply)
}

fn execute(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let outcome = service.db.execute_with(&request.text, &request.options)?;
    if outcome.report.is_none() && outcome.answers.is_empty() {
        return Err(refuse("the text is empty: write a fact, such as `likes(alice, tea).`"));
    }
    match (write_outcome(&outcome, request, reply), &outcome.report) {
        // A failure would say that nothing was kept.
        (Err(error), Some(report)) if report.tx.is_some() => {
            let mut report = report.clone();
            let message = format!("the commit stands, but its answers are left out: {}", error.message);
            report.warnings.push(crate::Warning::new(message, None));
            reply.clear();
            reply.document(&report.to_json())
        }
        (written, _) => written,
    }
}

/// The report or else the warnings, with the answers to the script's goals in it.
fn write_outcome(outcome: &Outcome, request: &Request, reply: &mut Reply) -> Result<()> {
    let report = outcome.report.as_ref().map(ToJson::to_json);
    reply.document(&report.unwrap_or_else(|| json!({"warnings": outcome.warnings.to_json()})))?;
    let Some(first) = outcome.answers.first() else { return Ok(()) };
    add_now(first.now, request, reply)?;
    reply.field("answers", |reply| reply.list(write_json, &outcome.answers))
}

fn define(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    reply.document(&service.db.define_with(&request.name, &request.text, &request.options)?.to_json())
}

fn import(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    check_decoded(request)?;
    let file = (&*request.name, request.data.unwrap_or(request.text.as_bytes()));
    let report = service.db.import_bytes(&[file], request.relation.as_deref(), &request.import, &request.options)?;
    reply.document(&report.to_json())
}

fn erase(service: &Service, request: &Request, reply: &mut Reply) -> Result<()> {
    let patterns = Some(&request.text).filter(|text| !text.is_empty()).into_iter().chain(&request.patterns);
    let values = request.values.iter().cloned().map(Erase::Value);
    let what = Erase::All(patterns.map(|pattern| Erase::Pattern(pattern)).chain(values).collect());
    let options = Options { dry_run: !request.is_confirmed, ..request.options.clone() };
    reply.document(&service.db.erase(&what, &options)?.to_json())
}

fn check_decoded(request: &Request) -> Result<()> {
    match (request.data, &request.import.encoding) {
        (None, Some(_)) => Err(refuse("a file that comes as text is decoded already: leave out `encoding`")),
        _ => Ok(()),
    }
}
