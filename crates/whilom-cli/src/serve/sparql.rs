//! `/sparql`: the query operation of the SPARQL 1.1 Protocol.

use std::io::{self, Write};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE, VARY};
use axum::http::{HeaderName, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use percent_encoding::percent_decode;
use whilom::{Cancel, Error, ErrorCode};
use whilom_protocol::options::{Limits, Params, ReadOptions};
use whilom_protocol::{Access, Arguments, Object, Service};
use whilom_sparql::{Format, Graphs};

use super::{Refusal, Server, api};

const FORM: &str = "application/x-www-form-urlencoded";
const QUERY: &str = "application/sparql-query";
const UPDATE: &str = "application/sparql-update";

/// What a request asks, in its address and its body together.
#[derive(Default)]
struct Asked {
    queries: Vec<String>,
    graphs: Graphs,
    options: Object,
}

pub async fn query(State(server): State<Arc<Server>>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let header = |name: HeaderName| {
        let values = head.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        Vec::from_iter(values).join(",").to_ascii_lowercase()
    };
    let (accept, content_type) = (header(ACCEPT), header(CONTENT_TYPE));
    let is_text = match content_type.split(';').next().unwrap_or_default().trim() {
        _ if head.method != Method::POST => false,
        FORM => false,
        QUERY => true,
        UPDATE => return Err(no_updates().into()),
        _ => {
            let message = format!("a query is posted as {QUERY}, or in a form as {FORM}: say which in Content-Type");
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
        }
    };
    let work = move |service: &Service, body: Vec<u8>, cancel| {
        let mut asked = Asked::default();
        asked.read_form(head.uri.query().unwrap_or_default().as_bytes())?;
        if is_text {
            asked.queries.push(text_of(&body)?)
        } else {
            asked.read_form(&body)?
        }
        asked.answer(service, &accept, cancel)
    };
    let (format, reply, warnings) = api::run(server, body, Access::Read, work).await?;
    let Some(format) = format else {
        return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, String::from_utf8_lossy(&reply)));
    };
    let charset = if format.media_type().starts_with("text/") { "; charset=utf-8" } else { "" };
    let headers = [(CONTENT_TYPE, format!("{}{charset}", format.media_type())), (VARY, "Accept".into())];
    // A header is short and ASCII.
    let brief = |message: &String| {
        message.chars().take(300).map(|own| if own.is_ascii_graphic() { own } else { ' ' }).collect::<String>()
    };
    let warnings =
        AppendHeaders(Vec::from_iter(warnings.iter().take(8).map(|message| ("whilom-warning", brief(message)))));
    Ok((headers, warnings, reply).into_response())
}

impl Asked {
    /// Clients add fields of their own, such as `output=json`, so an unknown one is no error.
    fn read_form(&mut self, form: &[u8]) -> whilom::Result<()> {
        let form = Vec::from_iter(form.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
        for field in form.split(|&byte| byte == b'&') {
            let mut parts =
                field.splitn(2, |&byte| byte == b'=').map(|part| text_of(&Vec::from_iter(percent_decode(part))));
            let [name, value] = [(); 2].map(|()| parts.next().unwrap_or(Ok(String::new())));
            let (name, value) = (name?, value?);
            match &*name {
                "query" => self.queries.push(value),
                "update" => return Err(no_updates()),
                "default-graph-uri" if !value.is_empty() => self.graphs.default.push(value),
                "named-graph-uri" if !value.is_empty() => self.graphs.named.push(value),
                "params" => {
                    let not_json = |_| Error::new(ErrorCode::Input, "`params` is not JSON: give an object");
                    self.options.insert(name, whilom_core::json::parse(value.as_bytes()).map_err(not_json)?);
                }
                _ if <(ReadOptions, Limits)>::takes(&name) => _ = self.options.insert(name, value.into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// The format, the results and their warnings. If the client accepts no format that can hold them, the text says so.
    fn answer(
        self,
        service: &Service,
        accept: &str,
        cancel: Cancel,
    ) -> whilom::Result<(Option<Format>, Vec<u8>, Vec<String>)> {
        let [text] = &self.queries[..] else {
            return Err(Error::new(ErrorCode::Input, "a request has one query: give it as `query=…`, or as the body"));
        };
        let given = (self.options_of::<Params>()?, (self.options_of::<ReadOptions>()?, self.options_of::<Limits>()?));
        let (mut chosen, mut warnings) = (None, Vec::new());
        let reply = service.read_with(given, cancel, |options, out: &mut dyn Write| {
            let mut results =
                whilom_sparql::results(&service.db, text, &self.graphs, options).map_err(io::Error::other)?;
            let formats = results.form.formats();
            chosen = preferred(formats, accept);
            let types = || Vec::from_iter(formats.iter().map(|format| format.media_type())).join(", ");
            match chosen {
                Some(format) => results.write(format, out)?,
                None => write!(out, "Accept names no format of these results: ask for one of {}", types())?,
            }
            warnings.extend(results.answer.warnings.iter().map(|warning| warning.message.clone()));
            warnings.extend(
                results.answer.cut.then(|| format!("limit left out some of the {} rows", results.answer.tuples)),
            );
            Ok(())
        })?;
        Ok((chosen, reply, warnings))
    }

    fn options_of<A: Arguments + serde::de::DeserializeOwned + Default>(&self) -> whilom::Result<A> {
        A::read(&self.options.clone().into_iter().filter(|(name, _)| A::takes(name)).collect())
    }
}

fn text_of(bytes: &[u8]) -> whilom::Result<String> {
    String::from_utf8(bytes.into()).map_err(|_| Error::new(ErrorCode::Input, "the request is not UTF-8: encode it so"))
}

fn no_updates() -> Error {
    Error::new(ErrorCode::Input, "SPARQL Update is not answered: to change the store, use /api/import or /api/execute")
}

/// The format that an `Accept` header gives the most weight, and of those the first.
fn preferred(formats: &[Format], accept: &str) -> Option<Format> {
    let accept = if accept.trim().is_empty() { "*/*" } else { accept };
    let weight = |format: Format| {
        let ranges = accept.split(',').filter_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            let precision = precision(parts.next()?, format)?;
            Some((precision, parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0_f32)))
        });
        ranges.max_by_key(|(precision, _)| *precision).filter(|(_, weight)| *weight > 0.0)
    };
    let weighed = formats.iter().rev().filter_map(|&format| Some((weight(format)?, format)));
    weighed.max_by(|(a, _), (b, _)| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0))).map(|(_, format)| format)
}

/// How closely a range of media types names a format, if it includes it.
fn precision(range: &str, format: Format) -> Option<u8> {
    match (range, format) {
        _ if range == format.media_type() => Some(3),
        ("application/json", Format::Json) | ("text/plain", Format::NTriples) => Some(2),
        ("application/xml" | "text/xml", Format::Xml | Format::RdfXml) => Some(2),
        ("*/*", _) => Some(0),
        _ => range.strip_suffix('*').filter(|kind| format.media_type().starts_with(kind)).map(|_| 1),
    }
}
