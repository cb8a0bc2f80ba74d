//! The verbs: the access that each needs, its request, its reply, and the call that makes one of the other.

use std::mem::take;

use whilom::{Answer, Changes, Check, Diff, Erase, Erasure, Graph, History, Report, Result, Schema};
use whilom::{Options, Time, Warning};

use super::{Call, Service, Unread, missing_argument};
use crate::arguments::refuse;
use crate::replies::{Answered, Diagnostic, Diagnostics, Explained, Formatted, FromStep, Outcome, Proved};
use crate::replies::{Status, Written};
use crate::{Access, Log, requests};

/// One thing that a client can ask for.
pub struct Verb {
    /// What a request calls it.
    pub name: &'static str,
    /// The least access that allows it.
    pub needs: Access,
    /// The arguments that it cannot do without.
    pub required: &'static [&'static str],
    pub(super) answer: fn(&Service, Unread) -> Result<Vec<u8>>,
    /// The schemas of its request and of its reply.
    #[cfg(feature = "schema")]
    pub(crate) schemas: [fn(&mut schemars::SchemaGenerator) -> schemars::Schema; 2],
}

macro_rules! verbs {
    ($($(#[$condition:meta])? $needs:ident $name:ident($request:ident $(, $required:ident)*) -> $reply:ty;)*) => {
        pub(crate) static VERBS: &[Verb] = &[$($(#[$condition])? Verb {
            name: stringify!($name),
            needs: Access::$needs,
            required: &[$(stringify!($required)),*],
            answer: |service, unread| service.answer::<requests::$request, $reply>(unread, $name),
            #[cfg(feature = "schema")]
            schemas: [<requests::$request as schemars::JsonSchema>::json_schema, |all| all.subschema_for::<$reply>()],
        }),*];
    };
}

verbs! {
    Read status(Status) -> Status;
    Read query(Goal, text) -> Answered<Answer>;
    #[cfg(feature = "cypher")]
    Read cypher(Goal, text) -> Answered<Answer>;
    #[cfg(feature = "sparql")]
    Read sparql(Goal, text) -> Answered<Answer>;
    Read explain(Goal, text) -> Answered<Explained>;
    Read why(Why, text) -> Proved;
    Read diff(Diff, text, since) -> Answered<Diff>;
    Read history(Goal, text) -> Answered<History>;
    Read about(About, value) -> whilom::About;
    Read recall(Recall, text) -> whilom::Recall;
    Read check(Check) -> Check;
    Read schema(Schema) -> Schema;
    Read graph(Graph) -> Graph;
    Read log(Log) -> Log;
    Read changes(Changes, tx) -> Changes;
    Read lint(Lint, text) -> Diagnostics;
    Read format(Format, text) -> Formatted;
    Read run(Run, text) -> Outcome;
    Write execute(Execute, text) -> Outcome;
    Write define(Define, name, text) -> Report;
    Write import(Import, name) -> Report;
    Admin erase(Erase) -> Erasure;
}

impl Verb {
    /// The verbs that answer a query in another language, of those that this build has.
    pub fn languages() -> impl Iterator<Item = &'static str> {
        VERBS.iter().map(|verb| verb.name).filter(|name| matches!(*name, "cypher" | "sparql"))
    }

    /// The verb of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        VERBS.iter().find(|verb| verb.name == name).ok_or_else(|| {
            let names: Vec<_> = VERBS.iter().map(|verb| verb.name).collect();
            refuse(format!("there is no verb `{name}`: there are {}", names.join(", ")))
        })
    }
}

fn status(Call { service, settings, .. }: &Call, _: requests::Status) -> Result<Status> {
    let (store, version) = (service.db.status(&settings.options)?, env!("CARGO_PKG_VERSION"));
    Ok(Status { name: service.name.clone(), version, access: service.access, store })
}

/// A client needs `now` to ask for the next page of the same answer, but only if the text mentions it.
fn if_mentioned(now: Time, text: &str) -> Option<Time> {
    (text.contains("now") && whilom_lang::tokens(text).any(|(_, range)| text[range] == *"now")).then_some(now)
}

fn answered<T>(text: &str, mut answer: Answer, wrap: fn(Answer) -> T) -> Answered<T> {
    Answered { now: if_mentioned(answer.now, text), warnings: take(&mut answer.warnings), answer: wrap(answer) }
}

fn query(call: &Call, requests::Goal { text, .. }: requests::Goal) -> Result<Answered<Answer>> {
    Ok(answered(&text.text, call.service.db.query_with(&text.text, &call.settings.options)?, |answer| answer))
}

#[cfg(feature = "cypher")]
fn cypher(call: &Call, requests::Goal { text, .. }: requests::Goal) -> Result<Answered<Answer>> {
    Ok(translated(whilom_cypher::query(&call.service.db, &text.text, &call.settings.options)?))
}

#[cfg(feature = "sparql")]
fn sparql(call: &Call, requests::Goal { text, .. }: requests::Goal) -> Result<Answered<Answer>> {
    Ok(translated(whilom_sparql::query(&call.service.db, &text.text, &call.settings.options)?))
}

/// Another language has its own ways to ask for `now`, so the reply always says what that was.
#[cfg(any(feature = "cypher", feature = "sparql"))]
fn translated(mut answer: Answer) -> Answered<Answer> {
    Answered { now: Some(answer.now), warnings: take(&mut answer.warnings), answer }
}

fn explain(call: &Call, requests::Goal { text, .. }: requests::Goal) -> Result<Answered<Explained>> {
    Ok(answered(&text.text, call.service.db.explain(&text.text, &call.settings.options)?, Explained))
}

fn history(call: &Call, requests::Goal { text, .. }: requests::Goal) -> Result<Answered<History>> {
    let mut history = call.service.db.history_with(&text.text, &call.settings.options)?;
    let (now, warnings) = (if_mentioned(history.answer.now, &text.text), take(&mut history.answer.warnings));
    Ok(Answered { answer: history, now, warnings })
}

fn diff(call: &Call, request: requests::Diff) -> Result<Answered<Diff>> {
    let (text, since) = (&request.goal.text.text, request.since.map(|since| since.0).unwrap_or_default());
    let mut diff = call.service.db.diff_with(text, since, &call.settings.options)?;
    Ok(Answered { now: if_mentioned(diff.added.now, text), warnings: take(&mut diff.warnings), answer: diff })
}

fn why(Call { service, settings, .. }: &Call, requests::Why { text, .. }: requests::Why) -> Result<Proved> {
    let mut options = settings.options.clone();
    options.now = if_mentioned(service.db.status(&options)?.now, &text.text).or(options.now);
    let first = take(&mut options.offset);
    Ok(Proved { proof: FromStep { proof: service.db.why_with(&text.text, &options)?, first }, now: options.now })
}

fn about(call: &Call, request: requests::About) -> Result<whilom::About> {
    let value = request.value.ok_or_else(|| missing_argument("about", "value"))?;
    call.service.db.about_with(value, &Options { loose: request.loose, ..call.settings.options.clone() })
}

fn recall(call: &Call, requests::Recall { text, about, loose, .. }: requests::Recall) -> Result<whilom::Recall> {
    call.service.db.recall_with(&text, &Options { about, loose, ..call.settings.options.clone() })
}

fn check(call: &Call, _: requests::Check) -> Result<Check> {
    call.service.db.check(&call.settings.options)
}

fn schema(call: &Call, _: requests::Schema) -> Result<Schema> {
    call.service.db.schema(&call.settings.options)
}

fn graph(call: &Call, request: requests::Graph) -> Result<Graph> {
    call.service.db.dependencies(&request.text, &call.settings.options)
}

fn log(call: &Call, _: requests::Log) -> Result<Log> {
    Log::read(&call.service.db, &call.settings.options)
}

fn changes(call: &Call, _: requests::Changes) -> Result<Changes> {
    call.service.db.changes(&call.settings.options)
}

fn lint(Call { service, settings, .. }: &Call, request: requests::Lint) -> Result<Diagnostics> {
    let lint = service.db.lint(&request.text.text, request.script, &settings.options)?;
    let errors =
        lint.errors.iter().map(|it| Diagnostic::new(Some(it.code), Warning::new(it.to_message(), it.place.clone())));
    let warnings = lint.warnings.into_iter().map(|warning| Diagnostic::new(None, warning));
    Ok(Diagnostics { writes: lint.writes, diagnostics: errors.chain(warnings).collect() })
}

fn format(call: &Call, request: requests::Format) -> Result<Formatted> {
    Ok(Formatted { text: whilom::format(&request.text, &call.settings.options)? })
}

fn outcome(text: &str, outcome: whilom::Outcome) -> Outcome {
    let whilom::Outcome { report, answers, warnings, .. } = outcome;
    let written = report.map_or(Written::Nothing { warnings }, |report| Written::Report(report.into()));
    Outcome { written, now: answers.first().and_then(|answer| if_mentioned(answer.now, text)), answers }
}

/// Where the call has `data`, each of `facts` is the number of its bytes there.
fn run(call: &Call, requests::Run { facts, text, .. }: requests::Run) -> Result<Outcome> {
    call.check_encoding()?;
    let (mut data, mut files) = (call.data, Vec::new());
    for (name, file) in &facts {
        if !whilom_import::files::holds_facts(name.as_ref()) {
            return Err(refuse(format!(
                "`{name}` names no relation's file: write a name such as edge.csv, .tsv or .jsonl"
            )));
        }
        let bytes = match &mut data {
            Some(data) => file.as_u64().and_then(|length| data.split_off(..usize::try_from(length).ok()?)),
            None => file.as_str().map(str::as_bytes),
        };
        files.push((&**name, bytes.ok_or_else(|| refuse(format!("`facts`: `{name}`: write the file as a string")))?));
    }
    Ok(outcome(&text.text, whilom::run_on(&text.text, &files, &call.settings.import, &call.settings.options)?))
}

fn execute(call: &Call, requests::Execute { text, .. }: requests::Execute) -> Result<Outcome> {
    let executed = call.service.db.execute_with(&text.text, &call.settings.options)?;
    if executed.report.is_none() && executed.answers.is_empty() {
        return Err(refuse("the text is empty: write a fact, such as `likes(alice, tea).`"));
    }
    Ok(outcome(&text.text, executed))
}

fn define(call: &Call, request: requests::Define) -> Result<Report> {
    call.service.db.define_with(&request.name, &request.text, &call.settings.options)
}

fn import(call: &Call, requests::Import { name, text, relation, .. }: requests::Import) -> Result<Report> {
    call.check_encoding()?;
    let bytes = call.data.or(text.as_deref().map(str::as_bytes)).ok_or_else(|| missing_argument("import", "text"))?;
    call.service.db.import_bytes(&[(&name, bytes)], relation.as_deref(), &call.settings.import, &call.settings.options)
}

fn erase(call: &Call, requests::Erase { patterns, value, values, text, .. }: requests::Erase) -> Result<Erasure> {
    let patterns = Some(&text.text).filter(|text| !text.is_empty()).into_iter().chain(&patterns);
    let all = patterns.map(|pattern| Erase::Pattern(pattern)).chain(value.into_iter().chain(values).map(Erase::Value));
    call.service.db.erase(&Erase::All(all.collect()), &call.settings.options)
}

impl Call<'_> {
    fn check_encoding(&self) -> Result<()> {
        match (self.data, &self.settings.import.encoding) {
            (None, Some(_)) => {
                Err(refuse("a file that comes as text is decoded already: ").hint("leave out <encoding>"))
            }
            _ => Ok(()),
        }
    }
}
